//! Edge functions and areas.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::Raw;

use super::figure::Figure;
use crate::geometry::float::{Reciprocal, leading};
use crate::geometry::integer::{is_negative, negated, product};
use crate::geometry::records::{Kind, Subpixels};
use crate::raster::{EdgeFunction, Outline};

/// Enough figures to keep the plane unit busy.
const QUEUE: usize = 4;

/// An edge function: its value at the origin's centre, and its slopes for each 256th of a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Edge {
    pub c: Bits<52>,
    pub a: Subpixels,
    pub b: Subpixels,
}

/// A figure, with all that its planes are made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Frame {
    pub figure: Figure,
    /// Each is 0 on the side opposite its corner, and positive at that corner.
    pub edges: Array<Edge, 3>,
    /// 1 over their sum.
    pub inverse_area: Raw,
}

/// An edge whose `c` is still `a` and `b` times the way from a point of it to the origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Side {
    a: Subpixels,
    b: Subpixels,
    to_origin: Array<Subpixels, 2>,
}

/// Makes the function of one edge. One a clock, with a latency of 2.
#[derive(LogicBlock, Part)]
struct EdgeUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The edge's start and end, and the centre of the origin.
    pub points: Signal<In, Maybe<Array<Array<Subpixels, 2>, 3>>>,
    /// Its function.
    pub edge: Signal<Out, Maybe<Edge>>,

    side: Delay<Core, Side>,
    made: Delay<Core, Edge>,
}

impl Logic for EdgeUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: points } = self.points.val();
        let (start, end, origin) = (points[0], points[1], points[2]);
        let to_origin = Array([origin[0] - start[0], origin[1] - start[1]]);
        let slopes = Side { a: start[1] - end[1], b: end[0] - start[0], to_origin };
        let side = self.side.delay(Maybe::new(valid, slopes));
        let Side { a, b, to_origin: way } = side.data;
        let (along_x, along_y): (Bits<52>, Bits<52>) = (product(a, way[0]), product(b, way[1]));
        self.edge.next =
            self.made.delay(Maybe::new(side.valid, Edge { c: along_x + along_y, a, b }));
    }
}

/// Finds a figure's edge functions, and 1 over its area. The latency is 14, and it holds five figures.
#[derive(LogicBlock, Part)]
pub struct EdgeSetup {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Figures.
    pub figures: Receiver<Figure>,
    /// The same with their edges.
    pub frames: Sender<Frame>,

    units: [EdgeUnit; 3],
    area: Delay<Core, Bits<52>>,
    normal_area: Delay<Core, Raw>,
    reciprocal: Reciprocal,
    /// Room in this queue is room in the other two.
    #[part(default = Fifo::new(QUEUE))]
    waiting: Fifo<Core, Figure>,
    #[part(default = Fifo::new(QUEUE))]
    edges: Fifo<Core, Array<Edge, 3>>,
    #[part(default = Fifo::new(QUEUE))]
    inverse_areas: Fifo<Core, Raw>,
}

impl Logic for EdgeSetup {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.figures, &mut self.waiting.push);
        let figure = self.figures.taken();
        let at = figure.data.shape.corners.map(|it| it.place.at);
        let centre = figure.data.origin.map(|it| (it.resize::<26>() << 8) | 128);
        for (i, unit) in self.units.iter_mut().enumerate() {
            unit.points.next =
                Maybe::new(figure.valid, Array([at[(i + 1) % 3], at[(i + 2) % 3], centre]));
        }

        let made = self.units[0].edge.val().valid;
        let edges: Array<Edge, 3> = Array::from_fn(|i| self.units[i].edge.val().data);
        let signed_area = edges[0].c + edges[1].c + edges[2].c;
        let turns = is_negative(signed_area);
        let inwards = edges.map(|it| Edge {
            c: negated(turns, it.c),
            a: negated(turns, it.a),
            b: negated(turns, it.b),
        });
        self.edges.push.offer(made, inwards);
        let area = self.area.delay(Maybe::new(made, negated(turns, signed_area)));
        let normal_area = self.normal_area.delay(area.map(leading));
        let inverse = self.reciprocal.invert(normal_area);
        self.inverse_areas.push.offer(inverse.valid, inverse.data);
        assert!(!made || self.edges.push.ready.val(), "there is room for all edges");
        assert!(
            !inverse.valid || self.inverse_areas.push.ready.val(),
            "there is room for each area"
        );

        let frame = Frame {
            figure: self.waiting.pop.data.val(),
            edges: self.edges.pop.data.val(),
            inverse_area: self.inverse_areas.pop.data.val(),
        };
        self.frames.offer(self.inverse_areas.pop.valid.val(), frame);
        self.waiting.pop.accept(self.frames.fire());
        self.edges.pop.accept(self.frames.fire());
        self.inverse_areas.pop.accept(self.frames.fire());
    }
}

/// What the rasteriser needs of a frame. A line has two edges and a point none: their boxes do the rest.
#[hdl_fn]
pub fn outline(frame: Frame, bottom_edges: bool) -> Outline {
    let Frame { figure: Figure { shape, spans, origin }, edges, .. } = frame;
    let far_side = Edge {
        c: edges[0].c + edges[1].c,
        a: negated(true, edges[2].a),
        b: negated(true, edges[2].b),
    };
    let sides =
        Array([if shape.kind == Kind::Line { far_side } else { edges[0] }, edges[1], edges[2]]);
    Outline {
        left: spans[0].first.resize(),
        top: spans[1].first.resize(),
        right: (spans[0].end - 1).resize(),
        bottom: (spans[1].end - 1).resize(),
        x: origin[0],
        y: origin[1],
        edges: Array::from_fn(|i| {
            let counts = shape.kind == Kind::Triangle || (shape.kind == Kind::Line && i != 1);
            if counts { in_pixels(sides[i], bottom_edges) } else { EdgeFunction::default() }
        }),
    }
}

/// Centres are 256 apart, so the low bits of `c` decide nothing once the rule for ties is in them.
#[hdl_fn]
fn in_pixels(edge: Edge, bottom_edges: bool) -> EdgeFunction {
    let Edge { c, a, b } = edge;
    let owns_ties = if a.any() { !is_negative(a) } else { is_negative(b) == bottom_edges };
    EdgeFunction { c: (if owns_ties { c } else { c - 1 }).get_bits(8), a, b }
}
