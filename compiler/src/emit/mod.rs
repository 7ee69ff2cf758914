//! From allocated functions to a kernel's words.

mod layout;
mod lower;
mod predicate;
mod reconverge;

use std::collections::HashMap;

use tesla_isa::marks::Mark;
use tesla_isa::{
    Condition, Config, Instruction, Kernel, MAX_INSTRUCTIONS, MAX_LITERALS, NO_JOIN, Op, Operand,
    Slot, SourceLine,
};

use super::allocate::Footprint;
use super::error::Cause;
use super::features::Feature;
use super::ir::{Callee, Meeting};

pub use lower::{Lowering, STACK_POINTER, set_stack_pointer};

/// One of the chip's instructions, before it has an address.
#[derive(Clone, Copy)]
pub struct Line {
    pub instruction: Instruction,
    pub source: SourceLine,
    callee: Option<Callee>,
    mark: Option<Mark>,
}

impl Line {
    fn new(instruction: Instruction, source: SourceLine) -> Self {
        Self { instruction, source, callee: None, mark: None }
    }
}

/// Where the paths of a piece's branch meet again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Join {
    /// No meeting is ahead, so the assembler's rule will do.
    Anywhere,
    Never,
    At(usize),
}

/// A block of the chip's instructions, without its branch.
#[derive(Clone)]
struct Piece {
    lines: Vec<Line>,
    /// As the edges of a block.
    targets: Vec<usize>,
    condition: Condition,
    /// Its branch keeps together the threads that are on their way to a barrier.
    is_uniform: bool,
    join: Join,
    meeting: Meeting,
    source: SourceLine,
}

impl Piece {
    fn empty(source: SourceLine) -> Self {
        let (condition, join, meeting) = (Condition::ALWAYS, Join::Anywhere, Meeting::None);
        Self {
            lines: Vec::new(),
            targets: Vec::new(),
            condition,
            is_uniform: false,
            join,
            meeting,
            source,
        }
    }
}

/// A function's instructions. Branch targets and join points count from its start.
pub struct Code(pub Vec<Line>);

impl Code {
    /// The first instruction for which the chip lacks hardware, as a refusal with its line. Only
    /// here is the space of each generic atomic known.
    pub fn refusal(&self, config: &Config) -> Option<(Cause, SourceLine)> {
        self.0.iter().find_map(|Line { instruction: it, source, .. }| {
            let feature = Feature::lacked(config, it)?;
            let instruction = it.op.row().mnemonic.to_owned();
            Some((Cause::Missing { feature, instruction }, *source))
        })
    }

    /// Lets the paths of its branches never wait for each other.
    pub fn forget_joins(&mut self) {
        let branches = self.0.iter_mut().filter(|line| line.instruction.op == Op::Bra);
        branches.for_each(|line| line.instruction.join = NO_JOIN);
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

/// Fills in a kernel's code, registers, literals and lines. Its own function comes first. `files` names the
/// files to which the lines refer, and the literals will be at `literal_base` in constant memory.
pub fn link(
    kernel: &mut Kernel,
    functions: &[(Callee, Code)],
    files: &[String],
    literal_base: u32,
) -> Result<(), Cause> {
    let (mut starts, mut length) = (HashMap::new(), 0);
    for (callee, code) in functions {
        starts.insert(*callee, length as u32);
        length += code.0.len();
        kernel.registers = kernel.registers.max(code.footprint().registers).max(1);
    }
    if length > MAX_INSTRUCTIONS {
        return Err(Cause::Limit(format!("a kernel may have {MAX_INSTRUCTIONS} instructions")));
    }
    let (mut literals, mut file_numbers) = (HashMap::new(), HashMap::new());
    let mut instructions = Vec::new();
    for (function, code) in functions {
        for &Line { instruction: mut it, source, callee, mark } in &code.0 {
            match (callee, it.b) {
                (Some(callee), _) => it.target = starts[&callee],
                _ if it.op == Op::Bra => move_branch(&mut it, starts[function]),
                (_, Operand::Immediate(bits))
                    if it.op.has(Slot::B) && it.op.row().immediate.compress(bits).is_none() =>
                {
                    let index = number(&mut literals, bits, &mut kernel.literals, || bits);
                    it.b = Operand::Constant(literal_base + 4 * index);
                }
                _ => {}
            }
            let name = || files[source.file as usize].clone();
            let file = number(&mut file_numbers, source.file, &mut kernel.files, name);
            kernel.lines.push(SourceLine { file, ..source });
            kernel.marks.iter_mut().for_each(|marks| marks.code.push(mark));
            instructions.push(it);
        }
    }
    if kernel.literals.len() > MAX_LITERALS {
        return Err(Cause::Limit(format!(
            "a kernel may have {MAX_LITERALS} different wide numbers"
        )));
    }
    for instruction in instructions {
        let failed =
            |why| Cause::Limit(format!("the compiler cannot encode {instruction:?}: {why}"));
        kernel.code.push(instruction.encode().map_err(failed)?);
    }
    Ok(())
}

/// Mends a branch in code that now starts this many instructions later.
fn move_branch(branch: &mut Instruction, by: u32) {
    branch.target += by;
    if branch.join != NO_JOIN {
        branch.join += by;
    }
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
