//! Reads and writes TGSI's registers.
//!
//! An index is clamped to its array, so no access can fault. Constants and long arrays of
//! temporaries are in memory. In any other array, comparisons pick the element.

use std::array::from_fn;
use std::collections::BTreeSet;
use std::ops::Range;

use tesla_isa::{Modifiers, Space};

use super::{Translator, Vector, wide};
use crate::error::Result;
use crate::frame::Frame;
use crate::ir::{Access, Builder, Class, Kind, Operand, Value, Word};
use crate::tgsi::constants::VECTOR_BYTES;
use crate::tgsi::float::ONE;
use crate::tgsi::shader::{Destination, File, Register, Shader, Source, Stage};

/// The longest array of temporaries for which comparisons beat local memory.
const MAX_PICKED: usize = 12;
/// What an output holds until it is written, and an input that no output feeds.
pub const UNSET: [u32; 4] = [0, 0, 0, ONE];

/// The places of the registers that can be written.
pub struct Registers {
    outputs: Vec<Value>,
    temporaries: Vec<Value>,
    addresses: Vec<Value>,
    /// The temporaries that are in local memory, in its order, and the address of the first.
    in_memory: Vec<u32>,
    base: u32,
}

impl Registers {
    pub fn new(b: &Builder, shader: &Shader, frame: &mut Frame) -> Result<Self> {
        let arrays: BTreeSet<_> = (shader.statements.iter().flat_map(|it| it.registers()))
            .filter(|it| it.file == File::Temporary && it.among.len() > MAX_PICKED)
            .map(|it| (it.among.start, it.among.end))
            .collect();
        let in_memory = BTreeSet::from_iter(arrays.into_iter().flat_map(|(start, end)| start..end));
        let base = frame.reserve(VECTOR_BYTES * in_memory.len() as u32, VECTOR_BYTES)?;
        if !in_memory.is_empty() {
            clear(b, base..frame.bytes);
        }
        let outputs = b.values(4 * shader.outputs.len());
        outputs.iter().zip(UNSET.iter().cycle()).for_each(|(&it, &bits)| b.assign(it, bits));
        Ok(Self {
            outputs,
            temporaries: b.values(4 * shader.temporaries as usize),
            addresses: b.values(4 * shader.addresses as usize),
            in_memory: Vec::from_iter(in_memory),
            base,
        })
    }

    fn value(&self, file: File, number: u32, component: usize) -> Value {
        let values = match file {
            File::Output => &self.outputs,
            File::Address => &self.addresses,
            _ => &self.temporaries,
        };
        values[4 * number as usize + component]
    }
}

/// Zeroes local memory, so that no result depends on what another batch has left there.
fn clear(b: &Builder, bytes: Range<u32>) {
    let (address, top) = (b.value(Class::Word), b.block());
    b.assign(address, bytes.start);
    b.enter(top);
    store(b.word(address), &[b.word(0); 4]);
    b.assign(address, b.word(address) + VECTOR_BYTES);
    b.branch(b.word(address).below(bytes.end), top);
}

fn store(address: Word, words: &[Word]) {
    let modifiers = Modifiers { space: Space::Local, ..wide(words.len()) };
    let mut sources = vec![address.operand, Operand::TRUE];
    sources.extend(words.iter().map(|it| it.operand));
    address.builder.emit(Kind::Store(Access::default()), modifiers, &[], &sources);
}

impl<'a> Translator<'a> {
    /// A source with its swizzle and its signs.
    pub(super) fn source(&self, source: &Source, is_float: bool) -> Vector<'a> {
        let mut words = self.read(&source.register);
        for word in &mut words {
            if source.absolute {
                *word = if is_float { word.absolute() } else { word.max(true, -*word) };
            }
            if source.negate {
                *word = if is_float { word.negated() } else { -*word };
            }
        }
        source.swizzle.map(|it| words[it])
    }

    /// A register's place among those that it may be.
    pub(super) fn place(&self, register: &Register) -> Word<'a> {
        let Some(index) = register.index else { return self.b.word(0) };
        let word = self.element(index.file, index.number)[index.component];
        (word + index.offset as u32).min(false, register.among.len() as u32 - 1)
    }

    /// The space and the address of a register that is in memory.
    fn address(&self, file: File, number: u32) -> Option<(Space, u32)> {
        let Registers { in_memory, base, .. } = &self.registers;
        let (space, base, place) = match file {
            File::Constant => {
                (Space::Constant, self.layout.constants[self.shader.stage as usize], number)
            }
            File::Temporary => (Space::Local, *base, in_memory.binary_search(&number).ok()? as u32),
            _ => return None,
        };
        Some((space, base + VECTOR_BYTES * place))
    }

    /// The same for a register with an index, if its whole array is in memory.
    fn indexed_address(&self, register: &Register) -> Option<(Space, Word<'a>)> {
        let is_long = register.file == File::Constant || register.among.len() > MAX_PICKED;
        let first = self.address(register.file, register.among.start);
        let (space, first) = first.filter(|_| is_long && register.index.is_some())?;
        Some((space, self.place(register) * VECTOR_BYTES + first))
    }

    fn read(&self, register: &Register) -> Vector<'a> {
        if let Some((space, address)) = self.indexed_address(register) {
            return from_fn(|at| self.load(space, address + 4 * at as u32));
        }
        let (place, first) = (self.place(register), register.among.start);
        register.among.clone().skip(1).fold(self.element(register.file, first), |others, number| {
            let (is_it, words) =
                (place.equals(number - first), self.element(register.file, number));
            from_fn(|at| is_it.select(words[at], others[at]))
        })
    }

    /// The register that has this number.
    pub(super) fn element(&self, file: File, number: u32) -> Vector<'a> {
        from_fn(|at| match (self.address(file, number), file) {
            (Some((Space::Constant, address)), _) => self.constant(address + 4 * at as u32),
            (Some((space, address)), _) => self.load(space, self.b.word(address + 4 * at as u32)),
            (_, File::SystemValue) => self.constant(self.layout.instance),
            (_, File::Immediate) => self.b.word(self.shader.immediates[number as usize][at]),
            (_, File::Input) if self.shader.stage == Stage::Vertex => {
                self.record(4 * number + at as u32)
            }
            (_, File::Input) => self.pixel_input(self.shader.inputs[number as usize], at),
            _ => self.b.word(self.registers.value(file, number, at)),
        })
    }

    pub(super) fn record(&self, word: u32) -> Word<'a> {
        self.b.compute(Kind::Record(word), Modifiers::default(), &[])
    }

    pub(super) fn write(&self, Destination { register, mask }: &Destination, words: Vector<'a>) {
        let components = || (0..4).filter(|&at| mask[at]);
        if let Some((_, address)) = self.indexed_address(register) {
            return components().for_each(|at| store(address + 4 * at as u32, &[words[at]]));
        }
        let (file, place) = (register.file, self.place(register));
        for number in register.among.clone() {
            let mut words = words;
            if register.index.is_some() {
                let is_it = place.equals(number - register.among.start);
                let old = self.element(file, number);
                components().for_each(|at| words[at] = is_it.select(words[at], old[at]));
            }
            components().for_each(|at| match self.address(file, number) {
                Some((_, address)) => store(self.b.word(address + 4 * at as u32), &[words[at]]),
                None => self.b.assign(self.registers.value(file, number, at), words[at]),
            });
        }
    }
}
