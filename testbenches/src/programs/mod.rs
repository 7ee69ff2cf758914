//! Random programs, and random chips to run them on.
//!
//! The kernels use every operation, width and address space that the chip has, and branch anywhere.
//! Their threads race and read the clock, so only a model in lock-step can tell their results.

mod arithmetic;
mod barriers;
mod chips;
mod exchanges;
mod memory;
mod placement;
mod rays;
mod scene;
mod texture;
mod writer;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_isa::{Config, Kernel, WARP_SIZE};
use tesla_sim::driver::{Device, Launch, MemoryError};

pub use chips::Chip;
pub use scene::Scene;

use crate::random::Random;
use writer::Writer;

/// The bytes of the input buffer, and of the constants, that a kernel reads.
const INPUT_BYTES: u32 = 4096;
/// The bytes of output for each thread: 32 for coalesced accesses, 32 for scattered ones, and 48 for
/// the final registers.
const OUTPUT_BYTES: u32 = 112;
/// The bytes in which a block's threads race. Two more such lie before the first block's, for all
/// blocks' atomics: one for each width.
const ARENA_BYTES: u32 = 256;
/// Far more shader cycles than any of these programs takes.
const WATCHDOG: u64 = 2_000_000;

/// A kernel, its data and its launch, all made from a seed.
#[derive(Clone, Debug)]
pub struct Program {
    /// The seed.
    pub seed: u64,
    /// About how many random statements it has.
    pub length: usize,
    /// Its blocks in x and y, and in z if the chip's grids have depth.
    pub grid: [u32; 3],
    /// Their threads in x, y and z, if the chip has room for as many.
    pub block: [u32; 3],
}

impl Program {
    /// Programs of some thousand cycles: mostly small blocks, and now and then a short one with the
    /// largest, or with many.
    pub fn any() -> impl Strategy<Value = Self> {
        let few = || [1..=3_u32, 1..=2, 1..=2];
        let shape = prop_oneof![
            6 => (0..80_usize, few(), [1..=96_u32, 1..=1, 1..=1]),
            4 => (0..80_usize, few(), [1..=7_u32, 1..=4, 1..=3]),
            1 => (0..24_usize, [1..=3_u32, 1..=1, 1..=1], [1..=32_u32, 1..=32, 1..=16]),
            1 => (0..24_usize, [1..=3_u32, 1..=1, 1..=1], [200..=512_u32, 1..=1, 1..=1]),
            1 => (0..24_usize, [1..=7_u32, 1..=4, 1..=3], [1..=40_u32, 1..=1, 1..=1]),
        ];
        (any::<u64>(), shape).prop_map(|(seed, (length, grid, block))| Self {
            seed,
            length,
            grid,
            block,
        })
    }

    /// Its blocks' threads on this chip.
    fn block_on(&self, config: &Config) -> [u32; 3] {
        let mut block = self.block;
        let threads = |block: [u32; 3]| block.iter().product::<u32>();
        while threads(block) > WARP_SIZE as u32
            && !fits(config, threads(block), writer::REGISTERS, 0)
        {
            block.iter_mut().max().into_iter().for_each(|longest| *longest = longest.div_ceil(2));
        }
        block
    }

    /// Its kernel for this chip.
    pub fn kernel(&self, config: &Config) -> Kernel {
        let threads = self.block_on(config).iter().product();
        Writer::new(config, self.seed, threads).kernel(self.length)
    }

    /// Writes its data into `device`'s memory, runs it, and frees that memory again.
    pub fn run(&self, device: &mut Device) -> TestCaseResult {
        let (kernel, random) = (self.kernel(device.config()), &mut Random::new(self.seed));
        let [x, y, z] = self.grid;
        let grid = [x, y, if device.config().grid_depth { z } else { 1 }];
        let (block, blocks) = (self.block_on(device.config()), grid.iter().product::<u32>());
        let threads = (blocks * block.iter().product::<u32>()).next_multiple_of(16);
        device.memory_mut().write_constants(0, &data(random, INPUT_BYTES))?;
        let (output, arenas) = (threads * OUTPUT_BYTES, (2 + blocks) * ARENA_BYTES);
        let sizes = [INPUT_BYTES, output, arenas, texture::TABLE_BYTES, rays::TREE_BYTES];
        let [input, output, arenas, textures, trees] = sizes.map(|it| buffer(device, random, it));
        let buffers @ [input, _, _, textures, trees] =
            [input?, output?, arenas?, textures?, trees?];
        device.memory_mut().write(trees, &rays::trees(random))?;
        device.memory_mut().write(textures, &texture::table(random, input))?;
        let launch = Launch {
            grid,
            block,
            large_l1: random.one_in(2),
            ..Launch::linear(1, 1, &[&buffers[..], &[threads]].concat())
        };
        device.set_watchdog(WATCHDOG);
        let outcome = device.launch(&kernel, &launch);
        buffers.into_iter().try_for_each(|buffer| device.memory_mut().free(buffer))?;
        outcome.map(drop).map_err(TestCaseError::from)
    }
}

/// Whether a block fits an SM, with `spare` bytes of shared memory beyond its threads' cells.
fn fits(config: &Config, threads: u32, registers: u32, spare: u32) -> bool {
    let shared = (writer::CELL * threads + spare) as usize;
    config.occupancy(threads as usize, registers as usize, shared).is_ok()
}

/// Allocates random data, often far up in memory, so that every address bit is used.
fn buffer(device: &mut Device, random: &mut Random, bytes: u32) -> Result<u32, MemoryError> {
    let memory = device.memory_mut();
    let most = (memory.end() as usize / 4 * 3) >> [0, 4, 12][random.below(3)];
    let filler = memory.allocate(random.below(most + 1) as u64);
    let address = memory.allocate(bytes.into())?;
    filler.into_iter().try_for_each(|filler| memory.free(filler))?;
    memory.write(address, &data(random, bytes))?;
    Ok(address)
}

/// Half the words are floats near 1, on which float arithmetic has something to do.
fn data(random: &mut Random, bytes: u32) -> Vec<u8> {
    let word = |_| match random.bits() as u32 {
        bits if random.one_in(2) => (bits & 0x81ff_ffff | 0x3f00_0000).to_le_bytes(),
        bits => (bits >> random.below(32)).to_le_bytes(),
    };
    (0..bytes / 4).flat_map(word).collect()
}
