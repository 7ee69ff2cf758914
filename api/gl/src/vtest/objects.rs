//! The bodies of the command that creates an object.

use tesla_isa::graphics::sampler::{self, LevelFilter, Swizzle, Wrap};
use tesla_isa::graphics::{
    Blend, BlendFactor, BlendOp, Depth, MAX_ATTRIBUTES, PolygonMode, Raster, Stencil, StencilOp,
    Test,
};

use super::{Words, bit, bits, choose, formats};
use crate::gallium::{Command, Element, Object, Query, Rasteriser, Sampler, Surface, Tests, View};
use crate::{Result, damaged, unsupported};

pub fn create(kind: u32, mut words: Words<'_>) -> Result<Command> {
    let handle = words.one()?;
    let object = match kind {
        1 => Object::Blend(blend(words)?),
        2 => Object::Rasteriser(rasteriser(words)?),
        3 => Object::Tests(tests(words)?),
        4 => {
            let [_stage, place, _tokens, streamed_outputs] = words.take()?;
            if streamed_outputs != 0 {
                return Err(unsupported("with transform feedback"));
            }
            let text = String::from_utf8_lossy(words.0).into_owned();
            if bit(place, 31) {
                return Ok(Command::ContinueShader(handle, text));
            }
            Object::Shader(text)
        }
        5 => Object::Elements(elements(words)?),
        6 => {
            let [resource, format, _layers, levels, swizzle] = words.take()?;
            Object::View(View {
                resource,
                format: formats::texel(format)?,
                levels: bits(levels, 0, 8)..=bits(levels, 8, 8),
                layer: None,
                swizzle: [0, 3, 6, 9].map(|at| Swizzle::ALL[bits(swizzle, at, 3).min(5) as usize]),
            })
        }
        7 => Object::Sampler(sampler(words)?),
        8 => {
            let [resource, format, level, layers] = words.take()?;
            let (format, layer) = (formats::texel(format)?, bits(layers, 0, 16));
            Object::Surface(Surface { resource, format, level, layer })
        }
        9 => Object::Query(query(words)?),
        10 => return Err(unsupported("with transform feedback")),
        11 => return Err(unsupported("with multisampling")),
        _ => return Err(damaged(format!("there is no object of kind {kind}"))),
    };
    Ok(Command::Create(handle, object))
}

fn test(word: u32, first: u32) -> Test {
    Test::ALL[bits(word, first, 3) as usize]
}

fn blend(mut words: Words<'_>) -> Result<Blend> {
    let [flags, logic_op, target] = words.take()?;
    let logic = bit(flags, 1);
    let plain =
        Blend { channels: bits(target, 27, 4), logic, logic_op: logic_op & 15, ..Blend::default() };
    if logic || !bit(target, 0) {
        return Ok(plain);
    }
    let op = |first| choose(BlendOp::ALL, bits(target, first, 3), "blend equation");
    let factor = |first| {
        use BlendFactor::*;
        // The top bit takes the factor from 1.
        let pair = match bits(target, first, 4) {
            1 => [One, Zero],
            2 => [Source, InverseSource],
            3 => [SourceAlpha, InverseSourceAlpha],
            4 => [DestinationAlpha, InverseDestinationAlpha],
            5 => [Destination, InverseDestination],
            6 => [SaturatedAlpha; 2],
            7 => [Constant, InverseConstant],
            8 => [ConstantAlpha, InverseConstantAlpha],
            9 | 10 => return Err(unsupported("with dual-source blending")),
            code => return Err(damaged(format!("there is no blend factor {code}"))),
        };
        Ok(pair[usize::from(bit(target, first + 4))])
    };
    Ok(Blend {
        blends: true,
        colour_op: op(1)?,
        colour_source: factor(4)?,
        colour_destination: factor(9)?,
        alpha_op: op(14)?,
        alpha_source: factor(17)?,
        alpha_destination: factor(22)?,
        ..plain
    })
}

fn rasteriser(mut words: Words<'_>) -> Result<Rasteriser> {
    let (
        [flags, point_size, sprite_coordinates, stipple],
        [line_width, offset_units, offset_factor],
    ) = (words.take()?, words.floats()?);
    let (on, point_size) = (|index| bit(flags, index), f32::from_bits(point_size));
    let mode = |first| choose(PolygonMode::ALL, bits(flags, first, 2), "polygon mode");
    let (has_sprites, whole) = (on(7), |size: f32| size.round().max(1.0));
    let raster = Raster {
        cull_front: on(8),
        cull_back: on(9),
        front_mode: mode(10)?,
        back_mode: mode(12)?,
        // Gallium's flag is for counter-clockwise, with y downwards.
        front_is_positive: !on(15),
        offset_line: on(18),
        offset_point: on(19),
        offset_fill: on(20),
        stipple: on(27),
        bottom_edges: on(30),
        // A unit must part two depths that are given as floats, which can take two steps.
        offset_units: 2.0 * offset_units,
        offset_factor,
        point_size: if has_sprites { point_size } else { whole(point_size) },
        line_width: whole(line_width),
        stipple_pattern: bits(stipple, 0, 16),
        stipple_repeat: bits(stipple, 16, 8),
        ..Raster::default()
    };
    Ok(Rasteriser {
        raster,
        flat: on(0),
        discards_all: on(3),
        first_provokes: on(4),
        two_sided: on(5),
        sprite_is_inverted: on(6),
        scissor: on(14),
        clamp_vertex_colours: on(16),
        clamp_pixel_colours: on(17),
        polygon_stipple: on(22),
        size_per_vertex: on(24),
        smooth: [23, 26, 21].map(on),
        clip_planes: bits(stipple, 24, 8) as u8,
        sprite_coordinates: if has_sprites { sprite_coordinates } else { 0 },
    })
}

fn tests(mut words: Words<'_>) -> Result<Tests> {
    let ([flags, front, back, alpha_reference], off) = (words.take()?, Tests::default());
    let stencil = |word| {
        let op = |first| StencilOp::ALL[bits(word, first, 3) as usize];
        bit(word, 0).then(|| Stencil {
            test: test(word, 1),
            on_fail: op(4),
            on_pass: op(7),
            on_depth_fail: op(10),
            test_mask: bits(word, 13, 8),
            write_mask: bits(word, 21, 8),
            reference: 0,
        })
    };
    let (front, back) = (stencil(front).unwrap_or(off.stencils[0]), stencil(back));
    let depth = bit(flags, 0).then(|| Depth { write: bit(flags, 1), test: test(flags, 2) });
    Ok(Tests {
        alpha: if bit(flags, 8) { test(flags, 9) } else { off.alpha },
        alpha_reference: f32::from_bits(alpha_reference),
        stencils: [front, back.unwrap_or(front)],
        two_sided: back.is_some(),
        depth: depth.unwrap_or(off.depth),
    })
}

fn elements(words: Words<'_>) -> Result<Vec<Element>> {
    let element = |[offset, divisor, buffer, format]: [u32; 4]| {
        Ok(Element { buffer: buffer as usize, offset, divisor, format: formats::element(format)? })
    };
    match words.groups().map(element).collect::<Result<Vec<_>>>()? {
        all if all.len() <= MAX_ATTRIBUTES => Ok(all),
        _ => Err(unsupported(format!("vertices of more than {MAX_ATTRIBUTES} attributes"))),
    }
}

fn sampler(mut words: Words<'_>) -> Result<Sampler> {
    const FILTERS: [LevelFilter; 3] =
        [LevelFilter::Nearest, LevelFilter::Linear, LevelFilter::None];
    let (flags, levels, border) = (words.one()?, words.floats()?, words.floats()?);
    let [bias, least, greatest] = levels.map(|level| (level * 256.0).round() as i16);
    let modes = sampler::Sampler {
        wrap: [0, 3, 6].map(|first| Wrap::ALL[bits(flags, first, 3) as usize]),
        minify_linear: bit(flags, 9),
        level_filter: choose(&FILTERS, bits(flags, 11, 2), "mipmap filter")?,
        magnify_linear: bit(flags, 13),
        test: test(flags, 16),
        bias,
        least,
        greatest,
        ..Default::default()
    };
    Ok(Sampler { modes, compares: bit(flags, 15), border })
}

fn query(mut words: Words<'_>) -> Result<Query> {
    let [kind, offset, resource] = words.take()?;
    match bits(kind, 0, 16) {
        kind @ (0 | 1 | 11) => Ok(Query { is_predicate: kind != 0, resource, offset, passed: 0 }),
        2..=4 => Err(unsupported("with timer queries")),
        _ => Err(unsupported("with queries of anything but occlusion")),
    }
}
