//! Timing constraints, in SDC.

use std::collections::{BTreeMap, BTreeSet};

use super::Verilog;
use crate::check::{Origin, Report};

pub(super) fn write(verilog: &Verilog, report: &Report, megahertz: &dyn Fn(&str) -> f64) -> String {
    let (top, spelling) = verilog.top();
    let port = |pin: usize| {
        let bits = if top[top.inputs[pin]].width > 1 { "[*]" } else { "" };
        format!("[get_ports {{{}{bits}}}]", spelling.inputs[pin])
    };
    let period = |domain: &str| 1000.0 / megahertz(domain);
    let mut clocks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    report
        .clock_pins
        .iter()
        .for_each(|&(domain, pin)| clocks.entry(domain).or_default().push(port(pin)));

    let mut lines =
        vec!["# Times are in nanoseconds. Delays at the pins depend on what is outside.".into()];
    lines.push(String::new());
    for (domain, ports) in clocks {
        let ports = if let [only] = &ports[..] {
            only.clone()
        } else {
            format!("[list {}]", ports.join(" "))
        };
        lines.push(format!("create_clock -name {domain} -period {:.3} {ports}", period(domain)));
    }
    let paths: BTreeSet<_> =
        report.crossings.iter().map(|crossing| (crossing.from, crossing.to)).collect();
    if !paths.is_empty() {
        lines.push(format!("\n{CROSSINGS}"));
    }
    let mut pins = BTreeSet::new();
    for (origin, to) in paths {
        match origin {
            Origin::Domain(from) => {
                let between = format!("-from [get_clocks {from}] -to [get_clocks {to}]");
                lines.push(format!("set_max_delay {:.3} {between}", period(from).min(period(to))));
                lines.push(format!("set_false_path -hold {between}"));
            }
            Origin::Pin(pin) if report.input_domains[pin].is_none() => _ = pins.insert(pin),
            Origin::Pin(pin) if report.input_domains[pin] != Some(to) => {
                lines.push(format!("set_false_path -from {} -to [get_clocks {to}]", port(pin)));
            }
            Origin::Pin(_) => {}
        }
    }
    lines.extend(pins.into_iter().map(|pin| format!("set_false_path -from {}", port(pin))));
    lines.join("\n") + "\n"
}

const CROSSINGS: &str = "\
# The clocks are unrelated. Every path between two of them ends at a two-flop synchroniser or runs
# through a dual-clock RAM. Such a path is bounded, not cut, so that the bits of a Gray pointer
# arrive less than a period apart.";
