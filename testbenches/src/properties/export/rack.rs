//! Many designs side by side in one, so that Verilator builds them all at once.

use rust_hdl::prelude::ast::{VerilogExpression, VerilogStatement};
use rust_hdl::prelude::{Block, Logic, Probe, Verilog};
use tesla_export::netlist::Netlist;
use tesla_hw::reflect::{BlockInfo, Direction, Kind, Member, Part, Role, Shape};
use tesla_sim::engine::{Engine, EngineError, EngineKind, SignalInfo};

/// The netlist of some designs, whose ports are all ports of one top.
pub struct Rack {
    netlist: Netlist,
    /// Each design's ports, under the top's names.
    ports: Vec<Vec<SignalInfo>>,
}

impl Rack {
    pub fn new(designs: &[&dyn Fn() -> Box<dyn Part>]) -> Result<Self, EngineError> {
        let (mut ports, mut members, mut wires) = (vec![], vec![], vec![]);
        for (number, build) in designs.iter().enumerate() {
            let mut own = Engine::new(EngineKind::RustHdl, build())?.ports();
            for port in &mut own {
                let inner = format!("design{number}${}", port.name.replace('.', "$"));
                // An engine knows a plain clock pin by its name, and only the chip has such.
                if !port.name.ends_with("_clk") {
                    port.name = format!(
                        "d{number}_{}",
                        port.name.replace(['.', '['], "_").replace(']', "")
                    );
                }
                let outer = port.name.clone();
                let (to, from) =
                    if port.direction == Direction::In { (inner, outer) } else { (outer, inner) };
                let [to, from] = [format!("{to}$next"), from].map(VerilogExpression::Signal);
                wires.push(VerilogStatement::Assignment(to, from));
            }
            members.push((&*format!("design{number}").leak(), build()));
            ports.push(own);
        }
        let mut top = Top::around(&ports);
        top.members.extend(members);
        top.wires = wires;
        let netlist =
            Netlist::lower(&top).map_err(|error| EngineError::BadDesign(error.to_string()))?;
        Ok(Self { netlist, ports })
    }

    /// A new run of the whole rack under Verilator, and the ports of one design in it.
    pub fn start(&self, design: usize) -> Result<(Engine, &[SignalInfo]), EngineError> {
        let top = Box::new(Top::around(&self.ports));
        Ok((
            Engine::from_netlist(EngineKind::Verilator, top, self.netlist.clone())?,
            &self.ports[design],
        ))
    }
}

/// A block that is put together at run time. It can be lowered, but rust-hdl cannot run it.
#[derive(Default)]
struct Top {
    /// A port has only this.
    signal: Option<(Direction, Shape)>,
    members: Vec<(&'static str, Box<dyn Part>)>,
    wires: Vec<VerilogStatement>,
}

impl Top {
    fn around(ports: &[Vec<SignalInfo>]) -> Self {
        let member = |port: &SignalInfo| -> (&'static str, Box<dyn Part>) {
            let signal = Some((port.direction, port.shape.clone()));
            (port.name.clone().leak(), Box::new(Self { signal, ..Self::default() }))
        };
        Self { members: ports.iter().flatten().map(member).collect(), ..Self::default() }
    }
}

impl Logic for Top {
    fn update(&mut self) {}

    fn hdl(&self) -> Verilog {
        Verilog::Combinatorial(self.wires.clone())
    }
}

impl Block for Top {
    fn connect_all(&mut self) {}
    fn update_all(&mut self) {}
    fn accept(&self, _: &str, _: &mut dyn Probe) {}
    fn has_changed(&self) -> bool {
        false
    }
}

impl Part for Top {
    fn blank() -> Self {
        Self::default()
    }

    fn kind(&self) -> Kind {
        let block = Kind::Block(BlockInfo {
            name: "Rack",
            full_name: "Rack",
            doc: "Designs side by side.",
            file: file!(),
            role: Role::Module,
            has_hidden_fields: false,
        });
        self.signal.clone().map_or(block, |(direction, shape)| Kind::Signal(direction, shape))
    }

    fn is_signal(&self) -> bool {
        self.signal.is_some()
    }

    fn member(&self, index: usize) -> Option<Member<'_>> {
        self.members.get(index).map(|(name, part)| Member { name, doc: "", part: &**part })
    }
}
