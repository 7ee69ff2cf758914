//! Primitives from elements, and floats from attributes.

use tesla_isa::graphics::{Attribute, Component, Topology};

use crate::float;

/// A point, a line or a triangle of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Primitive {
    /// Its elements, counted from the draw's first.
    pub elements: [u32; 3],
    /// How many of them it has.
    pub vertices: usize,
    /// Which gives flat values.
    pub provoking: usize,
    /// It starts the stipple pattern again.
    pub restarts: bool,
}

/// The primitives that `count` elements make.
pub fn primitives(
    topology: Topology,
    count: u32,
    first_provokes: bool,
) -> impl Iterator<Item = Primitive> {
    let (vertices, number) = match topology {
        Topology::Points => (1, count),
        Topology::Lines => (2, count / 2),
        Topology::LineLoop => (2, if count < 2 { 0 } else { count }),
        Topology::LineStrip => (2, count.saturating_sub(1)),
        Topology::Triangles => (3, count / 3),
        Topology::TriangleStrip | Topology::TriangleFan => (3, count.saturating_sub(2)),
    };
    (0..number).map(move |i| {
        let (elements, first) = match topology {
            Topology::Points => ([i; 3], 0),
            Topology::Lines => ([2 * i, 2 * i + 1, 2 * i + 1], 0),
            Topology::LineLoop | Topology::LineStrip => ([i, (i + 1) % count, (i + 1) % count], 0),
            Topology::Triangles => ([3 * i, 3 * i + 1, 3 * i + 2], 0),
            Topology::TriangleStrip if i % 2 == 0 => ([i, i + 1, i + 2], 0),
            Topology::TriangleStrip => ([i + 1, i, i + 2], 1),
            Topology::TriangleFan => ([0, i + 1, i + 2], 1),
        };
        let provoking = if first_provokes { first } else { vertices - 1 };
        let restarts = vertices == 2 && (i == 0 || topology == Topology::Lines);
        Primitive { elements, vertices, provoking, restarts }
    })
}

/// The four words of a vertex's attribute. `read` gives the so many bytes at an address.
pub fn attribute<E>(
    source: &Attribute,
    vertex: u32,
    mut read: impl FnMut(u32, u32) -> Result<u32, E>,
) -> Result<[u32; 4], E> {
    let (mut words, bytes) = ([0, 0, 0, 1f32.to_bits()], source.component.bytes());
    let first = source.base.wrapping_add(vertex.wrapping_mul(source.stride)) & !(bytes - 1);
    for (component, word) in (0..=source.last_component).zip(&mut words) {
        let address = first.wrapping_add(component * bytes);
        let stored = if vertex < source.vertices { read(address, bytes)? } else { 0 };
        *word = number(source, stored);
    }
    Ok(words)
}

fn number(source: &Attribute, stored: u32) -> u32 {
    let (integer, least) = match source.component {
        Component::Float => return stored,
        Component::S8 => (i64::from(stored as i8), i8::MIN.into()),
        Component::S16 => (i64::from(stored as i16), i16::MIN.into()),
        Component::S32 => (i64::from(stored as i32), i32::MIN.into()),
        _ => (i64::from(stored), i64::MIN),
    };
    if !source.normalised {
        return (integer as f32).to_bits();
    }
    float::multiply((integer.max(least + 1) as f32).to_bits(), source.component.scale().to_bits())
}
