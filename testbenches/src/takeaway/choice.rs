//! Keeps the runs that catch planted faults, and scores them on other faults.
//!
//! One engine has all the faults, each with a switch. A run that passes with all open faults switched
//! on is dropped for the price of one replay. Only one that fails is tried on fewer of them.

use std::error::Error;

use tesla_export::netlist::Netlist;
use tesla_sim::engine::{Engine, EngineError, EngineKind, Signal};
use tesla_sim::vectors::{Ports, Vectors};

use super::Effort;
use super::runs::Run;
use crate::block::Block;
use crate::mutation::{Subject, culprits};

/// The faults that choose by default, in a design of up to so many nodes. A larger one gets fewer.
const FAULTS: usize = 1000;
const SMALL_DESIGN: usize = 20_000;
const FEWEST_FAULTS: usize = 20;
/// Each halves the chance of overlooking a single bit that power-up decides.
const POWER_UPS: u64 = 16;
const SWITCHES: &str = "planted_faults";

/// What a testbench catches of some faults that had no part in choosing its vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Score {
    /// The faults that it catches,
    pub caught: usize,
    /// of so many.
    pub faults: usize,
    /// The other faults, which chose the vectors.
    pub choosers: usize,
}

/// The runs for a testbench, in which only the outputs are checked that do not depend on power-up.
pub(super) fn choose(
    block: &Block,
    netlist: &Netlist,
    mut runs: Vec<Run>,
    effort: &Effort,
) -> Result<(Vec<Run>, Option<Score>), Box<dyn Error>> {
    let sizes = netlist.modules().iter().zip(netlist.instance_counts());
    let size: usize = sizes.map(|(module, count)| module.nodes.len() * count).sum();
    let wanted =
        effort.faults.unwrap_or((FAULTS * SMALL_DESIGN / size).clamp(FEWEST_FAULTS, FAULTS));
    let subject = Subject::new(netlist.clone());
    let mutants: Vec<_> = subject.mutants(effort.seed).take(wanted + wanted.div_ceil(3)).collect();
    let planted = match mutants.is_empty() {
        true => netlist.clone(),
        false => subject.with_switches(&mutants, SWITCHES),
    };
    let mut engine = Engine::from_netlist(EngineKind::Fast, block.build(), planted)?;
    engine.ignore_assertions();
    let switches =
        (!mutants.is_empty()).then(|| engine.added_input(SWITCHES, mutants.len())).transpose()?;
    let ports = Ports::new(&engine, runs[0].vectors.layout(), "")?;
    let mut rig = Rig { engine, ports, switches };

    let choosers = mutants.len() * 3 / 4;
    let (mut open, mut others) =
        (Vec::from_iter(0..choosers), Vec::from_iter(choosers..mutants.len()));
    // The first is always kept. Of the others, short ones catch the easy faults with few vectors.
    runs[1..].sort_by_key(|run| run.vectors.edges());
    let mut kept = vec![];
    for mut run in runs {
        let is_due = choosers == 0 || kept.is_empty();
        let vectors = &mut run.vectors;
        // Most runs catch nothing new, and are found out before all power-ups have been tried.
        let is_promising = is_due
            || rig.catches(vectors, &open)?
                && rig.is_sure(vectors, 0..2)?
                && rig.catches(vectors, &open)?;
        if !is_promising {
            continue;
        }
        if rig.is_sure(vectors, 0..POWER_UPS)? && rig.sift(vectors, &mut open)? | is_due {
            rig.sift(vectors, &mut others)?;
            kept.push(run);
        }
    }
    // In the testbench a run finds in the RAMs what those before it have left there, which is no random state.
    let engine = Engine::new(EngineKind::Fast, block.build())?;
    let first =
        kept.first().ok_or("the block's handshakes depend on the state in which it wakes")?;
    let mut plain =
        Rig { ports: Ports::new(&engine, first.vectors.layout(), "")?, engine, switches: None };
    plain.engine.ignore_assertions();
    for run in &mut kept {
        plain.ports.forgive_differences(&mut plain.engine, &mut run.vectors)?;
    }
    let faults = mutants.len() - choosers;
    Ok((kept, (faults > 0).then_some(Score { caught: faults - others.len(), faults, choosers })))
}

struct Rig {
    engine: Engine,
    ports: Ports,
    switches: Option<Signal>,
}

impl Rig {
    fn switch_on(&mut self, faults: &[usize]) {
        let Some(switches) = self.switches else { return };
        let mut words = vec![0; switches.width().div_ceil(64)];
        faults.iter().for_each(|fault| words[fault / 64] |= 1 << (fault % 64));
        self.engine.write(switches, &words);
    }

    /// Whether a run fails with these faults together.
    fn catches(&mut self, run: &Vectors, faults: &[usize]) -> Result<bool, EngineError> {
        self.switch_on(faults);
        Ok(!faults.is_empty() && self.ports.first_difference(&mut self.engine, run)?.is_some())
    }

    /// Takes out the faults that a run catches alone, and says whether there were any.
    fn sift(&mut self, run: &Vectors, faults: &mut Vec<usize>) -> Result<bool, EngineError> {
        let mut outcome = Ok(());
        let fails = |some: &[usize]| {
            self.catches(run, some).map_err(|error| outcome = Err(error)).unwrap_or(false)
        };
        let found = culprits(faults, false, fails);
        found.iter().rev().for_each(|&index| _ = faults.remove(index));
        outcome.map(|()| !found.is_empty())
    }

    /// Stops checking the outputs that power-up decides, such as the data of a request to read: no oracle
    /// looks at them, and a four-state simulator shows them as `x`. A run is of no use if it decides a handshake.
    fn is_sure(
        &mut self,
        run: &mut Vectors,
        seeds: impl Iterator<Item = u64>,
    ) -> Result<bool, EngineError> {
        for seed in seeds {
            self.engine.scramble(seed)?;
            self.switch_on(&[]);
            if self
                .ports
                .forgive_differences(&mut self.engine, run)?
                .iter()
                .any(|pin| pin.is_handshake())
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
