//! Random legal configurations.

use std::fmt;

use proptest::prelude::*;
use serde_json::json;
use tesla_isa::config::{Field, MAX_CORE_REGISTERS, MAX_CORE_WARPS, Range, SHARED_UNIT};
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit};

use super::{fits, writer};

/// Fields that a program's needs rule out changing.
const KEPT: [&str; 2] = ["memory_mb", "stack_depth"];

/// A preset with any of its fields changed. It shrinks towards that preset, and prints as flags.
#[derive(Clone)]
pub struct Chip {
    preset: &'static str,
    settings: Vec<String>,
    /// The result.
    pub config: Config,
}

impl Chip {
    /// Chips like `mini`.
    pub fn any() -> impl Strategy<Value = Self> {
        Self::like("mini")
    }

    /// Chips in which about half of a preset's fields are changed, and that are at most a few times
    /// as large.
    ///
    /// # Panics
    /// If there is no such preset.
    pub fn like(preset: &'static str) -> impl Strategy<Value = Self> {
        let config = Config::preset(preset).expect("the preset exists");
        // What the preset lacks, it gets in about the size in which another has it.
        let models = [config.clone(), Config::mini(), Config::mini_fermi(), Config::mini_turing()];
        let models = models.map(|it| json!(it));
        let choices = prop::collection::vec(prop::option::of(any::<u32>()), Config::FIELDS.len());
        choices.prop_map(move |choices| {
            let changed = Config::FIELDS.iter().zip(choices).filter(|it| !KEPT.contains(&it.0.key));
            let settings = changed.filter_map(|(field, choice)| {
                let mut sizes = models.iter().filter_map(|values| values[field.key].as_u64());
                let usual = sizes.find(|&size| size > 0).unwrap_or(0);
                let options = options(field, usual as usize);
                Some(format!("{}={}", field.key, options[choice? as usize % options.len()]))
            });
            let mut chip = Self { preset, settings: vec![], config: config.clone() };
            // A setting may become legal through a later one, so each has two chances.
            let refused: Vec<_> = settings.filter(|setting| !chip.try_setting(setting)).collect();
            refused.iter().for_each(|setting| _ = chip.try_setting(setting));
            chip
        })
    }

    /// Keeps a setting if it is legal, and leaves room for a warp.
    fn try_setting(&mut self, setting: &str) -> bool {
        let settings =
            [&self.settings[..], &[setting.to_owned()], &self.companions(setting)].concat();
        let config = Config::load(self.preset, &settings).ok();
        let Some(config) = config.filter(|it| fits(it, 32, writer::REGISTERS, 0)) else {
            return false;
        };
        (self.settings, self.config) = (settings, config);
        true
    }

    /// What has to change together with the number or the kind of the cores.
    fn companions(&self, setting: &str) -> Vec<String> {
        let Config { cores_per_sm: cores, sub_cores, warps, registers, .. } = self.config;
        let (cores, sub_cores) = match setting.split_once('=') {
            Some(("cores_per_sm", value)) => (value.parse().unwrap_or(cores), sub_cores),
            Some(("sub_cores", "true")) => (cores, true),
            Some(("sub_cores", _)) => (cores.min(2), false),
            _ => return vec![],
        };
        let sfus = (Pipe::of(Unit::Sfu).lanes)(&self.config) * if sub_cores { cores } else { 1 };
        let wanted = [
            ("cores_per_sm", cores),
            ("sfus", sfus),
            ("warps", warps.next_multiple_of(cores).min(cores * MAX_CORE_WARPS)),
            ("registers", registers.min(cores * MAX_CORE_REGISTERS)),
        ];
        wanted.map(|(key, value)| format!("{key}={value}")).into()
    }
}

/// The values to try for a field whose value is `usual` as a rule.
fn options(field: &Field, usual: usize) -> Vec<String> {
    let most = (2 * usual).max(usual + 2);
    let numbers: Vec<usize> = match field.range {
        Range::OneOf(names) => return names.iter().map(|&name| name.into()).collect(),
        Range::Flag => return vec!["false".into(), "true".into()],
        // Slower clocks only make a program take longer.
        Range::Between(..) if field.key.ends_with("_mhz") => (usual / 3..=most).collect(),
        Range::Between(..) if field.key == "l1_shared_bytes" => {
            (0..=usual).step_by(SHARED_UNIT).collect()
        }
        // A program's few backward branches end only the shortest turns.
        Range::PowerOfTwo(low, _) if field.key == "path_turn" => vec![low],
        Range::Between(low, high) => (low..=high.min(most)).collect(),
        Range::Multiple(step, high) => (step..=high.min(most)).step_by(step).collect(),
        Range::PowerOfTwo(low, high) => {
            (low..=high.min(most)).filter(|number| number.is_power_of_two()).collect()
        }
        // Any other range is of powers of two, and zero.
        _ => (0..=most).filter(|&number| number == 0 || number.is_power_of_two()).collect(),
    };
    numbers.iter().map(usize::to_string).collect()
}

impl fmt::Debug for Chip {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "--gpu {}", self.preset)?;
        self.settings.iter().try_for_each(|setting| write!(formatter, " --set {setting}"))
    }
}
