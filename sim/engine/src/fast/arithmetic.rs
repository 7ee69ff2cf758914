//! The netlist's operations on words of any width, in terms of limbs.

use tesla_export::netlist::{Binary, Reduce};

use super::graph::{Graph, Id, ONES, ZERO};
use super::vector::{LIMB_BITS, Opcode, Vector};
use super::word::{Word, limb_spans, low_bits};

/// How many bits of a shift's amount move bits within a limb.
const FINE_BITS: usize = LIMB_BITS.ilog2() as usize;

pub fn not(graph: &mut Graph, a: &Word) -> Word {
    let width = a.width();
    let bits = |(_, bits)| if width == 1 { !0 } else { low_bits(bits) };
    let limbs = a.limbs(graph).into_iter().zip(limb_spans(width).map(bits));
    Word::of(&limbs.map(|(a, bits)| graph.with(Opcode::Xor, a, bits)).collect::<Vec<_>>(), width)
}

pub fn mux(graph: &mut Graph, select: &Word, then: &Word, otherwise: &Word) -> Word {
    let select = select.mask(graph);
    limbwise(graph, then, otherwise, |graph, a, b| graph.mux(select, a, b))
}

pub fn reduce(graph: &mut Graph, kind: Reduce, a: &Word) -> Word {
    let mask = match kind {
        Reduce::Any => any(graph, a),
        Reduce::All => {
            let all = Word::of(&vec![ONES; a.width().div_ceil(LIMB_BITS)], a.width());
            equal(graph, a, &all)
        }
        Reduce::Parity => {
            let limbs = a.numbers(graph).into_iter();
            let folded = limbs.fold(ZERO, |sum, limb| graph.binary(Opcode::Xor, sum, limb));
            [8, 4, 2, 1].into_iter().fold(folded, |sum, by| {
                let upper = graph.unary(Opcode::Shr(by), sum);
                graph.binary(Opcode::Xor, sum, upper)
            })
        }
    };
    Word::of(&[mask], 1)
}

pub fn binary(graph: &mut Graph, kind: Binary, a: &Word, b: &Word) -> Word {
    let bitwise =
        |graph: &mut Graph, opcode| limbwise(graph, a, b, |g, a, b| g.binary(opcode, a, b));
    let numeric = |graph: &mut Graph, width, op: fn(&mut Graph, &[Id], &[Id]) -> Vec<Id>| {
        let (a, b) = (a.numbers(graph), b.numbers(graph));
        Word::of(&op(graph, &a, &b), width)
    };
    match kind {
        Binary::And => bitwise(graph, Opcode::And),
        Binary::Or => bitwise(graph, Opcode::Or),
        Binary::Xor => bitwise(graph, Opcode::Xor),
        Binary::Add => numeric(graph, a.width(), add),
        Binary::Sub => numeric(graph, a.width(), subtract),
        Binary::Mul => numeric(graph, a.width() + b.width(), multiply),
        Binary::Shl => shift(graph, a, b, true),
        Binary::Shr => shift(graph, a, b, false),
        Binary::Eq => Word::of(&[equal(graph, a, b)], 1),
        Binary::Lt => Word::of(&[less(graph, a, b, false)], 1),
        Binary::LtSigned => Word::of(&[less(graph, a, b, true)], 1),
    }
}

fn limbwise(graph: &mut Graph, a: &Word, b: &Word, op: impl Fn(&mut Graph, Id, Id) -> Id) -> Word {
    let pairs = a.limbs(graph).into_iter().zip(b.limbs(graph));
    Word::of(&pairs.map(|(a, b)| op(graph, a, b)).collect::<Vec<_>>(), a.width())
}

/// Bits are tested where they are, without packing them first.
fn any(graph: &mut Graph, a: &Word) -> Id {
    let (mut masks, mut numbers) = (ZERO, ZERO);
    for segment in &a.0 {
        if graph.is_mask(segment.limb) {
            masks = graph.or(masks, segment.limb);
        } else {
            let field = graph.with(
                Opcode::And,
                segment.limb,
                low_bits(segment.width.into()) << segment.low,
            );
            numbers = graph.or(numbers, field);
        }
    }
    let none = graph.binary(Opcode::Equal, numbers, ZERO);
    let some = graph.not(none);
    graph.or(masks, some)
}

fn equal(graph: &mut Graph, a: &Word, b: &Word) -> Id {
    if a.width() == 1 {
        let (a, b) = (a.mask(graph), b.mask(graph));
        let differ = graph.binary(Opcode::Xor, a, b);
        return graph.not(differ);
    }
    let pairs = a.numbers(graph).into_iter().zip(b.numbers(graph));
    pairs.fold(ONES, |all, (a, b)| {
        let same = graph.binary(Opcode::Equal, a, b);
        graph.and(all, same)
    })
}

/// The mask of `a < b`, for unsigned limbs.
fn below(graph: &mut Graph, a: Id, b: Id) -> Id {
    if b == ZERO {
        return ZERO;
    }
    if (graph.ones(a) | graph.ones(b)) >> 15 == 0 {
        return graph.binary(Opcode::Greater, b, a);
    }
    if graph.is_rich {
        return graph.binary(Opcode::Below, a, b);
    }
    let larger = graph.binary(Opcode::Max, a, b);
    let at_least = graph.binary(Opcode::Equal, larger, a);
    graph.not(at_least)
}

fn less(graph: &mut Graph, a: &Word, b: &Word, signed: bool) -> Id {
    let sign = u16::from(signed) << ((a.width() - 1) % LIMB_BITS);
    let [a, b] = [a, b].map(|word| {
        let mut limbs = word.numbers(graph);
        let top = limbs.len() - 1;
        limbs[top] = graph.with(Opcode::Xor, limbs[top], sign);
        limbs
    });
    let lowest = below(graph, a[0], b[0]);
    a.into_iter().zip(b).skip(1).fold(lowest, |lower, (a, b)| {
        let (tie, here) = (graph.binary(Opcode::Equal, a, b), below(graph, a, b));
        graph.mux(tie, lower, here)
    })
}

/// Carries are masks, so subtracting one adds 1. Nothing uses the last, so it is never computed.
fn add(graph: &mut Graph, a: &[Id], b: &[Id]) -> Vec<Id> {
    let mut carry = ZERO;
    let limb = |(&a, &b): (&Id, &Id)| {
        let partial = graph.binary(Opcode::Add, a, b);
        let sum = graph.binary(Opcode::Sub, partial, carry);
        let fits = graph.ones(a).checked_add(graph.ones(b)).is_some();
        let generated = if fits { ZERO } else { below(graph, partial, a) };
        let full = graph.binary(Opcode::Equal, partial, ONES);
        let passed = graph.and(full, carry);
        carry = graph.or(generated, passed);
        sum
    };
    a.iter().zip(b).map(limb).collect()
}

fn subtract(graph: &mut Graph, a: &[Id], b: &[Id]) -> Vec<Id> {
    let mut borrow = ZERO;
    let limb = |(&a, &b): (&Id, &Id)| {
        let partial = graph.binary(Opcode::Sub, a, b);
        let difference = graph.binary(Opcode::Add, partial, borrow);
        let (tie, generated) = (graph.binary(Opcode::Equal, a, b), below(graph, a, b));
        let passed = graph.and(tie, borrow);
        borrow = graph.or(generated, passed);
        difference
    };
    a.iter().zip(b).map(limb).collect()
}

fn multiply(graph: &mut Graph, a: &[Id], b: &[Id]) -> Vec<Id> {
    let mut product = vec![ZERO; a.len() + b.len()];
    for (i, &a) in a.iter().enumerate() {
        for (opcode, place) in [(Opcode::MulLow, i), (Opcode::MulHigh, i + 1)] {
            let mut row = vec![ZERO; product.len()];
            for (limb, &b) in row[place..].iter_mut().zip(b) {
                *limb = graph.binary(opcode, a, b);
            }
            product = add(graph, &product, &row);
        }
    }
    product
}

/// Whole limbs move through muxes, and then the bits within them.
fn shift(graph: &mut Graph, a: &Word, amount: &Word, left: bool) -> Word {
    let mut limbs = a.numbers(graph);
    let [inwards, outwards] =
        if left { [Opcode::ShlBy, Opcode::ShrBy] } else { [Opcode::ShrBy, Opcode::ShlBy] };
    if graph.is_rich && limbs.len() == 1 && amount.width() <= 8 {
        let amount = amount.pack(graph);
        return Word::of(&[graph.binary(inwards, limbs[0], amount)], a.width());
    }
    let neighbour = |limbs: &[Id], index: usize, distance: usize| {
        let from = if left { index.wrapping_sub(distance) } else { index + distance };
        limbs.get(from).copied().unwrap_or(ZERO)
    };
    let stages = limbs.len().next_power_of_two().ilog2() as usize;
    for stage in 0..stages.min(amount.width().saturating_sub(FINE_BITS)) {
        let moves = amount.slice(FINE_BITS + stage, 1).mask(graph);
        let limb = |i| graph.mux(moves, neighbour(&limbs, i, 1 << stage), limbs[i]);
        limbs = (0..limbs.len()).map(limb).collect();
    }

    let fine = amount.slice(0, FINE_BITS).pack(graph);
    let too_far = any(graph, &amount.slice(FINE_BITS + stages, amount.width()));
    let limb = |i: usize| {
        let (own, other) = (limbs[i], neighbour(&limbs, i, 1));
        let moved = if graph.is_rich {
            let whole = graph.splat(LIMB_BITS as u16);
            let rest = graph.binary(Opcode::Sub, whole, fine);
            let (own, other) =
                (graph.binary(inwards, own, fine), graph.binary(outwards, other, rest));
            graph.or(own, other)
        } else {
            shift_by_multiplying(graph, own, other, fine, left)
        };
        graph.mux(too_far, ZERO, moved)
    };
    Word::of(&(0..limbs.len()).map(limb).collect::<Vec<_>>(), a.width())
}

/// A product with a power of two gives both the bits that stay in a limb, and those that cross over
/// from the `other`.
fn shift_by_multiplying(graph: &mut Graph, own: Id, other: Id, by: Id, left: bool) -> Id {
    let factor = power_of_two(graph, by, left);
    let (low, high) = if left { (own, other) } else { (other, own) };
    let low = graph.binary(Opcode::MulLow, low, factor);
    let high = graph.binary(Opcode::MulHigh, high, factor);
    let (moved, unmoved) = (graph.or(low, high), graph.binary(Opcode::Equal, by, ZERO));
    if left { moved } else { graph.mux(unmoved, own, moved) }
}

/// `1 << exponent` for an exponent below 16, or if not `rising`, `1 << (16 - exponent) % 16`.
fn power_of_two(graph: &mut Graph, exponent: Id, rising: bool) -> Id {
    // Entry `e` is the low byte for exponent `e`, and entry `e ^ 8` happens to be its high byte.
    let entry = |e: usize| (1u32 << if rising { e % 16 } else { (32 - e) % 16 }) as u8;
    let table =
        Vector(std::array::from_fn(|i| u16::from_le_bytes([entry(2 * i), entry(2 * i + 1)])));
    let table = graph.constant(table);
    let twice = graph.with(Opcode::MulLow, exponent, 0x0101);
    let indices = graph.with(Opcode::Xor, twice, 0x0800);
    graph.binary(Opcode::Lookup, table, indices)
}
