//! From allocated functions to a kernel's words.

mod lower;
mod predicate;

use std::collections::HashMap;

use tesla_isa::{
    Condition, Config, Instruction, Kernel, MAX_INSTRUCTIONS, MAX_LITERALS, Op, Operand,
    PARAMETER_BYTES, Slot, SourceLine, Space, Width, place_joins,
};

use super::allocate::Footprint;
use super::error::Cause;
use super::features::{Feature, WIDE_SHARED_ATOMICS};
use super::ir::Callee;

pub use lower::{Lowering, STACK_POINTER, set_stack_pointer};

/// One of the chip's instructions, before it has an address.
#[derive(Clone, Copy)]
pub struct Line {
    instruction: Instruction,
    source: SourceLine,
    callee: Option<Callee>,
}

/// A block of the chip's instructions, without its branch.
#[derive(Clone)]
struct Piece {
    lines: Vec<Line>,
    /// As the edges of a block.
    targets: Vec<usize>,
    condition: Condition,
    source: SourceLine,
}

/// A function's instructions. Branch targets count from its start.
pub struct Code(pub Vec<Line>);

impl Code {
    /// Lays the pieces out in order, leaving out those that nothing leads to.
    fn new(mut pieces: Vec<Piece>) -> Self {
        predicate::remove_branches(&mut pieces);
        let used = predicate::entrances(&pieces);
        let kept: Vec<usize> = (0..pieces.len()).filter(|&index| used[index] > 0).collect();
        let (mut lines, mut starts) = (Vec::new(), vec![0; pieces.len()]);
        for (place, &index) in kept.iter().enumerate() {
            let Piece { targets, condition, source, .. } = &pieces[index];
            starts[index] = lines.len() as u32;
            lines.extend(&pieces[index].lines);
            let next = kept.get(place + 1);
            let branches = match targets[..] {
                [taken, other] if Some(&taken) == next => vec![(predicate::not(*condition), other)],
                [taken, other] => vec![(*condition, taken), (Condition::ALWAYS, other)],
                [only] => vec![(Condition::ALWAYS, only)],
                _ => Vec::new(),
            };
            for (guard, target) in branches.into_iter().filter(|it| Some(&it.1) != next) {
                let instruction =
                    Instruction { guard, target: target as u32, ..Instruction::new(Op::Bra) };
                lines.push(Line { instruction, source: *source, callee: None });
            }
        }
        for line in lines.iter_mut().filter(|line| line.instruction.op == Op::Bra) {
            line.instruction.target = starts[line.instruction.target as usize];
        }
        Self(lines)
    }

    /// The first instruction for which the chip lacks hardware, as a refusal with its line. Only
    /// here is the space of each generic atomic known.
    pub fn refusal(&self, config: &Config) -> Option<(Cause, SourceLine)> {
        self.0.iter().find_map(|Line { instruction: it, source, .. }| {
            let (instruction, m) = (|| it.op.row().mnemonic.to_owned(), it.modifiers);
            let cause = if (it.op, m.space, m.width) == (Op::Atom, Space::Shared, Width::Double) {
                Cause::AfterTesla { feature: WIDE_SHARED_ATOMICS, instruction: instruction() }
            } else {
                Cause::Missing { feature: Feature::lacked(config, it)?, instruction: instruction() }
            };
            Some((cause, *source))
        })
    }

    pub fn callees(&self) -> impl Iterator<Item = Callee> {
        self.0.iter().filter_map(|line| line.callee)
    }

    /// What its own instructions name.
    pub fn footprint(&self) -> Footprint {
        let mut footprint = Footprint::default();
        for Line { instruction: it, .. } in &self.0 {
            footprint.registers = footprint.registers.max(it.registers());
            if it.pd != tesla_isa::Predicate::TRUE {
                footprint.predicates = footprint.predicates.max(u32::from(it.pd.0) + 1);
            }
        }
        footprint
    }
}

/// Fills in a kernel's code, literals and lines. Its own function comes first. `files` names the
/// files to which the lines refer.
pub fn link(
    kernel: &mut Kernel,
    functions: &[(Callee, Code)],
    files: &[String],
) -> Result<(), Cause> {
    let (mut starts, mut length) = (HashMap::new(), 0);
    for (callee, code) in functions {
        starts.insert(*callee, length as u32);
        length += code.0.len();
    }
    if length > MAX_INSTRUCTIONS {
        return Err(Cause::Limit(format!("a kernel may have {MAX_INSTRUCTIONS} instructions")));
    }
    let (mut literals, mut file_numbers) = (HashMap::new(), HashMap::new());
    let mut instructions = Vec::new();
    for (function, code) in functions {
        for &Line { instruction: mut it, source, callee } in &code.0 {
            match (callee, it.b) {
                (Some(callee), _) => it.target = starts[&callee],
                _ if it.op == Op::Bra => it.target += starts[function],
                (_, Operand::Immediate(bits))
                    if it.op.has(Slot::B) && it.op.row().immediate.compress(bits).is_none() =>
                {
                    let index = number(&mut literals, bits, &mut kernel.literals, || bits);
                    it.b = Operand::Constant(PARAMETER_BYTES + 4 * index);
                }
                _ => {}
            }
            let name = || files[source.file as usize].clone();
            let file = number(&mut file_numbers, source.file, &mut kernel.files, name);
            kernel.lines.push(SourceLine { file, ..source });
            instructions.push(it);
        }
    }
    if kernel.literals.len() > MAX_LITERALS {
        return Err(Cause::Limit(format!(
            "a kernel may have {MAX_LITERALS} different wide numbers"
        )));
    }
    place_joins(&mut instructions);
    for instruction in instructions {
        let failed =
            |why| Cause::Limit(format!("the compiler cannot encode {instruction:?}: {why}"));
        kernel.code.push(instruction.encode().map_err(failed)?);
    }
    Ok(())
}

/// The index of `key` in `list`, to which it is added the first time.
fn number<T>(
    seen: &mut HashMap<u32, u32>,
    key: u32,
    list: &mut Vec<T>,
    item: impl Fn() -> T,
) -> u32 {
    *seen.entry(key).or_insert_with(|| {
        list.push(item());
        list.len() as u32 - 1
    })
}
