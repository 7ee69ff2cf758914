//! Verilog-2005 for people and tools: one module a file, with the names of the Rust source.
//!
//! Each leaf of a signal is a net of its own, named by its path: `m[0].axi.awaddr` is
//! `m0_axi_awaddr`, and a `Clk` port `clock` is `clock` and `reset`.

mod assertions;
mod bind;
mod constraints;
mod data_sheet;
mod expression;
mod folder;
mod module;
mod names;
mod nets;
mod ram;
mod shell;
mod state;
mod text;
mod user;

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

pub use assertions::{FAILURE, message as assertion_message};
pub use bind::PORT_BINDS;
pub use shell::{Primitive, SHELL_INSTANCE};
pub use user::{Substitution, UserVerilog};

use crate::check::Report;
use crate::netlist::{Module, ModuleId, Netlist, NodeId};
use ram::Wrapper;

/// The start of every module's name; by default `tesla_`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prefix(String);

/// Why a text is no [`Prefix`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("a prefix has at most 32 letters, digits and underscores, and does not start with a digit")]
pub struct BadPrefix;

impl Default for Prefix {
    fn default() -> Self {
        Self("tesla_".into())
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl FromStr for Prefix {
    type Err = BadPrefix;
    fn from_str(text: &str) -> Result<Self, BadPrefix> {
        let legal = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let legal = legal && text.len() <= 32 && !text.starts_with(|c: char| c.is_ascii_digit());
        legal.then(|| Self(text.into())).ok_or(BadPrefix)
    }
}

/// How to write the Verilog.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The start of every module's name.
    pub prefix: Prefix,
    /// Give every leaf of every signal a net, even if no logic needs it, so that a simulator can
    /// read it: see [`Verilog::net`]. Verilator keeps the nets that its configuration file lists as
    /// `public_flat_rd`.
    pub probes: bool,
}

/// One file of an export.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// Its name within the folder.
    pub name: String,
    /// Its contents.
    pub text: String,
}

/// A design as Verilog. The same netlist and options always give the same bytes.
pub struct Verilog<'a> {
    netlist: &'a Netlist,
    prefix: Prefix,
    modules: Vec<Spelling>,
    files: Vec<File>,
}

/// What a module and its parts are called in Verilog.
#[derive(Default)]
struct Spelling {
    name: String,
    inputs: Vec<String>,
    outputs: Vec<String>,
    instances: Vec<String>,
    /// For each memory, its instance if it is a RAM, and the net of what it has read.
    memories: Vec<(String, String)>,
    /// For each node, the net that carries it.
    nets: Vec<Option<String>>,
}

/// The list of the Verilog files, one a line, each after those that it needs.
pub const FILE_LIST: &str = "files.f";

impl<'a> Verilog<'a> {
    /// One file for each module, and [`FILE_LIST`].
    pub fn new(netlist: &'a Netlist, options: &Options) -> Self {
        let names = module_names(netlist, &options.prefix, []);
        Self::with_names(netlist, &options.prefix, names, |_| options.probes)
    }

    /// The same for modules that have their names. `probes` says which of those get probes.
    fn with_names(
        netlist: &'a Netlist,
        prefix: &Prefix,
        names: Vec<String>,
        probes: impl Fn(&str) -> bool,
    ) -> Self {
        let mut verilog = Self { netlist, prefix: prefix.clone(), modules: vec![], files: vec![] };
        for wrapper in Wrapper::in_use(netlist) {
            verilog.add(format!("{}.v", wrapper.name(prefix)), ("// ", ""), &wrapper.text(prefix));
        }
        for (module, name) in netlist.modules().iter().zip(names) {
            let has_probes = probes(&name);
            let nets = nets::Nets::plan(module, name, &verilog, has_probes);
            let (spelling, text) = module::write(nets, &verilog);
            verilog.add(format!("{}.v", spelling.name), ("// ", ""), &text);
            verilog.modules.push(spelling);
        }
        let text = verilog.files.iter().map(|file| format!("{}\n", file.name)).collect();
        verilog.files.push(File { name: FILE_LIST.into(), text });
        verilog
    }

    /// Adds `<top>.sdc`. `megahertz` gives the frequency of a clock domain.
    pub fn add_constraints(&mut self, report: &Report, megahertz: impl Fn(&str) -> f64) {
        let text = constraints::write(self, report, &megahertz);
        self.add(format!("{}.sdc", self.top_name()), ("# ", ""), &text);
    }

    /// Adds `<top>.md`: the top's latency, reset, ports, payload bits and RAMs.
    pub fn add_data_sheet(&mut self, report: &Report) {
        let text = data_sheet::write(self, report);
        self.add(format!("{}.md", self.top_name()), ("<!-- ", " -->"), &text);
    }

    /// Adds text to the end of a file. If there is none yet, makes it as [`Self::add`] does.
    pub fn append(&mut self, name: String, comment: (&str, &str), text: &str) {
        match self.files.iter_mut().find(|file| file.name == name) {
            Some(file) => file.text += &format!("\n{text}"),
            None => self.add(name, comment, text),
        }
    }

    /// Adds `<top>.svg`: the top's [block diagram](crate::diagram).
    pub fn add_diagram(&mut self) {
        let text = crate::diagram::draw(self.netlist);
        self.add(format!("{}.svg", self.top_name()), ("<!-- ", " -->"), &text);
    }

    /// Adds any file. Its first line says that it is ours, between `open` and `close`.
    pub fn add(&mut self, name: String, (open, close): (&str, &str), body: &str) {
        let text = format!("{open}{}{close}\n{body}", folder::mark(&name));
        self.files.retain(|file| file.name != name);
        self.files.push(File { name, text });
    }

    /// All the files.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The design.
    pub fn netlist(&self) -> &'a Netlist {
        self.netlist
    }

    /// The start of every module's name.
    pub fn prefix(&self) -> &Prefix {
        &self.prefix
    }

    /// The files of a module and of all below it, each after those that it needs.
    pub fn sources(&self, module: ModuleId) -> Vec<String> {
        let mut needed = HashSet::from([module]);
        let mut names = HashSet::new();
        for id in Vec::from_iter(self.netlist.module_ids()).into_iter().rev() {
            if needed.contains(&id) {
                let Module { instances, memories, .. } = &self.netlist[id];
                needed.extend(instances.iter().map(|instance| instance.module));
                names.extend(
                    memories.iter().filter_map(Wrapper::of).map(|it| it.name(&self.prefix)),
                );
                names.insert(self.module_name(id).to_owned());
            }
        }
        let is_needed =
            |name: &String| name.strip_suffix(".v").is_some_and(|it| names.contains(it));
        self.files.iter().map(|file| file.name.clone()).filter(is_needed).collect()
    }

    /// The pins of a module's port, from its lowest bits up, each with its width.
    pub fn port_pins(&self, module: ModuleId, port: &str) -> Vec<(&str, usize)> {
        let Spelling { inputs, outputs, .. } = &self.modules[module.index()];
        let pins = names::pins(&self.netlist[module]).into_iter().filter(|it| it.port.name == port);
        pins.map(|pin| (pin.pick(inputs, outputs).as_str(), pin.leaf.shape.width())).collect()
    }

    /// The name of the top module.
    pub fn top_name(&self) -> &str {
        self.module_name(self.netlist.top_id())
    }

    /// The name of a module.
    pub fn module_name(&self, module: ModuleId) -> &str {
        &self.modules[module.index()].name
    }

    /// The names of a module's input pins, in the order of [`Module::inputs`].
    pub fn input_pins(&self, module: ModuleId) -> &[String] {
        &self.modules[module.index()].inputs
    }

    /// The names of a module's output pins, in the order of [`Module::outputs`].
    pub fn output_pins(&self, module: ModuleId) -> &[String] {
        &self.modules[module.index()].outputs
    }

    /// The names of a module's instances, in the order of [`Module::instances`].
    pub fn instance_names(&self, module: ModuleId) -> &[String] {
        &self.modules[module.index()].instances
    }

    /// The port, wire or reg that carries a node. With [`Options::probes`], each of the `leaves` of
    /// each signal has one.
    pub fn net(&self, module: ModuleId, node: NodeId) -> Option<&str> {
        self.modules[module.index()].nets[node.index()].as_deref()
    }

    fn top(&self) -> (&'a Module, &Spelling) {
        (self.netlist.top(), &self.modules[self.netlist.top_id().index()])
    }
}

/// A name for each module, which is none of the RAMs' and none that is `taken`.
fn module_names(
    netlist: &Netlist,
    prefix: &Prefix,
    taken: impl IntoIterator<Item = String>,
) -> Vec<String> {
    let wrappers = Wrapper::ALL.map(|it| it.name(prefix));
    names::modules(netlist, &prefix.0, taken.into_iter().chain(wrappers).collect())
}
