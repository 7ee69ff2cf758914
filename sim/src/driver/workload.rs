//! The kernels of `examples/asm` with made-up data, for comparing engines and for timing them.

use tesla_isa::{Config, Instruction, Kernel};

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
    /// Filters, with Fermi's fused multiply-adds and its L1 cache.
    Convolution {
        /// Of four filters each.
        blocks: u32,
        /// The rows that each slides over: at most 32.
        rows: u32,
    },
    /// Matrix products on the tensor cores, each of the last one's result.
    TensorChain {
        /// Of 64 rows of 32 halves each.
        blocks: u32,
        /// The products.
        times: u32,
    },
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

    /// The key of a feature that it needs and a GPU lacks.
    pub fn lack(self, config: &Config) -> Option<&'static str> {
        let code = self.kernel().code;
        code.into_iter().find_map(|word| config.lacks(&Instruction::decode(word).ok()?))
    }

    fn kernel(self) -> Kernel {
        let source = match self {
            Self::MatrixMultiply { .. } => example!("matrix_multiply.s"),
            Self::NBody { .. } => example!("n_body.s"),
            Self::Sort { .. } => example!("insertion_sort.s"),
            Self::Stencil(_) => example!("stencil.s"),
            Self::VectorAdd(_) => example!("vector_add.s"),
            Self::Collatz(_) => example!("collatz.s"),
            Self::BoxMuller(_) => example!("box_muller.s"),
            Self::Convolution { .. } => example!("convolution.s"),
            Self::TensorChain { .. } => example!("tensor_chain.s"),
        };
        tesla_isa::assemble("example.s", source).expect("the examples assemble")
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
            Self::Convolution { blocks, .. } => BLOCK * blocks,
            Self::TensorChain { blocks, .. } => 8 * BLOCK * blocks,
        };
        let out = buffer(words, |_| 0)?;
        let linear = |blocks, parameters: &[u32]| Launch::linear(blocks, BLOCK, parameters);
        let launch = match self {
            Self::MatrixMultiply { tiles, depth } => {
                let (a, b) = (buffer(16 * depth, fraction)?, buffer(16 * tiles * depth, fraction)?);
                let launch = linear(tiles, &[a, b, out, 16, 16 * tiles, depth]);
                Launch { block: [16, 16, 1], ..launch }
            }
            Self::NBody { blocks, sources } => {
                linear(blocks, &[buffer(words, fraction)?, out, sources])
            }
            Self::Sort { blocks, keys } => linear(blocks, &[buffer(words, key)?, out, keys]),
            Self::Stencil(rows) => {
                let from = buffer(words + 2 * BLOCK, fraction)?;
                linear(rows, &[from, out, BLOCK])
            }
            Self::VectorAdd(n) => {
                let parameters = [buffer(n, fraction)?, buffer(n, fraction)?, out, n];
                linear(n.div_ceil(BLOCK), &parameters)
            }
            Self::Collatz(n) => {
                let starts = buffer(n, |index| index % 26 + 1)?;
                linear(n.div_ceil(BLOCK), &[starts, out, n])
            }
            Self::BoxMuller(n) => {
                let pairs = buffer(words, fraction)?;
                linear(n.div_ceil(BLOCK), &[pairs, out, n])
            }
            Self::Convolution { blocks, rows } => {
                let (x, w) = (buffer(32 * 32, fraction)?, buffer(4 * 16 * blocks, fraction)?);
                linear(blocks, &[x, w, out, rows])
            }
            Self::TensorChain { blocks, times } => {
                let a = buffer(words, |index| halves(index, 0x3c00))?;
                // With 32 terms of either sign and about 1/6, a product is as large as its operand.
                let b = buffer(4 * BLOCK, |index| halves(index, 0x3000))?;
                linear(blocks, &[a, b, out, times])
            }
        };
        let counts = device.launch(&self.kernel(), &launch)?.counts;
        Ok(((0..words).map(|index| device.memory().load_word(out + 4 * index)).collect(), counts))
    }
}

/// Two halves with an exponent, whose signs and fractions look random.
fn halves(index: u32, exponent: u32) -> u32 {
    let mixed = (index + 1).wrapping_mul(0x9e37_79b9);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) & 0x83ff_83ff | (exponent * 0x1_0001)
}
