//! From a run's counts, and those of its baseline, to what the report and the summary show.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tesla_isa::Config;
use tesla_waveforms::report::{Analysis, Report, Row, Table};

use super::columns::{self, Column};
use super::figures::Figures;
use super::roofline::roofline;
use super::run::{Baseline, Run};
use super::verdict::verdict;

/// A kernel, and its namesake in the baseline.
pub type Pair<'a> = (Figures<'a>, Option<&'a Figures<'a>>);

pub fn analyse(run: &Run, report: Option<&Report>, baseline: Option<&Baseline>) -> Analysis {
    let earlier = baseline.map_or(vec![], |it| Figures::of_each_kernel(&it.run));
    let named = BTreeMap::from_iter(earlier.iter().map(|it| (it.name, it)));
    let pair = |it: Figures<'_>| named.get(it.name).copied();
    let kernels = Figures::of_each_kernel(run).into_iter().map(|it| (it.clone(), pair(it)));
    let kernels: Vec<Pair> = kernels.collect();

    let columns = match run.has_time() {
        true => columns::OF_KERNELS,
        false => columns::OF_KERNELS_ON_THE_MODEL,
    };
    let mut by_kernel = table(columns, &kernels, report);
    if run.has_time() {
        by_kernel.titles.push("Main stall");
        for (row, (now, before)) in by_kernel.rows.iter_mut().zip(&kernels) {
            row.cells.push(columns::main_stall(now, *before));
        }
    }
    let launches = Figures::of_each_launch(run).filter(|_| report.is_some());
    let launches = Vec::from_iter(launches.map(|it| (it, None)));

    let mut notes = caveats(run);
    notes.extend(baseline.iter().flat_map(|it| comparison(run, &kernels, it, &earlier)));
    Analysis {
        kernels: by_kernel,
        launches: table(columns::OF_LAUNCHES, &launches, report),
        first_launch: run.fast_forwarded + 1,
        roofline: roofline(&run.config, &kernels),
        notes,
    }
}

fn table(columns: &[Column], rows: &[Pair], report: Option<&Report>) -> Table {
    let row = |(now, before): &Pair| Row {
        name: now.name.into(),
        cells: columns.iter().map(|column| column.cell(now, *before)).collect(),
        slots: now.slots().unwrap_or_default().map(|it| it as u64),
        stall: now.main_stall().map(|(state, _)| state as usize),
        verdict: verdict(now, report),
    };
    Table { titles: columns.iter().map(|it| it.0).collect(), rows: rows.iter().map(row).collect() }
}

/// What the run's own figures leave out.
fn caveats(run: &Run) -> Vec<String> {
    let mut notes = vec![];
    if !run.has_time() {
        notes.push(
            "The model has no clock. Times, IPC, occupancy, bandwidth and stalls need the RTL: \
             run without --engine model.",
        );
        if run.launches.iter().any(|it| !it.completed) {
            notes.push("A launch did not end, so its figures reach only up to that point.");
        }
    } else if !run.has_profile() {
        notes.push("A board has no counters of DRAM bytes or of coalescing.");
    } else if run.launches.iter().any(|it| it.joins) {
        notes.push(
            "Some launches ran at once. Their times overlap, and each shows the DRAM bandwidth of \
             them all.",
        );
    }
    let skipped = (run.fast_forwarded > 0).then(|| {
        format!(
            "These figures leave out {} fast-forwarded on the model. The RTL then began with empty \
             caches.",
            match run.fast_forwarded {
                1 => "launch 1, which was".into(),
                last => format!("launches 1 to {last}, which were"),
            }
        )
    });
    notes.into_iter().map(Into::into).chain(skipped).collect()
}

/// What the changes are measured against, and where they are missing or may mislead.
fn comparison(run: &Run, kernels: &[Pair], baseline: &Baseline, old: &[Figures]) -> Vec<String> {
    let Baseline { file, run: earlier } = baseline;
    let names = BTreeSet::from_iter(kernels.iter().map(|(it, _)| it.name));
    let new = Vec::from_iter(kernels.iter().filter(|it| it.1.is_none()).map(|it| it.0.name));
    let gone = Vec::from_iter(old.iter().map(|it| it.name).filter(|it| !names.contains(it)));
    let failed = old.iter().filter(|it| it.members.iter().any(|it| !it.launch.completed));
    let lack = match (run.has_time(), earlier.has_time()) {
        (true, false) => Some("The baseline ran on the model, which has no times to compare."),
        (true, true) if run.has_profile() && !earlier.has_profile() => Some(
            "The baseline has no DRAM bytes, coalescing or roofline: --stats holds those only \
             beside --summary or --report.",
        ),
        _ => None,
    };
    let notes = [
        Some(format!("Changes are from the baseline {file}. A share changes by points (pt).")),
        other_chip(&run.config, &earlier.config),
        lack.map(Into::into),
        (earlier.fast_forwarded != run.fast_forwarded).then(|| {
            let [was, now] = [earlier, run].map(|it| it.fast_forwarded + 1);
            format!("The baseline's figures begin with launch {was}, and these with launch {now}.")
        }),
        list("Not in the baseline", &new),
        list("Only in the baseline", &gone),
        list("In the baseline, these did not end", &Vec::from_iter(failed.map(|it| it.name))),
    ];
    notes.into_iter().flatten().collect()
}

fn other_chip(config: &Config, earlier: &Config) -> Option<String> {
    let preset = |config: &Config| {
        Config::PRESETS.iter().find(|name| Config::preset(name).as_ref() == Some(config))
    };
    if let (Some(now), Some(was), true) = (preset(config), preset(earlier), config != earlier) {
        return Some(format!("The baseline ran on another chip: {was}, not {now}."));
    }
    let [now, was] = [config, earlier].map(|it| serde_json::json!(it));
    let plain = |value: &Value| value.to_string().replace('"', "");
    let keys = Config::FIELDS.iter().map(|field| field.key).filter(|key| now[key] != was[key]);
    let fields = keys.map(|key| format!("{key}={} (here {})", plain(&was[key]), plain(&now[key])));
    list("The baseline ran on another chip", &Vec::from_iter(fields))
}

/// A sentence that ends in the first few of these items, unless there is none.
pub fn list(start: &str, items: &[impl AsRef<str>]) -> Option<String> {
    let shown = Vec::from_iter(items.iter().take(6).map(AsRef::as_ref));
    let rest = match items.len() - shown.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!items.is_empty()).then(|| format!("{start}: {}{rest}.", shown.join(", ")))
}
