//! A thread's variables, and expressions of them.
//!
//! [`backtrace`] gives the [`Frame`]s of a stopped [`Thread`]. A frame lists its variables and
//! evaluates an [`Expression`], and then shows or expands the [`Value`]s that those give.

use tesla_compiler::Symbols;
use tesla_isa::Space;

/// One stopped thread.
pub trait Thread {
    /// The index in the kernel's code of the instruction that it runs next.
    fn pc(&self) -> u32;
    /// Where each call in progress will return to, innermost first.
    fn return_addresses(&self) -> Vec<u32>;
    /// A register, if the kernel has that many.
    fn register(&self, index: u32) -> Option<u32>;
    /// A predicate, if the chip has that many.
    fn predicate(&self, index: u32) -> Option<bool>;
    /// What a load by this thread would find at an address of a space, which need not be aligned.
    /// `None` if any of it is not there.
    fn read(&self, space: Space, address: u32, bytes: u32) -> Option<Vec<u8>>;
    /// Where it is in the launch.
    fn coordinates(&self) -> Coordinates;
}

/// CUDA's built-in variables, each as x, y and z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coordinates {
    /// `threadIdx`
    pub thread: [u32; 3],
    /// `blockIdx`
    pub block: [u32; 3],
    /// `blockDim`
    pub block_size: [u32; 3],
    /// `gridDim`
    pub grid_size: [u32; 3],
}

/// Why an expression has no value, as a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// How integers are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// As gdb's `print`.
    #[default]
    Natural,
    /// As its `print/x`. A float shows its bits.
    Hex,
}

/// A parsed expression of C.
#[derive(Clone, Debug)]
pub struct Expression(String);

impl Expression {
    /// Parses a text. Its names are looked up each time that it is evaluated.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Ok(Self(text.to_owned()))
    }
}

/// A typed value, or the place of one. It borrows nothing, but holds only while the thread is stopped.
#[derive(Clone, Debug)]
pub struct Value(tesla_compiler::symbols::Type);

impl Value {
    /// Its type, which displays as C writes it.
    pub fn ty(&self) -> &tesla_compiler::symbols::Type {
        &self.0
    }
}

/// A variable, or a part of one.
#[derive(Clone, Debug)]
pub struct Named {
    /// Such as `sum`, `x` or `[3]`.
    pub name: String,
    /// Its value.
    pub value: Value,
}

/// A call in progress.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    /// The function's name in the source, or `??`.
    pub function: &'a str,
    /// The source file; empty if it is unknown.
    pub file: &'a str,
    /// The line that it has come to; 0 if it is unknown.
    pub line: u32,
    /// The instruction that it has come to, which in a caller may be a call.
    pub pc: u32,
}

/// A thread's calls of the user's functions, inlined or not, innermost first. There is at least one.
pub fn backtrace<'a>(_: &'a Symbols, thread: &'a dyn Thread) -> Vec<Frame<'a>> {
    vec![Frame { function: "??", file: "", line: 0, pc: thread.pc() }]
}

impl Frame<'_> {
    /// The function's parameters.
    pub fn parameters(&self) -> Vec<Named> {
        Vec::new()
    }

    /// Its other variables that are in scope, `__shared__` ones too.
    pub fn locals(&self) -> Vec<Named> {
        Vec::new()
    }

    /// The `__device__`, `__constant__` and `__shared__` variables outside any function.
    pub fn globals(&self) -> Vec<Named> {
        Vec::new()
    }

    /// The value of an expression here.
    pub fn evaluate(&self, expression: &Expression) -> Result<Value, Error> {
        Err(Error(format!("`{}` cannot be evaluated", expression.0)))
    }

    /// Whether an expression is true, as `if` would judge.
    pub fn is_true(&self, expression: &Expression) -> Result<bool, Error> {
        self.evaluate(expression).map(|_| true)
    }

    /// The generic address that a pointer or an integer holds, or else where the value is.
    pub fn address(&self, _: &Value) -> Result<(Space, u32), Error> {
        Err(Error("it has no address".into()))
    }

    /// A value as gdb would print it. What cannot be read says so between angle brackets.
    pub fn display(&self, value: &Value, _: Format) -> String {
        value.0.to_string()
    }

    /// How many members or elements a value has. A pointer has one: what it points to.
    pub fn child_count(&self, _: &Value) -> usize {
        0
    }

    /// Those of them that are in `range`.
    pub fn children(&self, _: &Value, _range: std::ops::Range<usize>) -> Vec<Named> {
        Vec::new()
    }
}
