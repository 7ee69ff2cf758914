//! Says where the thread in focus is: at a stop, in its calls, and in the source.

use super::{Console, number};
use crate::Result;
use crate::breakpoints::Target;
use crate::lines::Site;
use crate::motion::Stop;
use crate::source::short;
use crate::thread::{Focus, ThreadView};
use crate::values::Thread;

const LISTED_LINES: u32 = 10;

/// What was last said of the focus. It is said again only when it changes.
#[derive(Clone, PartialEq)]
pub struct Shown {
    thread: (usize, Focus, &'static str, u32),
    function: Option<(usize, String)>,
}

pub fn at(site: &Site) -> String {
    match site.line {
        0 => site.function.clone(),
        line => format!("{} at {}:{line}", site.function, short(&site.file)),
    }
}

/// The thread, and the threads of its warp that run.
pub fn heading(thread: &ThreadView) -> String {
    let Focus { rank, lane, .. } = thread.focus;
    let mask = thread.live_warp().map(|it| format!(", mask {:#010x}", it.control.path.active));
    let state = Some(thread.state()).filter(|&it| it != "active").map(|it| format!(", {it}"));
    let (name, mask, state) = (thread.name(), mask.unwrap_or_default(), state.unwrap_or_default());
    format!("[{name}: warp {rank}, lane {lane}{mask}{state}]")
}

impl Console {
    /// All that there is to say of a stop. `by_instruction` adds the warp's next instruction.
    pub fn report(&mut self, stop: &Stop, by_instruction: bool) -> String {
        let (mut rows, mut title) = (vec![], None);
        match stop {
            Stop::Arrived => {}
            Stop::Hit(hit) => {
                rows.extend(hit.remark.clone());
                title = Some(&hit.title);
            }
            Stop::ThreadExited => rows.push("The thread has exited.".into()),
            Stop::Edge(text) => rows.push((*text).into()),
            Stop::Failed(cause) => rows.push(format!("Stopped: {cause}")),
            Stop::Interrupted if self.debugger.launch.is_none() => {
                rows.push(
                    "Interrupted in the host code, which goes on until its next launch.".into(),
                );
            }
            Stop::Interrupted => rows.push("Interrupted.".into()),
            Stop::Exited(status) => {
                rows.push(format!("The program has exited with status {status}."));
                let all = self.debugger.breakpoints.all.iter().filter(|it| it.is_pending());
                rows.extend(all.map(|it| format!("{it} was in no kernel that ran.")));
            }
        }
        if matches!(stop, Stop::Hit(_) | Stop::Failed(_) | Stop::Interrupted) {
            self.shown = None;
        }
        if self.debugger.thread().is_ok_and(|it| it.is_live()) {
            rows.extend(self.position(title, by_instruction || matches!(stop, Stop::Failed(_))));
            rows.extend(self.displayed());
        } else {
            self.shown = None;
        }
        rows.join("\n")
    }

    /// The whole position of a thread that has just been chosen.
    pub(super) fn introduce(&mut self) -> String {
        self.shown = None;
        self.position(None, false).join("\n")
    }

    fn position(&mut self, title: Option<&String>, by_instruction: bool) -> Vec<String> {
        let Ok(thread) = self.debugger.thread() else { return vec![] };
        let (launch, site) = (thread.launch, thread.sites().next());
        let path = thread.live_warp().ok().map(|it| it.control.path);
        let now = Shown {
            thread: (launch.number, thread.focus, thread.state(), path.map_or(0, |it| it.active)),
            function: site.map(|it| (thread.depth(), it.function.clone())),
        };
        let before = self.shown.replace(now.clone());
        let mut rows = vec![];
        if before.as_ref().is_none_or(|it| it.thread != now.thread) {
            rows.push(heading(&thread));
        }
        match title {
            Some(title) => rows.push(format!("{title}, {}", site.map_or("?".into(), at))),
            None if before.is_none_or(|it| it.function != now.function) => {
                rows.extend(site.map(at))
            }
            None => {}
        }
        let site = site.filter(|it| it.line != 0);
        rows.extend(site.map(|it| self.debugger.sources.show(&it.file, it.line)));
        if let Some(path) = path.filter(|_| by_instruction || site.is_none()) {
            let step = launch.replay.next_step().filter(|it| thread.focus.is_in(it.place));
            let cycle = step.and_then(|it| it.cycle).map(|it| format!("   (issued in cycle {it})"));
            let (pc, cycle) = (path.pc, cycle.unwrap_or_default());
            rows.push(format!("=> pc {pc}: {}{cycle}", launch.instruction(pc)));
        }
        self.listing = None;
        rows
    }
}

pub fn backtrace(Console { debugger, .. }: &mut Console, _: &str) -> Result<String> {
    let thread = debugger.thread()?;
    thread.live_warp()?;
    let rows = thread.sites().enumerate().map(|(level, site)| format!("#{level}  {}", at(site)));
    let rows = rows.collect::<Vec<_>>().join("\n");
    Ok(if rows.is_empty() { format!("#0  pc {}, which has no line", thread.pc()) } else { rows })
}

fn choose_frame(console: &mut Console, level: Option<usize>) -> Result<String> {
    let thread = console.debugger.thread()?;
    thread.live_warp()?;
    let found = level.and_then(|level| Some((level, thread.sites().nth(level)?)));
    let (level, site) = found.ok_or("there is no such frame: `backtrace` lists them")?;
    let line = console.debugger.sources.show(&site.file, site.line);
    let text = format!("#{level}  {}\n{line}", at(site));
    (console.debugger.level, console.listing) = (level, None);
    Ok(text)
}

pub fn frame(console: &mut Console, text: &str) -> Result<String> {
    let level = if text.is_empty() { console.debugger.level } else { number(text)? as usize };
    choose_frame(console, Some(level))
}

pub fn up(console: &mut Console, _: &str) -> Result<String> {
    choose_frame(console, Some(console.debugger.level + 1))
}

pub fn down(console: &mut Console, _: &str) -> Result<String> {
    choose_frame(console, console.debugger.level.checked_sub(1))
}

pub fn list(console: &mut Console, text: &str) -> Result<String> {
    let debugger = &console.debugger;
    let (text, last) = match text.rsplit_once(',') {
        Some((text, last)) => (text.trim(), Some(number(last)?)),
        None => (text, None),
    };
    let around =
        |line: u32| if last.is_some() { line } else { line.saturating_sub(LISTED_LINES / 2) };
    let (file, first) = match (text, &console.listing, debugger.target(text)) {
        ("", Some(listing), _) => listing.clone(),
        ("", _, Err(_)) => (debugger.sources.main_file.clone(), 1),
        (.., Ok(Target::Line(file, line))) => (file, around(line)),
        (.., Ok(Target::Function(name))) => {
            let found = debugger.launch.as_ref().and_then(|it| it.lines.find_function(&name));
            let (site, _) = found.ok_or(format!("no kernel that is running has `{name}`"))?;
            (site.file, around(site.line))
        }
        (.., other) => {
            return Err(other.err().unwrap_or("`disassemble` shows instructions".into()));
        }
    };
    let (count, first) = (debugger.sources.lines(&file)?.len() as u32, first.max(1));
    let lines = first..=last.unwrap_or(first + LISTED_LINES - 1).min(count);
    if lines.is_empty() {
        return Err(format!("there are no such lines: {} has {count}", short(&file)));
    }
    let rows: Vec<_> = lines.clone().map(|line| debugger.sources.show(&file, line)).collect();
    console.listing = Some((file, lines.end() + 1));
    Ok(rows.join("\n"))
}
