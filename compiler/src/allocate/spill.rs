//! Keeps values out of their register file: saved after each definition, fetched before each use.

use tesla_isa::{Compare, Modifiers, Op, SourceLine, Space};

use super::ranges::Ranges;
use super::webs::Webs;
use crate::error::Cause;
use crate::frame::Frame;
use crate::ir::{Access, Class, Function, Instruction, Kind, Operand, Value};

/// Where a spilled value is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    /// Nowhere: its recipe makes it again.
    Recipe,
    /// A predicate, as 0 or 1 in this word.
    Word(Value),
    /// At this offset in the frame.
    Local(u32),
}

struct Spiller<'a> {
    webs: &'a Webs,
    homes: Vec<Option<Home>>,
    frame: &'a mut Frame,
    classes: &'a mut Vec<Class>,
    output: Vec<Instruction>,
}

/// Rewrites the function so that the `spilled` bundles live only next to their uses.
pub fn spill(
    function: &mut Function,
    webs: &Webs,
    spilled: &[usize],
    class: Class,
    frame: &mut Frame,
) -> Result<(), Cause> {
    let mut homes = vec![None; function.classes.len()];
    let mut slots: Vec<(u32, Ranges)> = Vec::new();
    for web in spilled.iter().flat_map(|&bundle| &webs.bundles[bundle].lanes) {
        let movable: Vec<_> =
            web.values.iter().filter(|it| !webs.facts[it.index()].pinned).collect();
        let home = match (&movable[..], class) {
            ([], _) => continue,
            ([only], _) if !webs.facts[only.index()].recipe.is_empty() => Home::Recipe,
            (_, Class::Predicate) => Home::Word(function.value(Class::Word)),
            (_, Class::Word) => {
                let free = slots.iter().position(|(_, taken)| !taken.overlaps(&web.ranges));
                let slot = free.unwrap_or(slots.len());
                if free.is_none() {
                    slots.push((frame.reserve(4, 4)?, Ranges::default()));
                }
                slots[slot].1.extend(&web.ranges, 0);
                Home::Local(slots[slot].0)
            }
        };
        movable.into_iter().for_each(|value| homes[value.index()] = Some(home));
    }
    let classes = &mut function.classes;
    let mut spiller = Spiller { webs, homes, frame, classes, output: Vec::new() };
    for block in &mut function.blocks {
        block.instructions.drain(..).for_each(|instruction| spiller.rewrite(instruction));
        spiller.fetch(std::slice::from_mut(&mut block.condition), block.line);
        block.instructions = std::mem::take(&mut spiller.output);
    }
    Ok(())
}

impl Spiller<'_> {
    fn home(&self, value: Value) -> Option<Home> {
        self.homes.get(value.index()).copied().flatten()
    }

    fn temporary(&mut self, like: Value) -> Value {
        self.classes.push(self.classes[like.index()]);
        Value(self.classes.len() as u32 - 1)
    }

    fn local(&mut self, kind: Kind, offset: u32, line: SourceLine) -> Instruction {
        match kind {
            Kind::Store(_) => self.frame.spills.stored += 4,
            _ => self.frame.spills.loaded += 4,
        }
        let modifiers = Modifiers { space: Space::Local, ..Modifiers::default() };
        let plain = Instruction::new(kind, &[], &[self.frame.base, Operand::TRUE], line);
        Instruction { modifiers, offset: offset as i32, ..plain }
    }

    fn rewrite(&mut self, mut it: Instruction) {
        let target = it.results.first().and_then(|&result| self.home(result));
        let within_home = matches!((it.kind, &it.sources[..]), (Kind::Copy, &[Operand::Value(from)])
            if target.is_some() && self.home(from) == target);
        if within_home || target == Some(Home::Recipe) {
            return;
        }
        self.fetch(&mut it.sources, it.line);
        let mut saves = Vec::new();
        for result in &mut it.results {
            let Some(home) = self.home(*result) else { continue };
            *result = self.temporary(*result);
            match home {
                Home::Recipe => {}
                Home::Word(word) => {
                    let sources = [Operand::ZERO, 1.into(), Operand::Not(*result)];
                    saves.push(Instruction::new(
                        Kind::Machine(Op::Sel),
                        &[word],
                        &sources,
                        it.line,
                    ));
                }
                Home::Local(offset) => {
                    let mut store = self.local(Kind::Store(Access::default()), offset, it.line);
                    store.sources.push((*result).into());
                    saves.push(store);
                }
            }
        }
        self.output.push(it);
        self.output.extend(saves);
    }

    fn fetch(&mut self, operands: &mut [Operand], line: SourceLine) {
        for index in 0..operands.len() {
            let Some(value) = operands[index].value() else { continue };
            let Some(home) = self.home(value) else { continue };
            let steps = match home {
                Home::Recipe => self.webs.facts[value.index()].recipe.clone(),
                Home::Word(word) => {
                    let modifiers =
                        Modifiers { compare: Compare::NotEqual, ..Modifiers::default() };
                    let sources = [word.into(), Operand::ZERO, Operand::TRUE];
                    let test = Instruction::new(Kind::Machine(Op::Isetp), &[value], &sources, line);
                    vec![Instruction { modifiers, ..test }]
                }
                Home::Local(at) => {
                    let load = self.local(Kind::Load(Access::default()), at, line);
                    vec![Instruction { results: vec![value], ..load }]
                }
            };
            let mut temporary = value;
            for (index, mut step) in steps.into_iter().enumerate() {
                let earlier =
                    step.sources.iter_mut().filter(|it| index > 0 && it.value().is_some());
                earlier.for_each(|source| *source = temporary.into());
                temporary = self.temporary(step.results[0]);
                self.output.push(Instruction { results: vec![temporary], line, ..step });
            }
            for operand in operands.iter_mut().filter(|it| it.value() == Some(value)) {
                *operand = operand.with(temporary.into());
            }
        }
    }
}
