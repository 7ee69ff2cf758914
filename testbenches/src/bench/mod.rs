//! Times the engines side by side, and checks that they agree.

mod race;
mod table;
mod trial;

use std::path::Path;

use serde_json::json;
use tesla_support::console::{note, say};
use tesla_support::failure::{Failure, Result};
use tesla_support::output::Output;

pub use trial::{Trial, serve};

/// The value of the key `format`, by which a file of these figures is known.
const FORMAT: &str = "tesla-bench";
/// Goes up when a key changes its meaning or goes away.
const VERSION: u32 = 1;

/// Races the trials of each set on these workloads, or on all if none is named, and prints a table for
/// the set. `json` gets every measurement.
pub fn run(
    sets: Vec<Vec<Trial>>,
    workloads: &[String],
    turns: usize,
    json: Option<&Path>,
) -> Result {
    let file = json.map(|it| Output::create(it, FORMAT.as_bytes())).transpose()?;
    if cfg!(debug_assertions) {
        note("warning: this is no release build, so set-up takes longer than it would");
    }
    let mut all = vec![];
    for trials in sets {
        let is_scaling = trials[0].is_scaling;
        let is_wanted =
            |name| is_scaling || workloads.is_empty() || workloads.iter().any(|it| it == name);
        let all_workloads = trials[0].workloads();
        let wanted: Vec<usize> =
            (0..all_workloads.len()).filter(|&it| is_wanted(all_workloads[it].0)).collect();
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
