//! A folder to run the command in.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output};
use std::sync::{Arc, Once};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::SIGINT;
use signal_hook::flag::register_conditional_default;
use tempfile::TempDir;

pub const TESLA: &str = env!("CARGO_BIN_EXE_tesla");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Sandbox(TempDir);

/// What a command did.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        heed_ctrl_c();
        Self(tempfile::Builder::new().prefix("tesla test ").tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in the folder, in order.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    /// `tesla`, with arguments that are split at white space.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(TESLA);
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs `tesla` with 20 seconds of a processor and 1 GB. If it wants more, a signal ends it.
    pub fn run_bounded<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Ran {
        let script = r#"ulimit -c 0 && ulimit -t 20 && ulimit -v 1000000 && exec "$0" "$@""#;
        let mut command = Command::new("sh");
        command.args(["-c", script, TESLA]).args(arguments).current_dir(self.0.path());
        command.output().unwrap().into()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    /// Its results.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// It gave this status and no results, and its message has all the `parts`.
    #[track_caller]
    pub fn fails(self, status: i32, parts: &[&str]) {
        let said = parts.iter().all(|part| self.stderr.contains(part));
        assert!(
            self.status == Some(status) && self.stdout.is_empty() && said,
            "{parts:?}: {self:#?}"
        );
    }
}

/// A shell's background job ignores Ctrl-C, and so would the programs that it starts. With a handler
/// here they start with the default action, as they do from a terminal.
fn heed_ctrl_c() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = register_conditional_default(SIGINT, Arc::new(true.into())).unwrap());
}

pub fn press_ctrl_c(child: &Child) {
    kill_process(Pid::from_child(child), Signal::INT).unwrap();
}

/// Has GTKWave's converter read a trace, and gives the trace as it understood it.
#[track_caller]
pub fn through_gtkwave(sandbox: &Sandbox, trace: &str) -> String {
    let tool = |name: &str, arguments: &[&str]| {
        let output = Command::new(name).args(arguments).current_dir(sandbox.path("")).output();
        Ran::from(output.unwrap_or_else(|error| panic!("{name}: {error}: `apt install gtkwave`")))
    };
    let converted = tool("vcd2fst", &[trace, "converted.fst"]);
    assert_eq!((converted.status, &*converted.stderr), (Some(0), ""));
    tool("fst2vcd", &["converted.fst"]).succeeds()
}
