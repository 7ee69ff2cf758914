//! Builds CUDA programs with clang, taking nvcc's options.

mod build;
mod clang;
mod cuda;
mod debug;
mod generations;
mod habits;
mod options;
mod resources;
mod symbols;
mod target;
mod toolkit;
mod verbose;
mod warp_order;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use tesla_support::failure::Failure;
use tesla_support::output::OutputError;

pub use options::{Job, is_source};
pub use toolkit::{FILES, Toolkit};
pub use verbose::VERSION;

/// How the name of a [`Toolkit`]'s folder starts.
pub(crate) const CACHE_FOLDER: &str = "tesla-toolkit-";

/// Why a program cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options or the files are wrong.
    #[error("{0}")]
    Usage(String),
    /// There is no clang that will do.
    #[error(
        "{0}. CUDA programs need clang 18 or later: install it (on Debian, `apt install clang-19`; \
         on Ubuntu, `apt install clang-18`), or name one in TESLA_CLANG"
    )]
    Clang(String),
    /// A compiler or the linker failed, and has said why.
    #[error("cannot {0}")]
    Failed(String),
    /// A file or a program cannot be used.
    #[error("cannot {0} {path}: {2}", path = .1.display())]
    Io(&'static str, PathBuf, io::Error),
    /// The output would replace something else.
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// Says which file an error is about, and what was being done to it.
fn about(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::Io(verb, path.to_owned(), error)
}

/// Runs a tool, which speaks to the user itself.
fn run(command: &mut Command, purpose: impl FnOnce() -> String) -> Result<(), Error> {
    let status = command.status().map_err(about("run", Path::new(command.get_program())))?;
    if status.success() { Ok(()) } else { Err(Error::Failed(purpose())) }
}

/// The program of this name on PATH.
fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.is_file())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::usage(error)
    }
}
