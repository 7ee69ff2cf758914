//! C's `printf`, on arguments as a kernel packs them: each aligned to its own size.

use fish_printf::Arg;
use tesla_isa::CONSTANT_BANK_BYTES;
use tesla_sim::driver::Memory;

use crate::compiler::GENERIC_WINDOWS;

/// The widest field and the highest precision, which bound what one call can print.
const WIDEST: u32 = 1 << 16;

/// The C string at a generic address, if that is in global or constant memory.
pub fn string(memory: &Memory, address: u32) -> Option<Vec<u8>> {
    let start = match address.checked_sub(GENERIC_WINDOWS) {
        None => address,
        Some(offset) if offset < 2 * CONSTANT_BANK_BYTES => Memory::CONSTANT_BASE + offset,
        Some(_) => return None,
    };
    let byte = |at: u32| memory.load_word(at).to_le_bytes()[at as usize % 4];
    Some((start..memory.end()).map(byte).take_while(|&byte| byte != 0).collect())
}

/// Appends what the format at the generic address `format` prints.
pub fn printf(
    memory: &Memory,
    format: u32,
    arguments: &[u8],
    output: &mut Vec<u8>,
) -> Result<(), String> {
    let format = string(memory, format).ok_or(UNREADABLE)?;
    let mut call = Call { memory, format: &format, arguments, used: 0 };
    while let Some(byte) = call.take_if(|_| true) {
        if byte != b'%' || call.take_if(|it| it == b'%').is_some() {
            output.push(byte);
        } else {
            call.convert(output).map_err(|problem| {
                format!("in {:?}, {problem}", String::from_utf8_lossy(&format))
            })?;
        }
    }
    Ok(())
}

const UNREADABLE: &str =
    "a string lies in shared or local memory, which is gone when it is printed";

struct Call<'a> {
    memory: &'a Memory,
    /// What is left of it.
    format: &'a [u8],
    arguments: &'a [u8],
    used: usize,
}

impl Call<'_> {
    fn take_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let (&first, rest) = self.format.split_first().filter(|(first, _)| wanted(**first))?;
        self.format = rest;
        Some(first)
    }

    fn take_any(&mut self, set: &[u8]) -> String {
        std::iter::from_fn(|| self.take_if(|it| set.contains(&it))).map(char::from).collect()
    }

    fn argument(&mut self, bytes: usize) -> Result<u64, String> {
        let start = self.used.next_multiple_of(bytes);
        self.used = start + bytes;
        let field = self
            .arguments
            .get(start..self.used)
            .ok_or("an argument is missing, or there are over 32")?;
        Ok(field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// A width or a precision: 0 if none is written.
    fn count(&mut self) -> Result<i32, String> {
        let count = match self.take_if(|it| it == b'*') {
            Some(_) => self.argument(4)? as i32,
            None => format!("0{}", self.take_any(b"0123456789")).parse().unwrap_or(i32::MAX),
        };
        match count.unsigned_abs() <= WIDEST {
            true => Ok(count),
            false => Err(format!("a width or precision is over {WIDEST}")),
        }
    }

    /// Prints the conversion whose `%` has just been read.
    fn convert(&mut self, output: &mut Vec<u8>) -> Result<(), String> {
        let mut flags = self.take_any(b"-+ #0");
        let width = self.count()?;
        flags.extend((width < 0).then_some('-'));
        let precision = self.take_if(|it| it == b'.').map(|_| self.count()).transpose()?;
        let precision = precision.and_then(|it| usize::try_from(it).ok());
        let bits: u32 = match self.take_any(b"hlLzjt").as_str() {
            "hh" => 8,
            "h" => 16,
            "" => 32,
            _ => 64,
        };
        let conversion = char::from(self.take_if(|_| true).ok_or("the format ends after a `%`")?);
        let width = width.unsigned_abs() as usize;
        let mut pad = |text: &[u8]| {
            let padding = vec![b' '; width.saturating_sub(text.len())];
            let pieces = if flags.contains('-') { [text, &padding] } else { [&padding, text] };
            output.extend(pieces.concat());
            Ok(())
        };
        let value = match conversion {
            'd' | 'i' | 'o' | 'u' | 'x' | 'X' => {
                let (spare, bytes) = (64 - bits, bits.max(32) as usize / 8);
                let high = self.argument(bytes)? << spare;
                match conversion {
                    'd' | 'i' => Arg::SInt(high as i64 >> spare, 64),
                    _ => Arg::UInt(high >> spare),
                }
            }
            'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
                Arg::Float(f64::from_bits(self.argument(8)?))
            }
            'c' => return pad(&[self.argument(4)? as u8]),
            'p' => match self.argument(8)? {
                0 => return pad(b"(nil)"),
                address => return pad(format!("{address:#x}").as_bytes()),
            },
            's' => match self.argument(8)? {
                0 => return pad(b"(null)"),
                address => {
                    let text = string(self.memory, address as u32).ok_or(UNREADABLE)?;
                    return pad(&text[..text.len().min(precision.unwrap_or(usize::MAX))]);
                }
            },
            _ => return Err(format!("`%{conversion}` is no conversion")),
        };
        let width = if width == 0 { String::new() } else { width.to_string() };
        let precision = precision.map(|it| format!(".{it}")).unwrap_or_default();
        let (format, mut text) = (format!("%{flags}{width}{precision}{conversion}"), String::new());
        fish_printf::printf_c_locale(&mut text, format.as_str(), &mut [value])
            .map_err(|_| format!("`{format}` cannot be printed"))?;
        output.extend(text.bytes());
        Ok(())
    }
}
