//! Cuts a pass into steps of one clock.

use tesla_hdl::prelude::*;
use tesla_isa::{Config, WARP_SIZE};
use tesla_vocabulary::Space;

use super::records::{
    Lookup, MAX_ROWS, Pass, Rows, ShortAddress, Step, StepRow, WarpAccess, beats_of, first_beat,
    rows_of, thread, threads_of,
};
use super::shuffle::pick;
use super::step_row::{Share, addresses_in, row_of, with_data, word_offset};
use crate::collector::RowAddress;
use crate::types::{BEATS, Beat, LANE_BITS, LANES, LaneMask, Mask, Row, WarpIndex, lanes_of};

/// Gives one step a clock, with its rows of the data operand.
///
/// A pass on the chip takes all beats of its subwarp, even empty ones, as many a step as the unit
/// has rows of lanes. A transaction takes the lanes that share a beat and a sector together. Each
/// such group has a step for each register that it reads or writes, whichever are more. A shared
/// atomic has two for each word: it reads them all, and then writes them.
///
/// A unit of 32 lanes takes fewer steps. A phase's words go side by side in its rows, and so do those
/// of a global store. A load takes the lanes that share a beat together, whatever their sectors.
#[derive(LogicBlock, Part)]
pub struct Stepper {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The passes.
    pub passes: Receiver<Pass>,
    /// The rows of the data operand to look at.
    pub lookup: Signal<Out, Maybe<Lookup>>,
    /// Those rows.
    pub operands: Signal<In, Rows>,
    /// The operands of this warp's instruction are no longer needed.
    pub credit: Signal<Out, Maybe<WarpIndex>>,
    /// The steps.
    pub steps: Sender<Step>,

    /// A slice, so that the splitter does not wait to hear whether a pass ends.
    current: Slice<Shader, Pass>,
    /// The pass's threads that have had all their steps.
    done: Reg<Shader, Mask>,
    /// 0 until a group of its lanes has, be it empty. On the chip, it is the next group's beat.
    progress: Reg<Shader, Beat>,
    /// The steps that this group has had.
    count: Reg<Shader, Bits<2>>,
    /// The step, while its data are looked up.
    outgoing: Stage<Shader, Step>,

    rows: usize,
    /// Those of a subwarp.
    beats: usize,
    has_shuffles: bool,
}

impl Stepper {
    /// The stepper for the configuration's lanes and subwarps.
    pub fn new(config: &Config) -> Self {
        let (rows, beats) = (rows_of(config), beats_of(config));
        Self { rows, beats, has_shuffles: config.shuffles, ..Self::default() }
    }
}

#[hdl_fn]
impl Stepper {
    /// What one row of lanes works on, if the first has this beat of the subwarp and this register.
    fn share(&self, pass: Pass, place: Beat, register: Bits<2>, row: usize) -> Share {
        let (access, number) = (pass.access, row.to_bits::<2>());
        let plain = Share { beat: place, register, word: register & access.last_word, works: true };
        let of_own_word = Share { register: number, word: number, ..plain };
        if self.rows == BEATS && access.has_phases() && access.width == 4 {
            Share { beat: pass.word, ..of_own_word }
        } else if self.rows == BEATS && access.has_phases() {
            let word = number & 1;
            Share { beat: pass.word << 1 | number >> 1, register: word, word, works: true }
        } else if !access.in_memory() {
            Share { beat: place | number, ..plain }
        } else if self.stores_all_words(access) {
            Share { works: number <= access.last_word, ..of_own_word }
        } else {
            Share { works: row == 0, ..plain }
        }
    }

    /// Each row of lanes has one word of a wide store to global memory.
    fn stores_all_words(&self, access: WarpAccess) -> bool {
        self.rows == BEATS && access.space == Space::Global && access.store && !access.output
    }

    /// The row of the data operand that a row of lanes looks up. In a shuffle it is one of those
    /// around the leader's source.
    fn operand(&self, pass: Pass, share: Share, row: usize) -> RowAddress {
        let source = pass.leader.get_bits::<2>(5) & (BEATS - self.rows) as u64 | row as u64;
        let beat = if pass.access.shuffle { source } else { pass.beat | share.beat };
        RowAddress { beat, slot: pass.access.slot, word: share.register }
    }

    /// A clock later, the rows have been looked up. The data of an exchange are its results.
    fn add_data(&mut self) {
        let Maybe { valid, data: step } = self.outgoing.pop.offered();
        let (operands, mut rows) = (self.operands.val(), step.rows);
        for row in 0..self.rows {
            let mut data = operands[row];
            if self.has_shuffles {
                let picked = pick(operands, self.rows, rows[row].addresses);
                data = if step.access.shuffle { picked } else { data };
            }
            if step.access.compares {
                data = Row::from_fn(|_| step.leader);
            }
            rows[row] = with_data(rows[row], data);
        }
        self.steps.offer(valid, Step { rows, ..step });
        self.outgoing.pop.accept(self.steps.ready.val());
    }
}

impl Logic for Stepper {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.passes, &mut self.current.push);
        let (pass, count, progress) =
            (self.current.pop.data.val(), self.count.q(), self.progress.q());
        let Pass { access, extra_sectors, replay, .. } = pass;
        let on_chip = !access.in_memory();

        // Which beats, and which word.
        let remaining = pass.threads & !self.done.q();
        /// The first of the beats, within the subwarp.
        let place = if on_chip { progress } else { first_beat(remaining, self.beats) };
        let candidates = lanes_of(remaining, place);
        let has_companions =
            on_chip && (1..self.rows).any(|row| lanes_of(remaining, place | row as u64).any());
        /// The step's register within an operand, and its word within what a thread addresses.
        let register = pass.word | count;
        let word = register & access.last_word;
        let surplus = register != word;

        // Which lanes.
        let sectors = addresses_in(pass, place, word).map(|address| address.get_bits::<2>(5));
        let sector = sectors[lowest_index::<LANE_BITS, LANES>(candidates).index()];
        let any_sector = self.rows == BEATS && !access.writes();
        let lanes =
            candidates & sectors.into_iter().mask(|it| on_chip || any_sector || it == sector);

        // Whether these lanes are the last is found beside them, not after them.
        let one_sector =
            any_sector || access.by_rows() || !spans_sectors(remaining, pass.addresses, self.beats);
        let one_beat = !(remaining >> LANES as u64 >> thread(place, 0)).any();
        let last_group =
            if on_chip { place == (self.beats - self.rows) as u64 } else { one_beat && one_sector };
        let ends_group = count == access.last_step
            || !(candidates.any() || has_companions)
            || self.stores_all_words(access);
        let ends_pass = ends_group && last_group;
        let last = pass.last && ends_pass;

        let mut rows = Array::<StepRow, MAX_ROWS>::default();
        let mut operands = Array::<RowAddress, MAX_ROWS>::default();
        for row in 0..self.rows {
            let share = self.share(pass, place, register, row);
            let own: LaneMask = if !share.works {
                0.into()
            } else if on_chip && self.rows > 1 {
                lanes_of(remaining, share.beat)
            } else {
                lanes
            };
            let is_last_row = if on_chip { row + 1 == self.rows } else { row == 0 };
            rows[row] = row_of(pass, share, own, row);
            rows[row].destination.last = last && is_last_row;
            operands[row] = self.operand(pass, share, row);
        }
        let leader = pass.leader | word_offset(access, word).resize::<32>();
        let step = Step {
            access,
            rows,
            leader: if access.compares { pass.threads } else { leader },
            extra_sectors,
            sector: sector & extra_sectors,
            count,
            surplus,
            begins_pass: !progress.any() && !count.any(),
            ends_group,
            ends_pass,
            last,
            replay,
        };
        self.outgoing.push.offer(self.current.pop.valid.val(), step);
        self.current.pop.accept(self.outgoing.push.ready.val() && ends_pass);
        let (advance, warp) = (self.outgoing.push.fire(), access.tag.warp);
        self.credit.next = Maybe::new(advance && last, warp);
        self.lookup.next = Maybe::new(advance, Lookup { warp, rows: operands });
        if advance {
            self.count.set(if ends_group { 0.into() } else { count + 1 });
            if ends_group {
                // Only the bits that a subwarp needs are kept.
                let all = (1u64 << (LANES * self.beats)) - 1;
                let done = (self.done.q() | threads_of(lanes, place)) & all;
                let stride = (self.rows % BEATS) as u64;
                let next: Beat = if on_chip { progress + stride } else { 1.into() };
                self.done.set(if ends_pass { 0.into() } else { done });
                self.progress.set(if ends_pass {
                    0.into()
                } else {
                    next & (self.beats as u64 - 1)
                });
            }
        }
        self.add_data();
    }
}

/// The threads differ in one of the two address bits that pick a transaction's sector.
#[hdl_fn]
fn spans_sectors(threads: Mask, addresses: Array<ShortAddress, WARP_SIZE>, beats: usize) -> bool {
    (5..7_usize).any(|bit| {
        let set: Mask = (0..LANES * beats).mask(|k| addresses[k].get_bit(bit));
        (threads & set).any() && (threads & !set).any()
    })
}
