//! SymbiYosys jobs for the modules of an export that we have a proof of. The statements are in
//! `testbenches/proofs`.

use tesla_export::netlist::{ModuleId, Netlist};
use tesla_export::verilog::{PORT_BINDS, Verilog};
use tesla_hw::graphics::cluster::{DepthQueue, ReorderBuffer};
use tesla_hw::memory::{Crossbar, Rop};
use tesla_hw::reflect::Part;
use tesla_isa::Config;

use super::add_to_makefile;

const MONITORS: &str = "proof_monitors.sv";

/// A design in which a module has the one size that a statement is written for.
pub(crate) type FixedDesign = fn() -> Box<dyn Part>;

/// What is proved of one kind of block.
pub(crate) struct Statement {
    /// The name of the block's type.
    pub block: &'static str,
    /// Without one, it holds of any size.
    pub design: Option<FixedDesign>,
    text: &'static str,
    /// The lines of the job that say how it is proved.
    method: &'static str,
    /// The job also proves the module's own assertions about its ports. Under induction their registers
    /// would need lemmas, and the statements for one size let a stalled input change.
    binds_ports: bool,
}

/// Property-directed reachability, which finds an inductive invariant by itself.
const REACHABILITY: &str = "\n[engines]\nabc pdr";
/// For a statement that is inductive as it stands.
const INDUCTION: &str = "depth 4\n\n[engines]\nsmtbmc --unroll z3";
/// The same with clocks that rise at any time.
const MULTICLOCK: &str = "multiclock on\ndepth 8\n\n[engines]\nsmtbmc --unroll z3";

macro_rules! statement {
    ($block:literal, $file:literal, $method:ident, $design:expr) => {
        Statement {
            block: $block,
            design: $design,
            text: include_str!(concat!("../../proofs/", $file)),
            method: $method,
            binds_ports: false,
        }
    };
}

pub(crate) const STATEMENTS: [Statement; 8] = [
    Statement { binds_ports: true, ..statement!("Fifo", "fifo.sv", REACHABILITY, None) },
    statement!("CrossingFifo", "crossing.sv", MULTICLOCK, None),
    Statement { binds_ports: true, ..statement!("Arbiter", "arbiter.sv", REACHABILITY, None) },
    statement!("Scoreboard", "scoreboard.sv", INDUCTION, None),
    statement!("Crossbar", "crossbar.sv", REACHABILITY, Some(small_crossbar)),
    statement!("Directory", "rop.sv", INDUCTION, Some(|| Box::new(Rop::default()))),
    statement!(
        "ReorderBuffer",
        "reorder.sv",
        REACHABILITY,
        Some(|| Box::new(ReorderBuffer::new(4)))
    ),
    statement!("DepthQueue", "depth_queue.sv", REACHABILITY, Some(|| Box::new(DepthQueue::new(4)))),
];

fn small_crossbar() -> Box<dyn Part> {
    let mut config = Config::mini();
    (config.tpcs, config.sms_per_tpc, config.partitions, config.crossbar_queue) = (2, 1, 2, 2);
    // The graphics front would be a third port.
    config.graphics = false;
    Box::new(Crossbar::new(&config))
}

/// What has been added to an export.
#[derive(Clone, Debug)]
pub struct Formal {
    /// The number of bind files.
    pub binds: usize,
    /// The modules that `make formal` proves: the smallest of each kind.
    pub proved: Vec<String>,
}

/// Adds bind files, a statement and a job for each module that has a proof, and `make formal`.
pub fn add(export: &mut Verilog) -> Formal {
    let (binds, netlist) = (export.add_bind_files(), export.netlist());
    let (mut proved, mut all) = (vec![], vec![]);
    for statement in &STATEMENTS {
        let mut modules = statement.modules(netlist);
        modules.sort_by_key(|&id| {
            netlist[id].memories.iter().map(|it| it.depth).sum::<usize>()
                * netlist[id].inputs.iter().map(|&it| netlist[id][it].width).sum::<usize>()
                + netlist[id].nodes.len()
        });
        proved.extend(modules.first().map(|&id| export.module_name(id).to_owned()));
        all.extend(modules.into_iter().map(|id| statement.add_job(export, id)));
    }
    if !all.is_empty() {
        export.add(MONITORS.into(), ("// ", ""), include_str!("../../proofs/flow.sv"));
        export.add("abc.sh".into(), ("# ", ""), include_str!("abc.sh"));
    }
    let rules = include_str!("formal.mk.in")
        .replace("@JOBS@", &proved.join(" "))
        .replace("@ALL@", &all.join(" "));
    add_to_makefile(export, &rules);
    Formal { binds, proved }
}

impl Statement {
    /// Those of a design that it is about.
    fn modules(&self, netlist: &Netlist) -> Vec<ModuleId> {
        let mut modules: Vec<_> =
            netlist.module_ids().filter(|&id| netlist[id].name == self.block).collect();
        if let Some(design) = self.design.filter(|_| !modules.is_empty()) {
            let fitting =
                Netlist::lower(&*design()).map(|it| it.fingerprints()).unwrap_or_default();
            let own = netlist.fingerprints();
            modules.retain(|id| fitting.contains(&own[id.index()]));
        }
        modules
    }

    /// Adds the statement for one module and the job that proves it. Gives the module's name.
    fn add_job(&self, export: &mut Verilog, id: ModuleId) -> String {
        let (name, module) = (export.module_name(id).to_owned(), &export.netlist()[id]);
        let width = |port| export.port_pins(id, port).iter().map(|pin| pin.1).sum::<usize>();
        let pins = |port: &str| {
            let (whole, mut low) = (port.replace('.', "_"), 0);
            let connect = |(pin, width): (&str, usize)| {
                low += width;
                format!(".{pin}({whole}[{}:{}])", low - 1, low - width)
            };
            Vec::from_iter(export.port_pins(id, port).into_iter().map(connect)).join(",\n    ")
        };
        let sizes = [
            ("@WIDTH@", width("push.data") + width("requests")),
            ("@INDEX_BITS@", width("winner")),
            ("@RAMS@", module.memories.len()),
            ("@DEPTH@", module.memories.first().map_or(0, |memory| memory.depth)),
        ];
        let text = self.text.replace("@MODULE@", &name).replace("@PUSH_DATA@", &pins("push.data"));
        let rams = (0..module.memories.len()).map(|ram| format!("`KEEPS({ram})"));
        let text = text.replace("@EACH_RAM@", &Vec::from_iter(rams).join(" "));
        let text = text.replace("@POP_DATA@", &pins("pop.data"));
        let text =
            sizes.iter().fold(text, |text, (mark, size)| text.replace(mark, &size.to_string()));

        let (binds, statement) = (format!("{name}{PORT_BINDS}"), format!("{name}_proof.sv"));
        let mut files = export.sources(id);
        if self.binds_ports {
            files.extend(export.files().iter().map(|it| it.name.clone()).find(|it| *it == binds));
        }
        files.extend([MONITORS.into(), statement.clone()]);
        let job = include_str!("job.sby.in").replace("@METHOD@", self.method);
        let job = job.replace("@SOURCES@", &files.join(" ")).replace("@FILES@", &files.join("\n"));
        export.add(statement, ("// ", ""), &text);
        export.add(format!("{name}.sby"), ("# ", ""), &job);
        name
    }
}
