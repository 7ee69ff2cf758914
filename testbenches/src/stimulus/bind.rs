//! Checks a table against a block, before anything runs.

use tesla_hw::reflect::Shape;
use tesla_sim::engine::{Domains, Engine, Schedule};
use tesla_support::input::InputError;

use super::migrate::Renames;
use super::syntax::Line;
use super::value::{Reader, Value};
use super::{Located, Pin, Role, Stimulus};

/// The steps that a `wait` may take, unless it says otherwise.
const PATIENCE: u64 = 1000;
/// The most steps that a table may ask for.
const MAX_STEPS: u64 = 10_000_000;
/// Free-running clocks may differ by this factor, which bounds the edges in a step.
const MAX_RATIO: u64 = 1000;

/// A table whose names and values all fit one engine's block.
pub struct Script<'a> {
    pub(super) stimulus: &'a Stimulus<'a>,
    /// The clocks, if they run freely.
    pub(super) schedule: Option<Schedule>,
    /// The lines before the first header.
    pub(super) preamble: &'a [Line<'a>],
    pub(super) sections: Vec<Section<'a>>,
}

/// A header and the lines under it.
pub(super) struct Section<'a> {
    pub comment: &'a str,
    pub columns: Vec<Column<'a>>,
    /// Each line's comment, and its row if it has one.
    pub lines: Vec<(Option<Row<'a>>, &'a str)>,
}

pub(super) struct Column<'a> {
    pub title: &'a str,
    pub name: String,
    pub shape: Shape,
    pub pins: Vec<Pin>,
    pub reader: Reader,
}

pub(super) struct Row<'a> {
    pub step: Step<'a>,
    /// The text and the value of each column. An empty cell has no leaves at all.
    pub cells: Vec<(&'a str, Value)>,
}

pub(super) struct Step<'a> {
    pub text: &'a str,
    /// `count` is the most steps to wait until the outputs are as expected.
    pub waits: bool,
    pub count: u64,
    pub domains: Domains,
}

impl Column<'_> {
    pub fn is_input(&self) -> bool {
        self.pins.iter().all(|pin| pin.role == Role::Input)
    }
}

impl<'a> Stimulus<'a> {
    /// Finds the table's columns among the engine's signals, and reads every cell.
    pub fn bind(&'a self, engine: &Engine) -> Result<Script<'a>, InputError> {
        self.script(engine).map_err(|fault| self.error(fault))
    }

    fn script(&'a self, engine: &Engine) -> Result<Script<'a>, Located<'a>> {
        let schedule = self.schedule(engine)?;
        let usual = match self.clocks.first() {
            Some(&(name, _)) => domain(engine, name)?,
            None => engine.all_domains(),
        };
        let first_row = self.lines.iter().position(|line| !line.cells.is_empty());
        let (preamble, lines) = self.lines.split_at(first_row.unwrap_or(0));
        let (mut sections, mut skipped, mut steps) = (Vec::<Section>::new(), 0, 0);
        for Line { cells, rest } in lines {
            let is =
                |at: usize, word| cells.get(at).is_some_and(|it| it.eq_ignore_ascii_case(word));
            if is(0, "step") || (is(0, "at") && is(1, "step")) {
                skipped = usize::from(is(0, "at"));
                let columns = columns(engine, &cells[skipped + 1..], Renames::since(self.version))?;
                sections.push(Section { comment: rest, columns, lines: vec![] });
                continue;
            }
            let no_header = || (cells[0], "expected a header, whose first column is `step`".into());
            let section = sections.last_mut().ok_or_else(no_header)?;
            let Some((&first, others)) = cells.get(skipped..).and_then(<[_]>::split_first) else {
                section.lines.push((None, rest));
                continue;
            };
            let step = step(engine, first, usual)?;
            steps = step.count.saturating_add(steps);
            if steps > MAX_STEPS {
                return Err((first, format!("a table may take at most {MAX_STEPS} steps")));
            }
            let cells = values(&mut section.columns, others, first)?;
            section.lines.push((Some(Row { step, cells }), rest));
        }
        Ok(Script { stimulus: self, schedule, preamble, sections })
    }

    fn schedule(&self, engine: &Engine) -> Result<Option<Schedule>, Located<'a>> {
        let Some(&(first, _)) = self.clocks.first() else { return Ok(None) };
        let (mut clocks, mut schedule) = (vec![], None);
        for (name, clock) in &self.clocks {
            domain(engine, name)?;
            clocks.push(clock.clone());
            schedule = Some(Schedule::new(engine, &clocks).map_err(|e| (*name, e.to_string()))?);
            let longest = clocks.iter().map(|it| it.period.max(it.phase)).fold(0, u64::max);
            if clocks.iter().any(|it| it.period * MAX_RATIO < longest) {
                let limit = format!("no period or phase may be over {MAX_RATIO} times a period");
                return Err((name, limit));
            }
        }
        match engine.domain_names().iter().find(|&name| clocks.iter().all(|it| it.domain != *name))
        {
            Some(name) => Err((first, format!("the clock of `{name}` needs a period too"))),
            None => Ok(schedule),
        }
    }
}

fn columns<'a>(
    engine: &Engine,
    titles: &[&'a str],
    renames: Renames,
) -> Result<Vec<Column<'a>>, Located<'a>> {
    let (mut columns, mut written) = (Vec::<Column>::new(), String::new());
    for &title in titles {
        let stem = written.rsplit_once('.').filter(|_| title.starts_with('.'));
        written = format!("{}{}", stem.map_or("", |(stem, _)| stem), title.to_lowercase());
        let name = renames.path(&written, |name| engine.shape(name).is_ok());
        if title.is_empty() || columns.iter().any(|column| column.name == name) {
            return Err((title, "each column needs a name of its own".into()));
        }
        let found = engine.shape(&name).and_then(|shape| Ok((shape, Pin::of(engine, &name)?)));
        let (shape, pins) = found.map_err(|error| (title, error.to_string()))?;
        if pins.iter().any(|pin| matches!(pin.role, Role::Clock(_))) {
            return Err((title, format!("`{name}` is a clock, which the `step` column drives")));
        }
        columns.push(Column {
            title,
            name,
            shape,
            pins,
            reader: Reader { renames, saw_float: false },
        });
    }
    Ok(columns)
}

fn values<'a>(
    columns: &mut [Column],
    cells: &[&'a str],
    start: &'a str,
) -> Result<Vec<(&'a str, Value)>, Located<'a>> {
    if cells.len() != columns.len() {
        let (found, wanted) = (cells.len() + 1, columns.len() + 1);
        let place = cells.get(columns.len()).or(cells.last()).unwrap_or(&start);
        return Err((place, format!("the row has {found} cells, and its header {wanted}")));
    }
    let read = |(column, &text): (&mut Column, &&'a str)| match text {
        "" => Ok((text, vec![])),
        _ => Ok((text, column.reader.read(&column.shape, text)?)),
    };
    columns.iter_mut().zip(cells).map(read).collect()
}

/// `[wait] [COUNT] [DOMAIN+DOMAIN]`
fn step<'a>(engine: &Engine, text: &'a str, usual: Domains) -> Result<Step<'a>, Located<'a>> {
    let mut words = text.split('+').flat_map(str::split_whitespace).peekable();
    let waits = words.next_if(|word| word.eq_ignore_ascii_case("wait")).is_some();
    let count = match words.next_if(|word| !word.starts_with(char::is_alphabetic)) {
        Some(word) => word.parse().map_err(|_| (word, format!("`{word}` is no count of steps")))?,
        None if waits => PATIENCE,
        None => 1,
    };
    let named: Domains = words.map(|word| domain(engine, word)).collect::<Result<_, _>>()?;
    Ok(Step {
        text,
        waits,
        count,
        domains: if named == Domains::default() { usual } else { named },
    })
}

fn domain<'a>(engine: &Engine, name: &'a str) -> Result<Domains, Located<'a>> {
    let unknown = |_| {
        let known = engine.domain_names().join(", ");
        (name, format!("`{name}` is no clock of this block, which has: {known}"))
    };
    engine.domain(&name.to_lowercase()).map_err(unknown)
}
