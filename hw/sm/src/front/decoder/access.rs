//! What the modifiers of a memory access imply.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::{Atomic, Geometry, Op, Space, from_word};

use crate::lsu::extra_words;
use crate::types::RegisterRange;

/// The atomics that a chip has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Atomics {
    global: bool,
    wide: bool,
    shared: bool,
}

impl Atomics {
    /// Those of the configuration.
    pub fn of(config: &Config) -> Self {
        let global = config.global_atomics;
        Self { global, wide: global && config.wide_atomics, shared: config.shared_atomics }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Fields {
    d: Bits<7>,
    c: Bits<7>,
    space: Space,
    width: Bits<3>,
    atomic: Bits<4>,
    geometry: Geometry,
    immediate: Bits<20>,
}

/// Decodes the word of an operation that has an address, or of `out`. Gives how many registers follow the first
/// of `d`; those that it sends with the address (a store's data, an atomic's operands or the
/// coordinates); and whether the chip has such an access.
#[hdl_fn]
pub fn access_operands(
    op: Op,
    word: Bits<64>,
    has: Atomics,
    has_graphics: bool,
) -> (Bits<2>, RegisterRange, bool) {
    let Fields { d, c, space, width, atomic, geometry, immediate } = from_word::<Fields>(word);
    let (outputs, samples) = (has_graphics && op == Op::Out, has_graphics && op == Op::Smp);
    /// A bias or a level follows the coordinates.
    let has_level = has_graphics && matches!(op, Op::Smpb | Op::Smpl);
    let fetches = op == Op::Tex || samples;
    let (d_extra, operation) = (extra_words(width), atomic.cast::<Atomic>());
    let extra: Bits<2> = match op {
        Op::Atom if operation == Atomic::CompareAndSwap => d_extra << 1 | 1,
        Op::Atom | Op::St => d_extra,
        _ if outputs => d_extra,
        _ if has_level || (fetches && geometry == Geometry::Three) => 3.into(),
        _ if fetches && geometry == Geometry::Two => 1.into(),
        _ => 0.into(),
    };
    let can_be_wide = matches!(operation, Atomic::Add | Atomic::Exchange | Atomic::CompareAndSwap);
    let has_atomic = match (space, width.index()) {
        (Space::Shared, 2) => has.shared,
        (Space::Global, 2) => has.global,
        (Space::Global, 3) => has.wide && can_be_wide,
        _ => false,
    };
    let legal = match op {
        Op::Atom => has_atomic && atomic < tesla_isa::Atomic::ALL.len() as u64,
        Op::Tex => width >= 2,
        _ if samples || has_level => {
            width >= 2 && matches!(geometry, Geometry::Two | Geometry::Three)
        }
        _ if outputs => {
            width >= 2 && !((d.resize::<2>() | immediate.resize::<2>()) & d_extra).any()
        }
        Op::St if space == Space::Constant => false,
        // Unlike any other wide operand, that of a load or store cannot be `rz`.
        _ => !(d.resize() & d_extra).any(),
    };
    let first = if op == Op::St || outputs { d } else { c };
    (d_extra, RegisterRange { used: op != Op::Ld, first, extra }, legal)
}
