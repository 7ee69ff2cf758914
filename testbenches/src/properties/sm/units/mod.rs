//! The blocks that run a warp's instruction on the arithmetic lanes, with the test as their
//! scheduler and their register file.

mod fp64_unit;
mod sfu_array;
mod sp_array;

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::*;
use tesla_hw::sm::types::{Dispatch, LANES, Physical, Row, RowWrite, WarpIndex};
use tesla_isa::{Op, Slot, WARP_SIZE};
use tesla_sim::engine::Bench;

use super::maybe::{expect_maybe, maybe};
use crate::harness::expect;
use crate::operands;
use crate::random::Random;

const BEATS: usize = WARP_SIZE / LANES;

/// A warp's register.
type Register = [u32; WARP_SIZE];

/// An instruction, and the clocks that pass before it beyond those that must.
#[derive(Clone, Debug)]
struct Work {
    op: Op,
    /// For everything else about it.
    seed: u64,
    pause: usize,
}

impl Work {
    fn any(ops: Vec<Op>, most: usize) -> impl Strategy<Value = Vec<Self>> {
        let pause = prop_oneof![3 => Just(0), 1 => 0..12_usize];
        let work = (prop::sample::select(ops), any::<u64>().no_shrink(), pause)
            .prop_map(|(op, seed, pause)| Self { op, seed, pause });
        prop::collection::vec(work, 1..=most)
    }

    /// The instruction as the scheduler would send it, with any registers and any threads.
    fn dispatch(&self, ieee_floats: bool, random: &mut Random) -> Dispatch {
        let modifiers = operands::modifiers(self.op, ieee_floats, random);
        let mut it = Dispatch { op: self.op.into(), modifiers, ..random.wire() };
        let operands = [
            (Slot::D, &mut it.d),
            (Slot::A, &mut it.a),
            (Slot::B, &mut it.b),
            (Slot::C, &mut it.c),
        ];
        for (slot, operand) in operands {
            operand.valid = self.op.has(slot) && !random.one_in(6);
        }
        let immediate =
            self.op.has(Slot::B) || self.op.has(Slot::Long) || self.op.has(Slot::Special);
        if it.b.valid || !immediate {
            it.value = bits(0);
        }
        if !self.op.has(Slot::Pd) {
            it.pd = bits(7);
        }
        it.b_extra = bits(0);
        it.mask = *random.pick(&[it.mask, it.mask, !bits(0), it.mask & it.ps, it.mask & !it.ps]);
        it
    }
}

/// Random words, or zeros for a register that is absent.
fn contents(register: Maybe<Physical>, random: &mut Random) -> Register {
    std::array::from_fn(|_| if register.valid { random.bits() as u32 } else { 0 })
}

/// One of the register file's read ports.
#[derive(Default)]
struct ReadPort {
    /// The reads to come, each with what it gets.
    due: VecDeque<(Maybe<Physical>, Register)>,
    rows: VecDeque<Row>,
}

impl ReadPort {
    /// This clock's row.
    fn row(&mut self) -> Maybe<Row> {
        let row = self.rows.pop_front();
        Maybe { valid: row.is_some(), data: row.unwrap_or_default() }
    }

    /// Grants the read on the signal `name`, which must be the next one due.
    fn grant(&mut self, bench: &Bench, name: &str) -> TestCaseResult {
        let (register, words) = self.due.pop_front().ok_or(TestCaseError::fail("a stray read"))?;
        expect(bench, &format!("{name}.valid"), register.valid)?;
        if register.valid {
            expect(bench, &format!("{name}.data"), register.data)?;
        }
        self.rows.extend((0..BEATS).map(|beat| row(&words, beat)));
        Ok(())
    }
}

/// The register file, as a pipe with a queue sees it.
struct Banks<const PORTS: usize> {
    ports: [ReadPort; PORTS],
    /// It refuses nothing.
    calm: bool,
    /// The instructions whose reads have not all been granted, each with those that each port will
    /// have granted by then.
    collecting: VecDeque<(WarpIndex, [usize; PORTS])>,
    granted: [usize; PORTS],
    /// The instructions for which no credit has come.
    queued: usize,
    /// Until when it takes no write.
    jammed_until: usize,
}

impl<const PORTS: usize> Banks<PORTS> {
    fn new(calm: bool) -> Self {
        let ports = std::array::from_fn(|_| ReadPort::default());
        Self {
            ports,
            calm,
            collecting: VecDeque::new(),
            granted: [0; PORTS],
            queued: 0,
            jammed_until: 0,
        }
    }

    /// A warp issues the instruction whose reads have last become due.
    fn issue(&mut self, warp: WarpIndex) {
        let reads = std::array::from_fn(|port| self.granted[port] + self.ports[port].due.len());
        self.collecting.push_back((warp, reads));
        self.queued += 1;
    }

    /// Grants some reads, checks the reports on them, and gives whether it takes a write.
    fn serve(
        &mut self,
        bench: &mut Bench,
        clock: usize,
        random: &mut Random,
    ) -> Result<bool, TestCaseError> {
        for (index, port) in self.ports.iter_mut().enumerate() {
            bench.poke(&format!("port.rows[{index}]"), port.row());
            let ready = port.rows.is_empty() && (self.calm || !random.one_in(3));
            bench.poke(&format!("port.reads[{index}].ready"), ready);
            if ready && bench.peek(&format!("port.reads[{index}].valid")) {
                port.grant(bench, &format!("port.reads[{index}].data"))?;
                self.granted[index] += 1;
            }
        }
        let collected = self.collecting.pop_front_if(|it| it.1 == self.granted);
        expect_maybe(bench, "port.collected", collected.map(|it| it.0))?;
        if bench.peek("port.credit") {
            prop_assert!(self.queued > self.collecting.len(), "a stray credit");
            self.queued -= 1;
        }

        // A long jam fills the backlog.
        if random.one_in(100) && clock > self.jammed_until + 50 {
            self.jammed_until = clock + random.below(150);
        }
        let ready = self.calm || (clock >= self.jammed_until && !random.one_in(4));
        bench.poke("port.write.ready", ready);
        Ok(ready)
    }
}

fn row(words: &Register, beat: usize) -> Row {
    Row::from_fn(|lane| words[LANES * beat + lane].to_bits())
}

/// The write of a quarter of `words` to the register that is `offset` after `d`.
fn write(it: &Dispatch, offset: u64, words: &Register, beat: usize) -> RowWrite {
    let lanes = if it.d.valid { it.mask.get_bits(LANES * beat) } else { bits(0) };
    RowWrite { register: it.d.data + offset, beat: beat.to_bits(), lanes, row: row(words, beat) }
}

/// Fails unless the port `write` offers `wanted`, but for the lanes that do not change.
fn expect_write(bench: &Bench, mut wanted: RowWrite) -> TestCaseResult {
    let found: RowWrite = bench.peek("port.write.data");
    for lane in (0..LANES).filter(|&lane| !wanted.lanes.get_bit(lane)) {
        wanted.row[lane] = found.row[lane];
    }
    expect(bench, "port.write.data", wanted)
}
