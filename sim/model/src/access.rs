//! Loads and stores.

use tesla_isa::host::paging::PAGE_BYTES;
use tesla_isa::host::{Counter, Fault};
use tesla_isa::{CONSTANT_BANK_BYTES, Instruction, Op, Register, Space, WARP_SIZE};

use super::lanes::{self, Lanes, each, mask_where};
use super::registers::Registers;
use super::traffic::{bank_replays, phase_replays, transactions};
use super::warp::{Stop, Surroundings, Warp};
use crate::paging::translate;

/// The generic addresses of each space but the global one.
const WINDOW_BYTES: u32 = Space::Shared.window().wrapping_neg();

/// Where the threads of an access go.
pub struct Targets {
    /// Each lane's address within its space.
    pub addresses: Lanes,
    /// The lanes in each space, by its code.
    masks: [u32; 4],
}

impl Targets {
    /// Those of the lanes in `mask`, good or bad.
    #[inline(always)]
    pub fn unchecked(it: &Instruction, registers: &Registers, mask: u32) -> Self {
        let seen = addresses(it, registers);
        let mut targets = Self { addresses: seen, masks: [0; 4] };
        targets.masks[it.modifiers.space as usize] = mask;
        for &space in Space::ALL[1..].iter().filter(|_| it.modifiers.generic) {
            let within = each(|lane| seen[lane].wrapping_sub(space.window()));
            let there = mask & mask_where(|lane| within[lane] < WINDOW_BYTES);
            targets.addresses = lanes::select(there, &within, &targets.addresses);
            targets.masks[Space::Global as usize] ^= there;
            targets.masks[space as usize] = there;
        }
        targets
    }

    /// The same, or the lowest lane whose `bytes` are misaligned or outside their space.
    pub fn of(
        it: &Instruction,
        registers: &Registers,
        mask: u32,
        bytes: u32,
        around: &Surroundings,
    ) -> Result<Self, Stop> {
        let mut targets = Self::unchecked(it, registers, mask);
        let shared = &mut targets.masks[Space::Shared as usize];
        if it.op == Op::Ld && *shared != 0 {
            *shared &= !strays(&targets.addresses, bytes, around.program.launch.shared_bytes);
        }
        let faults = targets.spaces().filter_map(|(space, mask)| {
            first_fault(it.op, space, &targets.addresses, mask, bytes, around)
        });
        // The SM's own checks come before the TLB's.
        match faults.min_by_key(|&(fault, lane)| (fault == Fault::Unmapped, lane)) {
            Some((fault, lane)) => Err(Stop {
                fault,
                lane: lane as u32,
                address: Some(addresses(it, registers)[lane]),
            }),
            None => Ok(targets),
        }
    }

    /// The spaces that have any lanes, with those.
    pub fn spaces(&self) -> impl Iterator<Item = (Space, u32)> + use<> {
        Space::ALL.iter().copied().zip(self.masks).filter(|&(_, mask)| mask != 0)
    }
}

/// Executes a load or a store in the lanes of `mask`.
pub fn execute(
    it: &Instruction,
    warp: &mut Warp,
    mask: u32,
    around: &mut Surroundings,
) -> Result<(), Stop> {
    let targets = Targets::of(it, &warp.registers, mask, it.modifiers.width.bytes(), around)?;
    for (space, mask) in targets.spaces() {
        execute_in(space, it, &targets.addresses, warp, mask, around);
    }
    Ok(())
}

/// Executes it in lanes whose `addresses` are all good, and in one space.
fn execute_in(
    space: Space,
    it: &Instruction,
    addresses: &Lanes,
    warp: &mut Warp,
    mask: u32,
    around: &mut Surroundings,
) {
    let (width, storing, program) = (it.modifiers.width, it.op == Op::St, around.program);
    let (launch, bytes) = (&program.launch, width.bytes());
    if space == Space::Global {
        let counter = [Counter::GlobalLoadTransactions, Counter::GlobalStoreTransactions];
        let count = transactions(addresses, mask, bytes, program);
        around.counters.add(counter[usize::from(storing)], count);
    }
    let has_phases = space == Space::Shared && bytes > 4 && program.load_store_lanes == WARP_SIZE;
    if has_phases {
        let replays = phase_replays(addresses, mask, bytes, program);
        around.counters.add(Counter::SharedConflictReplays, replays);
    }
    for word in 0..width.registers() {
        let offsets = each(|lane| addresses[lane].wrapping_add(4 * word));
        let (register, bytes) = (Register(it.d.0 + word as u8), bytes.min(4));
        let data = storing.then(|| warp.registers.read(register));
        let physical = match space {
            Space::Global | Space::Shared => offsets,
            Space::Constant => each(|lane| offsets[lane].wrapping_add(launch.constant_base)),
            Space::Local => each(|lane| program.local_address(warp.place, lane, offsets[lane])),
        };
        if space == Space::Local {
            let counter = [Counter::LocalLoadTransactions, Counter::LocalStoreTransactions];
            let count = transactions(&physical, mask, bytes, program);
            around.counters.add(counter[usize::from(storing)], count);
        }
        let loaded = if space == Space::Shared {
            if !has_phases {
                let replays = bank_replays(&physical, mask, it.op, program);
                around.counters.add(Counter::SharedConflictReplays, replays);
            }
            transfer(around.shared, &physical, mask, bytes, data)
        } else {
            transfer(around.memory, &physical, mask, bytes, data)
        };
        if !storing {
            let sign = if it.modifiers.signed { 1 << (8 * bytes - 1) } else { 0 };
            let extended = each(|lane| (loaded[lane] ^ sign).wrapping_sub(sign));
            warp.registers.write(register, &extended, mask);
        }
    }
}

/// The lanes whose load misses the block's shared memory by so little that they only sit out.
fn strays(addresses: &Lanes, bytes: u32, shared_bytes: u32) -> u32 {
    mask_where(|lane| {
        let at = addresses[lane];
        let is_near = matches!(at >> 16, 0 | 0xffff);
        is_near & (at & (bytes - 1) == 0) & (at | (bytes - 1) >= shared_bytes)
    })
}

/// Each lane's address, as the program sees it.
#[inline(always)]
pub fn addresses(it: &Instruction, registers: &Registers) -> Lanes {
    let base = registers.read(it.a);
    each(|lane| base[lane].wrapping_add_signed(it.offset))
}

/// The same, or the lowest lane of `mask` whose `bytes` are misaligned or outside their one space.
pub fn checked_addresses(
    it: &Instruction,
    registers: &Registers,
    mask: u32,
    bytes: u32,
    around: &Surroundings,
) -> Result<Lanes, Stop> {
    Targets::of(it, registers, mask, bytes, around).map(|targets| targets.addresses)
}

/// The addresses of a matrix load's rows, or the lowest lane of `mask` whose row is misaligned or
/// outside the block's shared memory.
pub fn checked_rows(
    it: &Instruction,
    registers: &Registers,
    mask: u32,
    around: &Surroundings,
) -> Result<Lanes, Stop> {
    let rows = addresses(it, registers);
    match first_fault(it.op, Space::Shared, &rows, mask, 16, around) {
        Some((fault, lane)) => Err(Stop { fault, lane: lane as u32, address: Some(rows[lane]) }),
        None => Ok(rows),
    }
}

/// What is wrong with the `addresses` of some lanes in one space, and the lowest lane at fault.
fn first_fault(
    op: Op,
    space: Space,
    addresses: &Lanes,
    mask: u32,
    bytes: u32,
    around: &Surroundings,
) -> Option<(Fault, usize)> {
    let (launch, writes) = (&around.program.launch, matches!(op, Op::St | Op::Atom));
    let (start, end, outside) = match space {
        Space::Global => (launch.memory_base, launch.memory_limit, Fault::GlobalAddress),
        Space::Shared => (0, launch.shared_bytes, Fault::SharedAddress),
        Space::Local if op == Op::Atom => (0, 0, Fault::LocalAddress),
        Space::Local => (0, launch.local_bytes, Fault::LocalAddress),
        Space::Constant if writes => (0, 0, Fault::ConstantAddress),
        Space::Constant => (0, 2 * CONSTANT_BANK_BYTES, Fault::ConstantAddress),
    };
    let size = (end - start) / bytes * bytes;
    let misaligned = |lane: usize| addresses[lane] & (bytes - 1) != 0;
    let bad = mask_where(|lane| misaligned(lane) | (addresses[lane].wrapping_sub(start) >= size));
    if let Some(lane) = lanes::of(bad & mask).next() {
        return Some((if misaligned(lane) { Fault::Misaligned } else { outside }, lane));
    } else if space != Space::Global {
        return None;
    }
    // Each page is looked up once, and mostly there is only one.
    let mut unchecked = mask;
    while let Some(first) = lanes::of(unchecked).next() {
        if !is_mapped(addresses[first], around) {
            return Some((Fault::Unmapped, first));
        }
        unchecked &= mask_where(|lane| addresses[lane] ^ addresses[first] >= PAGE_BYTES);
    }
    let mut writers = lanes::of(if writes { mask } else { 0 });
    writers.find(|&lane| !around.memory.is_writable(addresses[lane])).map(|lane| (outside, lane))
}

/// Whether the launch's page tables have this address. The driver maps a page only to itself.
pub fn is_mapped(address: u32, around: &Surroundings) -> bool {
    translate(around.memory, around.program.launch.page_directory, address).is_some()
}

/// A memory of little-endian words, by byte address.
pub trait Words {
    fn get(&self, address: u32) -> u32;
    fn put(&mut self, address: u32, word: u32);

    /// Stores the low byte or half of `word`.
    fn put_part(&mut self, address: u32, bytes: u32, word: u32) {
        let (shift, field) = (8 * (address % 4), u32::MAX >> (32 - 8 * bytes));
        self.put(address, self.get(address) & !(field << shift) | (word & field) << shift);
    }

    /// One word, or two.
    fn get_wide(&self, address: u32, words: u32) -> u64 {
        (0..words).map(|word| u64::from(self.get(address + 4 * word)) << (32 * word)).sum()
    }

    fn put_wide(&mut self, address: u32, words: u32, value: u64) {
        (0..words).for_each(|word| self.put(address + 4 * word, (value >> (32 * word)) as u32));
    }
}

impl Words for [u32] {
    fn get(&self, address: u32) -> u32 {
        self[address as usize / 4]
    }

    fn put(&mut self, address: u32, word: u32) {
        self[address as usize / 4] = word;
    }
}

impl Words for crate::memory::Memory {
    fn get(&self, address: u32) -> u32 {
        self.load_word(address)
    }

    fn put(&mut self, address: u32, word: u32) {
        self.store_word(address, word);
    }

    /// A host thread may be writing the rest of the word.
    fn put_part(&mut self, address: u32, bytes: u32, word: u32) {
        self.store(address, &word.to_le_bytes()[..bytes as usize]);
    }
}

/// Stores `data`, the highest lane last; or without it, loads. `bytes` is at most 4.
#[inline(always)]
fn transfer(
    memory: &mut (impl Words + ?Sized),
    addresses: &Lanes,
    mask: u32,
    bytes: u32,
    data: Option<&Lanes>,
) -> Lanes {
    let (mut loaded, field) = ([0; WARP_SIZE], u32::MAX >> (32 - 8 * bytes));
    let places = lanes::of(mask).map(|lane| (lane, addresses[lane], 8 * (addresses[lane] % 4)));
    match data {
        None if bytes == 4 && mask == u32::MAX => loaded = each(|lane| memory.get(addresses[lane])),
        None => places.for_each(|(lane, at, shift)| loaded[lane] = memory.get(at) >> shift & field),
        Some(data) if bytes == 4 => places.for_each(|(lane, at, _)| memory.put(at, data[lane])),
        Some(data) => places.for_each(|(lane, at, _)| memory.put_part(at, bytes, data[lane])),
    }
    loaded
}
