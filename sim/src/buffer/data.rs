//! Data as the command line describes it.

use std::path::Path;

use tesla_support::input::hint;

use super::data_file;
use super::element::{Element, Number};

/// How data are written.
pub const HELP: &str = "\
DATA is a typed scalar, or a buffer in device memory whose address is passed:
  u32:1000                      a scalar, of u8 to u64, i8 to i64, f32 or f64
  f32x1000                      a buffer of 1000 zeros
  f32x1000:range[=START[,STEP]] 0, 1, 2 and so on
  f32x1000:random[=SEED[,LOW,HIGH]]
  f32:list=1,2,3                with a count, as in f32x1000:list=1, the list repeats
  f32:file=PATH                 numbers as text, or raw bytes if PATH ends in .bin";

const FILLS: [&str; 5] = ["zeros", "range", "random", "list", "file"];

enum Fill {
    Zeros,
    Range {
        start: Number,
        step: Number,
    },
    Random {
        seed: u64,
        low: Number,
        high: Number,
    },
    /// These bytes, again and again.
    Repeat(Vec<u8>),
}

/// Numbers of one type. They are made piece by piece, so a large buffer is never held twice.
pub struct Data {
    /// Their type.
    pub element: Element,
    /// How many there are.
    pub count: u64,
    /// It is passed by value, not by address.
    pub is_scalar: bool,
    fill: Fill,
}

impl Data {
    /// Reads a text of the form that [`HELP`] gives.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (head, tail) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        let (element, count) =
            head.split_once(['x', 'X']).map_or((head, None), |(a, b)| (a, Some(b)));
        let element: Element = element.parse()?;
        let count = count.map(|text| {
            text.parse::<u32>().map_err(|_| format!("`{text}` is no count from 0 to {}", u32::MAX))
        });
        let count = count.transpose()?.map(u64::from);
        let tail = tail.unwrap_or(if count.is_some() { "zeros" } else { "" });
        let (word, rest) = tail.split_once('=').unwrap_or((tail, ""));
        let word = word.to_ascii_lowercase();
        let is_scalar = count.is_none() && !FILLS.contains(&&*word) && rest.is_empty();
        let fill = match &*word {
            _ if is_scalar => Fill::Repeat(list(element, tail)?),
            "zeros" if rest.is_empty() => Fill::Zeros,
            "range" => range(element, rest)?,
            "random" => random(element, rest)?,
            "list" => Fill::Repeat(list(element, rest)?),
            "file" => {
                let read = data_file::read(element, count, Path::new(rest));
                Fill::Repeat(read.map_err(|error| error.to_string())?)
            }
            _ => {
                let (fills, hint) = (FILLS.join(", "), hint(&word, FILLS));
                return Err(format!("`{tail}` is no way to fill a buffer ({fills}){hint}"));
            }
        };
        let given = if let Fill::Repeat(it) = &fill {
            Some((it.len() / element.bytes) as u64)
        } else {
            None
        };
        let count = match (count, given) {
            (Some(count), Some(given)) if given > count || given < count && word == "file" => {
                return Err(format!("the {word} has {given} numbers, but the count is {count}"));
            }
            (Some(count), _) | (None, Some(count)) => count,
            (None, None) => return Err(format!("give a count, as in {element}x1000:{word}")),
        };
        Ok(Self { element, count, is_scalar, fill })
    }

    /// The file that such a text names, if any.
    pub fn file(text: &str) -> Option<&Path> {
        let (word, path) = text.split_once(':')?.1.split_once('=')?;
        word.eq_ignore_ascii_case("file").then_some(Path::new(path))
    }

    /// Their size.
    pub fn bytes(&self) -> u64 {
        self.count * self.element.bytes as u64
    }

    /// Hands each piece to `take`, with its offset in bytes. Zeros are left out.
    pub fn generate(&self, mut take: impl FnMut(u32, &[u8])) -> Result<(), String> {
        const PIECE: u64 = 1 << 14;
        let (element, mut piece) = (self.element, vec![]);
        for first in (0..self.count).step_by(PIECE as usize) {
            piece.clear();
            for index in first..self.count.min(first + PIECE) {
                match &self.fill {
                    Fill::Zeros => return Ok(()),
                    Fill::Repeat(bytes) => {
                        piece.extend(
                            &bytes[index as usize * element.bytes % bytes.len()..][..element.bytes],
                        );
                    }
                    &Fill::Range { start, step } => {
                        element.push(nth(start, step, index), &mut piece)?
                    }
                    &Fill::Random { seed, low, high } => {
                        element.push(between(low, high, split_mix(seed, index)), &mut piece)?;
                    }
                }
            }
            take(first as u32 * element.bytes as u32, &piece);
        }
        Ok(())
    }
}

fn list(element: Element, text: &str) -> Result<Vec<u8>, String> {
    if text.is_empty() {
        return Err(format!("give a value, as in {element}:1 or {element}:list=1,2"));
    }
    let mut bytes = vec![];
    text.split(',').try_for_each(|item| element.push(element.number(item)?, &mut bytes))?;
    Ok(bytes)
}

fn range(element: Element, text: &str) -> Result<Fill, String> {
    let (start, step) =
        text.split_once(',').unwrap_or((if text.is_empty() { "0" } else { text }, "1"));
    Ok(Fill::Range { start: element.number(start)?, step: element.number(step)? })
}

fn random(element: Element, text: &str) -> Result<Fill, String> {
    let parts: Vec<_> = text.split(',').collect();
    let seed = if text.is_empty() { Ok(0) } else { parts[0].parse() };
    let seed = seed.map_err(|_| format!("`{}` is no seed: give a whole number", parts[0]))?;
    let (low, high) = match (&parts[1..], element.range()) {
        ([], Some(range)) => (Number::Integer(*range.start()), Number::Integer(*range.end())),
        ([], None) => (Number::Float(0.0), Number::Float(1.0)),
        ([low, high], _) => (element.number(low)?, element.number(high)?),
        _ => return Err("expected random, random=SEED or random=SEED,LOW,HIGH".into()),
    };
    element.encode(low).and(element.encode(high))?;
    if low <= high { Ok(Fill::Random { seed, low, high }) } else { Err("LOW is above HIGH".into()) }
}

fn nth(start: Number, step: Number, index: u64) -> Number {
    match (start, step) {
        (Number::Integer(start), Number::Integer(step)) => {
            Number::Integer(start.saturating_add(step.saturating_mul(index.into())))
        }
        (Number::Float(start), Number::Float(step)) => Number::Float(start + step * index as f64),
        _ => unreachable!("both have the buffer's type"),
    }
}

/// Integers from `low` to `high` inclusive, or floats in 2^24 steps from `low` up to `high`.
fn between(low: Number, high: Number, random: u64) -> Number {
    match (low, high) {
        (Number::Integer(low), Number::Integer(high)) => {
            Number::Integer(low + ((u128::from(random) * (high - low + 1) as u128) >> 64) as i128)
        }
        (Number::Float(low), Number::Float(high)) => {
            let share = (random >> 40) as f64 / f64::from(1 << 24);
            Number::Float(low * (1.0 - share) + high * share)
        }
        _ => unreachable!("both have the buffer's type"),
    }
}

/// An output of the SplitMix64 generator. A seed's numbers must never change between releases.
fn split_mix(seed: u64, index: u64) -> u64 {
    let state = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mix = |bits: u64, shift: u32, factor: u64| (bits ^ bits >> shift).wrapping_mul(factor);
    mix(mix(mix(state, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1)
}
