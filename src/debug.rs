//! `tesla debug`

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;

use clap::builder::ArgPredicate;
use clap::{Arg, Args, FromArgMatches};
use tesla_debugger::terminal::{self, Line};
use tesla_debugger::{Link, dap};
use tesla_support::failure::{Failure, Result};
use tesla_support::input;

use crate::files::Files;
use crate::run;

const MOST_SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Args)]
#[group(skip)]
#[command(
    about = "Step through the kernels of a CUDA program, or a single kernel, forwards and backwards",
    mut_args(for_debugging)
)]
pub struct Command {
    /// Obey this command first; gdb's -ex is the same
    #[arg(long, value_name = "COMMAND", help_heading = "Debugger")]
    ex: Vec<String>,
    /// Obey the commands in this file, before those of --ex
    #[arg(short = 'x', long, value_name = "FILE", help_heading = "Debugger")]
    command: Vec<PathBuf>,
    /// End after those commands
    #[arg(long, help_heading = "Debugger")]
    batch: bool,
    /// Speak the Debug Adapter Protocol on standard input and output, for an editor
    #[arg(long, conflicts_with_all = ["ex", "command", "batch"], help_heading = "Debugger")]
    dap: bool,
    /// Compile as `tesla run` does, without -G: the code is the real one, but has no local variables
    #[arg(long, help_heading = "Debugger")]
    optimise: bool,
    /// The program's standard input, which is otherwise empty
    #[arg(long, value_name = "FILE", help_heading = "Debugger")]
    stdin: Option<PathBuf>,
    #[command(flatten)]
    run: run::Command,
}

/// How the options of `tesla run` differ here.
fn for_debugging(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "files" => option.required(false).required_unless_present("dap"),
        "engine" => option.default_value("model").default_value_ifs(
            ["verilog", "fast_forward"].map(|other| (other, ArgPredicate::IsPresent, "fast")),
        ),
        "device" | "resume" | "sanitize" | "leak_check" => option.hide(true),
        _ => option,
    }
}

/// What a run has to know of the debugger that it is under.
pub struct Debugged {
    pub link: Link,
    pub main_file: PathBuf,
    pub is_optimised: bool,
    stdin: Option<PathBuf>,
}

impl Debugged {
    pub fn open_stdin(&self) -> Result<Stdio> {
        let Some(path) = &self.stdin else { return Ok(Stdio::null()) };
        let failure = |error| Failure::usage(format!("cannot read {}: {error}", path.display()));
        File::open(path).map(Stdio::from).map_err(failure)
    }
}

/// Our command line, with a second dash for the long options that gdb writes with one.
pub fn command_line() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.get(1).is_some_and(|it| it == "debug") {
        let options = words.iter_mut().take_while(|it| *it != "--");
        let long = options.filter(|it| *it == "-ex" || *it == "-batch");
        long.for_each(|it| *it = format!("-{}", it.display()).into());
    }
    words
}

impl Command {
    pub fn run(self) -> Result {
        let words = command_line().split_off(2);
        if self.dap {
            return dap::serve(run_under_debugger, words);
        }
        let mut script = vec![];
        for path in &self.command {
            let text = input::text(&input::read(path, MOST_SCRIPT_BYTES)?);
            let origin = |number| Some(format!("{}:{number}", path.display()));
            let lines = text.lines().zip(1..);
            script.extend(lines.map(|(text, at)| Line { origin: origin(at), text: text.into() }));
        }
        script.extend(self.ex.into_iter().map(|text| Line { origin: None, text }));
        terminal::debug(run_under_debugger, words, script, self.batch)
    }
}

/// Each run reads the command line anew, since an editor adds to it.
fn run_under_debugger(words: &[OsString], link: Link) -> Result {
    let parser = Command::augment_args(clap::Command::new("tesla debug").no_binary_name(true));
    let parsed = parser.try_get_matches_from(words).and_then(|it| Command::from_arg_matches(&it));
    let Command { mut run, command, optimise, stdin, .. } =
        parsed.map_err(|it| Failure::usage(it.to_string().trim_start_matches("error: ").trim()))?;
    let main_file =
        run.files.first().ok_or_else(|| Failure::usage("no `program` is named"))?.clone();
    run.files().and(Files::default().reads(&command).reads(&stdin)).check()?;
    run.device.debugged = Some(Debugged { link, main_file, is_optimised: optimise, stdin });
    run.run()
}
