//! The SM's side of the conversation with its TPC in a draw.

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_BLOCKS;
use tesla_memory::batch::{Batch, Fill, Layout, Notice, Slot, notice_request};
use tesla_memory::link::{Request, Response};

use super::types::{BlockIndex, BlockMask, Pc};

/// A batch for the launcher.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct NewBatch {
    /// Its block slot, which must be free.
    pub slot: BlockIndex,
    /// Its shader's first instruction.
    pub entry: Pc,
    /// Its threads, less one.
    pub last_thread: Bits<5>,
}

/// All that passes between the batch port and the controller, as the port sees it.
#[bundle(BatchSocket)]
pub struct BatchLink {
    /// Batches to start.
    pub batches: Sender<NewBatch>,
    /// A batch has ended, or a draw has begun.
    pub notice: Signal<In, Maybe<Notice>>,
}

/// Takes the messages of [`tesla_memory::batch`] apart, and queues the controller's notices.
///
/// Shader domain; one message a clock, and none is refused.
#[derive(LogicBlock, Part)]
pub struct BatchPort {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Shared memory for each block.
    pub shared_bytes: Signal<In, Bits<17>>,
    /// A message from the TPC.
    pub delivery: Signal<In, Maybe<Response>>,
    /// Notices to it.
    pub requests: Sender<Request>,
    /// The controller.
    pub link: BatchLink,
    /// Words for shared memory, counted from its start.
    pub fill: Signal<Out, Maybe<Fill>>,
    /// A batch that is about to start,
    pub layout: Signal<Out, Maybe<Layout>>,
    /// and its slot.
    pub slot: Signal<Out, BlockIndex>,
    /// The slots whose latest batch is of pixels.
    pub pixel_slots: Signal<Out, BlockMask>,

    placed: Delay<Shader, Fill>,
    #[part(default = Fifo::new(MAX_BLOCKS))]
    waiting: Fifo<Shader, NewBatch>,
    #[part(default = Fifo::new(2 * MAX_BLOCKS))]
    notices: Fifo<Shader, Notice>,
    pixels: Reg<Shader, BlockMask>,
}

impl Logic for BatchPort {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: Response { tag, last: starts, data, .. } } = self.delivery.val();
        let slot: Slot = tag.resize();

        // A slot's share of shared memory is where the launcher will find it.
        let share: Bits<12> = (self.shared_bytes.val() + 15).get_bits(4);
        let fill: Fill = data.unpack();
        let placed = Fill { first: fill.first + (share.times::<14>(slot) << 2), ..fill };
        self.fill.next = self.placed.delay(Maybe::new(valid && !starts, placed));

        let Batch { layout, entry, last_thread } = data.unpack::<Batch>();
        self.layout.next = Maybe::new(valid && starts, layout);
        self.slot.next = slot;
        self.waiting.push.offer(valid && starts, NewBatch { slot, entry, last_thread });
        connect(&mut self.waiting.pop, &mut self.link.batches);
        if valid && starts {
            assert!(self.waiting.push.ready.val(), "there is room for every batch");
            self.pixels.set(self.pixels.q().replace_bit(slot.index(), layout.pixels));
        }
        self.pixel_slots.next = self.pixels.q();

        let notice = self.link.notice.val();
        self.notices.push.offer(notice.valid, notice.data);
        assert!(!notice.valid || self.notices.push.ready.val(), "there is room for every notice");
        let oldest = self.notices.pop.offered();
        self.requests.offer(oldest.valid, notice_request(oldest.data));
        self.notices.pop.accept(self.requests.ready.val());
    }
}
