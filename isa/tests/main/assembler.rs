//! What the assembler accepts, and what it says about the rest.

use proptest::prelude::*;
use tesla_isa::{MAX_LITERALS, Operand, assemble};

use crate::{decode, for_all, kernel};

#[test]
fn every_spelling_has_its_meaning() {
    let cases = [
        ("@!P3 FADD.RZ.SAT R1, -|R2|, |r3|;", "@!p3 fadd.rz.sat r1, -|r2|, |r3|"),
        ("fmul r0, r1, 2", "fmul r0, r1, 2.0"),
        ("fmul r0, r1, 0x40000000", "fmul r0, r1, 2.0"),
        ("fmul r0, r1, -2.5e-1f", "fmul r0, r1, -0.25"),
        ("fadd r0, r1, -inf", "fadd r0, r1, -inf"),
        ("fmad r0, r1, -(.5), -r2", "fmad r0, r1, -(0.5), -r2"),
        ("iadd r0, -r1, -N * 2 + 0b1", "iadd r0, -r1, -31"),
        ("iadd r0, r1, 0xffff_ffff", "iadd r0, r1, -1"),
        ("iadd r0, r1, -pair[4]", "iadd r0, r1, -c0[0xc]"),
        ("and r0, ~r1, ~15", "and r0, ~r1, ~15"),
        ("imad16 r0, r1.hi, first.hi, rz", "imad16 r0, r1.hi, c0[0x0].hi, rz"),
        ("isetp.s32.lt.or p0, r1, c1[N], !p2", "isetp.lt.s.or p0, r1, c1[0x10], !p2"),
        ("imul24.hi r0, r1, r2", "imul24.u.hi r0, r1, r2"),
        ("movi r0, 1.0", "movi r0, 0x3f800000"),
        ("s2r r0, %TID.X", "s2r r0, tid.x"),
        ("ld r0, [r1-4]", "ld.global r0, [r1 - 4]"),
        ("ld.shared.s16 r0, [N]", "ld.shared.s16 r0, [16]"),
        ("ld.const.64 r2, c1[r1 + 8]", "ld.const.64 r2, [r1 + 0x10008]"),
        ("FFMA.DENORM.RP r0, r1, 2, -r3", "ffma.rp.denorm r0, r1, 2.0, -r3"),
        ("fadd.rm r0, r1, r2", "fadd.rm r0, r1, r2"),
        ("fcmp.or.ltu p0, r1, |r2|, p1", "fcmp.ltu.or p0, r1, |r2|, p1"),
        ("imad.hi.s r0, r1, N, r3", "imad.s.hi r0, r1, 16, r3"),
        ("ld.cg r0, [r1]", "ld.global r0, [r1]"),
        ("ld.64.ca r0, [r1]", "ld.global.ca.64 r0, [r1]"),
        ("ld.cs.generic r0, [r1 + 4]", "ld.generic.cs r0, [r1 + 4]"),
        ("atom.fadd.generic r0, [r1], r2", "atom.generic.fadd r0, [r1], r2"),
        ("atom.shared.cas.64 r0, [r1], r4", "atom.shared.cas.64 r0, [r1], r4"),
        ("barsync N - 1, ALL, !p2", "barsync 15, all, !p2"),
        ("barsync 0, 1024, pt", "barsync 0, 1024, pt"),
        ("@p1 bararrive 3, N * 4", "@p1 bararrive 3, 64"),
        ("s2r r0, %nctaid.z", "s2r r0, nctaid.z"),
        ("s2r r0, barcount", "s2r r0, barcount"),
        ("a: b: st.local.8 [r1], r0 # comment", "st.local.8 [r1], r0"),
    ];
    for (source, canonical) in cases {
        let kernel = kernel(&format!(".param first\n.param pair, 8\n.equ N, 16\n{source}\nexit"));
        assert_eq!(decode(&kernel)[0].to_string(), canonical, "{source}");
    }
}

#[test]
fn wide_immediates_share_literals() {
    let kernel = kernel(".literal 7\nfadd r0, r0, 0.1\nmov r1, 0x80000\nfmul r0, r0, 0.1\nexit");
    assert_eq!(kernel.literals, [7, 0.1f32.to_bits(), 0x8_0000]);
    let operands: Vec<_> = decode(&kernel)[..3].iter().map(|it| it.b).collect();
    assert_eq!(operands, [4100, 4104, 4100].map(Operand::Constant));
}

#[test]
fn registers_and_lines_are_inferred() {
    let kernel = kernel("\u{feff}// one\r\nld.128 r4, [r1]\r\n\r\n\tmov rz, rz\rexit");
    assert_eq!((kernel.registers, &*kernel.name), (8, "test"));
    assert_eq!([0, 1, 2].map(|pc| kernel.source(pc).unwrap().1), [2, 4, 5]);
}

#[test]
fn an_error_shows_its_line() {
    let error = assemble("a b.s", "nop\n\tfmax3 r0, r1, r2, r3\nexit").unwrap_err();
    let wanted = "a b.s:2:2: unknown instruction `fmax3`; did you mean `fmax`?\n \
                  2 |  fmax3 r0, r1, r2, r3\n   |  ^";
    assert_eq!(error.to_string(), wanted);
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let cases = [
        ("iadd r0, r1", 12, "too few operands: the form is `iadd d, a, b`"),
        ("iadd r0, r1, r2, r3", 16, "too many operands"),
        ("isetp.lt p0, r1, r2, p1", 20, "too many operands"),
        ("iadd r0 r1, r2", 9, "expected `,`, found `r1`"),
        ("iadd r127, r1, r2", 6, "r0 to r126"),
        ("iadd r0, r1, r200", 14, "r0 to r126"),
        ("iadd r0, 1, r2", 10, "expected a register"),
        ("iadd r0, r1, 1.5", 14, "works on integers"),
        ("iadd r0, r1, 4294967296", 14, "does not fit in 32 bits"),
        ("iadd r0, |r1|, r2", 10, "allows no `|` on operand a"),
        ("fadd r0, r1, 1e39", 14, "too large"),
        ("fmad.rm r0, r1, r2, r3", 5, "it takes .sat"),
        ("fsetp.lt.denorm p0, r1, r2", 9, "denorm"),
        ("ld.shared.generic r0, [r1]", 1, "a generic address names no space"),
        ("ld.local.ca r0, [r1]", 1, "only a global or generic load"),
        ("ld.ca.cs r0, [r1]", 6, "contradicts"),
        ("st.ca [r1], r0", 3, "it takes"),
        ("atom.shared.fadd.64 r0, [r1], r2", 1, "atomics have 32 bits"),
        ("hadd2 r0, r1, 1.0", 15, "a pair of halves as its bits"),
        ("hmma r0, r2, 7, r4", 1, "`b` must be one"),
        ("fmma r2, r0, r1, r4", 1, "aligned"),
        ("trace r0, r1, r2, r4", 1, "aligned"),
        ("ldmatrix.16 r0, [r1]", 1, "whole registers"),
        ("shfl.up.w3 r0, [1], r0", 8, ".w4"),
        ("dp4a.s r0, r1, r2, r3", 5, "it takes .ua .sa .ub .sb"),
        ("barsync 16, all, pt", 9, "from 0 to 15"),
        ("barsync 1, 0, pt", 12, "from 32 to 1024"),
        ("barsync 1, 1056, pt", 12, "from 32 to 1024"),
        ("barsync 1, 48, pt", 12, "a multiple of 32 threads"),
        ("barsync 1, 64", 14, "too few operands"),
        ("bararrive 1, all", 1, "needs a number of threads"),
        ("bararrive 1, 64, p0", 16, "too many operands"),
        ("shr.s.u r0, r1, 1", 6, "contradicts"),
        ("isetp p0, r1, r2", 1, "needs a comparison"),
        ("@p7 nop", 2, "p0 to p6"),
        ("mov r0, cuont", 9, "did you mean `count`?"),
        ("mov r0, count[4]", 15, "from 0 to 3"),
        ("mov r0, c1[2]", 9, "multiple of 4"),
        ("s2r r0, tid.w", 9, "did you mean `tid.x`?"),
        ("ld.64 r1, [r0]", 1, "aligned pair"),
        ("ld r0, [r1 + 524288]", 12, "from -524288 to 524287"),
        ("ld r0, [count]", 9, "is a parameter"),
        ("ld r0, c1[r1]", 8, "only `ld.const`"),
        ("st.const [r0], r1", 1, "read-only"),
        ("bra Start", 5, "did you mean `start`?"),
        ("start: nop", 1, "defined twice"),
        (".param r3", 8, "reserved"),
        (".param big, 4096", 8, "limit of 4096 bytes"),
        (".shared 65537", 9, "from 0 to 65536"),
        (".sharde 4", 1, "did you mean `.shared`?"),
        (".kernel again", 1, "a second `.kernel`"),
        ("mov r9, 0", 1, "uses r9, but `.registers` is 9"),
        ("nop \u{201c}", 5, "too many operands"),
    ];
    for (line, column, cause) in cases {
        let source = format!(".kernel k\n.registers 9\n.param count\nstart: nop\n{line}\nexit");
        let error = assemble("bad.s", &source).expect_err(line);
        assert!(
            (error.line, error.column) == (5, column) && error.message.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_kernel_cannot_run_off_its_end() {
    for source in ["nop", "@p0 exit", "f: call f", "bra end\nexit\nend:", "// nothing"] {
        let message = assemble("bad.s", source).expect_err(source).message;
        assert!(
            message.contains("past the last") || message.contains("no instruction"),
            "{message}"
        );
    }
}

#[test]
fn literals_have_a_limit() {
    let lines = (0..=MAX_LITERALS).map(|index| format!("mov r0, {}\n", 0x10_0000 + index));
    let error = assemble("big.s", &lines.collect::<String>()).unwrap_err();
    assert!(error.line == MAX_LITERALS + 1 && error.message.contains("15360 literals"), "{error}");
}

#[test]
fn mangled_source_never_panics() {
    mangle(include_str!("../fixtures/version1.s"), 5000);
    mangle(include_str!("../fixtures/turing.s"), 2000);
}

fn mangle(source: &str, cases: u32) {
    let pieces = "-|~().,:[]*@!\"\\\n%é0e+".chars().map(String::from);
    let pieces = pieces.chain(["9999999999999999999", "r1.", ".hi", "c1", ""].map(String::from));
    let edit = (0..source.len() - 4, 0..4usize, prop::sample::select(pieces.collect::<Vec<_>>()));
    for_all(cases, edit, |(at, cut, piece)| {
        let mangled = format!("{}{piece}{}", &source[..at], &source[at + cut..]);
        if let Err(error) = assemble("x.s", &mangled) {
            prop_assert!((1..=mangled.lines().count()).contains(&error.line), "{error}");
        }
        Ok(())
    });
}
