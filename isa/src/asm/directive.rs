//! The lines that start with a dot.

use tesla_support::input::hint;

use super::token::{Result, Token, Tokens};
use super::value::Symbol;
use super::{Assembler, Statement};
use crate::config::{MAX_LOCAL_BYTES, MAX_SHARED_BYTES};
use crate::{PARAMETER_BYTES, Parameter, Register, SourceLine};

/// Those that a kernel can have only one of.
const SINGLE: [&str; 4] = [".kernel", ".registers", ".shared", ".local"];
const REPEATABLE: [&str; 7] = [".param", ".equ", ".literal", ".file", ".loc", ".nolines", ".word"];

impl<'a> Assembler<'a> {
    pub(super) fn directive(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let token = tokens.take();
        let name = token.text.to_ascii_lowercase();
        if SINGLE.contains(&&*name) && !self.given.insert(name.clone()) {
            return token.fail(format!("a second `{name}`: a file holds one kernel"));
        }
        let mut up_to = |what, most: usize| {
            self.symbols.integer(tokens, what, 0..=most as i64).map(|value| value as u32)
        };
        match &*name {
            ".kernel" => self.kernel.name = tokens.string()?,
            ".registers" => self.registers = Some(up_to("the count", Register::ZERO.0.into())?),
            ".shared" => self.kernel.shared_bytes = up_to("the size", MAX_SHARED_BYTES)?,
            ".local" => self.kernel.local_bytes = up_to("the size", MAX_LOCAL_BYTES)?,
            ".param" => self.parameter(tokens)?,
            ".equ" => {
                let name = tokens.take();
                tokens.expect(",")?;
                let value = self.symbols.expression(tokens)?;
                self.symbols.define(name, Symbol::Value(value))?;
            }
            ".literal" if !self.code.is_empty() => {
                return token.fail("`.literal` must come before the first instruction");
            }
            ".literal" => loop {
                let start = tokens.peek();
                let bits = self.symbols.expression(tokens)?.bits(start, false)?;
                self.add_literal(start, bits)?;
                if tokens.accept(",").is_none() {
                    break;
                }
            },
            ".file" => self.kernel.files.push(tokens.string()?),
            ".loc" if self.kernel.files.is_empty() => return token.fail("`.loc` needs a `.file`"),
            ".loc" => {
                let last = self.kernel.files.len() as i64 - 1;
                let file = self.symbols.integer(tokens, "the file's index", 0..=last)? as u32;
                tokens.expect(",")?;
                let line = self.symbols.integer(tokens, "the line", 0..=u32::MAX.into())? as u32;
                self.location = SourceLine { file, line };
            }
            ".nolines" => self.no_lines = true,
            ".word" => self.push(token, Statement::Word(word(tokens.take())?))?,
            _ => {
                let hint = hint(&name, SINGLE.iter().chain(&REPEATABLE));
                return token.fail(format!("unknown directive `{}`{hint}", token.text));
            }
        }
        Ok(())
    }

    /// `.param NAME [, BYTES [, OFFSET]]`. A name in quotes is any text, but no operand.
    fn parameter(&mut self, tokens: &mut Tokens) -> Result<()> {
        let (token, name) = (tokens.peek(), tokens.string()?);
        let mut optional = |what| match tokens.accept(",") {
            Some(_) => self.symbols.integer(tokens, what, 0..=PARAMETER_BYTES.into()).map(Some),
            None => Ok(None),
        };
        let bytes = optional("the size")?.map_or(4, |bytes| bytes as u32);
        let offset = optional("the offset")?.map(|offset| offset as u32);
        let parameters = &mut self.kernel.parameters;
        let offset = offset.unwrap_or_else(|| next_offset(parameters, bytes));
        if offset + bytes > PARAMETER_BYTES {
            return token
                .fail(format!("the parameters are over the limit of {PARAMETER_BYTES} bytes"));
        }
        if !token.text.starts_with('"') {
            self.symbols.define(token, Symbol::Parameter(parameters.len()))?;
        }
        parameters.push(Parameter { name, offset, bytes });
        Ok(())
    }
}

/// Where a parameter goes by default: after the last, aligned to its size, but to 4 to 16 bytes.
pub(super) fn next_offset(earlier: &[Parameter], bytes: u32) -> u32 {
    let end = earlier.last().map_or(0, |last| last.offset + last.bytes);
    end.next_multiple_of(1 << bytes.trailing_zeros().clamp(2, 4))
}

fn word(token: Token) -> Result<u64> {
    let text = token.text.to_ascii_lowercase().replace('_', "");
    let word = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    word.map_or_else(|| token.expected("64 bits in hexadecimal"), Ok)
}
