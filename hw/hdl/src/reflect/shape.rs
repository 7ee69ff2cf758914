//! The layout of a signal's bits.

/// The type of a signal, as the netlist and the traces need it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// An unsigned number of this many bits.
    Bits(usize),
    /// A two's-complement number of this many bits.
    Signed(usize),
    /// A `Clk` of the named domain: bit 0 is `level`, bit 1 is `reset`.
    Clock(&'static str),
    /// One of several named codes.
    Enum {
        /// The Rust type's name.
        name: &'static str,
        /// The bits that hold the code.
        width: usize,
        /// Each variant with its code.
        variants: Vec<(&'static str, u64)>,
    },
    /// Named fields, the first in the lowest bits.
    Struct {
        /// The Rust type's name.
        name: &'static str,
        /// The fields, in declaration order.
        fields: Vec<Field>,
    },
    /// Equal items, the first in the lowest bits.
    Array {
        /// The shape of one item.
        item: Box<Shape>,
        /// How many there are.
        len: usize,
    },
}

/// One field of a [`Shape::Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The Rust name.
    pub name: &'static str,
    /// Its doc comment.
    pub doc: &'static str,
    /// Its type.
    pub shape: Shape,
}

impl Shape {
    /// The number of bits.
    pub fn width(&self) -> usize {
        match self {
            Self::Bits(width) | Self::Signed(width) | Self::Enum { width, .. } => *width,
            Self::Clock(_) => 2,
            Self::Struct { fields, .. } => fields.iter().map(|f| f.shape.width()).sum(),
            Self::Array { item, len } => item.width() * len,
        }
    }

    /// The parts one level down, each with its name and lowest bit. An item's name is its index.
    pub fn parts(&self) -> Vec<(String, usize, Shape)> {
        let named: Vec<(String, Shape)> = match self {
            Self::Bits(_) | Self::Signed(_) | Self::Enum { .. } => vec![],
            Self::Clock(_) => ["level", "reset"].map(|n| (n.to_owned(), Self::Bits(1))).into(),
            Self::Struct { fields, .. } => {
                fields.iter().map(|f| (f.name.to_owned(), f.shape.clone())).collect()
            }
            Self::Array { item, len } => {
                (0..*len).map(|i| (i.to_string(), Shape::clone(item))).collect()
            }
        };
        let mut end = 0;
        let place = |(name, shape): (String, Shape)| {
            let offset = end;
            end += shape.width();
            (name, offset, shape)
        };
        named.into_iter().map(place).collect()
    }
}
