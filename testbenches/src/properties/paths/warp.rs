//! One warp: its steps, and what has to come of each.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::*;
use tesla_hw::sm::scheduler::{Context, Next, Resolved, Step};
use tesla_hw::sm::types::{FaultRecord, NewWarp, WarpResources};
use tesla_hw::vocabulary::Fault;
use tesla_isa::{Config, NO_JOIN, Op, WARP_SIZE};
use tesla_model::control::Control;

use super::code::{Code, Statement};
use super::threads::{Threads, any_threads, lanes};
use crate::random::Random;

/// The instructions for which a program is followed on the control stack.
const LONGEST_ON_THE_STACK: usize = 4_000;

/// A step, with the inputs of its second clock and the outputs that are due then.
#[derive(Clone, Copy, Default)]
pub struct Move {
    pub step: Step,
    pub takers: u32,
    pub ayes: u32,
    pub diverges: bool,
    pub arrival: Option<u32>,
    pub fault: Option<FaultRecord>,
}

pub struct Warp {
    code: Code,
    threads: Threads,
    model: Control,
    /// For each thread and each of its instructions, the path that it has on a control stack.
    on_the_stack: [Vec<u32>; WARP_SIZE],
    resources: WarpResources,
    /// The outcome of its last step.
    last: Resolved,
    /// The pops since its last instruction, and more than it can ever need.
    pops: usize,
    most_pops: usize,
    /// The instructions after which the test gives it up.
    life: usize,
}

/// Runs an instruction on the model.
fn advance(model: &mut Control, it: &Statement, takers: u32) -> Result<(), Fault> {
    model.path.pc += 1;
    match it.instruction.op {
        _ if it.is_illegal => return Err(Fault::IllegalInstruction),
        _ if takers == 0 => {}
        Op::Bra | Op::Call => {
            model.jump(&it.instruction, takers).map_err(|_| Fault::StackOverflow)?
        }
        Op::Ret => model.ret(takers),
        Op::Exit => model.exit(takers),
        Op::Yield => model.end_turn(),
        Op::Trap => return Err(Fault::Trap),
        op if op == Op::WarpSync || op.is_barrier() => _ = model.gather(op, takers, 0),
        _ => {}
    }
    model.settle();
    Ok(())
}

impl Warp {
    /// A warp with any program, for a short time or for several turns.
    pub fn tangled(config: &Config, random: &mut Random) -> Self {
        let life = *random.pick(&[40, 40, 200, 200, 200, 600, 5 * config.path_turn]);
        Self::new(Code::tangled(random), any_threads(random), life, config, random)
    }

    /// A warp that has to have the paths that a control stack gives it, until a turn could end.
    pub fn nested(config: &Config, random: &mut Random) -> Self {
        let (code, live) = (Code::nested(random), any_threads(random));
        let mut warp = Self::new(code, live, config.path_turn.min(400), config, random);
        let mut threads = warp.threads.clone();
        let mut stack = Control::with_limits(usize::MAX, None, threads.live(), warp.code.entry());
        for _ in 0..LONGEST_ON_THE_STACK {
            let (pc, active) = (stack.path.pc, stack.path.active);
            let Some(it) = warp.code.at(pc).filter(|_| active != 0) else { break };
            lanes(active).for_each(|lane| warp.on_the_stack[lane].push(active));
            advance(&mut stack, &it, threads.takers(&it, active)).expect("it has no fault");
            threads.run(&it, pc, active);
        }
        warp
    }

    /// A lone thread that fills its stack.
    pub fn recursive(config: &Config, random: &mut Random) -> Self {
        Self::new(Code::recursive(random), 1 << random.below(WARP_SIZE), usize::MAX, config, random)
    }

    fn new(code: Code, live: u32, life: usize, config: &Config, random: &mut Random) -> Self {
        let (entry, room, turn) = (code.entry(), config.stack_depth, config.path_turn);
        let threads = Threads::new(live, entry, turn, random);
        Self {
            model: Control::with_limits(room, Some(turn as u32), threads.live(), entry),
            last: Resolved { pc: entry.to_bits(), join: NO_JOIN.to_bits(), ..Resolved::default() },
            on_the_stack: Default::default(),
            resources: random.wire(),
            pops: 0,
            most_pops: WARP_SIZE * room + 2,
            code,
            threads,
            life,
        }
    }

    pub fn start(&self, slot: usize) -> NewWarp {
        let threads = self.threads.live().to_bits();
        NewWarp { warp: slot.to_bits(), resources: self.resources, threads, entry: self.last.pc }
    }

    /// Its next step. Whatever does not count in it is junk.
    pub fn next_move(
        &mut self,
        slot: usize,
        context: Context,
        random: &mut Random,
    ) -> Result<Move, TestCaseError> {
        let step = Step { warp: slot.to_bits(), pops: true, ..random.wire() };
        let (takers, ayes) = (random.bits() as u32, random.bits() as u32);
        let junk = Move { step, takers, ayes, ..Move::default() };
        prop_assert_eq!(context.resources, self.resources);
        if self.last.then == Next::Pop {
            self.threads.end_those_returned();
            self.pops += 1;
            prop_assert!(self.pops <= self.most_pops, "the search for a path does not end");
            return Ok(junk);
        }
        self.pops = 0;
        prop_assert_eq!((context.pc, context.join), (self.last.pc, self.last.join));
        prop_assert_eq!(context.live.to_u32(), self.threads.live(), "the live threads");
        let mut pc = context.pc.to_u32();
        loop {
            let made = self.run(pc, context, junk)?;
            pc += 1;
            // A scheduler that fetches ahead shows the unit only what it has to.
            let is_plain = made.step.op == Op::Mov.into() && made.fault.is_none();
            if !is_plain || pc == context.join.to_u32() || random.one_in(4) {
                return Ok(made);
            }
        }
    }

    fn run(&mut self, pc: u32, context: Context, junk: Move) -> Result<Move, TestCaseError> {
        let (active, path) = (context.active.to_u32(), self.model.path);
        self.threads.check_path(pc, active)?;
        self.threads.check_progress()?;
        for lane in lanes(active) {
            let stacked = self.on_the_stack[lane].get(self.threads.age(lane));
            prop_assert!(stacked.is_none_or(|&it| it == active), "{}: not {:x?}", pc, stacked);
        }
        let found = (pc, active, context.join.to_u32());
        prop_assert_eq!(found, (path.pc, path.active, path.join), "not the model's path");

        let it = self.code.at(pc).expect("the threads are there");
        let (op, takers) = (it.instruction.op, self.threads.takers(&it, active));
        let fault = if it.is_illegal { Fault::IllegalInstruction } else { Fault::None };
        let mut step = Step { pops: false, pc: pc.to_bits(), op: op.into(), fault, ..junk.step };
        if matches!(op, Op::Bra | Op::Call) {
            step.target = it.instruction.target.to_bits();
        }
        if op == Op::Bra {
            step.join = it.instruction.join.to_bits();
        }
        let fault = advance(&mut self.model, &it, takers).err().map(|fault| FaultRecord {
            fault,
            resources: self.resources,
            threads: if it.is_illegal { active } else { takers }.to_bits(),
            pc: step.pc,
            address: bits(0),
        });
        self.life = self.life.saturating_sub(1);
        Ok(Move {
            step,
            takers,
            ayes: if op.is_barrier() { self.threads.ayes() } else { junk.ayes },
            diverges: op == Op::Bra && !it.is_illegal && takers != 0 && takers != active,
            arrival: self.threads.run(&it, pc, active).filter(|_| fault.is_none()),
            fault,
        })
    }

    /// Takes the outcome of a step.
    pub fn resolve(&mut self, resolved: Resolved) -> TestCaseResult {
        self.last = resolved;
        let live = self.threads.live();
        prop_assert!(resolved.then != Next::Finish || live == 0, "threads {:#x} are lost", live);
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.last.then == Next::Finish || self.life == 0
    }
}
