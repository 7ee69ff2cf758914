//! The parts that are not derived: signals, parameters, lists, options and boxes.

use std::any::Any;
use std::fmt::Debug;

use rust_hdl::prelude::{Constant, In, Local, Out, Signal};

use super::{AnyClock, Direction, Kind, Logic, Member, Part, Port, Shape, Wire};

macro_rules! signals {
    ($($direction:ident),*) => {$(
        impl<T: Wire> Part for Signal<$direction, T> {
            fn blank() -> Self {
                Self::default()
            }
            fn kind(&self) -> Kind {
                Kind::Signal(Direction::$direction, T::shape())
            }
            fn value(&self) -> Vec<u64> {
                self.next.to_words()
            }
            fn drive(&mut self, words: &[u64]) {
                self.next = T::load(words, 0);
            }
            fn port(&self) -> Option<&dyn Port> {
                Some(self)
            }
            fn port_mut(&mut self) -> Option<&mut dyn Port> {
                Some(self)
            }
        }

        impl<T: Wire> Port for Signal<$direction, T> {
            fn direction(&self) -> Direction {
                Direction::$direction
            }
            fn offered(&self) -> &dyn Any {
                &self.next
            }
            fn copy(&mut self, other: &dyn Port) {
                self.next = *other.offered().downcast_ref().expect("a bundle's ends are alike");
            }
        }
    )*};
}
signals!(In, Out, Local);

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

macro_rules! parameters {
    ($($type:ty),*) => {$(
        impl Part for $type {
            fn blank() -> Self {
                Self::default()
            }
            fn kind(&self) -> Kind {
                Kind::Constant(Shape::Bits(64))
            }
            fn value(&self) -> Vec<u64> {
                vec![*self as u64]
            }
        }
    )*};
}
parameters!(bool, usize, u64);

macro_rules! list {
    () => {
        fn kind(&self) -> Kind {
            Kind::List
        }
        fn member(&self, index: usize) -> Option<Member<'_>> {
            Some(Member { name: "", doc: "", is_arbitrated: false, part: self.get(index)? })
        }
        fn member_mut(&mut self, index: usize) -> Option<&mut dyn Part> {
            Some(self.get_mut(index)?)
        }
        fn inherit(&mut self, clocks: &[AnyClock]) {
            for index in 0..self.len() {
                self[index].inherit(clocks);
            }
        }
    };
}

impl<P: Part> Part for Vec<P> {
    fn blank() -> Self {
        vec![]
    }
    list!();
}

impl<P: Part, const N: usize> Part for [P; N] {
    fn blank() -> Self {
        std::array::from_fn(|_| P::blank())
    }
    list!();
}

/// A part that is left out is an empty list.
struct Absent;

impl Part for Absent {
    fn blank() -> Self {
        Self
    }
    fn kind(&self) -> Kind {
        Kind::List
    }
}

/// Makes a wrapper the part that it holds, in every way.
macro_rules! wrapper {
    ($this:ident, $shared:expr, $exclusive:expr) => {
        fn kind(&$this) -> Kind {
            $shared.kind()
        }
        fn member(&$this, index: usize) -> Option<Member<'_>> {
            $shared.member(index)
        }
        fn member_mut(&mut $this, index: usize) -> Option<&mut dyn Part> {
            $exclusive.member_mut(index)
        }
        fn value(&$this) -> Vec<u64> {
            $shared.value()
        }
        fn drive(&mut $this, words: &[u64]) {
            $exclusive.drive(words);
        }
        fn port(&$this) -> Option<&dyn Port> {
            $shared.port()
        }
        fn port_mut(&mut $this) -> Option<&mut dyn Port> {
            $exclusive.port_mut()
        }
        fn hidden_fields(&$this) -> Vec<&dyn Debug> {
            $shared.hidden_fields()
        }
        fn logic(&$this) -> Option<&dyn Logic> {
            $shared.logic()
        }
        fn evaluate(&mut $this) {
            $exclusive.evaluate();
        }
        fn inherit(&mut $this, clocks: &[AnyClock]) {
            $exclusive.inherit(clocks);
        }
    };
}

impl<P: Part> Part for Option<P> {
    fn blank() -> Self {
        None
    }
    wrapper!(
        self,
        (match self {
            Some(part) => part as &dyn Part,
            None => &Absent,
        }),
        (match self {
            Some(part) => part as &mut dyn Part,
            // It has no size, so nothing is allocated.
            None => Box::leak(Box::new(Absent)),
        })
    );
}

/// A signal takes several bytes for each bit, and an unoptimised constructor copies its block a few
/// times, so an SM in one piece would overflow a thread's stack.
impl<P: Part> Part for Box<P> {
    fn blank() -> Self {
        Self::new(P::blank())
    }
    wrapper!(self, (**self), (**self));
}

impl<P: Part + 'static> From<P> for Box<dyn Part> {
    fn from(part: P) -> Self {
        Box::new(part)
    }
}
