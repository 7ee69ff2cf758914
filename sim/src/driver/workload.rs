//! The kernels of `examples/asm` with made-up data, for comparing engines and for timing them.

use tesla_isa::Config;

use super::{Counts, Device, Launch, LaunchError};

/// The threads in a block of every kernel but the matrix multiply.
const BLOCK: u32 = 128;

/// A kernel, and the size of its problem.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Workload {
    /// A row of tiles of 16 by 16.
    MatrixMultiply {
        /// One for each block.
        tiles: u32,
        /// The products in each sum.
        depth: u32,
    },
    /// Gravity among bodies.
    NBody {
        /// Of 128 bodies each.
        blocks: u32,
        /// The bodies that pull: at most 128.
        sources: u32,
    },
    /// Many short insertion sorts.
    Sort {
        /// Of 128 lists each.
        blocks: u32,
        /// The keys in a list: at most 8.
        keys: u32,
    },
    /// A five-point stencil on so many rows of 128 points.
    Stencil(u32),
    /// The sums of so many pairs.
    VectorAdd(u32),
    /// The lengths of so many Collatz sequences.
    Collatz(u32),
    /// So many pairs of random numbers, through all the special functions.
    BoxMuller(u32),
}

macro_rules! example {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/asm/", $name))
    };
}

impl Workload {
    /// The name of the one benchmark that leaves most SMs idle.
    pub const SPARSE: &str = "one-block";

    /// The benchmarks by name, sized for a GPU. Each takes ten to twenty thousand cycles on `g80`.
    pub fn benchmarks(config: &Config) -> [(&'static str, Self); 5] {
        let sms = config.sms() as u32;
        [
            ("matrix-multiply", Self::MatrixMultiply { tiles: 2 * sms, depth: 32 }),
            ("n-body", Self::NBody { blocks: 4 * sms, sources: 12 }),
            ("sort", Self::Sort { blocks: 3 * sms, keys: 6 }),
            ("stencil", Self::Stencil(3 * sms)),
            (Self::SPARSE, Self::MatrixMultiply { tiles: 1, depth: 64 }),
        ]
    }

    /// Kernels that need so little memory that they keep any number of SMs busy, sized for a GPU.
    pub fn for_scaling(config: &Config) -> [(&'static str, Self); 2] {
        let sms = config.sms() as u32;
        [
            ("n-body", Self::NBody { blocks: 2 * sms, sources: 64 }),
            ("collatz", Self::Collatz(768 * sms)),
        ]
    }

    /// Runs it, and gives the output buffer and what the hardware counted.
    pub fn run(self, device: &mut Device) -> Result<(Vec<u32>, Counts), LaunchError> {
        let coefficients = [2f32, 0.5].map(f32::to_le_bytes);
        let written = device.memory_mut().write_constants(0, coefficients.as_flattened());
        written.expect("the constant bank holds two words");
        let mut buffer = |words: u32, word: fn(u32) -> u32| {
            let memory = device.memory_mut();
            let address = memory.allocate(4 * u64::from(words));
            let address = address
                .map_err(|cause| LaunchError::Memory { kernel: format!("{self:?}"), cause })?;
            (0..words).for_each(|index| memory.store_word(address + 4 * index, word(index)));
            Ok::<_, LaunchError>(address)
        };
        let fraction = |index: u32| ((index % 997 * 7919 % 997 + 1) as f32 / 1000.0).to_bits();
        let key = |index: u32| (index.wrapping_mul(0x9e37_79b9) >> 8).wrapping_pow(3);
        let words = match self {
            Self::MatrixMultiply { tiles, .. } => 256 * tiles,
            Self::NBody { blocks, .. } => 4 * BLOCK * blocks,
            Self::Sort { blocks, keys } => keys * BLOCK * blocks,
            Self::Stencil(rows) => BLOCK * rows,
            Self::VectorAdd(n) | Self::Collatz(n) => n,
            Self::BoxMuller(n) => 2 * n,
        };
        let out = buffer(words, |_| 0)?;
        let linear = |blocks, parameters: &[u32]| Launch::linear(blocks, BLOCK, parameters);
        let (source, launch) = match self {
            Self::MatrixMultiply { tiles, depth } => {
                let (a, b) = (buffer(16 * depth, fraction)?, buffer(16 * tiles * depth, fraction)?);
                let launch = linear(tiles, &[a, b, out, 16, 16 * tiles, depth]);
                (example!("matrix_multiply.s"), Launch { block: [16, 16, 1], ..launch })
            }
            Self::NBody { blocks, sources } => {
                (example!("n_body.s"), linear(blocks, &[buffer(words, fraction)?, out, sources]))
            }
            Self::Sort { blocks, keys } => {
                (example!("insertion_sort.s"), linear(blocks, &[buffer(words, key)?, out, keys]))
            }
            Self::Stencil(rows) => {
                let from = buffer(words + 2 * BLOCK, fraction)?;
                (example!("stencil.s"), linear(rows, &[from, out, BLOCK]))
            }
            Self::VectorAdd(n) => {
                let parameters = [buffer(n, fraction)?, buffer(n, fraction)?, out, n];
                (example!("vector_add.s"), linear(n.div_ceil(BLOCK), &parameters))
            }
            Self::Collatz(n) => {
                let starts = buffer(n, |index| index % 26 + 1)?;
                (example!("collatz.s"), linear(n.div_ceil(BLOCK), &[starts, out, n]))
            }
            Self::BoxMuller(n) => {
                let pairs = buffer(words, fraction)?;
                (example!("box_muller.s"), linear(n.div_ceil(BLOCK), &[pairs, out, n]))
            }
        };
        let kernel = tesla_isa::assemble("example.s", source).expect("the examples assemble");
        let counts = device.launch(&kernel, &launch)?.counts;
        Ok(((0..words).map(|index| device.memory().load_word(out + 4 * index)).collect(), counts))
    }
}
