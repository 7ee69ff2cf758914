//! What is worked out once for each ray.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::unpack_float;
use tesla_lanes::pipelined::{FLOAT_LATENCY, FloatMultiplier, Reciprocal, nearest_reciprocal};

use crate::order::{is_finite, is_nan, is_zero, rank};
use crate::records::{Axis, Course, Query, Ray, Resident, Slot, Vector, turn};
use crate::walker::Start;

/// A ray that is ready to walk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Ready {
    /// What the tests need,
    pub course: Course,
    /// and the walker.
    pub start: Start,
}

/// Inverts a ray's direction, and finds the shear that lays the ray along an axis.
///
/// One divider serves the three axes, so it takes a ray in three clocks, and has it ready 11 later.
#[derive(LogicBlock, Part)]
pub struct Setup {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The slot for the next ray. There stays one until a ray is taken.
    pub free_slot: Signal<In, Maybe<Slot>>,
    /// The rays.
    pub rays: Receiver<Query>,
    /// The same, in order.
    pub ready: Signal<Out, Maybe<Resident<Ready>>>,

    /// The axis that enters the divider next,
    entering: Reg<Shader, Axis>,
    /// and the one that leaves it.
    leaving: Reg<Shader, Axis>,
    divider: Reciprocal<Shader>,
    /// The rays whose axes have all entered.
    #[part(default = Fifo::new(4))]
    waiting: Fifo<Shader, Resident<Query>>,
    /// The last three reciprocals, without signs. It is valid when they are one ray's.
    gathered: Reg<Shader, Maybe<Vector>>,
    shears: [FloatMultiplier<Shader>; 2],
    #[part(default = Delay::new(FLOAT_LATENCY))]
    inverse: Delay<Shader, Vector>,
}

impl Logic for Setup {
    #[hdl_gen]
    fn update(&mut self) {
        let (query, free, axis) = (self.rays.data.val(), self.free_slot.val(), self.entering.q());
        let enters = self.rays.valid.val() && free.valid;
        let divisor = unpack_float(turn(query.ray.direction, axis)[2]);
        let quotient = self.divider.invert(Maybe::new(enters, divisor));
        if enters {
            self.entering.set(next_axis(axis));
        }
        self.rays.accept(axis == 2);
        self.waiting.push.offer(self.rays.fire(), Resident { slot: free.data, item: query });
        assert!(self.waiting.push.ready.val(), "at most four rays are in the divider");

        let Maybe { valid: is_whole, data: sizes } = self.gathered.q();
        self.gathered.d.next.valid = quotient.valid && self.leaving.q() == 2;
        if quotient.valid {
            self.gathered.d.next.data =
                Array([sizes[1], sizes[2], nearest_reciprocal(quotient.data)]);
            self.leaving.set(next_axis(self.leaving.q()));
        }

        // The oldest ray stays at the head of its queue until its slopes are known.
        let Resident { slot, item: Query { ray, root, any_hit, tag } } =
            self.waiting.pop.data.val();
        let major = major_axis(ray.direction);
        let signed = Vector::from_fn(|i| sizes[i].replace_bit(31, ray.direction[i].get_bit(31)));
        let (direction, along) = (turn(ray.direction, major), turn(signed, major)[2]);
        let mut slopes = Array::<Word, 2>::default();
        for (i, shear) in self.shears.iter_mut().enumerate() {
            slopes[i] = shear.multiply(Maybe::new(is_whole, direction[i]), along).data;
        }
        let Maybe { valid, data: inverse } = self.inverse.delay(Maybe::new(is_whole, signed));
        self.waiting.pop.accept(valid);

        let t_min = rank(ray.t_min);
        let course = Course { origin: ray.origin, inverse, t_min, major, slopes };
        let root = Maybe::new(is_proper(ray), root);
        let start = Start { root, t_min, t_max: ray.t_max, any_hit, tag };
        self.ready.next = Maybe::new(valid, Resident { slot, item: Ready { course, start } });
    }
}

#[hdl_fn]
fn next_axis(axis: Axis) -> Axis {
    if axis == 2 { 0.into() } else { axis + 1 }
}

/// The first axis along which a direction is longest.
#[hdl_fn]
fn major_axis(direction: Vector) -> Axis {
    let size = direction.map(|it| it.resize::<31>());
    if size[0] >= size[1] && size[0] >= size[2] {
        0.into()
    } else if size[1] >= size[2] {
        1.into()
    } else {
        2.into()
    }
}

/// Any other ray hits nothing. No box could turn it away, so it must not enter the tree.
#[hdl_fn]
fn is_proper(ray: Ray) -> bool {
    let is_placed = (0..3).all(|i| is_finite(ray.origin[i]) && is_finite(ray.direction[i]));
    let moves = (0..3).any(|i| !is_zero(ray.direction[i]));
    is_placed && moves && !is_nan(ray.t_min) && !is_nan(ray.t_max)
}
