//! A launch as a row of [`Record`]s: what each instruction did, in the order of execution.
//!
//! The model makes them when it runs alone, and when it follows the hardware in lock-step. A
//! [`Replay`] moves through them in both directions.

mod replay;

use std::collections::{BTreeSet, VecDeque};

use tesla_isa::{Condition, Instruction, Op, Predicate, Register, Slot, Space, Unit};

use crate::access::{self, Targets};
use crate::control::Control;
use crate::lanes::{self, Lanes};
use crate::registers::Registers;
use crate::warp::{Place, Stop, Surroundings, Warp};

pub use replay::{Cell, Replay};

/// Something that happens in a launch.
#[derive(Clone)]
pub enum Record {
    /// A warp starts.
    Start(Box<Start>),
    /// It executes an instruction.
    Step(Step),
    /// It leaves a barrier.
    Release(Place),
    /// Its next instruction faults. Nothing follows.
    Fault(Place, Stop),
}

/// A warp that takes a slot.
#[derive(Clone)]
pub struct Start {
    place: Place,
    /// Nothing, once a replay has exchanged it with an empty slot.
    warp: Option<Resident>,
    /// Its block's shared memory, if it is the block's first warp.
    shared: Vec<u32>,
}

/// A warp in its slot.
#[derive(Clone)]
pub struct Resident {
    /// Which warp it is.
    pub place: Place,
    /// Where its threads are.
    pub control: Control,
    /// It waits for other warps of its block.
    pub at_barrier: bool,
    registers: Registers,
    block_slot: u32,
}

impl Resident {
    /// A register in each thread. One that the kernel lacks is zero.
    pub fn register(&self, register: Register) -> &Lanes {
        self.registers.read(register)
    }

    /// The threads in which a predicate is true.
    pub fn predicate(&self, predicate: Predicate) -> u32 {
        self.registers.test(Condition { predicate, negated: false })
    }
}

/// One instruction of one warp.
#[derive(Clone)]
pub struct Step {
    /// The warp.
    pub place: Place,
    /// The instruction.
    pub pc: u32,
    /// The threads that came to it,
    pub active: u32,
    /// and those of them whose guard held.
    pub mask: u32,
    /// The shader cycle in which the hardware issued it.
    pub cycle: Option<u64>,
    /// The registers that it wrote, as it left them.
    pub results: Vec<(Register, Lanes)>,
    /// The same for a predicate.
    pub predicate: Option<(Predicate, u32)>,
    /// What it did to memory, as the program sees that.
    pub access: Option<Box<Access>>,
    stores: Vec<Store>,
    next_pc: u32,
    /// The warp's control flow afterwards, if more of that has changed than the pc.
    control: Option<Box<Control>>,
    at_barrier: bool,
}

/// A load, a store or an atomic.
#[derive(Clone)]
pub struct Access {
    /// Each thread's address.
    pub addresses: Lanes,
    /// The registers that a store took its data from.
    pub data: Vec<(Register, Lanes)>,
}

/// A word of memory, as an instruction left it.
#[derive(Clone, Copy)]
struct Store {
    cell: Cell,
    word: u32,
    lane: u8,
}

/// Makes the records, and holds them until they are taken.
#[derive(Default)]
pub(crate) struct Recorder {
    records: VecDeque<Record>,
    taken: u64,
    /// The warps that wait at barriers, by SM and slot.
    waiting: BTreeSet<(u32, u32)>,
}

impl Recorder {
    /// The number that the next record gets.
    pub fn count(&self) -> u64 {
        self.taken + self.records.len() as u64
    }

    /// Gives the records that are left of those before number `end`.
    pub fn take(&mut self, end: u64) -> Vec<Record> {
        let count = end - std::mem::replace(&mut self.taken, end);
        self.records.drain(..count as usize).collect()
    }

    /// The step with this number, until it is taken.
    pub fn step_mut(&mut self, number: u64) -> Option<&mut Step> {
        match self.records.get_mut(number.checked_sub(self.taken)? as usize)? {
            Record::Step(step) => Some(step),
            _ => None,
        }
    }

    pub fn start(&mut self, warp: &Warp, block_slot: u32, shared: &[u32]) {
        let (place, control, registers) =
            (warp.place, warp.control.clone(), warp.registers.clone());
        let warp = Some(Resident { place, control, at_barrier: false, registers, block_slot });
        let shared = if place.rank == 0 { shared.to_vec() } else { vec![] };
        self.records.push_back(Record::Start(Start { place, warp, shared }.into()));
    }

    /// Notes which of a block's warps a barrier has let go.
    pub fn release<'a>(&mut self, warps: impl IntoIterator<Item = &'a Warp>) {
        for Warp { place, .. } in warps.into_iter().filter(|it| it.visit.is_none()) {
            if self.waiting.remove(&(place.sm, place.slot)) {
                self.records.push_back(Record::Release(*place));
            }
        }
    }

    /// Does what [`Warp::step`] does.
    #[inline(never)]
    pub fn step(&mut self, warp: &mut Warp, around: &mut Surroundings) -> Result<(), Stop> {
        let (place, before) = (warp.place, warp.control.path);
        let it = around.program.code.get(before.pc as usize).copied().flatten();
        let it = it.unwrap_or(Instruction::new(Op::Trap));
        let mask = before.active & warp.registers.test(it.guard);
        let access = (mask != 0 && it.op.has(Slot::Address)).then(|| Access {
            addresses: access::addresses(&it, &warp.registers),
            data: operand(&it, Slot::Data, warp),
        });
        let bytes = it.modifiers.width.bytes();
        let targets = matches!(it.op, Op::St | Op::Atom)
            .then(|| Targets::of(&it, &warp.registers, mask, bytes, around).ok());

        warp.step(around)
            .inspect_err(|&stop| self.records.push_back(Record::Fault(place, stop)))?;

        let after = warp.control.path;
        let may_only_jump = mask == 0 || it.op == Op::Bra || it.op.row().unit != Unit::Control;
        let is_plain = may_only_jump && (before.active, before.join) == (after.active, after.join);
        let written = Condition { predicate: it.pd, negated: false };
        if warp.visit.is_some() {
            self.waiting.insert((place.sm, place.slot));
        }
        self.records.push_back(Record::Step(Step {
            place,
            pc: before.pc,
            active: before.active,
            mask,
            cycle: None,
            results: if mask == 0 { vec![] } else { operand(&it, Slot::D, warp) },
            predicate: (mask != 0 && it.pd != Predicate::TRUE)
                .then(|| (it.pd, warp.registers.test(written))),
            access: access.map(Box::new),
            stores: targets.flatten().map_or(vec![], |to| stores(&to, bytes, place, around)),
            next_pc: after.pc,
            control: (!is_plain).then(|| warp.control.clone().into()),
            at_barrier: warp.visit.is_some(),
        }));
        Ok(())
    }
}

/// The registers of one of an instruction's operands.
fn operand(it: &Instruction, slot: Slot, warp: &Warp) -> Vec<(Register, Lanes)> {
    let Some((_, first, words)) = it.spans().find(|span| span.0 == slot) else { return vec![] };
    let registers = (0..words as u8).map(|word| Register(first.0 + word));
    registers.map(|register| (register, *warp.registers.read(register))).collect()
}

/// The words that a store or an atomic of so many `bytes` has just written.
fn stores(targets: &Targets, bytes: u32, place: Place, around: &Surroundings) -> Vec<Store> {
    let mut stores = vec![];
    for (space, mask) in targets.spaces() {
        for lane in lanes::of(mask) {
            for word in 0..bytes.div_ceil(4) {
                let address = (targets.addresses[lane] & !3) + 4 * word;
                let cell = Cell::of(around.program, place, lane, space, address);
                let word = match space {
                    Space::Shared => around.shared[address as usize / 4],
                    _ => around.memory.watched().load_word(cell.address),
                };
                stores.push(Store { cell, word, lane: lane as u8 });
            }
        }
    }
    stores
}
