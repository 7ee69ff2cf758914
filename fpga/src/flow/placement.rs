//! Our own placement, between nextpnr's packing and its routing.

use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;

use tesla_placer::{Error, Options, Packed, Placed, Progress};
use tesla_support::console::note;
use tesla_support::failure::{Failure, Result};

use super::design::Design;
use super::folder::{self, Folder};
use super::mapped::Mapped;
use super::recipe::{CLOCKS, MOVES, PACKED, PLACED, PLACER_LOG, Start};

/// Turns the packed netlist into a placed one, and writes its clocks' constraints.
pub fn run(design: &Design, mapped: &Mapped, folder: &Folder, seed: u32) -> Result<Start> {
    let path = folder.path(PLACER_LOG);
    note(format_args!("Placing; the log is {}", path.display()));
    let unwritable = |error| Failure::failed(format!("cannot write {}: {error}", path.display()));
    let mut log = File::create(&path).map_err(unwritable)?;
    let text = folder.read(PACKED)?;
    let packed = Packed::parse(&text).map_err(|error| folder.unreadable(PACKED, error))?;

    if let Some(net) = packed.clocks().find(|net| design.clocks_on(net, mapped).next().is_none()) {
        return Err(folder.unreadable(PACKED, format!("the clock {net} is of no domain")));
    }
    let megahertz =
        |net: &str| design.clocks_on(net, mapped).map(|pin| pin.megahertz).fold(0.0, f64::max);
    let constraint = |net| format!("FREQUENCY NET \"{net}\" {} MHZ;\n", megahertz(net));
    folder.write(CLOCKS, &packed.clocks().map(constraint).collect::<String>())?;

    let (ticker, mut logged) = (folder::ticker(), Ok(()));
    let mut watch = |progress: Progress| {
        ticker.set_message(progress.to_string());
        logged = writeln!(log, "{progress}");
        if logged.is_err() || folder.is_interrupted() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = Options { seed: seed.into(), megahertz: &megahertz, moves: MOVES };
    let placed = tesla_placer::place(&packed, &options, &mut watch);
    logged.map_err(unwritable)?;
    match placed {
        Ok(Placed { netlist, lateness }) => {
            folder.write(PLACED, &netlist)?;
            Ok(Start::Placed { is_in_time: lateness < 1.0 })
        }
        Err(error @ Error::Interrupted) => Err(Failure::failed(error)),
        Err(error) => {
            Err(Failure::failed(format!("cannot place {}: {error}", folder.path(PACKED).display())))
        }
    }
}
