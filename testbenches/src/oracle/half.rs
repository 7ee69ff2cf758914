//! The operations on halves, by `rustc_apfloat`.

use rustc_apfloat::ieee::{Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use tesla_hw::lanes::sp::SpOperation;
use tesla_hw::vocabulary::Op;

use super::float::{direction, read_single, write_single};

/// What an operation writes to its destination, if it is one of these.
pub fn value(operation: &SpOperation) -> Option<u32> {
    let &SpOperation { op, modifiers: m, a, .. } = operation;
    Some(match op {
        Op::Hadd2 | Op::Hmul2 | Op::Hfma2 => {
            one_of_pair(operation, 0) | one_of_pair(operation, 1) << 16
        }
        Op::H2f => {
            let float: Single = read(a.to_u32(), m.negate_a.into()).convert(&mut false).value;
            write_single(float, true)
        }
        Op::F2h => {
            let float = with_sign(read_single(a.to_u32(), true), m.absolute_a, m.negate_a);
            write(float.convert_r(direction(m.rounding), &mut false).value)
        }
        _ => return None,
    })
}

fn one_of_pair(&SpOperation { op, modifiers: m, a, b, c, .. }: &SpOperation, index: u32) -> u32 {
    let a = with_sign(read(a.to_u32(), index), m.absolute_a, m.negate_a);
    let b = with_sign(read(b.to_u32(), index), m.absolute_b, m.negate_b);
    let c = with_sign(read(c.to_u32(), index), false, m.negate_c);
    let result = match op {
        Op::Hadd2 => (a + b).value,
        Op::Hmul2 => (a * b).value,
        _ => a.mul_add_r(b, c, Round::NearestTiesToEven).value,
    };
    write(match result {
        _ if !m.saturate => result,
        _ if result > Half::ZERO => result.min(Half::from_u128(1).value),
        _ => Half::ZERO,
    })
}

fn with_sign<F: Float>(value: F, absolute: bool, negate: bool) -> F {
    let value = if absolute { value.abs() } else { value };
    if negate { -value } else { value }
}

fn read(pair: u32, index: u32) -> Half {
    Half::from_bits((pair >> (16 * index) & 0xffff).into())
}

fn write(value: Half) -> u32 {
    if value.is_nan() { 0x7fff } else { value.to_bits() as u32 }
}
