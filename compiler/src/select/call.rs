//! Calls, inlined or not, and the two ends of a function that stays a call.
//!
//! Arguments and results travel as words. The first few go in registers, and the rest through a
//! fixed piece of local memory that is read at once, so recursion cannot overwrite it.

use tesla_isa::{Op, SourceLine, Space};

use super::memory::Location;
use super::operand::U32;
use super::{Home, Selected, Selector, invalid};
use crate::error::{Cause, Error, Result};
use crate::ir::{self, Callee, Kind, Long, REGISTER_ARGUMENTS, Word};
use crate::module::function_address;
use crate::plan::{Calling, words};
use crate::ptx::{self, Call, Instruction, Operand, Type};

impl<'a> Selector<'a, '_> {
    pub(super) fn prologue(&mut self) -> Selected {
        let function = self.function;
        if function.is_kernel {
            self.announce_frames();
        } else {
            let sizes = sizes(function, &function.parameters)?;
            let arguments = self.receive(Kind::Arguments, &[], self.index, sizes.iter().sum())?;
            self.announce_frames();
            self.scatter(&function.parameters, &sizes, &arguments)?;
        }
        // The body may begin with a loop, and no edge may lead to the entry.
        self.b.enter(self.b.block());
        Ok(())
    }

    pub(super) fn epilogue(&mut self) -> Selected {
        if self.function.is_kernel {
            self.b.stop(Kind::Machine(Op::Exit), &[]);
        } else {
            let results = self.results()?;
            let in_registers = self.send(self.index, &results)?;
            self.b.stop(Kind::Return, &in_registers);
        }
        Ok(())
    }

    /// A call through a pointer compares it with each function that it may point to.
    pub(super) fn call(
        &mut self,
        it: &Instruction,
        line: Option<SourceLine>,
        locate: &dyn Fn(Cause) -> Error,
    ) -> Result<()> {
        let b = self.b;
        let refuse = |why: &str| locate(Cause::Invalid(why.to_owned()));
        let call = Call::of(it).ok_or_else(|| refuse("it names no function"))?;
        let targets = self.context.plan.targets(self.context.module, self.index, &call);
        if !matches!(call.target, Operand::Register(_)) {
            return match (call.target, &targets[..]) {
                (Operand::Symbol(..), &[callee]) => self.call_one(&call, callee, line, locate),
                _ => Err(refuse("what it calls is no function")),
            };
        }
        let pointer = self.word(call.target, U32).map_err(locate)?;
        let done = b.block();
        for callee in targets {
            let next = b.block();
            b.branch(!pointer.equals(function_address(callee)), next);
            self.call_one(&call, callee, line, locate)?;
            b.branch(ir::Operand::TRUE, done);
            b.start(next);
        }
        b.stop(Kind::Machine(Op::Trap), &[]);
        b.start(done);
        Ok(())
    }

    fn call_one(
        &mut self,
        call: &Call,
        index: usize,
        line: Option<SourceLine>,
        locate: &dyn Fn(Cause) -> Error,
    ) -> Result<()> {
        let callee = &self.context.module.functions[index].1;
        if callee.is_kernel {
            let (feature, instruction) = ("kernels that call kernels", callee.name.clone());
            return Err(locate(Cause::Unsupported { feature, instruction }));
        }
        if call.arguments.len() != callee.parameters.len()
            || call.results.len() > callee.results.len()
        {
            let why = format!("the arguments and results do not match those of `{}`", callee.name);
            return Err(locate(Cause::Invalid(why)));
        }
        let inward = sizes(callee, &callee.parameters).map_err(locate)?;
        let outward = sizes(callee, &callee.results).map_err(locate)?;
        let arguments = self.gather(call.arguments, &inward).map_err(locate)?;
        let results = if self.context.plan.calling[&index] == Calling::Inline {
            let (b, here) = (self.b, self.b.line.get());
            let mut inner = Selector::new(b, self.context, index).map_err(locate)?;
            inner.announce_frames();
            inner.scatter(&callee.parameters, &inward, &arguments).map_err(locate)?;
            inner.body(line)?;
            b.line.set(here);
            inner.results().map_err(locate)?
        } else {
            let in_registers = self.send(index, &arguments).map_err(locate)?;
            let kind = Kind::Call(Callee::Function(index));
            self.receive(kind, &in_registers, index, outward.iter().sum()).map_err(locate)?
        };
        self.scatter(call.results, &outward, &results).map_err(locate)
    }

    fn results(&self) -> Selected<Vec<ir::Operand>> {
        self.gather(&self.function.results, &sizes(self.function, &self.function.results)?)
    }

    /// The words of each operand, padded or cut to its size.
    fn gather(&self, operands: &[Operand], sizes: &[usize]) -> Selected<Vec<ir::Operand>> {
        let mut all = Vec::new();
        for (operand, &size) in operands.iter().zip(sizes) {
            let end = all.len() + size;
            match *operand {
                Operand::Variable(index, _) => {
                    for word in 0..words(self.function, operand).unwrap_or(0) {
                        all.push(match &self.homes[index] {
                            Home::Values(values) => values[word].into(),
                            _ => self.word_of(operand, word)?.load(self.b, U32, 1)[0].into(),
                        });
                    }
                }
                _ if self.is_predicate(operand) => {
                    all.push(self.flag(operand)?.select(1, 0).into())
                }
                _ => {
                    let ty = Type { kind: ptx::Kind::Bits, bits: if size > 1 { 64 } else { 32 } };
                    let long = self.raw(operand, ty)?;
                    all.extend([long.low.operand, long.high.operand]);
                }
            }
            all.resize(end, ir::Operand::ZERO);
        }
        Ok(all)
    }

    /// The inverse of `gather`.
    fn scatter(&self, operands: &[Operand], sizes: &[usize], mut all: &[ir::Operand]) -> Selected {
        for (operand, &size) in operands.iter().zip(sizes) {
            let own = all.split_off(..size).unwrap_or_default();
            let word = |at: usize| self.b.word(own.get(at).copied().unwrap_or(ir::Operand::ZERO));
            match *operand {
                Operand::Variable(index, _) => {
                    for at in 0..words(self.function, operand).unwrap_or(0) {
                        match &self.homes[index] {
                            Home::Values(values) => self.b.assign(values[at], word(at)),
                            _ => self.word_of(operand, at)?.store(self.b, 4, &[word(at)])?,
                        }
                    }
                }
                _ if self.is_predicate(operand) => self.write_flag(operand, !word(0).equals(0))?,
                _ => self.write_long(operand, Long { low: word(0), high: word(1) })?,
            }
        }
        Ok(())
    }

    fn is_predicate(&self, operand: &Operand) -> bool {
        matches!(*operand, Operand::Register(index)
            if self.function.registers[index].kind == ptx::Kind::Predicate)
    }

    fn word_of(&self, variable: &Operand, word: usize) -> Selected<Location<'a>> {
        let (space, address) = self.address_of(variable)?;
        Ok(Location::new(space, address + 4 * word as u32))
    }

    /// Where a word that has no register passes to or from `function`.
    fn overflow(&mut self, function: usize, word: usize) -> Selected<Location<'a>> {
        let context = &mut *self.context;
        if !context.overflow.contains_key(&function) {
            let callee = &context.module.functions[function].1;
            let total = |list| sizes(callee, list).map(|sizes| sizes.iter().sum::<usize>());
            let extra =
                total(&callee.parameters)?.max(total(&callee.results)?) - REGISTER_ARGUMENTS;
            let bytes = u32::try_from(4 * extra).unwrap_or(u32::MAX);
            context.overflow.insert(function, context.fixed.reserve(bytes, 4)?);
        }
        let address = context.overflow[&function] + 4 * (word - REGISTER_ARGUMENTS) as u32;
        Ok(Location::new(Space::Local, self.b.word(address)))
    }

    /// Stores the words that have no register, and gives the others.
    fn send(&mut self, function: usize, all: &[ir::Operand]) -> Selected<Vec<ir::Operand>> {
        for (at, &word) in all.iter().enumerate().skip(REGISTER_ARGUMENTS) {
            self.overflow(function, at)?.store(self.b, 4, &[self.b.word(word)])?;
        }
        Ok(all.iter().copied().take(REGISTER_ARGUMENTS).collect())
    }

    /// Appends the instruction that defines the words in registers, and loads the others.
    fn receive(
        &mut self,
        kind: Kind,
        sources: &[ir::Operand],
        function: usize,
        count: usize,
    ) -> Selected<Vec<ir::Operand>> {
        let mut all = self.b.results(kind, sources, count.min(REGISTER_ARGUMENTS));
        for at in REGISTER_ARGUMENTS..count {
            all.extend(self.overflow(function, at)?.load(self.b, U32, 1));
        }
        Ok(all.into_iter().map(Word::into).collect())
    }
}

/// The words in each of a function's parameters or results.
fn sizes(function: &ptx::Function, operands: &[Operand]) -> Selected<Vec<usize>> {
    let size = |operand| match words(function, operand) {
        Some(words) if words <= tesla_isa::config::MAX_LOCAL_BYTES / 4 => Ok(words),
        Some(_) => Err(Cause::Limit("a parameter is larger than local memory".to_owned())),
        None => invalid("a parameter may not be a vector register"),
    };
    operands.iter().map(size).collect()
}
