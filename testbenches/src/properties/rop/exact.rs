//! The model's colours against OpenGL's formulas in doubles.

use std::array::from_fn;

use proptest::prelude::*;
use tesla_isa::graphics::{Blend, BlendFactor, BlendOp};
use tesla_model::graphics::rop::blend;

use super::scene::{Scene, corner};
use crate::harness::{Outcome, Runner};

fn linear(x: f64) -> f64 {
    if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) }
}

fn srgb(x: f64) -> f64 {
    if x <= 0.003_130_8 { 12.92 * x } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 }
}

/// Channel `c` of the result, from 0 to 255.
fn exact(state: &Blend, c: usize, colour: [u16; 4], stored: [u8; 4]) -> f64 {
    let is_srgb = |c| state.srgb && c < 3;
    let source = colour.map(|it| f64::from(it) / 65535.0);
    let constant =
        [state.red, state.green, state.blue, state.alpha].map(|it| f64::from(it) / 65535.0);
    let stored = stored.map(|it| f64::from(it) / 255.0);
    let destination: [f64; 4] = from_fn(|c| if is_srgb(c) { linear(stored[c]) } else { stored[c] });
    // The factors come in pairs, of which the second is 1 less the first.
    let weight = |factor: BlendFactor| {
        let saturated = if c == 3 { 1.0 } else { source[3].min(1.0 - destination[3]) };
        let [s, d, k] = [source, destination, constant];
        let first = [0.0, s[c], s[3], d[c], d[3], k[c], k[3], saturated][factor as usize / 2];
        [first, 1.0 - first][factor as usize % 2]
    };
    let (operation, factors) = match c {
        3 => (state.alpha_op, [state.alpha_source, state.alpha_destination]),
        _ => (state.colour_op, [state.colour_source, state.colour_destination]),
    };
    let (new, old) = (source[c] * weight(factors[0]), destination[c] * weight(factors[1]));
    let value = match operation {
        _ if !state.blends => source[c],
        BlendOp::Add => (new + old).min(1.0),
        BlendOp::Subtract => (new - old).max(0.0),
        BlendOp::ReverseSubtract => (old - new).max(0.0),
        BlendOp::Min => source[c].min(destination[c]),
        BlendOp::Max => source[c].max(destination[c]),
    };
    255.0 * if is_srgb(c) { srgb(value) } else { value }
}

pub fn the_model_is_nearly_exact(runner: &Runner) -> Outcome {
    runner.for_all(1000, any::<u64>().no_shrink(), |seed| {
        let mut scene = Scene::new(seed, 1);
        scene.change_state();
        let state = Blend { channels: 15, logic: false, ..scene.state.blend };
        let weighted = |source, destination| Blend {
            blends: true,
            colour_op: BlendOp::Add,
            colour_source: source,
            colour_destination: destination,
            alpha_op: BlendOp::Add,
            alpha_source: source,
            alpha_destination: destination,
            ..state
        };
        for _ in 0..50 {
            let colour = from_fn(|_| corner(&mut scene.random, 16) as u16);
            let bytes = from_fn(|_| corner(&mut scene.random, 8) as u8);
            let result =
                |state: Blend| blend(&state, colour, u32::from_le_bytes(bytes)).to_le_bytes();
            for (c, byte) in result(state).into_iter().enumerate() {
                let error = (f64::from(byte) - exact(&state, c, colour, bytes)).abs();
                let bound = if state.srgb && c < 3 { 0.95 } else { 0.51 };
                prop_assert!(
                    error <= bound,
                    "{} off: {:?} on {:?} in {:?}",
                    error,
                    colour,
                    bytes,
                    state
                );
            }
            let plain = result(Blend { blends: false, ..state });
            prop_assert_eq!(result(weighted(BlendFactor::One, BlendFactor::Zero)), plain);
            prop_assert_eq!(result(weighted(BlendFactor::Zero, BlendFactor::One)), bytes);
        }
        Ok(())
    })
}
