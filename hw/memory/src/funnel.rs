//! One memory port for all partitions.

use tesla_hdl::prelude::*;
use tesla_isa::Config;

use crate::axi::{AxiManager, AxiSubordinate, Burst};

/// Memory is dealt out to the partitions in stripes of two to this many bytes.
const STRIPE_BITS: usize = 8;
/// The most accesses of each direction that are in flight.
const IN_FLIGHT: usize = 256;

/// Which partition.
type Port = Bits<4>;

/// Joins the partitions' AXI ports into one, on which an address is the program's own.
///
/// Memory domain. The partitions take turns, an address in each clock and direction, with latency 1.
/// Every access has ID 0, so answers come in order, and a queue says whose each is. Data and responses
/// pass with no latency.
#[derive(LogicBlock, Part)]
pub struct Funnel {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// From each partition.
    pub partitions: Vec<AxiSubordinate>,
    /// To the memory.
    pub axi: AxiManager,

    reads: AddressChannel,
    writes: AddressChannel,
    /// The owners of the writes whose data have not all gone.
    writers: Fifo<Memory, Port>,
}

impl Funnel {
    /// A funnel for the chip's partitions.
    pub fn new(config: &Config) -> Self {
        Self {
            partitions: repeat(config.partitions, AxiSubordinate::default),
            reads: AddressChannel::new(config),
            writes: AddressChannel::new(config),
            writers: Fifo::new(4),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl Funnel {
    fn pass_reads(&mut self) {
        let (burst, owner) = (self.reads.joined.offered(), self.reads.owners.offered());
        self.reads.may_start.next = true;
        self.reads.joined.accept(self.axi.arready.val());
        self.axi.arvalid.next = burst.valid;
        self.axi.araddr.next = burst.data.address;
        self.axi.arlen.next = burst.data.extra_beats;
        self.axi.arid.next = self.partitions[0].arid.val();
        self.axi.arsize.next = self.partitions[0].arsize.val();
        self.axi.arburst.next = self.partitions[0].arburst.val();
        self.axi.arlock.next = self.partitions[0].arlock.val();
        self.axi.arcache.next = self.partitions[0].arcache.val();
        self.axi.arprot.next = self.partitions[0].arprot.val();

        let mut takes = false;
        for (p, port) in self.partitions.iter_mut().enumerate() {
            let asked = Burst { address: port.araddr.val(), extra_beats: port.arlen.val() };
            self.reads.bursts[p].offer(port.arvalid.val(), asked);
            port.arready.next = self.reads.bursts[p].ready.val();
            let is_owner = owner.valid && owner.data == p as u64;
            port.rvalid.next = self.axi.rvalid.val() && is_owner;
            port.rid.next = self.axi.rid.val();
            port.rdata.next = self.axi.rdata.val();
            port.rresp.next = self.axi.rresp.val();
            port.rlast.next = self.axi.rlast.val();
            takes |= is_owner && port.rready.val();
        }
        self.axi.rready.next = takes;
        self.reads.owners.accept(takes && self.axi.rvalid.val() && self.axi.rlast.val());
    }

    fn pass_writes(&mut self) {
        let (burst, owner) = (self.writes.joined.offered(), self.writes.owners.offered());
        self.writes.may_start.next = self.writers.push.ready.val();
        self.writes.joined.accept(self.axi.awready.val());
        self.axi.awvalid.next = burst.valid;
        self.axi.awaddr.next = burst.data.address;
        self.axi.awlen.next = burst.data.extra_beats;
        self.axi.awid.next = self.partitions[0].awid.val();
        self.axi.awsize.next = self.partitions[0].awsize.val();
        self.axi.awburst.next = self.partitions[0].awburst.val();
        self.axi.awlock.next = self.partitions[0].awlock.val();
        self.axi.awcache.next = self.partitions[0].awcache.val();
        self.axi.awprot.next = self.partitions[0].awprot.val();

        let mut takes = false;
        for (p, port) in self.partitions.iter_mut().enumerate() {
            let asked = Burst { address: port.awaddr.val(), extra_beats: port.awlen.val() };
            self.writes.bursts[p].offer(port.awvalid.val(), asked);
            port.awready.next = self.writes.bursts[p].ready.val();
            let is_owner = owner.valid && owner.data == p as u64;
            port.bvalid.next = self.axi.bvalid.val() && is_owner;
            port.bid.next = self.axi.bid.val();
            port.bresp.next = self.axi.bresp.val();
            takes |= is_owner && port.bready.val();
        }
        self.axi.bready.next = takes;
        self.writes.owners.accept(takes && self.axi.bvalid.val());
    }

    /// They do not wait for the memory to take their address, as AXI demands.
    fn pass_write_data(&mut self) {
        let (started, writer) = (self.writes.started.val(), self.writers.pop.offered());
        self.writers.push.offer(started.valid, started.data);
        let mut offers = false;
        for (p, port) in self.partitions.iter_mut().enumerate() {
            let is_writer = writer.valid && writer.data == p as u64;
            port.wready.next = self.axi.wready.val() && is_writer;
            offers |= is_writer && port.wvalid.val();
            if p == 0 || is_writer {
                self.axi.wdata.next = port.wdata.val();
                self.axi.wstrb.next = port.wstrb.val();
                self.axi.wlast.next = port.wlast.val();
            }
        }
        self.axi.wvalid.next = offers;
        self.writers.pop.accept(offers && self.axi.wready.val() && self.axi.wlast.val());
    }
}

impl Logic for Funnel {
    #[hdl_gen]
    fn update(&mut self) {
        self.pass_reads();
        self.pass_writes();
        self.pass_write_data();
    }
}

/// Takes the partitions' addresses in turn, and remembers the order. Latency 1.
#[derive(LogicBlock, Part)]
struct AddressChannel {
    /// The memory clock.
    clock: Signal<In, Clk<Memory>>,
    /// From each partition, with its addresses there.
    bursts: Vec<Receiver<Burst>>,
    /// One may be taken in this clock,
    may_start: Signal<In, bool>,
    /// and this partition's is.
    started: Signal<Out, Maybe<Port>>,
    /// All of them, with their addresses in the whole memory.
    joined: Sender<Burst>,
    /// Whose each was.
    owners: Sender<Port>,

    turn: RoundRobin<Memory>,
    stage: Stage<Memory, Burst>,
    order: Fifo<Memory, Port>,
}

impl AddressChannel {
    fn new(config: &Config) -> Self {
        Self {
            bursts: repeat(config.partitions, Receiver::default),
            turn: RoundRobin::new(config.partitions),
            order: Fifo::new(IN_FLIGHT.min(config.partitions * config.partition_reads)),
            ..Self::default()
        }
    }
}

impl Logic for AddressChannel {
    #[hdl_gen]
    fn update(&mut self) {
        let room =
            self.may_start.val() && self.stage.push.ready.val() && self.order.push.ready.val();
        let started: Maybe<Port> = self.turn.winner.val().map(|it| it.resize()).when(room);
        self.turn.restart.next = false;
        self.turn.accept.next = room;
        let partitions: Bits<5> = self.bursts.len().to_bits();
        let mut burst = self.bursts[0].data.val();
        for (p, port) in self.bursts.iter_mut().enumerate() {
            self.turn.requests[p].next = port.valid.val();
            port.accept(started.valid && started.data == p as u64);
            if started.data == p as u64 {
                burst = port.data.val();
            }
        }
        let own: Bits<{ 32 - STRIPE_BITS }> = burst.address.get_bits(STRIPE_BITS);
        let first: Bits<{ 32 - STRIPE_BITS + 5 }> = own.times(partitions);
        let stripe: Bits<{ 32 - STRIPE_BITS }> = (first + started.data.resize()).resize();
        let address = concat(stripe, burst.address.resize::<STRIPE_BITS>());
        self.stage.push.offer(started.valid, Burst { address, ..burst });
        self.order.push.offer(started.valid, started.data);
        self.started.next = started;
        connect(&mut self.stage.pop, &mut self.joined);
        connect(&mut self.order.pop, &mut self.owners);
    }
}
