//! Register allocation: first the predicates, which spill to words, and then the words, which
//! spill to local memory.
//!
//! Values joined by copies form webs, and the webs of a wide operand form a bundle. Bundles take the
//! lowest free registers, widest first and then in the order of the code. One that finds none
//! either evicts others or is spilled, whichever is cheaper, and then allocation starts again.

mod copies;
mod ranges;
mod spill;
mod webs;

use std::cmp::Reverse;

use tesla_isa::Predicate;

use super::error::Cause;
use super::frame::Frame;
use super::ir::{Callee, Class, Function, Value};
pub use copies::replace_parameters;
use ranges::Ranges;
use webs::{Bundle, Webs};

/// How many registers and predicates some code writes, counted from the first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub registers: u32,
    pub predicates: u32,
}

impl Footprint {
    pub fn with(self, other: Self) -> Self {
        let registers = self.registers.max(other.registers);
        Self { registers, predicates: self.predicates.max(other.predicates) }
    }
}

/// What a function may use, and what its calls take away.
pub struct Limits<'a> {
    /// The first register for values and arguments. Any below it holds the stack pointer.
    pub first: u32,
    pub max_registers: u32,
    /// The last register and the last predicate must hold nothing where a block begins.
    pub leave_scratch: bool,
    /// `None` for code that may write everything.
    pub footprint: &'a dyn Fn(Callee) -> Option<Footprint>,
}

/// The owner of the ranges in which a call writes a register, or it is left as scratch.
const RESERVED: usize = usize::MAX;

/// Gives each value its register or predicate, by number. The function then has no parameters.
pub fn allocate(
    function: &mut Function,
    limits: &Limits,
    frame: &mut Frame,
) -> Result<Vec<u8>, Cause> {
    replace_parameters(function);
    let mut places = Vec::new();
    for class in [Class::Predicate, Class::Word] {
        let mut pinned = match class {
            Class::Predicate => Vec::new(),
            Class::Word => copies::reconcile_groups(function),
        };
        loop {
            let webs = Webs::new(function, class, &pinned, limits);
            places.resize(function.classes.len(), 0);
            let spilled = assign(&webs, class, limits, &mut places)?;
            if spilled.is_empty() {
                break;
            }
            let before = function.classes.len();
            spill::spill(function, &webs, &spilled, class, frame)?;
            pinned.extend((before..function.classes.len()).map(|index| Value(index as u32)));
        }
    }
    Ok(places)
}

/// Fills in `places`, and gives the bundles that found no room.
fn assign(
    webs: &Webs,
    class: Class,
    limits: &Limits,
    places: &mut [u8],
) -> Result<Vec<usize>, Cause> {
    let (first, end) = match class {
        Class::Word => (limits.first as usize, limits.max_registers as usize),
        Class::Predicate => (0, Predicate::TRUE.0.into()),
    };
    let mut registers = vec![Ranges::default(); end];
    for &(position, callee) in &webs.calls {
        let written = (limits.footprint)(callee).map_or(end, |footprint| match class {
            Class::Word => footprint.registers as usize,
            Class::Predicate => footprint.predicates as usize,
        });
        registers[..written].iter_mut().for_each(|it| it.insert(position, position + 1, RESERVED));
    }
    for &position in webs.blocks.iter().filter(|_| limits.leave_scratch) {
        registers[end - 1].insert(position, position + 1, RESERVED);
    }
    let bundles = &webs.bundles;
    let mut order: Vec<usize> = (0..bundles.len()).collect();
    order.sort_by_key(|&index| (Reverse(bundles[index].lanes.len()), bundles[index].start));
    let (mut bases, mut spilled) = (vec![0; bundles.len()], Vec::new());
    for index in order {
        let (bundle, width) = (&bundles[index], bundles[index].lanes.len());
        let choices = (first.next_multiple_of(width)..=end - width).step_by(width);
        let hint =
            bundle.hint.filter(|&hint| hint % width == 0 && hint >= first && hint + width <= end);
        let is_free = |&base: &usize| conflicts(&registers, bundle, base).next().is_none();
        let mut base = hint.into_iter().chain(choices.clone()).find(is_free);
        if base.is_none() {
            let eviction = |base| {
                let mut owners: Vec<usize> = conflicts(&registers, bundle, base).collect();
                owners.sort_unstable();
                owners.dedup();
                let weight =
                    |&owner: &usize| bundles.get(owner).map_or(f32::INFINITY, |it| it.weight);
                (owners.iter().map(weight).sum::<f32>(), base, owners)
            };
            let cheapest = choices.map(eviction).min_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((_, freed, owners)) = cheapest.filter(|it| it.0 < bundle.weight) {
                for &owner in &owners {
                    for (register, lane) in
                        registers[bases[owner]..].iter_mut().zip(&bundles[owner].lanes)
                    {
                        lane.ranges.iter().for_each(|(start, _)| register.remove(start));
                    }
                }
                spilled.extend(owners);
                base = Some(freed);
            }
        }
        match base {
            Some(base) => {
                bases[index] = base;
                for (register, lane) in (base..).zip(&bundle.lanes) {
                    registers[register].extend(&lane.ranges, index);
                    lane.values.iter().for_each(|value| places[value.index()] = register as u8);
                }
            }
            None if bundle.weight.is_finite() => spilled.push(index),
            None => return Err(Cause::Limit(format!("an instruction needs over {end} registers"))),
        }
    }
    Ok(spilled)
}

/// The owners of what keeps a bundle from the registers at `base`.
fn conflicts(registers: &[Ranges], bundle: &Bundle, base: usize) -> impl Iterator<Item = usize> {
    registers[base..]
        .iter()
        .zip(&bundle.lanes)
        .flat_map(|(register, lane)| register.owners(&lane.ranges))
}
