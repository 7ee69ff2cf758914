//! The format of the page tables.
//!
//! The top 3 bits of an address pick one of the directory's entries, which names a table. The next
//! 13 pick one of that table's entries, which names a page. An entry is a little-endian word: the
//! physical address of what it names, plus [`PRESENT`]. Its other low bits are ignored.

/// Bytes in a page, and its alignment.
pub const PAGE_BYTES: u32 = 1 << 16;
/// Entries in the directory.
pub const DIRECTORY_ENTRIES: u32 = 8;
/// Entries in a table.
pub const TABLE_ENTRIES: u32 = 1 << 13;
/// Bytes in a table, and its alignment.
pub const TABLE_BYTES: u32 = 4 * TABLE_ENTRIES;
/// The bit without which an entry names nothing.
pub const PRESENT: u32 = 1;
