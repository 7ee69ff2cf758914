//! A thread's variables, and expressions of them.
//!
//! [`backtrace`] gives the [`Frame`]s of a stopped [`Thread`]. A frame lists its variables and
//! evaluates an [`Expression`], and then shows or expands the [`Value`]s that those give.

mod arithmetic;
mod display;
mod evaluate;
mod parse;
mod value;

use std::ops::Range;

use tesla_compiler::symbols::{self, Symbols, Type, Variable};
use tesla_isa::Space;

use value::Place;
pub use value::Value;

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

type Result<T> = std::result::Result<T, Error>;

fn fail<T>(why: impl Into<String>) -> Result<T> {
    Err(Error(why.into()))
}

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
pub struct Expression(parse::Node);

impl Expression {
    /// Parses a text. Its names are looked up each time that it is evaluated.
    pub fn parse(text: &str) -> Result<Self> {
        parse::parse(text).map(Self)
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
    variables: &'a [Variable],
    /// The local address of its frame, if its function is recursive.
    stack: u32,
    symbols: &'a Symbols,
    thread: &'a dyn Thread,
}

/// A thread's calls of the user's functions, inlined or not, innermost first. There is at least one.
pub fn backtrace<'a>(symbols: &'a Symbols, thread: &'a dyn Thread) -> Vec<Frame<'a>> {
    let calls = thread.return_addresses().into_iter().map(|it| it.saturating_sub(1));
    let (mut frames, mut stack) = (Vec::new(), thread.register(0).unwrap_or(0));
    let unknown = Frame {
        function: "??",
        file: "",
        line: 0,
        pc: thread.pc(),
        variables: &[],
        stack,
        symbols,
        thread,
    };
    for pc in [thread.pc()].into_iter().chain(calls) {
        stack = stack.wrapping_sub(symbols.stack_bytes(pc));
        for symbols::Frame { function, file, line, variables } in symbols.frames(pc) {
            frames.push(Frame { function, file, line: *line, pc, variables, stack, ..unknown });
        }
    }
    if frames.is_empty() { vec![unknown] } else { frames }
}

impl Frame<'_> {
    /// The function's parameters.
    pub fn parameters(&self) -> Vec<Named> {
        self.variables.iter().filter(|it| it.is_parameter).map(|it| self.variable(it)).collect()
    }

    /// Its other variables that are in scope and not hidden, `__shared__` ones too.
    pub fn locals(&self) -> Vec<Named> {
        let is_visible = |(at, it): &(usize, &Variable)| {
            !it.is_parameter && self.variables[at + 1..].iter().all(|later| later.name != it.name)
        };
        self.variables.iter().enumerate().filter(is_visible).map(|it| self.variable(it.1)).collect()
    }

    /// The `__device__`, `__constant__` and `__shared__` variables outside any function.
    pub fn globals(&self) -> Vec<Named> {
        self.symbols.globals().iter().map(|it| self.variable(it)).collect()
    }

    /// The value of an expression here. It is an error if that is a number which cannot be read.
    pub fn evaluate(&self, expression: &Expression) -> Result<Value> {
        let value = self.node(&expression.0)?;
        if arithmetic::is_scalar(&value.ty) && matches!(value.place, Place::Memory(..)) {
            self.scalar(&value)?;
        }
        Ok(value)
    }

    /// Whether an expression is true, as `if` would judge.
    pub fn is_true(&self, expression: &Expression) -> Result<bool> {
        self.holds(&expression.0)
    }

    /// The generic address that a pointer or an integer holds, or else where the value is.
    pub fn address(&self, value: &Value) -> Result<(Space, u32)> {
        let pointer = match value.ty {
            Type::Pointer(_) | Type::Integer { .. } => self.read(&value.place, value.ty.bytes()),
            _ => value.address().map(u128::from),
        };
        self.follow(pointer?)
    }

    /// A value as gdb would print it. What cannot be read says so between angle brackets.
    pub fn display(&self, value: &Value, format: Format) -> String {
        display::Printer::new(self, format).text(value, 0)
    }

    /// How many members or elements a value has. A pointer has one: what it points to.
    pub fn child_count(&self, value: &Value) -> usize {
        match value.ty {
            Type::Array(_, count) => count.unwrap_or(0) as usize,
            _ => self.children(value, 0..usize::MAX).len(),
        }
    }

    /// Those of them that are in `range`, up to 65,536 at a time.
    pub fn children(&self, value: &Value, range: Range<usize>) -> Vec<Named> {
        let all = match &value.ty {
            Type::Array(element, count) => {
                let indices = range.start..range.end.min(count.unwrap_or(0) as usize);
                let child = |index: usize| Named {
                    name: format!("[{index}]"),
                    value: value
                        .part(Type::clone(element), index as u64 * u64::from(element.bytes())),
                };
                return indices.take(1 << 16).map(child).collect();
            }
            Type::Pointer(_) if self.scalar(value).is_ok_and(|it| it.is_true()) => {
                Vec::from_iter(self.pointee(value).map(|value| Named { name: "*".into(), value }))
            }
            _ => self.members(value),
        };
        all.into_iter().take(range.end).skip(range.start).collect()
    }
}
