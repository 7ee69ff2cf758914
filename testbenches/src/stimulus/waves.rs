//! The trace of a block that runs alone.

use std::path::Path;

use tesla_sim::engine::{Clock, Domains, Engine, EngineKind, Schedule, Tick};
use tesla_sim::trace::{Plan, Remark, TraceError, Tracer, View};

/// A trace that is told of each edge just before it comes.
pub struct Waves {
    tracer: Tracer,
    /// The edge that the inputs now answer.
    last: Tick,
}

impl Waves {
    /// The picoseconds between edges, where clocks have no periods.
    pub(crate) const PERIOD: u64 = 1000;
    /// A trace ends at about this size.
    const MAX_BYTES: u64 = 256 << 20;

    /// Starts a trace of the signals that `patterns` pick. With none, it has all of a block's, or
    /// the pins and the activity of a whole chip.
    pub fn create(
        path: &Path,
        engine: &Engine,
        schedule: Option<&Schedule>,
        patterns: &[String],
    ) -> Result<Self, TraceError> {
        let (mut plan, is_chip) = (Plan::of(patterns), engine.top_name() == "Gpu");
        plan.limit = Some(Self::MAX_BYTES);
        // Verilator's build of a large block keeps little more than its ports.
        if patterns.is_empty() && (is_chip || engine.kind() == EngineKind::Verilator) {
            plan.patterns = engine.ports().into_iter().map(|port| port.name).collect();
            plan.views.extend(View::ALL.first().filter(|_| engine.kind() != EngineKind::Verilator));
        } else if patterns.is_empty() {
            plan.patterns.push("*".into());
        }
        let clocks = engine.domain_names().iter().map(|name| Clock::new(name, Self::PERIOD, 0));
        let even = Schedule::new(engine, &clocks.collect::<Vec<_>>())?;
        let tracer = Tracer::create(path, engine, schedule.unwrap_or(&even), &plan)?;
        Ok(Self { tracer, last: Tick { time: 0, domains: Domains::default() } })
    }

    /// Records what `tick` is about to see.
    pub(crate) fn before(&mut self, engine: &Engine, tick: Tick) -> Result<(), TraceError> {
        self.tracer.sample(engine, std::mem::replace(&mut self.last, tick))
    }

    /// Records the last state, and puts the file in its place.
    pub fn finish(mut self, engine: &Engine) -> Result<Vec<Remark>, TraceError> {
        self.tracer.sample(engine, self.last)?;
        self.tracer.finish()
    }
}
