//! Random C kernels must give on the GPU what the same source gives on the host.
//!
//! Each seed names one kernel, with its inputs and its register limit. clang compiles a batch of
//! them twice: to PTX, and without optimisation for the host.

mod generate;

use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use tesla_cuda::compiler::MIN_REGISTERS;
use tesla_cuda::runtime::Program;
use tesla_isa::Config;
use tesla_sim::driver::{Device, DeviceKind, Launch};

use crate::harness::{Failure, Outcome};
use crate::random::Random;

/// A warp and part of another.
const THREADS: usize = 40;
/// The passes through a kernel's loop. As a parameter, it keeps clang from unrolling that.
const TURNS: u32 = 2;
/// The bytes of the prelude's `Cell`.
const CELL_BYTES: u64 = 32;
/// Seeds that share a quotient by this are compiled together, at one level of optimisation.
const BATCH: u64 = 10;
const LEVELS: [&str; 8] = ["-O2", "-O0", "-O3", "-O2", "-O1", "-O2", "-Os", "-O2"];
const CLANG: &str = "clang++-19";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The kernel that `seed` names, as a file that clang compiles as CUDA.
pub fn source(seed: u64) -> String {
    sources(&[seed])
}

/// Runs the kernel of each seed on `mini`, and compares its results with the host's.
pub fn kernels_agree_with_the_host(engine: DeviceKind, seeds: Range<u64>) -> Outcome {
    let seeds: Vec<u64> = seeds.collect();
    let run = || -> Result<()> {
        let mut device = Device::new(&Config::mini(), engine)?;
        seeds.chunk_by(|a, b| a / BATCH == b / BATCH).try_for_each(|it| batch(&mut device, it))
    };
    run().map_err(|error| Failure(error.to_string()))
}

fn sources(seeds: &[u64]) -> String {
    let kernels: String = seeds.iter().map(|&seed| generate::kernel(seed)).collect();
    format!("#define THREADS {THREADS}\n{}{kernels}", include_str!("prelude.h"))
}

fn inputs(seed: u64) -> Vec<u64> {
    let mut random = Random::new(!seed);
    (0..THREADS).map(|_| generate::number(&mut random)).collect()
}

fn register_limit(seed: u64) -> u32 {
    *Random::new(seed.rotate_left(32)).pick(&[MIN_REGISTERS, 9, 12, 16, 16, 24, 32, 127])
}

fn batch(device: &mut Device, seeds: &[u64]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (source, level) = (sources(seeds), LEVELS[(seeds[0] / BATCH) as usize % LEVELS.len()]);
    let expected = on_host(&source, seeds, folder.path())?;
    let cuda = "-x cuda -nocudainc -nocudalib --cuda-path=/nonexistent --cuda-gpu-arch=sm_35 \
                --cuda-device-only -Xclang -target-feature -Xclang +ptx63 -fno-jump-tables -S";
    let ptx = folder.path().join("kernels.ptx");
    clang(&source, &format!("{cuda} {level}"), &ptx)?;
    let mut ptx = std::fs::read_to_string(ptx)?;
    for &seed in seeds {
        let head = ptx.find(&format!(".entry kernel_{seed}(")).ok_or("a kernel is missing")?;
        let body = head + ptx[head..].find('{').ok_or("a kernel has no body")?;
        ptx.insert_str(body, &format!(".maxnreg {} ", register_limit(seed)));
    }
    let mut program = Program::new(device.config(), false);
    program.load(device.memory_mut(), &[("kernels.ptx", &ptx)])?;
    for (&seed, expected) in seeds.iter().zip(expected.chunks(8 * THREADS)) {
        let limit = register_limit(seed);
        let failed = |why| format!("seed {seed}, with {level} and {limit} registers: {why}");
        let found = on_device(device, &mut program, seed).map_err(|it| failed(it.to_string()))?;
        if let Some(byte) = found.iter().zip(expected).position(|(a, b)| a != b) {
            return Err(failed(format!("thread {} disagrees with the host", byte / 8)).into());
        }
    }
    Ok(())
}

fn clang(source: &str, options: &str, output: &Path) -> Result<()> {
    let input = output.with_extension("cc");
    std::fs::write(&input, source)?;
    let mut command = Command::new(CLANG);
    command.args(["-w", "-fno-strict-aliasing"]).args(options.split_whitespace());
    let done = command.arg(input).arg("-o").arg(output).output();
    let done = done.map_err(|why| format!("cannot run {CLANG} ({why}): `apt install clang-19`"))?;
    match done.status.success() {
        true => Ok(()),
        false => Err(format!("{CLANG} failed: {}", String::from_utf8_lossy(&done.stderr)).into()),
    }
}

/// The results of all the kernels, one after another.
fn on_host(source: &str, seeds: &[u64], folder: &Path) -> Result<Vec<u8>> {
    let mut source = format!("{source}#include <stdio.h>\nint main() {{\n");
    for &seed in seeds {
        let data: String = inputs(seed).iter().map(|it| format!("{it}ull, ")).collect();
        source +=
            &format!("{{ u64 data[] = {{{data}}}; seed_{seed}::kernel_{seed}(data, {TURNS});\n");
        source += "fwrite(data, sizeof data, 1, stdout); }\n";
    }
    let program = folder.join("host");
    clang(&(source + "}\n"), "-O0", &program)?;
    let done = Command::new(program).output()?;
    match done.stdout.len() == 8 * THREADS * seeds.len() {
        true => Ok(done.stdout),
        false => {
            Err(format!("the host's program for seeds {seeds:?} failed: {}", done.status).into())
        }
    }
}

fn on_device(device: &mut Device, program: &mut Program, seed: u64) -> Result<Vec<u8>> {
    let memory = device.memory_mut();
    let mut bytes: Vec<u8> = inputs(seed).iter().flat_map(|it| it.to_le_bytes()).collect();
    let data = memory.allocate(bytes.len() as u64)?;
    let cells = memory.allocate(CELL_BYTES * THREADS as u64)?;
    memory.write(data, &bytes)?;
    let launch = Launch::linear(1, THREADS as u32, &[data, 0, cells, 0, TURNS]);
    let named = program.kernels(0).into_iter().find(|(_, name)| *name == format!("kernel_{seed}"));
    let kernel = program.prepare(named.ok_or("the kernel is missing")?.0, &launch, memory)?;
    if kernel.registers > register_limit(seed) {
        return Err(format!("the kernel has {} registers", kernel.registers).into());
    }
    device.launch(&kernel, &launch)?;
    device.memory().read(data, &mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `TESLA_SEED` is the first seed, and `TESLA_CASES` their number.
    fn run(engine: DeviceKind, first: u64, quick: u64) {
        let variable = |name| std::env::var(name).ok().map(|it| it.parse::<u64>().expect(name));
        let first = variable("TESLA_SEED").unwrap_or(first);
        let seeds = first..first + variable("TESLA_CASES").unwrap_or(quick);
        kernels_agree_with_the_host(engine, seeds).unwrap_or_else(|failure| panic!("{failure}"));
    }

    #[test]
    fn on_the_model() {
        run(DeviceKind::Model, 0, 30);
    }

    #[test]
    fn on_the_hardware() {
        run(DeviceKind::default(), 2000, 3);
    }
}
