//! `--fast-forward`: when the RTL takes over from the model, and what is said of that at the end.

use tesla_sim::driver::{Device, Stats};
use tesla_support::console;
use tesla_support::failure::Result;

pub struct FastForward {
    /// The launches, or the frames, that the model is to run.
    wanted: usize,
    /// The frames so far, if those are what counts.
    frames: Option<usize>,
}

impl FastForward {
    /// Has a fresh device run its first launches on the model.
    pub fn start(wanted: usize, device: &mut Device) -> Result<Self> {
        if wanted > 0 {
            device.fast_forward(wanted)?;
        }
        Ok(Self { wanted, frames: None })
    }

    /// Counts frames in the place of launches: so many have been drawn. Call it before the first
    /// launch, and after each frame.
    pub fn count_frames(&mut self, frames: usize, device: &mut Device) -> Result {
        self.frames = Some(frames);
        if self.wanted > 0 {
            device.fast_forward(if frames < self.wanted { usize::MAX } else { 0 })?;
        }
        Ok(())
    }

    /// Says what ran where.
    pub fn finish(&self, stats: &Stats) {
        if self.wanted == 0 {
            return;
        }
        let (unit, all) = self.frames.map_or(("launch", stats.launches.len()), |it| ("frame", it));
        console::note(match (stats.timed(), all) {
            ([], 0) => format!("nothing ran on the RTL: the run ended before its first {unit}"),
            ([], _) => format!(
                "nothing ran on the RTL: --fast-forward is {}, and the run ended with {unit} {all}",
                self.wanted
            ),
            _ => format!(
                "fast-forwarded on the model: the RTL began with {unit} {}, with empty caches",
                self.wanted + 1
            ),
        });
    }
}
