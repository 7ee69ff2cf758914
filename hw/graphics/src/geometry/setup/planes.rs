//! Makes each figure's header and record.

use tesla_hdl::prelude::*;
use tesla_vocabulary::graphics::{PlaneKind, Raster, Sprite, StateWrite};

use super::coefficient::Coefficient;
use super::edges::{Frame, outline};
use super::figure::{Face, Widened};
use super::interpolant::Value;
use super::plane_unit::{self, Basis, PlaneOrder, PlaneUnit, Recipe, depth_of};
use super::routes::RouteTable;
use crate::geometry::float::{FloatAdder, FloatMultiplier, fixed_signed};
use crate::geometry::records::{Column, Kind};
use crate::link::{DepthPlane, Header};
use crate::raster::{Outline, Sector};

/// The clocks from a step's start to its sector.
const LATENCY: usize = 2 + plane_unit::LATENCY;
const SECTORS: usize = 16;
const OUTLINES: usize = 8;

/// What becomes of a plane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Purpose {
    /// The depth plane goes into the header,
    #[default]
    Header,
    /// or sets the polygon offset.
    Offset,
    /// Any other is the first of a sector's two,
    First,
    /// or the second,
    Second,
    /// or alone in the last.
    Lone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Step {
    shape: Widened,
    basis: Basis,
    is_depth: bool,
}

/// Has the plane unit make a figure's depth plane, and then each plane that the routes name. One plane a
/// clock. A polygon offset takes 16 clocks more for each triangle.
#[derive(LogicBlock, Part)]
pub struct PlaneSetup {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The bus of state registers.
    pub state: Signal<In, Maybe<StateWrite>>,
    /// The state.
    pub raster: Signal<In, Raster>,
    /// The planes of a record.
    pub planes: Signal<In, Bits<7>>,
    /// Figures. One is taken with its last plane.
    pub frames: Receiver<Frame>,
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
    /// A plane starts.
    pub busy: Signal<Out, bool>,
    /// No outline waits.
    pub idle: Signal<Out, bool>,

    /// The planes of this figure that have started, with that of its depth.
    started: Reg<Core, Bits<7>>,
    routes: RouteTable,
    routed: Delay<Core, Step>,
    ordered: Delay<Core, PlaneOrder>,
    unit: Box<PlaneUnit>,
    #[part(default = Delay::new(LATENCY))]
    purpose: Delay<Core, Purpose>,
    /// A header whose depth plane is level, and has only the first corner's depth and the offset.
    #[part(default = Delay::new(LATENCY))]
    level: Delay<Core, Header>,
    first: Reg<Core, Array<Word, 3>>,

    /// The polygon offset is on its way, and everything waits.
    measuring: Reg<Core, bool>,
    multiplier: FloatMultiplier,
    adder: FloatAdder,
    /// In 256ths of a step.
    offset: Reg<Core, Value>,

    #[part(default = Fifo::new(OUTLINES))]
    outline_queue: Fifo<Core, Outline>,
    #[part(default = Fifo::new(SECTORS))]
    sector_queue: Fifo<Core, Sector>,
}

impl Logic for PlaneSetup {
    #[hdl_gen]
    fn update(&mut self) {
        let (frame, started) = (self.frames.data.val(), self.started.q());
        let (shape, is_depth) = (frame.figure.shape, !started.any());
        let is_last = !shape.kind.is_drawn() || started == self.planes.val();
        let has_room = self.sector_queue.level.val() < (SECTORS - LATENCY) as u64
            && (!is_depth || self.outline_queue.push.ready.val());
        let goes = self.frames.valid.val() && has_room && !self.measuring.q();
        let starts = goes && shape.kind != Kind::End;
        self.frames.accept(goes && is_last);
        self.release.next = goes && shape.kind == Kind::End;
        self.busy.next = starts;
        if goes {
            self.started.set(if is_last { 0.into() } else { started + 1 });
            self.measuring.set(shape.kind == Kind::Slope);
        }

        let begins = goes && is_depth && shape.kind.is_drawn();
        let edges = outline(frame, self.raster.val().bottom_edges);
        self.outline_queue.push.offer(begins, edges);
        connect(&mut self.outline_queue.pop, &mut self.outlines);
        self.idle.next = !self.outline_queue.level.val().any() && !self.outlines.valid.val();

        self.routes.state.next = self.state.val();
        self.routes.plane.next = Maybe::new(starts && !is_depth, started - 1);
        let basis = Basis { edges: frame.edges, inverse_area: frame.inverse_area };
        let routed = self.routed.delay(Maybe::new(starts, Step { shape, basis, is_depth }));
        self.order(routed);

        let purpose = match shape.kind {
            Kind::Slope => Purpose::Offset,
            _ if is_depth => Purpose::Header,
            _ if !started.get_bit(0) => Purpose::Second,
            _ if is_last => Purpose::Lone,
            _ => Purpose::First,
        };
        let c: Bits<48> = sign_extend(depth_of(shape.corners[0]) + self.offset_of(shape.face));
        let depth = DepthPlane { c: c << 8, ..DepthPlane::default() };
        let header = Header { x: edges.x, y: edges.y, back: shape.face.back, depth };
        let level = self.level.delay(Maybe::new(begins, header));
        let made = self.purpose.delay(Maybe::new(starts, purpose));
        let plane = self.unit.plane.val();
        self.pack(made, plane, level.data);
        self.measure(Maybe::new(made.is(Purpose::Offset), plane));
    }
}

#[hdl_fn]
impl PlaneSetup {
    fn offset_of(&self, face: Face) -> Value {
        if face.is_offset { self.offset.q() } else { 0.into() }
    }

    /// Reads the output that the step's route names, and gives both to the plane unit.
    fn order(&mut self, step: Maybe<Step>) {
        let Step { shape, basis, is_depth } = step.data;
        let (route, Face { source, back, .. }) = (self.routes.route.val(), shape.face);
        let reads =
            matches!(route.kind, PlaneKind::Flat | PlaneKind::Linear | PlaneKind::Perspective);
        let word = if back { route.back_word } else { route.front_word };
        self.lookup.next =
            Maybe::new(step.valid && !is_depth && reads, Column { word, lanes: source.lanes });
        let recipe = Recipe {
            is_depth,
            kind: route.kind,
            sprite: if shape.kind == Kind::Point { route.sprite } else { Sprite::None },
            provoking: source.provoking,
            back,
            offset: self.offset_of(shape.face),
        };
        let order = PlaneOrder { recipe, corners: shape.corners, basis };
        self.unit.order.next = self.ordered.delay(Maybe::new(step.valid, order));
        self.unit.outputs.next = self.words.val();
    }

    fn pack(&mut self, made: Maybe<Purpose>, plane: Array<Coefficient, 3>, level: Header) {
        let (floats, zero) = (plane.map(|it| it.float), bits::<32>(0));
        if made.is(Purpose::First) {
            self.first.set(floats);
        }
        let depth =
            DepthPlane { c: level.depth.c + plane[0].fixed, a: plane[1].fixed, b: plane[2].fixed };
        let first = if made.data == Purpose::Lone { floats } else { self.first.q() };
        let pair =
            Array([first[0], first[1], first[2], zero, floats[0], floats[1], floats[2], zero]);
        let header = Header { depth, ..level };
        let sector: Sector = if made.data == Purpose::Header { header.unpack() } else { pair };
        let completes = made.valid && !matches!(made.data, Purpose::First | Purpose::Offset);
        self.sector_queue.push.offer(completes, sector);
        assert!(!completes || self.sector_queue.push.ready.val(), "there is room for every sector");
        connect(&mut self.sector_queue.pop, &mut self.sectors);
    }

    /// Makes the polygon offset of a triangle's depth plane.
    fn measure(&mut self, plane: Maybe<Array<Coefficient, 3>>) {
        let Raster { offset_factor, offset_units, .. } = self.raster.val();
        let (a, b) = (plane.data[1].float.resize::<31>(), plane.data[2].float.resize::<31>());
        let slope = if a > b { a } else { b };
        let scaled =
            self.multiplier.multiply(Maybe::new(plane.valid, slope.resize()), offset_factor);
        let offset = self.adder.sum_up(scaled, offset_units);
        if offset.valid {
            self.offset.set(fixed_signed(offset.data, 8, 32));
            self.measuring.set(false);
        }
    }
}
