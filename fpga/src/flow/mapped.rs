//! The flat netlist that Yosys wrote.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;
use tesla_support::failure::Result;

use super::folder::Folder;
use super::harness;
use super::recipe::NETLIST;

/// One wire. Nets that are joined share their numbers.
pub type Bit = u64;

#[derive(Deserialize)]
pub struct Mapped {
    pub cells: BTreeMap<String, Cell>,
    #[serde(rename = "netnames")]
    pub nets: BTreeMap<String, Net>,
}

#[derive(Deserialize)]
pub struct Cell {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    port_directions: HashMap<String, String>,
    connections: BTreeMap<String, Vec<Value>>,
}

#[derive(Deserialize)]
pub struct Net {
    /// A constant is a string.
    bits: Vec<Value>,
    #[serde(default)]
    offset: usize,
}

impl Mapped {
    pub fn read(folder: &Folder, top: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct File {
            modules: HashMap<String, Mapped>,
        }
        let module = folder.read_json::<File>(NETLIST)?.modules.remove(top);
        module.ok_or_else(|| folder.unreadable(NETLIST, format!("it has no module {top}")))
    }

    /// The type of each cell that is not the harness's.
    pub fn cell_types(&self) -> impl Iterator<Item = &str> {
        let own = self.cells.iter().filter(|(name, _)| !name.starts_with(harness::CELL));
        own.map(|(_, cell)| &cell.kind[..])
    }

    /// The wire that nextpnr calls `name` or `name[3]`.
    pub fn bit(&self, name: &str) -> Option<Bit> {
        if let Some(net) = self.nets.get(name) {
            return net.bits().next();
        }
        let (name, index) = name.strip_suffix(']')?.rsplit_once('[')?;
        let net = self.nets.get(name)?;
        net.bits.get(index.parse::<usize>().ok()?.checked_sub(net.offset)?)?.as_u64()
    }

    /// The cell that one of nextpnr's came from: it names the parts of a cell `name$PART`.
    pub fn cell(&self, name: &str) -> Option<(&String, &Cell)> {
        let whole = || self.cells.get_key_value(name.rsplit_once('$')?.0);
        self.cells.get_key_value(name).or_else(whole)
    }
}

impl Cell {
    pub fn inputs(&self) -> impl Iterator<Item = Bit> {
        self.bits("input")
    }

    pub fn outputs(&self) -> impl Iterator<Item = Bit> {
        self.bits("output")
    }

    fn bits(&self, direction: &str) -> impl Iterator<Item = Bit> {
        let faces =
            move |port: &String| self.port_directions.get(port).is_some_and(|it| it == direction);
        let ports = self.connections.iter().filter(move |(port, _)| faces(port));
        ports.flat_map(|(_, bits)| bits).filter_map(Value::as_u64)
    }
}

impl Net {
    pub fn bits(&self) -> impl Iterator<Item = Bit> {
        self.bits.iter().filter_map(Value::as_u64)
    }
}
