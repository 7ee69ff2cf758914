//! A launch's shape, and how it is laid out in memory.

use tesla_isa::config::MAX_LOCAL_BYTES;
use tesla_isa::host::LaunchValues;
use tesla_isa::{CONSTANT_BANK_BYTES, Config, Kernel, NO_JOIN, PARAMETER_BYTES, WARP_SIZE};
use tesla_model::paging::map_what_is_used;

use super::chip::Loaded;
use super::{LaunchError, Memory};

/// The least that a warp's local memory takes, and its alignment.
const LOCAL_UNIT: u64 = 512;

/// What a kernel runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Blocks in x, y and z. Without `grid_depth`, z must be 1.
    pub grid: [u32; 3],
    /// A block's threads in x, y and z.
    pub block: [u32; 3],
    /// Shared memory for each block, after the kernel's own.
    pub dynamic_shared_bytes: u32,
    /// Give the L1 cache a part of shared memory, if the chip can and a block fits in the rest.
    pub large_l1: bool,
    /// The start of constant bank 0: each parameter at its offset.
    pub parameters: Vec<u8>,
}

/// One of several launches that are to run at once.
#[derive(Clone, Copy, Debug)]
pub struct Concurrent<'a> {
    /// The kernel.
    pub kernel: &'a Kernel,
    /// What it runs on.
    pub launch: &'a Launch,
    /// The start of its own constant bank 1. What does not fit the bank is left out.
    pub constants: &'a [u8],
}

impl Default for Launch {
    /// One thread.
    fn default() -> Self {
        Self::linear(1, 1, &[])
    }
}

impl Launch {
    /// The most blocks along each axis.
    pub fn largest_grid(config: &Config) -> [u32; 3] {
        [65535, 65535, if config.grid_depth { 65535 } else { 1 }]
    }

    /// The most threads along each axis.
    pub fn largest_block(config: &Config) -> [u32; 3] {
        [config.block_threads as u32, config.block_threads as u32, 64]
    }

    /// A row of `blocks`, each a row of `threads`, for a kernel whose parameters are words.
    pub fn linear(blocks: u32, threads: u32, parameters: &[u32]) -> Self {
        let parameters = parameters.iter().flat_map(|word| word.to_le_bytes()).collect();
        let (grid, block) = ([blocks, 1, 1], [threads, 1, 1]);
        Self { grid, block, dynamic_shared_bytes: 0, large_l1: false, parameters }
    }

    /// The blocks that an SM holds at once, or why the launch would be refused. It needs no device.
    pub fn blocks_per_sm(&self, kernel: &Kernel, config: &Config) -> Result<u32, LaunchError> {
        Ok(self.fit(kernel, config)?.0)
    }

    /// The same, and whether the launch gets a large L1 cache. One that is meant for a later chip
    /// is told so.
    fn fit(&self, kernel: &Kernel, config: &Config) -> Result<(u32, bool), LaunchError> {
        self.try_fit(kernel, config).map_err(|mut error| {
            let fits = |chip: Config| self.try_fit(kernel, &chip).is_ok();
            let mut generations = ["gt200", "gf100", "tu102"].into_iter();
            let first = generations.find(|&name| Config::preset(name).is_some_and(fits));
            let is_later = |chip: Config| chip.capability() / 10 > config.capability() / 10;
            if let LaunchError::Shape { cause, .. } | LaunchError::DoesNotFit { cause, .. } =
                &mut error
                && let Some(name) = first.filter(|&name| Config::preset(name).is_some_and(is_later))
            {
                *cause += &format!("; use `--gpu {name}`");
            }
            error
        })
    }

    fn try_fit(&self, kernel: &Kernel, config: &Config) -> Result<(u32, bool), LaunchError> {
        let (threads, shared) = (self.check(kernel, config)?, self.shared_bytes(kernel) as usize);
        let occupancy = |large_l1| {
            config.occupancy_with(threads as usize, kernel.registers as usize, shared, large_l1)
        };
        let large_l1 = self.large_l1 && config.has_large_l1() && occupancy(true).is_ok();
        match occupancy(large_l1) {
            Ok(occupancy) => Ok((occupancy.blocks as u32, large_l1)),
            Err(cause) => Err(LaunchError::DoesNotFit {
                kernel: kernel.name.clone(),
                cause: cause.to_string(),
            }),
        }
    }

    fn shared_bytes(&self, kernel: &Kernel) -> u32 {
        kernel.shared_bytes.saturating_add(self.dynamic_shared_bytes)
    }

    /// Refuses what is beyond the chip's limits, and gives the threads in a block.
    fn check(&self, kernel: &Kernel, config: &Config) -> Result<u32, LaunchError> {
        let shape = |cause| LaunchError::Shape { kernel: kernel.name.clone(), cause };
        let sides = [
            ("grid", self.grid, Self::largest_grid(config)),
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
}

/// Checks launches, and puts their code, constants and page tables in memory.
///
/// The first has the constant banks that every launch has alone, and the others' follow the code. An SM
/// runs one of them at a time, so they share local memory, laid out for the one that needs most.
pub(super) fn load(
    group: &[Concurrent],
    config: &Config,
    memory: &mut Memory,
) -> Result<Vec<Loaded>, LaunchError> {
    let fits = group.iter().map(|it| it.launch.fit(it.kernel, config));
    let fits = fits.collect::<Result<Vec<_>, _>>()?;
    let (mut image, mut entries) = (vec![], vec![]);
    for Concurrent { kernel, .. } in group {
        image.resize(image.len().next_multiple_of(LOCAL_UNIT as usize), 0);
        entries.push(image.len() as u32);
        image.extend(kernel.code.iter().flat_map(|word| word.to_le_bytes()));
    }
    let banks = image.len().next_multiple_of(LOCAL_UNIT as usize) as u32;
    let bank_pair = |index: usize| banks + (index as u32 - 1) * 2 * CONSTANT_BANK_BYTES;
    if group.len() > 1 {
        image.resize(bank_pair(group.len()) as usize, 0);
    }
    let hungriest = group.iter().map(|it| it.kernel).max_by_key(|kernel| kernel.local_bytes);
    let placed = place(hungriest.expect("a group has a launch"), &image, config, memory)?;

    let mut loaded = vec![];
    for (index, &Concurrent { kernel, launch, constants }) in group.iter().enumerate() {
        let constant_base =
            if index == 0 { placed.constant_base } else { placed.code_base + bank_pair(index) };
        let mut bank = launch.parameters.clone();
        bank.resize(PARAMETER_BYTES as usize, 0);
        bank.extend(kernel.literals.iter().flat_map(|word| word.to_le_bytes()));
        memory.store(constant_base, &bank);
        let constants = &constants[..constants.len().min(CONSTANT_BANK_BYTES as usize)];
        memory.store(constant_base + CONSTANT_BANK_BYTES, constants);

        let ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]) = (launch.grid, launch.block);
        let (blocks_per_sm, large_l1) = fits[index];
        let values = LaunchValues {
            code_base: placed.code_base + entries[index],
            code_length: kernel.code.len() as u32,
            constant_base,
            local_bytes: kernel.local_bytes,
            grid_x,
            grid_y,
            grid_z,
            block_x,
            block_y,
            block_z,
            registers: kernel.registers,
            shared_bytes: launch.shared_bytes(kernel),
            large_l1: large_l1.into(),
            ..placed
        };
        loaded.push(Loaded { kernel: kernel.clone(), values, blocks_per_sm });
    }
    Ok(loaded)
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
        grid_z: 1,
        block_x: 1,
        block_y: 1,
        block_z: 1,
        registers: kernel.registers,
        shared_bytes: 0,
        page_directory,
        large_l1: 0,
        commands: None,
    })
}

/// The x, y and z of a block's thread with this index. Threads count x first.
pub(super) fn thread_coordinates(values: &LaunchValues, index: u32) -> [u32; 3] {
    let row = index / values.block_x;
    [index % values.block_x, row % values.block_y, row / values.block_y]
}
