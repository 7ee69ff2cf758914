//! Splits a line of assembly into tokens.

/// A fault, at a byte offset in the source.
pub(super) struct Fault(pub usize, pub String);

pub(super) type Result<T> = std::result::Result<T, Fault>;

/// A name, a number, a quoted string or one mark of punctuation. Empty at the end of the line.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    /// Its byte offset in the source.
    pub at: usize,
}

impl Token<'_> {
    pub fn fail<T>(self, message: impl Into<String>) -> Result<T> {
        Err(Fault(self.at, message.into()))
    }

    pub fn expected<T>(self, what: &str) -> Result<T> {
        match self.text {
            "" => self.fail(format!("expected {what} before the end of the line")),
            text => self.fail(format!("expected {what}, found `{text}`")),
        }
    }

    pub fn is(self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub fn is_number(self) -> bool {
        starts_number(self.text)
    }
}

fn starts_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$.".contains(c)
}

/// Whether the text can name a label, a parameter or a constant.
pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && !starts_number(text) && text.chars().all(|c| in_word(c) && c != '.')
}

/// The rest of a line.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    rest: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(line: &'a str, at: usize) -> Self {
        Self { rest: line, at }
    }

    pub fn take(&mut self) -> Token<'a> {
        let text = self.rest.trim_start();
        let length = match text.chars().next() {
            None | Some('#' | ';') => 0,
            _ if text.starts_with("//") => 0,
            Some('"') => string_length(text),
            Some(first) if in_word(first) => word_length(text),
            Some(mark) => mark.len_utf8(),
        };
        if length == 0 {
            return Token { text: "", at: self.at };
        }
        let at = self.at + self.rest.len() - text.len();
        (self.rest, self.at) = (&text[length..], at + length);
        Token { text: &text[..length], at }
    }

    /// Takes a token up to its first dot, as the `r1` of `r1.hi`.
    pub fn take_stem(&mut self) -> Token<'a> {
        let before = *self;
        let mut token = self.take();
        if let Some(dot @ 1..) = token.text.find('.').filter(|_| !token.is_number()) {
            token.text = &token.text[..dot];
            *self = Self::new(&before.rest[token.at + dot - before.at..], token.at + dot);
        }
        token
    }

    pub fn peek(&self) -> Token<'a> {
        { *self }.take()
    }

    /// Takes the next token if it is `word`.
    pub fn accept(&mut self, word: &str) -> Option<Token<'a>> {
        self.peek().is(word).then(|| self.take())
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        let token = self.take();
        if token.is(word) { Ok(()) } else { token.expected(&format!("`{word}`")) }
    }

    /// Takes a name, or any text in quotes with JSON's escapes.
    pub fn string(&mut self) -> Result<String> {
        let token = self.take();
        match serde_json::from_str(token.text) {
            Ok(text) => Ok(text),
            _ if is_name(token.text) => Ok(token.text.into()),
            _ => token.expected("a name or a string in quotes"),
        }
    }
}

fn string_length(text: &str) -> usize {
    let mut escaped = true;
    let end = text.find(|c| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    end.map_or(text.len(), |end| end + 1)
}

/// A word runs over dots, and a decimal number over the sign of its exponent.
fn word_length(text: &str) -> usize {
    let run = |text: &str| text.find(|c| !in_word(c)).unwrap_or(text.len());
    let (word, rest) = text.split_at(run(text));
    let decimal = starts_number(word) && !word.contains(['x', 'X']);
    if decimal && word.ends_with(['e', 'E']) && rest.starts_with(['+', '-']) {
        return word.len() + 1 + run(&rest[1..]);
    }
    word.len()
}
