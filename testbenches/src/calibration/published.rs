//! The published figures of the real chips, and how each is read from a microbenchmark.

use tesla_isa::Config;

use Basis::{Fitted, Predicted, Set};
use Reading::{At, Only, Step};
use Standing::{Confirmed, Provisional};

pub const KB: u64 = 1 << 10;
pub const MB: u64 = 1 << 20;

/// What part a published figure had in making the design. Whoever tunes anything to a predicted one
/// must mark it as fitted.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// None: the measured figure follows from other choices.
    Predicted,
    /// Something was tuned until the measured figure came near it.
    Fitted,
    /// It is an input: a pipeline's length, a size, a rule, or a number of units times their clock.
    Set,
}

/// Whether a figure was checked against its source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Confirmed,
    Provisional,
}

/// How a figure follows from a benchmark's results.
#[derive(Clone, Copy)]
pub enum Reading {
    /// Its one value.
    Only,
    /// A sweep's value at this size.
    At(u64),
    /// The last size of a sweep, in the figure's unit, before the step between these two.
    Step(u64, u64),
}

pub struct Figure {
    pub what: &'static str,
    pub unit: &'static str,
    pub published: f64,
    pub source: &'static str,
    pub basis: Basis,
    pub standing: Standing,
    pub benchmark: &'static str,
    pub reading: Reading,
}

const GUIDE: &str = "CUDA Programming Guide 4.2";
const PAPADOPOULOU: &str = "Papadopoulou et al. 2009";
const WONG: &str = "Wong et al. 2010";
const CUDABMK: &str = "cudabmk";
const VOLKOV: &str = "Volkov and Demmel 2008";
const LINDHOLM: &str = "Lindholm et al. 2008";
const REVIEWS: &str = "launch reviews";
const GPGPU_SIM: &str = "GPGPU-Sim's Quadro model";
const GPGPU_SIM_480: &str = "GPGPU-Sim's GTX 480 model";
const CLPEAK: &str = "clpeak";
const VOLKOV_2016: &str = "Volkov 2016";
const TURING: &str = "NVIDIA's Turing paper";
const GPGPU_SIM_2060: &str = "GPGPU-Sim's RTX 2060 model";
const MESA: &str = "Mesa's latency table";
const RTX_2070: &str = "RTX 2070 microbenchmarks";
const HUERTA: &str = "Huerta et al. 2025";
const RECALLED: &str = "from memory";

macro_rules! figures {
    ($($basis:ident $standing:ident $what:literal $published:literal $unit:literal $source:ident
        $benchmark:literal $reading:expr;)*) => {
        &[$(Figure {
            what: $what,
            unit: $unit,
            published: $published as f64,
            source: $source,
            basis: $basis,
            standing: $standing,
            benchmark: $benchmark,
            reading: $reading,
        }),*]
    };
}

const GT200: &[Figure] = figures! {
    Set Confirmed "Integer add, latency" 24 "clocks" PAPADOPOULOU "iadd" Only;
    Set Confirmed "FP32 add, latency" 24 "clocks" PAPADOPOULOU "fadd" Only;
    Set Confirmed "rsqrt, latency" 28 "clocks" PAPADOPOULOU "rsqrt" Only;
    Set Confirmed "log2, latency" 28 "clocks" PAPADOPOULOU "log2" Only;
    Set Confirmed "FP64 multiply-add, latency" 48 "clocks" PAPADOPOULOU "dfma" Only;
    Predicted Confirmed "32-bit multiply, latency" 96 "clocks" PAPADOPOULOU "imul" Only;
    Fitted Confirmed "Global load, latency" 441 "clocks" PAPADOPOULOU "global" Only;
    Set Confirmed "Integer add, rate" 8 "per clock" PAPADOPOULOU "iadd-rate" Only;
    Set Confirmed "FP32 add, rate" 8 "per clock" PAPADOPOULOU "fadd-rate" Only;
    Set Confirmed "rsqrt, rate" 2 "per clock" PAPADOPOULOU "rsqrt-rate" Only;
    Set Confirmed "log2, rate" 2 "per clock" PAPADOPOULOU "log2-rate" Only;
    Set Confirmed "FP64 multiply-add, rate" 1 "per clock" PAPADOPOULOU "dfma-rate" Only;
    Set Confirmed "32-bit multiply, rate" 2 "per clock" PAPADOPOULOU "imul-rate" Only;
    Set Confirmed "Multiply-add peak" 622 "GFLOPS" REVIEWS "mad" Only;
    Set Confirmed "Peak with SFU multiplies" 933 "GFLOPS" REVIEWS "mad-mul" Only;
    Set Confirmed "Permuted half-warp load" 1 "transactions" GUIDE "permutation" Only;
    Set Confirmed "Instruction L1, size" 4 "KB" GPGPU_SIM "instruction" Step(2 * KB, 6 * KB);
    Set Confirmed "Texture L1, size" 5 "KB" GPGPU_SIM "texture" Step(2 * KB, 32 * KB);
    Set Confirmed "Texture L2, size" 256 "KB" GPGPU_SIM "texture" Step(32 * KB, 512 * KB);
    Set Confirmed "TLB L1, reach" 8 "MB" CUDABMK "tlb" Step(4 * MB, 16 * MB);

    Set Provisional "FP32 multiply-add, latency" 24 "clocks" WONG "fmad" Only;
    Set Provisional "24-bit multiply, latency" 24 "clocks" WONG "mul24" Only;
    Predicted Provisional "sin, latency" 40 "clocks" WONG "sin" Only;
    Predicted Provisional "exp2, latency" 48 "clocks" WONG "exp2" Only;
    Predicted Provisional "sqrt, latency" 56 "clocks" WONG "sqrt" Only;
    Predicted Provisional "FP32 divide, latency" 137 "clocks" WONG "fdiv" Only;
    Predicted Provisional "Unsigned divide, latency" 608 "clocks" WONG "udiv" Only;
    Set Provisional "FP32 multiply-add, rate" 7.9 "per clock" WONG "fmad-rate" Only;
    Predicted Provisional "FP32 multiply, rate" 11.2 "per clock" WONG "fmul-rate" Only;
    Fitted Provisional "Shared load, latency" 38 "clocks" WONG "shared" Only;
    Predicted Provisional "Barrier of one warp" 20 "clocks" WONG "barrier" Only;
    // The published 8, 81 and 220, with the 48 clocks of a hop's two dependent instructions.
    Predicted Provisional "Constant L1, a hop" 56 "clocks" WONG "constant" At(KB);
    Fitted Provisional "Constant L2, a hop" 129 "clocks" WONG "constant" At(4 * KB);
    Fitted Provisional "Constant L3, a hop" 268 "clocks" WONG "constant" At(16 * KB);
    Set Provisional "Constant L1, size" 2 "KB" WONG "constant" Step(KB, 4 * KB);
    Set Provisional "Constant L2, size" 8 "KB" WONG "constant" Step(4 * KB, 16 * KB);
    Set Provisional "Constant L3, size" 32 "KB" WONG "constant" Step(16 * KB, 48 * KB);
    Set Provisional "Instruction L2, size" 8 "KB" WONG "instruction" Step(6 * KB, 24 * KB);
    Set Provisional "Instruction L3, size" 32 "KB" WONG "instruction" Step(24 * KB, 48 * KB);
    Fitted Provisional "Texture L1, latency" 261 "clocks" WONG "texture" At(2 * KB);
    Fitted Provisional "Texture L2, latency" 371 "clocks" WONG "texture" At(32 * KB);
    Fitted Provisional "Texture miss, latency" 499 "clocks" WONG "texture" At(512 * KB);
    Fitted Provisional "TLB L2, latency" 487 "clocks" WONG "tlb" At(16 * MB);
    Fitted Provisional "TLB miss, latency" 699 "clocks" WONG "tlb" At(64 * MB);
    Set Provisional "TLB L2, reach" 32 "MB" WONG "tlb" Step(16 * MB, 64 * MB);
    Fitted Provisional "Copy" 127 "GB/s" VOLKOV "copy" Only;
};

const G80: &[Figure] = figures! {
    Set Confirmed "FP32 add, rate" 8 "per clock" GUIDE "fadd-rate" Only;
    Set Confirmed "rsqrt, rate" 2 "per clock" GUIDE "rsqrt-rate" Only;
    Set Confirmed "Multiply-add peak" 345.6 "GFLOPS" LINDHOLM "mad" Only;
    Set Confirmed "Permuted half-warp load" 16 "transactions" GUIDE "permutation" Only;

    Predicted Provisional "FP32 add, latency" 20 "clocks" VOLKOV "fadd" Only;
    Predicted Provisional "FP32 multiply, latency" 20 "clocks" VOLKOV "fmul" Only;
    Set Provisional "FP32 multiply-add, latency" 24 "clocks" VOLKOV "fmad" Only;
    Predicted Provisional "rsqrt, latency" 26 "clocks" VOLKOV "rsqrt" Only;
    Fitted Provisional "Shared load, latency" 36 "clocks" VOLKOV "shared" Only;
    Fitted Provisional "Global load, latency" 470 "clocks" VOLKOV "global" Only;
    Fitted Provisional "Copy" 76 "GB/s" VOLKOV "copy" Only;
};

const GF100: &[Figure] = figures! {
    // clpeak's 1,475, 185.7 and 742.9 thousand million a second, where a multiply-add counts twice,
    // over its 15 SMs at 1,550 MHz.
    Set Confirmed "FP32 multiply-add, rate" 31.7 "per clock" CLPEAK "fmad-rate" Only;
    Set Confirmed "FP64 multiply-add, rate" 3.99 "per clock" CLPEAK "dfma-rate" Only;
    Set Confirmed "32-bit multiply, rate" 15.98 "per clock" CLPEAK "imul-rate" Only;
    Set Confirmed "Integer add, rate" 32 "per clock" GUIDE "iadd-rate" Only;
    Set Confirmed "rsqrt, rate" 4 "per clock" GUIDE "rsqrt-rate" Only;
    Set Confirmed "Multiply-add peak" 1345 "GFLOPS" REVIEWS "mad" Only;
    Fitted Confirmed "Read" 159.2 "GB/s" CLPEAK "read" Only;
    Fitted Confirmed "Shared load, latency" 52 "clocks" GPGPU_SIM_480 "shared" Only;
    Fitted Confirmed "Data L1, latency" 70 "clocks" GPGPU_SIM_480 "data" At(8 * KB);
    Set Confirmed "Data L1, size" 16 "KB" GUIDE "data" Step(8 * KB, 256 * KB);
    Set Confirmed "Large L1, size" 48 "KB" GUIDE "large-l1" Step(16 * KB, 96 * KB);
    Set Confirmed "Data L2, size" 768 "KB" GPGPU_SIM_480 "data" Step(256 * KB, 1536 * KB);
    Set Confirmed "Texture L1, size" 12 "KB" GPGPU_SIM_480 "texture-l1" Step(4 * KB, 32 * KB);
    Set Confirmed "Permuted half-warp load" 1 "transactions" GUIDE "permutation" Only;

    Predicted Provisional "FP32 add, latency" 18 "clocks" VOLKOV_2016 "fadd" Only;
    Predicted Provisional "rsqrt, latency" 40 "clocks" RECALLED "rsqrt" Only;
    Fitted Provisional "Data L2, latency" 350 "clocks" RECALLED "data" At(256 * KB);
    Fitted Provisional "DRAM, latency" 513 "clocks" VOLKOV_2016 "data" At(1536 * KB);
};

/// All are of one SM or one partition, so a small part of the chip can be measured.
const TU102: &[Figure] = figures! {
    Set Confirmed "FP32 add, latency" 4 "clocks" MESA "fadd" Only;
    Set Confirmed "Integer add, latency" 4 "clocks" MESA "iadd" Only;
    Predicted Confirmed "Half multiply-add, latency" 6 "clocks" MESA "hfma" Only;
    Set Confirmed "FP32 multiply-add, rate" 64 "per clock" TURING "fmad-rate" Only;
    Set Confirmed "Integer add, rate" 64 "per clock" TURING "iadd-rate" Only;
    Set Confirmed "FP64 multiply-add, rate" 2 "per clock" TURING "dfma-rate" Only;
    Set Confirmed "rsqrt, rate" 16 "per clock" GPGPU_SIM_2060 "rsqrt-rate" Only;
    // The middle of 22 to 23, and of 214 to 236.
    Predicted Confirmed "Shared load, latency" 22.5 "clocks" RTX_2070 "shared" Only;
    Fitted Confirmed "Data L2, latency" 225 "clocks" RTX_2070 "l2" At(256 * KB);
    Fitted Confirmed "Data L1, latency" 32 "clocks" RTX_2070 "data" At(16 * KB);
    Fitted Confirmed "DRAM, latency" 471 "clocks" RTX_2070 "l2" At(1024 * KB);
    // clpeak's 557 GB/s, over 11 partitions.
    Predicted Confirmed "Read, a partition" 50.6 "GB/s" CLPEAK "read" Only;
    Set Confirmed "Data L1, size" 32 "KB" TURING "data" Step(16 * KB, 64 * KB);
    Set Confirmed "Large L1, size" 64 "KB" TURING "large-l1" Step(16 * KB, 96 * KB);
    Set Confirmed "Data L2, a partition" 512 "KB" HUERTA "l2" Step(256 * KB, 1024 * KB);

    Predicted Provisional "rsqrt, latency" 15 "clocks" RECALLED "rsqrt" Only;
    Predicted Provisional "FP64 multiply-add, latency" 50 "clocks" RECALLED "dfma" Only;
};

/// Whether a chip is compared with Fermi, or with a later one.
pub fn is_fermi(config: &Config) -> bool {
    config.capability() >= 20
}

/// Whether it is compared with Turing.
pub fn is_turing(config: &Config) -> bool {
    config.capability() >= 75
}

/// The board that a chip is compared with, and those of its figures that the chip has the units for.
pub fn figures(config: &Config) -> (&'static str, Vec<&'static Figure>) {
    let (board, all) = if is_turing(config) {
        ("GeForce RTX 2080 Ti", TU102)
    } else if is_fermi(config) {
        ("GeForce GTX 480", GF100)
    } else if config.segment_coalescing {
        ("GeForce GTX 280", GT200)
    } else {
        ("GeForce 8800 GTX", G80)
    };
    let can_run = |figure: &&Figure| match figure.benchmark {
        "dfma" | "dfma-rate" => config.fp64,
        "texture" | "texture-l1" => config.textures,
        "large-l1" => config.l1_shared_ways() > 0,
        _ => true,
    };
    (board, all.iter().filter(can_run).collect())
}
