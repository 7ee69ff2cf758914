//! What a TPC knows of one SM's block slots.

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_BLOCKS;
use tesla_memory::batch::{Notice, NoticeKind, Slot, SlotCount};

type SlotMask = Bits<MAX_BLOCKS>;

/// The slots of an SM that hold a batch, or are being filled.
///
/// Commands and batches reach an SM through different queues. So that no batch overtakes a `Draw`, no
/// slot is free until the SM has answered it.
#[derive(LogicBlock, Part)]
pub struct SlotTable {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The batches that the SM can hold at once.
    pub slots: Signal<In, SlotCount>,
    /// A `Draw` goes to the SM.
    pub draws: Signal<In, bool>,
    /// What the SM tells.
    pub notice: Signal<In, Maybe<Notice>>,
    /// A free slot.
    pub free: Signal<Out, Maybe<Slot>>,
    /// A batch takes that slot: one of pixels, or not.
    pub claim: Signal<In, Maybe<bool>>,
    /// The SM holds a batch of vertices,
    pub has_vertices: Signal<Out, bool>,
    /// and one of pixels.
    pub has_pixels: Signal<Out, bool>,
    /// It holds neither, and has answered every `Draw`.
    pub idle: Signal<Out, bool>,

    taken: Reg<Core, SlotMask>,
    /// The slots whose latest batch is of pixels.
    pixels: Reg<Core, SlotMask>,
    unanswered: Reg<Core, Bits<4>>,
}

impl Logic for SlotTable {
    #[hdl_gen]
    fn update(&mut self) {
        let (taken, unanswered) = (self.taken.q(), self.unanswered.q());
        let free = !(SlotMask::mask() << self.slots.val()) & !taken;
        let slot: Slot = lowest_index(free);
        self.free.next = Maybe::new(free.any() && !unanswered.any(), slot);
        self.has_vertices.next = (taken & !self.pixels.q()).any();
        self.has_pixels.next = (taken & self.pixels.q()).any();
        self.idle.next = !taken.any() && !unanswered.any();

        let (claim, notice) = (self.claim.val(), self.notice.val());
        let kind = notice.map(|it| it.kind);
        assert!(!self.draws.val() || !taken.any(), "a draw begins only while no batch runs");
        self.unanswered.set(up_down(unanswered, self.draws.val(), kind.is(NoticeKind::Ready)));
        let mut after = taken;
        if claim.valid {
            after = after | lowest_one(free);
            self.pixels.set(self.pixels.q().replace_bit(slot.index(), claim.data));
        }
        if kind.is(NoticeKind::Ended) {
            assert!(taken.get_bit(notice.data.slot.index()), "only a slot with a batch ends");
            after = after & !one_hot(notice.data.slot);
        }
        self.taken.set(after);
    }
}
