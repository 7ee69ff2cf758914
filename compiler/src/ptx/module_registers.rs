//! Registers that are declared outside any function, as nvcc did up to CUDA 2.2.
//!
//! A thread has one of each for all functions. Here each function has its own, and every call
//! passes in and out those that any device function names.

use std::collections::{BTreeMap, HashSet};

use super::{Call, Function, Operand, Statement};

pub fn pass_through_calls(functions: &mut [Function]) {
    let callable = || functions.iter().filter(|it| !it.is_kernel);
    let passed = callable().flat_map(|function| {
        function.module_registers.iter().map(|(name, &at)| (name.clone(), function.registers[at]))
    });
    let passed: BTreeMap<_, _> = passed.collect();
    if passed.is_empty() {
        return;
    }
    let defined: HashSet<_> = callable().map(|it| it.name.clone()).collect();
    for function in functions {
        let own = passed.iter().map(|(name, &ty)| {
            let index = function.module_registers.get(name).copied();
            Operand::Register(index.unwrap_or_else(|| function.add_register(ty)))
        });
        // They come first, so that a result that a call names is written last.
        let own: Vec<_> = own.collect();
        let extended = |list: &[Operand]| [&own, list].concat();
        if !function.is_kernel {
            function.parameters = extended(&function.parameters);
            function.results = extended(&function.results);
        }
        for statement in &mut function.body {
            if let Statement::Instruction(it) = statement
                && let Some(Call { results, target, arguments }) = Call::of(it)
                && !matches!(target, Operand::Symbol(name, _) if !defined.contains(name))
            {
                let [results, arguments] = [results, arguments].map(extended).map(Operand::List);
                it.operands = vec![results, target.clone(), arguments];
            }
        }
    }
}
