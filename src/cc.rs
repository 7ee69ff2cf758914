//! `tesla cc`

use std::ffi::OsString;

use tesla_cuda::toolchain::{Job, Toolkit, VERSION};
use tesla_support::console;
use tesla_support::failure::{Failure, Result};

const HELP: &str = "\
It takes nvcc's options. The usual ones:
  -c, -ptx, -E, -M, -lib        stop at an object, PTX, preprocessed text, dependencies or a library
  -o FILE                       the output
  -D, -U, -I, -include, -std    as for a C compiler
  -O LEVEL, -g                  for host code; device code is optimised and has line numbers
  -G                            device code is not optimised, and keeps its variables for `tesla debug`
  -fdevice-sanitize             device code loads only what the source does, for TESLA_SANITIZE=1
  -Xptxas -v, --resource-usage  print each kernel's registers and memory
  -l, -L, -shared, -Xlinker     for the linker
  -Xcompiler OPTIONS, -ccbin    for the host compiler
  -dc, -rdc=true, -dlink        for device code in several files; it links without them too
  --options-file FILE, @FILE    more options, from a file
  -arch, -gencode               may lower __CUDA_ARCH__; the GPU is chosen when the program runs
  -use_fast_math, -ftz=true, -fmad=false, -maxrregcount N, -Xptxas -dlcm=cg

A program that it links takes the options of `tesla run` from the environment:
  TESLA_GPU=mini TESLA_ENGINE=model TESLA_STATS=stats.json ./a.out";

/// Compile and link CUDA programs, in place of nvcc
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Command {
    /// Print the folder that stands in for NVIDIA's toolkit, with bin/nvcc, include and lib64
    #[arg(long, exclusive = true)]
    home: bool,
    /// nvcc's options, and the files
    #[arg(allow_hyphen_values = true, trailing_var_arg = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl Command {
    pub fn run(self) -> Result {
        if self.home {
            return console::say(toolkit()?.home().display());
        }
        if self.arguments.iter().any(|it| it == "--version" || it == "-V") {
            return console::say(VERSION);
        }
        Ok(Job::parse(self.arguments)?.run(&toolkit()?)?)
    }
}

pub fn toolkit() -> Result<Toolkit> {
    let tesla = std::env::current_exe();
    Ok(Toolkit::open(
        &tesla.map_err(|it| Failure::failed(format!("cannot find the tesla command: {it}")))?,
    )?)
}
