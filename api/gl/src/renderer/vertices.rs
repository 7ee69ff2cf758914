//! Attributes and indices. The chip reads them where they lie if it can. Others, which are not
//! aligned or of a format that it lacks, are converted for the draw.

use tesla_isa::graphics::{Assembly, Attribute, Component};

use super::submission::Submission;
use crate::gallium::{Draw, ElementFormat, Encoding, IndexBuffer};
use crate::{Result, damaged, unsupported};

/// The most vertices or indices that are converted for one draw.
const MOST_CONVERTED: u32 = 1 << 22;

impl Submission<'_> {
    /// The registers that fetch a vertex element.
    pub fn attribute(&mut self, element: u32, draw: &Draw, instance: u32) -> Result<Attribute> {
        let context = &self.client.context;
        let element = context.elements.get(element as usize).copied();
        let buffer = element.and_then(|it| context.vertex_buffers.get(it.buffer));
        let Some((element, buffer)) = element.zip(buffer.filter(|it| it.resource != 0)) else {
            // No vertex lies in its buffer, so all are 0, 0, 0, 1.
            return Ok(Attribute::default());
        };
        let (skipped, stride) = match instance.checked_div(element.divisor) {
            Some(index) => (index.saturating_mul(buffer.stride), 0),
            None => (0, buffer.stride),
        };
        let offset = buffer.offset.wrapping_add(element.offset).saturating_add(skipped);
        let (base, room) = self.client.resources.buffer(buffer.resource, offset)?;
        let format @ ElementFormat { components, normalised, .. } = element.format;
        let Some(spare) = room.checked_sub(bytes(format)) else { return Ok(Attribute::default()) };
        let vertices = spare.checked_div(stride).map_or(u32::MAX, |others| others + 1);
        let attribute = Attribute {
            base,
            stride,
            vertices,
            last_component: components - 1,
            ..Attribute::default()
        };
        if let (Encoding::Plain(component), false) = (format.encoding, format.blue_first)
            && (base | stride).is_multiple_of(component.bytes())
            && stride <= u16::MAX.into()
        {
            return Ok(Attribute { component, normalised, ..attribute });
        }

        let count = if stride == 0 { 1 } else { vertices.min(draw.last_vertex.saturating_add(1)) };
        let (memory, mut stored) = (self.device.memory_mut(), vec![0; bytes(format) as usize]);
        let mut words = vec![];
        for vertex in 0..convertible(count)? {
            memory.load(base + vertex * stride, &mut stored);
            words.extend(
                floats(format, &stored).into_iter().take(components as usize).map(f32::to_bits),
            );
        }
        let (stride, vertices) = if stride == 0 { (0, vertices) } else { (4 * components, count) };
        Ok(Attribute { base: self.batch.place(memory, words)?, stride, vertices, ..attribute })
    }

    /// Sets the registers that fetch indices, and gives the draw's first and how many the buffer holds.
    pub fn indices(&mut self, assembly: &mut Assembly, draw: &Draw) -> Result<[u32; 2]> {
        let IndexBuffer { resource, offset, size } = self.client.context.index_buffer;
        if resource == 0 {
            return Err(damaged("an indexed draw has no indices"));
        }
        let (base, room) = self.client.resources.buffer(resource, offset)?;
        let count = draw.count.min(room / size.bytes());
        // Draws from one buffer keep one state, and so overlap.
        let mut first = offset / size.bytes();
        (assembly.index_base, assembly.index_size) = (base.wrapping_sub(offset), size);
        if !base.is_multiple_of(size.bytes()) {
            let (memory, bytes) = (self.device.memory_mut(), convertible(count)? * size.bytes());
            let mut words = vec![[0; 4]; bytes.div_ceil(4) as usize];
            memory.load(base, &mut words.as_flattened_mut()[..bytes as usize]);
            assembly.index_base =
                self.batch.place(memory, words.into_iter().map(u32::from_le_bytes).collect())?;
            first = 0;
        }
        Ok([first, count])
    }
}

fn convertible(count: u32) -> Result<u32> {
    let feature = || format!("more than {MOST_CONVERTED} vertices that the host must convert");
    if count <= MOST_CONVERTED { Ok(count) } else { Err(unsupported(feature())) }
}

fn bytes(format: ElementFormat) -> u32 {
    match format.encoding {
        Encoding::Plain(component) => format.components * component.bytes(),
        Encoding::Half => format.components * 2,
        Encoding::Double => format.components * 8,
        Encoding::Packed { .. } => 4,
    }
}

/// The components of a stored element, from x on. Those that it lacks mean nothing.
fn floats(format: ElementFormat, stored: &[u8]) -> [f32; 4] {
    // `count` bits from bit `first`, which lie within 8 bytes of its own.
    let field = |first: u32, count: u32| {
        let bytes = stored.iter().skip(first as usize / 8).take(8).rev();
        bytes.fold(0, |word, &byte| word << 8 | u64::from(byte)) >> (first % 8) << (64 - count)
    };
    let integer = |first, count: u32, is_signed: bool| {
        let (top, unused) = (field(first, count), 64 - count);
        let value =
            if is_signed { top.cast_signed() >> unused } else { (top >> unused).cast_signed() };
        let greatest = u64::MAX >> (unused + u32::from(is_signed));
        if format.normalised {
            (value as f64 / greatest as f64).max(-1.0) as f32
        } else {
            value as f32
        }
    };
    let mut values = [0, 1, 2, 3].map(|index| match format.encoding {
        Encoding::Plain(Component::Float) => f32::from_bits((field(32 * index, 32) >> 32) as u32),
        Encoding::Plain(it) => integer(8 * it.bytes() * index, 8 * it.bytes(), it.is_signed()),
        Encoding::Half => half((field(16 * index, 16) >> 48) as u16),
        Encoding::Double => f64::from_bits(field(64 * index, 64)) as f32,
        Encoding::Packed { signed } => integer(10 * index, if index < 3 { 10 } else { 2 }, signed),
    });
    if format.blue_first {
        values.swap(0, 2);
    }
    values
}

fn half(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023) / 1024.0);
    let size = match exponent {
        0 => fraction * 2f32.powi(-14),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1.0 + fraction) * 2f32.powi(exponent - 15),
    };
    if bits >> 15 == 1 { -size } else { size }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(encoding: Encoding, normalised: bool, blue_first: bool, stored: &[u8]) -> [f32; 4] {
        floats(ElementFormat { encoding, components: 4, normalised, blue_first }, stored)
    }

    #[test]
    fn elements_become_the_floats_that_opengl_defines() {
        let halves = [0x3c00, 0xc100, 0x0001, 0x7c00].map(u16::to_le_bytes).concat();
        let wanted = [1.0, -2.5, 1.0 / 16_777_216.0, f32::INFINITY];
        assert_eq!(convert(Encoding::Half, false, false, &halves), wanted);
        let doubles = [0.5, -3.0, 1e-3, 7.0].map(f64::to_le_bytes).concat();
        assert_eq!(convert(Encoding::Double, false, false, &doubles), [0.5, -3.0, 1e-3, 7.0]);
        let (bytes, shorts) = (Encoding::Plain(Component::U8), Encoding::Plain(Component::S16));
        assert_eq!(convert(bytes, true, true, &[255, 51, 0, 102]), [0.0, 0.2, 1.0, 0.4]);
        let stored = [-32768, -32767, 32767, 0].map(i16::to_le_bytes).concat();
        assert_eq!(convert(shorts, true, false, &stored), [-1.0, -1.0, 1.0, 0.0]);
        let packed = (2 << 30 | 0x3ff << 20 | 0x200 << 10 | 5u32).to_le_bytes();
        let [unsigned, signed] = [false, true].map(|signed| Encoding::Packed { signed });
        assert_eq!(convert(unsigned, false, false, &packed), [5.0, 512.0, 1023.0, 2.0]);
        assert_eq!(convert(signed, false, false, &packed), [5.0, -512.0, -1.0, -2.0]);
    }
}
