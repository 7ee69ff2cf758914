//! The placer on netlists that are made up here, judged by `rules`.

mod netlist;
mod rules;

use std::ops::ControlFlow;

use serde_json::json;
use tesla_placer::{Error, Options, Packed};

use fastrand::Rng;
use netlist::Netlist;
use rules::Placed;

fn place(netlist: &Netlist, seed: u64, moves: usize) -> Result<String, Error> {
    let megahertz = |net: &str| if net == "fast" { 100.0 } else { 5.0 };
    let options = Options { seed, megahertz: &megahertz, moves };
    let text = netlist.text();
    let mut watcher = |_| ControlFlow::Continue(());
    Ok(tesla_placer::place(&Packed::parse(&text)?, &options, &mut watcher)?.netlist)
}

/// Every kind of cell, with all the chip's RAMs and multipliers, and many ways to clock a flip-flop.
fn jumble(random: &mut Rng) -> Netlist {
    let mut netlist = Netlist::default();
    let clocks = ["fast", "slow"].map(|name| netlist.clock(name));
    let mut nets = vec![netlist.pin("X0/Y47/PIOA")];
    for _ in 0..40 {
        nets.push(netlist.lut(&nets[..1]));
    }
    for step in 0..3000 {
        let inputs: Vec<_> = (0..4).map(|_| nets[nets.len() - random.usize(1..40)]).collect();
        let clock = clocks[random.usize(..2)];
        let outputs = match step {
            _ if step % 14 == 0 && step / 14 < 208 => vec![netlist.block_ram(clock, &inputs)],
            _ if step % 14 == 1 && step / 14 < 156 => vec![netlist.multiplier(&inputs)],
            _ if step % 50 == 2 => netlist.chain(2 * random.usize(1..20), inputs[0]),
            _ if step % 50 == 3 => netlist.lut_ram(clock, &inputs),
            _ => vec![netlist.lut(&inputs)],
        };
        let is_lut = step % 14 > 1;
        let [enable, reset] =
            [12, 3].map(|kinds| random.bool().then(|| nets[random.usize(..kinds)]));
        for output in outputs {
            let input = if is_lut && random.bool() { "DI" } else { "M" };
            let held =
                random.bool().then(|| netlist.flip_flop(clock, (input, output), enable, reset));
            nets.push(held.unwrap_or(output));
        }
    }
    netlist
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn every_kind_of_cell_gets_a_legal_place_which_the_seed_decides() {
    let netlist = jumble(&mut Rng::with_seed(1));
    let [first, again, other] = [1, 1, 2].map(|seed| place(&netlist, seed, 100).unwrap());
    assert!(first == again && first != other);
    for text in [first, other] {
        let placed = Placed::new(&text);
        placed.check();
        placed.check_is(&netlist);
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_mesh_is_untangled() {
    const SIDE: usize = 60;
    let mut netlist = Netlist::default();
    let mut row = vec![netlist.lut(&[]); SIDE];
    for _ in 0..SIDE {
        for x in 0..SIDE {
            row[x] = netlist.lut(&[row[x], row[x.saturating_sub(1)]]);
        }
    }
    let placed = Placed::new(&place(&netlist, 1, 400).unwrap());
    // As an even grid over the chip, a connection would average 2.6 tiles, and at random 72.
    let distances = placed.distances(|_| true);
    let mean = distances.iter().sum::<u32>() as f32 / distances.len() as f32;
    assert!(mean < 3.5, "{mean}");
}

#[test]
fn the_faster_clock_gets_the_shorter_wires() {
    // Two paths, each between registers that many nets hold to opposite ends of the chip.
    let mut netlist = Netlist::default();
    for (clock, row) in [("fast", 20), ("slow", 60)] {
        let clock = netlist.clock(clock);
        let [left, right] = [0, 126]
            .map(|x| [row, row + 1, row + 2].map(|y| netlist.pin(&format!("X{x}/Y{y}/PIOA"))));
        let near = netlist.lut(&left);
        let from = netlist.flip_flop(clock, ("DI", near), None, None);
        let far = netlist.lut(&[right[0], right[1], right[2], from]);
        netlist.flip_flop(clock, ("DI", far), None, None);
    }
    // Timing's weight goes with the size of the design.
    let mut net = netlist.lut(&[]);
    (0..1000).for_each(|_| net = netlist.lut(&[net]));
    let placed = Placed::new(&place(&netlist, 1, 400).unwrap());
    let lengths = placed.distances(|driver| driver["type"] == "TRELLIS_FF");
    // The fast one's 122 tiles are shared with the paths from the pins.
    assert!(lengths[0] < 70 && lengths[1] > 100, "{lengths:?}");
}

#[test]
fn nextpnr_keeps_what_it_needs_and_its_command_line() {
    let mut netlist = Netlist::default();
    let clock = netlist.clock("fast");
    netlist.block_ram(clock, &[]);
    let text = netlist.text();
    assert_eq!(Packed::parse(&text).unwrap().clocks().collect::<Vec<_>>(), ["fast"]);
    let placed = Placed::new(&place(&netlist, 1, 0).unwrap());
    assert_eq!(placed.module["settings"], json!({ "synth": "1", "arch.speed": "6" }));
    assert_eq!(placed.module["cells"]["cell00001"]["connections"]["WEB"], json!(["x"]));
}

#[test]
fn what_cannot_be_placed_is_named() {
    let refusal = |build: fn(&mut Netlist)| {
        let mut netlist = Netlist::default();
        build(&mut netlist);
        place(&netlist, 1, 0).unwrap_err().to_string()
    };
    let said = refusal(|it| (0..157).for_each(|_| _ = it.multiplier(&[])));
    assert_eq!(said, "there is no room for the cell cell00156");
    let said = refusal(|it| _ = it.chain(8 * 300, 0));
    assert_eq!(said, "there is no room for the cell cell00000");
    let said = refusal(|it| _ = it.cell("TRELLIS_COMB", &[("F1", 0)], "OFX"));
    assert_eq!(said, "the cell cell00000 is a part of a wide LUT");
    let said = refusal(|it| _ = it.cell("TRELLIS_FF", &[("DI", 0)], "Q"));
    assert_eq!(said, "the cell cell00000 is joined to its neighbours in an unknown way");
    assert_eq!(refusal(|it| _ = it.lut(&[1])), "net1 depends on a loop of logic");
    for text in ["", "{", r#"{"modules": {}}"#, r#"{"modules": {"top": {}}}"#] {
        assert!(Packed::parse(text).is_err(), "{text}");
    }
}

#[test]
fn the_watcher_can_end_it() {
    let text = Netlist::default().text();
    let options = Options { seed: 1, megahertz: &|_| 1.0, moves: usize::MAX };
    let mut watcher = |progress: tesla_placer::Progress| match progress.stage {
        "annealing" => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let outcome = tesla_placer::place(&Packed::parse(&text).unwrap(), &options, &mut watcher);
    assert!(matches!(outcome, Err(Error::Interrupted)));
}
