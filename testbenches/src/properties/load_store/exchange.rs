//! What shuffles and matrix loads give, in the words of the PTX manual.

use tesla_hw::vocabulary::Shuffle;

/// The thread that `lane` reads in a shuffle whose operand is `b`, if that is in range.
pub fn source(mode: Shuffle, segment: usize, lane: usize, b: u32) -> Option<usize> {
    let (lane, b, segment_mask) = (lane as i32, b as i32 & 31, 32 - segment as i32);
    let clamp = if mode == Shuffle::Up { 0 } else { 31 };
    let limit = lane & segment_mask | clamp & !segment_mask;
    let other = match mode {
        Shuffle::Up => lane - b,
        Shuffle::Down => lane + b,
        Shuffle::Butterfly => lane ^ b,
        Shuffle::Index => lane & segment_mask | b & !segment_mask,
    };
    (if mode == Shuffle::Up { other >= limit } else { other <= limit }).then_some(other as usize)
}

/// The row and the column of a tile that each of a thread's two halves comes from.
pub fn fragment(thread: usize, transposed: bool) -> [(usize, usize); 2] {
    [2 * thread, 2 * thread + 1]
        .map(|half| if transposed { (half % 8, half / 8) } else { (half / 8, half % 8) })
}
