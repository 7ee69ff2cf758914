//! A pixel's inputs, and the state that changes a program.

use tesla_compiler::tgsi::Variant;
use tesla_isa::Compare;
use tesla_isa::graphics::Topology;

use super::scene::{PASS, SIDE, Scene, floats, position};

const WIDTH: f32 = SIDE as f32;

fn ramp(x: f32, y: f32) -> [f32; 4] {
    [x / WIDTH, y / WIDTH, 0.25, 2.0 * x / WIDTH - 0.5]
}

/// Shows `IN[0]`, which is declared so.
fn showing(input: &str) -> Scene {
    Scene::filled(
        &format!("FRAG\nDCL IN[0], {input}\nDCL OUT[0], COLOR\nMOV OUT[0], IN[0]\nEND"),
        ramp,
    )
}

fn with(variant: Variant) -> Scene {
    Scene { variant, ..showing("COLOR, COLOR") }
}

#[test]
fn only_what_is_read_is_fetched_and_sent() {
    let pixel =
        "FRAG\nDCL IN[0], GENERIC[0], LINEAR\nDCL OUT[0], COLOR\nMOV OUT[0], IN[0].yyww\nEND";
    let linkage = Scene::filled(pixel, ramp).compile().linkage;
    assert_eq!((linkage.attributes, linkage.outputs, linkage.planes), (2, 6, 2));
    let unfed = showing("GENERIC[7], PERSPECTIVE");
    assert_eq!((unfed.compile().elements, unfed.compile().linkage.planes), (vec![0], 0));
    unfed.expect(|_, _| Some([0.0, 0.0, 0.0, 1.0]));
}

#[test]
fn interpolation() {
    // The second vertex is twice as far away.
    let far = |input| {
        let mut scene = showing(input);
        scene.vertices[1][0] = scene.vertices[1][0].map(|it| (2.0 * f32::from_bits(it)).to_bits());
        scene
    };
    far("GENERIC[0], LINEAR").expect(|x, y| Some(ramp(x, y)));
    far("GENERIC[0], CONSTANT").expect(|_, _| Some(ramp(0.0, 2.0 * WIDTH)));
    far("GENERIC[0], PERSPECTIVE").expect(|x, y| {
        let inverse_w = 1.0 - x / (4.0 * WIDTH);
        Some(ramp(x / 2.0 / inverse_w, y / inverse_w))
    });
    with(Variant { flat_colours: true, ..Variant::default() })
        .expect(|_, _| Some(ramp(0.0, 2.0 * WIDTH)));
}

#[test]
fn window_coordinates() {
    for (centre, less) in [("HALF_INTEGER", 0.0), ("INTEGER", 0.5)] {
        let pixel = format!(
            "FRAG\nPROPERTY FS_COORD_PIXEL_CENTER {centre}\nDCL IN[0], POSITION, LINEAR\nDCL OUT[0], COLOR
            IMM[0] FLT32 {{16, 16, 1, 4}}\nDIV OUT[0], IN[0], IMM[0]\nEND"
        );
        Scene::filled(&pixel, ramp)
            .expect(|x, y| Some([(x - less) / 16.0, (y - less) / 16.0, 0.5, 0.25]));
    }
}

#[test]
fn back_faces() {
    let vertex = PASS.replace("END", "DCL OUT[3], BCOLOR\nMOV OUT[3], IN[1].yxzw\nEND");
    for (two_sided, is_back) in [(false, true), (true, false), (true, true)] {
        let mut scenes =
            [with(Variant { two_sided, ..Variant::default() }), showing("FACE, CONSTANT")];
        for scene in &mut scenes {
            scene.vertex = vertex.clone();
            scene.vertices.swap(0, is_back.into());
        }
        scenes[0].expect(|x, y| {
            let [r, g, b, a] = ramp(x, y);
            Some(if two_sided && is_back { [g, r, b, a] } else { [r, g, b, a] })
        });
        scenes[1].expect(|_, _| Some([(!is_back).into(), 0.0, 0.0, 1.0]));
    }
}

#[test]
fn vertex_colours_are_clamped_before_interpolation() {
    with(Variant { clamp_vertex_colours: true, ..Variant::default() })
        .expect(|x, y| Some([x / 32.0, y / 32.0, 0.25, x / 32.0]));
}

#[test]
fn alpha_test() {
    for clamp_pixel_colours in [false, true] {
        let alpha_test = Some(Compare::LessEqual);
        let mut scene = with(Variant { alpha_test, clamp_pixel_colours, ..Variant::default() });
        scene.parameters.alpha_reference = 1.0;
        scene.expect(|x, y| Some(ramp(x, y)).filter(|it| clamp_pixel_colours || it[3] <= 1.0));
    }
}

#[test]
fn polygon_stipple() {
    let mut scene = with(Variant { polygon_stipple: true, ..Variant::default() });
    let rows = std::array::from_fn(|row| 0x9e37_79b9_u32.wrapping_mul(row as u32 + 1));
    scene.parameters.stipple = rows;
    scene.expect(|x, y| (rows[y as usize] >> (31 - x as u32) & 1 == 1).then(|| ramp(x, y)));
}

#[test]
fn clip_planes() {
    let mut scene = with(Variant { clip_planes: 0b10_0010, ..Variant::default() });
    scene.parameters.clip_planes = [[0.0, 0.0, 0.0, -1.0]; 8];
    scene.parameters.clip_planes[1] = [1.0, 0.0, 0.0, 0.0];
    scene.parameters.clip_planes[5] = [0.0, -1.0, 2.0, 0.0];
    let second =
        |declaration| PASS.replace("END", &format!("{declaration}\nMOV OUT[3], IN[1].zwxy\nEND"));
    scene.expect(|x, y| (x > 8.0 && y < 8.0).then(|| ramp(x, y)));
    scene.vertex = second("DCL OUT[3], CLIPDIST");
    scene.expect(|x, y| (x > 4.0).then(|| ramp(x, y)));
    scene.vertex = second("DCL OUT[3], CLIPVERTEX");
    scene.parameters.clip_planes[5] = [1.0, 0.0, 0.0, -1.0];
    scene.expect(|x, y| (y < 4.0).then(|| ramp(x, y)));
}

#[test]
fn sprites() {
    for (input, inverted_sprites) in
        [("PCOORD, PERSPECTIVE", false), ("TEXCOORD[2], PERSPECTIVE", true)]
    {
        let scene = Scene {
            vertex: PASS.replace("COLOR", "PSIZE"),
            variant: Variant {
                sprite_coordinates: 4,
                inverted_sprites,
                point_size: true,
                ..Variant::default()
            },
            topology: Topology::Points,
            vertices: vec![vec![position(4.0, 4.0), floats([8.0; 4])]],
            ..showing(input)
        };
        let t = |y: f32| if inverted_sprites { 1.0 - y / 8.0 } else { y / 8.0 };
        scene.expect(|x, y| (x < 8.0 && y < 8.0).then(|| [x / 8.0, t(y), 0.0, 1.0]));
    }
}

#[test]
fn instances() {
    let vertex = PASS.replace("MOV OUT[2], IN[1]", "DCL SV[0], INSTANCEID\nMOV OUT[2], SV[0].xxxx");
    let mut scene = Scene { vertex, ..with(Variant::default()) };
    scene.parameters.instance = 0.75f32.to_bits();
    scene.expect(|_, _| Some([0.75; 4]));
}

#[test]
fn a_discard_ends_a_loop_and_leaves_the_derivatives() {
    // Odd columns go round until they are discarded.
    let pixel = "FRAG
        DCL IN[0], GENERIC[0], PERSPECTIVE
        DCL OUT[0], COLOR
        DCL TEMP[0]
        IMM[0] FLT32 {0.5, 0, 0, 0}
        FRC TEMP[0].x, IN[0].zzzz
        BGNLOOP
          SLT TEMP[0].y, TEMP[0].xxxx, IMM[0].xxxx
          IF TEMP[0].yyyy
            BRK
          ENDIF
          KILL_IF -TEMP[0].xxxx
        ENDLOOP
        MUL TEMP[0], IN[0], IN[0]
        DDX OUT[0].xy, TEMP[0]
        DDY OUT[0].zw, TEMP[0].xyxy
        END";
    Scene::filled(pixel, |x, y| [x / 8.0, y / 8.0, x / 2.0, 0.0]).expect(|x, y| {
        let slope = |at: f32| (2.0 * (at / 2.0).floor() + 1.0) / 32.0;
        (x % 2.0 < 1.0).then(|| [slope(x), 0.0, 0.0, slope(y)])
    });
}
