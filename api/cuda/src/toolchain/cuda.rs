//! Compiles a .cu file. clang reads it twice: for the device, and then for the host, with the PTX
//! embedded. The device's side goes by way of LLVM's IR, which [`warp_order`] adds to.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use encoding_rs::Encoding;

use super::build::Build;
use super::options::{Goal, Language, joined};
use super::symbols::Embedding;
use super::target::Target;
use super::{Error, about, clang, debug, habits, run, warp_order};
use crate::runtime::texts::NARROWS_NOTE;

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

/// A .cu file that is being compiled.
pub(super) struct Unit<'a> {
    pub build: &'a Build<'a>,
    pub source: &'a Path,
    /// The further options that the file needs.
    options: Vec<OsString>,
}

impl<'a> Unit<'a> {
    pub fn new(build: &'a Build, source: &'a Path) -> Result<Self, Error> {
        let mut unit = Self { build, source, options: build.library_headers()?.into() };
        // clang refuses UTF-16.
        unit.replace(source, |text| text.to_vec())?;
        Ok(unit)
    }

    /// Has clang read a file as `change` leaves it, unless that is as it is.
    fn replace(&mut self, file: &Path, change: fn(&[u8]) -> Vec<u8>) -> Result<bool, Error> {
        let saved = fs::read(file).map_err(about("read", file))?;
        let text = change(&decoded(&saved));
        if text == saved.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&saved) {
            return Ok(false);
        }
        let copy = self.build.scratch.join(format!("copy-{}", self.options.len()));
        fs::write(&copy, text).map_err(about("write", &copy))?;
        let mut pair = joined("", file);
        pair.push(joined(";", copy));
        self.options.extend(["-Xclang".into(), "-remap-file".into(), "-Xclang".into(), pair]);
        Ok(true)
    }

    /// Runs a compiler, and gives its complaints if it fails.
    pub(super) fn attempt(&self, command: &mut Command) -> Result<Option<Vec<u8>>, Error> {
        let done = command.arg("-ferror-limit=0").output();
        let done = done.map_err(about("run", &self.build.toolkit.clang))?;
        if done.status.success() {
            _ = io::stderr().write_all(&done.stderr);
        }
        Ok((!done.status.success()).then_some(done.stderr))
    }

    /// Runs one that has to succeed, and lets it speak.
    pub(super) fn insist(&self, command: &mut Command) -> Result<(), Error> {
        run(command, || format!("compile {}", self.source.display()))
    }

    /// As [`Self::attempt`]. If the compiler fails, it gets the files that it complains of without
    /// their old habits, and then the old dialect too.
    pub(super) fn try_mending(
        &mut self,
        compiler: impl Fn(&Self) -> Command,
    ) -> Result<Option<Vec<u8>>, Error> {
        let Some(complaints) = self.attempt(&mut compiler(self))? else { return Ok(None) };
        let mut mended = false;
        for file in files_named(&complaints) {
            mended |= self.replace(file, habits::mend)?;
        }
        if mended && self.attempt(&mut compiler(self))?.is_none() {
            return Ok(None);
        }
        let old = if self.build.job.standard.is_some() { OLD_NAMES } else { OLD_DIALECT };
        if self.attempt(compiler(self).args(old))?.is_none() {
            self.options.extend(old.iter().map(Into::into));
            return Ok(None);
        }
        Ok(Some(complaints))
    }

    fn compile(&mut self, compiler: impl Fn(&Self) -> Command) -> Result<(), Error> {
        self.try_mending(&compiler)?.map_or(Ok(()), |_| self.insist(&mut compiler(self)))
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
        command
            .args(["--cuda-host-only", "--cuda-gpu-arch=sm_35", "-ffp-contract=off"])
            .args(&job.dependencies);
        // clang's OpenMP needs a library of its own. Without it the pragmas run on one thread.
        command.args(job.host.iter().filter(|&it| it != "-fopenmp" && it != "-fpermissive"));
        command
    }

    /// Compiles both sides.
    pub fn write_object(&mut self, object: &Path) -> Result<(), Error> {
        let Build { job, scratch, .. } = self.build;
        let embedding = Embedding::new(job, self.source, &self.ptx()?, scratch)?;
        self.compile(|unit| {
            let mut command = unit.host_compiler();
            command.args(&embedding.options).args(["-c", "-o"]).arg(object);
            command
        })?;
        if job.relocatable { embedding.export_variables(object) } else { Ok(()) }
    }

    /// The device code: for the job's chip, or without one, for all.
    pub fn ptx(&mut self) -> Result<Vec<u8>, Error> {
        let job = self.build.job;
        let ptx = match &job.chip {
            None => self.ptx_for_every_chip()?,
            Some(chip) => {
                let target = Target::new(job, chip.clone());
                self.compile(|unit| unit.front_end(&target))?;
                self.back_end(&target)?
            }
        };
        job.tell_resources(&format!("the PTX of {}", self.source.display()), &ptx);
        Ok(ptx)
    }

    pub(super) fn ir(&self) -> PathBuf {
        self.build.scratch.join("device.ll")
    }

    /// Where [`Self::front_end`] lists the files that it has included.
    pub(super) fn header_list(&self) -> PathBuf {
        self.build.scratch.join("headers.txt")
    }

    /// clang, from the source to [`Self::ir`].
    pub(super) fn front_end(&self, target: &Target) -> Command {
        let mut command = self.compiler();
        command.args(target.front_end()).args(clang::UNOPTIMISED_IR);
        command.args(clang::LIST_HEADERS).arg(self.header_list());
        command.args(&self.build.job.device).args(target.options()).arg("-o").arg(self.ir());
        command
    }

    /// From there to PTX.
    pub(super) fn back_end(&self, target: &Target) -> Result<Vec<u8>, Error> {
        let Build { job, toolkit, scratch } = self.build;
        let (ir, ptx) = (self.ir(), scratch.join("device.ptx"));
        let is_alone = job.goal == Goal::Program && job.inputs.len() == 1 && job.linker.is_empty();
        let text = fs::read(&ir).map_err(about("read", &ir))?;
        let mut text = warp_order::keep(&String::from_utf8_lossy(&text), !is_alone);
        if job.sanitizes {
            text = forbid_speculation(&text);
        }
        let compile = |text: &str| {
            fs::write(&ir, text).map_err(about("write", &ir))?;
            let mut command = Command::new(&toolkit.clang);
            command.args(clang::IR).args(target.back_end());
            command.args(job.device.is_empty().then_some(clang::FUSE).into_iter().flatten());
            self.insist(command.arg(&ir).arg("-o").arg(&ptx))?;
            Ok::<_, Error>(target.finish(text, fs::read(&ptx).map_err(about("read", &ptx))?))
        };
        if !job.debugs {
            return compile(&text);
        }
        let mut ptx = compile(&debug::keep_variables(&text))?;
        // The optimiser does `x * 0.5` in single precision, so a chip without doubles can run it.
        if !target.chip.fp64
            && debug::needs_doubles(&ptx)
            && !debug::needs_doubles(&compile(&text)?)
        {
            ptx.extend(format!("\n{NARROWS_NOTE}\n").bytes());
        }
        Ok(ptx)
    }
}

/// Keeps LLVM from moving a load out of its `if`, where it would race or read what was never written.
/// The attribute does no more than that, since no pass of LLVM's own sanitizers runs.
fn forbid_speculation(ir: &str) -> String {
    let change = |line: &str| match line.starts_with("attributes #") {
        true => line.replacen('{', "{ sanitize_thread", 1),
        false => line.to_owned(),
    };
    Vec::from_iter(ir.lines().map(change)).join("\n")
}

/// A file's text. Bytes stay as they are if no byte-order mark tells their encoding, since a string
/// may be in any.
pub(super) fn decoded(saved: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(saved) {
        Some((encoding, _)) => encoding.decode(saved).0.into_owned().into_bytes().into(),
        None => saved.into(),
    }
}

/// The files with which clang's messages begin.
fn files_named(messages: &[u8]) -> BTreeSet<&Path> {
    let starts = messages.split(|&byte| byte == b'\n').flat_map(|line| {
        let is_end = |&at: &usize| matches!(line[at..], [b':', b'0'..=b'9', ..]);
        (0..line.len()).filter(is_end).map(|end| Path::new(OsStr::from_bytes(&line[..end])))
    });
    starts.filter(|it| it.is_file()).collect()
}
