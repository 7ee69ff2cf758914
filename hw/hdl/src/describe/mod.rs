//! A block's logic as a table of steps, which `#[hdl_gen]` writes and lowering reads.
//!
//! Loops are unrolled and calls expanded, so the only control that is left is choice.

mod hole;
mod step;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::panic::Location;
use std::sync::{LazyLock, Mutex, PoisonError};

pub use hole::{Addressed, Argument, Data, Hole, Returned, Type};
pub use step::{Address, Body, Conversion, Operator, Source, Step, Value};

use crate::reflect::{Kind, Part, Shape, members};

/// The name and the shape of each `let`.
pub type Lets = &'static [(&'static str, &'static Shape)];

/// The `let`s of a block that are signals: those at the top level of `update` that no field hides.
pub fn lets(block: &dyn Part) -> Lets {
    static KNOWN: LazyLock<Mutex<HashMap<&str, Lets>>> = LazyLock::new(Mutex::default);
    let (Some(logic), Kind::Block(info)) = (block.logic(), block.kind()) else { return &[] };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(info.full_name).or_insert_with(|| {
        let out = Description::default();
        logic.describe(&out);
        let traced = out.traced.into_inner().into_iter().map(|(name, of)| (name, of.shape()));
        let is_seen = |it: &(&str, &Shape)| {
            it.1.width() > 0 && members(block).all(|field| field.name != it.0)
        };
        traced.filter(is_seen).collect::<Vec<_>>().leak()
    })
}

/// The steps of one block. Each method adds one or a few, and gives the value of the last.
#[derive(Default)]
pub struct Description {
    steps: RefCell<Vec<(Step, Source)>>,
    /// The steps that are in no finished body yet.
    pending: RefCell<Vec<Value>>,
    source: Cell<Source>,
    traced: RefCell<Vec<(&'static str, Type)>>,
}

impl Description {
    /// Every step with its statement, and the block's outermost body.
    pub fn finish(self) -> (Vec<(Step, Source)>, Body) {
        let body = self.close(0, self.unit());
        (self.steps.into_inner(), body)
    }

    /// The statement that is being described.
    pub fn source(&self) -> Source {
        self.source.get()
    }

    /// Begins the statement at the caller's line, which assigns `subject`. Code in another file than
    /// the block's counts as the statement that calls it.
    #[track_caller]
    pub fn at(&self, subject: &'static str) {
        let here = Location::caller();
        if self.source.get().location.is_none_or(|last| last.file() == here.file()) {
            self.source.set(Source { location: Some(here), subject });
        }
    }

    /// Goes back to a statement, with the value of a block within it.
    pub fn resume(&self, statement: Source, value: Value) -> Value {
        self.source.set(statement);
        value
    }

    /// Any step.
    pub fn add(&self, step: Step) -> Value {
        let mut steps = self.steps.borrow_mut();
        let value = Value(steps.len());
        steps.push((step, self.source.get()));
        self.pending.borrow_mut().push(value);
        value
    }

    /// Begins a body.
    pub fn open(&self) -> usize {
        self.pending.borrow().len()
    }

    /// Ends the body that began at `start`.
    pub fn close(&self, start: usize, result: Value) -> Body {
        Body { steps: self.pending.borrow_mut().split_off(start), result }
    }

    /// The value of a statement.
    pub fn unit(&self) -> Value {
        self.add(Step::Unit)
    }

    /// An integer, which takes the width of its context.
    pub fn number(&self, value: i128) -> Value {
        self.add(Step::Number(value))
    }

    /// A Rust value.
    pub fn constant<T: Data>(&self, value: T) -> Value {
        self.add(value.step())
    }

    /// `signal.val()`.
    pub fn read(&self, signal: Address) -> Value {
        self.add(Step::Read(signal))
    }

    /// `signal.next`.
    pub fn next(&self, signal: Address) -> Value {
        self.add(Step::Next(signal))
    }

    /// A `let mut`.
    pub fn variable(&self, first: Value) -> Value {
        self.add(Step::Variable(first))
    }

    /// What a `let` holds by now.
    pub fn get(&self, wire: Value) -> Value {
        let is_variable = matches!(self.steps.borrow()[wire.0].0, Step::Variable(_));
        if is_variable { self.add(Step::Get(wire)) } else { wire }
    }

    /// Gives a `let` its name.
    pub fn name(&self, wire: Value, name: &'static str, doc: &'static str, is_traced: bool) {
        self.add(Step::Name { wire, name, doc, is_traced });
    }

    /// Lists a `let` that is at the top level of `update`.
    pub fn trace(&self, name: &'static str, of: Type) {
        self.traced.borrow_mut().push((name, of));
    }

    /// `place = value`.
    pub fn assign(&self, place: Value, value: Value) -> Value {
        self.add(Step::Assign { place, value, is_connection: false })
    }

    /// `assert!(holds, name)`.
    #[track_caller]
    pub fn assert(&self, holds: Value, name: &'static str) -> Value {
        self.add(Step::Assert { holds, name, at: Location::caller() })
    }

    /// `whole.name`.
    pub fn field(&self, whole: Value, name: &'static str) -> Value {
        self.add(Step::Field(whole, name))
    }

    /// `array[index]`.
    pub fn item(&self, array: Value, index: Value) -> Value {
        self.add(Step::Item(array, index))
    }

    /// A field or an item, by its place.
    pub fn nth(&self, whole: Value, index: usize) -> Value {
        self.item(whole, self.constant(index))
    }

    /// Each item of an array.
    pub fn items(&self, array: Value, of: Type) -> impl Iterator<Item = Value> {
        (0..of.len()).map(move |index| self.nth(array, index))
    }

    /// An operation whose operands give its type.
    pub fn apply(&self, operator: Operator, operands: &[Value]) -> Value {
        self.add(Step::Apply(operator, operands.to_vec()))
    }

    /// An operation that is told its type.
    pub fn convert(&self, conversion: Conversion, operands: &[Value], to: Type) -> Value {
        self.add(Step::Convert(conversion, operands.to_vec(), to))
    }

    /// `bits.cast()`.
    pub fn cast<T: Data>(&self, bits: Value, to: Hole<T>) -> Value {
        self.convert(Conversion::Cast, &[bits, self.constant(to.sample())], to.of())
    }

    /// A struct literal.
    pub fn record(&self, fields: &[(&'static str, Value)], rest: Option<Value>, of: Type) -> Value {
        let Shape::Struct { fields: all, .. } = of.shape() else { return self.unit() };
        let field = |name| match fields.iter().find(|given| given.0 == name) {
            Some(given) => Some(given.1),
            None => rest.map(|rest| self.field(rest, name)),
        };
        let fields: Vec<_> = all.iter().filter_map(|it| field(it.name)).collect();
        self.convert(Conversion::Pack, &fields, of)
    }

    /// `Array::from_fn(item)`.
    pub fn tabulate(&self, of: Type, item: &dyn Fn(usize) -> Value) -> Value {
        self.convert(Conversion::Pack, &(0..of.len()).map(item).collect::<Vec<_>>(), of)
    }

    /// `source.map(change)`, of an array or a `Maybe`.
    pub fn map(&self, source: Value, to: Type, change: &dyn Fn(Value) -> Value) -> Value {
        if matches!(to.shape(), Shape::Array { .. }) {
            return self.tabulate(to, &|index| change(self.nth(source, index)));
        }
        let parts = [self.field(source, "valid"), change(self.field(source, "data"))];
        self.convert(Conversion::Pack, &parts, to)
    }

    /// Whether all of some bits are set, or else whether any is.
    pub fn gather(&self, all: bool, bits: &[Value]) -> Value {
        let operator = if all { Operator::And } else { Operator::Or };
        bits.iter().fold(self.constant(all), |so_far, &bit| self.apply(operator, &[so_far, bit]))
    }

    /// `left && right`, or else `left || right`.
    pub fn lazy(&self, is_and: bool, left: Value, right: Body) -> Value {
        self.add(Step::Lazy { is_and, left, right })
    }

    /// An `if`.
    pub fn branch(&self, test: Value, then: Body, otherwise: Body, of: Type) -> Value {
        self.choose(&[(&[test], then)], Some(otherwise), of)
    }

    /// A `match`: see [`Step::Choose`].
    pub fn choose(&self, arms: &[(&[Value], Body)], rest: Option<Body>, of: Type) -> Value {
        let arms = arms.iter().map(|(tests, body)| (tests.to_vec(), body.clone())).collect();
        self.add(Step::Choose { arms, rest, of })
    }
}
