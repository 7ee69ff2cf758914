//! What a failure leaves behind: its stimulus as a table, its trace, and the way to run it again.
//!
//! Every engine has a [`Witness`], which sleeps until the shrunk case runs for the last time.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tesla_hw::reflect::Shape;
use tesla_isa::Config;
use tesla_sim::engine::{Domains, Engine, EngineError, EngineKind, Observer, Tick};
use tesla_support::output::Output;

use super::{Failure, Runner, Tally, run};
use crate::stimulus::{MARK, Recorder, Stimulus, VERSION, Waves, Words};

/// A case that takes more edges than this, with no instrument, has hung.
const PATIENCE: u64 = 200_000_000;
/// The rows that are recorded, and those that a message shows.
const MAX_ROWS: usize = 50_000;
const SHOWN_ROWS: usize = 16;
/// A message cuts longer lines short.
const SHOWN_WIDTH: usize = 200;

/// How `tesla sim` can build a block again.
pub(super) enum Origin {
    /// It is the property's design of this number.
    Design(usize),
    Chip(Box<Config>),
    Unknown,
}

pub(super) struct Counterexample {
    pub reason: String,
    pub case: String,
    pub number: u32,
}

/// The record of the first engine that the case clocks.
struct Take {
    /// Its witness's, which tells that engine from others.
    origin: Rc<Origin>,
    recorder: Recorder,
    waves: Option<Result<Waves, String>>,
    traced: Option<Result<(), String>>,
    edges: u64,
}

#[derive(Default)]
struct Record {
    /// The files' path, without an extension.
    stem: Option<PathBuf>,
    take: Option<Take>,
    expected: Option<(String, Shape, Words)>,
    /// The table's line that says how the case starts.
    setting: String,
}

thread_local! {
    static RECORDING: Cell<bool> = const { Cell::new(false) };
    static RECORD: RefCell<Record> = RefCell::default();
}

/// Leaves the edges of `work` out of the record.
pub(super) fn off_the_record(work: impl FnOnce()) {
    let was = RECORDING.replace(false);
    work();
    RECORDING.set(was);
}

/// Notes the setting that a table needs to start as the case does.
pub(super) fn setting(line: String) {
    if RECORDING.get() {
        RECORD.with_borrow_mut(|record| record.setting = line + "\n");
    }
}

/// Notes the value that a signal should have now, and has not.
pub(super) fn expected(name: &str, shape: Shape, words: Words) {
    if RECORDING.get() {
        RECORD.with_borrow_mut(|record| record.expected = Some((name.into(), shape, words)));
    }
}

pub(super) struct Witness(pub Rc<Origin>);

impl Witness {
    fn note(&self, engine: &Engine, domains: Option<Domains>) -> Result<(), EngineError> {
        RECORD.with_borrow_mut(|Record { stem, take, .. }| {
            if take.is_none() {
                let trace = |stem: &PathBuf| {
                    let waves = Waves::create(&stem.with_extension("vcd"), engine, None, &[]);
                    waves.map_err(|error| error.to_string())
                };
                *take = Some(Take {
                    origin: self.0.clone(),
                    recorder: Recorder::new(engine)?,
                    waves: stem.as_ref().map(trace),
                    traced: None,
                    edges: 0,
                });
            }
            take.iter_mut().filter(|it| Rc::ptr_eq(&it.origin, &self.0)).for_each(|take| {
                take.note(engine, domains);
            });
            Ok(())
        })
    }
}

impl Take {
    fn note(&mut self, engine: &Engine, domains: Option<Domains>) {
        if !self.is_full() {
            self.recorder.sample(engine, domains);
        }
        self.edges += 1;
        let time = self.edges * Waves::PERIOD;
        match (domains, self.waves.take()) {
            (_, None) => {}
            (Some(domains), Some(Ok(mut waves))) => {
                let sampled = waves.before(engine, Tick { time, domains });
                self.waves = Some(sampled.map(|()| waves).map_err(|error| error.to_string()));
            }
            (_, Some(waves)) => {
                let finish = |waves: Waves| waves.finish(engine).map_err(|error| error.to_string());
                self.traced = Some(waves.and_then(finish).map(drop));
            }
        }
    }

    fn is_full(&self) -> bool {
        self.recorder.recording.moments.len() >= MAX_ROWS
    }
}

impl Observer for Witness {
    fn edge(&mut self, engine: &Engine, domains: Domains) -> Result<(), EngineError> {
        if run::count_edge() >= PATIENCE {
            return Err(EngineError::Stopped(format!(
                "the case has not ended after {PATIENCE} edges"
            )));
        }
        if RECORDING.get() { self.note(engine, Some(domains)) } else { Ok(()) }
    }

    fn end(&mut self, engine: &Engine) {
        if RECORDING.get() {
            // The failure is reported in any case, at worst without a table.
            let _ = self.note(engine, None);
        }
    }
}

/// The time in which witnesses are awake.
pub(super) struct Session(());

impl Session {
    pub fn begin(runner: &Runner, case: u32) -> Self {
        let name = run::property().map_or("property".into(), |it| it.name().replace('/', "-"));
        let stem = runner.failures.as_ref().map(|folder| {
            // If this fails, so does each file, and says why.
            let _ = std::fs::create_dir_all(folder);
            folder.join(format!("{name}-{}-{case}", runner.seed))
        });
        RECORD.set(Record { stem, ..Record::default() });
        RECORDING.set(true);
        Self(())
    }

    /// Writes the files, and gives the whole message.
    pub fn report(self, runner: &Runner, found: &Counterexample, failed_again: bool) -> Failure {
        RECORDING.set(false);
        let mut message =
            format!("{}\n\nThe smallest case: {}\n", found.reason, cut(&found.case, 2000));
        let record = RECORD.take();
        if !failed_again {
            message += "It passed when run again, so it depends on what earlier cases left.\n";
        } else if let Err(error) = record.describe(runner, found, &mut message) {
            message += &format!("The files were not written: {error}\n");
        }
        if let Some(property) = run::property() {
            let (name, seed, case) = (property.name(), runner.seed, found.number);
            message += &format!("Replay: tesla verify {name} --seed {seed} --case {case}");
            if runner.engine != EngineKind::default() {
                message += &format!(" --engine {}", runner.engine);
            }
            message += &runner.options;
        }
        Failure(message.trim_end().into())
    }
}

impl Record {
    fn describe(
        self,
        runner: &Runner,
        found: &Counterexample,
        message: &mut String,
    ) -> Result<(), Box<dyn Error>> {
        let Some(take) = self.take else { return Ok(()) };
        let expected = self.expected.as_ref().filter(|_| !take.is_full());
        let table = take.recorder.recording.table(expected.map(|it| (&*it.0, &it.1, &*it.2)));
        let rows: Vec<_> = table.lines().collect();
        let hidden = rows.len().saturating_sub(1 + SHOWN_ROWS);
        writeln!(message, "\n{}", cut(rows[0], SHOWN_WIDTH))?;
        if hidden > 0 {
            writeln!(message, "({hidden} earlier rows)")?;
        }
        rows[1 + hidden..]
            .iter()
            .try_for_each(|it| writeln!(message, "{}", cut(it, SHOWN_WIDTH)))?;
        if take.is_full() {
            writeln!(message, "(the table ends early, at its limit of {MAX_ROWS} rows)")?;
        }
        writeln!(message)?;

        let Some(stem) = self.stem else { return Ok(()) };
        let (path, source) =
            (stem.with_extension("txt"), take.origin.settings(runner.config.as_ref()));
        let reason = cut(found.reason.lines().next().unwrap_or_default(), SHOWN_WIDTH);
        let settings = source.as_ref().map_or("", |source| &source.1);
        let text = format!("{MARK} {VERSION}\n# {reason}\n{settings}{}\n{table}", self.setting);
        Output::create(&path, MARK.as_bytes())?.finish_with(text.as_bytes())?;
        match source {
            Some((block, _)) => {
                let folder =
                    runner.verilog.as_ref().map(|it| format!(" --verilog {}", quoted(it.folder())));
                let (path, folder) = (quoted(&path), folder.unwrap_or_default());
                writeln!(message, "Table:  tesla sim {block} --stimulus {path}{folder}")?;
                if let Origin::Design(number) = *take.origin
                    && passes(runner, number, &text)?
                {
                    let cause = if expected.is_some() { NEEDS_MORE } else { EXPECTS_NOTHING };
                    writeln!(message, "        That run will not fail: {cause}.")?;
                }
                Ok(())
            }
            None => writeln!(message, "Table:  {}", quoted(&path)),
        }?;
        // An engine that outlives its check has no last state, and its trace ends as it is dropped.
        take.traced.or(take.waves.map(|waves| waves.map(drop))).transpose()?;
        Ok(writeln!(message, "Trace:  {}", quoted(&stem.with_extension("vcd")))?)
    }
}

const EXPECTS_NOTHING: &str = "the table shows the case, but the check names no one right value";
const NEEDS_MORE: &str = "the case also needs what earlier cases left, or a late synchroniser";

/// Whether `tesla sim` would find nothing wrong with a table for the property's design of this number.
fn passes(runner: &Runner, number: usize, table: &str) -> Result<bool, Box<dyn Error>> {
    let stimulus = Stimulus::parse("the table", table)?;
    let alone = Runner { edit: None, tally: Tally::default(), ..runner.clone() };
    let design = run::property().and_then(|it| it.design(number, runner.config.clone()));
    let mut engine = alone.engine(design.ok_or("the design cannot be built again")?)?;
    Ok(stimulus.bind(&engine)?.play(&mut engine, None).is_ok_and(|played| played.wrong == 0))
}

impl Origin {
    /// The block's name for `tesla sim`, and the settings of a table that build it. A runner may have
    /// `imposed` a GPU on the property.
    fn settings(&self, imposed: Option<&Config>) -> Option<(&'static str, String)> {
        match self {
            Self::Design(number) => run::property().map(|it| {
                let gpu = imposed.map(gpu_settings).unwrap_or_default();
                (it.block, format!("block {}\ndesign {} {number}\n{gpu}", it.block, it.name()))
            }),
            Self::Chip(config) => Some(("gpu", format!("block gpu\n{}", gpu_settings(config)))),
            Self::Unknown => None,
        }
    }
}

/// A configuration as the nearest preset, and the changes to that.
fn gpu_settings(config: &Config) -> String {
    let own = config.to_toml();
    let based_on = |name: &&str| {
        let usual = Config::preset(name)?.to_toml();
        let changes = own.lines().zip(usual.lines()).filter(|it| it.0 != it.1);
        let changes = changes.map(|(line, _)| format!("set {}\n", line.replace([' ', '"'], "")));
        Some(format!("gpu {name}\n{}", changes.collect::<String>()))
    };
    Config::PRESETS.iter().filter_map(based_on).min_by_key(String::len).unwrap_or_default()
}

fn cut(text: &str, width: usize) -> String {
    text.char_indices().nth(width).map_or(text.into(), |(at, _)| format!("{} ...", &text[..at]))
}

fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or(path.to_string(), Into::into)
}
