//! Registers' multiplexers as the `if` statements that they came from.

use crate::netlist::{Module, NodeId, Op, Register};

/// Deeper choices are written as expressions.
const DEEPEST: usize = 40;

/// The `always` block of one `Reg`.
pub(super) struct Process<'a> {
    pub registers: &'a [Register],
    pub body: Vec<Statement>,
}

pub(super) enum Statement {
    /// A register, as its node, and the value that it takes.
    Load(NodeId, NodeId),
    /// A condition, what happens if it holds, and what if not. One of the two may be empty.
    If(NodeId, Vec<Statement>, Vec<Statement>),
}

impl Statement {
    /// Visits the nodes that a statement reads.
    pub fn reads(&self, visit: &mut impl FnMut(NodeId)) {
        match self {
            Self::Load(_, value) => visit(*value),
            Self::If(condition, then, otherwise) => {
                visit(*condition);
                then.iter().chain(otherwise).for_each(|statement| statement.reads(visit));
            }
        }
    }
}

/// The module's processes. `private` says whether a multiplexer has no name and only one user.
pub(super) fn processes<'a>(
    module: &'a Module,
    private: &dyn Fn(NodeId) -> bool,
) -> Vec<Process<'a>> {
    let process = |registers: &'a [Register]| {
        let mut body = vec![];
        for (enable, group) in group_by(registers.iter().map(|r| (r.enable, (r.q, r.next)))) {
            let loads = unfold(module, private, group, 0);
            match module[enable].op {
                Op::Const(_) => body.extend(loads),
                _ => body.push(Statement::If(enable, loads, vec![])),
            }
        }
        if let Some(reset) = registers[0].reset {
            let clear = registers.iter().filter_map(|r| Some(Statement::Load(r.q, r.reset?.value)));
            body = vec![Statement::If(reset.when, clear.collect(), body)];
        }
        Process { registers, body }
    };
    module.registers.chunk_by(|a, b| a.cell == b.cell).map(process).collect()
}

fn unfold(
    module: &Module,
    private: &dyn Fn(NodeId) -> bool,
    loads: Vec<(NodeId, NodeId)>,
    depth: usize,
) -> Vec<Statement> {
    let (mut statements, mut choices) = (vec![], vec![]);
    for (q, value) in loads {
        match module[value].op {
            Op::Mux { select, then, otherwise } if private(value) && depth < DEEPEST => {
                choices.push((select, ((q, then), (q, otherwise))));
            }
            // Holding goes without saying, unless the register does nothing else.
            _ if value == q && depth > 0 => {}
            _ => statements.push(Statement::Load(q, value)),
        }
    }
    for (select, arms) in group_by(choices.into_iter()) {
        let (then, otherwise) = arms.into_iter().unzip();
        let [then, otherwise] =
            [then, otherwise].map(|arm| unfold(module, private, arm, depth + 1));
        statements.push(Statement::If(select, then, otherwise));
    }
    statements
}

/// The items of each key, with the keys in the order in which they first appear.
fn group_by<T>(items: impl Iterator<Item = (NodeId, T)>) -> Vec<(NodeId, Vec<T>)> {
    let mut groups: Vec<(NodeId, Vec<T>)> = vec![];
    for (key, item) in items {
        match groups.iter_mut().rfind(|(known, _)| *known == key) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}
