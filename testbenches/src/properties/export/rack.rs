//! Many designs side by side in one, so that Verilator builds them all at once.

use tesla_export::netlist::Netlist;
use tesla_hw::describe::{Address, Description};
use tesla_hw::reflect::{BlockInfo, Direction, Kind, Logic, Member, Part, Role, Shape, members};
use tesla_sim::engine::{Engine, EngineError, EngineKind, SignalInfo};

/// The netlist of some designs, whose ports are all ports of one top.
pub struct Rack {
    netlist: Netlist,
    /// Each design's ports, under the top's names.
    ports: Vec<Vec<SignalInfo>>,
}

impl Rack {
    pub fn new(designs: &[&dyn Fn() -> Box<dyn Part>]) -> Result<Self, EngineError> {
        let (mut ports, mut members) = (vec![], vec![]);
        for (number, build) in designs.iter().enumerate() {
            let mut own = Engine::new(EngineKind::RustHdl, build())?.ports();
            for port in &mut own {
                // An engine knows a plain clock pin by its name, and only the chip has such.
                if !port.name.ends_with("_clk") {
                    port.name = format!(
                        "d{number}_{}",
                        port.name.replace(['.', '['], "_").replace(']', "")
                    );
                }
            }
            members.push((&*format!("design{number}").leak(), build()));
            ports.push(own);
        }
        let mut top = Top::around(&ports);
        top.members.extend(members);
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

    /// The top's ports come first, in the order of the designs'.
    fn describe(&self, out: &Description) {
        let (outer, designs): (Vec<_>, Vec<_>) =
            members(self).map(|it| it.part).partition(|it| matches!(it.kind(), Kind::Signal(..)));
        for (outer, inner) in outer.into_iter().zip(designs.into_iter().flat_map(ports)) {
            let is_input = matches!(inner.kind(), Kind::Signal(Direction::In, _));
            let (to, from) = if is_input { (inner, outer) } else { (outer, inner) };
            out.assign(out.next(Address::of(to)), out.read(Address::of(from)));
        }
    }
}

fn ports(of: &dyn Part) -> Vec<&dyn Part> {
    let within = members(of).flat_map(|Member { part, .. }| match part.kind() {
        Kind::Signal(Direction::In | Direction::Out, _) => vec![part],
        Kind::List | Kind::Interface(_) => ports(part),
        _ => vec![],
    });
    within.collect()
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
            line: line!(),
            role: Role::Module,
        });
        self.signal.clone().map_or(block, |(direction, shape)| Kind::Signal(direction, shape))
    }

    fn logic(&self) -> Option<&dyn Logic> {
        Some(self)
    }

    fn member(&self, index: usize) -> Option<Member<'_>> {
        self.members.get(index).map(|(name, part)| Member {
            name,
            doc: "",
            is_arbitrated: false,
            part: &**part,
        })
    }
}
