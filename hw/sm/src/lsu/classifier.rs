//! What an instruction asks of the load/store unit.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Atomic, Geometry, Op, Space};

use super::records::{WarpAccess, extra_words};
use crate::collector::Job;
use crate::types::Dispatch;

/// Describes an instruction to the later stages.
///
/// The fields for a feature that the chip lacks are constant, and with them all that they steer.
#[hdl_fn]
pub fn classify(job: Job, has_atomics: bool, has_textures: bool) -> WarpAccess {
    let Dispatch { op, tag, modifiers, d, b_extra, .. } = job.instruction;
    let fence = op == Op::Membar;
    let (atomic, sample) = (has_atomics && op == Op::Atom, has_textures && op == Op::Tex);
    let space = if fence || sample { Space::Global } else { modifiers.space };
    let last_word = extra_words(modifiers.width);
    WarpAccess {
        tag,
        slot: job.slot,
        space,
        store: op == Op::St || fence,
        fence,
        atomic,
        operation: if has_atomics { modifiers.atomic } else { Atomic::default() },
        sample,
        geometry: if has_textures { modifiers.geometry } else { Geometry::default() },
        width: modifiers.width,
        last_word,
        last_step: if space == Space::Global { last_word | b_extra } else { atomic.unpack() },
        signed: modifiers.signed,
        d,
    }
}
