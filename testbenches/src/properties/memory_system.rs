//! The memory system of `g80` as a whole, timed by kernels.

use tesla_isa::{Config, assemble};
use tesla_sim::driver::Launch;

use crate::harness::{Failure, Outcome, Runner};

const COPY: &str = include_str!("../../../examples/asm/copy.s");
const LATENCY: &str = include_str!("../../../examples/asm/latency.s");

/// A global load takes about 450 shader clocks, and a copy moves over 70 GB/s.
pub fn is_as_fast_as_the_silicon(runner: &Runner) -> Outcome {
    let (latency, bandwidth) = measure(runner).map_err(|error| Failure(error.to_string()))?;
    if (430..=470).contains(&latency) && (70.0..86.4).contains(&bandwidth) {
        return Ok(());
    }
    Err(Failure(format!("a load took {latency} clocks, and a copy moved {bandwidth:.1} GB/s")))
}

fn measure(runner: &Runner) -> Result<(u32, f64), Box<dyn std::error::Error>> {
    let (blocks, threads) = (48, 256);
    let stride = 8 * blocks * threads;
    let bytes = 8 * stride;
    let mut device = runner.device(&Config::g80())?;
    let memory = device.memory_mut();
    let (from, to) = (memory.allocate(bytes.into())?, memory.allocate(bytes.into())?);
    let data: Vec<u8> = (0..bytes / 4).flat_map(u32::to_le_bytes).collect();
    memory.write(from, &data)?;

    device.launch(&assemble("latency.s", LATENCY)?, &Launch::linear(1, 1, &[to]))?;
    let latency = device.memory().load_word(to);

    let launch = Launch::linear(blocks, threads, &[from, to, bytes, stride]);
    let cycles = device.launch(&assemble("copy.s", COPY)?, &launch)?.counts.shader_cycles;
    let mut copied = vec![0; data.len()];
    device.memory().read(to, &mut copied)?;
    if copied != data {
        return Err("the copy differs from its source".into());
    }
    let microseconds = cycles.unwrap_or(0) as f64 / device.config().shader_mhz as f64;
    Ok((latency, 2.0 * f64::from(bytes) / microseconds / 1000.0))
}

crate::properties! {
    "gpu" {
        is_as_fast_as_the_silicon:
            "On `g80` a load takes about 450 clocks, and a copy tops 70 GB/s.",
    }
}
