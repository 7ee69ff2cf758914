//! The work that an instruction stands for.

use tesla_hw::vocabulary::Op;
use tesla_isa::{Instruction, Space, WARP_SIZE};
use tesla_waveforms::report::Profile;

/// The most that one transaction moves.
const TRANSACTION_BYTES: u32 = 128;
/// A thread's share of the operations in a warp's product of 16 x 8 halves and 8 x 8.
const TENSOR_FLOPS: u64 = 2 * 16 * 8 * 8 / WARP_SIZE as u64;

/// Counts the floating-point operations of an instruction in which so many threads take part.
pub fn count_flops(profile: &mut Profile, op: Op, threads: u64) {
    let (sum, each) = match op {
        Op::Fadd | Op::Fmul => (&mut profile.single_flops, 1),
        Op::Fmad | Op::Ffma => (&mut profile.single_flops, 2),
        Op::Dadd | Op::Dmul => (&mut profile.double_flops, 1),
        Op::Dfma => (&mut profile.double_flops, 2),
        Op::Hadd2 | Op::Hmul2 => (&mut profile.half_flops, 2),
        Op::Hfma2 => (&mut profile.half_flops, 4),
        Op::Hmma => (&mut profile.tensor_half_flops, TENSOR_FLOPS),
        Op::Fmma => (&mut profile.tensor_single_flops, TENSOR_FLOPS),
        _ => return,
    };
    *sum += each * threads;
}

/// The transactions that a load or store in global memory would take if its threads' items lay side
/// by side and aligned. Unless whole warps coalesce, each half of one is served on its own.
pub fn fewest_transactions(op: Op, instruction: u64, mask: u32, whole_warps: bool) -> Option<u32> {
    if !matches!(op, Op::Ld | Op::St) {
        return None;
    }
    let access = Instruction::decode(instruction).ok()?.modifiers;
    let parts = if whole_warps { [mask, 0] } else { [mask & 0xffff, mask >> 16] };
    let fewest = |part: u32| (part.count_ones() * access.width.bytes()).div_ceil(TRANSACTION_BYTES);
    (access.generic || access.space == Space::Global).then(|| parts.map(fewest).iter().sum())
}
