//! The front's way to the crossbar.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::Tlb;
use tesla_memory::link::{Request, Response, SectorAddress};
use tesla_memory::packet::{Client, Packet, ReportPacket};

/// Merges the requests of the front's units and translates them. They travel as those of the SM after
/// the last. Every unit sees every response, and knows its own by the tag.
///
/// Core domain; a flit a clock each way.
#[derive(LogicBlock, Part)]
pub struct FrontPort {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A launch starts: empties the TLB.
    pub start: Signal<In, bool>,
    /// Where the page directory is, or 0.
    pub page_directory: Signal<In, SectorAddress>,
    /// Each unit's requests.
    pub units: Vec<Receiver<Request>>,
    /// The response of this clock.
    pub response: Signal<Out, Maybe<Response>>,
    /// Requests to the crossbar.
    pub requests: Sender<Packet<Request>>,
    /// Responses from it.
    pub responses: Receiver<Packet<Response>>,
    /// The TLB's fault.
    pub faults: Sender<ReportPacket>,

    sms: usize,
    merge: Merge<Core, Packet<Request>>,
    tlb: Option<Box<Tlb>>,
    arriving: Delay<Core, Response>,
}

impl FrontPort {
    pub fn new(config: &Config, units: usize) -> Self {
        Self {
            units: repeat(units, Receiver::default),
            sms: config.sms(),
            merge: Merge::new(units),
            tlb: config.paging.then(|| Box::new(Tlb::new(config))),
            ..Self::default()
        }
    }
}

impl Logic for FrontPort {
    #[hdl_gen]
    fn update(&mut self) {
        for (unit, push) in self.units.iter_mut().zip(&mut self.merge.push) {
            let packet =
                Packet { sm: self.sms.to_bits(), client: Client::Sm, message: unit.data.val() };
            push.offer(unit.valid.val(), packet);
            unit.accept(push.ready.val());
        }
        if let Some(tlb) = &mut self.tlb {
            tlb.root.next = self.page_directory.val();
            tlb.invalidate.next = self.start.val();
            tlb.counter.next = 0.into();
            connect(&mut self.merge.pop, &mut tlb.requests);
            connect(&mut tlb.to_memory, &mut self.requests);
            connect(&mut self.responses, &mut tlb.from_memory);
            connect(&mut tlb.faults, &mut self.faults);
            tlb.responses.accept(true);
            self.arriving.set(tlb.responses.offered().map(|it| it.message));
        } else {
            connect(&mut self.merge.pop, &mut self.requests);
            self.faults.offer(false, ReportPacket::default());
            self.responses.accept(true);
            self.arriving.set(self.responses.offered().map(|it| it.message));
        }
        self.response.next = self.arriving.q();
    }
}
