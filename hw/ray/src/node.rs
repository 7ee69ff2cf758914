//! The test of a ray against a node's four boxes.

use tesla_hdl::prelude::*;
use tesla_isa::ray::CHILDREN;
use tesla_lanes::arith::SIGN;
use tesla_lanes::pipelined::{FLOAT_LATENCY, FloatAdder};

use crate::box_lane::{BOX_LATENCY, BoxLane, Slab};
use crate::order::Rank;
use crate::records::{Child, Children, Course, Reached, RecordAddress, Resident, Slot, Vector};

/// The clocks from a node to its sorted children.
pub const NODE_LATENCY: usize = FLOAT_LATENCY + BOX_LATENCY + 1;

/// A plane of each child's box, along each axis.
type Planes = Array<Array<Bits<8>, CHILDREN>, 3>;

/// The way from a node to a child.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Link {
    /// In records; 0 for no child.
    distance: Bits<31>,
    is_triangle: bool,
}

/// A node, as memory has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Node {
    corner: Vector,
    /// One for each axis, and one that is not used.
    exponents: Array<Bits<8>, 4>,
    links: Array<Link, CHILDREN>,
    lows: Planes,
    highs: Planes,
}

/// A ray's visit to a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct NodeTest {
    /// The ray's slot.
    pub slot: Slot,
    /// The ray.
    pub course: Course,
    /// The node's address.
    pub record: RecordAddress,
    /// The node.
    pub node: Node,
}

/// The boxes, with their planes in the order in which the ray crosses them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Boxes {
    present: Bits<CHILDREN>,
    exponents: Array<Bits<8>, 3>,
    fronts: Planes,
    backs: Planes,
}

/// Gives the children whose boxes a ray passes through, nearest first. One node a clock; latency 8.
#[derive(LogicBlock, Part)]
pub struct NodeUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The visits.
    pub test: Signal<In, Maybe<NodeTest>>,
    /// What each finds.
    pub children: Signal<Out, Maybe<Resident<Children>>>,

    /// They move the grid's corner, so that the ray starts at 0.
    translators: [FloatAdder<Shader>; 3],
    lanes: [Box<BoxLane>; CHILDREN],

    // What waits for the stage that needs it.
    #[part(default = Delay::new(FLOAT_LATENCY))]
    boxes: Delay<Shader, Boxes>,
    #[part(default = Delay::new(2 * FLOAT_LATENCY))]
    inverse: Delay<Shader, Vector>,
    #[part(default = Delay::new(3 * FLOAT_LATENCY))]
    t_min: Delay<Shader, Rank>,
    #[part(default = Delay::new(FLOAT_LATENCY + BOX_LATENCY))]
    targets: Delay<Shader, Resident<Array<Child, CHILDREN>>>,
    sorted: Delay<Shader, Resident<Children>>,
}

impl Logic for NodeUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: NodeTest { slot, course, record, node } } = self.test.val();
        let mut corner = Vector::default();
        for (axis, translator) in self.translators.iter_mut().enumerate() {
            let own = Maybe::new(valid, node.corner[axis]);
            corner[axis] = translator.sum_up(own, course.origin[axis] ^ SIGN).data;
        }
        let boxes = self.boxes.delay(Maybe::new(valid, orient(node, course.inverse)));
        let inverse = self.inverse.delay(Maybe::new(valid, course.inverse));
        let t_min = self.t_min.delay(Maybe::new(valid, course.t_min));
        let linked = Resident { slot, item: node.links.map(|link| follow(record, link)) };
        let targets = self.targets.delay(Maybe::new(valid, linked));

        let Boxes { present, exponents, fronts, backs } = boxes.data;
        let mut found = Children::default();
        for (i, lane) in self.lanes.iter_mut().enumerate() {
            let slabs: Array<Slab, 3> = Array::from_fn(|axis| Slab {
                corner: corner[axis],
                exponent: exponents[axis],
                planes: Array([fronts[axis][i], backs[axis][i]]),
            });
            lane.slabs.next = Maybe::new(boxes.valid && present.get_bit(i), slabs);
            lane.inverse.next = inverse.data;
            lane.t_min.next = t_min.data;
            found[i] = lane.entry.val().map(|entry| Reached { child: targets.data.item[i], entry });
        }
        let outcome = targets.map(|it| Resident { slot: it.slot, item: nearest_first(found) });
        self.children.next = self.sorted.delay(outcome);
    }
}

#[hdl_fn]
fn orient(node: Node, inverse: Vector) -> Boxes {
    let falls = inverse.map(|it| it.get_bit(31));
    Boxes {
        present: node.links.into_iter().mask(|link| link.distance.any()),
        exponents: node.exponents.unpack(),
        fronts: Array::from_fn(|axis| if falls[axis] { node.highs[axis] } else { node.lows[axis] }),
        backs: Array::from_fn(|axis| if falls[axis] { node.lows[axis] } else { node.highs[axis] }),
    }
}

/// A link does not wrap round, so no tree has a cycle. It stops at the last address, which no
/// bounds include.
#[hdl_fn]
fn follow(from: RecordAddress, link: Link) -> Child {
    let sum = from.resize::<32>() + link.distance.resize::<32>();
    let is_beyond = (sum >> RecordAddress::BITS as u64).any();
    let record: RecordAddress = if is_beyond { Bits::mask() } else { sum.resize() };
    Child { record, is_triangle: link.is_triangle }
}

/// Sorts by counting those that go before each. Equal ones keep their order.
#[hdl_fn]
fn nearest_first(found: Children) -> Children {
    let mut places = Array::<Bits<2>, CHILDREN>::default();
    for i in 1..CHILDREN {
        for j in 0..i {
            let (this, other) = (found[i], found[j]);
            let overtakes = this.valid && (!other.valid || this.data.entry < other.data.entry);
            places[j] = places[j] + overtakes;
            places[i] = places[i] + !overtakes;
        }
    }
    Array::from_fn(|place| {
        (1..CHILDREN).fold(found[0], |it, i| if places[i] == place as u64 { found[i] } else { it })
    })
}
