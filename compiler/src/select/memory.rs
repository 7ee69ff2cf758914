//! Moves, loads, stores and address conversions.

use tesla_isa::{Atomic, Caching, Modifiers, Op, Space, Width};

use super::operand::{U32, parts};
use super::{Home, Selected, Selector, invalid};
use crate::ir::{self, Access, Builder, Flag, Kind, Long, Value, Word};
use crate::module::Symbol;
use crate::ptx::{self, Instruction, Operand, Type};
use crate::{UpperHalf, window};

/// The most bytes in one access.
const WIDEST: u32 = Width::Quad.bytes();

const POINTER: Type = Type { kind: ptx::Kind::Unsigned, bits: 64 };

/// A place in memory.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    space: Space,
    access: Access,
    /// For a load.
    caching: Caching,
    pub address: Word<'a>,
}

impl<'a> Location<'a> {
    pub fn new(space: Space, address: Word<'a>) -> Self {
        Self { space, access: Access::default(), caching: Caching::Global, address }
    }

    fn modifiers(self, bytes: u32) -> Modifiers {
        let width = Width::ALL[bytes.min(WIDEST).ilog2() as usize];
        Modifiers { space: self.space, width, ..Modifiers::default() }
    }

    fn sources(self, piece: usize) -> Vec<ir::Operand> {
        vec![(self.address + piece as u32 * WIDEST).into(), ir::Operand::TRUE]
    }

    /// The words that hold `lanes` values of type `ty`.
    pub fn load(self, b: &'a Builder, ty: Type, lanes: u32) -> Vec<Word<'a>> {
        let bytes = ty.bytes() * lanes;
        let (signed, caching) = (ty.signed() && bytes < 4, self.caching);
        let modifiers = Modifiers { signed, caching, ..self.modifiers(bytes) };
        let results = b.values(bytes.div_ceil(4) as usize);
        for (piece, results) in results.chunks(4).enumerate() {
            b.emit(Kind::Load(self.access), modifiers, results, &self.sources(piece));
        }
        results.into_iter().map(|it| b.word(it)).collect()
    }

    /// A word of each of `count` matrices, whose rows the warp's threads point to.
    pub fn load_matrices(self, count: u32, transpose: bool) -> Selected<Vec<Value>> {
        let place = match self.space {
            Space::Shared => self,
            _ if self.access.generic => self.within(Space::Shared),
            _ => return invalid("matrices are loaded from shared memory"),
        };
        let access = Access { matrices: true, intent: self.access.intent, ..Access::default() };
        let b = self.address.builder;
        let (modifiers, results) = (place.modifiers(4 * count), b.values(count as usize));
        b.emit(
            Kind::Load(access),
            Modifiers { transpose, ..modifiers },
            &results,
            &place.sources(0),
        );
        Ok(results)
    }

    /// Whether it lies in a space.
    pub fn is_in(self, space: Space) -> Flag<'a> {
        let (b, modifiers) = (self.address.builder, Modifiers { space, ..Modifiers::default() });
        match self.access.generic {
            true => b.test(Kind::InSpace, modifiers, &[self.address.operand]),
            false => b.flag(u32::from(self.space == space)),
        }
    }

    /// The same place, where it is known to lie in a space.
    pub fn within(self, space: Space) -> Self {
        let address =
            if self.access.generic { self.address - space.window() } else { self.address };
        Self { space, address, access: Access { generic: false, ..self.access }, ..self }
    }

    /// The one value that is there now.
    pub fn peek(mut self, ty: Type) -> Long<'a> {
        (self.access.volatile, self.caching) = (true, Caching::Global);
        unpack(&self.load(self.address.builder, ty, 1), 0, ty)
    }

    /// Makes an atomic change with the operands `values`, and gives what was there.
    pub fn change(self, atomic: Atomic, ty: Type, values: &[Long<'a>]) -> Selected<Long<'a>> {
        if !matches!(self.space, Space::Global | Space::Shared) {
            return invalid("atomics work on global or shared memory");
        }
        let b = self.address.builder;
        let (mut sources, results) = (self.sources(0), b.values(ty.bytes() as usize / 4));
        sources.extend(pack(values, ty.bits).iter().map(|word| word.operand));
        let kind = Kind::Atomic(Access { volatile: true, ..self.access });
        b.emit(kind, Modifiers { atomic, ..self.modifiers(ty.bytes()) }, &results, &sources);
        Ok(unpack(&results.into_iter().map(|it| b.word(it)).collect::<Vec<_>>(), 0, ty))
    }

    pub fn store(self, b: &Builder, bytes: u32, words: &[Word]) -> Selected {
        if self.space == Space::Constant {
            return invalid("constant memory and a kernel's parameters are read-only");
        }
        for (piece, words) in words.chunks(4).enumerate() {
            let mut sources = self.sources(piece);
            sources.extend(words.iter().map(|word| word.operand));
            b.emit(Kind::Store(self.access), self.modifiers(bytes), &[], &sources);
        }
        Ok(())
    }
}

/// The value of type `ty` that starts at byte `at` of `words`, extended.
pub fn unpack<'a>(words: &[Word<'a>], at: usize, ty: Type) -> Long<'a> {
    match ty.bits {
        64 => Long { low: words[at / 4], high: words[at / 4 + 1] },
        bits => (words[at / 4] >> (at as u32 % 4 * 8)).extend(ty.signed(), bits).widen(ty.signed()),
    }
}

/// The words that hold `lanes` of `bits` each, one after another.
pub fn pack<'a>(lanes: &[Long<'a>], bits: u32) -> Vec<Word<'a>> {
    let word = |lanes: &[Long<'a>]| {
        let below = |high: Word<'a>, lane: &Long<'a>| (high << bits) | lane.low.extend(false, bits);
        let (top, rest) = (lanes[lanes.len() - 1].low, &lanes[..lanes.len() - 1]);
        rest.iter().rev().fold(top, below)
    };
    match bits {
        64 => lanes.iter().flat_map(|lane| [lane.low, lane.high]).collect(),
        _ => lanes.chunks(32 / bits as usize).map(word).collect(),
    }
}

/// The registers of a vector operand, or the one of a scalar.
pub fn lanes<'i>(it: &Instruction, operand: &'i Operand) -> Selected<&'i [Operand]> {
    let wanted = [("v2", 2), ("v4", 4)].iter().find(|(name, _)| it.has(name)).map_or(1, |it| it.1);
    parts(operand, wanted)
}

impl<'a> Selector<'a, '_> {
    /// The space among the suffixes. The address of a device function's parameter is a local one.
    fn space(&self, it: &Instruction) -> Option<Space> {
        it.suffixes().find_map(|suffix| match suffix.split("::").next()? {
            "param" if self.function.is_kernel => Some(Space::Constant),
            "param" => Some(Space::Local),
            name => Space::ALL.iter().copied().find(|space| space.name() == name),
        })
    }

    pub(super) fn location(&self, it: &Instruction, operand: &Operand) -> Selected<Location<'a>> {
        let Operand::Address(base, offset) = operand else {
            return invalid("an address should stand in square brackets");
        };
        let (space, address) = match **base {
            Operand::Symbol(..) | Operand::Variable(..) => {
                self.address_of(base).map(|(space, address)| (Some(space), address))?
            }
            _ => (self.space(it), self.word(base, U32)?),
        };
        let generic = space.is_none();
        let (space, mut address) = (space.unwrap_or_default(), address + *offset as u32);
        if space == Space::Global && matches!(**base, Operand::Register(_)) {
            let options = self.context.options;
            let pointer = || Ok(self.raw(base, POINTER)? + self.b.long(*offset as u64));
            match options.upper_half {
                UpperHalf::Ignored => {}
                UpperHalf::Checked => address = options.host.narrow(pointer()?),
                UpperHalf::Marked => self.b.effect(Kind::MARK, &[pointer()?.high.into()]),
            }
        }
        let place = self.hinted(it, space, address);
        let intent = self.intent(it, place.access.volatile);
        Ok(Location { access: Access { generic, intent, ..place.access }, ..place })
    }

    /// A place, to be reached as an instruction's suffixes say. The L1 cache is not coherent, so
    /// what must see other SMs' stores passes it by.
    pub(super) fn hinted(&self, it: &Instruction, space: Space, address: Word<'a>) -> Location<'a> {
        let (options, any) = (self.context.options, |all: &[&str]| all.iter().any(|s| it.has(s)));
        let volatile = any(&["volatile", "relaxed", "acquire", "release", "cv"]);
        let has_cache = space == Space::Global && options.config.l1_bytes > 0;
        let caching = if !has_cache || volatile || any(&["cg", "L1::no_allocate"]) {
            Caching::Global
        } else if any(&["cs", "lu", "L1::evict_first"]) {
            Caching::Streaming
        } else if any(&["ca", "nc"]) {
            Caching::All
        } else {
            options.caching
        };
        Location { space, access: Access { volatile, ..Access::default() }, caching, address }
    }

    /// An operand that may be a variable's address. Where upper halves count, that of a variable
    /// which mirrors one of the host's is the host's.
    fn pointer(&self, operand: &Operand, ty: Type) -> Selected<Long<'a>> {
        let (module, options) = (self.context.module, self.context.options);
        if let Operand::Symbol(name, offset) = operand
            && options.upper_half != UpperHalf::Ignored
            && let Some(Symbol::Variable(index)) = module.symbol(self.source, name)
            && module.variables()[index].space == Space::Global
            && let Some(mirror) = options
                .host
                .mirrors
                .iter()
                .find(|it| options.addresses.get(index) == Some(&it.device))
        {
            let address = self.b.long(mirror.host.wrapping_add_signed(*offset));
            if options.upper_half == UpperHalf::Marked {
                self.b.effect(Kind::MARK, &[address.high.into()]);
            }
            return Ok(address);
        }
        self.raw(operand, ty)
    }

    /// If the address is in a parameter that is held in values: those, and the byte offset.
    fn held(
        &self,
        operand: &Operand,
        ty: Type,
        lanes: usize,
    ) -> Selected<Option<(&[Value], usize)>> {
        let Operand::Address(base, outer) = operand else { return Ok(None) };
        let Operand::Variable(index, inner) = **base else { return Ok(None) };
        let Home::Values(values) = &self.homes[index] else { return Ok(None) };
        let size = ty.bytes() as usize;
        match u32::try_from(inner.wrapping_add(*outer)).map(|at| at as usize) {
            Ok(at) if at % size.min(4) == 0 && at + size * lanes <= 4 * values.len() => {
                Ok(Some((values, at)))
            }
            _ => invalid("the access is misaligned or outside the parameter"),
        }
    }

    pub(super) fn load(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (lanes, address) = (lanes(it, &it.operands[0])?, &it.operands[1]);
        let (words, start) = match self.held(address, ty, lanes.len())? {
            Some((values, at)) => (values.iter().map(|&it| self.b.word(it)).collect(), at),
            None => (self.location(it, address)?.load(self.b, ty, lanes.len() as u32), 0),
        };
        if it.has("acquire") {
            self.b.effect(Kind::Machine(Op::Membar), &[]);
        }
        for (index, lane) in lanes.iter().enumerate() {
            self.write_long(lane, unpack(&words, start + index * ty.bytes() as usize, ty))?;
        }
        Ok(())
    }

    pub(super) fn store(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (b, address) = (self.b, &it.operands[0]);
        let lanes = lanes(it, &it.operands[1])?.iter().map(|lane| self.raw(lane, ty));
        let lanes = lanes.collect::<Selected<Vec<_>>>()?;
        let Some((values, start)) = self.held(address, ty, lanes.len())? else {
            if it.has("release") {
                b.effect(Kind::Machine(Op::Membar), &[]);
            }
            let bytes = ty.bytes() * lanes.len() as u32;
            return self.location(it, address)?.store(b, bytes, &pack(&lanes, ty.bits));
        };
        for (index, lane) in lanes.into_iter().enumerate() {
            let at = start + index * ty.bytes() as usize;
            let (shift, value) = (at as u32 % 4 * 8, values[at / 4]);
            let mask = (u32::MAX >> (32 - ty.bits.min(32))) << shift;
            b.assign(value, (b.word(value) & !mask) | ((lane.low << shift) & mask));
            if ty.bits == 64 {
                b.assign(values[at / 4 + 1], lane.high);
            }
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (to, from) = (&it.operands[0], &it.operands[1]);
        let part = |lanes: &[Operand]| match ty.bits.checked_div(lanes.len() as u32) {
            Some(bits @ (8 | 16 | 32)) => Ok(Type { kind: ptx::Kind::Bits, bits }),
            _ => invalid("the vector's parts do not make up the type"),
        };
        let read = |lanes: &[Operand], ty| {
            lanes.iter().map(|lane| self.raw(lane, ty)).collect::<Selected<Vec<_>>>()
        };
        match (to, from) {
            _ if ty.kind == ptx::Kind::Predicate => self.write_flag(to, self.flag(from)?),
            (Operand::Vector(_), Operand::Vector(_)) => {
                let values = read(lanes(it, from)?, ty)?;
                lanes(it, to)?.iter().zip(values).try_for_each(|(to, it)| self.write_long(to, it))
            }
            (Operand::Vector(lanes), _) => {
                let (whole, ty) = (self.raw(from, ty)?, part(lanes)?);
                let lane =
                    |index| unpack(&[whole.low, whole.high], index * ty.bytes() as usize, ty);
                lanes
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, to)| self.write_long(to, lane(index)))
            }
            (_, Operand::Vector(lanes)) => {
                let ty = part(lanes)?;
                let words = pack(&read(lanes, ty)?, ty.bits);
                self.write_long(to, Long { low: words[0], high: words[words.len() - 1] })
            }
            _ => self.write_long(to, self.pointer(from, ty)?),
        }
    }

    pub(super) fn convert_address(&mut self, it: &Instruction, ty: Type) -> Selected {
        let Some(space) = self.space(it) else { return invalid("it names no state space") };
        let Long { low, high } = self.pointer(&it.operands[1], ty)?;
        let low = if it.has("to") {
            low - space.window()
        } else {
            self.b.compute(
                Kind::ToGeneric,
                Modifiers { space, ..Modifiers::default() },
                &[low.into()],
            )
        };
        let high = if space == Space::Global { high } else { self.b.word(0) };
        self.write_long(&it.operands[0], Long { low, high })
    }

    pub(super) fn test_space(&mut self, it: &Instruction, _: Type) -> Selected {
        let Some(space) = self.space(it) else { return invalid("it names no state space") };
        let address = self.word(&it.operands[1], U32)?;
        // mma.h asks before each `ldmatrix`, so there it pays to look for the answer now.
        let is_inside = if self.context.options.config.matrix_loads {
            let access = Access { generic: true, ..Access::default() };
            Location { access, ..Location::new(Space::Global, address) }.is_in(space)
        } else {
            window::contains(space, address)
        };
        self.write_flag(&it.operands[0], is_inside)
    }
}
