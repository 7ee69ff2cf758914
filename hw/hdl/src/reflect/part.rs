//! Blocks as a tree that tools can walk.

use rust_hdl::prelude::{Block, Constant, In, Local, Out, Signal};

use super::{Shape, Wire};

/// Anything that a block's struct may hold: a signal, a constant, a list, an interface or a block.
pub trait Part: Block {
    /// The part with empty lists and zero constants, for a constructor to fill in.
    fn blank() -> Self
    where
        Self: Sized;

    /// What the part is.
    fn kind(&self) -> Kind;

    /// Whether the kind is [`Kind::Signal`], without the cost of building its shape.
    fn is_signal(&self) -> bool {
        false
    }

    /// The field or list item at `index`, in declaration order.
    fn member(&self, _index: usize) -> Option<Member<'_>> {
        None
    }

    /// The same member, to reach an input.
    fn member_mut(&mut self, _index: usize) -> Option<&mut dyn Part> {
        None
    }

    /// The value of a signal or constant. Other parts have none.
    fn value(&self) -> Vec<u64> {
        vec![]
    }

    /// The `Default` of a signal's type. Other parts have none.
    fn default_value(&self) -> Vec<u64> {
        vec![]
    }

    /// Sets a signal's next value. Other parts have none to set.
    fn drive(&mut self, _words: &[u64]) {}
}

/// A named part of a block, an interface or a list.
pub struct Member<'a> {
    /// The field's name; empty for an item of a list.
    pub name: &'static str,
    /// The field's doc comment.
    pub doc: &'static str,
    /// The part itself.
    pub part: &'a dyn Part,
}

/// The kinds of [`Part`].
pub enum Kind {
    /// A port or a local signal.
    Signal(Direction, Shape),
    /// A value fixed when the block was built.
    Constant(Shape),
    /// A `Vec` or an array of parts.
    List,
    /// A bundle of ports.
    Interface,
    /// A sub-block.
    Block(BlockInfo),
}

/// Who drives a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// The block's parent.
    In,
    /// The block, for its parent to read.
    Out,
    /// The block, for itself.
    Local,
}

/// What the derive records about a block's type.
pub struct BlockInfo {
    /// The struct's name, such as `Fifo`.
    pub name: &'static str,
    /// The name with its path and generic arguments.
    pub full_name: &'static str,
    /// The struct's doc comment.
    pub doc: &'static str,
    /// The source file.
    pub file: &'static str,
    /// How lowering treats it.
    pub role: Role,
    /// Some fields are not hardware, so the members alone do not tell two such blocks apart.
    pub has_hidden_fields: bool,
}

/// How lowering treats a block. Only registers, RAMs and ROMs hold state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A module of its own.
    Module,
    /// Logic so small that it is merged into its parent.
    Inline,
    /// A module in which clock domains may meet.
    Crossing,
    /// The `Reg` cell.
    Register {
        /// The value after a synchronous reset, if it has one.
        reset: Option<Vec<u64>>,
    },
    /// The `Ram` cell, or with `write_clock` and `read_clock` for `clock`, the `DualClockRam`.
    Ram {
        /// The number of entries: a power of two. Higher address bits are ignored.
        depth: usize,
    },
    /// The `Rom` cell.
    Rom {
        /// One value for every address.
        contents: Vec<Vec<u64>>,
    },
}

macro_rules! signal_part {
    ($($direction:ident),*) => {$(
        impl<T: Wire> Part for Signal<$direction, T> {
            fn blank() -> Self {
                Self::default()
            }
            fn kind(&self) -> Kind {
                Kind::Signal(Direction::$direction, T::shape())
            }
            fn is_signal(&self) -> bool {
                true
            }
            fn value(&self) -> Vec<u64> {
                self.next.to_words()
            }
            fn default_value(&self) -> Vec<u64> {
                T::default().to_words()
            }
            fn drive(&mut self, words: &[u64]) {
                self.next = T::load(words, 0);
            }
        }
    )*};
}
signal_part!(In, Out, Local);

impl<T: Wire> Part for Constant<T> {
    fn blank() -> Self {
        Self::new(T::default())
    }
    fn kind(&self) -> Kind {
        Kind::Constant(T::shape())
    }
    fn value(&self) -> Vec<u64> {
        self.val().to_words()
    }
}

macro_rules! list_members {
    () => {
        fn kind(&self) -> Kind {
            Kind::List
        }
        fn member(&self, index: usize) -> Option<Member<'_>> {
            self.get(index).map(|part| Member { name: "", doc: "", part })
        }
        fn member_mut(&mut self, index: usize) -> Option<&mut dyn Part> {
            self.get_mut(index).map(|part| part as _)
        }
    };
}

impl<P: Part> Part for Vec<P> {
    fn blank() -> Self {
        vec![]
    }
    list_members!();
}

impl<P: Part, const N: usize> Part for [P; N] {
    fn blank() -> Self {
        std::array::from_fn(|_| P::blank())
    }
    list_members!();
}

impl<P: Part + 'static> From<P> for Box<dyn Part> {
    fn from(part: P) -> Self {
        Box::new(part)
    }
}
