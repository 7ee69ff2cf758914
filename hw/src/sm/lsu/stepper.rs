//! Cuts a pass into steps of one row.

use super::records::{HalfMask, Pass, Step};
use crate::prelude::*;
use crate::sm::collector::RowAddress;
use crate::sm::types::{LANES, LaneMask, Row};
use crate::vocabulary::Space;

/// Gives one step a clock, with its store data.
///
/// A pass on the chip takes both beats of its half-warp, even an empty one: a bank gives a word
/// every two clocks. A transaction takes a step for each word of each group of lanes that share a
/// beat and a sector.
#[derive(LogicBlock, Part)]
pub struct Stepper {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The passes.
    pub passes: Receiver<Pass>,
    /// The row of store data to look at.
    pub lookup: Signal<Out, Maybe<RowAddress>>,
    /// That row.
    pub row: Signal<In, Row>,
    /// The instruction's operands are no longer needed.
    pub credit: Signal<Out, bool>,
    /// The steps.
    pub steps: Sender<Step>,

    current: Stage<Shader, Pass>,
    /// The pass's threads that have had all their words.
    done: Reg<Shader, HalfMask>,
    word: Reg<Shader, Bits<2>>,
    begun: Reg<Shader, bool>,
    first_lane: Lowest<LANES, 3>,
    first_sector: Mux<Bits<2>, 3>,
    /// The step, while its store data are looked up.
    outgoing: Stage<Shader, Step>,

    no_step: Constant<Step>,
    pass: Signal<Local, Pass>,
    on_chip: Signal<Local, bool>,
    remaining: Signal<Local, HalfMask>,
    second_beat: Signal<Local, bool>,
    candidates: Signal<Local, LaneMask>,
    word_now: Signal<Local, Bits<2>>,
    word_offset: Signal<Local, Bits<16>>,
    taken: Signal<Local, HalfMask>,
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
        dff_setup!(self, clock, done, word, begun);
        clock!(self, clock, current, outgoing);
        Stream::join(&mut self.passes, &mut self.current.push);
        self.pass.next = self.current.pop.data.val();
        self.on_chip.next = self.pass.val().access.space == Space::Shared
            || self.pass.val().access.space == Space::Constant;
        self.remaining.next = self.pass.val().threads & !self.done.q.val();
        self.second_beat.next = !self.remaining.val().get_bits::<8>(0).any();
        if self.on_chip.val() {
            self.second_beat.next = self.begun.q.val();
        }
        self.candidates.next = self.remaining.val().get_bits::<8>(0);
        if self.second_beat.val() {
            self.candidates.next = self.remaining.val().get_bits::<8>(8);
        }

        // A local word is a whole warp's width from the next.
        self.word_now.next = self.pass.val().word | self.word.q.val();
        self.word_offset.next = bit_cast::<16, 2>(self.word_now.val()) << 2;
        if self.pass.val().access.space == Space::Local {
            self.word_offset.next = bit_cast::<16, 2>(self.word_now.val()) << 7;
        }
        self.step.next = self.no_step.val();
        self.first_lane.mask.next = self.candidates.val();
        self.first_sector.select.next = self.first_lane.index.val();
        for lane in 0..LANES {
            self.step.next.addresses[lane].item =
                self.pass.val().addresses[lane].item | self.word_offset.val();
            if self.second_beat.val() {
                self.step.next.addresses[lane].item =
                    self.pass.val().addresses[lane + 8].item | self.word_offset.val();
            }
            self.step.next.destination.offsets[lane].item =
                self.step.val().addresses[lane].item.get_bits::<2>(0);
            self.first_sector.inputs[lane].next =
                self.step.val().addresses[lane].item.get_bits::<2>(5);
            self.step.next.lanes = self.step.val().lanes.replace_bit(
                lane,
                self.candidates.val().get_bit(lane)
                    && (self.on_chip.val()
                        || self.step.val().addresses[lane].item.get_bits::<2>(5)
                            == self.first_sector.chosen.val()),
            );
        }
        self.taken.next = bit_cast::<16, 8>(self.step.val().lanes);
        if self.second_beat.val() {
            self.taken.next = self.taken.val() << 8;
        }

        self.step.next.access = self.pass.val().access;
        self.step.next.replay = self.pass.val().replay;
        self.step.next.constant =
            bit_cast::<17, 32>(self.pass.val().leader) | bit_cast::<17, 16>(self.word_offset.val());
        self.step.next.extra_sectors = self.pass.val().extra_sectors;
        self.step.next.transaction =
            (self.pass.val().leader | bit_cast::<32, 16>(self.word_offset.val())).get_bits::<27>(5)
                & !bit_cast::<27, 2>(self.pass.val().extra_sectors);
        self.step.next.sector = self.first_sector.chosen.val() & self.pass.val().extra_sectors;
        self.step.next.begins_pass = !self.begun.q.val();
        self.step.next.ends_lanes = self.pass.val().access.space != Space::Global
            || self.word.q.val() == self.pass.val().access.last_word
            || !self.remaining.val().any();
        self.step.next.ends_pass =
            self.step.val().ends_lanes && self.taken.val() == self.remaining.val();
        if self.on_chip.val() {
            self.step.next.ends_pass = self.second_beat.val();
        }

        self.step.next.destination.ticket = self.pass.val().access.ticket;
        self.step.next.destination.last = self.pass.val().last && self.step.val().ends_pass;
        self.step.next.destination.register =
            self.pass.val().access.d.data + bit_cast::<9, 2>(self.word_now.val());
        self.step.next.destination.beat = bits::<2>(0)
            .replace_bit(0, self.second_beat.val())
            .replace_bit(1, self.pass.val().upper);
        self.step.next.destination.width = self.pass.val().access.width;
        self.step.next.destination.signed = self.pass.val().access.signed;
        if self.pass.val().access.d.valid {
            self.step.next.destination.lanes = self.step.val().lanes;
        }

        self.outgoing.push.valid.next = self.current.pop.valid.val();
        self.outgoing.push.data.next = self.step.val();
        self.advance.next = self.current.pop.valid.val() && self.outgoing.push.ready.val();
        self.current.pop.ready.next = self.outgoing.push.ready.val() && self.step.val().ends_pass;
        self.credit.next = self.advance.val() && self.step.val().destination.last;
        self.lookup.next.valid = self.advance.val() && self.pass.val().access.store;
        self.lookup.next.data.slot = self.pass.val().access.slot;
        self.lookup.next.data.word = self.word_now.val();
        self.lookup.next.data.beat = self.step.val().destination.beat;
        if self.advance.val() {
            self.begun.d.next = !self.step.val().ends_pass;
            self.word.d.next = self.word.q.val() + 1;
            if self.step.val().ends_lanes {
                self.word.d.next = 0.into();
                self.done.d.next = self.done.q.val() | self.taken.val();
            }
            if self.step.val().ends_pass {
                self.done.d.next = 0.into();
            }
        }

        Stream::join(&mut self.outgoing.pop, &mut self.steps);
        for lane in 0..LANES {
            self.datum.next = self.row.val()[lane].item;
            self.steps.data.next.bytes[lane].item = 15.into();
            if self.outgoing.pop.data.val().access.width == 0 {
                self.datum.next = (self.datum.val() & 0xff) | (self.datum.val() << 8);
                self.steps.data.next.bytes[lane].item =
                    bits::<4>(1) << self.outgoing.pop.data.val().destination.offsets[lane].item;
            } else if self.outgoing.pop.data.val().access.width == 1 {
                self.steps.data.next.bytes[lane].item =
                    bits::<4>(3) << self.outgoing.pop.data.val().destination.offsets[lane].item;
            }
            if self.outgoing.pop.data.val().access.width < 2 {
                self.datum.next = (self.datum.val() & 0xffff) | (self.datum.val() << 16);
            }
            self.steps.data.next.data[lane].item = self.datum.val();
        }
    }
}
