//! What a descriptor means for a fetch.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Geometry;

use super::address_unit::{SamplerState, Strides};
use super::axis::AxisMode;
use super::records::{Batch, Descriptor, Fetch, Format, Storage};

/// Works out what is common to all lanes of a fetch: for the address units' first stage, for their
/// last, and for the stages after them. With `last`, the fetch's last lanes are on their way in.
#[hdl_fn]
pub fn set_up(fetch: Fetch, texture: Descriptor, last: bool) -> (SamplerState, Strides, Batch) {
    let Fetch { requester, last_channel, geometry, .. } = fetch;
    let Descriptor { base, format, channel_shift, normalised, addressing, border, .. } = texture;
    /// Integers and indexed fetches are never filtered.
    let linear = texture.linear && format.real && geometry != Geometry::Index;
    let volume = linear && geometry == Geometry::Three;
    let (size_shift, format): (Bits<2>, Format) = match format.storage {
        Storage::Byte => (0.into(), format),
        Storage::Word => (2.into(), Format { real: linear, ..format }),
        _ => (1.into(), format),
    };

    // An axis that the geometry lacks has coordinate 0, which unfiltered is always texel 0.
    let x =
        AxisMode { last: texture.last_x.resize(), addressing: addressing[0], normalised, linear };
    let blends_rows = linear && geometry != Geometry::One;
    let y = AxisMode { last: texture.last_y, addressing: addressing[1], linear: blends_rows, ..x };
    let z = AxisMode { last: texture.last_z, addressing: addressing[2], linear: volume, ..x };
    let last_index = Maybe::new(geometry == Geometry::Index, texture.last_x);
    let strides = Strides {
        texel_shift: size_shift.resize::<3>() + channel_shift.resize::<3>(),
        row: texture.pitch,
        plane: (texture.last_y.resize::<17>() + 1).times(texture.pitch),
    };
    let batch = Batch {
        requester,
        last_channel,
        last,
        volume,
        base,
        format,
        size_shift,
        channel_shift,
        border,
    };
    (SamplerState { modes: Array([x, y, z]), last_index }, strides, batch)
}
