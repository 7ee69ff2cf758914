//! What is done once for all lanes of a sample.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::sampler::USED_WORDS;
use tesla_lanes::arith::{Float, ONE, Raw, normalise};
use tesla_memory::link::{SECTOR_WORDS, SampleKind};
use tesla_vocabulary::Geometry;
use tesla_vocabulary::graphics::Texels;

use super::gradient::{GradientUnit, LATENCY, Span, UNITY};
use super::records::{Detail, Mipmap, Sampler};
use crate::texture::descriptors::DescriptorCache;
use crate::texture::records::{Fetch, Fill, Miss};

const SECTORS: usize = USED_WORDS / SECTOR_WORDS;

/// Finds a sample's sampler, and the level of detail of each of its two quads. On a hit that takes two
/// clocks, or none if the lanes give their levels.
#[derive(LogicBlock, Part)]
pub struct SampleSetup {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Drops the samplers.
    pub invalidate: Signal<In, bool>,
    /// The sample. It holds still until it is taken.
    pub fetch: Signal<In, Maybe<Fetch>>,
    /// What its lanes share, once that is known.
    pub mipmap: Signal<Out, Maybe<Mipmap>>,
    /// The address units take its last lanes.
    pub taken: Signal<In, bool>,
    /// Reads of memory.
    pub misses: Sender<Miss>,
    /// Their answers.
    pub fill: Signal<In, Maybe<Fill>>,

    samplers: DescriptorCache<SECTORS>,
    /// Each quad's in x, and in y.
    gradients: [GradientUnit; 4],
    /// The clocks for which the gradient units have had the sample.
    waited: Reg<Core, Bits<2>>,
}

impl Logic for SampleSetup {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: fetch } = self.fetch.val();
        assert!(
            !valid || matches!(fetch.geometry, Geometry::Two | Geometry::Three),
            "a sample has two or three coordinates"
        );
        self.samplers.invalidate.next = self.invalidate.val();
        self.samplers.wanted.next = Maybe::new(valid, fetch.descriptor);
        self.samplers.fill.next = self.fill.val();
        connect(&mut self.samplers.misses, &mut self.misses);
        let found = self.samplers.found.val();
        let sampler: Sampler = found.data.cast();
        let volume =
            sampler.volume && fetch.geometry == Geometry::Three && sampler.texels != Texels::Shadow;

        let (explicit, waited) = (fetch.kind == SampleKind::Explicit, self.waited.q());
        let known = explicit || waited == LATENCY;
        let starts = found.valid && !known && !waited.any();
        if self.taken.val() {
            assert!(found.valid && known, "a sample is taken only once it is set up");
            self.waited.set(0.into());
        } else if found.valid && !known {
            self.waited.set(waited + 1);
        }

        let coordinates = Array([fetch.x, fetch.y, fetch.z]);
        for (i, gradient) in self.gradients.iter_mut().enumerate() {
            let first = i / 2 * 4;
            let other = first + 1 + i % 2;
            let present = fetch.lanes.get_bit(first) && fetch.lanes.get_bit(other);
            let spans: Array<Span, 3> = Array::from_fn(|axis| Span {
                from: coordinates[axis][first],
                to: coordinates[axis][other],
                scale: scale(sampler, axis, present && (volume || axis < 2)),
            });
            gradient.spans.next = Maybe::new(starts, spans);
        }
        let details: Array<Detail, 2> = Array::from_fn(|quad| {
            let x = self.gradients[2 * quad].logarithm.val();
            let y = self.gradients[2 * quad + 1].logarithm.val();
            if explicit { 0.into() } else { limited(if x > y { x } else { y }) }
        });
        let ends: Array<Word, 3> = Array::from_fn(|axis| end(sampler, axis));
        self.mipmap.next =
            Maybe::new(found.valid && known, Mipmap { sampler, volume, ends, details });
    }
}

/// The texels for each unit of a coordinate, if it `counts`.
#[hdl_fn]
fn scale(sampler: Sampler, axis: usize, counts: bool) -> Bits<14> {
    let texels: Bits<14> = if sampler.normalised { sampler.size(axis) } else { 1.into() };
    if counts { texels } else { 0.into() }
}

/// A gradient unit's result, as a level of detail.
#[hdl_fn]
fn limited(logarithm: Bits<18>) -> Detail {
    if logarithm < UNITY - 0x8000 {
        0x8000.into()
    } else if logarithm > UNITY + 0x7fff {
        0x7fff.into()
    } else {
        (logarithm - UNITY).resize()
    }
}

/// The coordinate at which level 0 ends.
#[hdl_fn]
fn end(sampler: Sampler, axis: usize) -> Word {
    let significand: Word = sampler.size(axis).resize();
    let size = normalise(Raw { significand, exponent: Raw::INTEGER.into(), ..Raw::default() });
    let float = Float {
        fraction: size.significand.get_bits(8),
        exponent: size.exponent.resize(),
        sign: false,
    };
    if sampler.normalised { ONE.into() } else { float.cast() }
}
