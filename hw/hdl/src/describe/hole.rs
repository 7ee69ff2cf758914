//! How a description learns the types that the compiler has inferred.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::{LazyLock, Mutex};

use rust_hdl::prelude::{Constant, Signal};

use super::{Address, Description, Step, Value};
use crate::reflect::{Field, Part, Shape, Wire, store_bits};

/// What an expression in hardware can have as its value: a [`Wire`], an integer, or a tuple or an
/// array of those.
#[diagnostic::on_unimplemented(
    message = "hardware cannot compute a `{Self}`",
    note = "derive `Wire` for it"
)]
pub trait Data: Copy + 'static {
    /// The number of bits.
    const WIDTH: usize;
    /// Their layout.
    fn layout() -> Shape;
    /// The default value.
    fn sample() -> Self;
    /// Writes the value into `words`, from bit `at` up.
    fn put(self, words: &mut [u64], at: usize);
    /// The value alone, as words.
    fn words(self) -> Vec<u64> {
        let mut words = vec![0; Self::WIDTH.div_ceil(64)];
        self.put(&mut words, 0);
        words
    }
    /// The step that has this value.
    fn step(self) -> Step {
        Step::Constant(Type::Rust(Self::layout), self.words())
    }
}

impl<T: Wire> Data for T {
    const WIDTH: usize = T::BITS;
    fn layout() -> Shape {
        T::shape()
    }
    fn sample() -> Self {
        T::default()
    }
    fn put(self, words: &mut [u64], at: usize) {
        self.store(words, at);
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Data for $integer {
            const WIDTH: usize = Self::BITS as usize;
            fn layout() -> Shape {
                Shape::Bits(Self::WIDTH)
            }
            fn sample() -> Self {
                0
            }
            fn put(self, words: &mut [u64], at: usize) {
                store_bits(words, at, Self::WIDTH, self as u64);
            }
            fn step(self) -> Step {
                Step::Number(self as i128)
            }
        }
    )*};
}
integers!(u8, u16, u32, u64, usize, i32);

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        #[allow(unused, clippy::unused_unit, reason = "the empty tuple is among them")]
        impl<$($item: Data),*> Data for ($($item,)*) {
            const WIDTH: usize = 0 $(+ $item::WIDTH)*;
            fn layout() -> Shape {
                let fields = vec![$(Field { name: stringify!($index), doc: "", shape: $item::layout() }),*];
                Shape::Struct { name: "tuple", fields }
            }
            fn sample() -> Self {
                ($($item::sample(),)*)
            }
            fn put(self, words: &mut [u64], mut at: usize) {
                $(self.$index.put(words, at); at += $item::WIDTH;)*
            }
        }
    )*};
}
tuples! {
    () (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

impl<T: Data, const N: usize> Data for [T; N] {
    const WIDTH: usize = T::WIDTH * N;
    fn layout() -> Shape {
        Shape::Array { item: Box::new(T::layout()), len: N }
    }
    fn sample() -> Self {
        [T::sample(); N]
    }
    fn put(self, words: &mut [u64], at: usize) {
        (0..N).for_each(|i| self[i].put(words, at + i * T::WIDTH));
    }
}

/// The type of a step.
#[derive(Clone, Copy, Debug)]
pub enum Type {
    /// By the function that gives its shape.
    Rust(fn() -> Shape),
    /// By its shape.
    Known(&'static Shape),
}

impl Type {
    /// Its shape, which is worked out once.
    pub fn shape(self) -> &'static Shape {
        static KNOWN: LazyLock<Mutex<HashMap<usize, &Shape>>> = LazyLock::new(Mutex::default);
        let layout = match self {
            Self::Rust(layout) => layout,
            Self::Known(shape) => return shape,
        };
        let mut known = KNOWN.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        known.entry(layout as usize).or_insert_with(|| Box::leak(Box::new(layout())))
    }

    pub(super) fn len(self) -> usize {
        if let Shape::Array { len, .. } = self.shape() { *len } else { 0 }
    }
}

/// Stands for the type of one expression.
pub struct Hole<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Hole<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Hole<T> {}

impl<T> Hole<T> {
    /// A hole whose type is still open.
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// Gives the hole the value's type, or the value the hole's.
    pub fn is(self, value: T) -> T {
        value
    }

    /// A wire of this type, to pass to a function's twin.
    pub fn wire(self, value: Value) -> Argument<T> {
        Argument::Wire(value)
    }

    /// What a function's twin gave.
    pub fn returned(self, result: Returned<T>) -> Value {
        result.0
    }
}

impl<T: Data> Hole<T> {
    /// The type.
    pub fn of(self) -> Type {
        Type::Rust(T::layout)
    }

    /// Some value of it.
    pub fn sample(self) -> T {
        T::sample()
    }
}

/// What a function's twin is given for a parameter of type `T`.
pub enum Argument<T> {
    /// The value itself.
    Fixed(T),
    /// The logic that computes it.
    Wire(Value),
}

impl<T> Argument<T> {
    /// For a parameter that is a wire.
    pub fn wire(self, out: &Description) -> Value
    where
        T: Data,
    {
        match self {
            Self::Fixed(value) => out.constant(value),
            Self::Wire(value) => value,
        }
    }

    /// For a parameter that has to be known now.
    pub fn fixed(self) -> T {
        let Self::Fixed(value) = self else {
            panic!("a wire is passed for a parameter that is an integer; make that `Bits`")
        };
        value
    }
}

/// The result of a function's twin.
pub struct Returned<T>(Value, PhantomData<T>);

impl<T> Returned<T> {
    /// A value of the function's type.
    pub fn new(value: Value) -> Self {
        Self(value, PhantomData)
    }
}

/// What has a `val`.
pub trait Addressed: Part + Sized {
    /// Where it is.
    fn address(&self) -> Address {
        Address::of(self)
    }
}

impl<D: rust_hdl::direction::Direction, T: Wire> Addressed for Signal<D, T> where Self: Part {}
impl<T: Wire> Addressed for Constant<T> {}
