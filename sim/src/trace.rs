//! Records an engine's signals as a waveform. The file is the same on every engine.

use std::path::Path;

use tesla_export::netlist::leaves;
use tesla_isa::output::OutputError;
use tesla_waveforms::{Pattern, Suggestions, TraceWriter, Variable};

use crate::engine::{Domains, Engine, EngineError, Schedule, Signal, Tick, suggestion};

/// Why a trace could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// A pattern picked nothing.
    #[error("no signal matches `{pattern}`{}", suggestion(.nearest))]
    NoMatch {
        /// The pattern.
        pattern: String,
        /// Patterns like it that would pick something.
        nearest: Vec<String>,
    },
    /// The engine cannot show the signals.
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// The file cannot be written.
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// A trace in progress. Dropping it, as after a fault, still leaves a valid file.
pub struct Tracer {
    writer: Option<Box<dyn TraceWriter>>,
    probes: Vec<Probe>,
    /// The last value of every probe, one after another.
    values: Vec<u64>,
    scratch: Vec<u64>,
    clocks: Vec<DrawnClock>,
    time: u64,
}

struct Probe {
    variable: usize,
    signal: Signal,
}

/// Engines treat a clock as an event, so its waveform is drawn from the schedule.
struct DrawnClock {
    domain: Domains,
    variables: Vec<usize>,
    high_time: u64,
    falls_at: Option<u64>,
}

impl Tracer {
    /// Starts a trace, at the schedule's present time, of the top's clocks and all that any of
    /// `patterns` picks (see [`Pattern`]). On Verilator, call this before the first edge.
    pub fn create(
        path: &Path,
        engine: &Engine,
        schedule: &Schedule,
        patterns: &[impl AsRef<str>],
    ) -> Result<Self, TraceError> {
        let patterns: Vec<_> = patterns.iter().map(|text| Pattern::new(text.as_ref())).collect();
        let (variables, domains): (Vec<_>, Vec<_>) = pick(engine, &patterns)?.into_iter().unzip();
        let (mut probes, mut clocks) = (vec![], Vec::<DrawnClock>::new());
        for (variable, domain) in domains.into_iter().enumerate() {
            let Some(domain) = domain else {
                probes.push(Probe { variable, signal: engine.signal(&variables[variable].name)? });
                continue;
            };
            if let Some(clock) = clocks.iter_mut().find(|clock| clock.domain == domain) {
                clock.variables.push(variable);
            } else {
                let high_time = schedule.period(domain).unwrap_or(0) / 2;
                let variables = vec![variable];
                clocks.push(DrawnClock { domain, variables, high_time, falls_at: None });
            }
        }
        let mut writer = tesla_waveforms::create(path, engine.top_name(), &variables)?;
        let time = schedule.now();
        for clock in &clocks {
            clock.draw(&mut *writer, time, false)?;
        }
        let mut values = vec![];
        for probe in &probes {
            let start = values.len();
            values.resize(start + probe.signal.width().div_ceil(64), 0);
            engine.read(probe.signal, &mut values[start..]);
            writer.change(time, probe.variable, &values[start..])?;
        }
        engine.status()?;
        Ok(Self { writer: Some(writer), probes, values, scratch: vec![], clocks, time })
    }

    /// How many waveforms the trace has.
    pub fn variables(&self) -> usize {
        self.probes.len() + self.clocks.iter().map(|clock| clock.variables.len()).sum::<usize>()
    }

    /// Records a tick. Call it after the edge, once the inputs that answer that edge are set.
    pub fn sample(&mut self, engine: &Engine, tick: Tick) -> Result<(), TraceError> {
        self.time = tick.time;
        // A write that fails may leave half a line: that file must not be put in place.
        if let Some(mut writer) = self.writer.take() {
            self.draw_clocks(&mut *writer, tick)?;
            self.record_changes(&mut *writer, engine)?;
            self.writer = Some(writer);
        }
        Ok(())
    }

    /// Ends the trace and puts the file in its place.
    pub fn finish(mut self) -> Result<(), TraceError> {
        Ok(self.close()?)
    }

    fn draw_clocks(&mut self, writer: &mut dyn TraceWriter, tick: Tick) -> Result<(), OutputError> {
        self.clocks.sort_by_key(|clock| clock.falls_at);
        for clock in &mut self.clocks {
            if let Some(time) = clock.falls_at.take_if(|time| *time <= tick.time) {
                clock.draw(writer, time, false)?;
            }
        }
        for clock in self.clocks.iter_mut().filter(|clock| clock.domain.intersects(tick.domains)) {
            clock.draw(writer, tick.time, true)?;
            clock.falls_at = Some(tick.time + clock.high_time);
        }
        Ok(())
    }

    fn record_changes(
        &mut self,
        writer: &mut dyn TraceWriter,
        engine: &Engine,
    ) -> Result<(), OutputError> {
        let mut start = 0;
        for probe in &self.probes {
            self.scratch.resize(probe.signal.width().div_ceil(64), 0);
            engine.read(probe.signal, &mut self.scratch);
            let last = &mut self.values[start..][..self.scratch.len()];
            if !last.iter().eq(&self.scratch) {
                last.copy_from_slice(&self.scratch);
                writer.change(self.time, probe.variable, last)?;
            }
            start += last.len();
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), OutputError> {
        // Viewers hide the values of a trace's last instant, so it ends when the next clock falls.
        let time = self.clocks.iter().filter_map(|clock| clock.falls_at).min().unwrap_or(self.time);
        let Some(mut writer) = self.writer.take() else { return Ok(()) };
        self.draw_clocks(&mut *writer, Tick { time, domains: Domains::default() })?;
        writer.finish(time)
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        // The caller is already on its way out with another error.
        let _ = self.close();
    }
}

impl DrawnClock {
    fn draw(&self, writer: &mut dyn TraceWriter, time: u64, high: bool) -> Result<(), OutputError> {
        self.variables.iter().try_for_each(|&line| writer.change(time, line, &[high.into()]))
    }
}

/// The variables of a trace, each with its domain if it is a clock.
fn pick(
    engine: &Engine,
    patterns: &[Pattern],
) -> Result<Vec<(Variable, Option<Domains>)>, TraceError> {
    let (mut picked, mut used) = (vec![], vec![false; patterns.len()]);
    let pins: Vec<_> = engine.ports().into_iter().map(|port| port.name).collect();
    engine.for_each_signal(|signal| {
        let domain = engine.clock_of(&signal);
        for leaf in leaves(&signal.shape) {
            let name = signal.name.clone() + &leaf.path;
            let domain = domain.filter(|_| leaf.offset == 0);
            let mut wanted = domain.is_some() && pins.contains(&signal.name);
            for (pattern, used) in patterns.iter().zip(&mut used) {
                if pattern.picks(&name) {
                    (wanted, *used) = (true, true);
                }
            }
            if wanted {
                picked.push((Variable { name, width: leaf.shape.width() }, domain));
            }
        }
    });
    let Some(unused) = used.iter().position(|used| !used) else { return Ok(picked) };
    let mut names = Suggestions::default();
    engine.for_each_signal(|signal| {
        leaves(&signal.shape)
            .iter()
            .for_each(|leaf| names.add(&(signal.name.clone() + &leaf.path)));
    });
    let pattern = &patterns[unused];
    Err(TraceError::NoMatch { pattern: pattern.as_str().into(), nearest: names.nearest(pattern) })
}
