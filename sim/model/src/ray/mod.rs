//! `trace`: one ray at a time through a tree of [`tesla_isa::ray`], in the RT core's order.

mod course;

use tesla_isa::host::{Counter, Fault};
use tesla_isa::ray::{CHILDREN, MAX_VISITS, NO_TRIANGLE, RECORD_BYTES, RECORD_WORDS};
use tesla_isa::ray::{STACK_LEVELS, TRIANGLE_LINK};
use tesla_isa::{Instruction, Operand, Register, WARP_SIZE};

use course::reaches;
pub use course::{Course, rank};

use super::access::is_mapped;
use super::lanes;
use super::registers::Registers;
use super::warp::{Stop, Surroundings};

/// A node or a triangle.
pub type Record = [u32; RECORD_WORDS];

/// The bits of t, u and v, and the triangle's number.
pub type Hit = [u32; 4];

/// A ray to trace.
#[derive(Clone, Copy, Debug)]
pub struct Query {
    /// The bits of its origin, least t, direction and greatest t.
    pub ray: [u32; 8],
    /// The address of its tree.
    pub root: u32,
    /// The first hit will do.
    pub any_hit: bool,
}

/// What has become of a ray.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Walk {
    /// The best hit that it found.
    pub hit: Hit,
    /// What stopped it early, with the address that it was about to visit.
    pub fault: Option<(Fault, u32)>,
    /// The nodes that it visited,
    pub nodes: u32,
    /// and the triangles.
    pub triangles: u32,
}

/// A record that waits for a visit.
#[derive(Clone, Copy)]
struct Reached {
    address: u32,
    is_triangle: bool,
    /// The rank of the t at which the ray enters its box.
    entry: u32,
    /// The levels of the hardware's stack that are in use below it.
    level: usize,
}

impl Query {
    /// Walks the tree for at most so many `visits`. `read` gives the record at an aligned address.
    pub fn walk(self, visits: u32, mut read: impl FnMut(u32) -> Result<Record, Fault>) -> Walk {
        let hit = [self.ray[7], 0, 0, NO_TRIANGLE];
        let mut walk = Walk { hit, fault: None, nodes: 0, triangles: 0 };
        let Some(course) = Course::new(self.ray) else { return walk };
        let mut stack = Vec::with_capacity(CHILDREN * STACK_LEVELS);
        stack.push(Reached { address: self.root, is_triangle: false, entry: 0, level: 0 });
        while let Some(Reached { address, is_triangle, entry, level }) = stack.pop() {
            let end = rank(walk.hit[0]);
            if !reaches(entry, end) {
                continue;
            }
            // Siblings are in order, so if the best hit hides the next, it hides them all.
            while stack.pop_if(|it| it.level == level && !reaches(it.entry, end)).is_some() {}
            let has_siblings = stack.last().is_some_and(|it| it.level == level);
            let level = level + usize::from(has_siblings);

            let is_aligned = address.is_multiple_of(RECORD_BYTES as u32);
            let is_bad = level > STACK_LEVELS || walk.nodes + walk.triangles == visits;
            let record = if is_aligned { read(address) } else { Err(Fault::Misaligned) };
            let record =
                match record.and_then(|it| if is_bad { Err(Fault::BadTree) } else { Ok(it) }) {
                    Ok(record) => record,
                    Err(fault) => return Walk { fault: Some((fault, address)), ..walk },
                };
            if is_triangle {
                walk.triangles += 1;
                if course.improve(&mut walk.hit, &record) && self.any_hit {
                    break;
                }
            } else {
                walk.nodes += 1;
                let older = stack.len();
                stack.extend((0..CHILDREN).rev().filter_map(|child| {
                    let (link, entry) = (record[4 + child], course.enter(&record, child)?);
                    let distance = (link & !TRIANGLE_LINK).saturating_mul(RECORD_BYTES as u32);
                    let address = address.saturating_add(distance) & !(RECORD_BYTES as u32 - 1);
                    let is_triangle = link & TRIANGLE_LINK != 0;
                    (distance != 0).then_some(Reached { address, is_triangle, entry, level })
                }));
                stack[older..].sort_by_key(|it| std::cmp::Reverse(it.entry));
            }
        }
        walk
    }
}

/// Executes `trace` in the lanes of `mask`. Each visit takes a clock.
pub(crate) fn execute(
    it: &Instruction,
    registers: &mut Registers,
    mask: u32,
    around: &mut Surroundings,
) -> Result<(), Stop> {
    let Operand::Register(b) = it.b else { unreachable!("the codec allows only a register") };
    let launch = around.program.launch;
    let mut results = [[0; WARP_SIZE]; 4];
    for lane in lanes::of(mask) {
        let source = |i: usize| Register([b, it.c][i / 4].0 + i as u8 % 4);
        let ray = std::array::from_fn(|i| registers.read(source(i))[lane]);
        let query = Query { ray, root: registers.read(it.a)[lane], any_hit: it.modifiers.any_hit };
        let walk = query.walk(MAX_VISITS, |address| {
            let last = address | (RECORD_BYTES as u32 - 1);
            if address < launch.memory_base || last >= launch.memory_limit {
                Err(Fault::GlobalAddress)
            } else if !is_mapped(address, around) {
                Err(Fault::Unmapped)
            } else {
                Ok(around.memory.words(address))
            }
        });
        around.counters.add(Counter::Rays, 1);
        around.counters.add(Counter::RayNodes, walk.nodes);
        around.counters.add(Counter::RayTriangles, walk.triangles);
        around.clock += u64::from(walk.nodes + walk.triangles);
        if let Some((fault, address)) = walk.fault {
            return Err(Stop { fault, lane: lane as u32, address: Some(address) });
        }
        for (result, word) in results.iter_mut().zip(walk.hit) {
            result[lane] = word;
        }
    }
    for (word, result) in (0..).zip(&results) {
        registers.write(Register(it.d.0 + word), result, mask);
    }
    Ok(())
}
