//! The checks of a whole design: a sound one, and a small faulty one for each rule.

use tesla_export::check::{Origin, Report, check};
use tesla_export::netlist::Netlist;
use tesla_export::{Faults, Rule};
use tesla_hw::prelude::*;
use tesla_specimens::block;
use tesla_specimens::dialect::{self, Byte, Crosswise};

fn checked(block: &dyn Part) -> Result<Report, Faults> {
    check(&Netlist::lower(block)?)
}

fn breaks(block: &dyn Part, rule: Rule, message: &str) {
    let faults = checked(block).unwrap_err();
    assert!(faults.0.iter().all(|fault| fault.rule == rule), "{faults}");
    assert!(faults.to_string().contains(message), "{faults}");
}

#[test]
fn sound_designs_pass() {
    dialect::all().iter().for_each(|block| _ = checked(&**block).unwrap());
}

block! {
    Ring { pub y: Signal<Out, Byte>, halves: [Crosswise; 2] }
    #[hdl_gen]
    fn update(&mut self) {
        self.halves[0].x.next = self.halves[1].y.val();
        self.halves[1].x.next = self.halves[0].y.val();
        self.y.next = self.halves[0].y.val().low;
    }
}

block! {
    Rings { rings: [Ring; 3] }
    fn update(&mut self) {}
}

#[test]
fn a_loop_across_blocks_is_reported_once_in_the_block_that_closes_it() {
    breaks(
        &Rings::default(),
        Rule::Loop,
        "halves[0].x.low -> halves[0].y.high -> halves[1].x.high",
    );
    let faults = checked(&Rings::default()).unwrap_err().0;
    assert_eq!(faults.iter().map(|fault| fault.block).collect::<Vec<_>>(), ["Ring"; 2]);
}

/// The ways to get a synchroniser wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Flaw {
    #[default]
    None,
    LogicBefore,
    LogicBetween,
    OneFlop,
    Enable,
    ForeignReset,
    MixedOutput,
    SharedPin,
}

/// Takes a bit and a byte from the core domain to the shader's.
#[derive(LogicBlock, Part)]
#[part(role = if self._unmarked { Role::Module } else { Role::Crossing })]
pub struct Bridge {
    pub core: Signal<In, Clk<Core>>,
    pub shader: Signal<In, Clk<Shader>>,
    pub x: Signal<In, Byte>,
    pub enable: Signal<In, bool>,
    pub y: Signal<Out, bool>,
    pub data: Signal<Out, Byte>,
    flaw: Constant<Flaw>,
    source: Reg<Core, Byte>,
    first: Reg<Shader, bool>,
    second: Reg<Shader, bool>,
    ram: DualClockRam<Core, Shader, Byte, 1>,
    _unmarked: bool,
}

impl Logic for Bridge {
    #[hdl_gen]
    fn update(&mut self) {
        self.source.d.next = self.x.val();
        if self.flaw.val() != Flaw::Enable || self.enable.val() {
            self.first.d.next = self.source.q.val().get_bit(0);
        }
        self.second.d.next = self.first.q.val();
        self.y.next = self.second.q.val();
        self.ram.write_clock.next = self.core.val();
        self.ram.write.next = true;
        self.ram.write_address.next = self.x.val().get_bits::<1>(0);
        self.ram.write_data.next = self.x.val();
        self.ram.read_clock.next = self.shader.val();
        self.ram.read.next = self.enable.val();
        self.ram.read_address.next = self.second.q.val().into();
        self.data.next = self.ram.read_data.val();
        match self.flaw.val() {
            Flaw::LogicBefore => self.first.d.next = self.source.q.val().any(),
            Flaw::LogicBetween => self.second.d.next = self.first.q.val() && self.enable.val(),
            Flaw::OneFlop => self.y.next = self.first.q.val(),
            Flaw::ForeignReset => self.second.clock.next.reset = self.core.val().reset,
            Flaw::MixedOutput => self.y.next = self.second.q.val() && self.source.q.val().any(),
            Flaw::SharedPin => self.ram.write.next = self.enable.val(),
            _ => {}
        }
    }
}

#[test]
fn sound_crossings_are_listed() {
    let report = checked(&Bridge::default()).unwrap();
    let found: Vec<_> =
        report.crossings.iter().map(|c| (&c.name[..], c.from, c.to, c.is_ram)).collect();
    let core = Origin::Domain("core");
    assert_eq!(found, [("first", core, "shader", false), ("ram", core, "shader", true)]);
    assert_eq!((report.size.register_bits, report.size.ram_bits), (10, 16));
}

#[test]
fn unsound_crossings_are_caught() {
    for (flaw, message) in [
        (Flaw::LogicBefore, "`source.q` of `Bridge`, in the core domain; logic can glitch"),
        (Flaw::LogicBetween, "must feed a second"),
        (Flaw::OneFlop, "must feed a second"),
        (Flaw::Enable, "without an enable"),
        (Flaw::ForeignReset, "`second` is in the shader domain, but depends on `core.reset`"),
        (Flaw::MixedOutput, "`y` mixes the core and shader domains"),
        (Flaw::SharedPin, "`enable` is a pin that reaches the core and shader domains"),
    ] {
        breaks(&Bridge { flaw: Constant::new(flaw), ..Bridge::default() }, Rule::Crossing, message);
    }
    let unmarked = Bridge { _unmarked: true, ..Bridge::default() };
    breaks(&unmarked, Rule::Crossing, "core domain; domains may meet only inside");
    breaks(&unmarked, Rule::Crossing, "`ram` is a RAM with two clocks");
}

#[derive(LogicBlock, Part)]
#[part(role = if self._inline { Role::Inline } else { Role::Module })]
struct Relay {
    pub x: Signal<In, bool>,
    pub y: Signal<Out, bool>,
    _inline: bool,
}

impl Logic for Relay {
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.x.val();
    }
}

block! {
    Clocked {
        pub core_clk: Signal<In, bool>,
        pub shader_clk: Signal<In, bool>,
        source: usize,
        core: Signal<Local, Clk<Core>>,
        relays: [Relay; 2],
        held: Reg<Core, bool>,
    }
    #[hdl_gen]
    fn update(&mut self) {
        self.relays[0].x.next = self.core_clk.val();
        self.relays[1].x.next = self.core_clk.val();
        self.core.next.reset = false;
        match self.source {
            0 => self.core.next.level = self.core_clk.val(),
            1 => self.core.next.level = self.shader_clk.val(),
            2 => self.core.next.level = self.core_clk.val() && self.held.q(),
            3 => self.core.next.level = self.relays[0].y.val(),
            _ => self.core.next.level = self.relays[1].y.val(),
        }
    }
}

#[test]
fn a_clock_comes_straight_from_its_own_pin() {
    let clocked = |source| Clocked {
        source,
        relays: [false, true].map(|_inline| Relay { _inline, ..Relay::default() }),
        ..Clocked::default()
    };
    checked(&clocked(0)).unwrap();
    breaks(&clocked(1), Rule::Clock, "`held` takes its core clock from `shader_clk`");
    breaks(&clocked(2), Rule::Clock, "clocked by logic");
    breaks(&clocked(3), Rule::Clock, "from `relays[0]`, a sub-block's output");
    breaks(&clocked(4), Rule::Clock, "from `relays[1].y`, a sub-block's output");
}

block! {
    Deep { pub clock: Signal<In, Clk<Core>>, step: Crosswise, held: Reg<Core, Byte> }
    #[hdl_gen]
    fn update(&mut self) {
        let sum = self.held.q() + 3;
        self.step.x.next.high = sum;
        self.step.x.next.low = self.held.q();
        self.held.set(self.step.y.val().low ^ self.step.y.val().high);
    }
}

#[test]
fn the_deepest_path_is_named() {
    let depths = checked(&Deep::default()).unwrap().depths;
    let [depth] = &depths[..] else { panic!("{depths:?}") };
    let path: Vec<_> = depth.path.iter().map(|(name, level)| (&name[..], *level)).collect();
    assert_eq!(path, [("held.q", 0), ("sum", 8), ("step.y.low", 16), ("held.d", 17), ("held", 17)]);
    assert_eq!((depth.domain, depth.levels), (Some("core"), 17));
}
