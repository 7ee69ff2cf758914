//! A launch's shape, and how it is laid out in memory.

use tesla_isa::config::MAX_LOCAL_BYTES;
use tesla_isa::host::LaunchValues;
use tesla_isa::{CONSTANT_BANK_BYTES, Config, Kernel, NO_JOIN, PARAMETER_BYTES, WARP_SIZE};
use tesla_model::paging::map_what_is_used;

use super::{LaunchError, Memory};

/// The least that a warp's local memory takes, and its alignment.
const LOCAL_UNIT: u64 = 512;

/// What a kernel runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Blocks in x, y and z. Tesla's grids have two dimensions, so z must be 1.
    pub grid: [u32; 3],
    /// A block's threads in x, y and z.
    pub block: [u32; 3],
    /// Shared memory for each block, after the kernel's own.
    pub dynamic_shared_bytes: u32,
    /// The start of constant bank 0: each parameter at its offset.
    pub parameters: Vec<u8>,
}

impl Default for Launch {
    /// One thread.
    fn default() -> Self {
        Self::linear(1, 1, &[])
    }
}

impl Launch {
    /// The most blocks along each axis.
    pub const LARGEST_GRID: [u32; 3] = [65535, 65535, 1];

    /// The most threads along each axis.
    pub fn largest_block(config: &Config) -> [u32; 3] {
        [config.block_threads as u32, config.block_threads as u32, 64]
    }

    /// A row of `blocks`, each a row of `threads`, for a kernel whose parameters are words.
    pub fn linear(blocks: u32, threads: u32, parameters: &[u32]) -> Self {
        let parameters = parameters.iter().flat_map(|word| word.to_le_bytes()).collect();
        Self { grid: [blocks, 1, 1], block: [threads, 1, 1], dynamic_shared_bytes: 0, parameters }
    }

    /// The blocks that an SM holds at once, or why the launch would be refused. It needs no device.
    pub fn blocks_per_sm(&self, kernel: &Kernel, config: &Config) -> Result<u32, LaunchError> {
        let (threads, shared_bytes) = (self.check(kernel, config)?, self.shared_bytes(kernel));
        match config.occupancy(threads as usize, kernel.registers as usize, shared_bytes as usize) {
            Ok(occupancy) => Ok(occupancy.blocks as u32),
            Err(cause) => Err(LaunchError::DoesNotFit {
                kernel: kernel.name.clone(),
                cause: cause.to_string(),
            }),
        }
    }

    pub(super) fn shared_bytes(&self, kernel: &Kernel) -> u32 {
        kernel.shared_bytes.saturating_add(self.dynamic_shared_bytes)
    }

    /// Refuses what is beyond the chip's limits, and gives the threads in a block.
    pub(super) fn check(&self, kernel: &Kernel, config: &Config) -> Result<u32, LaunchError> {
        let shape = |cause| LaunchError::Shape { kernel: kernel.name.clone(), cause };
        let sides = [
            ("grid", self.grid, Self::LARGEST_GRID),
            ("block", self.block, Self::largest_block(config)),
        ];
        for (what, sizes, limits) in sides {
            for ((axis, size), limit) in "xyz".chars().zip(sizes).zip(limits) {
                if !(1..=limit).contains(&size) {
                    let allowed = if limit == 1 { "1".into() } else { format!("1 to {limit}") };
                    let cause = format!("the {what}'s {axis} is {size}, and must be {allowed}");
                    return Err(shape(cause));
                }
            }
        }
        let threads: u32 = self.block.iter().product();
        let limit = config.block_threads;
        if threads as usize > limit {
            let cause = format!("a block has {threads} threads, and the limit is {limit}");
            return Err(shape(cause));
        }

        let ends = kernel.parameters.iter().map(|p| p.offset as usize + p.bytes as usize);
        let (given, wanted) = (self.parameters.len(), ends.max().unwrap_or(0));
        if given < wanted {
            return Err(shape(format!("it takes {wanted} bytes of parameters, and got {given}")));
        }
        let literal_words = (CONSTANT_BANK_BYTES - PARAMETER_BYTES) as usize / 4;
        let sizes = [
            ("bytes of parameters", given, PARAMETER_BYTES as usize),
            ("literals", kernel.literals.len(), literal_words),
            ("instructions", kernel.code.len(), NO_JOIN as usize - 1),
            ("bytes of local memory for each thread", kernel.local_bytes as usize, MAX_LOCAL_BYTES),
        ];
        match sizes.into_iter().find(|(_, size, limit)| size > limit) {
            None => Ok(threads),
            Some((what, size, limit)) => Err(LaunchError::DoesNotFit {
                kernel: kernel.name.clone(),
                cause: format!("it has {size} {what}, and the limit is {limit}"),
            }),
        }
    }

    /// Puts the code, parameters, literals and page tables of a checked launch in memory.
    pub(super) fn load(
        &self,
        kernel: &Kernel,
        config: &Config,
        memory: &mut Memory,
    ) -> Result<LaunchValues, LaunchError> {
        let code: Vec<u8> = kernel.code.iter().flat_map(|word| word.to_le_bytes()).collect();
        let placed = place(kernel, &code, config, memory)?;
        let mut bank = self.parameters.clone();
        bank.resize(PARAMETER_BYTES as usize, 0);
        bank.extend(kernel.literals.iter().flat_map(|word| word.to_le_bytes()));
        memory.store(Memory::CONSTANT_BASE, &bank);
        Ok(LaunchValues {
            grid_x: self.grid[0],
            grid_y: self.grid[1],
            block_x: self.block[0],
            block_y: self.block[1],
            block_z: self.block[2],
            shared_bytes: self.shared_bytes(kernel),
            ..placed
        })
    }
}

/// Puts `code`, local memory and the page tables above all allocations, so that no global store can
/// reach them. Gives a launch of one thread.
pub(super) fn place(
    kernel: &Kernel,
    code: &[u8],
    config: &Config,
    memory: &mut Memory,
) -> Result<LaunchValues, LaunchError> {
    // With room to spare, since an SM may fetch the word after the last.
    let code_bytes = (code.len() as u64 + 1).next_multiple_of(LOCAL_UNIT);
    let warp_bytes = u64::from(kernel.local_bytes).next_multiple_of(4) * WARP_SIZE as u64;
    let stride = warp_bytes.next_power_of_two().max(LOCAL_UNIT);
    let slots = if warp_bytes == 0 { 0 } else { config.sms() * config.warps };
    let no_room = |cause| LaunchError::Memory { kernel: kernel.name.clone(), cause };
    let code_base =
        memory.above_allocations(code_bytes + stride * slots as u64).map_err(no_room)?;
    let page_directory =
        if config.paging { map_what_is_used(memory, code_base).map_err(no_room)? } else { 0 };
    memory.store(code_base, code);

    let local_base = code_base + code_bytes as u32;
    let bounds = memory.begin_launch(local_base);
    Ok(LaunchValues {
        code_base,
        code_length: kernel.code.len() as u32,
        constant_base: Memory::CONSTANT_BASE,
        local_base,
        local_bytes: kernel.local_bytes,
        local_shift: stride.ilog2(),
        memory_base: bounds.start,
        memory_limit: bounds.end,
        grid_x: 1,
        grid_y: 1,
        block_x: 1,
        block_y: 1,
        block_z: 1,
        registers: kernel.registers,
        shared_bytes: 0,
        page_directory,
        commands: None,
    })
}

/// The x, y and z of a block's thread with this index. Threads count x first.
pub(super) fn thread_coordinates(values: &LaunchValues, index: u32) -> [u32; 3] {
    let row = index / values.block_x;
    [index % values.block_x, row % values.block_y, row / values.block_y]
}
