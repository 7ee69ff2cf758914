//! The choice of what runs the fast engine's programs.

use std::fmt;
use std::str::FromStr;

use super::EngineError;
use super::fast::allows_code;

/// The instruction sets for which the fast engine generates code, and its interpreter. All give the
/// same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BackEnd {
    /// For x86-64 with AVX-512 F, BW and VL.
    Avx512,
    /// For x86-64 with AVX2.
    Avx2,
    /// For AArch64.
    Neon,
    /// For any host.
    Interpreter,
}

impl BackEnd {
    /// Every back end, the fastest first.
    pub const ALL: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Interpreter];

    /// The name in `TESLA_BACK_END`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Neon => "neon",
            Self::Interpreter => "interpreter",
        }
    }

    /// Those that this host can run, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|it| it.is_available())
    }

    pub(super) fn is_available(self) -> bool {
        match self {
            Self::Interpreter => true,
            _ if !allows_code() => false,
            #[cfg(all(unix, target_arch = "x86_64"))]
            Self::Avx512 => {
                is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl")
            }
            #[cfg(all(unix, target_arch = "x86_64"))]
            Self::Avx2 => is_x86_feature_detected!("avx2"),
            #[cfg(not(all(unix, target_arch = "x86_64")))]
            Self::Avx512 | Self::Avx2 => false,
            Self::Neon => cfg!(all(unix, target_arch = "aarch64", target_endian = "little")),
        }
    }

    /// The one that the variable `TESLA_BACK_END` names, or else the fastest.
    pub fn chosen() -> Result<Self, EngineError> {
        match std::env::var_os("TESLA_BACK_END").filter(|name| !name.is_empty()) {
            None => Ok(Self::available().next().unwrap_or(Self::Interpreter)),
            Some(name) => (name.to_string_lossy().parse())
                .map_err(|cause| EngineError::BackEnd(format!("TESLA_BACK_END: {cause}"))),
        }
    }

    /// Whether it has vectors of twice the width, masks as bits, and logic with three inputs.
    pub(super) fn is_wide(self) -> bool {
        self == Self::Avx512
    }
}

impl fmt::Display for BackEnd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// Takes only those that this host can run.
impl FromStr for BackEnd {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::available().find(|it| it.name().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let names: Vec<_> = Self::available().map(Self::name).collect();
            format!("`{name}` is no back end that this host can run: it has {}", names.join(", "))
        })
    }
}
