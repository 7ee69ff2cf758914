//! Virtual memory. [`tesla_isa::host::paging`] has the format of the page tables.

mod entries;
mod walker;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::{CacheCounter, Fault};

use super::{CounterIndex, Meter};
use crate::link::{Purpose, ReportKind, Request, Response, SECTOR_WORDS, SectorAddress};
use crate::packet::{Client, Packet, ReportPacket};
use entries::Entries;
use walker::Walker;

/// A sector's address is its region, its page in the region, and its place in the page.
const REGION_BITS: usize = 13;
const PAGE_BITS: usize = 3;
const PLACE_BITS: usize = 11;

/// An aligned 512 KB of virtual memory.
type Region = Bits<REGION_BITS>;
/// Which 64 KB of physical memory each page of a region is, if it is mapped.
type Frames = Array<Maybe<Bits<16>>, SECTOR_WORDS>;

/// A request that has been looked up, or needs no lookup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Looked {
    request: Packet<Request>,
    is_virtual: bool,
}

/// A TPC's TLB, with its page walker: makes the addresses of requests physical.
///
/// Requests stay in order: all wait while the walker finds the region of one that missed. One whose
/// page is not mapped is reported as a fault, and then it and all behind it wait for the reset.
///
/// Core domain. Latency 1 for a request that hits, none for a response; one flit a clock each way.
#[derive(LogicBlock, Part)]
pub struct Tlb {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Where the page directory is; 0 if addresses are physical. It changes only between launches.
    pub root: Signal<In, SectorAddress>,
    /// Empties the TLB and clears its counters. Only while it has no request.
    pub invalidate: Signal<In, bool>,
    /// Requests with the addresses that kernels use.
    pub requests: Receiver<Packet<Request>>,
    /// Their responses.
    pub responses: Sender<Packet<Response>>,
    /// The same requests with physical addresses, and the walker's own.
    pub to_memory: Sender<Packet<Request>>,
    /// Their responses.
    pub from_memory: Receiver<Packet<Response>>,
    /// The fault. Its value is the request's address plus the fault's code.
    pub faults: Sender<ReportPacket>,
    /// A counter.
    pub counter: Signal<In, CounterIndex>,
    /// Its value if it is one of the TLB's, or else 0.
    pub count: Signal<Out, Word>,

    unmapped: Constant<Word>,
    is_virtual: Signal<Local, bool>,
    misses: Signal<Local, bool>,
    translates: Signal<Local, bool>,
    is_walk: Signal<Local, bool>,
    address: Signal<Local, SectorAddress>,
    is_mapped: Signal<Local, bool>,
    entries: Entries,
    walker: Walker,
    looked: Stage<Core, Looked>,
    frame: Mux<Maybe<Bits<16>>, PAGE_BITS>,
    /// The next request to be translated has been counted as a miss.
    has_missed: Reg<Core, bool>,
    has_reported: Reg<Core, bool>,
    meter: Meter<1>,
}

impl Tlb {
    /// A TLB of `tlb_entries` entries.
    pub fn new(config: &Config) -> Self {
        Self {
            unmapped: constant(Fault::Unmapped as usize),
            entries: Entries::new(config.tlb_entries),
            walker: Walker::new(),
            frame: Mux::new(SECTOR_WORDS),
            meter: Meter::new(CacheCounter::TlbL1Hits),
            ..Self::default()
        }
    }
}

impl Logic for Tlb {
    #[hdl_gen]
    fn update(&mut self) {
        self.is_virtual.next = self.root.val().any();
        self.entries.invalidate.next = self.invalidate.val();
        self.entries.region.next = self
            .requests
            .data
            .val()
            .message
            .address
            .get_bits::<REGION_BITS>(PAGE_BITS + PLACE_BITS);
        self.misses.next = self.is_virtual.val() && !self.entries.present.val();
        self.requests.ready.next = self.looked.push.ready.val() && !self.misses.val();
        self.translates.next =
            self.requests.valid.val() && self.requests.ready.val() && self.is_virtual.val();
        self.entries.read.next = self.translates.val();
        self.looked.push.valid.next = self.requests.valid.val();
        self.looked.push.data.next.request = self.requests.data.val();
        self.looked.push.data.next.is_virtual = self.is_virtual.val();

        // The walker's reads go out in the place of the request that waits for them.
        self.walker.root.next = self.root.val();
        self.walker.invalidate.next = self.invalidate.val();
        self.walker.wanted.next.valid = self.requests.valid.val() && self.misses.val();
        self.walker.wanted.next.data = self.entries.region.val();
        self.walker.reads.ready.next = self.looked.push.ready.val();
        if self.misses.val() {
            self.looked.push.valid.next = self.walker.reads.valid.val();
            self.looked.push.data.next.is_virtual = false;
            self.looked.push.data.next.request.client = Client::Walker;
            self.looked.push.data.next.request.message.write = false;
            self.looked.push.data.next.request.message.purpose = Purpose::Table;
            self.looked.push.data.next.request.message.address = self.walker.reads.data.val();
            self.looked.push.data.next.request.message.extra_sectors = 0.into();
        }
        self.is_walk.next = self.from_memory.data.val().client == Client::Walker;
        self.walker.answer.next.valid = self.from_memory.valid.val() && self.is_walk.val();
        self.walker.answer.next.data = self.from_memory.data.val().message.data;
        self.entries.enter.next = self.walker.found.val();
        self.responses.valid.next = self.from_memory.valid.val() && !self.is_walk.val();
        self.responses.data.next = self.from_memory.data.val();
        self.from_memory.ready.next = self.responses.ready.val() || self.is_walk.val();

        self.address.next = self.looked.pop.data.val().request.message.address;
        self.frame.select.next = self.address.val().get_bits::<PAGE_BITS>(PLACE_BITS);
        for i in 0..SECTOR_WORDS {
            self.frame.inputs[i].next = self.entries.frames.val()[i];
        }
        self.is_mapped.next = true;
        self.to_memory.data.next = self.looked.pop.data.val().request;
        if self.looked.pop.data.val().is_virtual {
            self.is_mapped.next = self.frame.chosen.val().valid;
            self.to_memory.data.next.message.address =
                (self.frame.chosen.val().data.get_bits::<27>(0) << 11)
                    | self.address.val().get_bits::<PLACE_BITS>(0).get_bits::<27>(0);
        }
        self.to_memory.valid.next = self.looked.pop.valid.val() && self.is_mapped.val();
        self.looked.pop.ready.next = self.to_memory.ready.val() && self.is_mapped.val();

        self.faults.valid.next = !self.is_mapped.val() && !self.has_reported.q.val();
        self.faults.data.next.sm = self.looked.pop.data.val().request.sm;
        self.faults.data.next.message.kind = ReportKind::Fault;
        self.faults.data.next.message.value =
            (self.address.val().get_bits::<32>(0) << 5) | self.unmapped.val();
        if self.faults.valid.val() && self.faults.ready.val() {
            self.has_reported.d.next = true;
        }

        if self.walker.found.val().valid || self.translates.val() {
            self.has_missed.d.next = self.walker.found.val().valid;
        }
        self.meter.clear.next = self.invalidate.val();
        self.meter.hits.next = (self.translates.val() && !self.has_missed.q.val()).into();
        self.meter.misses.next = self.walker.found.val().valid.into();
        self.meter.counter.next = self.counter.val();
        self.count.next = self.meter.count.val();
    }
}
