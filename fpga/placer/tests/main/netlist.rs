//! Builds netlists in the form that nextpnr's packer gives them.

use serde_json::{Map, Value, json};

pub type Net = u64;

#[derive(Default)]
pub struct Netlist {
    pub cells: Map<String, Value>,
    /// Net 0 has no driver, and the others are numbered as they are made.
    names: Vec<String>,
}

impl Netlist {
    pub fn text(&self) -> String {
        let nets =
            self.names.iter().zip(1..).map(|(name, net)| (name.clone(), json!({ "bits": [net] })));
        let settings = json!({ "synth": "1", "arch.speed": "6", "router": "router1", "seed": "1" });
        let top = json!({
            "settings": settings, "attributes": {}, "ports": {},
            "cells": self.cells, "netnames": Value::from_iter(nets),
        });
        json!({ "modules": { "top": top } }).to_string()
    }

    fn add(&mut self, name: String, kind: &str, inputs: &[(&str, Net)]) -> Entry<'_> {
        let mut cell = json!({
            "type": kind, "parameters": {}, "attributes": {}, "port_directions": {}, "connections": {},
        });
        for &(pin, net) in inputs {
            (cell["port_directions"][pin], cell["connections"][pin]) =
                ("input".into(), json!([net]));
        }
        Entry { cell: self.cells.entry(name).or_insert(cell), names: &mut self.names }
    }

    fn numbered(&mut self, kind: &str, inputs: &[(&str, Net)]) -> Entry<'_> {
        self.add(format!("cell{:05}", self.cells.len()), kind, inputs)
    }

    pub fn cell(&mut self, kind: &str, inputs: &[(&str, Net)], output: &str) -> Net {
        self.numbered(kind, inputs).output(output)
    }

    pub fn clock(&mut self, name: &str) -> Net {
        let net = self
            .numbered("DCCA", &[])
            .with("attributes", "NEXTPNR_BEL", "X67/Y0/TDCC0")
            .output("CLKO");
        self.names[net as usize - 1] = name.into();
        net
    }

    pub fn pin(&mut self, place: &str) -> Net {
        self.numbered("TRELLIS_IO", &[]).with("attributes", "BEL", place).output("O")
    }

    pub fn lut(&mut self, inputs: &[Net]) -> Net {
        self.cell("TRELLIS_COMB", &on(["A", "B", "C", "D"], inputs), "F")
    }

    pub fn flip_flop(
        &mut self,
        clock: Net,
        input: (&str, Net),
        enable: Option<Net>,
        reset: Option<Net>,
    ) -> Net {
        let pins =
            [Some(("CLK", clock)), Some(input), Some("CE").zip(enable), Some("LSR").zip(reset)];
        self.cell("TRELLIS_FF", &pins.into_iter().flatten().collect::<Vec<_>>(), "Q")
    }

    pub fn block_ram(&mut self, clock: Net, inputs: &[Net]) -> Net {
        let pins = on(["CLKA", "ADA5", "ADA6", "DIA0", "WEA"], &[&[clock], inputs].concat());
        self.numbered("DP16KD", &pins).with("connections", "WEB", json!([])).output("DOA0")
    }

    pub fn multiplier(&mut self, inputs: &[Net]) -> Net {
        self.cell("MULT18X18D", &on(["A0", "A1", "B0", "B1"], inputs), "P0")
    }

    pub fn chain(&mut self, length: usize, input: Net) -> Vec<Net> {
        let mut pins = vec![("A", input)];
        let link = |_| {
            let mut lut = self.numbered("TRELLIS_COMB", &pins).with("parameters", "MODE", "CCU2");
            pins = vec![("A", input), ("FCI", lut.output("FCO"))];
            lut.output("F")
        };
        (0..length).map(link).collect()
    }

    pub fn lut_ram(&mut self, clock: Net, inputs: &[Net]) -> Vec<Net> {
        let name = format!("ram{}", self.cells.len());
        let pins = on(["A0", "B0", "A1", "B1"], inputs);
        let data = self.add(format!("{name}$RAMW_SLICE"), "TRELLIS_RAMW", &pins).output("WDO0");
        for half in 0..2 {
            let lut = self.add(format!("{name}$RAMW_BLOCK{half}"), "TRELLIS_COMB", &[]);
            lut.with("parameters", "MODE", "RAMW_BLOCK");
        }
        let pins = [("WCK", clock), ("WD", data), ("A", inputs[0])];
        let bit = |bit| {
            let lut = self.add(format!("{name}$DPRAM_COMB{bit}"), "TRELLIS_COMB", &pins);
            lut.with("parameters", "MODE", "DPRAM").output("F")
        };
        (0..4).map(bit).collect()
    }
}

fn on<const N: usize>(pins: [&'static str; N], nets: &[Net]) -> Vec<(&'static str, Net)> {
    pins.into_iter().zip(nets.iter().copied()).collect()
}

struct Entry<'a> {
    cell: &'a mut Value,
    names: &'a mut Vec<String>,
}

impl Entry<'_> {
    fn with(self, section: &str, key: &str, value: impl Into<Value>) -> Self {
        self.cell[section][key] = value.into();
        self
    }

    fn output(&mut self, pin: &str) -> Net {
        let net = self.names.len() as Net + 1;
        self.names.push(format!("net{net}"));
        self.cell["port_directions"][pin] = "output".into();
        self.cell["connections"][pin] = json!([net]);
        net
    }
}
