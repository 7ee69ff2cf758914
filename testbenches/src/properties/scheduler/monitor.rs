//! What the scheduler should do in every clock, from its inputs. Where a path table sends a warp is
//! read from that table, which has properties of its own.

use std::collections::VecDeque;

use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::*;
use tesla_hw::sm::barriers::Arrival;
use tesla_hw::sm::front::FETCH_LATENCY;
use tesla_hw::sm::scheduler::{Context, WarpFacts};
use tesla_hw::sm::types::{
    BlockMask, Caches, Decoded, Dispatch, EntryMask, FaultRecord, Fetched, Mask, NewWarp, Pc,
    Physical, PredicateWrite, RegisterRange, ScoreboardTag, SlotIndex, ThreadCount, Unit, Waits,
    WarpIndex,
};
use tesla_hw::vocabulary::{Fault, Op, Space, Wait};
use tesla_isa::config::Policy;
use tesla_isa::{Config, Special};
use tesla_sim::engine::Bench;

use super::paths::Paths;
use super::program::{quorum, waits_for_all};
use super::queue::Queue;
use super::slot::{Buffered, Phase, Slot};
use super::units::{Units, ways};
use crate::harness::expect;
use crate::properties::sm::maybe::expect_maybe;
use crate::random::Random;

/// The order in which a slot without an issue is blamed on what warps wait for.
pub const CAUSES: [(Wait, Wait); 6] = [
    (Wait::Unit, Wait::Unit),
    (Wait::Result, Wait::Result),
    (Wait::Fetch, Wait::Fetch),
    (Wait::Memory, Wait::Memory),
    (Wait::Drain, Wait::Memory),
    (Wait::Miss, Wait::Miss),
];
/// With `sub_cores`, one clock in this many is the core's turn.
const TURNS: usize = 4;

/// Checks every output of the scheduler in every clock.
pub struct Monitor<'a> {
    config: &'a Config,
    /// The scheduler's place in its SM.
    core: usize,
    slots: Vec<Slot>,
    queue: Queue,
    /// What a policy can know of each warp,
    facts: Vec<WarpFacts>,
    /// and the warps that have a miss in this clock.
    missing: Vec<usize>,
    /// The count that the named barriers showed for the warp that leaves now.
    barrier_count: ThreadCount,
    units: Units,
    clock: usize,
    /// Without `sub_cores`: this clock is an issue slot.
    issue_slot: bool,
    last_fetched: usize,
    /// The fetches that are answered now and in the coming clocks.
    fetches: VecDeque<Option<Fetch>>,
    /// The warp picked in the last clock. With `sub_cores`, it has taken its unit.
    picked: Option<(usize, Option<Issue>)>,
    leaving: Option<Issue>,
    /// The verdicts on the slots of two clocks ago and of one.
    stalls: [Option<Wait>; 2],
    inspected: Option<(usize, Wait, Option<Context>)>,
}

#[derive(Clone, Copy)]
struct Fetch {
    warp: usize,
    pc: Pc,
    /// No earlier one has missed or stopped the warp.
    is_wanted: bool,
}

#[derive(Clone, Copy)]
struct Issue {
    warp: usize,
    /// The instruction, with its unit and entry, unless the warp pops.
    given: Option<(Decoded, Unit, EntryMask)>,
    steps: bool,
}

impl<'a> Monitor<'a> {
    pub fn new(config: &'a Config, core: usize) -> Self {
        let warps = config.core_warps();
        Self {
            config,
            core,
            slots: vec![Slot::new(config); warps],
            queue: Queue::new(config.scheduler),
            facts: vec![WarpFacts::default(); warps],
            missing: vec![],
            barrier_count: bits(0),
            units: Units::new(config),
            clock: 0,
            issue_slot: false,
            last_fetched: warps - 1,
            fetches: vec![None; FETCH_LATENCY + usize::from(!config.sub_cores)].into(),
            picked: None,
            leaving: None,
            stalls: [None; 2],
            inspected: None,
        }
    }

    /// The SM's number for one of the core's slots.
    pub fn warp_of(&self, slot: usize) -> usize {
        slot * self.config.cores_per_sm + self.core
    }

    fn slot_of(&self, warp: WarpIndex) -> usize {
        warp.index() / self.config.cores_per_sm
    }

    fn has_turn(&self) -> bool {
        !self.config.sub_cores || self.clock % TURNS == self.core
    }

    /// Stands in for the block table's turns, and for the named barriers, which hold any warps and
    /// show any count.
    pub fn play_the_sm(&mut self, bench: &mut Bench, random: &mut Random) {
        bench.poke_u64("index", self.core as u64);
        bench.poke("yields", !self.has_turn());
        if self.config.named_barriers {
            let mut held = 0;
            for (warp, slot) in self.slots.iter_mut().enumerate() {
                slot.held = slot.phase != Phase::Free && random.one_in(8);
                held |= u64::from(slot.held) << warp;
            }
            bench.poke_u64("barriers.held", held);
            bench.poke("barriers.count", random.wire::<ThreadCount>());
        }
    }

    /// Call it when all inputs are set.
    pub fn check(&mut self, bench: &Bench) -> TestCaseResult {
        let can_take = |unit, steps: bool| {
            let needs_turn = steps || [Unit::Lsu, Unit::Fp64, Unit::Ray].contains(&unit);
            self.units.is_free(unit, self.clock) && (self.has_turn() || !needs_turn)
        };
        let waits: Vec<_> = self.slots.iter().map(|it| it.wait(self.clock, can_take)).collect();
        let wanted: Vec<_> = (0..self.slots.len()).map(|warp| self.wanted(warp)).collect();
        let has_warps = waits.iter().any(|&wait| wait != Wait::Free);
        let (is_slot, admits, shows) = match self.config.sub_cores {
            true => (has_warps, !self.leaving.is_some_and(|it| it.steps), true),
            false => (self.issue_slot, !self.issue_slot, !self.issue_slot),
        };
        expect(bench, "picks", is_slot)?;
        expect(bench, "start.ready", admits)?;
        expect(bench, "inspect.ready", shows)?;
        let (starts, inspects) =
            (admits && bench.peek("start.valid"), shows && bench.peek("inspect.valid"));

        self.check_status(bench, &waits)?;
        self.inspect(bench, &waits, inspects)?;
        self.let_time_pass(bench);
        self.dispatch(bench)?;
        self.read(bench, &waits)?;
        if is_slot && has_warps {
            self.pick(&waits, !(starts || inspects || bench.peek("halt")));
        }
        self.fetch(bench, &wanted)?;
        self.hear_units(bench);
        if starts {
            self.start(bench.peek("start.data"));
        }
        self.issue_slot = !self.issue_slot && has_warps;
        self.clock += 1;
        Ok(())
    }

    fn start(&mut self, new: NewWarp) {
        let warp = self.slot_of(new.warp);
        let slot = &mut self.slots[warp];
        (slot.phase, slot.paths, slot.pc) = (Phase::Fetching, Paths::new(new), new.entry);
        self.queue.move_to_back(warp);
        self.facts[warp] = WarpFacts { block: new.resources.block, ..WarpFacts::default() };
    }

    fn blocks(&self, counts: impl Fn(&Slot) -> bool) -> BlockMask {
        let slots = self.slots.iter().filter(|slot| counts(slot));
        slots.fold(0, |all, slot| all | slot.block()).to_bits()
    }

    fn shut(&self) -> BlockMask {
        self.blocks(|slot| !slot.at_barrier && slot.phase != Phase::Exited)
    }

    fn check_status(&self, bench: &Bench, waits: &[Wait]) -> TestCaseResult {
        let all = Waits::from_fn(|warp| waits.get(warp).copied().unwrap_or(Wait::Free));
        expect(bench, "waits", all)?;
        let resident = (0..waits.len()).filter(|&warp| waits[warp] != Wait::Free);
        expect::<Mask>(bench, "resident", resident.map(|warp| 1 << warp).sum::<u32>().to_bits())?;
        let elsewhere: BlockMask = bench.peek("shut_elsewhere");
        expect(bench, "occupied", self.blocks(|_| true) | elsewhere)?;
        expect(bench, "shut", self.shut())?;
        if self.config.scheduler == Policy::LowestPc && !bench.runs_user_verilog() {
            for (warp, &facts) in self.facts.iter().enumerate() {
                expect(bench, &format!("policy.lowest_pc.port.warps[{warp}]"), facts)?;
            }
        }
        expect_maybe(bench, "stall", self.stalls[0])
    }

    /// Checks the answer to the host's last question, and notes the next.
    fn inspect(&mut self, bench: &Bench, waits: &[Wait], asks: bool) -> TestCaseResult {
        if let Some((warp, earlier, context)) = self.inspected.take() {
            let wait = if self.config.sub_cores { earlier } else { waits[warp] };
            expect(bench, "inspected_wait", wait)?;
            context.map_or(Ok(()), |context| expect(bench, "inspected_context", context))?;
        }
        if asks {
            let warp = self.slot_of(bench.peek("inspect.data"));
            let context = Context { pc: self.slots[warp].pc, ..self.slots[warp].paths.context };
            let context = (waits[warp] != Wait::Free).then_some(context);
            self.inspected = Some((warp, waits[warp], context));
        }
        Ok(())
    }

    /// Opens barriers, retries misses, frees slots, and hears that operands have been read.
    fn let_time_pass(&mut self, bench: &Bench) {
        let shut = (self.shut() | bench.peek::<BlockMask>("shut_elsewhere")).to_u32();
        let filling: Caches = bench.peek("filling");
        for slot in &mut self.slots {
            slot.at_barrier &= shut & slot.block() != 0;
            slot.phase = match slot.phase {
                Phase::Missed(cache) if cache.instruction && !filling.instruction => {
                    Phase::Retrying
                }
                Phase::Missed(cache) if cache.constant && !filling.constant => Phase::Retrying,
                Phase::Exited if slot.scoreboard.is_idle() => Phase::Free,
                phase => phase,
            };
        }
        for queue in 0..self.units.queues.len() {
            let collected: Maybe<WarpIndex> = bench.peek(&format!("collected[{queue}]"));
            if collected.valid {
                let warp = self.slot_of(collected.data);
                self.slots[warp].scoreboard.collect();
            }
        }
    }

    /// The first clock of an issue.
    fn pick(&mut self, waits: &[Wait], may: bool) {
        let cause = CAUSES.iter().find(|(wait, _)| waits.contains(wait));
        let cause = cause.map_or(Wait::Barrier, |cause| cause.1);
        let is_taken = self.config.sub_cores && waits.contains(&Wait::Turn);
        self.stalls[1] = Some(if is_taken { Wait::Unit } else { cause });
        if may && let Some(warp) = self.queue.pick(waits, &self.facts) {
            self.picked = Some((warp, self.config.sub_cores.then(|| self.take(warp, waits))));
        }
    }

    /// A warp that was picked takes its instruction, its unit and its entry.
    fn take(&mut self, warp: usize, waits: &[Wait]) -> Issue {
        let wants_sp = |(slot, &wait): (&Slot, &Wait)| {
            let unit = slot.buffer.front().map(|it| it.instruction.unit);
            wait == Wait::Turn && matches!(unit, Some(Unit::Sp | Unit::Multiply))
        };
        let sp_wanted = self.slots.iter().zip(waits).any(wants_sp);
        let slot = &mut self.slots[warp];
        let Some(Buffered { instruction, steps, .. }) = slot.buffer.pop_front() else {
            slot.phase = Phase::Stopped;
            return Issue { warp, given: None, steps: true };
        };
        slot.pc = slot.pc + u64::from(!steps);
        let unit = self.units.give(instruction.unit, sp_wanted, self.clock);
        let entry = slot.scoreboard.issue(instruction, unit, self.clock);
        Issue { warp, given: Some((instruction, unit, entry)), steps }
    }

    /// The second clock.
    fn read(&mut self, bench: &Bench, waits: &[Wait]) -> TestCaseResult {
        self.stalls = [self.stalls[1], None];
        let Some((warp, taken)) = self.picked.take() else { return Ok(()) };
        if self.config.named_barriers {
            expect::<SlotIndex>(bench, "barriers.current", warp.to_bits())?;
            self.barrier_count = bench.peek("barriers.count");
        }
        let issue = taken.unwrap_or_else(|| self.take(warp, waits));
        self.leaving = Some(issue);
        self.stalls[0] = Some(if issue.given.is_some() { Wait::Turn } else { Wait::Fetch });
        if let Some((Decoded { op, modifiers, .. }, Unit::Lsu, _)) = issue.given {
            let is_in_memory = [Space::Global, Space::Local].contains(&modifiers.space);
            let samples = self.config.has_graphics() && [Op::Smp, Op::Smpb, Op::Smpl].contains(&op);
            if op == Op::Tex || samples || ([Op::Ld, Op::Atom].contains(&op) && is_in_memory) {
                self.missing.push(warp);
            }
        }
        Ok(())
    }

    /// The third clock.
    fn dispatch(&mut self, bench: &Bench) -> TestCaseResult {
        let (mut dispatch, mut fault_record, mut diverged, mut arrival) = (None, None, false, None);
        if let Some(Issue { warp, given, steps }) = self.leaving.take() {
            let has_table = self.config.independent_threads;
            if let Some((it, unit, entry)) = given {
                let sent = self.sent(bench, warp, it, unit, entry);
                let Dispatch { mask, resources, pc, .. } = sent;
                dispatch = Some(sent);
                let slot = &mut self.slots[warp];
                let (runs, active) =
                    (it.fault == Fault::None && mask.any(), slot.paths.context.active);
                diverged = runs && it.op == Op::Bra && mask != active;
                slot.at_barrier = runs && waits_for_all(&it);
                let arrives = runs && [Op::Bar, Op::BarSync, Op::BarArrive].contains(&it.op);
                arrival = arrives.then(|| Arrival {
                    warp: sent.tag.warp,
                    block: resources.block,
                    number: (it.value.index() % 16).to_bits(),
                    quorum: quorum(&it).to_bits(),
                    waits: it.op != Op::BarArrive,
                    votes: if it.op == Op::BarSync { mask & slot.holds(it.ps) } else { bits(0) },
                });
                let overflows = has_table
                    && matches!(it.op, Op::Bra | Op::Call)
                    && bench.peek::<Fault>("branch.table.effect.fault") == Fault::StackOverflow;
                let fault = slot.paths.step(&it, mask, self.config.stack_depth).err();
                let threads = if it.fault == Fault::None { mask } else { active };
                fault_record = fault
                    .or(overflows.then_some(Fault::StackOverflow))
                    .map(|fault| FaultRecord { fault, resources, threads, pc, address: bits(0) });
            } else {
                self.slots[warp].paths.pop();
            }
            if steps && fault_record.is_none() {
                self.resolve(bench, warp);
            }
        }
        expect_maybe(bench, "dispatch", dispatch)?;
        if self.config.named_barriers {
            expect_maybe(bench, "barriers.arrival", arrival)?;
        }
        expect_maybe(bench, "fault_record", fault_record)?;
        expect(bench, "diverged", diverged)
    }

    /// An instruction as it leaves for its unit.
    fn sent(
        &self,
        bench: &Bench,
        warp: usize,
        it: Decoded,
        unit: Unit,
        entry: EntryMask,
    ) -> Dispatch {
        let slot = &self.slots[warp];
        let Context { resources, pc, active, live, .. } = slot.paths.context;
        let place = |span: RegisterRange| {
            let own = resources.registers + span.first.to_u64();
            Maybe::<Physical> { valid: span.used, data: (self.core * 512 + own.index()).to_bits() }
        };
        let reads = |special| (it.op, it.value.index() % 32) == (Op::S2r, special as usize);
        let (op, value) = if self.config.named_barriers && reads(Special::BarrierCount) {
            (Op::Mov, self.barrier_count.resize())
        } else if self.config.independent_threads && reads(Special::Elsewhere) {
            (Op::Mov, live & !active)
        } else {
            (it.op, it.value)
        };
        let found: Dispatch = bench.peek("dispatch.data");
        let has_any_entry = unit == Unit::Control && !self.config.sub_cores;
        let entry = if has_any_entry { found.tag.entry } else { entry };
        Dispatch {
            unit,
            tag: ScoreboardTag { warp: self.warp_of(warp).to_bits(), entry },
            resources,
            pc,
            mask: active & slot.holds(it.guard),
            op,
            modifiers: it.modifiers,
            d: place(it.d),
            a: place(it.a),
            a_extra: it.a.extra,
            b: place(it.b),
            b_extra: it.b.extra,
            c: place(it.c),
            c_extra: it.c.extra,
            value,
            pd: it.pd,
            ps: slot.holds(it.ps) & active | found.ps & !active,
        }
    }

    /// The warp hears what follows its step.
    fn resolve(&mut self, bench: &Bench, warp: usize) {
        let slot = &mut self.slots[warp];
        slot.phase = if self.config.independent_threads {
            slot.paths = Paths::at(bench.peek("branch.table.effect.after"));
            let then = bench.peek_u64("branch.table.effect.then") as usize;
            [Phase::Fetching, Phase::Pops, Phase::Exited][then]
        } else if slot.paths.runs() {
            Phase::Fetching
        } else if slot.paths.can_pop() {
            Phase::Pops
        } else {
            Phase::Exited
        };
        slot.pc = slot.paths.context.pc;
    }

    fn wanted(&self, warp: usize) -> Option<Pc> {
        let asked = self.fetches.iter().flatten().filter(|it| it.warp == warp && it.is_wanted);
        let depth = if self.config.sub_cores { self.config.instruction_buffer } else { 1 };
        self.slots[warp].wanted(asked.count(), depth)
    }

    fn fetch(&mut self, bench: &Bench, wanted: &[Option<Pc>]) -> TestCaseResult {
        let may = self.config.sub_cores || !(self.issue_slot || bench.peek("inspect.valid"));
        let mut turns = (1..=wanted.len()).map(|step| (self.last_fetched + step) % wanted.len());
        let next = turns.find_map(|warp| Some(Fetch { warp, pc: wanted[warp]?, is_wanted: true }));
        self.fetches.push_back(next.filter(|_| may));
        self.last_fetched = next.filter(|_| may).map_or(self.last_fetched, |it| it.warp);

        let asking = self.fetches[FETCH_LATENCY];
        expect_maybe(bench, "fetch", asking.map(|it| it.pc))?;
        if let Some(Fetch { warp, pc, .. }) = asking {
            self.facts[warp].pc = pc;
        }
        if let Some(answered) = self.fetches.pop_front().flatten() {
            self.arrive(answered, bench.peek("fetched"));
        }
        self.missing.dedup();
        for warp in self.missing.drain(..) {
            let misses = &mut self.facts[warp].misses;
            *misses = misses.to_u8().saturating_add(1).to_bits();
        }
        Ok(())
    }

    fn arrive(&mut self, fetch: Fetch, Fetched { missed, instruction }: Fetched) {
        let (slot, hits) = (&mut self.slots[fetch.warp], missed == Caches::default());
        self.missing.extend((!hits).then_some(fetch.warp));
        if !fetch.is_wanted {
            return;
        }
        let ends_path = fetch.pc + 1 == slot.paths.context.join;
        let steps = !self.config.sub_cores || instruction.unit == Unit::Control || ends_path;
        let from = self.clock + if self.config.sub_cores { 2 } else { 1 };
        slot.buffer.extend(hits.then_some(Buffered { instruction, steps, from }));
        slot.phase = match (hits, steps) {
            (false, _) => Phase::Missed(missed),
            (true, true) => Phase::Stopped,
            (true, false) => Phase::Fetching,
        };
        for later in self.fetches.iter_mut().flatten().filter(|it| it.warp == fetch.warp) {
            later.is_wanted &= slot.phase == Phase::Fetching;
        }
    }

    fn hear_units(&mut self, bench: &Bench) {
        for (number, queue) in self.units.queues.iter_mut().enumerate() {
            queue.length -= usize::from(bench.peek::<bool>(&format!("credits[{number}]")));
        }
        for way in 0..ways(self.config).len() {
            let retire: Maybe<ScoreboardTag> = bench.peek(&format!("retire[{way}]"));
            if retire.valid {
                let warp = self.slot_of(retire.data.warp);
                self.slots[warp].scoreboard.retire(retire.data.entry);
            }
        }
        if let Maybe::<PredicateWrite> { valid: true, data } = bench.peek("predicate_write") {
            let warp = self.slot_of(data.warp);
            self.slots[warp].scoreboard.write(data.predicate.index());
            let predicate = &mut self.slots[warp].predicates[data.predicate.index()];
            *predicate = *predicate & !data.mask | data.values & data.mask;
        }
    }
}
