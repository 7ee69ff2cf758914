//! The outcomes as tables to read.

use tesla_sim::driver::Workload;

use super::race::{Outcome, Timing};

/// The engines on one GPU side by side, and how they compare.
pub fn engines(outcomes: &[Outcome]) -> String {
    let Some(first) = outcomes.first() else { return String::new() };
    let on = |engine: &'static str| outcomes.iter().filter(move |it| it.trial.engine == engine);
    let alone = |engine| on(engine).find(|it| it.trial.threads == 1);
    // Each comparison: its heading, the faster side, and the other.
    let mut pairs: Vec<(String, &Outcome, &Outcome)> = vec![];
    if let Some(fast) = alone("fast") {
        pairs.extend(alone("verilator").map(|other| ("fast / verilator".into(), fast, other)));
        let threaded = on("fast").filter(|it| it.trial.threads > 1);
        pairs.extend(threaded.map(|it| (format!("{} threads / 1", it.trial.threads), it, fast)));
    }
    let ratio = |pair: &(_, &Outcome, &Outcome), at: usize| {
        pair.1.timings[at].median() / pair.2.timings[at].median()
    };

    let title = format!("{} ({} SMs)", first.trial.gpu, first.trial.config.sms());
    let heading = |it: &Outcome| match it.trial.threads {
        1 => it.trial.engine.clone(),
        threads => format!("{}, {threads} threads", it.trial.engine),
    };
    let headings = outcomes.iter().map(heading).chain(pairs.iter().map(|pair| pair.0.clone()));
    let mut rows = vec![row(&title, "cycles", headings)];
    for (at, timing) in first.timings.iter().enumerate() {
        let rates = outcomes.iter().map(|it| rate(&it.timings[at]));
        let ratios = pairs.iter().map(|pair| format!("{:.2}", ratio(pair, at)));
        rows.push(row(timing.workload, &timing.shader_cycles.to_string(), rates.chain(ratios)));
    }
    let busy: Vec<usize> = (0..first.timings.len())
        .filter(|&at| first.timings[at].workload != Workload::SPARSE)
        .collect();
    if !busy.is_empty() && !pairs.is_empty() {
        let mean =
            |pair| busy.iter().map(|&at| ratio(pair, at).ln()).sum::<f64>() / busy.len() as f64;
        let means = pairs.iter().map(|pair| format!("{:.2}", mean(pair).exp()));
        rows.push(row(
            "geometric mean, busy",
            "",
            outcomes.iter().map(|_| String::new()).chain(means),
        ));
    }
    rows.push(row("set-up", "", outcomes.iter().map(setup)));
    rows.push(row("peak memory", "", outcomes.iter().map(|it| megabytes(it, 1))));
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
        let times = ends.map(|it| 1e9 / it.timings[at].median() / sms(it) as f64);
        let name = format!("{}, for an SM's cycle", timing.workload);
        rows.push(line(&name, times.map(|it| format!("{it:.0} ns")), Some(times[1] / times[0])));
    }
    let [small, large] = ends.map(|it| Some(it.peak_bytes? as f64 / sms(it) as f64));
    let growth = small.zip(large).map(|(small, large)| large / small);
    rows.push(line("peak memory for an SM", ends.map(|it| megabytes(it, sms(it))), growth));
    rows.push(line("set-up", ends.map(setup), None));
    align(&rows)
}

fn rate(timing: &Timing) -> String {
    format!("{:.0} ({:.0}%)", timing.median(), 100.0 * timing.spread())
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
