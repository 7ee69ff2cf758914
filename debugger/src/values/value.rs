//! Values, and how their parts are found and read. Memory is read only when its contents are needed.

use tesla_compiler::symbols::{Location, Member, Type, Variable};
use tesla_isa::Space;

use super::{Error, Frame, Named, Result, fail};

/// The record that `threadIdx` and its like are, which no program's symbols have.
const VECTOR: usize = usize::MAX;
/// The most base classes and anonymous unions that are looked into. Damaged DWARF may have no end of them.
const MAX_BASES: usize = 256;

/// A typed value, or the place of one. It borrows nothing, but holds only while the thread is stopped.
#[derive(Clone, Debug)]
pub struct Value {
    pub(super) ty: Type,
    pub(super) place: Place,
}

#[derive(Clone, Debug)]
pub(super) enum Place {
    Memory(Space, u32),
    /// In no memory: the first 16 bytes.
    Bits(u128),
    /// Why it cannot be read.
    Missing(Error),
}

impl Value {
    /// Its type, which displays as C writes it.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    pub(super) fn of_bits(ty: Type, bits: u64) -> Self {
        Self { ty, place: Place::Bits(bits.into()) }
    }

    pub(super) fn of_bool(it: bool) -> Self {
        Self::of_bits(Type::Bool, it.into())
    }

    pub(super) fn of_vector(name: &str, parts: [u32; 3]) -> Self {
        let bits = parts.iter().rfold(0, |bits, &it| bits << 32 | u128::from(it));
        Self {
            ty: Type::Record { name: name.into(), bytes: 12, index: VECTOR },
            place: Place::Bits(bits),
        }
    }

    /// What lies so many bytes from its start.
    pub(super) fn part(&self, ty: Type, offset: u64) -> Self {
        let place = match self.place {
            Place::Memory(space, address) => {
                match u32::try_from(offset.saturating_add(address.into())) {
                    Ok(address) => Place::Memory(space, address),
                    Err(_) => missing("beyond the end of memory"),
                }
            }
            Place::Bits(bits) => Place::Bits(if offset < 16 { bits >> (8 * offset) } else { 0 }),
            Place::Missing(ref why) => Place::Missing(why.clone()),
        };
        Self { ty, place }
    }

    /// The generic address of what is in memory.
    pub(super) fn address(&self) -> Result<u64> {
        match &self.place {
            Place::Memory(space, address) => Ok(space.window().wrapping_add(*address).into()),
            Place::Bits(_) => fail("the value is not in memory, so it has no address"),
            Place::Missing(why) => Err(why.clone()),
        }
    }
}

fn missing(why: &str) -> Place {
    Place::Missing(Error(why.to_owned()))
}

/// The low bits of a number, with or without their sign.
pub(super) fn extend(bits: u128, width: u32, signed: bool) -> i128 {
    let unused = 128 - width;
    if signed { (bits << unused) as i128 >> unused } else { (bits << unused >> unused) as i128 }
}

pub(super) fn is_signed(ty: &Type) -> bool {
    match ty {
        Type::Integer { signed, .. } => *signed,
        Type::Enumeration { base, .. } => is_signed(base),
        _ => false,
    }
}

impl Frame<'_> {
    pub(super) fn variable(&self, it: &Variable) -> Named {
        let value = Value { ty: it.ty.clone(), place: self.place(&it.location) };
        Named { name: it.name.clone(), value: self.through_reference(value) }
    }

    fn place(&self, location: &Location) -> Place {
        match location {
            Location::Memory(space, address) => Place::Memory(*space, *address),
            Location::Stack(offset) => {
                Place::Memory(Space::Local, self.stack.wrapping_add(*offset))
            }
            Location::Indirect(pointer) => self.target(self.read(&self.place(pointer), 8)),
            Location::Constant(bits) => Place::Bits((*bits).into()),
            Location::OptimisedOut => missing("optimised out"),
            Location::NotYetStored => missing("not yet stored"),
        }
    }

    pub(super) fn follow(&self, pointer: u128) -> Result<(Space, u32)> {
        let hosts = || Error(format!("{pointer:#x} is an address of the host"));
        self.symbols.follow(pointer as u64).ok_or_else(hosts)
    }

    /// Where a pointer leads, if it could be read.
    pub(super) fn target(&self, pointer: Result<u128>) -> Place {
        let found = pointer.and_then(|it| self.follow(it));
        found.map_or_else(Place::Missing, |(space, address)| Place::Memory(space, address))
    }

    fn through_reference(&self, value: Value) -> Value {
        let Type::Reference(target) = &value.ty else { return value };
        Value { ty: Type::clone(target), place: self.target(self.read(&value.place, 8)) }
    }

    /// Up to 16 bytes.
    pub(super) fn read(&self, place: &Place, bytes: u32) -> Result<u128> {
        match *place {
            Place::Memory(space, address) => match self.thread.read(space, address, bytes) {
                Some(data) => Ok(data.iter().rfold(0, |bits, &it| bits << 8 | u128::from(it))),
                None => {
                    let (name, address) = (space.name(), space.window().wrapping_add(address));
                    fail(format!("cannot read {name} memory at {address:#x}"))
                }
            },
            Place::Bits(bits) => Ok(extend(bits, 8 * bytes, false) as u128),
            Place::Missing(ref why) => Err(why.clone()),
        }
    }

    /// A record's members, among which are those of its base classes and anonymous unions.
    pub(super) fn members(&self, value: &Value) -> Vec<Named> {
        let mut all = Vec::new();
        self.add_members(value, &mut all, &mut { MAX_BASES });
        all
    }

    fn add_members(&self, record: &Value, all: &mut Vec<Named>, budget: &mut usize) {
        let Type::Record { index, .. } = record.ty else { return };
        if index == VECTOR {
            let axis = |(name, at): (&str, _)| Named {
                name: name.into(),
                value: record.part(Type::UNSIGNED, at),
            };
            return all.extend([("x", 0), ("y", 4), ("z", 8)].map(axis));
        }
        for member in self.symbols.members(index) {
            let value = self.member(record, member);
            match &member.name {
                Some(name) => all.push(Named { name: name.clone(), value }),
                None if *budget > 0 => {
                    *budget -= 1;
                    self.add_members(&value, all, budget);
                }
                None => {}
            }
        }
    }

    fn member(&self, record: &Value, member: &Member) -> Value {
        let value = record.part(member.ty.clone(), member.bit_offset / 8);
        let Some(width) = member.bits else { return self.through_reference(value) };
        let shift = (member.bit_offset % 8) as u32;
        let place = match self.read(&value.place, (shift + width).div_ceil(8)) {
            Ok(bits) => Place::Bits(extend(bits >> shift, width, is_signed(&value.ty)) as u128),
            Err(why) => Place::Missing(why),
        };
        Value { place, ..value }
    }
}
