//! The watertight test of a ray against a triangle, after Woop, Benthin and Wald (2013).

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{SIGN, unpack_float};
use tesla_lanes::pipelined::{FLOAT_LATENCY, FloatAdder, FloatMultiplier};
use tesla_lanes::pipelined::{RECIPROCAL_LATENCY, Reciprocal, nearest_reciprocal};

use crate::edge::{EDGE_LATENCY, EdgeFunction, Point};
use crate::order::{is_finite, is_zero};
use crate::records::{Course, Hit, Resident, Slot, Vector, turn};

const SHEAR_LATENCY: usize = 3 * FLOAT_LATENCY;
/// From a sum to its rounded reciprocal.
const DIVISION: usize = RECIPROCAL_LATENCY + 1;
/// From the edge functions to the hit.
const WEIGHING: usize = 2 * FLOAT_LATENCY + DIVISION + FLOAT_LATENCY;
/// The clocks from a triangle to its hit.
pub const TRIANGLE_LATENCY: usize = SHEAR_LATENCY + EDGE_LATENCY + WEIGHING;

/// A triangle, as memory has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Triangle {
    vertices: Array<Vector, 3>,
    number: Word,
}

/// A ray's visit to a triangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct TriangleTest {
    /// The ray's slot.
    pub slot: Slot,
    /// The ray.
    pub course: Course,
    /// The triangle.
    pub triangle: Triangle,
}

/// Finds where a ray's whole line meets a triangle, from either side. One a clock; latency 25.
///
/// It shears the vertices so that the ray is the z axis. The ray hits if no two edge functions have
/// opposite signs, and those are then the weights of the vertices.
#[derive(LogicBlock, Part)]
pub struct TriangleUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The visits.
    pub test: Signal<In, Maybe<TriangleTest>>,
    /// What each finds.
    pub candidate: Signal<Out, Maybe<Resident<Maybe<Hit>>>>,

    shears: [Shear; 3],
    /// Each is of the edge that is opposite its vertex.
    edges: [EdgeFunction; 3],
    /// They multiply each vertex's t by its weight.
    weighers: [FloatMultiplier<Shader>; 3],
    total_weight: SumOfThree,
    total_t: SumOfThree,
    divider: Reciprocal<Shader>,
    inverse: Delay<Shader, Word>,
    /// They divide t, u and v by the total weight.
    scalers: [FloatMultiplier<Shader>; 3],

    // What waits for the stage that needs it.
    #[part(default = Delay::new(FLOAT_LATENCY))]
    factors: Delay<Shader, Vector>,
    #[part(default = Delay::new(FLOAT_LATENCY + EDGE_LATENCY))]
    depths: Delay<Shader, Vector>,
    #[part(default = Delay::new(DIVISION - FLOAT_LATENCY))]
    weighted_t: Delay<Shader, Word>,
    #[part(default = Delay::new(WEIGHING - FLOAT_LATENCY))]
    weights: Delay<Shader, Point>,
    #[part(default = Delay::new(TRIANGLE_LATENCY))]
    names: Delay<Shader, Resident<Word>>,
}

#[hdl_fn]
impl TriangleUnit {
    /// The edge functions of an earlier test, and the t that is level with each of its vertices.
    fn find_edges(&mut self, test: Maybe<TriangleTest>) -> (Maybe<Vector>, Vector) {
        let TriangleTest { course, triangle, .. } = test.data;
        let Course { origin, inverse, major, slopes, .. } = course;
        let own = Array([slopes[0], slopes[1], turn(inverse, major)[2]]);
        let factors = self.factors.delay(Maybe::new(test.valid, own));
        for (i, shear) in self.shears.iter_mut().enumerate() {
            shear.vertex.next = Maybe::new(test.valid, turn(triangle.vertices[i], major));
            shear.origin.next = turn(origin, major);
            shear.factors.next = factors.data;
        }
        for (i, edge) in self.edges.iter_mut().enumerate() {
            let (p, q) =
                (self.shears[(i + 1) % 3].point.val(), self.shears[(i + 2) % 3].point.val());
            edge.ends.next = Maybe::new(p.valid, Array([p.data, q.data]));
        }
        let depths = Vector::from_fn(|i| self.shears[i].depth.val().data);
        let sides = Vector::from_fn(|i| self.edges[i].result.val().data);
        (
            Maybe::new(self.edges[0].result.val().valid, sides),
            self.depths.delay(Maybe::new(self.shears[0].depth.val().valid, depths)).data,
        )
    }

    /// t, u and v, for earlier weights.
    fn weigh(&mut self, weights: Maybe<Vector>, depths: Vector) -> Maybe<Vector> {
        let mut shares = Vector::default();
        for (i, weigher) in self.weighers.iter_mut().enumerate() {
            shares[i] = weigher.multiply(weights.map(|it| it[i]), depths[i]).data;
        }
        self.total_t.terms.next = Maybe::new(self.weighers[0].result.val().valid, shares);
        self.total_weight.terms.next = weights;
        let quotient = self.divider.invert(self.total_weight.sum.val().map(unpack_float));
        let inverse = self.inverse.delay(quotient.map(nearest_reciprocal));
        /// A total that is too large to invert would put the hit at 0.
        let usable = inverse.when(!is_zero(inverse.data));

        let t = self.weighted_t.delay(self.total_t.sum.val()).data;
        let uv = self.weights.delay(weights.map(|it| Array([it[1], it[2]]))).data;
        let unscaled = Array([t, uv[0], uv[1]]);
        let mut scaled = Vector::default();
        for (i, scaler) in self.scalers.iter_mut().enumerate() {
            scaled[i] = scaler.multiply(usable, unscaled[i]).data;
        }
        Maybe::new(self.scalers[0].result.val().valid, scaled)
    }
}

impl Logic for TriangleUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let test = self.test.val();
        let name = test.map(|it| Resident { slot: it.slot, item: it.triangle.number });
        let (edges, depths) = self.find_edges(test);
        let sides = edges.data;
        let any_below = (0..3).any(|i| !is_zero(sides[i]) && sides[i].get_bit(31));
        let any_above = (0..3).any(|i| !is_zero(sides[i]) && !sides[i].get_bit(31));
        let inside = edges.valid && !(any_below && any_above);
        let weights = Maybe::new(inside, sides.map(|it| it.replace_bit(31, false)));
        let Maybe { valid, data: point } = self.weigh(weights, depths);

        // A triangle that is seen edge on has no weight at all, and so its t is NaN.
        let named = self.names.delay(name);
        let hit = Hit { t: point[0], u: point[1], v: point[2], triangle: named.data.item };
        let item = Maybe::new(valid && is_finite(hit.t), hit);
        self.candidate.next = named.map(|it| Resident { slot: it.slot, item });
    }
}

/// Takes a vertex to where the ray starts at 0 and runs along z. One a clock; latency 6.
///
/// The result depends on nothing else of its triangle, so all that share the vertex agree on it.
#[derive(LogicBlock, Part)]
struct Shear {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The vertex, with the ray's major axis last.
    pub vertex: Signal<In, Maybe<Vector>>,
    /// The ray's origin, likewise.
    pub origin: Signal<In, Vector>,
    /// Two clocks later: the ray's slopes, and 1 over its direction along that axis.
    pub factors: Signal<In, Vector>,
    /// Two more clocks later: the t at which the ray is level with the vertex.
    pub depth: Signal<Out, Maybe<Word>>,
    /// The vertex as it is seen along the ray.
    pub point: Signal<Out, Maybe<Point>>,

    translators: [FloatAdder<Shader>; 3],
    multipliers: [FloatMultiplier<Shader>; 3],
    #[part(default = Delay::new(FLOAT_LATENCY))]
    unsheared: Delay<Shader, Point>,
    subtractors: [FloatAdder<Shader>; 2],
}

impl Logic for Shear {
    #[hdl_gen]
    fn update(&mut self) {
        let (vertex, origin, factors) = (self.vertex.val(), self.origin.val(), self.factors.val());
        let mut moved = Array::<Maybe<Word>, 3>::default();
        for (i, translator) in self.translators.iter_mut().enumerate() {
            moved[i] = translator.sum_up(vertex.map(|it| it[i]), origin[i] ^ SIGN);
        }
        let mut products = Array::<Maybe<Word>, 3>::default();
        for (i, multiplier) in self.multipliers.iter_mut().enumerate() {
            products[i] = multiplier.multiply(moved[2], factors[i]);
        }
        self.depth.next = products[2];

        let across = Maybe::new(moved[2].valid, Array([moved[0].data, moved[1].data]));
        let unsheared = self.unsheared.delay(across);
        let mut point = Point::default();
        for (i, subtractor) in self.subtractors.iter_mut().enumerate() {
            point[i] = subtractor.sum_up(unsheared.map(|it| it[i]), products[i].data ^ SIGN).data;
        }
        self.point.next = Maybe::new(self.subtractors[0].result.val().valid, point);
    }
}

/// Adds the first two terms, and then the third. One sum a clock; latency 4.
#[derive(LogicBlock, Part)]
struct SumOfThree {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Three floats.
    pub terms: Signal<In, Maybe<Vector>>,
    /// Their sum.
    pub sum: Signal<Out, Maybe<Word>>,

    adders: [FloatAdder<Shader>; 2],
    #[part(default = Delay::new(FLOAT_LATENCY))]
    third: Delay<Shader, Word>,
}

impl Logic for SumOfThree {
    #[hdl_gen]
    fn update(&mut self) {
        let terms = self.terms.val();
        let of_two = self.adders[0].sum_up(terms.map(|it| it[0]), terms.data[1]);
        let third = self.third.delay(terms.map(|it| it[2]));
        self.sum.next = self.adders[1].sum_up(of_two, third.data);
    }
}
