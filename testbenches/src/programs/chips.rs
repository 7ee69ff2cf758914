//! Random legal configurations.

use std::fmt;

use proptest::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::{Field, Range};

use super::{fits, writer};

/// Fields that a program's needs rule out changing.
const KEPT: [&str; 2] = ["memory_mb", "stack_depth"];

/// `mini` with the SMs of a later generation: 2 cores of 16 lanes, 48 warps, and blocks of 1,024 threads.
pub fn wide_chip() -> Config {
    let mut config = Config::mini();
    (config.cores_per_sm, config.lanes, config.warps, config.block_threads) = (2, 16, 48, 1024);
    (config.registers, config.shared_bytes) = (32768, 49152);
    config
}

/// `mini` with any of its fields changed. It shrinks towards `mini`, and prints as flags.
#[derive(Clone)]
pub struct Chip {
    settings: Vec<String>,
    /// The result.
    pub config: Config,
}

impl Chip {
    /// Chips of which about half the fields are changed, and that are at most a few times as large.
    pub fn any() -> impl Strategy<Value = Self> {
        let choices = prop::collection::vec(prop::option::of(any::<u32>()), Config::FIELDS.len());
        choices.prop_map(|choices| {
            let mut chip = Self { settings: vec![], config: Config::mini() };
            let values = serde_json::json!(chip.config);
            for (field, choice) in Config::FIELDS.iter().zip(choices) {
                let options = options(field, values[field.key].as_u64().unwrap_or(0) as usize);
                if let (Some(choice), false) = (choice, KEPT.contains(&field.key)) {
                    chip.try_setting(format!(
                        "{}={}",
                        field.key,
                        options[choice as usize % options.len()]
                    ));
                }
            }
            chip
        })
    }

    /// Keeps a setting if it is legal, and leaves room for a warp.
    fn try_setting(&mut self, setting: String) {
        self.settings.push(setting);
        match Config::load("mini", &self.settings) {
            Ok(config) if fits(&config, 32, writer::REGISTERS, 0) => self.config = config,
            _ => _ = self.settings.pop(),
        }
    }
}

/// The values to try for a field whose value in `mini` is `usual`.
fn options(field: &Field, usual: usize) -> Vec<String> {
    let most = (2 * usual).max(usual + 2);
    let numbers: Vec<usize> = match field.range {
        Range::OneOf(names) => return names.iter().map(|&name| name.into()).collect(),
        Range::Flag => return vec!["false".into(), "true".into()],
        // Slower clocks only make a program take longer.
        Range::Between(..) if field.key.ends_with("_mhz") => (usual / 3..=most).collect(),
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
        formatter.write_str("--gpu mini")?;
        self.settings.iter().try_for_each(|setting| write!(formatter, " --set {setting}"))
    }
}
