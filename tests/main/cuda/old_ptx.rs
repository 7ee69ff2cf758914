//! `tesla run` on the PTX of the first toolkits. The compiler's own tests have the language.

use crate::sandbox::Sandbox;

/// A kernel whose threads each store what `code` leaves in `%r1`, from `%r0` or `%f0`, their index.
fn run(code: &str, options: &str) -> crate::sandbox::Ran {
    let text = format!(
        ".version 1.4
        .target sm_10, map_f64_to_f32
        .reg .u32 %rv<5>;
        .tex .u64 t;
        .const[2] .f64 factors[2] = {{0.5, 0d3ff8000000000000}};
        .entry k (.param .u32 out) {{
            .reg .u32 %r<6>; .reg .f32 %f<2>; .reg .f64 %fd<3>;
            cvt.u32.u16 %r0, %tid.x; cvt.rn.f32.u32 %f0, %r0;
            {code};
            ld.param.u32 %r5, [out]; mad24.lo.u32 %rv1, %r0, 4, %r5; st.global.u32 [%rv1+0], %r1;
            exit;
        }}"
    );
    let command = format!("run old.ptx --engine model --block 4 {options}");
    Sandbox::new().write("old.ptx", text).run(&command)
}

#[test]
fn a_texture_reference_is_bound_by_name() {
    let index = "tex.1d.v4.u32.s32 {%r1,%r2,%r3,%r4}, [t,{%r0,%r0,%r0,%r0}]";
    let column = "tex.2d.v4.f32.f32 {%r2,%r1,%r3,%r4}, t, {%f0,%f0,%f0,%f0}";
    for (code, options, numbers) in [
        (index, "-a i32x4:list=9", "0 0 0 0"),
        (index, "-a i32x4 --texture t=i16:list=7,-8,9", "7 -8 9 0"),
        (index, "-a f32x4 --texture t,float=u8:list=0,255,51", "0.0 1.0 0.2 0.0"),
        (column, "-a f32x4 --texture t,3x3,v2=f32x18:range", "1.0 9.0 17.0 17.0"),
        (column, "-a f32x4 --texture t,3x3,v2,linear=f32x18:range", "1.0 5.0 13.0 17.0"),
    ] {
        assert_eq!(run(code, options).succeeds(), format!("out = {numbers}\n"));
    }
    for (texture, cause) in [
        ("u=u8x4", "no texture reference is called `u`"),
        ("t,2x2=u8x5", "it takes 4 numbers, not 5"),
        ("t,cubic=u8x4", "`cubic` is no setting"),
        ("t=f64x4", "8, 16 or 32 bits"),
    ] {
        run(index, &format!("-a u32x4 --texture {texture}")).fails(2, &[cause]);
    }
}

#[test]
fn g80_runs_mapped_doubles_and_numbers_its_grids() {
    let code = "cvt.f64.f32 %fd1, %f0; ld.const[2].f64 %fd2, [factors+8]; mul.f64 %fd1, %fd1, %fd2;
        cvt.rzi.u32.f64 %r1, %fd1; mov.u32 %r2, %gridid; add.u32 %r1, %r1, %r2";
    assert_eq!(run(code, "-a u32x4").succeeds(), "out = 1 2 4 5\n");
}
