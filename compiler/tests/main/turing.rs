//! What came after Fermi: halves, dot products, shuffles, matches and matrices.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Half;
use tesla_compiler::{MIN_REGISTERS, Options};
use tesla_isa::{Atomic, Config, Op};

use super::bench::{
    Case, Int, cases, compile, instructions, integers, judge_on, kernel, launch_on, random,
};

fn turing() -> Options {
    Options { config: Config::mini_turing(), ..Options::default() }
}

fn pairs_of_halves() -> Vec<Case> {
    let edges = [0, 0x8000, 1, 0x83ff, 0x400, 0x3c00, 0xbc01, 0x7bff, 0x7c00, 0xfc00, 0x7e00];
    let edges = Vec::from_iter(edges.iter().zip(edges.iter().rev()).map(|(a, b)| a << 16 | b));
    let mut random = random();
    cases(&edges, 135, || [(); 4].map(|()| random() & 0xffff_ffff))
}

/// Checks `code`, with `.T` as each type and `#` as its size, against what `each` gives for a half.
fn check_halves(code: &str, each: impl Fn([Half; 3]) -> u64) {
    let is_flushing = code.contains(".ftz");
    for (ty, size, halves) in [(".f16", "16", 1), (".f16x2", "32", 2)] {
        let code = code.replace(".T", ty).replace('#', size);
        judge_on(Config::mini_turing(), &code, &pairs_of_halves(), |[a, b, c, _], result| {
            let read = |pair: u64, at: u32| Half::from_bits((pair >> (16 * at) & 0xffff).into());
            let sources = |at| [a, b, c].map(|pair| flushed(read(pair, at), is_flushing));
            result == (0..halves).map(|at| each(sources(at)) << (16 * at)).sum::<u64>()
        });
    }
}

fn flushed(half: Half, is_flushing: bool) -> Half {
    if is_flushing && half.is_denormal() { Half::ZERO.copy_sign(half) } else { half }
}

fn bits(half: Half) -> u64 {
    if half.is_nan() { 0x7fff } else { half.to_bits() as u64 }
}

#[test]
fn halves_round_once_alone_and_in_pairs() {
    let one = Half::from_bits(0x3c00);
    let clamped = |it: Half| if it > Half::ZERO { it.min(one) } else { Half::ZERO };
    check_halves("add.T r#, a#, b#", |[a, b, _]| bits((a + b).value));
    check_halves("sub.rn.sat.T r#, a#, b#", |[a, b, _]| bits(clamped((a - b).value)));
    check_halves("mul.ftz.T r#, a#, b#", |[a, b, _]| bits(flushed((a * b).value, true)));
    check_halves(
        "abs.T a#, a#; neg.T b#, b#; neg.T c#, c#; fma.rn.T r#, a#, b#, c#",
        |[a, b, c]| bits(a.abs().mul_add(-b, -c).value),
    );
    check_halves("set.lt.T.T r#, a#, b#", |[a, b, _]| if a < b { bits(one) } else { 0 });
    check_halves("set.neu.ftz.T.T r#, a#, b#", |[a, b, _]| if a != b { bits(one) } else { 0 });
    let code = "setp.ge.f16x2 p0|p1, a32, b32; selp.b32 r32, 1, 0, p0; selp.b64 r64, 2, 0, p1";
    judge_on(Config::mini_turing(), code, &pairs_of_halves(), |[a, b, ..], result| {
        let read = |pair: u64, at: u32| Half::from_bits((pair >> (16 * at) & 0xffff).into());
        result == (0..2).map(|at| u64::from(read(a, at) >= read(b, at)) << at).sum::<u64>()
    });
}

#[test]
fn dot_products_take_either_sign_on_either_side() {
    let cases = &integers()[1900..2156];
    for (name, bits, first) in [("dp4a", 8, 0), ("dp2a.lo", 16, 0), ("dp2a.hi", 16, 2)] {
        for (of_a, of_b) in [(false, false), (false, true), (true, false), (true, true)] {
            let [ta, tb] = [of_a, of_b].map(|signed| Int { signed, bits: 32 });
            let code = format!("{name}.{ta}.{tb} r32, a32, b32, c32");
            judge_on(Config::mini_turing(), &code, cases, |[a, b, c, _], result| {
                let product = |at: u32| {
                    Int { signed: of_a, bits }.read(a >> (bits * at))
                        * Int { signed: of_b, bits: 8 }.read(b >> (8 * (first + at)))
                };
                result == ta.wrap((0..32 / bits).map(product).sum::<i128>() + i128::from(c))
            });
        }
    }
}

/// The two words that each thread of a warp leaves in `t0` and `t1`, which start as `data`.
fn exchange(config: &Config, body: &str, data: &[u64]) -> Vec<u64> {
    let body =
        format!("ld.global.v2.b32 {{t0, t1}}, [own]; {body} st.global.v2.b32 [own], {{t0, t1}};");
    let options = Options { config: config.clone(), ..Options::default() };
    launch_on(config, &compile(&kernel(8, &body), &options), 1, 32, data).unwrap()
}

#[test]
fn shuffles_follow_the_ptx_manual_for_any_control_word() {
    let mut tesla = Config::mini();
    tesla.shuffles = true;
    let mut random = random();
    let data: Vec<u64> = (0..32).map(|lane| random() << 32 | (100 + lane)).collect();
    for mode in ["idx", "up", "down", "bfly"] {
        let plain = if mode == "up" { 0 } else { 31 };
        for (config, control, n) in [
            (&Config::mini_turing(), plain, "t1"),
            (&Config::mini_turing(), 0x1800 | plain, "3"),
            (&Config::mini_turing(), 0x0a15, "t1"),
            (&tesla, 0x1000 | plain, "t1"),
        ] {
            let body = format!(
                "shfl.sync.{mode}.b32 t0|p0, t0, {n}, {control}, -1; selp.b32 t1, 1, 0, p0;"
            );
            for (lane, result) in (0..).zip(exchange(config, &body, &data)) {
                let b = n.parse().unwrap_or((data[lane as usize] >> 32) as i64 & 31);
                let (segment, clamp) = (control >> 8, control & 31);
                let last = (lane & segment) | (clamp & !segment);
                let source = match mode {
                    "idx" => (lane & segment) | (b & !segment),
                    "up" => lane - b,
                    "down" => lane + b,
                    _ => lane ^ b,
                };
                let is_valid = if mode == "up" { source >= last } else { source <= last };
                let due = if is_valid { 1 << 32 | (100 + source) } else { 100 + lane };
                assert_eq!(result, due as u64, "`{body}` in lane {lane}");
            }
        }
    }
}

#[test]
fn matches_and_votes_count_only_their_members() {
    // The second group of eight agrees, and the third but for the upper words.
    let value = |lane: u64| [lane % 3, 7, 7 | (lane % 2) << 32, lane][lane as usize / 8];
    let data: Vec<u64> = (0..32).map(value).collect();
    let start =
        "and.b32 t2, id, 24; shl.b32 t2, 0xff, t2; mov.b64 w0, {t0, t1}; setp.eq.u32 p1, t0, 7;";
    type Verdict = fn(u64, u64, u64) -> u64;
    let forms: [(&str, Verdict); 5] = [
        ("match.any.sync.b64 t0, w0, t2; mov.pred p0, 0;", |alike, _, _| alike),
        (
            "match.all.sync.b64 t0|p0, w0, t2;",
            |alike, _, all| if alike == all { 1 << 32 | all } else { 0 },
        ),
        ("vote.sync.ballot.b32 t0, p1, t2; vote.sync.any.pred p0, p1, t2;", |_, yes, _| {
            u64::from(yes != 0) << 32 | yes
        }),
        ("mov.b32 t0, 0; vote.sync.all.pred p0, !p1, t2;", |_, yes, _| u64::from(yes == 0) << 32),
        ("setp.eq.u32 p1, t1, 0; mov.b32 t0, 0; vote.sync.uni.pred p0, p1, t2;", |_, _, all| {
            u64::from(all != 0xff_0000) << 32
        }),
    ];
    for (form, verdict) in forms {
        let body = format!("{start} {form} selp.b32 t1, 1, 0, p0;");
        for (lane, result) in exchange(&Config::mini_turing(), &body, &data).into_iter().enumerate()
        {
            let members = |is_one: &dyn Fn(u64) -> bool| {
                (0..32).filter(|&it| it / 8 == lane / 8 && is_one(data[it])).map(|it| 1 << it).sum()
            };
            let (alike, yes) = (members(&|it| it == data[lane]), members(&|it| it as u32 == 7));
            assert_eq!(result, verdict(alike, yes, members(&|_| true)), "`{form}` in lane {lane}");
        }
    }
}

/// Sums stay in their registers all through a loop, and loaded matrices are used where they land.
#[test]
fn a_loop_of_matrix_products_has_no_copies_and_gives_the_same_when_it_spills() {
    let product = |sum: usize, a: &str, b: &str| {
        let sum = [0, 1, 2, 3].map(|it| format!("s{}", 4 * sum + it)).join(", ");
        format!(
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {{{sum}}}, {{{a}}}, {{{b}}}, {{{sum}}};\n"
        )
    };
    let products = (0..8).map(|it| {
        product(it % 4, ["a0, a1", "a2, a3"][it / 2 % 2], &format!("b{}", it / 4 * 2 + it % 2))
    });
    let each_four = |at: usize| {
        format!(
            "st.global.v4.b32 [own + {}], {{s{}, s{}, s{}, s{}}};",
            4 * at,
            at,
            at + 1,
            at + 2,
            at + 3
        )
    };
    let body = format!(
        ".shared .align 16 .b8 tiles[1024]; .reg .b32 s<16>, a<4>, b<4>;
        ld.global.v4.b32 {{a0, a1, a2, a3}}, [own]; mad.lo.u32 t0, id, 16, tiles;
        st.shared.v4.b32 [t0], {{a0, a1, a2, a3}}; st.shared.v4.b32 [t0 + 512], {{a3, a2, a1, a0}};
        bar.sync 0; cvt.u64.u32 w0, t0; cvta.shared.u64 w0, w0; mov.u32 t1, %ntid.x;
        again: ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{a0, a1, a2, a3}}, [t0];
        ldmatrix.sync.aligned.m8n8.x4.trans.b16 {{b0, b1, b2, b3}}, [w0 + 512];
        {} sub.u32 t1, t1, 16; setp.ne.u32 p0, t1, 0; @p0 bra again; {}",
        products.collect::<String>(),
        [0, 4, 8, 12].map(each_four).concat()
    );
    let mut random = random();
    let data: Vec<u64> = (0..256).map(|_| random() & 0xbfff_bfff_bfff_bfff).collect();
    let [roomy, crowded] = [127, MIN_REGISTERS]
        .map(|max_registers| compile(&kernel(64, &body), &Options { max_registers, ..turing() }));
    let code: Vec<_> = instructions(&roomy).skip_while(|it| it.op != Op::Ldm).collect();
    assert!(
        code.iter().all(|it| it.op != Op::Mov && (it.op != Op::Fmma || it.d == it.c)),
        "{code:#?}"
    );
    let [roomy, crowded] =
        [roomy, crowded].map(|it| launch_on(&Config::mini_turing(), &it, 1, 32, &data).unwrap());
    assert!(roomy == crowded && roomy.iter().all(|&it| it != 0));
}

/// LLVM writes this for a `half2` whose halves the source reads after the loops.
#[test]
fn a_pair_of_halves_stays_packed_all_through_loops() {
    let body = |stray: &str| {
        format!(
            ".reg .b16 low, high; cvt.u16.u32 low, t0; mov.b32 {{_, high}}, t0; mov.u32 t2, 0; {stray}
            outer: mov.u32 t3, 0;
            inner: mov.b32 t0, {{low, high}}; add.f16x2 t0, t0, t1; cvt.u16.u32 low, t0; mov.b32 {{_, high}}, t0;
            add.u32 t3, t3, 1; setp.lt.u32 p0, t3, 3; @p0 bra inner;
            add.u32 t2, t2, 1; setp.lt.u32 p0, t2, 2; @p0 bra outer;
            cvt.u32.u16 t0, high; cvt.u32.u16 t1, low;"
        )
    };
    // To 2 and 1 it adds 1 and 0.5, six times.
    let data = [0x3c00_3800_4000_3c00; 32];
    assert_eq!(exchange(&Config::mini_turing(), &body(""), &data)[0], 0x4400_0000_4800);
    // This leaves bits above the half, which must not reach the other.
    let stray = body("not.b16 low, low; xor.b16 low, low, 0x7fff; neg.f16 low, low;");
    assert_eq!(exchange(&Config::mini_turing(), &stray, &data)[0], 0x4400_0000_4800);

    let text = format!(
        "ld.global.v2.b32 {{t0, t1}}, [own]; {} st.global.v2.b32 [own], {{t0, t1}};",
        body("")
    );
    let kernel = compile(&kernel(8, &text), &turing());
    let ops: Vec<_> = instructions(&kernel).map(|it| it.op).collect();
    let mut inner_loop = ops.iter().take_while(|&&it| it != Op::Bra);
    assert!(
        !inner_loop.any(|it| matches!(it, Op::Ext | Op::Shr)) && !ops.contains(&Op::Or),
        "{ops:?}"
    );
}

#[test]
fn a_space_that_is_known_needs_no_test_but_a_null_pointer_does() {
    let start = ".shared .b64 cell; cvta.shared.u64 w0, cell; setp.eq.u32 p1, id, 0;";
    let count = |body: &str, is_one: fn(tesla_isa::Instruction) -> bool| {
        instructions(&compile(&kernel(8, &format!("{start} {body}")), &turing()))
            .filter(|&it| is_one(it))
            .count()
    };
    let swaps = |it: tesla_isa::Instruction| it.modifiers.atomic == Atomic::CompareAndSwap;
    assert_eq!(count("red.add.f64 [own], w1;", swaps), 0);
    assert_eq!(count("red.add.f64 [w0], w1;", swaps), 1);
    assert_eq!(
        count("add.u64 w0, w0, w1; isspacep.shared p0, w0; @!p0 trap;", |it| it.op == Op::Trap),
        0
    );
    let body =
        format!("{start} selp.b64 w0, w0, 0, p1; isspacep.shared p0, w0; selp.b32 t0, 1, 0, p0;");
    assert_eq!(exchange(&Config::mini_turing(), &body, &[0; 32])[..2], [1, 0]);
}
