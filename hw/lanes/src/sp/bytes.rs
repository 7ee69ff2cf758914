//! The operations on a word's bits and bytes.
//!
//! They are worked out in front of the decoder, and leave the lane a `mov` or an `iadd` that writes
//! the result.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Modifiers, Op};

use super::SpOperation;
use super::decoder::Duties;
use crate::arith::byte_product;

type Bytes = Array<Bits<8>, 4>;

/// Does those that are among the lane's duties. Any other operation stays as it is.
#[hdl_fn]
pub fn simplify(operation: SpOperation, duties: &Duties) -> SpOperation {
    let SpOperation { op, a, b, c, .. } = operation;
    let mut simple = operation;
    if duties.dot_products && matches!(op, Op::Dp4a | Op::Dp2a) {
        let modifiers = Modifiers { negate_a: false, negate_b: false, ..operation.modifiers };
        simple = SpOperation { op: Op::Iadd, modifiers, a: dot_product(operation), b: c, ..simple };
    }
    if duties.bit_instructions && matches!(op, Op::Popc | Op::Clz | Op::Brev | Op::Prmt) {
        let reversed: Word = (0..32).mask(|bit| a.get_bit(31 - bit));
        let zeros: Bits<5> = lowest_index(reversed);
        simple.op = Op::Mov;
        simple.b = match op {
            Op::Popc => count_ones(a).resize(),
            Op::Clz => concat(bits::<1>(0).replace_bit(0, !a.any()), zeros),
            Op::Brev => reversed,
            _ => permute(concat(c, a), b),
        };
    }
    simple
}

/// Four multipliers of bytes serve both instructions: a half is two bytes, of which only the upper
/// can be negative.
#[hdl_fn]
fn dot_product(operation: SpOperation) -> Word {
    let SpOperation { op, modifiers, .. } = operation;
    let (a, b) = (operation.a.cast::<Bytes>(), operation.b.cast::<Bytes>());
    let (halves, signed_a, signed_b) = (op == Op::Dp2a, modifiers.signed_a(), modifiers.signed_b());
    let products = Array::<Bits<18>, 4>::from_fn(|i| {
        let beside_half = if modifiers.high { b[2 + i / 2] } else { b[i / 2] };
        let factor = if halves { beside_half } else { b[i] };
        sign_extend(byte_product(a[i], signed_a && (i % 2 == 1 || !halves), factor, signed_b))
    });
    let even: Word = sign_extend(products[0] + products[2]);
    let odd: Word = sign_extend(products[1] + products[3]);
    let weighted = if halves { odd << 8 } else { odd };
    even + weighted
}

/// Each of the selector's low nibbles picks a byte, or with its top bit that byte's sign.
#[hdl_fn]
fn permute(source: Bits<64>, selector: Word) -> Word {
    let source = source.cast::<Array<Bits<8>, 8>>();
    let picked = Bytes::from_fn(|i| {
        let byte = source[selector.get_bits::<3>(4 * i).index()];
        if selector.get_bit(4 * i + 3) { sign_extend(byte.get_bits::<1>(7)) } else { byte }
    });
    picked.cast::<Word>()
}
