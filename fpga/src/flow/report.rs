//! A run's results, as text and as JSON.

use std::fmt;

use serde::Serialize;
use serde_json::json;

use super::family::{Family, Resources, Usage};

const FORMAT: &str = "tesla-fpga";
const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    pub design: &'static str,
    pub gpu: String,
    pub set: Vec<String>,
    pub family: Family,
    pub tools: Vec<String>,
    /// None before place and route.
    pub seed: Option<u32>,
    pub resources: Resources,
    pub clocks: Vec<Clock>,
    pub simulation: Option<Simulation>,
    pub bitstream: Option<&'static str>,
}

/// One clock net, which domains of equal frequency may share.
#[derive(Serialize)]
pub struct Clock {
    pub name: String,
    pub domains: Vec<String>,
    pub wanted_mhz: f64,
    pub achieved_mhz: f64,
    /// The critical path's time on wires.
    pub routing_ns: f64,
    pub critical_path: Vec<Waypoint>,
}

#[derive(Serialize)]
pub struct Waypoint {
    /// The time since the clock's edge.
    pub ns: f64,
    pub signal: String,
}

#[derive(Serialize)]
pub struct Simulation {
    pub passed: bool,
    /// The testbench's lines.
    pub said: Vec<String>,
}

impl Clock {
    fn is_met(&self) -> bool {
        self.achieved_mhz >= self.wanted_mhz
    }
}

impl Report {
    pub fn fits(&self) -> bool {
        self.excess().is_none()
    }

    fn excess(&self) -> Option<(&'static str, Usage)> {
        self.resources.named().into_iter().find(|(_, usage)| usage.used > usage.available)
    }

    /// Why the run is a failure, if it is, and what to do about that.
    pub fn shortfall(&self) -> Option<String> {
        if self.simulation.as_ref().is_some_and(|simulation| !simulation.passed) {
            return Some("the netlist differs from the RTL: try another version of Yosys".into());
        }
        if let Some((what, Usage { used, available })) = self.excess() {
            return Some(format!(
                "the design needs {used} {what}, and the {} has {available}: start from --gpu fpga, \
                 or cut it down with --set (`tesla info --fields` lists the fields)",
                self.family.device()
            ));
        }
        let advice = |Clock { name, domains, wanted_mhz, achieved_mhz, .. }: &Clock| {
            let slower = |domain| format!(" --set {domain}_mhz={}", achieved_mhz.floor());
            format!(
                "the {name} clock reaches {achieved_mhz} MHz, not {wanted_mhz}: try another --seed, \
                 shorten its critical path, or ask for no more than{}",
                domains.iter().map(slower).collect::<String>()
            )
        };
        let late: Vec<_> = self.clocks.iter().filter(|it| !it.is_met()).map(advice).collect();
        (!late.is_empty()).then(|| late.join("\n"))
    }

    pub fn to_json(&self) -> String {
        let mut json = json!(self);
        (json["format"], json["version"]) = (FORMAT.into(), VERSION.into());
        json["device"] = self.family.device().into();
        json["passed"] = self.shortfall().is_none().into();
        format!("{json:#}\n")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (device, tools) = (self.family.device(), self.tools.join(" and "));
        let seed = self.seed.map(|seed| format!(", seed {seed}")).unwrap_or_default();
        writeln!(f, "{} of {} on the {device}, by {tools}{seed}\n", self.design, self.gpu)?;
        for (what, Usage { used, available }) in self.resources.named() {
            let share = 100.0 * used as f64 / available as f64;
            writeln!(f, "{what:12}{used:>7} of {available:>6}{share:>7.1}%")?;
        }
        for clock @ Clock { name, wanted_mhz, achieved_mhz, routing_ns, .. } in &self.clocks {
            let verdict = if clock.is_met() { "meets" } else { "MISSES" };
            writeln!(f, "\n{name} clock: {achieved_mhz} MHz, which {verdict} {wanted_mhz} MHz")?;
            writeln!(f, "      ns  critical path, with {routing_ns} ns on wires")?;
            for Waypoint { ns, signal } in &clock.critical_path {
                writeln!(f, "{ns:8.2}  {signal}")?;
            }
        }
        if let Some(simulation) = &self.simulation {
            writeln!(f, "\nThe netlist, against a recording of the RTL:")?;
            simulation.said.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        }
        self.bitstream.map_or(Ok(()), |file| writeln!(f, "\nThe bitstream is {file}"))
    }
}
