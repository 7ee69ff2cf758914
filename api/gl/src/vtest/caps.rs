//! What Mesa is told that the chip can do. From this it offers OpenGL 2.1 and OpenGL ES 2.0.

use tesla_compiler::tgsi::{MAX_CONSTANTS, SAMPLERS};
use tesla_isa::graphics::{MAX_ATTRIBUTES, MAX_SIDE};

use super::formats::TEXELS;
use crate::gallium::{Format, MAX_VOLUME_SIDE};

/// The size of the caps, and of the part of them that is their first version.
pub const BYTES: usize = 1376;
pub const OLD_BYTES: usize = 308;

const LARGEST_POINT: f32 = 64.0;
const WIDEST_LINE: f32 = 10.0;
const VERTEX_OUTPUTS: u32 = 16;

/// The bytes of Mesa's `virgl_caps_v2`. What is not named here is zero, which means "none".
pub fn caps() -> Vec<u8> {
    const OCCLUSION_QUERIES: u32 = 1 << 11;
    const COLOUR_CLAMPING: u32 = 1 << 19;
    const MIRROR_CLAMP: u32 = 1 << 21;
    let formats = |wanted: fn(Format) -> bool| {
        let mut mask = [0; 16];
        for (code, _) in TEXELS.iter().filter(|(_, format)| wanted(*format)) {
            mask[*code as usize / 32] |= 1 << (code % 32);
        }
        mask
    };
    let (point, line) =
        ([1.0, LARGEST_POINT].map(f32::to_bits), [1.0, WIDEST_LINE].map(f32::to_bits));
    let fields: [(usize, &[u32]); _] = [
        (0, &[2]),                         // max_version
        (1, &formats(|_| true)),           // sampler
        (17, &formats(Format::is_colour)), // render
        (33, &formats(Format::is_depth)),  // depthstencil
        (65, &[OCCLUSION_QUERIES | COLOUR_CLAMPING | MIRROR_CLAMP]),
        // At 120 Mesa 22 shifts floats to index arrays. Programs see GLSL 1.20 either way.
        (66, &[130]),                                                      // glsl_level
        (70, &[1]),                                                        // max_render_targets
        (72, &[0x7f]), // prim_mask: from points to triangle fans
        (74, &[1, 1]), // max_uniform_blocks, max_viewports
        (77, &[point, point, line, line].concat()), // aliased and smooth
        (85, &[15f32.to_bits()]), // max_texture_lod_bias
        (88, &[VERTEX_OUTPUTS, MAX_ATTRIBUTES as u32]), // max_vertex_outputs, max_vertex_attribs
        (96, &[16]),   // uniform_buffer_offset_alignment
        (107, &[2048]), // max_vertex_attrib_stride
        (121, &[MAX_SIDE, MAX_VOLUME_SIDE, MAX_SIDE]), // 2D, 3D and cube
        (139, &[15]),  // host_feature_check_version
        (140, &formats(|_| true)), // supported_readback_formats
        (156, &formats(Format::is_colour)), // scanout
        (174, &[*b"Tesl", *b"a RT", *b"L\0\0\0"].map(u32::from_le_bytes)), // renderer
        (190, &[1f32.to_bits(), SAMPLERS as u32]), // max_anisotropy, max_shader_sampler_views
        (208, &[16 * MAX_CONSTANTS; 2]), // max_const_buffer_size
        (343, &[16 * MAX_CONSTANTS]), // max_uniform_block_size
    ];
    let mut words = [0; BYTES / 4];
    for (index, values) in fields {
        words[index..][..values.len()].copy_from_slice(values);
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
