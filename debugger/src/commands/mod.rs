//! The commands of the prompt, in the words of gdb and cuda-gdb.

mod breaking;
mod chip;
mod looking;
mod stops;

use tesla_support::input::hint;

use crate::motion::Direction::{Backwards, Forwards};
use crate::motion::{Direction, Stride};
use crate::{Debugger, Result};
pub use chip::{paths, registers};
use stops::Shown;

/// A debugger, and what its commands remember.
pub struct Console {
    pub debugger: Debugger,
    /// The expressions to print at every stop.
    displays: Vec<String>,
    /// The file and the line with which `list` goes on.
    listing: Option<(String, u32)>,
    shown: Option<Shown>,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// Takes the rest of the line, and gives what to print.
    Ask(fn(&mut Console, &str) -> Result<String>),
    Move(Stride, Direction),
    /// Moves from the start of the program.
    Run(Stride),
    Kill,
    Quit,
}

pub struct Command {
    /// Its name, and then those of its abbreviations that win over other commands'.
    names: &'static [&'static str],
    arguments: &'static str,
    about: &'static str,
    pub action: Action,
}

const fn command(
    names: &'static [&'static str],
    arguments: &'static str,
    action: Action,
    about: &'static str,
) -> Command {
    Command { names, arguments, about, action }
}

use Action::{Ask, Kill, Move, Quit, Run};

#[rustfmt::skip]
const COMMANDS: &[Command] = &[
    command(&["run", "r"], "", Run(Stride::Continue), "Run the program from its start"),
    command(&["start"], "", Run(Stride::Start), "The same, as far as the first line of a kernel"),
    command(&["continue", "c", "cont"], "[N]", Move(Stride::Continue, Forwards), "Go on to a breakpoint"),
    command(&["next", "n"], "[N]", Move(Stride::Next, Forwards), "Go to the thread's next line, over calls"),
    command(&["step", "s"], "[N]", Move(Stride::Step, Forwards), "The same, into calls"),
    command(&["stepi", "si"], "[N]", Move(Stride::Instruction, Forwards), "Go to the warp's next instruction"),
    command(&["nexti", "ni"], "[N]", Move(Stride::NextInstruction, Forwards), "The same, over calls"),
    command(&["finish", "fin"], "", Move(Stride::Finish, Forwards), "Go to the end of the function, or of the launch"),
    command(&["reverse-continue", "rc"], "[N]", Move(Stride::Continue, Backwards), "Go back to a breakpoint"),
    command(&["reverse-next", "rn"], "[N]", Move(Stride::Next, Backwards), "Go back a line, over calls"),
    command(&["reverse-step", "rs"], "[N]", Move(Stride::Step, Backwards), "The same, into calls"),
    command(&["reverse-stepi", "rsi"], "[N]", Move(Stride::Instruction, Backwards), "Go back an instruction"),
    command(&["reverse-nexti", "rni"], "[N]", Move(Stride::NextInstruction, Backwards), "The same, over calls"),
    command(&["reverse-finish"], "", Move(Stride::Finish, Backwards), "Go back to the call, or to the start of the launch"),
    command(&["break", "b", "br"], "[PLACE] [if COND]", Ask(breaking::set), "Stop at LINE, FILE:LINE, FUNCTION or *PC"),
    command(&["tbreak"], "[PLACE] [if COND]", Ask(breaking::set_once), "The same, only once"),
    command(&["watch", "wa"], "EXPR [if COND]", Ask(breaking::watch), "Stop when a thread is about to change this memory"),
    command(&["condition", "cond"], "N [COND]", Ask(breaking::condition), "Change the condition of breakpoint N"),
    command(&["ignore"], "N COUNT", Ask(breaking::ignore), "Let it pass so many times"),
    command(&["delete", "d"], "[N...]", Ask(breaking::delete), "Delete breakpoints, or all"),
    command(&["disable", "dis"], "[N...]", Ask(breaking::disable), "Turn them off"),
    command(&["enable"], "[N...]", Ask(breaking::enable), "Turn them on"),
    command(&["cuda"], "[block B] [thread T]", Ask(chip::focus), "Choose the thread; also by `warp N` and `lane N`"),
    command(&["print", "p"], "[/x] EXPR", Ask(looking::print), "Print an expression of C"),
    command(&["lanes"], "[/x] EXPR", Ask(looking::lanes), "Print it in every thread of the warp"),
    command(&["display"], "[/x] EXPR", Ask(looking::display), "Print it at every stop"),
    command(&["undisplay"], "[N]", Ask(looking::undisplay), "End that for one expression, or for all"),
    command(&["whatis", "ptype"], "EXPR", Ask(looking::whatis), "Print its type"),
    command(&["x"], "[/NFU] ADDRESS", Ask(looking::examine), "Print N units of memory: F is x, d, u or f; U is b, h, w or g"),
    command(&["backtrace", "bt", "where"], "", Ask(stops::backtrace), "List the thread's calls"),
    command(&["frame", "f"], "[N]", Ask(stops::frame), "Choose one of them"),
    command(&["up"], "", Ask(stops::up), "Choose its caller"),
    command(&["down"], "", Ask(stops::down), "Choose the one that it called"),
    command(&["list", "l"], "[PLACE[,LAST]]", Ask(stops::list), "Show the source"),
    command(&["disassemble"], "[FIRST,LAST]", Ask(chip::disassemble), "Show the instructions around the pc, or these"),
    command(&["info", "i"], "WHAT", Ask(info), "Show one of the things below"),
    command(&["waveform"], "FILE [CYCLES] [VIEW...]", Ask(chip::waveform), "Write the RTL's signals around this cycle"),
    command(&["kill", "k"], "", Kill, "End the program"),
    command(&["help", "h"], "[COMMAND]", Ask(help), "List the commands"),
    command(&["quit", "q", "exit"], "", Quit, "Leave the debugger"),
];

#[rustfmt::skip]
const INFOS: &[Command] = &[
    command(&["args"], "", Ask(looking::arguments), "The function's parameters"),
    command(&["locals", "l", "lo"], "", Ask(looking::locals), "Its variables"),
    command(&["breakpoints", "b", "watchpoints"], "", Ask(breaking::list), "The breakpoints and watchpoints"),
    command(&["registers", "r"], "[NAME...]", Ask(chip::show_registers), "The thread's registers and predicates"),
    command(&["divergence"], "", Ask(chip::divergence), "The warp's masks: its stack, or its table of paths"),
    command(&["lanes", "threads"], "", Ask(chip::lanes), "Where each thread of the warp is"),
    command(&["warps"], "", Ask(chip::warps), "Where each warp of the block is"),
    command(&["blocks"], "", Ask(chip::blocks), "The blocks that are on the chip"),
    command(&["kernels"], "", Ask(chip::kernel), "The launch"),
];

/// The command that a line starts with, by any beginning that only it has, and the rest of the line.
fn find<'a>(table: &'static [Command], line: &'a str) -> Result<(&'static Command, &'a str)> {
    let (word, rest) =
        line.split_at(line.find([' ', '\t', '/', '*', '(', '$']).unwrap_or(line.len()));
    let exact = table.iter().find(|it| it.names.contains(&word));
    let begun = table.iter().filter(|it| it.names.iter().any(|name| name.starts_with(word)));
    match (exact, &begun.collect::<Vec<_>>()[..]) {
        (Some(command), _) | (_, &[command]) => Ok((command, rest.trim())),
        _ if word == "set" => Err("the debugger only watches a run, and changes nothing".into()),
        _ if ["block", "thread", "warp", "lane"].contains(&word) => {
            Err(format!("`cuda {line:.40}` moves the focus"))
        }
        (_, []) => {
            let hint = hint(word, table.iter().map(|it| it.names[0]));
            let hint = if hint.is_empty() { ": `help` lists them" } else { &hint };
            Err(format!("there is no command `{word:.40}`{hint}"))
        }
        (_, several) => {
            let names: Vec<_> = several.iter().map(|it| it.names[0]).collect();
            Err(format!("choose among {}", names.join(", ")))
        }
    }
}

impl Command {
    /// Reads a line that is not empty, and gives its command and arguments.
    pub fn parse(line: &str) -> Result<(&'static Self, &str)> {
        let (command, rest) = find(COMMANDS, line.trim())?;
        command.check(rest).map(|()| (command, rest))
    }

    /// What an empty line does after this one.
    pub fn repetition<'a>(&self, line: &'a str) -> &'a str {
        match (self.action, self.names[0]) {
            (_, "list") => "list",
            (Move(..), _) | (_, "up" | "down" | "print" | "lanes") => line,
            _ => "",
        }
    }

    fn check(&self, arguments: &str) -> Result {
        let is_required =
            !self.arguments.replace("[/x] ", "").replace("[/NFU] ", "").starts_with('[');
        match (self.arguments, arguments) {
            ("", "") => Ok(()),
            ("", _) => Err(format!("`{}` takes no arguments", self.names[0])),
            (wanted, "") if is_required => Err(format!("usage: {} {wanted}", self.names[0])),
            _ => Ok(()),
        }
    }
}

impl Console {
    pub fn new(debugger: Debugger) -> Self {
        Self { debugger, displays: vec![], listing: None, shown: None }
    }
}

/// cuda-gdb has the word `cuda` before those about the chip.
fn info(console: &mut Console, text: &str) -> Result<String> {
    let (command, rest) = find(INFOS, text.strip_prefix("cuda").unwrap_or(text).trim())?;
    let Ask(ask) = command.action else { unreachable!("each of them asks") };
    command.check(rest).and_then(|()| ask(console, rest))
}

fn help(_: &mut Console, text: &str) -> Result<String> {
    let wanted = (!text.is_empty()).then(|| find(COMMANDS, text)).transpose()?;
    let wanted = wanted.map(|(command, _)| command.names[0]);
    let row = |prefix: &str, it: &Command| {
        let short = it.names.get(1).filter(|_| prefix.is_empty());
        let short = short.map_or(String::new(), |name| format!(", {name}"));
        format!("{:<34} {}", format!("{prefix}{}{short} {}", it.names[0], it.arguments), it.about)
    };
    let mut rows = vec![];
    for command in COMMANDS.iter().filter(|it| wanted.is_none_or(|name| name == it.names[0])) {
        rows.push(row("", command));
        if command.names[0] == "info" {
            rows.extend(INFOS.iter().map(|it| row("  info ", it)));
        }
    }
    Ok(rows.join("\n"))
}

/// A whole number, in decimal or after `0x`.
pub fn number(text: &str) -> Result<u32> {
    let text = text.trim();
    let parsed = text.strip_prefix("0x").map_or(text.parse(), |hex| u32::from_str_radix(hex, 16));
    parsed.map_err(|_| format!("expected a whole number, not `{text:.40}`"))
}

/// Lines up rows of cells under a heading.
fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = std::iter::once(heading.map(String::from)).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:<width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
