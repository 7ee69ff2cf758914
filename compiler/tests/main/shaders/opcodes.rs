//! Each opcode against the host's arithmetic.

use super::scene::{Function, PIXELS};
use crate::bench::random;

/// Runs `opcode` on every pair of `edges` and on others from `other`, in registers and as immediates.
fn check(
    opcode: &str,
    sources: usize,
    edges: &[u32],
    other: fn(u64) -> u32,
    is_right: impl Fn([u32; 3], u32) -> bool,
) {
    let mut random = random();
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b, a ^ b]));
    let mut cases: Vec<[u32; 3]> = pairs.collect();
    cases.resize_with(PIXELS, || [(); 3].map(|()| other(random())));
    let run = |text: &str, cases: &[[u32; 3]]| {
        let function = Function { text, in_vertices: opcode.len() == 3, constants: &[] };
        let results =
            function.run(&Vec::from_iter(cases.iter().map(|it| it.map(|word| [word; 4]))));
        for (&case, result) in cases.iter().zip(results) {
            assert!(is_right(case, result), "`{text}` gives {result:#x} for {case:#x?}");
        }
    };
    let with =
        |operands: [&str; 3]| format!("{opcode} TEMP[0].x, {}", operands[..sources].join(", "));
    run(&with(["IN[0]", "IN[1]", "IN[2]"]), &cases);
    for first in ["IN[0]", "IMM[2].x", "IMM[2].x"] {
        let case @ [a, b, c] = cases[random() as usize % PIXELS];
        run(
            &format!("IMM[2] UINT32 {{{a}, {b}, {c}}}\n{}", with([first, "IMM[2].y", "IMM[2].z"])),
            &[case],
        );
    }
}

fn mask(holds: bool) -> i32 {
    -i32::from(holds)
}

#[test]
fn integers() {
    type Row = (&'static str, usize, fn(i32, i32, i32) -> Option<i32>);
    let rows: &[Row] = &[
        ("UADD", 2, |a, b, _| Some(a.wrapping_add(b))),
        ("UMUL", 2, |a, b, _| Some(a.wrapping_mul(b))),
        ("UMAD", 3, |a, b, c| Some(a.wrapping_mul(b).wrapping_add(c))),
        ("IMUL_HI", 2, |a, b, _| Some(((i64::from(a) * i64::from(b)) >> 32) as i32)),
        ("UMUL_HI", 2, |a, b, _| Some(((a as u32 as u64 * b as u32 as u64) >> 32) as i32)),
        ("UDIV", 2, |a, b, _| Some((a as u32).checked_div(b as u32)? as i32)),
        ("UMOD", 2, |a, b, _| Some((a as u32).checked_rem(b as u32)? as i32)),
        ("IDIV", 2, |a, b, _| a.checked_div(b)),
        ("MOD", 2, |a, b, _| a.checked_rem(b)),
        ("INEG", 1, |a, _, _| Some(a.wrapping_neg())),
        ("IABS", 1, |a, _, _| Some(a.wrapping_abs())),
        ("ISSG", 1, |a, _, _| Some(a.signum())),
        ("IMIN", 2, |a, b, _| Some(a.min(b))),
        ("IMAX", 2, |a, b, _| Some(a.max(b))),
        ("UMIN", 2, |a, b, _| Some((a as u32).min(b as u32) as i32)),
        ("UMAX", 2, |a, b, _| Some((a as u32).max(b as u32) as i32)),
        ("NOT", 1, |a, _, _| Some(!a)),
        ("AND", 2, |a, b, _| Some(a & b)),
        ("OR", 2, |a, b, _| Some(a | b)),
        ("XOR", 2, |a, b, _| Some(a ^ b)),
        ("SHL", 2, |a, b, _| Some(a.wrapping_shl(b as u32))),
        ("ISHR", 2, |a, b, _| Some(a.wrapping_shr(b as u32))),
        ("USHR", 2, |a, b, _| Some((a as u32).wrapping_shr(b as u32) as i32)),
        ("ISLT", 2, |a, b, _| Some(mask(a < b))),
        ("ISGE", 2, |a, b, _| Some(mask(a >= b))),
        ("USLT", 2, |a, b, _| Some(mask((a as u32) < b as u32))),
        ("USGE", 2, |a, b, _| Some(mask(a as u32 >= b as u32))),
        ("USEQ", 2, |a, b, _| Some(mask(a == b))),
        ("USNE", 2, |a, b, _| Some(mask(a != b))),
        ("UCMP", 3, |a, b, c| Some(if a != 0 { b } else { c })),
        ("UARL", 1, |a, _, _| Some(a)),
        ("I2F", 1, |a, _, _| Some((a as f32).to_bits() as i32)),
        ("U2F", 1, |a, _, _| Some((a as u32 as f32).to_bits() as i32)),
    ];
    let edges = [0, 1, -1, 2, 7, -7, 31, 32, 1 << 24, i32::MAX, i32::MIN].map(i32::cast_unsigned);
    for &(opcode, sources, expected) in rows {
        check(
            opcode,
            sources,
            &edges,
            |bits| (bits as i32 >> (bits >> 59)) as u32,
            |case, result| {
                let [a, b, c] = case.map(u32::cast_signed);
                expected(a, b, c).is_none_or(|it| it == result as i32)
            },
        );
    }
}

/// Between -20 and 20.
fn moderate(bits: u64) -> u32 {
    (bits as i32 as f32 * (20.0 / i32::MAX as f32)).to_bits()
}

#[test]
fn floats_that_are_exact() {
    type Row = (&'static str, usize, fn(f32, f32, f32) -> f32);
    fn word(bits: i32) -> f32 {
        f32::from_bits(bits as u32)
    }
    let rows: &[Row] = &[
        ("MOV", 1, |a, _, _| a),
        ("MOV_SAT", 1, |a, _, _| if a > 0.0 { a.min(1.0) } else { 0.0 }),
        ("ADD", 2, |a, b, _| a + b),
        ("MUL", 2, |a, b, _| a * b),
        ("MUL_SAT", 2, |a, b, _| if a * b > 0.0 { (a * b).min(1.0) } else { 0.0 }),
        ("MIN", 2, |a, b, _| a.min(b)),
        ("MAX", 2, |a, b, _| a.max(b)),
        ("SSG", 1, |a, _, _| f32::from(a > 0.0) - f32::from(a < 0.0)),
        ("FLR", 1, |a, _, _| a.floor()),
        ("CEIL", 1, |a, _, _| a.ceil()),
        ("TRUNC", 1, |a, _, _| a.trunc()),
        ("ROUND", 1, |a, _, _| a.round_ties_even()),
        ("SLT", 2, |a, b, _| (a < b).into()),
        ("SLE", 2, |a, b, _| (a <= b).into()),
        ("SGT", 2, |a, b, _| (a > b).into()),
        ("SGE", 2, |a, b, _| (a >= b).into()),
        ("SEQ", 2, |a, b, _| (a == b).into()),
        ("SNE", 2, |a, b, _| (a != b).into()),
        ("CMP", 3, |a, b, c| if a < 0.0 { b } else { c }),
    ];
    let words: &[Row] = &[
        ("FSLT", 2, |a, b, _| word(mask(a < b))),
        ("FSGE", 2, |a, b, _| word(mask(a >= b))),
        ("FSEQ", 2, |a, b, _| word(mask(a == b))),
        ("FSNE", 2, |a, b, _| word(mask(a != b))),
        ("F2I", 1, |a, _, _| word(a as i32)),
        ("F2U", 1, |a, _, _| word(a as u32 as i32)),
        ("ARL", 1, |a, _, _| word(a.floor() as i32)),
        ("ARR", 1, |a, _, _| word(a.round_ties_even() as i32)),
    ];
    let edges =
        [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 1e-10, 3e9, f32::INFINITY, f32::NAN].map(f32::to_bits);
    for (rows, are_floats) in [(rows, true), (words, false)] {
        for &(opcode, sources, expected) in rows {
            check(opcode, sources, &edges, moderate, |case, result| {
                let [a, b, c] = case.map(f32::from_bits);
                let (expected, found) = (expected(a, b, c), f32::from_bits(result));
                let is_equal = expected == found || expected.is_nan() && found.is_nan();
                expected.to_bits() == result || are_floats && is_equal
            });
        }
    }
}

#[test]
fn floats_that_are_close() {
    /// The exact value, and the size of which the error is at most 2^-20.
    type Row = (&'static str, usize, fn(f64, f64, f64) -> (f64, f64));
    let rows: &[Row] = &[
        ("MAD", 3, |a, b, c| (a * b + c, (a * b).abs() + c.abs())),
        ("LRP", 3, |a, b, c| (a * b + (1.0 - a) * c, (a * b).abs() + (a * c).abs() + c.abs())),
        ("DP2", 2, |a, b, _| (2.0 * a * b, a * b)),
        ("DP3", 2, |a, b, _| (3.0 * a * b, 2.0 * a * b)),
        ("DP4", 2, |a, b, _| (4.0 * a * b, 2.0 * a * b)),
        ("FRC", 1, |a, _, _| (a - a.floor(), 0.1)),
        ("DIV", 2, |a, b, _| (a / b, a / b / 4.0)),
        ("RCP", 1, |a, _, _| (1.0 / a, 0.25 / a)),
        ("RSQ", 1, |a, _, _| (1.0 / a.sqrt(), 0.25 / a.sqrt())),
        ("SQRT", 1, |a, _, _| (a.sqrt(), a.sqrt() / 2.0)),
        ("EX2", 1, |a, _, _| (a.exp2(), a.exp2())),
        ("LG2", 1, |a, _, _| (a.log2(), a.log2().abs() + 1.0)),
        ("POW", 2, |a, b, _| (a.abs().powf(b), a.abs().powf(b) * (1.0 + b.abs()))),
        ("SIN", 1, |a, _, _| (a.sin(), 1.0 + a.abs() / 8.0)),
        ("COS", 1, |a, _, _| (a.cos(), 1.0 + a.abs() / 8.0)),
    ];
    let edges = [0.0, 1.0, -1.0, 0.5, 3.0, -1e-5].map(f32::to_bits);
    for &(opcode, sources, expected) in rows {
        check(opcode, sources, &edges, moderate, |case, result| {
            let [a, b, c] = case.map(|it| f64::from(f32::from_bits(it)));
            let ((exact, size), found) = (expected(a, b, c), f32::from_bits(result));
            let error = (f64::from(found) - exact).abs() - f64::from(f32::MIN_POSITIVE);
            exact.is_nan() || exact as f32 == found || error <= size.abs() / 1048576.0
        });
    }
}

#[test]
fn a_fraction_is_below_one() {
    let function = Function { text: "FRC TEMP[0].x, IN[0]", in_vertices: false, constants: &[] };
    assert_eq!(function.run(&[[[(-1e-10f32).to_bits(); 4]; 3]]), [1f32.next_down().to_bits()]);
}
