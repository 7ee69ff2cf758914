//! Set-up: from vertices in the window to edges and planes.

mod coefficient;
mod culler;
mod edges;
mod figure;
mod interpolant;
mod plane_unit;
mod planes;
mod routes;
mod stippler;

use tesla_hdl::prelude::*;
use tesla_vocabulary::graphics::{Raster, Scissor, StateWrite};

use super::integer::is_less;
use super::records::{Column, Corner, Piece};
use crate::raster::{Outline, Sector};
use culler::Culler;
use edges::EdgeSetup;
use figure::{Figure, Widened, bound, crop, widen};
use planes::PlaneSetup;
use stippler::Stippler;

/// Culls triangles, makes figures of what is left, and gives each figure its edges and planes.
///
/// A culled triangle takes one clock. A figure takes one for its depth and one for each other plane.
#[derive(LogicBlock, Part)]
pub struct Setup {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The bus of state registers, for the routes.
    pub state: Signal<In, Maybe<StateWrite>>,
    /// How to set up.
    pub raster: Signal<In, Raster>,
    /// Which pixels may be drawn.
    pub scissor: Signal<In, Scissor>,
    /// The planes of a record.
    pub planes: Signal<In, Bits<7>>,
    /// Pieces in the window.
    pub pieces: Receiver<Piece<Corner>>,
    /// A read of the vertex buffer.
    pub lookup: Signal<Out, Maybe<Column>>,
    /// What the last clock's read gave.
    pub words: Signal<In, Array<Word, 3>>,
    /// No more will be read of the batch.
    pub release: Signal<Out, bool>,
    /// Each figure's outline.
    pub outlines: Sender<Outline>,
    /// Each one's header, and then the sectors of its record.
    pub sectors: Sender<Sector>,
    /// A triangle is culled.
    pub culled: Signal<Out, bool>,
    /// A plane starts.
    pub busy: Signal<Out, bool>,
    /// Every outline of the batches that it has released has left.
    pub idle: Signal<Out, bool>,

    culler: Box<Culler>,
    widened: Stage<Core, Widened>,
    bounded: Stage<Core, Figure>,
    stippler: Box<Stippler>,
    edge_setup: Box<EdgeSetup>,
    plane_setup: Box<PlaneSetup>,
}

impl Logic for Setup {
    #[hdl_gen]
    fn update(&mut self) {
        let raster = self.raster.val();
        self.culler.raster.next = raster;
        connect(&mut self.pieces, &mut self.culler.pieces);
        self.culled.next = self.culler.culled.val();

        let (sketch, shape) = (self.culler.sketches.offered(), self.widened.pop.offered());
        self.widened.push.offer(sketch.valid, widen(sketch.data, raster));
        self.culler.sketches.accept(self.widened.push.ready.val());
        self.bounded.push.offer(shape.valid, bound(shape.data, raster));
        self.widened.pop.accept(self.bounded.push.ready.val());
        self.stippler.raster.next = raster;
        connect(&mut self.bounded.pop, &mut self.stippler.figures);

        let Maybe { valid, data: figure } = self.stippler.dashes.offered();
        let spans = crop(figure.spans, self.scissor.val());
        let has_pixels = (0..2).all(|axis| is_less(spans[axis].first, spans[axis].end));
        let stays = has_pixels || !figure.shape.kind.is_drawn();
        self.edge_setup.figures.offer(valid && stays, Figure { spans, ..figure });
        self.stippler.dashes.accept(self.edge_setup.figures.ready.val());

        let planes = &mut self.plane_setup;
        connect(&mut self.edge_setup.frames, &mut planes.frames);
        planes.state.next = self.state.val();
        planes.raster.next = raster;
        planes.planes.next = self.planes.val();
        planes.words.next = self.words.val();
        self.lookup.next = planes.lookup.val();
        self.release.next = planes.release.val();
        self.busy.next = planes.busy.val();
        self.idle.next = planes.idle.val();
        connect(&mut planes.outlines, &mut self.outlines);
        connect(&mut planes.sectors, &mut self.sectors);
    }
}
