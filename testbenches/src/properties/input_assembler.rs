//! The input assembler, against a plain walk over the indices.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::graphics::front::assembler::{Draw, InputAssembler};
use tesla_hw::graphics::link::{Primitive, Shape, VertexInput};
use tesla_hw::memory::link::{Purpose, Request, Response};
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::graphics::StateWrite;
use tesla_isa::graphics::{
    self, Attribute, Command, Commands, Component, IndexSize, STATE_REGISTERS, State, Topology,
};
use tesla_model::graphics::attribute;
use tesla_sim::engine::Bench;

use super::cells::instances;
use super::drawing::waking;
use super::front::any_word;
use super::front::memory::Memory;
use crate::harness::{Agent, Input, Outcome, Output, Runner, Sink, Source, Stalls, cycle};
use crate::operands::single;
use crate::oracle::memory::noise;
use crate::random::Random;

/// The sectors that it can have in flight, of attributes and of indices.
const ATTRIBUTE_SECTORS: usize = 128;
const INDEX_SECTORS: usize = 32;

/// Memory is a function of the address. Most of its words make small indices, so that vertices repeat,
/// and some of its bytes are the most negative.
fn word_at(seed: u64, address: u32) -> u32 {
    let key = seed ^ u64::from(address / 4);
    let bits = noise(key);
    let choices = [
        bits,
        bits & 0x0f0f_0f0f,
        bits & 0x000f_000f,
        bits & 15,
        bits & 15,
        bits & 0x8080_8080,
        1 << 31,
        // A float cannot hold these, and they are halfway between two that it can.
        bits << 8 >> (bits % 8) | 128 >> (bits % 8),
    ];
    choices[noise(!key) as usize % choices.len()]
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
            all.windows(3).map(|it| (vec![all[0], it[1], it[2]], 1, false)).collect()
        }
    }
}

fn random_state(random: &mut Random) -> State {
    let mut state = State::default();
    (0..STATE_REGISTERS).for_each(|index| state.write(index, random.bits() as u32));
    let (few, any) = (random.below(3) as u32, random.below(17) as u32);
    (state.linkage.attributes, state.linkage.planes) = (*random.pick(&[few, few, any, 16]), 0);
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

/// A draw's surroundings.
#[derive(Clone, Debug, Default)]
struct Weather {
    /// Of the vertices, the primitives, and the reads of indices and of attributes.
    stalls: [Stalls; 4],
    /// The least clocks that memory takes, and how many more it may.
    latency: (usize, usize),
    /// No primitive is taken in the first clocks, as if their vertices were being shaded.
    shading: usize,
}

/// What a draw has measured.
struct Record {
    clocks: usize,
    memory: Memory,
}

/// Writes the registers that have changed, and says that memory has.
fn prepare(bench: &mut Bench, commands: &mut Commands, state: &State) -> TestCaseResult {
    let (bus, known) = (Input::new(bench, "state"), commands.words().len());
    commands.draw(state, graphics::Draw::default());
    let (mut rest, mut writes) = (&commands.words()[known..], vec![]);
    while let Some((Command::Set(first, values), after)) = Command::decode(rest) {
        writes.extend((first..).zip(values.iter().copied()));
        rest = after;
    }
    // In no order, so that a register that answers to another's index too is found out.
    writes.sort_by_key(|&(index, value)| noise(u64::from(index) << 32 | u64::from(value)));
    for (index, value) in writes {
        for (valid, value) in [(true, value), (false, !value)] {
            let write = StateWrite { index: index.to_bits(), value: value.to_bits() };
            bus.set(bench, Maybe::new(valid, write));
            cycle(bench, &mut [])?;
        }
    }
    bench.poke("forget", true);
    cycle(bench, &mut [])?;
    bench.poke("forget", false);
    Ok(())
}

/// Runs a draw on the memory of `seed` until the assembler is idle, and judges all that it gave by then.
fn run(
    bench: &mut Bench,
    state: &State,
    draw: graphics::Draw,
    weather: &Weather,
    seed: u64,
) -> Result<Record, TestCaseError> {
    let [a, b, c, d] = weather.stalls.clone();
    let (response, idle) = (Input::new(bench, "response"), Output::<bool>::new(bench, "idle"));
    let mut source = Source::new(bench, "draws", Stalls::default());
    let (mut inputs, mut primitives) =
        (Sink::new(bench, "vertices", a), Sink::new(bench, "primitives", b));
    let mut reads = [("index_reads", c), ("attribute_reads", d)]
        .map(|(port, stalls)| Sink::<Request>::new(bench, port, stalls));
    let [first, count, bias] = [draw.first, draw.count, draw.bias].map(u32::to_bits);
    let topology = (draw.topology as u32).to_bits::<3>().cast();
    source.extend([Draw { topology, first, count, bias }]);
    bench.poke("primitives.ready", false);

    let (mut memory, mut clocks) = (Memory::new(weather.latency, seed), 0);
    while !source.waiting.is_empty() || !idle.get(bench) {
        clocks += 1;
        prop_assert!(clocks < 400_000, "the draw does not end");
        response.set(bench, memory.answer(|tag| tag < ATTRIBUTE_SECTORS + INDEX_SECTORS));
        let [indices, attributes] = &mut reads;
        let mut agents: Vec<&mut dyn Agent> = vec![&mut source, &mut inputs, indices, attributes];
        if clocks > weather.shading {
            agents.push(&mut primitives);
        }
        cycle(bench, &mut agents)?;
        for read in reads.iter_mut().flat_map(|it| it.received.drain(..)) {
            memory.take(read, Purpose::Texel, |address| word_at(seed, address))?;
        }
    }
    response.set(bench, Maybe::<Response>::default());
    judge(state, seed, draw, &inputs.received, &primitives.received)?;
    Ok(Record { clocks, memory })
}

fn equals_a_plain_walk(runner: &Runner) -> Outcome {
    let count = prop_oneof![6 => 0..8_u32, 12 => 0..120_u32, 1 => 600..900_u32];
    let draws = prop::collection::vec((prop::sample::select(Topology::ALL), count), 1..5);
    let latency = prop_oneof![3 => 1..8_usize, 1 => 200..400_usize];
    let cases = (any::<u64>(), draws, [(); 4].map(|()| Stalls::any()), latency);
    runner.check(InputAssembler::default(), 60, cases, |bench, (seed, draws, stalls, latency)| {
        let random = &mut Random::new(seed);
        let (mut state, mut commands) = (random_state(random), Commands::default());
        for (topology, count) in draws {
            // Memory changes between draws, and sometimes nothing else does.
            if !random.one_in(3) {
                state = random_state(random);
            }
            prepare(bench, &mut commands, &state)?;
            let [first, bias] =
                [(); 2].map(|()| if random.one_in(2) { 0 } else { any_word(random) });
            let (stalls, shading) = (stalls.clone(), random.below(4 * latency));
            let weather = Weather { stalls, latency: (latency / 2, latency), shading };
            let draw = graphics::Draw { topology, first, count, bias };
            run(bench, &state, draw, &weather, random.bits())?;
        }
        Ok(())
    })
}

/// One lane's converter alone. An integer is often small, or halfway between two floats.
fn converts_any_component(runner: &Runner) -> Outcome {
    instances("Converter").try_for_each(|(converter, _)| {
        runner.check(converter, 4, any::<u64>().no_shrink(), |bench, seed| {
            let random = &mut Random::new(seed);
            let [stored, unscaled] = ["stored", "unscaled"].map(|it| Input::<Word>::new(bench, it));
            let [float, scaled] = ["float", "scaled"].map(|it| Output::<Word>::new(bench, it));
            for &component in Component::ALL {
                for normalised in [false, true] {
                    for port in ["stored_as", "unscaled_from"] {
                        bench.poke_u64(&format!("{port}.component"), component as u64);
                        bench.poke(&format!("{port}.normalised"), normalised);
                    }
                    let source =
                        Attribute { component, normalised, vertices: 1, ..Default::default() };
                    for _ in 0..1500 {
                        let word = if random.one_in(2) {
                            random.bits() as u32
                        } else {
                            single::integer(random)
                        };
                        stored.set(bench, word.to_bits());
                        let first = float.get(bench);
                        unscaled.set(bench, first);
                        let Ok([due, ..]) = attribute(&source, 0, |_, bytes| {
                            Ok::<_, std::convert::Infallible>(word & u32::MAX >> (32 - 8 * bytes))
                        });
                        prop_assert_eq!(
                            scaled.get(bench).to_u32(),
                            due,
                            "{:#x} as {:?}",
                            word,
                            source
                        );
                    }
                }
            }
            Ok(())
        })
    })
}

fn wakes_in_any_state(runner: &Runner) -> Outcome {
    equals_a_plain_walk(&waking(runner))
}

/// Points whose attributes each have a sector to themselves, or share one with seven others.
fn keeps_its_pace(runner: &Runner) -> Outcome {
    const POINTS: usize = 600;
    const LATENCY: usize = 30;
    runner.check(InputAssembler::default(), 1, any::<u64>().no_shrink(), |bench, seed| {
        let (mut state, mut commands) = (State::default(), Commands::default());
        let count = POINTS as u32;
        let draw = graphics::Draw { topology: Topology::Points, count, ..Default::default() };
        let slow = Weather { latency: (400, 50), ..Weather::default() };
        let mut measure = |state: &State, weather: &Weather| {
            prepare(bench, &mut commands, state)?;
            run(bench, state, draw, weather, seed)
        };

        // A batch ends after 30 points, which takes a clock.
        state.linkage.attributes = 1;
        let component = Component::Float;
        state.attributes[0] =
            Attribute { stride: 4, vertices: count, component, ..Default::default() };
        let Record { clocks, memory } = measure(&state, &Weather::default())?;
        prop_assert!(clocks <= POINTS + POINTS / 30 + LATENCY, "{clocks} clocks");
        prop_assert_eq!(memory.asked.len(), POINTS / 8, "the sectors read");

        state.attributes[0].stride = 32;
        prop_assert_eq!(measure(&state, &slow)?.memory.most_in_flight, ATTRIBUTE_SECTORS);
        (state.linkage.attributes, state.assembly.index_size) = (0, IndexSize::Word);
        let Record { memory, .. } = measure(&state, &slow)?;
        prop_assert_eq!((memory.most_in_flight, memory.asked.len()), (INDEX_SECTORS, POINTS / 8));
        Ok(())
    })
}

crate::properties! {
    "input-assembler" {
        equals_a_plain_walk: "The primitives equal a plain walk over the indices, in full batches, and the attributes the model's.",
        wakes_in_any_state: "The same from any power-up contents.",
        converts_any_component: "Each format's components become the model's floats.",
        #[ours] keeps_its_pace: "It takes a corner a clock, reads a sector once, and has as many in flight as it has room for.",
    }
}
