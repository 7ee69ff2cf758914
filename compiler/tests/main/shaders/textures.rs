//! What the shader does before a sample. Each slice of each level has one colour, which names it.

use tesla_isa::graphics::Test;
use tesla_isa::graphics::sampler::{LevelFilter, Sampler, Swizzle, Texels, Wrap};

use super::scene::{PASS, Scene, floats};

/// 64 texels a side, with a border of zeros.
fn texture(slices: u32) -> (Sampler, Vec<Vec<u32>>) {
    let sampler = Sampler {
        last: [63, 63, slices - 1],
        last_level: 6,
        swizzle: [Swizzle::Red, Swizzle::Green, Swizzle::Blue, Swizzle::Alpha],
        normalised: true,
        wrap: [Wrap::Border, Wrap::Border, Wrap::Edge],
        level_filter: LevelFilter::Nearest,
        greatest: i16::MAX,
        ..Sampler::default()
    };
    let level =
        |level: u32| (0..slices).map(|slice| 32 * level + 0x2000 * slice + 0xff_0000).collect();
    (sampler, (0..7).map(level).collect())
}

fn texel(level: u32, slice: u32) -> Option<[f32; 4]> {
    Some([level as f32 * 32.0 / 255.0, slice as f32 * 32.0 / 255.0, 1.0, 0.0])
}

fn sampling(code: &str, slices: u32, point: impl Fn(f32, f32) -> [f32; 4]) -> Scene {
    let pixel = format!(
        "FRAG\nDCL IN[0], GENERIC[0], PERSPECTIVE\nDCL OUT[0], COLOR\nDCL SAMP[0..1]\nDCL CONST[0..1]
        DCL ADDR[0]\n{code}\nEND"
    );
    Scene { textures: vec![texture(slices)], ..Scene::filled(&pixel, point) }
}

#[test]
fn levels() {
    // A pixel is four texels wide.
    for (opcode, level) in [("TEX", 2), ("TXP", 0), ("TXB", 6), ("TXL", 4)] {
        for shape in ["1D", "2D"] {
            let code = format!("{opcode} OUT[0], IN[0], SAMP[0], {shape}");
            let y_scale = if shape == "1D" { 9.0 } else { 0.01 };
            sampling(&code, 1, |x, y| [x / 16.0, y * y_scale, 0.0, 4.0])
                .expect(|_, _| texel(level, 0));
        }
    }
}

#[test]
fn given_derivatives() {
    for (shape, level) in [("1D", 2), ("2D", 3), ("3D", 4), ("RECT", 0)] {
        let mut scene = sampling(
            &format!("TXD OUT[0], IN[0], CONST[0], CONST[1], SAMP[0], {shape}"),
            1,
            |_, _| [0.5; 4],
        );
        scene.constants = vec![floats([0.0625, 0.0, 0.0, 9.0]), floats([0.0, -0.125, 14.0, 9.0])];
        scene.textures[0].0.volume = shape == "3D";
        scene.expect(|_, _| texel(level, 0));
    }
}

#[test]
fn a_vertex_samples_the_first_level() {
    let pixel = "FRAG\nDCL IN[0], COLOR, COLOR\nDCL OUT[0], COLOR\nMOV OUT[0], IN[0]\nEND";
    let vertex = PASS.replace("MOV OUT[2], IN[1]", "DCL SAMP[0]\nTEX OUT[2], IN[1], SAMP[0], 2D");
    let scene = Scene::filled(pixel, |x, y| [x / 64.0, y / 64.0, 0.0, 0.0]);
    Scene { vertex, textures: vec![texture(1)], ..scene }.expect(|_, _| texel(0, 0));
}

#[test]
fn a_projected_shadow() {
    let mut scene =
        sampling("TXP OUT[0], IN[0], SAMP[0], SHADOW2D", 1, |x, _| [1.0, 1.0, x / 8.0, 2.0]);
    let (sampler, levels) = &mut scene.textures[0];
    (sampler.texels, sampler.test, levels[0][0]) = (Texels::Shadow, Test::Less, 0x80_0000);
    scene.expect(|x, _| Some([(x < 8.0).into(); 4]));
}

#[test]
fn a_sampler_s_index_is_clamped() {
    let code = "ARL ADDR[0].x, IN[0].wwww\nTEX OUT[0], IN[0], SAMP[ADDR[0].x], 2D";
    let mut scene = sampling(code, 1, |x, _| [0.5, 0.5, 0.0, x / 4.0]);
    scene.textures.push((texture(1).0, vec![vec![!0]]));
    scene.expect(|x, _| if x < 4.0 { texel(0, 0) } else { Some([1.0; 4]) });
}

/// For each face, as OpenGL has them: the directions out of it, across it and down it.
const FACES: [[[f32; 3]; 3]; 6] = [
    [[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, -1.0, 0.0]],
    [[-1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]],
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]],
    [[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]],
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, -1.0, 0.0]],
    [[0.0, 0.0, -1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]],
];

#[test]
fn a_cube_s_faces_lie_the_right_way() {
    for (face, [out, across, down]) in (0..).zip(FACES) {
        let direction = |x: f32, y: f32| {
            let along = |at: usize| {
                3.0 * (out[at] + (x / 8.0 - 1.0) * across[at] + (y / 8.0 - 1.0) * down[at])
            };
            [along(0), along(1), along(2), 0.0]
        };
        sampling("TEX OUT[0], IN[0], SAMP[0], CUBE", 6, direction).expect(|_, _| texel(2, face));
        // Taken as texels, the coordinates are all near the first, and so show in its blend with the border.
        let mut scene = sampling("TXL OUT[0], IN[0], SAMP[0], CUBE", 6, direction);
        let (sampler, levels) = &mut scene.textures[0];
        (sampler.normalised, sampler.magnify_linear, levels[0]) = (false, true, vec![!0; 6]);
        scene.expect(|x, y| Some([(0.5 + x / 16.0).min(1.0) * (0.5 + y / 16.0).min(1.0); 4]));
    }
}

#[test]
fn a_cube_s_level_does_not_jump_at_an_edge() {
    // The edge between +z and +x runs through the middle of quads.
    let direction = |x: f32, _| [1.0 + (x - 7.0) / 64.0, 0.0, 1.0 - (x - 7.0) / 64.0, 2.0];
    sampling("TXB OUT[0], IN[0], SAMP[0], CUBE", 6, direction)
        .expect(|x, _| texel(2, if x < 7.0 { 4 } else { 0 }));
}
