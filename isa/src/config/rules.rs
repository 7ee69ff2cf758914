//! Which configurations the hardware can be built for.

use std::fmt;

use serde_json::Value;

use super::{
    Config, MAX_CACHE_SETS, MAX_CORE_REGISTERS, MAX_CORE_WARPS, MAX_L1_WAYS, MAX_SMS, SHARED_UNIT,
};
use crate::pipes::Pipe;
use crate::{Unit, WARP_SIZE};

/// The most lines in an SM's cache.
const MAX_CACHE_LINES: usize = 64;

/// One field of [`Config`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its name in a file and for `--set`.
    pub key: &'static str,
    /// What it sets.
    pub doc: &'static str,
    /// What it may be.
    pub range: Range,
}

/// The values that a field may have. Bounds are inclusive.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Range {
    /// Any integer between these.
    Between(usize, usize),
    /// A power of two between these.
    PowerOfTwo(usize, usize),
    /// The same, or 0 for a part that is left out.
    PowerOfTwoOrNone(usize, usize),
    /// A positive multiple of the first, up to the second.
    Multiple(usize, usize),
    /// One of these names.
    OneOf(&'static [&'static str]),
    /// True or false.
    Flag,
}

impl Range {
    fn allows(self, value: &Value) -> bool {
        match (self, value.as_u64().and_then(|number| usize::try_from(number).ok())) {
            (Self::OneOf(names), _) => names.iter().any(|name| value == name),
            (Self::Flag, _) => value.is_boolean(),
            (_, None) => false,
            (Self::Between(low, high), Some(n)) => (low..=high).contains(&n),
            (Self::PowerOfTwoOrNone(..), Some(0)) => true,
            (Self::PowerOfTwo(low, high) | Self::PowerOfTwoOrNone(low, high), Some(n)) => {
                (low..=high).contains(&n) && n.is_power_of_two()
            }
            (Self::Multiple(step, high), Some(n)) => (step..=high).contains(&n) && n % step == 0,
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&match self {
            Self::Between(low, high) => format!("an integer from {low} to {high}"),
            Self::PowerOfTwo(low, high) => format!("a power of two from {low} to {high}"),
            Self::PowerOfTwoOrNone(low, high) => {
                format!("a power of two from {low} to {high}, or 0 for none")
            }
            Self::Multiple(step, high) => format!("a multiple of {step} from {step} to {high}"),
            Self::OneOf(names) => format!("one of {}", names.join(", ")),
            Self::Flag => "true or false".into(),
        })
    }
}

/// Why no GPU can be built to a configuration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ConfigError {
    /// The fields at fault.
    pub keys: Vec<String>,
    /// The rule that they break.
    pub message: String,
}

impl Field {
    pub(super) fn check(&self, value: &Value) -> Result<(), ConfigError> {
        let Self { key, range, .. } = *self;
        rule(range.allows(value), &[key], format!("`{key}` is {value}, but must be {range}"))
    }
}

fn rule(holds: bool, keys: &[&str], message: String) -> Result<(), ConfigError> {
    let keys = keys.iter().map(|&key| key.into()).collect();
    if holds { Ok(()) } else { Err(ConfigError { keys, message }) }
}

impl Config {
    pub(super) fn values(&self) -> Value {
        serde_json::json!(self)
    }

    /// Checks each field's range, and the rules that tie fields together.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let values = self.values();
        Self::FIELDS.iter().try_for_each(|field| field.check(&values[field.key]))?;
        let Self { cores_per_sm: cores, warps, registers, register_unit, .. } = *self;
        rule(
            self.sms() <= MAX_SMS,
            &["tpcs", "sms_per_tpc"],
            format!("`tpcs` times `sms_per_tpc` is {} SMs, but the most is {MAX_SMS}", self.sms()),
        )?;
        let Self { gpcs, tpcs, l1_shared_bytes: given, shared_bytes: shared, .. } = *self;
        rule(
            gpcs <= tpcs,
            &["gpcs", "tpcs"],
            format!("`gpcs` is {gpcs}, but must be at most `tpcs`, {tpcs}"),
        )?;
        rule(
            given < shared && given.is_multiple_of(SHARED_UNIT),
            &["l1_shared_bytes", "shared_bytes"],
            format!(
                "`l1_shared_bytes` is {given}, but must be a multiple of {SHARED_UNIT} below \
                 `shared_bytes`, {shared}"
            ),
        )?;
        rule(
            self.l1_bytes == 0 || self.shared_banks >= 8,
            &["l1_bytes", "shared_banks"],
            format!("`shared_banks` is {}, but an L1 cache needs at least 8", self.shared_banks),
        )?;
        let ways = self.l1_ways + self.l1_shared_ways();
        rule(
            ways <= MAX_L1_WAYS,
            &["l1_shared_bytes", "l1_bytes", "l1_ways"],
            format!(
                "with `l1_shared_bytes` the L1 cache has {ways} ways, but the most is {MAX_L1_WAYS}"
            ),
        )?;
        for (key, amount, most) in
            [("warps", warps, MAX_CORE_WARPS), ("registers", registers, MAX_CORE_REGISTERS)]
        {
            rule(
                amount <= most * cores && amount.is_multiple_of(cores),
                &[key, "cores_per_sm"],
                format!(
                    "`{key}` is {amount}, but must give each core an equal share from 1 to {most}, \
                     and `cores_per_sm` is {cores}"
                ),
            )?;
        }
        rule(
            register_unit <= registers,
            &["register_unit", "registers"],
            format!(
                "`register_unit` is {register_unit}, but must be at most `registers`, {registers}"
            ),
        )?;
        for cache in ["instruction", "constant"] {
            let keys = ["bytes", "line", "ways"].map(|part| format!("{cache}_cache_{part}"));
            let [bytes, line, ways] = keys.each_ref().map(|key| values[key].as_u64().unwrap_or(0));
            let keys @ [bytes_key, line_key, ways_key] = keys.each_ref().map(String::as_str);
            let (least, most) = (line * ways, line * MAX_CACHE_LINES as u64);
            rule(
                (least..=most).contains(&bytes),
                &keys,
                format!(
                    "`{bytes_key}` is {bytes}, but must be from {least} to {most}: from \
                     `{ways_key}` ({ways}) to {MAX_CACHE_LINES} lines of `{line_key}` ({line}) bytes"
                ),
            )?;
        }
        for cache in ["l1", "l2", "constant_l2", "constant_l3", "texture_l2"] {
            let keys = ["bytes", "line", "ways"].map(|part| format!("{cache}_{part}"));
            let [bytes, line, ways] = keys.each_ref().map(|key| values[key].as_u64().unwrap_or(0));
            let keys @ [bytes_key, line_key, ways_key] = keys.each_ref().map(String::as_str);
            let (least, most) = (line * ways, line * ways * MAX_CACHE_SETS as u64);
            rule(
                bytes == 0 || (least..=most).contains(&bytes),
                &keys,
                format!(
                    "`{bytes_key}` is {bytes}, but must be 0 or from {least} to {most}: 1 to \
                     {MAX_CACHE_SETS} sets of `{ways_key}` ({ways}) lines of `{line_key}` ({line}) \
                     bytes"
                ),
            )?;
        }
        self.check_needs()?;
        rule(
            matches!((Pipe::of(Unit::Sfu).lanes)(self), 2 | 4),
            &["sfus", "sub_cores", "cores_per_sm"],
            format!(
                "`sfus` is {}, but must be 2 or 4, or with `sub_cores` that many for each core",
                self.sfus
            ),
        )?;
        let Self { tlb_l2_entries: entries, tlb_l2_ways: ways, .. } = *self;
        rule(
            entries == 0 || ways <= entries,
            &["tlb_l2_entries", "tlb_l2_ways"],
            format!(
                "`tlb_l2_entries` is {entries}, but must be 0 or at least `tlb_l2_ways`, {ways}"
            ),
        )
    }

    /// Checks that each feature has those that it is built on.
    fn check_needs(&self) -> Result<(), ConfigError> {
        let whole_warps = self.load_store_lanes == WARP_SIZE;
        let wide_unit = (whole_warps, "load_store_lanes=32");
        let coalescing = (self.warp_coalescing, "warp_coalescing=true");
        let ieee_floats = (self.ieee_floats, "ieee_floats=true");
        let needs = [
            ((self.cores_per_sm > 2, "cores_per_sm=4"), (self.sub_cores, "sub_cores=true")),
            (wide_unit, coalescing),
            (wide_unit, (self.shared_banks == 32, "shared_banks=32")),
            (wide_unit, (self.l1_bytes == 0 || self.l1_line == 128, "l1_line=128")),
            ((self.sub_cores, "sub_cores=true"), ieee_floats),
            ((self.halves, "halves=true"), ieee_floats),
            ((self.warp_match, "warp_match=true"), coalescing),
            ((self.matrix_loads, "matrix_loads=true"), wide_unit),
            ((self.rt_core, "rt_core=true"), (self.l1_bytes > 0, "l1_bytes>0")),
            ((self.rt_core, "rt_core=true"), wide_unit),
        ];
        needs.into_iter().try_for_each(|((has, feature), (is_met, need))| {
            let keys = [feature, need].map(|it| it.split(['=', '>']).next().unwrap_or(it));
            rule(!has || is_met, &keys, format!("`{feature}` needs `{need}`"))
        })
    }
}
