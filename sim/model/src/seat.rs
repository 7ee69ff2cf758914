//! A block's stay on an SM.

use crate::Grid;
use crate::block::{After, Block};
use crate::forecast::{Log, Outlook};
use crate::memory::Memory;
use crate::program::Program;
use crate::record::Recorder;
use crate::sanitizer::BlockState;

pub(crate) struct Seat {
    pub sm: u32,
    /// Which of the SM's block slots it has.
    pub slot: u32,
    /// The block's number in its grid.
    pub index: u64,
    /// None until it is needed. While a forecast is played, it stays where that began.
    pub block: Option<Block>,
    pub outlook: Outlook,
    /// What the sanitizer knows of it, from its first turn.
    pub sanitized: Option<BlockState>,
}

impl Seat {
    #[inline(always)]
    pub fn block(&mut self, program: &Program) -> &mut Block {
        let fresh = || Block::new(program, program.coordinates(self.index), self.sm, self.slot);
        self.block.get_or_insert_with(fresh)
    }

    pub fn record_start(&mut self, program: &Program, recorder: &mut Recorder) {
        let (slot, Block { warps, shared, .. }) = (self.slot, self.block(program));
        warps.iter().for_each(|warp| recorder.start(warp, slot, shared));
    }

    /// Takes the next turn from the forecast, if there is one and it holds.
    #[inline(always)]
    pub fn play(&mut self, grid: &mut Grid, memory: &mut Memory, clock: &mut u64) -> Option<After> {
        let Outlook::Known(forecast) = &mut self.outlook else { return None };
        let turn = forecast.play(grid.program.local_base(self.sm, self.slot), memory)?;
        *clock += turn.clocks;
        if forecast.is_over() {
            grid.counters.0.iter_mut().zip(forecast.counters.0).for_each(|(sum, it)| *sum += it);
            self.block = forecast.block.take().map(|it| it.moved(self.sm, self.slot));
            self.outlook = Outlook::Unknown;
        }
        Some(turn.after)
    }

    /// Gives up the forecast, if there is one, and brings the block to where that had come.
    #[inline]
    pub fn catch_up(&mut self, grid: &mut Grid, memory: &mut Memory) -> Option<Log> {
        let forecast = self.outlook.give_up()?;
        let Grid { program, counters, .. } = grid;
        Some(forecast.catch_up(self.block(program), (program, memory, counters)))
    }
}
