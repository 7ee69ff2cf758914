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
}

impl Frame {
    /// Frames on the stack are aligned for the widest access.
    pub const ALIGN: u32 = 16;
    pub const FIXED: Self = Self { base: Operand::ZERO, bytes: 0 };
    pub const ON_STACK: Self = Self { base: Operand::Frame, bytes: 0 };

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
