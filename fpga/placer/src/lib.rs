//! Places a design that fills most of a Lattice ECP5-85F, for nextpnr to route.
//!
//! It takes the netlist that `nextpnr-ecp5 --pack-only` writes, and gives it back with a `BEL`
//! attribute on every cell. nextpnr checks that placement before it routes it.
//!
//! 1. `global` pulls connected cells together while a `field` pushes them apart.
//!    It finds room for RAMs and multipliers with `spread`.
//! 2. `floor` gives each cell the nearest place that is legal.
//! 3. `anneal` moves them about, at the prices of `wiring`, `congestion` and `timing`.

mod anneal;
mod cells;
mod congestion;
mod design;
mod device;
mod field;
mod floor;
mod global;
mod packed;
mod spread;
mod timing;
mod wiring;

use std::fmt;
use std::ops::ControlFlow;

use design::Design;
use floor::Floor;
pub use packed::Packed;
use timing::Timing;

/// The value that is this share of the way from one to another, by equal ratios.
fn between((first, last): (f32, f32), done: f32) -> f32 {
    first * (last / first).powf(done)
}

/// Why there is no placement.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The text is not nextpnr's JSON.
    #[error("{0}")]
    Json(#[from] serde_json::Error),
    /// It is, but not what the packer makes of the cells that Yosys uses here.
    #[error("{0}")]
    Unsupported(String),
    /// No legal place is left for this cell.
    #[error("there is no room for the cell {0}")]
    Full(String),
    /// The watcher asked for it.
    #[error("interrupted")]
    Interrupted,
}

/// What to aim for.
pub struct Options<'a> {
    /// Another seed gives another placement.
    pub seed: u64,
    /// The frequency that each of [`Packed::clocks`] should reach.
    pub megahertz: &'a dyn Fn(&str) -> f64,
    /// How long to anneal: the moves that are tried for each cell.
    pub moves: usize,
}

/// How far a placement has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What is being done, such as "annealing".
    pub stage: &'static str,
    /// The share of it that is done.
    pub done: f32,
    /// The half perimeters of all nets, in tiles.
    pub wire: u64,
    /// The worst path's estimated delay, over its clock's period.
    pub lateness: f32,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { stage, done, wire, lateness } = self;
        let (done, lateness) = (100.0 * done, 100.0 * lateness);
        write!(f, "{stage} {done:3.0}%: {wire} tiles of wire, {lateness:.1}% of a clock period")
    }
}

/// Hears of the progress a few times a second, and may end it.
pub type Watcher<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

fn tell(watcher: Watcher, progress: Progress) -> Result<(), Error> {
    watcher(progress).continue_value().ok_or(Error::Interrupted)
}

/// A placement.
#[derive(Debug)]
pub struct Placed {
    /// For nextpnr's `--json`.
    pub netlist: String,
    /// As in [`Progress`].
    pub lateness: f32,
}

/// Finds a place for every LUT, flip-flop, RAM and multiplier.
pub fn place(packed: &Packed, options: &Options, watcher: Watcher) -> Result<Placed, Error> {
    let mut random = fastrand::Rng::with_seed(options.seed);
    let design = Design::new(packed)?;
    let mut timing = Timing::new(packed, &design, options.megahertz)?;
    let wanted = global::place(&design, &mut timing, &mut random, watcher)?;
    let mut floor = Floor::legalise(&design, &wanted)
        .map_err(|unit| Error::Full(packed.cells[design.units[unit].cells[0]].name.clone()))?;
    let (lateness, spots) =
        anneal::run(&design, &mut floor, &mut timing, options.moves, &mut random, watcher)?;
    let netlist = packed.with_places(|cell| {
        let (unit, slot) = design.seats[cell];
        spots[unit].after(slot)
    })?;
    Ok(Placed { netlist, lateness })
}
