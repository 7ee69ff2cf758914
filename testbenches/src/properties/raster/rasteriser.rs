//! The rasteriser alone.

use std::collections::BTreeMap;

use proptest::prelude::*;
use tesla_hw::graphics::raster::{EdgeFunction, Outline, Rasteriser, Stamped};
use tesla_hw::prelude::*;

use super::rig::quads_of;
use crate::harness::{Outcome, Output, Runner, Sink, Source, Stalls, cycle};
use crate::random::Random;

fn signed<const N: usize>(bits: Bits<N>) -> i64 {
    (bits.to_u64() << (64 - N)) as i64 >> (64 - N)
}

fn wrapped<const N: usize>(value: i64) -> Bits<N> {
    (value as u64 & ((1 << N) - 1)).into()
}

fn value(edge: &EdgeFunction, outline: &Outline, [x, y]: [i64; 2]) -> i64 {
    signed(edge.c)
        + signed(edge.a) * (x - outline.x.to_u64() as i64)
        + signed(edge.b) * (y - outline.y.to_u64() as i64)
}

/// A small box anywhere, with any origin, and edges that mostly pass through it.
fn outline(random: &mut Random) -> Outline {
    let mut outline: Outline = random.wire();
    let [left, top] = [outline.left, outline.top].map(|it| it.index());
    let mut far = |near: usize| (near + random.below(50)).saturating_sub(2).min(8191).to_bits();
    (outline.right, outline.bottom) = (far(left), far(top));
    for i in 0..3 {
        let coarseness = *random.pick(&[0, 0, 10, 23, 24]);
        let mut edge = outline.edges[i];
        [edge.a, edge.b] = [edge.a, edge.b].map(|it| wrapped(signed(it) >> coarseness));
        let through = [left, top].map(|it| (it + random.below(30)) as i64);
        let miss = signed(random.wire::<Bits<40>>()) >> *random.pick(&[0, 8, 39, 39, 39, 39]);
        if !random.one_in(10) {
            edge.c = wrapped(signed(edge.c) - value(&edge, &outline, through) + miss);
        }
        outline.edges[i] = if random.one_in(4) { EdgeFunction::default() } else { edge };
    }
    outline
}

/// Whether a pixel is in the box, and inside each edge.
fn tests(outline: &Outline, pixel: [i64; 2]) -> [bool; 4] {
    let [left, top, right, bottom] =
        [outline.left, outline.top, outline.right, outline.bottom].map(|it| it.to_u64() as i64);
    let [first, second, third] = outline.edges.0.map(|edge| value(&edge, outline, pixel) >= 0);
    [(left..=right).contains(&pixel[0]) && (top..=bottom).contains(&pixel[1]), first, second, third]
}

/// The first pixel of each stamp of the tiles that the box touches.
fn stamps_near(outline: &Outline) -> impl Iterator<Item = [i64; 2]> {
    let span = |least: Bits<13>, most: Bits<13>| {
        least.to_u64() as i64 & !15..=most.to_u64().max(least.to_u64()) as i64 | 15
    };
    let (columns, rows) = (span(outline.left, outline.right), span(outline.top, outline.bottom));
    columns.step_by(8).flat_map(move |x| rows.clone().step_by(4).map(move |y| [x, y]))
}

fn pixels_of([x, y]: [i64; 2]) -> impl Iterator<Item = [i64; 2]> {
    (0..32).map(move |i| [x + i % 8, y + i / 8])
}

pub fn covers_exactly(runner: &Runner) -> Outcome {
    let cases = (any::<u64>().no_shrink(), Stalls::any(), Stalls::any());
    runner.check(Rasteriser::default(), 30, cases, |bench, (seed, early, late)| {
        let random = &mut Random::new(seed);
        let outlines = Vec::from_iter((0..20).map(|_| outline(random)));
        let mut source = Source::new(bench, "outlines", early);
        let mut sink = Sink::<Stamped>::new(bench, "stamps", late);
        let (idle, busy) = (Output::<bool>::new(bench, "idle"), Output::<bool>::new(bench, "busy"));
        source.extend(outlines.iter().copied());
        let mut work = 0;
        for _ in 0..outlines.len() * 250 * Stalls::LONGEST {
            cycle(bench, &mut [&mut source, &mut sink])?;
            work += usize::from(busy.get(bench));
            let ended = sink.received.iter().filter(|it| it.last).count();
            prop_assert!(!idle.get(bench) || ended == source.sent, "it is idle too soon");
            if ended == outlines.len() {
                break;
            }
        }
        prop_assert!(idle.get(bench) && work > 0);

        let answers = Vec::from_iter(sink.received.split_inclusive(|it| it.last));
        prop_assert_eq!(answers.len(), outlines.len());
        for (outline, stamps) in outlines.iter().zip(answers) {
            prop_assert!(stamps.iter().all(|it| it.last || quads_of(it.stamp).count() > 0));
            let mut found = vec![];
            for quad in stamps.iter().flat_map(|it| quads_of(it.stamp)) {
                let lanes = (0..4u32).filter(|lane| quad.coverage >> lane & 1 == 1);
                found.extend(
                    lanes.map(|lane| [quad.x + lane % 2, quad.y + lane / 2].map(i64::from)),
                );
            }
            let near = stamps_near(outline).flat_map(pixels_of);
            let mut due = Vec::from_iter(near.filter(|&it| tests(outline, it) == [true; 4]));
            found.sort_unstable();
            due.sort_unstable();
            prop_assert_eq!(found, due, "{:?}", outline);
        }
        Ok(())
    })
}

pub fn skips_what_an_edge_rules_out(runner: &Runner) -> Outcome {
    runner.check(Rasteriser::default(), 300, any::<u64>().no_shrink(), |bench, seed| {
        let outline = outline(&mut Random::new(seed));
        let mut source = Source::new(bench, "outlines", Stalls::default());
        let mut sink = Sink::<Stamped>::new(bench, "stamps", Stalls::default());
        source.extend([outline]);
        let mut clocks = 0;
        while !sink.received.last().is_some_and(|it| it.last) && clocks < 1000 {
            cycle(bench, &mut [&mut source, &mut sink])?;
            clocks += 1;
        }

        // A tile is walked in each clock, and its stamps follow those of the tiles before it.
        let mut tiles = BTreeMap::<_, usize>::new();
        for stamp in stamps_near(&outline) {
            let may = (0..4).all(|test| pixels_of(stamp).any(|it| tests(&outline, it)[test]));
            *tiles.entry((stamp[1] / 16, stamp[0] / 16)).or_default() += usize::from(may);
        }
        tiles.values_mut().next_back().into_iter().for_each(|it| *it = (*it).max(1));
        let ends =
            tiles.values().enumerate().fold(0, |end, (walked, stamps)| end.max(walked) + stamps);
        prop_assert_eq!(clocks, ends + 5, "{:?}", outline);
        Ok(())
    })
}
