//! The list of all properties.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tesla_hw::reflect::Part;
use tesla_isa::Config;
use tesla_sim::engine::{Engine, EngineError, EngineKind};

use super::{Failure, Instrument, Outcome, Runner, panics, run};

/// A statement about a block, which it tests on random cases. [`properties!`](crate::properties!)
/// makes them.
#[derive(Clone, Copy, Debug)]
pub struct Property {
    /// The block that it is about.
    pub block: &'static str,
    /// The name of its function.
    pub function: &'static str,
    /// The statement, in one line.
    pub doc: &'static str,
    /// It is slow or needs an outside tool, so only `tesla verify --full` runs it.
    pub full: bool,
    /// It says how our design does its job, with what timing or what signals inside, and is no part of
    /// the block's contract. The user's Verilog may differ.
    pub ours: bool,
    /// The test.
    pub test: fn(&Runner) -> Outcome,
}

/// The properties of one module.
#[doc(hidden)]
#[derive(Debug)]
pub struct Listing {
    pub module: &'static str,
    pub properties: &'static [Property],
}

inventory::collect!(Listing);

impl Property {
    /// Every property in the program, by block, and then as listed.
    pub fn all() -> Vec<&'static Self> {
        let mut listings: Vec<_> = inventory::iter::<Listing>().collect();
        listings.sort_by_key(|listing| listing.module);
        let mut all: Vec<_> = listings.iter().flat_map(|listing| listing.properties).collect();
        all.sort_by_key(|property| (property.block, property.full));
        all
    }

    /// Its name on the command line: `block/what`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.block, self.function.replace('_', "-"))
    }

    /// Tests it. A panic is a failure.
    pub fn run(&self, runner: &Runner) -> Outcome {
        run::of(Some(*self), || panics::catch(|| (self.test)(runner))).map_err(Failure)?
    }

    /// One of the blocks that it builds outside its cases, counted from 0, for a runner with this `config`.
    pub(crate) fn design(&self, number: usize, config: Option<Config>) -> Option<Box<dyn Part>> {
        let instrument = Arc::new(Collector(AtomicUsize::new(number)));
        // The collector ends the run, with an error, when it has the block.
        let _ = self.run(&Runner { instrument: Some(instrument), config, ..Runner::default() });
        COLLECTED.take()
    }

    /// Runs it as a `#[test]`: see [`Runner::test`].
    #[track_caller]
    pub fn assert(&self) {
        Runner::test(|runner| self.run(runner));
    }
}

/// Runs no case, lets this many designs pass, and keeps the next.
struct Collector(AtomicUsize);

thread_local! {
    static COLLECTED: RefCell<Option<Box<dyn Part>>> = RefCell::default();
}

impl Instrument for Collector {
    fn engine(&self, kind: EngineKind, block: Box<dyn Part>) -> Result<Engine, EngineError> {
        if self.0.fetch_sub(1, Ordering::Relaxed) > 0 {
            return Engine::new(kind, block);
        }
        COLLECTED.set(Some(block));
        Err(EngineError::Stopped("the design is collected".into()))
    }

    fn admits(&self, _check: usize, case: Option<u32>) -> bool {
        case.is_none()
    }
}

/// Lists a module's properties under their blocks, for `tesla verify`, and makes each a `#[test]`.
///
/// ```
/// # use tesla_testbenches::harness::{Outcome, Runner};
/// # fn keeps_order(_: &Runner) -> Outcome { Ok(()) }
/// # fn is_proved(_: &Runner) -> Outcome { Ok(()) }
/// tesla_testbenches::properties! {
///     "fifo" {
///         keeps_order: "Every payload leaves once, in order.",
///         #[full] is_proved: "Yosys proves as much.",
///     }
/// }
/// # fn main() {}
/// ```
///
/// One marked `#[full]` is an ignored test, and waits for `tesla verify --full`. `#[ours]` sets
/// [`Property::ours`].
#[macro_export]
macro_rules! properties {
    ($($block:literal { $($(#[$mark:ident])? $function:ident: $doc:literal),* $(,)? })*) => {
        const PROPERTIES: &[$crate::harness::Property] = &[$($($crate::harness::Property {
            block: $block,
            function: stringify!($function),
            doc: $doc,
            full: $crate::properties!(@is full $($mark)?),
            ours: $crate::properties!(@is ours $($mark)?),
            test: $function,
        },)*)*];

        $crate::harness::submit! {
            $crate::harness::Listing { module: module_path!(), properties: PROPERTIES }
        }

        #[cfg(test)]
        mod holds {
            $($($crate::properties!(@test $function $($mark)?);)*)*
        }
    };
    (@is full full) => { true };
    (@is ours ours) => { true };
    (@is $asked:ident $($other:ident)?) => { false };
    (@test $function:ident ours) => {
        $crate::properties!(@test $function);
    };
    (@test $function:ident full) => {
        $crate::properties!(@test $function #[ignore = "`tesla verify --full` runs it"]);
    };
    (@test $function:ident $(#[$attribute:meta])?) => {
        #[test]
        $(#[$attribute])?
        fn $function() {
            let mut listed = super::PROPERTIES.iter();
            listed.find(|it| it.function == stringify!($function)).unwrap().assert();
        }
    };
}
