//! The input assembler, against a plain walk over the indices.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::graphics::front::assembler::{Draw, InputAssembler};
use tesla_hw::graphics::link::{Primitive, Shape, VertexInput};
use tesla_hw::memory::link::{Request, Response};
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::graphics::StateWrite;
use tesla_isa::graphics::{self, Attribute, Command, Commands, STATE_REGISTERS, State, Topology};
use tesla_model::graphics::attribute;

use crate::harness::{Input, Outcome, Output, Runner, Sink, Source, Stalls, cycle};
use crate::random::Random;

/// Memory is a function of the address. Most of its words make small indices, so that vertices repeat,
/// and some of its bytes are the most negative.
fn word_at(seed: u64, address: u32) -> u32 {
    let mut random = Random::new(seed ^ u64::from(address / 4));
    let bits = random.bits() as u32;
    *random.pick(&[
        bits,
        bits & 0x0f0f_0f0f,
        bits & 0x000f_000f,
        bits & 15,
        bits & 15,
        bits & 0x8080_8080,
        1 << 31,
    ])
}

fn read(seed: u64, address: u32, bytes: u32) -> u32 {
    let (word, first) =
        (word_at(seed, address).to_le_bytes(), (address % 4 / bytes * bytes) as usize);
    word[first..first + bytes as usize]
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u32::from(byte))
}

/// Each primitive as OpenGL lists it: its vertices, its first one that can provoke, and whether a stipple restarts.
fn walk(topology: Topology, all: &[u32]) -> Vec<(Vec<u32>, usize, bool)> {
    let strip = || all.windows(2).enumerate().map(|(i, it)| (it.to_vec(), 0, i == 0));
    let triangles = all.windows(3).enumerate();
    match topology {
        Topology::Points => all.iter().map(|&it| (vec![it], 0, false)).collect(),
        Topology::Lines => all.chunks_exact(2).map(|it| (it.to_vec(), 0, true)).collect(),
        Topology::LineLoop if all.len() > 1 => {
            strip().chain([(vec![all[all.len() - 1], all[0]], 0, false)]).collect()
        }
        Topology::LineStrip | Topology::LineLoop => strip().collect(),
        Topology::Triangles => all.chunks_exact(3).map(|it| (it.to_vec(), 0, false)).collect(),
        Topology::TriangleStrip => {
            triangles.map(|(i, it)| (vec![it[i % 2], it[1 - i % 2], it[2]], i % 2, false)).collect()
        }
        Topology::TriangleFan => {
            triangles.map(|(_, it)| (vec![all[0], it[1], it[2]], 1, false)).collect()
        }
    }
}

fn random_state(random: &mut Random) -> State {
    let mut state = State::default();
    (0..STATE_REGISTERS).for_each(|index| state.write(index, random.bits() as u32));
    let most = if random.one_in(4) { 17 } else { 3 };
    (state.linkage.attributes, state.linkage.planes) = (random.below(most) as u32, 0);
    for source in &mut state.attributes {
        let stride = if random.one_in(4) { source.stride } else { source.stride % 40 };
        *source = Attribute {
            stride,
            vertices: *random.pick(&[u32::MAX, u32::MAX, source.vertices, 9]),
            ..*source
        };
    }
    state
}

/// Cuts the streams into batches, and holds each primitive to the walk.
fn judge(
    state: &State,
    seed: u64,
    draw: graphics::Draw,
    inputs: &[VertexInput],
    primitives: &[Primitive],
) -> TestCaseResult {
    let (assembly, bytes) = (state.assembly, state.assembly.index_size.bytes());
    let index = |element: u32| match bytes {
        0 => element,
        _ => read(seed, assembly.index_base.wrapping_add(element.wrapping_mul(bytes)), bytes),
    };
    let vertices: Vec<_> = (0..draw.count)
        .map(|it| index(draw.first.wrapping_add(it)).wrapping_add(draw.bias))
        .collect();
    let mut wanted = walk(draw.topology, &vertices).into_iter();
    let sources = &state.attributes[..state.linkage.attributes as usize];
    let (mut batches, mut count) = (inputs.split_inclusive(|it| it.last), 0);
    for batch in primitives.split_inclusive(|it| it.last) {
        let mut lanes = vec![];
        for got in batch {
            let (corners, first, restarts) =
                wanted.next().ok_or(TestCaseError::fail("a primitive too many"))?;
            let mut lane = |corner: usize| {
                let vertex = corners[corner.min(corners.len() - 1)];
                lanes
                    .iter()
                    .position(|&it| it == vertex)
                    .unwrap_or_else(|| (lanes.len(), lanes.push(vertex)).0)
                    .to_bits()
            };
            let shape = [Shape::Point, Shape::Line, Shape::Triangle][corners.len() - 1];
            let provoking =
                if assembly.first_provokes { first } else { corners.len() - 1 }.to_bits();
            prop_assert_eq!(
                *got,
                Primitive {
                    shape,
                    lanes: Array([0, 1, 2].map(&mut lane)),
                    provoking,
                    restarts,
                    last: got.last
                }
            );
        }
        prop_assert!(
            wanted.len() == 0 || lanes.len() >= 30 || batch.len() == 64,
            "a batch ends early"
        );
        prop_assert!(batch.len() <= 64 && batch.last().is_some_and(|it| it.last));
        let given = batches.next().ok_or(TestCaseError::fail("a batch has no vertices"))?;
        prop_assert_eq!(given.len(), (lanes.len() * sources.len()).max(1));
        prop_assert_eq!(
            given.last().map(|it| (it.lane.index() + 1, it.last)),
            Some((lanes.len(), true))
        );
        for (got, index) in given.iter().zip(0..lanes.len() * sources.len()) {
            let (lane, which) = (index / sources.len(), index % sources.len());
            let Ok(words) = attribute(&sources[which], lanes[lane], |at, bytes| {
                Ok::<_, std::convert::Infallible>(read(seed, at, bytes))
            });
            prop_assert_eq!(
                (got.lane.index(), got.attribute.index(), got.words),
                (lane, which, Array(words.map(u32::to_bits)))
            );
        }
        count += given.len();
    }
    prop_assert_eq!((wanted.len(), count), (0, inputs.len()));
    Ok(())
}

fn equals_a_plain_walk(runner: &Runner) -> Outcome {
    let count = prop_oneof![3 => 0..8_u32, 4 => 0..120_u32, 1 => 600..900_u32];
    let draws = prop::collection::vec((prop::sample::select(Topology::ALL), count), 1..4);
    let cases = (
        any::<u64>(),
        draws,
        [(); 4].map(|()| Stalls::any()),
        prop_oneof![1..8_usize, 200..400_usize],
    );
    runner.check(
        InputAssembler::default(),
        30,
        cases,
        |bench, (seed, draws, [a, b, c, d], latency)| {
            let (bus, response) = (Input::new(bench, "state"), Input::new(bench, "response"));
            let (idle, mut random) = (Output::<bool>::new(bench, "idle"), Random::new(seed));
            let mut source = Source::new(bench, "draws", Stalls::default());
            let (mut inputs, mut primitives) =
                (Sink::new(bench, "vertices", a), Sink::new(bench, "primitives", b));
            let mut reads = [("index_reads", c), ("attribute_reads", d)]
                .map(|(port, stalls)| Sink::<Request>::new(bench, port, stalls));
            let (mut state, mut commands) = (random_state(&mut random), Commands::default());
            for (topology, count) in draws {
                // Memory changes between draws, and sometimes nothing else does.
                let (seed, [first, bias]) =
                    (random.bits(), [(); 2].map(|()| [0, random.bits() as u32][random.below(2)]));
                if random.one_in(2) {
                    state = random_state(&mut random);
                }
                let (draw, known) =
                    (graphics::Draw { topology, first, count, bias }, commands.words().len());
                commands.draw(&state, draw);
                let mut rest = &commands.words()[known..];
                while let Some((Command::Set(first, values), after)) = Command::decode(rest) {
                    for (index, value) in (first..).zip(values) {
                        bus.set(
                            bench,
                            Maybe::new(
                                true,
                                StateWrite { index: index.to_bits(), value: value.to_bits() },
                            ),
                        );
                        cycle(bench, &mut [])?;
                    }
                    rest = after;
                }
                bus.set(bench, Maybe::new(false, random.wire()));
                bench.poke("forget", true);
                cycle(bench, &mut [])?;
                bench.poke("forget", false);

                let [first, count, bias] = [first, count, bias].map(u32::to_bits);
                source.extend([Draw {
                    topology: (topology as u32).to_bits::<3>().cast(),
                    first,
                    count,
                    bias,
                }]);
                // Primitives are not taken at first, as if their vertices were being shaded.
                let (mut flying, mut clock, shading) =
                    (VecDeque::new(), 0, random.below(4 * latency));
                while !source.waiting.is_empty() || !idle.get(bench) {
                    clock += 1;
                    prop_assert!(clock < 400_000, "the draw does not end");
                    let due = flying
                        .iter()
                        .position(|&(time, _)| time <= clock)
                        .and_then(|it| flying.remove(it));
                    response.set(
                        bench,
                        due.map_or_else(
                            || Maybe::new(false, random.wire()),
                            |(_, it)| Maybe::new(true, it),
                        ),
                    );
                    let [indices, attributes] = &mut reads;
                    if clock > shading {
                        cycle(
                            bench,
                            &mut [&mut source, &mut inputs, &mut primitives, indices, attributes],
                        )?;
                    } else {
                        Input::new(bench, "primitives.ready").set(bench, false);
                        cycle(bench, &mut [&mut source, &mut inputs, indices, attributes])?;
                    }
                    for Request { address, tag, write, extra_sectors, .. } in
                        reads.iter_mut().flat_map(|it| it.received.drain(..))
                    {
                        prop_assert!(!write && extra_sectors == 0);
                        let data = Array::from_fn(|word| {
                            word_at(seed, 32 * address.to_u32() + 4 * word as u32).to_bits()
                        });
                        flying.push_back((
                            clock + latency / 2 + random.below(latency),
                            Response { tag, data, last: true, ..Response::default() },
                        ));
                    }
                }
                response.set(bench, Maybe::<Response>::default());
                judge(
                    &state,
                    seed,
                    draw,
                    &std::mem::take(&mut inputs.received),
                    &std::mem::take(&mut primitives.received),
                )?;
            }
            Ok(())
        },
    )
}

crate::properties! {
    "input-assembler" {
        equals_a_plain_walk: "The primitives equal a plain walk over the indices, in full batches, and the attributes the model's.",
    }
}
