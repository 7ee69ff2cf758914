//! Runs the passes from optimised functions to the chip's instructions, for kernels and shaders alike.

use std::collections::HashMap;

use tesla_isa::Config;

use super::allocate::{Footprint, Limits, allocate};
use super::emit::{Code, Lowering, STACK_POINTER};
use super::error::Result;
use super::frame::Frame;
use super::ir::{Callee, Function, Meeting, Routine};
use super::{hoist, legalise, schedule};

/// What the functions of one program share.
pub struct BackEnd<'a> {
    pub config: &'a Config,
    pub max_registers: u32,
    /// The most with which an SM holds as many warps as it can.
    pub free_registers: u32,
    /// The local memory of the functions that are not recursive.
    pub fixed: &'a mut Frame,
    /// The frame of each that is, if the program has a stack.
    pub frames: Option<&'a mut HashMap<usize, Frame>>,
}

impl BackEnd<'_> {
    /// Takes the functions with callees first, but for recursion, and gives them in the opposite order.
    pub fn generate(self, functions: Vec<(Callee, Function)>) -> Result<Vec<(Callee, Code)>> {
        let Self { config, max_registers, free_registers, fixed, mut frames } = self;
        let first = if frames.is_some() { STACK_POINTER.0 + 1 } else { 0 };
        let meetings = &Meeting::of_calls(&functions);
        let mut footprints: HashMap<Callee, Footprint> = HashMap::new();
        let mut codes: Vec<(Callee, Code)> = Vec::new();
        for (name, mut function) in functions {
            legalise::legalise(&mut function);
            let budget = max_registers - u32::from(first);
            if !function.keeps_order {
                let spare = schedule::schedule(&mut function, free_registers, budget, config);
                hoist::hoist(&mut function, spare);
            }
            let on_stack = match (name, &mut frames) {
                (Callee::Function(it), Some(frames)) => frames.get_mut(&it),
                _ => None,
            };
            let recursive = on_stack.is_some();
            let frame = on_stack.unwrap_or(&mut *fixed);
            let footprint = &|callee| footprints.get(&callee).copied();
            let attempt = |leave_scratch| -> Result<_> {
                let (mut function, mut frame) = (function.clone(), *frame);
                let limits =
                    Limits { first: first.into(), max_registers, leave_scratch, footprint };
                let places = &allocate(&mut function, &limits, &mut frame)?;
                let frame_bytes =
                    if recursive { frame.bytes.next_multiple_of(Frame::ALIGN) } else { 0 };
                let function = &function;
                let lowering =
                    Lowering { function, places, first, frame_bytes, max_registers, meetings };
                Ok(lowering.code().map(|code| (code, frame)))
            };
            let mut code;
            (code, *frame) = match attempt(false)? {
                Some(done) => done,
                None => attempt(true)?.expect("the scratch registers were left free"),
            };

            // Threads that come at different times can merge only if none has a join pending.
            if matches!(name, Callee::Routine(Routine::Together(_))) {
                code.forget_joins();
            }

            let own = code.footprint();
            // Arguments that it passes on, or never reads, are not in its code.
            let passed = function.instructions().filter(|it| it.is_fence());
            let passed = passed.map(|it| it.results.len().max(it.sources.len()) as u32).max();
            let registers = own.registers.max(u32::from(first) + passed.unwrap_or(0));
            let with = |all: Footprint, callee| Some(all.with(*footprints.get(&callee)?));
            if let Some(all) = code.callees().try_fold(Footprint { registers, ..own }, with) {
                footprints.insert(name, all);
            }
            codes.push((name, code));
        }
        codes.reverse();
        Ok(codes)
    }
}
