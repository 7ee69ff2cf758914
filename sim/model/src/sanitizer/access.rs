//! Checks that an access is within bounds, and that what it reads has been written.

use tesla_isa::marks::{Intent, Marks, Strength};
use tesla_isa::{Atomic, Instruction, Op, Space, WARP_SIZE};

use super::bits::Bits;
use super::history::Class;
use super::report::{Report, Site};
use super::shadow::Region;
use super::{BlockState, Problem, Sanitizer};
use crate::access::Targets;
use crate::lanes::{self, Lanes, each, mask_where, vectorised};
use crate::memory::Memory;
use crate::registers::Registers;
use crate::warp::{Surroundings, Warp};

/// The lanes of an instruction that go to one space.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub it: &'a Instruction,
    pub registers: &'a Registers,
    pub pc: u32,
    /// The warp's place in its block, and the number in the launch of its first thread.
    pub rank: usize,
    pub first: u32,
    pub class: Class,
    pub strength: Strength,
    pub space: Space,
    pub addresses: &'a Lanes,
    pub bytes: u32,
    pub mask: u32,
    /// The lanes that find a value which was never written.
    pub unwritten: u32,
}

impl Access<'_> {
    #[inline(always)]
    pub fn site(&self, lane: usize) -> Site {
        Site { thread: self.first + lane as u32, pc: self.pc }
    }

    /// Where a lane goes. Outside global memory, that is near one of `regions`.
    pub fn locate(
        &self,
        lane: usize,
        regions: &[Region],
        memory: &Memory,
        report: &Report,
    ) -> String {
        let (address, bytes) = (self.addresses[lane], u64::from(self.bytes));
        let Some(shadow) = memory.shadow().filter(|_| self.space == Space::Global) else {
            let nearest = regions.iter().min_by_key(|it| it.distance(address));
            let astray = || {
                format!(
                    "address {address:#x} of {} memory, of which the kernel has none",
                    self.space.name()
                )
            };
            return nearest.map_or_else(astray, |it| it.locate(address, bytes));
        };
        let points_there = |offset| {
            let value = memory.load_word(report.launch.constant_base + offset);
            shadow.nearest(address).is_some_and(|it| it.holds(value, 1))
        };
        let argument =
            report.kernel.parameters.iter().position(|it| it.bytes == 8 && points_there(it.offset));
        let hint = argument.map(|it| format!(" (the kernel's argument {} points into it)", it + 1));
        shadow.locate(address, bytes) + &hint.unwrap_or_default()
    }
}

/// The local memory of a warp's threads, one after another.
pub struct Frames {
    /// The bytes of one thread.
    stride: u32,
    addressable: Bits,
    written: Bits,
    /// Those that have been entered, by any thread.
    regions: Vec<Region>,
}

impl Frames {
    pub fn new(local_bytes: u32) -> Self {
        let stride = local_bytes.next_multiple_of(16);
        let bits = || Bits::new(u64::from(stride) * WARP_SIZE as u64);
        Self { stride, addressable: bits(), written: bits(), regions: Vec::new() }
    }

    /// A thread starts a function. If its frame does not fit, the first access will tell.
    pub fn enter(&mut self, lane: usize, address: u32, bytes: u32) {
        let room = self.stride.saturating_sub(address);
        let (start, fitting) =
            (lane as u32 * self.stride + address.min(self.stride), bytes.min(room));
        self.addressable.clear(start, (bytes + Marks::FRAME_GUARD).min(room));
        self.addressable.set(start, fitting);
        self.written.clear(start, fitting);
        if !self.regions.iter().rev().any(|it| (it.start, it.bytes) == (address, bytes)) {
            self.regions.push(Region::new("a stack frame", address, bytes));
        }
    }
}

/// The lanes for which some value of `element` bytes has no written byte. With `sets`, marks all as written.
#[inline(always)]
fn find_unwritten(
    written: &mut Bits,
    places: &Lanes,
    access: &Access,
    element: u32,
    sets: bool,
) -> u32 {
    let (bytes, mut found) = (access.bytes, 0);
    // Mostly a warp's places lie close together, and all of their bytes are written.
    let first = places[lanes::of(access.mask).next().unwrap_or(0)];
    if access.mask & !mask_where!(|lane| places[lane].wrapping_sub(first) < Bits::NEAR) == 0 {
        let last =
            lanes::select(access.mask, places, &[first; _]).into_iter().fold(first, u32::max);
        if access.mask != 0 && written.has_all(first, last - first + bytes) {
            return 0;
        }
    }
    for lane in lanes::of(access.mask) {
        let bits = written.get(places[lane], bytes);
        if bits != (1 << bytes) - 1 {
            let is_blank = |at: u32| bits >> at & ((1 << element) - 1) == 0;
            found |= u32::from((0..bytes).step_by(element as usize).any(is_blank)) << lane;
            if sets {
                written.set_aligned(places[lane], bytes);
            }
        }
    }
    found
}

impl Sanitizer {
    /// Checks an access that is about to be made, and gives the lanes that must not make it. One with
    /// no `intent` is not the program's own, and only what it writes is noted.
    pub(super) fn check_access(
        &mut self,
        block: &mut BlockState,
        warp: &Warp,
        (it, mask): (&Instruction, u32),
        intent: Option<Intent>,
        around: &mut Surroundings,
    ) -> u32 {
        vectorised(
            #[inline(always)]
            move || self.check_lanes(block, warp, (it, mask), intent, around),
        )
    }

    #[inline(always)]
    fn check_lanes(
        &mut self,
        block: &mut BlockState,
        warp: &Warp,
        (it, mask): (&Instruction, u32),
        intent: Option<Intent>,
        around: &mut Surroundings,
    ) -> u32 {
        let (pc, rank, width) =
            (warp.control.path.pc, warp.place.rank as usize, it.modifiers.width);
        let (class, bytes, mask) = match it.op {
            Op::Ldm => (Class::Read, 16, mask & u32::MAX >> (32 - 8 * width.registers())),
            Op::Ld => (Class::Read, width.bytes(), mask),
            Op::St => (Class::Write, width.bytes(), mask),
            _ => (Class::Atomic, width.bytes(), mask),
        };
        let mut targets = Targets::NONE;
        targets.aim(it, &warp.registers, mask);
        let (addresses, mut barred) = (&targets.addresses, 0);
        if mask & mask_where!(|lane| addresses[lane] & (bytes - 1) != 0) != 0 {
            // The chip's own fault says all.
            return 0;
        }
        let (strength, element) =
            intent.map_or((Strength::Plain, 1), |it| (it.strength, it.element));
        let (first, registers) = (block.order.first + (rank * WARP_SIZE) as u32, &warp.registers);
        for (space, mask) in targets.spaces().filter(|it| it.0 != Space::Constant) {
            let space = if it.op == Op::Ldm { Space::Shared } else { space };
            let mut access = Access {
                it,
                registers,
                pc,
                rank,
                first,
                class,
                strength,
                space,
                addresses,
                bytes,
                mask,
                unwritten: 0,
            };
            let outside = mask & !self.within_bounds(block, &access, around.memory.watched());
            access.mask &= !outside;

            let (frames, sets) = (&mut block.warps[rank].frames, class != Class::Read);
            let (written, places) = match (space, around.memory.watched_mut().shadow_mut()) {
                (Space::Global, Some(shadow)) => (&mut shadow.written, *addresses),
                (Space::Shared, _) => (&mut block.written, *addresses),
                _ => (
                    &mut frames.written,
                    each!(|lane| (lane as u32 * frames.stride).wrapping_add(addresses[lane])),
                ),
            };
            access.unwritten =
                find_unwritten(written, &places, &access, bytes.min(element.into()), sets);
            if intent.is_none() {
                continue;
            }
            let reads = class == Class::Read
                || (class == Class::Atomic && it.modifiers.atomic != Atomic::Exchange);
            let blamed = outside | if reads { access.unwritten } else { 0 };
            lanes::of(blamed).for_each(|lane| {
                self.blame(
                    block,
                    &access,
                    lane,
                    lanes::holds(outside, lane),
                    around.memory.watched(),
                )
            });
            barred |= outside;
            if space != Space::Local {
                block.warps[rank].attendance.saw_access(mask, pc);
                self.check_races(block, &access, around);
            }
        }
        barred
    }

    /// The lanes that stay within a live allocation, a shared array or a frame.
    #[inline(always)]
    fn within_bounds(&self, block: &BlockState, access: &Access, memory: &Memory) -> u32 {
        let Access { addresses, bytes, mask, .. } = *access;
        if access.space == Space::Local {
            let Frames { stride, addressable, .. } = &block.warps[access.rank].frames;
            let is_within = |&lane: &usize| {
                addresses[lane] < *stride
                    && addressable.get(lane as u32 * stride + addresses[lane], bytes)
                        == (1 << bytes) - 1
            };
            return lanes::of(mask).filter(is_within).map(|lane| 1 << lane).sum();
        }
        let (mut within, mut rest) = (0, mask);
        while let Some(first) = lanes::of(rest).next() {
            let region = match memory.shadow().filter(|_| access.space == Space::Global) {
                Some(shadow) => shadow.below(addresses[first]).filter(|it| !it.is_freed),
                None => self.shared.iter().rfind(|it| it.start <= addresses[first]),
            };
            if let Some(it) = region {
                within |= mask_where!(|lane| it.holds(addresses[lane], bytes));
            }
            rest &= !within & !(1 << first);
        }
        within
    }

    /// Reports a lane that goes outside, or else reads what was never written.
    fn blame(
        &mut self,
        block: &BlockState,
        access: &Access,
        lane: usize,
        is_outside: bool,
        memory: &Memory,
    ) {
        let is_freed = access.space == Space::Global
            && memory.shadow().is_some_and(|it| it.is_freed(access.addresses[lane]));
        let (problem, what) = match access.space {
            _ if !is_outside => (Problem::Unwritten, "of memory that was never written"),
            _ if is_freed => (Problem::UseAfterFree, "of freed memory"),
            Space::Global => (Problem::OutOfBounds, "outside an allocation"),
            Space::Shared => (Problem::OutOfBounds, "outside a shared array"),
            _ => (Problem::OutOfBounds, "outside a stack frame"),
        };
        let noun = ["a read", "a write", "an atomic change"][access.class as usize];
        let regions = if access.space == Space::Local {
            &block.warps[access.rank].frames.regions
        } else {
            &self.shared
        };
        self.report.add(problem, false, &[(access.site(lane), access.class.verb())], |report| {
            (format!("{noun} {what}"), vec![access.locate(lane, regions, memory, report)])
        });
    }
}
