//! What kind of access an instruction is.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::SampleKind;
use tesla_vocabulary::{Atomic, Geometry, Op, Space};

use super::records::{WarpAccess, extra_words};
use crate::collector::Job;
use crate::types::Dispatch;

/// The kinds of access that a chip may lack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Features {
    atomics: bool,
    textures: bool,
    graphics: bool,
    shuffles: bool,
    warp_match: bool,
    matrix_loads: bool,
}

impl Features {
    /// Those of the configuration.
    pub fn of(config: &Config) -> Self {
        Self {
            atomics: config.global_atomics || config.shared_atomics,
            textures: config.textures,
            graphics: config.has_graphics(),
            shuffles: config.shuffles,
            warp_match: config.warp_match,
            matrix_loads: config.matrix_loads,
        }
    }
}

/// Describes an instruction to the later stages.
///
/// The fields for a feature that the chip lacks are constant, and with them all that they steer.
#[hdl_fn]
pub fn classify(job: Job, has: Features) -> WarpAccess {
    let Dispatch { op, tag, mask, modifiers, d, b_extra, .. } = job.instruction;
    let fence = op == Op::Membar;
    let kind = match op {
        Op::Smp if has.graphics => SampleKind::Derived,
        Op::Smpb if has.graphics => SampleKind::Biased,
        Op::Smpl if has.graphics => SampleKind::Explicit,
        _ => SampleKind::Fetch,
    };
    let sample = has.textures && (op == Op::Tex || kind != SampleKind::Fetch);
    let (atomic, output) = (has.atomics && op == Op::Atom, has.graphics && op == Op::Out);
    let (shuffle, compares) = (has.shuffles && op == Op::Shfl, has.warp_match && op == Op::Match);
    let tiles = has.matrix_loads && op == Op::Ldm;
    let space = if shuffle || compares || tiles {
        Space::Shared
    } else if fence || sample || output {
        Space::Global
    } else {
        modifiers.space
    };
    let width: Bits<3> = if shuffle || compares { 2.into() } else { modifiers.width };
    let last_word = extra_words(width);
    let global = WarpAccess {
        tag,
        slot: job.slot,
        space: Space::Global,
        store: op == Op::St || fence || output,
        fence,
        atomic,
        operation: if has.atomics { modifiers.atomic } else { Atomic::default() },
        sample,
        geometry: if has.textures { modifiers.geometry } else { Geometry::default() },
        kind,
        output,
        shuffle,
        compares,
        tiles,
        transposed: has.matrix_loads && modifiers.transpose(),
        members: if has.shuffles || has.matrix_loads { mask } else { 0.into() },
        caching: modifiers.caching,
        width: if tiles { 4.into() } else { width },
        last_word,
        last_step: last_word | b_extra,
        signed: modifiers.signed,
        d,
    };
    global.within(space)
}
