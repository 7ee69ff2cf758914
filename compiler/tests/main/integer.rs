//! Integer arithmetic and comparisons, against the definitions in the PTX manual.

use super::bench::{Int, check, integers};

/// Checks `code` for each type of the `sizes`, with the operands read as that type.
fn each(code: &str, sizes: &[u32], expected: impl Fn(Int, [i128; 4]) -> Option<i128>) {
    let cases = integers();
    for ty in Int::all(sizes).filter(|ty| ty.signed || code.contains(".T")) {
        let code = ty.fill(&code.replace(".S", ".T"));
        check(&code, &cases, |case| expected(ty, case.map(|it| ty.read(it))).map(|it| ty.wrap(it)));
    }
}

const ALL: &[u32] = &[16, 32, 64];

fn high(ty: Int, a: i128, b: i128) -> i128 {
    a.wrapping_mul(b) >> ty.bits
}

#[test]
fn sums() {
    each("add.T r#, a#, b#", ALL, |_, [a, b, ..]| Some(a + b));
    each("sub.T r#, a#, b#", ALL, |_, [a, b, ..]| Some(a - b));
    each("add.sat.S r#, a#, b#", &[32], |ty, [a, b, ..]| Some(ty.clamp(a + b)));
    each("sub.sat.S r#, a#, b#", &[32], |ty, [a, b, ..]| Some(ty.clamp(a - b)));
    each("neg.S r#, a#", ALL, |_, [a, ..]| Some(-a));
    each("abs.S r#, a#", ALL, |_, [a, ..]| Some(a.abs()));
    each("min.T r#, a#, b#", ALL, |_, [a, b, ..]| Some(a.min(b)));
    each("max.T r#, a#, b#", ALL, |_, [a, b, ..]| Some(a.max(b)));
    each("sad.T r#, a#, b#, c#", ALL, |_, [a, b, c, _]| Some(c + (a - b).abs()));
}

#[test]
fn products() {
    each("mul.lo.T r#, a#, b#", ALL, |_, [a, b, ..]| Some(a.wrapping_mul(b)));
    each("mul.hi.T r#, a#, b#", ALL, |ty, [a, b, ..]| Some(high(ty, a, b)));
    each("mad.lo.T r#, a#, b#, c#", ALL, |_, [a, b, c, _]| Some(a.wrapping_mul(b).wrapping_add(c)));
    each("mad.hi.T r#, a#, b#, c#", ALL, |ty, [a, b, c, _]| Some(high(ty, a, b) + c));
    each("mad.hi.sat.S r#, a#, b#, c#", &[32], |ty, [a, b, c, _]| {
        Some(ty.clamp(high(ty, a, b) + c))
    });
    for ty in Int::all(&[16, 32]) {
        let wide = Int { bits: 2 * ty.bits, ..ty };
        let code = |text: &str| ty.fill(&text.replace('W', &wide.bits.to_string()));
        let product = |a, b| ty.read(a) * ty.read(b);
        check(&code("mul.wide.T rW, a#, b#"), &integers(), |[a, b, ..]| {
            Some(wide.wrap(product(a, b)))
        });
        check(&code("mad.wide.T rW, a#, b#, cW"), &integers(), |[a, b, c, _]| {
            Some(wide.wrap(product(a, b) + wide.read(c)))
        });
    }
}

#[test]
fn products_of_24_bits() {
    let product =
        |ty, a, b| [a, b].map(|it| Int { bits: 24, ..ty }.read(it as u64)).iter().product::<i128>();
    each("mul24.lo.T r#, a#, b#", &[32], |ty, [a, b, ..]| Some(product(ty, a, b)));
    each("mul24.hi.T r#, a#, b#", &[32], |ty, [a, b, ..]| Some(product(ty, a, b) >> 16));
    each("mad24.lo.T r#, a#, b#, c#", &[32], |ty, [a, b, c, _]| Some(product(ty, a, b) + c));
    each("mad24.hi.T r#, a#, b#, c#", &[32], |ty, [a, b, c, _]| {
        Some((product(ty, a, b) >> 16) + c)
    });
    each("mad24.hi.sat.S r#, a#, b#, c#", &[32], |ty, [a, b, c, _]| {
        Some(ty.clamp((product(ty, a, b) >> 16) + c))
    });
}

#[test]
fn quotients() {
    each("div.T r#, a#, b#", ALL, |_, [a, b, ..]| a.checked_div(b));
    each("rem.T r#, a#, b#", ALL, |_, [a, b, ..]| a.checked_rem(b));
    // An estimate goes wrong first at a multiple of the divisor, and just below one.
    for below in [0, 1] {
        let code = format!("mul.lo.T r#, a#, b#; sub.T r#, r#, {below}; div.T r#, r#, b#");
        each(&code, &[32, 64], |ty, [a, b, ..]| {
            ty.read(ty.wrap(a.wrapping_mul(b) - below)).checked_div(b)
        });
    }
}

#[test]
fn carry_chains() {
    let carry = |ty: Int, terms: &[i128]| {
        terms.iter().map(|&it| i128::from(ty.wrap(it))).sum::<i128>() >> ty.bits
    };
    let borrow = |ty: Int, a, b, before| {
        i128::from(i128::from(ty.wrap(a)) < i128::from(ty.wrap(b)) + before)
    };
    let sizes = &[32, 64];
    each("add.cc.T r#, a#, b#; addc.T r#, c#, d#", sizes, |ty, [a, b, c, d]| {
        Some(c + d + carry(ty, &[a, b]))
    });
    each(
        "add.cc.T r#, c#, d#; addc.cc.T r#, a#, b#; addc.T r#, r#, r#",
        sizes,
        |ty, [a, b, c, d]| {
            let first = carry(ty, &[c, d]);
            Some(2 * (a + b + first) + carry(ty, &[a, b, first]))
        },
    );
    each("sub.cc.T r#, a#, b#; subc.T r#, c#, d#", sizes, |ty, [a, b, c, d]| {
        Some(c - d - borrow(ty, a, b, 0))
    });
    each(
        "sub.cc.T r#, c#, d#; subc.cc.T r#, a#, b#; subc.T r#, 0, 0",
        sizes,
        |ty, [a, b, c, d]| Some(-borrow(ty, a, b, borrow(ty, c, d, 0))),
    );
    each("mad.lo.cc.T r#, a#, b#, c#; madc.hi.T r#, a#, b#, d#", sizes, |ty, [a, b, c, d]| {
        Some(high(ty, a, b) + d + carry(ty, &[a.wrapping_mul(b), c]))
    });
    each(
        "mad.hi.cc.T r#, a#, b#, c#; madc.lo.cc.T r#, a#, b#, d#; addc.T r#, 0, 0",
        sizes,
        |ty, [a, b, c, d]| {
            Some(carry(ty, &[a.wrapping_mul(b), d, carry(ty, &[high(ty, a, b), c])]))
        },
    );
}

#[test]
fn comparisons() {
    type Test = fn(&i128, &i128) -> bool;
    let tests: [(&str, &str, Test); 6] = [
        ("eq", "eq", i128::eq),
        ("ne", "ne", i128::ne),
        ("lt", "lo", i128::lt),
        ("le", "ls", i128::le),
        ("gt", "hi", i128::gt),
        ("ge", "hs", i128::ge),
    ];
    for (name, unsigned, test) in tests {
        each(&format!("setp.{name}.T rp, a#, b#"), ALL, |_, [a, b, ..]| Some(test(&a, &b).into()));
        check(&format!("set.{unsigned}.u32.u64 r32, a64, b64"), &integers(), |[a, b, ..]| {
            Some(if test(&a.into(), &b.into()) { u32::MAX.into() } else { 0 })
        });
    }
    each("setp.lt.and.T rp, a#, b#, !cp", ALL, |_, [a, b, c, _]| {
        Some((a < b && c & 1 == 0).into())
    });
    each("setp.lt.or.T dp|rp, a#, b#, cp", ALL, |_, [a, b, c, _]| {
        Some((a >= b || c & 1 == 1).into())
    });
    each("set.eq.xor.f32.T r32, a#, b#, cp", &[32], |_, [a, b, c, _]| {
        Some(f32::from((a == b) != (c & 1 == 1)).to_bits().into())
    });
}

#[test]
fn selections() {
    each("selp.T r#, a#, b#, cp", ALL, |_, [a, b, c, _]| Some(if c & 1 == 1 { a } else { b }));
    each("selp.T r#, a#, b#, !cp", ALL, |_, [a, b, c, _]| Some(if c & 1 == 1 { b } else { a }));
    each("mov.T r#, b#; @!cp mov.T r#, a#", ALL, |_, [a, b, c, _]| {
        Some(if c & 1 == 1 { b } else { a })
    });
    check("slct.u64.s32 r64, a64, b64, c32", &integers(), |[a, b, c, _]| {
        Some(if c as i32 >= 0 { a } else { b })
    });
}

#[test]
fn conversions() {
    let cases = integers();
    for (to, from) in
        Int::all(&[8, 16, 32, 64]).flat_map(|to| Int::all(&[8, 16, 32, 64]).map(move |it| (to, it)))
    {
        // A register may be wider than its type. The destination is then extended.
        let register = Int { signed: false, bits: to.bits.max(32) };
        let operands = format!("{to}.{from} r{}, a{}", register.bits, from.bits.max(16));
        let cases = &cases[..2000];
        check(&format!("cvt.{operands}"), cases, |[a, ..]| {
            Some(register.wrap(to.read(to.wrap(from.read(a)))))
        });
        check(&format!("cvt.sat.{operands}"), cases, |[a, ..]| {
            Some(register.wrap(to.clamp(from.read(a))))
        });
    }
}
