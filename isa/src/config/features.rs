//! The optional features, the compute capabilities that they make up, and who needs which.

use super::{Config, MAX_SMS, MAX_TPCS};
use crate::{Instruction, Op, Space, Unit, Width};

/// The highest compute capability is 1 point this.
pub(super) const LAST_CAPABILITY: u32 = 3;

impl Config {
    /// Each feature of a compute capability, with the minor number that brought it.
    fn capability_features(&mut self) -> [(u32, &mut bool); 6] {
        [
            (1, &mut self.global_atomics),
            (2, &mut self.wide_atomics),
            (2, &mut self.shared_atomics),
            (2, &mut self.votes),
            (2, &mut self.segment_coalescing),
            (3, &mut self.fp64),
        ]
    }

    /// The same chip with just the features of compute capability 1.`minor`. Sizes, `textures` and
    /// `ballot` stay as they are.
    pub fn with_capability(mut self, minor: u32) -> Self {
        for (since, feature) in self.capability_features() {
            *feature = since <= minor;
        }
        self
    }

    /// The minor number of the highest compute capability whose features it all has.
    pub fn capability(&self) -> u32 {
        let mut chip = self.clone();
        let missing = chip.capability_features().into_iter().filter(|(_, feature)| !**feature);
        missing.map(|(since, _)| since - 1).min().unwrap_or(LAST_CAPABILITY)
    }

    /// What the chip would need to have the graphics pipeline, if it lacks that.
    pub fn lacks_for_graphics(&self) -> Option<&'static str> {
        let needs = [
            (self.graphics, "`graphics`"),
            (self.textures, "`textures`"),
            (self.shared_banks >= 16, "at least 16 `shared_banks`"),
            // The front has the place on the crossbar after the last TPC.
            (self.sms() < MAX_SMS && self.tpcs < MAX_TPCS, "fewer `tpcs`"),
        ];
        needs.into_iter().find(|(has, _)| !has).map(|(_, need)| need)
    }

    /// Whether it has the graphics pipeline.
    pub fn has_graphics(&self) -> bool {
        self.lacks_for_graphics().is_none()
    }

    /// The key of a field that must be true for the chip to run `instruction`, and is not.
    /// To such a chip the instruction is illegal.
    pub fn lacks(&self, instruction: &Instruction) -> Option<&'static str> {
        let modifiers = instruction.modifiers;
        let (key, present) = match instruction.op {
            Op::Vany | Op::Vall => ("votes", self.votes),
            Op::Ballot => ("ballot", self.ballot),
            Op::Tex => ("textures", self.textures),
            Op::Ddx | Op::Ddy => ("graphics", self.has_graphics()),
            op if op.samples() || op.needs_draw() => ("graphics", self.has_graphics()),
            Op::Atom if modifiers.space == Space::Shared => ("shared_atomics", self.shared_atomics),
            Op::Atom if self.global_atomics && modifiers.width == Width::Double => {
                ("wide_atomics", self.wide_atomics)
            }
            Op::Atom => ("global_atomics", self.global_atomics),
            op if op.row().unit == Unit::Fp64 => ("fp64", self.fp64),
            _ => return None,
        };
        (!present).then_some(key)
    }
}
