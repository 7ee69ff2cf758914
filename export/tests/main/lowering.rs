//! The netlist means what the Rust means, and has the promised form.

use tesla_export::netlist::{Netlist, Op};
use tesla_hw::prelude::*;
use tesla_specimens::dialect::{self, Cells, Command, Rotations};

use crate::interpreter::Interpreter;
use crate::witness::{RESET_STEPS, witness};

#[test]
fn netlists_agree_with_rust_hdl() {
    for mut block in dialect::all() {
        let netlist = Netlist::lower(&*block).unwrap();
        let mut interpreter = Interpreter::new(&netlist);
        for (time, step) in witness(&mut *block, 400).iter().enumerate() {
            let outputs = interpreter.step(&step.inputs);
            if time >= RESET_STEPS {
                assert_eq!(outputs, step.outputs, "{} on {:?}", netlist.top().name, step.inputs);
            }
        }
    }
}

#[test]
fn equal_blocks_share_a_module_and_others_do_not() {
    let census = |block: &dyn Part| {
        let netlist = Netlist::lower(block).unwrap();
        netlist.modules().iter().map(|m| m.name).zip(netlist.instance_counts()).collect::<Vec<_>>()
    };
    let cells = [("Slice", 2), ("Fifo", 1), ("Fifo", 1), ("Arbiter", 1), ("Cells", 1)];
    assert_eq!(census(&Cells::new()), cells);
    assert_eq!(census(&Rotations::new()), [("Rotate", 2), ("Rotate", 1), ("Rotations", 1)]);
}

#[test]
fn merged_cells_keep_their_names() {
    let netlist = Netlist::lower(&Cells::new()).unwrap();
    let (way, signal) = netlist.find("slices[1].front.held.q").unwrap();
    assert_eq!((way, signal.shape.width(), signal.leaves.len()), (vec![1], 16, 2));
    assert!(netlist.find("slices[2].front.held.q").is_none());
}

#[test]
fn a_payload_register_is_one_enable_and_no_logic() {
    let netlist = Netlist::lower(&Stage::<Core, Command>::default()).unwrap();
    let top = netlist.top();
    let held: Vec<_> = top.registers.iter().filter(|r| r.cell == "held").collect();
    assert_eq!(held.len(), 7);
    assert!(
        held.iter().all(|r| r.enable == held[0].enable && matches!(top[r.next].op, Op::Input(_)))
    );
    assert_eq!(top.nodes.iter().map(|node| node.width).max(), Some(8));
}
