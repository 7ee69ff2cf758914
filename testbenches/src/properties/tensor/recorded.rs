//! Results that Khattak and Mikaitis recorded on an A100, whose rules for halves are Turing's.

use std::error::Error;

use proptest::prelude::*;
use rustc_apfloat::ieee::{Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use tesla_hw::lanes::tensor::{COLUMNS, DEPTH, Format, Mode, Sums, TensorCore, Vector};
use tesla_hw::prelude::*;
use tesla_isa::Config;
use tesla_sim::driver::{Device, DeviceKind};

use super::{pipeline, warp};
use crate::harness::{Failure, Outcome, Runner};
use crate::oracle::tensor::{self, Matrices};

const TABLE: &str = include_str!("../../../vectors/a100/dot-products.txt");
const LINES: usize = 5000;

/// Eight recorded dot products, which lie on the diagonal of one product of matrices.
struct Diagonal {
    matrices: Matrices,
    d: Vec<Word>,
}

/// All of the table, once into floats and once into halves.
fn diagonals() -> Result<Vec<Diagonal>, Box<dyn Error>> {
    let numbers = |line: &str| line.split(' ').map(|it| u32::from_str_radix(it, 16)).collect();
    let lines = TABLE.lines().filter(|line| !line.starts_with('#'));
    let lines: Vec<Vec<u32>> = lines.map(numbers).collect::<Result<_, _>>()?;
    if lines.len() != LINES || lines.iter().any(|line| line.len() != 2 * DEPTH + 3) {
        return Err("the table of the A100's results is incomplete".into());
    }
    let of = |format| lines.chunks(COLUMNS).map(move |lines| diagonal(format, lines));
    Ok(of(Format::Floats).chain(of(Format::Halves)).collect())
}

fn diagonal(format: Format, lines: &[Vec<u32>]) -> Diagonal {
    let vector = |halves: &[u32]| Vector::from_fn(|k| bits(halves[k].into()));
    let sums = |line: &Vec<u32>| {
        let (c, float, half) = (line[2 * DEPTH], line[2 * DEPTH + 1], line[2 * DEPTH + 2]);
        let rounded: Half = Single::from_bits(c.into()).convert(&mut false).value;
        if format == Format::Floats { (c, float) } else { (rounded.to_bits() as u32, half) }
    };
    let matrices = Matrices {
        mode: Mode { format, ..Mode::default() },
        a: lines.iter().map(|line| vector(line)).collect(),
        b: Array::from_fn(|column| vector(&lines[column][DEPTH..])),
        c: lines.iter().map(|line| Sums::from_fn(|_| sums(line).0.to_bits())).collect(),
    };
    Diagonal { matrices, d: lines.iter().map(|line| sums(line).1.to_bits()).collect() }
}

/// The RTL gives every recorded result. Its dot units take turns.
pub fn gives_an_a100s_results(runner: &Runner) -> Outcome {
    let diagonals = diagonals().map_err(Failure::of)?;
    runner.check(TensorCore::default(), 1, Just(()), |bench, ()| {
        for Diagonal { matrices, d } in &diagonals {
            let rows =
                Vec::from_iter((0..COLUMNS).map(|row| Maybe::new(true, matrices.operation(row))));
            pipeline(bench).check(bench, &rows, |row, mut found| {
                found[row] = d[row];
                found
            })?;
            runner.count("vectors", d.len());
        }
        Ok(())
    })
}

/// So do the oracle, and the model's instructions.
pub fn oracle_and_model_give_them_too(runner: &Runner) -> Outcome {
    runner.for_all(1, Just(()), |()| {
        let diagonals = diagonals().map_err(|error| TestCaseError::fail(error.to_string()))?;
        for Diagonal { matrices: Matrices { mode, a, b, c }, d } in &diagonals {
            for i in 0..COLUMNS {
                prop_assert_eq!(tensor::dot(*mode, a[i], b[i], c[i][i]), d[i]);
            }
        }
        run_on(&mut Device::new(&Config::mini_turing(), DeviceKind::Model)?, &diagonals)
    })
}

/// So do the instructions of a whole chip.
pub fn a_chip_gives_them_too(runner: &Runner) -> Outcome {
    runner.for_all(1, Just(()), |()| {
        let diagonals = diagonals().map_err(|error| TestCaseError::fail(error.to_string()))?;
        run_on(&mut runner.device(&Config::mini_turing())?, &diagonals)
    })
}

fn run_on(device: &mut Device, diagonals: &[Diagonal]) -> Result<(), TestCaseError> {
    for same_format in diagonals.chunk_by(|a, b| a.matrices.mode == b.matrices.mode) {
        let warps = Vec::from_iter(same_format.iter().map(|it| (&it.matrices, u32::MAX)));
        for (Diagonal { matrices, d }, found) in same_format.iter().zip(warp::run(device, &warps)?)
        {
            let on_diagonal = |sum: &dyn Fn(usize) -> Word| {
                let row = |i| Sums::from_fn(|column| if column == i { sum(i) } else { bits(0) });
                matrices.accumulator(&Vec::from_iter((0..COLUMNS).map(row)))
            };
            let (wanted, masks) = (on_diagonal(&|i| d[i]), on_diagonal(&|_| !bits(0)));
            for ((found, wanted), mask) in found.iter().zip(wanted).zip(masks) {
                prop_assert_eq!(std::array::from_fn(|thread| found[thread] & mask[thread]), wanted);
            }
        }
    }
    Ok(())
}

crate::properties! {
    "tensor-core" {
        gives_an_a100s_results: "It gives 5,000 floats and 5,000 halves that were recorded on an A100.",
        oracle_and_model_give_them_too: "So do the oracle and the instruction-level model.",
        #[full] a_chip_gives_them_too: "So do `fmma` and `hmma` on the RTL of a whole chip.",
    }
}
