//! Device memory: what the DRAM holds, and which parts of it are allocated.
//!
//! | From | Holds |
//! |---|---|
//! | 0 | nothing, so that a null pointer faults |
//! | [`Memory::CONSTANT_BASE`] | the two constant banks |
//! | [`Memory::HEAP_BASE`], upwards | allocations |
//! | the end, downwards | the running kernel's local memory, its code, and the page tables |

use std::collections::BTreeMap;
use std::ops::Range;

use tesla_isa::host::serial::RamMap;
use tesla_isa::{CONSTANT_BANK_BYTES, Config};

const PAGE_BYTES: usize = 1 << 16;
const PAGES: usize = 1 << 16;

type Page = [u8; PAGE_BYTES];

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
#[derive(Clone)]
pub struct Memory {
    pages: Vec<Option<Box<Page>>>,
    /// The size asked for, by first address.
    allocations: BTreeMap<u32, u32>,
    memory_mb: usize,
    /// The RAM of the board that this is a copy of.
    board: Option<RamMap>,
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

    /// The empty memory of a GPU.
    pub fn new(config: &Config) -> Self {
        let (pages, allocations) = (vec![None; PAGES], BTreeMap::new());
        Self { pages, allocations, memory_mb: config.memory_mb, board: None }
    }

    /// Makes the memory end where a board's RAM does.
    pub(crate) fn confine(&mut self, board: RamMap) {
        self.board = Some(board);
    }

    /// The first address past the memory. The last 512 bytes of 4 GiB go unused, so that it fits.
    pub fn end(&self) -> u32 {
        let configured = (self.memory_mb as u64).saturating_mul(1 << 20).min((1 << 32) - 512);
        self.board.map_or(configured as u32, |board| board.heap().end)
    }

    /// The bytes that are not allocated.
    pub fn free_bytes(&self) -> u64 {
        self.gaps().map(|gap| gap.len() as u64).sum()
    }

    /// Sets `bytes` aside, at the lowest address that has room. They keep what was there before.
    pub fn allocate(&mut self, bytes: u64) -> Result<u32, MemoryError> {
        let gap = self.gaps().find(|gap| gap.len() as u64 >= bytes.max(1));
        let address = gap.ok_or_else(|| self.exhausted(bytes, self.gaps()))?.start;
        self.allocations.insert(address, bytes as u32);
        Ok(address)
    }

    /// Gives back the allocation that starts at `address`.
    pub fn free(&mut self, address: u32) -> Result<(), MemoryError> {
        self.allocations.remove(&address).map(drop).ok_or(MemoryError::NotAllocated(address))
    }

    /// The addresses that a kernel may use: from the first allocation to the end of the last one,
    /// rounded up to the alignment.
    pub fn mapped(&self) -> Range<u32> {
        let mut extents = self.extents();
        let first = extents.next().unwrap_or(Self::HEAP_BASE..Self::HEAP_BASE);
        first.start..extents.next_back().unwrap_or(first).end
    }

    /// The address of the last `bytes` of memory, if no allocation lies in or above them.
    pub(crate) fn above_allocations(&self, bytes: u64) -> Result<u32, MemoryError> {
        let gap = self.mapped().end..self.end();
        if bytes > gap.len() as u64 {
            return Err(self.exhausted(bytes, std::iter::once(gap)));
        }
        Ok(gap.end - bytes as u32)
    }

    /// Checks that a range lies within one allocation.
    pub fn check(&self, address: u32, bytes: u64) -> Result<(), MemoryError> {
        match self.allocations.range(..=address).next_back() {
            Some((&start, &size))
                if u64::from(address - start).saturating_add(bytes) <= u64::from(size) =>
            {
                Ok(())
            }
            _ => Err(MemoryError::OutOfBounds { address, bytes }),
        }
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
        self.pages[page].as_ref().map_or(0, |page| u32::from_le_bytes(page.as_chunks().0[at / 4]))
    }

    /// Replaces the word that holds the byte at `address`.
    #[inline]
    pub fn store_word(&mut self, address: u32, value: u32) {
        let (page, at) = split(address);
        self.page_mut(page).as_chunks_mut().0[at / 4] = value.to_le_bytes();
    }

    /// Fills `bytes` from `address` up.
    pub fn load(&self, address: u32, bytes: &mut [u8]) {
        for (page, at, piece) in pieces(address, bytes.len()) {
            match &self.pages[page] {
                Some(page) => bytes[piece.clone()].copy_from_slice(&page[at..][..piece.len()]),
                None => bytes[piece].fill(0),
            }
        }
    }

    /// Puts `bytes` from `address` up. Zeros on an untouched page cost nothing.
    pub fn store(&mut self, address: u32, bytes: &[u8]) {
        for (page, at, piece) in pieces(address, bytes.len()) {
            let piece = &bytes[piece];
            if self.pages[page].is_some() || piece.iter().any(|&byte| byte != 0) {
                self.page_mut(page)[at..][..piece.len()].copy_from_slice(piece);
            }
        }
    }

    /// The pages that have been written, in order, each with its first address.
    pub(crate) fn pages(&self) -> impl Iterator<Item = (u32, &[u8])> {
        let pages = self.pages.iter().enumerate();
        pages.filter_map(|(index, page)| Some(((index * PAGE_BYTES) as u32, &page.as_ref()?[..])))
    }

    /// The lowest address at which two memories differ.
    pub(crate) fn first_difference(&self, other: &Self) -> Option<u32> {
        let pairs = self.pages.iter().zip(&other.pages).enumerate();
        let differing = pairs.filter(|(_, (mine, theirs))| mine != theirs);
        let mut words = differing.flat_map(|(page, _)| {
            (0..PAGE_BYTES).step_by(4).map(move |offset| (page * PAGE_BYTES + offset) as u32)
        });
        words.find(|&address| self.load_word(address) != other.load_word(address))
    }

    #[inline]
    fn page_mut(&mut self, page: usize) -> &mut Page {
        #[cold]
        fn blank() -> Box<Page> {
            Box::new([0; PAGE_BYTES])
        }
        self.pages[page].get_or_insert_with(blank)
    }

    fn constant_address(offset: u32, bytes: usize) -> Result<u32, MemoryError> {
        let bytes = bytes as u64;
        if u64::from(offset) + bytes > u64::from(CONSTANT_BANK_BYTES) {
            return Err(MemoryError::OutsideConstants { offset, bytes });
        }
        Ok(Self::CONSTANT_BASE + CONSTANT_BANK_BYTES + offset)
    }

    /// What each allocation takes up, in order.
    pub(crate) fn extents(&self) -> impl DoubleEndedIterator<Item = Range<u32>> {
        let extent = |(&start, &size): (&u32, &u32)| {
            start..start + size.max(1).next_multiple_of(Self::ALIGNMENT)
        };
        self.allocations.iter().map(extent)
    }

    /// The free ranges around them, in order.
    fn gaps(&self) -> impl Iterator<Item = Range<u32>> {
        let extents = self.extents().chain(std::iter::once(self.end()..self.end()));
        extents.scan(Self::HEAP_BASE, |free, extent| {
            Some(std::mem::replace(free, extent.end)..extent.start)
        })
    }

    fn exhausted(&self, wanted: u64, gaps: impl Iterator<Item = Range<u32>>) -> MemoryError {
        let largest = gaps.map(|gap| gap.len() as u64).max().unwrap_or(0);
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
