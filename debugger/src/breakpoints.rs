//! Breakpoints and watchpoints. A kernel is compiled when it is launched, so only then does a
//! breakpoint find its instructions.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use tesla_compiler::Symbols;
use tesla_isa::Space;
use tesla_model::record::Cell;

use crate::Result;
use crate::launch::Launch;
use crate::lines::{Site, is_called};
use crate::source::short;
use crate::thread::{Focus, LANES, ThreadView, resolve};
use crate::values::{self, Expression, Format, Value};

const MOST_WATCHED_BYTES: u32 = 1 << 16;

/// What a breakpoint is on.
pub enum Target {
    Line(String, u32),
    Function(String),
    /// An instruction of every kernel.
    Pc(u32),
    /// The start of every line.
    Anywhere,
    Memory(Watch),
}

pub struct Watch {
    text: String,
    value: Value,
    symbols: Arc<Symbols>,
    cells: BTreeSet<Cell>,
    /// The launch and the block whose shared or local memory it is.
    owner: Option<(usize, [u32; 3])>,
}

impl Watch {
    /// Watches the memory that an expression names now.
    pub fn new(thread: &ThreadView, level: usize, text: &str) -> Result<Self> {
        let (value, pointer) =
            (thread.evaluate(level, text)?, thread.evaluate(level, &format!("&({text})"))?);
        let (space, address) = resolve(thread.address(level, &pointer)?);
        let bytes = value.ty().bytes();
        if !(1..=MOST_WATCHED_BYTES).contains(&bytes) {
            return Err(format!("`{text}` has {bytes} bytes: watch 1 to {MOST_WATCHED_BYTES}"));
        }
        let cells = (0..bytes).map(|at| thread.cell(space, address.wrapping_add(at)));
        let cells = cells.collect::<Option<_>>().ok_or(format!("no memory is at `{text}`"))?;
        let owner = (space != Space::Global).then_some((thread.launch.number, thread.focus.block));
        Ok(Self { text: text.into(), value, symbols: thread.launch.symbols.clone(), cells, owner })
    }

    /// What it holds, as a thread that changes it sees that.
    pub fn show(&self, thread: &ThreadView) -> String {
        values::backtrace(&self.symbols, thread)[0].display(&self.value, Format::Natural)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(file, line) => write!(f, "at {}:{line}", short(file)),
            Self::Function(name) => write!(f, "at {name}"),
            Self::Pc(pc) => write!(f, "at pc {pc}"),
            Self::Anywhere => write!(f, "at every line"),
            Self::Memory(watch) => write!(f, "on {}", watch.text),
        }
    }
}

pub struct Breakpoint {
    pub number: u32,
    pub target: Target,
    condition: Option<(String, Expression)>,
    pub is_enabled: bool,
    pub is_temporary: bool,
    pub hits: u64,
    /// The hits that are yet to pass without a stop.
    pub ignored: u64,
    /// Where it was last found, if any kernel of this run has had it.
    pub site: Option<Site>,
    /// Its instructions in this launch, in order.
    pcs: Vec<u32>,
}

impl fmt::Display for Breakpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.title(), self.target)?;
        self.condition.iter().try_for_each(|(text, _)| write!(f, " if {text}"))
    }
}

impl Breakpoint {
    pub fn title(&self) -> String {
        let kind = match self.target {
            Target::Memory(_) => "Watchpoint",
            _ if self.is_temporary => "Temporary breakpoint",
            _ => "Breakpoint",
        };
        format!("{kind} {}", self.number)
    }

    /// An empty text takes the condition away.
    pub fn set_condition(&mut self, text: &str) -> Result {
        let parsed = (!text.trim().is_empty()).then(|| Expression::parse(text)).transpose();
        self.condition = parsed.map_err(|it| it.to_string())?.map(|it| (text.trim().into(), it));
        Ok(())
    }

    /// Whether it waits for a kernel that has its line or function.
    pub fn is_pending(&self) -> bool {
        matches!(self.target, Target::Line(..) | Target::Function(_)) && self.site.is_none()
    }

    fn place(&mut self, launch: &Launch) {
        let lines = &launch.lines;
        let mut remember = |(site, pcs)| {
            self.site = Some(site);
            pcs
        };
        self.pcs = match &self.target {
            Target::Line(file, line) => lines.find_line(file, *line).map_or(vec![], &mut remember),
            Target::Function(name) => lines.find_function(name).map_or(vec![], &mut remember),
            Target::Pc(pc) => vec![*pc],
            Target::Anywhere => lines.line_starts().map(|it| it.0).collect(),
            Target::Memory(_) => vec![],
        };
    }

    /// The threads of the next step that come to it, whatever its condition.
    fn arrivals(&self, launch: &Launch) -> u32 {
        let Some(step) = launch.replay.next_step().filter(|_| self.is_enabled) else { return 0 };
        match &self.target {
            Target::Memory(Watch { cells, owner, .. }) => {
                let is_own = owner.is_none_or(|it| it == (launch.number, step.place.block));
                let lane = launch.replay.changer(&|cell| is_own && cells.contains(&cell));
                lane.map_or(0, |lane| 1 << lane)
            }
            _ if self.pcs.binary_search(&step.pc).is_err() => 0,
            // One stop for each launch is what a breakpoint on a whole kernel is for.
            Target::Function(name)
                if self.condition.is_none() && is_called(&launch.kernel.name, name) =>
            {
                if Focus::default().is_in(step.place) {
                    step.active
                } else {
                    0
                }
            }
            _ => step.active,
        }
    }

    fn holds(&self, thread: &ThreadView) -> Result<bool> {
        let Some((text, condition)) = &self.condition else { return Ok(true) };
        match thread.frame(0).is_true(condition) {
            // Its variables need not be in scope on every line.
            Err(_) if matches!(self.target, Target::Anywhere) => Ok(false),
            outcome => outcome.map_err(|it| format!("`{text}` cannot be tested: {it}")),
        }
    }
}

/// A breakpoint that stops the next step.
pub struct Hit {
    pub number: u32,
    pub title: String,
    pub thread: Focus,
    /// What else the user should know.
    pub remark: Option<String>,
}

#[derive(Default)]
pub struct Breakpoints {
    pub all: Vec<Breakpoint>,
    last_number: u32,
}

impl Breakpoints {
    pub fn add(
        &mut self,
        target: Target,
        condition: &str,
        launch: Option<&Launch>,
    ) -> Result<&mut Breakpoint> {
        let mut new = Breakpoint {
            number: self.last_number + 1,
            target,
            condition: None,
            is_enabled: true,
            is_temporary: false,
            hits: 0,
            ignored: 0,
            site: None,
            pcs: vec![],
        };
        new.set_condition(condition)?;
        launch.into_iter().for_each(|launch| new.place(launch));
        self.last_number += 1;
        Ok(self.all.push_mut(new))
    }

    pub fn get(&mut self, number: &str) -> Result<&mut Breakpoint> {
        let found = self.all.iter_mut().find(|it| number.parse() == Ok(it.number));
        found.ok_or_else(|| format!("there is no breakpoint `{number}`: `info break` lists them"))
    }

    pub fn begin_launch(&mut self, launch: &Launch) {
        self.all.retain(|it| !matches!(it.target, Target::Memory(Watch { owner: Some(_), .. })));
        self.all.iter_mut().for_each(|it| it.place(launch));
    }

    pub fn forget_run(&mut self) {
        self.all.iter_mut().for_each(|it| (it.hits, it.site) = (0, None));
    }

    /// Counts the hits of the next step, and gives the first that stops it. The thread in `focus`
    /// has first claim. If it `is_stepping`, other threads pass all but watchpoints.
    pub fn check(&mut self, launch: &mut Launch, focus: Focus, is_stepping: bool) -> Option<Hit> {
        let place = launch.replay.next_step()?.place;
        let mut first = None;
        for it in &mut self.all {
            let mut arrivals = it.arrivals(launch);
            if is_stepping && !matches!(it.target, Target::Memory(_)) {
                arrivals &= u32::from(focus.is_in(place)) << focus.lane;
            }
            if arrivals == 0 {
                continue;
            }
            let lanes = focus.is_in(place).then_some(focus.lane).into_iter().chain(0..LANES);
            let lanes = lanes.filter(|lane| arrivals >> lane & 1 == 1);
            let mut tests =
                lanes.map(|lane| (lane, it.holds(&ThreadView::at(launch, place, lane))));
            let Some((lane, outcome)) = tests.find(|it| it.1 != Ok(false)) else { continue };
            it.hits += 1;
            if it.ignored > 0 {
                it.ignored -= 1;
                continue;
            }
            let mut remark = outcome.err();
            if let (Target::Memory(watch), None) = (&it.target, &remark) {
                let thread = Focus::first(place, 1 << lane);
                let old = watch.show(&ThreadView::new(launch, thread));
                launch.replay.forward();
                let new = watch.show(&ThreadView::new(launch, thread));
                launch.replay.back();
                remark = Some(format!("{} is about to change from {old} to {new}", watch.text));
            }
            let thread = Focus::first(place, 1 << lane);
            first.get_or_insert(Hit { number: it.number, title: it.title(), thread, remark });
        }
        let number = first.as_ref()?.number;
        self.all.retain(|it| !(it.is_temporary && it.number == number));
        first
    }
}
