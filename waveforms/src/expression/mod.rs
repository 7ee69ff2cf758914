//! Conditions on signals, as `tesla wave find` and a trace's trigger take them.

mod lexer;
mod node;
mod parser;

use std::fmt;
use std::ops::Range;

use node::{Datum, Node};

/// A condition on signals, with Rust's operators and their precedence.
///
/// Numbers are whole and never wrap. `x[7:4]` and `x[3]` select bits, a state of an enum goes by
/// its name, and the functions are `rose`, `fell`, `changed`, `ones`, `signed` and `float`.
///
/// ```
/// use tesla_waveforms::{Expression, Sample, SignalType};
///
/// let text = "sms[1].op == Load && sms[1].mask[3:0] != 0xf";
/// let mut expression = Expression::parse(text, |name| match name {
///     "sms[1].op" => Some(SignalType::states(1, [("Load", 0), ("Store", 1)])),
///     "sms[1].mask" => Some(SignalType::bits(32)),
///     _ => None,
/// })?;
/// assert_eq!(expression.signals(), ["sms[1].op", "sms[1].mask"]);
/// let values = [[0], [0xf7]];
/// assert!(expression.holds(|signal| Sample::Words(&values[signal])));
/// # Ok::<(), tesla_waveforms::ExpressionError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Expression {
    signals: Vec<String>,
    /// Operands come before what uses them, and the root is last.
    nodes: Vec<Node>,
    /// Each node's value at the last evaluation.
    values: Vec<Datum>,
    /// The same for the evaluation before, to find edges.
    earlier: Vec<Datum>,
}

impl Expression {
    /// The longest text that is accepted, in bytes.
    pub const MAX_BYTES: usize = 4096;
    /// The deepest nesting of brackets, functions and signs that is accepted.
    pub const MAX_DEPTH: usize = 64;

    /// Reads `text`. `lookup` says whether a name is a signal, which tells an item of a list from a
    /// bit of a signal, and a signal from a state.
    pub fn parse(
        text: &str,
        mut lookup: impl FnMut(&str) -> Option<SignalType>,
    ) -> Result<Self, ExpressionError> {
        let (signals, nodes) = parser::parse(text, &mut lookup)
            .map_err(|fault| ExpressionError { text: text.to_owned(), fault })?;
        let values = vec![Datum::Unknown; nodes.len()];
        Ok(Self { signals, nodes, earlier: values.clone(), values })
    }

    /// The names of the signals that it reads, each once.
    pub fn signals(&self) -> &[String] {
        &self.signals
    }

    /// Whether it is true, given the value of each index into [`Self::signals`]. An unknown result
    /// is not. `rose`, `fell` and `changed` compare with the call before, and are false at first.
    pub fn holds<'a>(&mut self, mut sample: impl FnMut(usize) -> Sample<'a>) -> bool {
        std::mem::swap(&mut self.values, &mut self.earlier);
        for (index, node) in self.nodes.iter().enumerate() {
            self.values[index] = node.evaluate(&self.values, &self.earlier, &mut sample);
        }
        self.values.last().and_then(Datum::truth) == Some(true)
    }

    /// Each signal that is compared with a string, and that string.
    pub(crate) fn compared_texts(&self) -> impl Iterator<Item = (usize, &str)> {
        self.nodes.iter().filter_map(|node| {
            let &Node::Binary(_, left, right) = node else { return None };
            match (&self.nodes[left], &self.nodes[right]) {
                (Node::Signal(signal, _), Node::Constant(Datum::Text(text)))
                | (Node::Constant(Datum::Text(text)), Node::Signal(signal, _)) => {
                    Some((*signal, text.as_str()))
                }
                _ => None,
            }
        })
    }

    /// Whether it looks for edges, so that it may hold for just an instant.
    pub fn has_edges(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Edge(..)))
    }
}

/// What an expression needs to know about a signal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignalType {
    kind: Kind,
    states: Vec<(String, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// A whole number, with its width if it has one.
    Whole(Option<usize>),
    Real,
    Text,
}

impl SignalType {
    /// An unsigned number of this many bits.
    pub fn bits(width: usize) -> Self {
        Self { kind: Kind::Whole(Some(width)), states: vec![] }
    }

    /// An enum, with each state's name and code.
    pub fn states(
        width: usize,
        states: impl IntoIterator<Item = (impl Into<String>, u64)>,
    ) -> Self {
        let states = states.into_iter().map(|(name, code)| (name.into(), code)).collect();
        Self { states, ..Self::bits(width) }
    }

    /// A floating-point number.
    pub fn real() -> Self {
        Self { kind: Kind::Real, states: vec![] }
    }

    /// A string.
    pub fn text() -> Self {
        Self { kind: Kind::Text, states: vec![] }
    }
}

/// A signal's value at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Sample<'a> {
    /// Bits, in little-endian words.
    Words(&'a [u64]),
    /// A digit for each bit, the highest first. Any but `0` and `1` is unknown.
    Digits(&'a str),
    /// A floating-point number.
    Real(f64),
    /// A string.
    Text(&'a str),
    /// No value yet.
    Unknown,
}

/// Why a text is no expression. It shows as the cause, then the text with the place marked.
#[derive(Clone, Debug)]
pub struct ExpressionError {
    text: String,
    fault: Fault,
}

#[derive(Clone, Debug)]
struct Fault {
    place: Range<usize>,
    cause: String,
    /// The name that is no signal, if that is the cause.
    unknown: Option<String>,
}

impl Fault {
    fn new(place: Range<usize>, cause: impl Into<String>) -> Self {
        Self { place, cause: cause.into(), unknown: None }
    }
}

impl ExpressionError {
    /// If the cause is a name that is no signal, lets the caller word it, with the nearest names.
    pub fn explain_name(mut self, cause: impl FnOnce(&str) -> String) -> Self {
        if let Some(name) = &self.fault.unknown {
            self.fault.cause = cause(name);
        }
        self
    }
}

impl fmt::Display for ExpressionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// How many characters are shown on each side of the place.
        const CONTEXT: usize = 60;
        let Fault { place, cause, .. } = &self.fault;
        let column = self.text[..place.start].chars().count();
        let marks = self.text[place.clone()].chars().count().clamp(1, CONTEXT);
        let skipped = column.saturating_sub(CONTEXT);
        let shown = self.text.chars().skip(skipped).take(column - skipped + marks + CONTEXT);
        let shown: String = shown.map(|it| if it.is_control() { ' ' } else { it }).collect();
        let (indent, marks) = (" ".repeat(column - skipped), "^".repeat(marks));
        write!(f, "column {}: {cause}\n  {shown}\n  {indent}{marks}", column + 1)
    }
}

impl std::error::Error for ExpressionError {}
