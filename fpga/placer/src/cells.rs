//! What each kind of cell does with its pins, and in how many nanoseconds.

use crate::device::Role;
use crate::packed::{Cell, Kind};

/// Whether an input has a wire of its own from its neighbour, which takes no time.
pub fn is_dedicated(cell: &Cell, pin: &str) -> bool {
    match cell.kind {
        Kind::Movable(Role::Lut) => pin == "FCI" || pin == "WD" || pin.starts_with("WAD"),
        Kind::Movable(Role::FlipFlop) => pin == "DI",
        _ => false,
    }
}

/// When an output that comes from a register has its value.
pub fn launch(cell: &Cell) -> f32 {
    match cell.kind {
        Kind::Movable(Role::FlipFlop) => 0.525,
        Kind::Movable(Role::Ram) => 5.83,
        _ => 0.0,
    }
}

/// For an input that goes to a register, its clock's pin and its set-up time.
pub fn capture(cell: &Cell, pin: &str) -> Option<(&'static str, f32)> {
    let Kind::Movable(role) = cell.kind else { return None };
    match (role, pin) {
        (Role::FlipFlop, "DI" | "M" | "CE") => Some(("CLK", 0.0)),
        (Role::FlipFlop, "LSR") => Some(("CLK", 0.424)),
        (Role::Lut, "WRE") => Some(("WCK", 0.392)),
        (Role::Lut, "WD" | "WAD0" | "WAD1" | "WAD2" | "WAD3") => Some(("WCK", 0.0)),
        (Role::Ram, "CLKA" | "CLKB") => None,
        (Role::Ram, _) if bus(pin).ends_with('A') => Some(("CLKA", 0.25)),
        (Role::Ram, _) => Some(("CLKB", 0.25)),
        _ => None,
    }
}

/// The delay from an input to an output, if there is only logic between them.
pub fn through(cell: &Cell, from: &str, to: &str) -> Option<f32> {
    let Kind::Movable(role) = cell.kind else { return None };
    match (role, from, to) {
        (Role::Lut, "A" | "B" | "C" | "D", "F") => Some(0.236),
        (Role::Lut, "A" | "B" | "C" | "D", "FCO") => Some(0.447),
        (Role::Lut, "FCI", "F") => Some(0.443),
        (Role::Lut, "FCI", "FCO") => Some(0.036),
        (Role::WritePort, ..) => (from.ends_with('0') == to.starts_with("WAD")).then_some(0.0),
        (Role::Multiplier, ..) => {
            (matches!(bus(from), "A" | "B") && bus(to) == "P").then_some(3.93)
        }
        _ => None,
    }
}

fn bus(pin: &str) -> &str {
    pin.trim_end_matches(|it: char| it.is_ascii_digit())
}
