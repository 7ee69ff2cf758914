//! The ECP5's rules for a placement, read from the names of the places alone.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::netlist::Netlist;

pub struct Placed {
    pub module: Value,
}

struct Place<'a> {
    x: u32,
    y: u32,
    name: &'a str,
}

impl<'a> Place<'a> {
    fn of(cell: &'a Value) -> Self {
        let attributes = &cell["attributes"];
        let text = attributes["BEL"].as_str().or(attributes["NEXTPNR_BEL"].as_str()).unwrap();
        let [x, y, name] = text.split('/').collect::<Vec<_>>()[..] else { panic!("{text}") };
        Self { x: x[1..].parse().unwrap(), y: y[1..].parse().unwrap(), name }
    }

    fn slice(&self) -> u32 {
        u32::from(self.name.as_bytes()[5] - b'A')
    }

    /// A LUT's or a flip-flop's row, and its number along it.
    fn slot(&self) -> (u32, u32) {
        (self.y, 8 * self.x + 2 * self.slice() + u32::from(self.name.ends_with('1')))
    }

    fn exists_for(&self, kind: &str) -> bool {
        // Blocks come in groups of nine columns, with a gap of two at the clock spine.
        let column = self.x.checked_sub(if self.x < 67 { 4 } else { 6 }).map(|it| it % 9);
        let column = column.filter(|_| !(67..69).contains(&self.x) && self.x < 122);
        let is = |name: String| self.name == name;
        let in_slice = |parts: &[&str]| {
            (2..=124).contains(&self.x)
                && (2..=93).contains(&self.y)
                && self.y % 12 != 10
                && ('A'..='D').any(|slice| parts.iter().any(|it| is(format!("SLICE{slice}.{it}"))))
        };
        match kind {
            "TRELLIS_COMB" => in_slice(&["K0", "K1"]),
            "TRELLIS_FF" => in_slice(&["FF0", "FF1"]),
            "TRELLIS_RAMW" => in_slice(&["RAMW"]) && self.slice() == 2,
            "DP16KD" => {
                [22, 46, 70, 82].contains(&self.y)
                    && (0..4).any(|it| column == Some(2 * it) && is(format!("EBR{it}")))
            }
            _ => {
                [10, 34, 58].contains(&self.y)
                    && [0, 1, 4, 5]
                        .iter()
                        .any(|&it| column == Some(it) && is(format!("MULT18_{it}")))
            }
        }
    }
}

fn is_movable(cell: &Value) -> bool {
    cell["type"] != "DCCA" && cell["type"] != "TRELLIS_IO"
}

impl Placed {
    pub fn new(text: &str) -> Self {
        Self { module: serde_json::from_str::<Value>(text).unwrap()["modules"]["top"].take() }
    }

    fn cells(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.module["cells"].as_object().unwrap().iter()
    }

    /// Each connection's driver, load, and the load's pin.
    fn connections(&self) -> Vec<(&Value, &Value, &str)> {
        let pins = |direction: &'static str| {
            self.cells().flat_map(move |(_, cell)| {
                let pins = cell["port_directions"].as_object().unwrap().iter();
                let pins = pins.filter(move |it| it.1 == direction);
                pins.map(move |(pin, _)| (cell["connections"][pin][0].as_u64(), (cell, &pin[..])))
            })
        };
        let drivers: HashMap<_, _> = pins("output").collect();
        pins("input")
            .filter_map(|(net, (cell, pin))| Some((drivers.get(&net)?.0, cell, pin)))
            .collect()
    }

    /// The length of each connection from such cells.
    pub fn distances(&self, wanted: fn(&Value) -> bool) -> Vec<u32> {
        let ends = self.connections().into_iter().filter(|it| wanted(it.0));
        let ends = ends.map(|(from, to, _)| (Place::of(from), Place::of(to)));
        ends.map(|(from, to)| from.x.abs_diff(to.x) + from.y.abs_diff(to.y)).collect()
    }

    pub fn check(&self) {
        let (mut taken, mut tiles, mut slices) = (HashSet::new(), HashMap::new(), HashMap::new());
        for (name, cell) in self.cells().filter(|it| is_movable(it.1)) {
            let (place, pins) = (Place::of(cell), &cell["connections"]);
            assert!(place.exists_for(cell["type"].as_str().unwrap()), "{cell}");
            assert!(taken.insert((place.x, place.y, place.name)), "{cell}");
            if cell["type"] == "TRELLIS_FF" {
                let clocking = (&pins["CLK"], &pins["LSR"]);
                assert_eq!(
                    *tiles.entry((place.x, place.y)).or_insert(clocking),
                    clocking,
                    "{name}"
                );
                let enable = slices.entry((place.x, place.y, place.slice())).or_insert(&pins["CE"]);
                assert_eq!(*enable, &pins["CE"], "{name}");
            }
            if cell["parameters"]["MODE"] == "CCU2" && pins["FCI"].is_null() {
                assert_eq!(place.name, "SLICEA.K0", "{name}");
            }
            if let Some(ram) = name.strip_suffix("$RAMW_SLICE") {
                let bits = (0..4).map(|bit| format!("DPRAM_COMB{bit}"));
                for (part, slot) in
                    bits.chain(["RAMW_BLOCK0".into(), "RAMW_BLOCK1".into()]).zip(0..)
                {
                    let part = Place::of(&self.module["cells"][format!("{ram}${part}")]);
                    assert_eq!(part.slot(), (place.y, 8 * place.x + slot), "{name}");
                }
            }
        }
        for (from, to, pin) in
            self.connections().into_iter().filter(|it| ["DI", "FCI"].contains(&it.2))
        {
            let (row, slot) = Place::of(from).slot();
            assert_eq!(Place::of(to).slot(), (row, slot + u32::from(pin == "FCI")), "{to}");
        }
    }

    /// Checks that placing has changed nothing else.
    pub fn check_is(&self, netlist: &Netlist) {
        assert_eq!(self.cells().count(), netlist.cells.len());
        for (name, cell) in self.cells() {
            let mut wanted = netlist.cells[name].clone();
            if is_movable(cell) {
                wanted["attributes"]["BEL"] = cell["attributes"]["BEL"].clone();
            }
            if cell["type"] == "DP16KD" {
                wanted["connections"]["WEB"] = json!(["x"]);
            }
            assert_eq!(*cell, wanted);
        }
    }
}
