//! What nextpnr found: the cells in use, and each clock's frequency and critical path.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use tesla_support::failure::Result;

use super::design::{Design, clock_source};
use super::family::Resources;
use super::folder::Folder;
use super::mapped::{Bit, Cell, Mapped};
use super::names::{Names, Rank};
use super::recipe::TIMING;
use super::report::{Clock, Waypoint};

/// How many cells beyond a nameless register a named signal is looked for.
const FARTHEST: usize = 8;

#[derive(Deserialize)]
struct Timing {
    fmax: BTreeMap<String, Frequency>,
    critical_paths: Vec<Path>,
}

#[derive(Deserialize)]
struct Frequency {
    achieved: f64,
    constraint: f64,
}

#[derive(Deserialize)]
struct Path {
    from: String,
    to: String,
    path: Vec<Segment>,
}

/// The way through one cell, or along one net.
#[derive(Deserialize)]
struct Segment {
    #[serde(rename = "type")]
    kind: String,
    delay: f64,
    to: Pin,
    net: Option<String>,
}

#[derive(Deserialize)]
struct Pin {
    cell: String,
}

/// Takes the LUTs in use from nextpnr's log, which has them even if they do not fit.
pub fn recount(resources: &mut Resources, log: &str) {
    let luts =
        |line: &str| line.split_once("TRELLIS_COMB:")?.1.split('/').next()?.trim().parse().ok();
    resources.luts.used = log.lines().find_map(luts).unwrap_or(resources.luts.used);
}

/// The timing of each clock net. Every domain of the design is among them.
pub fn clocks(folder: &Folder, design: &Design, mapped: &Mapped) -> Result<Vec<Clock>> {
    let timing: Timing = folder.read_json(TIMING)?;
    let namer = Namer::new(mapped, &design.names);
    let clock = |(net, frequency): (&String, &Frequency)| {
        let pins = design.clocks_on(net, mapped);
        let mut domains: Vec<_> = pins.clone().map(|pin| pin.domain.to_owned()).collect();
        domains.dedup();
        let edge = format!("posedge {net}");
        let path = timing.critical_paths.iter().find(|path| path.from == edge && path.to == edge);
        let segments = path.map_or(&[][..], |path| &path.path);
        let routing = segments.iter().filter(|segment| segment.kind == "routing");
        Clock {
            name: if domains.is_empty() { clock_source(net).into() } else { domains.join(" and ") },
            domains,
            wanted_mhz: rounded(pins.map(|pin| pin.megahertz).fold(frequency.constraint, f64::max)),
            achieved_mhz: (frequency.achieved * 100.0).floor() / 100.0,
            routing_ns: rounded(routing.map(|segment| segment.delay).sum()),
            critical_path: namer.waypoints(segments),
        }
    };
    let mut clocks: Vec<_> = timing.fmax.iter().map(clock).collect();
    clocks.sort_by(|a, b| a.name.cmp(&b.name));
    let is_timed = |domain| clocks.iter().flat_map(|it| &it.domains).any(|it| it == domain);
    match design.clocks.iter().find(|pin| !is_timed(pin.domain)) {
        Some(pin) => Err(folder.unreadable(TIMING, format!("it lacks the {} clock", pin.domain))),
        None => Ok(clocks),
    }
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

/// Says what nextpnr's cells and nets are in the source.
struct Namer<'a> {
    mapped: &'a Mapped,
    names: &'a Names<'a>,
    signals: HashMap<Bit, (Rank, String)>,
}

impl<'a> Namer<'a> {
    fn new(mapped: &'a Mapped, names: &'a Names) -> Self {
        let mut signals: HashMap<_, (Rank, String)> = HashMap::new();
        for (net, signal) in mapped.nets.iter().filter_map(|it| Some((it.1, names.signal(it.0)?))) {
            for bit in net.bits() {
                let is_better =
                    |old: &(Rank, String)| (signal.0, signal.1.len()) < (old.0, old.1.len());
                if signals.get(&bit).is_none_or(is_better) {
                    signals.insert(bit, signal.clone());
                }
            }
        }
        Self { mapped, names, signals }
    }

    /// A path's two ends, and the signals between them whose names outlived synthesis.
    fn waypoints(&self, segments: &[Segment]) -> Vec<Waypoint> {
        let (mut waypoints, mut time) = (Vec::<Waypoint>::new(), 0.0);
        for (index, segment) in segments.iter().enumerate() {
            let named = || self.signal(self.mapped.bit(segment.net.as_ref()?)?);
            // A net has its value when it leaves its driver.
            let (signal, at) = match &segment.kind[..] {
                "clk-to-q" | "setup" => (Some(self.state(&segment.to.cell)), time + segment.delay),
                "logic" if self.is_multiplier(&segment.to.cell) => {
                    (Some("(a multiplier)".into()), time + segment.delay)
                }
                _ if index > 0 && segments[index - 1].kind == "clk-to-q" => (None, time),
                _ => (named(), time),
            };
            time += segment.delay;
            let is_new = |signal: &String| {
                segment.kind == "setup" || waypoints.last().is_none_or(|it| it.signal != *signal)
            };
            let signal = signal.filter(is_new);
            waypoints.extend(signal.map(|signal| Waypoint { ns: rounded(at), signal }));
        }
        waypoints
    }

    fn is_multiplier(&self, cell: &str) -> bool {
        self.mapped.cell(cell).is_some_and(|(_, cell)| cell.kind == "MULT18X18D")
    }

    fn signal(&self, bit: Bit) -> Option<String> {
        self.signals.get(&bit).map(|signal| signal.1.clone())
    }

    /// The register or memory that a cell is a part of. Synthesis adds some of its own, around
    /// block RAMs and in place of ROMs: those go by the nearest signal that they feed.
    fn state(&self, cell: &str) -> String {
        let named = self.mapped.cell(cell).and_then(|(name, cell)| {
            let own = || cell.outputs().find_map(|bit| self.signal(bit));
            let near = || Some(format!("(a cell that feeds {})", self.downstream(cell)?));
            self.names.memory(name).or_else(own).or_else(near)
        });
        named.unwrap_or_else(|| format!("(the cell {cell})"))
    }

    fn downstream(&self, cell: &Cell) -> Option<String> {
        let mut bits: Vec<_> = cell.outputs().collect();
        (0..FARTHEST).find_map(|_| {
            let reached: HashSet<_> = bits.iter().copied().collect();
            let cells = self.mapped.cells.values();
            let readers = cells.filter(|cell| cell.inputs().any(|bit| reached.contains(&bit)));
            bits = readers.flat_map(Cell::outputs).collect();
            bits.iter().find_map(|&bit| self.signal(bit))
        })
    }
}
