//! The way from loaded words to the register file.

use tesla_hdl::prelude::*;

use super::records::{Destination, Loaded};
use crate::types::{RowWrite, ScoreboardTag};

/// Takes rows from on and off the chip in turn, picks out and extends bytes and halves, and writes
/// them. One row a clock; latency 1.
///
/// What reads shared memory retires `shared_delay` clocks later, which stands for whatever makes
/// the real chip's path longer than ours.
#[derive(LogicBlock, Part)]
pub struct WriteBack {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Rows from on the chip, and from memory.
    pub results: [Receiver<Loaded>; 2],
    /// The register file's port. A last row steps back while a delayed instruction retires.
    #[part(arbitrated)]
    pub write: Sender<RowWrite>,
    /// The instruction whose last row is written.
    pub retire: Signal<Out, Maybe<ScoreboardTag>>,

    stage: Merge<Shader, Loaded>,
    overdue: Delay<Shader, ScoreboardTag>,
    delays: bool,
}

impl WriteBack {
    /// An empty stage.
    pub fn new(shared_delay: usize) -> Self {
        Self {
            stage: Merge::new(2),
            overdue: Delay::new(shared_delay),
            delays: shared_delay > 0,
            ..Self::default()
        }
    }
}

impl Logic for WriteBack {
    #[hdl_gen]
    fn update(&mut self) {
        for (results, push) in self.results.iter_mut().zip(&mut self.stage.push) {
            connect(results, push);
        }
        let held = self.stage.pop.data.val();
        let Destination { tag, last, register, beat, lanes, width, signed, offsets } =
            held.destination;
        let row = Array::from_fn(|lane| extract(held.words[lane], offsets[lane], width, signed));

        let (delayed, overdue) = (self.delays && held.shared, self.overdue.q());
        /// The row can go: it does not need the way to retire while a delayed instruction has it.
        let offered = self.stage.pop.valid.val() && !(overdue.valid && last && !delayed);
        self.write.offer(offered && lanes.any(), RowWrite { register, beat, lanes, row });
        let done = offered && (!lanes.any() || self.write.ready.val());
        self.stage.pop.accept(done);

        let ends = Maybe::new(done && last, tag);
        self.overdue.set(ends.when(delayed));
        self.retire.next = if overdue.valid { overdue } else { ends.when(!delayed) };
    }
}

/// The byte or the half at `offset` in a word, extended; or all of a word.
#[hdl_fn]
fn extract(word: Word, offset: Bits<2>, width: Bits<3>, signed: bool) -> Word {
    let mut value = word;
    if offset.get_bit(1) {
        value.set_bits(0, value.get_bits::<16>(16));
    }
    if offset.get_bit(0) {
        value.set_bits(0, value.get_bits::<8>(8));
    }
    match (width.index(), signed) {
        (0, true) => sign_extend(value.resize::<8>()),
        (0, false) => value & 0xff,
        (1, true) => sign_extend(value.resize::<16>()),
        (1, false) => value & 0xffff,
        _ => value,
    }
}
