//! The prompt, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::{assert_has, sandbox};
use crate::sandbox::{Sandbox, TESLA};

struct Terminal {
    ours: File,
    child: Child,
}

impl Terminal {
    /// `setsid` makes it the debugger's controlling terminal, so that Ctrl-C is what a user's is.
    fn open(sandbox: &Sandbox, arguments: &str) -> Self {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        let (name, flags) =
            (ptsname(&ours, vec![]).unwrap(), OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC);
        let theirs = || rustix::fs::open(&*name, flags, Mode::empty()).unwrap();
        let mut command = Command::new("setsid");
        command.args(["--ctty", TESLA]).args(arguments.split(' ')).current_dir(sandbox.path(""));
        let child = command.stdin(theirs()).stdout(theirs()).stderr(theirs()).spawn().unwrap();
        let mut terminal = Self { ours: ours.into(), child };
        terminal.read_to("(tesla) ");
        terminal
    }

    #[track_caller]
    fn read_to(&mut self, end: &str) -> String {
        let (mut shown, mut byte) = (vec![], [0]);
        while !shown.ends_with(end.as_bytes()) {
            let read = self.ours.read_exact(&mut byte);
            assert!(read.is_ok(), "it ended with: {}", String::from_utf8_lossy(&shown));
            shown.extend(byte);
        }
        String::from_utf8(shown).unwrap().replace('\r', "")
    }

    fn press(&mut self, keys: &str) {
        self.ours.write_all(keys.as_bytes()).unwrap();
    }

    /// Types a line, whose answer must have all the `parts`.
    #[track_caller]
    fn ask(&mut self, line: &str, parts: &[&str]) -> String {
        self.press(&format!("{line}\n"));
        self.read_to("\n");
        let answer = self.read_to("(tesla) ");
        assert_has(&answer, parts);
        assert_eq!(answer.contains("error:"), parts.contains(&"error:"), "{line}: {answer}");
        answer
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn session(engine: &str) {
    let sandbox = sandbox();
    let arguments = format!("debug mirror.cu --gpu mini --engine {engine} --watchdog 0 -- spin");
    let mut it = Terminal::open(&sandbox, &arguments);
    it.ask("b 9 if blockIdx.x == 1 && t == 34", &["Breakpoint 1 at mirror.cu:9"]);
    it.ask("r", &["block (1,0,0), thread (34,0,0)", "Breakpoint 1, mirror at mirror.cu:9"]);
    it.ask("p n + t", &["n + t = 1034"]);
    it.ask("p tt", &["error:", "`tt`"]);
    let look = |it: &mut Terminal| {
        ["info registers", "info locals", "info divergence", "x/128dw out"]
            .map(|line| it.ask(line, &[]))
    };
    let before = look(&mut it);

    it.ask("n", &["mask 0x55555555", "10  "]);
    it.ask("s", &["twice at mirror.cu:3"]);
    it.ask("", &["4  "]);
    it.ask("bt", &["#0  twice at mirror.cu:4\n#1  mirror at mirror.cu:10"]);
    it.ask("p doubled", &["= 68"]);
    it.ask("up", &["mirror.cu:10"]);
    it.ask("p t", &["= 34"]);
    it.ask("rs", &["3  "]);
    it.ask("fin", &["mirror at mirror.cu:10"]);
    it.ask("n", &["13  "]);
    it.ask("n", &["14  "]);
    it.ask("p tile[34] + tile[3]", &["= 65"]);
    it.ask("lanes tile[63 - t]", &["lane 0: -31\nlane 1: 60\n"]);
    it.ask("watch out[98]", &["Watchpoint 2"]);
    it.ask("c", &["from 0 to 971", "block (1,0,0), thread (34,0,0)"]);
    it.ask("si", &[]);
    it.ask("p out[98]", &["= 971"]);
    it.ask("d 2", &[]);
    it.ask("rn", &["14  "]);
    it.ask("", &["13  "]);
    it.ask("", &["10  "]);
    it.ask("rc", &["Breakpoint 1, "]);
    assert_eq!(look(&mut it), before);

    it.ask("break nowhere", &["waits for a kernel"]);
    it.press("continue\n");
    it.read_to("größe 937 1000");
    it.press("\x03");
    assert_has(&it.read_to("(tesla) "), &["Interrupted"]);
    it.ask("stepi", &["=> pc"]);
    it.ask("bt", &["#0  spin at mirror.cu:1"]);
    if engine == "fast" {
        it.ask("waveform stop.vcd 30", &["Wrote stop.vcd"]);
        assert_has(&sandbox.read("stop.vcd"), &["$enddefinitions"]);
    }
    it.press("\x04");
    assert_eq!(it.child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_terminal_drives_the_model_both_ways() {
    session("model");
}

#[test]
fn a_terminal_drives_the_rtl_both_ways() {
    session("fast");
}
