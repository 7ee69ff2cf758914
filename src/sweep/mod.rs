//! `tesla sweep`

mod plan;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use tesla_sim::driver::DeviceKind;
use tesla_sim::sweep::{Outcome, run_all, table};
use tesla_support::console::{note, say};
use tesla_support::failure::{Failure, Result};
use tesla_support::input::hint;
use tesla_support::output::Output;
use tesla_waveforms::{BarChart, SVG_MARK};

use crate::files::Format;
use crate::gpu::GpuOptions;
use plan::{Axis, Plan};

/// Compare designs: run programs on each combination of some settings, and give a CSV row for each
#[derive(clap::Args)]
pub struct Command {
    /// A file for `tesla run`, or in quotes a file with its options: 'k.s --grid 8 --arg f32x256'
    #[arg(required = true, value_name = "PROGRAM")]
    programs: Vec<String>,
    /// A field of the configuration and its values; the key `gpu` takes presets and files
    #[arg(long, required = true, value_name = "KEY=A,B,...")]
    vary: Vec<Axis>,
    /// Write the rows to a file, in place of standard output
    #[arg(long, short, visible_alias = "csv", value_name = "FILE.csv")]
    out: Option<PathBuf>,
    /// Draw a bar chart
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// The column to draw; by default shader_cycles, or microseconds if the clocks differ
    #[arg(long, value_name = "COLUMN", requires = "chart")]
    metric: Option<String>,
    /// How many runs at a time; by default one for each processor
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// What runs the kernels, as for `tesla run`
    #[arg(long)]
    engine: Option<DeviceKind>,
    /// Stop a launch that takes more shader cycles than this; 0 for no limit
    #[arg(long, value_name = "CYCLES")]
    watchdog: Option<u64>,
    /// Define a macro in every program
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Every program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
    #[command(flatten)]
    gpu: GpuOptions,
}

impl Command {
    pub fn run(self) -> Result {
        let plan = Plan::new(&self)?;
        let metric = self.metric(&plan)?;
        let files = plan.files().writes(self.out.as_ref(), Format::CSV);
        files.writes(self.chart.as_ref(), Format::SVG).check()?;
        let create = |path: Option<&Path>, mark: &str| {
            path.map(|path| Output::create(path, mark.as_bytes())).transpose()
        };
        let file = create(self.out.as_deref(), table::MARK)?;
        let picture = create(self.chart.as_deref(), SVG_MARK)?;

        let mut csv = String::new();
        let mut emit = |line: String| {
            csv += &format!("{line}\n");
            if file.is_some() { Ok(()) } else { say(line) }
        };
        emit(table::header(self.vary.iter().map(|axis| &axis.key[..])))?;
        let processors = || std::thread::available_parallelism().ok();
        let jobs = self.jobs.or_else(processors).map_or(1, NonZeroUsize::get);
        let outcomes = run_all(&plan.runs, jobs, |index, outcome| {
            let run = &plan.runs[index];
            if !matches!(outcome, Outcome::Skipped) {
                let (count, summary) = (plan.runs.len(), table::summary(outcome));
                note(format_args!(
                    "[{}/{count}] {}, {}: {summary}",
                    index + 1,
                    run.program,
                    run.label
                ));
            }
            emit(table::row(run, outcome))
        })?;

        let write = |file: Option<Output>, text: &str| {
            file.map_or(Ok(()), |file| file.finish_with(text.as_bytes())).map_err(Failure::failed)
        };
        write(file, &csv)?;
        write(picture, &chart(&plan, &outcomes, metric).to_svg())?;
        match outcomes.iter().filter(|outcome| outcome.stats().is_err()).count() {
            0 => Ok(()),
            count => {
                Err(Failure::failed(format!("{count} of {} runs gave no figures", outcomes.len())))
            }
        }
    }

    fn metric(&self, plan: &Plan) -> Result<&'static str> {
        let usual = match self.engine {
            Some(DeviceKind::Model) => "warp_instructions",
            _ if plan.clocks_differ => "microseconds",
            _ => "shader_cycles",
        };
        let name = self.metric.as_deref().unwrap_or(usual);
        table::figures().find(|figure| *figure == name).ok_or_else(|| {
            Failure::usage(format!(
                "--metric: `{name}` is no column{}",
                hint(name, table::figures())
            ))
        })
    }
}

fn chart(plan: &Plan, outcomes: &[Outcome], metric: &str) -> BarChart {
    let mut chart = BarChart::new(metric);
    for (runs, outcomes) in plan.runs.chunks(plan.designs).zip(outcomes.chunks(plan.designs)) {
        let lengths = outcomes.iter().map(|outcome| {
            let figure = table::figure(outcome.stats()?, metric);
            figure.and_then(|figure| figure.as_f64()).ok_or("not counted")
        });
        chart.group(&runs[0].program, runs.iter().map(|run| run.label.as_str()).zip(lengths));
    }
    chart
}
