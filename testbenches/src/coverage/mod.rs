//! Coverage: which register bits the properties move, and which named events they bring about.
//!
//! Each design that a property runs gets sticky bits in its netlist, which are read when its engine
//! is dropped. Only what is still uncovered gets one, so later properties run nearly at full speed.

mod points;
mod report;
#[cfg(test)]
mod tests;
mod toggles;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tesla_export::netlist::{Edit, ModuleId, Netlist, NodeId, Op};
use tesla_hw::reflect::Part;
use tesla_sim::engine::{Domains, Engine, EngineError, EngineKind, Observer, Signal};

pub use report::Report;

use crate::harness::{Failure, Instrument, Property, Runner};

/// The signal that holds a module's sticky bits.
const STICKY: &str = "coverage_bits";

/// Runs `properties` with the engine, seed and cases of `runner`, and measures how much of `design`
/// they cover. `progress` is told each one's name as it starts. Fails if a property does.
pub fn measure(
    design: &Netlist,
    properties: &[&Property],
    runner: &Runner,
    progress: &mut dyn FnMut(&str),
) -> Result<Report, Failure> {
    let points = points::of(design, runner.config.as_ref());
    let report = Report { blocks: toggles::blocks(design), points };
    let meter = Meter(Arc::new(Mutex::new(report)));
    let runner = Runner { instrument: Some(Arc::new(meter.clone())), ..runner.clone() };
    for property in properties {
        let name = property.name();
        progress(&name);
        property.run(&runner).map_err(|failure| Failure(format!("{name} fails: {failure}")))?;
    }
    Ok(meter.report().clone())
}

/// What some adjacent sticky bits record, by indices into the [`Report`].
#[derive(Clone, Copy)]
enum Event {
    /// Each bit of a register has fallen, or has risen.
    Toggle {
        block: usize,
        register: usize,
        to: bool,
    },
    Point(usize),
}

#[derive(Clone)]
struct Meter(Arc<Mutex<Report>>);

impl Meter {
    fn report(&self) -> MutexGuard<'_, Report> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Instrument for Meter {
    fn engine(&self, kind: EngineKind, block: Box<dyn Part>) -> Result<Engine, EngineError> {
        let lowered = Netlist::lower(&*block);
        let mut netlist = lowered.map_err(|faults| EngineError::BadDesign(faults.to_string()))?;
        let (report, top) = (self.report(), netlist.top().name);
        let mut layouts = vec![];
        for (id, fingerprint) in netlist.module_ids().zip(netlist.fingerprints()) {
            netlist.edit(id, |edit| {
                let mut sticky = toggles::watch(&report.blocks, fingerprint, edit);
                sticky.extend(points::watch(&report.points, top, edit));
                layouts.push(gather(edit, &sticky));
            });
        }
        drop(report);

        let mut places = vec![];
        instances(&netlist, netlist.top_id(), String::new(), &mut places);
        let mut engine = Engine::from_netlist(kind, block, netlist)?;
        let mut signals = vec![];
        for (id, path) in places.into_iter().filter(|(id, _)| !layouts[id.index()].is_empty()) {
            let width = layouts[id.index()].iter().map(|&(_, width)| width).sum();
            signals.push((id, engine.added_signal(&(path + STICKY), width)?));
        }
        engine.observe(Reader { meter: self.clone(), layouts, signals });
        Ok(engine)
    }

    fn patience(&self) -> u64 {
        u64::MAX
    }
}

/// Joins a module's sticky registers into one signal, and gives the event and width of each.
fn gather(edit: &mut Edit, sticky: &[(Event, NodeId)]) -> Vec<(Event, usize)> {
    let layout: Vec<_> = sticky.iter().map(|&(event, node)| (event, edit[node].width)).collect();
    let nodes: Vec<_> = sticky.iter().map(|&(_, node)| node).collect();
    let all = match nodes[..] {
        [] => return layout,
        [only] => only,
        _ => edit.add(Op::Concat(nodes), layout.iter().map(|&(_, width)| width).sum()),
    };
    edit.name(STICKY, all);
    layout
}

/// Lists each instance from `id` down, with the prefix of its signals' names.
fn instances(netlist: &Netlist, id: ModuleId, path: String, found: &mut Vec<(ModuleId, String)>) {
    for instance in &netlist[id].instances {
        instances(netlist, instance.module, format!("{path}{}.", instance.name), found);
    }
    found.push((id, path));
}

/// Adds one engine's sticky bits to the report.
struct Reader {
    meter: Meter,
    /// For each module, what its sticky bits record.
    layouts: Vec<Vec<(Event, usize)>>,
    signals: Vec<(ModuleId, Signal)>,
}

impl Observer for Reader {
    fn edge(&mut self, _: &Engine, _: Domains) -> Result<(), EngineError> {
        Ok(())
    }

    fn end(&mut self, engine: &Engine) {
        // Random power-up contents fill the sticky bits too.
        if engine.is_scrambled() || std::thread::panicking() {
            return;
        }
        let mut report = self.meter.report();
        for &(id, signal) in &self.signals {
            let mut words = vec![0; signal.width().div_ceil(64)];
            engine.read(signal, &mut words);
            let mut bits = (0..).map(|bit: usize| words[bit / 64] >> (bit % 64) & 1 == 1);
            for &(event, width) in &self.layouts[id.index()] {
                for (bit, happened) in bits.by_ref().take(width).enumerate() {
                    *match event {
                        Event::Toggle { block, register, to } => {
                            &mut report.blocks[block].registers[register].bits[bit].went
                                [usize::from(to)]
                        }
                        Event::Point(point) => &mut report.points[point].is_hit,
                    } |= happened;
                }
            }
        }
    }
}
