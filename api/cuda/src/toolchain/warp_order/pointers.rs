//! Which pointers may point into shared memory.
//!
//! Values flow wherever an instruction could carry them, in any order. Each local variable whose
//! address stays put is followed by itself, and the rest of memory as one place.

use std::collections::{HashMap, HashSet};

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Walker};

use super::llvm::{Function, Module, Op, names};

/// How the type of a shared variable's address ends.
const SHARED_SPACE: &str = "addrspace(3)";

/// Where a pointer can be. Each name of a function is followed by what it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place<'a> {
    /// Where pointers into shared memory come from.
    Shared,
    Memory,
    /// Memory as a function sees it: its callers in other files may have put more there.
    Seen(&'a str),
    Value(&'a str, &'a str),
    Variable(&'a str, &'a str),
    Result(&'a str),
}

pub struct SharedPointers<'a>(HashSet<Place<'a>>);

/// The places that an operand takes its value from.
fn sources<'a>(function: &'a str, operand: &'a str) -> impl Iterator<Item = Place<'a>> {
    let shared = operand.contains(SHARED_SPACE).then_some(Place::Shared);
    names(operand).map(move |name| Place::Value(function, name)).chain(shared)
}

/// Whether a type is a pointer, or an aggregate that may have one.
fn may_point(ty: &str) -> bool {
    ty.contains("ptr") || ty.contains('%')
}

impl<'a> SharedPointers<'a> {
    pub fn new(module: &Module<'a>, is_library: bool) -> Self {
        let functions = module.functions.iter().map(|it| (it.name, it)).collect();
        let mut flows = Flows { graph: DiGraphMap::new(), functions };
        flows.graph.add_node(Place::Shared);
        let operands =
            module.functions.iter().flat_map(|it| it.instructions()).flat_map(|it| &it.operands);
        let address_taken: HashSet<_> =
            operands.chain(&module.variables).flat_map(|it| names(it)).collect();
        for function in &module.functions {
            let seen = Place::Seen(function.name);
            flows.add([Place::Memory], seen);
            flows.follow(function);
            let is_open = is_library && function.is_exported;
            if is_open || address_taken.contains(function.name) {
                let pointers = function.parameters.iter().filter(|it| it.starts_with("ptr"));
                for parameter in pointers.filter_map(|it| names(it).last()) {
                    flows.add([seen], Place::Value(function.name, parameter));
                    flows.add(is_library.then_some(Place::Shared), seen);
                }
            }
        }
        Self(Dfs::new(&flows.graph, Place::Shared).iter(&flows.graph).collect())
    }

    pub fn may_be(&self, function: &Function, operand: &str) -> bool {
        sources(function.name, operand).any(|it| self.0.contains(&it))
    }
}

struct Flows<'a, 'm> {
    graph: DiGraphMap<Place<'a>, ()>,
    functions: HashMap<&'a str, &'m Function<'a>>,
}

impl<'a> Flows<'a, '_> {
    fn add(&mut self, from: impl IntoIterator<Item = Place<'a>>, to: Place<'a>) {
        from.into_iter().for_each(|from| _ = self.graph.add_edge(from, to, ()));
    }

    fn follow(&mut self, function: &Function<'a>) {
        let (name, seen) = (function.name, Place::Seen(function.name));
        let passed_on = function.instructions().flat_map(|it| match it.op {
            Op::Load { .. } => &[],
            Op::Store { .. } => &it.operands[..1],
            _ => &it.operands[..],
        });
        let passed_on: HashSet<_> = passed_on.flat_map(|it| names(it)).collect();
        let variable = |address: &'a str| {
            let own = names(address).next().filter(|it| function.is_variable(it));
            own.filter(|it| !passed_on.contains(it)).map(|it| Place::Variable(name, it))
        };
        for it in function.instructions() {
            let result = Place::Value(name, it.result.unwrap_or_default());
            let all = || it.operands.iter().flat_map(|operand| sources(name, operand));
            match (&it.op, &it.operands[..]) {
                (Op::Load { .. }, [ty, from, ..]) => {
                    self.add(may_point(ty).then(|| variable(from).unwrap_or(seen)), result)
                }
                (Op::Store { .. }, [value, to, ..]) => {
                    self.add(sources(name, value), variable(to).unwrap_or(Place::Memory))
                }
                (Op::Call(callee), arguments) if self.functions.contains_key(callee) => {
                    for (argument, parameter) in
                        arguments.iter().zip(&self.functions[callee].parameters)
                    {
                        let parameter = names(parameter).last().unwrap_or_default();
                        self.add(sources(name, argument), Place::Value(callee, parameter));
                    }
                    self.add([seen], Place::Seen(callee));
                    self.add([Place::Result(callee)], result);
                }
                (Op::Unknown, _) => {
                    [result, Place::Memory].into_iter().for_each(|to| self.add([Place::Shared], to))
                }
                (Op::Assembly(text), _) if text.contains("cvta.shared") => {
                    [result, Place::Memory].into_iter().for_each(|to| self.add([Place::Shared], to))
                }
                (Op::Other("ret"), _) => self.add(all(), Place::Result(name)),
                (Op::Other("ptrtoint"), _) => self.add(all(), Place::Memory),
                (Op::Other("inttoptr"), _) => self.add([seen], result),
                (Op::Atomic | Op::Other("icmp"), _) => {}
                _ => self.add(all(), result),
            }
        }
    }
}
