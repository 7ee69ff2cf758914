//! The SFU's plane equation, which `ipa` multiplies.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;
use tesla_hw::lanes::sfu::{PLANE_LATENCY, PlaneEquation, PlaneQuery};
use tesla_hw::prelude::*;

use crate::harness::{Outcome, Pipeline, Runner};
use crate::operands::{self, single};
use crate::oracle::shading;
use crate::random::Random;

/// A plane and a quad. Its terms are often of like sizes, and often cancel at the quad.
fn query(random: &mut Random) -> PlaneQuery {
    let [dx, dy] = [(); 2].map(|()| (single::integer(random) & 0xfff) >> random.below(13));
    let mut plane = [(); 3].map(|()| single::float(random));
    if !random.one_in(3) {
        let top = plane[0] & 0x7f80_0000;
        let spread = *random.pick(&[2, 18, 42, 70]);
        plane = plane
            .map(|it| it & 0x807f_ffff | top.saturating_sub((random.below(spread) as u32) << 23));
    }
    if random.one_in(3) {
        let [_, a, b] = plane.map(f32::from_bits);
        let opposite = -2.0 * (a * dx as f32 + b * dy as f32);
        plane[0] = opposite.to_bits().wrapping_add(random.below(3) as u32).wrapping_sub(1);
    }
    PlaneQuery { plane: Array(plane.map(u32::to_bits)), dx: dx.to_bits(), dy: dy.to_bits() }
}

/// Runs queries, and gives `judge` the plane, the place and the value of each pixel.
fn check(runner: &Runner, judge: impl Fn([u32; 3], u32, u32, u32) -> TestCaseResult) -> Outcome {
    let clock = (prop::bool::weighted(0.9), operands::seeded(query));
    let clocks =
        prop::collection::vec(clock.prop_map(|(valid, data)| Maybe { valid, data }), 1..200);
    runner.check(PlaneEquation::default(), 100, clocks, |bench, items| {
        let pipeline = Pipeline::<_, Array<Word, 4>>::new(bench, "query", "values", PLANE_LATENCY);
        let results = pipeline.run(bench, &items)?;
        for (item, values) in items.iter().zip(results).filter(|(item, _)| item.valid) {
            let PlaneQuery { plane, dx, dy } = item.data;
            for (pixel, value) in (0..).zip(values) {
                let (dx, dy) = (2 * dx.to_u32() + pixel % 2, 2 * dy.to_u32() + pixel / 2);
                judge(plane.0.map(Word::to_u32), dx, dy, value.to_u32())?;
            }
        }
        Ok(())
    })
}

fn is_bit_exact(runner: &Runner) -> Outcome {
    check(runner, |plane, dx, dy, found| {
        let wanted = shading::plane_value(plane, dx, dy);
        prop_assert_eq!(found, wanted, "{:x?} at {}, {}", plane, dx, dy);
        Ok(())
    })
}

/// Each term loses less than 2^-39 of the greatest one's power of two. The sum then loses half a unit
/// in its last place, or is flushed, or overflows.
fn is_within_its_bound(runner: &Runner) -> Outcome {
    check(runner, |plane, dx, dy, found| {
        let whole = |number: u32| Quad::from_u128(number.into()).value;
        let power = |exponent: i32| whole(1).scalbn(exponent);
        let [c, a, b] = plane.map(|it| shading::term(it, 0));
        let exact = b.mul_add(whole(dy), a.mul_add(whole(dx), c).value).value;
        let rounding = match shading::exponent(found) {
            0 => power(-126),
            exponent => power(exponent - 151),
        };
        let bound = (whole(1 + dx + dy).scalbn(shading::unit(plane)) + rounding).value;
        let error = (shading::term(found, 0) - exact).value;
        // An infinity counts as 2^128, and stands for all beyond that.
        let overflows = found << 1 == 0xff00_0000 && error.is_negative() != (found >> 31 == 1);
        prop_assert!(
            overflows || error.abs() <= bound,
            "{:x?} at {}, {} is {:#x}",
            plane,
            dx,
            dy,
            found
        );
        Ok(())
    })
}

crate::properties! {
    "plane-equation" {
        is_bit_exact: "Each pixel's value has the specification's bits, exactly on time.",
        is_within_its_bound:
            "It is within half an ulp of exact, plus (1 + dx + dy) / 2^39 of the greatest term.",
    }
}
