//! From a draw to its elements' vertices.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Purpose, Request, Response};
use tesla_vocabulary::graphics::{Assembly, IndexSize};

use super::Draw;
use crate::front::reader::{Read, Reader, ReaderPlan, bytes_at};

/// An element of a draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Element {
    /// Its vertex.
    pub vertex: Word,
    /// It ends the draw.
    pub last: bool,
}

/// Reads each element's index, if there are indices, and adds the bias. An element a clock.
#[derive(LogicBlock, Part)]
pub struct IndexFetcher {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A draw begins. Only while it is idle.
    pub draw: Signal<In, Maybe<Draw>>,
    /// Where its indices are.
    pub assembly: Signal<In, Assembly>,
    /// Its elements.
    pub elements: Sender<Element>,
    /// Requests to memory.
    pub requests: Sender<Request>,
    /// Responses, its own among others.
    pub response: Signal<In, Maybe<Response>>,
    /// It holds no element.
    pub idle: Signal<Out, bool>,

    /// What is left of the draw.
    rest: Reg<Core, Draw>,
    #[part(default = Reader::new(ReaderPlan { purpose: Purpose::Texel, sectors: 32, first_tag: 128 }))]
    reader: Reader<bool>,
}

impl Logic for IndexFetcher {
    #[hdl_gen]
    fn update(&mut self) {
        let (rest, Assembly { index_base, index_size, .. }) = (self.rest.q(), self.assembly.val());
        /// Without indices the element's number takes the address's place.
        let address = match index_size {
            IndexSize::None => Maybe::new(false, rest.first),
            IndexSize::Byte => Maybe::new(true, index_base + rest.first),
            IndexSize::Half => Maybe::new(true, ((index_base >> 1) + rest.first) << 1),
            IndexSize::Word => Maybe::new(true, ((index_base >> 2) + rest.first) << 2),
        };
        self.reader.forget.next = self.draw.val().valid;
        self.reader.push.offer(rest.count.any(), Read { address, payload: rest.count == 1 });
        if self.draw.val().valid {
            self.rest.set(self.draw.val().data);
        } else if self.reader.push.fire() {
            self.rest.set(Draw { first: rest.first + 1, count: rest.count - 1, ..rest });
        }
        connect(&mut self.reader.requests, &mut self.requests);
        self.reader.response.next = self.response.val();

        let read = self.reader.pop.data.val();
        let stored = bytes_at(self.reader.sector.val(), read.address.data.resize());
        let index = match index_size {
            IndexSize::None => read.address.data,
            IndexSize::Byte => stored & 0xff,
            IndexSize::Half => stored & 0xffff,
            IndexSize::Word => stored,
        };
        let element = Element { vertex: index + rest.bias, last: read.payload };
        self.elements.offer(self.reader.pop.valid.val(), element);
        self.reader.pop.accept(self.elements.ready.val());
        self.idle.next = !rest.count.any() && self.reader.idle.val();
    }
}
