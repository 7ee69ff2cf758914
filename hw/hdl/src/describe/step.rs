//! The rows of a description.

use std::panic::Location;

use super::Type;
use crate::reflect::Part;

/// The result of a step: its place in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(pub usize);

/// A signal or a constant, by where it is in the block that was described.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address(usize);

impl Address {
    /// That of a signal or a constant.
    pub fn of(signal: &dyn Part) -> Self {
        // An option or a box stands for the signal in it.
        Self(
            signal
                .port()
                .map_or(std::ptr::from_ref(signal).addr(), |it| std::ptr::from_ref(it).addr()),
        )
    }
}

/// A statement.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source {
    /// Its file and line.
    pub location: Option<&'static Location<'static>>,
    /// What it assigns; empty for other statements.
    pub subject: &'static str,
}

/// Steps that run together, in order.
#[derive(Clone, Debug)]
pub struct Body {
    /// The steps.
    pub steps: Vec<Value>,
    /// The body's value.
    pub result: Value,
}

/// One thing that a block's code does.
#[derive(Clone, Debug)]
pub enum Step {
    /// Nothing.
    Unit,
    /// An integer, which takes the width of its context.
    Number(i128),
    /// A value of a type, as words.
    Constant(Type, Vec<u64>),
    /// What a signal shows.
    Read(Address),
    /// What has been assigned to a signal so far. It is a place, as are its fields and items.
    Next(Address),
    /// A new variable, with its first value.
    Variable(Value),
    /// What a variable holds. It is a place too.
    Get(Value),
    /// A struct's field.
    Field(Value, &'static str),
    /// An array's item, or a struct's field by its place.
    Item(Value, Value),
    /// An operation whose operands give its type.
    Apply(Operator, Vec<Value>),
    /// An operation that is told its type.
    Convert(Conversion, Vec<Value>, Type),
    /// An assignment.
    Assign {
        /// What changes.
        place: Value,
        /// To what.
        value: Value,
        /// It is one wire of a `connect`.
        is_connection: bool,
    },
    /// The name of a `let`.
    Name {
        /// Its value, or its variable.
        wire: Value,
        /// The name.
        name: &'static str,
        /// Its doc comment.
        doc: &'static str,
        /// It is at the top level of `update`.
        is_traced: bool,
    },
    /// An assertion.
    Assert {
        /// One bit.
        holds: Value,
        /// What it says.
        name: &'static str,
        /// Its file and line.
        at: &'static Location<'static>,
    },
    /// `&&` or `||`.
    Lazy {
        /// Which.
        is_and: bool,
        /// The first operand.
        left: Value,
        /// The second, which runs only if the first does not decide.
        right: Body,
    },
    /// Runs the arm of which a test holds. Different tests exclude each other.
    Choose {
        /// Each arm's tests, and its body.
        arms: Vec<(Vec<Value>, Body)>,
        /// What runs if none holds. Without it, one always does.
        rest: Option<Body>,
        /// The type of the bodies' values.
        of: Type,
    },
}

/// The operations of [`Step::Apply`]. Most are Rust's operators of those names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "their names say it")]
pub enum Operator {
    Not,
    Neg,
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Any,
    All,
    Parity,
    /// One bit of a number, at a position.
    Bit,
    /// A number with, from a position up, other bits.
    Replace,
}

/// The operations of [`Step::Convert`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// The operand, which has the type already, or is an integer.
    Same,
    /// The operand, whose type differs only in name: `bool` and `Bits<1>`, say.
    Into,
    /// A number, cut or extended with zeros.
    Resize,
    /// The bits of a number from a position up.
    Bits,
    /// The low bits of a product.
    Product,
    /// The low bits of the first operand. An enum without their code is as in the second.
    Cast,
    /// A struct or an array, from its fields or items.
    Pack,
    /// A number from its low bits.
    Mask,
}
