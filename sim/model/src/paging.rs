//! Page tables in device memory, in the format of [`tesla_isa::host::paging`].

use std::collections::BTreeMap;
use std::ops::Range;

use tesla_isa::host::paging::{DIRECTORY_ENTRIES, PAGE_BYTES, PRESENT, TABLE_BYTES, TABLE_ENTRIES};

use crate::memory::{Memory, MemoryError};

const DIRECTORY_BYTES: u32 = 4 * DIRECTORY_ENTRIES;

/// The physical address of `address`, if its page is mapped. Without a directory, it is its own.
#[inline(always)]
pub fn translate(memory: &Memory, directory: u32, address: u32) -> Option<u32> {
    if directory == 0 {
        return Some(address);
    }
    let follow = |entries: u32, index: u32, alignment: u32| {
        let entry = memory.load_word(entries + 4 * index);
        (entry & PRESENT != 0).then_some(entry - entry % alignment)
    };
    let page = address / PAGE_BYTES;
    let table = follow(directory, page / TABLE_ENTRIES, TABLE_BYTES)?;
    Some(follow(table, page % TABLE_ENTRIES, PAGE_BYTES)? + address % PAGE_BYTES)
}

/// Maps each page that has a byte of the constant banks, of what a kernel may read or of the memory
/// from `top` up to itself, and no other. Puts the tables just below `top`, and gives their
/// directory.
pub fn map_what_is_used(memory: &mut Memory, top: u32) -> Result<u32, MemoryError> {
    let pages = |bytes: Range<u32>| bytes.start / PAGE_BYTES..bytes.end.div_ceil(PAGE_BYTES);
    let used = memory.readable().chain([Memory::CONSTANT_BANKS, top..memory.end()]);
    let mut tables = BTreeMap::<u32, Vec<[u8; 4]>>::new();
    for page in used.flat_map(pages) {
        let blank = || vec![[0; 4]; TABLE_ENTRIES as usize];
        let table = tables.entry(page / TABLE_ENTRIES).or_insert_with(blank);
        table[(page % TABLE_ENTRIES) as usize] = (page * PAGE_BYTES + PRESENT).to_le_bytes();
    }

    let table_bytes = tables.len() as u32 * TABLE_BYTES;
    let padding = (top - DIRECTORY_BYTES) % TABLE_BYTES;
    let room = u64::from(memory.end() - top) + u64::from(padding + DIRECTORY_BYTES + table_bytes);
    let mut next = memory.above_allocations(room)?;
    let mut directory = [[0; 4]; DIRECTORY_ENTRIES as usize];
    for (index, table) in tables {
        memory.store(next, table.as_flattened());
        directory[index as usize] = (next + PRESENT).to_le_bytes();
        next += TABLE_BYTES;
    }
    memory.store(next, directory.as_flattened());
    Ok(next)
}
