//! Keeps a pair of halves in one register.
//!
//! LLVM takes a pair apart if the source anywhere touches one half of it. A loop would then pack and
//! unpack its sums in every turn, with four instructions for each that does the work.

use std::collections::{HashMap, HashSet};

use tesla_isa::{Modifiers, Op, Width};

use super::{KnownBits, clean_up};
use crate::ir::{Class, Function, Instruction, Kind, Operand, Value};

/// What a value is of another word.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// Its low half.
    Low(Operand),
    /// Its high half.
    High(Operand),
    /// It, moved into the high half.
    Raised(Operand),
}

impl Part {
    fn of(it: &Instruction) -> Option<Self> {
        let Kind::Machine(op) = it.kind else { return None };
        let is_plain = it.modifiers == Modifiers::default();
        match (op, &it.sources[..]) {
            (Op::Ext, &[word]) if it.modifiers == to_low_half() => Some(Self::Low(word)),
            (Op::And, &[word, Operand::Immediate(0xffff)]) if is_plain => Some(Self::Low(word)),
            (Op::Shr, &[word, Operand::Immediate(16)]) if is_plain => Some(Self::High(word)),
            (Op::Shl, &[half, Operand::Immediate(16)]) if is_plain => Some(Self::Raised(half)),
            _ => None,
        }
    }
}

fn to_low_half() -> Modifiers {
    Modifiers { width: Width::Half, ..Modifiers::default() }
}

struct Parts(HashMap<Operand, Part>);

impl Parts {
    fn of(function: &Function) -> Self {
        let part = |it: &Instruction| Part::of(it).map(|part| (it.results[0].into(), part));
        Self(function.instructions().filter_map(part).collect())
    }

    /// The word whose halves these are, if they are.
    fn whole(&self, low: Operand, high: Operand) -> Option<Operand> {
        let &Part::Low(word) = self.0.get(&low)? else { return None };
        (self.0.get(&high) == Some(&Part::High(word))).then_some(word)
    }

    /// The word that an instruction only puts together again, if it does.
    fn repacked(&self, it: &Instruction) -> Option<Operand> {
        let is_or = it.kind == Kind::Machine(Op::Or) && it.modifiers == Modifiers::default();
        let &[a, b] = &it.sources[..] else { return None };
        let either = |(low, raised)| match self.0.get(&raised) {
            Some(&Part::Raised(high)) if is_or => self.whole(low, high),
            _ => None,
        };
        [(a, b), (b, a)].into_iter().find_map(either)
    }
}

/// Lets the halves of a word pass between blocks as that word.
pub fn keep_pairs_whole(function: &mut Function) {
    loop {
        let (parts, mut changed) = (Parts::of(function), false);
        for it in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            if let Some(word) = parts.repacked(it) {
                (*it, changed) = (Instruction::copy(it.results[0], word, it.line), true);
            }
        }
        let (mut narrow, predecessors) = (narrow_parameters(function), function.predecessors());
        for (block, sources) in predecessors.iter().enumerate() {
            while let Some(places) = find_pair(function, block, sources, &parts, &narrow) {
                for place in places {
                    narrow.remove(&function.blocks[block].parameters[place]);
                }
                merge(function, block, places);
                changed = true;
            }
        }
        if !changed {
            return unpack_where_read(function);
        }
        clean_up(function);
    }
}

/// Moves the unpacking of a loop's result out of the loop, to the one block that reads the half.
fn unpack_where_read(function: &mut Function) {
    let mut readers: HashMap<Value, HashSet<usize>> = HashMap::new();
    for (index, block) in function.blocks.iter().enumerate() {
        let reads = block.instructions.iter().flat_map(Instruction::reads);
        reads
            .chain(block.final_reads())
            .for_each(|it| _ = readers.entry(it).or_default().insert(index));
    }
    let edges = function
        .blocks
        .iter()
        .enumerate()
        .flat_map(|(from, it)| it.edges.iter().map(move |it| (it.target, from)));
    let loops: Vec<_> = edges.map(|(top, latch)| top..=latch).collect();
    let depth = |block: usize| loops.iter().filter(|it| it.contains(&block)).count();
    for index in 0..function.blocks.len() {
        let reader = |it: &Instruction| {
            let only =
                Part::of(it).and_then(|_| readers.get(&it.results[0])).filter(|it| it.len() == 1);
            only?.iter().copied().find(|&reader| reader > index && depth(reader) < depth(index))
        };
        let instructions = &mut function.blocks[index].instructions;
        for it in Vec::from_iter(instructions.extract_if(.., |it| reader(it).is_some())) {
            let reader = reader(&it).expect("it was picked for having one");
            function.blocks[reader].instructions.insert(0, it);
        }
    }
}

/// The parameters that never have a bit set in their high half.
fn narrow_parameters(function: &Function) -> HashSet<Value> {
    let known = KnownBits::of(function);
    let mut narrow: HashSet<_> =
        function.blocks.iter().flat_map(|block| &block.parameters).copied().collect();
    let mut before = None;
    while before.replace(narrow.len()) != Some(narrow.len()) {
        for edge in function.blocks.iter().flat_map(|block| &block.edges) {
            let parameters = &function.blocks[edge.target].parameters;
            for (&argument, parameter) in edge.arguments.iter().zip(parameters) {
                let is_passed_on = argument.value().is_some_and(|it| narrow.contains(&it));
                if !is_passed_on && known.ones(argument) > 0xffff {
                    narrow.remove(parameter);
                }
            }
        }
    }
    narrow
}

/// The places of two parameters that get the halves of a word: on some edge, and on each that closes
/// a loop.
fn find_pair(
    function: &Function,
    block: usize,
    sources: &[usize],
    parts: &Parts,
    narrow: &HashSet<Value>,
) -> Option<[usize; 2]> {
    let parameters = &function.blocks[block].parameters;
    let places = || (0..parameters.len()).filter(|&it| narrow.contains(&parameters[it]));
    let edges = || {
        let from =
            |&source: &usize| function.blocks[source].edges.iter().map(move |it| (source, it));
        sources.iter().flat_map(from).filter(|(_, edge)| edge.target == block)
    };
    places().flat_map(|low| places().map(move |high| [low, high])).find(|&[low, high]| {
        let is_split = |given: &[Operand]| parts.whole(given[low], given[high]).is_some();
        edges().any(|(_, edge)| is_split(&edge.arguments))
            && edges().all(|(source, edge)| source < block || is_split(&edge.arguments))
    })
}

/// Replaces two parameters by one, which each edge packs and the block unpacks.
fn merge(function: &mut Function, block: usize, [low, high]: [usize; 2]) {
    let Function { blocks, classes, .. } = function;
    let mut new = || {
        classes.push(Class::Word);
        Value(classes.len() as u32 - 1)
    };
    let machine = |op, result, sources: &[Operand], line| {
        Instruction::new(Kind::Machine(op), &[result], sources, line)
    };
    for source in blocks.iter_mut() {
        for edge in source.edges.iter_mut().filter(|edge| edge.target == block) {
            let (raised, packed, given) = (new(), new(), &mut edge.arguments);
            source.instructions.extend([
                machine(Op::Shl, raised, &[given[high], 16.into()], source.line),
                machine(Op::Or, packed, &[raised.into(), given[low]], source.line),
            ]);
            given[low] = packed.into();
            given.remove(high);
        }
    }
    let (block, pair) = (&mut blocks[block], new());
    let low = std::mem::replace(&mut block.parameters[low], pair);
    let high = block.parameters.remove(high);
    let line = block.instructions.first().map_or(block.line, |it| it.line);
    let extension = machine(Op::Ext, low, &[pair.into()], line);
    let unpacking = [
        Instruction { modifiers: to_low_half(), ..extension },
        machine(Op::Shr, high, &[pair.into(), 16.into()], line),
    ];
    block.instructions.splice(..0, unpacking);
}
