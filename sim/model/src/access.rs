//! Loads and stores.

use std::hint::black_box;

use tesla_isa::host::paging::PAGE_BYTES;
use tesla_isa::host::{Counter, Fault};
use tesla_isa::{CONSTANT_BANK_BYTES, Instruction, Op, Register, Space, WARP_SIZE};

use super::lanes::{self, Aligned, Lanes, each, mask_where, vectorised};
use super::registers::Registers;
use super::traffic::{bank_replays, phase_replays, transactions};
use super::transfer::{gather, scatter, with_part};
use super::warp::{Stop, Surroundings, Warp};
use crate::paging::translate;

/// The generic addresses of each space but the global one.
const WINDOW_BYTES: u32 = Space::Shared.window().wrapping_neg();

/// Where the threads of an access go.
#[repr(C, align(64))]
pub struct Targets {
    /// Each lane's address within its space.
    pub addresses: Lanes,
    /// The lanes in each space, by its code.
    masks: [u32; 4],
    /// A bit for each of those that is not empty.
    used: u32,
}

impl Targets {
    pub const NONE: Self = Self { addresses: [0; _], masks: [0; _], used: 0 };

    /// Sets them to those of the lanes in `mask`, good or bad. They are too large to move about.
    #[inline(always)]
    pub fn aim(&mut self, it: &Instruction, registers: &Registers, mask: u32) -> &mut Self {
        let targets = black_box(self);
        targets.addresses = addresses(it, registers);
        targets.put(it.modifiers.space, mask);
        for &space in if it.modifiers.generic { &Space::ALL[1..] } else { &[] } {
            let seen = addresses(it, registers);
            let within = each!(|lane| seen[lane].wrapping_sub(space.window()));
            let there = mask & mask_where!(|lane| within[lane] < WINDOW_BYTES);
            targets.addresses = lanes::select(there, &within, &targets.addresses);
            targets.put(Space::Global, targets.masks[Space::Global as usize] ^ there);
            targets.put(space, there);
        }
        black_box(targets)
    }

    /// The same, or the lowest lane whose `bytes` are misaligned or outside their space.
    pub fn of(
        it: &Instruction,
        registers: &Registers,
        mask: u32,
        bytes: u32,
        around: &Surroundings,
    ) -> Result<Self, Stop> {
        let mut targets = Self::NONE;
        targets.aim(it, registers, mask).check(it, registers, bytes, around).map(|()| targets)
    }

    /// Finds that lane. Those that only sit the access out lose their place.
    #[inline(always)]
    pub fn check(
        &mut self,
        it: &Instruction,
        registers: &Registers,
        bytes: u32,
        around: &Surroundings,
    ) -> Result<(), Stop> {
        let mut is_sound = true;
        for (space, mask) in self.spaces() {
            is_sound &= first_fault(it.op, space, &self.addresses, mask, bytes, around).is_none();
        }
        if is_sound { Ok(()) } else { self.judge(it, registers, bytes, around) }
    }

    #[cold]
    fn judge(
        &mut self,
        it: &Instruction,
        registers: &Registers,
        bytes: u32,
        around: &Surroundings,
    ) -> Result<(), Stop> {
        if it.op == Op::Ld {
            let strays = strays(&self.addresses, bytes, around.program.launch.shared_bytes);
            self.put(Space::Shared, self.masks[Space::Shared as usize] & !strays);
        }
        let faults = self.spaces().filter_map(|(space, mask)| {
            first_fault(it.op, space, &self.addresses, mask, bytes, around)
        });
        // The SM's own checks come before the TLB's.
        let first = faults.min_by_key(|&(fault, lane)| (fault == Fault::Unmapped, lane));
        let Some((fault, lane)) = first else { return Ok(()) };
        Err(Stop { fault, lane: lane as u32, address: Some(addresses(it, registers)[lane]) })
    }

    #[inline(always)]
    fn put(&mut self, space: Space, mask: u32) {
        self.masks[space as usize] = mask;
        self.used = self.used & !(1 << space as u32) | u32::from(mask != 0) << space as u32;
    }

    /// The spaces that have any lanes, with those.
    #[inline(always)]
    pub fn spaces(&self) -> impl Iterator<Item = (Space, u32)> {
        lanes::of(self.used).map(|code| (Space::ALL[code], self.masks[code]))
    }
}

/// Executes a load or a store in the lanes of `mask`.
pub fn execute(
    it: &Instruction,
    warp: &mut Warp,
    mask: u32,
    around: &mut Surroundings,
) -> Result<(), Stop> {
    vectorised(
        #[inline(always)]
        move || {
            let (mut targets, bytes) = (Targets::NONE, it.modifiers.width.bytes());
            targets.aim(it, &warp.registers, mask).check(it, &warp.registers, bytes, around)?;
            for (space, mask) in targets.spaces() {
                execute_in(space, it, bytes, &targets.addresses, warp, mask, around);
            }
            Ok(())
        },
    )
}

/// Executes it in lanes whose `addresses` are all good, and in one space.
#[inline(always)]
fn execute_in(
    space: Space,
    it: &Instruction,
    bytes: u32,
    addresses: &Lanes,
    warp: &mut Warp,
    mask: u32,
    around: &mut Surroundings,
) {
    let (storing, program) = (it.op == Op::St, around.program);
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
    for word in 0..bytes.div_ceil(4) {
        let (register, bytes) = (Register(it.d.0 + word as u8), bytes.min(4));
        let moved;
        let physical = if word == 0 && matches!(space, Space::Global | Space::Shared) {
            addresses
        } else {
            let (offsets, numbers) =
                (each!(|l| addresses[l].wrapping_add(4 * word)), lanes::numbers());
            moved = Aligned(match space {
                Space::Global | Space::Shared => offsets,
                Space::Constant => each!(|l| offsets[l].wrapping_add(program.launch.constant_base)),
                Space::Local => {
                    each!(|l| program.local_address(warp.place, numbers[l] as usize, offsets[l]))
                }
            });
            &black_box(&moved).0
        };
        if space == Space::Local {
            let counter = [Counter::LocalLoadTransactions, Counter::LocalStoreTransactions];
            let count = transactions(physical, mask, bytes, program);
            around.counters.add(counter[usize::from(storing)], count);
        }
        if space == Space::Shared && !has_phases {
            let replays = bank_replays(physical, mask, it.op, program);
            around.counters.add(Counter::SharedConflictReplays, replays);
        }
        if storing {
            store(space, physical, mask, bytes, warp.registers.read(register), around);
            continue;
        }
        let aligned;
        let words = if bytes == 4 {
            physical
        } else {
            aligned = Aligned(each!(|lane| physical[lane] & !3));
            &black_box(&aligned).0
        };
        let mut loaded = Aligned([0; _]);
        load(space, words, mask, &mut loaded.0, around);
        let loaded = &mut black_box(&mut loaded).0;
        if bytes < 4 {
            let field = u32::MAX >> (32 - 8 * bytes);
            let sign = if it.modifiers.signed { 1 << (8 * bytes - 1) } else { 0 };
            let parts = each!(|lane| loaded[lane] >> (8 * (physical[lane] % 4)) & field);
            *loaded = each!(|lane| (parts[lane] ^ sign).wrapping_sub(sign));
        }
        warp.registers.write(register, loaded, mask);
    }
}

/// Loads the words at the lanes' addresses.
#[inline(always)]
fn load(space: Space, addresses: &Lanes, mask: u32, loaded: &mut Lanes, around: &mut Surroundings) {
    let Surroundings { memory, shared, .. } = around;
    match space {
        Space::Shared => gather(
            addresses,
            mask,
            loaded,
            #[inline(always)]
            |at, words| words.copy_from_slice(&shared[at as usize / 4..][..words.len()]),
        ),
        Space::Constant => gather(
            addresses,
            mask,
            loaded,
            #[inline(always)]
            |at, words| memory.fixed().load_words(at, words),
        ),
        _ => gather(
            addresses,
            mask,
            loaded,
            #[inline(always)]
            |at, words| memory.load(space, at, words),
        ),
    }
}

/// Stores up to four `bytes` of each lane's `data`, the highest lane last.
#[inline(always)]
fn store(
    space: Space,
    addresses: &Lanes,
    mask: u32,
    bytes: u32,
    data: &Lanes,
    around: &mut Surroundings,
) {
    let Surroundings { memory, shared, .. } = around;
    match (space, bytes) {
        (Space::Shared, 4) => scatter(
            addresses,
            mask,
            data,
            #[inline(always)]
            |at, words| shared[at as usize / 4..][..words.len()].copy_from_slice(words),
        ),
        (_, 4) => scatter(
            addresses,
            mask,
            data,
            #[inline(always)]
            |at, words| memory.store(space, at, words),
        ),
        (Space::Shared, _) => lanes::of(mask).for_each(|lane| {
            let word = &mut shared[addresses[lane] as usize / 4];
            *word = with_part(*word, addresses[lane], bytes, data[lane]);
        }),
        _ => {
            for lane in lanes::of(mask) {
                memory.store_part(space, addresses[lane], bytes, data[lane]);
            }
        }
    }
}

/// The lanes whose load misses the block's shared memory by so little that they only sit out.
fn strays(addresses: &Lanes, bytes: u32, shared_bytes: u32) -> u32 {
    mask_where!(|lane| {
        let at = addresses[lane];
        let is_near = matches!(at >> 16, 0 | 0xffff);
        is_near & (at & (bytes - 1) == 0) & (at | (bytes - 1) >= shared_bytes)
    })
}

/// Each lane's address, as the program sees it.
#[inline(always)]
pub fn addresses(it: &Instruction, registers: &Registers) -> Lanes {
    let base = registers.read(it.a);
    each!(|lane| base[lane].wrapping_add_signed(it.offset))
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
#[inline(always)]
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
#[inline(always)]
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
    let size = (end - start) & !(bytes - 1);
    let misaligned = |lane: usize| addresses[lane] & (bytes - 1) != 0;
    let bad = mask_where!(|lane| misaligned(lane) | (addresses[lane].wrapping_sub(start) >= size));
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
        unchecked &= mask_where!(|lane| addresses[lane] ^ addresses[first] >= PAGE_BYTES);
    }
    let refused = if writes { mask & !around.memory.fixed().writable_lanes(addresses) } else { 0 };
    lanes::of(refused).next().map(|lane| (outside, lane))
}

/// Whether the launch's page tables have this address. The driver maps a page only to itself.
#[inline(always)]
pub fn is_mapped(address: u32, around: &Surroundings) -> bool {
    translate(around.memory.fixed(), around.program.launch.page_directory, address).is_some()
}
