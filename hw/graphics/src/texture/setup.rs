//! What a descriptor means for a fetch.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Geometry;

use super::address_unit::{Frame, Strides};
use super::records::{Batch, Descriptor, Fetch, Storage};

/// Works out what is common to all lanes of a fetch. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Setup {
    /// The fetch.
    pub fetch: Signal<In, Fetch>,
    /// Its texture.
    pub descriptor: Signal<In, Descriptor>,
    /// The fetch's last lanes are on their way in.
    pub last: Signal<In, bool>,
    /// For the address units' first stage.
    pub frame: Signal<Out, Frame>,
    /// For their last.
    pub strides: Signal<Out, Strides>,
    /// For the stages after them.
    pub batch: Signal<Out, Batch>,

    /// Integers and indexed fetches are never filtered.
    linear: Signal<Local, bool>,
    plane: Multiplier<17, 15, 27>,
}

impl Logic for Setup {
    #[hdl_gen]
    fn update(&mut self) {
        self.linear.next = self.descriptor.val().linear
            && self.descriptor.val().format.real
            && self.fetch.val().geometry != Geometry::Index;
        self.batch.next.client = self.fetch.val().client;
        self.batch.next.last_channel = self.fetch.val().last_channel;
        self.batch.next.last = self.last.val();
        self.batch.next.volume = self.linear.val() && self.fetch.val().geometry == Geometry::Three;
        self.batch.next.base = self.descriptor.val().base;
        self.batch.next.format = self.descriptor.val().format;
        self.batch.next.channel_shift = self.descriptor.val().channel_shift;
        self.batch.next.border = self.descriptor.val().border;
        match self.descriptor.val().format.storage {
            Storage::Byte => self.batch.next.size_shift = 0.into(),
            Storage::Word => {
                self.batch.next.size_shift = 2.into();
                self.batch.next.format.real = self.linear.val();
            }
            _ => self.batch.next.size_shift = 1.into(),
        }

        // An axis that the geometry lacks has coordinate 0, which unfiltered is always texel 0.
        for axis in 0..3 {
            self.frame.next.rulers[axis].addressing = self.descriptor.val().addressing[axis];
            self.frame.next.rulers[axis].normalised = self.descriptor.val().normalised;
        }
        self.frame.next.rulers[0].last = self.descriptor.val().last_x.get_bits::<16>(0);
        self.frame.next.rulers[0].linear = self.linear.val();
        self.frame.next.rulers[1].last = self.descriptor.val().last_y;
        self.frame.next.rulers[1].linear =
            self.linear.val() && self.fetch.val().geometry != Geometry::One;
        self.frame.next.rulers[2].last = self.descriptor.val().last_z;
        self.frame.next.rulers[2].linear = self.batch.val().volume;
        self.frame.next.last_index.valid = self.fetch.val().geometry == Geometry::Index;
        self.frame.next.last_index.data = self.descriptor.val().last_x;

        self.plane.a.next = bit_cast::<17, 16>(self.descriptor.val().last_y) + 1;
        self.plane.b.next = self.descriptor.val().pitch;
        self.strides.next.texel_shift = bit_cast::<3, 2>(self.batch.val().size_shift)
            + bit_cast::<3, 2>(self.descriptor.val().channel_shift);
        self.strides.next.row = self.descriptor.val().pitch;
        self.strides.next.plane = self.plane.product.val();
    }
}
