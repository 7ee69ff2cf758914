//! Output files that appear whole or not at all, and never replace a file that is not ours.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// How much of an existing file is read to tell whether it is ours.
const HEAD_BYTES: u64 = 4096;

/// Why an output could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OutputError {
    /// The system refused.
    #[error("cannot write {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    /// Something else is there.
    #[error("{} exists and is no earlier output of this kind: remove it or choose another name", .0.display())]
    NotOurs(PathBuf),
}

/// Where files that are slow to make are kept: `TESLA_CACHE`, or our folder in the user's cache.
pub fn cache_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let users =
        || variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    variable("TESLA_CACHE").or_else(|| Some(users()?.join("tesla-rtl")))
}

/// A file being written beside its destination. Dropping it unfinished leaves no trace.
pub struct Output {
    writer: BufWriter<File>,
    path: PathBuf,
    /// The temporary file and where it goes. A device or pipe is written directly.
    staged: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Starts the file. One that exists may be replaced only if it is empty or its first 4 KB
    /// contain `mark`, which every file of this kind must then carry there.
    pub fn create(path: &Path, mark: &[u8]) -> Result<Self, OutputError> {
        let failed = |error| OutputError::Io(path.to_owned(), error);
        let open = |file, staged| Self { writer: BufWriter::new(file), path: path.into(), staged };
        let destination = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => path.to_owned(),
            Err(error) => return Err(failed(error)),
            Ok(metadata) => {
                // This also refuses a folder and a read-only file.
                let file = File::options().write(true).open(path).map_err(failed)?;
                if !metadata.is_file() {
                    return Ok(open(file, None));
                }
                if !Self::is_ours(path, mark).map_err(failed)? {
                    return Err(OutputError::NotOurs(path.to_owned()));
                }
                path.canonicalize().map_err(failed)?
            }
        };
        let folder = destination.parent().filter(|folder| !folder.as_os_str().is_empty());
        let mut cause = None;
        let temporary = tempfile::Builder::new()
            .prefix(".tesla-")
            .make_in(folder.unwrap_or(Path::new(".")), |name| {
                // The crate's own error would name the temporary file, which means nothing to users.
                File::create_new(name).inspect_err(|error| cause = Some(error.kind()))
            })
            .map_err(|error| failed(cause.map_or(error, io::Error::from)))?;
        let (file, temporary) = temporary.into_parts();
        Ok(open(file, Some((temporary, destination))))
    }

    /// Whether the file is empty or carries `mark`.
    pub fn is_ours(path: &Path, mark: &[u8]) -> io::Result<bool> {
        let mut head = vec![];
        File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(head.is_empty() || (0..head.len()).any(|at| head[at..].starts_with(mark)))
    }

    /// Writes `contents` and finishes.
    pub fn finish_with(mut self, contents: &[u8]) -> Result<(), OutputError> {
        self.write_all(contents).map_err(|error| OutputError::Io(self.path.clone(), error))?;
        self.finish()
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Result<(), OutputError> {
        let placed = self.writer.flush().and_then(|()| match self.staged {
            Some((temporary, destination)) => temporary.persist(destination).map_err(|e| e.error),
            None => Ok(()),
        });
        placed.map_err(|error| OutputError::Io(self.path, error))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Seek for Output {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.writer.seek(to)
    }
}
