//! One run of some cases of one check of a property, with some mutants planted.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tesla_export::netlist::Netlist;
use tesla_hw::reflect::Part;
use tesla_sim::engine::{Domains, Engine, EngineError, EngineKind, Observer};

use super::fault::{Mutant, planted};
use crate::harness::{Instrument, Outcome, Property, Runner};

/// A lowered block.
pub(super) struct Design {
    pub netlist: Netlist,
    pub fingerprints: Vec<u64>,
}

/// The designs that one check of a property makes, by when it makes them. Runs are repeatable, and
/// lowering a block takes longer than most cases do.
pub(super) type Designs = HashMap<Moment, Arc<Design>>;

/// Where a run of a property is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Moment {
    /// The check and the case that were last asked about, and whether the answer was yes.
    check: Option<usize>,
    case: Option<u32>,
    admitted: bool,
    /// How many engines have been made since.
    engines: usize,
}

/// What to run.
pub(super) struct Trial {
    pub check: usize,
    pub cases: Range<u32>,
    pub mutants: Vec<Mutant>,
    /// The edges after which a case counts as hung.
    pub patience: u64,
    /// Stop at the check's first design, without making an engine of it.
    pub only_look: bool,
}

/// What a trial came to.
pub(super) struct Finding {
    pub outcome: Outcome,
    /// The last case that was run; none if the trial ended before the first.
    pub last_case: Option<u32>,
    /// The edges since that case began.
    pub edges: u64,
    /// How many checks the property came to.
    pub checks: usize,
}

impl Trial {
    /// Runs it, and adds to `designs` those that it had to lower.
    pub fn run(self, property: &Property, runner: &Runner, designs: &mut Designs) -> Finding {
        let progress = Progress { designs: std::mem::take(designs), ..Progress::default() };
        let (progress, edges) = (Mutex::new(progress), Arc::default());
        let running = Arc::new(Running { trial: self, progress, edges });
        let outcome = property.run(&Runner { instrument: Some(running.clone()), ..runner.clone() });
        let mut progress = running.progress();
        *designs = std::mem::take(&mut progress.designs);
        let checks = progress.now.check.map_or(0, |last| last + 1);
        let edges = running.edges.load(Ordering::Relaxed);
        Finding { outcome, last_case: progress.last_case, edges, checks }
    }
}

struct Running {
    trial: Trial,
    progress: Mutex<Progress>,
    edges: Arc<AtomicU64>,
}

#[derive(Default)]
struct Progress {
    now: Moment,
    last_case: Option<u32>,
    designs: Designs,
}

impl Running {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Instrument for Running {
    fn admits(&self, check: usize, case: Option<u32>) -> bool {
        let admitted =
            check == self.trial.check && case.is_none_or(|case| self.trial.cases.contains(&case));
        let mut progress = self.progress();
        progress.now = Moment { check: Some(check), case, admitted, engines: 0 };
        if admitted && case.is_some() {
            progress.last_case = case;
            self.edges.store(0, Ordering::Relaxed);
        }
        admitted
    }

    fn engine(&self, kind: EngineKind, block: Box<dyn Part>) -> Result<Engine, EngineError> {
        let Progress { now, designs, .. } = &mut *self.progress();
        let design = match designs.entry(*now) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => {
                let netlist = Netlist::lower(&*block);
                let netlist =
                    netlist.map_err(|faults| EngineError::BadDesign(faults.to_string()))?;
                room.insert(Arc::new(Design { fingerprints: netlist.fingerprints(), netlist }))
            }
        };
        now.engines += 1;
        if self.trial.only_look && now.admitted {
            return Err(EngineError::Stopped("the design has been seen".to_owned()));
        }
        let netlist = planted(&design.netlist, &design.fingerprints, &self.trial.mutants);
        let mut engine = Engine::from_netlist(kind, block, netlist)?;
        engine.observe(EdgeCounter(self.edges.clone()));
        Ok(engine)
    }

    fn patience(&self) -> u64 {
        self.trial.patience
    }
}

struct EdgeCounter(Arc<AtomicU64>);

impl Observer for EdgeCounter {
    fn edge(&mut self, _: &Engine, _: Domains) -> Result<(), EngineError> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}
