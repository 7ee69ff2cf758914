//! Turns DWARF's descriptions of types into [`Type`]s.

use std::collections::HashMap;

use gimli::{Operation, constants as dw};

use super::dwarf::Entry;
use super::{Member, Symbols, Type};
use crate::MAX_NESTING;

/// The types of one text.
#[derive(Default)]
pub struct Describer<'a> {
    known: HashMap<usize, Type>,
    /// The records whose members are still to be read. They wait, since they may point to each other.
    pending: Vec<(usize, Entry<'a>)>,
}

impl<'a> Describer<'a> {
    /// The type that an entry describes, where none stands for `void`. Its records join `symbols`.
    pub fn describe(&mut self, entry: Option<Entry<'a>>, symbols: &mut Symbols) -> Type {
        let ty = self.nested(entry, symbols, 0);
        while let Some((index, record)) = self.pending.pop() {
            let members = record.children().filter_map(|it| self.member(it, symbols)).collect();
            symbols.records[index] = members;
        }
        ty
    }

    fn nested(&mut self, entry: Option<Entry<'a>>, symbols: &mut Symbols, depth: usize) -> Type {
        let Some(entry) = entry else { return Type::Void };
        if let Some(ty) = self.known.get(&entry.index) {
            return ty.clone();
        } else if depth > MAX_NESTING {
            return Type::Unknown(0);
        }
        let bytes = entry.number(dw::DW_AT_byte_size).unwrap_or(0) as u32;
        let name = || entry.name().unwrap_or("{...}".to_owned()).into();
        let mut inner = || self.nested(entry.ty(), symbols, depth + 1);
        let ty = match entry.tag() {
            dw::DW_TAG_base_type => base(entry, bytes),
            dw::DW_TAG_const_type | dw::DW_TAG_volatile_type | dw::DW_TAG_restrict_type => inner(),
            dw::DW_TAG_typedef => match inner() {
                Type::Record { name: own, bytes, index } if &*own == "{...}" => {
                    Type::Record { name: name(), bytes, index }
                }
                ty => ty,
            },
            dw::DW_TAG_pointer_type => inner().pointer(),
            dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => {
                Type::Reference(inner().into())
            }
            dw::DW_TAG_subroutine_type => Type::Void,
            dw::DW_TAG_array_type if entry.children().count() <= MAX_NESTING => {
                entry.children().rev().fold(inner(), |element, range| {
                    let last = || range.number(dw::DW_AT_upper_bound)?.checked_add(1);
                    let count = range.number(dw::DW_AT_count).or_else(last);
                    Type::Array(element.into(), count.and_then(|it| it.try_into().ok()))
                })
            }
            dw::DW_TAG_enumeration_type if matches!(bytes, 1 | 2 | 4 | 8) => {
                let value =
                    |it: Entry| Some((it.name()?, it.number(dw::DW_AT_const_value)? as i64));
                let values: Vec<_> = entry.children().filter_map(value).collect();
                let base = match inner() {
                    base @ Type::Integer { .. } => base,
                    _ => Type::Integer { bytes, signed: values.iter().any(|it| it.1 < 0) },
                };
                Type::Enumeration { name: name(), base: base.into(), values: values.into() }
            }
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type
                if !entry.has(dw::DW_AT_declaration) =>
            {
                self.pending.push((symbols.records.len(), entry));
                symbols.records.push(Vec::new());
                Type::Record { name: name(), bytes, index: symbols.records.len() - 1 }
            }
            _ => Type::Unknown(bytes),
        };
        if let Some(name) = entry.name().filter(|_| entry.tag() != dw::DW_TAG_base_type) {
            symbols.types.push((name, ty.clone()));
        } else if entry.tag() == dw::DW_TAG_enumeration_type {
            symbols.types.push((String::new(), ty.clone()));
        }
        self.known.insert(entry.index, ty.clone());
        ty
    }

    /// Static members and virtual bases have no fixed place in the record, and are left out.
    fn member(&mut self, entry: Entry<'a>, symbols: &mut Symbols) -> Option<Member> {
        if !matches!(entry.tag(), dw::DW_TAG_member | dw::DW_TAG_inheritance)
            || entry.has(dw::DW_AT_declaration)
        {
            return None;
        }
        let offset = match entry.steps(dw::DW_AT_data_member_location).as_deref() {
            Some(&[Operation::PlusConstant { value }]) => value,
            Some(_) => return None,
            None => entry.number(dw::DW_AT_data_member_location).unwrap_or(0),
        };
        let ty = self.nested(entry.ty(), symbols, 0);
        let bits = entry.number(dw::DW_AT_bit_size);
        // DWARF 2 counts from the top of the unit of storage, and may go beyond that.
        let within = match entry.number(dw::DW_AT_bit_offset) {
            Some(above) => {
                let unit = entry.number(dw::DW_AT_byte_size).unwrap_or(ty.bytes().into());
                unit.wrapping_mul(8).wrapping_sub(above).wrapping_sub(bits?)
            }
            None => entry.number(dw::DW_AT_data_bit_offset).unwrap_or(0),
        };
        let bit_offset = u32::try_from(offset.wrapping_mul(8).wrapping_add(within)).ok()?.into();
        let bits = bits.map(|it| it.clamp(1, 64) as u32);
        Some(Member { name: entry.name(), ty, bit_offset, bits })
    }
}

fn base(entry: Entry, bytes: u32) -> Type {
    let encoding = gimli::DwAte(entry.number(dw::DW_AT_encoding).unwrap_or(0) as u8);
    match (encoding, bytes) {
        (dw::DW_ATE_boolean, 1) => Type::Bool,
        (dw::DW_ATE_float, 2 | 4 | 8) => Type::Float(bytes),
        (dw::DW_ATE_signed | dw::DW_ATE_signed_char, 1 | 2 | 4 | 8) => {
            Type::Integer { bytes, signed: true }
        }
        (dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF, 1 | 2 | 4 | 8) => {
            Type::Integer { bytes, signed: false }
        }
        _ => Type::Unknown(bytes),
    }
}
