//! Where results become responses.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Response, SECTOR_WORDS, Sector};

use super::records::{CHANNELS, Route};

/// The clocks that the queue takes even with no delay.
const QUEUE_LATENCY: usize = 2;
const MAX_DEPTH: usize = 256;

type Time = Bits<9>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Parcel {
    /// When it came.
    stamp: Time,
    sm: Bits<2>,
    response: Response,
}

/// Gathers each channel's eight lanes, and hands them to their SM `texture_delay` clocks later, or
/// two if that is more. One response a clock.
///
/// The delay is a queue with time stamps. Its time stands still while it is empty or stalled.
#[derive(LogicBlock, Part)]
pub struct Outlet {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Where this clock's results go.
    pub route: Signal<In, Maybe<Route>>,
    /// Each filter unit's result.
    pub words: Vec<Signal<In, Word>>,
    /// There is room for the results on their way, and one more.
    pub room: Signal<Out, bool>,
    /// Responses to each SM.
    pub results: Vec<Sender<Response>>,

    unit_mask: Constant<Bits<3>>,
    delay: Constant<Time>,
    time_mask: Constant<Time>,
    most_with_room: Constant<Bits<9>>,
    /// The lanes of earlier batches, which move down as each batch comes in at the top.
    earlier: Vec<Reg<Core, Array<Word, CHANNELS>>>,
    of_channel: Vec<Mux<Word, 2>>,
    kept: Signal<Local, Array<Word, CHANNELS>>,
    row: Signal<Local, Sector>,
    now: Reg<Core, Time>,
    parcels: Fifo<Core, Parcel>,
    due: Signal<Local, bool>,
    taken: Signal<Local, bool>,
}

impl Outlet {
    /// An outlet from `units` filter units to `sms` SMs. Results come `latency` clocks after the
    /// `room` that let them set out.
    pub fn new(sms: usize, units: usize, delay: usize, latency: usize) -> Self {
        let depth = (delay.max(QUEUE_LATENCY) + latency).next_power_of_two().min(MAX_DEPTH);
        Self {
            words: repeat(units, Signal::default),
            results: repeat(sms, Sender::default),
            unit_mask: constant(units - 1),
            delay: constant(delay),
            time_mask: constant(2 * depth - 1),
            most_with_room: constant(depth - latency - 1),
            earlier: repeat(SECTOR_WORDS - units, Reg::default),
            of_channel: repeat(SECTOR_WORDS - units, || Mux::new(CHANNELS)),
            parcels: Fifo::new(depth),
            ..Self::default()
        }
    }
}

impl Logic for Outlet {
    #[hdl_gen]
    fn update(&mut self) {
        for lane in 0..SECTOR_WORDS {
            self.row.next[lane] = self.words[0].val();
            for unit in 1..self.words.len() {
                if (lane.to_bits::<3>() & self.unit_mask.val()) == unit.to_bits::<3>() {
                    self.row.next[lane] = self.words[unit].val();
                }
            }
        }
        for lane in 0..self.earlier.len() {
            self.of_channel[lane].select.next = self.route.val().data.channel;
            for channel in 0..CHANNELS {
                self.of_channel[lane].inputs[channel].next = (self.earlier[lane].q.val())[channel];
            }
            self.row.next[lane] = self.of_channel[lane].chosen.val();
        }
        for lane in 0..self.earlier.len() {
            self.kept.next = self.earlier[lane].q.val();
            for channel in 0..CHANNELS {
                for above in 1..SECTOR_WORDS {
                    if above.to_bits::<3>() == (lane + 1).to_bits::<3>() + self.unit_mask.val()
                        && self.route.val().valid
                        && self.route.val().data.channel == channel.to_bits::<2>()
                    {
                        self.kept.next[channel] = self.row.val()[above];
                    }
                }
            }
            self.earlier[lane].d.next = self.kept.val();
        }

        self.parcels.push.valid.next = self.route.val().valid && self.route.val().data.last_batch;
        self.parcels.push.data.next.stamp = self.now.q.val();
        self.parcels.push.data.next.sm = self.route.val().data.client.sm;
        self.parcels.push.data.next.response.write = false;
        self.parcels.push.data.next.response.tag = self.route.val().data.client.tag;
        self.parcels.push.data.next.response.sector = self.route.val().data.channel;
        self.parcels.push.data.next.response.last = self.route.val().data.last_channel;
        self.parcels.push.data.next.response.data = self.row.val();
        self.room.next = self.parcels.level.val() <= self.most_with_room.val();

        self.due.next = self.parcels.pop.valid.val()
            && ((self.now.q.val() - self.parcels.pop.data.val().stamp) & self.time_mask.val())
                >= self.delay.val();
        self.taken.next = false;
        for sm in 0..self.results.len() {
            self.results[sm].valid.next =
                self.due.val() && self.parcels.pop.data.val().sm == sm.to_bits::<2>();
            self.results[sm].data.next = self.parcels.pop.data.val().response;
            if self.results[sm].valid.val() && self.results[sm].ready.val() {
                self.taken.next = true;
            }
        }
        self.parcels.pop.ready.next = self.taken.val();
        if self.due.val() == self.taken.val()
            && (self.parcels.push.valid.val()
                || self.parcels.level.val().any()
                || self.parcels.pop.valid.val())
        {
            self.now.d.next = (self.now.q.val() + 1) & self.time_mask.val();
        }
    }
}
