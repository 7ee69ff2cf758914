//! The netlist's documented meaning, as plainly as it can be written.

use num_bigint::{BigInt, BigUint};
use tesla_export::netlist::{Binary, Clock, Module, Netlist, NodeId, Op, Reduce};

pub struct Interpreter<'a> {
    places: Vec<Place<'a>>,
    inputs: Vec<BigUint>,
}

/// One instance, with its state.
struct Place<'a> {
    module: &'a Module,
    /// The parent, and which of its instances this is.
    parent: Option<(usize, usize)>,
    children: Vec<usize>,
    known: Vec<Option<BigUint>>,
    state: State,
}

#[derive(Clone)]
struct State {
    registers: Vec<BigUint>,
    entries: Vec<Vec<BigUint>>,
    last_read: Vec<BigUint>,
}

fn number(words: &[u64]) -> BigUint {
    words.iter().rev().fold(BigUint::ZERO, |high, &word| (high << 64) + word)
}

impl<'a> Interpreter<'a> {
    pub fn new(netlist: &'a Netlist) -> Self {
        let mut this = Self { places: vec![], inputs: vec![] };
        this.place(netlist, netlist.top(), None);
        this
    }

    fn place(&mut self, all: &'a Netlist, module: &'a Module, parent: Option<(usize, usize)>) {
        let entry = |contents: &[Vec<u64>], i| {
            contents.get(i).map_or(BigUint::ZERO, |w: &Vec<_>| number(w))
        };
        let state = State {
            registers: vec![BigUint::ZERO; module.registers.len()],
            entries: (module.memories.iter())
                .map(|m| (0..m.depth).map(|i| entry(&m.contents, i)).collect())
                .collect(),
            last_read: vec![BigUint::ZERO; module.memories.len()],
        };
        let me = self.places.len();
        self.places.push(Place { module, parent, children: vec![], known: vec![], state });
        for (index, instance) in module.instances.iter().enumerate() {
            let child = self.places.len();
            self.places[me].children.push(child);
            self.place(all, &all[instance.module], Some((me, index)));
        }
    }

    /// Applies the inputs, takes an edge in each cell whose clock is now high, and gives the outputs.
    pub fn step(&mut self, inputs: &[BigUint]) -> Vec<BigUint> {
        self.inputs = inputs.to_vec();
        self.forget();
        let states: Vec<_> = (0..self.places.len()).map(|at| self.next_state(at)).collect();
        self.places.iter_mut().zip(states).for_each(|(place, state)| place.state = state);
        self.forget();
        self.places[0].module.outputs.iter().map(|&id| self.value(0, id)).collect()
    }

    fn forget(&mut self) {
        self.places.iter_mut().for_each(|p| p.known = vec![None; p.module.nodes.len()]);
    }

    fn is_set(&mut self, at: usize, id: NodeId) -> bool {
        self.value(at, id).bit(0)
    }

    fn acts(&mut self, at: usize, clock: Clock, enable: NodeId) -> bool {
        self.is_set(at, clock.level) && self.is_set(at, enable)
    }

    fn index(&mut self, at: usize, id: NodeId) -> usize {
        self.value(at, id).try_into().unwrap()
    }

    fn packed(&mut self, at: usize, parts: &[NodeId]) -> BigUint {
        let module = self.places[at].module;
        parts
            .iter()
            .rev()
            .fold(BigUint::ZERO, |high, &id| (high << module[id].width) + self.value(at, id))
    }

    fn next_state(&mut self, at: usize) -> State {
        let (module, mut next) = (self.places[at].module, self.places[at].state.clone());
        for (register, value) in module.registers.iter().zip(&mut next.registers) {
            if let Some(reset) = register.reset.filter(|r| self.acts(at, register.clock, r.when)) {
                *value = self.value(at, reset.value);
            } else if self.acts(at, register.clock, register.enable) {
                *value = self.value(at, register.next);
            }
        }
        for (i, memory) in module.memories.iter().enumerate() {
            if self.acts(at, memory.read_clock, memory.read) {
                next.last_read[i] = next.entries[i][self.index(at, memory.read_address)].clone();
            }
            if let Some(port) = memory.write.as_ref().filter(|w| self.acts(at, w.clock, w.enable)) {
                next.entries[i][self.index(at, port.address)] = self.packed(at, &port.data);
            }
        }
        next
    }

    fn value(&mut self, at: usize, id: NodeId) -> BigUint {
        if let Some(known) = &self.places[at].known[id.index()] {
            return known.clone();
        }
        let modulus = BigUint::from(1u8) << self.places[at].module[id].width;
        let value = self.compute(at, id, &modulus) % modulus;
        self.places[at].known[id.index()] = Some(value.clone());
        value
    }

    fn compute(&mut self, at: usize, id: NodeId, modulus: &BigUint) -> BigUint {
        let place = &self.places[at];
        let module = place.module;
        match module[id].op {
            Op::Const(ref words) => number(words),
            Op::Input(pin) => match place.parent {
                Some((up, i)) => self.value(up, self.places[up].module.instances[i].inputs[pin]),
                None => self.inputs[pin].clone(),
            },
            Op::Register(index) => place.state.registers[index].clone(),
            Op::ReadData { memory, leaf } => {
                let below = &module.memories[memory].read_data[..leaf];
                &place.state.last_read[memory]
                    >> below.iter().map(|&n| module[n].width).sum::<usize>()
            }
            Op::Output { instance, pin } => {
                let child = place.children[instance];
                self.value(child, self.places[child].module.outputs[pin])
            }
            Op::Not(a) => modulus - 1u8 - self.value(at, a),
            Op::Reduce(op, a) => {
                let ones = self.value(at, a).count_ones();
                BigUint::from(match op {
                    Reduce::Any => ones > 0,
                    Reduce::All => ones == module[a].width as u64,
                    Reduce::Parity => ones % 2 == 1,
                })
            }
            Op::Binary(op, a, b) => {
                binary(op, self.value(at, a), self.value(at, b), module[a].width)
            }
            Op::Mux { select, then, otherwise } => {
                let chosen = if self.is_set(at, select) { then } else { otherwise };
                self.value(at, chosen)
            }
            Op::Slice { of, low } => self.value(at, of) >> low,
            Op::Concat(ref parts) => self.packed(at, parts),
        }
    }
}

fn binary(op: Binary, a: BigUint, b: BigUint, width: usize) -> BigUint {
    let amount = usize::try_from(&b).map_or(width, |amount| amount.min(width));
    let signed =
        |x: BigUint| BigInt::from(x.clone()) - (BigInt::from(x.bit(width as u64 - 1)) << width);
    match op {
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Add => a + b,
        Binary::Sub => a + (BigUint::from(1u8) << width) - b,
        Binary::Mul => a * b,
        Binary::Shl => a << amount,
        Binary::Shr => a >> amount,
        Binary::Eq => (a == b).into(),
        Binary::Lt => (a < b).into(),
        Binary::LtSigned => (signed(a) < signed(b)).into(),
    }
}
