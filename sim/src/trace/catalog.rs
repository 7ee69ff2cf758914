//! All that a trace of a design could hold, under the names that it would have there.

use tesla_engine::{Domains, Engine};
use tesla_export::netlist::leaves;
use tesla_hw::reflect::Shape;
use tesla_waveforms::{Names, sm_of};

use super::{Plan, TraceError};

/// Whether a name is that of an SM's or a core's record of what issues.
fn is_issue(name: &str) -> bool {
    let owner = name.strip_suffix(".issue").and_then(|path| path.rsplit('.').next());
    owner.is_some_and(|owner| owner == "activity" || owner.starts_with("activities["))
}

pub(super) struct Catalog {
    pub names: Names,
    /// One for each name.
    pub leaves: Vec<Leaf>,
    /// The path of each SM.
    pub sms: Vec<String>,
    /// The length of the top's name and its dot, with which every name starts.
    top: usize,
    /// The only SM that is wanted.
    sm: Option<u16>,
}

/// Some bits of one of the engine's signals.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub kind: Kind,
    pub offset: u32,
    pub width: u32,
    /// How much of its name is that signal's.
    root: u16,
    /// The SM that it is in.
    pub sm: Option<u16>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Bits,
    State,
    /// The instruction at the PC that comes before it.
    Instruction,
    /// Engines do not show a clock. One of the top's is in every trace.
    Clock {
        domain: Domains,
        is_pin: bool,
    },
}

impl Catalog {
    pub fn new(engine: &Engine, sm: Option<usize>) -> Result<Self, TraceError> {
        let pins: Vec<_> = engine.ports().into_iter().map(|port| port.name).collect();
        let top = format!("{}.", engine.top_name());
        let (mut names, mut found, mut sms) = (vec![], vec![], Vec::<String>::new());
        engine.for_each_signal(|signal| {
            let sm = sm_of(&signal.name).map(|sm| {
                if sms.last().is_none_or(|last| last != sm) {
                    sms.push(sm.to_owned());
                }
                sms.len() as u16 - 1
            });
            for leaf in leaves(&signal.shape) {
                let kind = match (engine.clock_of(&signal), leaf.shape) {
                    (Some(domain), _) if leaf.offset == 0 => {
                        Kind::Clock { domain, is_pin: pins.contains(&signal.name) }
                    }
                    (_, Shape::Enum { .. }) => Kind::State,
                    _ => Kind::Bits,
                };
                let name = [&*top, &signal.name, &leaf.path].concat();
                let (offset, width) = (leaf.offset as u32, leaf.shape.width() as u32);
                let leaf = Leaf { kind, offset, width, root: signal.name.len() as u16, sm };
                // A trace that has the issued PC also gets the instruction, disassembled.
                let instruction = name.strip_suffix(".data.pc").is_some_and(is_issue).then(|| {
                    let name = format!("{}instruction", name.trim_end_matches("pc"));
                    (name, Leaf { kind: Kind::Instruction, ..leaf })
                });
                for (name, leaf) in [(name, leaf)].into_iter().chain(instruction) {
                    names.push(name);
                    found.push(leaf);
                }
            }
        });
        if let Some(sm) = sm.filter(|&sm| sm >= sms.len()) {
            return Err(TraceError::NoSuchSm { sm, sms: sms.len() });
        }
        let sm = sm.map(|sm| sm as u16);
        Ok(Self { names: Names::new(names), leaves: found, sms, top: top.len(), sm })
    }

    /// A leaf's name below the top.
    pub fn name(&self, index: usize) -> &str {
        &self.names.all()[index][self.top..]
    }

    /// The name of the engine's signal that holds it.
    pub fn root(&self, index: usize) -> &str {
        &self.name(index)[..self.leaves[index].root.into()]
    }

    /// Whether it is in the plan's SM or in none.
    pub fn is_in_reach(&self, index: usize) -> bool {
        self.leaves[index].sm.zip(self.sm).is_none_or(|(own, wanted)| own == wanted)
    }

    /// For each leaf, whether it is a clock of the top or the plan picks it.
    pub fn pick(&self, plan: &Plan) -> Result<Vec<bool>, TraceError> {
        let is_pin = |leaf: &Leaf| matches!(leaf.kind, Kind::Clock { is_pin: true, .. });
        let mut wanted: Vec<_> = self.leaves.iter().map(is_pin).collect();
        // Says whether the pattern picks anything.
        let mut add = |pattern: &str| {
            let picked = self.names.picked(pattern, &|index| self.is_in_reach(index));
            for &index in &picked {
                wanted[index] = true;
                if self.leaves.get(index + 1).is_some_and(|next| next.kind == Kind::Instruction) {
                    wanted[index + 1] = true;
                }
            }
            !picked.is_empty()
        };
        // A view leaves out the units that the chip lacks. What issues is only its context.
        for view in plan.chosen_views() {
            let found: Vec<_> = view.patterns().filter(|pattern| add(pattern)).collect();
            if found.iter().all(|pattern| is_issue(pattern)) {
                return Err(TraceError::EmptyView(view.name));
            }
        }
        if let Some(pattern) = plan.patterns.iter().find(|pattern| !add(pattern)).cloned() {
            return Err(TraceError::NoMatch { nearest: self.names.nearest(&pattern), pattern });
        }
        Ok(wanted)
    }
}
