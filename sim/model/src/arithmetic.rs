//! The instructions of the SPs and the SFUs.

use std::hint::black_box;

use tesla_isa::{Combine, Instruction, Modifiers, Op, Operand, Rounding, WARP_SIZE};

use super::float::{self, SIGN};
use super::lanes::{self, Aligned, Lanes, each, holds, inlined, mask_where, select};
use super::registers::Registers;
use super::{half, sfu};

/// Executes `it` in the lanes of `mask`. A constant operand must have become an immediate.
#[inline(always)]
pub fn execute(it: &Instruction, registers: &mut Registers, mask: u32, ieee_floats: bool) {
    let m = &it.modifiers;
    let uniform;
    let b = match it.b {
        Operand::Register(b) => registers.read(b),
        Operand::Immediate(word) | Operand::Constant(word) => {
            uniform = Aligned([word; WARP_SIZE]);
            &uniform.0
        }
    };
    let (a, c, ps) = (registers.read(it.a), registers.read(it.c), registers.test(it.ps));

    // The sources after their modifiers: as floats, inverted, and as 24-bit integers.
    let fa = inlined!(|l: usize| signed(a[l], m.absolute_a, m.negate_a));
    let fb = inlined!(|l: usize| signed(b[l], m.absolute_b, m.negate_b));
    let fc = inlined!(|l: usize| signed(c[l], false, m.negate_c));
    let denormals = m.denormals || it.op == Op::Fcmp;
    let x = inlined!(|l| float::source(fa(l), denormals));
    let y = inlined!(|l| float::source(fb(l), denormals));
    let z = inlined!(|l| float::source(fc(l), denormals));
    let ia = inlined!(|l: usize| a[l] ^ ones(m.negate_a));
    let ib = inlined!(|l: usize| b[l] ^ ones(m.negate_b));
    let narrow = inlined!(|word: u32, bits: u32| {
        let sign = ones(m.signed) & 1 << (bits - 1);
        (word & u32::MAX >> (32 - bits) ^ sign).wrapping_sub(sign)
    });
    // Flipping the sign bit puts signed integers in unsigned order.
    let bias = ones(m.signed) & SIGN;
    // The usual rounding has arms of its own, which are several times faster.
    let (rounding, nearest) = (m.rounding, m.rounding == Rounding::Nearest);

    let mut d = Aligned(match it.op {
        Op::Mov | Op::Movi => *b,
        Op::Sel => select(ps, a, b),

        Op::Fadd if nearest && denormals => each!(|l| float::canonical(x(l) + y(l))),
        Op::Fadd if nearest => each!(|l| float::add(fa(l), fb(l))),
        Op::Fadd => each!(|l| float::fused([x(l), 1.0, y(l)], rounding, denormals)),
        Op::Fmul if nearest && denormals => each!(|l| float::canonical(x(l) * y(l))),
        Op::Fmul if nearest => flushed(
            each!(|l| float::result(x(l) * y(l))),
            inlined!(|l| float::multiply(fa(l), fb(l))),
        ),
        Op::Fmul => {
            each!(|l| float::fused([x(l), y(l), 0f32.copysign(x(l) * y(l))], rounding, denormals))
        }
        Op::Fmad if !ieee_floats => each!(|l| float::multiply_add(fa(l), fb(l), fc(l))),
        Op::Fmad | Op::Ffma if nearest && denormals => {
            each!(|l| float::canonical(x(l).mul_add(y(l), z(l))))
        }
        Op::Fmad | Op::Ffma if nearest => flushed(
            each!(|l| float::result(x(l).mul_add(y(l), z(l)))),
            inlined!(|l| float::fused([x(l), y(l), z(l)], Rounding::Nearest, false)),
        ),
        Op::Ffma => each!(|l| float::fused([x(l), y(l), z(l)], rounding, denormals)),
        Op::Fmin => each!(|l| float::extreme(x(l), y(l), false)),
        Op::Fmax => each!(|l| float::extreme(x(l), y(l), true)),
        Op::F2i if m.signed => each!(|l| float::whole(x(l), rounding) as i32 as u32),
        Op::F2i => each!(|l| float::whole(x(l), rounding) as u32),
        Op::I2f if nearest && m.signed => each!(|l| (a[l] as i32 as f32).to_bits()),
        Op::I2f if nearest => each!(|l| (a[l] as f32).to_bits()),
        Op::I2f if m.signed => each!(|l| float::narrow((a[l] as i32).into(), rounding).to_bits()),
        Op::I2f => each!(|l| float::narrow(a[l].into(), rounding).to_bits()),
        Op::Frnd => each!(|l| float::canonical(float::whole(x(l), rounding))),
        Op::Fsetp | Op::Fcmp => {
            let less = mask_where!(|l| x(l) < y(l));
            let (equal, greater) = (mask_where!(|l| x(l) == y(l)), mask_where!(|l| x(l) > y(l)));
            return registers.set(it.pd, comparison(it, [less, equal, greater], ps), mask);
        }

        Op::Hadd2 | Op::Hmul2 | Op::Hfma2 => {
            let pairs = each!(|l| half::pair(it, [a[l], b[l], c[l]]));
            return registers.write(it.d, &pairs, mask);
        }
        Op::H2f => each!(|l| float::canonical(
            half::widen((a[l] >> (ones(m.negate_a) & 16)) as u16) as f32
        )),
        Op::F2h => each!(|l| half::narrow(f32::from_bits(fa(l)).into(), rounding).into()),

        Op::Iadd => {
            let carry = u32::from(m.negate_a) + u32::from(m.negate_b);
            each!(|l| ia(l).wrapping_add(ib(l)).wrapping_add(carry))
        }
        Op::Iaddc => {
            let sum = inlined!(|l| u64::from(ia(l)) + u64::from(ib(l)) + u64::from(holds(ps, l)));
            let (d, carry) = (each!(|l| sum(l) as u32), mask_where!(|l| sum(l) >> 32 != 0));
            registers.set(it.pd, carry, mask);
            d
        }
        // `imul24` leaves `c` as `rz`.
        Op::Imul24 | Op::Imad24 if m.high => {
            let wide = inlined!(|word| i64::from(narrow(word, 24) as i32));
            each!(|l| (((wide(a[l]) * wide(b[l])) >> 16) as u32).wrapping_add(c[l]))
        }
        Op::Imul24 | Op::Imad24 => {
            each!(|l| narrow(a[l], 24).wrapping_mul(narrow(b[l], 24)).wrapping_add(c[l]))
        }
        Op::Imad16 => {
            let half = |word: u32, high: bool| word >> (ones(high) & 16) & 0xffff;
            each!(|l| (half(a[l], m.negate_a) * half(b[l], m.negate_b)).wrapping_add(c[l]))
        }
        Op::Imad if m.high => {
            let wide = |word: u32| if m.signed { word as i32 as u64 } else { u64::from(word) };
            each!(|l| ((wide(a[l]).wrapping_mul(wide(b[l])) >> 32) as u32).wrapping_add(c[l]))
        }
        Op::Imad => each!(|l| a[l].wrapping_mul(b[l]).wrapping_add(c[l])),
        Op::Imin => each!(|l| (a[l] ^ bias).min(b[l] ^ bias) ^ bias),
        Op::Imax => each!(|l| (a[l] ^ bias).max(b[l] ^ bias) ^ bias),
        Op::Isetp => {
            let less = mask_where!(|l| a[l] ^ bias < b[l] ^ bias);
            let equal = mask_where!(|l| a[l] == b[l]);
            return registers.set(it.pd, comparison(it, [less, equal, !(less | equal)], ps), mask);
        }
        Op::And => each!(|l| ia(l) & ib(l)),
        Op::Or => each!(|l| ia(l) | ib(l)),
        Op::Xor => each!(|l| ia(l) ^ ib(l)),
        Op::Shl => each!(|l| a[l].unbounded_shl(b[l])),
        Op::Shr if m.signed => each!(|l| (a[l] as i32).unbounded_shr(b[l]) as u32),
        Op::Shr => each!(|l| a[l].unbounded_shr(b[l])),
        Op::Ext => each!(|l| narrow(a[l], 8 * m.width.bytes().min(4))),
        Op::Dp4a => each!(|l| dot_product::<4>(a[l], b[l], m).wrapping_add(c[l])),
        Op::Dp2a => {
            each!(|l| dot_product::<2>(a[l], b[l] >> (ones(m.high) & 16), m).wrapping_add(c[l]))
        }
        Op::Popc => each!(|l| a[l].count_ones()),
        Op::Clz => each!(|l| a[l].leading_zeros()),
        Op::Brev => each!(|l| a[l].reverse_bits()),
        Op::Prmt => each!(|l| permute(u64::from(c[l]) << 32 | u64::from(a[l]), b[l])),

        Op::RrSin => each!(|l| sfu::reduce_for_sin(fa(l))),
        Op::RrEx2 => each!(|l| sfu::reduce_for_ex2(fa(l))),
        Op::Rcp => sfu::rcp(&each!(|l| fa(l))),
        Op::Rsqrt => sfu::rsqrt(&each!(|l| fa(l))),
        Op::Lg2 => sfu::lg2(&each!(|l| fa(l))),
        Op::Ex2 => sfu::ex2(a),
        Op::Sin => sfu::sin(a, 0),
        Op::Cos => sfu::sin(a, 1),

        op => unreachable!("the model has no meaning for `{}`", op.row().mnemonic),
    });
    if m.saturate {
        d.0 = each!(|lane| float::saturate(d.0[lane]));
    }
    registers.write(it.d, &black_box(&d).0, mask);
}

#[inline(always)]
fn ones(flag: bool) -> u32 {
    u32::from(flag).wrapping_neg()
}

/// A float's bits after the modifiers of its sign.
#[inline(always)]
fn signed(bits: u32, absolute: bool, negate: bool) -> u32 {
    bits & !(ones(absolute) & SIGN) ^ ones(negate) & SIGN
}

/// Results that are flushed, from those of the `host`. It rounds what is tiny to fewer than 24 bits, so
/// where it gives the least normal float, only the `exact` way can tell that from a zero.
#[inline(always)]
fn flushed(mut host: Lanes, exact: impl Fn(usize) -> u32) -> Lanes {
    let in_doubt = mask_where!(|lane| host[lane] & !SIGN == f32::MIN_POSITIVE.to_bits());
    for lane in lanes::of(in_doubt) {
        host[lane] = exact(lane);
    }
    host
}

/// The sum of the products of `a`'s equal parts with as many of `b`'s low bytes.
#[inline(always)]
pub fn dot_product<const PARTS: u32>(a: u32, b: u32, modifiers: &Modifiers) -> u32 {
    let part = |word: u32, index: u32, bits: u32, signed: bool| {
        let on_top = word << (32 - bits * (index + 1));
        if signed { on_top as i32 >> (32 - bits) } else { (on_top >> (32 - bits)) as i32 }
    };
    let mut sum = 0;
    for i in 0..PARTS {
        sum += part(a, i, 32 / PARTS, modifiers.signed_a) * part(b, i, 8, modifiers.signed_b);
    }
    sum as u32
}

fn permute(source: u64, selector: u32) -> u32 {
    u32::from_le_bytes([0, 4, 8, 12].map(|place| {
        let nibble = (selector >> place) as usize;
        let byte = source.to_le_bytes()[nibble % 8];
        if nibble & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    }))
}

/// The predicate that a comparison gives, from the lanes that are less, equal and greater.
#[inline(always)]
fn comparison(it: &Instruction, [less, equal, greater]: [u32; 3], ps: u32) -> u32 {
    let outcomes = [less, equal, greater, !(less | equal | greater)];
    let mut holds = 0;
    for (bit, lanes) in outcomes.into_iter().enumerate() {
        holds |= lanes & ones(it.modifiers.compare as usize >> bit & 1 != 0);
    }
    match it.modifiers.combine {
        Combine::Alone => holds,
        Combine::And => holds & ps,
        Combine::Or => holds | ps,
        Combine::Xor => holds ^ ps,
    }
}

#[cfg(test)]
mod tests {
    use rustc_apfloat::Float;
    use rustc_apfloat::ieee::Single;
    use tesla_isa::Register;

    use super::*;

    /// In software, and 2^64 times as large, so that nothing is denormal.
    fn oracle([a, b, c]: [u32; 3]) -> u32 {
        let [a, b, c] = [a, b, c].map(|bits| Single::from_bits(bits.into()));
        let sum = a.scalbn(64).mul_add(b, c.scalbn(64)).value;
        let is_tiny = sum.abs() < Single::smallest_normalized().scalbn(64);
        if is_tiny { sum.to_bits() as u32 & SIGN } else { sum.scalbn(-64).to_bits() as u32 }
    }

    #[test]
    fn products_near_the_least_normal_float_are_flushed_after_rounding() {
        const LEAST: f32 = f32::MIN_POSITIVE;
        let (mut random, mut registers) = (fastrand::Rng::with_seed(1), Registers::new(4));
        let mut where_the_host_differs = 0;
        for op in [Op::Fmul, Op::Ffma].repeat(200) {
            let sources = [(); WARP_SIZE].map(|()| {
                let c = if op == Op::Ffma { LEAST * (1.0 + random.f32()) } else { 0.0 };
                let a = 2f32.powi(-60) * (1.0 + random.f32());
                let b = ((LEAST - c) / a).to_bits().wrapping_add_signed(random.i32(-2..=2));
                let sign = random.u32(..) & SIGN;
                [a.to_bits() ^ sign, b, c.to_bits() ^ sign]
            });
            for source in 0..3 {
                registers.write(Register(source as u8), &sources.map(|it| it[source]), u32::MAX);
            }
            let mut it = Instruction::new(op);
            (it.d, it.a, it.b, it.c) = (Register(3), Register(0), Register(1).into(), Register(2));
            execute(&it, &mut registers, u32::MAX, true);
            assert_eq!(*registers.read(it.d), sources.map(oracle), "{op:?} {sources:x?}");

            let by_host = |[a, b, c]: [f32; 3]| float::result(a.mul_add(b, c));
            let differs = |it: &&[u32; 3]| by_host(it.map(f32::from_bits)) != oracle(**it);
            where_the_host_differs += sources.iter().filter(differs).count();
        }
        assert!(where_the_host_differs > 100, "{where_the_host_differs}");
    }
}
