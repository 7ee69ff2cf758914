//! Arrays as the value of one signal.

use std::ops::{Index, IndexMut};

use rust_hdl::prelude::Synth;

use super::{Shape, Wire};

/// `N` equal items on one signal.
///
/// A block reads `self.row.val()[i].item` and writes `self.row.next[i].item`, where `i` is made of
/// literals and loop variables. The `item` is there because `#[hdl_gen]` assigns only to fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Array<T, const N: usize>([Element<T>; N]);

/// One place of an [`Array`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element<T> {
    /// What the place holds.
    pub item: T,
}

impl<T: Wire, const N: usize> Array<T, N> {
    /// The array whose item `i` is `item(i)`.
    pub fn from_fn(mut item: impl FnMut(usize) -> T) -> Self {
        Self(std::array::from_fn(|i| Element { item: item(i) }))
    }
}

impl<T: Wire, const N: usize> Default for Array<T, N> {
    fn default() -> Self {
        Self::from_fn(|_| T::default())
    }
}

impl<T, const N: usize> Index<usize> for Array<T, N> {
    type Output = Element<T>;
    fn index(&self, index: usize) -> &Element<T> {
        &self.0[index]
    }
}

impl<T, const N: usize> IndexMut<usize> for Array<T, N> {
    fn index_mut(&mut self, index: usize) -> &mut Element<T> {
        &mut self.0[index]
    }
}

impl<T: Wire, const N: usize> Synth for Array<T, N> {
    crate::synth_from_wire!(T::BITS * N);
}

impl<T: Wire, const N: usize> Wire for Array<T, N> {
    fn shape() -> Shape {
        Shape::Array { item: Box::new(T::shape()), len: N }
    }
    fn store(self, words: &mut [u64], at: usize) {
        (0..N).for_each(|i| self[i].item.store(words, at + i * T::BITS));
    }
    fn load(words: &[u64], at: usize) -> Self {
        Self::from_fn(|i| T::load(words, at + i * T::BITS))
    }
}
