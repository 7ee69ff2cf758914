//! Rust's names as Verilog's.

use std::collections::HashSet;
use std::sync::LazyLock;

use tesla_hdl::reflect::Shape;

use crate::netlist::{Leaf, Module, Netlist, Signal, SignalKind, leaves};

/// The words that Verilog, SystemVerilog, Icarus or Verilator's C++ keep for themselves.
static RESERVED: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("reserved.txt").split_whitespace().collect());

/// The longest name of a module, well below the limits of file systems and tools.
const LONGEST_MODULE_NAME: usize = 80;

/// Hands out the identifiers of one scope.
#[derive(Default)]
pub(super) struct Namer(HashSet<String>);

impl Namer {
    /// The identifier nearest to a path that is neither reserved nor taken.
    pub fn claim(&mut self, path: &str) -> String {
        let wanted = identifier(path);
        let first =
            if RESERVED.contains(&wanted[..]) { format!("{wanted}_") } else { wanted.clone() };
        self.first_free(std::iter::once(first).chain((2..).map(|n| format!("{wanted}_{n}"))))
    }

    /// A name for a value on the way to `owner`.
    pub fn temporary(&mut self, owner: &str) -> String {
        let owner = identifier(owner);
        self.first_free((1..).map(|n| format!("{}_t{n}", owner.trim_end_matches('_'))))
    }

    fn first_free(&mut self, mut candidates: impl Iterator<Item = String>) -> String {
        candidates.find(|name| self.0.insert(name.clone())).expect("there is no last number")
    }
}

/// `m[0].axi.awaddr` as `m0_axi_awaddr`.
fn identifier(path: &str) -> String {
    let mut name = String::new();
    for c in path.replace("r#", "").chars() {
        match c {
            '[' if name.ends_with(|c: char| c.is_ascii_digit()) => name.push('_'),
            '[' | ']' => {}
            '.' => name.push('_'),
            _ if c.is_ascii_alphanumeric() || c == '_' => name.push(c),
            _ => name += &format!("u{:x}", u32::from(c)),
        }
    }
    name
}

/// `WarpScheduler` as `warp_scheduler`.
pub(super) fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for (before, c) in std::iter::once('_').chain(name.chars()).zip(name.chars()) {
        if c.is_uppercase() && before != '_' && !before.is_uppercase() {
            snake.push('_');
        }
        snake.extend(c.to_lowercase());
    }
    snake
}

/// The path by which a leaf's net is named.
pub(super) fn leaf_path(signal: &Signal, leaf: &Leaf) -> String {
    match (&*signal.shape, leaf.offset, signal.name.strip_suffix("clock")) {
        (Shape::Clock(_), 0, _) => signal.name.clone(),
        (Shape::Clock(_), _, Some(stem)) => format!("{stem}reset"),
        _ => format!("{}{}", signal.name, leaf.path),
    }
}

/// One leaf of a port.
pub(super) struct Pin<'a> {
    pub port: &'a Signal,
    pub leaf: Leaf<'a>,
    pub is_input: bool,
    /// Its place among the module's inputs, or among its outputs.
    pub index: usize,
}

impl Pin<'_> {
    /// This pin's item of two lists that run along the inputs and the outputs.
    pub fn pick<'l, T>(&self, inputs: &'l [T], outputs: &'l [T]) -> &'l T {
        if self.is_input { &inputs[self.index] } else { &outputs[self.index] }
    }
}

/// A module's pins, in declaration order.
pub(super) fn pins(module: &Module) -> Vec<Pin<'_>> {
    let (mut pins, mut counts) = (vec![], [0, 0]);
    for port in module.ports() {
        let is_input = port.kind == SignalKind::Input;
        for leaf in leaves(&port.shape) {
            pins.push(Pin { port, leaf, is_input, index: counts[usize::from(is_input)] });
            counts[usize::from(is_input)] += 1;
        }
    }
    pins
}

/// `a::Fifo<b::Core, c::Request>` as `Fifo<Core, Request>`.
pub(super) fn short_type(full_name: &str) -> String {
    let words = full_name.split_inclusive(['<', '>', ',', ' ']);
    words.map(|word| word.rsplit("::").next().unwrap_or(word)).collect()
}

/// The generic arguments of a module's type, each as part of a name.
fn arguments(module: &Module) -> Vec<String> {
    let (mut arguments, mut depth) = (vec![], 0);
    for c in short_type(module.full_name).chars() {
        depth += i32::from(c == '<') - i32::from(c == '>');
        match arguments.last_mut() {
            _ if depth == 1 && matches!(c, '<' | ',') => arguments.push(String::new()),
            Some(argument) if c.is_alphanumeric() => argument.push(c),
            Some(argument) if c == ',' => argument.push('_'),
            _ => {}
        }
    }
    arguments.iter().map(|argument| snake_case(argument)).collect()
}

/// A name for each module. Namesakes are told apart by the generic arguments in which they differ,
/// then by the field that first holds them, and at last by number. None gets a name that is `taken`.
pub(super) fn modules(netlist: &Netlist, prefix: &str, taken: HashSet<String>) -> Vec<String> {
    let all: Vec<_> = netlist.modules().iter().map(|m| (m.name, arguments(m))).collect();
    let by_type = |(name, own): &(&str, Vec<String>)| {
        let differs = |i| all.iter().any(|(n, other)| n == name && other.get(i) != own.get(i));
        let telling = (0..own.len()).filter(|&i| differs(i)).map(|i| format!("_{}", own[i]));
        snake_case(name) + &telling.collect::<String>()
    };
    let typed: Vec<_> = all.iter().map(by_type).collect();
    let first_use = |index: usize| {
        netlist.modules().iter().find_map(|parent| {
            let instance = parent.instances.iter().find(|i| i.module.index() == index)?;
            let field = instance.name.split(['[', '.']).next()?;
            // A field that is named after its type says less than its owner's name does.
            Some(if typed[index].contains(field) { snake_case(parent.name) } else { field.into() })
        })
    };
    let mut namer = Namer(taken);
    let top = namer.claim(&format!("{prefix}{}", snake_case(netlist.top().name)));
    let name = |(index, name): (usize, &String)| {
        let shared = typed.iter().filter(|other| *other == name).count() > 1;
        let field = first_use(index).filter(|_| shared).map(|field| format!("_{field}"));
        let name = identifier(&format!("{prefix}{name}{}", field.unwrap_or_default()));
        namer.claim(&name[..name.len().min(LONGEST_MODULE_NAME)])
    };
    typed[..typed.len() - 1].iter().enumerate().map(name).chain([top]).collect()
}
