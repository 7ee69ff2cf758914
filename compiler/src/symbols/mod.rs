//! What a debugger needs to know of a kernel: the functions that each instruction is in, and
//! where their variables are. [`Module::compile_with_symbols`](crate::Module::compile_with_symbols)
//! makes it.

mod describe;
mod dwarf;
mod gather;
mod names;
mod sites;
mod types;

use tesla_isa::Space;

use crate::{HostPointers, Spills};

pub(crate) use gather::gather;
pub use names::demangle;
pub(crate) use sites::{Site, Sites};
pub use types::{Member, Type};

/// The functions and variables of one compiled kernel.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    /// Each different list of frames.
    sites: Vec<Vec<Frame>>,
    /// For each instruction.
    instructions: Vec<Origin>,
    globals: Vec<Variable>,
    records: Vec<Vec<Member>>,
    types: Vec<(String, Type)>,
    has_locals: bool,
    host: HostPointers,
    spills: Spills,
}

#[derive(Clone, Copy, Debug)]
struct Origin {
    site: Option<usize>,
    is_statement: bool,
    stack_bytes: u32,
}

/// A call of one of the user's functions, which may have been inlined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The function's name in the source, without its parameters.
    pub function: String,
    /// The source file, as [`tesla_isa::Kernel::files`] names it.
    pub file: String,
    /// The line that it has come to. In all but the innermost frame, that is the line of a call.
    pub line: u32,
    /// What is in scope there, in the order of declaration, so that the last of a name hides the others.
    pub variables: Vec<Variable>,
}

/// A variable of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name. Outside a function, that includes its namespaces.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Where its value is.
    pub location: Location,
    /// Whether it is a parameter.
    pub is_parameter: bool,
}

/// Where a variable's value is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// At this address of a space.
    Memory(Space, u32),
    /// In local memory, this far into the frame that [`Symbols::stack_bytes`] tells of.
    Stack(u32),
    /// At the generic address that is kept there.
    Indirect(Box<Location>),
    /// Nowhere, since it always has these bits.
    Constant(u64),
    /// The code keeps it nowhere that is known.
    OptimisedOut,
    /// It is a parameter that the function has yet to store.
    NotYetStored,
}

impl Symbols {
    /// The user's functions that an instruction is in, innermost first, out to the one that was
    /// not inlined. There are none in a routine of the compiler's or a function of our headers
    /// that stayed a call.
    pub fn frames(&self, pc: u32) -> &[Frame] {
        let site = self.instructions.get(pc as usize).and_then(|it| it.site);
        site.map_or(&[], |it| &self.sites[it])
    }

    /// Whether a step or a breakpoint should stop at an instruction: it is on a line of the
    /// user's, and its function has stored its parameters.
    pub fn is_statement(&self, pc: u32) -> bool {
        self.instructions.get(pc as usize).is_some_and(|it| it.is_statement)
    }

    /// How far `r0` is above the frame of a recursive function, just before an instruction of it.
    /// It is raised around each call.
    pub fn stack_bytes(&self, pc: u32) -> u32 {
        self.instructions.get(pc as usize).map_or(0, |it| it.stack_bytes)
    }

    /// The `__device__`, `__constant__` and `__shared__` variables outside any function.
    pub fn globals(&self) -> &[Variable] {
        &self.globals
    }

    /// The parts of a [`Type::Record`].
    pub fn members(&self, record: usize) -> &[Member] {
        self.records.get(record).map_or(&[], |it| it)
    }

    /// The records, enumerations and typedefs that the code uses, by name.
    pub fn types(&self) -> &[(String, Type)] {
        &self.types
    }

    /// Whether the kernel was compiled with `-G`, without which no local variable is known.
    pub fn has_locals(&self) -> bool {
        self.has_locals
    }

    /// The space and the address that a pointer leads to; none if only the host has that memory.
    pub fn follow(&self, pointer: u64) -> Option<(Space, u32)> {
        let address = self.host.device_address(pointer)?;
        let mut spaces = [Space::Shared, Space::Local, Space::Constant, Space::Global].into_iter();
        spaces.find_map(|it| Some((it, address.checked_sub(it.window())?)))
    }

    /// What the kernel moves to and from local memory for lack of registers.
    pub fn spills(&self) -> Spills {
        self.spills
    }
}
