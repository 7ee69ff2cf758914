//! The cells as `mini` has them: each with its own payload, depth and domains.

use std::cell::OnceCell;
use std::sync::OnceLock;

use rust_hdl::prelude::{Block, Logic, Probe, Verilog};
use tesla_export::netlist::Netlist;
use tesla_hw::Gpu;
use tesla_hw::reflect::{Kind, Member, Part, Role};
use tesla_isa::Config;

/// One block of a chip, which stands for that block alone. The chip is built when it is first needed.
pub(super) struct Instance {
    chip: OnceCell<Box<dyn Part>>,
    /// The index of the member at each level.
    way: &'static [usize],
}

/// One of each distinct cell of this name, with its `depth` if it has one.
pub(super) fn instances(name: &str) -> impl Iterator<Item = (Instance, usize)> {
    let cells = cells().iter().filter(move |cell| cell.name == name);
    cells.map(|cell| (Instance { chip: OnceCell::new(), way: &cell.way }, cell.depth))
}

struct Cell {
    name: &'static str,
    fingerprint: Option<u64>,
    way: Vec<usize>,
    depth: usize,
}

fn chip() -> Box<dyn Part> {
    Box::new(Gpu::new(&Config::mini()))
}

/// The distinct cells that are modules of their own.
fn cells() -> &'static [Cell] {
    static CELLS: OnceLock<Vec<Cell>> = OnceLock::new();
    CELLS.get_or_init(|| {
        let mut cells = vec![];
        search(&*chip(), &mut vec![], &mut cells);
        cells
    })
}

fn members(part: &dyn Part) -> impl Iterator<Item = Member<'_>> {
    (0..).map_while(|index| part.member(index))
}

fn search(part: &dyn Part, way: &mut Vec<usize>, cells: &mut Vec<Cell>) {
    if let Kind::Block(info) = part.kind()
        && matches!(info.role, Role::Module | Role::Crossing)
        && info.full_name.starts_with("tesla_hw::cells::")
    {
        // A cell that does not lower is kept, for its property to report.
        let fingerprint = Netlist::lower(part).ok().and_then(|it| it.fingerprints().pop());
        if cells.iter().all(|cell| cell.fingerprint != fingerprint) {
            let depth = members(part).find(|member| member.name == "depth");
            let depth = depth.map_or(0, |constant| constant.part.value()[0] as usize);
            cells.push(Cell { name: info.name, fingerprint, way: way.clone(), depth });
        }
    }
    for (index, member) in members(part).enumerate() {
        if !member.part.is_signal() {
            way.push(index);
            search(member.part, way, cells);
            way.pop();
        }
    }
}

impl Instance {
    fn block(&self) -> &dyn Part {
        let chip = &**self.chip.get_or_init(chip);
        self.way.iter().fold(chip, |part, &index| part.member(index).expect("it was found").part)
    }

    fn block_mut(&mut self) -> &mut dyn Part {
        self.block();
        let chip = &mut **self.chip.get_mut().expect("it has been built");
        self.way.iter().fold(chip, |part, &index| part.member_mut(index).expect("it was found"))
    }
}

impl Logic for Instance {
    fn update(&mut self) {
        self.block_mut().update();
    }
    fn connect(&mut self) {
        self.block_mut().connect();
    }
    fn hdl(&self) -> Verilog {
        self.block().hdl()
    }
}

impl Block for Instance {
    fn connect_all(&mut self) {
        self.block_mut().connect_all();
    }
    fn update_all(&mut self) {
        self.block_mut().update_all();
    }
    fn has_changed(&self) -> bool {
        self.block().has_changed()
    }
    fn accept(&self, name: &str, probe: &mut dyn Probe) {
        self.block().accept(name, probe);
    }
}

impl Part for Instance {
    fn blank() -> Self {
        Self { chip: OnceCell::new(), way: &[] }
    }
    fn kind(&self) -> Kind {
        self.block().kind()
    }
    fn member(&self, index: usize) -> Option<Member<'_>> {
        self.block().member(index)
    }
    fn member_mut(&mut self, index: usize) -> Option<&mut dyn Part> {
        self.block_mut().member_mut(index)
    }
}
