//! The primitive pipeline against geometry itself. Nothing here knows how it computes.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::graphics::PrimitivePipeline;
use tesla_isa::Config;
use tesla_isa::graphics::{PlaneKind, State};
use tesla_model::graphics::geometry::Fragments;

use super::rig::{self, Batch, Record, Scene, Weather};
use super::stimulus::{plain, within};
use crate::harness::{Outcome, Runner};
use crate::random::Random;

const SIDE: i64 = 32;
const DEEPEST: f64 = 16_777_215.0;

/// x and y, in 256ths of a pixel.
type Place = [i64; 2];
type Draw<'a> = &'a mut dyn FnMut(&State, Vec<Batch>) -> Result<Record, TestCaseError>;

fn check(
    runner: &Runner,
    quick: u32,
    case: impl Fn(&mut Random, Draw) -> TestCaseResult,
) -> Outcome {
    runner.configs([Config::mini()]).try_for_each(|config| {
        runner.check(
            PrimitivePipeline::new(&config),
            quick,
            any::<u64>().no_shrink(),
            |bench, seed| {
                case(&mut Random::new(seed), &mut |state, batches| {
                    rig::run(
                        bench,
                        config.tpcs,
                        &Scene { state: state.clone(), batches },
                        &Weather::default(),
                    )
                })
            },
        )
    })
}

/// A place up to `margin` pixels outside the window, and often on a centre or a pixel's corner.
fn place(random: &mut Random, margin: i64) -> Place {
    let step = *random.pick(&[1, 128, 128 * 5]);
    [0, 1].map(|_| {
        (random.below(256 * (SIDE + 2 * margin) as usize) as i64 - 256 * margin) / step * step
    })
}

/// The position that lands there exactly, if `w` has few bits.
fn position(place: Place, z: f32, w: f32) -> Vec<u32> {
    let [x, y] = place.map(|it| it as f32 / (128 * SIDE) as f32 - 1.0);
    [x * w, y * w, z * w, w].map(f32::to_bits).into()
}

fn window() -> impl Iterator<Item = Place> {
    (0..SIDE).flat_map(|x| (0..SIDE).map(move |y| [x, y]))
}

/// Whether a centre is inside a convex polygon, once it is nudged right by very little, and by far less up
/// or down.
fn is_inside(polygon: &[Place], pixel: Place, bottom_edges: bool) -> bool {
    let fine = |it: i64| i128::from(it) << 40;
    let nudged = [
        fine(256 * pixel[0] + 128) + (1 << 20),
        fine(256 * pixel[1] + 128) + if bottom_edges { -1 } else { 1 },
    ];
    let side = |i: usize| {
        let (p, q) = (polygon[i].map(fine), polygon[(i + 1) % polygon.len()].map(fine));
        ((q[0] - p[0]) * (nudged[1] - p[1]) - (q[1] - p[1]) * (nudged[0] - p[0])).signum()
    };
    (0..polygon.len()).map(side).sum::<i128>().unsigned_abs() == polygon.len() as u128
}

fn covered(record: &Record) -> Vec<Place> {
    let mut pixels = Vec::from_iter(record.pixels().map(|(pixel, _)| pixel));
    pixels.sort_unstable();
    pixels
}

pub fn covers_triangles_exactly(runner: &Runner) -> Outcome {
    check(runner, 60, |random, draw| {
        let mut state = plain(SIDE as u32, 4, &[]);
        state.raster.bottom_edges = random.one_in(2);
        let margin = *random.pick(&[0, 8, 47]);
        let corners = [0; 3].map(|_| place(random, margin));
        let vertices = corners.map(|it| position(it, 0.0, *random.pick(&[0.25, 1.0, 8.0])));
        let record = draw(&state, vec![Batch::of(vertices.into())])?;
        let inside =
            window().filter(|&pixel| is_inside(&corners, pixel, state.raster.bottom_edges));
        prop_assert_eq!(covered(&record), Vec::from_iter(inside), "{:?}", corners);
        Ok(())
    })
}

pub fn draws_lines_and_points_by_the_rules(runner: &Runner) -> Outcome {
    check(runner, 40, |random, draw| {
        let mut state = plain(SIDE as u32, 4, &[]);
        let width = 1 + random.below(4) as i64;
        (state.raster.line_width, state.raster.point_size) = (width as f32 + 0.3, width as f32);
        let [start, end] = [0; 2].map(|_| place(random, -3));
        let vertices = [start, end].map(|it| position(it, 0.0, 1.0));

        // OpenGL centres an odd point on its pixel, and an even one on the nearest corner.
        let record = draw(&state, vec![Batch::of(vertices[..1].into())])?;
        let first = start.map(|it| (it + 128 * (1 - width % 2)) / 256 - width / 2);
        let square = window().filter(|it| (0..2).all(|i| (0..width).contains(&(it[i] - first[i]))));
        prop_assert_eq!(covered(&record), Vec::from_iter(square));

        // Each centre that a line passes has a column of `width` pixels, if the pattern says so.
        let (pattern, repeat) = (random.bits() as u16, 1 + random.below(3));
        state.raster.stipple = random.one_in(2);
        (state.raster.stipple_pattern, state.raster.stipple_repeat) =
            (pattern.into(), repeat as u32 - 1);
        let mut line = Batch::of(vertices.into());
        line.primitives[0].restarts = true;
        let pixels = covered(&draw(&state, vec![line])?);
        let major = usize::from((end[1] - start[1]).abs() > (end[0] - start[0]).abs());
        let (run, rise) = (end[major] - start[major], end[1 - major] - start[1 - major]);
        let way = |column: i64| (256 * column + 128 - start[major]) * run.signum();
        let mut passed = Vec::from_iter((0..SIDE).filter(|&it| (0..run.abs()).contains(&way(it))));
        passed.sort_by_key(|&it| way(it));
        let drawn =
            |(k, _): &(usize, i64)| !state.raster.stipple || pattern >> (k / repeat % 16) & 1 == 1;
        let columns =
            Vec::from_iter(passed.into_iter().enumerate().filter(drawn).map(|(_, it)| it));
        prop_assert_eq!(pixels.len(), columns.len() * width as usize);
        for column in columns {
            let off_line = |it: &Place| {
                (256 * it[1 - major] + 128 - start[1 - major]) * run.abs() - way(column) * rise
            };
            let near =
                |it: &&Place| it[major] == column && off_line(it).abs() <= 128 * width * run.abs();
            prop_assert_eq!(pixels.iter().filter(near).count(), width as usize);
        }
        Ok(())
    })
}

/// The eye looks along -z, and sees from 0.01 to 100.
fn perspective([x, y, z]: [f32; 3], zoom: f32) -> Vec<u32> {
    [x * zoom, y * zoom, -1.0002 * z - 0.020_002, -z].map(f32::to_bits).into()
}

pub fn covers_a_closed_mesh_once_a_side(runner: &Runner) -> Outcome {
    const AROUND: usize = 5;
    check(runner, 8, |random, draw| {
        // Two pyramids on one ring, around the eye or in front of it.
        let (holds_the_eye, zoom) = (random.one_in(2), *random.pick(&[1.0, 3.0, 40.0]));
        let mut corners = vec![[0.0, 1.0, 0.0], [0.0, -1.0, 0.0]];
        let turn = within(random, 3.0);
        let ring = (0..AROUND)
            .map(|i| (turn + i as f32 * std::f32::consts::TAU / AROUND as f32).sin_cos());
        corners.extend(ring.map(|(sin, cos)| [cos, 0.0, sin]));
        let mut batch = Batch::default();
        for corner in corners {
            let [x, y, z] = corner.map(|it| it + within(random, 0.15));
            batch.vertices.push(perspective([x, y, if holds_the_eye { z } else { z - 1.3 }], zoom));
        }
        for (this, next) in (0..AROUND).map(|i| (2 + i, 2 + (i + 1) % AROUND)) {
            batch
                .primitives
                .extend([rig::primitive(&[0, this, next]), rig::primitive(&[1, next, this])]);
        }
        let mut state = plain(4 * SIDE as u32, 4, &[]);
        state.raster.front_is_positive = true;
        state.raster.bottom_edges = random.one_in(2);
        let record = draw(&state, vec![batch])?;

        let mut sides = BTreeMap::<Place, [usize; 2]>::new();
        for (pixel, of) in record.pixels() {
            sides.entry(pixel).or_default()[usize::from(of.back)] += 1;
        }
        if holds_the_eye {
            prop_assert!(record.count(|it| it.clipped) > 0);
            prop_assert_eq!(sides.len(), (16 * SIDE * SIDE) as usize);
        }
        prop_assert!(!sides.is_empty());
        let due = [1, usize::from(!holds_the_eye)];
        // Snapping can fold a sliver over, which adds a layer to each side.
        let is_whole = |it: &[usize; 2]| it[0] >= 1 && it[0] - due[0] + due[1] == it[1];
        prop_assert_eq!(sides.iter().find(|(_, it)| !is_whole(it)), None);
        prop_assert!(sides.values().filter(|it| **it != due).count() <= 2);
        Ok(())
    })
}

/// The plane of `values / w` over the window, from the positions in clip space, by Cramer's rule.
fn true_plane(positions: &[[f64; 4]; 3], values: [f64; 3]) -> [f64; 3] {
    let determinant = |m: [[f64; 3]; 3]| {
        let minor = |i: usize| {
            m[(i + 1) % 3][1] * m[(i + 2) % 3][2] - m[(i + 1) % 3][2] * m[(i + 2) % 3][1]
        };
        (0..3).map(|i| m[i][0] * minor(i)).sum::<f64>()
    };
    let half = SIDE as f64 / 2.0;
    let rows =
        positions.map(|[x, y, _, w]| [w, (x + w) * half - w / 2.0, (y + w) * half - w / 2.0]);
    [0, 1, 2].map(|term| {
        let mut replaced = rows;
        (0..3).for_each(|i| replaced[i][term] = values[i]);
        determinant(replaced) / determinant(rows)
    })
}

fn terms([c, a, b]: [f64; 3], [dx, dy]: Place) -> [f64; 3] {
    [c, a * dx as f64, b * dy as f64]
}

fn floats(of: &Fragments, plane: usize) -> [f64; 3] {
    [0, 1, 2].map(|term| f32::from_bits(of.record[4 * plane + term]).into())
}

pub fn makes_planes_within_their_bounds(runner: &Runner) -> Outcome {
    use PlaneKind::{InverseW, Linear, Perspective, X, Y};
    check(runner, 50, |random, draw| {
        let state =
            plain(SIDE as u32, 6, &[(Perspective, 4), (InverseW, 0), (Linear, 5), (X, 0), (Y, 0)]);
        let (is_clipped, level) = (random.one_in(3), within(random, 1e6));
        let vertices = [0; 3].map(|_| {
            let z = (within(random, if is_clipped { 2048.0 } else { 1024.0 })).round() / 1024.0;
            let at = place(random, if is_clipped { 100 } else { 10 });
            let mut words = position(at, z, *random.pick(&[0.5, 1.0, 4.0]));
            words.extend([within(random, 1.0), level].map(f32::to_bits));
            words
        });
        let real = |vertex: usize, word: usize| f64::from(f32::from_bits(vertices[vertex][word]));
        let positions = [0, 1, 2].map(|i| [0, 1, 2, 3].map(|word| real(i, word)));
        let depths = positions.map(|[_, _, z, w]| (z + w) / 2.0 * DEEPEST);
        let truths =
            [[0, 1, 2].map(|i| real(i, 4)), [1.0; 3], depths].map(|it| true_plane(&positions, it));

        prop_assume!(truths[1].iter().all(|it| it.is_finite()));
        let record = draw(&state, vec![Batch::of(vertices.to_vec())])?;
        for (pixel, of) in record.pixels() {
            let [x, y] = of.origin.map(f64::from);
            prop_assert_eq!(floats(of, 2), [f64::from(level), 0.0, 0.0]);
            prop_assert_eq!(
                [floats(of, 3), floats(of, 4)],
                [[x + 0.5, 1.0, 0.0], [y + 0.5, 0.0, 1.0]]
            );
            let way = [0, 1].map(|i| pixel[i] - i64::from(of.origin[i]));
            let depth = of.depth.map(|it| it as f64 / 65536.0);
            // For each plane: its share of its terms' sizes, its floor, and its floor after clipping.
            let bounds = [
                (floats(of, 0), -23, 2e-8, 2e-6),
                (floats(of, 1), -23, 2e-8, 2e-6),
                (depth, -29, 0.05, 16.0),
            ];
            for ((plane, bits, floor, clipped_floor), truth) in bounds.into_iter().zip(truths) {
                let found = terms(plane, way);
                let error = found.iter().sum::<f64>() - terms(truth, pixel).iter().sum::<f64>();
                let rounding = found.iter().map(|it| it.abs()).sum::<f64>() * 2f64.powi(bits);
                // A cut is snapped, which moves it by up to half a 256th of a pixel on each axis.
                let snapping = (truth[1].abs() + truth[2].abs()) / 500.0 + clipped_floor;
                let bound = rounding + if is_clipped { snapping } else { floor };
                prop_assert!(error.abs() <= bound, "{:?} is {} off at {:?}", plane, error, pixel);
            }
        }
        Ok(())
    })
}
