//! The commands of a submission. Each is headed `kind | object's kind << 8 | words << 16`.

use tesla_compiler::tgsi::SAMPLERS;
use tesla_isa::graphics::{IndexSize, Scissor, Topology, Viewport};

use super::{Words, bit, bits, choose, formats, objects};
use crate::gallium::{Blit, BlitSide, Clear, Command, Draw, IndexBuffer, Region, VertexBuffer};
use crate::{Result, damaged, unsupported};

pub fn decode(mut words: Words<'_>) -> Result<Vec<Command>> {
    let mut commands = vec![];
    while !words.0.is_empty() {
        let header = words.one()?;
        let body = words.split(bits(header, 16, 16) as usize)?;
        commands.extend(command(bits(header, 0, 8), bits(header, 8, 8), body)?);
    }
    Ok(commands)
}

/// None for a command that changes nothing here.
fn command(kind: u32, object: u32, mut words: Words<'_>) -> Result<Option<Command>> {
    Ok(Some(match kind {
        1 => objects::create(object, words)?,
        2 => Command::Bind(words.one()?),
        3 => Command::Destroy(words.one()?),
        4 => {
            let [_slot, scale_x, scale_y, scale_z, offset_x, offset_y, offset_z] =
                words.floats()?;
            Command::Viewport(Viewport { scale_x, scale_y, scale_z, offset_x, offset_y, offset_z })
        }
        5 => match words.take()? {
            [0, depth] => Command::Framebuffer { colour: 0, depth },
            [1, depth] => Command::Framebuffer { colour: words.one()?, depth },
            _ => return Err(unsupported("to several colour buffers at once")),
        },
        6 => {
            let buffer =
                |[stride, offset, resource]: [u32; 3]| VertexBuffer { resource, offset, stride };
            Command::VertexBuffers(words.groups().map(buffer).collect())
        }
        7 => Command::Clear(clear(words)?),
        8 => Command::Draw(draw(words)?),
        10 | 18 => {
            let (stage, first, handles) = (words.one()?, words.one()? as usize, words.rest());
            let stage = stage as usize;
            match kind {
                _ if stage > 1 => return Ok(None),
                _ if first + handles.len() > 2 * SAMPLERS => {
                    return Err(damaged("a texture unit is bound that does not exist"));
                }
                10 => Command::BindViews { stage, first, handles },
                _ => Command::BindSamplers { stage, first, handles },
            }
        }
        11 => Command::IndexBuffer(index_buffer(words)?),
        12 => match words.take()? {
            [stage @ 0..=1, 0] => Command::Constants { stage: stage as usize, words: words.rest() },
            _ => return Ok(None),
        },
        13 => Command::StencilReferences(words.one().map(|it| [bits(it, 0, 8), bits(it, 8, 8)])?),
        14 => Command::BlendColour(words.floats()?),
        15 => Command::Scissor(words.take().map(|[_slot, from, to]| scissor(from, to))?),
        16 => Command::Blit(blit(words)?),
        17 => {
            let mut region = || -> Result<_> {
                let [resource, level] = words.take()?;
                Ok(Region { resource, level, origin: words.take()?, size: [0; 3] })
            };
            let (to, from, size) = (region()?, region()?, words.take()?);
            Command::Copy { from: Region { size, ..from }, to: Region { size, ..to } }
        }
        19 => Command::BeginQuery(words.one()?),
        20 => Command::EndQuery(words.one()?),
        21 => Command::ReportQuery(words.one()?),
        22 => Command::Stipple(words.take()?),
        23 => {
            let floats: [f32; 32] = words.floats()?;
            Command::ClipPlanes(std::array::from_fn(|plane| floats.as_chunks().0[plane]))
        }
        28 | 29 => Command::UseContext(words.one()?),
        30 => Command::DestroyContext(words.one()?),
        31 => match words.take()? {
            [handle, stage @ 0..=1] => Command::BindShader { stage: stage as usize, handle },
            [0, _] => return Ok(None),
            _ => return Err(unsupported("with geometry, tessellation or compute shaders")),
        },
        25 if words.0.len() > 4 => return Err(unsupported("with transform feedback")),
        26 if words.one()? != 0 => return Err(unsupported("with conditional rendering")),
        27 => return Err(unsupported("with uniform buffers")),
        // No operation, the sample mask, the above when off, tessellation's defaults, and a hint to link.
        0 | 24 | 25 | 26 | 32 | 52 => return Ok(None),
        _ => return Err(unsupported(format!("command {kind} of Mesa's virgl protocol"))),
    }))
}

fn scissor(from: u32, to: u32) -> Scissor {
    let ([left, right], [top, bottom]) =
        [0, 16].map(|at| [from, to].map(|it| bits(it, at, 16))).into();
    Scissor { left, top, right, bottom }
}

fn index_buffer(mut words: Words<'_>) -> Result<IndexBuffer> {
    let resource = words.one()?;
    let Ok([bytes, offset]) = words.take() else { return Ok(IndexBuffer::default()) };
    let size = IndexSize::ALL[1..].iter().find(|size| size.bytes() == bytes);
    let size = *size.ok_or_else(|| damaged(format!("an index has {bytes} bytes")))?;
    Ok(IndexBuffer { resource, offset, size })
}

fn clear(mut words: Words<'_>) -> Result<Clear> {
    let (buffers, colour, [low, high, stencil]) = (words.one()?, words.floats()?, words.take()?);
    Ok(Clear {
        depth: bit(buffers, 0).then(|| f64::from_bits(u64::from(high) << 32 | u64::from(low))),
        stencil: bit(buffers, 1).then_some(stencil as u8),
        colour: bit(buffers, 2).then_some(colour),
    })
}

fn draw(mut words: Words<'_>) -> Result<Draw> {
    let [first, count, mode, indexed, instances, bias, _, restarts, _, _, last_index] =
        words.take()?;
    if restarts != 0 {
        return Err(unsupported("with primitive restart"));
    }
    let (first, last_vertex) = match indexed {
        0 => (first, first.saturating_add(count.saturating_sub(1))),
        _ if last_index == u32::MAX => (0, u32::MAX),
        _ => (0, last_index.wrapping_add(bias)),
    };
    let topology = choose(Topology::ALL, mode, "primitive")?;
    Ok(Draw { topology, is_indexed: indexed != 0, first, count, bias, last_vertex, instances })
}

fn blit(mut words: Words<'_>) -> Result<Blit> {
    let [flags, corner, far_corner] = words.take()?;
    if bit(flags, 12) {
        return Err(unsupported("a blit that blends"));
    }
    let mut side = || -> Result<_> {
        let [resource, level, format] = words.take()?;
        let [origin, size] = [words.take()?, words.take()?].map(|it| it.map(u32::cast_signed));
        Ok(BlitSide { resource, level, format: formats::texel(format)?, origin, size })
    };
    Ok(Blit {
        to: side()?,
        from: side()?,
        channels: bits(flags, 0, 4),
        depth: bit(flags, 4),
        stencil: bit(flags, 5),
        is_linear: bit(flags, 8),
        scissor: bit(flags, 10).then(|| scissor(corner, far_corner)),
    })
}
