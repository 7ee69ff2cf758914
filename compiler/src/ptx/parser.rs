//! The token cursor, and the directives of a module.

use std::collections::HashMap;

use tesla_isa::SourceLine;

use super::body::RegisterName;
use super::demote::{DEMOTE, demote_doubles};
use super::lexer::{Lexer, Token, unescape};
use super::module_registers::pass_through_calls;
use super::{Linkage, Number, Unit};
use crate::error::{Cause, Error, Result};
use crate::{MAX_NESTING, MAX_PTX_BYTES, Source};

pub struct Parser<'a> {
    name: &'a str,
    lexer: Lexer<'a>,
    pub token: Token<'a>,
    depth: usize,
    pub unit: Unit,
    /// The bytes that its variables' initialisers have filled.
    pub initialised: usize,
    /// The registers that are declared outside any function.
    pub registers: Vec<RegisterName<'a>>,
    /// The version of PTX.
    pub version: f64,
    /// Its target has `map_f64_to_f32`.
    demotes: bool,
    /// Its target is `sm_1x`.
    pub flushes: bool,
    /// For each `.file` number, its index in the unit's files, unless it is not the user's.
    files: HashMap<i64, Option<u32>>,
}

/// Parses one text.
pub fn parse(source: Source) -> Result<Unit> {
    if source.text.len() > MAX_PTX_BYTES {
        let limit = format!("a PTX text may have at most {} MiB", MAX_PTX_BYTES >> 20);
        return Err(Cause::Limit(limit).at(source.name, 1));
    }
    let mut lexer = Lexer::new(source.text);
    let token = lexer.next();
    let unit = Unit { files: vec![source.name.to_owned()], ..Unit::default() };
    let mut parser = Parser {
        name: source.name,
        lexer,
        token,
        depth: 0,
        unit,
        initialised: 0,
        registers: Vec::new(),
        version: 0.0,
        demotes: false,
        flushes: false,
        files: HashMap::new(),
    };
    parser.find_files(source.headers);
    if parser.token != Token::Dotted("version") {
        return Err(parser.expected("`.version`, with which PTX begins"));
    }
    while parser.token != Token::End {
        parser.directive()?;
    }
    pass_through_calls(&mut parser.unit.functions);
    if parser.demotes {
        parser.unit.functions.iter_mut().for_each(demote_doubles);
    }
    Ok(parser.unit)
}

/// Whether a source file is a header of the system's or of ours, with [`Source::headers`].
pub fn is_library(path: &str, headers: Option<&str>) -> bool {
    let mut folders = ["/usr/include/", "/usr/lib/", "bin/../include"].into_iter().chain(headers);
    folders.any(|folder| path.contains(folder))
}

impl<'a> Parser<'a> {
    pub fn line(&self) -> u32 {
        self.lexer.line
    }

    pub fn advance(&mut self) -> Token<'a> {
        std::mem::replace(&mut self.token, self.lexer.next())
    }

    pub fn second(&self) -> Token<'a> {
        self.lexer.clone().next()
    }

    pub fn refuse(&self, cause: Cause, line: u32) -> Error {
        cause.at(self.name, line)
    }

    pub fn invalid(&self, why: impl Into<String>) -> Error {
        self.refuse(Cause::Invalid(why.into()), self.line())
    }

    pub fn expected(&self, what: &str) -> Error {
        self.invalid(format!("expected {what}, found {}", self.token))
    }

    pub fn accept(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        self.accept(Token::Mark(mark))
    }

    pub fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        let Token::Name(name) = self.token else { return Err(self.expected("a name")) };
        self.advance();
        Ok(name)
    }

    /// A literal that counts something.
    pub fn count(&mut self) -> Result<u32> {
        let Token::Number(Number::Integer(value)) = self.token else {
            return Err(self.expected("a whole number"));
        };
        let value = u32::try_from(value).map_err(|_| self.invalid("the number is too large"))?;
        self.advance();
        Ok(value)
    }

    /// Runs `inner` one level deeper, so that no text can overflow the host's stack.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            let limit = format!("brackets and operators may nest at most {MAX_NESTING} deep");
            return Err(self.refuse(Cause::Limit(limit), self.line()));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Items with commas between them, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(self.nested(&mut item)?);
        }
        Ok(items)
    }

    pub fn skip_past(&mut self, mark: &str) -> Result<()> {
        while !self.eat(mark) {
            if self.advance() == Token::End {
                return self.expect(mark);
            }
        }
        Ok(())
    }

    /// Skips the rest of a `.pragma`, whose semicolon nvcc has not always written.
    pub fn skip_pragma(&mut self) {
        while matches!(self.token, Token::Text(_) | Token::Mark(",")) {
            self.advance();
        }
        self.eat(";");
    }

    /// Reads ahead for `.file` directives, which may follow the code that refers to them.
    fn find_files(&mut self, headers: Option<&str>) {
        let mut lexer = self.lexer.clone();
        loop {
            match lexer.next() {
                Token::End => return,
                Token::Dotted("file") => {}
                _ => continue,
            }
            let (Token::Number(Number::Integer(number)), Token::Text(first)) =
                (lexer.next(), lexer.next())
            else {
                continue;
            };
            let path = match lexer.clone().next() {
                Token::Text(second) if second.starts_with('/') => unescape(second),
                Token::Text(second) => format!("{}/{}", unescape(first), unescape(second)),
                _ => unescape(first),
            };
            let index = (!is_library(&path, headers)).then(|| {
                self.unit.files.push(path);
                self.unit.files.len() as u32 - 1
            });
            self.files.insert(number, index);
        }
    }

    /// The rest of a `.loc`: the user's line, if it names one.
    pub fn location(&mut self) -> Result<Option<SourceLine>> {
        let mut place = self.file_line_column()?;
        while self.eat(",") {
            if self.name()? == "inlined_at" {
                place = place.or(self.file_line_column()?);
            } else {
                self.advance();
                if self.eat("+") {
                    self.count()?;
                }
            }
        }
        Ok(place)
    }

    fn file_line_column(&mut self) -> Result<Option<SourceLine>> {
        let (at, file, line, column) = (self.line(), self.count()?, self.count()?, self.count()?);
        let file = self.files.get(&file.into()).copied().flatten();
        if let Some(debug) = &mut self.unit.debug {
            *debug.locations.entry(at).or_default() |= file.is_some() && line != 0 && column != 0;
        }
        Ok(file.filter(|_| line != 0).map(|file| SourceLine { file, line }))
    }

    /// Skips the rest of a `.file`, which `find_files` has read.
    pub fn skip_file(&mut self) -> Result<()> {
        self.count()?;
        while matches!(self.token, Token::Text(_)) {
            self.advance();
        }
        while self.eat(",") {
            self.advance();
        }
        Ok(())
    }

    fn directive(&mut self) -> Result<()> {
        let Token::Dotted(directive) = self.token else { return Err(self.expected("a directive")) };
        let linkage = self.linkage();
        match self.token {
            Token::Dotted("entry" | "func") => self.function(linkage),
            Token::Dotted("global" | "const" | "shared" | "local" | "tex" | "surf") => {
                let variables = self.variables(linkage)?;
                self.unit.variables.extend(variables);
                Ok(())
            }
            _ if linkage != Linkage::Private => Err(self.expected("a function or a variable")),
            Token::Dotted("reg") => {
                let registers = self.register_names()?;
                self.registers.extend(registers);
                Ok(())
            }
            _ => self.note(directive),
        }
    }

    /// The directive before a definition that says who may use it, if there is one.
    pub fn linkage(&mut self) -> Linkage {
        let linkage = match self.token {
            Token::Dotted("visible") => Linkage::Visible,
            Token::Dotted("weak" | "common") => Linkage::Weak,
            Token::Dotted("extern") => Linkage::External,
            _ => return Linkage::Private,
        };
        self.advance();
        linkage
    }

    /// A directive that defines no code or data.
    fn note(&mut self, directive: &str) -> Result<()> {
        let unknown = self.expected("a directive of a module");
        self.advance();
        match directive {
            "version" => {
                let Token::Number(Number::Double(version)) = self.token else {
                    return Err(self.expected("a version"));
                };
                self.version = version;
                self.advance();
            }
            "address_size" => drop(self.count()?),
            "target" => loop {
                let target = self.name()?;
                self.demotes |= target == DEMOTE;
                if target == "debug" {
                    let users = self.files.iter().filter(|it| it.1.is_some());
                    self.unit.debug.get_or_insert_default().user_files =
                        users.map(|it| *it.0 as u64).collect();
                }
                self.flushes |= matches!(target, "sm_10" | "sm_11" | "sm_12" | "sm_13");
                if !self.eat(",") {
                    break;
                }
            },
            "file" => self.skip_file()?,
            "loc" => drop(self.location()?),
            "section" => self.section()?,
            "pragma" => self.module_pragma(),
            "alias" => {
                let alias = self.name()?.to_owned();
                self.expect(",")?;
                let function = self.name()?.to_owned();
                self.unit.aliases.push((alias, function));
                self.expect(";")?;
            }
            _ => return Err(unknown),
        }
        Ok(())
    }
}
