//! A condition on a running engine's signals.

use tesla_hw::reflect::Shape;
use tesla_waveforms::{Expression, Pattern, Sample, SignalType};

use super::TraceError;
use super::probes::no_match;
use crate::engine::{Engine, Signal};

pub(super) struct Trigger {
    expression: Expression,
    signals: Vec<(Signal, Vec<u64>)>,
}

impl Trigger {
    pub fn new(engine: &Engine, text: &str) -> Result<Self, TraceError> {
        let lookup = |name: &str| match engine.shape(name).ok()? {
            Shape::Enum { width, variants, .. } => Some(SignalType::states(width, variants)),
            shape => Some(SignalType::bits(shape.width())),
        };
        let explain = |name: &str| no_match(engine, &Pattern::new(name)).to_string();
        let expression = Expression::parse(text, lookup)
            .map_err(|error| TraceError::Trigger(error.explain_name(explain).to_string()))?;
        let watch =
            |name: &String| engine.signal(name).map(|it| (it, vec![0; it.width().div_ceil(64)]));
        let signals = expression.signals().iter().map(watch).collect::<Result<_, _>>()?;
        Ok(Self { expression, signals })
    }

    pub fn holds(&mut self, engine: &Engine) -> bool {
        self.signals.iter_mut().for_each(|(signal, words)| engine.read(*signal, words));
        self.expression.holds(|index| Sample::Words(&self.signals[index].1))
    }
}
