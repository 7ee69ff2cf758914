//! Engines treat a clock as an event, so its waveform is drawn from the schedule.

use tesla_engine::{Domains, Schedule, Tick};
use tesla_support::output::OutputError;
use tesla_waveforms::TraceWriter;

pub(super) struct Clocks(Vec<DrawnClock>);

struct DrawnClock {
    domain: Domains,
    variables: Vec<usize>,
    high_time: u64,
    falls_at: Option<u64>,
}

impl Clocks {
    /// The clocks behind these variables.
    pub fn new(schedule: &Schedule, variables: &[(usize, Domains)]) -> Self {
        let mut clocks = Vec::<DrawnClock>::new();
        for &(variable, domain) in variables {
            if let Some(clock) = clocks.iter_mut().find(|clock| clock.domain == domain) {
                clock.variables.push(variable);
            } else {
                let high_time = schedule.period(domain).unwrap_or(0) / 2;
                clocks.push(DrawnClock {
                    domain,
                    variables: vec![variable],
                    high_time,
                    falls_at: None,
                });
            }
        }
        Self(clocks)
    }

    /// Follows a tick that is not traced.
    pub fn skip(&mut self, tick: Tick) {
        for clock in &mut self.0 {
            clock.falls_at.take_if(|time| *time <= tick.time);
            if clock.domain.intersects(tick.domains) {
                clock.falls_at = Some(tick.time + clock.high_time);
            }
        }
    }

    /// Starts the waveforms at a tick.
    pub fn begin(&mut self, tick: Tick, writer: &mut impl TraceWriter) -> Result<(), OutputError> {
        self.skip(tick);
        self.0.iter().try_for_each(|clock| clock.draw(writer, tick.time, clock.falls_at.is_some()))
    }

    /// Draws the edges up to and including a tick's.
    pub fn advance(
        &mut self,
        tick: Tick,
        writer: &mut impl TraceWriter,
    ) -> Result<(), OutputError> {
        self.0.sort_by_key(|clock| clock.falls_at);
        for clock in &self.0 {
            if let Some(time) = clock.falls_at.filter(|time| *time <= tick.time) {
                clock.draw(writer, time, false)?;
            }
        }
        self.skip(tick);
        let mut rising = self.0.iter().filter(|clock| clock.domain.intersects(tick.domains));
        rising.try_for_each(|clock| clock.draw(writer, tick.time, true))
    }

    /// Whether a clock is still high at `time`, before any tick then.
    pub fn is_high(&self, domain: Domains, time: u64) -> bool {
        self.0.iter().any(|clock| clock.domain == domain && clock.falls_at > Some(time))
    }

    /// When the next clock falls.
    pub fn next_fall(&self) -> Option<u64> {
        self.0.iter().filter_map(|clock| clock.falls_at).min()
    }
}

impl DrawnClock {
    fn draw(
        &self,
        writer: &mut impl TraceWriter,
        time: u64,
        high: bool,
    ) -> Result<(), OutputError> {
        self.variables.iter().try_for_each(|&line| writer.change(time, line, &[high.into()]))
    }
}
