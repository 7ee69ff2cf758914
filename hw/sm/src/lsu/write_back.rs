//! The way from loaded words to the register file.

use tesla_hdl::prelude::*;
use tesla_isa::Config;

use super::records::{Destination, Loaded, Route};
use crate::types::{RowWrite, ScoreboardTag};

/// Takes rows from on and off the chip in turn, picks out and extends bytes and halves, and writes
/// them. One row a clock; latency 1.
///
/// What reads shared memory retires `shared_delay` clocks later, and what reads the L1 cache
/// `l1_delay`. Those stand for whatever makes the real chip's paths longer than ours.
#[derive(LogicBlock, Part)]
pub struct WriteBack {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Rows from on the chip, and from memory.
    pub results: [Receiver<Loaded>; 2],
    /// The register file's port. A last row steps back while a delayed instruction is in its way.
    #[part(arbitrated)]
    pub write: Sender<RowWrite>,
    /// The instruction whose last row is written.
    pub retire: Signal<Out, Maybe<ScoreboardTag>>,

    stage: Merge<Shader, Loaded>,
    /// One line in sections. An instruction joins it as far from the end as it has to wait,
    delays: Vec<Delay<Shader, ScoreboardTag>>,
    /// which is after this many sections for shared memory, and for the L1 cache.
    shared_joint: usize,
    l1_joint: usize,
}

impl WriteBack {
    /// An empty stage, with the configuration's delays.
    pub fn new(config: &Config) -> Self {
        let l1_delay = if config.l1_bytes > 0 { config.l1_delay } else { 0 };
        let mut waits = vec![config.shared_delay, l1_delay, 0];
        waits.sort_by_key(|&clocks| std::cmp::Reverse(clocks));
        waits.dedup();
        let joint = |clocks| waits.iter().take_while(|&&longer| longer != clocks).count();
        Self {
            stage: Merge::new(2),
            delays: waits.windows(2).map(|pair| Delay::new(pair[0] - pair[1])).collect(),
            shared_joint: joint(config.shared_delay),
            l1_joint: joint(l1_delay),
            ..Self::default()
        }
    }

    /// Whether an instruction joins the line after this many sections.
    #[hdl_fn]
    fn joins(&self, route: Route, joint: usize) -> bool {
        match route {
            Route::Shared => joint == self.shared_joint,
            Route::L1 => joint == self.l1_joint,
            _ => joint == self.delays.len(),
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
        let Destination { tag, last, route, register, beat, lanes, width, signed, offsets, .. } =
            held.destination;
        let row = Array::from_fn(|lane| extract(held.words[lane], offsets[lane], width, signed));

        let sections = self.delays.len();
        /// An older instruction passes the place where this one would join the line.
        let blocked = (0..sections).any(|i| self.delays[i].q().valid && self.joins(route, i + 1));
        let offered = self.stage.pop.valid.val() && !(last && blocked);
        self.write.offer(offered && lanes.any(), RowWrite { register, beat, lanes, row });
        let done = offered && (!lanes.any() || self.write.ready.val());
        self.stage.pop.accept(done);

        let ends = Maybe::new(done && last, tag);
        let mut retiring = ends.when(self.joins(route, 0));
        for i in 0..sections {
            let older = self.delays[i].delay(retiring);
            retiring = if older.valid { older } else { ends.when(self.joins(route, i + 1)) };
        }
        self.retire.next = retiring;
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
