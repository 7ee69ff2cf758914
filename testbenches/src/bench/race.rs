//! Runs trials against one another. They take turns, so that a machine whose speed drifts favours none.

use serde::Serialize;
use tesla_sim::driver::{Device, DeviceKind};
use tesla_support::console::note;
use tesla_support::failure::{Failure, Result};

use super::trial::{Run, Runner, Trial, hash};

/// The seconds of each workload that only warm an engine up. The run in which they end counts.
const WARM_UP: f64 = 0.5;
/// A turn is as many runs as it takes to fill these seconds.
const TURN: f64 = 0.5;

/// What a trial has measured.
#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub trial: Trial,
    pub setup_seconds: f64,
    pub peak_bytes: Option<u64>,
    pub timings: Vec<Timing>,
}

impl Outcome {
    /// A baseline lacks some.
    pub fn timing(&self, workload: &str) -> Option<&Timing> {
        self.timings.iter().find(|it| it.workload == workload)
    }
}

#[derive(Default, Serialize)]
pub struct Timing {
    pub workload: &'static str,
    /// Of the first run, as are the next two.
    pub shader_cycles: u64,
    pub warp_instructions: u64,
    pub output: String,
    /// Cycles a second in each run; in the scaling test, in each stretch of 1,024 cycles.
    pub rates: Vec<f64>,
    /// Warp instructions a second in each run, over its whole launch.
    pub instruction_rates: Vec<f64>,
    #[serde(skip)]
    index: usize,
    #[serde(skip)]
    seconds: f64,
    #[serde(skip)]
    turns: usize,
}

/// The value below which a part of them lie. There must be one.
fn quantile(values: &[f64], part: f64) -> f64 {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    let at = part * (values.len() - 1) as f64;
    values[at as usize] * (1.0 - at.fract()) + values[at.ceil() as usize] * at.fract()
}

pub fn median(rates: &[f64]) -> f64 {
    quantile(rates, 0.5)
}

/// The distance between the quartiles, as a part of the median.
pub fn spread(rates: &[f64]) -> f64 {
    (quantile(rates, 0.75) - quantile(rates, 0.25)) / median(rates)
}

impl Timing {
    /// Counts a run, and gives its seconds. Only the time between its marks counts, which leaves out
    /// the idle cycles in which the host writes and reads registers.
    fn add(&mut self, run: &Run, is_scaling: bool) -> Result<f64> {
        let [first, .., last] = run.marks[..] else {
            return Err(Failure::failed(format!(
                "{} is too short to time on this GPU",
                self.workload
            )));
        };
        self.seconds += last.1 - first.1;
        let rate = |from: (u64, f64), to: (u64, f64)| (to.0 - from.0) as f64 / (to.1 - from.1);
        if is_scaling {
            self.rates.extend(run.marks.windows(2).map(|it| rate(it[0], it[1])));
        } else if self.seconds > WARM_UP {
            self.rates.push(rate(first, last));
            self.instruction_rates.extend(run.seconds.map(|it| run.warp_instructions as f64 / it));
        }
        Ok(last.1 - first.1)
    }
}

/// Gives each trial so many turns at each of the workloads with these indices.
pub fn race(trials: Vec<Trial>, workloads: &[usize], turns: usize) -> Result<Vec<Outcome>> {
    let mut racers: Vec<(Runner, Outcome)> = vec![];
    for trial in trials {
        let (Trial { gpu, threads, config, .. }, name) = (&trial, trial.name());
        note(format_args!(
            "checking {gpu} with {} SMs on {name}, --threads {threads}",
            config.sms()
        ));
        let mut runner = trial.start()?;
        let outcome = check(trial, &mut runner, workloads)?;
        racers.iter().try_for_each(|(_, other)| compare_cycles(other, &outcome))?;
        racers.push((runner, outcome));
    }
    for (at, &index) in workloads.iter().enumerate() {
        note(format_args!("timing {}", racers[0].1.timings[at].workload));
        let is_due = |timing: &Timing| timing.index == index && timing.turns < turns;
        while racers.iter().flat_map(|(_, outcome)| &outcome.timings).any(is_due) {
            for (runner, Outcome { trial, timings, peak_bytes, .. }) in &mut racers {
                let Some(timing) = timings.iter_mut().find(|it| is_due(it)) else { continue };
                let mut seconds = 0.0;
                while seconds < TURN {
                    let run = runner.run(index)?;
                    let took = timing.add(&run, trial.is_scaling)?;
                    seconds += if timing.rates.is_empty() { 0.0 } else { took };
                    *peak_bytes = run.peak_bytes;
                }
                timing.turns += 1;
            }
        }
    }
    Ok(racers.into_iter().map(|(_, outcome)| outcome).collect())
}

/// Runs each workload once, and holds its memory against the model's. Every engine thus starts each
/// at the same phase of the clocks. A run that is long enough counts as a turn.
fn check(trial: Trial, runner: &mut Runner, workloads: &[usize]) -> Result<Outcome> {
    let (mut model, all) = (Device::new(&trial.config, DeviceKind::Model)?, trial.all_workloads());
    let (mut timings, mut setup_seconds, mut peak_bytes) = (vec![], 0.0, None);
    for &index in workloads.iter().filter(|&&index| trial.knows(all[index].0)) {
        let ((workload, work), run) = (all[index], runner.run(index)?);
        let output = hash(&work.run(&mut model)?.0);
        if run.output != output {
            return Err(Failure::failed(format!(
                "{workload} leaves other memory on {} than on the model",
                trial.name()
            )));
        }
        let Run { shader_cycles, warp_instructions, .. } = run;
        let mut timing = Timing {
            workload,
            index,
            shader_cycles,
            warp_instructions,
            output,
            ..Timing::default()
        };
        timing.turns = usize::from(timing.add(&run, trial.is_scaling)? > WARM_UP + TURN);
        (setup_seconds, peak_bytes) = (run.setup_seconds, run.peak_bytes);
        timings.push(timing);
    }
    Ok(Outcome { trial, setup_seconds, peak_bytes, timings })
}

/// Trials of one chip must take the same cycles. A baseline's chip may differ from ours.
fn compare_cycles(one: &Outcome, other: &Outcome) -> Result {
    let is_same_chip =
        !one.trial.is_scaling && one.trial.baseline.is_some() == other.trial.baseline.is_some();
    let mut pairs = one.timings.iter().zip(&other.timings).filter(|_| is_same_chip);
    let Some(pair) = pairs.find(|(one, other)| one.shader_cycles != other.shader_cycles) else {
        return Ok(());
    };
    let [one, other] = [(one, pair.0), (other, pair.1)].map(|(Outcome { trial, .. }, timing)| {
        format!("{} cycles on {}, --threads {}", timing.shader_cycles, trial.name(), trial.threads)
    });
    Err(Failure::failed(format!("{} takes {one}, and {other}", pair.0.workload)))
}
