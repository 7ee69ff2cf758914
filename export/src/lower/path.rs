//! Resolves the text that `#[hdl_gen]` passes through, such as `rows[2*i+1]$q$val()[j]$item$tag`.
//!
//! The text is Rust without `self.`, and with `$` for both `.` and `::`.

use tesla_hdl::reflect::{Direction, Shape};

use super::draft::{Entry, Scope};
use super::value::{Outcome, field, leaf_count};

/// The names that a block's code can use.
pub(super) struct Names<'a> {
    pub scope: &'a Scope<'a>,
    /// The loop variables, innermost last.
    pub variables: Vec<(&'a str, i128)>,
}

pub(super) enum Resolved<'a> {
    Int(i128),
    Place(Place<'a>),
    /// Nothing of the block's own: at best an enum's variant.
    Foreign,
}

/// A signal or constant, or a field or item of one.
pub(super) struct Place<'a> {
    pub root: Root<'a>,
    pub shape: &'a Shape,
    /// The place's first leaf among those of the root.
    pub leaf: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Root<'a> {
    Signal {
        direction: Direction,
        of_child: bool,
        first_wire: usize,
        default: (&'a Shape, &'a [u64]),
    },
    Constant(&'a Shape, &'a [u64]),
}

/// The text as its author wrote it, more or less.
pub(super) fn as_written(text: &str) -> String {
    text.replace("$next", "").replace("$val()", "").replace('$', ".").replace("[_", "[")
}

/// An integer literal, in any base and with any suffix.
pub(super) fn integer(text: &str) -> Option<i128> {
    let text = text.replace(['_', ' '], "");
    let digits = text.split(['u', 'i']).next()?;
    match digits.split_at_checked(2) {
        Some(("0x", digits)) => i128::from_str_radix(digits, 16).ok(),
        Some(("0o", digits)) => i128::from_str_radix(digits, 8).ok(),
        Some(("0b", digits)) => i128::from_str_radix(digits, 2).ok(),
        _ => digits.parse().ok(),
    }
}

impl<'a> Names<'a> {
    pub fn resolve(&self, text: &str) -> Outcome<Resolved<'a>> {
        let mut parser = Parser { names: self, rest: text };
        let resolved = parser.path()?;
        if matches!(resolved, Resolved::Foreign) || parser.rest.trim().is_empty() {
            Ok(resolved)
        } else {
            Err(format!("uses `{}`, which lowering cannot read", as_written(text)))
        }
    }

    /// A loop variable, or a const, which our `hdl_gen` passes as a loop of one round.
    fn variable(&self, wanted: &str) -> Option<i128> {
        let named = |name: &str| name == wanted || name.strip_prefix("_const_") == Some(wanted);
        self.variables.iter().rev().find(|(name, _)| named(name)).map(|&(_, value)| value)
    }
}

fn member<'a>(scope: &'a Scope<'a>, wanted: &str) -> Option<&'a Entry<'a>> {
    scope.iter().find(|(name, _)| *name == wanted).map(|(_, entry)| entry)
}

struct Parser<'a, 't> {
    names: &'t Names<'a>,
    rest: &'t str,
}

type Operator = (&'static str, fn(i128, i128) -> Option<i128>);

/// The operators of an index, from the loosest to the tightest.
const OPERATORS: &[&[Operator]] = &[
    &[("|", |a, b| Some(a | b))],
    &[("^", |a, b| Some(a ^ b))],
    &[("&", |a, b| Some(a & b))],
    &[
        ("<<", |a, b| a.checked_shl(b.try_into().ok()?)),
        (">>", |a, b| a.checked_shr(b.try_into().ok()?)),
    ],
    &[("+", i128::checked_add), ("-", i128::checked_sub)],
    &[("*", i128::checked_mul), ("/", i128::checked_div), ("%", i128::checked_rem)],
];

const FIXED_INDEX: &str = "has an index that is not made of literals, consts and loop variables; \
                           to choose by a signal, use a `Mux` or a loop with a comparison";

impl<'a, 't> Parser<'a, 't> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'t str {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !c.is_alphanumeric() && !"_#".contains(c));
        let word;
        (word, self.rest) = text.split_at(end.unwrap_or(text.len()));
        word
    }

    fn path(&mut self) -> Outcome<Resolved<'a>> {
        // Parentheses around the start of a path change nothing.
        let mut open = 0;
        while self.eat("(") {
            open += 1;
        }
        let mut name = self.word();
        // rust-hdl misses a `self.` with a line break in it.
        if name == "self" && self.eat("$") {
            name = self.word();
        }
        let entry = member(self.names.scope, name);
        match (entry, self.names.variable(name)) {
            (Some(_), Some(_)) if open == 0 && self.rest.is_empty() => {
                Err(format!("uses `{name}`, which is both a signal and a loop variable"))
            }
            (Some(entry), _) => self.members(entry, open),
            (None, Some(value)) => Ok(Resolved::Int(value)),
            (None, None) => Ok(Resolved::Foreign),
        }
    }

    /// Walks from a field of the block down to a signal or constant.
    fn members(&mut self, mut entry: &'a Entry<'a>, mut open: usize) -> Outcome<Resolved<'a>> {
        let mut depth = 0;
        let (root, shape) = loop {
            self.close(&mut open);
            entry = match entry {
                Entry::Signal { direction, shape, default, wires }
                    if depth == 0 || depth == 1 && *direction != Direction::Local =>
                {
                    let (direction, of_child, first_wire) = (*direction, depth > 0, wires.start);
                    let default = (*shape, *default);
                    break (Root::Signal { direction, of_child, first_wire, default }, *shape);
                }
                Entry::Signal { .. } | Entry::Private => {
                    return Err("reaches past the ports of a sub-block".into());
                }
                &Entry::Constant(shape, words) => break (Root::Constant(shape, words), shape),
                Entry::List(items) if self.eat("$len()") => {
                    return Ok(Resolved::Int(items.len() as i128));
                }
                Entry::List(items) => &items[self.index(items.len())?],
                Entry::Interface(scope) | Entry::Child(scope) => {
                    depth += usize::from(matches!(entry, Entry::Child(_)));
                    let name = if self.eat("$") { self.word() } else { "" };
                    member(scope, name).ok_or_else(|| format!("uses `{name}`, which is no port"))?
                }
            };
        };
        let _ = self.eat("$val()") || self.eat("$next");
        self.parts(Place { root, shape, leaf: 0 }, open).map(Resolved::Place)
    }

    /// Walks on, through the fields and items of a value.
    fn parts(&mut self, mut place: Place<'a>, mut open: usize) -> Outcome<Place<'a>> {
        loop {
            self.close(&mut open);
            let (leaf, shape) = match place.shape {
                Shape::Array { item, len } if self.rest.trim_start().starts_with('[') => {
                    let index = self.index(*len)?;
                    self.close(&mut open);
                    let _ = self.eat("$") && self.eat("item");
                    (index * leaf_count(item), &**item)
                }
                shape if self.eat("$") => {
                    let name = self.word();
                    field(shape, |field, _, _| field == name)
                        .ok_or_else(|| format!("uses `{name}`, which is no field of the value"))?
                }
                _ => return Ok(place),
            };
            (place.leaf, place.shape) = (place.leaf + leaf, shape);
        }
    }

    fn close(&mut self, open: &mut usize) {
        while *open > 0 && self.eat(")") {
            *open -= 1;
        }
    }

    fn index(&mut self, len: usize) -> Outcome<usize> {
        let index = if self.eat("[") { self.arithmetic(0) } else { None };
        let index = index.filter(|_| self.eat("]")).ok_or(FIXED_INDEX)?;
        (usize::try_from(index).ok().filter(|&index| index < len))
            .ok_or_else(|| format!("uses item {index} of a list of {len}"))
    }

    fn arithmetic(&mut self, level: usize) -> Option<i128> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut value = self.arithmetic(level + 1)?;
        while let Some((_, apply)) = operators.iter().find(|(token, _)| self.eat(token)) {
            value = apply(value, self.arithmetic(level + 1)?)?;
        }
        Some(value)
    }

    fn operand(&mut self) -> Option<i128> {
        if self.eat("(") {
            return self.arithmetic(0).filter(|_| self.eat(")"));
        }
        let start = self.rest;
        let word = self.word();
        if !self.rest.starts_with(['$', '[']) {
            return self.names.variable(word).or_else(|| integer(word));
        }
        self.rest = start;
        match self.path() {
            Ok(Resolved::Int(length)) => Some(length),
            _ => None,
        }
    }
}
