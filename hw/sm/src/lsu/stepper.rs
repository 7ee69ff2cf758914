//! Cuts a pass into steps of one row.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Space;

use super::records::{Destination, HALF_WARP, HalfMask, Pass, ShortAddress, Step};
use crate::collector::RowAddress;
use crate::types::{Beat, LANE_BITS, LANES, Row};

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
    /// The step, while its data are looked up.
    outgoing: Stage<Shader, Step>,
}

impl Logic for Stepper {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.passes, &mut self.current.push);
        let (pass, count) = (self.current.pop.data.val(), self.count.q());
        let Pass { access, extra_sectors, replay, .. } = pass;
        let on_chip = !access.in_memory();

        // Which beat, and which word.
        let remaining = pass.threads & !self.done.q();
        let (lower, upper) = (remaining.get_bits::<LANES>(0), remaining.get_bits::<LANES>(LANES));
        let second_beat = if on_chip { self.group_done.q() } else { !lower.any() };
        let candidates = if second_beat { upper } else { lower };
        let beat: Beat = Array([second_beat, pass.upper]).cast();
        /// The step's register within an operand, and its word within what a thread addresses.
        let register = pass.word | count;
        let word = register & access.last_word;
        let surplus = register != word;
        /// A local word is a whole warp's width from the next.
        let word_offset: ShortAddress =
            if access.space == Space::Local { word.resize() << 7 } else { word.resize() << 2 };

        // Which lanes.
        let addresses: Array<ShortAddress, LANES> = Array::from_fn(|lane| {
            if access.by_rows() {
                concat(word, (4 * lane).to_bits::<5>())
            } else if second_beat {
                pass.addresses[LANES + lane] | word_offset
            } else {
                pass.addresses[lane] | word_offset
            }
        });
        let sectors = addresses.map(|address| address.get_bits::<2>(5));
        let sector = sectors[lowest_index::<LANE_BITS, LANES>(candidates).index()];
        let lanes = candidates & sectors.into_iter().mask(|it| on_chip || it == sector);

        // Whether these lanes are the last is found beside them, not after them.
        let one_sector = access.by_rows() || !spans_sectors(remaining, pass.addresses);
        let last_group =
            if on_chip { second_beat } else { (second_beat || !upper.any()) && one_sector };
        let ends_group = count == access.last_step || !candidates.any();
        let ends_pass = ends_group && last_group;

        let destination = Destination {
            tag: access.tag,
            last: pass.last && ends_pass,
            register: access.d.data + word.resize(),
            beat,
            lanes: if access.d.valid && !surplus { lanes } else { 0.into() },
            width: access.width,
            signed: access.signed,
            offsets: addresses.map(|address| address.resize()),
        };
        let step = Step {
            access,
            destination,
            lanes,
            addresses,
            leader: pass.leader | word_offset.resize(),
            extra_sectors,
            sector: sector & extra_sectors,
            count,
            surplus,
            begins_pass: !self.group_done.q() && !count.any(),
            ends_group,
            ends_pass,
            replay,
            ..Step::default()
        };
        self.outgoing.push.offer(self.current.pop.valid.val(), step);
        self.current.pop.accept(self.outgoing.push.ready.val() && ends_pass);
        let advance = self.outgoing.push.fire();
        self.credit.next = advance && destination.last;
        self.lookup.next =
            Maybe::new(advance, RowAddress { beat, slot: access.slot, word: register });
        if advance {
            self.count.set(if ends_group { 0.into() } else { count + 1 });
            if ends_group {
                let taken: HalfMask =
                    if second_beat { lanes.resize() << LANES as u64 } else { lanes.resize() };
                self.done.set(if ends_pass { 0.into() } else { self.done.q() | taken });
                self.group_done.set(!ends_pass);
            }
        }

        // A clock later, the row has been looked up.
        let looked_up = self.outgoing.pop.offered();
        self.steps.offer(looked_up.valid, with_data(looked_up.data, self.row.val()));
        self.outgoing.pop.accept(self.steps.ready.val());
    }
}

/// The threads differ in one of the two address bits that pick a transaction's sector.
#[hdl_fn]
fn spans_sectors(threads: HalfMask, addresses: Array<ShortAddress, HALF_WARP>) -> bool {
    (5..7_usize).any(|bit| {
        let set: HalfMask = addresses.into_iter().mask(|address| address.get_bit(bit));
        (threads & set).any() && (threads & !set).any()
    })
}

/// A step with its data operand. A byte or a half is repeated to fill its word.
#[hdl_fn]
fn with_data(step: Step, row: Row) -> Step {
    let width = step.access.width;
    let data = row.map(|word| {
        let half = if width == 0 { word & 0xff | word << 8 } else { word };
        if width < 2 { half & 0xffff | half << 16 } else { half }
    });
    let bytes = step.destination.offsets.map(|offset| match width.index() {
        0 => bits::<4>(1) << offset,
        1 => bits::<4>(3) << offset,
        _ => bits::<4>(15),
    });
    Step { data, bytes, ..step }
}
