//! Compiles a .cu file. clang reads it twice: for the device, and then for the host, with the PTX
//! embedded.

use std::ffi::OsString;
use std::fs;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use tesla_isa::{Config, input};

use super::build::Build;
use super::options::{Job, Language, joined};
use super::{Error, about, chevrons, clang, habits, lock_step, run};
use crate::runtime::MAX_REGISTERS_NOTE;

/// Lets clang take what nvcc and GCC let pass in the CUDA programs of their day.
const LENIENT_CUDA: &[&str] = &[
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-Wno-dynamic-exception-spec",
    "-Wno-reserved-user-defined-literal",
    "-Wno-writable-strings",
    "-Wno-vla-cxx-extension",
    "-Wno-unknown-warning-option",
    "-Wno-unused-command-line-argument",
    "-fno-strict-return",
];
/// What a .cu file that fails is tried with: the first names of the intrinsics and, unless a standard
/// was named, C++14, which has no `std::data`, `std::size` or `std::byte` to clash with its names.
const OLD_NAMES: &[&str] = &["-include", "tesla/first_names.h"];
const OLD_DIALECT: &[&str] = &[OLD_NAMES[0], OLD_NAMES[1], "-std=gnu++14"];
/// The numbers in `sm_10` to `sm_13`.
const TESLAS: RangeInclusive<u32> = 10..=13;

impl Job {
    /// The job for a program that will run on this chip, of which `__CUDA_ARCH__` then tells,
    /// unless the options name a Tesla.
    pub fn for_chip(mut self, config: &Config) -> Self {
        let named = self.architecture.filter(|it| TESLAS.contains(it));
        self.architecture = named.or(Some(TESLAS.start() + config.capability()));
        self
    }
}

/// A source with no byte-order mark, with `\n` in every line end, and not in UTF-16, which clang
/// refuses. Other bytes stay, since a string may be in any encoding.
fn plainly_saved(source: &[u8]) -> Vec<u8> {
    let bytes = match source {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return input::text(source).into_bytes(),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => rest,
    };
    let is_lone_return = |at: usize| bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
    (0..bytes.len()).map(|at| if is_lone_return(at) { b'\n' } else { bytes[at] }).collect()
}

/// A .cu file that is being compiled.
pub(super) struct Unit<'a> {
    build: &'a Build<'a>,
    source: &'a Path,
    /// The further options that the file needs.
    options: Vec<OsString>,
}

impl<'a> Unit<'a> {
    pub fn new(build: &'a Build, source: &'a Path) -> Result<Self, Error> {
        let original = fs::read(source).map_err(about("read", source))?;
        let text = plainly_saved(&original);
        let text = habits::mend(chevrons::close_up(&text).as_ref().unwrap_or(&text));
        let text = lock_step::hold_steps(&text);
        let mut options = Vec::new();
        if text != original {
            let closed = build.scratch.join("closed.cu");
            fs::write(&closed, text).map_err(about("write", &closed))?;
            let mut pair = joined("", source);
            pair.push(joined(";", closed));
            options.extend(["-Xclang".into(), "-remap-file".into(), "-Xclang".into(), pair]);
        }
        Ok(Self { build, source, options })
    }

    /// clang, for either side.
    fn compiler(&self) -> Command {
        let Build { job, toolkit, .. } = self.build;
        let mut command = Command::new(&toolkit.clang);
        command.args(clang::CUDA).args(LENIENT_CUDA).args(["-std=gnu++17", "-D__CUDACC__"]);
        self.build.add_common(&mut command, Language::Cuda);
        let is_old =
            |it: &OsString| it.as_bytes().ends_with(b"98") || it.as_bytes().ends_with(b"03");
        if job.standard.as_ref().is_some_and(is_old) {
            // Our headers need it.
            command.arg("-std=gnu++11");
        }
        command.args(["-include", "cuda_runtime.h"]).args(&job.common).args(&self.options);
        command.arg(self.source);
        command
    }

    /// clang, for the host code, with all but its goal.
    pub fn host_compiler(&self) -> Command {
        let (job, mut command) = (self.build.job, self.compiler());
        command.args(["--cuda-host-only", "-ffp-contract=off"]).args(&job.dependencies);
        // clang's OpenMP needs a library of its own. Without it the pragmas run on one thread.
        command.args(job.host.iter().filter(|&it| it != "-fopenmp" && it != "-fpermissive"));
        command
    }

    fn device_compiler(&self, output: &Path) -> Command {
        let (job, mut command) = (self.build.job, self.compiler());
        // Code that asks is told of a Tesla, and so takes the path that does without later features.
        let architecture = job.architecture.filter(|it| TESLAS.contains(it)).unwrap_or(10);
        command.args(clang::DEVICE).args(&job.device);
        command.args(["-gline-tables-only", "-fdebug-compilation-dir=.", "-w"]);
        command.arg("-U__CUDA_ARCH__").arg(format!("-D__CUDA_ARCH__={architecture}0"));
        command.arg("-o").arg(output);
        command
    }

    /// The device code.
    pub fn ptx(&mut self) -> Result<Vec<u8>, Error> {
        let (job, path) = (self.build.job, self.build.scratch.join("device.ptx"));
        let passes = |command: &mut Command| {
            command.stderr(Stdio::null()).status().is_ok_and(|it| it.success())
        };
        let old = if job.standard.is_some() { OLD_NAMES } else { OLD_DIALECT };
        if !passes(&mut self.device_compiler(&path)) {
            if passes(self.device_compiler(&path).args(old)) {
                self.options.extend(old.iter().map(Into::into));
            } else {
                // Once more, aloud.
                let purpose = || format!("compile {}", self.source.display());
                run(&mut self.device_compiler(&path), purpose)?;
            }
        }
        let mut ptx = fs::read(&path).map_err(about("read", &path))?;
        if let Some(limit) = job.max_registers {
            ptx.extend(format!("\n{MAX_REGISTERS_NOTE} {limit}\n").bytes());
        }
        Ok(ptx)
    }
}
