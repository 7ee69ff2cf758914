//! What passes over a block's ports at each clock edge, packed so that it can be played again quickly.

use std::ops::Range;
use std::sync::Arc;

use tesla_engine::{Domains, Engine, EngineError, Signal, SignalInfo};
use tesla_export::netlist::leaves;
use tesla_hw::reflect::{Direction, Shape, load_bits, store_bits};

/// What a pin does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is the clock of this domain. In a vector, it is 1 if that rises.
    Clock(String),
    /// It is a reset, which this level asserts.
    Reset(bool),
    /// Any other input.
    Input,
    /// An output.
    Output,
}

/// One leaf of a port.
#[derive(Debug)]
pub struct Pin {
    /// Its path from the block.
    pub name: String,
    /// What it does.
    pub role: Role,
    /// Its bits in a vector.
    pub bits: Range<usize>,
    /// The bits of the `valid`s, without which an output means nothing.
    guards: Vec<usize>,
}

/// Where a vector has each of a block's pins.
#[derive(Debug)]
pub struct Layout {
    /// In the order of the ports.
    pub pins: Vec<Pin>,
    /// Each signal that is read or set as a whole, with whether it is an input, and its words.
    signals: Vec<(String, bool, Range<usize>)>,
    words: usize,
}

impl Layout {
    /// That of a block with these ports.
    pub fn new(ports: &[SignalInfo]) -> Self {
        let mut layout = Self { pins: vec![], signals: vec![], words: 0 };
        for SignalInfo { name, direction, shape } in ports {
            let is_input = *direction == Direction::In;
            match (shape, name.strip_suffix("_clk")) {
                (Shape::Clock(domain), _) if is_input => {
                    layout.add(
                        &format!("{name}.level"),
                        &Shape::Bits(1),
                        Role::Clock((*domain).into()),
                    );
                    layout.add(&format!("{name}.reset"), &Shape::Bits(1), Role::Reset(true));
                }
                (_, Some(domain)) if is_input => {
                    layout.add(name, shape, Role::Clock(domain.into()))
                }
                _ if is_input && name == "rst_n" => layout.add(name, shape, Role::Reset(false)),
                _ => layout.add(name, shape, if is_input { Role::Input } else { Role::Output }),
            }
        }
        for index in 0..layout.pins.len() {
            let find =
                |name| layout.pins.iter().find(|pin| pin.name == name).map(|pin| pin.bits.start);
            layout.pins[index].guards = valids(&layout.pins[index].name).filter_map(find).collect();
        }
        layout
    }

    fn add(&mut self, name: &str, shape: &Shape, role: Role) {
        let words = self.words..self.words + shape.width().div_ceil(64);
        for leaf in leaves(shape) {
            let (name, start) = (format!("{name}{}", leaf.path), 64 * words.start + leaf.offset);
            self.pins.push(Pin {
                name,
                role: role.clone(),
                bits: start..start + leaf.shape.width(),
                guards: vec![],
            });
        }
        self.words = words.end;
        if !matches!(role, Role::Clock(_)) {
            self.signals.push((name.into(), role != Role::Output, words));
        }
    }

    /// Whether the block has state.
    pub fn has_clock(&self) -> bool {
        self.pins.iter().any(|pin| matches!(pin.role, Role::Clock(_)))
    }

    fn outputs(&self) -> impl Iterator<Item = &Pin> {
        self.pins.iter().filter(|pin| pin.role == Role::Output)
    }

    fn is_in_reset(&self, vector: &[u64]) -> bool {
        self.pins.iter().any(
            |pin| matches!(pin.role, Role::Reset(level) if bit(vector, pin.bits.start) == level),
        )
    }
}

/// The names that the `valid` of a leaf would have, in a stream, a `Maybe` or an AXI channel.
pub fn valids(name: &str) -> impl Iterator<Item = String> {
    let ours = name.match_indices(".data").map(|(at, _)| format!("{}.valid", &name[..at]));
    let axi = name.split_once("axi").and_then(|(before, rest)| {
        let (suffix, pin) = rest.split_once('.')?;
        let channel = ["aw", "ar", "w", "r", "b"].into_iter().find(|it| pin.starts_with(it))?;
        let is_payload = !matches!(&pin[channel.len()..], "valid" | "ready");
        is_payload.then(|| format!("{before}axi{suffix}.{channel}valid"))
    });
    ours.chain(axi)
}

/// A block's ports in one engine.
pub struct Ports {
    layout: Arc<Layout>,
    /// The signals of the inputs and those of the outputs, each with its words in a vector.
    inputs: Vec<(Signal, Range<usize>)>,
    outputs: Vec<(Signal, Range<usize>)>,
    /// The bit of each clock.
    clocks: Vec<(usize, Domains)>,
}

impl Ports {
    /// Those whose names in the engine start with `prefix`.
    pub fn new(engine: &Engine, layout: &Arc<Layout>, prefix: &str) -> Result<Self, EngineError> {
        let mut ports =
            Self { layout: layout.clone(), inputs: vec![], outputs: vec![], clocks: vec![] };
        for (name, is_input, words) in &layout.signals {
            let list = if *is_input { &mut ports.inputs } else { &mut ports.outputs };
            list.push((engine.signal(&format!("{prefix}{name}"))?, words.clone()));
        }
        for pin in &layout.pins {
            if let Role::Clock(domain) = &pin.role {
                ports.clocks.push((pin.bits.start, engine.domain(domain)?));
            }
        }
        Ok(ports)
    }

    /// Adds what an edge of `domains` is about to see to the last of `runs`. A reset starts another
    /// run, and no run grows past `most` vectors. Without a reset pin, the next run starts there.
    pub fn record(&self, engine: &Engine, domains: Domains, runs: &mut Vec<Vectors>, most: usize) {
        let (layout, mut vector) = (&self.layout, vec![0; self.layout.words]);
        let rising = self.clocks.iter().filter(|clock| clock.1.intersects(domains));
        if rising.map(|clock| store_bits(&mut vector, clock.0, 1, 1)).count() == 0
            && !self.clocks.is_empty()
        {
            return;
        }
        self.inputs
            .iter()
            .for_each(|(signal, words)| engine.read(*signal, &mut vector[words.clone()]));
        let is_in_reset = layout.is_in_reset(&vector);
        let starts = match runs.last() {
            last if self.clocks.is_empty() => last.is_none_or(|run| run.edges() >= most),
            last => {
                is_in_reset
                    && last.is_none_or(|run| !layout.is_in_reset(run.vector(run.edges() - 1)))
            }
        };
        if starts {
            runs.push(Vectors { layout: layout.clone(), values: vec![], checked: vec![] });
        }
        let Some(run) = runs.last_mut().filter(|run| run.edges() < most) else { return };
        self.outputs
            .iter()
            .for_each(|(signal, words)| engine.read(*signal, &mut vector[words.clone()]));
        let mut checked = vec![0; layout.words];
        for pin in layout.outputs().filter(|_| !is_in_reset) {
            fill(&mut checked, &pin.bits, pin.guards.iter().all(|&guard| bit(&vector, guard)));
        }
        run.values.extend(vector);
        run.checked.extend(checked);
    }

    /// Sets the inputs of a vector, and puts into `wrong` the checked bits of the outputs that differ.
    /// Then makes its edge, and says whether any did.
    fn play(
        &self,
        engine: &mut Engine,
        run: &Vectors,
        edge: usize,
        wrong: &mut [u64],
    ) -> Result<bool, EngineError> {
        let (vector, checked) =
            (run.vector(edge), &run.checked[edge * wrong.len()..][..wrong.len()]);
        self.inputs
            .iter()
            .for_each(|(signal, words)| engine.write(*signal, &vector[words.clone()]));
        for (signal, words) in &self.outputs {
            if checked[words.clone()].iter().any(|&word| word != 0) {
                engine.read(*signal, &mut wrong[words.clone()]);
            }
        }
        let mut any = 0;
        for ((wrong, value), checked) in wrong.iter_mut().zip(vector).zip(checked) {
            *wrong = (*wrong ^ value) & checked;
            any |= *wrong;
        }
        engine.edge(
            self.clocks.iter().filter(|clock| bit(vector, clock.0)).map(|clock| clock.1).collect(),
        )?;
        Ok(any != 0)
    }

    /// Plays a run on the top of an engine, up to the first edge with a wrong output.
    pub fn first_difference(
        &self,
        engine: &mut Engine,
        run: &Vectors,
    ) -> Result<Option<usize>, EngineError> {
        let mut wrong = vec![0; self.layout.words];
        for edge in 0..run.edges() {
            if self.play(engine, run, edge, &mut wrong)? {
                return Ok(Some(edge));
            }
        }
        Ok(None)
    }

    /// Plays a run, and no longer checks the outputs that differ. Gives their pins.
    pub fn forgive_differences(
        &self,
        engine: &mut Engine,
        run: &mut Vectors,
    ) -> Result<Vec<&Pin>, EngineError> {
        let (mut wrong, mut ever) = (vec![0; self.layout.words], vec![0; self.layout.words]);
        for edge in 0..run.edges() {
            if self.play(engine, run, edge, &mut wrong)? {
                for pin in self.layout.outputs().filter(|pin| any(&wrong, &pin.bits)) {
                    fill(&mut run.checked[edge * wrong.len()..], &pin.bits, false);
                    fill(&mut ever, &pin.bits, true);
                }
            }
        }
        Ok(self.layout.outputs().filter(|pin| any(&ever, &pin.bits)).collect())
    }
}

impl Pin {
    /// Whether it is a stream's own `valid` or `ready`, and no part of a payload.
    pub fn is_handshake(&self) -> bool {
        self.guards.is_empty() && (self.name.ends_with("valid") || self.name.ends_with("ready"))
    }
}

/// One vector for each edge of a run that starts with a reset.
pub struct Vectors {
    layout: Arc<Layout>,
    values: Vec<u64>,
    /// The bits of those that are to be checked.
    checked: Vec<u64>,
}

impl Vectors {
    /// Their number.
    pub fn edges(&self) -> usize {
        self.values.len() / self.layout.words
    }

    /// Whether any output is checked.
    pub fn checks_anything(&self) -> bool {
        self.checked.iter().any(|&word| word != 0)
    }

    /// The pins that they have.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    fn vector(&self, edge: usize) -> &[u64] {
        &self.values[edge * self.layout.words..][..self.layout.words]
    }

    /// A pin's value at an edge.
    pub fn value(&self, edge: usize, pin: &Pin) -> Vec<u64> {
        pieces(&pin.bits).map(|(at, width)| load_bits(self.vector(edge), at, width)).collect()
    }

    /// Adds a line for each, of hexadecimal fields: a 1, each pin, and a bit for each output that is checked.
    pub fn write_hex(&self, text: &mut String) {
        let outputs = self.layout.outputs().count();
        let (mut flags, nothing) = (vec![0; outputs.div_ceil(64)], vec![0; self.layout.words]);
        for (edge, checked) in self.checked.chunks(self.layout.words).enumerate() {
            text.push('1');
            for pin in &self.layout.pins {
                let is_shown = pin.role != Role::Output || bit(checked, pin.bits.start);
                hex(text, if is_shown { self.vector(edge) } else { &nothing }, &pin.bits);
            }
            for (index, pin) in self.layout.outputs().enumerate() {
                store_bits(&mut flags, index, 1, bit(checked, pin.bits.start).into());
            }
            hex(text, &flags, &(0..outputs));
            text.push('\n');
        }
    }
}

fn hex(text: &mut String, words: &[u64], bits: &Range<usize>) {
    text.push('_');
    for at in bits.clone().step_by(4).rev() {
        text.push(
            b"0123456789abcdef"[load_bits(words, at, (bits.end - at).min(4)) as usize].into(),
        );
    }
}

fn bit(words: &[u64], at: usize) -> bool {
    words[at / 64] >> (at % 64) & 1 == 1
}

/// Some bits in pieces of at most a word, each as its start and its width.
fn pieces(bits: &Range<usize>) -> impl Iterator<Item = (usize, usize)> {
    bits.clone().step_by(64).map(|at| (at, (bits.end - at).min(64)))
}

fn any(words: &[u64], bits: &Range<usize>) -> bool {
    pieces(bits).any(|(at, width)| load_bits(words, at, width) != 0)
}

fn fill(words: &mut [u64], bits: &Range<usize>, level: bool) {
    pieces(bits).for_each(|(at, width)| {
        store_bits(words, at, width, if level { u64::MAX >> (64 - width) } else { 0 })
    });
}
