//! C's `printf`, on arguments as a kernel packs them: each aligned to its own size.

use std::ffi::{CString, c_char, c_int};

use tesla_compiler::{GENERIC_WINDOWS, HostPointers};
use tesla_isa::CONSTANT_BANK_BYTES;
use tesla_sim::driver::Memory;

/// The widest field and the highest precision, which bound what one call can print.
const WIDEST: u32 = 1 << 16;

/// Where a kernel's strings are.
#[derive(Clone, Copy)]
pub struct Strings<'a> {
    pub memory: &'a Memory,
    pub host: &'a HostPointers,
}

impl Strings<'_> {
    /// The C string at a generic address, if that is in global or constant memory.
    pub fn at(self, pointer: u64) -> Result<Vec<u8>, &'static str> {
        let address =
            self.host.device_address(pointer).ok_or("a string lies in the host's memory")?;
        let start = match address.checked_sub(GENERIC_WINDOWS) {
            None => address,
            Some(offset) if offset < 2 * CONSTANT_BANK_BYTES => Memory::CONSTANT_BASE + offset,
            Some(_) => {
                return Err(
                    "a string lies in shared or local memory, which is gone when it is printed",
                );
            }
        };
        let byte = |at: u32| self.memory.load_word(at).to_le_bytes()[at as usize % 4];
        Ok((start..GENERIC_WINDOWS).map(byte).take_while(|&byte| byte != 0).collect())
    }
}

/// Appends what the format at the generic address `format` prints.
pub fn printf(
    strings: Strings,
    format: u64,
    arguments: &[u8],
    output: &mut Vec<u8>,
) -> Result<(), String> {
    let format = strings.at(format)?;
    let mut call = Call { strings, format: &format, arguments, used: 0 };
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

struct Call<'a> {
    strings: Strings<'a>,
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
        let flags = self.take_any(b"-+ #0'");
        let width = self.count()?;
        let precision = self.take_if(|it| it == b'.').map(|_| self.count()).transpose()?;
        let length = self.take_any(b"hlLqzjt");
        let conversion = char::from(self.take_if(|_| true).ok_or("the format ends after a `%`")?);
        let is_long = length.contains(|it| it != 'h');
        let (length, value) = match conversion {
            'd' | 'i' | 'o' | 'u' | 'x' | 'X' if is_long => ("ll", Value::Long(self.argument(8)?)),
            'd' | 'i' | 'o' | 'u' | 'x' | 'X' => {
                (&length[..length.len().min(2)], Value::Int(self.argument(4)? as c_int))
            }
            // A kernel's long double is a double.
            'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
                ("", Value::Double(f64::from_bits(self.argument(8)?)))
            }
            'c' => ("", Value::Int(self.argument(4)? as c_int)),
            'p' => ("", Value::Pointer(self.argument(8)?)),
            's' if is_long => return Err("wide strings cannot be printed".into()),
            's' => match self.argument(8)? {
                0 => ("", Value::Pointer(0)),
                address => {
                    let text = CString::new(self.strings.at(address)?);
                    ("", Value::Text(text.expect("it ends at its first zero")))
                }
            },
            _ => return Err(format!("`%{conversion}` is no conversion")),
        };
        let format = CString::new(format!("%{flags}*.*{length}{conversion}"));
        // A negative precision counts as none.
        output.extend(value.print(
            &format.expect("it has no zero"),
            width,
            precision.unwrap_or(-1),
        ));
        Ok(())
    }
}

/// An argument, as C passes it.
enum Value {
    Int(c_int),
    Long(u64),
    Double(f64),
    /// For `%p`, or a null one for `%s`. Neither is followed.
    Pointer(u64),
    Text(CString),
}

impl Value {
    /// What the C library prints. `format` is one conversion that suits the value, with `*.*`.
    #[expect(unsafe_code, reason = "only the host's own printf is sure to print as the host does")]
    fn print(&self, format: &CString, width: c_int, precision: c_int) -> Vec<u8> {
        let print = |buffer: &mut [u8]| {
            let (to, room) = (buffer.as_mut_ptr().cast::<c_char>(), buffer.len());
            let format = format.as_ptr();
            // SAFETY: at most `room` bytes are written, and the arguments are those of the format.
            let length = unsafe {
                match self {
                    Self::Int(it) => libc::snprintf(to, room, format, width, precision, *it),
                    Self::Long(it) | Self::Pointer(it) => {
                        libc::snprintf(to, room, format, width, precision, *it)
                    }
                    Self::Double(it) => libc::snprintf(to, room, format, width, precision, *it),
                    Self::Text(it) => {
                        libc::snprintf(to, room, format, width, precision, it.as_ptr())
                    }
                }
            };
            length.max(0) as usize
        };
        let mut text = vec![0; print(&mut []) + 1];
        let length = print(&mut text);
        text.truncate(length);
        text
    }
}
