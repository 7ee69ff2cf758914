//! Instruction selection: PTX to the intermediate form, inlining as it goes.
//!
//! A 64-bit register is two values. An 8- or 16-bit register is one, whose upper bits are arbitrary
//! until an operation that minds them extends it.

mod approximate;
mod atomic;
mod barrier;
mod bits;
mod call;
mod compare;
mod control;
mod convert;
mod double;
mod exchange;
mod float;
mod half;
mod integer;
mod matrix;
mod memory;
mod operand;
mod ray;
mod sanitizer;
mod steps;
mod surface;
mod table;
mod texture;
mod vote;

use std::collections::HashMap;

use tesla_isa::marks::Event;
use tesla_isa::{Op, Parameter, SourceLine};

use super::Options;
use super::error::{Cause, Result};
use super::frame::Frame;
use super::ir::{self, Builder, Class, Function, Value};
use super::module::Module;
use super::plan::{Calling, Plan};
use super::ptx::{self, Kind, Operand, StateSpace, Statement};
use super::symbols::{Site, Sites};

pub use exchange::source_lane;
pub use texture::MAX_LAYERS;

/// What the functions of one kernel share.
pub struct Context<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub plan: &'a Plan,
    pub parameters: &'a [Parameter],
    pub fixed: Frame,
    /// The frame of each recursive function.
    pub frames: HashMap<usize, Frame>,
    /// The offset in its frame of each variable, by function and index. The inlined copies of a
    /// function share them, as no two are active at once.
    pub variables: HashMap<(usize, usize), u32>,
    /// The local address of each of [`Plan::locals`].
    pub locals: HashMap<usize, u32>,
    /// For each function, the local address of the arguments and results that registers cannot hold.
    pub overflow: HashMap<usize, u32>,
    pub sites: Sites,
}

impl<'a> Context<'a> {
    /// With nothing laid out yet.
    pub fn new(
        module: &'a Module,
        options: &'a Options,
        plan: &'a Plan,
        parameters: &'a [Parameter],
    ) -> Self {
        let recursive = plan.order.iter().filter(|it| plan.calling[it] == Calling::Recursive);
        let frames = recursive.map(|&it| (it, Frame::ON_STACK)).collect();
        let (variables, locals, overflow, sites) = Default::default();
        let fixed = Frame::FIXED;
        Self {
            module,
            options,
            plan,
            parameters,
            fixed,
            frames,
            variables,
            locals,
            overflow,
            sites,
        }
    }
}

/// Where a function's variable is.
#[derive(Clone)]
enum Home {
    /// A kernel's parameter, at this constant address.
    Constant(u32),
    /// At this offset from this base.
    Local(ir::Operand, u32),
    /// A parameter whose address is never taken.
    Values(Vec<Value>),
}

/// Selects one copy of one function.
struct Selector<'a, 'c> {
    b: &'a Builder,
    context: &'a mut Context<'c>,
    index: usize,
    source: usize,
    function: &'c ptx::Function,
    registers: Vec<[Value; 2]>,
    homes: Vec<Home>,
    labels: Vec<usize>,
    /// Where `ret` goes.
    end: usize,
    /// The carry of `add.cc` and the like, or the borrow.
    carry: Value,
}

/// What selecting an instruction gives. The cause gets its place later.
type Selected<T = ()> = Result<T, Cause>;

fn invalid<T>(why: impl Into<String>) -> Selected<T> {
    Err(Cause::Invalid(why.into()))
}

/// Translates a kernel, or a function that stays a call.
pub fn select(context: &mut Context, index: usize) -> Result<Function> {
    let module = context.module;
    let (source, function) = &module.functions[index];
    let first = function.instructions().find_map(|it| module.user_line(*source, it));
    let line = first.unwrap_or(module.ptx_line(*source, function.line));
    let b = Builder::new(line);
    let locate = |cause| module.error(cause, line);
    // The kernel is selected before any other function.
    for &local in context.plan.locals.iter().filter(|_| function.is_kernel) {
        let ptx::Declaration { bytes, align, .. } = module.locals[local];
        let guarded = bytes.saturating_add(context.frame_guard());
        let address = context.fixed.reserve(guarded, align.max(4)).map_err(locate)?;
        context.locals.insert(local, address);
        context.announce(&b, Event::Frame, &[address.into(), bytes.into()]);
    }
    let mut selector = Selector::new(&b, context, index).map_err(locate)?;
    selector.prologue().map_err(locate)?;
    selector.body(first)?;
    selector.epilogue().map_err(locate)?;
    Ok(b.finish())
}

impl<'a, 'c> Selector<'a, 'c> {
    fn new(b: &'a Builder, context: &'a mut Context<'c>, index: usize) -> Selected<Self> {
        let (source, function) = &context.module.functions[index];
        let register = |ty: &ptx::Type| match (ty.kind, ty.bits) {
            (Kind::Predicate, _) => [b.value(Class::Predicate); 2],
            (_, 64) => [b.value(Class::Word), b.value(Class::Word)],
            _ => [b.value(Class::Word); 2],
        };
        let mut selector = Self {
            b,
            context,
            index,
            source: *source,
            function,
            registers: function.registers.iter().map(register).collect(),
            homes: Vec::new(),
            labels: (0..function.labels).map(|_| b.block()).collect(),
            end: b.block(),
            carry: b.value(Class::Predicate),
        };
        selector.find_homes()?;
        Ok(selector)
    }

    fn find_homes(&mut self) -> Selected {
        let function = self.function;
        let mut address_taken = vec![false; function.variables.len()];
        for instruction in function.instructions().filter(|it| it.name() != "call") {
            for operand in &instruction.operands {
                if let Operand::Variable(index, _) = *operand {
                    address_taken[index] = true;
                }
            }
        }
        for (index, variable) in function.variables.iter().enumerate() {
            let place =
                function.parameters.iter().position(|it| *it == Operand::Variable(index, 0));
            let home = if let Some(place) = place.filter(|_| function.is_kernel) {
                Home::Constant(self.context.parameters[place].offset)
            } else if variable.space == StateSpace::Local || address_taken[index] {
                let (bytes, guard) =
                    (variable.bytes.saturating_add(3) & !3, self.context.frame_guard());
                let Context { frames, fixed, variables, .. } = self.context;
                let frame = frames.get_mut(&self.index).unwrap_or(fixed);
                let offset = match variables.get(&(self.index, index)) {
                    Some(&offset) => offset,
                    None => frame.reserve(bytes.saturating_add(guard), variable.align.max(4))?,
                };
                variables.insert((self.index, index), offset);
                Home::Local(frame.base, offset)
            } else {
                // What would not fit in local memory cannot be passed either.
                { Frame::FIXED }.reserve(variable.bytes, 1)?;
                Home::Values(self.b.values(variable.bytes.div_ceil(4) as usize))
            };
            self.homes.push(home);
        }
        Ok(())
    }

    /// Selects the body. `caller` is the user's line for code that names none.
    fn body(&mut self, caller: Option<SourceLine>) -> Result<()> {
        let (b, module) = (self.b, self.context.module);
        let call = Sites::of(b.line.get());
        let mut steps = steps::Steps::new(self.function, module.debug_of(self.index));
        for statement in &self.function.body {
            let it = match statement {
                Statement::Label(label) => {
                    b.enter(self.labels[*label]);
                    steps.pass_label(*label);
                    continue;
                }
                Statement::Turn(level) => {
                    b.effect(ir::Kind::Meet(ir::Meeting::Turn(*level)), &[]);
                    continue;
                }
                Statement::Instruction(instruction) => instruction,
            };
            let user_line = module.user_line(self.source, it).or(caller);
            let ptx_line = module.ptx_line(self.source, it.line);
            b.line.set(self.context.sites.add(Site {
                caller: call,
                function: self.index,
                ptx_line: it.line,
                source: module.user_line(self.source, it),
                blamed: user_line.unwrap_or(ptx_line),
            }));
            if steps.starts_line(it) {
                b.effect(ir::Kind::Machine(Op::Nop), &[]);
            }
            let locate = |cause| match cause {
                Cause::Invalid(why) => {
                    module.error(Cause::Invalid(format!("`{:.60}`: {why}", it.opcode)), ptx_line)
                }
                _ => module.error(cause, user_line.unwrap_or(ptx_line)),
            };
            let skip = self.guard(it).map_err(locate)?;
            if it.name() == "call" {
                self.call(it, user_line, &locate)?;
            } else {
                self.instruction(it).map_err(locate)?;
            }
            if let Some(skip) = skip {
                b.enter(skip);
            }
        }
        b.enter(self.end);
        Ok(())
    }

    /// Branches around a guarded instruction, to the block that it gives.
    fn guard(&mut self, it: &ptx::Instruction) -> Selected<Option<usize>> {
        let Some(guard) = it.guard.as_ref().filter(|_| it.name() != "bra") else { return Ok(None) };
        let skip = self.b.block();
        self.b.branch(!self.flag(guard)?, skip);
        Ok(Some(skip))
    }
}
