//! Loads, atomics and texture fetches in flight.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Response, SECTOR_WORDS, Sector, Tag};

use super::records::{Destination, Loaded, Step};
use crate::types::LANES;

/// A sector's place in the ring, which has up to 64.
type Place = Bits<6>;
/// A count of sectors, or a place with one more bit to tell a full ring from an empty one.
type Count = Bits<7>;

/// Keeps the steps that have results until their data have come, and gives them back in order.
///
/// A transaction is sent only when its sectors fit in a ring, so a response never has to wait.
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
    /// A sector that was read.
    pub response: Signal<In, Maybe<Response>>,
    /// The steps, with their words.
    pub results: Sender<Loaded>,

    waiting: Fifo<Shader, Waiting>,
    ring: Ram<Shader, Sector, 6>,
    /// The sectors given out so far, each with its transaction's last step, and those taken back.
    head: Reg<Shader, Count>,
    tail: Reg<Shader, Count>,
    /// The sectors that are not given out.
    spare: Reg<Shader, Count>,
    /// The first sectors of the transactions that have come in whole.
    arrived: Reg<Shader, Bits<64>>,
    /// The step whose sector is being read.
    reading: Stage<Shader, Waiting>,
    crossbar: Vec<Mux<Word, 3>>,

    capacity: Constant<Count>,
    /// A bit for each sector of the ring.
    places: Constant<Bits<64>>,
    sectors: Signal<Local, Count>,
    frees: Signal<Local, Count>,
    /// What is spare after this clock if no transaction takes its sectors, and if one does.
    regained: Signal<Local, Count>,
    spent: Signal<Local, Count>,
    place_mask: Signal<Local, Place>,
    oldest: Signal<Local, Bits<64>>,
    flags: Signal<Local, Bits<64>>,
    answered: Signal<Local, bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Waiting {
    destination: Destination,
    /// The step only ends an instruction, and has no transaction.
    empty: bool,
    /// Its sector within the transaction.
    sector: Bits<2>,
    /// Each lane's word within the sector.
    words: Array<Bits<3>, LANES>,
    /// The transaction's sectors if this is its last step, else none.
    frees: Bits<3>,
}

impl LoadQueue {
    /// A queue with a ring of this many sectors: a power of two from 4 to 64.
    pub fn new(sectors: usize) -> Self {
        Self {
            waiting: Fifo::new(2 * sectors),
            ring: Ram::new(sectors),
            crossbar: repeat(LANES, || Mux::new(SECTOR_WORDS)),
            spare: Reg::reset_to(sectors.to_bits()),
            capacity: constant(sectors),
            places: Constant::new(bits(u64::MAX >> (64 - sectors))),
            ..Self::default()
        }
    }
}

impl Logic for LoadQueue {
    #[hdl_gen]
    fn update(&mut self) {
        self.place_mask.next = bit_cast::<6, 7>(self.capacity.val() - 1);

        self.sectors.next = 0.into();
        if self.step.val().lanes.any() {
            self.sectors.next = bit_cast::<7, 2>(self.step.val().extra_sectors) + 1;
        }
        self.has_room.next = self.waiting.push.ready.val()
            && (!self.step.val().lanes.any()
                || self.spare.q.val().get_bits::<5>(2).any()
                || self.spare.q.val().get_bits::<2>(0) > self.step.val().extra_sectors);
        self.empty.next = self.spare.q.val() == self.capacity.val();
        self.tag.next =
            bit_cast::<8, 6>(bit_cast::<6, 7>(self.head.q.val()) & self.place_mask.val());
        if self.push.val() && self.step.val().ends_pass {
            self.head.d.next = self.head.q.val() + self.sectors.val();
        }
        self.waiting.push.valid.next = self.push.val();
        self.waiting.push.data.next.destination = self.step.val().destination;
        self.waiting.push.data.next.empty = !self.step.val().lanes.any();
        self.waiting.push.data.next.sector = self.step.val().sector;
        self.waiting.push.data.next.frees = 0.into();
        if self.step.val().ends_pass {
            self.waiting.push.data.next.frees = bit_cast::<3, 7>(self.sectors.val());
        }

        self.ring.write.next = self.response.val().valid;
        self.ring.write_address.next = bit_cast::<6, 8>(self.response.val().data.tag)
            + bit_cast::<6, 2>(self.response.val().data.sector);
        self.ring.write_data.next = self.response.val().data.data;
        self.flags.next = self.arrived.q.val();
        if self.response.val().valid && self.response.val().data.last {
            self.flags.next = self.flags.val()
                | (bits::<64>(1) << bit_cast::<6, 8>(self.response.val().data.tag));
        }

        // The oldest step always belongs to the transaction at the ring's tail.
        self.oldest.next =
            bits::<64>(1) << (bit_cast::<6, 7>(self.tail.q.val()) & self.place_mask.val());
        self.answered.next =
            self.waiting.pop.data.val().empty || (self.arrived.q.val() & self.oldest.val()).any();
        self.reading.push.valid.next = self.waiting.pop.valid.val() && self.answered.val();
        self.reading.push.data.next = self.waiting.pop.data.val();
        self.waiting.pop.ready.next = self.answered.val() && self.reading.push.ready.val();
        self.frees.next = bit_cast::<7, 3>(self.waiting.pop.data.val().frees);
        self.regained.next = self.spare.q.val();
        self.spent.next = self.spare.q.val() - self.sectors.val();
        self.ring.read.next = false;
        self.ring.read_address.next = bit_cast::<6, 7>(self.tail.q.val())
            + bit_cast::<6, 2>(self.waiting.pop.data.val().sector);
        if self.waiting.pop.valid.val() && self.answered.val() && self.reading.push.ready.val() {
            self.ring.read.next = true;
            self.regained.next = self.regained.val() + self.frees.val();
            self.spent.next = self.spent.val() + self.frees.val();
            self.tail.d.next = self.tail.q.val() + self.frees.val();
            if self.waiting.pop.data.val().frees.any() {
                self.flags.next = self.flags.val() & !self.oldest.val();
            }
        }
        self.arrived.d.next = self.flags.val() & self.places.val();
        self.spare.d.next = self.regained.val();
        if self.push.val() && self.step.val().ends_pass {
            self.spare.d.next = self.spent.val();
        }

        self.results.valid.next = self.reading.pop.valid.val();
        self.results.data.next.destination = self.reading.pop.data.val().destination;
        self.results.data.next.shared = false;
        self.reading.pop.ready.next = self.results.ready.val();
        for lane in 0..LANES {
            self.waiting.push.data.next.words[lane] =
                self.step.val().addresses[lane].get_bits::<3>(2);
            self.crossbar[lane].select.next = self.reading.pop.data.val().words[lane];
            for word in 0..SECTOR_WORDS {
                self.crossbar[lane].inputs[word].next = self.ring.read_data.val()[word];
            }
            self.results.data.next.words[lane] = self.crossbar[lane].chosen.val();
        }
    }
}
