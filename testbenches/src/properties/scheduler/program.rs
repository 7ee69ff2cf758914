//! Programs for the scheduler alone, and the path that each thread takes through one on its own.

use std::ops::Index;

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_hw::sm::types::{Condition, Decoded, RegisterRange, Unit};
use tesla_hw::vocabulary::{Fault, Op};
use tesla_isa::{Config, NO_JOIN, Special};

use super::units::classes;
use crate::random::Random;

/// The predicate that is always true.
pub const ALWAYS: usize = 7;
/// A program uses this many predicates, and two fours of registers.
const PREDICATES: usize = 3;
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
    /// A call of the next routine, a return, an exit, a barrier, a trap or an illegal word.
    Control {
        op: Op,
        guard: (usize, bool),
    },
}

/// A main routine and up to two that it calls, with any branches and any join points. Now and then
/// it is reached through so many calls that the stack fills. Independent threads meet barriers only
/// at the start, while their warp is whole.
pub fn routines(config: &Config) -> impl Strategy<Value = Vec<Vec<Statement>>> + use<> {
    use prop::sample::select;
    let guard = || (prop_oneof![0..PREDICATES, Just(ALWAYS)], prop::bool::weighted(0.3));
    let sometimes = || (0..PREDICATES, any::<bool>());
    let is_common =
        |unit: &Unit| matches!(unit, Unit::Sp | Unit::SpOrSfu | Unit::Int | Unit::Sfu | Unit::Lsu);
    let common = classes(config).into_iter().filter(is_common);
    let unit = select(Vec::from_iter(common.chain(classes(config))));
    let barriers_first = config.independent_threads;
    let pauses = vec![Op::Call, if barriers_first { Op::Call } else { Op::Bar }];
    let d = (0..8_usize, select(&[0, 0, 1, 3][..]));
    let statement = prop_oneof![
        240 => (unit, d, [0..20_usize, 0..20, 0..20], guard())
            .prop_map(|(unit, d, sources, guard)| Statement::Work { unit, d, sources, guard }),
        60 => (0..PREDICATES, 0..PREDICATES).prop_map(|(pd, ps)| Statement::Test { pd, ps }),
        80 => (0..16_usize, prop::option::weighted(0.8, 0..16_usize), guard())
            .prop_map(|(to, join, guard)| Statement::Branch { to, join, guard }),
        60 => (select(pauses), guard())
            .prop_map(|(op, guard)| Statement::Control { op, guard }),
        20 => (select(&[Op::Ret, Op::Exit][..]), sometimes())
            .prop_map(|(op, guard)| Statement::Control { op, guard }),
        3 => (select(&[Op::Trap, Op::Illegal][..]), sometimes())
            .prop_map(|(op, guard)| Statement::Control { op, guard }),
    ];
    let calls =
        prop_oneof![6 => Just(0), 1 => 0..config.stack_depth, 1 => Just(config.stack_depth - 1)];
    let routines = prop::collection::vec(prop::collection::vec(statement, 1..16), 1..4);
    // Work that needs nothing of the work before it comes first, so that every entry is in use.
    let burst = prop_oneof![Just(0), 4..=8_usize];
    (calls, burst, routines).prop_map(move |(calls, burst, mut routines)| {
        let work = |d: usize| Statement::Work {
            unit: [Unit::Lsu, Unit::Sfu][d % 2],
            d: (d, 0),
            sources: [8; 3],
            guard: (ALWAYS, false),
        };
        routines[0].splice(..0, (0..burst).map(work));
        let always = |op| Statement::Control { op, guard: (ALWAYS, false) };
        let first = [Op::Bar, Op::Bar, Op::Bar, Op::Call].map(always).to_vec();
        let first = Vec::from_iter(barriers_first.then_some(first));
        [first, vec![vec![always(Op::Call)]; calls], routines].concat()
    })
}

fn condition((predicate, negated): (usize, bool)) -> Condition {
    Condition { predicate: predicate.to_bits(), negated }
}

fn instruction(op: Op, unit: Unit, guard: (usize, bool)) -> Decoded {
    let (guard, ps) = (condition(guard), condition((ALWAYS, false)));
    Decoded { op, unit, guard, ps, pd: ALWAYS.to_bits(), ..Decoded::default() }
}

/// The warps that a barrier instruction names.
pub fn quorum(it: &Decoded) -> usize {
    it.value.index() / 32 % 64
}

/// It waits for all the warps of its block.
pub fn waits_for_all(it: &Decoded) -> bool {
    it.op == Op::Bar || (it.op == Op::BarSync && quorum(it) == 0)
}

fn test(pd: usize, ps: usize) -> Decoded {
    let base = instruction(Op::Isetp, Unit::Sp, (ALWAYS, false));
    Decoded { pd: pd.to_bits(), ps: condition((ps, false)), ..base }
}

/// A program somewhere in the code space, and somewhere else a branch to it.
pub struct Code {
    /// That branch's PC.
    pub entry: usize,
    branch: Decoded,
    origin: usize,
    instructions: Vec<Decoded>,
}

impl Code {
    /// The routines at any place, on any registers and predicates, with junk where it does no harm,
    /// so that every bit of every field has to be carried.
    pub fn new(routines: &[Vec<Statement>], config: &Config, random: &mut Random) -> Self {
        let mut instructions = lay_out(routines, config.sub_cores);
        let border = (1 + random.below(1023)) << 10 & usize::MAX << random.below(20);
        let origin = border.max(1024) - random.below(instructions.len());
        let (first, step) = (random.below(ALWAYS), 1 + random.below(ALWAYS - 1));
        let four = 4 * random.below(32);
        let fours = [four, four ^ 4 << random.below(5)];
        let work = Vec::from_iter(
            tesla_isa::Op::ALL
                .iter()
                .copied()
                .filter(|op| op.row().unit != tesla_isa::Unit::Control),
        );
        for it in &mut instructions {
            if it.op == Op::Bar && config.named_barriers {
                it.op = *random.pick(&[Op::Bar, Op::BarSync, Op::BarSync, Op::BarArrive]);
                it.ps = condition((random.below(PREDICATES), random.one_in(2)));
            }
            if config.sub_cores && it.pd.index() != ALWAYS {
                it.unit = Unit::Int;
            }
            for predicate in [&mut it.guard.predicate, &mut it.ps.predicate, &mut it.pd] {
                if predicate.index() != ALWAYS {
                    *predicate = ((first + step * predicate.index()) % ALWAYS).to_bits();
                }
            }
            for span in [&mut it.d, &mut it.a, &mut it.b, &mut it.c] {
                span.first = (fours[span.first.index() / 4 % 2] + span.first.index() % 4).to_bits();
            }
            it.modifiers = random.wire();
            match it.op {
                Op::Bra | Op::Call => it.value = it.value + origin as u64,
                _ => (it.value, it.join) = (random.wire(), random.wire()),
            }
            match it.op {
                Op::Bra if it.join != u64::from(NO_JOIN) => it.join = it.join + origin as u64,
                Op::BarSync if random.one_in(2) => it.value = it.value & 31,
                Op::Mov if config.named_barriers && random.one_in(8) => {
                    let special = *random.pick(&[Special::BarrierCount, Special::Elsewhere]);
                    (it.op, it.value) = (Op::S2r, (special as u32).to_bits());
                }
                Op::Mov => it.op = (*random.pick(&work)).into(),
                Op::Illegal => {
                    it.fault = *random.pick(&[Fault::IllegalInstruction, Fault::BadPc]);
                    it.op = *random.pick(&[Op::Illegal, Op::Bra, Op::Bar]);
                }
                _ => {}
            }
        }
        let end = origin + instructions.len();
        let entry = (end + random.below(NO_JOIN as usize - instructions.len())) % NO_JOIN as usize;
        let branch = Decoded {
            value: origin.to_bits(),
            ..instruction(Op::Bra, Unit::Control, (ALWAYS, false))
        };
        Self { entry, branch, origin, instructions }
    }

    pub fn get(&self, pc: usize) -> Option<&Decoded> {
        if pc == self.entry {
            Some(&self.branch)
        } else {
            self.instructions.get(pc.checked_sub(self.origin)?)
        }
    }
}

impl Index<usize> for Code {
    type Output = Decoded;
    fn index(&self, pc: usize) -> &Decoded {
        self.get(pc).expect("a warp stays in its program")
    }
}

/// The instructions. Each statement is two: a branch comes after a test that lets loops end. For a
/// scheduler that `fetches_ahead`, few of the others need the branch unit.
fn lay_out(routines: &[Vec<Statement>], fetches_ahead: bool) -> Vec<Decoded> {
    let mut code: Vec<Decoded> = (0..PREDICATES).map(|pd| test(pd, ALWAYS)).collect();
    let nop = instruction(Op::Nop, Unit::Control, (ALWAYS, false));
    let filler = if fetches_ahead { instruction(Op::Mov, Unit::Sp, (ALWAYS, false)) } else { nop };
    let span = |first: usize, extra: usize| RegisterRange {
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
                    let has_fours = matches!(unit, Unit::Tensor | Unit::Ray);
                    let wide = if unit == Unit::Lsu || has_fours { d.1 } else { 0 };
                    let pair = usize::from(unit == Unit::Fp64);
                    let ps = condition((if a < PREDICATES { a } else { ALWAYS }, b % 2 == 0));
                    let (d, b) = (span(d.0, wide | pair), span(b, wide | pair));
                    let more = if has_fours { wide } else { pair };
                    let (a, c) = (span(a, more % 2), span(c, more));
                    let work = Decoded { d, a, b, c, ps, ..instruction(Op::Mov, unit, guard) };
                    // The second has no hazard, so that the scoreboard and the queues fill.
                    let idle = instruction(Op::Mov, unit, guard);
                    [work, if a.used { idle } else { filler }]
                }
                Statement::Test { pd, ps } => [test(pd, ps), filler],
                Statement::Branch { to, join, guard } => {
                    let backward = place(to) <= code.len();
                    let guard = if backward { (guard.0 % PREDICATES, false) } else { guard };
                    let branch = Decoded {
                        value: place(to).to_bits(),
                        join: join.map_or(NO_JOIN as usize, place).to_bits(),
                        ..instruction(Op::Bra, Unit::Control, guard)
                    };
                    [if backward { test(guard.0, ALWAYS) } else { filler }, branch]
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
    predicates: [bool; ALWAYS],
    returns: Vec<usize>,
    tests: usize,
    /// Its tests' outcomes, lowest bit first.
    luck: u64,
}

impl Thread {
    pub fn new(entry: usize, luck: u64) -> Self {
        Self { pc: Some(entry), luck, ..Self::default() }
    }

    pub fn holds(&self, condition: Condition) -> bool {
        self.predicates.get(condition.predicate.index()).copied().unwrap_or(true)
            != condition.negated
    }

    /// The next instruction that it takes part in, having stepped over those whose guard fails.
    pub fn upcoming(&mut self, code: &Code) -> Option<usize> {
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
