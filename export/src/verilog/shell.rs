//! A module around the top, for what is no logic: a vendor's primitive, such as a PLL.
//!
//! To the top, what the primitive makes are input pins like any other. So the netlist, the checks and
//! the engines need know nothing of it.

use super::names::pins;
use super::text::{Text, range};
use super::{FILE_LIST, Verilog};

/// The name of the top's instance in its shell.
pub const SHELL_INSTANCE: &str = "u_board";

/// One use of a vendor's cell. Values are in Verilog, and each net has one bit.
pub struct Primitive {
    /// The cell's name.
    pub cell: &'static str,
    /// The name of this use.
    pub instance: &'static str,
    /// The comment above it.
    pub doc: String,
    /// Its attributes, each with a value.
    pub attributes: Vec<(&'static str, &'static str)>,
    /// Its parameters, each with a value.
    pub parameters: Vec<(String, String)>,
    /// Its inputs that are pins of the shell, each with that pin.
    pub from_pins: Vec<(&'static str, &'static str)>,
    /// Its other inputs, each with a constant or one of its outputs' nets.
    pub inputs: Vec<(&'static str, &'static str)>,
    /// Its outputs, each with a net. One that is named like an input of the top drives that.
    pub outputs: Vec<(&'static str, &'static str)>,
}

impl Verilog<'_> {
    /// Adds the module `<top>_shell`, and gives that name. It holds the top and `primitive`, and has
    /// the pins that they do not share.
    pub fn add_shell(&mut self, primitive: &Primitive) -> String {
        let (top, spelling) = self.top();
        let name = format!("{}_shell", spelling.name);
        let pins = pins(top);
        let names = pins.iter().map(|pin| pin.pick(&spelling.inputs, &spelling.outputs).as_str());
        let is_inner = |name: &str| primitive.outputs.iter().any(|&(_, net)| net == name);
        let outer = pins.iter().zip(names.clone()).filter(|(_, name)| !is_inner(name));
        let ports = outer.map(|(pin, name)| {
            let direction = if pin.is_input { "input " } else { "output" };
            format!("{direction} wire {}{name}", range(pin.leaf.shape.width()))
        });
        let own_ports = primitive.from_pins.iter().map(|(_, pin)| format!("input  wire {pin}"));

        let mut text = Text::default();
        text.line("`default_nettype none");
        text.gap();
        list(&mut text, &format!("module {name} ("), own_ports.chain(ports), ");");
        text.gap();
        text.depth = 1;
        primitive.write(&mut text);
        text.gap();
        let start = format!("{} {SHELL_INSTANCE} (", spelling.name);
        list(&mut text, &start, names.map(|name| format!(".{name}({name})")), ");");
        text.written += "\nendmodule\n\n`default_nettype wire\n";

        self.add(format!("{name}.v"), ("// ", ""), &text.written);
        let lists = self.files.iter_mut().filter(|file| file.name == FILE_LIST);
        lists.for_each(|list| list.text += &format!("{name}.v\n"));
        name
    }
}

impl Primitive {
    fn write(&self, text: &mut Text) {
        self.outputs.iter().for_each(|(_, net)| text.line(&format!("wire {net};")));
        text.gap();
        text.comment(&self.doc);
        for (name, value) in &self.attributes {
            text.line(&format!("(* {name} = \"{value}\" *)"));
        }
        let parameters = self.parameters.iter().map(|(name, value)| format!(".{name}({value})"));
        list(text, &format!("{} #(", self.cell), parameters, "");
        let ports = self.from_pins.iter().chain(&self.inputs).chain(&self.outputs);
        let ports = ports.map(|(port, net)| format!(".{port}({net})"));
        list(text, &format!(") {} (", self.instance), ports, ");");
    }
}

/// Items on a line each, with commas between them.
fn list(text: &mut Text, start: &str, items: impl Iterator<Item = String>, end: &str) {
    text.line(start);
    text.depth += 1;
    let mut items = items.peekable();
    while let Some(item) = items.next() {
        text.line(&if items.peek().is_some() { item + "," } else { item });
    }
    text.depth -= 1;
    text.line(end);
}
