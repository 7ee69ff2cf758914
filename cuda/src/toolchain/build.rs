//! Runs the compilers and the linker for a [`Job`].
//!
//! clang compiles a .cu file twice: to PTX, and then for the host, with the PTX embedded. C and C++
//! files and the link go to the system's compiler, as they do with nvcc.

use std::ffi::OsString;
use std::fs;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tesla_isa::output::{Output, OutputError};
use tesla_isa::{Config, input};

use super::options::{Goal, Job, Language, joined};
use super::{Error, Toolkit, about, chevrons, clang, find_program, habits, lock_step, run};
use crate::runtime::MAX_REGISTERS_NOTE;

const MACROS: &[&str] = &[
    "-D__NVCC__",
    "-D__CUDACC_VER_MAJOR__=10",
    "-D__CUDACC_VER_MINOR__=2",
    "-D__CUDACC_VER_BUILD__=0",
];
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
/// The same for C before C99.
const LENIENT_C: &[&str] = &[
    "-fcommon",
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
];
/// What a .cu file that fails is tried with: the first names of the intrinsics and, unless a standard
/// was named, C++14, which has no `std::data`, `std::size` or `std::byte` to clash with its names.
const OLD_NAMES: &[&str] = &["-include", "tesla/first_names.h"];
const OLD_DIALECT: &[&str] = &[OLD_NAMES[0], OLD_NAMES[1], "-std=gnu++14"];
/// The numbers in `sm_10` to `sm_13`.
const TESLAS: RangeInclusive<u32> = 10..=13;
const ELF: &[u8] = b"\x7fELF";

impl Job {
    /// The job for a program that will run on this chip, of which `__CUDA_ARCH__` then tells,
    /// unless the options name a Tesla.
    pub fn for_chip(mut self, config: &Config) -> Self {
        let named = self.architecture.filter(|it| TESLAS.contains(it));
        self.architecture = named.or(Some(TESLAS.start() + config.capability()));
        self
    }

    /// Does the job. The tools write their own messages to standard error.
    pub fn run(&self, toolkit: &Toolkit) -> Result<(), Error> {
        for input in &self.inputs {
            fs::File::open(input).map_err(about("read", input))?;
        }
        let scratch = tempfile::tempdir().map_err(about("write in", &std::env::temp_dir()))?;
        let build = Build { job: self, toolkit, scratch: scratch.path() };
        match self.goal {
            Goal::Text(option) => {
                build.each_source(|source, language| build.text(source, language, option))
            }
            Goal::Ptx => build.each_source(|source, _| {
                let output = Output::create(&build.output(source, "ptx"), b".version")?;
                Ok(output.finish_with(&build.ptx(source)?.0)?)
            }),
            Goal::Object => build.each_source(|source, language| {
                build.object(source, language, &replaceable(build.output(source, "o"), ELF)?)
            }),
            Goal::DeviceLink => {
                let output = replaceable(build.output(Path::new("a_dlink"), "o"), ELF)?;
                let mut command = Command::new(&toolkit.clang);
                run(command.args(["-x", "c", "-c", "/dev/null", "-o"]).arg(output), || {
                    "write an object".into()
                })
            }
            Goal::Archive => {
                let output = Output::create(&build.output(Path::new("a"), "a"), b"!<arch>")?;
                let (archive, objects) = (scratch.path().join("all.a"), build.objects()?);
                run(Command::new("ar").arg("qcs").arg(&archive).args(objects), || {
                    "write the library".into()
                })?;
                Ok(output.finish_with(&fs::read(&archive).map_err(about("read", &archive))?)?)
            }
            Goal::Program => build.link(&replaceable(build.output(Path::new("a"), "out"), ELF)?),
        }
    }
}

/// Refuses to let a tool write over a file of another kind, such as a source named by mistake.
fn replaceable(path: PathBuf, mark: &[u8]) -> Result<PathBuf, Error> {
    let is_ours = |head: &[u8]| head.is_empty() || head.starts_with(mark);
    match path.is_file() && !is_ours(&fs::read(&path).map_err(about("read", &path))?) {
        true => Err(OutputError::NotOurs(path).into()),
        false => Ok(path),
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

struct Build<'a> {
    job: &'a Job,
    toolkit: &'a Toolkit,
    scratch: &'a Path,
}

impl Build<'_> {
    fn language(&self, input: &Path) -> Option<Language> {
        let is_binary = input.extension().is_some_and(|it| {
            ["o", "obj", "a", "so"].map(Into::<OsString>::into).contains(&it.to_owned())
        });
        self.job.language.filter(|_| !is_binary).or(Language::of(input))
    }

    fn output(&self, source: &Path, extension: &str) -> PathBuf {
        let named = Path::new(source.file_name().unwrap_or_default()).with_extension(extension);
        let folder = self.job.output_folder.clone().unwrap_or_default();
        self.job.output.clone().unwrap_or(folder.join(named))
    }

    fn each_source(&self, act: impl Fn(&Path, Language) -> Result<(), Error>) -> Result<(), Error> {
        let Job { inputs, output, .. } = self.job;
        let sources: Vec<_> =
            inputs.iter().filter_map(|it| Some((it, self.language(it)?))).collect();
        match sources.len() {
            0 => Err(Error::Usage(format!("{} is no .cu, .c or .cpp file", inputs[0].display()))),
            2.. if output.is_some() => {
                Err(Error::Usage("-o names one file, and each source makes its own".into()))
            }
            _ => sources.into_iter().try_for_each(|(source, language)| act(source, language)),
        }
    }

    fn host_compiler(&self) -> Command {
        let named =
            self.job.host_compiler.clone().map(|it| if it.is_dir() { it.join("g++") } else { it });
        let compiler = named.or_else(|| find_program("c++")).unwrap_or(self.toolkit.clang.clone());
        let mut command = Command::new(compiler);
        command.args(&self.job.host);
        command
    }

    /// What every compiler is told.
    fn add_common(&self, command: &mut Command, language: Language) {
        let include = self.toolkit.home().join("include");
        command.args(MACROS).arg("-isystem").arg(&include);
        command.arg("-idirafter").arg(include.join("fallback"));
        let is_for_cpp = |standard: &&OsString| standard.as_bytes().contains(&b'+');
        let standard =
            self.job.standard.as_ref().filter(|it| is_for_cpp(it) != (language == Language::C));
        command.args(standard.map(|it| joined("-std=", it)));
    }

    /// clang, for either side of a .cu file.
    fn cuda_compiler(&self, source: &Path) -> Result<Command, Error> {
        let mut command = Command::new(&self.toolkit.clang);
        command.args(clang::CUDA).args(LENIENT_CUDA).args(["-std=gnu++17", "-D__CUDACC__"]);
        self.add_common(&mut command, Language::Cuda);
        let is_old =
            |it: &OsString| it.as_bytes().ends_with(b"98") || it.as_bytes().ends_with(b"03");
        if self.job.standard.as_ref().is_some_and(is_old) {
            // Our headers need it.
            command.arg("-std=gnu++11");
        }
        command.args(["-include", "cuda_runtime.h"]).args(&self.job.common);
        let original = fs::read(source).map_err(about("read", source))?;
        let text = plainly_saved(&original);
        let text = habits::mend(chevrons::close_up(&text).as_ref().unwrap_or(&text));
        let text = lock_step::hold_steps(&text);
        if text != original {
            let closed = self.scratch.join("closed.cu");
            fs::write(&closed, text).map_err(about("write", &closed))?;
            let mut pair = joined("", source);
            pair.push(joined(";", closed));
            command.args(["-Xclang", "-remap-file", "-Xclang"]).arg(pair);
        }
        Ok(command)
    }

    /// The compiler for a source's host code, with all but its goal.
    fn compiler(&self, source: &Path, language: Language) -> Result<Command, Error> {
        let mut command;
        if language == Language::Cuda {
            command = self.cuda_compiler(source)?;
            command.args(["--cuda-host-only", "-ffp-contract=off"]);
            // clang's OpenMP needs a library of its own. Without it the pragmas run on one thread.
            command
                .args(self.job.host.iter().filter(|&it| it != "-fopenmp" && it != "-fpermissive"));
        } else {
            command = self.host_compiler();
            match language {
                Language::C => command.args(["-x", "c"]).args(LENIENT_C),
                _ => command.args(["-x", "c++"]),
            };
            self.add_common(&mut command, language);
            command.args(&self.job.common);
        }
        command.args(&self.job.dependencies).arg(source);
        Ok(command)
    }

    fn text(&self, source: &Path, language: Language, option: &str) -> Result<(), Error> {
        let mut command = self.compiler(source, language)?;
        if let Some(output) = &self.job.output {
            if Language::of(output).is_some() && output.exists() {
                return Err(OutputError::NotOurs(output.clone()).into());
            }
            command.arg("-o").arg(output);
        }
        run(command.arg(option), || format!("preprocess {}", source.display()))
    }

    /// clang, for the device code of a .cu file.
    fn device_compiler(&self, source: &Path, ptx: &Path) -> Result<Command, Error> {
        // Code that asks is told of a Tesla, and so takes the path that does without later features.
        let architecture = self.job.architecture.filter(|it| TESLAS.contains(it)).unwrap_or(10);
        let mut command = self.cuda_compiler(source)?;
        command.args(clang::DEVICE).args(&self.job.device);
        command.args(["-gline-tables-only", "-fdebug-compilation-dir=.", "-w"]);
        command.arg("-U__CUDA_ARCH__").arg(format!("-D__CUDA_ARCH__={architecture}0"));
        command.arg(source).arg("-o").arg(ptx);
        Ok(command)
    }

    /// The device code, and the further options that the file needed.
    fn ptx(&self, source: &Path) -> Result<(Vec<u8>, &'static [&'static str]), Error> {
        let path = self.scratch.join("device.ptx");
        let compiler = || self.device_compiler(source, &path);
        let passes = |command: &mut Command| {
            command.stderr(Stdio::null()).status().is_ok_and(|it| it.success())
        };
        let old = if self.job.standard.is_some() { OLD_NAMES } else { OLD_DIALECT };
        let dialect = if passes(&mut compiler()?) {
            &[]
        } else if passes(compiler()?.args(old)) {
            old
        } else {
            // Once more, aloud.
            run(&mut compiler()?, || format!("compile {}", source.display()))?;
            &[]
        };
        let mut ptx = fs::read(&path).map_err(about("read", &path))?;
        if let Some(limit) = self.job.max_registers {
            ptx.extend(format!("\n{MAX_REGISTERS_NOTE} {limit}\n").bytes());
        }
        Ok((ptx, dialect))
    }

    fn object(&self, source: &Path, language: Language, object: &Path) -> Result<(), Error> {
        let mut command = self.compiler(source, language)?;
        if language == Language::Cuda {
            let (path, (ptx, dialect)) = (self.scratch.join("embedded.ptx"), self.ptx(source)?);
            command.args(dialect);
            // What is embedded has no length, so it needs an end.
            fs::write(&path, [ptx, vec![0]].concat()).map_err(about("write", &path))?;
            command.args(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"]).arg(path);
        }
        run(command.args(["-c", "-o"]).arg(object), || format!("compile {}", source.display()))
    }

    /// The inputs, with each source compiled.
    fn objects(&self) -> Result<Vec<PathBuf>, Error> {
        let object = |(index, input): (usize, &PathBuf)| {
            let Some(language) = self.language(input) else { return Ok(input.clone()) };
            let object = self.scratch.join(format!("{index}.o"));
            self.object(input, language, &object).map(|()| object)
        };
        self.job.inputs.iter().enumerate().map(object).collect()
    }

    fn link(&self, program: &Path) -> Result<(), Error> {
        let mut command = self.host_compiler();
        command.args(self.objects()?).arg(joined("-L", self.toolkit.home().join("lib64")));
        command.args(&self.job.linker).args(["-lcudart", "-lstdc++", "-lm", "-pthread", "-o"]);
        run(command.arg(program), || "link the program".into())
    }
}
