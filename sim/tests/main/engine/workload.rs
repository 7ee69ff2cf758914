//! The example kernels with made-up data, for comparing engines and for timing them.

use tesla_sim::driver::{Counts, Device, Launch};

/// A kernel of `examples/asm`, and the size of its problem.
#[derive(Clone, Copy, Debug)]
pub enum Workload {
    /// A row of tiles of 16 by 16, each summed over `depth` products.
    MatrixMultiply {
        tiles: u32,
        depth: u32,
    },
    VectorAdd(u32),
    Collatz(u32),
    BoxMuller(u32),
}

impl Workload {
    /// Runs it, and gives the output buffer and what the hardware counted.
    pub fn run(self, device: &mut Device) -> (Vec<u32>, Counts) {
        macro_rules! example {
            ($name:literal) => {
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/asm/", $name))
            };
        }
        let memory = device.memory_mut();
        memory.write_constants(0, [2f32, 0.5].map(f32::to_le_bytes).as_flattened()).unwrap();
        let mut buffer = |words: u32, word: fn(u32) -> u32| {
            let address = memory.allocate(4 * u64::from(words)).unwrap();
            (0..words).for_each(|index| memory.store_word(address + 4 * index, word(index)));
            address
        };
        let fraction = |index: u32| ((index * 7919 % 997 + 1) as f32 / 1000.0).to_bits();
        let words = match self {
            Self::MatrixMultiply { tiles, .. } => 256 * tiles,
            Self::VectorAdd(n) | Self::Collatz(n) => n,
            Self::BoxMuller(n) => 2 * n,
        };
        let out = buffer(words, |_| 0);
        let linear = |n: u32, parameters: &[u32]| Launch::linear(n.div_ceil(128), 128, parameters);
        let (source, launch) = match self {
            Self::MatrixMultiply { tiles, depth } => {
                let (a, b) = (buffer(16 * depth, fraction), buffer(16 * tiles * depth, fraction));
                let launch = Launch::linear(tiles, 1, &[a, b, out, 16, 16 * tiles, depth]);
                (example!("matrix_multiply.s"), Launch { block: [16, 16, 1], ..launch })
            }
            Self::VectorAdd(n) => {
                let parameters = [buffer(n, fraction), buffer(n, fraction), out, n];
                (example!("vector_add.s"), linear(n, &parameters))
            }
            Self::Collatz(n) => {
                (example!("collatz.s"), linear(n, &[buffer(n, |index| index % 26 + 1), out, n]))
            }
            Self::BoxMuller(n) => {
                (example!("box_muller.s"), linear(n, &[buffer(2 * n, fraction), out, n]))
            }
        };
        let kernel = tesla_isa::assemble("example.s", source).unwrap();
        let counts = device.launch(&kernel, &launch).unwrap().counts;
        ((0..words).map(|index| device.memory().load_word(out + 4 * index)).collect(), counts)
    }
}
