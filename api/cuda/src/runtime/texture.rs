//! Makes the descriptor of a texture that a program binds, or says what is wrong with it.

use tesla_isa::texture::{
    Addressing, DESCRIPTOR_BYTES, Descriptor, MAX_EXTENT, MAX_PITCH, MAX_TEXELS, PITCH_UNIT,
    Storage,
};
use tesla_sim::driver::Memory;

use super::protocol::Status;

/// The error that the program gets, and its cause.
pub type Refusal = (Status, String);

fn require(holds: bool, status: Status, cause: impl Into<String>) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err((status, cause.into())) }
}

/// Where the texels are. Linear memory has no height, and its width is in bytes.
#[derive(Clone, Copy)]
pub struct Layout {
    pub base: u32,
    pub size: [u32; 3],
    pub pitch: u32,
}

/// The descriptor that is to lie at `address`. `settings` are the bytes of a
/// `cudaChannelFormatDesc` and of the `cudaTextureDesc` after it.
pub fn describe(
    memory: &Memory,
    address: u32,
    layout: Layout,
    settings: &[u8],
) -> Result<Descriptor, Refusal> {
    let word = |i: usize| settings.as_chunks().0.get(i).map_or(0, |&it| u32::from_ne_bytes(it));
    let [x, y, z, w, kind, u, v, r, filter, read, srgb, border @ .., normalised] =
        std::array::from_fn::<_, 16, _>(word);
    if layout.base == 0 && layout.size == [0; 3] {
        return Ok(nothing(address));
    }
    let mut texture = format([x, y, z, w], kind)?;
    let known = [u, v, r].iter().all(|&mode| mode < 4) && filter < 2 && read < 2;
    require(known, Status::InvalidValue, "an address, filter or read mode is not one of CUDA's")?;
    require(srgb == 0, Status::NotSupported, "this GPU cannot convert sRGB")?;
    let scales = read == 1 && !texture.real;
    let cause = "cudaReadModeNormalizedFloat needs channels of 8 or 16 bits";
    require(!scales || texture.storage != Storage::Word, Status::InvalidNormSetting, cause)?;
    texture.real |= scales;
    texture.base = layout.base;
    let cause = "its address is not in device memory that is allocated";
    require(memory.check(layout.base, 0).is_ok(), Status::InvalidValue, cause)?;
    let (size, base) = (texture.storage.bytes(), layout.base);
    let cause = format!("the address {base:#x} is not a multiple of a channel's {size} bytes");
    require(base.is_multiple_of(size), Status::InvalidValue, cause)?;
    if layout.size[1] == 0 {
        return Ok(row(memory, texture, layout.size[0])?.unwrap_or(nothing(address)));
    }

    let cause = "linear filtering needs float channels or cudaReadModeNormalizedFloat";
    require(filter == 0 || texture.real, Status::InvalidFilterSetting, cause)?;
    texture.linear = filter == 1;
    texture.normalised = normalised != 0;
    texture.addressing = [u, v, r].map(|mode| Addressing::ALL[mode as usize]);
    texture.border = border.map(|colour| stored(&texture, f32::from_bits(colour)));
    texture.border[texture.channels as usize..].fill(0);
    block(memory, texture, layout)
}

/// A texture that is all zeros: its one texel is its own border colour.
fn nothing(address: u32) -> Descriptor {
    let base = address + DESCRIPTOR_BYTES / 2;
    Descriptor { base, storage: Storage::Word, channels: 4, ..Descriptor::default() }
}

fn format(bits: [u32; 4], kind: u32) -> Result<Descriptor, Refusal> {
    const SIGNED: u32 = 0;
    const UNSIGNED: u32 = 1;
    const FLOAT: u32 = 2;
    let refusal = |rule| {
        let cause = format!("the channels have {:?} bits, but {rule}", bits.map(|it| it as i32));
        (Status::InvalidChannelDescriptor, cause)
    };
    let fits = |&count: &usize| (0..4).all(|i| bits[i] == if i < count { bits[0] } else { 0 });
    let channels = [1, 2, 4].into_iter().find(fits);
    let channels = channels.ok_or_else(|| refusal("there must be 1, 2 or 4 of one size"))? as u32;
    let storage = match (bits[0], kind) {
        (8, SIGNED | UNSIGNED) => Storage::Byte,
        (16, SIGNED | UNSIGNED) => Storage::Short,
        (16, FLOAT) => Storage::Half,
        (32, SIGNED | UNSIGNED | FLOAT) => Storage::Word,
        _ => return Err(refusal("must be integers of 8, 16 or 32, or floats of 16 or 32")),
    };
    let (signed, real) = (kind == SIGNED, kind == FLOAT);
    Ok(Descriptor { storage, signed, real, channels, ..Descriptor::default() })
}

fn texel_bytes(texture: &Descriptor) -> u32 {
    texture.channels * texture.storage.bytes()
}

/// Linear memory, cut off at the end of its allocation; none if not one texel is left.
fn row(memory: &Memory, texture: Descriptor, bytes: u32) -> Result<Option<Descriptor>, Refusal> {
    let fits = |more: u32| more <= bytes && memory.check(texture.base, more.into()).is_ok();
    let widen = |room: u32, bit: u32| if fits(room | 1 << bit) { room | 1 << bit } else { room };
    let texels = (0..32).rev().fold(0, widen) / texel_bytes(&texture);
    let cause = format!("it has {texels} texels, and the most is {MAX_TEXELS}");
    require(texels <= MAX_TEXELS, Status::InvalidValue, cause)?;
    let addressing = [Addressing::Border; 3];
    Ok(texels.checked_sub(1).map(|last| Descriptor { last: [last, 0, 0], addressing, ..texture }))
}

/// An array, or pitched memory.
fn block(memory: &Memory, texture: Descriptor, layout: Layout) -> Result<Descriptor, Refusal> {
    let Layout { base, size: size @ [width, height, depth], pitch } = layout;
    let cause = format!("it is {width} x {height} x {depth}, but each must be 1 to {MAX_EXTENT}");
    require(size.iter().all(|it| (1..=MAX_EXTENT).contains(it)), Status::InvalidValue, cause)?;
    let (row, rows) = (width * texel_bytes(&texture), u64::from(height) * u64::from(depth));
    let pitch = if rows > 1 { pitch } else { 0 };
    let cause = format!(
        "the pitch is {pitch} bytes, but must be a multiple of {PITCH_UNIT} from a row's {row} to \
         {MAX_PITCH}"
    );
    let sound = pitch.is_multiple_of(PITCH_UNIT) && (row..=MAX_PITCH).contains(&pitch);
    require(sound || rows == 1, Status::InvalidValue, cause)?;
    let bytes = (rows - 1) * u64::from(pitch) + u64::from(row);
    let cause = format!("its {bytes} bytes at {base:#x} run past the end of their allocation");
    require(memory.check(base, bytes).is_ok(), Status::InvalidValue, cause)?;
    Ok(Descriptor { last: size.map(|it| it - 1), pitch, ..texture })
}

/// The channel that reads as `value`, or comes closest.
fn stored(texture: &Descriptor, value: f32) -> u32 {
    let greatest = 2f64.powi(8 * texture.storage.bytes() as i32 - i32::from(texture.signed)) - 1.0;
    match texture.storage {
        Storage::Word if texture.real => value.to_bits(),
        Storage::Half if value.is_nan() => 0x7fff,
        Storage::Half => {
            // After this scaling, a float's exponent field is the half float's, denormals included.
            let size = ((value.abs() * 2f32.powi(-112)).to_bits() + 0x1000) >> 13;
            size.min(0x7c00) | u32::from(value.is_sign_negative()) << 15
        }
        _ => {
            let scaled = f64::from(value) * if texture.real { greatest } else { 1.0 };
            let least = if texture.signed { -1.0 - greatest } else { 0.0 };
            scaled.round().clamp(least, greatest) as i64 as u32
        }
    }
}
