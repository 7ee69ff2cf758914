//! A run's counts, as `stats.json` holds them. This run and its baseline are read in the same way,
//! so that their figures mean the same.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tesla_isa::Config;
use tesla_sim::driver::{DeviceKind, Stats};
use tesla_support::input::{self, InputError};
use tesla_waveforms::report::Profile;

/// Room for over 100,000 launches.
const BASELINE_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
pub struct Run {
    engine: String,
    pub config: Config,
    /// Without those that were fast-forwarded,
    pub launches: Vec<Launch>,
    /// of which there were so many.
    #[serde(skip)]
    pub fast_forwarded: usize,
}

/// A count is absent if the engine, or the version that wrote the file, does not have it.
#[derive(Deserialize)]
pub struct Launch {
    pub kernel: String,
    pub completed: bool,
    #[serde(default)]
    pub joins: bool,
    #[serde(default)]
    fast_forwarded: bool,
    pub shader_cycles: Option<u64>,
    pub warp_instructions: Option<u64>,
    pub thread_instructions: Option<u64>,
    pub divergent_branches: Option<u64>,
    pub global_load_transactions: Option<u64>,
    pub global_store_transactions: Option<u64>,
    pub shared_conflict_replays: Option<u64>,
    pub warp_slots: Option<u64>,
    pub stall_unit: Option<u64>,
    pub stall_result: Option<u64>,
    pub stall_fetch: Option<u64>,
    pub stall_memory: Option<u64>,
    pub stall_miss: Option<u64>,
    pub stall_barrier: Option<u64>,
    pub tensor_clocks: Option<u64>,
    pub rays: Option<u64>,
    pub profile: Option<Profile>,
}

impl Run {
    pub fn of(stats: &Stats) -> Self {
        let run = serde_json::from_str(&stats.to_json());
        Self::without_fast_forwarded(run.expect("our own statistics have these keys"))
    }

    fn without_fast_forwarded(mut self) -> Self {
        self.fast_forwarded = self.launches.extract_if(.., |it| it.fast_forwarded).count();
        self
    }

    pub fn has_time(&self) -> bool {
        self.engine != DeviceKind::Model.name()
    }

    /// Whether its signals were watched.
    pub fn has_profile(&self) -> bool {
        self.launches.iter().all(|launch| launch.profile.is_some())
    }

    /// The launches, in groups that ran at once.
    pub fn groups(&self) -> impl Iterator<Item = &[Launch]> {
        self.launches.chunk_by(|_, next| next.joins)
    }
}

/// An earlier run to compare with.
pub struct Baseline {
    pub file: String,
    pub run: Run,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        #[derive(Default, Deserialize)]
        struct Header {
            format: Option<String>,
            version: Option<u32>,
        }
        let file = path.display().to_string();
        let text = input::text(&input::read(path, BASELINE_BYTES)?);
        let is_object = text.trim_start().starts_with('{');
        let header: Header = if is_object { parse(&file, &text)? } else { Header::default() };
        if header.format.as_deref() != Some(Stats::FORMAT) {
            let cause = "this is no file of statistics: a baseline is what --stats writes";
            return Err(InputError::new(file, cause));
        } else if header.version != Some(Stats::VERSION) {
            let found = header.version.map_or("no version".into(), |it| format!("version {it}"));
            let cause = format!("it has {found}, and this tesla reads version {}", Stats::VERSION);
            return Err(InputError::new(file, cause));
        }
        let run = Run::without_fast_forwarded(parse(&file, &text)?);
        let unsound = |error| InputError::new(&file, format!("in its `config`, {error}"));
        run.config.validate().map_err(unsound)?;
        Ok(Self { file, run })
    }
}

fn parse<T: DeserializeOwned>(file: &str, text: &str) -> Result<T, InputError> {
    serde_json::from_str(text).map_err(|error| {
        let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        InputError::at(file, text, offset, cause)
    })
}
