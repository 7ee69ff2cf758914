//! Writes values as gdb does.

use tesla_compiler::symbols::Type;

use super::arithmetic::{Number, Scalar};
use super::value::Place;
use super::{Format, Frame, Result, Value};

/// The most numbers that are shown of one value. A run of equal ones counts as [`MAX_REPEATS`].
const MAX_SHOWN: usize = 200;
/// More equal elements in a row are shown once, with their number.
const MAX_REPEATS: usize = 9;
/// The most numbers that are read for one value.
const MAX_READ: usize = 1 << 16;
const MAX_DEPTH: usize = 20;

pub struct Printer<'a> {
    frame: &'a Frame<'a>,
    format: Format,
    shown: usize,
    read: usize,
}

impl<'a> Printer<'a> {
    pub fn new(frame: &'a Frame<'a>, format: Format) -> Self {
        Self { frame, format, shown: 0, read: 0 }
    }

    /// `depth` counts the arrays and records around it.
    pub fn text(&mut self, value: &Value, depth: usize) -> String {
        self.read += 1;
        self.readable(value, depth).unwrap_or_else(|why| format!("<{why}>"))
    }

    fn is_full(&self) -> bool {
        self.shown >= MAX_SHOWN || self.read >= MAX_READ
    }

    fn readable(&mut self, value: &Value, depth: usize) -> Result<String> {
        if let Place::Missing(why) = &value.place {
            return Err(why.clone());
        }
        Ok(match &value.ty {
            Type::Record { .. } | Type::Array(..) if depth == MAX_DEPTH || self.is_full() => {
                "{...}".into()
            }
            Type::Record { .. } => {
                let members = self.frame.members(value).into_iter();
                let members =
                    members.map(|it| format!("{} = {}", it.name, self.text(&it.value, depth + 1)));
                format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
            }
            Type::Array(element, Some(count)) => self.array(value, element, *count, depth),
            Type::Array(_, None) | Type::Unknown(0) | Type::Void | Type::Reference(_) => {
                format!("({}) {:#x}", value.ty, value.address()?)
            }
            Type::Unknown(bytes) => {
                let unit = if bytes % 4 == 0 { 4 } else { 1 };
                let format = std::mem::replace(&mut self.format, Format::Hex);
                let words = self.array(
                    value,
                    &Type::Integer { bytes: unit, signed: false },
                    bytes / unit,
                    depth,
                );
                self.format = format;
                words
            }
            ty => {
                self.shown += 1;
                let bits = self.frame.read(&value.place, ty.bytes())?;
                match (self.format, ty) {
                    (Format::Natural, Type::Pointer(_)) if depth == 0 => {
                        format!("({ty}) {bits:#x}")
                    }
                    (Format::Hex, _) | (_, Type::Pointer(_)) => format!("{bits:#x}"),
                    _ => number(&Scalar::of_bits(ty.clone(), bits)),
                }
            }
        })
    }

    fn array(&mut self, array: &Value, element: &Type, count: u32, depth: usize) -> String {
        // Each different text, and how often it stands in a row.
        let mut runs: Vec<(String, usize)> = Vec::new();
        let mut rest = "";
        for index in 0..u64::from(count) {
            if self.is_full() {
                rest = "...";
                break;
            }
            let before = self.shown;
            let text = self
                .text(&array.part(element.clone(), index * u64::from(element.bytes())), depth + 1);
            match runs.last_mut() {
                Some((last, times)) if *last == text => {
                    *times += 1;
                    if *times > MAX_REPEATS {
                        self.shown = before;
                    }
                }
                // What follows memory that is not there is seldom there either.
                Some((last, _)) if last.starts_with('<') => {
                    rest = "...";
                    break;
                }
                _ => runs.push((text, 1)),
            }
        }
        let run = |(text, times): (String, usize)| match times {
            ..=MAX_REPEATS => vec![text; times].join(", "),
            _ => format!("{text} <repeats {times} times>"),
        };
        format!("{{{}{rest}}}", runs.into_iter().map(run).collect::<Vec<_>>().join(", "))
    }
}

fn number(it: &Scalar) -> String {
    match (&it.ty, it.number) {
        (Type::Bool, Number::Whole(whole @ (0 | 1))) => (whole == 1).to_string(),
        (Type::Integer { bytes: 1, .. }, Number::Whole(whole)) => match whole as u8 {
            byte @ (b' '..=b'~' | b'\n' | b'\t') if byte != b'"' => {
                format!("{whole} '{}'", byte.escape_ascii())
            }
            b'"' => format!("{whole} '\"'"),
            byte => format!("{whole} '\\{byte:03o}'"),
        },
        (Type::Enumeration { values, .. }, Number::Whole(whole)) => {
            let named = values.iter().find(|it| it.1 == whole as i64);
            named.map_or(whole.to_string(), |it| it.0.clone())
        }
        (_, Number::Whole(whole)) => whole.to_string(),
        (Type::Float(4), Number::Real(it)) => real(it, 9),
        (_, Number::Real(it)) => real(it, 17),
    }
}

/// As C's `%g` with so many digits, which tell any two numbers of the type apart.
fn real(it: f64, digits: usize) -> String {
    let scientific = format!("{it:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    match (-4..digits as i32).contains(&exponent) {
        true => trimmed(&format!("{it:.*}", (digits as i32 - 1 - exponent) as usize)),
        false => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}
