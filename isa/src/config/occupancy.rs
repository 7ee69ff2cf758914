//! How many blocks of a kernel an SM holds at once.

use std::fmt;

use super::{Config, SHARED_UNIT};
use crate::{Register, WARP_SIZE};

/// Something that the blocks on an SM share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// Warp slots.
    Warps,
    /// Block slots.
    Blocks,
    /// Registers.
    Registers,
    /// Bytes of shared memory.
    Shared,
}

impl fmt::Display for Resource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Warps => "warp slots",
            Self::Blocks => "block slots",
            Self::Registers => "registers",
            Self::Shared => "bytes of shared memory",
        })
    }
}

/// How a kernel fills an SM.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Blocks that an SM holds at once: at least one.
    pub blocks: usize,
    /// Warps in each.
    pub warps_per_block: usize,
    /// What runs out first.
    pub limit: Resource,
    /// Each resource, what a block takes of it after rounding, and what an SM has.
    pub usage: Vec<(Resource, usize, usize)>,
}

/// Why an SM cannot hold even one block.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DoesNotFit {
    /// The block's size, the first number, is 0 or more than the second.
    #[error("a block has 1 to {1} threads, not {0}")]
    Threads(usize, usize),
    /// A thread cannot name so many registers.
    #[error("a thread has at most {most} registers, not {0}", most = Register::ZERO.0)]
    ThreadRegisters(usize),
    /// The SM is too small.
    #[error(
        "a block of {threads} threads does not fit: it needs {needed} {resource}, and an SM has {available}"
    )]
    Short {
        /// Threads in the block.
        threads: usize,
        /// What is short.
        resource: Resource,
        /// What the block takes, after rounding.
        needed: usize,
        /// What an SM has.
        available: usize,
    },
}

impl Config {
    /// Whether a launch can give shared memory to the L1 cache.
    pub fn has_large_l1(&self) -> bool {
        self.shared_bytes_with(true) < self.shared_bytes
    }

    /// The occupancy of blocks of `threads` threads, with `registers` for each thread and
    /// `shared_bytes` for the block. Registers go to warps in pairs, or with four cores in fours, and are
    /// then rounded up to [`Config::register_unit`]. Shared memory is rounded up to [`SHARED_UNIT`].
    pub fn occupancy(
        &self,
        threads: usize,
        registers: usize,
        shared_bytes: usize,
    ) -> Result<Occupancy, DoesNotFit> {
        self.occupancy_with(threads, registers, shared_bytes, false)
    }

    /// The same, in a launch that may have a large L1 cache, and so less shared memory.
    pub fn occupancy_with(
        &self,
        threads: usize,
        registers: usize,
        shared_bytes: usize,
        large_l1: bool,
    ) -> Result<Occupancy, DoesNotFit> {
        if !(1..=self.block_threads).contains(&threads) {
            return Err(DoesNotFit::Threads(threads, self.block_threads));
        }
        if registers > Register::ZERO.0.into() {
            return Err(DoesNotFit::ThreadRegisters(registers));
        }
        let warps = threads.div_ceil(WARP_SIZE);
        let registers = warps.next_multiple_of(self.cores_per_sm.max(2)) * WARP_SIZE * registers;
        let shared = shared_bytes.checked_next_multiple_of(SHARED_UNIT).unwrap_or(shared_bytes);
        let usage = vec![
            (Resource::Warps, warps, self.warps),
            (Resource::Blocks, 1, self.blocks),
            (Resource::Registers, registers.next_multiple_of(self.register_unit), self.registers),
            (Resource::Shared, shared, self.shared_bytes_with(large_l1)),
        ];
        let (mut blocks, mut limit) = (usize::MAX, Resource::Warps);
        for &(resource, needed, available) in &usage {
            match available.checked_div(needed) {
                Some(0) => return Err(DoesNotFit::Short { threads, resource, needed, available }),
                Some(fit) if fit < blocks => (blocks, limit) = (fit, resource),
                _ => {}
            }
        }
        Ok(Occupancy { blocks, warps_per_block: warps, limit, usage })
    }
}
