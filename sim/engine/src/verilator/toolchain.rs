//! Runs Verilator and the C++ compiler. Verilator's own makefiles are not used: they refuse paths
//! with spaces, and would compile its runtime again for every design.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::{env, fs, thread};

use super::batches::{Batch, write_batches};
use super::cache::{Cache, unwritable};
use super::library::write_profile;
use super::tuning::Training;
use crate::EngineError;

const HARNESS: &str = include_str!("harness.cpp");
const VERILATOR_FLAGS: &str = "--cc --prefix Vtop -O3 --x-assign fast --no-timing \
    -Wno-fatal -Wno-lint -Wno-style --Mdir obj --output-split 20000 --output-split-cfuncs 2000";
/// The flags for our Verilog alone, and those for the user's: its state can be scrambled, and its
/// `assert`s count.
const MORE_FLAGS: [&str; 2] = ["--x-initial fast", "--x-initial unique --assert -Iyours"];
/// Where the user's files lie in a build.
pub const USER_FOLDER: &str = "yours/";
const CXX_FLAGS: &str = "-std=gnu++17 -fPIC -fvisibility=hidden -faligned-new -w -pthread";
/// For the code that runs at every edge. The rest is not optimised.
const HOT: &str = "-O2";
const RUNTIME: &str = "int tesla_printf(const char*, ...);\n#define VL_PRINTF tesla_printf\n\
    #define VL_USER_STOP\n#define VL_USER_FINISH\n#define VL_USER_FATAL\n\
    #include \"verilated.cpp\"\n#include \"verilated_threads.cpp\"\n";
/// The flags of hot code that counts what it does, and of hot code that is compiled with the counts.
/// Threads may lose some of those.
const PROFILE_FLAGS: [&str; 2] =
    ["-O2 -fprofile-generate", "-O2 -fprofile-use -fprofile-correction"];
/// GCC would write the counts only when the process ends.
const PROFILE_WRITER: &str = "extern \"C\" void __gcov_dump();\n\
    extern \"C\" __attribute__((visibility(\"default\"))) void tesla_write_profile() { __gcov_dump(); }\n";

/// A design as Verilator gets it.
#[derive(Default, Hash)]
pub struct Sources {
    pub top: String,
    /// The name and text of each file, the configuration first.
    pub files: Vec<(String, String)>,
    /// The same for those that are only included.
    pub headers: Vec<(String, String)>,
    pub has_user_verilog: bool,
    /// The configuration names hierarchy blocks.
    pub is_hierarchical: bool,
    pub ports: Vec<String>,
}

#[derive(Clone, Hash)]
pub struct Toolchain {
    compiler: OsString,
    flags: Vec<OsString>,
    threads: usize,
    /// Verilator's version and the compiler's macros, which name its version and this processor.
    identity: [String; 2],
}

impl Toolchain {
    /// The tools are looked for once, since that takes longer than many cases do.
    pub fn find(threads: usize) -> Result<Self, EngineError> {
        static FOUND: LazyLock<Result<Toolchain, EngineError>> = LazyLock::new(Toolchain::search);
        FOUND.clone().map(|found| Self { threads, ..found })
    }

    fn search() -> Result<Self, EngineError> {
        let version = run(Command::new("verilator").arg("--version"))?;
        let major = version.split([' ', '.']).nth(1).and_then(|major| major.parse::<u32>().ok());
        if major.is_none_or(|major| major < 5) {
            let found = version.trim();
            return Err(EngineError::Verilator(format!(
                "need Verilator 5 or later, found `{found}`"
            )));
        }
        let root = run(Command::new("verilator").args(["--getenv", "VERILATOR_ROOT"]))?;
        let include = Path::new(root.trim()).join("include");
        let mut flags: Vec<OsString> = CXX_FLAGS.split(' ').map(OsString::from).collect();
        flags.extend(["-I".into(), include.join("vltstd").into(), "-I".into(), include.into()]);

        let compiler = env::var_os("CXX").filter(|name| !name.is_empty()).unwrap_or("c++".into());
        let macros = |flags: &[&str]| {
            run(Command::new(&compiler).args(flags).args(["-xc++", "-E", "-dM", "-"]))
        };
        let native = macros(&["-march=native"]).inspect(|_| flags.push("-march=native".into()));
        let mut macros: Vec<String> =
            native.or_else(|_| macros(&[]))?.lines().map(String::from).collect();
        macros.sort();
        Ok(Self { compiler, flags, threads: 1, identity: [version, macros.concat()] })
    }

    /// The shared library of a design, from the cache if it was built before.
    pub fn library(
        &self,
        cache: &Cache,
        sources: &Sources,
        training: Option<&Training>,
    ) -> Result<PathBuf, EngineError> {
        if training.is_some() && self.identity[1].contains("__clang__") {
            let message = "a profile-guided build needs GCC: name it in CXX";
            return Err(EngineError::Verilator(message.into()));
        }
        let profile = training.map(|it| (&it.name, PROFILE_FLAGS));
        let key = (self, sources, HARNESS, RUNTIME, VERILATOR_FLAGS, MORE_FLAGS, HOT, profile);
        cache.get(&key, "so", |folder| {
            eprintln!("Building {} with Verilator. Later runs will reuse the build.", sources.top);
            let runtime = cache.get(&(self, RUNTIME), "o", |folder| {
                write(folder, "runtime.cpp", RUNTIME)?;
                self.compile(folder, "runtime.cpp", HOT).map(|()| "runtime.o")
            })?;
            verilate(folder, sources, self.threads)?;
            let batches = write_batches(folder).map_err(|error| unwritable(folder, &error))?;
            let link = |library: &'static str, more: &[&str]| {
                let objects = batches.iter().map(|it| Path::new(&it.file).with_extension("o"));
                let mut link = Command::new(&self.compiler);
                link.current_dir(folder).args(["-shared", "-pthread", "-o", library]);
                run(link.args(objects).arg(&runtime).args(more)).map(|_| library)
            };
            let [generate, guided] = PROFILE_FLAGS;
            self.compile_all(folder, batches.iter(), training.map_or(HOT, |_| generate))?;
            if let Some(training) = training {
                write(folder, "profile.cpp", PROFILE_WRITER)?;
                let more = ["-fPIC", "-fprofile-generate", "profile.cpp"];
                let instrumented = folder.join(link("instrumented.so", &more)?);
                training.run(&instrumented)?;
                write_profile(&instrumented).map_err(|error| {
                    EngineError::Verilator(format!("cannot write the profile: {error}"))
                })?;
                let hot = batches.iter().filter(|it| it.is_hot);
                let counts =
                    hot.clone().next().map(|it| folder.join(&it.file).with_extension("gcda"));
                if counts.is_some_and(|it| !it.exists()) {
                    let message = "the profile has gone elsewhere: unset GCOV_PREFIX";
                    return Err(EngineError::Verilator(message.into()));
                }
                self.compile_all(folder, hot, guided)?;
            }
            link("model.so", &[])
        })
    }

    /// The C++ header that declares the ports of a design's top.
    pub fn header(&self, cache: &Cache, sources: &Sources) -> Result<String, EngineError> {
        let path = cache.get(&(self, sources, VERILATOR_FLAGS, MORE_FLAGS), "h", |folder| {
            verilate(folder, sources, 1).map(|()| "obj/Vtop.h")
        })?;
        fs::read_to_string(&path).map_err(|error| unwritable(&path, &error))
    }

    /// Compiles on all cores, with the flags `hot` for the hot batches.
    fn compile_all<'a>(
        &self,
        folder: &Path,
        batches: impl Iterator<Item = &'a Batch> + Send,
        hot: &str,
    ) -> Result<(), EngineError> {
        let queue = Mutex::new(batches);
        let next = || queue.lock().ok()?.next();
        let compile =
            |it: &Batch| self.compile(folder, &it.file, if it.is_hot { hot } else { "-O0" });
        let work = || std::iter::from_fn(next).try_for_each(compile);
        thread::scope(|scope| {
            let cores = thread::available_parallelism().map_or(1, usize::from).min(8);
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("workers do not panic"))
        })
    }

    fn compile(&self, folder: &Path, file: &str, flags: &str) -> Result<(), EngineError> {
        let mut command = Command::new(&self.compiler);
        command.current_dir(folder).args(&self.flags).args(flags.split(' '));
        run(command.args(["-Iobj", "-c", file])).map(drop)
    }
}

fn verilate(folder: &Path, sources: &Sources, threads: usize) -> Result<(), EngineError> {
    fs::create_dir(folder.join(USER_FOLDER)).map_err(|error| unwritable(folder, &error))?;
    sources
        .files
        .iter()
        .chain(&sources.headers)
        .try_for_each(|(name, text)| write(folder, name, text))?;
    let ports: Vec<_> = sources.ports.iter().map(|port| format!("TESLA_PORT({port})\n")).collect();
    write(folder, "ports.inc", &ports.concat())?;
    write(folder, "harness.cpp", &format!("#define TESLA_THREADS {threads}\n{HARNESS}"))?;
    let mut command = Command::new("verilator");
    command.current_dir(folder).args(VERILATOR_FLAGS.split(' '));
    command.args(MORE_FLAGS[usize::from(sources.has_user_verilog)].split(' '));
    command.args(sources.is_hierarchical.then_some("--hierarchical"));
    command.args(["--threads", &threads.to_string()]);
    command.args(["--top-module", &sources.top]).args(sources.files.iter().map(|file| &file.0));
    run(&mut command).map(drop)
}

fn write(folder: &Path, name: &str, text: &str) -> Result<(), EngineError> {
    fs::write(folder.join(name), text).map_err(|error| unwritable(folder, &error))
}

/// A command's standard output.
fn run(command: &mut Command) -> Result<String, EngineError> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        let remedy = match &*program {
            "verilator" => {
                "install Verilator 5 (`apt install verilator`, `brew install verilator`)"
            }
            _ => "install a C++ compiler (`apt install g++`) or name one in CXX",
        };
        EngineError::Verilator(format!(
            "cannot run `{program}`: {error}; {remedy}, or use the fast engine"
        ))
    })?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        let first_error = errors.lines().position(|line| line.starts_with("%Error")).unwrap_or(0);
        let start: Vec<_> = errors.lines().skip(first_error).take(20).collect();
        let (status, start) = (output.status, start.join("\n"));
        return Err(EngineError::Verilator(format!("`{program}` failed ({status}):\n{start}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
