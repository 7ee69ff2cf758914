//! The optional features, the compute capabilities that they make up, and who needs which.

use super::{Config, MAX_SMS, MAX_TPCS};
use crate::{Atomic, Instruction, Modifiers, Op, Rounding, Slot, Space, Special, Unit, Width};

impl Config {
    /// The compute capabilities, each as ten times its major number plus its minor one.
    pub const CAPABILITIES: [u32; 7] = [10, 11, 12, 13, 20, 30, 75];

    /// Each feature of a compute capability, with the one that brought it.
    fn capability_features(&mut self) -> [(u32, &mut bool); 24] {
        [
            (11, &mut self.global_atomics),
            (12, &mut self.wide_atomics),
            (12, &mut self.shared_atomics),
            (12, &mut self.votes),
            (12, &mut self.segment_coalescing),
            (13, &mut self.fp64),
            (20, &mut self.ballot),
            (20, &mut self.ieee_floats),
            (20, &mut self.full_multiplier),
            (20, &mut self.generic_addresses),
            (20, &mut self.float_atomics),
            (20, &mut self.wide_shared_atomics),
            (20, &mut self.named_barriers),
            (20, &mut self.grid_depth),
            (20, &mut self.warp_coalescing),
            (30, &mut self.shuffles),
            (53, &mut self.halves),
            (60, &mut self.double_atomics),
            (61, &mut self.dot_products),
            (70, &mut self.independent_threads),
            (70, &mut self.warp_match),
            (70, &mut self.tensor_cores),
            (75, &mut self.matrix_loads),
            (75, &mut self.bit_instructions),
        ]
    }

    /// The same chip with just the features of one of [`Self::CAPABILITIES`]. Sizes and `textures`
    /// stay as they are, and a chip that has `ballot` keeps it.
    pub fn with_capability(mut self, capability: u32) -> Self {
        let had_ballot = self.ballot;
        for (since, feature) in self.capability_features() {
            *feature = since <= capability;
        }
        self.ballot |= had_ballot;
        self
    }

    /// The highest of [`Self::CAPABILITIES`] whose features it all has.
    pub fn capability(&self) -> u32 {
        let mut chip = self.clone();
        let features = chip.capability_features();
        let has = |&it: &u32| features.iter().all(|(since, feature)| *since > it || **feature);
        Self::CAPABILITIES.into_iter().rfind(has).unwrap_or(Self::CAPABILITIES[0])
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

    /// The class in which the chip runs an operation.
    pub fn unit_of(&self, op: Op) -> Unit {
        match op.row().unit {
            Unit::Sp | Unit::SpOrSfu if self.sub_cores && op.is_fp32() => Unit::Sp,
            Unit::Sp | Unit::Multiply if self.sub_cores => Unit::Int,
            unit => unit,
        }
    }

    /// The key of a field that must be true for the chip to run `instruction`, and is not.
    /// To such a chip the instruction is illegal.
    pub fn lacks(&self, instruction: &Instruction) -> Option<&'static str> {
        let Instruction { op, special, modifiers, .. } = *instruction;
        let Modifiers { space, width, atomic, rounding, denormals, generic, .. } = modifiers;
        let (shared, wide) = (space == Space::Shared, width == Width::Double);
        let (atom, reads) = (op == Op::Atom, |it| op == Op::S2r && special == it);
        let is_directed = matches!(rounding, Rounding::Down | Rounding::Up);
        let is_ieee = denormals
            || matches!(op, Op::Ffma | Op::Fcmp)
            || (matches!(op, Op::Fadd | Op::Fmul) && is_directed);
        let draws = matches!(op, Op::Ddx | Op::Ddy) || op.samples() || op.needs_draw();
        let adds_floats = atom && atomic == Atomic::FloatAdd;
        let counts_bits = matches!(op, Op::Popc | Op::Clz | Op::Brev | Op::Prmt);
        let knows_paths = matches!(op, Op::Yield | Op::WarpSync) || reads(Special::Elsewhere);
        // A generic atomic may reach either space.
        let (in_global, in_shared) = (atom && !shared, atom && (shared || generic));
        let needs = [
            (matches!(op, Op::Vany | Op::Vall), "votes", self.votes),
            (op == Op::Ballot, "ballot", self.ballot),
            (op == Op::Tex, "textures", self.textures),
            (draws, "graphics", self.has_graphics()),
            (op.row().unit == Unit::Fp64, "fp64", self.fp64),
            (is_ieee, "ieee_floats", self.ieee_floats),
            (op == Op::Imad, "full_multiplier", self.full_multiplier),
            (generic, "generic_addresses", self.generic_addresses),
            (in_global, "global_atomics", self.global_atomics),
            (in_global && wide, "wide_atomics", self.wide_atomics),
            (in_shared, "shared_atomics", self.shared_atomics),
            (in_shared && wide, "wide_shared_atomics", self.wide_shared_atomics),
            (adds_floats, "float_atomics", self.float_atomics),
            (
                op.has(Slot::Barrier) || reads(Special::BarrierCount),
                "named_barriers",
                self.named_barriers,
            ),
            (reads(Special::BlockZ) || reads(Special::GridZ), "grid_depth", self.grid_depth),
            (op == Op::Shfl, "shuffles", self.shuffles),
            (op.is_half_pair() || matches!(op, Op::H2f | Op::F2h), "halves", self.halves),
            (adds_floats && wide, "double_atomics", self.double_atomics),
            (matches!(op, Op::Dp4a | Op::Dp2a), "dot_products", self.dot_products),
            (knows_paths, "independent_threads", self.independent_threads),
            (op == Op::Match, "warp_match", self.warp_match),
            (op.row().unit == Unit::Tensor, "tensor_cores", self.tensor_cores),
            (op == Op::Ldm, "matrix_loads", self.matrix_loads),
            (counts_bits, "bit_instructions", self.bit_instructions),
            (op == Op::Trace, "rt_core", self.rt_core),
        ];
        needs.into_iter().find(|&(needed, _, present)| needed && !present).map(|(_, key, _)| key)
    }
}
