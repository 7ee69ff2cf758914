//! Pointers to the host's memory.
//!
//! An access reads only the low half of its address, so it would take such a pointer for a device
//! address. Checking the upper half costs time. So a kernel gets the checks only for a launch in
//! which, by [`Module::needs_checks`], a host pointer can reach one of its accesses.

use std::ops::Range;

use tesla_isa::{Op, PARAMETER_BYTES, Space};

use super::error::Result;
use super::ir::{Function, Instruction, Kind, Long, Operand, Word};
use super::optimise::{clean_up, make_single_assignment};
use super::plan::{Calling, Plan};
use super::select::{Context, select};
use super::{Module, Options};

/// The upper halves of the host's addresses. Smaller ones also come of an unsigned index that has
/// wrapped, which did no harm where pointers had 32 bits.
pub const HOST_UPPER_HALVES: Range<u32> = 0x100..0x1_0000;
/// Where a checked access through a host pointer goes. Nothing is ever mapped there.
pub const HOST_POINTER_FAULT: u32 = 0xdea0;

/// Memory of the host's that has a twin on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mirror {
    /// The host's address.
    pub host: u64,
    /// The twin's.
    pub device: u32,
    /// The size.
    pub bytes: u32,
}

/// Where a launch may come upon the host's addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HostPointers {
    /// The words of the parameters that hold the upper half of one, by offset.
    pub arguments: Vec<u32>,
    /// Memory may hold some.
    pub in_memory: bool,
    /// The host's memory that checked accesses can reach.
    pub mirrors: Vec<Mirror>,
    /// The device may have been given the host's address of one of those.
    pub exposed: bool,
}

/// What an access makes of the upper half of its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UpperHalf {
    /// Nothing.
    Ignored,
    /// The host's address of a mirror leads to the twin, and any other of the host's is a fault. A
    /// variable that is a twin has the host's address.
    Checked,
    /// A mark reads it, for [`Module::needs_checks`] to find.
    Marked,
}

impl HostPointers {
    /// The device's address for a pointer, or none if it is to memory that only the host has.
    pub fn device_address(&self, pointer: u64) -> Option<u32> {
        let holds = |it: &&Mirror| pointer.wrapping_sub(it.host) < u64::from(it.bytes);
        match self.mirrors.iter().find(holds) {
            Some(mirror) => Some(mirror.device + (pointer - mirror.host) as u32),
            None if HOST_UPPER_HALVES.contains(&((pointer >> 32) as u32)) => None,
            None => Some(pointer as u32),
        }
    }

    /// The same as code, with [`HOST_POINTER_FAULT`] for none.
    pub(super) fn narrow<'a>(&self, pointer: Long<'a>) -> Word<'a> {
        let Range { start, end } = HOST_UPPER_HALVES;
        let is_the_hosts = (pointer.high - start).below(end - start);
        let unmirrored = is_the_hosts.select(HOST_POINTER_FAULT, pointer.low);
        self.mirrors.iter().fold(unmirrored, |other, mirror| {
            let Long { low, high } = pointer - pointer.low.builder.long(mirror.host);
            (high.equals(0) & low.below(mirror.bytes)).select(low + mirror.device, other)
        })
    }
}

impl Module {
    /// Whether `kernels()[kernel]` must be compiled with [`UpperHalf::Checked`], given
    /// [`Options::host`].
    pub fn needs_checks(&self, kernel: usize, options: &Options) -> Result<bool> {
        let host = &options.host;
        if host.arguments.is_empty() && !host.in_memory && host.mirrors.is_empty() {
            return Ok(false);
        }
        let functions = self.marked_functions(kernel, options)?;
        let follow = |is_seed: &dyn Fn(Operand) -> bool, gives_seeds: &dyn Fn(&_) -> bool| {
            let flows = functions.iter().map(|it| Flow::of(it, is_seed, gives_seeds));
            flows.fold(Flow::default(), Flow::or)
        };
        let is_constant_load = |it: &Instruction| {
            matches!(it.kind, Kind::Load(_)) && it.modifiers.space == Space::Constant
        };
        let arguments = follow(
            &|it| matches!(it, Operand::Constant(offset) if host.arguments.contains(&offset)),
            &|it| is_constant_load(it) && !host.arguments.is_empty(),
        );
        let is_a_mirrors = |half| host.mirrors.iter().any(|it| u64::from(half) == it.host >> 32);
        let variables = follow(&|it| it.immediate().is_some_and(is_a_mirrors), &|_| false);
        let loaded = follow(&|it| matches!(it, Operand::Constant(PARAMETER_BYTES..)), &|it| {
            matches!(it.kind, Kind::Load(_) | Kind::Atomic(_) | Kind::Arguments | Kind::Call(_))
        });
        // A variable may go by its twin's address while the kernel meets no other, and keeps it to itself.
        Ok(arguments.is_marked
            || variables.escapes
            || (variables.is_marked && host.exposed)
            || (loaded.is_marked && (host.in_memory || host.exposed || arguments.escapes)))
    }

    /// The kernel and the functions that it does not inline.
    fn marked_functions(&self, kernel: usize, options: &Options) -> Result<Vec<Function>> {
        let (entry, kernel) = self.entry(kernel);
        let plan = Plan::new(self, kernel, options)?;
        let options = Options { upper_half: UpperHalf::Marked, ..options.clone() };
        let mut context = Context::new(self, &options, &plan, &entry.parameters);
        let called =
            plan.order.iter().filter(|&&it| it != kernel && plan.calling[&it] != Calling::Inline);
        let marked = |&index| {
            let mut function = select(&mut context, index)?;
            make_single_assignment(&mut function);
            clean_up(&mut function);
            Ok(function)
        };
        called.chain([&kernel]).map(marked).collect()
    }
}

/// Where some words get to, as upper halves of pointers.
#[derive(Clone, Copy, Default)]
struct Flow {
    /// To an access.
    is_marked: bool,
    /// To memory, or to another function.
    escapes: bool,
}

impl Flow {
    /// Follows the operands that are seeds, and the results of the instructions that give seeds.
    fn of(
        function: &Function,
        is_seed: &dyn Fn(Operand) -> bool,
        gives_seeds: &dyn Fn(&Instruction) -> bool,
    ) -> Self {
        let mut reached = vec![false; function.classes.len()];
        let any = |reached: &[bool], operands: &[Operand]| {
            operands
                .iter()
                .any(|&it| it.value().map_or_else(|| is_seed(it), |it| reached[it.index()]))
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in &function.blocks {
                for it in &block.instructions {
                    if gives_seeds(it) || any(&reached, passed_on(it)) {
                        for result in &it.results {
                            changed |= !std::mem::replace(&mut reached[result.index()], true);
                        }
                    }
                }
                for edge in &block.edges {
                    let parameters = &function.blocks[edge.target].parameters;
                    for (to, &from) in parameters.iter().zip(&edge.arguments) {
                        if any(&reached, &[from]) {
                            changed |= !std::mem::replace(&mut reached[to.index()], true);
                        }
                    }
                }
            }
        }
        let flow = |it: &Instruction| Self {
            is_marked: it.kind == Kind::MARK && any(&reached, &it.sources),
            escapes: match it.kind {
                Kind::Store(_) | Kind::Atomic(_) => any(&reached, &it.sources[2..]),
                Kind::Call(_) | Kind::Return => any(&reached, &it.sources),
                _ => false,
            },
        };
        function.instructions().map(flow).fold(Self::default(), Self::or)
    }

    fn or(self, other: Self) -> Self {
        Self {
            is_marked: self.is_marked || other.is_marked,
            escapes: self.escapes || other.escapes,
        }
    }
}

/// The sources that leave the result a pointer if they are one. What is scaled is an index.
fn passed_on(it: &Instruction) -> &[Operand] {
    match it.kind {
        Kind::Machine(Op::Iadd | Op::Iaddc | Op::Sel | Op::Or | Op::Xor | Op::Imin | Op::Imax) => {
            &it.sources[..2]
        }
        Kind::Machine(Op::And) if it.sources[1].immediate().is_some() => &it.sources[..1],
        Kind::Multiply => &it.sources[2..],
        _ => &[],
    }
}
