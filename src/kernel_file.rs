//! Reads kernels from a file of assembly, an image, PTX or CUDA.

use std::ffi::OsString;
use std::path::Path;

use tesla_compiler::MAX_PTX_BYTES;
use tesla_cuda::runtime::Program;
use tesla_cuda::toolchain::{Job, is_source};
use tesla_isa::{Config, Kernel, assemble};
use tesla_sim::driver::{Launch, Memory};
use tesla_support::failure::{self, Failure};
use tesla_support::input::{self, InputError, has_extension};

use crate::cc;

/// The extension that `tesla asm` gives to an image.
pub const IMAGE_EXTENSION: &str = "tki";
/// Room for the listing of the longest kernel.
const MAX_FILE_BYTES: u64 = 128 << 20;

/// The contents tell an image from assembly, whatever the file is called.
pub fn read(path: &Path) -> Result<Kernel, InputError> {
    let bytes = input::read(path, MAX_FILE_BYTES)?;
    if bytes.starts_with(Kernel::IMAGE_MAGIC) || has_extension(path, IMAGE_EXTENSION) {
        return Kernel::from_image(&bytes).map_err(|error| InputError::new(path.display(), error));
    }
    if is_source(path) {
        let cause = "this is a program, not a kernel: `tesla cc -ptx` gives its kernels as PTX";
        return Err(InputError::new(path.display(), cause));
    } else if has_extension(path, "ptx") {
        let cause = "this is PTX, not assembly: `tesla disasm` compiles it to that";
        return Err(InputError::new(path.display(), cause));
    }
    let text = input::text(&bytes);
    if text.contains('\0') {
        return Err(InputError::new(path.display(), "this is neither assembly nor a kernel image"));
    }
    assemble(&path.display().to_string(), &text)
}

/// Which kernels of a file are meant, and how a `.cu` file is compiled.
#[derive(clap::Args)]
#[command(next_help_heading = "PTX and CUDA")]
pub struct KernelOptions {
    /// Only the kernel of this name, or the instances of this template
    #[arg(long, value_name = "NAME", requires = "file")]
    kernel: Option<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", requires = "file")]
    defines: Vec<OsString>,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "FOLDER", requires = "file")]
    includes: Vec<OsString>,
    /// Any other option of `tesla cc`, as in --cc=-G
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, requires = "file")]
    cc: Vec<OsString>,
}

/// Whether a file's kernels are compiled, rather than read.
pub fn is_compiled(path: &Path) -> bool {
    has_extension(path, "ptx") || has_extension(path, "cu")
}

impl KernelOptions {
    /// Hands on each chosen kernel. Those of PTX and CUDA are compiled for this chip and `launch`.
    pub fn for_each(
        &self,
        path: &Path,
        config: &Config,
        launch: &Launch,
        mut take: impl FnMut(Kernel) -> failure::Result,
    ) -> failure::Result {
        let (is_cuda, mut name) = (has_extension(path, "cu"), path.display().to_string());
        if !is_cuda && [&self.defines, &self.includes, &self.cc].iter().any(|it| !it.is_empty()) {
            return Err(Failure::usage(format!(
                "-D, -I and --cc are for a .cu file, and {name} is none"
            )));
        }
        if !is_compiled(path) {
            let kernel = read(path)?;
            self.choose(path, vec![((), kernel.name.clone())], |_, _| false)?;
            return take(kernel);
        }
        let ptx = if is_cuda { self.ptx(path, config)? } else { read_ptx(path)? };
        if is_cuda {
            name.insert_str(0, "the PTX of ");
        }
        let mut program = Program::new(config, false);
        program.load(&mut Memory::new(config), &[(&name, &ptx)])?;
        let is_mangled = |&id: &_, wanted: &str| program.entry(id).name == wanted;
        let kernels = self.choose(path, program.kernels(0), is_mangled)?;
        kernels.into_iter().try_for_each(|id| take(Kernel::clone(&*program.compile(id, launch)?)))
    }

    /// Those that `--kernel` names, of kernels with their names in the source.
    fn choose<T>(
        &self,
        path: &Path,
        kernels: Vec<(T, String)>,
        is_also_called: impl Fn(&T, &str) -> bool,
    ) -> Result<Vec<T>, InputError> {
        let names = kernels.iter().map(|it| format!("`{}`", it.1)).collect::<Vec<_>>().join(", ");
        let is_chosen = |(kernel, name): &(T, String)| {
            self.kernel.as_deref().is_none_or(|wanted| {
                name == wanted
                    || name.split('<').next() == Some(wanted)
                    || is_also_called(kernel, wanted)
            })
        };
        let chosen: Vec<_> = kernels.into_iter().filter(is_chosen).map(|it| it.0).collect();
        let cause = match &self.kernel {
            _ if !chosen.is_empty() => return Ok(chosen),
            Some(wanted) if !names.is_empty() => {
                format!("it has no kernel `{wanted}`, only {names}")
            }
            _ => "it has no kernel".to_owned(),
        };
        Err(InputError::new(path.display(), cause))
    }

    fn ptx(&self, source: &Path, config: &Config) -> failure::Result<String> {
        let mut arguments: Vec<OsString> = vec!["-w".into()];
        for (option, values) in [("-D", &self.defines), ("-I", &self.includes)] {
            arguments.extend(values.iter().flat_map(|value| [option.into(), value.clone()]));
        }
        arguments.extend(self.cc.iter().cloned().chain([source.into()]));
        Ok(Job::parse(arguments)?.for_chip(config).device_code(&cc::toolkit()?, source)?)
    }
}

/// The text of a PTX file. NVRTC's ends in a zero byte.
pub fn read_ptx(path: &Path) -> Result<String, InputError> {
    Ok(input::text(&input::read(path, MAX_PTX_BYTES as u64)?).trim_end_matches('\0').to_owned())
}
