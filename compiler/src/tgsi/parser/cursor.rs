//! Reads the words, numbers and signs of one line.

/// A value, or what is wrong with the line.
pub type Parsed<T = ()> = Result<T, String>;

/// The most of a line that a message quotes.
const QUOTED: usize = 24;

/// What is left of a line.
pub struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub fn new(line: &'a str) -> Self {
        Self(line.trim())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn at(&self, text: &str) -> bool {
        self.0.starts_with(text)
    }

    pub fn at_letter(&self) -> bool {
        self.0.starts_with(|it: char| it.is_ascii_alphabetic())
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(match self.0 {
            "" => format!("expected {what} before the end of the line"),
            rest => format!("expected {what} at `{rest:.QUOTED$}`"),
        })
    }

    /// Skips `text` if it comes next.
    pub fn take(&mut self, text: &str) -> bool {
        self.0.strip_prefix(text).map(|rest| self.0 = rest.trim_start()).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Parsed {
        if self.take(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn finish(&self) -> Parsed {
        if self.is_empty() { Ok(()) } else { self.expected("the end of the line") }
    }

    /// The longest run of such characters, which may be empty.
    pub fn run(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let (run, rest) = self.0.split_at(self.0.find(|it| !belongs(it)).unwrap_or(self.0.len()));
        self.0 = rest.trim_start();
        run
    }

    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        match self.run(|it| it.is_ascii_alphanumeric() || it == '_') {
            "" => self.expected(what),
            word => Ok(word),
        }
    }

    /// The meaning of the next word, which is one of the `choices` of a `kind`.
    pub fn choice<T: Copy>(&mut self, kind: &str, choices: &[(&str, T)]) -> Parsed<T> {
        let word = self.word(&format!("the {kind}"))?;
        let found = choices.iter().find(|it| it.0 == word);
        found.map(|it| it.1).ok_or_else(|| unknown(kind, word))
    }

    /// A number below 65,536, as all of TGSI's indices are.
    pub fn number(&mut self) -> Parsed<u32> {
        match self.run(|it| it.is_ascii_digit()) {
            "" => self.expected("a number"),
            digits => match digits.parse::<u16>() {
                Ok(number) => Ok(number.into()),
                Err(_) => Err(format!("{digits:.QUOTED$} is too large")),
            },
        }
    }

    /// A number between two signs, if the first comes next.
    pub fn enclosed(&mut self, open: &str, close: &str) -> Parsed<Option<u32>> {
        if !self.take(open) {
            return Ok(None);
        }
        let number = self.number()?;
        self.expect(close).map(|()| Some(number))
    }

    /// The components after a dot, or all four if there is none.
    pub fn components(&mut self) -> Parsed<Vec<usize>> {
        if !self.take(".") {
            return Ok(vec![0, 1, 2, 3]);
        }
        let letters = self.word("components")?;
        let components: Option<Vec<_>> = letters.chars().map(|it| "xyzw".find(it)).collect();
        let wrong = || format!("`.{letters:.QUOTED$}` is not up to four of x, y, z and w");
        components.filter(|it| it.len() <= 4).ok_or_else(wrong)
    }
}

pub fn unknown(kind: &str, word: &str) -> String {
    format!("the {kind} `{word:.QUOTED$}` is not supported")
}
