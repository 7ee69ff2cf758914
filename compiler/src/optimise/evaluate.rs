//! Integer operations on known numbers. Floats are left to the chip, which has its own rules.

use std::cmp::Ordering;

use tesla_isa::{Combine, Modifiers, Op, Width};

use crate::ir::{Instruction, Kind, Operand};

pub fn compare(m: Modifiers, a: u32, b: u32) -> bool {
    let bit = match if m.signed { (a as i32).cmp(&(b as i32)) } else { a.cmp(&b) } {
        Ordering::Less => 1,
        Ordering::Equal => 2,
        Ordering::Greater => 4,
    };
    m.compare as u8 & bit != 0
}

fn combine(combine: Combine, a: bool, b: bool) -> u32 {
    u32::from(match combine {
        Combine::Alone => a,
        Combine::And => a && b,
        Combine::Or => a || b,
        Combine::Xor => a != b,
    })
}

/// The results of an instruction whose sources are all immediates.
pub fn evaluate(it: &Instruction) -> Option<Vec<Operand>> {
    let mut numbers = [0; 3];
    for (number, source) in numbers.iter_mut().zip(&it.sources) {
        *number = source.immediate()?;
    }
    let ([a, b, c], m) = (numbers, it.modifiers);
    let both = |change: fn(u32) -> u32| {
        (if m.negate_a { change(a) } else { a }, if m.negate_b { change(b) } else { b })
    };
    let (x, y) = both(|bits| !bits);
    let extend = |value: u32, bits: u32| {
        let top = value << (32 - bits);
        if m.signed { i64::from(top as i32 >> (32 - bits)) } else { i64::from(top >> (32 - bits)) }
    };
    let result = match it.kind {
        Kind::Machine(Op::Iadd) => {
            let (a, b) = both(u32::wrapping_neg);
            a.wrapping_add(b)
        }
        Kind::Machine(Op::Iaddc) => {
            let sum = u64::from(x) + u64::from(y) + u64::from(c);
            return Some(vec![(sum as u32).into(), ((sum >> 32) as u32).into()]);
        }
        Kind::Machine(Op::And) => x & y,
        Kind::Machine(Op::Or) => x | y,
        Kind::Machine(Op::Xor) => x ^ y,
        Kind::Machine(Op::Shl) => a.checked_shl(b).unwrap_or(0),
        Kind::Machine(Op::Shr) => (extend(a, 32) >> b.min(32)) as u32,
        Kind::Machine(Op::Ext) => extend(a, if m.width == Width::Byte { 8 } else { 16 }) as u32,
        Kind::Machine(Op::Imin) => extend(a, 32).min(extend(b, 32)) as u32,
        Kind::Machine(Op::Imax) => extend(a, 32).max(extend(b, 32)) as u32,
        Kind::Machine(Op::Imul24 | Op::Imad24) => {
            let product = extend(a, 24) * extend(b, 24);
            c.wrapping_add((product >> if m.high { 16 } else { 0 }) as u32)
        }
        Kind::Machine(Op::Imad) => {
            let product = extend(a, 32).wrapping_mul(extend(b, 32));
            c.wrapping_add((product >> if m.high { 32 } else { 0 }) as u32)
        }
        Kind::Machine(Op::Imad16) => {
            let (a, b) = both(|bits| bits >> 16);
            c.wrapping_add((a & 0xffff) * (b & 0xffff))
        }
        Kind::Machine(Op::Popc) => a.count_ones(),
        Kind::Machine(Op::Clz) => a.leading_zeros(),
        Kind::Machine(Op::Brev) => a.reverse_bits(),
        Kind::Machine(Op::Isetp) => combine(m.combine, compare(m, a, b), c != 0),
        Kind::Logic => combine(m.combine, a != 0, b != 0),
        Kind::Multiply => a.wrapping_mul(b).wrapping_add(c),
        Kind::MultiplyHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        _ => return None,
    };
    Some(vec![result.into()])
}
