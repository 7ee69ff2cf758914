//! The heap of `malloc` and `new` in kernels, which heap.ptx manages.
//!
//! | Part | Holds |
//! |---|---|
//! | rover | the cell at which the next search starts |
//! | map | a bit for each cell, set while that is in use |
//! | cells | the blocks. The first cell of each has the number of the one past its end, and its own inverted |

use tesla_compiler::Feature;
use tesla_isa::Config;
use tesla_sim::driver::Memory;

use super::protocol::Status;
use super::{Error, fill};

/// The functions that use the heap.
pub const LIBRARY: &str = include_str!("heap.ptx");
/// Their names, as a program's PTX has them.
pub const FUNCTIONS: [&str; 8] =
    ["malloc", "free", "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"];
/// The library's variable that says where the heap is.
pub const DESCRIPTOR: &str = "__tesla_heap";

const CELL_BYTES: u64 = 16;
/// CUDA's default.
const DEFAULT_BYTES: u64 = 8 << 20;

/// A program's heap. It takes no memory until a kernel that uses it is launched.
pub struct Heap {
    /// Its size, if the chip has one.
    bytes: Option<u64>,
    address: Option<u32>,
}

impl Heap {
    pub fn new(config: &Config) -> Self {
        Self { bytes: Feature::has_software(config).then_some(DEFAULT_BYTES), address: None }
    }

    /// Whether this PTX is to be linked with [`LIBRARY`].
    pub fn is_used_by(&self, ptx: &str) -> bool {
        let mut words = ptx.split(|it: char| !it.is_alphanumeric() && it != '_');
        self.bytes.is_some() && words.any(|it| FUNCTIONS.contains(&it))
    }

    pub fn is_placed(&self) -> bool {
        self.address.is_some()
    }

    /// `cudaLimitMallocHeapSize`, after setting it if there is a value. That must come before its first use.
    pub fn limit(&mut self, memory: &Memory, value: Option<u64>) -> Result<u64, Status> {
        let is_placed = self.is_placed();
        let bytes = self.bytes.as_mut().ok_or(Status::UnsupportedLimit)?;
        match value {
            Some(_) if is_placed => return Err(Status::InvalidValue),
            Some(value) if value > memory.free_bytes() => return Err(Status::MemoryAllocation),
            Some(value) => *bytes = value,
            None => {}
        }
        Ok(*bytes)
    }

    /// Finds it a place if it has none, and describes it in the variable at `descriptor`.
    pub fn open(&mut self, memory: &mut Memory, descriptor: u32) -> Result<(), Error> {
        let count = self.bytes.unwrap_or(0) / CELL_BYTES;
        let cells = CELL_BYTES + count.div_ceil(8).next_multiple_of(CELL_BYTES);
        let rover = match self.address {
            Some(address) => address,
            None => {
                let address = memory.allocate(cells + count * CELL_BYTES).map_err(Error::Heap)?;
                fill(memory, address, 0, cells);
                // To the sanitizer, only what `malloc` hands out is allocated.
                memory.shadow_mut().into_iter().for_each(|it| it.forget(address));
                *self.address.insert(address)
            }
        };
        let words = [rover, rover + CELL_BYTES as u32, rover + cells as u32, count as u32];
        memory.store(descriptor, words.map(u32::to_le_bytes).as_flattened());
        Ok(())
    }

    /// Frees it with all its blocks. Its size stays.
    pub fn free(&mut self, memory: &mut Memory) {
        if let Some(address) = self.address.take() {
            memory.free(address).expect("the heap is an allocation");
        }
    }
}
