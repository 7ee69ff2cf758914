//! What the modifiers of a memory access imply.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::{Atomic, Geometry, Op, Space, from_word};

use crate::lsu::extra_words;
use crate::types::RegisterRange;

/// The optional accesses that a chip has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Accesses {
    generic: bool,
    global_atomics: bool,
    wide_global_atomics: bool,
    shared_atomics: bool,
    wide_shared_atomics: bool,
    float_atomics: bool,
    double_atomics: bool,
    shuffles: bool,
    matrix_loads: bool,
}

impl Accesses {
    /// Those of the configuration.
    pub fn of(config: &Config) -> Self {
        let Config { global_atomics, shared_atomics, float_atomics, .. } = *config;
        Self {
            generic: config.generic_addresses,
            global_atomics,
            wide_global_atomics: global_atomics && config.wide_atomics,
            shared_atomics,
            wide_shared_atomics: shared_atomics && config.wide_shared_atomics,
            float_atomics,
            double_atomics: config.double_atomics,
            shuffles: config.shuffles,
            matrix_loads: config.matrix_loads,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Fields {
    d: Bits<7>,
    c: Bits<7>,
    space: Space,
    generic: bool,
    caching: Bits<2>,
    segment: Bits<3>,
    width: Bits<3>,
    atomic: Bits<4>,
    geometry: Geometry,
    immediate: Bits<20>,
}

/// Decodes the word of an operation that has an address, or of `out`. Gives how many registers follow the first
/// of `d`; those that it sends with the address (a store's data, an atomic's or a shuffle's
/// operands, or the coordinates); and whether the chip has such an access.
#[hdl_fn]
pub fn access_operands(
    op: Op,
    word: Bits<64>,
    has: Accesses,
    has_graphics: bool,
) -> (Bits<2>, RegisterRange, bool) {
    let field: Fields = from_word(word);
    let Fields { d, c, space, width, atomic, geometry, immediate, caching, .. } = field;
    let generic = has.generic && field.generic;
    let (outputs, samples) = (has_graphics && op == Op::Out, has_graphics && op == Op::Smp);
    /// A bias or a level follows the coordinates.
    let has_level = has_graphics && matches!(op, Op::Smpb | Op::Smpl);
    let loads_matrices = has.matrix_loads && op == Op::Ldm;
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
    let legal = match op {
        Op::Atom => has_atomic(field, generic, has),
        Op::Tex => width >= 2,
        _ if loads_matrices => width >= 2,
        _ if has.shuffles && op == Op::Shfl => field.segment < tesla_isa::Segment::ALL.len() as u64,
        _ if samples || has_level => {
            width >= 2 && matches!(geometry, Geometry::Two | Geometry::Three)
        }
        _ if outputs => {
            width >= 2 && !((d.resize::<2>() | immediate.resize::<2>()) & d_extra).any()
        }
        Op::St if space == Space::Constant => false,
        Op::Ld if caching >= tesla_isa::Caching::ALL.len() as u64 => false,
        Op::Ld if caching.any() && space != Space::Global => false,
        // Unlike any other wide operand, that of a load or store cannot be `rz`.
        _ => !(d.resize() & d_extra).any(),
    };
    let names_one_space = !generic || space == Space::Global;
    let first = if op == Op::St || outputs { d } else { c };
    let used = op != Op::Ld && !loads_matrices;
    (d_extra, RegisterRange { used, first, extra }, legal && names_one_space)
}

/// The chip has this atomic. A generic one may reach either space.
#[hdl_fn]
fn has_atomic(field: Fields, generic: bool, has: Accesses) -> bool {
    let operation = field.atomic.cast::<Atomic>();
    let can_be_wide = matches!(operation, Atomic::Add | Atomic::Exchange | Atomic::CompareAndSwap);
    let (in_global, in_shared) = match field.width.index() {
        2 => (has.global_atomics, has.shared_atomics),
        3 if can_be_wide => (has.wide_global_atomics, has.wide_shared_atomics),
        3 if has.double_atomics && operation == Atomic::FloatAdd => {
            (has.wide_global_atomics, false)
        }
        _ => (false, false),
    };
    let in_its_space = match field.space {
        Space::Global => in_global && (in_shared || !generic),
        Space::Shared => in_shared,
        _ => false,
    };
    in_its_space
        && field.atomic < tesla_isa::Atomic::ALL.len() as u64
        && (has.float_atomics || operation != Atomic::FloatAdd)
}
