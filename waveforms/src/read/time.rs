//! A file's unit of time, and the cycles of a clock.

use super::Wave;

const UNITS: [(&str, u32); 8] =
    [("s", 21), ("ms", 18), ("us", 15), ("ns", 12), ("ps", 9), ("fs", 6), ("as", 3), ("zs", 0)];

/// The file's unit in zeptoseconds, the finest that any has, if it states one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timescale(pub Option<u128>);

impl Timescale {
    /// As a VCD states it, such as `10ps`.
    pub(super) fn parse(text: &str) -> Self {
        let unit = text.trim_start_matches(|it: char| it.is_ascii_digit());
        let factor = text[..text.len() - unit.len()].parse::<u32>().ok().filter(|&it| it > 0);
        Self(factor.zip(Self::unit(unit)).map(|(factor, unit)| u128::from(factor) * unit))
    }

    /// As an FST states it: a power of ten of seconds.
    pub(super) fn of_exponent(exponent: i8) -> Self {
        let exponent = u32::try_from(i32::from(exponent) + 21).ok();
        Self(exponent.filter(|&it| it <= 30).map(|exponent| 10u128.pow(exponent)))
    }

    /// The zeptoseconds in a unit such as `ns`.
    pub fn unit(name: &str) -> Option<u128> {
        let name = name.replace(['\u{b5}', '\u{3bc}'], "u");
        UNITS.iter().find(|unit| unit.0 == name).map(|unit| 10u128.pow(unit.1))
    }

    /// The unit as a VCD states it, such as `10ps`.
    pub fn name(self) -> Option<String> {
        let unit = self.0?;
        let (name, exponent) = UNITS.iter().find(|(_, it)| unit % 10u128.pow(*it) == 0)?;
        Some(format!("{}{name}", unit / 10u128.pow(*exponent)))
    }

    /// A time, exactly, in nanoseconds. It can be given back as an argument.
    pub fn show(self, time: u64) -> String {
        const NANOSECOND: u128 = 10u128.pow(12);
        let Some(exact) = self.0.and_then(|unit| unit.checked_mul(time.into())) else {
            return time.to_string();
        };
        let text = format!("{}.{:012}", exact / NANOSECOND, exact % NANOSECOND);
        format!("{}ns", text.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// Cycle 0 starts at the first rising edge in the file.
#[derive(Clone, Debug)]
pub struct Clock {
    pub name: String,
    pub edges: Vec<u64>,
}

impl Clock {
    pub fn new(wave: &Wave) -> Self {
        let (mut cursor, mut edges, mut was_high) = (wave.cursor(), vec![], false);
        while let Some(time) = cursor.next_time() {
            let high = cursor.advance(time).level() == Some(true);
            if high && !was_high {
                edges.push(time);
            }
            was_high = high;
        }
        Self { name: wave.signal.name.clone(), edges }
    }

    /// The cycle that a time lies in.
    pub fn cycle(&self, time: u64) -> Option<usize> {
        self.edges.partition_point(|edge| *edge <= time).checked_sub(1)
    }

    /// The number of rising edges before a time.
    pub fn edges_before(&self, time: u64) -> usize {
        self.edges.partition_point(|edge| *edge < time)
    }
}
