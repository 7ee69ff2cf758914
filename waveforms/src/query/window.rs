//! The stretch of time that a question is about.

use std::str::FromStr;

use super::{Result, WaveError, Waveform};
use crate::read::{Clock, Timescale};

/// The clock is the first of these that the file has, unless one is named.
const USUAL_CLOCKS: [&str; 6] =
    ["shader_clk", "clock.level", "core_clock.level", "core_clk", "clock", "clk"];

/// A time: `1500` in the file's units, `1.5ns` in any unit of time, or `12c` in cycles. With a `+`
/// before it, it counts from the window's start.
#[derive(Clone, Debug)]
pub struct Time {
    text: String,
    relative: bool,
    amount: Amount,
}

#[derive(Clone, Copy, Debug)]
enum Amount {
    Ticks(u64),
    Zeptoseconds(u128),
    Cycles(usize),
}

impl FromStr for Time {
    type Err = WaveError;

    fn from_str(text: &str) -> Result<Self> {
        let plain = text.trim().to_lowercase().replace('_', "");
        let unsigned = plain.strip_prefix('+').unwrap_or(&plain);
        let unit = unsigned.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
        let number = &unsigned[..unsigned.len() - unit.len()];
        let amount = match unit.trim() {
            "" => number.parse().ok().map(Amount::Ticks),
            "c" | "cycle" | "cycles" => number.parse().ok().map(Amount::Cycles),
            unit => scale(number, unit).map(Amount::Zeptoseconds),
        };
        let amount = amount.ok_or(WaveError::new(
            "a time is like 1500 (the file's units), 1.5ns (or ps, us, ms, s) or 12c (cycles)",
        ))?;
        Ok(Self { text: text.into(), relative: unsigned.len() < plain.len(), amount })
    }
}

fn scale(number: &str, unit: &str) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    Some(digits.checked_mul(Timescale::unit(unit)?)? / divisor)
}

/// A stretch of time. By default it is the whole file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Window {
    /// Its start.
    pub from: Option<Time>,
    /// The first time after it.
    pub to: Option<Time>,
    /// The signal whose rising edges count as cycles.
    pub clock: Option<String>,
}

/// What times mean in one file.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub timescale: Timescale,
    pub clock: Option<Clock>,
    start: u64,
    end: u64,
}

impl Axis {
    pub fn new(waveform: &mut Waveform, window: &Window) -> Result<Self> {
        let names = &waveform.names;
        let is_bit = |signal: &usize| waveform.signals[*signal].width() == 1;
        let signal = match &window.clock {
            None => USUAL_CLOCKS.iter().find_map(|name| names.find(name).filter(is_bit)),
            Some(name) => match names.find(name).or_else(|| names.find(&format!("{name}.level"))) {
                Some(signal) if is_bit(&signal) => Some(signal),
                Some(_) => return Err(waveform.error(format!("the clock `{name}` is not one bit"))),
                None => return Err(waveform.error(names.explain(name))),
            },
        };
        let clock = waveform.load(signal.as_slice())?.first().map(Clock::new);
        let clock = clock.filter(|clock| !clock.edges.is_empty() || window.clock.is_some());
        let (start, end) = (waveform.start(), waveform.end());
        Ok(Self { timescale: waveform.timescale, clock, start, end })
    }

    /// The window's start, which lies within the file.
    pub fn from(&self, window: &Window) -> Result<u64> {
        let Some(time) = &window.from else { return Ok(self.start) };
        let from = self.resolve(time, self.start)?;
        if from > self.end {
            let end = self.describe(self.end);
            return Err(WaveError::new(format!("{} is after the trace's end, {end}", time.text)));
        }
        Ok(from.max(self.start))
    }

    /// The window's end, if it has one. It may lie after the file's.
    pub fn to(&self, window: &Window, from: u64) -> Result<Option<u64>> {
        let Some(time) = &window.to else { return Ok(None) };
        let to = self.resolve(time, from)?;
        if to <= from {
            let (to, from) = (&time.text, self.describe(from));
            return Err(WaveError::new(format!("{to} is not after the window's start, {from}")));
        }
        Ok(Some(to))
    }

    fn resolve(&self, time: &Time, origin: u64) -> Result<u64> {
        let refuse = |cause| WaveError::new(format!("{}: {cause}", time.text));
        let base = if time.relative { origin } else { 0 };
        Ok(match time.amount {
            Amount::Ticks(ticks) => base.saturating_add(ticks),
            Amount::Zeptoseconds(amount) => {
                let unit = self.timescale.0.ok_or(refuse("the file states no unit of time"))?;
                base.saturating_add(amount.div_ceil(unit).try_into().unwrap_or(u64::MAX))
            }
            Amount::Cycles(cycles) => {
                let clock = self.clock.as_ref().ok_or(refuse("name the clock, with --clock"))?;
                let cycle = clock.edges_before(base).saturating_add(cycles);
                clock.edges.get(cycle).copied().unwrap_or(u64::MAX)
            }
        })
    }

    pub fn cycle(&self, time: u64) -> Option<usize> {
        self.clock.as_ref()?.cycle(time)
    }

    pub fn clock_name(&self) -> Option<&str> {
        Some(&self.clock.as_ref()?.name)
    }

    /// A time with its cycle.
    pub fn describe(&self, time: u64) -> String {
        let cycle = self.cycle(time).map_or(String::new(), |cycle| format!(" (cycle {cycle})"));
        self.timescale.show(time) + &cycle
    }
}
