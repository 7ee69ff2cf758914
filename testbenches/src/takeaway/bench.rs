//! Writes runs as vectors, and the testbenches that play them.

use tesla_export::verilog::Verilog;
use tesla_sim::vectors::{Pin, Role};

use super::runs::Run;
use super::{Score, Testbench, add_to_makefile};

/// A pin, with its name in Verilog and its lowest bit in a vector.
struct Field<'a> {
    pin: &'a Pin,
    name: String,
    offset: usize,
}

/// Adds the files for some runs, of which there is at least one.
pub(super) fn add(export: &mut Verilog, runs: &[Run], testbench: Testbench, seed: u64) {
    let (top, id) = (export.top_name().to_owned(), export.netlist().top_id());
    let (pins, outputs) = (&runs[0].vectors.layout().pins, export.output_pins(id).len());
    // A vector is a line of hexadecimal fields: a 1, each pin, and a bit for each output to check.
    let padded = |bits: usize| bits.next_multiple_of(4);
    let width = 4 + pins.iter().map(|pin| padded(pin.bits.len())).sum::<usize>() + padded(outputs);
    let (mut names, mut offset) =
        ([export.input_pins(id).iter(), export.output_pins(id).iter()], width - 4);
    let fields = pins.iter().map(|pin| {
        let Pin { role, bits, .. } = pin;
        offset -= padded(bits.len());
        let name = names[usize::from(*role == Role::Output)].next().cloned().unwrap_or_default();
        Field { pin, name, offset }
    });
    let fields: Vec<_> = fields.collect();

    export.add(
        format!("{top}_tb.v"),
        ("// ", ""),
        &module(&top, &fields, width, testbench.vectors),
    );
    export.add(format!("{top}_tb.hex"), ("// ", ""), &vectors(&fields, runs));
    export.add(format!("{top}_tb.py"), ("# ", ""), include_str!("../../cocotb/block_tb.py"));
    export.append(format!("{top}.md"), ("<!-- ", " -->"), &data_sheet(testbench, seed));
    add_to_makefile(export, &include_str!("bench.mk.in").replace("@TOP@", &top));
}

/// The text for `$readmemh`.
fn vectors(fields: &[Field], runs: &[Run]) -> String {
    let role = |field: &Field| match field.pin.role {
        Role::Clock(_) => "clock",
        Role::Output => "output",
        _ => "input",
    };
    let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
    let mut text = format!(
        "// Version 2. A line has a 1, these pins, and a bit for each output that is checked,\n\
         // the first lowest. A clock's field says whether it rises.\n// Pins: {}\n// Roles: {}\n",
        names.join(" "),
        Vec::from_iter(fields.iter().map(role)).join(" ")
    );
    for Run { source, vectors } in runs {
        text += &format!("// From {source}.\n");
        vectors.write_hex(&mut text);
    }
    text
}

fn module(top: &str, fields: &[Field], width: usize, vectors: usize) -> String {
    let (mut pins, mut checks) = (String::new(), vec![]);
    for Field { pin, name, offset } in fields {
        let width = pin.bits.len();
        let range = if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) };
        let bits = format!("tb_vector[{offset} +: {width}]");
        pins += &match pin.role {
            Role::Clock(_) => format!("  wire {name} = tb_rise & {bits};\n"),
            Role::Output => format!("  wire {range}{name};\n"),
            _ => format!("  wire {range}{name} = {bits};\n"),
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
    let connections: Vec<_> = fields.iter().map(|it| format!("    .{0}({0})", it.name)).collect();
    include_str!("bench.v.in")
        .replace("@TOP@", top)
        .replace("@VECTORS@", &vectors.to_string())
        .replace("@HIGH@", &(width - 1).to_string())
        .replace("@PINS@", &pins)
        .replace("@CONNECTIONS@", &connections.join(",\n"))
        .replace("@CHECKS@", &checks.join("\n"))
}

fn data_sheet(Testbench { vectors, score }: Testbench, seed: u64) -> String {
    let scored = |Score { caught, faults, choosers }| {
        let percent = 100.0 * caught as f64 / faults as f64;
        let rest = if caught < faults {
            " Those that are left may include faults that change nothing."
        } else {
            ""
        };
        format!(
            "They were chosen by {choosers} faults planted at random. Of {faults} other such faults they catch \
             **{caught}, or {percent:.1}%**.{rest}"
        )
    };
    let score = score.map_or("No faults were planted, so they have no score.".into(), scored);
    format!(
        "## The testbench\n\n`make` plays {vectors} vectors, from seed {seed}, and expects this design's very timing.\n{score}\n"
    )
}
