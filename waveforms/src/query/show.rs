//! The values of some signals within a window.

use std::ops::ControlFlow;

use serde_json::{Value as Json, json};

use super::find::Search;
use super::window::Axis;
use super::{Answer, Result, WaveError, Waveform, Window, about, document};
use crate::draw;
use crate::names::shared_scope;
use crate::read::{Cursor, Radix, Value, Wave};

const MAX_ROWS: usize = 256;
const MAX_CHANGES: usize = 1_000_000;
/// A window with no end lasts this many cycles; with no clock, twice as many steps of the file.
const USUAL_CYCLES: usize = 24;
/// How many cycles are shown before a match.
const LEAD_CYCLES: usize = 2;

/// A timing diagram.
pub struct Diagram {
    trace: Json,
    columns: usize,
    pub(crate) axis: Axis,
    pub(crate) from: u64,
    pub(crate) to: u64,
    /// The time of the match that the window was put around.
    pub(crate) mark: Option<u64>,
    /// The path that the labels leave out.
    pub(crate) scope: String,
    pub(crate) rows: Vec<Row>,
}

pub(crate) struct Row {
    name: String,
    pub label: String,
    /// They fill the window.
    pub segments: Vec<Segment>,
}

pub(crate) struct Segment {
    pub from: u64,
    pub to: u64,
    pub text: String,
    pub look: Look,
    /// A stream's payload counts until the stream's `valid` is low. All else counts to its end.
    pub counts_to: u64,
}

impl Segment {
    pub fn is_idle(&self) -> bool {
        self.counts_to == self.from
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Look {
    Level(bool),
    Number,
    State,
    Unknown,
}

impl Waveform {
    /// The signals that each pattern picks, in the patterns' order, with the radix it asks for.
    pub(super) fn rows(&self, patterns: &[String]) -> Result<Vec<(usize, Radix)>> {
        let mut rows = vec![];
        for text in patterns {
            let (pattern, radix) = Radix::split(text);
            let picked = self.names.pick(pattern).map_err(|cause| self.error(cause))?;
            if picked.len() + rows.len() > MAX_ROWS {
                let count = picked.len() + rows.len();
                return Err(self.error(format!(
                    "{count} signals are too many to show: pick at most {MAX_ROWS}, by pattern"
                )));
            }
            for signal in picked {
                match rows.iter_mut().find(|row: &&mut (usize, Radix)| row.0 == signal) {
                    Some(row) if radix != Radix::Natural => row.1 = radix,
                    Some(_) => {}
                    None => rows.push((signal, radix)),
                }
            }
        }
        Ok(rows)
    }

    /// Shows what the patterns pick; with no pattern, everything. A pattern may end in a radix,
    /// such as `:hex`. With `when`, the window starts just before that expression's first match.
    pub fn show(
        &mut self,
        patterns: &[String],
        window: &Window,
        when: Option<&str>,
    ) -> Result<Diagram> {
        let everything = ["*".to_owned()];
        let picked = self.rows(if patterns.is_empty() { &everything } else { patterns })?;
        let axis = Axis::new(self, window)?;
        let earliest = axis.from(window)?;
        let mark = when.map(|text| self.first_match(text, earliest)).transpose()?;
        let (edges, steps) = match &axis.clock {
            Some(clock) if !clock.edges.is_empty() => (&clock.edges[..], 1),
            _ => (self.times(), 2),
        };
        let place = |time: u64| edges.partition_point(|edge| *edge < time);
        let lead_in = |mark| edges.get(place(mark).checked_sub(LEAD_CYCLES * steps)?).copied();
        let from = mark.and_then(lead_in).unwrap_or(earliest).max(earliest);
        let usual_end = edges.get(place(from) + USUAL_CYCLES * steps).copied();
        let to = axis.to(window, from)?.or(usual_end).unwrap_or(u64::MAX);
        let to = to.min(self.end_of_changes(&picked)?);
        // The values of the file's last instant last no time, but may be all that there is to show.
        let (from, to) = (from.min(u64::MAX - 1), to.max(from.saturating_add(1)));

        let clock = axis.clock_name();
        let names = picked.iter().map(|row| self.signals[row.0].name.as_str());
        let scope = shared_scope(names.filter(|name| Some(*name) != clock)).to_owned();
        let mut rows = self.cut(&picked, from, to)?;
        for row in &mut rows {
            let below = row.name.strip_prefix(&scope).or(row.name.strip_prefix(self.names.top()));
            row.label = below.unwrap_or(&row.name).to_owned();
        }
        let scope = scope.trim_end_matches('.').to_owned();
        Ok(Diagram { trace: about(self), columns: 120, axis, from, to, mark, scope, rows })
    }

    /// The file's end, or one unit later if a signal changes just then.
    fn end_of_changes(&mut self, picked: &[(usize, Radix)]) -> Result<u64> {
        let end = self.end();
        let waves = self.load(&Vec::from_iter(picked.iter().map(|row| row.0)))?;
        let changes_last = waves.iter().any(|wave| {
            let mut cursor = wave.cursor();
            cursor.advance(end.saturating_sub(1));
            cursor.next_time().is_some()
        });
        Ok(end.saturating_add(changes_last.into()))
    }

    fn first_match(&mut self, expression: &str, from: u64) -> Result<u64> {
        let mut first = None;
        let search = Search::new(self, expression)?;
        search.run((from, None, self.end()), |time, _| {
            first = Some(time);
            ControlFlow::Break(())
        });
        let causes = || [vec![format!("`{expression}` never holds")], search.hints()].concat();
        first.ok_or_else(|| self.error(causes().join(": ")))
    }

    fn cut(&mut self, picked: &[(usize, Radix)], from: u64, to: u64) -> Result<Vec<Row>> {
        let valid = |row: &(usize, Radix)| {
            let (stream, rest) = self.signals[row.0].name.rsplit_once(".data")?;
            let is_payload = rest.is_empty() || rest.starts_with(['.', '[']);
            self.names.find(&format!("{stream}.valid")).filter(|_| is_payload)
        };
        let valids: Vec<_> = picked.iter().map(valid).collect();
        let signals = picked.iter().map(|row| row.0).chain(valids.iter().copied().flatten());
        let waves = self.load(&signals.collect::<Vec<_>>())?;
        let mut valid_waves = waves[picked.len()..].iter();
        let (mut rows, mut room) = (vec![], MAX_CHANGES);
        for ((wave, (_, radix)), valid) in waves.iter().zip(picked).zip(valids) {
            let valid = valid.and_then(|_| valid_waves.next());
            let segments = segments(wave, valid, *radix, (from, to), &mut room)?;
            rows.push(Row { name: wave.signal.name.clone(), label: String::new(), segments });
        }
        Ok(rows)
    }
}

fn segments(
    wave: &Wave,
    valid: Option<&Wave>,
    radix: Radix,
    (mut from, end): (u64, u64),
    room: &mut usize,
) -> Result<Vec<Segment>> {
    let (mut cursor, mut valid) = (wave.cursor(), valid.map(Wave::cursor));
    let mut segments: Vec<Segment> = vec![];
    while from < end {
        *room = room.checked_sub(1).ok_or_else(|| {
            WaveError::new(format!(
                "the window has over {MAX_CHANGES} changes: choose a shorter one"
            ))
        })?;
        let value = cursor.advance(from);
        let (text, look) = (value.show(&wave.signal, radix), look(value, wave, radix));
        let lasts_an_instant = (*value == Value::Event).then_some(from + 1);
        let idle = valid.as_mut().is_some_and(|valid| valid.advance(from).level() == Some(false));
        let next =
            [cursor.next_time(), valid.as_mut().and_then(Cursor::next_time), lasts_an_instant];
        let to = next.into_iter().flatten().fold(end, u64::min);
        match segments.last_mut() {
            Some(last) if last.text == text && idle => last.to = to,
            Some(last) if last.text == text && last.counts_to == from => {
                (last.to, last.counts_to) = (to, to)
            }
            _ => segments.push(Segment {
                from,
                to,
                text,
                look,
                counts_to: if idle { from } else { to },
            }),
        }
        from = to;
    }
    Ok(segments)
}

fn look(value: &Value, wave: &Wave, radix: Radix) -> Look {
    match value.level() {
        _ if wave.signal.kind() == "event" => Look::Level(*value == Value::Event),
        _ if !value.is_known() => Look::Unknown,
        _ if radix == Radix::Natural && value.state(&wave.signal).is_some() => Look::State,
        Some(level) => Look::Level(level),
        None => Look::Number,
    }
}

impl Diagram {
    /// Makes the text fit this many columns, if its labels leave room. The default is 120.
    pub fn with_columns(self, columns: usize) -> Self {
        Self { columns, ..self }
    }

    /// The diagram as a picture. It carries [`crate::SVG_MARK`].
    pub fn to_svg(&self) -> String {
        draw::timing::svg(self)
    }
}

impl Answer for Diagram {
    fn to_text(&self) -> String {
        draw::terminal::text(self, self.columns)
    }

    fn to_json(&self) -> String {
        let entry = |row: &Row| {
            let changes = row.segments.chunk_by(|a, b| a.text == b.text).map(|same| {
                let Segment { from, text, .. } = &same[0];
                json!({ "time": from, "cycle": self.axis.cycle(*from), "value": text })
            });
            json!({ "name": row.name, "changes": changes.collect::<Vec<_>>() })
        };
        let answer = json!({
            "trace": self.trace,
            "clock": self.axis.clock_name(),
            "from": self.from,
            "to": self.to,
            "match": self.mark,
            "signals": self.rows.iter().map(entry).collect::<Vec<_>>(),
        });
        document("show", answer)
    }
}
