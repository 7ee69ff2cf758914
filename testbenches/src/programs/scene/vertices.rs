//! A random draw's indices and attributes.

use tesla_isa::graphics::{Attribute, Component, Draw, Topology};
use tesla_isa::graphics::{MAX_ATTRIBUTES, State};

use super::Studio;

impl Studio<'_> {
    /// Gives the state its buffers. Attribute 0 is a position, and the others are noise of any format.
    pub(super) fn vertices(&mut self, state: &mut State, most: usize) -> Draw {
        let (count, first, bias) =
            (self.below(most as u32 + 3), self.below(20), self.below(8).wrapping_sub(2));
        let bytes = state.assembly.index_size.bytes() as usize;
        let vertices = if bytes == 0 { first + count + 3 } else { 3 + self.below(count + 1) };
        let indices: Vec<_> =
            (0..first + count).map(|_| self.below(vertices).to_le_bytes()).collect();
        state.assembly.index_base =
            self.upload(&indices.iter().flat_map(|it| &it[..bytes]).copied().collect::<Vec<_>>());

        let many = self.random.one_in(8);
        state.linkage.attributes =
            if many { self.below(MAX_ATTRIBUTES as u32 + 1) } else { 1 + self.below(3) };
        for attribute in &mut state.attributes[1..state.linkage.attributes.max(1) as usize] {
            let stride = self.below(41);
            let base = self.noise(stride * vertices + 64) + self.below(32);
            *attribute = Attribute { base, stride, vertices, ..*attribute };
        }
        // The more primitives, the smaller. Now and then a vertex is far off, or behind the eye.
        let (reach, mut place) = (4.0 / (count as f32 + 1.0).sqrt(), [0.0_f32; 2]);
        let positions = (0..vertices).flat_map(|_| {
            place = place.map(|it| (it + self.between(-reach, reach)).clamp(-1.2, 1.2));
            let (w, z) = (self.between(0.5, 2.0), self.between(-1.1, 1.1));
            let stray = if self.random.one_in(16) { self.between(-1.0, 0.2) } else { w };
            [place[0] * w, place[1] * w, z * w, stray].map(f32::to_bits)
        });
        let positions: Vec<_> = positions.collect();
        let (base, component) = (self.upload_words(&positions), Component::Float);
        state.attributes[0] = Attribute {
            base,
            stride: 16,
            vertices,
            last_component: 3,
            component,
            normalised: false,
        };
        Draw { topology: *self.random.pick(Topology::ALL), first, count, bias }
    }
}
