//! Text to tokens.

use std::fmt;

use super::Number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    /// A directive or a suffix, without its dot.
    Dotted(&'a str),
    Number(Number),
    /// What stands between the quotes.
    Text(&'a str),
    Mark(&'a str),
    /// Text that is no token, and why. The parser reports it, as it expects none.
    Bad(&'a str, &'static str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(text) | Self::Mark(text) => write!(f, "`{text:.60}`"),
            Self::Dotted(text) => write!(f, "`.{text:.60}`"),
            Self::Number(_) => f.write_str("a number"),
            Self::Text(_) => f.write_str("a string"),
            Self::Bad(text, why) => write!(f, "`{:.60}`, {why}", text.escape_debug().to_string()),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    rest: &'a str,
    /// The line of the last token.
    pub line: u32,
}

const DOUBLE_MARKS: [&str; 8] = ["<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim_start_matches('\u{feff}').trim_end_matches('\0'), line: 1 }
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    /// Where the run of `accepted` characters from `start` ends.
    fn run(&self, start: usize, accepted: impl Fn(char) -> bool) -> usize {
        self.rest[start..].find(|c| !accepted(c)).map_or(self.rest.len(), |end| start + end)
    }

    fn skip_blanks(&mut self) {
        loop {
            // A line of data for a debugger is as good as a comment.
            let bytes = if self.rest.starts_with("//") || self.rest.starts_with("@@DWARF") {
                self.run(0, |c| c != '\n' && c != '\r')
            } else if self.rest.starts_with("/*") {
                self.rest[2..].find("*/").map_or(0, |end| end + 4)
            } else {
                self.run(0, char::is_whitespace)
            };
            if bytes == 0 {
                return;
            }
            let blank = self.take(bytes);
            let ends = blank.matches(['\n', '\r']).count() - blank.matches("\r\n").count();
            self.line += ends as u32;
        }
    }

    pub fn next(&mut self) -> Token<'a> {
        self.skip_blanks();
        let Some(first) = self.rest.chars().next() else { return Token::End };
        let word_follows = self.rest[first.len_utf8()..].starts_with(in_name);
        match first {
            '0'..='9' => self.number(),
            '"' => self.text(),
            '.' if word_follows => {
                let mut end = self.run(1, in_name);
                while self.rest[end..].starts_with("::") {
                    end = self.run(end + 2, in_name);
                }
                Token::Dotted(&self.take(end)[1..])
            }
            _ if in_name(first) || (first == '%' && word_follows) => {
                Token::Name(self.take(self.run(1, in_name)))
            }
            _ if self.rest.starts_with("/*") => Token::Bad(self.take(2), "which is never closed"),
            _ if DOUBLE_MARKS.iter().any(|it| self.rest.starts_with(it)) => {
                Token::Mark(self.take(2))
            }
            _ if first.is_ascii_punctuation() => Token::Mark(self.take(1)),
            _ => Token::Bad(self.take(first.len_utf8()), "which is no character of PTX"),
        }
    }

    fn text(&mut self) -> Token<'a> {
        let mut escaped = false;
        for (at, c) in self.rest.char_indices().skip(1) {
            match c {
                '\n' => break,
                '"' if !escaped => return Token::Text(&self.take(at + 1)[1..at]),
                _ => escaped = c == '\\' && !escaped,
            }
        }
        Token::Bad(self.take(1), "which is never closed")
    }

    fn number(&mut self) -> Token<'a> {
        let mut end = self.run(0, |c| in_name(c) || c == '.');
        let mantissa = self.rest[..end].strip_suffix(['e', 'E']);
        if mantissa.is_some_and(|it| it.chars().all(|c| c.is_ascii_digit() || c == '.'))
            && self.rest[end..].starts_with(['+', '-'])
        {
            end = self.run(end + 1, in_name);
        }
        let text = self.take(end);
        value(text).map_or(Token::Bad(text, "which is no valid number"), Token::Number)
    }
}

fn value(text: &str) -> Option<Number> {
    let integer = |digits: &str, radix| {
        let digits = digits.strip_suffix('U').unwrap_or(digits);
        u64::from_str_radix(digits, radix).ok().map(|value| Number::Integer(value as i64))
    };
    match text.split_at_checked(2) {
        Some(("0f" | "0F", digits)) if digits.len() == 8 => {
            u32::from_str_radix(digits, 16).ok().map(Number::Single)
        }
        Some(("0d" | "0D", digits)) if digits.len() == 16 => {
            u64::from_str_radix(digits, 16).ok().map(|bits| Number::Double(f64::from_bits(bits)))
        }
        Some(("0x" | "0X", digits)) => integer(digits, 16),
        Some(("0b" | "0B", digits)) => integer(digits, 2),
        _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Number::Double),
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

/// The text that a string token stands for.
pub fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let octal = after.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        rest = match (octal, after.strip_prefix(['\\', '"'])) {
            (Some(byte), _) => {
                bytes.push(byte);
                &after[3..]
            }
            (None, Some(rest)) => {
                bytes.push(after.as_bytes()[0]);
                rest
            }
            (None, None) => {
                bytes.push(b'\\');
                after
            }
        };
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}
