//! Serves a wide memory in all lanes at once, a row of eight columns at a time. An entry has its
//! columns side by side and a vector its lanes, so this is a transposition in each half of a vector.

use super::vector::{LANES, LaneSet, Vector, each_lane};

/// The columns in a row, which are the fewest that a memory needs, and the lanes in half a vector.
pub const ROW: usize = 8;

/// The first cell of each lane's entry. An idle lane's must be some entry too.
pub type Entries = [usize; LANES];

#[cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "AVX2 is found at run time"))]
pub fn read(columns: &mut [Vector], active: LaneSet, cells: &[u16], entries: &Entries) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the host has AVX2.
        return unsafe { avx2::read(columns, active, cells, entries) };
    }
    for lane in each_lane(active) {
        columns.iter_mut().zip(&cells[entries[lane]..]).for_each(|(to, &cell)| to.0[lane] = cell);
    }
}

#[cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "AVX2 is found at run time"))]
pub fn write(columns: &[Vector], active: LaneSet, cells: &mut [u16], entries: &Entries) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the host has AVX2.
        return unsafe { avx2::write(columns, active, cells, entries) };
    }
    for lane in each_lane(active) {
        columns.iter().zip(&mut cells[entries[lane]..]).for_each(|(it, cell)| *cell = it.0[lane]);
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "registers and arrays of the same bits are turned into each other")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::*;

    #[target_feature(enable = "avx2")]
    pub fn read(columns: &mut [Vector], active: LaneSet, cells: &[u16], entries: &Entries) {
        let enable = register(Vector::mask(active));
        for first in rows(columns.len()) {
            let mut square = [_mm256_setzero_si256(); ROW];
            for lane in 0..ROW {
                let (low, high) = (entries[lane] + first, entries[lane + ROW] + first);
                square[lane] = _mm256_set_m128i(row(cells, high), row(cells, low));
            }
            for (column, new) in columns[first..][..ROW].iter_mut().zip(transpose(square)) {
                *column = vector(_mm256_blendv_epi8(register(*column), new, enable));
            }
        }
    }

    #[target_feature(enable = "avx2")]
    pub fn write(columns: &[Vector], active: LaneSet, cells: &mut [u16], entries: &Entries) {
        for first in rows(columns.len()) {
            let mut square = [_mm256_setzero_si256(); ROW];
            for (to, &column) in square.iter_mut().zip(&columns[first..][..ROW]) {
                *to = register(column);
            }
            let square = transpose(square).map(vector);
            for lane in each_lane(active) {
                let row = &square[lane % ROW].0[lane / ROW * ROW..][..ROW];
                cells[entries[lane] + first..][..ROW].copy_from_slice(row);
            }
        }
    }

    /// The first column of each row. The last row may overlap the one before it.
    #[inline(always)]
    fn rows(columns: usize) -> impl Iterator<Item = usize> {
        (0..columns.div_ceil(ROW)).map(move |row| (ROW * row).min(columns - ROW))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn transpose(mut square: [__m256i; ROW]) -> [__m256i; ROW] {
        for _ in 0..ROW.ilog2() {
            let old = square;
            for at in 0..ROW / 2 {
                square[2 * at] = _mm256_unpacklo_epi16(old[at], old[at + ROW / 2]);
                square[2 * at + 1] = _mm256_unpackhi_epi16(old[at], old[at + ROW / 2]);
            }
        }
        square
    }

    #[inline(always)]
    fn row(cells: &[u16], first: usize) -> __m128i {
        // SAFETY: both types are plain bits.
        unsafe { transmute::<[u16; ROW], __m128i>(cells[first..][..ROW].as_chunks().0[0]) }
    }

    #[inline(always)]
    fn register(vector: Vector) -> __m256i {
        // SAFETY: as above.
        unsafe { transmute(vector) }
    }

    #[inline(always)]
    fn vector(register: __m256i) -> Vector {
        // SAFETY: as above.
        unsafe { transmute(register) }
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;

    #[test]
    fn active_lanes_read_what_they_wrote_and_others_keep_their_data() {
        const COLUMNS: usize = 13;
        let value = |column: usize, lane: usize| (1 + 100 * column + lane) as u16;
        let entries: Entries = from_fn(|lane| lane * 7 % LANES * COLUMNS);
        let (mut cells, written, fetched) = ([0; LANES * COLUMNS], 0xa5c3, 0x3ff0);
        let mut columns: [_; COLUMNS] = from_fn(|at| Vector(from_fn(|lane| value(at, lane))));
        write(&columns, written, &mut cells, &entries);
        columns.fill(Vector::splat(!0));
        read(&mut columns, fetched, &cells, &entries);
        for (column, lane) in (0..COLUMNS * LANES).map(|at| (at / LANES, at % LANES)) {
            let cell = (written >> lane & 1) * value(column, lane);
            assert_eq!(cells[entries[lane] + column], cell);
            assert_eq!(columns[column].0[lane], if fetched >> lane & 1 == 1 { cell } else { !0 });
        }
    }
}
