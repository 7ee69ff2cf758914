//! For each rule, a small design that breaks it.

use tesla_export::netlist::Netlist;
use tesla_export::{Fault, Rule};
use tesla_hw::prelude::*;
use tesla_specimens::block;
use tesla_specimens::dialect::{Byte, Crosswise};

/// Asserts that the one fault is of this rule and signal, in the block `B` itself.
fn breaks<B: Part>(rule: Rule, signal: &str, cause: &str) {
    let faults = Netlist::lower(&B::blank()).unwrap_err();
    let [fault]: [Fault; 1] = faults.0.try_into().unwrap();
    assert_eq!((fault.rule, &fault.signal[..]), (rule, signal), "{fault}");
    assert!(fault.cause.contains(cause), "{fault}");
    assert!(std::any::type_name::<B>().ends_with(fault.block), "{fault}");
    assert!(fault.file.starts_with("export/tests/main/"), "{fault}");
    let line = include_str!("faults.rs").lines().nth(fault.line.unwrap() as usize - 1).unwrap();
    assert!(
        line.contains(if rule == Rule::MissingDriver { "faulty!" } else { "// Here." }),
        "{fault}"
    );
}

/// A test that a block with the ports `x` and `y`, and the given fields and code, has one fault.
macro_rules! faulty {
    ($test:ident: $rule:ident, $signal:literal, $cause:literal { $($fields:tt)* } $($update:tt)*) => {
        #[test]
        fn $test() {
            block! {
                Faulty { pub x: Signal<In, Byte>, pub y: Signal<Out, Byte>, $($fields)* }
                $($update)*
            }
            breaks::<Faulty>(Rule::$rule, $signal, $cause);
        }
    };
}

faulty! { latch: Latch, "y", "assign a default" {}
    #[hdl_gen]
    fn update(&mut self) {
        if self.x.val().any() {
            self.y.next = self.x.val(); // Here.
        }
    }
}

faulty! { undriven_field_of_a_child: MissingDriver, "child.x.high", "never" { child: Crosswise }
    #[hdl_gen]
    fn update(&mut self) {
        self.child.x.next.low = self.x.val();
        self.y.next = self.child.y.val().low;
    }
}

faulty! { undriven_local: MissingDriver, "sum", "never" { sum: Signal<Local, Byte> }
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.sum.val();
    }
}

faulty! { unclocked_register: MissingDriver, "held.clock.level", "never" { held: Reg<Core, Byte> }
    #[hdl_gen]
    fn update(&mut self) {
        self.held.set(self.x.val());
        self.y.next = self.held.q();
    }
}

faulty! { driving_an_input: DoubleDriver, "x", "the parent drives" {}
    #[hdl_gen]
    fn update(&mut self) {
        self.x.next = 0.into(); // Here.
        self.y.next = self.x.val();
    }
}

faulty! { driving_a_childs_output: DoubleDriver, "child.y.low", "that block drives" { child: Crosswise }
    #[hdl_gen]
    fn update(&mut self) {
        self.child.y.next.low = self.x.val(); // Here.
    }
}

faulty! { two_joins: DoubleDriver, "source.ready", "two calls"
    { pub source: Receiver<Byte>, pub sinks: [Sender<Byte>; 2] }
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.x.val();
        for i in 0..2 {
            connect(&mut self.source, &mut self.sinks[i]); // Here.
        }
    }
}

faulty! { loop_within_a_block: Loop, "y", "y -> y" {}
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.y.val() + self.x.val(); // Here.
    }
}

faulty! { assertion_without_a_clock: Construct, "update", "needs a clock" {}
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.x.val();
        assert!(self.x.val().any(), "x is not zero"); // Here.
    }
}

faulty! { latch_through_a_method: Latch, "pop.valid", "assign a default" { pub pop: Sender<Byte> }
    #[hdl_gen]
    fn update(&mut self) {
        if self.x.val().any() {
            self.pop.offer(true, self.x.val()); // Here.
        }
        self.pop.data.next = self.x.val();
        self.y.next = self.x.val();
    }
}

faulty! { slice_out_of_range: Construct, "y", "bit position 9" {}
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.x.val().get_bits::<8>(9); // Here.
    }
}

faulty! { bit_out_of_range: Construct, "y", "bit position 8, past the last, 7" {}
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.x.val().replace_bit(8, true); // Here.
    }
}

faulty! { literal_too_wide: Construct, "y", "256, which does not fit in 8 bits" {}
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.x.val() + 256; // Here.
    }
}

faulty! { index_by_a_signal: Construct, "y", "8 bits into 2 items" { pub choices: Signal<In, Array<Byte, 2>> }
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.choices.val()[self.x.val().index()]; // Here.
    }
}

faulty! { index_past_the_end: Construct, "y", "the len is 0 but the index is 0" { pub none: Vec<Signal<In, Byte>> }
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.none[0].val(); // Here.
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Op {
    #[default]
    Keep,
    Add,
}

impl From<Op> for Byte {
    fn from(op: Op) -> Self {
        (op as u64 + 1).into()
    }
}

faulty! { conversion_by_user_code: Construct, "y", "use `cast`" { pub op: Signal<In, Op> }
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.op.val().into(); // Here.
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Pair {
    low: Byte,
    high: Byte,
}

impl std::ops::Not for Pair {
    type Output = Byte;
    fn not(self) -> Byte {
        self.low
    }
}

faulty! { operator_by_user_code: Construct, "y", "struct" { pub pair: Signal<In, Pair> }
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = !self.pair.val(); // Here.
    }
}

block! {
    Secretive { pub x: Signal<In, Byte>, secret: Signal<Local, Byte> }
    #[hdl_gen]
    fn update(&mut self) {
        self.secret.next = self.x.val();
    }
}

faulty! { reading_a_childs_local: Construct, "y", "past the ports" { child: Secretive }
    #[hdl_gen]
    fn update(&mut self) {
        self.child.x.next = self.x.val();
        self.y.next = self.child.secret.val(); // Here.
    }
}
