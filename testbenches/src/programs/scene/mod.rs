//! Random command buffers.
//!
//! Their draws use every state register, overlap, and blend in ways that do not commute, so that
//! the surfaces show any pixel that is lost or out of order.

mod shaders;
mod vertices;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_isa::Config;
use tesla_isa::graphics::sampler::{Sampler, Swizzle};
use tesla_isa::graphics::{
    Blend, Clear, Command, Commands, Depth, Draw, PlaneKind, PolygonMode, Raster, Route, Scissor,
    Sprite, State, Stencil, Targets, Test, Topology, Viewport, surface,
};
use tesla_model::graphics::primitives;
use tesla_sim::driver::{Device, Memory};

use crate::random::Random;

/// Far more shader cycles than any of these takes.
const WATCHDOG: u64 = 5_000_000;

/// A command buffer and its data, all made from a seed.
#[derive(Clone, Debug)]
pub struct Scene {
    /// The seed.
    pub seed: u64,
    /// Its commands.
    pub commands: usize,
    /// The sides of its surfaces.
    pub size: [u32; 2],
    /// The most elements of a draw.
    pub elements: usize,
}

/// What makes a scene. Its allocations last until the scene has been drawn.
struct Studio<'a> {
    random: Random,
    config: &'a Config,
    memory: &'a mut Memory,
    allocations: Vec<u32>,
    size: [u32; 2],
    /// Two of colour, which take turns as target and texture, and one of depth.
    surfaces: [u32; 3],
}

impl Scene {
    /// Scenes of some ten thousand cycles.
    pub fn any() -> impl Strategy<Value = Self> {
        let elements = prop_oneof![3 => 1..16_usize, 1 => 16..150_usize];
        (any::<u64>(), 1..8_usize, [1..=50_u32, 1..=36], elements)
            .prop_map(|(seed, commands, size, elements)| Self { seed, commands, size, elements })
    }

    /// Draws it. A device in lock-step then compares its memory with the model's.
    pub fn run(&self, device: &mut Device) -> TestCaseResult {
        self.run_counted(device).map(drop)
    }

    /// The same. Gives its words, its draws, their primitives, and the pixels that it reports as passed.
    pub fn run_counted(&self, device: &mut Device) -> Result<[u64; 4], TestCaseError> {
        let (config, size) = (device.config().clone(), self.size);
        let (random, memory) = (Random::new(self.seed), device.memory_mut());
        let mut studio =
            Studio { random, config: &config, memory, allocations: vec![], size, surfaces: [0; 3] };
        studio.surfaces = [(); 3].map(|()| studio.noise(surface::bytes(size[0], size[1])));
        let mut commands = Commands::default();
        (0..self.commands).for_each(|_| studio.command(&mut commands, self.elements));
        let report = studio.noise(32) + 4 * studio.below(8);
        commands.report(report);

        let allocations = studio.allocations;
        device.set_watchdog(WATCHDOG);
        let outcome = device.run_commands(&commands);
        allocations.into_iter().try_for_each(|address| device.memory_mut().free(address))?;
        outcome.map_err(|error| TestCaseError::fail(error.to_string()))?;

        let all =
            std::iter::successors(Command::decode(commands.words()), |it| Command::decode(it.1));
        let draws =
            all.filter_map(|it| if let Command::Draw(draw) = it.0 { Some(draw) } else { None });
        let sizes: Vec<_> =
            draws.map(|it| primitives(it.topology, it.count, false).count()).collect();
        let passed = device.memory().load_word(report) as usize;
        Ok([commands.words().len(), sizes.len(), sizes.iter().sum(), passed].map(|it| it as u64))
    }
}

impl Studio<'_> {
    fn below(&mut self, end: u32) -> u32 {
        self.random.below(end as usize) as u32
    }

    fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.below(1 << 16) as f32 / 65536.0
    }

    fn flag(&mut self) -> bool {
        self.random.one_in(2)
    }

    fn upload(&mut self, bytes: &[u8]) -> u32 {
        let address = self.memory.allocate(bytes.len() as u64).expect("a scene is small");
        self.memory.store(address, bytes);
        self.allocations.push(address);
        address
    }

    fn upload_words(&mut self, words: &[u32]) -> u32 {
        self.upload(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    fn noise(&mut self, bytes: u32) -> u32 {
        let bytes: Vec<_> = (0..bytes).map(|_| self.random.bits() as u8).collect();
        self.upload(&bytes)
    }

    /// The least corner of a rectangle on the surfaces, and the first past it. Mostly it is all of them.
    fn rectangle(&mut self) -> [[u32; 2]; 2] {
        if self.random.one_in(3) {
            [(); 2].map(|()| self.size.map(|side| self.below(side + 1)))
        } else {
            [[0; 2], self.size]
        }
    }

    fn command(&mut self, commands: &mut Commands, elements: usize) {
        match self.below(8) {
            0 | 1 => {
                let (base, [from, to]) = (*self.random.pick(&self.surfaces), self.rectangle());
                let mask = if self.flag() { u32::MAX } else { self.random.bits() as u32 };
                let (pitch, value) = (surface::pitch(self.size[0]), self.random.bits() as u32);
                commands.clear(Clear { base, pitch, from, to, value, mask });
                if base == self.surfaces[1] {
                    commands.sync();
                }
            }
            2 => {
                self.surfaces.swap(0, 1);
                commands.sync();
            }
            _ => {
                let mut state = self.state();
                let draw = self.vertices(&mut state, elements);
                self.shaders(&mut state);
                commands.draw(&state, draw);
                // Draws in one state overlap.
                while self.random.one_in(3) {
                    let (topology, count) =
                        (*self.random.pick(Topology::ALL), self.below(draw.count + 1));
                    commands.draw(&state, Draw { topology, count, ..draw });
                }
                if self.random.one_in(4) {
                    state.blend.alpha ^= 0x8000;
                    commands.draw(&state, draw);
                }
                if self.random.one_in(4) {
                    commands.report(self.noise(4));
                }
            }
        }
    }

    /// Random bits in every register, and then sense in those that need it.
    fn state(&mut self) -> State {
        let mut state = State::default();
        (0..tesla_isa::graphics::STATE_REGISTERS)
            .for_each(|index| state.write(index, self.random.bits() as u32));
        let wide = self.random.one_in(8);
        let outputs = 4 + self.below(if wide { 125 } else { 9 });
        (state.linkage.outputs, state.linkage.planes) =
            (outputs, self.below(if wide { 97 } else { 8 }));
        for route in &mut state.routes {
            let kind = if self.flag() { PlaneKind::Perspective } else { route.kind };
            let sprite = if self.flag() { Sprite::None } else { route.sprite };
            *route = Route {
                kind,
                front_word: self.below(outputs),
                back_word: self.below(outputs),
                sprite,
            };
        }

        let ([x, y], [[left, top], [right, bottom]]) =
            (self.size.map(|side| side as f32 / 2.0), self.rectangle());
        let scale_y = if self.flag() { y } else { -y };
        state.viewport =
            Viewport { scale_x: x, scale_y, scale_z: 0.5, offset_x: x, offset_y: y, offset_z: 0.5 };
        state.scissor = Scissor { left, top, right, bottom };
        let [clip_word, size_word, edge_word] =
            [(); 3].map(|()| if self.flag() { 0 } else { self.below(outputs) });
        let [front_mode, back_mode] = [state.raster.front_mode, state.raster.back_mode]
            .map(|it| if self.flag() { it } else { PolygonMode::Fill });
        state.raster = Raster {
            clip_word,
            clip_distances: if self.random.one_in(3) {
                self.below(3).min(outputs - clip_word)
            } else {
                0
            },
            size_word,
            edge_word,
            cull_front: self.random.one_in(6),
            cull_back: self.random.one_in(6),
            front_mode,
            back_mode,
            offset_units: self.between(-1e5, 1e5),
            offset_factor: self.between(-2.0, 2.0),
            point_size: self.between(0.0, 9.0),
            line_width: self.between(0.0, 4.0),
            stipple: self.random.one_in(4),
            stipple_repeat: self.below(3),
            ..state.raster
        };

        let ([colour_base, _, depth_base], pitch) = (self.surfaces, surface::pitch(self.size[0]));
        let (has_colour, has_depth) = (!self.random.one_in(8), self.flag());
        state.targets = Targets {
            has_colour,
            colour_base,
            colour_pitch: pitch,
            has_depth,
            depth_base,
            depth_pitch: pitch,
        };
        state.depth = Depth {
            test: if self.flag() { Test::LessEqual } else { state.depth.test },
            ..state.depth
        };
        state.stencils = state
            .stencils
            .map(|it| Stencil { test: if self.flag() { Test::Always } else { it.test }, ..it });
        let channels = if self.random.one_in(4) { state.blend.channels } else { 0xf };
        state.blend = Blend { channels, logic: self.random.one_in(6), ..state.blend };
        state
    }

    /// A sampler of the colour surface that is not the target, with smaller levels of noise.
    fn sampler(&mut self) -> u32 {
        let mut sampler = Sampler::from_words([(); _].map(|()| self.random.bits() as u32));
        sampler.last = [self.size[0] - 1, self.size[1] - 1, 0];
        (sampler.last_level, sampler.bias, sampler.least, sampler.greatest) =
            (2, sampler.bias / 64, -256, 1024);
        sampler.swizzle[0] = Swizzle::Red;
        let bytes = surface::bytes(self.size[0], self.size[1]);
        sampler.levels[..3].copy_from_slice(&[
            self.surfaces[1],
            self.noise(bytes),
            self.noise(bytes),
        ]);
        self.upload_words(&sampler.to_words())
    }
}
