//! The graphics pipeline's twin. It reads the same commands, and draws a primitive at a time.

mod assembler;
pub(crate) mod batch;
pub mod geometry;
mod pixels;
pub mod rop;

use std::collections::HashMap;

use tesla_isa::graphics::{Clear, Command, Draw, State, surface};
use tesla_isa::host::{Counter, Fault, LaunchValues};
use tesla_isa::{Config, WARP_SIZE};

use crate::barriers::Barriers;
use crate::control::Control;
use crate::memory::Memory;
use crate::paging::translate;
use crate::port::Port;
use crate::program::Program;
use crate::warp::{Place, Stop, Surroundings, Warp, WarpState};
use crate::{CLOCKS_PER_INSTRUCTION, Counters};
pub use assembler::{Primitive, attribute, primitives};
use batch::Batch;
use geometry::Geometry;
use pixels::Pixels;

/// The clocks between two questions whether to go on.
const SLICE: u64 = 1 << 16;

/// Why a command buffer did not run to its end.
pub enum Halt {
    /// A fault outside the SMs, and its address.
    Fault(Fault, u32),
    /// A shader's fault.
    Shader(Stop, WarpState),
    /// The caller did not want to go on.
    Stopped,
}

/// A command buffer in progress.
pub struct Renderer<'a> {
    config: &'a Config,
    launch: LaunchValues,
    memory: &'a mut Memory,
    go_on: &'a mut dyn FnMut(u64) -> bool,
    state: State,
    geometry: Geometry,
    counters: Counters,
    /// The pixels that have passed all tests.
    passed: u32,
    /// The clocks of all SMs together, and their value at the next question.
    work: (u64, u64),
}

impl<'a> Renderer<'a> {
    /// A renderer for the buffer that `launch` names. Now and then it tells `go_on` the time, as a
    /// rough lower bound in shader cycles, and stops if the answer is false.
    pub fn new(
        config: &'a Config,
        launch: LaunchValues,
        memory: &'a mut Memory,
        go_on: &'a mut dyn FnMut(u64) -> bool,
    ) -> Self {
        let (state, geometry, passed, work) = Default::default();
        Self {
            config,
            launch,
            memory,
            go_on,
            state,
            geometry,
            counters: Counters::default(),
            passed,
            work,
        }
    }

    /// Runs every command.
    pub fn run(&mut self) -> Result<(), Halt> {
        let [base, length] = self.launch.commands.unwrap_or_default();
        let words: Vec<_> =
            (0..length).map(|word| self.memory.load_word(base + 4 * word)).collect();
        let mut rest = &words[..];
        while !rest.is_empty() {
            let bad = Halt::Fault(Fault::BadCommand, base + 4 * (length - rest.len() as u32));
            let Some((command, after)) = Command::decode(rest) else { return Err(bad) };
            match command {
                Command::Set(first, values) => {
                    (first..).zip(values).for_each(|(index, &word)| self.state.write(index, word));
                }
                Command::Draw(_) if !self.state.linkage.is_valid() => return Err(bad),
                Command::Draw(draw) => self.draw(draw)?,
                Command::Clear(clear) => self.clear(clear)?,
                Command::Sync => {}
                Command::Report(address) => {
                    let passed = self.passed;
                    self.change(address, |_| passed)?;
                }
            }
            rest = after;
        }
        Ok(())
    }

    /// A count, unless it depends on time or on which threads share a warp.
    pub fn counter(&self, counter: Counter) -> Option<u64> {
        (counter == Counter::ThreadInstructions).then_some(self.counters.0[counter as usize])
    }

    fn clear(&mut self, Clear { base, pitch, from, to, value, mask }: Clear) -> Result<(), Halt> {
        for y in from[1]..to[1] {
            self.spend(u64::from(to[0].saturating_sub(from[0])))?;
            // Four pixels of a row lie side by side, and so in one page unless `base` is misaligned.
            let mut address = 0;
            for x in from[0]..to[0] {
                let starts = x == from[0] || x % 4 == 0;
                address = match starts {
                    true => base.wrapping_add(surface::offset(pitch, x, y)),
                    false => u32::wrapping_add(address, 4),
                };
                if starts || address % 16 < 4 {
                    self.check(address)?;
                }
                let old = self.memory.load_word(address);
                self.memory.store_word(address, old & !mask | value & mask);
            }
        }
        Ok(())
    }

    fn draw(&mut self, draw: Draw) -> Result<(), Halt> {
        let program = self.program()?;
        let (mut pixels, mut fragments) = (Pixels::default(), vec![]);
        let mut waiting = primitives(draw.topology, draw.count, self.state.assembly.first_provokes);
        let (mut next, mut lanes) = (waiting.next(), HashMap::new());
        while next.is_some() {
            // A batch takes primitives while it has a lane for each of their vertices.
            let (mut vertices, mut batch) = (vec![], vec![]);
            lanes.clear();
            while let Some(mut primitive) =
                next.take_if(|_| vertices.len() + 3 <= WARP_SIZE && batch.len() < 64)
            {
                for element in &mut primitive.elements[..primitive.vertices] {
                    let vertex = self.vertex(draw, *element)?;
                    *element = *lanes.entry(vertex).or_insert_with(|| {
                        vertices.push(vertex);
                        vertices.len() as u32 - 1
                    });
                }
                batch.push(primitive);
                next = waiting.next();
            }
            let outputs = self.shade_vertices(&program, &vertices)?;
            for Primitive { elements, vertices, provoking, restarts } in batch {
                let corners =
                    elements.map(|lane| outputs.get(lane as usize).map_or(&[][..], |it| it));
                self.geometry.draw(
                    &self.state,
                    &corners[..vertices],
                    provoking,
                    restarts,
                    &mut fragments,
                );
                self.spend(CLOCKS_PER_INSTRUCTION * self.config.sms() as u64)?;
                for piece in fragments.drain(..) {
                    pixels.add(self, &program, &piece)?;
                }
            }
        }
        pixels.finish(self, &program)
    }

    /// The draw's shaders, if a warp of them fits an SM.
    fn program(&self) -> Result<Program, Halt> {
        let State { program: it, linkage, .. } = self.state;
        let fit =
            self.config.occupancy(WARP_SIZE, it.registers as usize, linkage.batch_bytes() as usize);
        fit.map_err(|_| Halt::Fault(Fault::DoesNotFit, 0))?;
        let launch = LaunchValues {
            code_base: it.code_base,
            code_length: it.code_length,
            constant_base: it.constant_base,
            registers: it.registers,
            local_bytes: it.local_bytes,
            block_x: WARP_SIZE as u32,
            ..self.launch
        };
        Ok(Program::new(self.config, launch, self.memory))
    }

    /// The vertex of a draw's element.
    fn vertex(&self, draw: Draw, element: u32) -> Result<u32, Halt> {
        let (element, assembly) = (draw.first.wrapping_add(element), self.state.assembly);
        let index = match assembly.index_size.bytes() {
            0 => element,
            bytes => {
                self.read(assembly.index_base.wrapping_add(element.wrapping_mul(bytes)), bytes)?
            }
        };
        Ok(index.wrapping_add(draw.bias))
    }

    /// Each vertex's output.
    fn shade_vertices(
        &mut self,
        program: &Program,
        vertices: &[u32],
    ) -> Result<Vec<Vec<u32>>, Halt> {
        let linkage = self.state.linkage;
        let mut batch = Batch::new(linkage.outputs as usize);
        for (lane, &vertex) in vertices.iter().enumerate() {
            batch.starts[lane] = batch.records.len() as u32;
            for source in &self.state.attributes[..linkage.attributes as usize] {
                batch.records.extend(attribute(source, vertex, |at, bytes| self.read(at, bytes))?);
            }
        }
        let batch = self.shade(program, linkage.vertex_entry, vertices.len(), batch)?;
        Ok((0..vertices.len())
            .map(|lane| batch.outputs.iter().map(|it| it[lane]).collect())
            .collect())
    }

    /// Runs a warp to its end, and gives its batch back.
    fn shade(
        &mut self,
        program: &Program,
        entry: u32,
        threads: usize,
        batch: Batch,
    ) -> Result<Batch, Halt> {
        let mut warp = Warp::new(program, Place { sm: 0, slot: 0, block: [0; 3], rank: 0 });
        warp.control = Control::new(program, !u32::MAX.unbounded_shl(threads as u32), entry);
        warp.batch = Some(batch.into());
        let mut barriers = Barriers::new(1);
        while !warp.is_finished() {
            let Self { memory, counters, .. } = self;
            let memory = Port::Direct(memory);
            let mut around = Surroundings { program, memory, shared: &mut [], counters, clock: 0 };
            while !warp.is_finished() && around.clock < SLICE {
                if warp.is_ready() {
                    let count = (SLICE - around.clock).div_ceil(CLOCKS_PER_INSTRUCTION) as u32;
                    warp.run(count, 0, &mut around)
                        .map_err(|stop| Halt::Shader(stop, warp.state()))?;
                } else {
                    barriers.settle(std::slice::from_mut(&mut warp));
                    around.clock += CLOCKS_PER_INSTRUCTION;
                }
            }
            let clocks = around.clock;
            self.spend(clocks)?;
        }
        Ok(*warp.batch.unwrap_or_default())
    }

    fn spend(&mut self, clocks: u64) -> Result<(), Halt> {
        self.work.0 += clocks;
        if self.work.0 >= self.work.1 {
            self.work.1 = self.work.0 + SLICE;
            if !(self.go_on)(self.work.0 / self.config.sms() as u64) {
                return Err(Halt::Stopped);
            }
        }
        Ok(())
    }

    /// The byte, half or word at an address, whose low bits count as 0.
    #[inline(always)]
    fn read(&self, address: u32, bytes: u32) -> Result<u32, Halt> {
        self.check(address)?;
        Ok(self.memory.load_word(address) >> (8 * (address & 3 & !(bytes - 1)))
            & u32::MAX >> (32 - 8 * bytes))
    }

    fn change(&mut self, address: u32, change: impl FnOnce(u32) -> u32) -> Result<(), Halt> {
        self.check(address)?;
        self.memory.store_word(address, change(self.memory.load_word(address)));
        Ok(())
    }

    #[inline(always)]
    fn check(&self, address: u32) -> Result<(), Halt> {
        match translate(self.memory, self.launch.page_directory, address) {
            Some(_) if self.memory.answers(address) => Ok(()),
            Some(_) => Err(Halt::Fault(Fault::Bus, address)),
            None => Err(Halt::Fault(Fault::Unmapped, address & !31)),
        }
    }
}
