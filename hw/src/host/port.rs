//! The host's pins, and their protocol.

use tesla_hdl::prelude::*;
use tesla_isa::host::ADDRESS_BITS;

/// A byte address on the host's bus. The two lowest bits are ignored.
pub(super) type Address = Bits<ADDRESS_BITS>;

/// An AXI4-Lite subordinate port with 32-bit data.
#[bundle(AxiLiteManager)]
pub struct AxiLiteSubordinate {
    /// The register to write.
    pub awaddr: Signal<In, Address>,
    /// Ignored.
    pub awprot: Signal<In, Bits<3>>,
    /// A write address is on offer.
    pub awvalid: Signal<In, bool>,
    /// The chip takes it, together with the data.
    pub awready: Signal<Out, bool>,

    /// The value to write.
    pub wdata: Signal<In, Word>,
    /// Which of its bytes count. Anything but all four is an error.
    pub wstrb: Signal<In, Bits<4>>,
    /// It is on offer.
    pub wvalid: Signal<In, bool>,
    /// The chip takes it, together with the address.
    pub wready: Signal<Out, bool>,

    /// How the write went: 0 for OKAY, 2 for SLVERR.
    pub bresp: Signal<Out, Bits<2>>,
    /// That response is on offer.
    pub bvalid: Signal<Out, bool>,
    /// The host takes it.
    pub bready: Signal<In, bool>,

    /// The register to read.
    pub araddr: Signal<In, Address>,
    /// Ignored.
    pub arprot: Signal<In, Bits<3>>,
    /// A read address is on offer.
    pub arvalid: Signal<In, bool>,
    /// The chip takes it.
    pub arready: Signal<Out, bool>,

    /// The value.
    pub rdata: Signal<Out, Word>,
    /// How the read went: 0 for OKAY, 2 for SLVERR.
    pub rresp: Signal<Out, Bits<2>>,
    /// They are on offer.
    pub rvalid: Signal<Out, bool>,
    /// The host takes them.
    pub rready: Signal<In, bool>,
}

/// A read or write of a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Access {
    /// A write, not a read.
    pub write: bool,
    /// The register.
    pub address: Address,
    /// What to write.
    pub data: Word,
}

/// The outcome of an [`Access`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Answer {
    /// It was refused, and had no effect.
    pub refused: bool,
    /// What was read.
    pub data: Word,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Phase {
    /// Nothing is ready here, so that nothing is taken and lost while the domain is in reset.
    #[default]
    Listen,
    Take,
    Ask,
    Reply,
}

/// Turns AXI4-Lite transactions into register accesses, one at a time. When reads and writes both
/// wait, they take turns.
///
/// Core domain. The response comes 3 clocks after the request, plus any that the register takes.
#[derive(LogicBlock, Part)]
pub(super) struct LitePort {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The pins.
    pub axil: AxiLiteSubordinate,
    /// The access, held until it is answered.
    pub access: Signal<Out, Maybe<Access>>,
    /// Its answer.
    pub answer: Signal<In, Maybe<Answer>>,

    write_waits: Signal<Local, bool>,
    phase: Reg<Core, Phase>,
    asked: Reg<Core, Access>,
    answered: Reg<Core, Answer>,
}

impl Logic for LitePort {
    #[hdl_gen]
    fn update(&mut self) {
        self.access.next.valid = self.phase.q.val() == Phase::Ask;
        self.access.next.data = self.asked.q.val();

        self.axil.awready.next = self.phase.q.val() == Phase::Take && self.asked.q.val().write;
        self.axil.wready.next = self.axil.awready.val();
        self.axil.arready.next = self.phase.q.val() == Phase::Take && !self.asked.q.val().write;
        self.axil.bvalid.next = self.phase.q.val() == Phase::Reply && self.asked.q.val().write;
        self.axil.rvalid.next = self.phase.q.val() == Phase::Reply && !self.asked.q.val().write;
        self.axil.rdata.next = self.answered.q.val().data;
        self.axil.rresp.next = 0.into();
        if self.answered.q.val().refused {
            self.axil.rresp.next = 2.into();
        }
        self.axil.bresp.next = self.axil.rresp.val();

        self.write_waits.next = self.axil.awvalid.val() && self.axil.wvalid.val();
        match self.phase.q.val() {
            Phase::Listen => {
                if self.write_waits.val() || self.axil.arvalid.val() {
                    self.phase.d.next = Phase::Take;
                    self.asked.d.next.write = self.write_waits.val()
                        && !(self.axil.arvalid.val() && self.asked.q.val().write);
                }
            }
            Phase::Take => {
                self.phase.d.next = Phase::Ask;
                if self.asked.q.val().write {
                    self.asked.d.next.address = self.axil.awaddr.val();
                    self.asked.d.next.data = self.axil.wdata.val();
                    if !self.axil.wstrb.val().all() {
                        self.phase.d.next = Phase::Reply;
                        self.answered.d.next.refused = true;
                    }
                } else {
                    self.asked.d.next.address = self.axil.araddr.val();
                }
            }
            Phase::Ask => {
                if self.answer.val().valid {
                    self.phase.d.next = Phase::Reply;
                    self.answered.d.next = self.answer.val().data;
                }
            }
            Phase::Reply => {
                if (self.axil.bvalid.val() && self.axil.bready.val())
                    || (self.axil.rvalid.val() && self.axil.rready.val())
                {
                    self.phase.d.next = Phase::Listen;
                }
            }
        }
    }
}
