//! One lane's way into the texture cache, and out of it.

use tesla_hdl::prelude::*;
use tesla_memory::link::{SECTOR_WORDS, Sector, SectorAddress};

use super::cache::QUEUE;
use super::records::{CORNERS, Quad, Wishes};

/// A lookup's place in the queue.
pub type Turn = Bits<6>;

/// What a lookup does for one corner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Pick {
    /// The corner reads memory, not the border.
    reads: bool,
    /// Its sector is among this lookup's.
    served: bool,
    set: Bits<4>,
    byte: Bits<5>,
}

/// A lane's four taps. They hold the corners' addresses until the sets have looked them all up, and
/// when the lines are read they take their channels from them.
#[derive(LogicBlock, Part)]
pub struct Taps {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The addresses of the next step, when it enters.
    pub addresses: Signal<In, Maybe<Quad<Maybe<Word>>>>,
    /// The sectors not yet looked up.
    pub wishes: Signal<Out, Wishes>,
    /// The corners whose sectors the sets have picked.
    pub served: Signal<In, Bits<CORNERS>>,
    /// No other corner waits.
    pub satisfied: Signal<Out, bool>,
    /// The lookup that is made in this clock.
    pub look: Signal<In, Maybe<Turn>>,
    /// The lookup whose lines are read in this clock.
    pub read: Signal<In, Maybe<Turn>>,
    /// A clock later, each set's line.
    pub lines: Vec<Signal<In, Sector>>,
    /// Valid with them: what stands in for a texel that is not read.
    pub border: Signal<In, Maybe<Word>>,
    /// Another clock later, the channels gathered so far, each in the low bits of a word.
    pub texels: Signal<Out, Quad<Word>>,

    set_mask: Constant<Bits<4>>,
    held: Reg<Core, Quad<Maybe<Word>>>,
    /// The corners that earlier lookups of the step have served.
    done: Reg<Core, Bits<CORNERS>>,
    address: Signal<Local, Maybe<Word>>,
    wish: Signal<Local, Maybe<SectorAddress>>,
    pick: Signal<Local, Pick>,
    picks: Ram<Core, Quad<Pick>, 6>,
    line_of: [Mux<Sector, 4>; CORNERS],
    word_of: [Mux<Word, 3>; CORNERS],
    gathered: Reg<Core, Quad<Word>>,
}

impl Taps {
    /// The taps of a cache of `sets`.
    pub fn new(sets: usize) -> Self {
        Self {
            lines: repeat(sets, Signal::default),
            set_mask: constant(sets - 1),
            picks: Ram::new(QUEUE + 1),
            line_of: std::array::from_fn(|_| Mux::new(sets)),
            word_of: std::array::from_fn(|_| Mux::new(SECTOR_WORDS)),
            ..Self::default()
        }
    }
}

impl Logic for Taps {
    #[hdl_gen]
    fn update(&mut self) {
        if self.addresses.val().valid {
            self.held.d.next = self.addresses.val().data;
            self.done.d.next = 0.into();
        } else if self.look.val().valid {
            self.done.d.next = self.done.q.val() | self.served.val();
        }

        self.satisfied.next = true;
        for corner in 0..CORNERS {
            self.address.next = self.held.q.val().corners[corner];
            self.wish.next.valid = self.address.val().valid && !self.done.q.val().get_bit(corner);
            self.wish.next.data = self.address.val().data.get_bits::<27>(5);
            self.wishes.next[corner] = self.wish.val();
            self.pick.next.reads = self.address.val().valid;
            self.pick.next.served = self.served.val().get_bit(corner);
            self.pick.next.set = self.wish.val().data.get_bits::<4>(0) & self.set_mask.val();
            self.pick.next.byte = self.address.val().data.get_bits::<5>(0);
            self.picks.write_data.next.corners[corner] = self.pick.val();
            if self.wish.val().valid && !self.pick.val().served {
                self.satisfied.next = false;
            }
        }
        self.picks.write_data.next.weights = self.held.q.val().weights;
        self.picks.write.next = self.look.val().valid;
        self.picks.write_address.next = self.look.val().data;
        self.picks.read.next = self.read.val().valid;
        self.picks.read_address.next = self.read.val().data;

        for corner in 0..CORNERS {
            self.pick.next = self.picks.read_data.val().corners[corner];
            self.line_of[corner].select.next = self.pick.val().set;
            for set in 0..self.lines.len() {
                self.line_of[corner].inputs[set].next = self.lines[set].val();
            }
            self.word_of[corner].select.next = self.pick.val().byte.get_bits::<3>(2);
            for word in 0..SECTOR_WORDS {
                self.word_of[corner].inputs[word].next = (self.line_of[corner].chosen.val())[word];
            }
            if self.border.val().valid && !self.pick.val().reads {
                self.gathered.d.next.corners[corner] = self.border.val().data;
            } else if self.border.val().valid && self.pick.val().served {
                self.gathered.d.next.corners[corner] =
                    self.word_of[corner].chosen.val() >> (self.pick.val().byte << 3);
            }
        }
        if self.border.val().valid {
            self.gathered.d.next.weights = self.picks.read_data.val().weights;
        }
        self.texels.next = self.gathered.q.val();
    }
}
