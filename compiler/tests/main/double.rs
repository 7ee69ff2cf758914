//! Double precision, bit for bit against `rustc_apfloat` and the host's square root.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use tesla_compiler::Options;
use tesla_isa::{Config, Instruction, Op};

use super::bench::{Case, Int, cases, check, compile, integers, judge, kernel, random};

const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];
const SIGN: u64 = 1 << 63;
const QUIET: u64 = 1 << 51;
const INVALID: u64 = 0xfff8 << 48;
const FRACTION: u64 = (1 << 52) - 1;

/// Special values; significands with long runs, whose quotients are hard to round; and exponents
/// that take results to the denormals and to overflow. `TESLA_CASES` sets how many.
fn doubles() -> Vec<Case> {
    let power = |n| 2_f64.powi(n);
    let small = [0.0, 5e-324, 1.5e-323, f64::MIN_POSITIVE.next_down(), f64::MIN_POSITIVE, 1e-40];
    let middle = [6e-8, 0.5, 1_f64.next_down(), 1.0, 1_f64.next_up(), 2_f64.next_down(), 2.0, 2.5];
    let large =
        [3.0, 4_f64.next_down(), 65519.99, power(31) - 0.5, power(32), power(63), power(64)];
    let limits = [3.402_823_5e38, f64::MAX, f64::INFINITY];
    let nans =
        [QUIET, 1, 0x1_2345_ffff_ffff].map(|fraction| f64::from_bits(0x7ff << 52 | fraction));
    let all = small.into_iter().chain(middle).chain(large).chain(limits).chain(nans);
    let edges: Vec<u64> = all.flat_map(|it| [it, -it]).map(f64::to_bits).collect();
    let mut random = random();
    let mut double = move || {
        let (bits, kind) = (random(), random());
        let near = (kind >> 16) % 70;
        let exponent = [1000 + near, 1023 + near, near / 8, (kind >> 32) % 2047][kind as usize & 3];
        let run = (1 << ((kind >> 8) % 53)) - 1;
        let fraction = [bits, bits, bits & !run, bits | run, run, !run, bits & 7, !(bits & 7)];
        (bits & 1 << 63 | exponent << 52 | fraction[kind as usize >> 2 & 7] & FRACTION, kind >> 48)
    };
    let count = std::env::var("TESLA_CASES").map_or(12_000, |it| it.parse().unwrap());
    cases(&edges, count, || {
        let [(a, kind), (b, _), (c, _)] = [(); 3].map(|()| double());
        let product = |x, y| (f64::from_bits(x) * f64::from_bits(y)).to_bits() ^ (kind >> 4 & 1);
        // Some quotients and roots are exact or nearly so, and some sums cancel.
        match kind & 7 {
            0 => [product(b, c), b, c, 0],
            1 => [product(a, a), b, c, 0],
            2 => [a, b, product(a, b) ^ 1 << 63, 0],
            _ => [a, b, c, 0],
        }
    })
}

fn read(bits: u64) -> Double {
    Double::from_bits(bits.into())
}

fn write<F: Float>(value: F) -> Option<u64> {
    Some(value.to_bits() as u64)
}

/// `value`, unless it is a NaN: then the first NaN of `ranked`, made quiet, or else the chip's own.
fn passing_on(value: Double, ranked: &[u64]) -> Option<u64> {
    let nan = ranked.iter().find(|&&it| read(it).is_nan()).map_or(INVALID, |it| it | QUIET);
    if value.is_nan() { Some(nan) } else { write(value) }
}

fn convert<From: FloatConvert<To>, To: Float>(value: From, round: Round) -> To {
    value.convert_r(round, &mut false).value
}

fn square_root(x: f64, round: Round) -> f64 {
    // Scaled, so that the remainder cannot underflow.
    let (root, lift) = (x.sqrt(), if x < 1.0 { 2_f64.powi(300) } else { 1.0 });
    let remainder = (root * lift).mul_add(-root * lift, x * lift * lift);
    match round {
        Round::TowardPositive if remainder > 0.0 => root.next_up(),
        Round::TowardZero | Round::TowardNegative if remainder < 0.0 => root.next_down(),
        _ => root,
    }
}

#[test]
fn rounded_arithmetic() {
    let cases = doubles();
    for (mode, round) in MODES {
        // `ranks` lists the sources, from the one whose NaN wins.
        let exact = |code: &str, ranks: &[usize], value: &dyn Fn([Double; 4]) -> Double| {
            check(&code.replace('R', mode), &cases, |case| {
                passing_on(value(case.map(read)), &Vec::from_iter(ranks.iter().map(|&it| case[it])))
            });
        };
        let two = read(2_f64.to_bits());
        exact("add.R.f64 r64, a64, b64", &[1, 0], &|[a, b, ..]| a.add_r(b, round).value);
        exact("sub.R.f64 r64, a64, b64", &[1, 0], &|[a, b, ..]| a.sub_r(b, round).value);
        exact("sub.R.f64 r64, a64, 2.0", &[0], &|[a, ..]| a.sub_r(two, round).value);
        exact("sub.R.f64 r64, 2.0, a64", &[0], &|[a, ..]| two.sub_r(a, round).value);
        exact("mul.R.f64 r64, a64, b64", &[1, 0], &|[a, b, ..]| a.mul_r(b, round).value);
        exact("fma.R.f64 r64, a64, b64, c64", &[1, 2, 0], &|[a, b, c, _]| {
            a.mul_add_r(b, c, round).value
        });
        exact("fma.R.f64 r64, 2.0, a64, b64", &[0, 1], &|[a, b, ..]| {
            two.mul_add_r(a, b, round).value
        });
        // A NaN's sign is open here: it changes unless the compiler makes a modifier of that.
        let signs = "abs.f64 a64, a64; neg.f64 a64, a64; neg.f64 c64, c64";
        judge(
            &format!("{signs}; mad.{mode}.f64 r64, a64, a64, c64"),
            &cases,
            |[a, _, c, _], got| {
                let value = read(a).mul_add_r(read(a), -read(c), round).value;
                let open = if value.is_nan() { SIGN } else { 0 };
                passing_on(value, &[a, c]).map(|it| it | open) == Some(got | open)
            },
        );
        exact("div.R.f64 r64, a64, b64", &[0, 1], &|[a, b, ..]| a.div_r(b, round).value);
        exact("rcp.R.f64 r64, a64", &[0], &|[a, ..]| read(1_f64.to_bits()).div_r(a, round).value);
        exact("sqrt.R.f64 r64, a64", &[0], &|[a, ..]| {
            read(square_root(f64::from_bits(a.to_bits() as u64), round).to_bits())
        });
        exact("cvt.Ri.f64.f64 r64, a64", &[0], &|[a, ..]| a.round_to_integral(round).value);
    }
}

#[test]
fn signs_extremes_and_comparisons() {
    let (cases, host) = (doubles(), f64::from_bits);
    check("neg.f64 r64, a64", &cases, |[a, ..]| Some(a ^ 1 << 63));
    check("copysign.f64 r64, a64, b64", &cases, |[a, b, ..]| Some(a & SIGN | b & !SIGN));
    check("abs.f64 b64, b64; min.f64 r64, a64, b64", &cases, |[a, b, ..]| {
        let numbers = [host(a), host(b).abs()].into_iter().filter(|it| !it.is_nan());
        Some(numbers.min_by(f64::total_cmp).map_or(b | QUIET, f64::to_bits))
    });
    check("add.f64 r64, 0d7FF4000000000000, a64", &cases, |[a, ..]| {
        passing_on(Double::NAN, &[a, 0x7ff4 << 48])
    });
    check("sub.f64 r64, a64, 0d7FF4000000000000", &cases, |_| Some(0x7ffc << 48));
    check("cvt.sat.f64.f64 r64, a64", &cases, |[a, ..]| {
        Some(if host(a) > 0.0 { host(a).min(1.0).to_bits() } else { 0 })
    });
    judge("rsqrt.approx.f64 r64, a64", &cases, |[a, ..], result| {
        Some(result) == passing_on(read((1.0 / host(a).sqrt()).to_bits()), &[a])
    });
    let holds = |code: &str, test: &dyn Fn(f64, f64) -> bool| {
        check(code, &cases, |[a, b, ..]| Some(test(host(a), host(b)).into()));
    };
    holds("setp.lt.f64 rp, a64, b64", &|a, b| a < b);
    holds("setp.neu.f64 rp, a64, b64", &|a, b| a != b);
    holds("neg.f64 b64, b64; set.ge.u32.f64 r32, a64, b64; and.b32 r32, r32, 1", &|a, b| a >= -b);
    holds("testp.finite.f64 rp, a64", &|a, _| a.is_finite());
    holds("testp.infinite.f64 rp, a64", &|a, _| a.is_infinite());
    holds("testp.notanumber.f64 rp, a64", &|a, _| a.is_nan());
    holds("testp.normal.f64 rp, a64", &|a, _| a.is_normal() || a == 0.0);
    holds("testp.subnormal.f64 rp, a64", &|a, _| a.is_subnormal());
}

#[test]
fn conversions() {
    let (cases, integers) = (doubles(), integers());
    check("cvt.f64.f32 r64, a32", &integers, |[a, ..]| {
        write::<Double>(convert(Single::from_bits(u128::from(a as u32)), Round::TowardZero))
    });
    check("cvt.rz.ftz.f32.f64 r32, a64", &cases, |[a, ..]| {
        let single: Single = convert(read(a), Round::TowardZero);
        write(if single.is_denormal() { Single::ZERO.copy_sign(single) } else { single })
    });
    // A chip with halves has only one NaN for them.
    judge("cvt.f64.f16 r64, a16", &integers, |[a, ..], result| {
        let wanted: Double = convert(Half::from_bits(u128::from(a as u16)), Round::TowardZero);
        write(wanted) == Some(result) || (wanted.is_nan() && result == 0x7fff_ffff_e000_0000)
    });
    for (mode, round) in MODES {
        let code = format!("cvt.{mode}.f32.f64 r32, a64");
        check(&code, &cases, |[a, ..]| write::<Single>(convert(read(a), round)));
        let code = format!("cvt.{mode}.f16.f64 r16, a64");
        check(&code, &cases, |[a, ..]| {
            if read(a).is_nan() { Some(0x7fff) } else { write::<Half>(convert(read(a), round)) }
        });
        for int in Int::all(&[16, 32, 64]) {
            check(&int.fill(&format!("cvt.{mode}.f64.T r64, a#")), &integers, |[a, ..]| {
                write(Double::from_i128_r(int.read(a), round).value)
            });
            check(&int.fill(&format!("cvt.{mode}i.T.f64 r#, a64")), &cases, |[a, ..]| {
                let whole = read(a).to_i128_r(128, round, &mut false).value;
                Some(int.wrap(if read(a).is_nan() {
                    1 << (int.bits - 1)
                } else {
                    int.clamp(whole)
                }))
            });
        }
    }
}

#[test]
fn a_loop_of_doubles_has_no_copies_and_keeps_its_numbers() {
    let body = "ld.global.v2.f64 {w0, w1}, [own]; mov.f64 w2, w0;
        again: fma.rn.f64 w2, w2, w0, w1; neg.f64 w3, w2; mul.f64 w3, w3, w1; add.f64 w2, 1.5, w3;
        fma.rn.f64 w2, w2, 0.1, 0.3; cvt.rn.f32.f64 t0, w2; fma.rn.f32 t0, t0, t0, 0.7; cvt.f64.f32 w2, t0;
        add.u32 id, id, 1; setp.lt.u32 p0, id, 9; @p0 bra again;
        st.global.f64 [own], w2;";
    let options = Options { config: Config::gt200(), ..Options::default() };
    let code = compile(&kernel(16, body), &options).code;
    let ops: Vec<Op> = code.iter().map(|&word| Instruction::decode(word).unwrap().op).collect();
    let inside = ops.iter().skip_while(|&&op| op != Op::Dfma);
    assert_eq!(
        inside.filter(|op| matches!(op, Op::Mov | Op::Movi | Op::Xor)).count(),
        0,
        "{ops:?}"
    );
}
