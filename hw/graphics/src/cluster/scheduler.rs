//! Shares a TPC's SMs between vertices and pixels.

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_SMS_PER_TPC;
use tesla_memory::batch::{Notice, NoticeKind, Slot, SlotCount, delivery};
use tesla_memory::link::{Request, Response, Sector};

use super::records::{Buffer, Delivery, LANES, OutputRow, ShaderSocket};
use super::slot_table::SlotTable;
use crate::link::TpcActivity;

/// An SM of the TPC.
type SmNumber = Bits<{ MAX_SMS_PER_TPC.ilog2() as usize }>;

/// A slot of one of the SMs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Place {
    slot: Slot,
    sm: SmNumber,
}

/// Whose a slot's outputs are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Owner {
    buffer: Buffer,
    pixels: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Outgoing {
    payload: Sector,
    starts: bool,
    place: Place,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Incoming {
    row: Sector,
    lanes: Bits<LANES>,
    notice: Notice,
    sm: SmNumber,
}

/// Gives each batch a slot, on the SMs in turn, and returns its outputs to the block that sent it.
///
/// Pixels go first, because they are what makes room for everything before them.
///
/// Core domain; one message a clock each way. Latency 1 to an SM and 2 from it.
#[derive(LogicBlock, Part)]
pub struct BatchScheduler {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The batches that an SM can hold at once.
    pub slots: Signal<In, SlotCount>,
    /// A `Draw` goes to the SMs.
    pub draws: Signal<In, bool>,
    /// Batches of vertices.
    pub vertices: ShaderSocket,
    /// Batches of pixels.
    pub pixels: ShaderSocket,
    /// Messages to each SM.
    pub to_sms: Vec<Sender<Response>>,
    /// Each SM's outputs and notices.
    pub from_sms: Vec<Receiver<Request>>,
    /// What starts and what runs. It knows of no `quad`.
    pub activity: Signal<Out, TpcActivity>,
    /// No slot is taken, and the SMs have answered every `Draw`.
    pub idle: Signal<Out, bool>,

    tables: Vec<SlotTable>,
    turn: RoundRobin<Core>,
    /// The slot that is being filled with vertices, and the one for pixels.
    vertex_place: Reg<Core, Maybe<Place>>,
    pixel_place: Reg<Core, Maybe<Place>>,
    owners: Ram<Core, Owner, { Place::BITS }>,
    outgoing: Stage<Core, Outgoing>,
    incoming: Merge<Core, Incoming>,
    /// The message whose owner has been looked up.
    arrived: Delay<Core, Incoming>,
}

impl BatchScheduler {
    /// A scheduler for this many SMs.
    pub fn new(sms: usize) -> Self {
        Self {
            to_sms: repeat(sms, Sender::default),
            from_sms: repeat(sms, Receiver::default),
            tables: repeat(sms, SlotTable::default),
            turn: RoundRobin::new(sms),
            incoming: Merge::new(sms),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl BatchScheduler {
    /// A free slot of the SM whose turn it is.
    fn free_place(&mut self) -> Maybe<Place> {
        let winner = self.turn.winner.val();
        let mut slot = Slot::default();
        for (sm, table) in self.tables.iter_mut().enumerate() {
            table.slots.next = self.slots.val();
            table.draws.next = self.draws.val();
            self.turn.requests[sm].next = table.free.val().valid;
            if winner.data == sm as u64 {
                slot = table.free.val().data;
            }
        }
        self.turn.restart.next = false;
        winner.map(|sm| Place { slot, sm: sm.resize() })
    }

    /// Sends one message. A batch's first takes a slot.
    fn send(&mut self) {
        let (vertex, pixel) =
            (self.vertices.deliveries.offered(), self.pixels.deliveries.offered());
        let free = self.free_place();
        let pixels = pixel.valid && (self.pixel_place.q().valid || free.valid);
        let (message, open) =
            if pixels { (pixel, self.pixel_place.q()) } else { (vertex, self.vertex_place.q()) };
        let Delivery { payload, starts, buffer } = message.data;
        let place = if open.valid { open } else { free };
        let outgoing = Outgoing { payload, starts, place: place.data };
        self.outgoing.push.offer(message.valid && place.valid, outgoing);
        let sends = self.outgoing.push.fire();
        self.pixels.deliveries.accept(sends && pixels);
        self.vertices.deliveries.accept(sends && !pixels);
        if sends && pixels {
            self.pixel_place.set(place.when(!starts));
        } else if sends {
            self.vertex_place.set(place.when(!starts));
        }

        let claims = sends && !open.valid;
        self.turn.accept.next = claims;
        self.owners.write(claims, free.data.cast(), Owner { buffer, pixels });
        let mut activity = TpcActivity {
            vertex_batch: sends && starts && !pixels,
            pixel_batch: sends && starts && pixels,
            ..TpcActivity::default()
        };
        for (sm, table) in self.tables.iter_mut().enumerate() {
            table.claim.next = Maybe::new(claims && free.data.sm == sm as u64, pixels);
            activity.vertex_sms = activity.vertex_sms + table.has_vertices.val();
            activity.pixel_sms = activity.pixel_sms + table.has_pixels.val();
        }
        self.activity.next = activity;

        let Maybe { valid, data: leaving } = self.outgoing.pop.offered();
        let response = delivery(leaving.place.slot, leaving.starts, leaving.payload);
        for (sm, port) in self.to_sms.iter_mut().enumerate() {
            port.offer(valid && leaving.place.sm == sm as u64, response);
        }
        self.outgoing.pop.accept(self.to_sms.iter().any(|port| port.fire()));
    }

    /// Takes one message, and a clock later gives it to its slot's owner.
    fn receive(&mut self) {
        for (sm, port) in self.from_sms.iter_mut().enumerate() {
            let Request { address, byte_mask, data: row, .. } = port.data.val();
            let lanes = (0..LANES).mask(|lane| byte_mask.get_bit(4 * lane));
            let incoming = Incoming { row, lanes, notice: address.unpack(), sm: sm.to_bits() };
            self.incoming.push[sm].offer(port.valid.val(), incoming);
            port.accept(self.incoming.push[sm].ready.val());
        }
        self.incoming.pop.accept(true);
        let taken = self.incoming.pop.offered();
        for (sm, table) in self.tables.iter_mut().enumerate() {
            table.notice.next = taken.when(taken.data.sm == sm as u64).map(|it| it.notice);
        }
        self.owners
            .read(taken.valid, Place { slot: taken.data.notice.slot, sm: taken.data.sm }.cast());

        let Maybe { valid, data: Incoming { row, lanes, notice, .. } } = self.arrived.delay(taken);
        let Owner { buffer, pixels } = self.owners.data();
        let output = OutputRow { row, lanes, word: notice.word, beat: notice.beat, buffer };
        let output = Maybe::new(valid && notice.kind == NoticeKind::Row, output);
        let ended = Maybe::new(valid && notice.kind == NoticeKind::Ended, buffer);
        self.vertices.row.next = output.when(!pixels);
        self.vertices.ended.next = ended.when(!pixels);
        self.pixels.row.next = output.when(pixels);
        self.pixels.ended.next = ended.when(pixels);
    }
}

impl Logic for BatchScheduler {
    #[hdl_gen]
    fn update(&mut self) {
        self.send();
        self.receive();
        self.idle.next = self.tables.iter().all(|table| table.idle.val());
    }
}
