//! When an expression holds.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::ops::ControlFlow;

use serde::ser::{Serialize, SerializeSeq, Serializer};
use serde_json::Value as Json;

use super::window::Axis;
use super::{Answer, Columns, JSON_VERSION, Result, WaveError, Waveform, Window, about, counted};
use crate::Expression;
use crate::names::shared_scope;
use crate::read::{Cursor, Radix, Value, Wave, printable};

/// The stretches of time in which an expression holds. They are found anew whenever they are
/// written, so any number of them takes no memory.
pub struct Matches {
    trace: Json,
    axis: Axis,
    search: Search,
    /// As [`Search::run`] takes them.
    bounds: (u64, Option<u64>, u64),
    /// The signals whose values are shown.
    shown: Vec<(Wave, Radix)>,
    /// How many of the first are listed.
    limit: usize,
    count: usize,
    cycles: usize,
    hints: Vec<String>,
}

struct Span {
    from: u64,
    /// The same as `from` for an edge.
    to: u64,
    values: Vec<String>,
}

/// An expression with the waves that it reads.
pub(super) struct Search {
    expression: Expression,
    signals: Vec<usize>,
    waves: Vec<Wave>,
}

impl Search {
    pub fn new(waveform: &mut Waveform, text: &str) -> Result<Self> {
        let names = &waveform.names;
        let lookup = |name: &str| Some(waveform.signals[names.find(name)?].signal_type());
        let expression = Expression::parse(text, lookup).map_err(|error| {
            WaveError::new(error.explain_name(|name| names.explain(name)).to_string())
        })?;
        let signals: Vec<_> = expression.signals().iter().flat_map(|it| names.find(it)).collect();
        Ok(Self { expression, waves: waveform.load(&signals)?, signals })
    }

    /// A file does not list the states that it stores as text, so a mistyped one is no error. This
    /// names each state that never occurs, with some that do.
    pub fn hints(&self) -> Vec<String> {
        const SHOWN: usize = 24;
        let hint = |(signal, wanted): (usize, &str)| {
            let (mut cursor, mut seen) = (self.waves[signal].cursor(), BTreeSet::new());
            while let Some(time) = cursor.next_time() {
                match cursor.advance(time) {
                    Value::Text(text) if text == wanted => return None,
                    Value::Text(text) if seen.len() < SHOWN => _ = seen.insert(printable(text)),
                    _ => {}
                }
            }
            let (name, seen) =
                (&self.expression.signals()[signal], Vec::from_iter(seen).join(", "));
            Some(format!("`{name}` is never `{wanted}` in this trace; its values include: {seen}"))
        };
        self.expression.compared_texts().filter_map(hint).collect()
    }

    /// Calls `found` with the start and end of each match from `from` on, and before `to`. One that
    /// has not ended by then ends at `end`.
    pub fn run(
        &self,
        (from, to, end): (u64, Option<u64>, u64),
        mut found: impl FnMut(u64, u64) -> ControlFlow<()>,
    ) {
        let mut cursors: Vec<Cursor<'_>> = self.waves.iter().map(Wave::cursor).collect();
        let (mut expression, has_edges) = (self.expression.clone(), self.expression.has_edges());
        let mut holds = |cursors: &mut [Cursor<'_>], time| {
            cursors.iter_mut().for_each(|cursor| _ = cursor.advance(time));
            expression.holds(|signal| cursors[signal].value.sample())
        };
        // An edge right at the start counts.
        if let Some(before) = from.checked_sub(1) {
            holds(&mut cursors, before);
        }
        let (mut next, mut since) = (Some(from), None);
        while let Some(time) = next.filter(|time| to.is_none_or(|to| *time < to)) {
            let at_instant = holds(&mut cursors, time);
            let afterwards = if has_edges { holds(&mut cursors, time) } else { at_instant };
            if at_instant || afterwards {
                since.get_or_insert(time);
            }
            if let Some(start) = since.take_if(|_| !afterwards)
                && found(start, time).is_break()
            {
                return;
            }
            next = cursors.iter_mut().filter_map(Cursor::next_time).min();
        }
        if let Some(start) = since {
            _ = found(start, to.map_or(end, |to| to.min(end)));
        }
    }
}

impl Waveform {
    /// Counts the matches of an [`Expression`], and lists the first `limit`. Each has the values,
    /// at its start, of the expression's signals and of those that the `print` patterns pick.
    pub fn find(
        &mut self,
        expression: &str,
        window: &Window,
        print: &[String],
        limit: usize,
    ) -> Result<Matches> {
        let search = Search::new(self, expression)?;
        let axis = Axis::new(self, window)?;
        let from = axis.from(window)?;
        let mut shown = self.rows(print)?;
        for &signal in search.signals.iter().rev() {
            if shown.iter().all(|row| row.0 != signal) {
                shown.insert(0, (signal, Radix::Natural));
            }
        }
        let waves = self.load(&shown.iter().map(|row| row.0).collect::<Vec<_>>())?;
        let shown = waves.into_iter().zip(shown).map(|(wave, row)| (wave, row.1)).collect();
        let (bounds, mut count, mut cycles) = ((from, axis.to(window, from)?, self.end()), 0, 0);
        search.run(bounds, |from, to| {
            count += 1;
            cycles += cycles_within(&axis, from, to).unwrap_or(0);
            ControlFlow::Continue(())
        });
        let (trace, hints) = (about(self), search.hints());
        Ok(Matches { trace, axis, search, bounds, shown, limit, count, cycles, hints })
    }
}

/// How many cycles start within a stretch of time.
fn cycles_within(axis: &Axis, from: u64, to: u64) -> Option<usize> {
    axis.clock.as_ref().map(|clock| clock.edges_before(to) - clock.edges_before(from))
}

impl Matches {
    /// How many there are in the window, listed or not.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Remarks on what may be mistakes in the expression.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.shown.iter().map(|(wave, _)| wave.signal.name.as_str())
    }

    /// Hands on each that is listed, until `take` fails.
    fn each<E>(&self, mut take: impl FnMut(Span) -> Result<(), E>) -> Result<(), E> {
        let mut cursors: Vec<_> = self.shown.iter().map(|(wave, _)| wave.cursor()).collect();
        let (mut left, mut outcome) = (self.limit, Ok(()));
        self.search.run(self.bounds, |from, to| {
            if left == 0 || outcome.is_err() {
                return ControlFlow::Break(());
            }
            let value = |(cursor, (wave, radix)): (&mut Cursor<'_>, &(Wave, Radix))| {
                cursor.advance(from).show(&wave.signal, *radix)
            };
            let values = cursors.iter_mut().zip(&self.shown).map(value).collect();
            (left, outcome) = (left - 1, take(Span { from, to, values }));
            ControlFlow::Continue(())
        });
        outcome
    }

    fn row(&self, Span { from, to, values }: Span) -> Vec<String> {
        let mut row = vec![self.axis.timescale.show(from), self.axis.timescale.show(to)];
        if self.axis.clock.is_some() {
            let counts = [self.axis.cycle(from), cycles_within(&self.axis, from, to)];
            row.extend(counts.map(|count| count.map_or("-".into(), |it| it.to_string())));
        }
        row.extend(values);
        row
    }
}

impl Answer for Matches {
    fn to_text(&self) -> String {
        written(|out| self.write_text(out))
    }

    fn to_json(&self) -> String {
        written(|out| self.write_json(out))
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.count == 0 {
            return write!(out, "No match");
        }
        let (scope, clocked) = (shared_scope(self.names()), self.axis.clock.is_some());
        let heads = ["from", "to", "cycle", "cycles"].into_iter().take(if clocked { 4 } else { 2 });
        let names = self.names().map(|name| &name[scope.len()..]);
        let heads: Vec<_> = heads.chain(names).map(str::to_owned).collect();
        let mut columns = Columns::default();
        columns.fit(&heads);
        self.each(|span| {
            columns.fit(&self.row(span));
            io::Result::Ok(())
        })?;
        writeln!(out, "{}", columns.line(&heads))?;
        self.each(|span| writeln!(out, "{}", columns.line(&self.row(span))))?;
        write!(out, "{} match{}", self.count, if self.count == 1 { "" } else { "es" })?;
        if let Some(clock) = self.axis.clock_name().filter(|_| self.cycles > 0) {
            write!(out, ", lasting {} of {clock}", counted(self.cycles, "cycle"))?;
        }
        if self.limit < self.count {
            write!(out, "; --limit shows more than the first {}", self.limit)?;
        }
        Ok(())
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(serde::Serialize)]
        struct Document<'a> {
            clock: Option<&'a str>,
            count: usize,
            cycles: Option<usize>,
            format: &'a str,
            matches: List<'a>,
            trace: &'a Json,
            version: u32,
        }
        let document = Document {
            clock: self.axis.clock_name(),
            count: self.count,
            cycles: self.axis.clock.as_ref().map(|_| self.cycles),
            format: "tesla-wave-find",
            matches: List(self),
            trace: &self.trace,
            version: JSON_VERSION,
        };
        Ok(serde_json::to_writer_pretty(out, &document)?)
    }
}

/// The matches as a list in JSON.
struct List<'a>(&'a Matches);

impl Serialize for List<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(serde::Serialize)]
        struct Entry<'a> {
            cycle: Option<usize>,
            cycles: Option<usize>,
            from: u64,
            to: u64,
            values: BTreeMap<&'a str, String>,
        }
        let (Self(matches), mut list) = (self, serializer.serialize_seq(None)?);
        matches.each(|Span { from, to, values }| {
            let (cycle, cycles) =
                (matches.axis.cycle(from), cycles_within(&matches.axis, from, to));
            let values = matches.names().zip(values).collect();
            list.serialize_element(&Entry { cycle, cycles, from, to, values })
        })?;
        list.end()
    }
}

fn written(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = vec![];
    write(&mut bytes).expect("a vector takes any bytes");
    String::from_utf8_lossy(&bytes).into_owned()
}
