//! What a kernel can reach, and whether the chip can run it.

use std::collections::BTreeSet;

use tesla_isa::Config;

use super::{Module, Symbol};
use crate::error::{Cause, Result};
use crate::features;
use crate::ptx::Operand;

impl Module {
    /// Refuses the first use, in any kernel or what it calls, of what no chip can run or
    /// of a name that is not defined.
    pub fn check(&self) -> Result<()> {
        self.entry_functions.iter().try_for_each(|&kernel| self.reachable(kernel, None).map(drop))
    }

    /// Whether `kernels()[kernel]`, or what it calls, names `variables()[variable]`.
    pub fn uses(&self, kernel: usize, variable: usize) -> Result<bool> {
        Ok(self.reachable(self.entry(kernel).1, None)?.contains(&Symbol::Variable(variable)))
    }

    /// All that a kernel can reach, checked for what the GPU lacks.
    pub(crate) fn reachable(
        &self,
        kernel: usize,
        config: Option<&Config>,
    ) -> Result<BTreeSet<Symbol>> {
        let mut seen = BTreeSet::new();
        let mut pending = vec![(Symbol::Function(kernel), None)];
        let mut indirect = false;
        while let Some((symbol, caller)) = pending.pop() {
            let (true, Symbol::Function(index)) = (seen.insert(symbol), symbol) else { continue };
            let (source, function) = &self.functions[index];
            for instruction in function.instructions() {
                let line = self.user_line(*source, instruction).or(caller);
                let refuse = |cause| {
                    self.error(cause, line.unwrap_or(self.ptx_line(*source, instruction.line)))
                };
                if let Some(cause) = features::refusal(instruction, config) {
                    return Err(refuse(cause));
                }
                for name in instruction.symbols() {
                    match self.symbol(*source, name) {
                        Some(symbol) => pending.push((symbol, line)),
                        None if name.starts_with('%') => {}
                        None => return Err(refuse(Cause::Undefined(name.to_owned()))),
                    }
                }
                let is_register = |it: &Operand| matches!(it, Operand::Register(_));
                if instruction.name() == "call"
                    && instruction.operands.iter().any(is_register)
                    && !std::mem::replace(&mut indirect, true)
                {
                    pending
                        .extend(self.pointed_to().iter().map(|&it| (Symbol::Function(it), line)));
                }
            }
        }
        Ok(seen)
    }

    /// The device functions whose address is taken anywhere: what a pointer may call.
    pub(crate) fn pointed_to(&self) -> BTreeSet<usize> {
        let in_code = self.functions.iter().flat_map(|(source, function)| {
            let others = function.instructions().filter(|it| it.name() != "call");
            others.flat_map(|it| it.symbols()).map(|name| (*source, name))
        });
        let in_data = self.variables.iter().zip(&self.declarations).flat_map(|(variable, it)| {
            it.relocations.iter().map(|it| (variable.source, it.symbol.as_str()))
        });
        let function = |(source, name)| match self.symbol(source, name) {
            Some(Symbol::Function(index)) if !self.functions[index].1.is_kernel => Some(index),
            _ => None,
        };
        in_code.chain(in_data).filter_map(function).collect()
    }
}
