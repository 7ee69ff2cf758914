//! A `let` is a signal on every engine, and a net in the Verilog.

use tesla_export::netlist::Netlist;
use tesla_export::verilog::{Options, Verilog};
use tesla_hw::prelude::*;
use tesla_sim::engine::{Bench, EngineKind};
use tesla_specimens::block;

block! {
    #[part(role = Role::Inline)]
    Doubler { pub from: Signal<In, Bits<8>>, pub to: Signal<Out, Bits<8>> }
    #[hdl_gen]
    fn update(&mut self) {
        let twice = self.from.val() + self.from.val();
        self.to.next = twice ^ 1;
    }
}

block! {
    Sums {
        pub a: Signal<In, Bits<8>>,
        pub b: Signal<In, Bits<8>>,
        pub out: Signal<Out, Bits<8>>,
        doubler: Doubler,
    }
    #[hdl_gen]
    fn update(&mut self) {
        let sum = self.a.val() + self.b.val();
        let mut larger = self.a.val();
        if self.b.val() > larger {
            larger = self.b.val();
        }
        let odd = Maybe::new(sum.xor(), sum ^ larger);
        self.doubler.from.next = odd.data;
        self.out.next = self.doubler.to.val();
        if odd.valid {
            let difference = self.a.val() - self.b.val();
            self.out.next = difference & larger;
        }
    }
}

#[test]
fn every_engine_reads_them() {
    for kind in EngineKind::ALL {
        let (mut bench, mut names) = (Bench::on(kind, Sums::default()), vec![]);
        bench.for_each_signal(|signal| names.push(signal.name));
        let ports = ["a", "b", "out", "doubler.from", "doubler.to"];
        assert_eq!(names, [&ports[..], &["doubler.twice", "sum", "larger", "odd"]].concat());
        for (a, b, expected) in [(3, 5, [8, 5, 1, 13, 26]), (9, 1, [10, 9, 0, 3, 6])] {
            bench.poke_u64("a", a);
            bench.poke_u64("b", b);
            let lets = ["sum", "larger", "odd.valid", "odd.data", "doubler.twice"];
            assert_eq!(lets.map(|name| bench.peek_u64(name)), expected, "{kind}");
        }
    }
}

#[test]
fn the_verilog_has_their_names() {
    let netlist = Netlist::lower(&Sums::default()).unwrap();
    let verilog = Verilog::new(&netlist, &Options::default());
    let text = &verilog.files()[0].text;
    for net in ["sum", "larger", "odd_valid", "odd_data", "doubler_twice", "difference"] {
        assert!(text.contains(&format!(" {net} = ")), "no `{net}` in\n{text}");
    }
}
