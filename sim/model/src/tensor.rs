//! The tensor cores' instructions.
//!
//! A double holds a product of halves exactly, and so the sum of nine terms that are cut to one scale.

use tesla_isa::{Instruction, Modifiers, Op, Operand, Register, Rounding, Slot, WARP_SIZE};

use super::arithmetic::dot_product;
use super::lanes::{Lanes, each, select, vectorised};
use super::registers::Registers;
use super::{float, half};

/// The threads that hold a row of A, C or D, or a column of B.
const QUAD: usize = 4;
/// A sum keeps this many bits below its largest term's exponent.
const KEPT_BITS: i32 = 24;
/// The exponent that a zero counts as, in a sum of halves,
const HALF_ZERO: i32 = -20;
/// and in one of floats.
const FLOAT_ZERO: i32 = -132;

/// Eight rows of eight. A thread has two neighbours of a row, so flat, element `2 * lane` is its first.
type Tile<T> = [[T; 8]; 8];

/// Executes `it`. A thread outside `mask` gives zeros, and gets nothing.
pub fn execute(it: &Instruction, registers: &mut Registers, mask: u32) {
    let Operand::Register(b) = it.b else { unreachable!("the decoder takes only a register") };
    vectorised(
        #[inline(always)]
        move || {
            let (b, words) = (read(registers, b, 0, mask), it.words(Slot::D) as usize);
            let (source, mut results) = (&*registers, [Lanes::default(); 4]);
            let (a, c) = (
                #[inline(always)]
                |word| read(source, it.a, word, mask),
                #[inline(always)]
                |word| read(source, it.c, word, mask),
            );
            if it.op == Op::Imma {
                for (odd, result) in results[..words].iter_mut().enumerate() {
                    *result = into_integers(&it.modifiers, &a(0), &b, &c(odd), odd);
                }
            } else {
                let b = Terms::of_halves(&b).transposed();
                for word in (0..words).step_by(if it.op == Op::Hmma { 1 } else { 2 }) {
                    if it.op == Op::Hmma {
                        results[word] = into_halves(&a(word), &b, &c(word));
                    } else {
                        [results[word], results[word + 1]] =
                            into_floats(&a(word / 2), &b, [&c(word), &c(word + 1)]);
                    }
                }
            }
            for (word, lanes) in results[..words].iter().enumerate() {
                registers.write(Register(it.d.0 + word as u8), lanes, mask);
            }
        },
    )
}

#[inline(always)]
fn read(registers: &Registers, first: Register, word: usize, mask: u32) -> Lanes {
    select(mask, registers.read(Register(first.0 + word as u8)), &Lanes::default())
}

/// Computes each element, by its flat place.
#[inline(always)]
fn tile<T: Copy + Default>(element: impl Fn(usize) -> T) -> Tile<T> {
    let mut tile = Tile::<T>::default();
    tile.as_flattened_mut().iter_mut().enumerate().for_each(|(at, it)| *it = element(at));
    tile
}

/// The tile of which each thread has these two elements.
#[inline(always)]
fn interleave(even: &Lanes, odd: &Lanes) -> Tile<u32> {
    let mut tile = Tile::default();
    for (lane, pair) in tile.as_flattened_mut().as_chunks_mut().0.iter_mut().enumerate() {
        *pair = [even[lane], odd[lane]];
    }
    tile
}

#[inline(always)]
fn into_halves(a: &Lanes, b: &Terms, c: &Lanes) -> Lanes {
    let sums = multiply_add(&Terms::of_halves(a), b, &Terms::of_halves(c), HALF_ZERO);
    let halves = tile(
        #[inline(always)]
        |at| match half::narrow(sums.as_flattened()[at], Rounding::Nearest) {
            0x8000 => 0,
            bits => u32::from(bits),
        },
    );
    each!(|lane| halves.as_flattened()[2 * lane] | halves.as_flattened()[2 * lane + 1] << 16)
}

#[inline(always)]
fn into_floats(a: &Lanes, b: &Terms, [even, odd]: [&Lanes; 2]) -> [Lanes; 2] {
    let c = Terms::of_floats(&interleave(even, odd));
    let sums = multiply_add(&Terms::of_halves(a), b, &c, FLOAT_ZERO);
    let floats = tile(
        #[inline(always)]
        |at| float::canonical(float::narrow(sums.as_flattened()[at], Rounding::Zero)),
    );
    let floats = floats.as_flattened();
    [each!(|lane| floats[2 * lane]), each!(|lane| floats[2 * lane + 1])]
}

/// Each thread's even element of D, or its odd one.
#[inline(always)]
fn into_integers(modifiers: &Modifiers, a: &Lanes, b: &Lanes, c: &Lanes, odd: usize) -> Lanes {
    let mut sums = [0; WARP_SIZE];
    for k in 0..QUAD {
        let of_row = each!(|lane| a[lane / QUAD * QUAD + k]);
        let of_column = each!(|lane| b[(lane % QUAD * 2 + odd % 2) * QUAD + k]);
        sums = each!(|l| sums[l] + dot_product::<4>(of_row[l], of_column[l], modifiers) as i32);
    }
    each!(|lane| {
        let (sum, c) = (sums[lane], c[lane] as i32);
        (if modifiers.saturate { c.saturating_add(sum) } else { c.wrapping_add(sum) }) as u32
    })
}

/// Numbers, and the exponents that the tensor core sees in them. That of a zero is far below all
/// others, so that of its products is too.
struct Terms {
    values: Tile<f64>,
    exponents: Tile<i32>,
}

const OF_ZERO: i32 = -1000;

impl Terms {
    #[inline(always)]
    fn of_halves(lanes: &Lanes) -> Self {
        let bits =
            interleave(&each!(|lane| lanes[lane] & 0xffff), &each!(|lane| lanes[lane] >> 16));
        let bits = bits.as_flattened();
        let exponent = |bits: u32| match bits & 0x7fff {
            0 => OF_ZERO,
            magnitude => (magnitude as i32 >> 10).max(1) - 15,
        };
        Self {
            values: tile(
                #[inline(always)]
                |at| half::widen(bits[at] as u16),
            ),
            exponents: tile(|at| exponent(bits[at])),
        }
    }

    #[inline(always)]
    fn of_floats(bits: &Tile<u32>) -> Self {
        let bits = bits.as_flattened();
        let exponent = |bits: u32| match bits & !float::SIGN {
            0 => OF_ZERO,
            magnitude => (magnitude as i32 >> 23).max(1) - 127,
        };
        Self {
            values: tile(|at| f32::from_bits(bits[at]).into()),
            exponents: tile(|at| exponent(bits[at])),
        }
    }

    #[inline(always)]
    fn transposed(&self) -> Self {
        Self {
            values: tile(|at| self.values[at % 8][at / 8]),
            exponents: tile(|at| self.exponents[at % 8][at / 8]),
        }
    }
}

/// The sums that are then rounded. Each starts from +0, so none is -0. A zero among a sum's terms
/// counts as having the exponent `of_zero`.
#[inline(always)]
fn multiply_add(a: &Terms, b: &Terms, c: &Terms, of_zero: i32) -> Tile<f64> {
    let seen = |exponent: i32| if exponent < OF_ZERO / 2 { of_zero } else { exponent };
    let mut sums = Tile::default();
    for (row, sums) in sums.iter_mut().enumerate() {
        let mut largest = c.exponents[row].map(seen);
        for k in 0..8 {
            for (column, largest) in largest.iter_mut().enumerate() {
                *largest = seen(a.exponents[row][k] + b.exponents[k][column]).max(*largest);
            }
        }
        let scales = largest.map(|it| float::power_of_two(KEPT_BITS - it));
        for k in 0..8 {
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum += (a.values[row][k] * b.values[k][column] * scales[column]).trunc();
            }
        }
        for (column, sum) in sums.iter_mut().enumerate() {
            *sum += (c.values[row][column] * scales[column]).trunc();
            *sum *= float::power_of_two(largest[column] - KEPT_BITS);
        }
    }
    sums
}
