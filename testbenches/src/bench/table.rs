//! The outcomes as tables to read.

use tesla_sim::driver::Workload;

use super::race::{Outcome, Timing, median, spread};
use super::workloads::Work;

/// How much faster one trial is than the fastest of some others.
struct Ratio<'a> {
    heading: String,
    of: &'a Outcome,
    to: Vec<&'a Outcome>,
}

impl Ratio<'_> {
    fn at(&self, workload: &str) -> Option<f64> {
        let speed = |it: &Outcome| Some(median(&it.timing(workload)?.rates));
        Some(speed(self.of)? / self.to.iter().filter_map(|it| speed(it)).reduce(f64::max)?)
    }

    fn geometric_mean(&self, workloads: &[&str]) -> Option<f64> {
        let logs: Vec<f64> = workloads.iter().filter_map(|it| self.at(it)).map(f64::ln).collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    }
}

/// The first back end on one thread is the measure of all else.
fn ratios(outcomes: &[Outcome]) -> Vec<Ratio<'_>> {
    let alone = |engine: &str, is_baseline: bool| {
        let all = outcomes.iter().filter(|it| it.trial.engine == engine && it.trial.threads == 1);
        all.filter(|it| it.trial.baseline.is_some() == is_baseline).collect::<Vec<_>>()
    };
    let (back_ends, builds) = (alone("fast", false), alone("verilator", false));
    let (Some(&fast), Some((&last, others))) = (back_ends.first(), back_ends.split_last()) else {
        return vec![];
    };
    let rivals = alone("fast", true).into_iter().chain(builds.first().copied());
    let pairs = rivals.map(|it| (fast, it)).chain(others.iter().map(|&it| (it, last)));
    let heading = |of: &Outcome, to: &str| format!("{} / {to}", of.trial.name());
    let mut ratios: Vec<_> = pairs
        .map(|(of, to)| Ratio { heading: heading(of, to.trial.name()), of, to: vec![to] })
        .collect();
    if builds.len() > 1 {
        ratios.push(Ratio { heading: heading(fast, "best verilator"), of: fast, to: builds });
    }
    let threaded =
        outcomes.iter().filter(|it| it.trial.threads > 1 && it.trial.name() == fast.trial.name());
    ratios.extend(threaded.map(|of| Ratio {
        heading: format!("{} threads / 1", of.trial.threads),
        of,
        to: vec![fast],
    }));
    ratios
}

/// The engines on one GPU side by side, and how they compare.
pub fn engines(outcomes: &[Outcome]) -> String {
    let Some(first) = outcomes.first() else { return String::new() };
    let ratios = ratios(outcomes);
    let factor = |it: Option<f64>| it.map_or(String::new(), |it| format!("{it:.2}"));
    let speeds = |workload, of: fn(&Timing) -> &[f64]| {
        outcomes.iter().map(move |it| rate(it.timing(workload).map_or(&[], of)))
    };

    let title = format!("{} ({} SMs)", first.trial.gpu, first.trial.config.sms());
    let heading = |it: &Outcome| match it.trial.threads {
        1 => it.trial.name().to_owned(),
        threads => format!("{}, {threads} threads", it.trial.name()),
    };
    let headings = outcomes.iter().map(heading).chain(ratios.iter().map(|it| it.heading.clone()));
    let mut rows = vec![row(&title, "cycles", headings)];
    for &Timing { workload, shader_cycles, .. } in &first.timings {
        let factors = ratios.iter().map(|it| factor(it.at(workload)));
        let cells = speeds(workload, |it| &it.rates).chain(factors);
        rows.push(row(workload, &shader_cycles.to_string(), cells));
    }
    let names = first.timings.iter().map(|it| it.workload);
    let busy: Vec<_> = names.filter(|it| ![Workload::SPARSE, Work::FRAME].contains(it)).collect();
    if !busy.is_empty() && !ratios.is_empty() {
        let means = ratios.iter().map(|it| factor(it.geometric_mean(&busy)));
        let blanks = outcomes.iter().map(|_| String::new());
        rows.push(row("geometric mean, busy", "", blanks.chain(means)));
    }
    rows.push(row("set-up", "", outcomes.iter().map(setup)));
    rows.push(row("peak memory", "", outcomes.iter().map(|it| megabytes(it, 1))));
    rows.push(row("warp instructions", "in all", outcomes.iter().map(|_| "a second".into())));
    for &Timing { workload, warp_instructions, .. } in &first.timings {
        let cells = speeds(workload, |it| &it.instruction_rates);
        rows.push(row(workload, &warp_instructions.to_string(), cells));
    }
    align(&rows)
}

/// How the cost of an SM grows from a small GPU to a large one.
pub fn scaling(ends: [&Outcome; 2]) -> String {
    let sms = |it: &Outcome| it.trial.config.sms();
    let line = |name: &str, [small, large]: [String; 2], growth: Option<f64>| {
        row(name, &small, [large, growth.map_or(String::new(), |it| format!("{it:.2}"))])
    };
    let [small, large] = ends.map(|it| format!("{} SMs", sms(it)));
    let mut rows =
        vec![row(&format!("{}, scaled", ends[0].trial.gpu), &small, [large, "growth".into()])];
    for (at, timing) in ends[0].timings.iter().enumerate() {
        let times = ends.map(|it| 1e9 / median(&it.timings[at].rates) / sms(it) as f64);
        let name = format!("{}, for an SM's cycle", timing.workload);
        rows.push(line(&name, times.map(|it| format!("{it:.0} ns")), Some(times[1] / times[0])));
    }
    let [small, large] = ends.map(|it| Some(it.peak_bytes? as f64 / sms(it) as f64));
    let growth = small.zip(large).map(|(small, large)| large / small);
    rows.push(line("peak memory for an SM", ends.map(|it| megabytes(it, sms(it))), growth));
    rows.push(line("set-up", ends.map(setup), None));
    align(&rows)
}

fn rate(rates: &[f64]) -> String {
    match rates {
        [] => "-".into(),
        _ => format!("{:.0} ({:.0}%)", median(rates), 100.0 * spread(rates)),
    }
}

fn setup(outcome: &Outcome) -> String {
    format!("{:.2} s", outcome.setup_seconds)
}

fn megabytes(outcome: &Outcome, parts: usize) -> String {
    outcome.peak_bytes.map_or("?".into(), |it| format!("{:.1} MB", it as f64 / 1e6 / parts as f64))
}

fn row(name: &str, first: &str, rest: impl IntoIterator<Item = String>) -> Vec<String> {
    [name.to_owned(), first.to_owned()].into_iter().chain(rest).collect()
}

/// The first column to the left, and the others to the right.
fn align(rows: &[Vec<String>]) -> String {
    let width =
        |at: usize| rows.iter().filter_map(|row| row.get(at)).map(|it| it.chars().count()).max();
    let cell = |(at, text): (usize, &String)| match (at, width(at).unwrap_or(0)) {
        (0, width) => format!("{text:width$}"),
        (_, width) => format!("  {text:>width$}"),
    };
    let line = |row: &Vec<String>| row.iter().enumerate().map(cell).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tesla_isa::Config;

    use super::*;

    fn outcome(engine: &str, build: Option<&str>, speeds: [f64; 2]) -> Outcome {
        let trial = json!({
            "gpu": "mini", "config": Config::mini(), "engine": engine, "verilator_build": build,
            "threads": 1, "is_scaling": false,
        });
        let timing = |(workload, speed)| {
            let mut timing = Timing::default();
            (timing.workload, timing.rates) = (workload, vec![speed]);
            timing
        };
        let timings = ["sort", "stencil"].into_iter().zip(speeds).map(timing).collect();
        let trial = serde_json::from_value(trial).unwrap();
        Outcome { trial, setup_seconds: 0.0, peak_bytes: None, timings }
    }

    #[test]
    fn the_best_build_is_found_for_each_workload() {
        let outcomes = [
            outcome("fast", None, [800.0, 800.0]),
            outcome("verilator", Some("flat"), [10.0, 100.0]),
            outcome("verilator", Some("pgo"), [25.0, 50.0]),
        ];
        let figures =
            |it: &Ratio| (it.heading.clone(), ["sort", "stencil"].map(|name| it.at(name)));
        assert_eq!(
            ratios(&outcomes).iter().map(figures).collect::<Vec<_>>(),
            [
                ("fast / flat".into(), [Some(80.0), Some(8.0)]),
                ("fast / best verilator".into(), [Some(32.0), Some(8.0)])
            ]
        );
    }
}
