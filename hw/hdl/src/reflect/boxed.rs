//! Large sub-blocks, kept off the stack.

use std::ops::{Deref, DerefMut};

use rust_hdl::prelude::{Block, Logic, Probe, Verilog};

use super::{Kind, Member, Part};

/// A sub-block on the heap; in every other way, the sub-block itself.
///
/// A signal takes several bytes for each bit, and an unoptimised constructor copies its block a few
/// times, so an SM in one piece would overflow a thread's stack.
pub struct Boxed<P>(Box<P>);

impl<P> Boxed<P> {
    /// Moves `block` to the heap.
    pub fn new(block: P) -> Self {
        Self(Box::new(block))
    }
}

impl<P> Deref for Boxed<P> {
    type Target = P;
    fn deref(&self) -> &P {
        &self.0
    }
}

impl<P> DerefMut for Boxed<P> {
    fn deref_mut(&mut self) -> &mut P {
        &mut self.0
    }
}

impl<P: Part> Logic for Boxed<P> {
    fn update(&mut self) {
        self.0.update();
    }
    fn connect(&mut self) {
        self.0.connect();
    }
    fn hdl(&self) -> Verilog {
        self.0.hdl()
    }
}

impl<P: Part> Block for Boxed<P> {
    fn connect_all(&mut self) {
        self.0.connect_all();
    }
    fn update_all(&mut self) {
        self.0.update_all();
    }
    fn has_changed(&self) -> bool {
        self.0.has_changed()
    }
    fn accept(&self, name: &str, probe: &mut dyn Probe) {
        self.0.accept(name, probe);
    }
}

impl<P: Part> Part for Boxed<P> {
    fn blank() -> Self {
        Self::new(P::blank())
    }
    fn kind(&self) -> Kind {
        self.0.kind()
    }
    fn member(&self, index: usize) -> Option<Member<'_>> {
        self.0.member(index)
    }
    fn member_mut(&mut self, index: usize) -> Option<&mut dyn Part> {
        self.0.member_mut(index)
    }
}
