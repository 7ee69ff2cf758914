//! PTX as nvcc 2.0 to 4.0 wrote it.

use tesla_compiler::{Module, Options};
use tesla_isa::Config;

use super::bench::{kernel, launch, random};

const SM_10: &str = ".version 1.4\n.target sm_10, map_f64_to_f32\n";

/// What the kernel `test`, compiled for G80, makes of `data`, with a thread for each item.
fn run(text: &str, data: &[u64]) -> Vec<u64> {
    let options = Options { config: Config::g80(), ..Options::default() };
    let kernel = Module::parse("old.ptx", text).and_then(|it| it.compile("test", &options));
    launch(&kernel.unwrap_or_else(|it| panic!("{it}\n{text}")), 1, data.len() as u32, data).unwrap()
}

#[test]
fn registers_and_local_memory_outside_functions_are_one_for_all_of_them() {
    let functions = ".reg .u32 %ra<17>, %rv<5>; .reg .pred %odd; .reg .v2 .u32 %pair;
        .local .align 4 .b8 tally[8];
        .func (.reg .u32 %rv1) square (.reg .u32 %ra1) {
            mul.lo.u32 %rv1, %ra1, %ra1; mov.u32 %ra1, 0; st.local.u32 [tally+4], %rv1; ret;
        }
        .func inner { @%odd add.u32 %ra9, %ra9, %pair.y; ret.uni; }
        .func outer () { call.uni inner; call.uni inner, (); ret; }\n";
    let body = "mov.u32 %ra1, id; call.uni (%rv1), square, (%ra1);
        and.b32 t0, id, 1; setp.ne.u32 %odd, t0, 0; mov.u32 %pair.y, 50; add.u32 %ra9, %ra1, %rv1;
        call outer; ld.local.u32 t1, [tally+4]; st.global.v2.u32 [own], {%ra9, t1};";
    let results = run(&format!("{SM_10}{functions}{}", kernel(8, body)), &[0; 4]);
    assert_eq!(results, [0, 1 << 32 | 102, 4 << 32 | 6, 9 << 32 | 112]);
}

#[test]
fn a_kernel_may_declare_its_parameters_in_its_body() {
    let text = ".version 1.2\n.target sm_10, map_f64_to_f32
        .file 1 \"c:\\cuda\\bin/../include\\device_functions.h\"
        .entry test
        .maxnctapersm sm_10:2, sm_12:4
        {
        .reg .u16 %rh<3>; .reg .u32 %r<9>; .reg .v4 .u16 %v;
        .local .u32 spare;
        .param .u32 __cudaparm_test_out;
        .extern .shared .align 0 .b8 dynamic[];
        .loc 1 7 0
        $LBB1_test:
        .pragma \"nounroll\"
        mov.v4.u16 %v, %tid; mov.u16 %rh1, %ntid.0; mul.wide.u16 %r1, %v.x, 8;
        st.local.u32 [spare], %r1; pmevent 3;
        ld.param.u32 %r2, [__cudaparm_test_out]; add.u32 %r2, %r2, %r1;
        mov.u32 %r3, WARP_SZ; cvt.u32.u16 %r4, %rh1; mad24.lo.u32 %r3, %r3, %r4, %r1;
        mov.u32 %r5, %pm0; mov.u32 %r6, %envreg31; add.u32 %r5, %r5, %r6; add.u32 %r3, %r3, %r5;
        st.global.u32 [%r2+0], %r3;
        exit;
        $LDWend_test:
        } // test
        @@DWARF .section .debug_info, \"\",@progbits
        @@DWARF .quad $LDWend_test";
    assert_eq!(run(text, &[0; 3]), [96, 104, 112]);
}

#[test]
fn a_prototype_needs_no_semicolon() {
    let functions = ".version 2.1\n.target sm_20
        .extern .func (.param .s32 r) unused (.param .u64 a)
        .visible .func (.param .u32 out) answer ()
        .file 1 \"a.cu\"
        .visible .func (.param .u32 out) answer () { st.param.u32 [out], 42; ret; }\n";
    let body = ".param .u32 got; call.uni (got), answer, (); ld.param.u32 t0, [got];
        st.global.u32 [own], t0;";
    assert_eq!(run(&format!("{functions}{}.func last", kernel(8, body)), &[0]), [42]);
    let cut = Module::parse("cut.ptx", ".version 1.4\n.entry test ()").unwrap_err();
    assert!(cut.to_string().starts_with("cut.ptx:2: expected `{`"), "{cut}");
}

#[test]
fn a_warp_exchanges_through_shared_memory_that_is_not_volatile() {
    let step = |bytes| {
        format!("ld.shared.u32 t3, [t1+{bytes}]; add.u32 t2, t2, t3; st.shared.u32 [t1+0], t2;")
    };
    let body = format!(
        ".shared .align 4 .b8 sums[256]; mov.u32 t1, sums; mad24.lo.u32 t1, id, 4, t1;
        mov.u32 t2, id; st.shared.u32 [t1+0], t2; st.shared.u32 [t1+128], 0;
        {} st.global.u32 [own], t2;",
        [64, 32, 16, 8, 4].map(step).concat()
    );
    let sums: Vec<u64> = (0..32).map(|first| (first..32).sum()).collect();
    assert_eq!(run(&format!("{SM_10}{}", kernel(8, &body)), &[0; 32]), sums);
}

#[test]
fn mapped_doubles_are_computed_as_floats() {
    let mut random = random();
    let edges = [0.0, -0.0, 1.5, 16_777_217.0, 16_777_219.0, 1e-300, 3.402_823_6e38, -1e300];
    let mut numbers = edges.to_vec();
    numbers.resize_with(64, || random() as i64 as f64 / 2_f64.powi(random() as i32 & 63));
    let half = ".func (.reg .f64 y) half (.reg .f64 x) { mul.f64 y, x, 0d3fe0000000000000; }\n";
    let check = |code: &str, expected: fn(f64) -> f64| {
        let body =
            format!(".reg .f64 x, y; ld.global.f64 x, [own]; {code}; st.global.f64 [own], y;");
        let bits: Vec<_> = numbers.iter().map(|it| it.to_bits()).collect();
        let results = run(&format!("{SM_10}{half}{}", kernel(8, &body)), &bits);
        for (&x, result) in numbers.iter().zip(results) {
            assert_eq!(result, expected(x).to_bits(), "`{code}` of {x:e}");
        }
    };
    check("add.f64 y, x, 1.0", |x| (x as f32 + 1.0).into());
    check("mov.f64 y, 0.1; div.rn.f64 y, x, y", |x| (x as f32 / 0.1).into());
    check("call (y), half, (x); neg.f64 y, y", |x| (-(x as f32) / 2.0).into());
    check("cvt.rn.f32.f64 t0, x; cvt.f64.f32 y, t0", |x| (x as f32).into());
    check("cvt.rzi.s64.f64 w0, x; cvt.rn.f64.s64 y, w0", |x| (x as f32 as i64 as f32).into());
    check("setp.lt.f64 p0, x, 0.0; selp.f64 y, x, 0.1, p0", |x| if x < -1e-30 { x } else { 0.1 });
    check("mov.f64 y, x; setp.gt.f64 p0, x, 1.0; @p0 add.f64 y, y, y", |x| {
        if x as f32 > 1.0 { (2.0 * x as f32).into() } else { x }
    });
    check("mov.b64 {t0, t1}, x; mov.b64 w0, {t0, t1}; abs.f64 y, w0", |x| (x as f32).abs().into());
}
