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

#[derive(Serialize)]
pub struct Timing {
    pub workload: &'static str,
    /// Of the first run, as are the next two.
    pub shader_cycles: u64,
    pub warp_instructions: u64,
    pub output: String,
    /// Cycles a second in each run; in the scaling test, in each stretch of 1,024 cycles.
    pub rates: Vec<f64>,
    #[serde(skip)]
    seconds: f64,
    #[serde(skip)]
    turns: usize,
}

impl Timing {
    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The distance between the quartiles, as a part of the median.
    pub fn spread(&self) -> f64 {
        (self.quantile(0.75) - self.quantile(0.25)) / self.median()
    }

    fn quantile(&self, part: f64) -> f64 {
        let mut rates = self.rates.clone();
        rates.sort_by(f64::total_cmp);
        let at = part * (rates.len() - 1) as f64;
        rates[at as usize] * (1.0 - at.fract()) + rates[at.ceil() as usize] * at.fract()
    }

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
        match is_scaling {
            true => self.rates.extend(run.marks.windows(2).map(|it| rate(it[0], it[1]))),
            false => self.rates.extend((self.seconds > WARM_UP).then(|| rate(first, last))),
        }
        Ok(last.1 - first.1)
    }
}

/// Gives each trial so many turns at each of the workloads with these indices.
pub fn race(trials: Vec<Trial>, workloads: &[usize], turns: usize) -> Result<Vec<Outcome>> {
    let mut racers: Vec<(Runner, Outcome)> = vec![];
    for trial in trials {
        let Trial { gpu, engine, threads, config, .. } = &trial;
        note(format_args!(
            "checking {gpu} with {} SMs on {engine}, --threads {threads}",
            config.sms()
        ));
        let mut runner = trial.start()?;
        let outcome = check(trial, &mut runner, workloads)?;
        racers.iter().try_for_each(|(_, other)| compare_cycles(other, &outcome))?;
        racers.push((runner, outcome));
    }
    for (at, &workload) in workloads.iter().enumerate() {
        note(format_args!("timing {}", racers[0].1.timings[at].workload));
        while racers.iter().any(|(_, outcome)| outcome.timings[at].turns < turns) {
            for (runner, outcome) in racers.iter_mut().filter(|it| it.1.timings[at].turns < turns) {
                let (timing, mut seconds) = (&mut outcome.timings[at], 0.0);
                while seconds < TURN {
                    let run = runner.run(workload)?;
                    let took = timing.add(&run, outcome.trial.is_scaling)?;
                    seconds += if timing.rates.is_empty() { 0.0 } else { took };
                    outcome.peak_bytes = run.peak_bytes;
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
    let mut model = Device::new(&trial.config, DeviceKind::Model)?;
    let mut outcome = Outcome { trial, setup_seconds: 0.0, peak_bytes: None, timings: vec![] };
    for &index in workloads {
        let ((workload, kernel), run) = (outcome.trial.workloads()[index], runner.run(index)?);
        let output = hash(&kernel.run(&mut model)?.0);
        if run.output != output {
            let engine = &outcome.trial.engine;
            return Err(Failure::failed(format!(
                "{workload} leaves other memory on {engine} than on the model"
            )));
        }
        let Run { shader_cycles, warp_instructions, .. } = run;
        let (rates, seconds, turns) = Default::default();
        let mut timing =
            Timing { workload, shader_cycles, warp_instructions, output, rates, seconds, turns };
        timing.turns = usize::from(timing.add(&run, outcome.trial.is_scaling)? > WARM_UP + TURN);
        (outcome.setup_seconds, outcome.peak_bytes) = (run.setup_seconds, run.peak_bytes);
        outcome.timings.push(timing);
    }
    Ok(outcome)
}

fn compare_cycles(one: &Outcome, other: &Outcome) -> Result {
    let mut pairs = one.timings.iter().zip(&other.timings).filter(|_| !one.trial.is_scaling);
    let Some(pair) = pairs.find(|(one, other)| one.shader_cycles != other.shader_cycles) else {
        return Ok(());
    };
    let [one, other] = [(one, pair.0), (other, pair.1)].map(|(Outcome { trial, .. }, timing)| {
        format!("{} cycles on {}, --threads {}", timing.shader_cycles, trial.engine, trial.threads)
    });
    Err(Failure::failed(format!("{} takes {one}, and {other}", pair.0.workload)))
}
