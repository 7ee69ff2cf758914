//! The host's pins, and their protocol.

use tesla_hdl::prelude::*;
use tesla_isa::host::ADDRESS_BITS;

/// A byte address on the host's bus. The two lowest bits are ignored.
pub(super) type Address = Bits<ADDRESS_BITS>;

/// AXI's responses.
const OKAY: u64 = 0;
const SLVERR: u64 = 2;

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
pub(super) struct RegisterAccess {
    /// A write, not a read.
    pub write: bool,
    /// The register.
    pub address: Address,
    /// What to write.
    pub data: Word,
}

/// The outcome of a [`RegisterAccess`].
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
    pub access: Signal<Out, Maybe<RegisterAccess>>,
    /// Its answer.
    pub answer: Signal<In, Maybe<Answer>>,

    phase: Reg<Core, Phase>,
    asked: Reg<Core, RegisterAccess>,
    answered: Reg<Core, Answer>,
}

impl Logic for LitePort {
    #[hdl_gen]
    fn update(&mut self) {
        let (phase, asked, answered) = (self.phase.q(), self.asked.q(), self.answered.q());
        let answer = self.answer.val();
        self.access.next = Maybe::new(phase == Phase::Ask, asked);
        assert!(!answer.valid || phase == Phase::Ask, "only a waiting access is answered");

        let axil = &mut self.axil;
        axil.awready.next = phase == Phase::Take && asked.write;
        axil.wready.next = axil.awready.val();
        axil.arready.next = phase == Phase::Take && !asked.write;
        axil.bvalid.next = phase == Phase::Reply && asked.write;
        axil.rvalid.next = phase == Phase::Reply && !asked.write;
        axil.rdata.next = answered.data;
        axil.rresp.next = if answered.refused { SLVERR.into() } else { OKAY.into() };
        axil.bresp.next = axil.rresp.val();

        let (write_waits, read_waits) =
            (axil.awvalid.val() && axil.wvalid.val(), axil.arvalid.val());
        let host_ready = if asked.write { axil.bready.val() } else { axil.rready.val() };
        match phase {
            Phase::Listen if write_waits || read_waits => {
                self.phase.set(Phase::Take);
                self.asked.d.next.write = write_waits && !(read_waits && asked.write);
            }
            Phase::Take if asked.write => {
                self.phase.set(Phase::Ask);
                self.asked.d.next.address = axil.awaddr.val();
                self.asked.d.next.data = axil.wdata.val();
                if !axil.wstrb.val().all() {
                    self.phase.set(Phase::Reply);
                    self.answered.d.next.refused = true;
                }
            }
            Phase::Take => {
                self.phase.set(Phase::Ask);
                self.asked.d.next.address = axil.araddr.val();
            }
            Phase::Ask if answer.valid => {
                self.phase.set(Phase::Reply);
                self.answered.set(answer.data);
            }
            Phase::Reply if host_ready => self.phase.set(Phase::Listen),
            _ => {}
        }
    }
}
