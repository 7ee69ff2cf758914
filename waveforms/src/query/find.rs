//! When an expression holds.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use serde_json::{Map, Value as Json, json};

use super::window::Axis;
use super::{Answer, Result, WaveError, Waveform, Window, about, counted, document, table};
use crate::Expression;
use crate::read::{Cursor, Radix, Value, Wave, printable, shared_scope};

/// The stretches of time in which an expression holds.
pub struct Matches {
    trace: Json,
    axis: Axis,
    /// The signals whose values are shown.
    names: Vec<String>,
    /// The first few.
    spans: Vec<Span>,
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
        let lookup = |name: &str| Some(names.signals[names.find(name)?].signal_type());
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
        &mut self,
        (from, to, end): (u64, Option<u64>, u64),
        mut found: impl FnMut(u64, u64) -> ControlFlow<()>,
    ) {
        let mut cursors: Vec<Cursor<'_>> = self.waves.iter().map(Wave::cursor).collect();
        let has_edges = self.expression.has_edges();
        let mut holds = |cursors: &mut [Cursor<'_>], time| {
            cursors.iter_mut().for_each(|cursor| _ = cursor.advance(time));
            self.expression.holds(|signal| cursors[signal].value.sample())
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
    /// Counts the matches of an [`Expression`], and keeps the first `limit`. Each has the values,
    /// at its start, of the expression's signals and of those that the `print` patterns pick.
    pub fn find(
        &mut self,
        expression: &str,
        window: &Window,
        print: &[String],
        limit: usize,
    ) -> Result<Matches> {
        let mut search = Search::new(self, expression)?;
        let axis = Axis::new(self, window)?;
        let from = axis.from(window)?;
        let mut shown = self.rows(print)?;
        for &signal in search.signals.iter().rev() {
            if shown.iter().all(|row| row.0 != signal) {
                shown.insert(0, (signal, Radix::Natural));
            }
        }
        let waves = self.load(&shown.iter().map(|row| row.0).collect::<Vec<_>>())?;
        let mut cursors: Vec<_> = waves.iter().map(Wave::cursor).collect();
        let (mut spans, mut count, mut cycles) = (vec![], 0, 0);
        search.run((from, axis.to(window, from)?, self.end()), |from, to| {
            count += 1;
            cycles += cycles_within(&axis, from, to).unwrap_or(0);
            if spans.len() < limit {
                let value = |(cursor, row): (&mut Cursor<'_>, &(usize, Radix))| {
                    let signal = cursor.signal;
                    cursor.advance(from).show(signal, row.1)
                };
                let values = cursors.iter_mut().zip(&shown).map(value).collect();
                spans.push(Span { from, to, values });
            }
            ControlFlow::Continue(())
        });
        let names = waves.iter().map(|wave| wave.signal.name.clone()).collect();
        Ok(Matches { trace: about(self), axis, names, spans, count, cycles, hints: search.hints() })
    }
}

/// How many cycles start within a stretch of time.
fn cycles_within(axis: &Axis, from: u64, to: u64) -> Option<usize> {
    axis.clock.as_ref().map(|clock| clock.edges_before(to) - clock.edges_before(from))
}

impl Matches {
    /// How many there are in the window, kept or not.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Remarks on what may be mistakes in the expression.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }
}

impl Answer for Matches {
    fn to_text(&self) -> String {
        if self.count == 0 {
            return "No match".into();
        }
        let scope = shared_scope(self.names.iter().map(String::as_str));
        let clocked = self.axis.clock.is_some();
        let heads = ["from", "to", "cycle", "cycles"].into_iter().take(if clocked { 4 } else { 2 });
        let names = self.names.iter().map(|name| &name[scope.len()..]);
        let mut rows = vec![heads.chain(names).map(str::to_owned).collect()];
        for &Span { from, to, ref values } in &self.spans {
            let mut row = vec![self.axis.timescale.show(from), self.axis.timescale.show(to)];
            if clocked {
                let counts = [self.axis.cycle(from), cycles_within(&self.axis, from, to)];
                row.extend(counts.map(|count| count.map_or("-".into(), |it| it.to_string())));
            }
            rows.push([&row[..], values].concat());
        }
        let plural = if self.count == 1 { "" } else { "es" };
        let mut text = format!("{}\n{} match{plural}", table(&rows), self.count);
        if let Some(clock) = self.axis.clock_name().filter(|_| self.cycles > 0) {
            text += &format!(", lasting {} of {clock}", counted(self.cycles, "cycle"));
        }
        if self.spans.len() < self.count {
            text += &format!("; --limit shows more than the first {}", self.spans.len());
        }
        text
    }

    fn to_json(&self) -> String {
        let entry = |&Span { from, to, ref values }: &Span| {
            let values = values.iter().map(|value| value.as_str().into());
            let values: Map<_, _> = self.names.iter().cloned().zip(values).collect();
            let (cycle, cycles) = (self.axis.cycle(from), cycles_within(&self.axis, from, to));
            json!({ "from": from, "to": to, "cycle": cycle, "cycles": cycles, "values": values })
        };
        let answer = json!({
            "trace": self.trace,
            "clock": self.axis.clock_name(),
            "count": self.count,
            "cycles": self.axis.clock.as_ref().map(|_| self.cycles),
            "matches": self.spans.iter().map(entry).collect::<Vec<_>>(),
        });
        document("find", answer)
    }
}
