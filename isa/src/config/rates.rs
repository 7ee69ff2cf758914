//! What a configuration can do at best.

use super::Config;
use crate::pipes::{Pipe, ROW_WORDS};
use crate::{Unit, WARP_SIZE};

/// The multiply-adds of halves that a core's two tensor cores make in a clock.
const TENSOR_PRODUCTS: usize = 128;

/// A peak rate, as a product.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rate {
    /// What is measured.
    pub name: &'static str,
    /// The unit of [`Rate::value`].
    pub unit: &'static str,
    /// The numbers to multiply, each with what it counts. The last is a clock in MHz.
    pub factors: Vec<(usize, &'static str)>,
}

impl Rate {
    /// The rate, in thousands of millions a second.
    pub fn value(&self) -> f64 {
        self.factors.iter().map(|&(factor, _)| factor as f64).product::<f64>() / 1000.0
    }
}

impl Config {
    /// The peak rates of arithmetic and memory.
    pub fn peak_rates(&self) -> Vec<Rate> {
        let on_sms = |name, unit, per_clock: &[_]| Rate {
            name,
            unit,
            factors: [&[(self.sms(), "SMs")], per_clock, &[(self.shader_mhz, "MHz")]].concat(),
        };
        let [sps, sfus] = [Unit::Sp, Unit::Sfu].map(|unit| Pipe::of(unit).lanes_per_sm(self));
        let mut rates = vec![on_sms("multiply-add", "GFLOPS", &[(sps, "SPs"), (2, "FLOP")])];
        if self.has_dual_issue() {
            let flops = (2 * sps + ROW_WORDS, "FLOP (2 an SP, 4 an SFU)");
            rates.push(on_sms("with SFU multiplies", "GFLOPS", &[flops]));
        }
        // A pass over the banks serves at most the threads that coalesce. It takes two clocks, but in
        // the widest load/store unit one.
        let bytes = if self.load_store_lanes == WARP_SIZE { 4 } else { 2 };
        let banks = self.shared_banks.min(if self.warp_coalescing { 32 } else { 16 });
        rates.extend([
            on_sms("special functions", "G/s", &[(sfus, "SFUs")]),
            on_sms("shared memory", "GB/s", &[(banks, "banks"), (bytes, "bytes")]),
            Rate {
                name: "device memory",
                unit: "GB/s",
                factors: vec![
                    (self.partitions, "partitions"),
                    (16, "bytes"),
                    (self.mem_mhz, "MHz"),
                ],
            },
        ]);
        if self.full_multiplier {
            let results = if self.sub_cores { sps } else { sps / 2 };
            rates.push(on_sms("32-bit multiplies", "G/s", &[(results, "results")]));
        }
        if self.fp64 {
            let lanes = Pipe::of(Unit::Fp64).lanes_per_sm(self);
            rates.push(on_sms("double precision", "GFLOPS", &[(lanes, "lanes"), (2, "FLOP")]));
        }
        if self.halves {
            rates.push(on_sms("pairs of halves", "GFLOPS", &[(sps, "SPs"), (4, "FLOP")]));
        }
        if self.dot_products {
            rates.push(on_sms("dp4a", "G/s", &[(sps, "lanes"), (8, "operations")]));
        }
        if self.tensor_cores {
            let halves = self.cores_per_sm * TENSOR_PRODUCTS;
            for (name, products) in
                [("tensor, into halves", halves), ("tensor, into floats", halves / 2)]
            {
                rates.push(on_sms(name, "GFLOPS", &[(products, "products"), (2, "FLOP")]));
            }
            // The pipe's one row of results a clock holds bytes to the rate of halves.
            rates.push(on_sms(
                "tensor, of bytes",
                "G/s",
                &[(halves, "products"), (2, "operations")],
            ));
        }
        rates
    }
}
