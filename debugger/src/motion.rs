//! Moves through a launch until something stops it.
//!
//! The order of the warps is the engine's, so other warps go on while one is stepped. A motion ends
//! just before an instruction, whichever way it goes.

use std::sync::atomic::Ordering::Relaxed;

use tesla_model::record::Resident;

use crate::breakpoints::Hit;
use crate::inferior::Message;
use crate::launch::Launch;
use crate::lines::Site;
use crate::thread::{Focus, ThreadView};
use crate::{Debugger, Result};

/// How far the user wants to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    Continue,
    /// To the first line that any thread comes to.
    Start,
    Step,
    Next,
    Finish,
    Instruction,
    NextInstruction,
}

impl Stride {
    pub fn is_by_instruction(self) -> bool {
        matches!(self, Self::Instruction | Self::NextInstruction)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forwards,
    Backwards,
}

/// Why a motion has ended.
pub enum Stop {
    Arrived,
    Hit(Hit),
    ThreadExited,
    /// The launch has ended, or going backwards, begun.
    Edge(&'static str),
    Failed(String),
    Interrupted,
    Exited(u8),
}

pub struct Motion {
    direction: Direction,
    goal: Goal,
}

enum Goal {
    Breakpoint,
    /// The next statement of any thread.
    Statement,
    /// The end of the launch, or its beginning.
    Edge,
    /// An instruction of the warp in focus that is at most `deepest` calls deep, once it has moved.
    Instruction {
        has_moved: bool,
        deepest: usize,
    },
    /// A statement of the thread in focus that is at most `deepest` calls deep, and not on `from`.
    Line {
        from: Option<Line>,
        deepest: usize,
    },
    /// The first statement of the last such line: the earliest that has been found, and its position.
    LineStart {
        found: Option<(Line, u64)>,
        deepest: usize,
    },
}

/// A line, and how many calls deep it is.
type Line = (usize, Site);

fn line_of(thread: &ThreadView) -> Option<Line> {
    Some((thread.depth(), thread.sites().next()?.clone()))
}

/// The line of the next step, if that is a statement of the thread in focus.
fn next_line(launch: &Launch, focus: Focus) -> Option<Line> {
    let step = launch.replay.next_step()?;
    let is_own = focus.is_in(step.place) && focus.is_among(step.active);
    (is_own && launch.lines.is_statement(step.pc))
        .then(|| line_of(&ThreadView::at(launch, step.place, focus.lane)))?
}

/// How many calls the running threads of a warp are in, counting the kernel.
fn call_depth(warp: &Resident) -> usize {
    warp.control.calls(Focus::first(warp.place, warp.control.path.active).lane as usize).len()
}

/// Whether the next step is of the warp in focus, and at most so many calls deep.
fn is_next_within(launch: &Launch, focus: Focus, deepest: usize) -> bool {
    let place = launch.replay.next_step().map(|it| it.place).filter(|&it| focus.is_in(it));
    let warp = place.and_then(|it| launch.replay.warp(it.sm, it.slot));
    warp.is_some_and(|it| call_depth(it) <= deepest)
}

impl Debugger {
    /// Sets out. [`Self::proceed`] does the moving.
    pub(crate) fn begin(&mut self, stride: Stride, direction: Direction) -> Result {
        let goal = match (stride, direction) {
            _ if self.inferior.is_none() => return self.launch().map(drop),
            (Stride::Continue, Direction::Forwards) => Goal::Breakpoint,
            (Stride::Start, _) => Goal::Statement,
            (_, Direction::Forwards) if self.launch.is_none() && self.has_started => {
                Goal::Statement
            }
            _ => self.goal(stride, direction)?,
        };
        (self.motion, self.has_started) = (Some(Motion { direction, goal }), true);
        Ok(())
    }

    fn goal(&self, stride: Stride, direction: Direction) -> Result<Goal> {
        let (thread, is_forwards) = (self.thread()?, direction == Direction::Forwards);
        if is_forwards && thread.launch.failure().is_some() {
            return Err(
                "the kernel cannot go on: step back, or `continue` to give the program its error"
                    .into(),
            );
        }
        let depth = thread.depth().saturating_sub(self.level);
        let deepest = match stride {
            Stride::Next if thread.is_live() => depth.max(1),
            Stride::Finish => depth.saturating_sub(1),
            _ => usize::MAX,
        };
        let from = thread.sites().nth(self.level).map(|site| (depth, site.clone()));
        Ok(match stride {
            Stride::Continue => Goal::Breakpoint,
            Stride::Finish if deepest == 0 => Goal::Edge,
            _ if is_forwards && thread.has_started() && !thread.is_live() => Goal::Statement,
            _ if stride.is_by_instruction() || thread.launch.kernel.lines.is_empty() => {
                let warp = thread.live_warp().ok().filter(|_| stride == Stride::NextInstruction);
                let deepest = warp.map_or(usize::MAX, call_depth);
                Goal::Instruction { has_moved: !thread.is_live(), deepest }
            }
            _ if is_forwards => Goal::Line { from, deepest },
            Stride::Finish => Goal::Line { from: None, deepest },
            _ => Goal::LineStart { found: None, deepest },
        })
    }

    /// Moves until it stops, or until `attention` is set. After that it can proceed again.
    pub(crate) fn proceed(&mut self) -> Option<Stop> {
        let mut motion = self.motion.take()?;
        self.level = 0;
        while !self.attention.load(Relaxed) {
            let stop = match motion.direction {
                Direction::Forwards => self.advance(&mut motion.goal),
                Direction::Backwards => self.retreat(&mut motion.goal),
            };
            if stop.is_some() {
                return stop;
            }
        }
        self.motion = Some(motion);
        None
    }

    /// Gives the motion up.
    pub(crate) fn interrupt(&mut self) -> Stop {
        self.motion = None;
        if !self.thread().is_ok_and(|it| it.is_live()) {
            self.focus = self.launch.as_ref().and_then(Launch::busy_thread).unwrap_or(self.focus);
        }
        Stop::Interrupted
    }

    /// Makes one step, or gets more of them.
    fn advance(&mut self, goal: &mut Goal) -> Option<Stop> {
        let Some(step) = self.launch.as_ref().and_then(|it| it.replay.next_step()) else {
            return self.pass_the_end(goal);
        };
        let (place, pc, active, focus) = (step.place, step.pc, step.active, self.focus);
        if let Some(stop) = self.check(goal) {
            return Some(stop);
        }
        let (launch, is_own) = (self.launch.as_mut()?, focus.is_in(place));
        let has_arrived = match goal {
            Goal::Statement => launch.lines.is_statement(pc),
            Goal::Instruction { has_moved, deepest } => {
                is_own
                    && std::mem::replace(has_moved, true)
                    && is_next_within(launch, focus, *deepest)
            }
            Goal::Line { from, deepest } => next_line(launch, focus)
                .is_some_and(|line| line.0 <= *deepest && Some(line) != *from),
            _ => false,
        };
        if has_arrived {
            if matches!(goal, Goal::Statement) {
                self.focus = Focus::first(place, active);
            }
            return Some(Stop::Arrived);
        }
        launch.replay.forward();
        self.is_checked = false;
        let follows = is_own && matches!(goal, Goal::Instruction { .. } | Goal::Line { .. });
        (follows && !ThreadView::at(launch, place, focus.lane).is_live())
            .then_some(Stop::ThreadExited)
    }

    /// Lets the breakpoints stop the next step, once.
    fn check(&mut self, goal: &Goal) -> Option<Stop> {
        if std::mem::replace(&mut self.is_checked, true) {
            return None;
        }
        let is_stepping = !matches!(goal, Goal::Breakpoint | Goal::Statement);
        let hit = self.breakpoints.check(self.launch.as_mut()?, self.focus, is_stepping)?;
        self.focus = hit.thread;
        Some(Stop::Hit(hit))
    }

    /// Goes on from the last step that is known.
    fn pass_the_end(&mut self, goal: &Goal) -> Option<Stop> {
        if let Some(launch) = &self.launch {
            if let Some((cause, thread)) = launch.failure().filter(|_| !self.is_checked) {
                (self.focus, self.is_checked) = (thread.unwrap_or(self.focus), true);
                return Some(Stop::Failed(cause));
            } else if launch.ending.is_some() {
                if !matches!(goal, Goal::Breakpoint | Goal::Statement) {
                    return Some(Stop::Edge("The kernel has ended."));
                }
                self.launch = None;
            }
        }
        match (self.inferior.as_mut()?.receive()?, &mut self.launch) {
            (Message::Began(launch), _) => {
                self.breakpoints.begin_launch(&launch);
                (self.launch, self.focus, self.is_checked) =
                    (Some(*launch), Focus::default(), false);
            }
            (Message::Records(records), Some(launch)) => launch.replay.extend(records),
            (Message::Ended(ending), Some(launch)) => launch.ending = Some(ending),
            (Message::Exited(status), _) => {
                self.kill();
                return Some(Stop::Exited(status));
            }
            _ => {}
        }
        None
    }

    /// Takes one step back.
    fn retreat(&mut self, goal: &mut Goal) -> Option<Stop> {
        let (launch, focus) = (self.launch.as_mut()?, self.focus);
        let has_moved = launch.replay.back();
        self.is_checked = true;
        let is_first = !has_moved || !launch.replay.has_started(focus.block, focus.rank);
        let line = next_line(launch, focus).filter(|_| has_moved);
        match goal {
            Goal::LineStart { found, deepest } => {
                let line = line.filter(|line| line.0 <= *deepest);
                match (line, &*found) {
                    (Some(line), earliest) if earliest.as_ref().is_none_or(|it| it.0 == line) => {
                        *deepest = if *deepest == usize::MAX { *deepest } else { line.0 };
                        *found = Some((line, launch.replay.position()));
                    }
                    (line, &Some((_, position))) if line.is_some() || is_first => {
                        (launch.replay.position()..position).for_each(|_| launch.replay.forward());
                        return Some(Stop::Arrived);
                    }
                    _ => {}
                }
            }
            Goal::Line { deepest, .. } if line.as_ref().is_some_and(|it| it.0 <= *deepest) => {
                return Some(Stop::Arrived);
            }
            Goal::Instruction { deepest, .. }
                if has_moved && is_next_within(launch, focus, *deepest) =>
            {
                return Some(Stop::Arrived);
            }
            Goal::Breakpoint if has_moved => {
                self.is_checked = false;
                return self.check(goal);
            }
            _ => {}
        }
        if has_moved && is_first && !matches!(goal, Goal::Edge) {
            launch.replay.forward();
            return Some(Stop::Edge("The thread has no earlier instruction."));
        }
        (!has_moved).then(|| {
            if !ThreadView::new(launch, focus).is_live() {
                self.focus = launch.busy_thread().unwrap_or(focus);
            }
            Stop::Edge(match launch.replay.position() {
                0 => "This is the beginning of the launch.",
                _ => "The history goes back no further.",
            })
        })
    }
}
