//! Binds a texture reference of a PTX file to data from the command line.

use tesla_cuda::runtime::Program;
use tesla_isa::texture::{
    Addressing, DESCRIPTOR_BYTES, Descriptor, MAX_EXTENT, MAX_PITCH, MAX_TEXELS, PITCH_UNIT,
    Storage,
};
use tesla_sim::buffer::Data;
use tesla_sim::driver::Memory;

use super::parse_shape;

const SETTINGS: &str =
    "a size such as 4x4, v2, v4, float, linear, normalized, wrap, mirror, border";

/// Carries out `NAME[,SETTING...]=DATA`.
pub fn bind(text: &str, program: &Program, memory: &mut Memory) -> Result<(), String> {
    let (head, data) = text.split_once('=').ok_or("expected NAME[,SETTING...]=DATA")?;
    let (name, settings) = head.split_once(',').unwrap_or((head, ""));
    let Some((address, DESCRIPTOR_BYTES)) = program.variable(0, name) else {
        return Err(format!("no texture reference is called `{name}`"));
    };
    let data = Data::parse(data)?;
    let (mut texture, size) = describe(&data, settings)?;

    let texels = data.count / u64::from(texture.channels);
    let [width, height, depth] = match size {
        None if (1..=MAX_TEXELS.into()).contains(&texels) => [texels as u32, 1, 1],
        None => return Err(format!("a texture has 1 to {MAX_TEXELS} texels")),
        Some(size) if size.iter().all(|it| (1..=MAX_EXTENT).contains(it)) => size,
        Some(_) => return Err(format!("each side has 1 to {MAX_EXTENT} texels")),
    };
    let (row, rows) = (width * texture.channels, u64::from(height) * u64::from(depth));
    if u64::from(row) * rows != data.count {
        return Err(format!("it takes {} numbers, not {}", u64::from(row) * rows, data.count));
    }
    let row = row * texture.storage.bytes();
    let pitch = row.next_multiple_of(PITCH_UNIT);
    if rows > 1 && pitch > MAX_PITCH {
        return Err(format!("a row may have {MAX_PITCH} bytes"));
    }

    let base = memory.allocate(u64::from(pitch) * rows).map_err(|error| error.to_string())?;
    data.generate(|mut offset, mut piece| {
        while !piece.is_empty() {
            let (part, rest) = piece.split_at(piece.len().min((row - offset % row) as usize));
            memory.store(base + offset / row * pitch + offset % row, part);
            (offset, piece) = (offset + part.len() as u32, rest);
        }
    })?;
    texture.base = base;
    texture.last = [width - 1, height - 1, depth - 1];
    texture.pitch = if rows > 1 { pitch } else { 0 };
    memory.store(address, texture.to_words().map(u32::to_le_bytes).as_flattened());
    Ok(())
}

/// The format and the modes, and the size if one is given.
fn describe(data: &Data, settings: &str) -> Result<(Descriptor, Option<[u32; 3]>), String> {
    let storage = match data.element.bytes {
        1 => Storage::Byte,
        2 => Storage::Short,
        4 => Storage::Word,
        _ => return Err("a channel has 8, 16 or 32 bits".into()),
    };
    let range = data.element.range();
    let (real, signed) = (range.is_none(), range.is_some_and(|it| *it.start() < 0));
    let mut texture = Descriptor { storage, real, signed, channels: 1, ..Descriptor::default() };
    let (mut size, mut addressing) = (None, Addressing::Clamp);
    for setting in settings.split(',').filter(|it| !it.is_empty()) {
        match setting {
            "v2" => texture.channels = 2,
            "v4" => texture.channels = 4,
            "float" if storage == Storage::Word && !real => {
                return Err("`float` is for integers of 8 or 16 bits".into());
            }
            "float" => texture.real = true,
            "linear" => texture.linear = true,
            "normalized" => texture.normalised = true,
            "wrap" => addressing = Addressing::Wrap,
            "mirror" => addressing = Addressing::Mirror,
            "border" => addressing = Addressing::Border,
            _ => {
                let unknown = |_| format!("`{setting}` is no setting ({SETTINGS})");
                size = Some(parse_shape(setting).map_err(unknown)?);
            }
        }
    }
    if texture.linear && !texture.real {
        return Err("`linear` needs floats, or `float`".into());
    }
    Ok((Descriptor { addressing: [addressing; 3], ..texture }, size))
}
