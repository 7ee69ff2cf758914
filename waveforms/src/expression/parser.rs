//! Turns tokens into nodes, finds the signals and states, and checks the operands' kinds.

use std::ops::Range;

use super::lexer::{Token, tokens};
use super::node::{Datum, Edge, Node, Unary};
use super::{Expression, Fault, Kind, SignalType};

const COMPARISONS: &[&str] = &["==", "!=", "<", "<=", ">", ">="];

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    COMPARISONS,
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

const FLAG: Kind = Kind::Whole(Some(1));

/// The highest bit that may be selected from a number that has no width.
const MAX_BIT: usize = 65_535;

type Lookup<'a> = &'a mut dyn FnMut(&str) -> Option<SignalType>;

pub fn parse(text: &str, lookup: Lookup<'_>) -> Result<(Vec<String>, Vec<Node>), Fault> {
    if text.len() > Expression::MAX_BYTES {
        let cause = format!("an expression may have at most {} bytes", Expression::MAX_BYTES);
        return Err(Fault::new(0..0, cause));
    }
    let mut tokens = tokens(text)?;
    tokens.reverse();
    let mut parser = Parser { tokens, lookup, signals: vec![], nodes: vec![], depth: 0 };
    let root = parser.binary(0)?;
    let (token, place) = parser.next();
    if token != Token::End {
        return Err(Fault::new(place, "an operator is missing before this"));
    }
    root.number()?;
    Ok((parser.signals, parser.nodes))
}

/// A part of the expression that has been read.
struct Term<'a> {
    node: usize,
    kind: Kind,
    states: Vec<(String, u64)>,
    /// A string, or a name that is no signal. Either may turn out to be a state.
    word: Option<Token<'a>>,
    place: Range<usize>,
}

impl Term<'_> {
    /// Refuses a name that is neither a signal nor a state.
    fn known(&self) -> Result<(), Fault> {
        let Some(Token::Name(name)) = self.word else { return Ok(()) };
        let fault = Fault::new(self.place.clone(), format!("no signal is called `{name}`"));
        Err(Fault { unknown: Some(name.to_owned()), ..fault })
    }

    fn number(&self) -> Result<(), Fault> {
        self.known()?;
        match self.kind {
            Kind::Text => {
                Err(self.fault("this is text, which only `==` and `!=` compare with text"))
            }
            _ => Ok(()),
        }
    }

    /// The width, if any, of a term that has to be a whole number.
    fn whole(&self) -> Result<Option<usize>, Fault> {
        self.number()?;
        let Kind::Whole(width) = self.kind else {
            return Err(self.fault("this has to be a whole number"));
        };
        Ok(width)
    }

    fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault::new(self.place.clone(), cause)
    }
}

struct Parser<'a, 'l> {
    /// Those still to read, the next one last.
    tokens: Vec<(Token<'a>, Range<usize>)>,
    lookup: Lookup<'l>,
    signals: Vec<String>,
    nodes: Vec<Node>,
    depth: usize,
}

impl<'a> Parser<'a, '_> {
    fn next(&mut self) -> (Token<'a>, Range<usize>) {
        let token = self.tokens.pop_if(|(token, _)| *token != Token::End);
        token.unwrap_or_else(|| self.tokens[0].clone())
    }

    fn take(&mut self, symbols: &[&str]) -> Option<(&'static str, Range<usize>)> {
        match self.tokens.last() {
            Some(&(Token::Symbol(symbol), _)) if symbols.contains(&symbol) => {
                Some((symbol, self.next().1))
            }
            _ => None,
        }
    }

    /// Reads a closing bracket, and gives its end.
    fn close(&mut self, symbol: &str) -> Result<usize, Fault> {
        match self.take(&[symbol]) {
            Some((_, place)) => Ok(place.end),
            None => Err(Fault::new(self.next().1, format!("expected `{symbol}`"))),
        }
    }

    fn add(&mut self, node: Node, kind: Kind, place: Range<usize>) -> Term<'a> {
        self.nodes.push(node);
        Term { node: self.nodes.len() - 1, kind, states: vec![], word: None, place }
    }

    /// Reads operators of this level and tighter ones.
    fn binary(&mut self, level: usize) -> Result<Term<'a>, Fault> {
        let Some(&symbols) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        let mut chained = false;
        while let Some((symbol, place)) = self.take(symbols) {
            if chained && symbols == COMPARISONS {
                return Err(Fault::new(place, "comparisons do not chain: join them with `&&`"));
            }
            let mut right = self.binary(level + 1)?;
            if symbols == COMPARISONS {
                self.find_state(&left, &mut right)?;
                self.find_state(&right, &mut left)?;
            }
            let kind = result_kind(symbol, &left, &right)?;
            let place = left.place.start..right.place.end;
            left = self.add(Node::Binary(symbol, left.node, right.node), kind, place);
            chained = true;
        }
        Ok(left)
    }

    /// Makes `term` a state of `signal`, if it is a word and that has states.
    fn find_state(&mut self, signal: &Term<'a>, term: &mut Term<'a>) -> Result<(), Fault> {
        let name = match term.word {
            Some(Token::Text(text)) => text,
            // A path is meant as a signal.
            Some(Token::Name(name)) if !name.contains(['.', '[']) => {
                name.rsplit("::").next().unwrap_or(name)
            }
            _ => return Ok(()),
        };
        if !signal.states.is_empty() {
            let states = || signal.states.iter();
            let state = states().find(|(state, _)| state == name);
            let state = state.or_else(|| states().find(|it| it.0.eq_ignore_ascii_case(name)));
            let Some(&(_, code)) = state else {
                let states: Vec<_> = states().map(|(state, _)| state.as_str()).collect();
                let states = states.join(", ");
                return Err(term.fault(format!("`{name}` is not one of the states: {states}")));
            };
            self.nodes[term.node] = Node::Constant(Datum::Whole(code.into()));
            (term.kind, term.word) = (Kind::Whole(None), None);
        } else if signal.kind == Kind::Text && signal.word.is_none() {
            self.nodes[term.node] = Node::Constant(Datum::Text(name.into()));
            term.word = Some(Token::Text(name));
        }
        Ok(())
    }

    fn unary(&mut self) -> Result<Term<'a>, Fault> {
        if self.depth > Expression::MAX_DEPTH {
            let cause = format!("this is nested more than {} deep", Expression::MAX_DEPTH);
            return Err(Fault::new(self.next().1, cause));
        }
        self.depth += 1;
        let term = match self.take(&["!", "-", "~"]) {
            Some((symbol, place)) => {
                let operand = self.unary()?;
                operand.number()?;
                let (operation, kind) = match (symbol, operand.kind) {
                    ("!", _) => (Unary::Not, FLAG),
                    ("-", Kind::Real) => (Unary::Negate, Kind::Real),
                    ("-", _) => (Unary::Negate, Kind::Whole(None)),
                    _ => (Unary::Invert(operand.whole()?), operand.kind),
                };
                self.add(Node::Unary(operation, operand.node), kind, place.start..operand.place.end)
            }
            None => self.selection()?,
        };
        self.depth -= 1;
        Ok(term)
    }

    fn selection(&mut self) -> Result<Term<'a>, Fault> {
        let mut term = self.primary()?;
        while self.take(&["["]).is_some() {
            let high = self.bit_number()?;
            let low = if self.take(&[":"]).is_some() { self.bit_number()? } else { high };
            term.place.end = self.close("]")?;
            term = self.slice(term, high, low)?;
        }
        Ok(term)
    }

    fn bit_number(&mut self) -> Result<usize, Fault> {
        match self.next() {
            (Token::Whole(number), _) => Ok(number.try_into().unwrap_or(usize::MAX)),
            (_, place) => Err(Fault::new(place, "expected a number: one item, or one bit")),
        }
    }

    fn slice(&mut self, term: Term<'a>, high: usize, low: usize) -> Result<Term<'a>, Fault> {
        let highest = term.whole()?.map_or(MAX_BIT, |width| width.saturating_sub(1));
        if high < low {
            return Err(term.fault(format!("the higher bit comes first: [{low}:{high}]")));
        } else if high > highest {
            return Err(term.fault(format!("the highest bit is {highest}")));
        }
        let width = high - low + 1;
        let node = match self.nodes[term.node] {
            Node::Signal(signal, None) => Node::Signal(signal, Some((low, width))),
            _ => Node::Slice { of: term.node, low, width },
        };
        Ok(self.add(node, Kind::Whole(Some(width)), term.place))
    }

    fn primary(&mut self) -> Result<Term<'a>, Fault> {
        let (token, place) = self.next();
        let (value, kind) = match token {
            Token::Whole(value) => (Datum::Whole(value), Kind::Whole(None)),
            Token::Real(value) => (Datum::Real(value), Kind::Real),
            Token::Text(text) => {
                let term = self.add(Node::Constant(Datum::Text(text.into())), Kind::Text, place);
                return Ok(Term { word: Some(token), ..term });
            }
            Token::Name(name) if self.take(&["("]).is_some() => return self.call(name, place),
            Token::Name(name) => return self.name(name, place),
            Token::Symbol("(") => {
                let term = self.binary(0)?;
                return Ok(Term { place: place.start..self.close(")")?, ..term });
            }
            _ => return Err(Fault::new(place, "expected a signal or a number")),
        };
        Ok(self.add(Node::Constant(value), kind, place))
    }

    fn name(&mut self, name: &'a str, place: Range<usize>) -> Result<Term<'a>, Fault> {
        if let Some(term) = self.signal(name, &place) {
            return Ok(term);
        }
        if let Some((holder, bit)) = name.strip_suffix(']').and_then(|it| it.rsplit_once('['))
            && let Some(term) = self.signal(holder, &place)
        {
            let bit = bit.parse().unwrap_or(usize::MAX);
            return self.slice(term, bit, bit);
        }
        Ok(match name.parse::<bool>() {
            Ok(flag) => self.add(Node::Constant(Datum::Whole(u8::from(flag).into())), FLAG, place),
            Err(_) => {
                let term = self.add(Node::Constant(Datum::Unknown), Kind::Text, place);
                Term { word: Some(Token::Name(name)), ..term }
            }
        })
    }

    fn signal(&mut self, name: &str, place: &Range<usize>) -> Option<Term<'a>> {
        let SignalType { kind, states } = (self.lookup)(name)?;
        let index = self.signals.iter().position(|known| known == name).unwrap_or_else(|| {
            self.signals.push(name.to_owned());
            self.signals.len() - 1
        });
        Some(Term { states, ..self.add(Node::Signal(index, None), kind, place.clone()) })
    }

    fn call(&mut self, function: &str, place: Range<usize>) -> Result<Term<'a>, Fault> {
        let argument = self.binary(0)?;
        let end = self.close(")")?;
        let of = argument.node;
        let (node, kind) = match function {
            "rose" => argument.number().map(|()| (Node::Edge(Edge::Rose, of), FLAG))?,
            "fell" => argument.number().map(|()| (Node::Edge(Edge::Fell, of), FLAG))?,
            "changed" => argument.known().map(|()| (Node::Edge(Edge::Changed, of), FLAG))?,
            "ones" => {
                argument.whole().map(|_| (Node::Unary(Unary::Ones, of), Kind::Whole(None)))?
            }
            "signed" => match argument.whole()? {
                Some(width) => (Node::Unary(Unary::Signed(width), of), Kind::Whole(None)),
                None => return Err(argument.fault("this has no width: select its bits")),
            },
            "float" => match argument.whole()? {
                Some(width @ (32 | 64)) => (Node::Unary(Unary::Float(width), of), Kind::Real),
                _ => return Err(argument.fault("a float has 32 or 64 bits")),
            },
            _ => {
                let cause = "the functions are rose, fell, changed, ones, signed and float";
                return Err(Fault::new(place, cause));
            }
        };
        Ok(self.add(node, kind, place.start..end))
    }
}

fn result_kind(symbol: &str, left: &Term<'_>, right: &Term<'_>) -> Result<Kind, Fault> {
    left.known().and(right.known())?;
    if matches!(symbol, "==" | "!=") && (left.kind, right.kind) == (Kind::Text, Kind::Text) {
        return Ok(FLAG);
    }
    left.number().and(right.number())?;
    Ok(match symbol {
        "&" | "|" | "^" => Kind::Whole(left.whole()?.zip(right.whole()?).map(|(a, b)| a.max(b))),
        "<<" | ">>" => left.whole().and(right.whole()).map(|_| Kind::Whole(None))?,
        "+" | "-" | "*" | "/" | "%" if [left.kind, right.kind].contains(&Kind::Real) => Kind::Real,
        "+" | "-" | "*" | "/" | "%" => Kind::Whole(None),
        _ => FLAG,
    })
}
