//! The figures and judgements of a run, ready to show. The page and the terminal only lay them out.

use serde::Serialize;

use super::State;

/// All that is worked out from a run's counts.
#[derive(Serialize)]
pub struct Analysis {
    /// A row for each kernel name, the costliest first.
    pub kernels: Table,
    /// A row for each launch, in order.
    pub launches: Table,
    /// The number of the first of them in its run. Those before it were fast-forwarded.
    pub first_launch: usize,
    /// The kernels against the chip's peaks.
    pub roofline: Roofline,
    /// What the reader must know to take the figures rightly, as sentences.
    pub notes: Vec<String>,
}

/// Figures by kernel or by launch.
#[derive(Serialize)]
pub struct Table {
    /// The titles of the rows' cells.
    pub titles: Vec<&'static str>,
    /// The rows.
    pub rows: Vec<Row>,
}

/// The figures of some launches of one kernel.
#[derive(Serialize)]
pub struct Row {
    /// The kernel's name.
    pub name: String,
    /// One for each title.
    pub cells: Vec<Cell>,
    /// The chip's issue slots in that time, by what became of them.
    pub slots: [u64; State::COUNT],
    /// The state that lost the most of them, as an index into those.
    pub stall: Option<usize>,
    /// What limits the kernel.
    pub verdict: Option<String>,
}

/// A figure.
#[derive(Serialize)]
pub struct Cell {
    /// Its value.
    pub text: String,
    /// How it differs from the baseline's, if both runs counted it.
    pub change: Option<Change>,
}

/// A figure's difference from the baseline's.
#[derive(Serialize)]
pub struct Change {
    /// The difference.
    pub text: String,
    /// The baseline's value.
    pub was: String,
    /// Whether it is for the better, where one way is plainly better.
    pub is_better: Option<bool>,
}

/// Arithmetic rate against arithmetic intensity.
#[derive(Serialize)]
pub struct Roofline {
    /// The DRAM's peak, in GB/s.
    pub bandwidth: f64,
    /// Each peak of arithmetic that the chip has: its name, and its GFLOPS.
    pub roofs: Vec<(&'static str, f64)>,
    /// The titles of the points' cells.
    pub titles: Vec<&'static str>,
    /// One for each kernel and each precision that it uses.
    pub points: Vec<Point>,
    /// Which kernels have no point, and why.
    pub notes: Vec<String>,
}

/// A kernel's arithmetic in one precision.
#[derive(Serialize)]
pub struct Point {
    /// The kernel's name.
    pub name: String,
    /// Its precision, as an index into [`Roofline::roofs`].
    pub roof: usize,
    /// Where it is.
    pub at: Position,
    /// Where the baseline's is.
    pub was: Option<Position>,
    /// One for each title.
    pub cells: Vec<Cell>,
}

/// A place on the roofline.
#[derive(Clone, Copy, Serialize)]
pub struct Position {
    /// Operations for each byte to or from DRAM, unless there was no such byte.
    pub intensity: Option<f64>,
    /// Thousands of millions of operations a second.
    pub gflops: f64,
}
