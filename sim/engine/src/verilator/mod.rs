//! The engine that runs the exported Verilog, compiled by Verilator.
//!
//! A net that can be read from outside cannot be optimised away. So the build waits for the first
//! read or edge, and keeps only the internal signals that were looked up by then.

mod batches;
mod cache;
mod library;
mod toolchain;
mod tuning;
mod user;

use std::collections::BTreeSet;
use std::sync::Arc;

use tesla_export::netlist::{ModuleId, Netlist, NodeId, SignalKind};
use tesla_export::verilog::{FAILURE, Options, UserVerilog, Verilog, assertion_message};
use tesla_hdl::reflect::{Part, Shape, load_bits, store_bits};

use super::names::push_step;
use super::{Backend, ClockPins, Domains, EngineError, Finding, Place};
use cache::Cache;
use library::Model;
use toolchain::{Sources, Toolchain};
pub use tuning::VerilatorBuild;
pub use user::check_user_verilog;

/// A design with at most this many signals keeps them all, so that a test may look up any at any time.
const SMALL_DESIGN: usize = 2000;

pub(super) struct Verilator {
    netlist: Netlist,
    user: Option<Arc<UserVerilog>>,
    toolchain: Toolchain,
    cache: Cache,
    build: VerilatorBuild,
    clock_pins: Vec<(String, Domains)>,
    watched: Vec<Watched>,
    running: Option<Running>,
    /// That of a random state, which the model is yet to get.
    seed: Option<u64>,
    /// What was written before there was a model.
    early_writes: Vec<(usize, Vec<u64>)>,
}

struct Watched {
    name: String,
    is_port: bool,
    /// It may depend on a clock's level.
    sees_clock: bool,
    /// The model's variable and the width of each leaf.
    leaves: Vec<(usize, usize)>,
}

struct Running {
    model: Model,
    spellings: Vec<Spelling>,
    top_name: String,
    clocks: Vec<(usize, Domains)>,
    inputs_changed: bool,
    /// The clocks that the model last saw high. They are low again by its next evaluation.
    high: Domains,
    /// What the design has printed since the findings were last taken.
    printed: String,
}

/// A module's names in Verilog.
struct Spelling {
    module: String,
    instances: Vec<String>,
    inputs: Vec<String>,
    outputs: Vec<String>,
    /// The nets that can be read.
    public: Vec<Option<String>>,
}

impl Verilator {
    pub(super) fn new(
        netlist: Netlist,
        pins: &ClockPins,
        threads: usize,
        user: Option<Arc<UserVerilog>>,
    ) -> Result<Self, EngineError> {
        user.iter().try_for_each(|user| check_user_verilog(user, &netlist))?;
        Ok(Self {
            netlist,
            user,
            toolchain: Toolchain::find(threads)?,
            cache: Cache::open()?,
            build: VerilatorBuild::default(),
            clock_pins: pins.clocks.clone(),
            watched: vec![],
            running: None,
            seed: None,
            early_writes: vec![],
        })
    }

    /// The nodes that have to stay readable.
    fn public_nodes(&self) -> BTreeSet<(ModuleId, NodeId)> {
        let netlist = &self.netlist;
        let sizes = netlist.modules().iter().zip(netlist.instance_counts());
        let mut nodes = BTreeSet::new();
        if sizes.map(|(module, count)| module.signals.len() * count).sum::<usize>() <= SMALL_DESIGN
        {
            for id in module_ids(netlist) {
                let leaves = netlist[id].signals.iter().flat_map(|signal| &signal.leaves);
                nodes.extend(leaves.map(|&node| (id, node)));
            }
        }
        let internal = self.watched.iter().filter(|watched| !watched.is_port);
        for (way, signal) in internal.filter_map(|watched| netlist.find(&watched.name)) {
            let id = way.iter().fold(netlist.top_id(), |id, &i| netlist[id].instances[i].module);
            nodes.extend(signal.leaves.iter().map(|&node| (id, node)));
        }
        nodes
    }

    fn start(&mut self) -> Result<Running, EngineError> {
        let public = self.public_nodes();
        let probes = !public.is_empty();
        let (verilog, mut sources) = match &self.user {
            Some(user) => {
                let design = user.substitute(&self.netlist, probes);
                let sources = user::sources(&design, design.verilog.top_name());
                (design.verilog, sources)
            }
            None => {
                let verilog =
                    Verilog::new(&self.netlist, &Options { probes, ..Options::default() });
                let modules = verilog.files().iter().filter(|file| file.name.ends_with(".v"));
                let files = modules.map(|file| (file.name.clone(), file.text.clone())).collect();
                let sources =
                    Sources { top: verilog.top_name().into(), files, ..Sources::default() };
                (verilog, sources)
            }
        };
        let spell = |id: ModuleId| Spelling {
            module: verilog.module_name(id).into(),
            instances: verilog.instance_names(id).to_vec(),
            inputs: verilog.input_pins(id).to_vec(),
            outputs: verilog.output_pins(id).to_vec(),
            public: vec![None; self.netlist[id].nodes.len()],
        };
        let mut spellings: Vec<_> = module_ids(&self.netlist).into_iter().map(spell).collect();
        let mut configuration = String::from("`verilator_config\n");
        for (id, node) in public {
            let module = verilog.module_name(id);
            // Of the user's module, only the pins are sure to have our names.
            let is_users = self.user.as_ref().is_some_and(|user| user.file_of(module).is_some());
            let pin = self.netlist[id].outputs.iter().position(|&it| is_users && it == node);
            let pin = pin.map(|pin| verilog.output_pins(id)[pin].as_str());
            if let Some(net) = pin.or(verilog.net(id, node)) {
                configuration += &format!("public_flat_rd -module \"{module}\" -var \"{net}\"\n");
                spellings[id.index()].public[node.index()] = Some(net.to_owned());
            }
        }
        for module in &self.build.blocks {
            if spellings.iter().all(|it| it.module != *module) {
                return Err(EngineError::Verilator(format!("the design has no module `{module}`")));
            }
            configuration += &format!("hier_block -module \"{module}\"\n");
            sources.is_hierarchical = true;
        }
        let top = &spellings[self.netlist.top_id().index()];
        sources.ports = top.inputs.iter().chain(&top.outputs).map(|pin| cpp_name(pin)).collect();
        sources.files.insert(0, ("public.vlt".to_owned(), configuration));

        let build = || self.toolchain.library(&self.cache, &sources, self.build.training.as_ref());
        let path = self.build.instrumented.clone().map_or_else(build, Ok);
        let path = path.map_err(|error| user::blame(self.user.as_deref(), error))?;
        let model = Model::load(&path).map_err(|error| {
            EngineError::Verilator(format!("cannot load {}: {error}; delete it", path.display()))
        })?;
        let (top_name, clocks, high) = (sources.top, vec![], Domains::default());
        let mut running = Running {
            model,
            spellings,
            top_name,
            clocks,
            inputs_changed: true,
            high,
            printed: String::new(),
        };
        for (name, domain) in &self.clock_pins {
            let level = running.locate(&self.netlist, name, true)?[0].0;
            running.clocks.push((level, *domain));
        }
        // Those that nobody watches must keep their zeros when the state is scrambled.
        for pin in running.spellings[self.netlist.top_id().index()].inputs.clone() {
            running.model.find("", &cpp_name(&pin));
        }
        for watched in &mut self.watched {
            watched.leaves = running.locate(&self.netlist, &watched.name, watched.is_port)?;
        }
        for (signal, words) in self.early_writes.drain(..) {
            running.write(&self.watched[signal], &words);
        }
        Ok(running)
    }
}

impl Running {
    fn locate(
        &mut self,
        netlist: &Netlist,
        name: &str,
        is_port: bool,
    ) -> Result<Vec<(usize, usize)>, EngineError> {
        let hidden = || {
            let remedy = "look it up, or start the trace, before the first read or edge. Inside a \
                          module of your own, it needs the name that the export gave it";
            EngineError::Verilator(format!("Verilator's build does not show `{name}`: {remedy}"))
        };
        let (way, signal) = netlist.find(name).ok_or_else(hidden)?;
        let (mut id, mut scope) = (netlist.top_id(), format!("TOP.{}", self.top_name));
        for index in way {
            scope = format!("{scope}.{}", self.spellings[id.index()].instances[index]);
            id = netlist[id].instances[index].module;
        }
        let (module, spelling) = (&netlist[id], &self.spellings[id.index()]);
        let earlier = module.ports().take_while(|port| port.name != signal.name);
        let first_pin: usize =
            earlier.filter(|p| p.kind == signal.kind).map(|p| p.leaves.len()).sum();
        let is_input = signal.kind == SignalKind::Input;
        let pins = if is_input { &spelling.inputs } else { &spelling.outputs };
        let leaf = |(index, &node): (usize, &NodeId)| {
            let variable = match is_port {
                true => self.model.find("", &cpp_name(&pins[first_pin + index])),
                false => self.model.find(&scope, spelling.public[node.index()].as_ref()?),
            };
            Some((variable?, module[node].width))
        };
        signal.leaves.iter().enumerate().map(leaf).collect::<Option<_>>().ok_or_else(hidden)
    }

    fn write(&mut self, signal: &Watched, words: &[u64]) {
        let mut offset = 0;
        for &(variable, width) in &signal.leaves {
            for (bytes, at) in self.model.bytes(variable).chunks_mut(8).zip((0..).step_by(64)) {
                let word = load_bits(words, offset + at, width.saturating_sub(at).min(64));
                bytes.copy_from_slice(&word.to_le_bytes()[..bytes.len()]);
            }
            offset += width;
        }
        self.inputs_changed = true;
    }

    /// The assertion that printed a line.
    fn recognise(&self, netlist: &Netlist, line: &str) -> Option<Finding> {
        let (scope, message) = line.strip_prefix(FAILURE)?.split_once(": ")?;
        let (mut id, mut path) = (netlist.top_id(), String::new());
        // The scope starts with `TOP`. The top and each hierarchy block add their module's name.
        for name in scope.split('.').skip(1) {
            let Spelling { module, instances, .. } = &self.spellings[id.index()];
            let index = match instances.iter().position(|it| it == name) {
                None if name == module => continue,
                index => index?,
            };
            let instance = &netlist[id].instances[index];
            push_step(&mut path, &instance.name, 0);
            id = instance.module;
        }
        let assertion =
            netlist[id].assertions.iter().find(|it| assertion_message(it) == message)?;
        Some(Finding::of(assertion, &path, 0))
    }

    /// Evaluates the model with the clocks of `high` high, and the others low.
    fn eval(&mut self, high: Domains) {
        for &(variable, domain) in &self.clocks {
            self.model.bytes(variable)[0] = domain.intersects(high).into();
        }
        (self.high, self.inputs_changed) = (high, false);
        self.printed += &self.model.eval();
    }
}

impl Backend for Verilator {
    fn watch(&mut self, place: &Place) -> Result<(), EngineError> {
        let leaves = match &mut self.running {
            Some(running) => running.locate(&self.netlist, &place.name, place.is_port)?,
            None => vec![],
        };
        let sees_clock = !place.is_port || matches!(place.shape, Shape::Clock(_));
        let (name, is_port) = (place.name.clone(), place.is_port);
        self.watched.push(Watched { name, is_port, sees_clock, leaves });
        Ok(())
    }

    fn write(&mut self, _: &mut dyn Part, signal: usize, words: &[u64]) {
        match &mut self.running {
            Some(running) => running.write(&self.watched[signal], words),
            None => self.early_writes.push((signal, words.to_vec())),
        }
    }

    fn read(&mut self, _: &mut dyn Part, signal: usize, words: &mut [u64]) {
        let (Some(running), signal) = (&mut self.running, &self.watched[signal]) else { return };
        if running.inputs_changed || signal.sees_clock && running.high != Domains::default() {
            running.eval(Domains::default());
        }
        let mut offset = 0;
        for &(variable, width) in &signal.leaves {
            for (bytes, at) in running.model.bytes(variable).chunks(8).zip((0..width).step_by(64)) {
                let word = bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
                store_bits(words, offset + at, (width - at).min(64), word);
            }
            offset += width;
        }
    }

    /// The model is evaluated only when a read or an edge needs that.
    fn settle(&mut self, _: &mut dyn Part) -> Result<(), EngineError> {
        if self.running.is_none() {
            self.running = Some(self.start()?);
        }
        if let (Some(running), Some(seed)) = (&mut self.running, self.seed.take()) {
            running.model.scramble(seed);
            running.inputs_changed = true;
        }
        Ok(())
    }

    fn edge(&mut self, _: &mut dyn Part, domains: Domains) {
        let Some(running) = &mut self.running else { return };
        if running.inputs_changed || running.high.intersects(domains) {
            running.eval(Domains::default());
        }
        running.eval(domains);
    }

    fn take_findings(&mut self) -> Vec<Finding> {
        let Some(running) = &mut self.running else { return vec![] };
        let printed = std::mem::take(&mut running.printed);
        let (mut findings, mut cause) = (vec![], None);
        for line in printed.lines().filter(|line| !line.is_empty()) {
            let found = running.recognise(&self.netlist, line);
            match found.or_else(|| user::finding(self.user.as_ref()?, line, cause)) {
                Some(finding) => findings.push(finding),
                None if line.contains("%Error") || line.contains("%Fatal") => cause = Some(line),
                None => eprintln!("{line}"),
            }
        }
        findings
    }

    fn scramble(&mut self, seed: u64) -> Result<(), EngineError> {
        if self.user.is_none() {
            return Err(EngineError::OnlyFast("scramble its state"));
        }
        self.seed = Some(seed);
        Ok(())
    }
}

/// Every module's id, in order.
fn module_ids(netlist: &Netlist) -> BTreeSet<ModuleId> {
    let instances = netlist.modules().iter().flat_map(|module| &module.instances);
    instances.map(|instance| instance.module).chain([netlist.top_id()]).collect()
}

/// Verilator keeps double underscores for itself.
fn cpp_name(pin: &str) -> String {
    pin.replace("__", "___05F")
}
