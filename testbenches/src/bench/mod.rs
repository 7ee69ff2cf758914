//! Times the engines side by side, and checks that they agree.

mod baseline;
mod builds;
mod race;
mod table;
mod trial;
mod workloads;

use std::path::Path;

use serde_json::json;
use tesla_support::console::{note, say};
use tesla_support::failure::{Failure, Result};
use tesla_support::output::Output;

pub use baseline::Baseline;
pub use builds::VERILATOR_BUILDS;
pub use trial::{Trial, serve};
pub use workloads::workload_names;

/// The value of the key `format`, by which a file of these figures is known.
const FORMAT: &str = "tesla-bench";
/// Goes up when a key changes its meaning or goes away.
const VERSION: u32 = 1;

/// Races the trials of each set on these workloads, or on all that its GPU can run if none is named,
/// and prints a table for the set. `json` gets every measurement.
pub fn run(
    sets: Vec<Vec<Trial>>,
    workloads: &[String],
    turns: usize,
    json: Option<&Path>,
) -> Result {
    let chosen: Vec<_> = sets.iter().map(|it| choose(&it[0], workloads)).collect::<Result<_>>()?;
    let file = json.map(|it| Output::create(it, FORMAT.as_bytes())).transpose()?;
    if cfg!(debug_assertions) {
        note("warning: this is no release build, so set-up takes longer than it would");
    }
    let mut all = vec![];
    for (trials, wanted) in sets.into_iter().zip(chosen) {
        let is_scaling = trials[0].is_scaling;
        let outcomes = race::race(trials, &wanted, turns)?;
        say(match &outcomes[..] {
            [small, large] if is_scaling => table::scaling([small, large]),
            _ => table::engines(&outcomes),
        })?;
        all.extend(outcomes);
    }
    let text = json!({ "format": FORMAT, "version": VERSION, "trials": all });
    file.map_or(Ok(()), |it| it.finish_with(format!("{text:#}\n").as_bytes()))
        .map_err(Failure::failed)
}

/// The indices of a trial's workloads. The scaling test has its own, whatever is named.
fn choose(trial: &Trial, named: &[String]) -> Result<Vec<usize>> {
    let (takes_all, mut chosen) = (trial.is_scaling || named.is_empty(), vec![]);
    for (index, (name, work)) in trial.all_workloads().into_iter().enumerate() {
        match (takes_all || named.iter().any(|it| it == name), work.lack(&trial.config)) {
            (true, None) => chosen.push(index),
            (true, Some(need)) if !takes_all => {
                let gpu = &trial.gpu;
                return Err(Failure::usage(format!("{gpu} cannot run {name}: that needs {need}")));
            }
            _ => {}
        }
    }
    Ok(chosen)
}
