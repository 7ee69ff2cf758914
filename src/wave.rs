//! `tesla wave`

use std::path::{Path, PathBuf};

use tesla_support::console::{note, print};
use tesla_support::failure::{Failure, Result};
use tesla_support::output::Output;
use tesla_waveforms::SVG_MARK;
use tesla_waveforms::query::{Answer, Time, WaveError, Waveform, Window};

use crate::files::{Files, Format};

const HELP: &str = "\
A PATTERN picks a signal, or all within a scope; `*` stands for any text.
A TIME is 1500 (the file's units), 1.5ns (or ps, us, ms, s) or 12c (cycles).
With a + before it, it counts from the start.";

const EXPRESSION_HELP: &str = "\
Expressions have Rust's operators, bits as x[3] and x[7:4], states by name, and the functions rose,
fell, changed, ones, signed and float: 'issue.valid && issue.data.unit == Sfu && ones(mask) < 32'";

/// Inspect a VCD or FST trace
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Command {
    #[command(subcommand)]
    question: Question,
    /// Answer in JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Question {
    /// List signals and their widths
    #[command(after_help = HELP)]
    List {
        /// The trace
        file: PathBuf,
        /// Which signals; by default all
        #[arg(value_name = "PATTERN")]
        patterns: Vec<String>,
    },
    /// Draw a timing diagram; with no --to, of 24 cycles
    #[command(after_help = format!("{HELP}\n{EXPRESSION_HELP}"))]
    Show(Show),
    /// Find the times at which an expression holds; the exit status is 1 if there are none
    #[command(after_help = format!("{HELP}\n{EXPRESSION_HELP}"))]
    Find {
        /// The trace
        file: PathBuf,
        /// The condition
        expression: String,
        /// Also give these signals' values at the start of each match
        #[arg(long, value_name = "PATTERN[:RADIX]")]
        print: Vec<String>,
        /// List at most this many matches, or all if it is 0; all are counted
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
        #[command(flatten)]
        window: WindowOptions,
    },
    /// Find where two traces first differ; the exit status is 0 only if they do not
    #[command(after_help = HELP)]
    Diff {
        /// The trace whose times and cycles are given
        first: PathBuf,
        /// The other trace
        second: PathBuf,
        /// Which signals; by default all
        #[arg(value_name = "PATTERN")]
        patterns: Vec<String>,
        /// Pass over the signals that only one trace has
        #[arg(long)]
        common: bool,
        #[command(flatten)]
        window: WindowOptions,
    },
}

#[derive(clap::Args)]
struct Show {
    /// The trace
    file: PathBuf,
    /// Which signals, in this order; a radix is bin, dec, signed, hex or float
    #[arg(value_name = "PATTERN[:RADIX]")]
    patterns: Vec<String>,
    /// Start two cycles before this expression first holds
    #[arg(long, value_name = "EXPRESSION")]
    when: Option<String>,
    /// Write a picture, in place of the text
    #[arg(long, value_name = "FILE.svg")]
    svg: Option<PathBuf>,
    /// The width of the text; by default $COLUMNS, or 120
    #[arg(long, value_name = "COLUMNS", conflicts_with = "svg")]
    width: Option<usize>,
    #[command(flatten)]
    window: WindowOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Window")]
struct WindowOptions {
    /// Start at this time
    #[arg(long, value_name = "TIME")]
    from: Option<Time>,
    /// Stop before this time
    #[arg(long, value_name = "TIME")]
    to: Option<Time>,
    /// The signal whose rising edges count as cycles; by default the shader clock, or `clk`
    #[arg(long, value_name = "SIGNAL")]
    clock: Option<String>,
}

impl From<WindowOptions> for Window {
    fn from(options: WindowOptions) -> Self {
        let mut window = Self::default();
        (window.from, window.to, window.clock) = (options.from, options.to, options.clock);
        window
    }
}

impl Command {
    pub fn run(self) -> Result {
        let verdict = |passed: bool| if passed { Ok(()) } else { Err(Failure::quiet(1)) };
        match self.question {
            Question::List { file, patterns } => {
                give(&ask([&file], |[trace]| trace.list(&patterns))?, self.json)
            }
            Question::Show(show) => show.run(self.json),
            Question::Find { file, expression, print, limit, window } => {
                let limit = if limit == 0 { usize::MAX } else { limit };
                let matches =
                    ask([&file], |[trace]| trace.find(&expression, &window.into(), &print, limit))?;
                matches.hints().iter().for_each(|hint| note(format_args!("note: {hint}")));
                give(&matches, self.json).and(verdict(matches.count() > 0))
            }
            Question::Diff { first, second, patterns, common, window } => {
                let comparison = ask([&first, &second], |[first, second]| {
                    first.diff(second, &patterns, &window.into(), common)
                })?;
                give(&comparison, self.json).and(verdict(comparison.is_equal()))
            }
        }
    }
}

impl Show {
    fn run(self, json: bool) -> Result {
        let files = Files::default().reads([&self.file]).prints(json);
        files.writes(self.svg.as_ref(), Format::SVG).check()?;
        let picture =
            self.svg.map(|path| Output::create(&path, SVG_MARK.as_bytes())).transpose()?;
        let window = self.window.into();
        let mut diagram =
            ask([&self.file], |[trace]| trace.show(&self.patterns, &window, self.when.as_deref()))?;
        if let Some(picture) = picture {
            picture.finish_with(diagram.to_svg().as_bytes()).map_err(Failure::failed)?;
            return if json { give(&diagram, json) } else { Ok(()) };
        }
        if let Some(columns) = self.width.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok()) {
            diagram = diagram.with_columns(columns);
        }
        give(&diagram, json)
    }
}

/// Puts a question to some traces, and then says what was wrong with them.
fn ask<const N: usize, T>(
    paths: [&Path; N],
    question: impl FnOnce([&mut Waveform; N]) -> std::result::Result<T, WaveError>,
) -> Result<T> {
    let mut traces =
        paths.map(Waveform::open).into_iter().collect::<std::result::Result<Vec<_>, _>>()?;
    let mut each = traces.iter_mut();
    let answer = question(paths.map(|_| each.next().expect("each path has its trace")));
    traces.iter().filter_map(Waveform::warning).for_each(|it| note(format_args!("warning: {it}")));
    Ok(answer?)
}

fn give(answer: &impl Answer, json: bool) -> Result {
    print(|out| {
        if json { answer.write_json(out) } else { answer.write_text(out) }?;
        writeln!(out)
    })
}
