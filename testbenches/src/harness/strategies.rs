//! Random payloads, and resets at random times.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_export::netlist::leaves;
use tesla_hw::reflect::{Shape, Wire, store_bits};
use tesla_sim::engine::Bench;

/// A payload of any type. Each number is often zero or all ones, each enum is one of its variants,
/// and the fields shrink toward zero one by one.
pub fn payload<T: Wire>() -> impl Strategy<Value = T> + Clone {
    let shape = T::shape();
    let mut places = vec![];
    let mut fields = vec![];
    for leaf in leaves(&shape) {
        let width = leaf.shape.width();
        for at in (0..width).step_by(64) {
            let bits = (width - at).min(64);
            let all = u64::MAX >> (64 - bits);
            places.push((leaf.offset + at, bits));
            fields.push(match leaf.shape {
                Shape::Enum { variants, .. } => {
                    prop::sample::select(Vec::from_iter(variants.iter().map(|it| it.1))).boxed()
                }
                _ => prop_oneof![1 => Just(0), 6 => 0..=all, 1 => Just(all)].boxed(),
            });
        }
    }
    fields.prop_map(move |fields| {
        let mut words = vec![0; T::BITS.div_ceil(64)];
        for (&(at, bits), field) in places.iter().zip(fields) {
            store_bits(&mut words, at, bits, field);
        }
        T::load(&words, 0)
    })
}

/// Up to `most` payloads.
pub fn transactions<T: Wire>(most: usize) -> impl Strategy<Value = Vec<T>> + Clone {
    prop::collection::vec(payload(), 0..=most)
}

/// When resets cut traffic short. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resets(pub Vec<usize>);

impl Resets {
    /// Up to two resets, each within `clocks` of the last.
    pub fn any(clocks: usize) -> impl Strategy<Value = Self> + Clone {
        prop::collection::vec(0..clocks, 0..=2).prop_map(Self)
    }

    /// Runs `traffic` once for each reset, with the clocks after which to stop short, and resets the
    /// block with its inputs as they then are. Then it runs once more, with no limit.
    pub fn interrupt(
        &self,
        bench: &mut Bench,
        mut traffic: impl FnMut(&mut Bench, Option<usize>) -> TestCaseResult,
    ) -> TestCaseResult {
        for &clocks in &self.0 {
            traffic(bench, Some(clocks))?;
            bench.reset();
        }
        traffic(bench, None)
    }
}
