//! The output folder, and running a tool in it.
//!
//! Logs grow in place, to be watched. Every other file appears whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde::de::DeserializeOwned;
use signal_hook::consts::{SIGINT, SIGTERM};
use tesla_support::console::note;
use tesla_support::console::spinner;
use tesla_support::failure::{Failure, Result};
use tesla_support::output::{Output, OutputError};

use super::recipe::{FILES, MARK, PARTIAL, SCRIPT, Step};
use super::tools::Tool;

/// How much of a log's end is searched for news.
const TAIL_BYTES: u64 = 1 << 14;

pub struct Folder {
    root: PathBuf,
    interrupt: Arc<AtomicBool>,
    /// Keeps a second run out.
    _lock: File,
}

impl Folder {
    /// Makes the folder, or clears an earlier run's files from it, so that none outlives its design.
    pub fn open(root: &Path) -> Result<Self> {
        let failed = |error| OutputError::Io(root.into(), error);
        fs::create_dir_all(root).map_err(failed)?;
        let lock = File::open(root).map_err(failed)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let root = root.display();
            return Err(Failure::usage(format!(
                "another run is using {root}: choose another --out"
            )));
        }
        let script = root.join(SCRIPT);
        let is_ours = fs::read(&script).is_ok_and(|text| text.starts_with(MARK.as_bytes()));
        let paths = FILES.iter().chain([&PARTIAL, &SCRIPT]).map(|name| root.join(name));
        for path in paths.filter(|path| path.symlink_metadata().is_ok()) {
            let removed = match path.ends_with(PARTIAL) {
                _ if !is_ours => return Err(OutputError::NotOurs(path).into()),
                true => fs::remove_dir_all(&path),
                false => fs::remove_file(&path),
            };
            removed.map_err(|error| OutputError::Io(path, error))?;
        }
        Output::create(&script, MARK.as_bytes())?.finish_with(MARK.as_bytes())?;

        let interrupt = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, interrupt.clone()).map_err(Failure::failed)?;
        }
        fs::create_dir(root.join(PARTIAL)).map_err(failed)?;
        Ok(Self { root: root.into(), interrupt, _lock: lock })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn read(&self, name: &str) -> Result<String> {
        let bytes = fs::read(self.path(name)).map_err(|error| self.unreadable(name, error))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_str(&self.read(name)?).map_err(|error| self.unreadable(name, error))
    }

    pub fn unreadable(&self, name: &str, cause: impl std::fmt::Display) -> Failure {
        Failure::failed(format!("cannot read {}: {cause}", self.path(name).display()))
    }

    pub fn write(&self, name: &str, text: &str) -> Result {
        let written = fs::write(self.path(PARTIAL).join(name), text).and_then(|()| self.keep(name));
        written.map_err(|error| Failure::failed(OutputError::Io(self.path(name), error)))
    }

    fn keep(&self, name: &str) -> io::Result<()> {
        fs::rename(self.path(PARTIAL).join(name), self.path(name))
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Relaxed)
    }

    /// Runs a tool to its end, which must be a success.
    pub fn run(&self, tool: &Tool, step: &Step) -> Result {
        let (name, log) = (&tool.version, self.path(step.log));
        note(format_args!("{} with {name}; the log is {}", step.doing, log.display()));
        let ended = self.start(tool, step).and_then(|child| self.watch(child, &log));
        let status =
            ended.map_err(|error| Failure::failed(format!("cannot run {name}: {error}")))?;
        if self.is_interrupted() {
            return Err(Failure::failed("interrupted"));
        }
        let failed = |cause| Failure::failed(format!("{name} {cause}\nSee {}", log.display()));
        if !status.success() {
            let tail = tail(&log).unwrap_or_default();
            let error = tail.iter().find(|line| line.to_lowercase().contains("error:"));
            let words = error.or(tail.last()).map_or("", |line| line);
            return Err(failed(format!("failed ({status}): {words}")));
        }
        step.products.iter().try_for_each(|product| {
            self.keep(product).map_err(|error| failed(format!("left no {product}: {error}")))
        })
    }

    fn start(&self, tool: &Tool, step: &Step) -> io::Result<Child> {
        let mut log = File::create(self.path(step.log))?;
        writeln!(log, "$ {} {}", tool.program.display(), step.arguments.join(" "))?;
        let mut command = Command::new(&tool.program);
        command.args(&step.arguments).current_dir(self.path(step.within));
        // Its temporary files then go with ours, however it ends.
        command.env("TMPDIR", PARTIAL);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()
    }

    /// Shows the log's last line until the tool ends, or ends it after Ctrl-C.
    fn watch(&self, mut child: Child, log: &Path) -> io::Result<ExitStatus> {
        let progress = ticker();
        loop {
            if self.is_interrupted() {
                child.kill()?;
            }
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            if !progress.is_hidden() {
                progress.set_message(tail(log).unwrap_or_default().pop().unwrap_or_default());
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // If this fails, the next run tries again.
        let _ = fs::remove_dir_all(self.path(PARTIAL));
    }
}

/// Shows how long a step has taken, and its latest news.
pub fn ticker() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}");
    spinner(String::new()).with_style(style.expect("the template is valid"))
}

/// A log's last lines that are not blank.
fn tail(log: &Path) -> io::Result<Vec<String>> {
    let (mut file, mut bytes) = (File::open(log)?, vec![]);
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().map(|line| line.trim().replace(char::is_control, " "));
    Ok(lines.filter(|line| !line.is_empty()).collect())
}
