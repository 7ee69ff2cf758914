//! Hands out a thread's local memory.

use tesla_isa::config::MAX_LOCAL_BYTES;

use super::error::Cause;
use super::ir::Operand;

/// The fixed part of local memory, or the frame of one recursive function.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// What offsets count from.
    pub base: Operand,
    pub bytes: u32,
    pub spills: Spills,
}

/// The bytes that the instructions which spill registers move, counting each instruction once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spills {
    /// To local memory.
    pub stored: u32,
    /// And back.
    pub loaded: u32,
}

impl std::ops::Add for Spills {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { stored: self.stored + other.stored, loaded: self.loaded + other.loaded }
    }
}

impl Frame {
    /// Frames on the stack are aligned for the widest access.
    pub const ALIGN: u32 = 16;
    pub const FIXED: Self =
        Self { base: Operand::ZERO, bytes: 0, spills: Spills { stored: 0, loaded: 0 } };
    pub const ON_STACK: Self = Self { base: Operand::Frame, ..Self::FIXED };

    /// The offset of `bytes` new bytes.
    pub fn reserve(&mut self, bytes: u32, align: u32) -> Result<u32, Cause> {
        let offset = self.bytes.next_multiple_of(align);
        self.bytes = offset.saturating_add(bytes);
        if self.bytes as usize > MAX_LOCAL_BYTES {
            return Err(Cause::Limit(format!(
                "a thread's arrays and spilled registers need more than its {MAX_LOCAL_BYTES} bytes \
                 of local memory"
            )));
        }
        Ok(offset)
    }
}
