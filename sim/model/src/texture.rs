//! Texture fetches, as [`tesla_isa::texture`] specifies them.

use tesla_isa::host::paging::PAGE_BYTES;
use tesla_isa::host::{Counter, Fault};
use tesla_isa::texture::{Addressing, DESCRIPTOR_BYTES, Descriptor, MAX_EXTENT, Storage};
use tesla_isa::{Geometry, Instruction, Register, WARP_SIZE};

use super::access::{checked_addresses, is_mapped};
use super::lanes::{self, Lanes};
use super::registers::Registers;
use super::traffic::texture_requests;
use super::warp::{Stop, Surroundings};

/// Checks and counts the requests of a fetch or a sample, and gives the address of each lane's descriptor.
pub(crate) fn request(
    it: &Instruction,
    registers: &Registers,
    mask: u32,
    around: &mut Surroundings,
) -> Result<Lanes, Stop> {
    let places = checked_addresses(it, registers, mask, DESCRIPTOR_BYTES, around)?;
    around.counters.add(Counter::TextureRequests, texture_requests(&places, mask));
    Ok(places)
}

/// Executes a fetch in the lanes of `mask`.
pub fn execute(
    it: &Instruction,
    registers: &mut Registers,
    mask: u32,
    around: &mut Surroundings,
) -> Result<(), Stop> {
    let places = request(it, registers, mask, around)?;
    let geometry = it.modifiers.geometry;
    let axes = (geometry as u8).max(1);
    let coordinates = [0, 1, 2].map(|axis| registers.read(Register(it.c.0 + axis % axes)));
    let mut results = [[0; WARP_SIZE]; 4];
    let results = &mut results[..it.modifiers.width.registers() as usize];
    let mut reader = Reader::new(around);
    let mut known: Option<(u32, Descriptor)> = None;
    for lane in lanes::of(mask) {
        known.take_if(|(place, _)| *place != places[lane]);
        let read =
            || (places[lane], Descriptor::from_words(reader.around.memory.words(places[lane])));
        let point = [0, 1, 2].map(|axis| coordinates[axis][lane]);
        let sample = Sample::new(known.get_or_insert_with(read).1, geometry, point);
        for (channel, result) in (0..).zip(results.iter_mut()) {
            result[lane] = sample.channel(channel, |address| reader.word(address));
        }
        if let address @ Some(_) = reader.stray {
            return Err(Stop { fault: Fault::Unmapped, lane: lane as u32, address });
        }
    }
    for (channel, result) in (0..).zip(results.iter()) {
        registers.write(Register(it.d.0 + channel), result, mask);
    }
    Ok(())
}

/// Reads memory, and notes the first address that is not mapped.
pub(crate) struct Reader<'r, 'a, 'm> {
    around: &'r mut Surroundings<'a, 'm>,
    /// The page that was looked up last.
    page: Option<u32>,
    pub stray: Option<u32>,
}

impl<'r, 'a, 'm> Reader<'r, 'a, 'm> {
    pub fn new(around: &'r mut Surroundings<'a, 'm>) -> Self {
        Self { around, page: None, stray: None }
    }

    #[inline]
    pub fn word(&mut self, address: u32) -> u32 {
        let page = Some(address / PAGE_BYTES);
        if std::mem::replace(&mut self.page, page) != page && !is_mapped(address, self.around) {
            self.stray.get_or_insert(address);
        }
        self.around.memory.words::<1>(address)[0]
    }
}

/// One thread's texture fetch, without caches or pipelines.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    texture: Descriptor,
    filtered: bool,
    axes: [Neighbours; 3],
}

/// The near and the far texel along one axis, if they are read, and the far one's weight.
#[derive(Clone, Copy, Debug)]
pub struct Neighbours(pub [Option<u32>; 2], pub i64);

impl Sample {
    /// The fetch at `point`, of which `geometry` uses the first one, two or three words.
    pub fn new(texture: Descriptor, geometry: Geometry, point: [u32; 3]) -> Self {
        let filtered = texture.linear && texture.real && geometry != Geometry::Index;
        let axes = std::array::from_fn(|axis| match geometry {
            Geometry::Index if axis == 0 => {
                Neighbours([Some(point[0]).filter(|&x| x <= texture.last[0]), None], 0)
            }
            _ if axis >= geometry as usize => Neighbours([Some(0), None], 0),
            _ => {
                let Descriptor { last, addressing, normalised, .. } = texture;
                let (size, mode) = (last[axis] % MAX_EXTENT + 1, addressing[axis]);
                neighbours(f32::from_bits(point[axis]), size, mode, normalised, filtered)
            }
        });
        Self { texture, filtered, axes }
    }

    /// Where it reads `channel` of a corner, if it does. The bits of `corner` pick the far texel
    /// along x, y and z.
    pub fn address(&self, channel: u32, corner: usize) -> Option<u32> {
        let Descriptor { base, last, pitch, storage, channels, .. } = self.texture;
        let [x, y, z] = [0, 1, 2].map(|axis| self.axes[axis].0[corner >> axis & 1].map(u64::from));
        let row = z? * u64::from(last[1] + 1) + y?;
        let column = (x? * u64::from(channels) + u64::from(channel)) * u64::from(storage.bytes());
        (channel < channels).then_some((u64::from(base) + row * u64::from(pitch) + column) as u32)
    }

    /// The result for `channel`, where `word_at` gives the word at an aligned address.
    pub fn channel(&self, channel: u32, mut word_at: impl FnMut(u32) -> u32) -> u32 {
        let Descriptor { storage, signed, real, border, .. } = self.texture;
        let spare = 32 - 8 * storage.bytes();
        let mut texel = |corner| {
            let stored = self.address(channel, corner).map(|at| word_at(at & !3) >> (at % 4 * 8));
            let top = stored.unwrap_or(border[channel as usize]) << spare;
            if signed { (top as i32 >> spare) as u32 } else { top >> spare }
        };
        if !real || storage == Storage::Word && !self.filtered {
            return texel(0);
        }
        let digits = 8 * storage.bytes() - u32::from(signed);
        let mut number = |corner| match storage {
            Storage::Word => Number::of_float(texel(corner), 8, 23),
            Storage::Half => Number::of_float(texel(corner), 5, 10),
            _ => Number::of_integer(texel(corner) as i32, digits, signed),
        };
        let [x, y, z] = self.axes.map(|Neighbours(_, weight)| weight);
        let mut row = |first| blend(x, |far| number(first + far));
        let mut plane = |first| blend(y, |far| row(first + 2 * far));
        let is_integer = matches!(storage, Storage::Byte | Storage::Short);
        blend(z, |far| plane(4 * far)).to_float(is_integer.then_some(digits))
    }
}

/// The texels around `x` on an axis that has `size` of them.
#[inline]
pub fn neighbours(
    x: f32,
    size: u32,
    mode: Addressing,
    normalised: bool,
    filtered: bool,
) -> Neighbours {
    const ONE: i64 = 1 << 25;
    let size = i64::from(size);
    let x = if x.is_nan() || x.is_subnormal() { 0.0 } else { f64::from(x).clamp(-1e9, 1e9) };
    let fixed = |one: i64| (x * one as f64).floor() as i64;
    let limited = |one| fixed(one).clamp(-2 * ONE, 2 * ONE - 1);
    let mode = match mode {
        Addressing::Wrap | Addressing::Mirror if !normalised => Addressing::Clamp,
        mode => mode,
    };
    let position = match (mode, fixed(ONE).rem_euclid(2 * ONE)) {
        _ if !normalised => limited(512),
        (Addressing::Wrap, phase) => (phase % ONE * size) >> 16,
        (Addressing::Mirror, phase) => (phase.min(2 * ONE - 1 - phase) * size) >> 16,
        _ => (limited(ONE) * size) >> 16,
    };
    let centred = (position - 255).div_euclid(2);
    let (near, weight) = if filtered { (centred >> 8, centred & 255) } else { (position >> 9, 0) };
    let inside = |index: i64| match mode {
        _ if (0..size).contains(&index) => Some(index as u32),
        Addressing::Wrap => Some(index.rem_euclid(size) as u32),
        Addressing::Border => None,
        _ => Some(index.clamp(0, size - 1) as u32),
    };
    Neighbours([inside(near), inside(near + 1).filter(|_| weight != 0)], weight)
}

/// `mantissa * 2^(exponent - 156) + special`, where `special` is 0, infinite or NaN.
#[derive(Clone, Copy)]
struct Number {
    mantissa: i64,
    exponent: u32,
    special: f32,
}

impl Number {
    fn of_float(bits: u32, exponent_bits: u32, fraction_bits: u32) -> Self {
        let (top, one) = ((1 << exponent_bits) - 1, 1 << fraction_bits);
        let (field, fraction) = (bits >> fraction_bits & top, bits % one);
        let sign = 1 - 2 * i64::from(bits >> (exponent_bits + fraction_bits) & 1);
        let (significand, exponent) = match field {
            0 if exponent_bits == 8 => (0, 0),
            0 => (fraction, 1),
            _ => (one + fraction, field),
        };
        let infinite = if fraction == 0 { sign as f32 * f32::INFINITY } else { f32::NAN };
        Self {
            mantissa: (sign * i64::from(significand)) << (29 - fraction_bits),
            exponent: exponent + 127 - top / 2,
            special: if field == top { infinite } else { 0.0 },
        }
    }

    fn of_integer(value: i32, digits: u32, signed: bool) -> Self {
        let mantissa = i64::from(value.max(1 - (1 << digits))) << (30 - u32::from(signed) - digits);
        Self { mantissa, exponent: 126 + u32::from(signed), special: 0.0 }
    }

    /// `digits` are those of the integers that it was made from.
    fn to_float(self, digits: Option<u32>) -> u32 {
        if self.special != 0.0 {
            return if self.special.is_nan() { 0x7fff_ffff } else { self.special.to_bits() };
        }
        let Some(highest) = self.mantissa.unsigned_abs().checked_ilog2() else { return 0 };
        let mut filled = self.mantissa.unsigned_abs() << (31 - highest);
        if let Some(digits) = digits {
            let repeat = |s: u64, k: u32| s + s.unbounded_shr(k * digits);
            filled = 2 * [1, 2, 4].into_iter().fold(filled / 2, repeat) + 1;
        }
        let scale = 2f64.powi((self.exponent + highest) as i32 - 156 - 31);
        let size = f64::from(filled as f32) * scale;
        let size = if size < f32::MIN_POSITIVE.into() { 0.0 } else { size as f32 };
        size.copysign(self.mantissa as f32).to_bits()
    }
}

/// Blends `end(0)` and `end(1)`, which has `weight` 256ths.
fn blend(weight: i64, mut end: impl FnMut(usize) -> Number) -> Number {
    let near = end(0);
    if weight == 0 {
        return near;
    }
    let far = end(1);
    let exponent = near.exponent.max(far.exponent);
    let [a, b] = [near, far].map(|it| it.mantissa.unbounded_shr(exponent - it.exponent));
    let mantissa = (a * (256 - weight) + b * weight) >> 8;
    Number { mantissa, exponent, special: near.special + far.special }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(storage: Storage, signed: bool, stored: u32) -> f32 {
        let texture = Descriptor { storage, signed, real: true, channels: 1, ..Default::default() };
        f32::from_bits(Sample::new(texture, Geometry::Index, [0; 3]).channel(0, |_| stored))
    }

    #[test]
    fn every_integer_is_scaled_to_the_nearest_float() {
        for stored in 0..=0xffff {
            assert_eq!(read(Storage::Byte, false, stored), f32::from(stored as u8) / 255.0);
            assert_eq!(read(Storage::Short, false, stored), f32::from(stored as u16) / 65535.0);
            let (byte, short) = (f32::from(stored as i8), f32::from(stored as i16));
            assert_eq!(read(Storage::Byte, true, stored), (byte / 127.0).max(-1.0));
            assert_eq!(read(Storage::Short, true, stored), (short / 32767.0).max(-1.0));
        }
    }

    #[test]
    fn half_floats_are_widened_exactly() {
        let cases = [(0x3c00, 1.0), (0xc500, -5.0), (0x7bff, 65504.0), (0x0001, 2f32.powi(-24))];
        for (stored, value) in cases.into_iter().chain([(0xfc00, f32::NEG_INFINITY)]) {
            assert_eq!(read(Storage::Half, false, stored), value);
        }
        assert_eq!(read(Storage::Half, false, 0x7c01).to_bits(), 0x7fff_ffff);
    }
}
