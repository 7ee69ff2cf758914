//! Writes recorded runs as vectors, and the module that plays them.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fmt::Write;

use tesla_hw::reflect::{load_bits, store_bits};

use super::vectors::Run;
use crate::stimulus::{Pin, Role, Words};

/// A vector is a line of hexadecimal fields: a 1, each pin, and a bit for each output to check.
pub(super) struct Testbench<'a> {
    runs: &'a [Run],
    fields: Vec<Field<'a>>,
    outputs: usize,
    width: usize,
}

struct Field<'a> {
    pin: &'a Pin,
    /// The pin's name in Verilog.
    name: &'a str,
    /// Its lowest bit in a vector.
    offset: usize,
}

impl<'a> Testbench<'a> {
    /// `inputs` and `outputs` name the pins, each in the order of the ports.
    pub fn new(runs: &'a [Run], inputs: &'a [String], outputs: &'a [String]) -> Self {
        let pins = &runs[0].recording.pins;
        let padded = |bits: usize| bits.next_multiple_of(4);
        let width = 4
            + padded(outputs.len())
            + pins.iter().map(|it| padded(it.shape.width())).sum::<usize>();
        let (mut names, mut offset) = ([inputs.iter(), outputs.iter()], width - 4);
        let field = |pin: &'a Pin| {
            offset -= padded(pin.shape.width());
            let name = names[usize::from(pin.role == Role::Output)].next().map_or("", |it| it);
            Field { pin, name, offset }
        };
        Self { runs, fields: pins.iter().map(field).collect(), outputs: outputs.len(), width }
    }

    /// The text for `$readmemh`, and the number of its vectors. `unsure` has for each vector the
    /// pins that are not to be checked.
    pub fn vectors(&self, unsure: &[BTreeSet<usize>]) -> (String, usize) {
        let names: Vec<_> = self.fields.iter().map(|field| field.name).collect();
        let mut text = format!(
            "// Version 1. A line has a 1, these pins, and a bit for each output that is checked,\n\
             // the first lowest. A clock's field says whether it rises.\n// {}\n",
            names.join(" ")
        );
        let mut count = 0;
        for Run { source, recording } in self.runs {
            text += &format!("// From {source}.\n");
            // Outputs mean nothing until a reset has come and gone.
            let mut was_reset = false;
            let Ok(()) = recording.replay(|pins, rising| {
                let in_reset = self.fields.iter().zip(pins).any(|(it, value)| it.resets(value));
                was_reset |= in_reset;
                let rising = recording.domains.iter().zip(rising).filter(|it| *it.1).map(|it| it.0);
                let is_checked = |pin| was_reset && !in_reset && !unsure[count].contains(&pin);
                text += &self.line(pins, &rising.collect::<Vec<_>>(), is_checked);
                count += 1;
                Ok::<(), Infallible>(())
            });
        }
        (text, count)
    }

    fn line(
        &self,
        pins: &[Option<Words>],
        rising: &[&String],
        is_checked: impl Fn(usize) -> bool,
    ) -> String {
        let (mut checked, mut output) = (vec![0; self.outputs.div_ceil(64)], 0);
        let mut text = String::from("1");
        for (index, (Field { pin, .. }, value)) in self.fields.iter().zip(pins).enumerate() {
            match &pin.role {
                Role::Clock(domain) => hex(&mut text, &[rising.contains(&domain).into()], 1),
                _ => hex(&mut text, value.as_deref().unwrap_or_default(), pin.shape.width()),
            }
            if pin.role == Role::Output {
                store_bits(&mut checked, output, 1, (value.is_some() && is_checked(index)).into());
                output += 1;
            }
        }
        hex(&mut text, &checked, self.outputs);
        text + "\n"
    }

    /// The testbench's source.
    pub fn module(&self, top: &str, vectors: usize) -> String {
        let (mut pins, mut checks) = (String::new(), vec![]);
        for &Field { pin, name, offset } in &self.fields {
            let width = pin.shape.width();
            let range = if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) };
            let bits = format!("tb_vector[{offset} +: {width}]");
            pins += &match pin.role {
                Role::Clock(_) => format!("  wire {name} = tb_rise & {bits};\n"),
                Role::Input => format!("  wire {range}{name} = {bits};\n"),
                Role::Output => format!("  wire {range}{name};\n"),
            };
            if pin.role == Role::Output {
                checks.push(format!(
                    "      if (tb_vector[{}] && {name} !== {bits}) begin\n        \
                     $display(\"vector %0d: {name} is %h, not %h\", tb_row, {name}, {bits});\n        \
                     tb_errors = tb_errors + 1;\n      end",
                    checks.len()
                ));
            }
        }
        let connections: Vec<_> =
            self.fields.iter().map(|it| format!("    .{0}({0})", it.name)).collect();
        include_str!("bench.v.in")
            .replace("@TOP@", top)
            .replace("@VECTORS@", &vectors.to_string())
            .replace("@HIGH@", &(self.width - 1).to_string())
            .replace("@PINS@", &pins)
            .replace("@CONNECTIONS@", &connections.join(",\n"))
            .replace("@CHECKS@", &checks.join("\n"))
    }
}

impl Field<'_> {
    /// Whether the pin is a reset that `value` asserts.
    fn resets(&self, value: &Option<Words>) -> bool {
        let (name, low) = (&self.pin.name, value.as_deref() == Some(&[0]));
        self.pin.role == Role::Input
            && (name == "rst_n" && low || name.ends_with("clock.reset") && !low)
    }
}

fn hex(text: &mut String, words: &[u64], width: usize) {
    text.push('_');
    for digit in (0..width.div_ceil(4)).rev() {
        // Writing to a string cannot fail.
        let _ = write!(text, "{:x}", load_bits(words, 4 * digit, 4));
    }
}
