//! Finds the outputs that power-up decides, such as the data of a request to read.
//!
//! They mean nothing, no oracle looks at them, and a four-state simulator shows them as `x`.

use std::collections::BTreeSet;

use tesla_sim::engine::{Domains, Engine, EngineError};

use crate::stimulus::{Pin, Recording, Role};

/// Each halves the chance of overlooking a single bit.
const POWER_UPS: u64 = 16;

/// For each edge of a recording, the outputs that differ when `engine` wakes in another state. A
/// handshake's own pins are never among them: if those differ, the testbench ought to fail.
pub(super) fn outputs(
    engine: &mut Engine,
    recording: &Recording,
) -> Result<Vec<BTreeSet<usize>>, EngineError> {
    let pins = Pin::of_ports(engine, &recording.ports, "")?;
    let is_handshake = |pin: &Pin| pin.name.ends_with("valid") || pin.name.ends_with("ready");
    let domains = recording.domains.iter().map(|name| engine.domain(name));
    let domains: Vec<_> = domains.collect::<Result<_, _>>()?;
    let mut unsure = vec![BTreeSet::new(); recording.edges()];
    for seed in 0..POWER_UPS {
        engine.scramble(seed)?;
        let mut sets = unsure.iter_mut();
        recording.replay(|values, rising| {
            let known = pins.iter().zip(values).enumerate();
            let known =
                known.filter_map(|(index, (pin, value))| Some((index, pin, value.as_ref()?)));
            for (_, pin, value) in known.clone().filter(|it| it.1.role == Role::Input) {
                engine.write(pin.signal, value);
            }
            let payload = known.filter(|it| it.1.role == Role::Output && !is_handshake(it.1));
            let differing = payload.filter(|(_, pin, value)| pin.read(engine) != **value);
            if let Some(set) = sets.next() {
                set.extend(differing.map(|it| it.0));
            }
            engine.edge(
                domains.iter().zip(rising).filter(|it| *it.1).map(|it| *it.0).collect::<Domains>(),
            )
        })?;
    }
    Ok(unsure)
}
