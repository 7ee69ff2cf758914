//! Logic, shifts and bit fields, against the definitions in the PTX manual.

use super::bench::{Int, check, integers};

/// A value of type `ty` whose bit `i` is `bit(i)`.
fn from_bits(ty: Int, bit: impl Fn(u64) -> bool) -> Option<u64> {
    Some((0..u64::from(ty.bits)).map(|i| u64::from(bit(i)) << i).sum())
}

fn bit(value: u64, index: u64) -> bool {
    value >> index & 1 == 1
}

const U32: Int = Int { signed: false, bits: 32 };

#[test]
fn logic() {
    let cases = integers();
    for ty in Int::all(&[16, 32, 64]).filter(|ty| !ty.signed) {
        let wrap = |value: u64| Some(ty.wrap(value.into()));
        check(&ty.fill("and.B r#, a#, b#"), &cases, |[a, b, ..]| wrap(a & b));
        check(&ty.fill("not.B r#, a#; or.B r#, r#, b#"), &cases, |[a, b, ..]| wrap(!a | b));
        check(&ty.fill("xor.B r#, a#, b#"), &cases, |[a, b, ..]| wrap(a ^ b));
        check(&ty.fill("cnot.B r#, a#"), &cases, |[a, ..]| Some((ty.read(a) == 0).into()));
    }
    check("and.pred rp, ap, !bp", &cases, |[a, b, ..]| Some(a & !b & 1));
    check("not.pred rp, ap; or.pred rp, rp, bp", &cases, |[a, b, ..]| Some((!a | b) & 1));
    let three = "xor.pred rp, ap, bp; and.pred dp, cp, dp; xor.pred rp, rp, dp";
    check(three, &cases, |[a, b, c, d]| Some((a ^ b ^ (c & d)) & 1));
    for table in [0x00, 0x1a, 0x80, 0x96, 0xca, 0xe8, 0xfe, 0xff] {
        check(&format!("lop3.b32 r32, a32, b32, c32, {table}"), &cases, |[a, b, c, _]| {
            from_bits(U32, |i| bit(table, 4 * (a >> i & 1) + 2 * (b >> i & 1) + (c >> i & 1)))
        });
    }
}

#[test]
fn shifts() {
    let cases = integers();
    for ty in Int::all(&[16, 32, 64]) {
        let count = |b: u64| (b as u32).min(ty.bits);
        check(&ty.fill("shl.B r#, a#, b32"), &cases, |[a, b, ..]| {
            Some(ty.wrap(ty.read(a) << count(b)))
        });
        check(&ty.fill("shr.T r#, a#, b32"), &cases, |[a, b, ..]| {
            Some(ty.wrap(ty.read(a) >> count(b)))
        });
    }
    for mode in ["clamp", "wrap"] {
        let count = |c: u64| if mode == "clamp" { (c as u32).min(32) } else { c as u32 & 31 };
        let both = |a: u64, b: u64| b << 32 | a & 0xffff_ffff;
        let code = |way| format!("shf.{way}.{mode}.b32 r32, a32, b32, c32");
        check(&code("l"), &cases, |[a, b, c, _]| Some(both(a, b) << count(c) >> 32));
        check(&code("r"), &cases, |[a, b, c, _]| Some(both(a, b) >> count(c) & 0xffff_ffff));
        check(&format!("bmsk.{mode}.b32 r32, a32, b32"), &cases, |[a, b, ..]| {
            from_bits(U32, |i| (count(a)..count(a) + count(b)).contains(&(i as u32)))
        });
        for ty in Int::all(&[32]) {
            check(&format!("szext.{mode}.{ty} r32, a32, b32"), &cases, |[a, b, ..]| {
                match count(b) {
                    0 => Some(0),
                    bits => Some(ty.wrap(Int { bits, ..ty }.read(a))),
                }
            });
        }
    }
}

#[test]
fn scans() {
    let cases = integers();
    for ty in Int::all(&[32, 64]) {
        let (top, own) = (u64::from(ty.bits) - 1, |a: u64| ty.wrap(a.into()));
        check(&ty.fill("popc.B r32, a#"), &cases, |[a, ..]| Some(own(a).count_ones().into()));
        check(&ty.fill("clz.B r32, a#"), &cases, |[a, ..]| {
            Some((own(a).leading_zeros() + ty.bits - 64).into())
        });
        check(&ty.fill("brev.B r#, a#"), &cases, |[a, ..]| from_bits(ty, |i| bit(a, top - i)));
        let find = |a| (0..=top).rev().find(|&i| bit(a, i) != (ty.read(a) < 0));
        check(&ty.fill("bfind.T r32, a#"), &cases, |[a, ..]| find(a).or(Some(0xffff_ffff)));
        check(&ty.fill("bfind.shiftamt.T r32, a#"), &cases, |[a, ..]| {
            Some(find(a).map_or(0xffff_ffff, |it| top - it))
        });
    }
}

#[test]
fn fields() {
    let cases = integers();
    for ty in Int::all(&[32, 64]) {
        let top = u64::from(ty.bits) - 1;
        check(&ty.fill("bfe.T r#, a#, b32, c32"), &cases, |[a, b, c, _]| {
            let (position, length) = (b & 0xff, c & 0xff);
            let sign = ty.signed && length != 0 && bit(a, top.min(position + length - 1));
            from_bits(ty, |i| {
                if i < length && position + i <= top { bit(a, position + i) } else { sign }
            })
        });
        check(&ty.fill("bfi.B r#, a#, b#, c32, d32"), &cases, |[a, b, c, d]| {
            let field = c & 0xff..(c & 0xff) + (d & 0xff);
            from_bits(ty, |i| if field.contains(&i) { bit(a, i - field.start) } else { bit(b, i) })
        });
    }
}

#[test]
fn permutations() {
    let cases = integers();
    let byte =
        |a: u64, b: u64, index: u64| (b << 32 | a & 0xffff_ffff).to_le_bytes()[index as usize % 8];
    let word = |byte: &dyn Fn(u64) -> u8| Some(u32::from_le_bytes([0, 1, 2, 3].map(byte)).into());
    check("prmt.b32 r32, a32, b32, c32", &cases, |[a, b, c, _]| {
        word(&|place| match c >> (4 * place) & 15 {
            selector @ 8.. => (byte(a, b, selector) as i8 >> 7) as u8,
            selector => byte(a, b, selector),
        })
    });
    type Source = fn(u64, u64) -> u64;
    let modes: [(&str, Source); 6] = [
        ("f4e", |control, place| control + place),
        ("b4e", |control, place| 8 + control - place),
        ("rc8", |control, _| control),
        ("ecl", |control, place| control.max(place)),
        ("ecr", |control, place| control.min(place)),
        ("rc16", |control, place| control % 2 * 2 + place % 2),
    ];
    for (mode, source) in modes {
        check(&format!("prmt.b32.{mode} r32, a32, b32, c32"), &cases, |[a, b, c, _]| {
            word(&|place| byte(a, b, source(c & 3, place)))
        });
    }
}

#[test]
fn packing() {
    let cases = integers();
    check("mov.b64 r64, {a32, b32}", &cases, |[a, b, ..]| Some(b << 32 | a & 0xffff_ffff));
    check("mov.b32 r32, {a16, b16}", &cases, |[a, b, ..]| Some((b & 0xffff) << 16 | a & 0xffff));
    check("mov.b64 {_, r32}, a64", &cases, |[a, ..]| Some(a >> 32));
    check(
        "mov.b64 {a16, b16, c16, d16}, a64; mov.b64 r64, {d16, a16, b16, c16}",
        &cases,
        |[a, ..]| Some(a.rotate_left(16)),
    );
}
