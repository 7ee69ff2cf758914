//! One value for each thread of a warp.
//!
//! The loops over lanes are written so that the compiler makes vector instructions of them. It does
//! so only while all lanes look alike to it: where it knows that lane 0 adds nothing, or compares a
//! word with itself, it simplifies that lane and gives up on the rest. [`black_box`] keeps such
//! knowledge from it.

use std::hint::black_box;

use tesla_isa::WARP_SIZE;

/// A word for each lane.
pub type Lanes = [u32; WARP_SIZE];

/// The same, placed so that none of the host's vectors lies across two of its cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned(pub Lanes);

/// The lanes of a half-warp.
pub const HALF: usize = WARP_SIZE / 2;

/// Each lane's number, and its bit in a mask.
static TABLES: [Aligned; 2] = {
    let (mut numbers, mut bits, mut lane) = ([0; WARP_SIZE], [0; WARP_SIZE], 0);
    while lane < WARP_SIZE {
        (numbers[lane], bits[lane]) = (lane as u32, 1 << lane);
        lane += 1;
    }
    [Aligned(numbers), Aligned(bits)]
};

#[inline(always)]
pub fn numbers() -> &'static Lanes {
    &black_box(&TABLES[0]).0
}

#[inline(always)]
fn bits() -> &'static Lanes {
    &black_box(&TABLES[1]).0
}

/// Does `work` with the widest vectors that the host has. That reaches only the code which is inlined
/// into it, so the closure and all that it calls for each instruction are `#[inline(always)]`.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
))]
pub fn vectorised<T, Work: FnOnce() -> T>(work: Work) -> T {
    work()
}

/// Computes each lane's value, as `each!(|lane| ...)`. Unlike a function, it can see to it that the
/// closure is inlined, and so [`vectorised`].
macro_rules! each {
    (|$lane:ident| $value:expr) => {
        $crate::lanes::from_fn(
            #[inline(always)]
            |$lane| $value,
        )
    };
}

/// The mask of the lanes that pass a test, as `mask_where!(|lane| ...)`.
macro_rules! mask_where {
    (|$lane:ident| $test:expr) => {
        $crate::lanes::passing(
            #[inline(always)]
            |$lane| $test,
        )
    };
}

/// A closure that is always inlined.
macro_rules! inlined {
    ($($closure:tt)*) => {
        std::convert::identity(#[inline(always)] $($closure)*)
    };
}

pub(crate) use {each, inlined, mask_where};

#[inline(always)]
pub fn from_fn<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; WARP_SIZE] {
    let mut lanes = [T::default(); WARP_SIZE];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

#[inline(always)]
pub fn passing(test: impl Fn(usize) -> bool) -> u32 {
    let bits = bits();
    union(&each!(|lane| bits[lane] & u32::from(test(lane)).wrapping_neg()))
}

/// The bits that any lane's word has.
#[inline(always)]
pub fn union(words: &Lanes) -> u32 {
    let mut bits = 0;
    for word in words {
        bits |= word;
    }
    bits
}

/// Whether a mask holds a lane.
#[inline(always)]
pub fn holds(mask: u32, lane: usize) -> bool {
    mask >> lane & 1 != 0
}

/// Takes `chosen` in the lanes of `mask`, and `other` in the rest.
#[inline(always)]
pub fn select(mask: u32, chosen: &Lanes, other: &Lanes) -> Lanes {
    let bits = bits();
    each!(|lane| {
        let take = u32::from(mask & bits[lane] != 0).wrapping_neg();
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
