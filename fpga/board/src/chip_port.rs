//! The bridge's way to the chip's registers.

use tesla_hdl::prelude::*;
use tesla_isa::host::ADDRESS_BITS;

use super::{Access, Answer};

/// An [`Access`] with the address that the chip knows it by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct ChipAccess {
    /// A write, not a read.
    pub write: bool,
    /// The register.
    pub address: Bits<ADDRESS_BITS>,
    /// What to write.
    pub data: Word,
}

/// Carries an access into the core domain, offers it once, and carries its answer back.
#[derive(LogicBlock, Part)]
pub(super) struct ChipPort {
    /// The memory clock.
    pub mem_clock: Signal<In, Clk<Memory>>,
    /// The bridge's access. There is always room, since it makes one at a time.
    pub access: Signal<In, Maybe<Access>>,
    /// Its answer.
    pub answer: Signal<Out, Maybe<Answer>>,

    /// The core clock.
    pub core_clock: Signal<In, Clk<Core>>,
    /// The access, for the chip.
    pub requests: Sender<ChipAccess>,
    /// The chip's response. Before its reset has acted, it may give some that nothing asked for.
    pub response: Signal<In, Maybe<Answer>>,

    there: CrossingFifo<Memory, Core, ChipAccess>,
    back: CrossingFifo<Core, Memory, Answer>,
    awaited: Reg<Core, bool>,
}

impl ChipPort {
    pub fn new() -> Self {
        Self { there: CrossingFifo::new(2), back: CrossingFifo::new(2), ..Self::default() }
    }
}

impl Logic for ChipPort {
    #[hdl_gen]
    fn update(&mut self) {
        self.there.push_clock.next = self.mem_clock.val();
        self.there.push.valid.next = self.access.val().valid;
        self.there.push.data.next.write = self.access.val().data.write;
        self.there.push.data.next.address =
            self.access.val().data.address.get_bits::<ADDRESS_BITS>(0);
        self.there.push.data.next.data = self.access.val().data.data;
        self.there.pop_clock.next = self.core_clock.val();
        connect(&mut self.there.pop, &mut self.requests);

        if self.there.pop.valid.val() && self.requests.ready.val() {
            self.awaited.d.next = true;
        } else if self.response.val().valid {
            self.awaited.d.next = false;
        }

        self.back.push_clock.next = self.core_clock.val();
        self.back.push.valid.next = self.response.val().valid && self.awaited.q.val();
        self.back.push.data.next = self.response.val().data;
        self.back.pop_clock.next = self.mem_clock.val();
        self.back.pop.ready.next = true;
        self.answer.next.valid = self.back.pop.valid.val();
        self.answer.next.data = self.back.pop.data.val();
    }
}
