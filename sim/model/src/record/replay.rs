//! The state of a launch, rebuilt from its records.
//!
//! To apply a record is to exchange its values with those of the state. The record then holds what
//! was there before, so the same exchange takes it back.

use std::collections::{BTreeMap, VecDeque};
use std::mem::{size_of, size_of_val, swap};

use rustc_hash::{FxHashMap, FxHashSet};
use tesla_isa::host::LaunchValues;
use tesla_isa::{CONSTANT_BANK_BYTES, Config, Space};

use super::{Record, Resident, Start, Step, Store};
use crate::memory::Memory;
use crate::paging::translate;
use crate::program::Program;
use crate::warp::{Place, Stop};

/// Where a byte is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    /// It is in a block's shared memory, and not in the device's.
    is_shared: bool,
    pub(super) address: u32,
}

impl Cell {
    pub(super) fn of(program: &Program, place: Place, lane: usize, space: Space, at: u32) -> Self {
        let address = match space {
            Space::Global | Space::Shared => at,
            Space::Constant => program.launch.constant_base.wrapping_add(at),
            Space::Local => program.local_address(place, lane, at),
        };
        Self { is_shared: space == Space::Shared, address }
    }
}

/// A launch at one moment: just before a step, or after the last that it has been given.
pub struct Replay {
    program: Program,
    memory: Memory,
    /// By SM and warp slot. A warp that has finished stays until another takes its slot.
    warps: BTreeMap<(u32, u32), Resident>,
    /// By SM and block slot.
    shared: FxHashMap<(u32, u32), Vec<u32>>,
    started: FxHashSet<([u32; 3], u32)>,
    past: VecDeque<Record>,
    future: VecDeque<Record>,
    past_bytes: usize,
    most_bytes: usize,
    position: u64,
}

impl Replay {
    /// A launch that is loaded in `memory`. It keeps about `most_bytes` of its latest records.
    pub fn new(config: &Config, launch: LaunchValues, memory: &Memory, most_bytes: usize) -> Self {
        Self {
            program: Program::new(config, launch, memory),
            memory: memory.clone(),
            warps: BTreeMap::new(),
            shared: FxHashMap::default(),
            started: FxHashSet::default(),
            past: VecDeque::new(),
            future: VecDeque::new(),
            past_bytes: 0,
            most_bytes,
            position: 0,
        }
    }

    /// The launch's shape.
    pub fn launch(&self) -> &LaunchValues {
        &self.program.launch
    }

    /// Adds the launch's next records.
    pub fn extend(&mut self, records: Vec<Record>) {
        self.future.extend(records);
        self.come_to_a_step();
    }

    /// How many steps have been made.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The step that comes next, if it is known.
    pub fn next_step(&self) -> Option<&Step> {
        if let Record::Step(step) = self.future.front()? { Some(step) } else { None }
    }

    /// The fault that comes next.
    pub fn fault(&self) -> Option<(Place, Stop)> {
        if let Record::Fault(place, stop) = *self.future.front()? {
            Some((place, stop))
        } else {
            None
        }
    }

    /// The cycle of the next step, or else of the last one.
    pub fn cycle(&self) -> Option<u64> {
        let cycle = |it: &Record| if let Record::Step(step) = it { Some(step.cycle) } else { None };
        self.future.front().into_iter().chain(self.past.iter().rev()).find_map(cycle)?
    }

    /// Makes the next step, if it is known.
    pub fn forward(&mut self) {
        if self.next_step().is_some() {
            self.apply();
            self.position += 1;
            self.come_to_a_step();
        }
    }

    /// Takes the last step back. False if there is none, or it has been forgotten.
    pub fn back(&mut self) -> bool {
        let Some(others) = self.past.iter().rev().position(|it| matches!(it, Record::Step(_)))
        else {
            return false;
        };
        for _ in 0..=others {
            let mut record = self.past.pop_back().expect("they were counted");
            self.past_bytes -= bytes(&record);
            self.exchange(&mut record);
            self.future.push_front(record);
        }
        self.position -= 1;
        true
    }

    /// The warps in the slots, by SM and slot.
    pub fn warps(&self) -> impl Iterator<Item = &Resident> {
        self.warps.values()
    }

    /// The warp in a slot.
    pub fn warp(&self, sm: u32, slot: u32) -> Option<&Resident> {
        self.warps.get(&(sm, slot))
    }

    /// Whether the warp of this rank in a block has started.
    pub fn has_started(&self, block: [u32; 3], rank: u32) -> bool {
        self.started.contains(&(block, rank))
    }

    /// Where a thread's byte of a space is, unless a load of it would fault.
    pub fn cell(&self, place: Place, lane: usize, space: Space, address: u32) -> Option<Cell> {
        let launch = &self.program.launch;
        let is_there = match space {
            Space::Global => {
                (launch.memory_base..launch.memory_limit).contains(&address)
                    && translate(&self.memory, launch.page_directory, address).is_some()
            }
            Space::Shared => address < launch.shared_bytes,
            Space::Local => address < launch.local_bytes,
            Space::Constant => address < 2 * CONSTANT_BANK_BYTES,
        };
        is_there.then(|| Cell::of(&self.program, place, lane, space, address))
    }

    /// What a cell holds. A shared one needs a warp of its block.
    pub fn byte(&self, warp: Option<&Resident>, cell: Cell) -> Option<u8> {
        let word = match cell.is_shared {
            true => {
                let shared = self.shared.get(&(warp?.place.sm, warp?.block_slot))?;
                *shared.get(cell.address as usize / 4)?
            }
            false => self.memory.load_word(cell.address),
        };
        Some(word.to_le_bytes()[cell.address as usize % 4])
    }

    /// The lane in which the next step changes a cell that is watched. Of several it is the highest,
    /// whose store wins.
    pub fn changer(&self, is_watched: &dyn Fn(Cell) -> bool) -> Option<u32> {
        let step = self.next_step().filter(|it| !it.stores.is_empty())?;
        let warp = self.warp(step.place.sm, step.place.slot);
        let changes = |store: &&Store| {
            (0..).zip(store.word.to_le_bytes()).any(|(offset, new)| {
                let cell = Cell { address: store.cell.address + offset, ..store.cell };
                is_watched(cell) && self.byte(warp, cell) != Some(new)
            })
        };
        step.stores.iter().rev().find(changes).map(|store| store.lane.into())
    }

    fn come_to_a_step(&mut self) {
        while matches!(self.future.front(), Some(Record::Start(_) | Record::Release(_))) {
            self.apply();
        }
    }

    fn apply(&mut self) {
        let Some(mut record) = self.future.pop_front() else { return };
        self.exchange(&mut record);
        self.past_bytes += bytes(&record);
        self.past.push_back(record);
        while self.past_bytes > self.most_bytes {
            self.past_bytes -= self.past.pop_front().map_or(0, |it| bytes(&it));
        }
    }

    fn exchange(&mut self, record: &mut Record) {
        match record {
            Record::Start(start) => self.exchange_warp(start),
            Record::Step(step) => self.exchange_values(step),
            Record::Release(Place { sm, slot, .. }) => {
                self.warps.entry((*sm, *slot)).and_modify(|warp| warp.at_barrier ^= true);
            }
            Record::Fault(..) => {}
        }
    }

    fn exchange_warp(&mut self, Start { place, warp, shared }: &mut Start) {
        let Place { sm, slot, block, rank } = *place;
        let is_new = self.started.insert((block, rank)) || !self.started.remove(&(block, rank));
        let other = match warp.take() {
            Some(warp) => self.warps.insert((sm, slot), warp),
            None => self.warps.remove(&(sm, slot)),
        };
        *warp = other;
        let own = if is_new { self.warps.get(&(sm, slot)) } else { warp.as_ref() };
        if let (0, Some(own)) = (rank, own) {
            swap(shared, self.shared.entry((sm, own.block_slot)).or_default());
        }
    }

    fn exchange_values(&mut self, step: &mut Step) {
        let Place { sm, slot, .. } = step.place;
        let warp = self.warps.get_mut(&(sm, slot)).expect("a warp starts before its steps");
        for (register, words) in &mut step.results {
            let old = *warp.register(*register);
            warp.registers.write(*register, &std::mem::replace(words, old), u32::MAX);
        }
        if let Some((predicate, threads)) = &mut step.predicate {
            let old = warp.predicate(*predicate);
            warp.registers.set(*predicate, std::mem::replace(threads, old), u32::MAX);
        }
        match &mut step.control {
            Some(control) => swap(&mut **control, &mut warp.control),
            None => swap(&mut step.next_pc, &mut warp.control.path.pc),
        }
        swap(&mut step.at_barrier, &mut warp.at_barrier);
        step.access = None;

        // Several threads may store to one word, so all are read before any is written.
        let shared = self.shared.entry((sm, warp.block_slot)).or_default();
        let old = |&Store { cell, .. }: &Store| match cell.is_shared {
            true => shared[cell.address as usize / 4],
            false => self.memory.load_word(cell.address),
        };
        let old: Vec<_> = step.stores.iter().map(old).collect();
        for (Store { cell, word, .. }, old) in step.stores.iter_mut().zip(old) {
            match cell.is_shared {
                true => shared[cell.address as usize / 4] = *word,
                false => self.memory.store_word(cell.address, *word),
            }
            *word = old;
        }
    }
}

/// About what a record takes of the host's memory.
fn bytes(record: &Record) -> usize {
    let own = match record {
        Record::Start(start) => {
            let warp =
                start.warp.as_ref().map_or(0, |it| it.registers.bytes() + it.control.bytes());
            size_of::<Start>() + size_of_val(&start.shared[..]) + warp
        }
        Record::Step(step) => {
            let control = step.control.as_ref().map_or(0, |it| it.bytes());
            size_of_val(&step.results[..]) + size_of_val(&step.stores[..]) + control
        }
        _ => 0,
    };
    size_of::<Record>() + own
}
