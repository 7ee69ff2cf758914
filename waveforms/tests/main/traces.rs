//! Traces for the tests to read.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use tesla_waveforms::query::{Answer, Comparison, WaveError, Waveform, Window};

/// Six cycles of 10 ns. A stream carries a load in cycle 1, and a store in cycles 3 and 4.
pub const BUS: &str = "$timescale 100ps $end
$scope module top $end
$var wire 1 ! clk $end
$scope module ports[0] $end
$var wire 1 \" valid $end
$scope module data $end
$var string 1 # op $end
$var wire 32 $ word [31:0] $end
$upscope $end
$upscope $end
$scope module ports[1] $end
$var wire 1 %% valid $end
$var wire 4 % lanes[2] [3:0] $end
$upscope $end
$upscope $end
$enddefinitions $end
#0\n0!\n0\"\nsNone #\nbx $\n0%%\nbz1 %
#50\n1!\n#100\n0!
#150\n1!\n1\"\nsLoad #\nb111111110000000000000000000000 $\n#200\n0!
#250\n1!\n0\"\n#300\n0!
#350\n1!\n1\"\nsStore #\nb1111 %\n#400\n0!
#450\n1!\nb101 $\n#500\n0!
#550\n1!\n0\"\n1%%\n0%%\n#600\n0!
#650
";

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("wave test ").tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn open(&self, name: &str) -> Waveform {
        Waveform::open(&self.path(name)).unwrap()
    }

    pub fn run(&self, tool: &str, arguments: &[&str]) {
        let output = Command::new(tool).args(arguments).current_dir(self.0.path()).output();
        let output =
            output.unwrap_or_else(|it| panic!("{tool}: {it}: `apt install iverilog gtkwave`"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn try_open(contents: impl AsRef<[u8]>) -> Result<Waveform, WaveError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    Waveform::open(file.path())
}

pub fn open(contents: impl AsRef<[u8]>) -> Waveform {
    try_open(contents).unwrap()
}

pub fn window(from: &str, to: &str) -> Window {
    let mut window = Window::default();
    [window.from, window.to] = [from, to].map(|it| (!it.is_empty()).then(|| it.parse().unwrap()));
    window
}

pub fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

pub fn json(answer: &impl Answer) -> Value {
    serde_json::from_str(&answer.to_json()).unwrap()
}

pub fn compare(mut a: Waveform, mut b: Waveform) -> Comparison {
    a.diff(&mut b, &[], &Window::default(), false).unwrap()
}

/// The start and end of each match.
pub fn spans(trace: &mut Waveform, expression: &str, window: &Window) -> Vec<[u64; 2]> {
    let found = json(&trace.find(expression, window, &[], usize::MAX).unwrap());
    let span = |span: &Value| ["from", "to"].map(|key| span[key].as_u64().unwrap());
    found["matches"].as_array().unwrap().iter().map(span).collect()
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, WaveError>, part: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(part), "no `{part}` in: {message}");
}
