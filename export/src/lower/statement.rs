//! Runs a block's code once, symbolically: loops unroll, and branches become multiplexers.

use rust_hdl::prelude::ast::{
    Verilog, VerilogBlockOrConditional, VerilogExpression, VerilogLink, VerilogStatement,
};
use tesla_hdl::reflect::{BlockInfo, Direction};

use super::draft::{Assigned, Draft, Entry, Scope, State};
use super::expression::digits;
use super::path::{Names, Place, Resolved, Root, as_written};
use super::survey::Class;
use super::value::{Outcome, Value, field};
use crate::Rule;

/// The most rounds of one loop.
const LONGEST_LOOP: i128 = 1 << 20;

/// One pass over one block's code.
pub(super) struct Run<'a, 'd, 'c> {
    pub draft: &'d mut Draft<'c>,
    pub names: Names<'a>,
    block: &'a BlockInfo,
    /// The AST is not from `#[hdl_gen]`, and may assign bits to a signal of any type.
    hand_built: bool,
    /// The state of each wire before each assignment, to undo a branch.
    pub journal: Vec<(usize, State)>,
    /// How many branches on signals enclose the present statement.
    pub branches: usize,
}

impl<'a, 'd, 'c> Run<'a, 'd, 'c> {
    /// Runs the code of a block at `path`, and checks that it drives all that it must.
    pub fn block(draft: &'d mut Draft<'c>, class: &'a Class, scope: &'a Scope<'a>, path: &str) {
        let faults = draft.faults.len();
        let names = Names { scope, variables: vec![] };
        let generated = matches!(&class.code, Verilog::Combinatorial(code)
            if matches!(code.first(), Some(VerilogStatement::Comment(text)) if text.contains("hdl_gen")));
        let (block, hand_built) = (&class.info, !generated);
        let mut run = Self { draft, names, block, hand_built, journal: vec![], branches: 0 };
        match &class.code {
            Verilog::Combinatorial(statements) => run.statements(statements),
            Verilog::Empty => {}
            _ => run.refuse("hdl", Err("gives Verilog text, which cannot be lowered".into())),
        }
        // A refused statement has driven nothing, which is not worth a second fault.
        if run.draft.faults.len() == faults {
            let prefix = path.len() + usize::from(!path.is_empty());
            scope.iter().for_each(|(_, entry)| run.check_drivers(entry, false, prefix));
        }
    }

    fn refuse(&mut self, text: &str, outcome: Outcome<()>) {
        if let Err(cause) = outcome {
            self.draft.report(Rule::Construct, self.block, &as_written(text), cause);
        }
    }

    pub fn statements(&mut self, statements: &'a [VerilogStatement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &'a VerilogStatement) {
        let (subject, outcome) = match statement {
            VerilogStatement::Assignment(target, value) => {
                (first_name(target), self.assignment(target, None, value))
            }
            VerilogStatement::SliceAssignment { base, width, offset, replacement } => {
                (first_name(base), self.assignment(base, Some((*width, offset)), replacement))
            }
            VerilogStatement::If(branch) => {
                let otherwise = match &branch.otherwise {
                    VerilogBlockOrConditional::Block(block) => &block[..],
                    VerilogBlockOrConditional::Conditional(next) => std::slice::from_ref(&**next),
                    VerilogBlockOrConditional::None => &[],
                };
                let outcome = self
                    .evaluate(&branch.test)
                    .and_then(|test| self.condition(&test, &branch.then, otherwise));
                (first_name(&branch.test), outcome)
            }
            VerilogStatement::Match(choice) => (
                first_name(&choice.test),
                self.evaluate(&choice.test).and_then(|test| self.arms(&test, &choice.cases)),
            ),
            VerilogStatement::Loop(each) => {
                let [from, to] = [&each.from, &each.to].map(|end| digits(end).1.try_into().ok());
                (&each.index[..], self.unroll(&each.index, from.zip(to), &each.block))
            }
            VerilogStatement::Link(links) => return links.iter().for_each(|link| self.link(link)),
            VerilogStatement::Macro(statements) => return self.statements(statements),
            VerilogStatement::Comment(_) => return,
        };
        self.refuse(subject, outcome);
    }

    fn unroll(
        &mut self,
        variable: &'a str,
        range: Option<(i128, i128)>,
        body: &'a [VerilogStatement],
    ) -> Outcome<()> {
        let (from, to) = (range.filter(|(from, to)| to - from <= LONGEST_LOOP))
            .ok_or(format!("counts more than {LONGEST_LOOP} rounds"))?;
        for value in from..to {
            self.names.variables.push((variable, value));
            self.statements(body);
            self.names.variables.pop();
        }
        Ok(())
    }

    fn place(&self, text: &str) -> Outcome<Place<'a>> {
        match self.names.resolve(text)? {
            Resolved::Place(place) => Ok(place),
            _ => Err("is no signal".into()),
        }
    }

    fn assignment(
        &mut self,
        target: &VerilogExpression,
        slice: Option<(usize, &'a VerilogExpression)>,
        value: &'a VerilogExpression,
    ) -> Outcome<()> {
        let text = first_name(target);
        let mut place = self.place(text)?;
        if let Some((width, offset)) = slice {
            let offset = self.evaluate(offset)?;
            let wanted = |_: &str, at, bits| {
                bits == width && matches!(offset, Value::Int(offset) if offset == at as i128)
            };
            let (leaf, shape) = field(place.shape, wanted).ok_or("has no such field")?;
            (place.leaf, place.shape) = (place.leaf + leaf, shape);
        }
        let value = self.evaluate(value)?;
        self.assign(text, &place, value, false)
    }

    fn link(&mut self, link: &VerilogLink) {
        let (VerilogLink::Forward(ends)
        | VerilogLink::Backward(ends)
        | VerilogLink::Bidirectional(ends)) = link;
        let [owner, other] = [&ends.owner_name, &ends.other_name]
            .map(|end| format!("{end}{}", ends.my_name.replace('.', "$")));
        let (from, to) = match link {
            VerilogLink::Forward(_) => (owner, other),
            VerilogLink::Backward(_) => (other, owner),
            VerilogLink::Bidirectional(_) => return self.refuse(&owner, Err("is tristate".into())),
        };
        let outcome = self.place(&from).and_then(|from| {
            let value = self.read(&from);
            self.assign(&to, &self.place(&to)?, value, true)
        });
        self.refuse(&to, outcome);
    }

    fn assign(&mut self, text: &str, place: &Place, value: Value, joined: bool) -> Outcome<()> {
        let Root::Signal { direction, of_child, first_wire, default } = place.root else {
            return Err("is a constant".into());
        };
        if of_child != (direction == Direction::In) {
            let cause = if of_child {
                "is a sub-block's output, which that block drives"
            } else {
                "is an input, which the parent drives"
            };
            self.draft.report(Rule::DoubleDriver, self.block, &as_written(text), cause.into());
            return Ok(());
        }
        // In Rust code, a change of type is a call of `into`.
        let nodes = if self.hand_built {
            let defaults = self.draft.graph.constant_leaves(default.0, default.1);
            self.draft.graph.reinterpret(value, place.shape, &defaults[place.leaf..])?
        } else {
            self.draft.graph.coerce(value, place.shape)?
        };
        for (wire, value) in (first_wire + place.leaf..).zip(nodes) {
            let before = self.draft.wires[wire].state.joins;
            let joins = if joined && self.branches == 0 { before.saturating_add(1) } else { 0 };
            self.set(wire, State { value, assigned: Assigned::Always, joins });
        }
        Ok(())
    }

    pub fn set(&mut self, wire: usize, state: State) {
        self.journal.push((wire, std::mem::replace(&mut self.draft.wires[wire].state, state)));
    }

    /// Reports the first badly driven leaf of each signal that this block has to drive.
    fn check_drivers(&mut self, entry: &Entry, of_child: bool, prefix: usize) {
        match entry {
            Entry::Signal { direction, wires, .. } if of_child == (*direction == Direction::In) => {
                for wire in &mut self.draft.wires[wires.clone()] {
                    let (rule, cause) = match wire.state.assigned {
                        Assigned::Always if wire.state.joins < 2 => continue,
                        Assigned::Always => (Rule::DoubleDriver, "is driven by two joins"),
                        // A local of an optional unit that is left out.
                        Assigned::Never if *direction == Direction::Local && !wire.was_read => {
                            let width = self.draft.graph.width(wire.settled);
                            wire.state.value = self.draft.graph.zero(width);
                            continue;
                        }
                        Assigned::Never => (Rule::MissingDriver, "is never assigned"),
                        Assigned::Sometimes => {
                            (Rule::Latch, "is not assigned on every path; assign a default first")
                        }
                    };
                    let name = wire.name[prefix..].to_owned();
                    return self.draft.report(rule, self.block, &name, cause.into());
                }
            }
            Entry::List(items) => {
                items.iter().for_each(|e| self.check_drivers(e, of_child, prefix))
            }
            Entry::Interface(scope) => {
                scope.iter().for_each(|(_, e)| self.check_drivers(e, of_child, prefix));
            }
            Entry::Child(scope) if !of_child => {
                scope.iter().for_each(|(_, e)| self.check_drivers(e, true, prefix));
            }
            _ => {}
        }
    }
}

/// The leftmost name in an expression, by which a fault can point to it.
fn first_name(expression: &VerilogExpression) -> &str {
    use VerilogExpression as E;
    match expression {
        E::Signal(text) => text,
        E::Literal(_) => "a literal",
        E::Cast(inner, _)
        | E::Signed(inner)
        | E::Unsigned(inner)
        | E::Paren(inner)
        | E::Binary(inner, ..)
        | E::Unary(_, inner)
        | E::Index(inner, _)
        | E::Slice(inner, ..)
        | E::IndexReplace(inner, ..) => first_name(inner),
    }
}
