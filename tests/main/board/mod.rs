//! `tesla run --device`, against the board's RTL behind a pseudo-terminal.

mod export;
mod faulty_line;
mod line;
mod programs;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use crate::sandbox::{ROOT, Ran, Sandbox};

/// Adds each thread's index to its word, so that running twice shows.
const KERNEL: &str = "\
.kernel add_index
.param data
s2r r0, tid.x
shl r1, r0, 2
iadd r1, r1, data
ld.global r2, [r1]
iadd r2, r2, r0
st.global [r1], r2
exit";
const LAUNCH: &str = "k.s --block 200 --arg u32x200:range=32000,3 --print data";
/// The slowest clocks that a board may have, which take the fewest edges for a byte on the line.
const SLOW: &str = "--set core_mhz=16 --set shader_mhz=16 --set mem_mhz=16";

/// A folder with the examples and that kernel.
fn folder() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), sandbox.path("examples")).unwrap();
    sandbox.write("k.s", KERNEL);
    sandbox
}

fn run_on(port: &str, sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.run(&format!("run --device {port} {SLOW} {arguments}"))
}

/// Runs [`KERNEL`], and checks every result.
#[track_caller]
fn assert_works(port: &str, sandbox: &Sandbox) {
    let printed = run_on(port, sandbox, LAUNCH).succeeds();
    let found: Vec<u32> = printed.lines().skip(1).map(|line| line.parse().unwrap()).collect();
    assert_eq!(found, (0..200).map(|index| 32000 + 4 * index).collect::<Vec<_>>());
}

/// A running `tesla board`.
struct Board {
    process: Child,
    port: String,
}

impl Board {
    /// The board that [`run_on`] asks for.
    fn start(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, SLOW)
    }

    fn with(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = sandbox.command(&format!("board {arguments}"));
        let process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut board = Self { process, port: String::new() };
        let mut lines = BufReader::new(board.process.stdout.take().unwrap()).lines();
        board.port = lines.next().expect("the board names its port").unwrap();
        board
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}
