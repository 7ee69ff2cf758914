//! Device memory: what the DRAM holds, and which parts of it are allocated.
//!
//! | From | Holds |
//! |---|---|
//! | 0 | nothing, so that a null pointer faults |
//! | [`Memory::CONSTANT_BASE`] | the two constant banks |
//! | [`Memory::HEAP_BASE`], upwards | allocations |
//! | the end, downwards | the running kernel's local memory, its code, and the page tables |
//! | the end, upwards | the aperture: a program's pinned memory, which is the host's own |

mod arena;
mod page;
mod sanitized;
mod words;

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;

use tesla_isa::host::serial::RamMap;
use tesla_isa::{CONSTANT_BANK_BYTES, Config};

use crate::sanitizer::Shadow;
use arena::Arena;
use page::{PAGE_BYTES, Page};

const PAGES: usize = 1 << 16;

/// Why memory cannot be allocated, freed or reached.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MemoryError {
    /// No gap is large enough.
    #[error(
        "out of device memory: {wanted} bytes are wanted, and the largest free range has \
         {largest} (`memory_mb` is {memory_mb})"
    )]
    Exhausted {
        /// The bytes asked for.
        wanted: u64,
        /// The most that could be had.
        largest: u64,
        /// The size of the memory.
        memory_mb: usize,
    },
    /// No gap in a board's RAM is large enough.
    #[error(
        "out of device memory: {wanted} bytes are wanted, and the largest free range has \
         {largest} (the board has {heap} for data, code and local memory)"
    )]
    BoardExhausted {
        /// The bytes asked for.
        wanted: u64,
        /// The most that could be had.
        largest: u64,
        /// The size of the board's heap.
        heap: usize,
    },
    /// An address that `allocate` did not give, or that was freed.
    #[error("{0:#x} is not the start of an allocation")]
    NotAllocated(u32),
    /// A range that does not lie within one allocation.
    #[error("the {bytes} bytes at {address:#x} do not lie within one allocation")]
    OutOfBounds {
        /// The first address.
        address: u32,
        /// The length.
        bytes: u64,
    },
    /// A range that does not lie within the constant bank.
    #[error(
        "the {bytes} bytes at offset {offset} do not lie within the {CONSTANT_BANK_BYTES} bytes \
         of constant memory"
    )]
    OutsideConstants {
        /// The first byte's offset in the bank.
        offset: u32,
        /// The length.
        bytes: u64,
    },
}

/// A sparse, little-endian memory with 32-bit addresses. What was never written reads as zero.
///
/// `read` and `write` are the host's and check the allocations. `load` and `store` are the chip's
/// and reach any address, wrapping at the top.
pub struct Memory {
    pages: Vec<Page>,
    heap: Arena,
    aperture: Arena,
    memory_mb: usize,
    /// The RAM of the board that this is a copy of.
    board: Option<RamMap>,
    is_hosted: bool,
    /// Where the running kernel may store, if that is less than the chip's bounds allow.
    writable: Option<[Range<u32>; 3]>,
    /// The first store of the running kernel that went elsewhere.
    stray_store: Option<u32>,
    /// What the sanitizer knows, if it is on.
    shadow: Option<Box<Shadow>>,
    /// Under the sanitizer, the freed ranges that are not to be used again yet, oldest first.
    quarantine: VecDeque<Range<u32>>,
    quarantined_bytes: u32,
}

/// A copy belongs to no launch, and no sanitizer watches it.
impl Clone for Memory {
    fn clone(&self) -> Self {
        let (pages, heap, aperture) =
            (self.pages.clone(), self.heap.clone(), self.aperture.clone());
        let (writable, stray_store, shadow, quarantine) =
            (None, None, None, self.quarantine.clone());
        Self { pages, heap, aperture, writable, stray_store, shadow, quarantine, ..*self }
    }
}

impl Memory {
    /// Every allocation starts at a multiple of this.
    pub const ALIGNMENT: u32 = 256;
    /// The address of constant bank 0. The program's own bank follows it.
    pub const CONSTANT_BASE: u32 = RamMap::CONSTANT_BASE;
    /// The addresses of both banks.
    pub(crate) const CONSTANT_BANKS: Range<u32> =
        Self::CONSTANT_BASE..Self::CONSTANT_BASE + 2 * CONSTANT_BANK_BYTES;
    /// The lowest address of an allocation.
    pub const HEAP_BASE: u32 = RamMap::HEAP_BASE;
    /// How far outside an allocation a program's kernel may read.
    pub const MARGIN: u32 = PAGE_BYTES as u32;

    /// The empty memory of a GPU.
    pub fn new(config: &Config) -> Self {
        let end = (config.memory_mb as u64).saturating_mul(1 << 20);
        let aperture = end.saturating_add(Self::MARGIN.into()).try_into().unwrap_or(u32::MAX);
        Self {
            pages: vec![Page::Blank; PAGES],
            heap: Arena::new(Self::HEAP_BASE),
            aperture: Arena::new(aperture),
            memory_mb: config.memory_mb,
            board: None,
            is_hosted: false,
            writable: None,
            stray_store: None,
            shadow: None,
            quarantine: VecDeque::new(),
            quarantined_bytes: 0,
        }
    }

    /// Makes this the memory of a host program. It gets an aperture, and its kernels may read within
    /// [`Self::MARGIN`] of an allocation, as they could in the pages that NVIDIA's driver mapped.
    /// A board's RAM has room for neither.
    pub fn host_program(&mut self) {
        self.is_hosted = self.board.is_none();
    }

    /// Makes the memory end where a board's RAM does.
    pub fn confine(&mut self, board: RamMap) {
        self.board = Some(board);
    }

    /// The first address past the memory. The last 512 bytes of 4 GiB go unused, so that it fits.
    pub fn end(&self) -> u32 {
        let configured = (self.memory_mb as u64).saturating_mul(1 << 20).min((1 << 32) - 512);
        self.board.map_or(configured as u32, |board| board.heap().end)
    }

    /// The bytes that are not allocated.
    pub fn free_bytes(&self) -> u64 {
        (self.heap.free_bytes(self.end()) + self.quarantined_bytes).into()
    }

    /// Sets `bytes` aside, in the smallest gap between allocations that has room, or else after the
    /// last. They keep what was there before.
    pub fn allocate(&mut self, bytes: u64) -> Result<u32, MemoryError> {
        let address = self.heap.allocate(bytes, self.end()).or_else(|| {
            self.shrink_quarantine(0);
            self.heap.allocate(bytes, self.end())
        });
        self.register(address, bytes)
            .ok_or_else(|| self.exhausted(bytes, self.heap.largest_free_range(self.end())))
    }

    /// The same in the aperture, below `end`. That takes none of the device's memory.
    pub fn allocate_in_aperture(&mut self, bytes: u64, end: u32) -> Option<u32> {
        let address = if self.is_hosted { self.aperture.allocate(bytes, end) } else { None };
        self.register(address, bytes)
    }

    /// Gives back the allocation that starts at `address`.
    pub fn free(&mut self, address: u32) -> Result<(), MemoryError> {
        let freed = self.heap.retire(address).map(|range| self.hold_back(range));
        let freed = freed.or_else(|| self.aperture.free(address));
        self.shadow.iter_mut().filter(|_| freed.is_some()).for_each(|it| _ = it.free(address));
        freed.ok_or(MemoryError::NotAllocated(address))
    }

    /// From now on keeps the pages of `range` in `file`, each at its own address, for a host program
    /// to map as well. The file grows as needed, and every call must give the same one.
    pub fn share(&mut self, file: &File, range: Range<u32>) -> io::Result<()> {
        let pages = range.start as usize / PAGE_BYTES..(range.end as usize).div_ceil(PAGE_BYTES);
        file.set_len(file.metadata()?.len().max((pages.end * PAGE_BYTES) as u64))?;
        // What the host writes there cannot be seen.
        self.shadow.iter_mut().for_each(|it| it.written.set(range.start, range.len() as u32));
        // Linux places mappings downwards, so in this order it joins them into one.
        pages.rev().try_for_each(|page| self.pages[page].share(file, (page * PAGE_BYTES) as u64))
    }

    /// From the first allocation in device memory to the end of the last one, rounded up to the
    /// alignment.
    pub fn mapped(&self) -> Range<u32> {
        self.heap.span()
    }

    /// The ranges that a kernel may read, in order. They may overlap.
    pub(crate) fn readable(&self) -> impl Iterator<Item = Range<u32>> {
        let margin = if self.is_hosted { Self::MARGIN } else { 0 };
        let runs = self.heap.runs().chain(self.aperture.runs());
        let last = !(Self::ALIGNMENT - 1);
        runs.map(move |run| run.start - margin..run.end.saturating_add(margin).min(last))
    }

    /// Begins a launch whose local memory starts at `local_base`, and gives the bounds for its global
    /// accesses. The chip has one pair for loads and stores, so the memory itself refuses the stores
    /// that only the margins and the aperture let through.
    pub fn begin_launch(&mut self, local_base: u32) -> Range<u32> {
        let writable = [self.heap.span(), local_base..self.end(), self.aperture.span()];
        (self.writable, self.stray_store) = (self.is_hosted.then_some(writable), None);
        self.readable().reduce(|first, last| first.start..last.end).unwrap_or(self.mapped())
    }

    /// A copy in which the running kernel may store only where it may here.
    pub fn clone_in_launch(&self) -> Self {
        Self { writable: self.writable.clone(), ..self.clone() }
    }

    /// Whether anything answers at this address.
    pub fn answers(&self, address: u32) -> bool {
        self.is_hosted || address < self.end()
    }

    /// Whether the running kernel may store here, if the chip lets it.
    #[inline]
    pub(crate) fn is_writable(&self, address: u32) -> bool {
        self.writable.as_ref().is_none_or(|ranges| ranges.iter().any(|it| it.contains(&address)))
    }

    /// Carries out a store of the chip: the bytes that have their bit in `strobes`. False, with
    /// nothing stored, if the running kernel may not.
    pub fn store_strobed(&mut self, address: u32, bytes: &[u8], strobes: u32) -> bool {
        if strobes != 0 && !self.is_writable(address) {
            self.stray_store.get_or_insert(address + strobes.trailing_zeros());
            return false;
        }
        // A whole word arrives at once, for a host thread that is watching it.
        for (index, word) in (0..).zip(bytes.as_chunks::<4>().0) {
            let (address, strobes) = (address + 4 * index, strobes >> (4 * index) & 15);
            if strobes == 15 {
                self.store_word(address, u32::from_le_bytes(*word));
            } else {
                let picked = (0..4).filter(|byte| strobes >> byte & 1 == 1);
                picked.for_each(|byte| self.store(address + byte, &[word[byte as usize]]));
            }
        }
        true
    }

    /// The address of the first store that [`Self::store_strobed`] has refused in this launch.
    pub fn stray_store(&self) -> Option<u32> {
        self.stray_store
    }

    /// The address of the last `bytes` of memory, if no allocation lies in or above them.
    pub fn above_allocations(&self, bytes: u64) -> Result<u32, MemoryError> {
        let gap = self.end().saturating_sub(self.mapped().end);
        if bytes > u64::from(gap) {
            return Err(self.exhausted(bytes, gap));
        }
        Ok(self.end() - bytes as u32)
    }

    /// Checks that a range lies within one allocation.
    pub fn check(&self, address: u32, bytes: u64) -> Result<(), MemoryError> {
        let is_held = self.heap.holds(address, bytes) || self.aperture.holds(address, bytes);
        is_held.then_some(()).ok_or(MemoryError::OutOfBounds { address, bytes })
    }

    /// Copies from an allocation to the host.
    pub fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), MemoryError> {
        self.check(address, bytes.len() as u64).map(|()| self.load(address, bytes))
    }

    /// Copies from the host to an allocation.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), MemoryError> {
        self.check(address, bytes.len() as u64).map(|()| self.store(address, bytes))
    }

    /// Copies from the program's constant bank to the host.
    pub fn read_constants(&self, offset: u32, bytes: &mut [u8]) -> Result<(), MemoryError> {
        Self::constant_address(offset, bytes.len()).map(|address| self.load(address, bytes))
    }

    /// Copies from the host to the program's constant bank.
    pub fn write_constants(&mut self, offset: u32, bytes: &[u8]) -> Result<(), MemoryError> {
        Self::constant_address(offset, bytes.len()).map(|address| self.store(address, bytes))
    }

    /// The word that holds the byte at `address`.
    #[inline]
    pub fn load_word(&self, address: u32) -> u32 {
        let (page, at) = split(address);
        self.pages[page].bytes().map_or(0, |page| u32::from_le_bytes(page.as_chunks().0[at / 4]))
    }

    /// Replaces the word that holds the byte at `address`.
    #[inline]
    pub fn store_word(&mut self, address: u32, value: u32) {
        let (page, at) = split(address);
        self.pages[page].bytes_mut().as_chunks_mut().0[at / 4] = value.to_le_bytes();
    }

    /// Fills `bytes` from `address` up.
    pub fn load(&self, address: u32, bytes: &mut [u8]) {
        for (page, at, piece) in pieces(address, bytes.len()) {
            match self.pages[page].bytes() {
                Some(page) => bytes[piece.clone()].copy_from_slice(&page[at..][..piece.len()]),
                None => bytes[piece].fill(0),
            }
        }
    }

    /// Puts `bytes` from `address` up. Zeros on an untouched page cost nothing.
    pub fn store(&mut self, address: u32, bytes: &[u8]) {
        self.shadow.iter_mut().for_each(|it| it.written.set(address, bytes.len() as u32));
        for (page, at, piece) in pieces(address, bytes.len()) {
            let piece = &bytes[piece];
            if self.pages[page].bytes().is_some()
                || piece.iter().fold(0, |all, byte| all | byte) != 0
            {
                self.pages[page].bytes_mut()[at..][..piece.len()].copy_from_slice(piece);
            }
        }
    }

    /// Copies within the memory, for the host. What was never written stays so.
    pub fn copy(&mut self, to: u32, from: u32, length: usize) {
        let mut bytes = vec![0; length];
        self.load(from, &mut bytes);
        let gaps = self.shadow.as_ref().map(|it| it.written.gaps(from, length as u32));
        self.store(to, &bytes);
        if let Some((shadow, gaps)) = self.shadow.as_mut().zip(gaps) {
            gaps.into_iter().for_each(|gap| shadow.written.clear(to + gap.start, gap.len() as u32));
        }
    }

    /// The pages that have been written, in order, each with its first address.
    pub fn pages(&self) -> impl Iterator<Item = (u32, &[u8])> {
        let pages = self.pages.iter().enumerate();
        pages.filter_map(|(index, page)| Some(((index * PAGE_BYTES) as u32, &page.bytes()?[..])))
    }

    /// The lowest address at which two memories differ.
    pub fn first_difference(&self, other: &Self) -> Option<u32> {
        let pairs = self.pages.iter().zip(&other.pages).enumerate();
        let differing = pairs.filter(|(_, (mine, theirs))| mine.bytes() != theirs.bytes());
        let mut words = differing.flat_map(|(page, _)| {
            (0..PAGE_BYTES).step_by(4).map(move |offset| (page * PAGE_BYTES + offset) as u32)
        });
        words.find(|&address| self.load_word(address) != other.load_word(address))
    }

    fn constant_address(offset: u32, bytes: usize) -> Result<u32, MemoryError> {
        let bytes = bytes as u64;
        if u64::from(offset) + bytes > u64::from(CONSTANT_BANK_BYTES) {
            return Err(MemoryError::OutsideConstants { offset, bytes });
        }
        Ok(Self::CONSTANT_BASE + CONSTANT_BANK_BYTES + offset)
    }

    fn exhausted(&self, wanted: u64, largest: u32) -> MemoryError {
        let largest = largest.into();
        match self.board {
            Some(board) => {
                MemoryError::BoardExhausted { wanted, largest, heap: board.heap().len() }
            }
            None => MemoryError::Exhausted { wanted, largest, memory_mb: self.memory_mb },
        }
    }
}

fn split(address: u32) -> (usize, usize) {
    (address as usize / PAGE_BYTES, address as usize % PAGE_BYTES)
}

/// Cuts a range at page boundaries: each piece's page, its offset there and its place in the range.
fn pieces(address: u32, bytes: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (page, at) = split(address.wrapping_add(done as u32));
        let piece = done..bytes.min(done + PAGE_BYTES - at);
        done = piece.end;
        (!piece.is_empty()).then_some((page, at, piece))
    })
}
