//! Signals taken apart into numbers and enums.

use tesla_export::netlist::leaves;
use tesla_hw::reflect::{Direction, Shape};
use tesla_sim::engine::{Engine, EngineError, Signal, SignalInfo};
use tesla_sim::vectors::valids;

use super::Words;

/// One leaf of a signal, in one engine.
#[derive(Clone, Debug)]
pub(crate) struct Pin {
    pub name: String,
    pub shape: Shape,
    pub role: Role,
    pub signal: Signal,
    /// An output means nothing while one of these is low.
    guards: Vec<Signal>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Output,
    /// The level of this domain's clock.
    Clock(String),
}

impl Pin {
    /// The leaves of the signal or field `name`. Any that cannot be set count as outputs.
    pub fn of(engine: &Engine, name: &str) -> Result<Vec<Self>, EngineError> {
        let shape = engine.shape(name)?;
        let is_input = engine.input(name).is_ok() || matches!(shape, Shape::Clock(_));
        let direction = if is_input { Direction::In } else { Direction::Out };
        Self::of_port(engine, &SignalInfo { name: name.into(), direction, shape }, "")
    }

    /// The leaves of all `ports`, in order. Each is found with `prefix` before its name.
    pub fn of_ports(
        engine: &Engine,
        ports: &[SignalInfo],
        prefix: &str,
    ) -> Result<Vec<Self>, EngineError> {
        let pins = ports.iter().map(|port| Self::of_port(engine, port, prefix));
        Ok(pins.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn of_port(engine: &Engine, port: &SignalInfo, prefix: &str) -> Result<Vec<Self>, EngineError> {
        let find = |name: &str| engine.signal(&format!("{prefix}{name}"));
        let named_clock = port.name.strip_suffix("_clk").filter(|it| engine.domain(it).is_ok());
        let pin = |leaf: &tesla_export::netlist::Leaf| {
            let name = format!("{}{}", port.name, leaf.path);
            let role = match (&port.shape, named_clock, port.direction) {
                (Shape::Clock(domain), _, Direction::In) if leaf.offset == 0 => {
                    Role::Clock((*domain).into())
                }
                (_, Some(domain), _) => Role::Clock(domain.into()),
                (_, _, Direction::In) => Role::Input,
                _ => Role::Output,
            };
            let valids = valids(&name).filter(|_| role == Role::Output);
            let guards = valids.filter_map(|valid| find(&valid).ok()).collect();
            Ok(Self { signal: find(&name)?, name, shape: leaf.shape.clone(), role, guards })
        };
        leaves(&port.shape).iter().map(pin).collect()
    }

    /// Its bits now.
    pub fn read(&self, engine: &Engine) -> Words {
        let mut words = vec![0; self.signal.width().div_ceil(64)];
        engine.read(self.signal, &mut words);
        words
    }

    /// The same, unless it is part of a payload that is not valid.
    pub fn meaning(&self, engine: &Engine) -> Option<Words> {
        self.guards.iter().all(|&guard| engine.get_u64(guard) == 1).then(|| self.read(engine))
    }
}
