//! The vertex work distributor.

use tesla_hdl::prelude::*;

use crate::link::{VertexInput, VertexOutput};

type Turn = Bits<7>;

/// Deals batches of vertices to the TPCs in turn, and collects their outputs in the same turn, which
/// keeps them in order.
///
/// Core domain; latency 1 and a message a clock, each way.
#[derive(LogicBlock, Part)]
pub struct VertexDistributor {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Batches to shade.
    pub vertices: Receiver<VertexInput>,
    /// Each TPC's share.
    pub to_tpcs: Vec<Sender<VertexInput>>,
    /// Their outputs.
    pub from_tpcs: Vec<Receiver<VertexOutput>>,
    /// All outputs, in order.
    pub outputs: Sender<VertexOutput>,
    /// It holds no message.
    pub idle: Signal<Out, bool>,

    dealing: Slice<Core, VertexInput>,
    dealt_to: Reg<Core, Turn>,
    collected_from: Reg<Core, Turn>,
    collecting: Slice<Core, VertexOutput>,
}

impl VertexDistributor {
    /// A distributor among `tpcs` TPCs.
    pub fn new(tpcs: usize) -> Self {
        Self {
            to_tpcs: repeat(tpcs, Sender::default),
            from_tpcs: repeat(tpcs, Receiver::default),
            ..Self::default()
        }
    }
}

#[hdl_fn]
fn after(turn: Turn, tpcs: usize) -> Turn {
    if turn == tpcs as u64 - 1 { 0.into() } else { turn + 1 }
}

impl Logic for VertexDistributor {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.vertices, &mut self.dealing.push);
        let input = self.dealing.pop.offered();
        for (t, tpc) in self.to_tpcs.iter_mut().enumerate() {
            tpc.offer(input.valid && self.dealt_to.q() == t as u64, input.data);
        }
        self.dealing.pop.accept(self.to_tpcs.iter().any(|tpc| tpc.fire()));
        if self.dealing.pop.fire() && input.data.last {
            self.dealt_to.set(after(self.dealt_to.q(), self.to_tpcs.len()));
        }

        let mut output: Maybe<VertexOutput> = Maybe::default();
        for (t, tpc) in self.from_tpcs.iter_mut().enumerate() {
            let has_turn = self.collected_from.q() == t as u64;
            tpc.accept(has_turn && self.collecting.push.ready.val());
            if has_turn {
                output = tpc.offered();
            }
        }
        self.collecting.push.offer(output.valid, output.data);
        if self.collecting.push.fire() && output.data.last {
            self.collected_from.set(after(self.collected_from.q(), self.from_tpcs.len()));
        }
        connect(&mut self.collecting.pop, &mut self.outputs);
        self.idle.next = !input.valid && !self.outputs.valid.val();
    }
}
