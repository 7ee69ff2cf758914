//! Splits an expression into tokens.

use std::ops::Range;

use num_bigint::{BigInt, BigUint};

use super::Fault;

/// Longer ones come first.
const SYMBOLS: [&str; 25] = [
    "||", "&&", "==", "!=", "<=", ">=", "<<", ">>", "<", ">", "|", "^", "&", "+", "-", "*", "/",
    "%", "!", "~", "(", ")", "[", "]", ":",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    /// A path, with the indices that are part of it and those that may be bit numbers.
    Name(&'a str),
    Whole(BigInt),
    Real(f64),
    Text(&'a str),
    Symbol(&'static str),
    End,
}

/// The tokens with their places. The last is [`Token::End`].
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, Range<usize>)>, Fault> {
    let (mut tokens, mut rest) = (vec![], text.trim_start());
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let fault = |length, cause: String| Fault::new(start..start + length, cause);
        let (token, length) = if first.is_ascii_digit() {
            let word = &rest[..number_length(rest)];
            let token = number(word).ok_or_else(|| format!("`{word}` is not a number"));
            (token.map_err(|cause| fault(word.len(), cause))?, word.len())
        } else if is_letter(first) {
            let length = name_length(rest);
            (Token::Name(&rest[..length]), length)
        } else if first == '"' || first == '`' {
            let Some((inside, _)) = rest[1..].split_once(first) else {
                return Err(fault(1, "this quote is never closed".into()));
            };
            (if first == '"' { Token::Text(inside) } else { Token::Name(inside) }, inside.len() + 2)
        } else if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            (Token::Symbol(symbol), symbol.len())
        } else if first == '=' {
            return Err(fault(1, "write `==` to compare".into()));
        } else {
            return Err(fault(first.len_utf8(), format!("{first:?} has no meaning here")));
        };
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    tokens.push((Token::End, text.len()..text.len()));
    Ok(tokens)
}

fn is_letter(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

fn name_length(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(is_letter);
        let after_index = rest.strip_prefix('[').and_then(|inside| {
            let after = inside.trim_start_matches(|it: char| it.is_ascii_digit());
            after.strip_prefix(']').filter(|_| after.len() < inside.len())
        });
        let after_dot = rest.strip_prefix('.').or(rest.strip_prefix("::"));
        match after_index.or(after_dot.filter(|after| after.starts_with(is_letter))) {
            Some(after) => rest = after,
            None => return text.len() - rest.len(),
        }
    }
}

fn number_length(text: &str) -> usize {
    let word = |text: &str| {
        text.find(|it: char| !is_letter(it) && it != '\'' && it != '.').unwrap_or(text.len())
    };
    let length = word(text);
    // The sign in `1e-3` is part of the number, and that in `0x1e-3` is not.
    let mantissa = text[..length].strip_suffix(['e', 'E']).filter(|it| it.parse::<f64>().is_ok());
    match text[length..].strip_prefix(['-', '+']) {
        Some(exponent) if mantissa.is_some() => length + 1 + word(exponent),
        _ => length,
    }
}

/// A number as Rust or Verilog writes it.
fn number(word: &str) -> Option<Token<'static>> {
    let word = word.to_ascii_lowercase().replace('_', "");
    let whole = |digits: &str, radix| BigUint::parse_bytes(digits.as_bytes(), radix);
    let based = |text: &str| match text.split_at_checked(1)? {
        ("b", digits) => whole(digits, 2),
        ("o", digits) => whole(digits, 8),
        ("d", digits) => whole(digits, 10),
        ("h" | "x", digits) => whole(digits, 16),
        _ => None,
    };
    let value = match word.split_once('\'') {
        Some((width, rest)) => {
            based(rest).filter(|value| width.parse().is_ok_and(|width: u64| value.bits() <= width))
        }
        None => whole(&word, 10).or_else(|| based(word.strip_prefix('0')?)),
    };
    value.map(|value| Token::Whole(value.into())).or_else(|| word.parse().ok().map(Token::Real))
}
