//! Where two traces part.

use std::collections::{HashMap, HashSet};

use serde_json::{Value as Json, json};

use super::window::Axis;
use super::{Answer, Result, WaveError, Waveform, Window, about, counted, document, table};
use crate::read::{Cursor, Radix, Value, Wave};

/// Signals are loaded this many at a time, to bound the memory.
const BATCH: usize = 2048;
/// The text names at most this many signals of each kind.
const SHOWN: usize = 10;

/// How two traces differ, if they do.
pub struct Comparison {
    traces: [Json; 2],
    files: [String; 2],
    /// Times are the first trace's.
    axis: Axis,
    compared: usize,
    /// The signals of each that the other lacks.
    unmatched: [Vec<String>; 2],
    divergence: Option<Divergence>,
    /// The trace that is known only up to some time in the window, and that time.
    ends_early: Option<(usize, u64)>,
}

struct Divergence {
    time: u64,
    /// Each signal that differs then, with its two values.
    signals: Vec<(String, [String; 2])>,
}

/// Brings the times of two files to one unit.
#[derive(Clone, Copy)]
struct Units([u128; 2]);

impl Units {
    fn common(self, side: usize, time: u64) -> u128 {
        self.0[side].saturating_mul(time.into())
    }

    fn own(self, side: usize, time: u128) -> u64 {
        (time / self.0[side]).try_into().unwrap_or(u64::MAX)
    }
}

impl Waveform {
    /// Compares the signals that any of the patterns picks; with no pattern, all. Signals are
    /// paired by name, and the scopes that hold everything may differ. With `common_only`, a
    /// signal that only one trace has is no difference. The window is in this trace's terms.
    pub fn diff(
        &mut self,
        other: &mut Self,
        patterns: &[String],
        window: &Window,
        common_only: bool,
    ) -> Result<Comparison> {
        let (pairs, mut unmatched) = pair_up([self, other], pick([self, other], patterns)?);
        if common_only {
            if pairs.is_empty() {
                return Err(WaveError::new("the traces have no signal in common"));
            }
            unmatched = [vec![], vec![]];
        }
        let axis = Axis::new(self, window)?;
        let units = Units(self.timescale.0.zip(other.timescale.0).map_or([1, 1], Into::into));
        let start = axis.from(window)?;
        let from = if window.from.is_some() { units.common(0, start) } else { 0 };
        let to = axis.to(window, start)?.map_or(u128::MAX, |to| units.common(0, to));

        let (mut first, mut signals) = (to, vec![]);
        for batch in pairs.chunks(BATCH) {
            let side = |side: usize| batch.iter().map(|pair| pair[side]).collect::<Vec<_>>();
            for (a, b) in self.load(&side(0))?.iter().zip(&other.load(&side(1))?) {
                let last = first.min(to - 1);
                let Some((time, values)) = first_difference([a, b], units, from, last) else {
                    continue;
                };
                if time < first {
                    (first, signals) = (time, vec![]);
                }
                signals.push((a.signal.name.clone(), values));
            }
        }

        // After its end a trace is taken to hold still, unless the rest of it is lost.
        let traces = [&*self, &*other];
        let end = |side: usize| units.common(side, traces[side].end());
        let is_over = |side: usize| end(side) < first || traces[side].times().is_empty();
        let ends_early = (0..2).filter(|&side| is_over(side)).min_by_key(|&side| end(side));
        let damaged = (0..2).find(|&side| traces[side].is_cut && is_over(side));
        let ends_early = if signals.is_empty() { damaged } else { ends_early };
        let diverged = !signals.is_empty() && ends_early.is_none();
        Ok(Comparison {
            traces: traces.map(about),
            files: traces.map(|trace| trace.file.clone()),
            axis,
            compared: pairs.len(),
            unmatched,
            divergence: diverged.then(|| Divergence { time: units.own(0, first), signals }),
            ends_early: ends_early.map(|side| (side, units.own(0, end(side)))),
        })
    }
}

/// A pattern has to pick something in one of the traces.
fn pick(traces: [&Waveform; 2], patterns: &[String]) -> Result<[Vec<usize>; 2]> {
    let mut picked = traces.map(|trace| vec![patterns.is_empty(); trace.signals.len()]);
    for pattern in patterns {
        let found = traces.map(|trace| trace.names.pick(pattern));
        if let [Err(cause), Err(_)] = &found {
            return Err(traces[0].error(cause));
        }
        for (picked, found) in picked.iter_mut().zip(found) {
            found.into_iter().flatten().for_each(|signal| picked[signal] = true);
        }
    }
    Ok(picked.map(|picked| (0..picked.len()).filter(|&signal| picked[signal]).collect()))
}

/// Pairs signals by name, after dropping from each side those outer scopes that pair the most.
fn pair_up(traces: [&Waveform; 2], picked: [Vec<usize>; 2]) -> (Vec<[usize; 2]>, [Vec<String>; 2]) {
    let name = |side: usize, signal: usize| traces[side].signals[signal].name.as_str();
    let cuts = |side: usize| {
        let dots = traces[side].names.top().match_indices('.').map(|(dot, _)| dot + 1);
        [0].into_iter().chain(dots).take(4)
    };
    let mut best = vec![];
    for (cut_a, cut_b) in cuts(0).flat_map(|a| cuts(1).map(move |b| (a, b))) {
        // A file may give several signals one name. They pair in order.
        let mut others: HashMap<&str, Vec<usize>> = HashMap::new();
        for &b in picked[1].iter().rev() {
            others.entry(&name(1, b)[cut_b..]).or_default().push(b);
        }
        let partner = |&a: &usize| Some([a, others.get_mut(&name(0, a)[cut_a..])?.pop()?]);
        let pairs: Vec<_> = picked[0].iter().filter_map(partner).collect();
        if pairs.len() > best.len() {
            best = pairs;
        }
    }
    let unmatched = [0, 1].map(|side| {
        let paired: HashSet<usize> = best.iter().map(|pair| pair[side]).collect();
        let alone = picked[side].iter().filter(|signal| !paired.contains(signal));
        alone.map(|&signal| name(side, signal).to_owned()).collect()
    });
    (best, unmatched)
}

/// The first time from `from` to `last` at which two waves differ, and their values then.
fn first_difference(
    waves: [&Wave; 2],
    units: Units,
    from: u128,
    last: u128,
) -> Option<(u128, [String; 2])> {
    let mut cursors = waves.map(Wave::cursor);
    let mut time = from;
    while time <= last {
        for (side, cursor) in cursors.iter_mut().enumerate() {
            cursor.advance(units.own(side, time));
        }
        if !agree(&cursors[0], &cursors[1]) {
            let shown = |radix| cursors.each_ref().map(|it| it.value.show(it.signal, radix));
            // Signals of unlike widths may show the same number.
            let [a, b] = shown(Radix::Natural);
            return Some((time, if a == b { shown(Radix::Binary) } else { [a, b] }));
        }
        let next = |side: usize| Some(units.common(side, cursors[side].next_time()?));
        time = (0..2).filter_map(next).min().filter(|next| *next > time)?;
    }
    None
}

/// One file may have a state's code where the other has its name.
fn agree(a: &Cursor<'_>, b: &Cursor<'_>) -> bool {
    match (&a.value, &b.value) {
        (Value::Text(_), Value::Bits(_)) | (Value::Bits(_), Value::Text(_)) => {
            a.value.state(a.signal) == b.value.state(b.signal)
        }
        (a, b) => a == b,
    }
}

impl Comparison {
    /// Whether no difference was found, and nothing that was to be compared is lost.
    pub fn is_equal(&self) -> bool {
        let all_paired = self.unmatched.iter().all(Vec::is_empty);
        all_paired && self.divergence.is_none() && self.ends_early.is_none()
    }
}

fn and_more(count: usize) -> Option<String> {
    (count > SHOWN).then(|| format!("  and {} more", count - SHOWN))
}

impl Answer for Comparison {
    fn to_text(&self) -> String {
        let compared = counted(self.compared, "signal");
        let mut lines = vec![];
        if let Some(Divergence { time, signals }) = &self.divergence {
            let (time, count) = (self.axis.describe(*time), signals.len());
            lines.push(format!("First difference at {time}, in {count} of {compared}:"));
            let row =
                |name: &str, [a, b]: &[String; 2]| vec![format!("  {name}"), a.clone(), b.clone()];
            let rows = signals.iter().take(SHOWN).map(|(name, values)| row(name, values));
            lines.push(table(&[row("", &self.files)].into_iter().chain(rows).collect::<Vec<_>>()));
            lines.extend(and_more(count));
        } else if let Some((side, time)) = self.ends_early {
            let (file, time) = (&self.files[side], self.axis.describe(time));
            lines.push(format!("No difference in {compared} until {file} ends early, at {time}"));
        } else if self.compared > 0 || self.is_equal() {
            lines.push(format!("No difference in {compared}"));
        }
        for (file, names) in self.files.iter().zip(&self.unmatched).filter(|it| !it.1.is_empty()) {
            lines.push(format!("Only {file} has {}:", counted(names.len(), "signal")));
            lines.extend(names.iter().take(SHOWN).map(|name| format!("  {name}")));
            lines.extend(and_more(names.len()));
        }
        lines.join("\n")
    }

    fn to_json(&self) -> String {
        let divergence = self.divergence.as_ref().map(|Divergence { time, signals }| {
            let entry = |(name, values): &(_, _)| json!({ "name": name, "values": values });
            let signals: Vec<_> = signals.iter().map(entry).collect();
            json!({ "time": time, "cycle": self.axis.cycle(*time), "signals": signals })
        });
        let answer = json!({
            "traces": self.traces,
            "clock": self.axis.clock_name(),
            "equal": self.is_equal(),
            "compared": self.compared,
            "unmatched": self.unmatched,
            "divergence": divergence,
            "ends_early": self.ends_early.map(|(trace, time)| json!({ "trace": trace, "time": time })),
        });
        document("diff", answer)
    }
}
