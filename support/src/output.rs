//! Output files that appear whole or not at all, and never replace a file that is not ours.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::TempPath;

/// The name that stands for standard output.
pub const STANDARD: &str = "-";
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
    /// An earlier output is there, with somebody's changes.
    #[error("{} was edited after it was written: move it away or choose another name", .0.display())]
    Edited(PathBuf),
}

/// What a name leads to. It is the same for every spelling of the name, and for every link.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    /// Something that exists, by its device and inode.
    Existing(u64, u64),
    /// The place of a file that is yet to be made.
    New(PathBuf),
}

impl Identity {
    /// That of an output's name. `/dev/null` has none, since it takes any number of outputs.
    pub fn of(path: &Path) -> Option<Self> {
        let existing = |found: fs::Metadata| Self::Existing(found.dev(), found.ino());
        // Once the stream is taken, the system's names for it lead to standard error.
        if [STANDARD, "/dev/stdout", "/dev/fd/1"].map(Path::new).contains(&path) {
            let found = standard_output().ok().and_then(|file| file.metadata().ok());
            return Some(found.map_or(Self::New(STANDARD.into()), existing));
        }
        match fs::metadata(path).map(existing) {
            Ok(found) if fs::metadata("/dev/null").map(existing).is_ok_and(|it| it == found) => {
                None
            }
            Ok(found) => Some(found),
            Err(_) => Some(Self::New(destination(path))),
        }
    }
}

/// Whether a name leads to standard output.
pub fn is_standard(path: &Path) -> bool {
    Identity::of(path) == Identity::of(Path::new(STANDARD))
}

/// Standard output as the process was given it. The first call comes before it is taken.
fn standard_output() -> io::Result<File> {
    static GIVEN: OnceLock<io::Result<File>> = OnceLock::new();
    let given = GIVEN.get_or_init(|| io::stdout().as_fd().try_clone_to_owned().map(File::from));
    given.as_ref().map_err(io::Error::kind)?.try_clone()
}

/// Keeps standard output for one output. From now on, whatever else this process or a child of it
/// prints goes to standard error.
fn take_standard_output() -> io::Result<File> {
    let file = standard_output()?;
    io::stdout().flush()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(file)
}

/// The place that a name leads to through any links, whether or not there is a file.
fn destination(path: &Path) -> PathBuf {
    /// As many as Linux follows.
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let links = std::iter::successors(std::path::absolute(path).ok(), follow);
    let last = links.take(MOST_LINKS).last().unwrap_or(path.into());
    let folder = last.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(last.file_name()).map(|(folder, name)| folder.join(name)).unwrap_or(last)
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
    is_standard: bool,
}

impl Output {
    /// Starts the file. One that exists may be replaced only if it is empty or its first 4 KB
    /// contain `mark`, which every file of this kind must then carry there.
    ///
    /// The name [`STANDARD`], or any other of standard output, takes that stream for this file
    /// alone: all else that is printed then goes to standard error.
    pub fn create(path: &Path, mark: &[u8]) -> Result<Self, OutputError> {
        let (failed, is_standard) =
            (|error| OutputError::Io(path.to_owned(), error), is_standard(path));
        let open = |file, staged| Self {
            writer: BufWriter::new(file),
            path: path.into(),
            staged,
            is_standard,
        };
        if is_standard {
            return Ok(open(take_standard_output().map_err(failed)?, None));
        }
        match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !names_a_folder(path) => {}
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
            }
        }
        let destination = destination(path);
        let mut cause = None;
        let temporary = tempfile::Builder::new()
            .prefix(".tesla-")
            .make_in(destination.parent().unwrap_or(Path::new(".")), |name| {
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
        let placed = self.flush().and_then(|()| match self.staged {
            Some((temporary, destination)) => temporary.persist(destination).map_err(|e| e.error),
            None => Ok(()),
        });
        placed.map_err(|error| OutputError::Io(self.path, error))
    }

    /// A reader of standard output that has had enough, as `head` does, is no error.
    fn excuse<T>(&self, outcome: io::Result<T>, done: T) -> io::Result<T> {
        match outcome {
            Err(error) if self.is_standard && error.kind() == io::ErrorKind::BrokenPipe => Ok(done),
            outcome => outcome,
        }
    }
}

fn names_a_folder(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.writer.write(bytes);
        self.excuse(written, bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let flushed = self.writer.flush();
        self.excuse(flushed, ())
    }
}

impl Seek for Output {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.writer.seek(to)
    }
}
