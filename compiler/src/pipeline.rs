//! Runs the passes on a kernel and on each function that it calls.

use std::collections::HashMap;

use tesla_isa::config::MAX_LOCAL_BYTES;
use tesla_isa::{Kernel, Register};

use super::allocate::{Footprint, Limits, allocate};
use super::emit::{self, Code, Lowering, STACK_POINTER};
use super::error::{Cause, Error, Result};
use super::frame::Frame;
use super::ir::{Callee, Function, Kind, Meeting};
use super::optimise::{
    clean_up, enclose_critical_sections, make_single_assignment, resolve_generic_addresses,
};
use super::plan::Plan;
use super::select::{Context, select};
use super::{MIN_REGISTERS, Module, Options, expand, hoist, legalise, schedule};

impl Module {
    /// Compiles the kernel called `name`, with all that it calls.
    pub fn compile(&self, name: &str, options: &Options) -> Result<Kernel> {
        self.compile_kernel(self.find_kernel(name)?, options)
    }

    /// The same, for one of [`Module::kernels`] by its place.
    pub fn compile_kernel(&self, kernel: usize, options: &Options) -> Result<Kernel> {
        let (entry, index) = self.entry(kernel);
        let (source, function) = &self.functions[index];
        if options.max_registers < MIN_REGISTERS {
            let limit = format!("a kernel needs a limit of at least {MIN_REGISTERS} registers");
            return Err(Cause::Limit(limit).into());
        }
        let own_limit = function.max_registers.map_or(u32::MAX, |it| it.max(MIN_REGISTERS));
        let max_registers = options.max_registers.min(own_limit).min(Register::ZERO.0.into());
        let mut kernel = Kernel {
            name: entry.name.clone(),
            parameters: entry.parameters.clone(),
            ..Kernel::default()
        };
        self.fill(&mut kernel, index, options, max_registers).map_err(|error| {
            let first = function.instructions().find_map(|it| self.user_line(*source, it));
            match error.place {
                Some(_) => error,
                None => {
                    self.error(error.cause, first.unwrap_or(self.ptx_line(*source, function.line)))
                }
            }
        })?;
        Ok(kernel)
    }

    fn fill(
        &self,
        kernel: &mut Kernel,
        index: usize,
        options: &Options,
        max_registers: u32,
    ) -> Result<()> {
        let plan = Plan::new(self, index, &options.config)?;
        let mut context = Context::new(self, options, &plan, &kernel.parameters);
        let functions = optimised_functions(&mut context, index)?;
        let has_stack = functions
            .iter()
            .any(|(it, _)| matches!(it, Callee::Function(it) if context.frames.contains_key(it)));
        let first = if has_stack { STACK_POINTER.0 + 1 } else { 0 };

        let meetings = &Meeting::of_calls(&functions);
        let mut footprints: HashMap<Callee, Footprint> = HashMap::new();
        let mut codes: Vec<(Callee, Code)> = Vec::new();
        for (name, mut function) in functions {
            legalise::legalise(&mut function);
            let budget = max_registers - u32::from(first);
            let spare = schedule::schedule(&mut function, budget, &options.config);
            hoist::hoist(&mut function, spare);
            let on_stack =
                if let Callee::Function(it) = name { context.frames.get_mut(&it) } else { None };
            let recursive = on_stack.is_some();
            let frame = on_stack.unwrap_or(&mut context.fixed);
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
            let code;
            (code, *frame) = match attempt(false)? {
                Some(done) => done,
                None => attempt(true)?.expect("the scratch registers were left free"),
            };
            if let Some((cause, line)) = code.refusal(&options.config) {
                return Err(self.error(cause, line));
            }

            let own = code.footprint();
            kernel.registers = kernel.registers.max(own.registers).max(1);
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
        kernel.shared_bytes = plan.shared_bytes;
        kernel.local_bytes = context.fixed.bytes;
        if has_stack {
            let base = context.fixed.reserve(0, Frame::ALIGN)?;
            emit::set_stack_pointer(&mut codes[0].1, base);
            kernel.local_bytes =
                base.saturating_add(options.stack_bytes).min(MAX_LOCAL_BYTES as u32);
        }
        emit::link(kernel, &codes, &self.files).map_err(Error::from)
    }
}

/// The kernel and what it still calls after inlining, with callees first but for recursion.
fn optimised_functions(context: &mut Context, kernel: usize) -> Result<Vec<(Callee, Function)>> {
    let mut functions = Vec::new();
    let mut seen = std::collections::HashSet::new();
    let mut pending = vec![(Callee::Function(kernel), Default::default())];
    while let Some((callee, line)) = pending.pop() {
        let mut function = match callee {
            Callee::Function(index) => select(context, index)?,
            Callee::Routine(routine) => routine.function(line),
        };
        function.block_threads = Some(context.options.config.block_threads);
        make_single_assignment(&mut function);
        clean_up(&mut function);
        function.settle_masks();
        resolve_generic_addresses(&mut function, &context.plan.windows, &context.options.config);
        clean_up(&mut function);
        enclose_critical_sections(&mut function);
        // The expansion of a division has multiplications of its own.
        for _ in 0..2 {
            expand::expand(&mut function);
            clean_up(&mut function);
        }
        for instruction in function.instructions() {
            if let Kind::Call(callee) = instruction.kind
                && seen.insert(callee)
            {
                pending.push((callee, instruction.line));
            }
        }
        functions.push((callee, function));
    }
    let places: HashMap<_, _> = context.plan.order.iter().zip(1..).collect();
    functions.sort_by_key(|(callee, _)| match callee {
        Callee::Routine(_) => 0,
        Callee::Function(index) if *index == kernel => usize::MAX,
        Callee::Function(index) => places[index],
    });
    Ok(functions)
}
