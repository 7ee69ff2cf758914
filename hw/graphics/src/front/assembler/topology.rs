//! From elements to primitives.

use tesla_hdl::prelude::*;
use tesla_vocabulary::graphics::Topology;

use super::indices::Element;
use crate::link::Shape;

/// A primitive whose vertices have no lanes yet. See [`crate::link::Primitive`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Assembled {
    /// Its kind.
    pub shape: Shape,
    /// Its vertices. A point or a line repeats its last.
    pub vertices: Array<Word, 3>,
    /// Which gives flat values.
    pub provoking: Bits<2>,
    /// It starts the stipple pattern again.
    pub restarts: bool,
}

/// Makes points, lines and triangles of a draw's elements. An element a clock; latency 1.
#[derive(LogicBlock, Part)]
pub struct PrimitiveAssembler {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The draw's topology.
    pub topology: Signal<In, Topology>,
    /// Flat values are those of a primitive's first vertex.
    pub first_provokes: Signal<In, bool>,
    /// Its elements.
    pub elements: Receiver<Element>,
    /// Its primitives.
    pub primitives: Sender<Assembled>,
    /// It holds none.
    pub idle: Signal<Out, bool>,

    /// The elements so far: of a list's present primitive, or else of the draw, up to 2.
    seen: Reg<Core, Bits<2>>,
    /// The next triangle of a strip is an odd one.
    odd: Reg<Core, bool>,
    first: Reg<Core, Word>,
    /// The last two vertices.
    older: Reg<Core, Word>,
    old: Reg<Core, Word>,
    /// A loop's last line is due.
    closing: Reg<Core, bool>,
    outgoing: Stage<Core, Assembled>,
}

impl Logic for PrimitiveAssembler {
    #[hdl_gen]
    fn update(&mut self) {
        let (topology, seen, closing) = (self.topology.val(), self.seen.q(), self.closing.q());
        let Maybe { valid, data: Element { vertex, last } } = self.elements.offered();
        let (older, old) = (self.older.q(), self.old.q());
        let new = if closing { self.first.q() } else { vertex };
        let (shape, vertices, first_corner) = match topology {
            Topology::Points => (Shape::Point, Array([new, new, new]), bits::<2>(0)),
            Topology::Lines | Topology::LineLoop | Topology::LineStrip => {
                (Shape::Line, Array([old, new, new]), bits::<2>(0))
            }
            Topology::TriangleStrip if self.odd.q() => {
                (Shape::Triangle, Array([old, older, new]), bits::<2>(1))
            }
            Topology::TriangleFan => {
                (Shape::Triangle, Array([self.first.q(), old, new]), bits::<2>(1))
            }
            _ => (Shape::Triangle, Array([older, old, new]), bits::<2>(0)),
        };
        let last_corner: Bits<2> = shape.cast();
        let completes = seen >= last_corner;
        let provoking = if self.first_provokes.val() { first_corner } else { last_corner };
        let restarts = shape == Shape::Line && seen == 1;
        self.outgoing.push.offer(
            closing || (valid && completes),
            Assembled { shape, vertices, provoking, restarts },
        );
        let room = self.outgoing.push.ready.val();
        self.elements.accept(room && !closing);
        connect(&mut self.outgoing.pop, &mut self.primitives);

        let takes = self.elements.fire();
        if room {
            self.closing.set(takes && last && completes && topology == Topology::LineLoop);
        }
        if takes {
            let is_list = matches!(topology, Topology::Lines | Topology::Triangles);
            self.seen.set(if last || (is_list && completes) {
                0.into()
            } else {
                seen + (seen != 2)
            });
            self.odd.set(!last && completes && !self.odd.q());
            self.older.set(old);
            self.old.set(vertex);
            if seen == 0 {
                self.first.set(vertex);
            }
        }
        self.idle.next = !closing && !self.primitives.valid.val();
    }
}
