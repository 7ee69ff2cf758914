//! The modules that every RAM is an instance of, so that a macro can take their place.

use super::Prefix;
use crate::netlist::{Memory, Module, Netlist};

/// A kind of RAM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wrapper {
    OneClock,
    TwoClocks,
}

impl Wrapper {
    pub const ALL: [Self; 2] = [Self::OneClock, Self::TwoClocks];

    /// A ROM has none.
    pub fn of(memory: &Memory) -> Option<Self> {
        let is_shared = memory.write.as_ref()?.clock == memory.read_clock;
        Some(if is_shared { Self::OneClock } else { Self::TwoClocks })
    }

    /// Those that a design needs.
    pub fn in_use(netlist: &Netlist) -> impl Iterator<Item = Self> {
        let memories = || netlist.modules().iter().flat_map(|module| &module.memories);
        Self::ALL
            .into_iter()
            .filter(move |&it| memories().any(|memory| Self::of(memory) == Some(it)))
    }

    pub fn name(self, prefix: &Prefix) -> String {
        format!("{}{}", prefix.0, ["ram", "dual_clock_ram"][self as usize])
    }

    /// Its clock pins: the writer's, and the reader's if that has its own.
    pub fn clocks(self) -> &'static [&'static str] {
        [&["clock"][..], &["write_clock", "read_clock"]][self as usize]
    }

    /// What a read of the entry that is being written must give.
    pub fn read_during_write(self) -> &'static str {
        ["The old value", "Anything: it never happens"][self as usize]
    }

    pub fn text(self, prefix: &Prefix) -> String {
        let clocks = self.clocks();
        let pins: String =
            clocks.iter().map(|it| format!("  input  wire {:19}{it},\n", "")).collect();
        include_str!("ram.v.in")
            .replace("@NAME@", &self.name(prefix))
            .replace("@RULE@", &self.read_during_write().to_lowercase())
            .replace("@CLOCKS@\n", &pins)
            .replace("@WRITER@", clocks[0])
            .replace("@READER@", clocks[clocks.len() - 1])
    }
}

/// The bits of one entry.
pub(super) fn entry_width(module: &Module, memory: &Memory) -> usize {
    memory.read_data.iter().map(|&id| module[id].width).sum()
}
