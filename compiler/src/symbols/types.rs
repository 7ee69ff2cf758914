//! The types of a program's variables.

use std::fmt;
use std::sync::Arc;

/// A type of C++, without `const` and `volatile`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// `void`, or a function.
    Void,
    /// `bool`
    Bool,
    /// An integer of 1, 2, 4 or 8 bytes. One of a single byte is a character.
    Integer {
        /// Its size.
        bytes: u32,
        /// Whether it has a sign.
        signed: bool,
    },
    /// A floating-point number of 2, 4 or 8 bytes.
    Float(u32),
    /// A generic address, in 8 bytes.
    Pointer(Arc<Type>),
    /// The same, which is followed wherever it is used.
    Reference(Arc<Type>),
    /// The element, and how many there are, if that is known.
    Array(Arc<Type>, Option<u32>),
    /// A structure, class or union.
    Record {
        /// Its name.
        name: Arc<str>,
        /// Its size.
        bytes: u32,
        /// What [`Symbols::members`](super::Symbols::members) takes.
        index: usize,
    },
    /// An enumeration.
    Enumeration {
        /// Its name.
        name: Arc<str>,
        /// The integer that holds it.
        base: Arc<Type>,
        /// Its named values.
        values: Arc<[(String, i64)]>,
    },
    /// So many bytes, of which no more is known.
    Unknown(u32),
}

/// A part of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its name. A base class and an anonymous union have none.
    pub name: Option<String>,
    /// Its type.
    pub ty: Type,
    /// Where it starts in the record, in bits.
    pub bit_offset: u64,
    /// Its width, if it is a bit field.
    pub bits: Option<u32>,
}

impl Type {
    /// `int`
    pub const INT: Self = Self::Integer { bytes: 4, signed: true };
    /// `unsigned int`
    pub const UNSIGNED: Self = Self::Integer { bytes: 4, signed: false };
    /// `long`
    pub const LONG: Self = Self::Integer { bytes: 8, signed: true };

    /// A pointer to it.
    pub fn pointer(self) -> Self {
        Self::Pointer(self.into())
    }

    /// Its size. That of an array of unknown length is 0.
    pub fn bytes(&self) -> u32 {
        match self {
            Self::Void | Self::Bool => 1,
            Self::Integer { bytes, .. } | Self::Record { bytes, .. } => *bytes,
            Self::Float(bytes) | Self::Unknown(bytes) => *bytes,
            Self::Pointer(_) | Self::Reference(_) => 8,
            Self::Array(element, count) => element.bytes().saturating_mul(count.unwrap_or(0)),
            Self::Enumeration { base, .. } => base.bytes(),
        }
    }

    /// The built-in type that these words name, in any order, such as `long unsigned`.
    pub fn built_in(words: &[&str]) -> Option<Self> {
        let is_sign = |word: &&str| matches!(*word, "signed" | "unsigned");
        let mut size: Vec<_> = words.iter().copied().filter(|it| !is_sign(it)).collect();
        size.sort_unstable();
        let bytes = match (&size[..], words.len() - size.len()) {
            (["void"], 0) => return Some(Self::Void),
            (["bool"], 0) => return Some(Self::Bool),
            (["float"], 0) => return Some(Self::Float(4)),
            (["double"], 0) => return Some(Self::Float(8)),
            (["size_t"], 0) => return Self::built_in(&["uint64_t"]),
            (["uint"], 0) => return Some(Self::UNSIGNED),
            ([name], 0) if name.ends_with("_t") => {
                let fixed = name.strip_prefix('u').unwrap_or(name);
                let names = ["int8_t", "int16_t", "int32_t", "int64_t"];
                let bytes = 1 << names.iter().position(|&it| it == fixed)?;
                return Some(Self::Integer { bytes, signed: fixed == *name });
            }
            (["char"], 0 | 1) => 1,
            (["short"] | ["int", "short"], 0 | 1) => 2,
            (["int"], 0 | 1) | ([], 1) => 4,
            (["long"] | ["long", "long"] | ["int", "long"] | ["int", "long", "long"], 0 | 1) => 8,
            _ => return None,
        };
        Some(Self::Integer { bytes, signed: !words.contains(&"unsigned") })
    }

    /// As C declares `inner` to be of this type.
    fn declare(&self, inner: &str) -> String {
        let name = match self {
            Self::Pointer(target) => return target.declare(&format!("*{inner}")),
            Self::Reference(target) => return target.declare(&format!("&{inner}")),
            Self::Array(element, count) => {
                let count = count.map(|it| it.to_string()).unwrap_or_default();
                return element.declare(&match inner.starts_with(['*', '&']) {
                    true => format!("({inner})[{count}]"),
                    false => format!("{inner}[{count}]"),
                });
            }
            Self::Void => "void",
            Self::Bool => "bool",
            Self::Integer { bytes, signed } => {
                let name = ["char", "short", "int", "long"][bytes.ilog2() as usize];
                &format!("{}{name}", if *signed { "" } else { "unsigned " })
            }
            Self::Float(2) => "_Float16",
            Self::Float(4) => "float",
            Self::Float(_) => "double",
            Self::Record { name, .. } | Self::Enumeration { name, .. } => name,
            Self::Unknown(bytes) => &format!("<{bytes} bytes of unknown type>"),
        };
        format!("{name} {inner}").trim_end().to_owned()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.declare(""))
    }
}
