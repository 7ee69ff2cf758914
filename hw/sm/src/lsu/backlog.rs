//! The words from on the chip that wait for write-back.

use tesla_hdl::prelude::*;

use super::records::{Loaded, MAX_ROWS};

/// One bit for each row of a step.
type RowMask = Bits<MAX_ROWS>;

/// Queues the steps for one of the unit's ports, and gives the rows that matter one by one.
#[derive(LogicBlock, Part)]
pub struct Backlog {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A step, of which at least one row matters.
    pub step: Signal<In, Maybe<Array<Loaded, MAX_ROWS>>>,
    /// Another can come in the next clock.
    pub has_room: Signal<Out, bool>,
    /// No step comes or waits.
    pub idle: Signal<Out, bool>,
    /// The rows.
    pub rows: Sender<Loaded>,

    /// One for each row. They move together.
    queues: Vec<Fifo<Shader, Loaded>>,
    /// With several rows: those of the oldest step that have gone.
    gone: Option<Reg<Shader, RowMask>>,
    /// The steps that can wait.
    depth: usize,
}

impl Backlog {
    /// An empty queue for steps of this many rows. Steps of four come four times as fast as they
    /// leave, so it then has room for all that the port's instructions can bring.
    pub fn new(rows: usize) -> Self {
        let depth = if rows == MAX_ROWS { 16 } else { 8 };
        Self {
            queues: repeat(rows, || Fifo::new(depth)),
            gone: (rows > 1).then(Reg::default),
            depth,
            ..Self::default()
        }
    }
}

impl Logic for Backlog {
    #[hdl_gen]
    fn update(&mut self) {
        let (step, level) = (self.step.val(), self.queues[0].level.val());
        let (ready, oldest) = (self.queues[0].push.ready.val(), self.queues[0].pop.offered());
        assert!(!step.valid || ready, "there is room for what has been read");
        self.has_room.next = ready && !(step.valid && level == self.depth as u64 - 1);
        self.idle.next = !step.valid && !level.any() && !oldest.valid;

        let (mut row, mut ends) = (oldest.data, true);
        if let Some(gone) = &mut self.gone {
            let wanted: RowMask =
                self.queues.iter().mask(|it| it.pop.data.val().destination.matters());
            let left = wanted & !gone.q();
            let next = lowest_one(left);
            for r in 1..self.queues.len() {
                if next.get_bit(r) {
                    row = self.queues[r].pop.data.val();
                }
            }
            ends = next == left;
            if oldest.valid && self.rows.ready.val() {
                gone.set(if ends { 0.into() } else { gone.q() | next });
            }
        }
        self.rows.offer(oldest.valid, row);
        for (i, queue) in self.queues.iter_mut().enumerate() {
            queue.push.offer(step.valid, step.data[i]);
            queue.pop.accept(self.rows.ready.val() && ends);
        }
    }
}
