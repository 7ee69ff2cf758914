//! How pictures lie in memory.
//!
//! A pixel is a word. A colour has red in its lowest byte, then green, blue and alpha. A depth has the
//! low 24 bits, with the stencil above.
//!
//! A surface is rows of pieces, and its pitch is the pieces in a row. A piece has 16×4 pixels and 256
//! bytes, so it lies in one partition. It is two rows of four sectors, each of 4×2 pixels.

/// The pixels of a piece in x and y.
pub const PIECE: [u32; 2] = [16, 4];
/// The bytes of a piece.
pub const PIECE_BYTES: u32 = 256;
/// The greatest depth, which stands for 1.
pub const MAX_DEPTH: u32 = 0xff_ffff;

/// The least pitch of a surface of this width.
pub const fn pitch(width: u32) -> u32 {
    width.div_ceil(PIECE[0])
}

/// The bytes of a surface of this size, with the least pitch.
pub const fn bytes(width: u32, height: u32) -> u32 {
    pitch(width) * height.div_ceil(PIECE[1]) * PIECE_BYTES
}

/// The bytes from a surface's base to a pixel.
pub const fn offset(pitch: u32, x: u32, y: u32) -> u32 {
    let (piece, sector) = (y / 4 * pitch + x / 16, y / 2 % 2 * 4 + x / 4 % 4);
    piece.wrapping_mul(PIECE_BYTES) + sector * 32 + y % 2 * 16 + x % 4 * 4
}
