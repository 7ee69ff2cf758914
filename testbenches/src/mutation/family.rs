//! The chips whose blocks are scored.

use tesla_isa::Config;

/// A generation of chips, for which a small one stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    /// G80 and GT200.
    Tesla,
    /// GF100.
    Fermi,
    /// TU102.
    Turing,
}

impl Family {
    /// All of them, the oldest first.
    pub const ALL: [Self; 3] = [Self::Tesla, Self::Fermi, Self::Turing];

    /// Its name after `--chip`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tesla => "tesla",
            Self::Fermi => "fermi",
            Self::Turing => "turing",
        }
    }

    /// The chip that has all its blocks: `mini`, `mini-fermi` with two GPCs, or `mini-turing`.
    pub fn chip(self) -> Config {
        match self {
            Self::Tesla => Config::mini(),
            Self::Fermi => {
                let mut chip = Config::mini_fermi();
                chip.gpcs = 2;
                chip
            }
            Self::Turing => Config::mini_turing(),
        }
    }

    /// The chip that the properties have to be told to test. They pick Tesla's blocks by themselves.
    pub fn imposed(self) -> Option<Config> {
        (self != Self::Tesla).then(|| self.chip())
    }
}

impl std::str::FromStr for Family {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let named = Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name));
        named.ok_or("the chips are tesla, fermi and turing")
    }
}
