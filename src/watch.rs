//! The options that ask for waveforms, the report and the summary.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use tesla_sim::trace::{Plan, View, Window};
use tesla_support::failure::{Failure, Result};

use crate::files::{Files, Format};

const DEFAULT_LIMIT: u64 = 1 << 30;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Waveforms and the report")]
pub struct WatchOptions {
    /// Write waveforms, as FST or VCD by the name's ending, with layouts for GTKWave and Surfer
    #[arg(long, value_name = "FILE.vcd|FILE.fst")]
    pub trace: Option<PathBuf>,
    /// Write a page on where the cycles went
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// End with each kernel's figures, and what limits it, on standard error
    #[arg(long, conflicts_with = "resume")]
    pub summary: bool,
    /// Compare each kernel with an earlier run's --stats, in the report or else in the summary
    #[arg(long, value_name = "FILE.json", conflicts_with = "resume")]
    pub baseline: Option<PathBuf>,
    /// Trace a named set of signals [default: activity]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = views(), requires = "trace")]
    pub view: Vec<View>,
    /// Trace the signals that match; `*` stands for any text
    #[arg(long, value_name = "PATTERN", requires = "trace")]
    pub signals: Vec<String>,
    /// Of the signals inside SMs, trace only this one's, counted from 0
    #[arg(long, value_name = "N", requires = "trace")]
    pub sm: Option<usize>,
    /// Trace only this launch, counted from 1. The report's timeline is exact from there
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub launch: Option<u32>,
    /// The same for these shader cycles, from power-up or from the start of that launch
    #[arg(long, value_name = "FROM..TO", value_parser = cycles)]
    pub cycles: Option<(u64, Option<u64>)>,
    /// Trace from the time at which this condition on signals first holds
    #[arg(long, value_name = "CONDITION", requires = "trace")]
    pub trigger: Option<String>,
    /// Keep this many cycles from before the trigger [default: 200]. Without one, write only this
    /// many: those before a fault, the watchdog or the end
    #[arg(long, value_name = "CYCLES", requires = "trace")]
    pub history: Option<u64>,
    /// Stop tracing this many cycles after the trigger
    #[arg(long, value_name = "CYCLES", requires = "trigger")]
    pub after: Option<u64>,
    /// Stop tracing at this size, such as 500M or 20G; 0 for no limit [default: 1G]
    #[arg(long, value_name = "BYTES", value_parser = size, requires = "trace")]
    pub trace_limit: Option<u64>,
}

impl WatchOptions {
    /// Whether the run needs the RTL. The summary makes do with any device.
    pub fn is_wanted(&self) -> bool {
        self.trace.is_some() || self.report.is_some()
    }

    pub fn files(&self) -> Files {
        (Files::default().reads(&self.baseline).writes(self.trace.as_ref(), Format::TRACE))
            .writes(self.report.as_ref(), Format::HTML)
    }

    pub fn window(&self) -> Result<Window> {
        if !self.is_wanted() && (self.launch.is_some() || self.cycles.is_some()) {
            return Err(Failure::usage("--launch and --cycles go with --trace or --report"));
        }
        let (from, to) = self.cycles.unwrap_or_default();
        Ok(Window { launch: self.launch.map(|launch| launch as usize), from, to })
    }

    pub fn plan(&self) -> Result<Plan> {
        let mut plan = Plan::of(&self.signals);
        (plan.views, plan.sm, plan.window) = (self.view.clone(), self.sm, self.window()?);
        (plan.trigger, plan.history, plan.after) = (self.trigger.clone(), self.history, self.after);
        plan.limit = Some(self.trace_limit.unwrap_or(DEFAULT_LIMIT)).filter(|&limit| limit > 0);
        Ok(plan)
    }
}

fn views() -> impl TypedValueParser<Value = View> {
    let values = View::ALL.iter().map(|view| PossibleValue::new(view.name).help(view.about));
    PossibleValuesParser::new(values).try_map(|name| name.parse())
}

fn cycles(text: &str) -> std::result::Result<(u64, Option<u64>), &'static str> {
    const FORM: &str = "expected a range such as 1000..2000, 1000.. or ..2000";
    let (from, to) = text.split_once("..").ok_or(FORM)?;
    let number =
        |text: &str| (!text.is_empty()).then(|| text.parse::<u64>()).transpose().or(Err(FORM));
    match (number(from.trim())?.unwrap_or(0), number(to.trim())?) {
        (from, Some(to)) if to <= from => Err("the range is empty"),
        range => Ok(range),
    }
}

pub fn size(text: &str) -> std::result::Result<u64, &'static str> {
    let text = text.trim().to_lowercase();
    let text = text.trim_end_matches(['b', 'i']);
    let units = [('k', 10), ('m', 20), ('g', 30), ('t', 40)];
    let scaled =
        units.into_iter().find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
    let (digits, shift) = scaled.unwrap_or((text, 0));
    let bytes = digits.trim().parse::<u64>().ok().and_then(|count| count.checked_mul(1 << shift));
    bytes.ok_or("expected a whole number of bytes, or of K, M, G or T")
}
