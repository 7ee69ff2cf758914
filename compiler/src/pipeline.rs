//! Runs the passes on a kernel and on each function that it calls.

use std::collections::HashMap;

use tesla_isa::config::MAX_LOCAL_BYTES;
use tesla_isa::marks::Marks;
use tesla_isa::{Kernel, PARAMETER_BYTES, Register, WARP_SIZE};

use super::back_end::BackEnd;
use super::emit;
use super::error::{Cause, Result};
use super::frame::Frame;
use super::ir::{Callee, Function, Kind};
use super::optimise::{
    clean_up, enclose_critical_sections, keep_pairs_whole, make_single_assignment,
    resolve_generic_addresses,
};
use super::plan::Plan;
use super::select::{Context, select};
use super::{MIN_REGISTERS, Module, Options, Symbols, expand, idioms, polling, symbols, threads};

impl Module {
    /// Compiles the kernel called `name`, with all that it calls.
    pub fn compile(&self, name: &str, options: &Options) -> Result<Kernel> {
        self.compile_kernel(self.find_kernel(name)?, options)
    }

    /// The same, for one of [`Module::kernels`] by its place.
    pub fn compile_kernel(&self, kernel: usize, options: &Options) -> Result<Kernel> {
        Ok(self.compile_and(kernel, options, |_| ())?.0)
    }

    /// The same, with what a debugger needs to know. The code is the same too.
    pub fn compile_with_symbols(
        &self,
        kernel: usize,
        options: &Options,
    ) -> Result<(Kernel, Symbols)> {
        let source = self.kernels()[kernel].source;
        self.compile_and(kernel, options, |context| symbols::gather(context, source))
    }

    fn compile_and<T>(
        &self,
        kernel: usize,
        options: &Options,
        then: impl FnOnce(&Context) -> T,
    ) -> Result<(Kernel, T)> {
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
        let more =
            self.fill(&mut kernel, index, options, max_registers, then).map_err(|error| {
                let first = function.instructions().find_map(|it| self.user_line(*source, it));
                match error.place {
                    Some(_) => error,
                    None => self
                        .error(error.cause, first.unwrap_or(self.ptx_line(*source, function.line))),
                }
            })?;
        Ok((kernel, more))
    }

    fn fill<T>(
        &self,
        kernel: &mut Kernel,
        index: usize,
        options: &Options,
        max_registers: u32,
        then: impl FnOnce(&Context) -> T,
    ) -> Result<T> {
        let plan = Plan::new(self, index, options)?;
        let marks = || Marks { code: Vec::new(), shared: plan.shared_arrays.clone() };
        kernel.marks = options.sanitized_texts.map(|_| marks());
        let parameters = kernel.parameters.clone();
        let mut context = Context::new(self, options, &plan, &parameters);
        let functions = optimised_functions(&mut context, index)?;
        let has_stack = functions
            .iter()
            .any(|(it, _)| matches!(it, Callee::Function(it) if context.frames.contains_key(it)));
        let back_end = BackEnd {
            config: &options.config,
            max_registers,
            free_registers: (options.config.registers / (options.config.warps * WARP_SIZE)) as u32,
            fixed: &mut context.fixed,
            frames: has_stack.then_some(&mut context.frames),
        };
        let mut codes = back_end.generate(functions)?;
        let refusal = codes.iter().rev().find_map(|(_, code)| code.refusal(&options.config));
        if let Some((cause, line)) = refusal {
            return Err(self.error(cause, context.sites.real(line)));
        }
        kernel.shared_bytes = plan.shared_bytes;
        kernel.local_bytes = context.fixed.bytes;
        if has_stack {
            let base = context.fixed.reserve(0, Frame::ALIGN)?;
            emit::set_stack_pointer(&mut codes[0].1, base);
            // The sanitizer's guards make a frame at most twice as large.
            let stack = options.stack_bytes.saturating_mul(1 + u32::from(kernel.marks.is_some()));
            kernel.local_bytes = base.saturating_add(stack).min(MAX_LOCAL_BYTES as u32);
        }
        context.sites.restore(&mut codes, has_stack);
        emit::link(kernel, &codes, &self.files, PARAMETER_BYTES)?;
        Ok(then(&context))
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
        function.keeps_order =
            matches!(callee, Callee::Function(it) if context.module.debug_of(it).is_some());
        make_single_assignment(&mut function);
        clean_up(&mut function);
        function.settle_masks();
        resolve_generic_addresses(&mut function, &context.plan.windows, &context.options.config);
        clean_up(&mut function);
        if context.options.config.halves || context.options.config.tensor_cores {
            keep_pairs_whole(&mut function);
        }
        if context.options.sanitized_texts.is_some() {
            idioms::mark(&mut function, &context.sites);
        }
        enclose_critical_sections(&mut function);
        expand::expand(&mut function, &context.options.config);
        if context.options.config.independent_threads && matches!(callee, Callee::Function(_)) {
            polling::yield_in_polling_loops(&mut function);
            threads::await_members(&mut function, callee == Callee::Function(kernel));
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
