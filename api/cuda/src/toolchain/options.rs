//! nvcc's command line.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use tesla_isa::{Caching, Config};

use super::{Error, about};

/// Where a build stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Goal {
    /// Preprocessed text or dependencies, by the host compiler's option for that.
    Text(&'static str),
    Ptx,
    Object,
    /// nvcc's link of device code. Ours happens when the program starts, so the object is empty.
    DeviceLink,
    Archive,
    #[default]
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Cuda,
    C,
    Cpp,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        match extension.to_ascii_lowercase().as_str() {
            "cu" => Some(Self::Cuda),
            "c" if extension == "c" => Some(Self::C),
            "c" | "cc" | "cpp" | "cxx" | "c++" => Some(Self::Cpp),
            _ => None,
        }
    }
}

/// Whether the file's name is that of CUDA, C or C++ source.
pub fn is_source(path: &Path) -> bool {
    Language::of(path).is_some()
}

/// One call of the compiler.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub(super) goal: Goal,
    pub(super) inputs: Vec<PathBuf>,
    pub(super) language: Option<Language>,
    pub(super) output: Option<PathBuf>,
    pub(super) output_folder: Option<PathBuf>,
    pub(super) host_compiler: Option<PathBuf>,
    pub(super) standard: Option<OsString>,
    /// Options for all code, for host code, for device code and for the linker.
    pub(super) common: Vec<OsString>,
    pub(super) host: Vec<OsString>,
    pub(super) device: Vec<OsString>,
    pub(super) linker: Vec<OsString>,
    /// Options that write dependencies beside an object.
    pub(super) dependencies: Vec<OsString>,
    /// The chip that the program will run on, if that is known.
    pub(super) chip: Option<Config>,
    /// The numbers that `-arch` and `-gencode` name.
    pub(super) architectures: Vec<u32>,
    /// Denormal floats are flushed even on a chip that could keep them.
    pub(super) flushes: bool,
    /// How loads use the L1 cache, unless they say.
    pub(super) caching: Option<Caching>,
    pub(super) max_registers: Option<u32>,
    /// With `-dc`: the device code is part of a whole, in which no name is defined twice.
    pub(super) relocatable: bool,
    pub(super) verbose: bool,
    /// With `-G`: device code keeps its variables and the order of its lines, for a debugger.
    pub(super) debugs: bool,
    /// Device code loads nothing that the source does not.
    pub(super) sanitizes: bool,
    /// With `-Xptxas -v`.
    pub(super) tells_resources: bool,
    /// An unknown option is for the host compiler.
    forwards: bool,
    /// The files of options that have been named, and how many of them have been read.
    option_files: (Vec<PathBuf>, usize),
}

/// Options that change nothing here: they choose among NVIDIA's targets and tools, ask for what is
/// always done, or allow less precision than is given.
const IGNORED_FLAGS: &str = "m64 lineinfo generate-line-info keep save-temps link \
    expt-relaxed-constexpr expt-extended-lambda extended-lambda Wno-deprecated-gpu-targets \
    Wno-deprecated-declarations forward-unknown-to-host-linker \
    allow-unsupported-compiler restrict extra-device-vectorization src-in-ptx source-in-ptx dlto \
    no-host-device-initializer-list";
const IGNORED_VALUES: &str = "code gpu-code Xcudafe Xnvlink nvlink-options Xfatbin \
    Xopencc opencc-options t threads cudart cudadevrt prec-div \
    prec-sqrt default-stream keep-dir Werror diag-suppress diag-warn diag-error dopt target-dir \
    host-compilation po";
/// Files of options may name each other, so there has to be an end.
const MAX_OPTION_FILES: usize = 1000;
/// CMake compiles this to learn the compiler's version, and from that which options it takes. Ours
/// takes those of nvcc 12, such as `-std=c++20`.
const CMAKE_PROBE: &str = "CMakeCUDACompilerId.cu";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|it| it == name)
}

impl Job {
    /// Reads the arguments of nvcc.
    pub fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Self, Error> {
        let (mut job, mut arguments) = (Self::default(), VecDeque::from_iter(arguments));
        while let Some(argument) = job.next_argument(&mut arguments)? {
            let bytes = argument.as_bytes();
            if let Some(file) = bytes.strip_prefix(b"@") {
                job.option_files.0.push(OsStr::from_bytes(file).into());
                continue;
            }
            let Some(option) = bytes.strip_prefix(b"--").or_else(|| bytes.strip_prefix(b"-"))
            else {
                job.inputs.push(argument.into());
                continue;
            };
            let (name, joined) = match option.iter().position(|&byte| byte == b'=') {
                Some(at) => (&option[..at], Some(&option[at + 1..])),
                None => (option, None),
            };
            let mut apply = |name: &[u8], joined: Option<&[u8]>| {
                let missing = || Error::Usage(format!("`{}` needs a value", argument.display()));
                let mut value = || {
                    let joined = joined.map(|it| OsStr::from_bytes(it).to_owned());
                    joined.or_else(|| arguments.pop_front()).ok_or_else(missing)
                };
                let name = String::from_utf8_lossy(name);
                Ok::<_, Error>(
                    (joined.is_none() && job.flag(&name)) || job.option(&name, &mut value)?,
                )
            };
            // A letter may run into its value, as in -O2 and -DN=3.
            let is_short = !bytes.starts_with(b"--") && option.len() > 1;
            if apply(name, joined)?
                || (is_short
                    && b"IDULlOo".contains(&option[0])
                    && apply(&option[..1], Some(&option[1..]))?)
            {
                continue;
            }
            let is_for_host = is_short && (b"fgmW".contains(&option[0]) || option == b"pthread");
            if !is_for_host && !job.forwards {
                return Err(Error::Usage(format!("unknown option `{}`", argument.display())));
            }
            job.for_host(argument);
        }
        if job.inputs.is_empty() {
            return Err(Error::Usage("no input files".into()));
        }
        if job.inputs.iter().any(|it| it.ends_with(CMAKE_PROBE)) {
            job.common
                .extend(["-U__CUDACC_VER_MAJOR__", "-D__CUDACC_VER_MAJOR__=12"].map(Into::into));
        }
        Ok(job)
    }

    /// The next argument, after putting those of newly named files in front.
    fn next_argument(&mut self, rest: &mut VecDeque<OsString>) -> Result<Option<OsString>, Error> {
        let (files, read) = &mut self.option_files;
        for file in files[*read..].iter().rev() {
            let wrong = |why| Error::Usage(format!("{}: {why}", file.display()));
            if files.len() > MAX_OPTION_FILES {
                return Err(wrong("the files of options name each other without end"));
            }
            let words = shlex::bytes::split(&fs::read(file).map_err(about("read", file))?);
            let words = words.ok_or_else(|| wrong("a quotation is never closed"))?;
            words.into_iter().rev().for_each(|it| rest.push_front(OsString::from_vec(it)));
        }
        *read = files.len();
        Ok(rest.pop_front())
    }

    /// Applies an option that has no value, if `name` is one.
    fn flag(&mut self, name: &str) -> bool {
        match name {
            "c" | "compile" | "dw" | "device-w" => self.goal = Goal::Object,
            "dc" | "device-c" => (self.goal, self.relocatable) = (Goal::Object, true),
            "ptx" => self.goal = Goal::Ptx,
            "E" | "preprocess" => self.goal = Goal::Text("-E"),
            "M" | "generate-dependencies" => self.goal = Goal::Text("-M"),
            "MM" | "generate-nonsystem-dependencies" => self.goal = Goal::Text("-MM"),
            "dlink" | "device-link" => self.goal = Goal::DeviceLink,
            "lib" => self.goal = Goal::Archive,
            "MD" | "MMD" | "MP" => self.dependencies.push(format!("-{name}").into()),
            "g" | "debug" => self.host.push("-g".into()),
            "G" | "device-debug" => self.debugs = true,
            "fdevice-sanitize" => self.sanitizes = true,
            "res-usage" | "resource-usage" => self.tells_resources = true,
            "pg" | "profile" => self.host.push("-pg".into()),
            "v" | "verbose" => self.verbose = true,
            "forward-unknown-to-host-compiler" => self.forwards = true,
            "O" => self.host.push("-O".into()),
            "w" | "disable-warnings" => self.common.push("-w".into()),
            "shared" => self.linker.push("-shared".into()),
            "use_fast_math" => {
                self.common.push("-D__USE_FAST_MATH__".into());
                self.flushes = true;
            }
            _ => return is_among(IGNORED_FLAGS, name),
        }
        true
    }

    /// Applies an option that has a value, if `name` is one.
    fn option(
        &mut self,
        name: &str,
        value: &mut dyn FnMut() -> Result<OsString, Error>,
    ) -> Result<bool, Error> {
        let wrong = |value: &OsStr, wanted| {
            Error::Usage(format!("-{name} takes {wanted}, not `{}`", value.display()))
        };
        match name {
            "o" | "output-file" => self.output = Some(value()?.into()),
            "odir" | "output-directory" => self.output_folder = Some(value()?.into()),
            "ccbin" | "compiler-bindir" => self.host_compiler = Some(value()?.into()),
            "optf" | "options-file" => {
                let list = value()?;
                let files = list.as_bytes().split(|&byte| byte == b',');
                self.option_files.0.extend(files.map(|it| OsStr::from_bytes(it).into()));
            }
            "std" => self.standard = Some(value()?),
            "O" | "optimize" => self.host.push(joined("-O", value()?)),
            "D" | "define-macro" => self.common.push(joined("-D", value()?)),
            "U" | "undefine-macro" => self.common.push(joined("-U", value()?)),
            "include" | "pre-include" => self.common.extend(["-include".into(), value()?]),
            "I" | "include-path" => self.include("-I", value()?),
            "isystem" | "system-include" => self.include("-isystem", value()?),
            "L" | "library-path" => self.linker.push(joined("-L", value()?)),
            "l" | "library" => self.linker.extend(items(&value()?).map(|it| joined("-l", it))),
            "Xlinker" | "linker-options" => {
                self.linker.extend(items(&value()?).map(|it| joined("-Wl,", it)))
            }
            "Xcompiler" | "compiler-options" => items(&value()?).for_each(|it| self.for_host(it)),
            "MF" | "MT" => self.dependencies.extend([format!("-{name}").into(), value()?]),
            "arch" | "gpu-architecture" | "gencode" | "generate-code" => {
                let text = value()?.to_string_lossy().into_owned();
                let number = text
                    .split(|it: char| !it.is_ascii_digit())
                    .find_map(|it| it.parse::<u32>().ok());
                self.architectures.extend(number);
            }
            "ftz" => self.flushes = value()? == "true",
            "Xptxas" | "ptxas-options" => {
                for item in items(&value()?) {
                    let text = item.to_string_lossy();
                    self.tells_resources |= matches!(&*text, "-v" | "--verbose");
                    self.caching = match text.trim_start_matches('-').split_once('=') {
                        Some(("dlcm" | "def-load-cache", way)) => Some(match way {
                            "ca" => Caching::All,
                            "cg" | "cv" => Caching::Global,
                            "cs" | "lu" => Caching::Streaming,
                            _ => return Err(wrong(&item, "-dlcm=ca, cg, cs, lu or cv")),
                        }),
                        _ => self.caching,
                    };
                }
            }
            "rdc" | "relocatable-device-code" => self.relocatable = value()? == "true",
            "fmad" => match value()? {
                it if it == "false" => self.device.push("-ffp-contract=off".into()),
                it if it == "true" => {}
                it => return Err(wrong(&it, "true or false")),
            },
            "maxrregcount" => {
                let value = value()?;
                let number = value.to_str().and_then(|it| it.parse().ok());
                self.max_registers =
                    Some(number.ok_or_else(|| wrong(&value, "a number"))?).filter(|&it| it != 0);
            }
            "m" | "machine" => match value()? {
                it if it == "64" => {}
                it => return Err(wrong(&it, "64")),
            },
            "x" => {
                let value = value()?;
                let language = Language::of(
                    &Path::new("any").with_extension(value.to_string_lossy().replace('/', "")),
                );
                self.language = Some(language.ok_or_else(|| wrong(&value, "cu, c or c++"))?);
            }
            "cubin" | "fatbin" | "cuda" | "optix-ir" | "run" | "m32" => {
                return Err(Error::Usage(format!("nvcc's -{name} is not supported")));
            }
            _ if is_among(IGNORED_VALUES, name) => drop(value()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Adds a folder of headers, unless it is NVIDIA's own, which would hide ours.
    fn include(&mut self, option: &str, folder: OsString) {
        let has = |file| Path::new(&folder).join(file).exists();
        if !(has("cuda_runtime.h") && has("host_config.h")) || has("stdio.h") {
            self.common.extend([option.into(), folder]);
        }
    }

    /// Adds an option of the host compiler's. Device code must see the same declarations.
    fn for_host(&mut self, option: OsString) {
        match option.as_bytes() {
            [b'-', b'D' | b'U' | b'I', _, ..] => self.common.push(option),
            [b'-', b'l' | b'L', _, ..] | [b'-', b'W', b'l', b',', ..] => self.linker.push(option),
            bytes => match bytes.strip_prefix(b"-std=") {
                Some(standard) => self.standard = Some(OsStr::from_bytes(standard).into()),
                None => self.host.push(option),
            },
        }
    }
}

pub(super) fn joined(prefix: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut joined = OsString::from(prefix);
    joined.push(value);
    joined
}

/// The items of a list, which blanks and commas divide. Options for the linker keep their commas.
fn items(list: &OsStr) -> impl Iterator<Item = OsString> {
    let words = list.as_bytes().split(|byte| b" \t\"".contains(byte));
    let items =
        words.flat_map(|word| word.split(move |&byte| byte == b',' && !word.starts_with(b"-Wl")));
    let unescaped =
        |item: &[u8]| item.iter().copied().filter(|&byte| byte != b'\\').collect::<Vec<_>>();
    items
        .filter(|item| !item.is_empty())
        .map(move |item| OsStr::from_bytes(&unescaped(item)).to_owned())
}
