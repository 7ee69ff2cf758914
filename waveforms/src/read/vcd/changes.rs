//! The value changes of a VCD file, in the dialects that simulators write.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::words::{Words, quote};
use crate::read::track::DIGITS;
use crate::read::{Form, MAX_WIDTH, Track};

const CUT: &str = "the file ends within a value change";

/// What one code stands for.
pub struct Variable {
    pub declared: Form,
    pub track: Track,
    /// It has had a known value of the declared form.
    conforms: bool,
    /// The texts that it has had in place of such values.
    texts: Faults,
}

impl Variable {
    pub fn new(declared: Form) -> Self {
        Self { declared, track: Track::default(), conforms: false, texts: Faults::default() }
    }

    /// MyHDL declares a `real` for whatever it writes as text.
    pub fn form(&self) -> Form {
        if self.texts.count > 0 && !self.conforms { Form::Text } else { self.declared }
    }

    /// False if it cannot have this value, which starts with the letter of its kind.
    fn change(&mut self, time: u64, value: &[u8], line: u64) -> bool {
        let (letter, rest) = (value[0].to_ascii_lowercase(), &value[1..]);
        let real = || str::from_utf8(rest).ok()?.parse().ok();
        match (letter, self.declared) {
            (b's', form) => {
                self.track.text(time, &unescape(&String::from_utf8_lossy(rest)));
                if form != Form::Text {
                    self.texts.add(line, || cannot_have(value));
                }
            }
            (b'b', Form::Bits(width)) => {
                // PyMTL writes a number as Python does.
                let fits = self.track.bits(time, rest.strip_prefix(b"0b").unwrap_or(rest), width);
                self.conforms |= fits && !is_unknown(rest);
                return fits;
            }
            (b'r', Form::Real) if let Some(real) = real() => {
                self.track.real(time, real);
                self.conforms = true;
            }
            _ => {
                self.track.unknown(time);
                return is_unknown(rest);
            }
        }
        true
    }
}

/// A count of faults, and the first one's line and cause.
#[derive(Clone, Default)]
struct Faults {
    count: u64,
    first: Option<(u64, String)>,
}

impl Faults {
    fn add(&mut self, line: u64, cause: impl FnOnce() -> String) {
        self.count += 1;
        self.first.get_or_insert_with(|| (line, cause()));
    }
}

#[derive(Default)]
pub struct Changes {
    pub codes: FxHashMap<Vec<u8>, usize>,
    pub variables: Vec<Variable>,
    pub times: Vec<u64>,
    faults: Faults,
}

impl Changes {
    /// Reads to the end of the file. After an error, `times` has the steps that are whole.
    pub fn read(&mut self, words: &mut Words) -> Result<(), String> {
        let mut value = vec![];
        while words.next().inspect_err(|_| _ = self.times.pop())? {
            let read = match words.word[0] {
                b'#' => Ok(self.time(words)?),
                b'$' => command(words),
                _ => self.change(words, &mut value),
            };
            read.inspect_err(|_| _ = self.times.pop())?;
        }
        Ok(())
    }

    /// What could not be read, if anything.
    pub fn oddities(&self) -> Option<String> {
        let misplaced = self.variables.iter().filter(|it| it.conforms).map(|it| &it.texts);
        let all = || misplaced.clone().chain([&self.faults]);
        let (line, cause) = all().filter_map(|faults| faults.first.as_ref()).min()?;
        Some(match all().map(|faults| faults.count).sum::<u64>() - 1 {
            0 => format!("line {line}: {cause}"),
            more => format!("line {line}: {cause} (and {more} more that cannot be read)"),
        })
    }

    fn time(&mut self, words: &Words) -> Result<(), String> {
        // Some tools write `#12.0`.
        let digits = str::from_utf8(&words.word[1..]).unwrap_or_default();
        let time = digits.strip_suffix(".0").unwrap_or(digits).parse().ok();
        match (time, self.times.last()) {
            (Some(time), now) if Some(&time) > now => self.times.push(time),
            (Some(time), Some(&now)) if time == now => {}
            _ if words.follower.is_none() => return Err("the file ends within a time".into()),
            (Some(time), Some(now)) => return Err(format!("time goes back from {now} to {time}")),
            _ => return Err(words.unexpected("not a time")),
        }
        Ok(())
    }

    fn change(&mut self, words: &mut Words, value: &mut Vec<u8>) -> Result<(), String> {
        let first = words.word[0].to_ascii_lowercase();
        if b"brs".contains(&first) {
            std::mem::swap(value, &mut words.word);
            self.find_code(words, value)?;
        } else {
            value.clear();
            value.extend([b'b', words.word.remove(0)]);
            if words.word.is_empty() && words.line_goes_on() && DIGITS.contains(&first) {
                words.expect("a value change")?;
            }
        }
        // The last word of a file may be the start of another signal's code.
        let begun = || self.codes.keys().filter(|code| code.starts_with(&words.word)).count();
        let found = self.codes.get(&words.word).copied();
        if words.follower.is_none() && (found.is_none() || begun() > 1) {
            return Err(CUT.into());
        }
        // Values that come before any time are those at time zero.
        if self.times.is_empty() {
            self.times.push(0);
        }
        let (now, line) = (self.times[self.times.len() - 1], words.line);
        match found {
            Some(index) if self.variables[index].change(now, value, line) => {}
            Some(_) => self.faults.add(line, || cannot_have(value)),
            None => self.faults.add(line, || "this changes no signal, and is left out".into()),
        }
        Ok(())
    }

    /// Reads the code that follows a value. MyHDL leaves the blanks in a text as they are.
    fn find_code(&self, words: &mut Words, value: &mut Vec<u8>) -> Result<(), String> {
        words.expect("a value change")?;
        while value[0].eq_ignore_ascii_case(&b's')
            && words.line_goes_on()
            && !self.codes.contains_key(&words.word)
            && value.len() < MAX_WIDTH
        {
            value.push(b' ');
            value.extend(&words.word);
            words.expect("a value change")?;
        }
        Ok(())
    }
}

fn command(words: &mut Words) -> Result<(), String> {
    match &words.word[..] {
        b"$dumpvars" | b"$dumpall" | b"$dumpon" | b"$dumpoff" | b"$end" => {}
        b"$comment" => {
            while words.word != b"$end" {
                words.expect("a comment")?;
            }
        }
        _ => return Err(words.unexpected("not a command that may come here")),
    }
    Ok(())
}

fn is_unknown(digits: &[u8]) -> bool {
    !digits.is_empty() && digits.iter().all(|digit| digit.eq_ignore_ascii_case(&b'x'))
}

fn cannot_have(value: &[u8]) -> String {
    format!("its signal cannot have the value `{}`, which is read as x", quote(&value[1..]))
}

/// Undoes the escapes of C, with which GTKWave's tools and NVC write a text as one word.
fn unescape(mut rest: &str) -> Cow<'_, str> {
    let mut text = String::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let number = |digits: Option<&str>, radix| u8::from_str_radix(digits?, radix).ok();
        let hexadecimal = escaped.strip_prefix('x').and_then(|it| number(it.get(..2), 16));
        let letter = escaped.chars().next().and_then(|letter| "abtnvfr".find(letter));
        let (byte, length) = match (hexadecimal.or(number(escaped.get(..3), 8)), letter) {
            (Some(byte), _) => (byte, 3),
            // These letters are in the order of their codes.
            (None, Some(place)) => (7 + place as u8, 1),
            _ if escaped.starts_with(['\\', '\'', '"', '?']) => (escaped.as_bytes()[0], 1),
            _ => (b'\\', 0),
        };
        text.extend(plain.chars().chain([char::from(byte)]));
        rest = &escaped[length..];
    }
    if text.is_empty() { rest.into() } else { (text + rest).into() }
}
