//! What a block's `update` shows as it runs in Rust: its assertions, and its `let`s.

use std::cell::Cell;
use std::panic::Location;

use crate::describe::Data;
use crate::reflect::Part;

/// An assertion that does not hold: its name, and where it is.
pub type Violation = (&'static str, &'static Location<'static>);

thread_local! {
    static VIOLATION: Cell<Option<Violation>> = const { Cell::new(None) };
    /// The name of the `let` that is asked for, and then its value.
    static WANTED: Cell<Option<&'static str>> = const { Cell::new(None) };
    static SHOWN: Cell<Vec<u64>> = const { Cell::new(vec![]) };
}

/// Runs a block's own logic once, and gives the first assertion that did not hold.
pub fn check(block: &mut dyn Part) -> Option<Violation> {
    VIOLATION.set(None);
    block.evaluate();
    VIOLATION.take()
}

/// Runs a block's own logic once, and gives the value of one of its [`lets`](crate::describe::lets).
/// That changes nothing in a settled block.
pub fn read(block: &mut dyn Part, name: &'static str) -> Vec<u64> {
    WANTED.set(Some(name));
    block.evaluate();
    WANTED.set(None);
    SHOWN.take()
}

/// `assert!` as hardware has it.
#[doc(hidden)]
#[macro_export]
macro_rules! hardware_assert {
    ($holds:expr, $name:literal $(,)?) => {
        $crate::witness::note($holds, $name)
    };
    // The twin has said what is wrong.
    ($($other:tt)*) => {
        ()
    };
}

#[doc(hidden)]
#[track_caller]
pub fn note(holds: bool, name: &'static str) {
    if !holds {
        VIOLATION.set(VIOLATION.get().or(Some((name, Location::caller()))));
    }
}

#[doc(hidden)]
pub trait Show {
    fn shown(&self) -> Vec<u64>;
}

impl<T: Data> Show for T {
    fn shown(&self) -> Vec<u64> {
        self.words()
    }
}

#[doc(hidden)]
pub fn show(wires: &[(&'static str, &dyn Show)]) {
    if let Some(wanted) = WANTED.get() {
        wires.iter().filter(|wire| wire.0 == wanted).for_each(|wire| SHOWN.set(wire.1.shown()));
    }
}
