//! Gives each generic access its space: by following the address back to where it was
//! made, or else by testing it at run time, which some chips do themselves.

use tesla_isa::{Caching, Config, Modifiers, Op, Space, Width};

use crate::ir::{Access, Builder, Function, Instruction, Kind, Operand};
use crate::window;

/// What a word is, seen as an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// No path has given it a value yet.
    Unset,
    /// A number, or a scaled index.
    Number,
    /// From a kernel's parameters: a number, or a pointer to global memory.
    Parameter,
    Pointer(Space),
    /// Loaded, passed in, or different on different paths.
    Unknown,
    /// Perhaps the difference of two pointers, which would take a third into another space.
    Distance,
}

impl Origin {
    /// Where two paths meet. A number there is a null pointer.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, it) | (it, Self::Unset) => it,
            (Self::Number, it) | (it, Self::Number) => it,
            (Self::Parameter, Self::Pointer(Space::Global))
            | (Self::Pointer(Space::Global), Self::Parameter) => Self::Pointer(Space::Global),
            (Self::Distance, _) | (_, Self::Distance) => Self::Distance,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }

    /// An index does not take a pointer out of its object, and so not out of its space.
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, _) | (_, Self::Unset) => Self::Unset,
            (Self::Distance, _) | (_, Self::Distance) | (Self::Pointer(_), Self::Pointer(_)) => {
                Self::Distance
            }
            (Self::Pointer(space), _) | (_, Self::Pointer(space)) => Self::Pointer(space),
            _ => self.or(other),
        }
    }
}

struct Origins {
    values: Vec<Origin>,
    /// No access follows a null pointer, but a test of its space may meet one.
    minds_null: bool,
}

impl Origins {
    fn of(function: &Function, minds_null: bool) -> Self {
        let mut origins = Self { values: vec![Origin::Unset; function.classes.len()], minds_null };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in &function.blocks {
                let mut merge = |origins: &mut Self, value: usize, origin| {
                    let merged = origins.either(origins.values[value], origin);
                    changed |= std::mem::replace(&mut origins.values[value], merged) != merged;
                };
                for instruction in &block.instructions {
                    let origin = origins.result(instruction);
                    instruction
                        .results
                        .iter()
                        .for_each(|it| merge(&mut origins, it.index(), origin));
                }
                for edge in &block.edges {
                    for (to, &from) in
                        function.blocks[edge.target].parameters.iter().zip(&edge.arguments)
                    {
                        let origin = origins.get(from);
                        merge(&mut origins, to.index(), origin);
                    }
                }
            }
        }
        origins
    }

    fn either(&self, a: Origin, b: Origin) -> Origin {
        match a.or(b) {
            Origin::Pointer(_) if self.minds_null && [a, b].contains(&Origin::Number) => {
                Origin::Unknown
            }
            origin => origin,
        }
    }

    fn get(&self, operand: Operand) -> Origin {
        match operand {
            Operand::Value(value) => self.values[value.index()],
            Operand::Constant(address) if address < tesla_isa::PARAMETER_BYTES => Origin::Parameter,
            Operand::Constant(_) => Origin::Unknown,
            _ => Origin::Number,
        }
    }

    fn result(&self, it: &Instruction) -> Origin {
        let term = |index: usize, negated| match self.get(it.sources[index]) {
            origin @ (Origin::Unset | Origin::Number) => origin,
            _ if negated => Origin::Distance,
            origin => origin,
        };
        let m = it.modifiers;
        match it.kind {
            Kind::ToGeneric => Origin::Pointer(m.space),
            Kind::Machine(Op::Sel) => self.either(term(0, false), term(1, false)),
            Kind::Machine(Op::Iadd | Op::Iaddc) => term(0, m.negate_a).plus(term(1, m.negate_b)),
            Kind::Machine(Op::Xor) if it.sources[1] == u32::MAX.into() => term(0, true),
            // A small mask leaves a number, and a large one only aligns.
            Kind::Machine(Op::And | Op::Or) => match it.sources[1] {
                Operand::Immediate(..0x1_0000) if it.kind == Kind::Machine(Op::And) => {
                    Origin::Number
                }
                Operand::Immediate(_) => term(0, m.negate_a),
                _ => Origin::Unknown,
            },
            Kind::Machine(Op::Shl) if matches!(it.sources[1], Operand::Immediate(..8)) => {
                Origin::Number
            }
            Kind::Multiply => Origin::Number.plus(term(2, false)),
            Kind::Special(_) | Kind::Machine(Op::Ext) => Origin::Number,
            _ => Origin::Unknown,
        }
    }
}

/// `windows` are the spaces, besides global memory, into which an unknown address may point.
pub fn resolve_generic_addresses(function: &mut Function, windows: &[Space], config: &Config) {
    let origins = Origins::of(function, false);
    let has_tests = function.instructions().any(|it| it.kind == Kind::InSpace);
    let certain = has_tests.then(|| Origins::of(function, true));
    Builder::rewrite(function, |b, it| match it.kind {
        Kind::ToGeneric => {
            b.assign(it.results[0], b.word(it.sources[0]) + it.modifiers.space.window());
        }
        Kind::InSpace => {
            let (address, space) = (it.sources[0], it.modifiers.space);
            let is_inside = match certain.as_ref().map(|origins| origins.get(address)) {
                Some(Origin::Pointer(known)) => b.flag(u32::from(known == space)),
                Some(Origin::Parameter) => b.flag(u32::from(space == Space::Global)),
                _ => window::contains(space, b.word(address)),
            };
            b.assign(it.results[0], is_inside);
        }
        kind if kind.access().is_some_and(|access| access.generic) => {
            // What a space does not allow goes to global memory, where its address is a fault.
            let allowed = |space: &Space| match kind {
                Kind::Store(_) => *space != Space::Constant,
                Kind::Atomic(_) => *space == Space::Global || *space == Space::Shared,
                _ => true,
            };
            // A pointer that is only perhaps shared is no reason to refuse a kernel.
            let possible = |space: &Space| match kind {
                Kind::Atomic(_) => {
                    let fits = it.modifiers.width == Width::Word || config.wide_shared_atomics;
                    allowed(space) && config.shared_atomics && fits
                }
                _ => allowed(space),
            };
            let others = windows.iter().copied().filter(possible);
            match origins.get(it.sources[0]) {
                Origin::Pointer(space) if allowed(&space) => b.push(in_space(b, &it, space)),
                Origin::Parameter => b.push(in_space(b, &it, Space::Global)),
                _ if config.generic_addresses && others.clone().next().is_some() => {
                    b.push(left_to_the_chip(&it, others.clone().any(|it| it == Space::Shared)));
                }
                _ => dispatch(b, &it, others),
            }
        }
        _ => b.push(it),
    });
}

fn in_space(b: &Builder, generic: &Instruction, space: Space) -> Instruction {
    let mut it =
        Instruction { modifiers: Modifiers { space, ..generic.modifiers }, ..generic.clone() };
    it.sources[0] = (b.word(it.sources[0]) - space.window()).into();
    if space != Space::Global {
        it.modifiers.caching = Caching::default();
    }
    resolved(it, false)
}

fn left_to_the_chip(generic: &Instruction, may_be_shared: bool) -> Instruction {
    let modifiers = Modifiers { generic: true, ..generic.modifiers };
    resolved(Instruction { modifiers, ..generic.clone() }, may_be_shared)
}

fn resolved(mut it: Instruction, may_be_shared: bool) -> Instruction {
    if let Kind::Load(access) | Kind::Store(access) | Kind::Atomic(access) = &mut it.kind {
        *access = Access { generic: false, may_be_shared, ..*access };
    }
    it
}

/// One guarded access for each space. A load then selects among their results.
fn dispatch(b: &Builder, generic: &Instruction, windows: impl Iterator<Item = Space>) {
    let address = b.word(generic.sources[0]) + generic.offset as u32;
    let mut cases: Vec<_> = windows.map(|it| (it, window::contains(it, address))).collect();
    let elsewhere = cases.iter().fold(b.flag(Operand::TRUE), |none, &(_, inside)| none & !inside);
    cases.insert(0, (Space::Global, elsewhere));
    let mut results: Vec<Operand> = Vec::new();
    for (space, inside) in cases {
        let mut it = in_space(b, generic, space);
        it.sources[1] = inside.into();
        let loaded = b.values(it.results.len());
        b.push(Instruction { results: loaded.clone(), ..it });
        let choose = |(index, new)| match results.get(index) {
            Some(&old) => inside.select(new, old).into(),
            None => Operand::Value(new),
        };
        results = loaded.into_iter().enumerate().map(choose).collect();
    }
    generic.results.iter().zip(results).for_each(|(&to, from)| b.assign(to, from));
}
