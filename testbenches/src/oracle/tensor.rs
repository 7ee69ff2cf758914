//! The tensor cores' sums, in `rustc_apfloat`'s arithmetic, and the matrices that a warp holds.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use tesla_hw::lanes::tensor::{COLUMNS, DEPTH, Format, Mode, Sums, TensorOperation, Vector};
use tesla_hw::prelude::*;
use tesla_isa::WARP_SIZE;

use super::float::NAN;

/// A warp's register.
pub type Register = [u32; WARP_SIZE];

/// One element of `A * B + C`.
pub fn dot(mode: Mode, a: Vector, b: Vector, c: Word) -> Word {
    let pairs = a.into_iter().zip(b).map(|(a, b)| (a.to_u64() as u16, b.to_u64() as u16));
    let product = |(a, b): (u16, u16)| {
        let ((a, of_a), (b, of_b)) = (read::<Half>(a.into(), -14), read::<Half>(b.into(), -14));
        ((a * b).value, of_a + of_b)
    };
    let result = match mode.format {
        Format::Halves => {
            let terms = pairs.map(product).chain([read::<Half>(c.to_u32() & 0xffff, -14)]);
            write::<Half>(cut_sum(terms.collect(), -20), Round::NearestTiesToEven, 0x7fff)
        }
        Format::Floats => {
            let terms = pairs.map(product).chain([read::<Single>(c.to_u32(), -126)]);
            write::<Single>(cut_sum(terms.collect(), -132), Round::TowardZero, NAN)
        }
        Format::Integers => {
            let number = |byte: u8, signed| i64::from(byte) - 256 * i64::from(signed && byte > 127);
            let bytes = pairs.flat_map(|(a, b)| a.to_le_bytes().into_iter().zip(b.to_le_bytes()));
            let products = bytes.map(|(a, b)| number(a, mode.signed_a) * number(b, mode.signed_b));
            let sum = products.sum::<i64>() + i64::from(c.to_u32() as i32);
            (if mode.saturate { sum.clamp(i32::MIN.into(), i32::MAX.into()) } else { sum }) as u32
        }
    };
    result.to_bits()
}

/// A number, and its exponent. That of a denormal is the `least`.
fn read<F: FloatConvert<Double>>(bits: u32, least: i32) -> (Double, i32) {
    let value = F::from_bits(bits.into()).convert(&mut false).value;
    (value, if value.is_finite_non_zero() { value.ilogb().max(least) } else { least })
}

/// The sum of the terms, each cut to a multiple of `2^-24` of the largest exponent's power.
fn cut_sum(terms: Vec<(Double, i32)>, of_zero: i32) -> Double {
    let exponent =
        |&(value, exponent): &(Double, i32)| if value.is_zero() { of_zero } else { exponent };
    let unit = terms.iter().map(exponent).fold(i32::MIN, i32::max) - 24;
    let cut = |value: Double| value.scalbn(-unit).round_to_integral(Round::TowardZero).value;
    terms.iter().fold(Double::ZERO, |sum, &(value, _)| (sum + cut(value)).value).scalbn(unit)
}

fn write<F: Float>(sum: Double, round: Round, nan: u32) -> u32
where
    Double: FloatConvert<F>,
{
    match sum.convert_r(round, &mut false).value {
        rounded if rounded.is_nan() => nan,
        rounded if rounded.is_zero() => 0,
        rounded => rounded.to_bits() as u32,
    }
}

/// What a tensor core gives.
pub fn row(&TensorOperation { mode, a, b, c }: &TensorOperation) -> Sums {
    Sums::from_fn(|column| dot(mode, a, b[column], c[column]))
}

/// The operands of one instruction.
#[derive(Clone, Debug)]
pub struct Matrices {
    pub mode: Mode,
    /// A, by rows.
    pub a: Vec<Vector>,
    /// B, by columns.
    pub b: Array<Vector, COLUMNS>,
    /// C, by rows.
    pub c: Vec<Sums>,
}

/// Where an element lies, as PTX defines the fragments.
struct Place {
    register: usize,
    thread: usize,
    low_bit: usize,
}

impl Place {
    /// Of 16 bits of a row of A or of a column of B, and of a half of C or D.
    fn of_half(vector: usize, index: usize) -> Self {
        Self { register: vector / 8, thread: vector % 8 * 4 + index / 2, low_bit: index % 2 * 16 }
    }

    fn of_sum(format: Format, row: usize, column: usize) -> Self {
        let half = Self::of_half(row, column);
        let word = Self { register: row / 8 * 2 + column % 2, low_bit: 0, ..half };
        if format == Format::Halves { half } else { word }
    }

    fn put(&self, registers: &mut Vec<Register>, value: u32) {
        registers.resize(registers.len().max(self.register + 1), [0; WARP_SIZE]);
        registers[self.register][self.thread] |= value << self.low_bit;
    }
}

impl Matrices {
    /// The rows of A, C and D in an instruction.
    pub fn rows(format: Format) -> usize {
        if format == Format::Integers { 8 } else { 16 }
    }

    /// One row's operands.
    pub fn operation(&self, row: usize) -> TensorOperation {
        TensorOperation { mode: self.mode, a: self.a[row], b: self.b, c: self.c[row] }
    }

    /// The same, with zeros for all that the threads outside `mask` hold.
    pub fn of_threads(mut self, mask: u32) -> Self {
        let is_out = |vector, index| mask >> Place::of_half(vector, index).thread & 1 == 0;
        for vectors in [&mut self.a[..], &mut self.b.0[..]] {
            for (number, vector) in vectors.iter_mut().enumerate() {
                (0..DEPTH).filter(|&k| is_out(number, k)).for_each(|k| vector[k] = bits(0));
            }
        }
        for (number, row) in self.c.iter_mut().enumerate() {
            (0..COLUMNS).filter(|&n| is_out(number, n)).for_each(|n| row[n] = bits(0));
        }
        self
    }

    /// The registers of `a`, `b` and `c`.
    pub fn sources(&self) -> [Vec<Register>; 3] {
        [fragment(&self.a), fragment(&self.b.0), self.accumulator(&self.c)]
    }

    /// The registers of `d`.
    pub fn product(&self) -> Vec<Register> {
        self.accumulator(&Vec::from_iter((0..self.a.len()).map(|at| row(&self.operation(at)))))
    }

    /// The registers that hold these rows of C or D.
    pub fn accumulator(&self, rows: &[Sums]) -> Vec<Register> {
        let (format, mut registers) = (self.mode.format, vec![]);
        let used = if format == Format::Halves { 0xffff } else { u32::MAX };
        for (row, sums) in rows.iter().enumerate() {
            for (column, sum) in sums.into_iter().enumerate() {
                Place::of_sum(format, row, column).put(&mut registers, sum.to_u32() & used);
            }
        }
        registers
    }
}

fn fragment(vectors: &[Vector]) -> Vec<Register> {
    let mut registers = vec![];
    for (number, vector) in vectors.iter().enumerate() {
        for (index, half) in vector.into_iter().enumerate() {
            Place::of_half(number, index).put(&mut registers, half.to_u64() as u32);
        }
    }
    registers
}
