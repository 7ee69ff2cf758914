//! The input assembler.

mod attributes;
mod batcher;
mod convert;
mod indices;
mod topology;

use tesla_hdl::prelude::*;
use tesla_memory::link::{Request, Response};
use tesla_vocabulary::graphics::{Assembly, StateWrite, Topology};

use crate::link::{Primitive, VertexInput};
use attributes::AttributeFetcher;
use batcher::Batcher;
use indices::IndexFetcher;
use topology::PrimitiveAssembler;

/// A draw: see [`tesla_isa::graphics::Draw`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Draw {
    /// How the vertices make primitives.
    pub topology: Topology,
    /// The first element.
    pub first: Word,
    /// The number of elements.
    pub count: Word,
    /// What is added to each index.
    pub bias: Word,
}

/// The input assembler: cuts a draw into batches, each of whole primitives with up to 32 distinct
/// vertices, and fetches the vertices' attributes as floats.
///
/// Core domain. It takes a corner of a primitive in each clock, and gives an attribute.
#[derive(LogicBlock, Part)]
pub struct InputAssembler {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The bus of state registers.
    pub state: Signal<In, Maybe<StateWrite>>,
    /// Memory may have changed. Only while it is idle.
    pub forget: Signal<In, bool>,
    /// Draws. One is taken when the last has no primitives left to make.
    pub draws: Receiver<Draw>,
    /// Each batch's vertices.
    pub vertices: Sender<VertexInput>,
    /// Each batch's primitives.
    pub primitives: Sender<Primitive>,
    /// Reads of indices.
    pub index_reads: Sender<Request>,
    /// Reads of attributes.
    pub attribute_reads: Sender<Request>,
    /// Responses, theirs among others.
    pub response: Signal<In, Maybe<Response>>,
    /// It holds no work.
    pub idle: Signal<Out, bool>,

    assembly: Reg<Core, Assembly>,
    topology: Reg<Core, Topology>,
    indices: IndexFetcher,
    assembler: PrimitiveAssembler,
    batcher: Batcher,
    attributes: AttributeFetcher,
}

impl Logic for InputAssembler {
    #[hdl_gen]
    fn update(&mut self) {
        let (indices, assembler) = (&mut self.indices, &mut self.assembler);
        let (batcher, attributes) = (&mut self.batcher, &mut self.attributes);
        self.assembly.set(self.assembly.q().written(self.state.val()));
        let no_more_primitives = indices.idle.val() && assembler.idle.val();
        self.idle.next = no_more_primitives && batcher.idle.val() && attributes.idle.val();
        self.draws.accept(no_more_primitives);
        let draw = self.draws.taken();
        if draw.valid {
            self.topology.set(draw.data.topology);
        }

        indices.draw.next = draw;
        indices.assembly.next = self.assembly.q();
        indices.response.next = self.response.val();
        connect(&mut indices.requests, &mut self.index_reads);

        assembler.topology.next = self.topology.q();
        assembler.first_provokes.next = self.assembly.q().first_provokes;
        connect(&mut indices.elements, &mut assembler.elements);

        connect(&mut assembler.primitives, &mut batcher.push);
        batcher.close.next = no_more_primitives;
        connect(&mut batcher.primitives, &mut self.primitives);

        attributes.state.next = self.state.val();
        attributes.forget.next = self.forget.val();
        attributes.response.next = self.response.val();
        connect(&mut batcher.vertices, &mut attributes.push);
        connect(&mut attributes.requests, &mut self.attribute_reads);
        connect(&mut attributes.pop, &mut self.vertices);
    }
}
