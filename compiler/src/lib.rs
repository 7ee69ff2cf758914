//! The compiler from PTX, and from [shaders](tgsi), to the chip's instruction set.
//!
//! [`Module::link`] parses, and [`Module::compile`] runs these passes, in `pipeline` and `back_end`:
//!
//! | Pass | Does |
//! |---|---|
//! | `plan` | chooses what to inline, and lays out shared memory |
//! | `select` | turns PTX into 32-bit operations, with 64-bit ones as pairs |
//! | `optimise` | folds and prunes, which narrows addresses; resolves generic ones |
//! | `idioms` | for the sanitizer, marks the accesses that expect another thread's |
//! | `polling` | where a warp's threads run apart, lets a loop that waits end its turn |
//! | `threads` | where a warp's threads run apart, makes them wait for each other and take turns |
//! | `expand` | builds multiplication, division, square root and fused multiply-add |
//! | `legalise` | moves operands to where instructions can encode them |
//! | `schedule` | hides latencies within a budget of registers |
//! | `hoist` | keeps frequent parameters and numbers in the registers that are left |
//! | `allocate` | assigns predicates and registers, and spills |
//! | `emit` | guards short branches, makes warps reconverge, links and encodes |
//!
//! Code from a text with `.target debug`, as `-G` makes, keeps the order of its source: it is not
//! scheduled, and its branches stay branches.

mod allocate;
mod back_end;
mod emit;
mod error;
mod expand;
mod features;
mod frame;
pub mod graph;
mod hoist;
mod host;
mod idioms;
mod ir;
mod legalise;
mod module;
mod optimise;
mod pipeline;
mod plan;
mod polling;
mod ptx;
mod schedule;
mod select;
pub mod symbols;
pub mod tgsi;
mod threads;
mod timing;
mod window;

use tesla_isa::{Caching, Config, Register};

pub use error::{Cause, Error, Place};
pub use features::Feature;
pub use frame::Spills;
pub use host::{HOST_POINTER_FAULT, HOST_UPPER_HALVES, HostPointers, Mirror, UpperHalf};
pub use module::{Entry, Export, Interface, Module, Source, Variable};
pub use ptx::{GRID_ID, is_library};
pub use select::MAX_LAYERS;
pub use symbols::Symbols;
pub use window::GENERIC_WINDOWS;

/// The longest PTX text.
pub const MAX_PTX_BYTES: usize = 64 << 20;
/// How deep brackets and operators may nest.
const MAX_NESTING: usize = 64;
/// The lowest register limit under which every kernel compiles.
pub const MIN_REGISTERS: u32 = 8;

/// The `.pragma` that says where each turn of a loop of the source starts.
/// A number follows, which is higher for a loop than for those within it.
pub const TURN_PRAGMA: &str = "tesla_turn ";
/// The `.pragma` that gives a debugger the type of an `extern __shared__` array, which clang's DWARF
/// lacks. The array's name follows, and after a blank that of the type of its elements.
pub const SHARED_PRAGMA: &str = "tesla_shared ";

/// How to compile a kernel. Start from [`Options::default`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The address of each of [`Module::variables`] in its own space. For a constant that is
    /// [`tesla_isa::CONSTANT_BANK_BYTES`] plus its offset in bank 1.
    pub addresses: Vec<u32>,
    /// The most registers for a thread, from [`MIN_REGISTERS`] up. What does not fit is spilled.
    pub max_registers: u32,
    /// Fuse every `fma`, in software if the chip's own multiply-add truncates.
    pub exact_fma: bool,
    /// How a global load that does not say uses the L1 cache, if the chip has one.
    pub caching: Caching,
    /// Local memory for the frames of recursive calls. A kernel without recursion gets none.
    pub stack_bytes: u32,
    /// The chip. What needs hardware that it lacks is refused. The default is `mini`.
    pub config: Config,
    /// Where the launch may come upon the host's addresses.
    pub host: HostPointers,
    /// Whether accesses look out for those.
    pub upper_half: UpperHalf,
    /// To compile for the sanitizer: how many of the module's texts are the program's. Libraries follow.
    pub sanitized_texts: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        let max_registers = Register::ZERO.0.into();
        Self {
            addresses: Vec::new(),
            max_registers,
            exact_fma: false,
            caching: Caching::All,
            stack_bytes: 4096,
            config: Config::mini(),
            host: HostPointers::default(),
            upper_half: UpperHalf::Ignored,
            sanitized_texts: None,
        }
    }
}
