//! The memory partition.

use tesla_hdl::prelude::*;
use tesla_isa::Config;

use super::axi::Beat;
use super::collector::Collector;
use super::issuer::Issuer;
use super::ledger::Ledger;
use super::{AtomicUnit, AxiManager, CacheLevel, CachePlan, Reading, Relay};
use crate::link::{Request, Response};
use crate::packet::Packet;

/// Deep enough to ride out the crossbar's contention without idling the DRAM. A partition with few
/// reads in flight needs no more than their sectors.
const QUEUE_DEPTH: usize = 32;

/// A memory partition: serves the crossbar's requests from its caches, its atomic unit and one AXI4
/// port.
///
/// Loads and stores start in the order in which they came. AXI keeps reads in order and writes in order,
/// but not one against the other, so a request waits while one of the other kind to any of its
/// sectors is in flight. A write is answered only after memory has answered it.
///
/// The streams are in the core domain and the port in the memory domain. Behind the caches,
/// `rop_delay` and the atomic unit, it adds 4 memory clocks and 3 core clocks to the memory's latency, and can fill every
/// clock of both data channels.
#[derive(LogicBlock, Part)]
pub struct Partition {
    /// The core clock.
    pub core_clock: Signal<In, Clk<Core>>,
    /// Requests, with this partition's own addresses.
    pub requests: Receiver<Packet<Request>>,
    /// Their responses.
    pub responses: Sender<Packet<Response>>,
    /// Memory has answered with an error since reset. It rises no later than that response leaves.
    pub failed: Signal<Out, bool>,
    /// A launch starts: empties the caches and clears their counters.
    pub start: Signal<In, bool>,
    /// A read of a counter.
    pub reading: Signal<In, Maybe<Reading>>,
    /// The same with this partition's count added.
    pub relayed: Signal<Out, Maybe<Reading>>,

    /// The memory clock.
    pub mem_clock: Signal<In, Clk<Memory>>,
    /// The port to DRAM.
    pub axi: AxiManager,

    is_write: Signal<Local, bool>,
    may_start: Signal<Local, bool>,
    starts: Signal<Local, bool>,
    caches: Box<CacheLevel>,
    relay: Relay,
    atomics: Vec<AtomicUnit>,
    inbound: CrossingFifo<Core, Memory, Packet<Request>>,
    reads: Ledger,
    writes: Ledger,
    issuer: Issuer,
    collector: Collector,
    outbound: CrossingFifo<Memory, Core, Packet<Response>>,
    write_pins: Cast<Beat, Bits<128>>,
    read_pins: Cast<Bits<128>, Beat>,
    alarm: Synchronizer<Core, bool>,
}

impl Partition {
    /// A partition with up to `partition_reads` reads in flight, and as many writes.
    pub fn new(config: &Config) -> Self {
        let caches = CachePlan::of_partition(config);
        let depth = QUEUE_DEPTH.min(4 * config.partition_reads);
        Self {
            caches: Box::new(CacheLevel::new(&caches, config.rop_delay)),
            relay: Relay::new(!caches.is_empty()),
            atomics: repeat(config.global_atomics.into(), || AtomicUnit::new(config)),
            inbound: CrossingFifo::new(depth),
            reads: Ledger::new(config.partition_reads),
            writes: Ledger::new(config.partition_reads),
            outbound: CrossingFifo::new(depth),
            ..Self::default()
        }
    }
}

impl Logic for Partition {
    #[hdl_gen]
    fn update(&mut self) {
        self.caches.invalidate.next = self.start.val();
        connect(&mut self.requests, &mut self.caches.requests);
        connect(&mut self.caches.responses, &mut self.responses);
        for a in 0..self.atomics.len() {
            self.atomics[a].clock.next = self.core_clock.val();
            connect(&mut self.caches.to_memory, &mut self.atomics[a].requests);
            connect(&mut self.atomics[a].responses, &mut self.caches.from_memory);
            connect(&mut self.atomics[a].to_memory, &mut self.inbound.push);
            connect(&mut self.outbound.pop, &mut self.atomics[a].from_memory);
        }
        for _none in self.atomics.len()..1 {
            connect(&mut self.caches.to_memory, &mut self.inbound.push);
            connect(&mut self.outbound.pop, &mut self.caches.from_memory);
        }
        self.caches.counter.next = self.reading.val().data.counter;
        self.relay.reading.next = self.reading.val();
        self.relay.count.next = self.caches.count.val();
        self.relayed.next = self.relay.relayed.val();

        self.inbound.push_clock.next = self.core_clock.val();
        self.inbound.pop_clock.next = self.mem_clock.val();

        self.reads.request.next = self.inbound.pop.data.val();
        self.writes.request.next = self.inbound.pop.data.val();
        self.is_write.next = self.inbound.pop.data.val().message.write;
        self.may_start.next = self.reads.room.val() && !self.writes.overlaps.val();
        if self.is_write.val() {
            self.may_start.next = self.writes.room.val() && !self.reads.overlaps.val();
        }
        self.may_start.next = self.inbound.pop.valid.val() && self.may_start.val();
        self.issuer.requests.valid.next = self.may_start.val();
        self.issuer.requests.data.next = self.inbound.pop.data.val().message;
        self.starts.next = self.may_start.val() && self.issuer.requests.ready.val();
        self.inbound.pop.ready.next = self.starts.val();
        self.reads.enter.next = self.starts.val() && !self.is_write.val();
        self.writes.enter.next = self.starts.val() && self.is_write.val();

        self.axi.awid.next = 0.into();
        self.axi.awaddr.next = self.issuer.writes.data.val().address;
        self.axi.awlen.next = self.issuer.writes.data.val().extra_beats;
        self.axi.awsize.next = 4.into();
        self.axi.awburst.next = 1.into();
        self.axi.awlock.next = false;
        self.axi.awcache.next = 2.into();
        self.axi.awprot.next = 2.into();
        self.axi.awvalid.next = self.issuer.writes.valid.val();
        self.issuer.writes.ready.next = self.axi.awready.val();

        self.write_pins.from.next = self.issuer.beats.data.val().data;
        self.axi.wdata.next = self.write_pins.to.val();
        self.axi.wstrb.next = self.issuer.beats.data.val().strobes;
        self.axi.wlast.next = self.issuer.beats.data.val().last;
        self.axi.wvalid.next = self.issuer.beats.valid.val();
        self.issuer.beats.ready.next = self.axi.wready.val();

        self.collector.outcomes.data.next = self.axi.bresp.val().get_bit(1);
        self.collector.outcomes.valid.next = self.axi.bvalid.val();
        self.axi.bready.next = self.collector.outcomes.ready.val();

        self.axi.arid.next = self.axi.awid.val();
        self.axi.araddr.next = self.issuer.reads.data.val().address;
        self.axi.arlen.next = self.issuer.reads.data.val().extra_beats;
        self.axi.arsize.next = self.axi.awsize.val();
        self.axi.arburst.next = self.axi.awburst.val();
        self.axi.arlock.next = self.axi.awlock.val();
        self.axi.arcache.next = self.axi.awcache.val();
        self.axi.arprot.next = self.axi.awprot.val();
        self.axi.arvalid.next = self.issuer.reads.valid.val();
        self.issuer.reads.ready.next = self.axi.arready.val();

        self.read_pins.from.next = self.axi.rdata.val();
        self.collector.beats.data.next.data = self.read_pins.to.val();
        self.collector.beats.data.next.error = self.axi.rresp.val().get_bit(1);
        self.collector.beats.data.next.last = self.axi.rlast.val();
        self.collector.beats.valid.next = self.axi.rvalid.val();
        self.axi.rready.next = self.collector.beats.ready.val();

        connect(&mut self.reads.oldest, &mut self.collector.readers);
        connect(&mut self.writes.oldest, &mut self.collector.writers);
        self.outbound.push_clock.next = self.mem_clock.val();
        self.outbound.pop_clock.next = self.core_clock.val();
        self.collector.room.next = self.outbound.push.ready.val();
        self.outbound.push.valid.next = self.collector.response.val().valid;
        self.outbound.push.data.next = self.collector.response.val().data;

        self.alarm.d.next = self.collector.failed.val();
        self.failed.next = self.alarm.q.val();
    }
}
