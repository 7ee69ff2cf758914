//! The indivisible parts of a shape.

use tesla_hdl::reflect::Shape;

/// A part of a signal that one node carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf<'a> {
    /// What follows the signal's name, such as `.lanes[3].valid`; empty for a plain signal.
    pub path: String,
    /// The doc comment of the innermost field on the path.
    pub doc: &'static str,
    /// Its lowest bit in the whole value.
    pub offset: usize,
    /// `Bits`, `Signed` or `Enum`; never of width zero.
    pub shape: &'a Shape,
}

/// The leaves of a shape, from the lowest bits up. A clock's are `.level` and `.reset`.
pub fn leaves(shape: &Shape) -> Vec<Leaf<'_>> {
    let mut found = vec![];
    collect(shape, String::new(), "", &mut found);
    found
}

fn collect<'a>(shape: &'a Shape, path: String, doc: &'static str, found: &mut Vec<Leaf<'a>>) {
    match shape {
        Shape::Clock(_) => {
            for name in ["level", "reset"] {
                collect(&Shape::Bits(1), format!("{path}.{name}"), doc, found);
            }
        }
        Shape::Struct { fields, .. } => {
            for field in fields {
                collect(&field.shape, format!("{path}.{}", field.name), field.doc, found);
            }
        }
        Shape::Array { item, len } => {
            (0..*len).for_each(|i| collect(item, format!("{path}[{i}]"), doc, found));
        }
        _ if shape.width() == 0 => {}
        _ => {
            let offset = found.last().map_or(0, |last| last.offset + last.shape.width());
            found.push(Leaf { path, doc, offset, shape });
        }
    }
}
