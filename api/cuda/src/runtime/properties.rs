//! What `cudaGetDeviceProperties` says about a GPU.

use tesla_isa::texture::{MAX_EXTENT, MAX_PITCH, MAX_TEXELS, PITCH_UNIT};
use tesla_isa::{CONSTANT_BANK_BYTES, Config, WARP_SIZE};
use tesla_sim::driver::{Launch, Memory};

/// Bits of a partition's DRAM bus, which moves data on both edges of the memory clock.
const PARTITION_BITS: usize = 64;

pub fn name(config: &Config) -> String {
    let mut presets = Config::PRESETS.iter();
    let preset = presets.find(|name| Config::preset(name).as_ref() == Some(config));
    format!("tesla-rtl {}", preset.unwrap_or(&"custom"))
}

/// The peak rate of device memory.
pub fn bytes_per_microsecond(config: &Config) -> u64 {
    (config.partitions * PARTITION_BITS / 8 * 2 * config.mem_mhz) as u64
}

/// A field of `cudaDeviceProp`. Those that are not named here tell of what Tesla lacks, and are 0.
pub fn field(config: &Config, name: &str) -> u64 {
    let side = |sides: [u32; 3]| {
        let axis = ["[0]", "[1]", "[2]"].iter().position(|it| name.ends_with(it));
        axis.map_or(0, |axis| sides[axis] as usize)
    };
    (match name.split('[').next().unwrap_or(name) {
        "major" => 1,
        "minor" => config.capability() as usize,
        "multiProcessorCount" => config.sms(),
        "warpSize" => WARP_SIZE,
        "clockRate" => config.shader_mhz * 1000,
        "memoryClockRate" => config.mem_mhz * 1000,
        "memoryBusWidth" => config.partitions * PARTITION_BITS,
        "maxThreadsPerBlock" => config.block_threads.min(config.warps * WARP_SIZE),
        "maxThreadsDim" => side(Launch::largest_block(config)),
        "maxGridSize" => side(Launch::LARGEST_GRID),
        "maxThreadsPerMultiProcessor" => config.warps * WARP_SIZE,
        "maxBlocksPerMultiProcessor" => config.blocks,
        "regsPerBlock" | "regsPerMultiprocessor" => config.registers,
        "sharedMemPerBlock" | "sharedMemPerBlockOptin" | "sharedMemPerMultiprocessor" => {
            config.shared_bytes
        }
        "totalConstMem" => CONSTANT_BANK_BYTES as usize,
        "memPitch" => i32::MAX as usize,
        "textureAlignment" | "surfaceAlignment" => Memory::ALIGNMENT as usize,
        "texturePitchAlignment" => PITCH_UNIT as usize,
        "maxTexture1DLinear" if config.textures => MAX_TEXELS as usize,
        "maxTexture1D" | "maxTexture2D" | "maxTexture3D" if config.textures => MAX_EXTENT as usize,
        "maxTexture2DLinear" if config.textures => side([MAX_EXTENT, MAX_EXTENT, MAX_PITCH]),
        // These two are the runtime's doing.
        "canMapHostMemory" | "managedMemory" => 1,
        _ => 0,
    }) as u64
}
