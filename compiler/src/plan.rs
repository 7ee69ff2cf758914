//! What is decided for a kernel as a whole: which functions are inlined, and where variables lie.

use std::collections::{BTreeSet, HashMap};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use tesla_isa::Space;
use tesla_isa::marks::{Marks, SharedArray};

use super::Options;
use super::error::{Cause, Result};
use super::module::{Module, Symbol};
use super::ptx::{Call, Function, Linkage, Operand};
use super::window::WINDOW_BYTES;

/// A function of up to this many PTX instructions is always inlined.
const SMALL_FUNCTION: usize = 40;
/// Another is, if its extra copies add up to no more than this.
const EXTRA_COPIES: usize = 600;
const MAX_INLINE_DEPTH: usize = 24;
/// Dynamic shared memory is aligned for the widest access.
const DYNAMIC_ALIGN: u32 = 16;

/// How a function is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calling {
    Inline,
    Call,
    /// It may be active several times, so its frame is on a stack.
    Recursive,
}

pub struct Plan {
    /// The functions that the kernel reaches, each after those that it calls.
    pub order: Vec<usize>,
    pub calling: HashMap<usize, Calling>,
    pub shared_addresses: HashMap<usize, u32>,
    pub shared_bytes: u32,
    /// For the sanitizer.
    pub shared_arrays: Vec<SharedArray>,
    /// The module's local variables that it reaches.
    pub locals: Vec<usize>,
    /// The spaces, besides global memory, into which a generic address may point.
    pub windows: Vec<Space>,
    pointed_to: BTreeSet<usize>,
}

/// The words that a parameter or a result fills; `None` for a literal, which fits any.
pub fn words(function: &Function, operand: &Operand) -> Option<usize> {
    let bytes = match *operand {
        Operand::Variable(index, _) => function.variables[index].bytes,
        Operand::Register(index) => function.registers[index].bytes(),
        _ => return None,
    };
    Some(bytes.div_ceil(4) as usize)
}

impl Plan {
    pub fn new(module: &Module, kernel: usize, options: &Options) -> Result<Self> {
        let reached = module.reachable(kernel, Some(&options.config))?;
        let mut plan = Self {
            order: Vec::new(),
            calling: HashMap::new(),
            shared_addresses: HashMap::new(),
            shared_bytes: 0,
            shared_arrays: Vec::new(),
            locals: Vec::new(),
            windows: Vec::new(),
            pointed_to: module.pointed_to(),
        };
        let (mut functions, mut shared) = (Vec::new(), Vec::new());
        for symbol in reached {
            match symbol {
                Symbol::Function(index) => functions.push(index),
                Symbol::Shared(index) => shared.push(index),
                Symbol::Local(index) => plan.locals.push(index),
                Symbol::Variable(_) => {}
            }
        }
        plan.choose_calls(module, &functions);
        plan.place_shared(module, &shared)?;
        if options.sanitized_texts.is_some() {
            plan.spread_shared(module, &shared);
        }
        plan.find_windows(module, &functions);
        Ok(plan)
    }

    /// The functions that a call in `caller` may go to. Through a pointer, that is each one whose
    /// address is taken and whose parameters fit.
    pub fn targets(&self, module: &Module, caller: usize, call: &Call) -> Vec<usize> {
        let (source, caller) = &module.functions[caller];
        if let Operand::Symbol(name, _) = call.target {
            return match module.symbol(*source, name) {
                Some(Symbol::Function(index)) => vec![index],
                _ => Vec::new(),
            };
        }
        let fits = |index: &usize| {
            let callee = &module.functions[*index].1;
            let same = |actual: &[Operand], formal: &[Operand]| {
                let fit = |(a, f)| words(caller, a).is_none_or(|it| Some(it) == words(callee, f));
                actual.len() == formal.len() && actual.iter().zip(formal).all(fit)
            };
            same(call.arguments, &callee.parameters) && same(call.results, &callee.results)
        };
        self.pointed_to.iter().copied().filter(fits).collect()
    }

    fn choose_calls(&mut self, module: &Module, functions: &[usize]) {
        let mut graph = DiGraph::<usize, ()>::new();
        let nodes: HashMap<_, _> = functions.iter().map(|&it| (it, graph.add_node(it))).collect();
        for caller in functions {
            for call in module.functions[*caller].1.instructions().filter_map(Call::of) {
                for callee in
                    self.targets(module, *caller, &call).iter().flat_map(|it| nodes.get(it))
                {
                    graph.add_edge(nodes[caller], *callee, ());
                }
            }
        }
        // The size and the depth of each inlined function, with all that is inlined into it.
        let mut inlined = HashMap::new();
        for cycle in kosaraju_scc(&graph) {
            for &node in &cycle {
                let (mut size, mut depth) = (module.functions[graph[node]].1.body.len(), 1);
                for (inner_size, inner_depth) in
                    graph.neighbors(node).flat_map(|it| inlined.get(&it))
                {
                    (size, depth) = (size + inner_size, depth.max(inner_depth + 1));
                }
                let sites = graph.neighbors_directed(node, petgraph::Incoming).count();
                let cheap =
                    size <= SMALL_FUNCTION || size * sites.saturating_sub(1) <= EXTRA_COPIES;
                let calling = if cycle.len() > 1 || graph.contains_edge(node, node) {
                    Calling::Recursive
                } else if cheap && depth <= MAX_INLINE_DEPTH {
                    inlined.insert(node, (size, depth));
                    Calling::Inline
                } else {
                    Calling::Call
                };
                self.calling.insert(graph[node], calling);
                self.order.push(graph[node]);
            }
        }
    }

    fn place_shared(&mut self, module: &Module, variables: &[usize]) -> Result<()> {
        let is_dynamic = |&index: &usize| module.shared[index].linkage == Linkage::External;
        let (dynamic, fixed): (Vec<_>, Vec<_>) = variables.iter().copied().partition(is_dynamic);
        for index in fixed {
            let variable = &module.shared[index];
            let address = self.shared_bytes.next_multiple_of(variable.align);
            self.shared_addresses.insert(index, address);
            self.shared_bytes = address.saturating_add(variable.bytes);
            if self.shared_bytes > WINDOW_BYTES {
                let name = variable.name.split('#').next().unwrap_or_default();
                let limit = format!("`{name}` needs more shared memory than any GPU has");
                return Err(Cause::Limit(limit).into());
            }
        }
        if let Some(align) = dynamic.iter().map(|&index| module.shared[index].align).max() {
            self.shared_bytes = self.shared_bytes.next_multiple_of(align.max(DYNAMIC_ALIGN));
            self.shared_addresses.extend(dynamic.iter().map(|&index| (index, self.shared_bytes)));
        }
        Ok(())
    }

    /// Moves the arrays apart, so that an access just outside one does not land in the next.
    fn spread_shared(&mut self, module: &Module, variables: &[usize]) {
        let is_dynamic = |index: usize| module.shared[index].linkage == Linkage::External;
        let mut variables = variables.to_vec();
        variables.sort_by_key(|&it| (is_dynamic(it), self.shared_addresses[&it]));
        for index in variables {
            // All dynamic arrays are one.
            if self.shared_arrays.last().is_none_or(|it| it.bytes.is_some()) {
                let guards = (self.shared_arrays.len() as u32 + 1) * Marks::SHARED_GUARD;
                let variable = &module.shared[index];
                self.shared_arrays.push(SharedArray {
                    name: variable.name.split('#').next().unwrap_or_default().into(),
                    address: self.shared_addresses[&index] + guards,
                    bytes: (!is_dynamic(index)).then_some(variable.bytes),
                });
            }
            self.shared_addresses.extend(self.shared_arrays.last().map(|it| (index, it.address)));
        }
    }

    fn find_windows(&mut self, module: &Module, functions: &[usize]) {
        let converts = |suffix| {
            let mut all = functions.iter().flat_map(|&it| module.functions[it].1.instructions());
            all.any(|it| it.name() == "cvta" && it.has(suffix) && !it.has("to"))
        };
        // A pointer to a constant may come from an initialiser, the host or an earlier kernel.
        let constants = module.variables().iter().any(|it| it.space == Space::Constant);
        let open = [
            (Space::Shared, converts("shared")),
            (Space::Local, converts("local")),
            (Space::Constant, constants || converts("param")),
        ];
        self.windows = open.into_iter().filter_map(|(space, open)| open.then_some(space)).collect();
    }
}
