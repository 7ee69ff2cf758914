//! Loads, atomics and texture fetches in flight.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Response, Sector, Tag};

use super::records::{Destination, Loaded, Step, StepRow, rows_of};
use crate::types::{BEATS, LANES};

/// The most transactions in flight: one for each tag that the memory port leaves to a client.
pub const TAGS: usize = 64;

/// A sector's place in the ring, which has up to 256.
type RingIndex = Bits<8>;
/// A count of sectors.
type Count = Bits<9>;

/// The steps that can wait for a ring of this many sectors.
pub fn waiting_steps(sectors: usize) -> usize {
    (2 * sectors).min(256)
}

/// Keeps the steps that have results until their data have come, and gives them back in order.
///
/// A transaction is sent only when its sectors fit in a ring, so a response never has to wait. Its
/// tag is its place there. A ring with more sectors than there are tags gives them out in twos or fours.
///
/// In a unit of 32 lanes the ring has four banks, so that a step reads all of its transaction at once.
#[derive(LogicBlock, Part)]
pub struct LoadQueue {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A step.
    pub step: Signal<In, Step>,
    /// There is room for it, and for its transaction.
    pub has_room: Signal<Out, bool>,
    /// The tag for that transaction.
    pub tag: Signal<Out, Tag>,
    /// Take the step.
    pub push: Signal<In, bool>,
    /// No transaction is in flight.
    pub empty: Signal<Out, bool>,
    /// No step is here.
    pub idle: Signal<Out, bool>,
    /// A sector that was read.
    pub response: Signal<In, Maybe<Response>>,
    /// The steps, with their words.
    pub results: Sender<Loaded>,

    waiting: Fifo<Shader, Waiting>,
    ring: Vec<Ram<Shader, Sector, 8>>,
    /// The sectors given out so far, each with its transaction's last step, and those taken back.
    head: Reg<Shader, RingIndex>,
    tail: Reg<Shader, RingIndex>,
    /// The sectors that are not given out.
    spare: Reg<Shader, Count>,
    /// The tags of the transactions that have come in whole.
    arrived: Reg<Shader, Bits<TAGS>>,
    /// The step whose sector is being read.
    reading: Stage<Shader, Waiting>,
    capacity: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Waiting {
    destination: Destination,
    /// The step only ends an instruction, and has no transaction.
    empty: bool,
    /// Its sector within the transaction.
    sector: Bits<2>,
    /// If the ring has banks: the one that has each lane's sector.
    banks: Array<Bits<2>, LANES>,
    /// Each lane's word within its sector.
    words: Array<Bits<3>, LANES>,
    /// The transaction's sectors if this is its last step, else none.
    frees: Bits<3>,
}

impl LoadQueue {
    /// A queue with a ring of `load_sectors` sectors.
    pub fn new(config: &Config) -> Self {
        let (sectors, banks) = (config.load_sectors, if rows_of(config) == BEATS { 4 } else { 1 });
        Self {
            waiting: Fifo::new(waiting_steps(sectors)),
            ring: repeat(banks, || Ram::new(sectors / banks)),
            spare: Reg::reset_to(sectors.to_bits()),
            capacity: sectors,
            ..Self::default()
        }
    }
}

impl Logic for LoadQueue {
    #[hdl_gen]
    fn update(&mut self) {
        let capacity = self.capacity as u64;
        let grain = self.capacity.div_ceil(TAGS) as u64;
        let shift = grain.ilog2() as u64;
        let (last_bank, bank_shift) = (self.ring.len() as u64 - 1, self.ring.len().ilog2() as u64);
        let (head, tail, spare) = (self.head.q(), self.tail.q(), self.spare.q());
        self.empty.next = spare == capacity;
        self.tag.next = head >> shift;

        // A step enters. Its transaction takes its sectors with its last step.
        let Step { rows, extra_sectors, sector, ends_pass, .. } = self.step.val();
        let StepRow { destination, lanes, addresses, .. } = rows[0];
        let sectors: Count =
            if lanes.any() { (extra_sectors | (grain - 1)).resize::<9>() + 1 } else { 0.into() };
        let fits = !lanes.any() || (spare >> 2).any() || spare.resize::<2>() > extra_sectors;
        self.has_room.next = self.waiting.push.ready.val() && fits;
        assert!(!self.push.val() || self.has_room.val(), "a step enters only if there is room");
        let entering = Waiting {
            destination,
            empty: !lanes.any(),
            sector,
            banks: addresses
                .map(|it| (head.resize::<2>() + (it.get_bits::<2>(5) & extra_sectors)) & last_bank),
            words: addresses.map(|address| address.get_bits(2)),
            frees: if ends_pass { sectors.resize() } else { 0.into() },
        };
        self.waiting.push.offer(self.push.val(), entering);
        let takes = self.push.val() && ends_pass;
        if takes {
            self.head.set((head + sectors.resize::<8>()) & (capacity - 1));
        }

        // A sector arrives.
        let Maybe { valid: arrives, data: response } = self.response.val();
        let first: RingIndex = response.tag << shift;
        let place = (first + response.sector.resize::<8>()) & (capacity - 1);
        for (b, bank) in self.ring.iter_mut().enumerate() {
            bank.write(
                arrives && place & last_bank == b as u64,
                place >> bank_shift,
                response.data,
            );
        }
        let mut flags = self.arrived.q();
        if arrives && response.last {
            flags = flags | one_hot(response.tag.resize::<6>());
        }

        // The oldest step leaves. It always belongs to the transaction at the ring's tail.
        let oldest = self.waiting.pop.data.val();
        let tail_flag: Bits<TAGS> = one_hot((tail >> shift).resize::<6>());
        let answered = oldest.empty || (self.arrived.q() & tail_flag).any();
        self.reading.push.offer(self.waiting.pop.valid.val() && answered, oldest);
        self.waiting.pop.accept(answered && self.reading.push.ready.val());
        let leaves = self.reading.push.fire();
        for (b, bank) in self.ring.iter_mut().enumerate() {
            let ahead = b.to_bits::<2>() - tail.resize::<2>();
            let wanted = if last_bank == 0 { oldest.sector } else { ahead };
            bank.read(leaves, ((tail + wanted.resize::<8>()) & (capacity - 1)) >> bank_shift);
        }
        /// What is spare after this clock if no transaction takes its sectors, and if one does.
        let (mut regained, mut spent) = (spare, spare - sectors);
        if leaves {
            let frees: Count = oldest.frees.resize();
            regained = regained + frees;
            spent = spent + frees;
            self.tail.set((tail + frees.resize::<8>()) & (capacity - 1));
            if frees.any() {
                flags = flags & !tail_flag;
            }
        }
        self.arrived.set(flags & (u64::MAX >> (TAGS as u64 - capacity / grain)));
        self.spare.set((if takes { spent } else { regained }) & (2 * capacity - 1));

        // A clock later, each lane picks its word.
        let read = self.reading.pop.data.val();
        let mut words = Sector::default();
        for (b, bank) in self.ring.iter().enumerate() {
            for lane in 0..LANES {
                if b == 0 || read.banks[lane] == b as u64 {
                    words[lane] = bank.data()[read.words[lane].index()];
                }
            }
        }
        let loaded = Loaded { destination: read.destination, words };
        self.results.offer(self.reading.pop.valid.val(), loaded);
        self.reading.pop.accept(self.results.ready.val());
        let waits = self.waiting.level.val().any() || self.waiting.pop.valid.val();
        self.idle.next = !waits && !self.reading.pop.valid.val();
    }
}
