//! Random C kernels must give on the GPU what the same source gives on the host.
//!
//! Each seed names one kernel, with its inputs and its register limit. clang compiles a batch of
//! them twice: to PTX, and without optimisation for the host.

mod generate;
mod warps;

use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use tesla_compiler::MIN_REGISTERS;
use tesla_cuda::runtime::Program;
use tesla_cuda::toolchain::{Job, Toolkit};
use tesla_isa::Config;
use tesla_sim::driver::{Device, DeviceKind, Launch};

use crate::harness::{Failure, Outcome};
use crate::random::Random;
use warps::Promise;

/// A warp and part of another.
const THREADS: usize = 40;
/// The passes through a kernel's loop. As a parameter, it keeps clang from unrolling that.
const TURNS: u32 = 2;
/// The bytes of the prelude's `Cell`.
const CELL_BYTES: u64 = 32;
const LEVELS: [&str; 8] = ["-O2", "-O0", "-O3", "-O2", "-O1", "-O2", "-Os", "-O2"];
const CLANG: &str = "clang++-19";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A kind of kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Each thread computes by itself, with all that C has.
    Language,
    /// Threads pass values at barriers, at votes and in lock step, among branches of every shape.
    Warps,
    /// The same for independent threads: no lock step, but shuffles and matches, whose threads may come
    /// from both sides of a branch. Threads also sleep, and their turns are the shortest.
    Masks,
}

impl Family {
    /// Seeds of one batch are compiled together.
    fn batch(self, seed: u64) -> usize {
        (seed / if self == Self::Language { 10 } else { 50 }) as usize
    }

    /// The level at which plain clang compiles a seed's kernel, or `None` if `tesla cc` does.
    fn level(self, seed: u64) -> Option<&'static str> {
        let batch = self.batch(seed);
        match self {
            Self::Language => Some(LEVELS[batch % LEVELS.len()]),
            Self::Warps | Self::Masks => {
                (batch % 4 == 1).then_some(LEVELS[batch / 4 % LEVELS.len()])
            }
        }
    }

    /// The kernels that the seeds name, as a file that clang compiles as CUDA or for the host.
    pub fn source(self, seeds: &[u64]) -> String {
        let kernel = |&seed: &u64| match self {
            Self::Language => generate::kernel(seed),
            Self::Warps if self.level(seed).is_none() => warps::kernel(seed, Promise::LockStep),
            Self::Warps => warps::kernel(seed, Promise::Nothing),
            Self::Masks => warps::kernel(seed, Promise::Masks),
        };
        let prelude = match self {
            Self::Language => include_str!("prelude.h"),
            Self::Warps | Self::Masks => include_str!("warps.h"),
        };
        format!(
            "#define THREADS {THREADS}\n{prelude}{}",
            seeds.iter().map(kernel).collect::<String>()
        )
    }

    /// Runs the kernel of each seed on each of some presets, and compares its results with the host's.
    pub fn agrees_with_the_host(
        self,
        engine: DeviceKind,
        chips: &[&str],
        seeds: Range<u64>,
    ) -> Outcome {
        let seeds: Vec<u64> = seeds.collect();
        let run = || -> Result<()> {
            let mut batches = seeds.chunk_by(|&a, &b| self.batch(a) == self.batch(b));
            batches.try_for_each(|it| batch(self, engine, chips, it))
        };
        run().map_err(|error| Failure(error.to_string()))
    }
}

/// The kernel of [`Family::Language`] that `seed` names.
pub fn source(seed: u64) -> String {
    Family::Language.source(&[seed])
}

fn inputs(seed: u64) -> Vec<u64> {
    let mut random = Random::new(!seed);
    (0..THREADS).map(|_| generate::number(&mut random)).collect()
}

fn register_limit(seed: u64) -> u32 {
    *Random::new(seed.rotate_left(32)).pick(&[MIN_REGISTERS, 9, 12, 16, 16, 24, 32, 127])
}

fn batch(family: Family, engine: DeviceKind, chips: &[&str], seeds: &[u64]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (source, level) = (family.source(seeds), family.level(seeds[0]));
    let expected = on_host(&source, seeds, folder.path())?;
    let cuda = "-x cuda -nocudainc -nocudalib --cuda-path=/nonexistent --cuda-gpu-arch=sm_35 \
                --cuda-device-only -Xclang -target-feature -Xclang +ptx63 -fno-jump-tables -S";
    let ptx = folder.path().join("kernels.ptx");
    match level {
        Some(level) => clang(&source, &format!("{cuda} {level}"), &ptx)?,
        None => {
            let input = ptx.with_extension("cu");
            std::fs::write(&input, source)?;
            let arguments = ["-ptx".as_ref(), input.as_os_str(), "-o".as_ref(), ptx.as_os_str()];
            Job::parse(arguments.map(Into::into))?.run(&Toolkit::open(Path::new("tesla"))?)?;
        }
    }
    let level = level.unwrap_or("`tesla cc`");
    let mut ptx = std::fs::read_to_string(ptx)?;
    for &seed in seeds {
        // From `tesla cc`, the file may have a text for each generation.
        let name = format!(".entry kernel_{seed}(");
        let heads: Vec<_> = ptx.rmatch_indices(&name).map(|it| it.0).collect();
        for head in heads {
            let body = head + ptx[head..].find('{').ok_or("a kernel has no body")?;
            ptx.insert_str(body, &format!(".maxnreg {} ", register_limit(seed)));
        }
    }
    for chip in chips {
        let mut config = Config::preset(chip).ok_or("there is no such preset")?;
        if family == Family::Masks {
            config.path_turn = 4;
        }
        let (device, mut program) =
            (&mut Device::new(&config, engine)?, Program::new(&config, false));
        program.load(device.memory_mut(), &[("kernels.ptx", &ptx)])?;
        for (&seed, expected) in seeds.iter().zip(expected.chunks(8 * THREADS)) {
            let limit = register_limit(seed);
            let failed =
                |why| format!("seed {seed} on {chip}, with {level} and {limit} registers: {why}");
            let found =
                on_device(device, &mut program, seed).map_err(|it| failed(it.to_string()))?;
            if let Some(byte) = found.iter().zip(expected).position(|(a, b)| a != b) {
                return Err(failed(format!("thread {} disagrees with the host", byte / 8)).into());
            }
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
    let mut source = format!("{source}#include <stdio.h>\n#include <unistd.h>\n");
    // A kernel that never ends must fail, and not hang.
    source += "int main() { alarm(30);\n";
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

    const ALL: &[&str] = &["mini", "mini-fermi", "mini-turing"];

    /// `TESLA_SEED` is the first seed, and `TESLA_CASES` their number.
    fn run(family: Family, engine: DeviceKind, chips: &[&str], first: u64, quick: u64) {
        let variable = |name| std::env::var(name).ok().map(|it| it.parse::<u64>().expect(name));
        let first = variable("TESLA_SEED").unwrap_or(first);
        let seeds = first..first + variable("TESLA_CASES").unwrap_or(quick);
        family
            .agrees_with_the_host(engine, chips, seeds)
            .unwrap_or_else(|failure| panic!("{failure}"));
    }

    #[test]
    fn on_the_model() {
        run(Family::Language, DeviceKind::Model, ALL, 0, 30);
    }

    #[test]
    #[ignore = "`testbenches/run --full` runs it"]
    fn on_the_hardware() {
        run(Family::Language, DeviceKind::default(), ALL, 2000, 3);
    }

    #[test]
    #[ignore = "`testbenches/run --full` runs it"]
    fn warps_on_the_model() {
        run(Family::Warps, DeviceKind::Model, ALL, 0, 150);
    }

    /// Loops with two ways in, and early ends behind copies, which few seeds have.
    #[test]
    fn rare_warps_on_the_model() {
        for seed in [2388, 2605, 2709, 6555, 7331, 7397, 7986] {
            let outcome =
                Family::Warps.agrees_with_the_host(DeviceKind::Model, ALL, seed..seed + 1);
            outcome.unwrap_or_else(|failure| panic!("{failure}"));
        }
    }

    #[test]
    fn masks_on_the_model() {
        run(Family::Masks, DeviceKind::Model, &["mini-turing"], 0, 15);
    }

    #[test]
    #[ignore = "`testbenches/run --full` runs it"]
    fn masks_on_the_hardware() {
        run(Family::Masks, DeviceKind::default(), &["mini-turing"], 35, 30);
    }

    #[test]
    fn warps_on_the_hardware() {
        run(Family::Warps, DeviceKind::default(), &["mini"], 1_000_040, 15);
    }

    #[test]
    #[ignore = "`testbenches/run --full` runs it"]
    fn warps_on_later_hardware() {
        run(Family::Warps, DeviceKind::default(), &ALL[1..], 1_000_040, 15);
    }
}
