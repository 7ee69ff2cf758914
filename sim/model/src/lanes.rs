//! One value for each thread of a warp.

use tesla_isa::WARP_SIZE;

/// A word for each lane.
pub type Lanes = [u32; WARP_SIZE];

/// Each lane's bit in a mask. A table lets loops vectorise where a shift by the lane would not.
const BITS: Lanes = {
    let (mut bits, mut lane) = ([0; WARP_SIZE], 0);
    while lane < WARP_SIZE {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// Computes each lane's word.
#[inline(always)]
pub fn each(word: impl Fn(usize) -> u32) -> Lanes {
    let mut lanes = [0; WARP_SIZE];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = word(lane);
    }
    lanes
}

/// The mask of the lanes that pass a test.
#[inline(always)]
pub fn mask_where(test: impl Fn(usize) -> bool) -> u32 {
    (0..WARP_SIZE).fold(0, |mask, lane| mask | if test(lane) { BITS[lane] } else { 0 })
}

/// Whether a mask holds a lane.
#[inline(always)]
pub fn holds(mask: u32, lane: usize) -> bool {
    mask & BITS[lane] != 0
}

/// Takes `chosen` in the lanes of `mask`, and `other` in the rest.
#[inline(always)]
pub fn select(mask: u32, chosen: &Lanes, other: &Lanes) -> Lanes {
    each(|lane| {
        let take = u32::from(holds(mask, lane)).wrapping_neg();
        chosen[lane] & take | other[lane] & !take
    })
}

/// A mask's lanes, from the lowest.
#[inline(always)]
pub fn of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % WARP_SIZE);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
