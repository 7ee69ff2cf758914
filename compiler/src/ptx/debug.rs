//! What a text with `.target debug` holds for a debugger.
//!
//! PTX has no addresses, so the sections get stand-ins: a label is its line in the text, and any
//! other name is [`NAMED`] plus its place in a list.

use std::collections::{BTreeMap, HashMap};

use super::lexer::Token;
use super::parser::Parser;
use super::{Number, Type};
use crate::SHARED_PRAGMA;
use crate::error::Result;

const NAMED: u64 = 1 << 32;

#[derive(Debug, Default)]
pub struct DebugInfo {
    /// The bytes of each section, by its name without the dot.
    sections: HashMap<String, Vec<u8>>,
    pub(super) labels: HashMap<String, u32>,
    names: Vec<String>,
    /// For the line of each `.loc`, whether it names a line and a column of the user's source.
    pub(super) locations: BTreeMap<u32, bool>,
    /// The `.file` numbers that are the user's.
    pub user_files: Vec<u64>,
    /// The name of the element's type for each `extern __shared__` array that [`SHARED_PRAGMA`] tells of.
    pub shared_types: HashMap<String, String>,
}

impl DebugInfo {
    pub fn section(&self, name: &str) -> &[u8] {
        self.sections.get(name).map_or(&[], |it| it)
    }

    /// The variable that an address in a section stands for.
    pub fn name(&self, address: u64) -> Option<&str> {
        Some(self.names.get(address.checked_sub(NAMED)? as usize)?)
    }

    /// Whether the instruction on a line of the text comes from a statement. The code that stores a
    /// function's parameters has no column, and what the compiler has added has no line.
    pub fn is_statement(&self, line: u32) -> bool {
        self.locations.range(..=line).next_back().is_some_and(|it| *it.1)
    }

    fn address(&mut self, name: &str) -> u64 {
        self.labels.get(name).map(|&line| line.into()).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            NAMED + self.names.len() as u64 - 1
        })
    }
}

impl Parser<'_> {
    /// The rest of a `.section`. The program runs without it, so what is not understood is skipped.
    pub fn section(&mut self) -> Result<()> {
        let Token::Dotted(name) = self.token else { return self.skip_past("}") };
        let (mut data, mut width) = (Vec::<u8>::new(), 0);
        // An item may have more tokens, as a name with a dot in it has, or one with an offset.
        let mut is_item_due = false;
        while !matches!(self.token, Token::Mark("}") | Token::End) {
            let (token, is_label) = (self.advance(), self.token == Token::Mark(":"));
            let Some(debug) = &mut self.unit.debug else { continue };
            let value = match token {
                Token::Dotted(word) => match Type::named(word) {
                    Some(ty) => {
                        (width, is_item_due) = (ty.bytes() as usize, true);
                        continue;
                    }
                    // The start of another section.
                    None => 0,
                },
                Token::Number(Number::Integer(value)) => value as u64,
                Token::Name(name) if !is_label => debug.address(name),
                Token::Mark(",") => {
                    is_item_due = true;
                    continue;
                }
                _ => continue,
            };
            if std::mem::take(&mut is_item_due) {
                data.extend(&value.to_le_bytes()[..width]);
            }
        }
        if let Some(debug) = &mut self.unit.debug {
            debug.sections.entry(name.to_owned()).or_default().extend(data);
        }
        self.expect("}")
    }

    /// The rest of a `.pragma` outside any function.
    pub fn module_pragma(&mut self) {
        if let (Token::Text(text), Some(debug)) = (self.token, &mut self.unit.debug)
            && let Some((name, ty)) =
                text.strip_prefix(SHARED_PRAGMA).and_then(|it| it.split_once(' '))
        {
            debug.shared_types.insert(name.to_owned(), ty.to_owned());
        }
        self.skip_pragma();
    }
}
