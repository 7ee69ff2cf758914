//! `trace`, which is our own addition to PTX: NVIDIA's has no instruction for the RT core.

use tesla_isa::{Modifiers, Op};

use super::{Selected, Selector};
use crate::ir::Kind;
use crate::ptx::{Instruction, Type};

/// A ray's origin and least distance, then its direction and greatest distance.
const RAY_WORDS: usize = 8;
/// A hit's distance, its two coordinates in the triangle, and that triangle.
const HIT_WORDS: usize = 4;

impl Selector<'_, '_> {
    /// `trace {hit}, [root], {ray}`
    pub(super) fn trace(&mut self, it: &Instruction, _: Type) -> Selected {
        let mut sources = vec![self.location(it, &it.operands[1])?.address.operand];
        sources.extend(self.vector(&it.operands[2], RAY_WORDS)?);
        let modifiers = Modifiers { any_hit: it.has("any"), ..Modifiers::default() };
        let results = self.b.values(HIT_WORDS);
        self.b.emit(Kind::Machine(Op::Trace), modifiers, &results, &sources);
        self.write_vector(&it.operands[0], &results)
    }
}
