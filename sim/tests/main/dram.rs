//! The DRAM model: it must use the freedom, and enforce the rules, that the hardware's tests rely on.

use tesla_hw::prelude::*;
use tesla_isa::Config;
use tesla_model::memory::Memory;
use tesla_sim::dram::{AxiViolation, Dram, DramState, RowCounts};
use tesla_sim::engine::{Bench, EngineKind};

const LATENCY: usize = 20;

macro_rules! wires {
    ($($name:ident: $width:literal,)*) => {
        /// A port that is all inputs, so that a test can play the manager.
        #[derive(Part)]
        #[part(interface)]
        struct Wires {
            $($name: Signal<In, Bits<$width>>,)*
        }
    };
}

wires! {
    arvalid: 1, arready: 1, araddr: 32, arlen: 8, arsize: 3, arburst: 2,
    awvalid: 1, awready: 1, awaddr: 32, awlen: 8, awsize: 3, awburst: 2,
    wvalid: 1, wready: 1, wdata: 128, wstrb: 16, wlast: 1,
    rvalid: 1, rready: 1, rdata: 128, rresp: 2, rlast: 1,
    bvalid: 1, bready: 1, bresp: 2,
}

#[derive(LogicBlock, Part)]
struct Socket {
    axi: Wires,
}

impl Logic for Socket {
    fn update(&mut self) {}
}

/// The DRAM of partition 4 of 6, and a manager that is always ready.
struct Rig {
    bench: Bench,
    dram: Dram,
    memory: Memory,
    clock: usize,
    /// The clock and the low word of each read beat.
    beats: Vec<(usize, u32)>,
}

impl Rig {
    fn new() -> Self {
        Self::with_timing(false)
    }

    fn with_timing(dram_timing: bool) -> Self {
        Self::of(Config::g80(), dram_timing)
    }

    fn of(mut config: Config, dram_timing: bool) -> Self {
        (config.dram_latency, config.dram_timing) = (LATENCY, dram_timing);
        let bench = Bench::on(EngineKind::RustHdl, Socket::default());
        let dram = Dram::new(&bench, "axi", &config, 4).unwrap();
        let mut rig = Self { bench, dram, memory: Memory::new(&config), clock: 0, beats: vec![] };
        rig.set(&[("arsize", 4), ("arburst", 1), ("awsize", 4), ("awburst", 1)]);
        rig.set(&[("rready", 1), ("bready", 1), ("wstrb", 0xffff), ("wlast", 1)]);
        rig
    }

    fn set(&mut self, pins: &[(&str, u64)]) {
        pins.iter().for_each(|(pin, value)| self.bench.poke_u64(&format!("axi.{pin}"), *value));
    }

    /// One clock in which only the channels that `pins` makes valid are.
    fn clock(&mut self, pins: &[(&str, u64)]) -> Result<(), AxiViolation> {
        self.dram.drive(&mut self.bench, &mut self.memory);
        self.set(&[("arvalid", 0), ("awvalid", 0), ("wvalid", 0)]);
        self.set(pins);
        if self.bench.peek("axi.rvalid") {
            let data = self.bench.get_u64(self.bench.signal("axi.rdata").unwrap());
            self.beats.push((self.clock, data as u32));
        }
        self.clock += 1;
        self.dram.sample(&self.bench, &self.memory)
    }

    fn drain(&mut self) -> Vec<(usize, u32)> {
        (0..4 * LATENCY).for_each(|_| self.clock(&[]).unwrap());
        std::mem::take(&mut self.beats)
    }
}

const READ: [(&str, u64); 1] = [("arvalid", 1)];

fn write(value: u64) -> [(&'static str, u64); 3] {
    [("awvalid", 1), ("wvalid", 1), ("wdata", value)]
}

#[test]
fn reads_follow_the_address_mapping_and_share_the_bus_with_writes() {
    let mut rig = Rig::new();
    rig.memory.store_word(0x4_0010, 7);
    rig.memory.store_word(0x4_0020, 8);
    rig.clock(&[("arvalid", 1), ("araddr", 0xaa10), ("arlen", 1)]).unwrap();
    rig.clock(&write(0)).unwrap();
    rig.clock(&READ).unwrap();
    let beats = [(0, 7), (1, 8), (3, 7), (4, 8)].map(|(clock, word)| (LATENCY + clock, word));
    assert_eq!(rig.drain(), beats);
}

#[test]
fn a_read_waits_for_its_row() {
    let mut rig = Rig::with_timing(true);
    // Rows 0 and 9 share a bank. It is closed, then has the right row, then the wrong one.
    let waits = [0, 0x100, 0x9000].map(|address| {
        let asked = rig.clock;
        rig.clock(&[("arvalid", 1), ("araddr", address), ("arlen", 3)]).unwrap();
        rig.drain()[0].0 - asked - LATENCY
    });
    assert_eq!(waits, [12, 0, 10 + 12]);
    assert_eq!(rig.dram.row_counts(), RowCounts { hits: 1, misses: 2 });
}

#[test]
fn gddr5_has_more_banks_and_shorter_rows() {
    let mut rig = Rig::of(Config::gf100(), true);
    // Rows 0 and 17 share a bank, and row 9 does not.
    let waits = [0, 0x700, 9 * 0x800, 17 * 0x800].map(|address| {
        let asked = rig.clock;
        rig.clock(&[("arvalid", 1), ("araddr", address), ("arlen", 3)]).unwrap();
        rig.drain()[0].0 - asked - LATENCY
    });
    assert_eq!(waits, [12, 0, 12, 12 + 12]);
}

#[test]
fn gddr6_has_the_banks_of_both_its_halves() {
    let mut rig = Rig::of(Config::tu102(), true);
    // Rows 0 and 33 share a bank, and row 17 does not.
    let waits = [0, 0x700, 17 * 0x800, 33 * 0x800].map(|address| {
        let asked = rig.clock;
        rig.clock(&[("arvalid", 1), ("araddr", address), ("arlen", 3)]).unwrap();
        rig.drain()[0].0 - asked
    });
    assert_eq!(waits.map(|wait| wait - waits[1]), [24, 0, 24, 24 + 24]);
}

#[test]
fn a_saved_state_that_names_no_kind_is_of_gddr3() {
    let opens_without_its_kind = |config| {
        let mut saved = serde_json::to_value(Rig::of(config, true).dram.save()).unwrap();
        saved["timing"]["controller"].as_object_mut().unwrap().remove("kind").unwrap();
        serde_json::from_value::<DramState>(saved).is_ok()
    };
    assert_eq!([Config::g80(), Config::gf100()].map(opens_without_its_kind), [true, false]);
}

#[test]
fn a_saved_state_goes_on_as_the_first_did() {
    let mut rig = Rig::with_timing(true);
    for pins in [&write(1)[..], &READ, &[("arvalid", 1), ("araddr", 0x9000)]] {
        rig.clock(pins).unwrap();
    }
    let mut copy = Rig { clock: rig.clock, ..Rig::with_timing(true) };
    let saved = serde_json::to_string(&rig.dram.save()).unwrap();
    copy.dram.restore(serde_json::from_str(&saved).unwrap());
    let beats = rig.drain();
    assert_eq!((beats.len(), copy.drain()), (2, beats));
}

#[test]
fn reads_and_writes_pass_each_other_both_ways() {
    let mut rig = Rig::new();
    for pins in [&write(1)[..], &READ, &READ, &write(2)] {
        rig.clock(pins).unwrap();
    }
    // In the order of their issue, both reads would give 1.
    assert_eq!(rig.drain().iter().map(|beat| beat.1).collect::<Vec<_>>(), [0, 2]);
}

#[test]
fn a_broken_rule_is_named() {
    let cases: [(&[(&str, u64)], &str); 5] = [
        (&[("arvalid", 1), ("araddr", 8)], "whole beats"),
        (&[("arvalid", 1), ("arsize", 2)], "whole beats"),
        (&[("awvalid", 1), ("awburst", 2)], "rising addresses"),
        (&[("arvalid", 1), ("araddr", 0xff0), ("arlen", 1)], "4 KB"),
        (&[("awvalid", 1), ("wvalid", 1), ("wlast", 0)], "`wlast`"),
    ];
    for (pins, rule) in cases {
        let message = Rig::new().clock(pins).unwrap_err().to_string();
        assert!(message.starts_with("on `axi`") && message.contains(rule), "{message}");
    }
}

#[test]
fn a_stalled_offer_must_hold_still() {
    for restless in [[("arvalid", 0), ("araddr", 0)], [("arvalid", 1), ("araddr", 16)]] {
        let mut rig = Rig::new();
        rig.dram.stall(1);
        let stalled =
            (0..100).any(|_| rig.clock(&READ).is_ok() && !rig.bench.peek::<bool>("axi.arready"));
        assert!(stalled);
        assert!(rig.clock(&restless).unwrap_err().to_string().contains("`ar` changed"));
    }
}
