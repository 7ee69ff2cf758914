//! What `cudaGetDeviceProperties` says about a GPU.

use tesla_compiler::MAX_LAYERS;
use tesla_isa::config::Dram;
use tesla_isa::pipes::Pipe;
use tesla_isa::texture::{MAX_EXTENT, MAX_PITCH, MAX_TEXELS, PITCH_UNIT};
use tesla_isa::{CONSTANT_BANK_BYTES, Config, Unit, WARP_SIZE};
use tesla_sim::driver::{Launch, Memory};

/// The pins of a partition's DRAM, and the clock, in MHz, on both edges of which they move data.
fn channel(config: &Config) -> (usize, usize) {
    match config.dram {
        Dram::Gddr3 => (64, config.mem_mhz),
        Dram::Gddr5 | Dram::Gddr6 => (32, 2 * config.mem_mhz),
    }
}

pub fn name(config: &Config) -> String {
    let mut presets = Config::PRESETS.iter();
    let preset = presets.find(|name| Config::preset(name).as_ref() == Some(config));
    format!("tesla-rtl {}", preset.unwrap_or(&"custom"))
}

/// The peak rate of device memory.
pub fn bytes_per_microsecond(config: &Config) -> u64 {
    let (pins, megahertz) = channel(config);
    (config.partitions * pins / 8 * 2 * megahertz) as u64
}

/// Whether kernels say how much shared memory they want, as they do since compute capability 7.0.
pub fn has_carve_out(config: &Config) -> bool {
    config.capability() >= 70
}

/// The most shared memory for a block whose kernel has not asked for more.
pub fn shared_bytes_unasked(config: &Config) -> usize {
    config.shared_bytes.min(if has_carve_out(config) { 48 << 10 } else { usize::MAX })
}

/// A field of `cudaDeviceProp`. Those that are not named here tell of what the chip lacks, and are 0.
pub fn field(config: &Config, name: &str) -> u64 {
    let side = |sides: [u32; 3]| {
        let axis = ["[0]", "[1]", "[2]"].iter().position(|it| name.ends_with(it));
        axis.map_or(0, |axis| sides[axis] as usize)
    };
    let has_surfaces = config.textures && config.capability() >= 20;
    (match name.split('[').next().unwrap_or(name) {
        "major" => config.capability() as usize / 10,
        "minor" => config.capability() as usize % 10,
        "multiProcessorCount" => config.sms(),
        "warpSize" => WARP_SIZE,
        "clockRate" => config.shader_mhz * 1000,
        "memoryClockRate" => channel(config).1 * 1000,
        "memoryBusWidth" => config.partitions * channel(config).0,
        "l2CacheSize" => config.partitions * config.l2_bytes,
        "globalL1CacheSupported" | "localL1CacheSupported" => (config.l1_bytes > 0).into(),
        "concurrentKernels" => (config.kernels > 1).into(),
        "maxThreadsPerBlock" => config.block_threads.min(config.warps * WARP_SIZE),
        "maxThreadsDim" => side(Launch::largest_block(config)),
        "maxGridSize" => side(Launch::largest_grid(config)),
        "maxThreadsPerMultiProcessor" => config.warps * WARP_SIZE,
        "maxBlocksPerMultiProcessor" => config.blocks,
        "regsPerBlock" | "regsPerMultiprocessor" => config.registers,
        "sharedMemPerBlock" => shared_bytes_unasked(config),
        "sharedMemPerBlockOptin" | "sharedMemPerMultiprocessor" => config.shared_bytes,
        "singleToDoublePrecisionPerfRatio" => {
            let lanes = |unit| Pipe::of(unit).lanes_per_sm(config);
            lanes(Unit::Sp).checked_div(lanes(Unit::Fp64)).unwrap_or(0)
        }
        "totalConstMem" => CONSTANT_BANK_BYTES as usize,
        "memPitch" => i32::MAX as usize,
        "textureAlignment" | "surfaceAlignment" => Memory::ALIGNMENT as usize,
        "texturePitchAlignment" => PITCH_UNIT as usize,
        "maxTexture1DLinear" if config.textures => MAX_TEXELS as usize,
        "maxTexture1D" | "maxTexture2D" | "maxTexture3D" if config.textures => MAX_EXTENT as usize,
        "maxTexture2DLinear" if config.textures => side([MAX_EXTENT, MAX_EXTENT, MAX_PITCH]),
        "maxTexture1DLayered" | "maxSurface1DLayered" if has_surfaces => {
            side([MAX_EXTENT, MAX_LAYERS, 0])
        }
        "maxTexture2DLayered" | "maxSurface2DLayered" if has_surfaces => {
            side([MAX_EXTENT, MAX_EXTENT, MAX_LAYERS])
        }
        "maxSurface1D" | "maxSurface2D" | "maxSurface3D" if has_surfaces => MAX_EXTENT as usize,
        // These two are the runtime's doing.
        "canMapHostMemory" | "managedMemory" => 1,
        _ => 0,
    }) as u64
}
