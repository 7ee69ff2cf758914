//! One module's text.

use std::collections::{BTreeMap, HashSet};
use std::slice;

use super::expression::Printer;
use super::names::{Pin, pins, short_type};
use super::nets::{Nets, is_later_item};
use super::ram::{Wrapper, entry_width};
use super::state::Statement;
use super::text::{Text, number, range, source_path};
use super::{Prefix, Spelling, Verilog};
use crate::netlist::{Memory, Module, NodeId, Op, Register};

pub(super) fn write(nets: Nets, done: &Verilog) -> (Spelling, String) {
    let module = nets.module;
    let mut body = Writer::new(nets);
    body.declarations();
    body.assignments();
    body.instances(done);
    body.registers();
    body.initial_values();
    (0..module.memories.len()).for_each(|index| body.memory(index, &done.prefix));
    body.assertions();
    body.finish()
}

fn header(text: &mut Text, module: &Module, spelling: &Spelling) {
    text.line(&format!("module {} (", spelling.name));
    text.depth = 1;
    let (pins, mut said) = (pins(module), HashSet::new());
    let mut interfaces: Vec<_> = module.interfaces.iter().collect();
    for (index, pin @ Pin { port, leaf, .. }) in pins.iter().enumerate() {
        let holds = |(path, _): &mut &(String, _)| port.name.starts_with(&format!("{path}."));
        for (path, doc) in interfaces.extract_if(.., holds) {
            if index > 0 {
                text.gap();
            }
            text.comment(if is_later_item(path) { "" } else { doc });
        }
        // Streams and payloads repeat, and their comments need not.
        for doc in [if leaf.offset == 0 { port.doc } else { "" }, leaf.doc] {
            text.comment(if said.insert(doc) { doc } else { "" });
        }
        let direction = if pin.is_input { "input " } else { "output" };
        let (bits, name) =
            (range(leaf.shape.width()), pin.pick(&spelling.inputs, &spelling.outputs));
        let comma = if index + 1 < pins.len() { "," } else { "" };
        text.line(&format!("{direction} wire {bits:8}{name}{comma}"));
    }
    text.depth = 0;
    text.line(");");
    text.gap();
}

pub(super) struct Writer<'a> {
    pub module: &'a Module,
    pub printer: Printer<'a>,
    pub text: Text,
}

/// The flops of a crossing block's synchronisers, which tools must place side by side.
fn synchronisers(module: &Module) -> HashSet<NodeId> {
    let free_running =
        |r: &&Register| module.crossing && matches!(module[r.enable].op, Op::Const(_));
    let pair = |second: &Register| {
        let Op::Register(first) = module[second.next].op else { return None };
        let first = Some(&module.registers[first]).filter(free_running)?;
        (first.clock == second.clock).then_some([first.q, second.q])
    };
    module.registers.iter().filter(free_running).filter_map(pair).flatten().collect()
}

impl<'a> Writer<'a> {
    pub fn new(nets: Nets<'a>) -> Self {
        let (module, printer) = (nets.module, Printer { nets, codes: BTreeMap::new() });
        Self { module, printer, text: Text { depth: 1, ..Text::default() } }
    }

    /// The whole module, around what has been written.
    pub fn finish(self) -> (Spelling, String) {
        let Self { module, printer: Printer { nets, codes }, text: body } = self;
        let mut text = Text::default();
        let source = source_path(module.file);
        text.comment(&format!("Source: `{}` in {source}", short_type(module.full_name)));
        if !module.doc.is_empty() {
            text.comment(&format!("\n{}", module.doc));
        }
        text.gap();
        text.line("`default_nettype none");
        text.gap();
        header(&mut text, module, &nets.spelling);
        text.depth = 1;
        for (&(_, code, _, width), name) in &codes {
            text.line(&format!(
                "localparam [{}:0] {name} = {};",
                width - 1,
                number(&[code], width)
            ));
        }
        text.gap();
        text.written += body.written.trim_end();
        text.written += "\n\nendmodule\n\n`default_nettype wire\n";
        (nets.spelling, text.written)
    }

    fn net(&self, id: NodeId) -> String {
        self.printer
            .nets
            .net(id)
            .expect("state, clocks and instances' outputs have nets")
            .to_owned()
    }

    fn declarations(&mut self) {
        let module = self.module;
        let synchronisers = synchronisers(module);
        for cell in module.registers.chunk_by(|a, b| a.cell == b.cell) {
            self.text.comment(if is_later_item(&cell[0].cell) { "" } else { cell[0].doc });
            for &Register { q, .. } in cell {
                let mark =
                    if synchronisers.contains(&q) { "(* ASYNC_REG = \"TRUE\" *) " } else { "" };
                self.text.line(&format!("{mark}reg {}{};", range(module[q].width), self.net(q)));
            }
        }
        for (memory, (_, data)) in module.memories.iter().zip(&self.printer.nets.spelling.memories)
        {
            let kind = if memory.write.is_some() { "wire" } else { "reg" };
            self.text.line(&format!("{kind} {}{data};", range(entry_width(module, memory))));
        }
        self.text.gap();
        for &id in module.instances.iter().flat_map(|instance| &instance.outputs) {
            if !self.printer.nets.on_pins.contains(&id) {
                self.text.line(&format!("wire {}{};", range(module[id].width), self.net(id)));
            }
        }
        self.text.gap();
    }

    /// The nets that only assertions need, or all others.
    pub fn wires(&mut self, for_assertions: bool) {
        let module = self.module;
        for (index, node) in module.nodes.iter().enumerate() {
            let id = NodeId(index as u32);
            let driven = match node.op {
                Op::Input(_) | Op::Register(_) | Op::Output { .. } => true,
                // A checker has its module's nodes, and none of its memories.
                Op::ReadData { memory, .. } => {
                    module.memories.get(memory).is_none_or(|it| it.read_data.len() == 1)
                }
                _ => false,
            };
            let is_here = self.printer.nets.for_assertions[index] == for_assertions;
            if driven || !is_here || self.printer.nets.net(id).is_none() {
                continue;
            }
            let start = match self.printer.nets.on_pins.contains(&id) {
                true => "assign ".to_owned(),
                false => format!("wire {}", range(node.width)),
            };
            self.text.comment(self.printer.nets.docs.get(&id).unwrap_or(&""));
            let value = self.printer.definition(id);
            self.text.line(&format!("{start}{} = {value};", self.net(id)));
        }
    }

    fn assignments(&mut self) {
        let module = self.module;
        self.wires(false);
        for pin in pins(module).iter().filter(|pin| !pin.is_input) {
            let value = self.printer.value(module.outputs[pin.index], Some(pin.leaf.shape));
            let name = &self.printer.nets.spelling.outputs[pin.index];
            if value != *name {
                self.text.line(&format!("assign {name} = {value};"));
            }
        }
    }

    fn instances(&mut self, done: &Verilog) {
        for (index, instance) in self.module.instances.iter().enumerate() {
            let inner = &done.modules[instance.module.index()];
            let name = &self.printer.nets.spelling.instances[index];
            self.text.gap();
            self.text.comment(if is_later_item(&instance.name) { "" } else { instance.doc });
            self.text.line(&format!("{} {name} (", inner.name));
            self.text.depth += 1;
            let pins = pins(&done.netlist[instance.module]);
            for (index, pin) in pins.iter().enumerate() {
                let id = *pin.pick(&instance.inputs, &instance.outputs);
                let value = self.printer.value(id, Some(pin.leaf.shape));
                let comma = if index + 1 < pins.len() { "," } else { "" };
                self.text
                    .line(&format!(".{}({value}){comma}", pin.pick(&inner.inputs, &inner.outputs)));
            }
            self.text.depth -= 1;
            self.text.line(");");
        }
    }

    pub fn always(&mut self, clock: NodeId, body: impl FnOnce(&mut Self)) {
        self.text.gap();
        self.text.line(&format!("always @(posedge {}) begin", self.net(clock)));
        self.indented(body);
        self.text.line("end");
    }

    pub fn indented(&mut self, body: impl FnOnce(&mut Self)) {
        self.text.depth += 1;
        body(self);
        self.text.depth -= 1;
    }

    fn registers(&mut self) {
        for process in std::mem::take(&mut self.printer.nets.processes) {
            self.always(process.registers[0].clock.level, |this| this.statements(&process.body));
        }
    }

    /// A four-state simulator would spread `x` from a register that has no reset, even where its value
    /// cannot matter. So there it starts as it does in the engines.
    fn initial_values(&mut self) {
        let module = self.module;
        let mut without_reset = module.registers.iter().filter(|it| it.reset.is_none()).peekable();
        if without_reset.peek().is_none() {
            return;
        }
        self.text.gap();
        self.text.directive("`ifndef SYNTHESIS");
        self.text.line("initial begin");
        self.indented(|this| {
            for &Register { q, .. } in without_reset {
                this.text.line(&format!("{} = {};", this.net(q), number(&[0], module[q].width)));
            }
        });
        self.text.line("end");
        self.text.directive("`endif");
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                &Statement::Load(q, value) => {
                    let value = self.printer.value(value, self.printer.nets.enums.get(&q).copied());
                    self.text.line(&format!("{} <= {value};", self.net(q)));
                }
                Statement::If(condition, then, otherwise) => {
                    self.choice("if", *condition, then, otherwise);
                    self.text.line("end");
                }
            }
        }
    }

    fn choice(
        &mut self,
        start: &str,
        condition: NodeId,
        then: &[Statement],
        otherwise: &[Statement],
    ) {
        let ((first, then), otherwise) = match then {
            [] => (((condition, false), otherwise), then),
            _ => (((condition, true), then), otherwise),
        };
        // An `if` whose only statement is another, with no `else` in either, is one `if`.
        let (mut conditions, mut then) = (vec![first], then);
        while let ([Statement::If(inner, yes, no)], []) = (then, otherwise)
            && (yes.is_empty() || no.is_empty())
        {
            conditions.push((*inner, no.is_empty()));
            then = if no.is_empty() { yes } else { no };
        }
        let condition = self.printer.conjunction(&conditions);
        self.text.line(&format!("{start} ({condition}) begin"));
        self.indented(|this| this.statements(then));
        match otherwise {
            [] => {}
            [Statement::If(condition, then, otherwise)] => {
                self.choice("end else if", *condition, then, otherwise);
            }
            _ => {
                self.text.line("end else begin");
                self.indented(|this| this.statements(otherwise));
            }
        }
    }

    fn memory(&mut self, index: usize, prefix: &Prefix) {
        let memory = &self.module.memories[index];
        let (instance, data) = self.printer.nets.spelling.memories[index].clone();
        self.text.gap();
        self.text.comment(if is_later_item(&memory.name) { "" } else { memory.doc });
        let (Some(port), Some(wrapper)) = (&memory.write, Wrapper::of(memory)) else {
            return self.rom(memory, &data);
        };
        let (width, address_bits) = (entry_width(self.module, memory), memory.depth.ilog2());
        let shape = format!("#(.WIDTH({width}), .ADDRESS_BITS({address_bits}))");
        self.text.line(&format!("{} {shape} {instance} (", wrapper.name(prefix)));
        self.indented(|this| {
            let clocks = [port.clock.level, memory.read_clock.level];
            let clocks =
                wrapper.clocks().iter().zip(&clocks).map(|(&pin, id)| (pin, slice::from_ref(id)));
            let others = [
                ("write", slice::from_ref(&port.enable)),
                ("write_address", slice::from_ref(&port.address)),
                ("write_data", &port.data),
                ("read", slice::from_ref(&memory.read)),
                ("read_address", slice::from_ref(&memory.read_address)),
            ];
            for (pin, parts) in clocks.chain(others) {
                let value = this.printer.packed(parts);
                this.text.line(&format!(".{pin}({value}),"));
            }
            this.text.line(&format!(".read_data({data})"));
        });
        self.text.line(");");
    }

    /// A clocked `case`, which synthesis tools take for block RAM.
    fn rom(&mut self, memory: &Memory, data: &str) {
        let (width, address_bits) = (entry_width(self.module, memory), memory.depth.ilog2());
        // Icarus works out a sum here in more bits than its operands have. Braces hold it to their width.
        let address = self.printer.value(memory.read_address, None);
        let is_plain = address.chars().all(|c| c.is_ascii_alphanumeric() || "_'[:]".contains(c));
        let address = if is_plain { address } else { format!("{{{address}}}") };
        let enable = match self.module[memory.read].op == Op::Const(vec![1]) {
            true => String::new(),
            false => format!("if ({}) ", self.printer.value(memory.read, None)),
        };
        self.text.line(&format!("always @(posedge {}) begin", self.net(memory.read_clock.level)));
        self.indented(|this| {
            this.text.line(&format!("{enable}case ({address})"));
            this.indented(|this| {
                for (at, entry) in memory.contents.iter().enumerate() {
                    this.text.line(&format!(
                        "{address_bits}'d{at}: {data} <= {};",
                        number(entry, width)
                    ));
                }
            });
            this.text.line("endcase");
        });
        self.text.line("end");
    }
}
