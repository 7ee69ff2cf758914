//! Arrays as the value of one signal.

use std::ops::{Index, IndexMut};

use rust_hdl::prelude::Synth;

use super::{Shape, Wire};

/// `N` equal items on one signal. rust-hdl cannot put a Rust array on one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Array<T, const N: usize>(pub [T; N]);

impl<T, const N: usize> Array<T, N> {
    /// The array whose item `i` is `item(i)`.
    pub fn from_fn(item: impl FnMut(usize) -> T) -> Self {
        Self(std::array::from_fn(item))
    }

    /// The array of what `change` makes of each item.
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Array<U, N> {
        Array(self.0.map(change))
    }
}

impl<T: Wire, const N: usize> Default for Array<T, N> {
    fn default() -> Self {
        Self([T::default(); N])
    }
}

impl<T, const N: usize> Index<usize> for Array<T, N> {
    type Output = T;
    fn index(&self, index: usize) -> &T {
        &self.0[index]
    }
}

impl<T, const N: usize> IndexMut<usize> for Array<T, N> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[index]
    }
}

impl<T, const N: usize> IntoIterator for Array<T, N> {
    type Item = T;
    type IntoIter = std::array::IntoIter<T, N>;
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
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
        for i in 0..N {
            self.0[i].store(words, at + i * T::BITS);
        }
    }
    fn load(words: &[u64], at: usize) -> Self {
        let mut array = Self::default();
        for i in 0..N {
            array.0[i] = T::load(words, at + i * T::BITS);
        }
        array
    }
}
