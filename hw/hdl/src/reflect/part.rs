//! Blocks as a tree that tools can walk.

use std::any::Any;
use std::fmt::Debug;

use rust_hdl::prelude::Block;

use super::Shape;
use crate::describe::Description;

/// What a block does.
pub trait Logic {
    /// Drives the block's outputs and its sub-blocks' inputs.
    fn update(&mut self);

    /// Writes down what `update` does. `#[hdl_gen]` provides this.
    fn describe(&self, _out: &Description) {}
}

/// Anything that a block's struct may hold: a signal, a parameter, a list, a bundle or a block.
#[diagnostic::on_unimplemented(
    message = "a block cannot hold a `{Self}`",
    note = "derive `Part` for it, or if it is not hardware, start the field's name with `_`"
)]
pub trait Part {
    /// The part with empty lists and zero parameters, for a constructor to fill in.
    fn blank() -> Self
    where
        Self: Sized;

    /// What the part is.
    fn kind(&self) -> Kind;

    /// The field or list item at `index`, in declaration order.
    fn member(&self, _index: usize) -> Option<Member<'_>> {
        None
    }

    /// The same member, to reach an input.
    fn member_mut(&mut self, _index: usize) -> Option<&mut dyn Part> {
        None
    }

    /// The value of a signal or a parameter. Other parts have none.
    fn value(&self) -> Vec<u64> {
        vec![]
    }

    /// Sets a signal's next value. Other parts have none to set.
    fn drive(&mut self, _words: &[u64]) {}

    /// The part as a signal, without the cost of building its shape.
    fn port(&self) -> Option<&dyn Port> {
        None
    }

    /// The same, to change it.
    fn port_mut(&mut self) -> Option<&mut dyn Port> {
        None
    }

    /// A block's fields that are not hardware.
    fn hidden_fields(&self) -> Vec<&dyn Debug> {
        vec![]
    }

    /// A block's logic.
    fn logic(&self) -> Option<&dyn Logic> {
        None
    }

    /// Runs a block's own logic once: its sub-blocks inherit, and then it updates.
    fn evaluate(&mut self) {}

    /// Gives a sub-block the inputs that go without saying: its clocks, and a register's own value.
    fn inherit(&mut self, _clocks: &[AnyClock]) {}
}

/// A rust-hdl signal of any type.
pub trait Port: Block {
    /// Who drives it.
    fn direction(&self) -> Direction;
    /// Its `next`.
    fn offered(&self) -> &dyn Any;
    /// Takes the `next` of a signal of the same type.
    fn copy(&mut self, other: &dyn Port);
}

/// A clock of any domain.
pub struct AnyClock {
    /// The domain's name.
    pub domain: &'static str,
    /// The clock itself.
    pub level: bool,
    /// Its reset.
    pub reset: bool,
}

/// A named part of a block, a bundle or a list.
pub struct Member<'a> {
    /// The field's name; empty for an item of a list.
    pub name: &'static str,
    /// The field's doc comment.
    pub doc: &'static str,
    /// The streams in it may change an offer before it is taken.
    pub is_arbitrated: bool,
    /// The part itself.
    pub part: &'a dyn Part,
}

/// The fields or items of a part.
pub fn members(part: &dyn Part) -> impl Iterator<Item = Member<'_>> {
    (0..).map_while(|index| part.member(index))
}

/// The kinds of [`Part`].
pub enum Kind {
    /// A port or a local signal.
    Signal(Direction, Shape),
    /// A value fixed when the block was built.
    Constant(Shape),
    /// A `Vec` or an array of parts.
    List,
    /// A group of ports, with its struct's name.
    Interface(&'static str),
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
    /// The struct's line in it.
    pub line: u32,
    /// How lowering treats it.
    pub role: Role,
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
