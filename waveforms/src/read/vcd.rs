//! Finds how far a VCD file is whole.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};

use rustc_hash::FxHashMap;

use super::excerpt::Excerpt;
use super::value::printable;
use super::{MAX_DEPTH, MAX_WIDTH, Whole, too_deep};

/// Verilog's four states, and VHDL's others.
const DIGITS: &[u8] = b"01xzXZuwlhUWLH-";

/// The offset of the first command, if the file starts like a VCD.
pub fn start(head: &[u8]) -> Option<u64> {
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    text.trim_ascii_start().starts_with(b"$").then_some((head.len() - text.len()) as u64)
}

pub fn whole_part(mut file: File, start: u64) -> Result<Whole, String> {
    file.seek(SeekFrom::Start(start)).map_err(unreadable)?;
    let input = BufReader::with_capacity(1 << 16, file);
    let mut scan = Scan { input, word: vec![], offset: start, line: 1, closed: true };
    let variables = scan.definitions().map_err(|cause| scan.locate(&cause))?;
    let definitions_end = scan.offset;
    let mut end = definitions_end;
    let damage = scan.changes(&variables, &mut end).err().map(|cause| scan.locate(&cause));
    let file = Box::new(scan.input.into_inner());
    Ok(Whole { contents: Excerpt::new(file, start..end, Some(definitions_end)), damage })
}

fn unreadable(error: io::Error) -> String {
    format!("cannot read it: {error}")
}

/// What a variable's changes have to look like.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Bits(usize),
    Real,
    Text,
}

type Variables = FxHashMap<Vec<u8>, Form>;

struct Scan {
    input: BufReader<File>,
    /// The word that was read last.
    word: Vec<u8>,
    /// The offset of its end.
    offset: u64,
    line: u64,
    /// Whether white space follows it, so that it is surely whole.
    closed: bool,
}

impl Scan {
    /// Reads a word. False at the end of the file.
    fn next(&mut self) -> Result<bool, String> {
        self.word.clear();
        let mut line = self.line;
        loop {
            let buffer = self.input.fill_buf().map_err(unreadable)?;
            let rest = if self.word.is_empty() { buffer.trim_ascii_start() } else { buffer };
            let skipped = buffer.len() - rest.len();
            line += buffer[..skipped].iter().filter(|byte| **byte == b'\n').count() as u64;
            let length = rest.iter().position(u8::is_ascii_whitespace);
            let (closed, at_end) = (length.is_some(), buffer.is_empty());
            let length = length.unwrap_or(rest.len());
            self.word.extend_from_slice(&rest[..length]);
            self.input.consume(skipped + length);
            self.offset += (skipped + length) as u64;
            if !self.word.is_empty() {
                (self.line, self.closed) = (line, closed);
            }
            if self.word.len() > 2 * MAX_WIDTH {
                return Err("a word is too long for any value".into());
            } else if closed || at_end {
                return Ok(!self.word.is_empty());
            }
        }
    }

    fn expect(&mut self, within: &str) -> Result<(), String> {
        if self.next()? { Ok(()) } else { Err(format!("the file ends within {within}")) }
    }

    fn locate(&self, cause: &str) -> String {
        format!("line {}: {cause}", self.line)
    }

    fn unexpected(&self, what: &str) -> String {
        format!("`{:.40}` is {what}", printable(&String::from_utf8_lossy(&self.word)))
    }

    fn definitions(&mut self) -> Result<Variables, String> {
        let (mut variables, mut depth) = (Variables::default(), 0);
        loop {
            self.expect("its definitions")?;
            if !self.word.starts_with(b"$") {
                return Err(self.unexpected("not a command"));
            }
            let (command, mut words) = (self.word.clone(), vec![]);
            self.expect("its definitions")?;
            while self.word != b"$end" {
                let glued = self.word.ends_with(b"$end") && command != b"$var";
                if glued {
                    break;
                } else if words.len() < 4 {
                    words.push(self.word.clone());
                }
                self.expect("its definitions")?;
            }
            match &command[..] {
                b"$enddefinitions" => return Ok(variables),
                b"$scope" if depth == MAX_DEPTH => return Err(too_deep()),
                b"$scope" => depth += 1,
                b"$upscope" => depth = depth.checked_sub(1).ok_or("no scope is open")?,
                b"$var" => declare(&words, &mut variables)?,
                _ => {}
            }
        }
    }

    /// Checks the value changes, and keeps `end` after the last time step that is whole.
    fn changes(&mut self, variables: &Variables, end: &mut u64) -> Result<(), String> {
        const CUT: &str = "the file ends within a value change";
        let (mut now, mut value) = (0, vec![]);
        while self.next()? {
            match self.word[0] {
                b'#' => {
                    *end = self.offset - self.word.len() as u64;
                    now = match time(&self.word[1..]) {
                        Some(time) if time >= now => time,
                        _ if !self.closed => return Err("the file ends within a time".into()),
                        Some(time) => return Err(format!("time goes back from {now} to {time}")),
                        None => return Err(self.unexpected("not a time")),
                    };
                    continue;
                }
                b'$' => {
                    self.command()?;
                    continue;
                }
                b'b' | b'B' | b'r' | b'R' | b's' | b'S' => {
                    std::mem::swap(&mut value, &mut self.word);
                    self.expect("a value change")?;
                }
                digit if DIGITS.contains(&digit) => {
                    value.clear();
                    value.extend([b'b', self.word.remove(0)]);
                }
                _ => return Err(self.unexpected("not a value change")),
            }
            // The last word of a file may be the start of another signal's code.
            if !self.closed && variables.keys().filter(|it| it.starts_with(&self.word)).count() > 1
            {
                return Err(CUT.into());
            }
            match variables.get(&self.word) {
                Some(form) if fits(&value, *form) => {}
                Some(_) => return Err(self.unexpected("a signal that cannot have this value")),
                None if !self.closed => return Err(CUT.into()),
                None => return Err(self.unexpected("the code of no signal")),
            }
        }
        *end = self.offset;
        Ok(())
    }

    fn command(&mut self) -> Result<(), String> {
        match &self.word[..] {
            b"$dumpvars" | b"$dumpall" | b"$dumpon" | b"$dumpoff" | b"$end" => {}
            b"$comment" => {
                while self.word != b"$end" {
                    self.expect("a comment")?;
                }
            }
            _ => return Err(self.unexpected("not a command that may come here")),
        }
        Ok(())
    }
}

fn declare(words: &[Vec<u8>], variables: &mut Variables) -> Result<(), String> {
    let [kind, width, code, _name] = words else {
        return Err("`$var` needs a type, a width, a code and a name".into());
    };
    let width = str::from_utf8(width).ok().and_then(|width| width.parse().ok());
    let width = width.filter(|width| *width <= MAX_WIDTH);
    let form = match &kind[..] {
        b"string" => Form::Text,
        b"real" | b"realtime" | b"shortreal" | b"real_parameter" => Form::Real,
        _ => Form::Bits(width.ok_or_else(|| format!("a width is a number up to {MAX_WIDTH}"))?),
    };
    match variables.insert(code.clone(), form) {
        Some(earlier) if earlier != form => Err("this code is that of an unlike signal".into()),
        _ => Ok(()),
    }
}

fn time(digits: &[u8]) -> Option<u64> {
    let digits = str::from_utf8(digits).ok()?;
    // Some tools write `#12.0`.
    digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
}

fn fits(value: &[u8], form: Form) -> bool {
    let (letter, rest) = (value[0].to_ascii_lowercase(), &value[1..]);
    match form {
        Form::Bits(width) => {
            // A short value is extended, which only Verilog's own states allow.
            let extends = || rest.first().is_some_and(|first| DIGITS[..6].contains(first));
            let length_fits = rest.len() == width || rest.len() <= width.max(1) && extends();
            let is_digit = |digit: &u8| digit | 1 == b'1' || DIGITS.contains(digit);
            letter == b'b' && length_fits && rest.iter().all(is_digit)
        }
        Form::Real => {
            letter == b'r' && str::from_utf8(rest).is_ok_and(|it| it.parse::<f64>().is_ok())
        }
        Form::Text => letter == b's' && str::from_utf8(rest).is_ok(),
    }
}
