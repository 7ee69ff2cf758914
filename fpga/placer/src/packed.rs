//! The netlist as nextpnr writes it after packing.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Error;
use crate::device::{Role, Tile};

/// A design that nextpnr has packed.
pub struct Packed<'a> {
    file: File<'a>,
    pub(crate) cells: Vec<Cell>,
    pub(crate) nets: Vec<Net>,
}

#[derive(Clone, Deserialize, Serialize)]
struct File<'a> {
    #[serde(borrow)]
    modules: BTreeMap<String, Module<'a>>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Module<'a> {
    settings: Map<String, Value>,
    #[serde(borrow)]
    attributes: &'a RawValue,
    ports: &'a RawValue,
    cells: BTreeMap<String, Entry<'a>>,
    netnames: &'a RawValue,
}

#[derive(Clone, Deserialize, Serialize)]
struct Entry<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    parameters: &'a RawValue,
    attributes: BTreeMap<String, Value>,
    port_directions: &'a RawValue,
    connections: BTreeMap<String, Vec<Value>>,
}

#[derive(Deserialize)]
struct NetName {
    bits: Vec<u64>,
}

pub(crate) struct Cell {
    pub name: String,
    pub kind: Kind,
    parameters: BTreeMap<String, String>,
    /// Each connected pin, and its net.
    pub pins: Vec<(String, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Movable(Role),
    Fixed(Tile),
}

#[derive(Default)]
pub(crate) struct Net {
    pub name: String,
    /// A cell, and its pin.
    pub driver: Option<(usize, usize)>,
    pub loads: Vec<(usize, usize)>,
    /// It is on the clock tree, and takes no ordinary wires.
    pub is_clock: bool,
}

impl Cell {
    pub fn is(&self, role: Role) -> bool {
        self.kind == Kind::Movable(role)
    }

    pub fn net(&self, pin: &str) -> Option<usize> {
        self.pins.iter().find(|it| it.0 == pin).map(|it| it.1)
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(|it| it.trim())
    }

    pub fn unsupported(&self, cause: &str) -> Error {
        Error::Unsupported(format!("the cell {} {cause}", self.name))
    }
}

impl Entry<'_> {
    fn kind(&self) -> Kind {
        let place = ["BEL", "NEXTPNR_BEL"].iter().find_map(|&it| self.attributes.get(it)?.as_str());
        Kind::Movable(match &self.kind[..] {
            "TRELLIS_COMB" => Role::Lut,
            "TRELLIS_FF" => Role::FlipFlop,
            "TRELLIS_RAMW" => Role::WritePort,
            "DP16KD" => Role::Ram,
            "MULT18X18D" => Role::Multiplier,
            // A pin that may go anywhere is left to nextpnr.
            _ => return Kind::Fixed(place.and_then(Tile::parse).unwrap_or_default()),
        })
    }
}

impl<'a> Packed<'a> {
    /// Reads what `nextpnr-ecp5 --pack-only --write` wrote.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let file: File = serde_json::from_str(text)?;
        let (Some(module), 1) = (file.modules.values().next(), file.modules.len()) else {
            return Err(Error::Unsupported("it does not have exactly one module".into()));
        };
        let (mut cells, mut nets) = (vec![], Vec::<Net>::new());
        let mut numbers = FxHashMap::default();
        for (name, entry) in &module.cells {
            let directions: FxHashMap<&str, &str> =
                serde_json::from_str(entry.port_directions.get())?;
            let mut pins = vec![];
            for (pin, bits) in &entry.connections {
                let Some(bit) = bits.first().and_then(Value::as_u64) else { continue };
                let number = *numbers.entry(bit).or_insert(nets.len());
                nets.resize_with(numbers.len(), Net::default);
                let (net, end) = (&mut nets[number], (cells.len(), pins.len()));
                if directions.get(&pin[..]) == Some(&"output") {
                    (net.driver, net.is_clock) = (Some(end), entry.kind == "DCCA");
                } else {
                    net.loads.push(end);
                }
                pins.push((pin.clone(), number));
            }
            let parameters = serde_json::from_str(entry.parameters.get())?;
            cells.push(Cell { name: name.clone(), kind: entry.kind(), parameters, pins });
        }
        let names: BTreeMap<String, NetName> = serde_json::from_str(module.netnames.get())?;
        for (name, NetName { bits }) in names {
            if let Some(&net) = bits.first().and_then(|bit| numbers.get(bit)) {
                nets[net].name = name;
            }
        }
        Ok(Self { file, cells, nets })
    }

    /// The nets on the clock tree. The netlist does not hold their frequencies, so nextpnr has to
    /// be told them again.
    pub fn clocks(&self) -> impl Iterator<Item = &str> {
        self.nets.iter().filter(|net| net.is_clock).map(|net| &net.name[..])
    }

    /// The netlist, with the place of each cell that had none.
    ///
    /// `NEXTPNR_BEL` would not do for `BEL`: nextpnr binds such cells before it knows their modes,
    /// and then lets the router swap the inputs of LUTs that are RAM or carry logic.
    pub(crate) fn with_places(
        &self,
        place: impl Fn(usize) -> (Tile, usize),
    ) -> Result<String, Error> {
        let mut file = self.file.clone();
        for module in file.modules.values_mut() {
            // The other settings would override nextpnr's command line.
            module.settings.retain(|key, _| key == "synth" || key.starts_with("arch."));
            for (index, (entry, cell)) in module.cells.values_mut().zip(&self.cells).enumerate() {
                if let Kind::Movable(role) = cell.kind {
                    let (tile, slot) = place(index);
                    entry.attributes.insert("BEL".into(), tile.name(role, slot).into());
                }
                // nextpnr drops a pin without bits, and then would not tie it off.
                for bits in entry.connections.values_mut().filter(|bits| bits.is_empty()) {
                    bits.push("x".into());
                }
            }
        }
        Ok(serde_json::to_string(&file)?)
    }
}
