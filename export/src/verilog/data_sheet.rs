//! A page of Markdown for whoever instantiates the top module.

use std::collections::{BTreeMap, BTreeSet};

use tesla_hdl::reflect::Shape;

use super::Verilog;
use super::names::{Pin, pins};
use super::nets::is_later_item;
use super::ram::{Wrapper, entry_width};
use super::text::select;
use crate::check::Report;
use crate::netlist::Module;

pub(super) fn write(verilog: &Verilog, report: &Report) -> String {
    let (top, spelling) = verilog.top();
    let pins = pins(top);
    let name = |pin: &Pin| pin.pick(&spelling.inputs, &spelling.outputs).clone();
    let mut parts = vec![format!("# `{}`", spelling.name), escape(top.doc)];

    parts.extend(capacity(top));
    parts.push("## Latency".into());
    parts.extend(latencies(report));

    parts.push("## Clocks and reset".into());
    let clocks = report.clock_pins.iter().map(|&(domain, pin)| {
        format!(
            "- `{}` is the {domain} clock. State changes on its rising edge.",
            spelling.inputs[pin]
        )
    });
    let is_reset = |pin: &&Pin| {
        pin.is_input && matches!(*pin.port.shape, Shape::Clock(_)) && pin.leaf.offset == 1
    };
    let resets = pins.iter().filter(is_reset).map(|pin| format!("- `{}` {RESET}", name(pin)));
    let mut list: Vec<_> = clocks.chain(resets).collect();
    list.extend(sentences(top, &["reset", "rst_n"]).map(|rule| format!("- {rule}")));
    if report.size.ram_bits + report.size.rom_bits > 0 {
        list.push(
            "- Memories and their read registers are not reset, and need no initial value.".into(),
        );
    }
    parts.push(if list.is_empty() {
        "None: the block is combinational.".into()
    } else {
        list.join("\n")
    });

    parts.push("## Ports".into());
    parts.push(
        "Each field of a payload is a pin. *Payload bits* is its place in the packed value.".into(),
    );
    let interfaces =
        top.interfaces.iter().filter(|(path, doc)| !doc.is_empty() && !is_later_item(path));
    parts.push(
        interfaces
            .map(|(path, doc)| format!("- `{path}`: {}", cell(doc)))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    if pins.iter().any(|pin| pin.port.name.ends_with(".ready")) {
        parts.push(HANDSHAKE.into());
    }
    let rows = pins.iter().map(|pin| row(pin, &name(pin), report));
    parts.push(table("Pin | Direction | Bits | Clock | Signal | Payload bits | Meaning", rows));

    let enums: BTreeSet<_> = (pins.iter())
        .filter_map(|pin| match pin.leaf.shape {
            Shape::Enum { name, variants, .. } => Some((*name, variants)),
            _ => None,
        })
        .collect();
    if !enums.is_empty() {
        parts.push("## Codes".into());
        let rows = enums.into_iter().map(|(name, variants)| {
            let codes: Vec<_> =
                variants.iter().map(|(name, code)| format!("{code} `{name}`")).collect();
            format!("`{name}` | {}", codes.join(", "))
        });
        parts.push(table("Type | Codes", rows));
    }
    parts.extend(rams(verilog));
    parts.retain(|part| !part.is_empty());
    format!("\n{}\n", parts.join("\n\n"))
}

/// The room of a queue, whose doc comment is the same for every depth.
fn capacity(top: &Module) -> Option<String> {
    let depth = top.memories.first().filter(|_| matches!(top.name, "Fifo" | "CrossingFifo"))?.depth;
    Some(format!("It holds {} payloads: one on `pop`, and {depth} behind that.", depth + 1))
}

fn latencies(report: &Report) -> Vec<String> {
    if report.latencies.is_empty() {
        return vec!["No output depends on an input.".into()];
    }
    let rows = report.latencies.chunk_by(|a, b| a.from == b.from).map(|from_one| {
        let mut outputs = BTreeMap::<usize, Vec<String>>::new();
        from_one
            .iter()
            .for_each(|it| outputs.entry(it.edges).or_default().push(format!("`{}`", it.to)));
        let groups: Vec<_> =
            outputs.iter().map(|(edges, to)| format!("**{edges}** to {}", to.join(", "))).collect();
        format!("`{}` | {}", from_one[0].from, groups.join("; "))
    });
    vec![LATENCY.into(), table("From | Clock edges", rows)]
}

const LATENCY: &str = "These are the fewest clock edges after which an input can show in an output, counted \
    along the shortest way through the netlist. A stream's `ready` is left out, and a list of ports is \
    named by its first. Stalls, misses and work of several steps add to them.";

fn rams(verilog: &Verilog) -> Vec<String> {
    let (netlist, mut rows) = (verilog.netlist, vec![]);
    for ((module, spelling), count) in
        netlist.modules().iter().zip(&verilog.modules).zip(netlist.instance_counts())
    {
        for (memory, (instance, _)) in module.memories.iter().zip(&spelling.memories) {
            let (name, depth, width) = (&spelling.name, memory.depth, entry_width(module, memory));
            rows.extend(Wrapper::of(memory).map(|wrapper| {
                let (kind, rule) = (wrapper.name(&verilog.prefix), wrapper.read_during_write());
                format!("`{name}` | `{instance}` | `{kind}` | {depth} | {width} | {count} | {rule}")
            }));
        }
    }
    if rows.is_empty() {
        return vec![];
    }
    let head = "In module | Instance | Of | Entries | Bits | Copies | A read during a write gives";
    vec!["## RAMs".into(), RAMS.into(), table(head, rows.into_iter())]
}

const RAMS: &str = "Each has one write port and one read port. Its data follow a read by one clock, and \
    hold until the next read. *Copies* counts the instances of its module in the design.";

const RESET: &str =
    "is a synchronous reset, active high. Hold it over a rising edge of its clock before use.";

const HANDSHAKE: &str = "On a stream, a payload moves at a rising edge at which `valid` and `ready` \
    are both high. `valid` never waits for `ready`, and stays high, with `data` still, until the \
    payload has moved.";

/// The sentences of the doc comment that have one of the words.
fn sentences(top: &Module, words: &[&str]) -> Option<String> {
    let doc = cell(top.doc);
    let wanted = |sentence: &&str| words.iter().any(|word| sentence.to_lowercase().contains(word));
    let found: String = doc.split_inclusive(". ").filter(wanted).collect();
    (!found.is_empty()).then(|| found.trim_end().to_owned())
}

fn row(pin: &Pin, name: &str, report: &Report) -> String {
    let Pin { port, leaf, .. } = pin;
    let direction = if pin.is_input { "in" } else { "out" };
    let clock = report.clock_pins.iter().find(|clock| pin.is_input && clock.1 == pin.index);
    let domain = clock.map(|c| c.0).or(*pin.pick(&report.input_domains, &report.output_domains));
    let (domain, width) = (domain.unwrap_or(""), leaf.shape.width());
    let packed = matches!(*port.shape, Shape::Struct { .. } | Shape::Array { .. });
    let place = if packed { select(leaf.offset, width) } else { String::new() };
    let mut meaning = cell(if leaf.doc.is_empty() { port.doc } else { leaf.doc });
    if matches!(*port.shape, Shape::Clock(_)) && leaf.offset == 1 {
        meaning = "That clock's reset.".into();
    }
    if let Shape::Enum { name, .. } = leaf.shape {
        meaning += &format!(" A code of `{name}`.");
    }
    let signal = format!("`{}{}`", port.name, leaf.path);
    format!("`{name}` | {direction} | {width} | {domain} | {signal} | {place} | {}", meaning.trim())
}

fn table(head: &str, rows: impl Iterator<Item = String>) -> String {
    let rule = vec!["---"; head.split('|').count()].join(" | ");
    let lines: Vec<_> =
        [head.to_owned(), rule].into_iter().chain(rows).map(|row| format!("| {row} |")).collect();
    lines.join("\n")
}

/// A doc comment is Markdown already, but must not bring in HTML.
fn escape(doc: &str) -> String {
    let outside_code = |(index, span): (usize, &str)| match index % 2 {
        0 => span.replace('<', "&lt;"),
        _ => span.to_owned(),
    };
    doc.split('`').enumerate().map(outside_code).collect::<Vec<_>>().join("`")
}

/// A doc comment on one line of a table.
fn cell(doc: &str) -> String {
    escape(doc).split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}
