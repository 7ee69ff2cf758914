//! Appends instructions to a function.

use std::cell::{Cell, RefCell};

use tesla_isa::{Geometry, Modifiers, Op, SourceLine, Width};

use super::{Block, Class, Edge, Flag, Function, Instruction, Kind, Long, Operand, Value, Word};

/// A function under construction. It is shared, so that [`Word`]s can have operators.
pub struct Builder {
    function: RefCell<Function>,
    block: Cell<usize>,
    started: Cell<u32>,
    /// The line of the instructions to come.
    pub line: Cell<SourceLine>,
}

impl Builder {
    /// Starts a new function, in its entry block.
    pub fn new(line: SourceLine) -> Self {
        let builder =
            Self::over(Function { blocks: vec![Block::default()], ..Function::default() });
        builder.line.set(line);
        builder
    }

    fn over(function: Function) -> Self {
        let function = RefCell::new(function);
        Self { function, block: Cell::new(0), started: Cell::new(0), line: Cell::default() }
    }

    /// Replaces each instruction by what `replace` appends, in order. That may branch.
    pub fn rewrite(function: &mut Function, mut replace: impl FnMut(&Self, Instruction)) {
        let blocks = function.blocks.len();
        let builder = Self::over(std::mem::take(function));
        for block in 0..blocks {
            builder.block.set(block);
            let (instructions, end) = builder.current(|it| {
                builder.started.set(it.rank);
                let end = (std::mem::take(&mut it.edges), it.condition, it.line);
                (std::mem::take(&mut it.instructions), end)
            });
            for instruction in instructions {
                builder.line.set(instruction.line);
                replace(&builder, instruction);
            }
            builder.current(|it| (it.edges, it.condition, it.line) = end);
        }
        *function = builder.function.into_inner();
    }

    pub fn finish(self) -> Function {
        let mut function = self.function.into_inner();
        function.sort_blocks();
        function
    }

    fn current<T>(&self, change: impl FnOnce(&mut Block) -> T) -> T {
        change(&mut self.function.borrow_mut().blocks[self.block.get()])
    }

    pub fn value(&self, class: Class) -> Value {
        self.function.borrow_mut().value(class)
    }

    pub fn values(&self, words: usize) -> Vec<Value> {
        (0..words).map(|_| self.value(Class::Word)).collect()
    }

    pub fn push(&self, instruction: Instruction) {
        self.current(|block| block.instructions.push(instruction));
    }

    pub fn emit(&self, kind: Kind, modifiers: Modifiers, results: &[Value], sources: &[Operand]) {
        self.push(Instruction {
            modifiers,
            ..Instruction::new(kind, results, sources, self.line.get())
        });
    }

    /// An instruction without modifiers or results.
    pub fn effect(&self, kind: Kind, sources: &[Operand]) {
        self.emit(kind, Modifiers::default(), &[], sources);
    }

    /// An instruction whose results are `words` new words.
    pub fn results(&self, kind: Kind, sources: &[Operand], words: usize) -> Vec<Word<'_>> {
        let results = self.values(words);
        self.emit(kind, Modifiers::default(), &results, sources);
        results.into_iter().map(|it| self.word(it)).collect()
    }

    /// An instruction whose result is a new word.
    pub fn compute(&self, kind: Kind, modifiers: Modifiers, sources: &[Operand]) -> Word<'_> {
        let result = self.value(Class::Word);
        self.emit(kind, modifiers, &[result], sources);
        self.word(result)
    }

    /// An instruction whose result is a new predicate.
    pub fn test(&self, kind: Kind, modifiers: Modifiers, sources: &[Operand]) -> Flag<'_> {
        let result = self.value(Class::Predicate);
        self.emit(kind, modifiers, &[result], sources);
        self.flag(result)
    }

    /// The first 1, 2 or 4 channels of the texture whose descriptor is at `address`.
    pub fn fetch(
        &self,
        op: Op,
        address: Word,
        geometry: Geometry,
        coordinates: &[Word],
        channels: usize,
    ) -> Vec<Word<'_>> {
        let mut sources = vec![address.operand, Operand::TRUE];
        sources.extend(coordinates.iter().map(|it| it.operand));
        sources.resize(2 + coordinates.len().next_power_of_two(), Operand::ZERO);
        let width = Width::ALL[(4 * channels).ilog2() as usize];
        let (modifiers, results) =
            (Modifiers { geometry, width, ..Modifiers::default() }, self.values(channels));
        self.emit(Kind::Texture(op), modifiers, &results, &sources);
        results.into_iter().map(|it| self.word(it)).collect()
    }

    pub fn assign(&self, to: Value, from: impl Into<Operand>) {
        self.push(Instruction::copy(to, from.into(), self.line.get()));
    }

    pub fn word(&self, operand: impl Into<Operand>) -> Word<'_> {
        Word { builder: self, operand: operand.into() }
    }

    pub fn flag(&self, operand: impl Into<Operand>) -> Flag<'_> {
        Flag { builder: self, operand: operand.into() }
    }

    pub fn long(&self, bits: u64) -> Long<'_> {
        Long { low: self.word(bits as u32), high: self.word((bits >> 32) as u32) }
    }

    /// A new block, to be filled after [`Self::start`].
    pub fn block(&self) -> usize {
        let blocks = &mut self.function.borrow_mut().blocks;
        blocks.push(Block::default());
        blocks.len() - 1
    }

    pub fn start(&self, block: usize) {
        self.block.set(block);
        self.started.set(self.started.get() + 1);
        self.current(|block| block.rank = self.started.get());
    }

    fn end(&self, condition: Operand, targets: &[usize]) {
        let edges = targets.iter().map(|&target| Edge { target, arguments: Vec::new() }).collect();
        self.current(|it| (it.edges, it.condition, it.line) = (edges, condition, self.line.get()));
    }

    /// Goes on in `block`.
    pub fn enter(&self, block: usize) {
        self.end(Operand::TRUE, &[block]);
        self.start(block);
    }

    /// Goes to `target` where `condition` holds, and on in a new block elsewhere.
    pub fn branch(&self, condition: impl Into<Operand>, target: usize) {
        let next = self.block();
        match condition.into() {
            Operand::TRUE => self.end(Operand::TRUE, &[target]),
            condition => self.end(condition, &[target, next]),
        }
        self.start(next);
    }

    /// Ends the path with an exit, a trap or a return. What follows is unreachable.
    pub fn stop(&self, kind: Kind, sources: &[Operand]) {
        self.effect(kind, sources);
        self.start(self.block());
    }
}
