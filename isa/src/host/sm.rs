//! What an SM is told about a launch, and what it can be asked.

use crate::Config;
use crate::choices::named;

/// Calls `$callback!` with the launch registers: `Name "name" "meaning",` by index.
#[doc(hidden)]
#[macro_export]
macro_rules! launch_registers {
    ($callback:ident) => { $callback! {
        /// A 32-bit register that describes a launch. Every SM gets a copy.
        LaunchRegister {
            #[default] CodeBase "code_base" "The address of the first instruction; a multiple of 256.",
            CodeLength "code_length" "The number of instructions.",
            ConstantBase "constant_base" "The address of both constant banks; a multiple of 256.",
            LocalBase "local_base" "The address of local memory; a multiple of 512.",
            LocalBytes "local_bytes" "Local memory for each thread.",
            LocalShift "local_shift" "Warp slot `sm * warps + warp` has its local memory at `local_base + (slot << local_shift)`, with word `w` of lane `l` a further `128 * w + 4 * l` up. At least 9.",
            MemoryBase "memory_base" "The lowest address that global accesses may use; a multiple of 16.",
            MemoryLimit "memory_limit" "The first address past those; a multiple of 16.",
            GridX "grid_x" "Blocks in x: 1 to 65,535.",
            GridY "grid_y" "Blocks in y: 1 to 65,535.",
            BlockX "block_x" "Threads in x: 1 to `block_threads`.",
            BlockY "block_y" "Threads in y: 1 to `block_threads`.",
            BlockZ "block_z" "Threads in z: 1 to 64.",
            Registers "registers" "Registers for each thread: at most 127.",
            SharedBytes "shared_bytes" "Shared memory for each block.",
            PageDirectory "page_directory" "The physical address of the page directory; a multiple of 32. With 0, or on a chip without `paging`, every address is physical.",
            CommandBase "command_base" "The address of the command buffer; a multiple of 32.",
            CommandWords "command_words" "Its length in words.",
            GridZ "grid_z" "Blocks in z: 1 to 65,535. A chip without `grid_depth` takes it as 1.",
            LargeL1 "large_l1" "1 gives the L1 cache `l1_shared_bytes` of the shared memory, or else 0.",
        }
    } };
}
launch_registers!(named);

impl LaunchRegister {
    /// Those that a chip has: all up to the last that it uses.
    pub fn of(config: &Config) -> &'static [Self] {
        if config.grid_depth || config.has_large_l1() {
            Self::ALL
        } else if config.has_graphics() {
            &Self::ALL[..Self::GridZ as usize]
        } else {
            &Self::ALL[..Self::CommandBase as usize]
        }
    }

    /// Whether it describes a command buffer, and so means nothing to a kernel.
    pub const fn is_for_commands(self) -> bool {
        matches!(self, Self::CommandBase | Self::CommandWords)
    }
}

/// Calls `$callback!` with the kinds of fault, by code.
#[doc(hidden)]
#[macro_export]
macro_rules! faults {
    ($callback:ident) => { $callback! {
        /// Why a launch stopped.
        Fault {
            #[default] None "none" "no fault",
            IllegalInstruction "illegal_instruction" "illegal instruction, or a register that the kernel was not given",
            BadPc "bad_pc" "execution ran past the end of the code",
            StackOverflow "stack_overflow" "control stack overflow",
            Trap "trap" "trap",
            Misaligned "misaligned" "misaligned address",
            GlobalAddress "global_address" "address outside the mapped memory",
            SharedAddress "shared_address" "address outside the block's shared memory",
            LocalAddress "local_address" "address outside the thread's local memory",
            ConstantAddress "constant_address" "address outside constant memory",
            DoesNotFit "does_not_fit" "a block does not fit on an SM",
            Bus "bus" "the memory answered with an error",
            Stopped "stopped" "stopped by the host",
            Unmapped "unmapped" "address in a page that is not mapped",
            BadCommand "bad_command" "a command that the graphics pipeline does not have",
            BadTree "bad_tree" "a damaged tree: a ray goes too deep, or visits too many records",
        }
    } };
}
faults!(named);

/// Calls `$callback!` with what a warp can wait for, by code.
#[doc(hidden)]
#[macro_export]
macro_rules! waits {
    ($callback:ident) => {
        $callback! {
            /// Why a warp does not issue.
            Wait {
                #[default] Free "free" "nothing: the slot is empty",
                Turn "turn" "its turn to issue",
                Unit "unit" "a busy unit",
                Result "result" "an arithmetic result",
                Memory "memory" "a memory access",
                Fetch "fetch" "its next instruction",
                Miss "miss" "the instruction or constant cache",
                Barrier "barrier" "a barrier",
                Drain "drain" "its last instructions, having exited",
            }
        }
    };
}
waits!(named);

named! {
    /// One of an SM's 32-bit event counters. A launch starts by clearing them.
    Counter {
        #[default] WarpInstructions "warp_instructions" "Instructions issued.",
        DualIssues "dual_issues" "Multiplies that went to the SFUs.",
        DivergentBranches "divergent_branches" "Branches that split a warp.",
        GlobalLoadTransactions "global_load_transactions" "Memory transactions of global loads.",
        GlobalStoreTransactions "global_store_transactions" "Memory transactions of global stores.",
        LocalLoadTransactions "local_load_transactions" "Memory transactions of local loads.",
        LocalStoreTransactions "local_store_transactions" "Memory transactions of local stores.",
        SharedConflictReplays "shared_conflict_replays" "Passes over shared memory after a half-warp's first.",
        RegisterBankConflicts "register_bank_conflicts" "Clocks in which a register read or write lost its bank.",
        InstructionCacheHits "instruction_cache_hits" "Fetches that hit.",
        InstructionCacheMisses "instruction_cache_misses" "Lines filled.",
        ConstantCacheHits "constant_cache_hits" "Constant operands, and quarter-warps of constant loads, that hit.",
        ConstantCacheMisses "constant_cache_misses" "Lines filled.",
        ActiveSlots "active_slots" "Issue slots (two clocks each, or one with `sub_cores`) in which a core held a warp.",
        StallUnit "stall_unit" "Active slots with no issue, in which a warp waited for a busy unit.",
        StallResult "stall_result" "Of the rest, those in which one waited for an arithmetic result.",
        StallFetch "stall_fetch" "Of the rest, those in which one waited for its next instruction.",
        StallMemory "stall_memory" "Of the rest, those in which one waited for a memory access.",
        StallMiss "stall_miss" "Of the rest, those in which one waited for a cache.",
        StallBarrier "stall_barrier" "Of the rest, those in which one waited at a barrier.",
        ThreadInstructions "thread_instructions" "The sum over issued instructions of the threads that took part.",
        WarpSlots "warp_slots" "The sum over active slots of the warps that the core held.",
        GlobalAtomicTransactions "global_atomic_transactions" "Memory transactions of global atomics.",
        TextureRequests "texture_requests" "Groups of up to eight threads sent to the texture unit.",
        Fp64Instructions "fp64_instructions" "Instructions issued to the double-precision unit.",
        L1Hits "l1_hits" "Transactions of loads whose line was in the L1 cache, or on its way.",
        L1Misses "l1_misses" "Lines filled.",
        TensorInstructions "tensor_instructions" "Instructions issued to the tensor cores.",
        TensorClocks "tensor_clocks" "The sum over the cores of the clocks in which their tensor cores worked.",
        Rays "rays" "Rays traced.",
        RayNodes "ray_nodes" "Nodes whose boxes a ray was tested against.",
        RayTriangles "ray_triangles" "Triangles that a ray was tested against.",
    }
}

impl Counter {
    /// Those that a host has to read: all up to the last that can be other than 0.
    pub fn of(config: &Config) -> &'static [Self] {
        let last = if config.rt_core {
            Self::RayTriangles
        } else if config.tensor_cores {
            Self::TensorClocks
        } else if config.l1_bytes > 0 {
            Self::L1Misses
        } else {
            Self::Fp64Instructions
        };
        &Self::ALL[..=last as usize]
    }
}

/// A 32-bit register of an SM that the host can read at any time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SmRegister {
    /// An event counter.
    Counter(Counter),
    /// The [`Fault`] that stopped the SM.
    FaultKind,
    /// The instruction that caused it.
    FaultPc,
    /// The address that caused it, in its own space.
    FaultAddress,
    /// The lowest thread that caused it, counted through its block. The high half has that block's z.
    FaultThread,
    /// That thread's block: x in the low half, y in the high.
    FaultBlock,
    /// Which of the launches that run together the SM has, or had last.
    Kernel,
    /// A warp slot's [`WarpStatus`].
    WarpStatus(u8),
    /// Its next instruction.
    WarpPc(u8),
    /// Its active threads.
    WarpMask(u8),
    /// Its block: x in the low half, y in the high.
    WarpBlock(u8),
}

impl SmRegister {
    /// Its place among the SM's 256 registers: eight pages of 32. Unused places read as zero.
    /// The warp slots from 32 on have half pages: the two of page 1, and the two of page 3.
    pub const fn index(self) -> u8 {
        let (page, item) = match self {
            Self::Counter(counter) => (0, counter as u8),
            Self::FaultKind => (2, 0),
            Self::FaultPc => (2, 1),
            Self::FaultAddress => (2, 2),
            Self::FaultThread => (2, 3),
            Self::FaultBlock => (2, 4),
            Self::Kernel => (2, 5),
            Self::WarpStatus(warp @ 32..) => (1, warp - 32),
            Self::WarpPc(warp @ 32..) => (1, warp - 16),
            Self::WarpMask(warp @ 32..) => (3, warp - 32),
            Self::WarpBlock(warp @ 32..) => (3, warp - 16),
            Self::WarpStatus(warp) => (4, warp),
            Self::WarpPc(warp) => (5, warp),
            Self::WarpMask(warp) => (6, warp),
            Self::WarpBlock(warp) => (7, warp),
        };
        page * 32 + item
    }
}

/// What [`SmRegister::WarpStatus`] holds: `wait` in bits 7 to 0, `rank` in bits 15 to 8, `z` in the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WarpStatus {
    /// What the warp waits for.
    pub wait: Wait,
    /// Which warp of its block it is.
    pub rank: u8,
    /// That block's z.
    pub z: u16,
}

impl WarpStatus {
    /// The status in a register's value.
    pub fn from_word(word: u32) -> Option<Self> {
        let wait = *Wait::ALL.get(word as usize & 0xff)?;
        Some(Self { wait, rank: (word >> 8) as u8, z: (word >> 16) as u16 })
    }
}
