//! Cuts a pass into steps of one row.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Space;

use super::records::{Access, HALF_WARP, HalfMask, Pass, ShortAddress, Step};
use crate::collector::RowAddress;
use crate::types::{LANES, LaneMask, Row};

/// Gives one step a clock, with its row of the data operand.
///
/// A pass on the chip takes both beats of its half-warp, even an empty one: a bank gives a word
/// every two clocks. A transaction takes the lanes that share a beat and a sector together. Each
/// such group has a step for each register that it reads or writes, whichever are more. A shared
/// atomic has two: one reads, and one writes.
#[derive(LogicBlock, Part)]
pub struct Stepper {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The passes.
    pub passes: Receiver<Pass>,
    /// The row of the data operand to look at.
    pub lookup: Signal<Out, Maybe<RowAddress>>,
    /// That row.
    pub row: Signal<In, Row>,
    /// The instruction's operands are no longer needed.
    pub credit: Signal<Out, bool>,
    /// The steps.
    pub steps: Sender<Step>,

    /// A slice, so that the splitter does not wait to hear whether a pass ends.
    current: Slice<Shader, Pass>,
    /// The pass's threads that have had all their steps.
    done: Reg<Shader, HalfMask>,
    /// A group of its lanes has, be it empty.
    group_done: Reg<Shader, bool>,
    /// The steps that this group has had.
    count: Reg<Shader, Bits<2>>,
    first_lane: Lowest<LANES, 3>,
    first_sector: Mux<Bits<2>, 3>,
    /// The step, while its data are looked up.
    outgoing: Stage<Shader, Step>,

    no_step: Constant<Step>,
    pass: Signal<Local, Pass>,
    access: Signal<Local, Access>,
    on_chip: Signal<Local, bool>,
    remaining: Signal<Local, HalfMask>,
    second_beat: Signal<Local, bool>,
    candidates: Signal<Local, LaneMask>,
    /// The step's register within an operand, and its word within what a thread addresses.
    register: Signal<Local, Bits<2>>,
    word: Signal<Local, Bits<2>>,
    word_offset: Signal<Local, ShortAddress>,
    address: Signal<Local, ShortAddress>,
    taken: Signal<Local, HalfMask>,
    /// One bit of each thread's sector, and whether the remaining threads differ in each such bit.
    sector_bits: Signal<Local, HalfMask>,
    mixed: [Signal<Local, bool>; 2],
    last_group: Signal<Local, bool>,
    step: Signal<Local, Step>,
    advance: Signal<Local, bool>,
    datum: Signal<Local, Word>,
}

impl Stepper {
    /// An idle stepper.
    pub fn new() -> Self {
        Self { first_lane: Lowest::new(), first_sector: Mux::new(LANES), ..Self::default() }
    }
}

impl Logic for Stepper {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.passes, &mut self.current.push);
        self.pass.next = self.current.pop.data.val();
        self.access.next = self.pass.val().access;
        self.on_chip.next =
            self.access.val().space == Space::Shared || self.access.val().space == Space::Constant;
        self.remaining.next = self.pass.val().threads & !self.done.q.val();
        self.second_beat.next = !self.remaining.val().get_bits::<8>(0).any();
        if self.on_chip.val() {
            self.second_beat.next = self.group_done.q.val();
        }
        self.candidates.next = self.remaining.val().get_bits::<8>(0);
        if self.second_beat.val() {
            self.candidates.next = self.remaining.val().get_bits::<8>(8);
        }

        // A local word is a whole warp's width from the next.
        self.register.next = self.pass.val().word | self.count.q.val();
        self.word.next = self.register.val() & self.access.val().last_word;
        self.word_offset.next = bit_cast::<16, 2>(self.word.val()) << 2;
        if self.access.val().space == Space::Local {
            self.word_offset.next = bit_cast::<16, 2>(self.word.val()) << 7;
        }
        self.step.next = self.no_step.val();
        self.step.next.surplus = self.register.val() != self.word.val();
        self.first_lane.mask.next = self.candidates.val();
        self.first_sector.select.next = self.first_lane.index.val();
        for lane in 0..LANES {
            self.address.next = self.pass.val().addresses[lane];
            if self.second_beat.val() {
                self.address.next = self.pass.val().addresses[lane + 8];
            }
            self.address.next = self.address.val() | self.word_offset.val();
            // Coordinates and channels travel as sectors with a word for each lane.
            if self.access.val().sample {
                self.address.next =
                    (bit_cast::<16, 2>(self.word.val()) << 5) | (4 * lane).to_bits::<16>();
            }
            self.step.next.addresses[lane] = self.address.val();
            self.step.next.destination.offsets[lane] = self.address.val().get_bits::<2>(0);
            self.first_sector.inputs[lane].next = self.address.val().get_bits::<2>(5);
            self.step.next.lanes = self.step.val().lanes.replace_bit(
                lane,
                self.candidates.val().get_bit(lane)
                    && (self.on_chip.val()
                        || self.address.val().get_bits::<2>(5) == self.first_sector.chosen.val()),
            );
        }
        self.taken.next = bit_cast::<16, 8>(self.step.val().lanes);
        if self.second_beat.val() {
            self.taken.next = self.taken.val() << 8;
        }

        // Whether these lanes are the last is found beside them, not after them.
        for bit in 0..2 {
            self.sector_bits.next = 0.into();
            for k in 0..HALF_WARP {
                self.sector_bits.next = self
                    .sector_bits
                    .val()
                    .replace_bit(k, self.pass.val().addresses[k].get_bit(5 + bit));
            }
            self.mixed[bit].next = (self.remaining.val() & self.sector_bits.val()).any()
                && (self.remaining.val() & !self.sector_bits.val()).any();
        }
        self.last_group.next = self.second_beat.val();
        if !self.on_chip.val() {
            self.last_group.next = (self.second_beat.val()
                || !self.remaining.val().get_bits::<8>(8).any())
                && (self.access.val().sample || !(self.mixed[0].val() || self.mixed[1].val()));
        }

        self.step.next.access = self.access.val();
        self.step.next.count = self.count.q.val();
        self.step.next.replay = self.pass.val().replay;
        self.step.next.leader = self.pass.val().leader | bit_cast::<32, 16>(self.word_offset.val());
        self.step.next.extra_sectors = self.pass.val().extra_sectors;
        self.step.next.sector = self.first_sector.chosen.val() & self.pass.val().extra_sectors;
        self.step.next.begins_pass = !self.group_done.q.val() && !self.count.q.val().any();
        self.step.next.ends_group =
            self.count.q.val() == self.access.val().last_step || !self.candidates.val().any();
        self.step.next.ends_pass = self.step.val().ends_group && self.last_group.val();

        self.step.next.destination.tag = self.access.val().tag;
        self.step.next.destination.last = self.pass.val().last && self.step.val().ends_pass;
        self.step.next.destination.register =
            self.access.val().d.data + bit_cast::<9, 2>(self.word.val());
        self.step.next.destination.beat = bits::<2>(0)
            .replace_bit(0, self.second_beat.val())
            .replace_bit(1, self.pass.val().upper);
        self.step.next.destination.width = self.access.val().width;
        self.step.next.destination.signed = self.access.val().signed;
        if self.access.val().d.valid && !self.step.val().surplus {
            self.step.next.destination.lanes = self.step.val().lanes;
        }

        self.outgoing.push.valid.next = self.current.pop.valid.val();
        self.outgoing.push.data.next = self.step.val();
        self.advance.next = self.current.pop.valid.val() && self.outgoing.push.ready.val();
        self.current.pop.ready.next = self.outgoing.push.ready.val() && self.step.val().ends_pass;
        self.credit.next = self.advance.val() && self.step.val().destination.last;
        self.lookup.next.valid = self.advance.val();
        self.lookup.next.data.slot = self.access.val().slot;
        self.lookup.next.data.word = self.register.val();
        self.lookup.next.data.beat = self.step.val().destination.beat;
        if self.advance.val() {
            self.count.d.next = self.count.q.val() + 1;
            if self.step.val().ends_group {
                self.count.d.next = 0.into();
                self.done.d.next = self.done.q.val() | self.taken.val();
                self.group_done.d.next = !self.step.val().ends_pass;
            }
            if self.step.val().ends_pass {
                self.done.d.next = 0.into();
            }
        }

        connect(&mut self.outgoing.pop, &mut self.steps);
        for lane in 0..LANES {
            self.datum.next = self.row.val()[lane];
            self.steps.data.next.bytes[lane] = 15.into();
            if self.outgoing.pop.data.val().access.width == 0 {
                self.datum.next = (self.datum.val() & 0xff) | (self.datum.val() << 8);
                self.steps.data.next.bytes[lane] =
                    bits::<4>(1) << self.outgoing.pop.data.val().destination.offsets[lane];
            } else if self.outgoing.pop.data.val().access.width == 1 {
                self.steps.data.next.bytes[lane] =
                    bits::<4>(3) << self.outgoing.pop.data.val().destination.offsets[lane];
            }
            if self.outgoing.pop.data.val().access.width < 2 {
                self.datum.next = (self.datum.val() & 0xffff) | (self.datum.val() << 16);
            }
            self.steps.data.next.data[lane] = self.datum.val();
        }
    }
}
