//! Names, clocks and errors.

use tesla_hw::prelude::*;
use tesla_sim::engine::{Bench, Clock, Engine, EngineError, EngineKind, Schedule};

const IN_PROCESS: [EngineKind; 2] = [EngineKind::RustHdl, EngineKind::Fast];

/// Two registers in different domains, each of which loads the other.
#[derive(LogicBlock, Part)]
struct Swap {
    pub core_clk: Signal<In, bool>,
    pub mem_clk: Signal<In, bool>,
    pub rst_n: Signal<In, bool>,
    left: Reg<Core, Bits<4>>,
    right: Reg<Memory, Bits<4>>,
}

impl Logic for Swap {
    #[hdl_gen]
    fn update(&mut self) {
        self.left.clock.next.level = self.core_clk.val();
        self.left.clock.next.reset = !self.rst_n.val();
        self.right.clock.next.level = self.mem_clk.val();
        self.right.clock.next.reset = !self.rst_n.val();
        self.left.d.next = self.right.q.val();
        self.right.d.next = self.left.q.val();
    }
}

fn swap() -> Swap {
    Swap { left: Reg::reset_to(1.into()), right: Reg::reset_to(2.into()), ..Swap::default() }
}

#[derive(LogicBlock, Part)]
struct Ring {
    pub out: Signal<Out, bool>,
}

impl Logic for Ring {
    #[hdl_gen]
    fn update(&mut self) {
        self.out.next = !self.out.val();
    }
}

#[derive(LogicBlock, Part)]
struct Gated {
    pub clock: Signal<In, Clk<Core>>,
    pub run: Signal<In, bool>,
    toggle: Reg<Core, bool>,
}

impl Logic for Gated {
    #[hdl_gen]
    fn update(&mut self) {
        self.toggle.clock.next = self.clock.val();
        self.toggle.clock.next.level = self.clock.val().level && self.run.val();
        self.toggle.set(!self.toggle.q());
    }
}

#[test]
fn a_gated_clock_is_refused() {
    for kind in IN_PROCESS {
        let result = Engine::new(kind, Box::new(Gated::default())).and_then(|e| e.settle());
        assert!(matches!(result, Err(EngineError::MiswiredClock(cell)) if cell.contains("toggle")));
    }
}

#[test]
fn coincident_edges_are_simultaneous() {
    for kind in IN_PROCESS {
        let mut bench = Bench::on(kind, swap());
        let both = |bench: &Bench| (bench.peek_u64("left.q"), bench.peek_u64("right.q"));
        assert_eq!(both(&bench), (1, 2));
        bench.step();
        assert_eq!(both(&bench), (2, 1));
        bench.step_domains(&["mem"]);
        assert_eq!(both(&bench), (2, 2));
    }
}

#[test]
fn fields_and_items_have_names() {
    for kind in IN_PROCESS {
        let mut bench = Bench::on(kind, Delay::<Core, Array<Bits<40>, 3>>::new(2));
        bench.poke("d.valid", true);
        bench.poke_u64("d.data[1]", 0xab_1234_5678);
        bench.poke_u64("d.data[2]", 7);
        bench.step();
        assert_eq!(bench.peek_u64("data[0].q[1]"), 0xab_1234_5678);
        assert!(!bench.peek::<bool>("q.valid"));
        bench.step();
        assert_eq!(bench.peek::<Maybe<Array<Bits<40>, 3>>>("q").data[2], 7);
    }
}

#[test]
fn a_queue_keeps_its_order() {
    for kind in IN_PROCESS {
        let mut bench = Bench::on(kind, Fifo::<Shader, Word>::new(4));
        bench.poke("push.valid", true);
        for value in 10..20 {
            bench.poke_u64("push.data", value);
            bench.step();
        }
        bench.poke("push.valid", false);
        bench.poke("pop.ready", true);
        for value in 10..15 {
            assert_eq!((bench.peek("pop.valid"), bench.peek_u64("pop.data")), (true, value));
            bench.step();
        }
        assert!(!bench.peek::<bool>("pop.valid"));
    }
}

#[test]
fn wrong_names_are_explained() {
    let bench = Bench::new(Fifo::<Shader, Word>::new(4));
    let message = bench.signal("pop.vaild").unwrap_err().to_string();
    assert!(message.contains("`pop.vaild`; did you mean `pop.valid`"), "{message}");
    for name in ["", "pop", "pop[0]", "pop.valid.x", "level[", "depth", "clock[9]"] {
        assert!(matches!(bench.signal(name), Err(EngineError::NoSuchSignal { .. })), "{name}");
    }
    for name in ["pop.valid", "clock", "clock.level", "written.d"] {
        assert_eq!(bench.input(name), Err(EngineError::NotAnInput(name.into())));
    }
}

#[test]
fn a_loop_is_an_error() {
    for kind in IN_PROCESS {
        let result = Engine::new(kind, Box::new(Ring::default())).and_then(|e| e.settle());
        let message = result.unwrap_err().to_string();
        assert!(message.contains("loop"), "{message}");
    }
}

#[test]
fn a_schedule_merges_its_clocks() {
    let bench = Bench::new(swap());
    let (core, mem) = (bench.domain("core").unwrap(), bench.domain("mem").unwrap());
    let clocks = [Clock::new("core", 4, 0), Clock::new("mem", 6, 2)];
    let mut schedule = Schedule::new(&bench, &clocks).unwrap();
    let ticks = [(); 4].map(|()| schedule.advance()).map(|tick| (tick.time, tick.domains));
    assert_eq!(ticks, [(4, core), (8, core | mem), (12, core), (14, mem)]);
    assert_eq!(Clock::mhz("shader", 1350).period, 741);
    for bad in [Clock::new("core", 0, 0), Clock::mhz("core", 0), Clock::new("shader", 4, 0)] {
        assert!(Schedule::new(&bench, &[bad]).is_err());
    }
}

#[test]
fn scrambling_reaches_every_bit_of_state_but_no_rom() {
    let mut ram = Bench::on(EngineKind::Fast, Ram::<Core, Bits<21>, 3>::default());
    let mut rom = Bench::on(EngineKind::Fast, Rom::<Core, Bits<8>, 2>::new(|i| (i + 5).to_bits()));
    let read = |bench: &mut Bench, address| {
        bench.poke("read", true);
        bench.poke_u64("read_address", address);
        bench.step();
        bench.peek_u64("read_data")
    };
    let mut seen = [0; 9];
    for seed in 0..20 {
        ram.scramble(seed).unwrap();
        seen[8] |= ram.peek_u64("read_data");
        (0..8).for_each(|address| seen[address] |= read(&mut ram, address as u64));
        rom.scramble(seed).unwrap();
        assert_eq!(read(&mut rom, seed % 4), seed % 4 + 5);
    }
    assert_eq!(seen, [(1 << 21) - 1; 9]);

    let woken = |seed| {
        let mut engine = Engine::new(EngineKind::Fast, Box::new(swap())).unwrap();
        engine.scramble(seed).unwrap();
        ["left.q", "right.q"].map(|name| engine.get_u64(engine.signal(name).unwrap()))
    };
    assert_eq!(woken(1), woken(1));
    assert!((2..6).any(|seed| woken(seed) != woken(1)));
    let mut other = Engine::new(EngineKind::RustHdl, Box::new(swap())).unwrap();
    assert!(matches!(other.scramble(1), Err(EngineError::OnlyFast(_))));
}

#[test]
fn a_state_is_that_of_one_design() {
    let mut bench = Bench::on(EngineKind::Fast, swap());
    bench.step();
    let mut state = serde_json::to_value(bench.save().unwrap()).unwrap();
    assert_eq!(state["limbs"], serde_json::json!([2, 1]));
    state["limbs"] = serde_json::json!([0x17, 9]);
    let state = serde_json::from_value(state).unwrap();
    bench.restore(&state).unwrap();
    assert_eq!([bench.peek_u64("left.q"), bench.peek_u64("right.q")], [7, 9]);

    let mut other = Bench::on(EngineKind::Fast, Swap { left: Reg::reset_to(3.into()), ..swap() });
    assert_eq!(other.restore(&state), Err(EngineError::AnotherDesign));
}
