//! Serves a memory in all lanes at once, a row of columns at a time. An entry has its columns side by
//! side and a vector its lanes, so this is a transposition in each half of a vector.
#![expect(unsafe_code, reason = "registers and arrays of the same bits are turned into each other")]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::bank::{BankPort, Layout, ROW, SHORT_ROW};
use super::vector::{LANES, LaneSet, Vector, each_lane};

/// A row of each lane: that of a lane below 8 in the lower half, and 8 further in the upper one.
type Square = [__m256i; ROW];

/// The first cell of the entry that each lane addresses. An idle lane's is some entry too.
type Entries = [u32; LANES];

/// Says whether it could: the host must have AVX2.
#[inline(always)]
pub fn read(port: &BankPort, active: LaneSet, vectors: &mut [Vector], cells: &[u16]) -> bool {
    let can = is_x86_feature_detected!("avx2") && port.fits(vectors, cells);
    // SAFETY: both of its conditions hold.
    can.then(|| unsafe { read_rows(port, active, vectors.as_mut_ptr().cast(), cells.as_ptr()) }).is_some()
}

#[inline(always)]
pub fn write(port: &BankPort, active: LaneSet, vectors: &[Vector], cells: &mut [u16]) -> bool {
    let can = is_x86_feature_detected!("avx2") && port.fits(vectors, cells);
    // SAFETY: as above.
    can.then(|| unsafe { write_rows(port, active, vectors.as_ptr().cast(), cells.as_mut_ptr()) }).is_some()
}

// SAFETY: all that follows needs AVX2, and a port that fits the vectors and the cells. That makes
// every slot and every entry one of theirs, and the slots of a port and its entries whole short rows.

#[target_feature(enable = "avx2")]
unsafe fn read_rows(port: &BankPort, active: LaneSet, vectors: *mut __m256i, cells: *const u16) {
    unsafe {
        let (entries, (rows, rest)) = (entries(port, active, vectors), port.data.as_chunks::<ROW>());
        let (entries, active) = (std::hint::black_box(&entries), register(Vector::mask(active)));
        for (at, slots) in rows.iter().enumerate() {
            read_row(entries, cells.add(ROW * at), slots, active, vectors);
        }
        if let Some(slots) = rest.first_chunk::<SHORT_ROW>() {
            read_row(entries, cells.add(ROW * rows.len()), slots, active, vectors);
        }
    }
}

#[target_feature(enable = "avx2")]
unsafe fn write_rows(port: &BankPort, active: LaneSet, vectors: *const __m256i, cells: *mut u16) {
    unsafe {
        let (entries, (rows, rest)) = (entries(port, active, vectors), port.data.as_chunks::<ROW>());
        let (mask, mut everywhere) = (register(Vector::mask(active)), _mm256_set1_epi16(-1));
        for &slot in &port.distinct_enables {
            everywhere = _mm256_and_si256(everywhere, *vectors.add(slot as usize));
        }
        let enables = if _mm256_testc_si256(everywhere, mask) == 1 { &[] } else { &port.column_enables[..] };
        for (at, slots) in rows.iter().enumerate() {
            let enables = enables.get(ROW * at..).and_then(<[_]>::first_chunk);
            write_row(&entries, cells.add(ROW * at), slots, enables, active, vectors);
        }
        if let Some(slots) = rest.first_chunk::<SHORT_ROW>() {
            write_row(&entries, cells.add(ROW * rows.len()), slots, enables.last_chunk(), active, vectors);
        }
    }
}

#[inline(always)]
unsafe fn entries(port: &BankPort, active: LaneSet, vectors: *const __m256i) -> Entries {
    let Layout { base, address_stride, lane_stride, last_address } = port.layout;
    unsafe {
        let all = |value: u32| _mm256_set1_epi32(value as i32);
        // An idle lane's address may be garbage, and would fetch a line for nothing.
        let limb = |slot: u32| _mm256_and_si256(*vectors.add(slot as usize), register(Vector::mask(active)));
        let (low, high) = (limb(port.address.0), port.address.1.map_or(_mm256_setzero_si256(), limb));
        let quarters = [_mm256_unpacklo_epi16(low, high), _mm256_unpackhi_epi16(low, high)];
        let mut halves = [
            _mm256_permute2x128_si256::<0x20>(quarters[0], quarters[1]),
            _mm256_permute2x128_si256::<0x31>(quarters[0], quarters[1]),
        ];
        let mut lanes = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), all(lane_stride));
        for half in &mut halves {
            let entry = _mm256_mullo_epi32(_mm256_and_si256(*half, all(last_address)), all(address_stride));
            let lane = _mm256_min_epu32(lanes, all(address_stride - port.data.len() as u32));
            *half = _mm256_add_epi32(_mm256_add_epi32(entry, lane), all(base));
            lanes = _mm256_add_epi32(lanes, all(ROW as u32 * lane_stride));
        }
        transmute(halves)
    }
}

#[inline(always)]
unsafe fn read_row<const N: usize>(
    entries: &Entries,
    cells: *const u16,
    slots: &[u32; N],
    active: __m256i,
    vectors: *mut __m256i,
) {
    unsafe {
        let mut square = [_mm256_setzero_si256(); ROW];
        for (lane, rows) in square.iter_mut().enumerate() {
            let (low, high) = (entries[lane] as usize, entries[lane + ROW] as usize);
            *rows = _mm256_set_m128i(load::<N>(cells.add(high)), load::<N>(cells.add(low)));
        }
        let square = transpose(square);
        for (at, &slot) in slots.iter().enumerate() {
            let column = vectors.add(slot as usize);
            *column = _mm256_blendv_epi8(*column, square[at], active);
        }
    }
}

#[inline(always)]
unsafe fn write_row<const N: usize>(
    entries: &Entries,
    cells: *mut u16,
    slots: &[u32; N],
    enables: Option<&[u32; N]>,
    active: LaneSet,
    vectors: *const __m256i,
) {
    unsafe {
        let (data, place) = (rows_of(slots, vectors), |lane: usize| 2 * (lane % ROW) + lane / ROW);
        if let Some(enables) = enables {
            let enables = rows_of(enables, vectors);
            for lane in each_lane(active) {
                let row = cells.add(entries[lane] as usize);
                store::<N>(row, _mm_blendv_epi8(load::<N>(row), data[place(lane)], enables[place(lane)]));
            }
        } else {
            for lane in each_lane(active) {
                store::<N>(cells.add(entries[lane] as usize), data[place(lane)]);
            }
        }
    }
}

/// The halves of the square that some slots make.
#[inline(always)]
unsafe fn rows_of<const N: usize>(slots: &[u32; N], vectors: *const __m256i) -> [__m128i; LANES] {
    unsafe {
        let mut square = [_mm256_setzero_si256(); ROW];
        for (at, &slot) in slots.iter().enumerate() {
            square[at] = *vectors.add(slot as usize);
        }
        transmute(transpose(square))
    }
}

#[inline(always)]
unsafe fn transpose(mut square: Square) -> Square {
    for _ in 0..ROW.ilog2() {
        let old = square;
        for at in 0..ROW / 2 {
            unsafe {
                square[2 * at] = _mm256_unpacklo_epi16(old[at], old[at + ROW / 2]);
                square[2 * at + 1] = _mm256_unpackhi_epi16(old[at], old[at + ROW / 2]);
            }
        }
    }
    square
}

#[inline(always)]
unsafe fn load<const N: usize>(row: *const u16) -> __m128i {
    unsafe { if N == ROW { _mm_loadu_si128(row.cast()) } else { _mm_loadu_si64(row.cast()) } }
}

#[inline(always)]
unsafe fn store<const N: usize>(row: *mut u16, cells: __m128i) {
    unsafe { if N == ROW { _mm_storeu_si128(row.cast(), cells) } else { _mm_storeu_si64(row.cast(), cells) } }
}

#[inline(always)]
fn register(vector: Vector) -> __m256i {
    // SAFETY: both types are plain bits.
    unsafe { transmute(vector) }
}
