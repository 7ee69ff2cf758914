//! Ports that cannot refuse a value.

use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::*;
use tesla_sim::engine::Bench;

use crate::harness::expect;
use crate::random::Random;

/// Fails unless the `Maybe` of this name is `wanted`.
pub fn expect_maybe<T: Wire>(bench: &Bench, name: &str, wanted: Option<T>) -> TestCaseResult {
    expect(bench, &format!("{name}.valid"), wanted.is_some())?;
    wanted.map_or(Ok(()), |data| expect(bench, &format!("{name}.data"), data))
}

/// `value` as a `Maybe`, whose data are junk if there is none.
pub fn maybe<T: Wire>(value: Option<T>, random: &mut Random) -> Maybe<T> {
    Maybe { valid: value.is_some(), data: value.unwrap_or_else(|| random.wire()) }
}
