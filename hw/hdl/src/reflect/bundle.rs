//! Groups of ports that are wired as one.

use super::{Direction, Part, members};
use crate::describe::{Address, Argument, Description, Returned, Step};

/// One of the two ends that `#[bundle]` declares.
pub trait Bundle: Part {
    /// The end that was written.
    type Written;
    /// The other end than this one.
    type Mate: Part;
    /// This end is not the one that was written.
    const IS_MATE: bool;
}

/// Wires two ends of a bundle. What is `Out` in its struct as written goes from `source` to `sink`,
/// and the rest comes back. Each may be a port of the block or of a sub-block.
pub fn connect<A: Bundle, B: Bundle<Written = A::Written>>(source: &mut A, sink: &mut B) {
    copy(source, sink, A::IS_MATE);
}

fn is_forward(direction: Direction, is_mate: bool) -> bool {
    (direction == Direction::Out) != is_mate
}

fn copy(source: &mut dyn Part, sink: &mut dyn Part, is_mate: bool) {
    if let (Some(source), Some(sink)) = (source.port_mut(), sink.port_mut()) {
        return if is_forward(source.direction(), is_mate) {
            sink.copy(source)
        } else {
            source.copy(sink)
        };
    }
    let mut index = 0;
    while let (Some(source), Some(sink)) = (source.member_mut(index), sink.member_mut(index)) {
        copy(source, sink, is_mate);
        index += 1;
    }
}

fn describe(out: &Description, source: &dyn Part, sink: &dyn Part, is_mate: bool) {
    if let Some(port) = source.port() {
        let (from, to) =
            if is_forward(port.direction(), is_mate) { (source, sink) } else { (sink, source) };
        let (value, place) = (out.read(Address::of(from)), out.next(Address::of(to)));
        out.add(Step::Assign { place, value, is_connection: true });
    }
    members(source).zip(members(sink)).for_each(|(a, b)| describe(out, a.part, b.part, is_mate));
}

/// The twin that `#[hdl_fn]` would make.
#[doc(hidden)]
#[expect(non_camel_case_types)]
pub struct connect {}

#[doc(hidden)]
impl connect {
    pub fn in_hardware<A: Bundle, B: Bundle>(
        out: &Description,
        source: Argument<&A>,
        sink: Argument<&B>,
    ) -> Returned<()> {
        describe(out, source.fixed(), sink.fixed(), A::IS_MATE);
        Returned::new(out.unit())
    }
}
