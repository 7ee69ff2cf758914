//! Picks a trace's signals, and finds their changes.

use tesla_export::netlist::leaves;
use tesla_hw::reflect::{Shape, load_bits};
use tesla_isa::output::OutputError;
use tesla_isa::{Instruction, Kernel};
use tesla_waveforms::{Pattern, Suggestions, TraceWriter, Variable, sm_of};

use super::{Plan, TraceError};
use crate::engine::{Domains, Engine, Signal, SignalInfo, Tick};

/// An SM's record of the issued PC. A trace that has it also gets the instruction, disassembled.
const ISSUED_PC: &str = "activity.issue.data.pc";

/// The signals of a trace.
#[derive(Default)]
pub(super) struct Probes {
    pub variables: Vec<Variable>,
    /// The variables that are clocks, which engines do not show.
    pub clocks: Vec<(usize, Domains)>,
    probes: Vec<Probe>,
    /// The running kernel's instructions.
    listing: Vec<String>,
    /// An instruction may have changed although its PC has not.
    new_kernel: bool,
    scratch: Vec<u64>,
}

/// One signal, with its traced fields. One read tells whether any has changed.
struct Probe {
    signal: Signal,
    /// The only clock that can change it, if that is known.
    clock: Option<Domains>,
    now: Vec<u64>,
    /// Empty until the first read.
    last: Vec<u64>,
    fields: Vec<Field>,
}

struct Field {
    variable: usize,
    offset: usize,
    width: usize,
    /// Its bits in each word of the signal that has any.
    masks: Vec<(usize, u64)>,
    shown: Shown,
}

enum Shown {
    Bits,
    State(Vec<(&'static str, u64)>),
    Instruction,
}

impl Probes {
    /// The top's clocks, and all that the plan picks.
    pub fn new(engine: &Engine, plan: &Plan) -> Result<Self, TraceError> {
        let patterns: Vec<_> = plan.all_patterns().iter().map(|text| Pattern::new(text)).collect();
        let mut used = vec![false; patterns.len()];
        let pins: Vec<_> = engine.ports().into_iter().map(|port| port.name).collect();
        let (mut picked, mut sms) = (vec![], Vec::<String>::new());
        engine.for_each_signal(|signal| {
            if let Some(sm) = sm_of(&signal.name) {
                if sms.last().is_none_or(|last| last != sm) {
                    sms.push(sm.to_owned());
                }
                if plan.sm.is_some_and(|chosen| chosen != sms.len() - 1) {
                    return;
                }
            }
            let is_clock_pin = engine.clock_of(&signal).is_some() && pins.contains(&signal.name);
            let mut picks = |offset, name: &str| {
                let matches = patterns.iter().zip(&mut used).filter(|it| it.0.picks(name));
                matches.map(|(_, used)| *used = true).count() > 0 || (is_clock_pin && offset == 0)
            };
            let wanted: Vec<bool> = leaves(&signal.shape)
                .iter()
                .map(|leaf| picks(leaf.offset, &(signal.name.clone() + &leaf.path)))
                .collect();
            if wanted.contains(&true) {
                picked.push((signal, wanted));
            }
        });
        if let Some(sm) = plan.sm.filter(|&sm| sm >= sms.len()) {
            return Err(TraceError::NoSuchSm { sm, sms: sms.len() });
        }
        if let Some(unused) = used.iter().position(|used| !used) {
            return Err(no_match(engine, &patterns[unused]));
        }
        let mut probes = Self::default();
        picked.iter().try_for_each(|(signal, wanted)| probes.add(engine, signal, wanted))?;
        Ok(probes)
    }

    fn add(
        &mut self,
        engine: &Engine,
        signal: &SignalInfo,
        wanted: &[bool],
    ) -> Result<(), TraceError> {
        let mut fields = vec![];
        for (leaf, _) in leaves(&signal.shape).iter().zip(wanted).filter(|it| *it.1) {
            let (name, width) = (signal.name.clone() + &leaf.path, leaf.shape.width());
            let mut lines = vec![match leaf.shape {
                Shape::Enum { variants, .. } => (name.clone(), 0, Shown::State(variants.clone())),
                _ => (name.clone(), width, Shown::Bits),
            }];
            if name.ends_with(ISSUED_PC) {
                lines.push((
                    format!("{}instruction", name.trim_end_matches("pc")),
                    0,
                    Shown::Instruction,
                ));
            }
            for (name, shown_width, shown) in lines {
                let variable = self.variables.len();
                self.variables.push(Variable { name, width: shown_width });
                match engine.clock_of(signal).filter(|_| leaf.offset == 0) {
                    Some(domain) => self.clocks.push((variable, domain)),
                    None => fields.push(Field::new(variable, leaf.offset, width, shown)),
                }
            }
        }
        if !fields.is_empty() {
            let clock = domain_of(&signal.name).and_then(|name| engine.domain(name).ok());
            let signal = engine.signal(&signal.name)?;
            let now = vec![0; signal.width().div_ceil(64)];
            self.probes.push(Probe { signal, clock, now, last: vec![], fields });
        }
        Ok(())
    }

    /// From now on, PCs are this kernel's.
    pub fn set_kernel(&mut self, kernel: &Kernel) {
        let text =
            |&word: &u64| Instruction::decode(word).map_or("illegal".into(), |it| it.to_string());
        // A value in a VCD ends at the first blank.
        let squeeze = |text: String| text.replace(", ", ",").replace(' ', "_");
        self.listing = kernel.code.iter().map(text).map(squeeze).collect();
        self.new_kernel = true;
    }

    /// Writes what a tick has changed; in the first call, everything.
    pub fn record(
        &mut self,
        engine: &Engine,
        tick: Tick,
        writer: &mut impl TraceWriter,
    ) -> Result<(), OutputError> {
        let new_kernel = std::mem::take(&mut self.new_kernel);
        for Probe { signal, clock, now, last, fields } in &mut self.probes {
            let first = last.is_empty();
            if !first && !new_kernel && clock.is_some_and(|own| !own.intersects(tick.domains)) {
                continue;
            }
            engine.read(*signal, now);
            last.resize(now.len(), 0);
            // Until the end of this round, `last` holds the bits that differ.
            let differs = last.iter_mut().zip(&*now).fold(0, |any, (last, now)| {
                *last ^= now;
                any | *last
            });
            if differs != 0 || first || new_kernel {
                for field in fields.iter() {
                    let stale = first || (new_kernel && matches!(field.shown, Shown::Instruction));
                    if stale || field.masks.iter().any(|&(word, mask)| last[word] & mask != 0) {
                        field.write(now, &self.listing, &mut self.scratch, tick.time, writer)?;
                    }
                }
            }
            std::mem::swap(now, last);
        }
        Ok(())
    }
}

impl Field {
    fn new(variable: usize, offset: usize, width: usize, shown: Shown) -> Self {
        let mut words = vec![0; (offset + width).div_ceil(64)];
        (offset..offset + width).for_each(|bit| words[bit / 64] |= 1 << (bit % 64));
        let masks = words.into_iter().enumerate().filter(|it| it.1 != 0).collect();
        Self { variable, offset, width, masks, shown }
    }

    fn write(
        &self,
        whole: &[u64],
        listing: &[String],
        scratch: &mut Vec<u64>,
        time: u64,
        writer: &mut impl TraceWriter,
    ) -> Result<(), OutputError> {
        let &Self { variable, offset, width, .. } = self;
        let word =
            |index: usize| load_bits(whole, offset + 64 * index, (width - 64 * index).min(64));
        let code = word(0);
        match &self.shown {
            Shown::Bits if width <= 64 => writer.change(time, variable, &[code]),
            Shown::Bits => {
                scratch.clear();
                scratch.extend((0..width.div_ceil(64)).map(word));
                writer.change(time, variable, scratch)
            }
            Shown::State(states) => match states.iter().find(|state| state.1 == code) {
                Some((name, _)) => writer.text(time, variable, name),
                None => writer.text(time, variable, &code.to_string()),
            },
            Shown::Instruction => writer.text(
                time,
                variable,
                listing.get(code as usize).map_or("none", String::as_str),
            ),
        }
    }
}

/// The domain of a signal in one of the chip's parts that have a single clock and registered inputs.
fn domain_of(name: &str) -> Option<&'static str> {
    let parts =
        [("m[", "mem"), ("distributor.", "core"), ("command_bus.", "core"), ("crossbar.", "core")];
    let part = parts.into_iter().find(|(start, _)| name.starts_with(start));
    part.map(|part| part.1).or(sm_of(name).map(|_| "shader"))
}

/// The error for a name or pattern that the design lacks.
pub(super) fn no_match(engine: &Engine, pattern: &Pattern) -> TraceError {
    let mut names = Suggestions::default();
    engine.for_each_signal(|signal| {
        leaves(&signal.shape)
            .iter()
            .for_each(|leaf| names.add(&(signal.name.clone() + &leaf.path)));
    });
    TraceError::NoMatch { pattern: pattern.as_str().into(), nearest: names.nearest(pattern) }
}
