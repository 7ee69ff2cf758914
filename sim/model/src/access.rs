//! Loads and stores.

use tesla_isa::host::paging::PAGE_BYTES;
use tesla_isa::host::{Counter, Fault};
use tesla_isa::{CONSTANT_BANK_BYTES, Instruction, Op, Register, Space, WARP_SIZE};

use super::lanes::{self, Lanes, each, mask_where};
use super::registers::Registers;
use super::traffic::{bank_replays, transactions};
use super::warp::{Stop, Surroundings, Warp};
use crate::paging::translate;

/// Executes a load or a store in the lanes of `mask`.
pub fn execute(
    it: &Instruction,
    warp: &mut Warp,
    mask: u32,
    around: &mut Surroundings,
) -> Result<(), Stop> {
    let (space, width, storing) = (it.modifiers.space, it.modifiers.width, it.op == Op::St);
    let mut mask = mask;
    if space == Space::Shared && !storing {
        mask &= !strays(it, &warp.registers, around.program.launch.shared_bytes);
    }
    let addresses = checked_addresses(it, &warp.registers, mask, width.bytes(), around)?;

    let (launch, bytes) = (&around.program.launch, width.bytes());
    let by_segment = around.program.segment_coalescing;
    if space == Space::Global {
        let counter = [Counter::GlobalLoadTransactions, Counter::GlobalStoreTransactions];
        let count = transactions(&addresses, mask, bytes, by_segment);
        around.counters.add(counter[usize::from(storing)], count);
    }
    for word in 0..width.registers() {
        let offsets = each(|lane| addresses[lane].wrapping_add(4 * word));
        let (register, bytes) = (Register(it.d.0 + word as u8), bytes.min(4));
        let data = storing.then(|| warp.registers.read(register));
        let physical = match space {
            Space::Global | Space::Shared => offsets,
            Space::Constant => each(|lane| offsets[lane].wrapping_add(launch.constant_base)),
            Space::Local => {
                let slot = warp.place.sm * around.program.warps_per_sm + warp.place.slot;
                let base = launch.local_base.wrapping_add(slot << launch.local_shift);
                let spread =
                    |offset: u32| (offset & !3).wrapping_mul(WARP_SIZE as u32) | offset & 3;
                each(|lane| base.wrapping_add(spread(offsets[lane])).wrapping_add(4 * lane as u32))
            }
        };
        if space == Space::Local {
            let counter = [Counter::LocalLoadTransactions, Counter::LocalStoreTransactions];
            let count = transactions(&physical, mask, bytes, by_segment);
            around.counters.add(counter[usize::from(storing)], count);
        }
        let loaded = if space == Space::Shared {
            let replays = bank_replays(&physical, mask, around.program.shared_banks, storing);
            around.counters.add(Counter::SharedConflictReplays, replays);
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
    Ok(())
}

/// The lanes whose load misses the block's shared memory by so little that they only sit out.
fn strays(it: &Instruction, registers: &Registers, shared_bytes: u32) -> u32 {
    let (addresses, bytes) = (addresses(it, registers), it.modifiers.width.bytes());
    mask_where(|lane| {
        let at = addresses[lane];
        let is_near = matches!(at >> 16, 0 | 0xffff);
        is_near & (at & (bytes - 1) == 0) & (at | (bytes - 1) >= shared_bytes)
    })
}

/// Each lane's address.
#[inline(always)]
pub fn addresses(it: &Instruction, registers: &Registers) -> Lanes {
    let base = registers.read(it.a);
    each(|lane| base[lane].wrapping_add_signed(it.offset))
}

/// The same, or the lowest lane of `mask` whose `bytes` are misaligned or outside their space.
pub fn checked_addresses(
    it: &Instruction,
    registers: &Registers,
    mask: u32,
    bytes: u32,
    around: &Surroundings,
) -> Result<Lanes, Stop> {
    let (launch, addresses) = (&around.program.launch, addresses(it, registers));
    let (start, end, outside) = match it.modifiers.space {
        Space::Global => (launch.memory_base, launch.memory_limit, Fault::GlobalAddress),
        Space::Shared => (0, launch.shared_bytes, Fault::SharedAddress),
        Space::Local => (0, launch.local_bytes, Fault::LocalAddress),
        Space::Constant => (0, 2 * CONSTANT_BANK_BYTES, Fault::ConstantAddress),
    };
    let size = (end - start) / bytes * bytes;
    let misaligned = |lane: usize| addresses[lane] & (bytes - 1) != 0;
    let bad = mask_where(|lane| misaligned(lane) | (addresses[lane].wrapping_sub(start) >= size));
    let stop =
        |fault, lane: usize| Stop { fault, lane: lane as u32, address: Some(addresses[lane]) };
    if let Some(lane) = lanes::of(bad & mask).next() {
        return Err(stop(if misaligned(lane) { Fault::Misaligned } else { outside }, lane));
    }
    // Each page is looked up once, and mostly there is only one.
    let mut unchecked = if it.modifiers.space == Space::Global { mask } else { 0 };
    while let Some(first) = lanes::of(unchecked).next() {
        if !is_mapped(addresses[first], around) {
            return Err(stop(Fault::Unmapped, first));
        }
        unchecked &= mask_where(|lane| addresses[lane] ^ addresses[first] >= PAGE_BYTES);
    }
    if it.modifiers.space == Space::Global && matches!(it.op, Op::St | Op::Atom) {
        let stray = lanes::of(mask).find(|&lane| !around.memory.is_writable(addresses[lane]));
        stray.map_or(Ok(()), |lane| Err(stop(outside, lane)))?;
    }
    Ok(addresses)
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
