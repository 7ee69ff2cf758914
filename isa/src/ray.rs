//! The tree that `trace` walks, and its limits. `docs/rt-core.md` has the arithmetic.
//!
//! A tree is an array of records, the root first. A record is a node or a triangle.
//!
//! | Words | Of a node | Of a triangle |
//! |---|---|---|
//! | 0 to 2 | The corner of its grid | The first vertex |
//! | 3 | A byte for each axis: the grid's step is 2 to the power of that less 127 | Words 3 to 8: the other two |
//! | 4 to 7 | A link to each child | |
//! | 8 to 10 | The boxes' low planes along x, y and z, in steps: a byte for each child | Word 9: its number |
//! | 11 to 13 | Their high planes | |
//!
//! A link counts the records from the node to its child, and is 0 for no child. So links only lead
//! forward, and a tree can be moved.

/// The bytes of a record, and its alignment.
pub const RECORD_BYTES: usize = 64;
/// The same in words.
pub const RECORD_WORDS: usize = RECORD_BYTES / 4;
/// The most children of a node.
pub const CHILDREN: usize = 4;
/// The bit of a link that says that the child is a triangle.
pub const TRIANGLE_LINK: u32 = 1 << 31;
/// The triangle of a ray that hits none.
pub const NO_TRIANGLE: u32 = u32::MAX;
/// The levels of nodes whose other children can wait while a ray visits one.
pub const STACK_LEVELS: usize = 16;
/// The most records that a ray of `trace` visits. Only nodes that share children come near it.
pub const MAX_VISITS: u32 = (1 << 20) - 1;
/// A box is reached if the ray enters it at most this many floats after it has to stop. That
/// outweighs the roundings, so that no box hides a triangle from a ray that hits it.
pub const MARGIN: u32 = 32;
