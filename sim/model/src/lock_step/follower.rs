//! The model of one SM, led by the hardware's schedule.

use std::collections::{BTreeMap, VecDeque};

use tesla_isa::{Instruction, Op, Predicate, Register, Slot, Space, Special, Unit, WARP_SIZE};

use super::{Chip, Event, Leftovers, Mismatch};
use crate::access::Targets;
use crate::atomic::Change;
use crate::barriers::Barriers;
use crate::lanes::{self, Lanes};
use crate::port::Port;
use crate::record::Recorder;
use crate::warp::{Place, Surroundings, Warp, WarpState};

/// The clocks by which a unit may retire an instruction ahead of its last write, since one that
/// depends on it takes as long to read that row.
const EARLY_RETIREMENT: u64 = 32;
/// More events than an SM has in that time.
const MOST_PUT_OFF: usize = 2048;

pub struct Follower {
    sm: u32,
    next_block: [u32; 3],
    /// By warp slot.
    warps: BTreeMap<u32, Resident>,
    /// By block slot.
    blocks: BTreeMap<u32, Block>,
    /// Oldest first.
    in_flight: Vec<InFlight>,
    /// The events from an issue on that may need a value which the hardware has yet to show.
    put_off: VecDeque<Event>,
    /// The cycle of each issue among those.
    issue_cycles: VecDeque<u64>,
}

struct Block {
    shared: Vec<u32>,
    /// For each word of that, the bytes that the block has written.
    written: Vec<u8>,
    barriers: Barriers,
}

struct Resident {
    warp: Warp,
    block_slot: u32,
    /// The place of its `r0` in the register file.
    registers: u32,
}

/// An instruction, and what it still owes.
struct InFlight {
    it: Instruction,
    pc: u32,
    place: Place,
    issued: u64,
    tag: u32,
    retired: Option<u64>,
    /// The place of `d` in the register file.
    d: u32,
    /// For each word of `d`, the lanes yet to be written and their values.
    words: Vec<(u32, Lanes)>,
    /// The same for `pd`.
    predicate: Option<(u32, u32)>,
    /// Of a global atomic: each lane's address and change.
    atomics: BTreeMap<usize, (u32, Change)>,
    /// Of a load or an atomic: the lanes that read global memory, and each lane's address.
    global: (u32, Lanes),
    /// The lanes that read shared memory which the block has not written.
    unwritten: u32,
    /// The number of its record, if records are made.
    record: u64,
}

impl InFlight {
    fn owes(&self) -> bool {
        self.predicate.is_some_and(|(lanes, _)| lanes != 0)
            || self.words.iter().any(|&(lanes, _)| lanes != 0)
    }

    /// Whether its warp may already use a result that the model has to take from the hardware.
    fn is_awaited(&self) -> bool {
        let has_found = self.retired.is_some() && self.global.0 | self.unwritten != 0;
        (self.it.special == Special::Clock || has_found) && self.owes()
    }

    /// Which of its words goes to a register of the file, if it has yet to write that in `lane`.
    fn word_for(&self, register: u32, lane: usize) -> Option<usize> {
        let word = register.checked_sub(self.d)? as usize;
        lanes::holds(self.words.get(word)?.0, lane).then_some(word)
    }

    fn fail<T>(&self, what: impl std::fmt::Display) -> Result<T, Mismatch> {
        let what = format!("{what}\n  in {}, issued in cycle {}", name(self.place), self.issued);
        Err(Mismatch { what, pc: Some(self.pc) })
    }

    /// Notes where an access that is about to be made goes.
    fn note_access(&mut self, targets: &Targets, warp: &Warp, written: &mut [u8], chip: &mut Chip) {
        let Self { it, place: Place { sm, .. }, .. } = *self;
        let bytes = it.modifiers.width.bytes();
        for (space, mask) in targets.spaces() {
            if space == Space::Global && it.op != Op::St {
                self.global = (mask, targets.addresses);
            }
            for lane in lanes::of(mask) {
                let address = targets.addresses[lane];
                if (space, it.op) == (Space::Global, Op::Atom) {
                    chip.contention.issue(
                        sm,
                        address,
                        it.words(Slot::D),
                        it.modifiers.atomic,
                        &chip.memory,
                    );
                    self.atomics.insert(lane, (address, Change::of(&it, &warp.registers, lane)));
                }
                let within = ((1 << bytes.min(4)) - 1) << (address % 4);
                for at in (address..=address + (bytes - 1)).step_by(4) {
                    match (space, it.op) {
                        (Space::Global, Op::St | Op::Atom) => {
                            chip.sharing.write(sm, at, it.op == Op::St)
                        }
                        (Space::Shared, Op::St) => written[at as usize / 4] |= within,
                        (Space::Shared, _) if within & !written[at as usize / 4] != 0 => {
                            self.unwritten |= 1 << lane
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    /// Whether the model cannot know a lane's word of the result.
    fn is_unknown(&self, word: usize, lane: usize, chip: &Chip) -> bool {
        let (mask, addresses) = &self.global;
        let address = || addresses[lane] + 4 * word as u32;
        self.it.special == Special::Clock
            || lanes::holds(self.unwritten, lane)
            || lanes::holds(*mask, lane)
                && chip.sharing.is_written_elsewhere(self.place.sm, address())
    }
}

fn name(Place { sm, slot, block: [x, y, z], rank }: Place) -> String {
    format!("warp {rank} of block ({x}, {y}, {z}) in slot {slot} of SM {sm}")
}

impl Follower {
    pub fn new(sm: u32) -> Self {
        let (warps, blocks, put_off, issue_cycles) = Default::default();
        Self { sm, next_block: [0; 3], warps, blocks, in_flight: vec![], put_off, issue_cycles }
    }

    /// The record of the oldest instruction that has results to come.
    pub fn first_open_record(&self) -> Option<u64> {
        self.in_flight.iter().find(|it| it.owes()).map(|it| it.record)
    }

    pub fn follow(&mut self, event: Event, chip: &mut Chip) -> Result<(), Mismatch> {
        if matches!(event, Event::Issue { .. }) {
            self.issue_cycles.push_back(chip.cycle);
        }
        self.put_off.push_back(event);
        while let Some(event) = self.next_event(chip) {
            self.apply(event, chip)?;
        }
        match self.in_flight.iter().find(|it| it.is_awaited()) {
            Some(it) if self.put_off.len() > MOST_PUT_OFF => it.fail("its result never comes"),
            _ => Ok(()),
        }
    }

    /// The oldest event. With a bypass, a warp goes on before its results are written, so an issue
    /// may have to wait for some. Then only the writes of earlier instructions pass it.
    fn next_event(&mut self, chip: &Chip) -> Option<Event> {
        let awaits =
            |slot| self.in_flight.iter().any(|it| it.place.slot == slot && it.is_awaited());
        let is_owed = |event: &Event| match event {
            Event::Write { register, words } => words.first().is_some_and(|&(lane, _)| {
                self.in_flight.iter().any(|it| it.word_for(*register, lane).is_some())
            }),
            _ => false,
        };
        let next = match *self.put_off.front()? {
            Event::Issue { slot, .. } if chip.fault.is_none() && awaits(slot) => {
                self.put_off.iter().position(is_owed)?
            }
            _ => 0,
        };
        self.put_off.remove(next)
    }

    fn apply(&mut self, event: Event, chip: &mut Chip) -> Result<(), Mismatch> {
        match event {
            _ if chip.fault.is_some() => Ok(()),
            Event::Block(block) => {
                self.next_block = block;
                Ok(())
            }
            Event::Start { slot, rank, block_slot, registers, leftovers } => {
                let place = Place { sm: self.sm, slot, block: self.next_block, rank };
                self.start(place, block_slot, registers, &leftovers, chip)
            }
            Event::Issue { slot, pc, mask, tag } => self.issue(slot, pc, mask, tag, chip),
            Event::Write { register, words } => self.write(register, words, chip),
            Event::Predicate { slot, predicate, mask, values } => {
                self.set_predicate(slot, Predicate(predicate as u8), mask, values)
            }
            Event::Retire { tag } => {
                let mut open = self.in_flight.iter_mut().filter(|it| it.retired.is_none());
                let Some(it) = open.find(|it| it.tag == tag) else {
                    return Err(format!(
                        "SM {} retires the tag {tag:#x}, which is not in flight",
                        self.sm
                    )
                    .into());
                };
                it.retired = Some(chip.cycle);
                Ok(())
            }
        }
    }

    /// Forgets the instructions that are complete, and fails on one that should be.
    pub fn check_retired(&mut self, chip: &Chip) -> Result<(), Mismatch> {
        self.in_flight.retain(|it| it.retired.is_none() || it.owes());
        let overdue =
            |it: &&InFlight| it.retired.is_some_and(|at| chip.cycle > at + EARLY_RETIREMENT);
        match self.in_flight.iter().find(overdue) {
            Some(it) if chip.fault.is_none() => it.fail("it retired without all its results"),
            _ => Ok(()),
        }
    }

    pub fn check_finished(&self) -> Result<(), Mismatch> {
        self.in_flight.first().map_or(Ok(()), |it| it.fail("it never completed"))?;
        self.warps.values().try_for_each(Resident::check_finished)
    }

    fn start(
        &mut self,
        place: Place,
        block_slot: u32,
        registers: u32,
        leftovers: &Leftovers,
        chip: &mut Chip,
    ) -> Result<(), Mismatch> {
        let Place { slot, rank, .. } = place;
        let warps = chip.program.threads_per_block().div_ceil(WARP_SIZE as u32);
        let in_grid = place.block.iter().zip(chip.grid).all(|(&index, size)| index < size);
        if !in_grid || rank >= warps {
            return Err(format!("{} is not in the launch", name(place)).into());
        } else if rank == 0 {
            if !chip.blocks.insert(place.block) {
                return Err(format!("{} starts a second time", name(place)).into());
            }
            let shared = vec![0; chip.program.launch.shared_bytes.div_ceil(4) as usize];
            let (written, barriers) = (vec![0; shared.len()], Barriers::new(warps as usize));
            self.blocks.insert(block_slot, Block { shared, written, barriers });
        }
        let mut warp = Warp::new(&chip.program, place);
        for (number, words) in (0..).zip(&leftovers.registers) {
            warp.registers.write(Register(number), words, u32::MAX);
        }
        for (number, &threads) in (0..).zip(&leftovers.predicates) {
            warp.registers.set(Predicate(number), threads, u32::MAX);
        }
        if let (Some(recorder), Some(block)) = (&mut chip.recorder, self.blocks.get(&block_slot)) {
            recorder.start(&warp, block_slot, &block.shared);
        }
        let before = self.warps.insert(slot, Resident { warp, block_slot, registers });
        before.as_ref().map_or(Ok(()), Resident::check_finished)
    }

    fn issue(
        &mut self,
        slot: u32,
        pc: u32,
        threads: u32,
        tag: u32,
        chip: &mut Chip,
    ) -> Result<(), Mismatch> {
        let (sm, issued) = (self.sm, self.issue_cycles.pop_front().unwrap_or(chip.cycle));
        let empty = || format!("SM {sm} issues from slot {slot}, which is empty");
        let live = self.warps.get_mut(&slot).filter(|it| !it.warp.is_finished());
        let Resident { warp, block_slot, registers } = live.ok_or_else(empty)?;
        let block = self.blocks.get_mut(&*block_slot).ok_or_else(empty)?;
        let wanted = warp.control.path.pc;
        if !warp.is_ready() {
            return Err(Mismatch {
                what: format!("{} leaves a barrier early", name(warp.place)),
                pc: Some(pc),
            });
        } else if wanted != pc {
            let what = format!(
                "{} goes to pc {pc} on the chip, and to {wanted} on the model",
                name(warp.place)
            );
            return Err(Mismatch { what, pc: Some(wanted) });
        }
        let it = chip.program.code.get(pc as usize).copied().flatten();
        let mut flight = InFlight {
            it: it.unwrap_or(Instruction::new(Op::Trap)),
            pc,
            place: warp.place,
            issued,
            tag,
            retired: None,
            d: 0,
            words: vec![],
            predicate: None,
            atomics: BTreeMap::new(),
            global: Default::default(),
            unwritten: 0,
            record: chip.recorder.as_ref().map_or(0, Recorder::count),
        };
        let it = flight.it;
        let mask = warp.control.path.active & warp.registers.test(it.guard);
        if matches!(it.op, Op::Ld | Op::St | Op::Atom) {
            let Chip { program, memory, counters, .. } = chip;
            let memory = Port::Direct(memory);
            let around = Surroundings { program, memory, shared: &mut [], counters, clock: 0 };
            // The step finds any fault again.
            if let Ok(targets) =
                Targets::of(&it, &warp.registers, mask, it.modifiers.width.bytes(), &around)
            {
                flight.note_access(&targets, warp, &mut block.written, chip);
            }
        }

        let Chip { program, memory, counters, recorder, .. } = chip;
        let (memory, shared) = (Port::Direct(memory), &mut block.shared[..]);
        let mut around = Surroundings { program, memory, shared, counters, clock: 0 };
        let stepped = match recorder {
            None => warp.step(&mut around),
            Some(recorder) => recorder.step(warp, &mut around),
        };
        if let Some(step) = recorder.as_mut().and_then(|it| it.step_mut(flight.record)) {
            step.cycle = Some(issued);
        }
        if let Err(stop) = stepped {
            chip.fault = flight.fail::<()>(format!("no fault for {}", stop.fault.meaning())).err();
            return Ok(());
        }
        if threads != mask {
            return flight.fail(format!(
                "the threads are {threads:#010x} on the chip, and {mask:#010x} on the model"
            ));
        }
        for (_, first, words) in it.spans().filter(|&(slot, ..)| slot == Slot::D) {
            let result = |word| (mask, *warp.registers.read(Register(first.0 + word as u8)));
            (flight.d, flight.words) =
                (*registers + u32::from(first.0), (0..words).map(result).collect());
        }
        if it.pd != Predicate::TRUE {
            let values =
                warp.registers.test(tesla_isa::Condition { predicate: it.pd, negated: false });
            flight.predicate = Some((mask, values));
        }
        if it.op.row().unit != Unit::Control {
            self.in_flight.push(flight);
        }
        if !warp.is_ready() {
            // A slot may still hold a finished warp of an earlier block.
            let own = warp.place.block;
            let warps = self.warps.values_mut().map(|it| &mut it.warp);
            let mut warps = Vec::from_iter(warps.filter(|it| it.place.block == own));
            block.barriers.settle(&mut warps);
            chip.recorder.iter_mut().for_each(|it| it.release(warps.iter().map(|it| &**it)));
        }
        Ok(())
    }

    fn write(
        &mut self,
        register: u32,
        words: Vec<(usize, u32)>,
        chip: &mut Chip,
    ) -> Result<(), Mismatch> {
        for (lane, got) in words {
            let owed =
                self.in_flight.iter_mut().find_map(|it| Some((it.word_for(register, lane)?, it)));
            let Some((word, flight)) = owed else {
                return Err(format!(
                    "in cycle {}, SM {} writes {got:#010x} to lane {lane} of register {register} of \
                     its file, which no instruction in flight should",
                    chip.cycle, self.sm
                ).into());
            };
            let (name, wanted) = (Register(flight.it.d.0 + word as u8), flight.words[word].1[lane]);
            let atomic = flight.atomics.get(&lane).copied();
            let adopted = got != wanted && flight.is_unknown(word, lane, chip);
            if got != wanted && !adopted {
                return flight
                    .fail(format!("lane {lane}'s {name} is {got:#010x} on the chip, and {wanted:#010x} on the model"));
            }
            flight.words[word].0 &= !(1 << lane);
            flight.words[word].1[lane] = got;
            if let (true, Some(resident)) = (adopted, self.warps.get_mut(&flight.place.slot)) {
                resident.warp.registers.write(name, &[got; _], 1 << lane);
            }
            if let Some(step) = chip.recorder.as_mut().and_then(|it| it.step_mut(flight.record)) {
                step.results[word].1[lane] = got;
            }
            let complete = flight.words.iter().all(|&(owed, _)| !lanes::holds(owed, lane));
            if let (true, Some((address, change))) = (complete, atomic) {
                let words = flight.words.iter().rev();
                let old = words.fold(0, |old, (_, values)| old << 32 | u64::from(values[lane]));
                chip.contention.found(address, old, change);
            }
        }
        Ok(())
    }

    fn set_predicate(
        &mut self,
        slot: u32,
        predicate: Predicate,
        mask: u32,
        written: u32,
    ) -> Result<(), Mismatch> {
        let mut writers = self.in_flight.iter_mut().filter(|it| it.predicate.is_some());
        let Some(flight) = writers.find(|it| it.place.slot == slot && it.it.pd == predicate) else {
            return Err(format!(
                "SM {} writes {predicate} of slot {slot} for no instruction",
                self.sm
            )
            .into());
        };
        let (lanes, values) = flight.predicate.take().unwrap_or_default();
        let (got, wanted) = ((mask, written & lanes), (lanes, values & lanes));
        if got != wanted {
            let [got, wanted] = [got, wanted]
                .map(|(lanes, values)| format!("{values:#010x} in the threads {lanes:#010x}"));
            return flight
                .fail(format!("{predicate} is {got} on the chip, and {wanted} on the model"));
        }
        Ok(())
    }
}

impl Resident {
    fn check_finished(&self) -> Result<(), Mismatch> {
        let WarpState { place, pc, .. } = self.warp.state();
        let failure =
            || Mismatch { what: format!("{} ends with threads left", name(place)), pc: Some(pc) };
        self.warp.is_finished().then_some(()).ok_or_else(failure)
    }
}
