//! What the compiler tells the sanitizer of a kernel's source, since the instructions do not show it.

use crate::Register;

/// The marks of a kernel that was compiled for the sanitizer. Only the model can run such a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// For each instruction. An access with none is the compiler's or a library's own.
    pub code: Vec<Option<Mark>>,
    /// In the order of their addresses, with gaps between them that no real SM would have room for.
    pub shared: Vec<SharedArray>,
}

/// A `__shared__` variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedArray {
    /// Its name.
    pub name: String,
    /// Its first byte in shared memory.
    pub address: u32,
    /// Its size, or none if the launch gives that.
    pub bytes: Option<u32>,
}

/// What an instruction stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A load, store or atomic that the program makes.
    Access(Intent),
    /// A `nop`, with the registers that hold the event's operands.
    Event(Event, [Register; 2]),
}

/// How the source means an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Intent {
    /// Whether it expects other threads' accesses.
    pub strength: Strength,
    /// The bytes of one of its values. A vector has several.
    pub element: u8,
    /// It stores what is the same in all threads, after testing that very place: `if (!seen[i]) seen[i] = 1`.
    pub is_test_and_set: bool,
}

/// How far an access expects those of other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Strength {
    /// Not at all.
    Plain,
    /// It is `volatile`.
    Volatile,
    /// It is an atomic, or a load that a loop waits on or that a compare-and-swap checks.
    Synchronising,
}

/// Something that happens in the source, and would otherwise leave no trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// A `_sync` function is called with this mask.
    Sync,
    /// A function starts, with a frame at this local address and of this size.
    Frame,
    /// `malloc` hands out this address, with this size.
    Allocate,
    /// `free` is given this address.
    Free,
}

impl Marks {
    /// The unused bytes after each frame.
    pub const FRAME_GUARD: u32 = 16;
    /// The unused bytes before each shared array.
    pub const SHARED_GUARD: u32 = 8192;
}
