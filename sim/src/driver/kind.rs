//! The choice of what runs a device's kernels.

use std::fmt;
use std::str::FromStr;

use tesla_engine::EngineKind;

/// What runs a device's kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceKind {
    /// The hardware, on one of the RTL engines.
    Rtl(EngineKind),
    /// The instruction-level model, which knows nothing of time.
    Model,
    /// A board on a serial port. Only [`Device::on_port`](super::Device::on_port) makes one.
    Board,
}

impl DeviceKind {
    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rtl(engine) => engine.name(),
            Self::Model => "model",
            Self::Board => "board",
        }
    }
}

impl Default for DeviceKind {
    fn default() -> Self {
        Self::Rtl(EngineKind::Fast)
    }
}

impl From<EngineKind> for DeviceKind {
    fn from(engine: EngineKind) -> Self {
        Self::Rtl(engine)
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for DeviceKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut kinds = EngineKind::ALL.map(Self::Rtl).into_iter().chain([Self::Model]);
        kinds.find(|kind| kind.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            format!("`{name}` is no engine: choose fast, rust-hdl, verilator or model")
        })
    }
}
