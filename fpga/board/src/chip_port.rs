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

    #[part(default = CrossingFifo::new(2))]
    there: CrossingFifo<Memory, Core, ChipAccess>,
    #[part(default = CrossingFifo::new(2))]
    back: CrossingFifo<Core, Memory, Answer>,
    awaited: Reg<Core, bool>,
}

impl Logic for ChipPort {
    #[hdl_gen]
    fn update(&mut self) {
        let Access { write, address, data } = self.access.val().data;
        let request = ChipAccess { write, address: address.resize(), data };
        self.there.push.offer(self.access.val().valid, request);
        assert!(!self.access.val().valid || self.there.push.ready.val(), "an access has room");
        connect(&mut self.there.pop, &mut self.requests);

        let response = self.response.val();
        self.awaited.set(self.requests.fire() || (self.awaited.q() && !response.valid));
        self.back.push.offer(response.valid && self.awaited.q(), response.data);
        self.back.pop.accept(true);
        self.answer.next = self.back.pop.taken();
    }
}
