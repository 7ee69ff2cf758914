//! Programs for the scheduler alone, and the path that each thread takes through one on its own.

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_hw::sm::types::{Condition, Decoded, Span, Unit};
use tesla_hw::vocabulary::Op;
use tesla_isa::NO_JOIN;

/// The predicate that is always true.
pub const ALWAYS: usize = 7;
/// Programs use the predicates below this.
pub const PREDICATES: usize = 3;
/// After a thread has written this many predicates, all that it writes are false, which ends loops.
const FUEL: usize = 14;

/// A routine's statement. Places are taken modulo the routine's length.
#[derive(Clone, Debug)]
pub enum Statement {
    Work {
        unit: Unit,
        d: (usize, usize),
        sources: [usize; 3],
        guard: (usize, bool),
    },
    Test {
        pd: usize,
        ps: usize,
    },
    Branch {
        to: usize,
        join: Option<usize>,
        guard: (usize, bool),
    },
    /// A call of the next routine, a return, an exit or a barrier.
    Control {
        op: Op,
        guard: (usize, bool),
    },
}

/// A main routine and up to two that it calls, with any branches and any join points.
pub fn routines() -> impl Strategy<Value = Vec<Vec<Statement>>> {
    use prop::sample::select;
    let guard = || (prop_oneof![0..PREDICATES, Just(ALWAYS)], prop::bool::weighted(0.3));
    let sometimes = || (0..PREDICATES, any::<bool>());
    let unit = select(&[Unit::Sp, Unit::SpOrSfu, Unit::Sfu, Unit::Lsu][..]);
    let d = (0..8_usize, select(&[0, 0, 1, 3][..]));
    let statement = prop_oneof![
        8 => (unit, d, [0..12_usize, 0..12, 0..12], guard())
            .prop_map(|(unit, d, sources, guard)| Statement::Work { unit, d, sources, guard }),
        3 => (0..PREDICATES, 0..PREDICATES).prop_map(|(pd, ps)| Statement::Test { pd, ps }),
        4 => (0..16_usize, prop::option::weighted(0.8, 0..16_usize), guard())
            .prop_map(|(to, join, guard)| Statement::Branch { to, join, guard }),
        3 => (select(&[Op::Call, Op::Bar][..]), guard())
            .prop_map(|(op, guard)| Statement::Control { op, guard }),
        1 => (select(&[Op::Ret, Op::Exit][..]), sometimes())
            .prop_map(|(op, guard)| Statement::Control { op, guard }),
    ];
    prop::collection::vec(prop::collection::vec(statement, 1..12), 1..4)
}

fn condition((predicate, negated): (usize, bool)) -> Condition {
    Condition { predicate: predicate.to_bits(), negated }
}

fn instruction(op: Op, unit: Unit, guard: (usize, bool)) -> Decoded {
    let (guard, ps) = (condition(guard), condition((ALWAYS, false)));
    Decoded { op, unit, guard, ps, pd: ALWAYS.to_bits(), ..Decoded::default() }
}

fn test(pd: usize, ps: usize) -> Decoded {
    let base = instruction(Op::Isetp, Unit::Sp, (ALWAYS, false));
    Decoded { pd: pd.to_bits(), ps: condition((ps, false)), ..base }
}

/// The instructions. Each statement is two: a branch comes after a test that lets loops end.
pub fn lay_out(routines: &[Vec<Statement>]) -> Vec<Decoded> {
    let mut code: Vec<Decoded> = (0..PREDICATES).map(|pd| test(pd, ALWAYS)).collect();
    let nop = instruction(Op::Nop, Unit::Control, (ALWAYS, false));
    let span = |first: usize, extra: usize| Span {
        used: first < 8,
        first: (first & !extra).to_bits(),
        extra: extra.to_bits(),
    };
    for (number, routine) in routines.iter().enumerate() {
        let start = code.len();
        let place = |statement: usize| start + 2 * (statement % (routine.len() + 1));
        for statement in routine {
            code.extend(match *statement {
                Statement::Work { unit, d, sources: [a, b, c], guard } => {
                    let wide = if unit == Unit::Lsu { d.1 } else { 0 };
                    let (d, a, b, c) = (span(d.0, wide), span(a, 0), span(b, wide), span(c, 0));
                    [nop, Decoded { d, a, b, c, ..instruction(Op::Mov, unit, guard) }]
                }
                Statement::Test { pd, ps } => [test(pd, ps), nop],
                Statement::Branch { to, join, guard } => {
                    let backward = place(to) <= code.len();
                    let guard = if backward { (guard.0 % PREDICATES, false) } else { guard };
                    let branch = Decoded {
                        value: place(to).to_bits(),
                        join: join.map_or(NO_JOIN as usize, place).to_bits(),
                        ..instruction(Op::Bra, Unit::Control, guard)
                    };
                    [if backward { test(guard.0, ALWAYS) } else { nop }, branch]
                }
                Statement::Control { op: Op::Call, .. } if number + 1 == routines.len() => [nop; 2],
                Statement::Control { op, guard } => {
                    let value = (place(routine.len()) + 1).to_bits();
                    [nop, Decoded { value, ..instruction(op, Unit::Control, guard) }]
                }
            });
        }
        code.push(instruction(Op::Ret, Unit::Control, (ALWAYS, false)));
    }
    code
}

/// One thread, running on its own with no mask and no join point.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    /// Its next instruction; `None` once it has ended.
    pub pc: Option<usize>,
    predicates: [bool; PREDICATES],
    returns: Vec<usize>,
    tests: usize,
    /// Its tests' outcomes, lowest bit first.
    luck: u64,
}

impl Thread {
    pub fn new(luck: u64) -> Self {
        Self { pc: Some(0), luck, ..Self::default() }
    }

    pub fn holds(&self, condition: Condition) -> bool {
        self.predicates.get(condition.predicate.index()).copied().unwrap_or(true)
            != condition.negated
    }

    /// The next instruction that it takes part in, having stepped over those whose guard fails.
    pub fn upcoming(&mut self, code: &[Decoded]) -> Option<usize> {
        while let Some(pc) = self.pc.filter(|&pc| !self.holds(code[pc].guard)) {
            self.pc = Some(pc + 1);
        }
        self.pc
    }

    /// Runs that instruction, and gives the predicate that it writes.
    pub fn run(&mut self, pc: usize, instruction: &Decoded) -> bool {
        self.pc = match instruction.op {
            Op::Bra => Some(instruction.value.index()),
            Op::Call => {
                self.returns.push(pc + 1);
                Some(instruction.value.index())
            }
            Op::Ret => self.returns.pop(),
            Op::Exit => None,
            _ => Some(pc + 1),
        };
        let Some(predicate) = self.predicates.get_mut(instruction.pd.index()) else { return false };
        *predicate = self.tests < FUEL && self.luck >> self.tests & 1 == 1;
        self.tests += 1;
        *predicate
    }
}
