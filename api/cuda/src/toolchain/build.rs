//! Runs the compilers and the linker for a [`Job`].
//!
//! C and C++ files and the link go to the system's compiler, as they do with nvcc.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tesla_support::output::{Output, OutputError};

use super::cuda::Unit;
use super::options::{Goal, Job, Language, joined};
use super::{Error, Toolkit, about, find_program, run};

const MACROS: &[&str] = &[
    "-D__NVCC__",
    "-D__CUDACC_VER_MAJOR__=10",
    "-D__CUDACC_VER_MINOR__=2",
    "-D__CUDACC_VER_BUILD__=0",
];
/// Lets the host compiler take C from before C99.
const LENIENT_C: &[&str] = &[
    "-fcommon",
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
];
const ELF: &[u8] = b"\x7fELF";

impl Job {
    /// The PTX of a .cu file, with the job's options.
    pub fn device_code(&self, toolkit: &Toolkit, source: &Path) -> Result<String, Error> {
        let scratch = tempfile::tempdir().map_err(about("write in", &std::env::temp_dir()))?;
        let build = Build { job: self, toolkit, scratch: scratch.path() };
        Ok(String::from_utf8_lossy(&Unit::new(&build, source)?.ptx()?).into_owned())
    }

    /// Does the job. The tools write their own messages to standard error.
    pub fn run(&self, toolkit: &Toolkit) -> Result<(), Error> {
        self.tell_settings(toolkit);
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
                let mut unit = Unit::new(&build, source)?;
                let ptx = unit.ptx()?;
                if !self.dependencies.is_empty() {
                    let purpose = || format!("list what {} includes", source.display());
                    let mut compiler = unit.host_compiler();
                    run(
                        compiler.args(["-fsyntax-only", "-o"]).arg(build.output(source, "ptx")),
                        purpose,
                    )?;
                }
                Ok(output.finish_with(&ptx)?)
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

pub(super) struct Build<'a> {
    pub job: &'a Job,
    pub toolkit: &'a Toolkit,
    pub scratch: &'a Path,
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

    /// What makes clang read the headers of the C and C++ libraries that the program is linked with.
    /// Its own choice may be of another version, or of one that is too new for it.
    pub fn library_headers(&self) -> Result<[OsString; 2], Error> {
        let ask = |question| {
            let mut compiler = self.host_compiler();
            let answer = compiler.arg(question).output();
            let answer = answer.map_err(about("run", Path::new(compiler.get_program())))?.stdout;
            Ok::<_, Error>(PathBuf::from(OsStr::from_bytes(answer.trim_ascii())))
        };
        Ok([
            joined("--sysroot=", Path::new("/").join(ask("-print-sysroot")?)),
            joined("--gcc-install-dir=", ask("-print-libgcc-file-name")?.with_file_name("")),
        ])
    }

    /// What every compiler is told.
    pub fn add_common(&self, command: &mut Command, language: Language) {
        let include = self.toolkit.home().join("include");
        command.args(MACROS).arg("-isystem").arg(&include);
        command.arg("-idirafter").arg(include.join("fallback"));
        let is_for_cpp = |standard: &&OsString| standard.as_bytes().contains(&b'+');
        let standard =
            self.job.standard.as_ref().filter(|it| is_for_cpp(it) != (language == Language::C));
        command.args(standard.map(|it| joined("-std=", it)));
    }

    /// The compiler for a source's host code, with all but its goal.
    fn compiler(&self, source: &Path, language: Language) -> Result<Command, Error> {
        let mut command = self.host_compiler();
        match language {
            Language::Cuda => return Ok(Unit::new(self, source)?.host_compiler()),
            Language::C => command.args(["-x", "c"]).args(LENIENT_C),
            Language::Cpp => command.args(["-x", "c++"]),
        };
        self.add_common(&mut command, language);
        command.args(&self.job.common).args(&self.job.dependencies).arg(source);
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

    fn object(&self, source: &Path, language: Language, object: &Path) -> Result<(), Error> {
        if language == Language::Cuda {
            return Unit::new(self, source)?.write_object(object);
        }
        let mut command = self.compiler(source, language)?;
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
        // Device code is found in archives whatever their order.
        command.arg("-Wl,--start-group").args(self.objects()?);
        command.arg(self.toolkit.library_option()).args(&self.job.linker);
        command.args(["-Wl,--end-group", "-lcudart", "-lstdc++", "-lm", "-pthread", "-o"]);
        self.job.tell_command(command.arg(program));
        run(&mut command, || "link the program".into())
    }
}
