//! Finds the races of an access to shared or global memory, and judges whether they can do harm.

use tesla_isa::marks::{Intent, Mark, Strength};
use tesla_isa::{Register, Space, WARP_SIZE};

use super::access::Access;
use super::history::{Class, PAGE_BYTES, Record, remember};
use super::report::Site;
use super::{BlockState, Problem, Sanitizer};
use crate::atomic::Change;
use crate::lanes::{self, mask_where};
use crate::warp::Surroundings;

/// An earlier access that is not before a lane's.
#[derive(Clone, Copy)]
pub struct Conflict {
    class: Class,
    earlier: Record,
    lane: usize,
    /// The cell that both touch.
    address: u32,
    bytes: u32,
}

impl Class {
    pub(super) fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::Atomic => "makes an atomic change",
        }
    }
}

/// Some bytes of a word that starts at a multiple of four.
fn part(word: u32, address: u32, bytes: u32) -> u32 {
    word >> (8 * (address % 4)) & u32::MAX >> (32 - 8 * bytes)
}

impl Access<'_> {
    /// What a lane stores in a cell.
    fn stored(&self, lane: usize, address: u32, bytes: u32) -> u32 {
        let offset = address - self.addresses[lane];
        part(self.registers.read(Register(self.it.d.0 + (offset / 4) as u8))[lane], offset, bytes)
    }

    fn word(&self, address: u32, around: &Surroundings) -> u32 {
        if self.space == Space::Shared {
            around.shared[address as usize / 4]
        } else {
            around.memory.watched().load_word(address)
        }
    }

    /// Whether a lane's store to a cell makes a difference.
    fn changes(&self, lane: usize, address: u32, bytes: u32, around: &Surroundings) -> bool {
        lanes::holds(self.unwritten, lane)
            || self.stored(lane, address, bytes) != part(self.word(address, around), address, bytes)
    }
}

impl Sanitizer {
    /// Compares an access that is about to be made with the history, and adds it to that.
    #[inline(always)]
    pub(super) fn check_races(
        &mut self,
        block: &mut BlockState,
        access: &Access,
        around: &Surroundings,
    ) {
        let Access { class, addresses, .. } = *access;
        // Of the lanes in a row that read one address, the first and the last stand for all.
        let (mut rest, mut before) = (access.mask, *addresses);
        before.copy_within(..WARP_SIZE - 1, 1);
        let before = std::hint::black_box(&before);
        if class == Class::Read {
            let repeats = rest & rest << 1 & mask_where!(|lane| addresses[lane] == before[lane]);
            rest &= !(repeats & repeats >> 1);
        }
        let leaps = mask_where!(|lane| addresses[lane] ^ before[lane] >= PAGE_BYTES);
        if access.space == Space::Global && (rest & leaps).count_ones() > 2 {
            self.global.prefetch(addresses, rest, class);
        }
        while let Some(first) = lanes::of(rest).next() {
            let here = rest & mask_where!(|lane| addresses[lane] ^ addresses[first] < PAGE_BYTES);
            match class {
                Class::Read => {
                    self.check_page::<{ Class::Read as usize }>(block, access, here, around)
                }
                Class::Write => {
                    self.check_page::<{ Class::Write as usize }>(block, access, here, around)
                }
                Class::Atomic => {
                    self.check_page::<{ Class::Atomic as usize }>(block, access, here, around)
                }
            }
            rest &= !here;
        }
        for index in 0..self.conflicts.len() {
            self.judge(block, access, self.conflicts[index], around);
        }
        self.conflicts.clear();
        if access.strength > Strength::Plain {
            self.signal(block, access, around);
        }
    }

    /// The same for lanes whose addresses are in one page, and whose class is `CLASS`.
    fn check_page<const CLASS: usize>(
        &mut self,
        block: &mut BlockState,
        access: &Access,
        here: u32,
        around: &Surroundings,
    ) {
        const CLASSES: [Class; 3] = [Class::Read, Class::Write, Class::Atomic];
        let Self { graph, global, conflicts, marks, .. } = self;
        let (class, order) = (CLASSES[CLASS], &block.order);
        let (history, floor) = if access.space == Space::Shared {
            (&mut block.history, order.barrier)
        } else {
            (global, 1)
        };
        let page = history.page(access.addresses[here.trailing_zeros() as usize]);
        page.prepare(class, access.bytes);
        let bytes = 1 << page.shift;
        for lane in lanes::of(here) {
            let (site, mut address) = (access.site(lane), access.addresses[lane]);
            while address < access.addresses[lane] + access.bytes {
                let cell = ((address % PAGE_BYTES) >> page.shift) as usize;
                let mut changes =
                    class == Class::Write && access.changes(lane, address, bytes, around);
                for other in CLASSES.into_iter().filter(|&it| it != class || it == Class::Write) {
                    let pair = page.classes[other as usize].get_mut(cell);
                    let Some(pair) = pair.filter(|it| it[0].time() >= floor) else { continue };
                    for slot in [1, 0] {
                        let earlier = pair[slot];
                        if earlier.time() < floor {
                            continue;
                        }
                        let strength = intent(marks[earlier.site().pc as usize])
                            .map_or(Strength::Plain, |it| it.strength);
                        let is_strong = strength.min(access.strength) > Strength::Plain;
                        if is_strong && strength.max(access.strength) == Strength::Synchronising {
                            // These two are made to meet.
                        } else if !graph.is_before(order, site.thread, earlier, is_strong) {
                            conflicts.push(Conflict {
                                class: other,
                                earlier,
                                lane,
                                address,
                                bytes,
                            });
                        } else if class == Class::Write {
                            // Whatever would race with that will race with this.
                            changes |= earlier.changes() && earlier.time() >= order.barrier;
                            *pair = [pair[1 - slot], Record::default()];
                        }
                    }
                }
                remember(
                    &mut page.classes[CLASS][cell],
                    Record::new(graph.now, site, changes),
                    order,
                    floor,
                );
                address += bytes;
            }
        }
    }

    fn judge(
        &mut self,
        block: &mut BlockState,
        access: &Access,
        conflict: Conflict,
        around: &Surroundings,
    ) {
        let Conflict { class, earlier, lane, address, bytes } = conflict;
        let (site, now, space) = (access.site(lane), self.graph.now, access.space);
        let (other, in_warp) =
            (earlier.thread as usize % WARP_SIZE, earlier.thread ^ site.thread < WARP_SIZE as u32);
        let agreed = &mut block.warps[access.rank].agreed;
        let is_harmless = match (class, access.class) {
            (Class::Write, Class::Write) => {
                let are_alike = match earlier.time() == now {
                    true => {
                        access.stored(lane, address, bytes) == access.stored(other, address, bytes)
                    }
                    false => !access.changes(lane, address, bytes, around),
                };
                if are_alike {
                    let times = agreed.entry((space, address)).or_insert([0; _]);
                    times[lane] = now;
                    times[if earlier.time() == now { other } else { lane }] = now;
                }
                are_alike
            }
            (Class::Read, Class::Write) => !access.changes(lane, address, bytes, around),
            // A thread that has itself stored the same value does not care whose it reads.
            (Class::Write, Class::Read) => {
                let stored_too = |(own, &time): (u32, &u64)| {
                    time >= earlier.time()
                        && block.order.distance(site.thread, access.first + own, time) == 0
                };
                !earlier.changes()
                    || agreed
                        .get(&(space, address))
                        .is_some_and(|times| (0..).zip(times).any(stored_too))
            }
            _ => false,
        };
        let intents = [earlier.site().pc, access.pc].map(|pc| intent(self.marks[pc as usize]));
        let both = || intents.iter().flatten();
        let are_volatile = both().all(|it| it.strength == Strength::Volatile);
        let is_expected = are_volatile && space == Space::Global && !in_warp;
        let is_marking =
            [class, access.class].contains(&Class::Read) && both().any(|it| it.is_test_and_set);
        let distance = block.order.distance(site.thread, earlier.thread, earlier.time());
        let why = match distance {
            _ if is_harmless => "The value is the same in either order.",
            _ if is_marking => {
                "Every thread that finds the place unset stores the same value there."
            }
            _ if is_expected => "Both are volatile, so the program may expect either order.",
            1 if earlier.time() == now => {
                "Both store in one instruction, and only one value stays."
            }
            1 if self.is_in_lock_step => {
                "They are of one warp, but on two sides of a branch, and either side may run first."
            }
            1 => {
                "On this chip a warp's threads need not run in lock step: __syncwarp() would order them."
            }
            2 => "Either may come first, since no __syncthreads() stands between them.",
            _ => {
                "Either may come first: only atomics with fences, or the kernel's end, order two blocks."
            }
        };
        let parties: [(Site, _); 2] = [(earlier.site(), class.verb()), (site, access.class.verb())];
        let (regions, shadow) = (&self.shared, around.memory.watched());
        let is_note = is_harmless || is_marking || is_expected;
        self.report.add(Problem::Race, is_note, &parties, |report| {
            let place = access.locate(lane, regions, shadow, report);
            (format!("a race in {} memory", space.name()), vec![place, why.into()])
        });
    }

    /// Passes order on through the addresses of an atomic or a volatile access.
    fn signal(&mut self, block: &mut BlockState, access: &Access, around: &Surroundings) {
        let (order, rank) = (&mut block.order, access.rank);
        // Volatile stores keep their order with no fence, which matters if any thread waits for one.
        let is_awaited = access.class == Class::Write && self.has_polls;
        let releases = is_awaited || (access.class != Class::Read && order.has_news(rank));
        let acquires = access.class != Class::Write && (releases || self.graph.has_flags());
        for lane in lanes::of(if releases || acquires { access.mask } else { 0 }) {
            let address = access.addresses[lane];
            let flag = ((access.space == Space::Shared).then_some(order.first), address);
            if acquires {
                self.graph.acquire(&mut order.warps[rank], lane, flag);
            }
            // An atomic that changes nothing, such as a vain attempt at a lock, signals nothing.
            let is_vain = || {
                let word = |at| u64::from(access.word(address + 4 * at, around)) << (32 * at);
                let old = (0..access.bytes / 4).map(word).sum();
                Change::of(access.it, access.registers, lane).apply(old) == old
            };
            if releases && !(access.class == Class::Atomic && is_vain()) {
                self.graph.release(order, rank, lane, flag);
            }
        }
    }
}

pub fn intent(mark: Option<Mark>) -> Option<Intent> {
    if let Some(Mark::Access(intent)) = mark { Some(intent) } else { None }
}
