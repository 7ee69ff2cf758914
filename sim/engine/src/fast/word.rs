//! Values of any width, as segments of limbs. Slicing and joining cost nothing until a limb is needed.

use tesla_hdl::reflect::load_bits;

use super::graph::{Facts, Graph, Id, ZERO};
use super::vector::{LIMB_BITS, Opcode};

/// Adjacent bits of one limb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub limb: Id,
    pub low: u8,
    pub width: u8,
}

/// A value, lowest bits first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word(pub Vec<Segment>);

/// The lowest bit and the width of each limb of a value.
pub fn limb_spans(width: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..width).step_by(LIMB_BITS).map(move |at| (at, (width - at).min(LIMB_BITS)))
}

/// What holds for each limb of any value of a width.
pub fn limb_facts(width: usize) -> impl Iterator<Item = Facts> {
    let facts = move |bits| if width == 1 { Facts::MASK } else { Facts::number(low_bits(bits)) };
    limb_spans(width).map(move |(_, bits)| facts(bits))
}

/// A limb with its lowest `width` bits set.
pub fn low_bits(width: usize) -> u16 {
    ((1u32 << width) - 1) as u16
}

impl Word {
    /// The value in `limbs`, whose bits above `width` do not matter. A mask is a limb too.
    pub fn of(limbs: &[Id], width: usize) -> Self {
        let segment = |(&limb, (_, width))| Segment { limb, low: 0, width: width as u8 };
        Self(limbs.iter().zip(limb_spans(width)).map(segment).collect())
    }

    pub fn constant(graph: &mut Graph, words: &[u64], width: usize) -> Self {
        let limb = |(at, width)| graph.splat(load_bits(words, at, width) as u16);
        Self::of(&limb_spans(width).map(limb).collect::<Vec<_>>(), width)
    }

    /// New state, which holds what [`Self::limbs`] gives.
    pub fn state(graph: &mut Graph, width: usize) -> Self {
        let limbs: Vec<Id> = limb_facts(width).map(|facts| graph.state(facts)).collect();
        Self::of(&limbs, width)
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|segment| usize::from(segment.width)).sum()
    }

    /// Bits past the end are left out.
    pub fn slice(&self, low: usize, width: usize) -> Self {
        let mut start = 0;
        let overlap = |segment: &Segment| {
            let (from, to) =
                (start.max(low), (start + usize::from(segment.width)).min(low + width));
            let low = segment.low + from.wrapping_sub(start).min(LIMB_BITS) as u8;
            start += usize::from(segment.width);
            (from < to).then(|| Segment { limb: segment.limb, low, width: (to - from) as u8 })
        };
        Self(self.0.iter().filter_map(overlap).collect())
    }

    /// The value as it is stored and passed on: a mask if it has one bit, else its numbers.
    pub fn limbs(&self, graph: &mut Graph) -> Vec<Id> {
        if self.width() == 1 { vec![self.mask(graph)] } else { self.numbers(graph) }
    }

    /// The value in limbs, with the bits above its width clear.
    pub fn numbers(&self, graph: &mut Graph) -> Vec<Id> {
        match self.width() {
            1..=LIMB_BITS => vec![self.pack(graph)],
            width => limb_spans(width).map(|(at, bits)| self.slice(at, bits).pack(graph)).collect(),
        }
    }

    /// The lowest bit, as a mask.
    pub fn mask(&self, graph: &mut Graph) -> Id {
        let Segment { limb, low, .. } = self.0[0];
        if graph.is_mask(limb) {
            limb
        } else if graph.ones(limb) & 1 << low == 0 {
            ZERO
        } else if graph.ones(limb) == 1 << low {
            graph.with(Opcode::Equal, limb, 1 << low)
        } else {
            let on_top = graph.unary(Opcode::Shl(15 - low), limb);
            graph.unary(Opcode::Sar(15), on_top)
        }
    }

    /// At most a limb's worth of bits, as one limb.
    pub fn pack(&self, graph: &mut Graph) -> Id {
        if let [Segment { limb, low: 0, width }] = self.0[..]
            && graph.ones(limb) & !low_bits(width.into()) == 0
        {
            return limb;
        }
        // Segments of one limb that move equally far need one shift and one `And` between them.
        let mut moves: Vec<(Id, i8, u16)> = vec![];
        let mut at = 0;
        for segment in &self.0 {
            let distance =
                if graph.is_mask(segment.limb) { 0 } else { at as i8 - segment.low as i8 };
            let kept = low_bits(segment.width.into()) << at;
            match moves.iter_mut().find(|other| (other.0, other.1) == (segment.limb, distance)) {
                Some(other) => other.2 |= kept,
                None => moves.push((segment.limb, distance, kept)),
            }
            at += segment.width;
        }
        moves.into_iter().fold(ZERO, |packed, (limb, distance, kept)| {
            let shift = if distance < 0 { Opcode::Shr } else { Opcode::Shl };
            let moved = graph.unary(shift(distance.unsigned_abs()), limb);
            let field = graph.with(Opcode::And, moved, kept);
            graph.or(packed, field)
        })
    }
}
