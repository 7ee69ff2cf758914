//! The chips that have a name.

use super::{Config, Dram, Policy, Replacement, WritePolicy};

impl Config {
    /// The names of the presets, the default first.
    pub const PRESETS: &[&str] = &[
        "g80",
        "g80-ultra",
        "gt200",
        "tesla-c1060",
        "gf100",
        "tu102",
        "mini",
        "mini-fermi",
        "mini-turing",
        "fpga",
    ];

    /// The preset of this name, in either letter case.
    pub fn preset(name: &str) -> Option<Self> {
        match &*name.to_ascii_lowercase() {
            "g80" => Some(Self::g80()),
            "g80-ultra" => Some(Self::g80_ultra()),
            "gt200" => Some(Self::gt200()),
            "tesla-c1060" => Some(Self::tesla_c1060()),
            "gf100" => Some(Self::gf100()),
            "tu102" => Some(Self::tu102()),
            "mini-fermi" => Some(Self::mini_fermi()),
            "mini-turing" => Some(Self::mini_turing()),
            "mini" => Some(Self::mini()),
            "fpga" => Some(Self::fpga()),
            _ => None,
        }
    }

    /// The GeForce 8800 GTX.
    pub fn g80() -> Self {
        Self {
            gpcs: 1,
            tpcs: 8,
            sms_per_tpc: 2,
            partitions: 6,
            single_port: false,
            core_mhz: 575,
            shader_mhz: 1350,
            mem_mhz: 900,
            memory_mb: 768,
            dram_latency: 76,
            dram_timing: true,
            dram: Dram::Gddr3,
            partition_reads: 64,
            crossbar_queue: 8,
            rop_delay: 119,
            atomic_sectors: 16,
            kernels: 1,
            l1_bytes: 0,
            l1_ways: 4,
            l1_line: 128,
            l1_shared_bytes: 0,
            l1_write_policy: WritePolicy::Evict,
            l1_replacement: Replacement::Fifo,
            l1_delay: 0,
            l2_bytes: 0,
            l2_ways: 8,
            l2_line: 128,
            l2_write_policy: WritePolicy::Back,
            l2_replacement: Replacement::Fifo,
            l2_delay: 0,
            constant_l2_bytes: 8192,
            constant_l2_ways: 4,
            constant_l2_line: 256,
            constant_l2_delay: 25,
            constant_l2_replacement: Replacement::Fifo,
            constant_l3_bytes: 4096,
            constant_l3_ways: 8,
            constant_l3_line: 256,
            constant_l3_delay: 43,
            constant_l3_replacement: Replacement::Fifo,
            texture_l2_bytes: 32768,
            texture_l2_ways: 8,
            texture_l2_line: 256,
            texture_l2_delay: 30,
            texture_l2_replacement: Replacement::Fifo,
            paging: true,
            tlb_entries: 16,
            tlb_l2_entries: 8,
            tlb_l2_ways: 8,
            tlb_l2_delay: 0,
            tlb_miss_delay: 43,
            cores_per_sm: 1,
            lanes: 8,
            sub_cores: false,
            instruction_buffer: 6,
            sfus: 2,
            load_store_lanes: 8,
            fp64_lanes: 1,
            block_threads: 512,
            warps: 24,
            blocks: 8,
            scheduler: Policy::RoundRobin,
            scoreboard_entries: 6,
            stack_depth: 64,
            path_turn: 1024,
            registers: 8192,
            register_unit: 256,
            register_banks: 8,
            shared_bytes: 16384,
            shared_banks: 16,
            shared_delay: 14,
            load_sectors: 64,
            instruction_cache_bytes: 4096,
            instruction_cache_ways: 4,
            instruction_cache_line: 256,
            constant_cache_bytes: 2048,
            constant_cache_ways: 4,
            constant_cache_line: 64,
            global_atomics: false,
            wide_atomics: false,
            shared_atomics: false,
            votes: false,
            segment_coalescing: false,
            fp64: false,
            ballot: false,
            ieee_floats: false,
            full_multiplier: false,
            generic_addresses: false,
            float_atomics: false,
            wide_shared_atomics: false,
            named_barriers: false,
            grid_depth: false,
            warp_coalescing: false,
            shuffles: false,
            halves: false,
            double_atomics: false,
            dot_products: false,
            independent_threads: false,
            warp_match: false,
            tensor_cores: false,
            matrix_loads: false,
            bit_instructions: false,
            rt_core: false,
            ray_slots: 128,
            textures: true,
            texture_address_units: 4,
            texture_filter_units: 8,
            texture_cache_sets: 8,
            texture_cache_ways: 20,
            texture_delay: 93,
            graphics: true,
        }
    }

    /// The GeForce 8800 Ultra: the same chip, with faster clocks.
    pub fn g80_ultra() -> Self {
        Self { core_mhz: 612, shader_mhz: 1500, mem_mhz: 1080, ..Self::g80() }
    }

    /// The GeForce GTX 280.
    pub fn gt200() -> Self {
        Self {
            tpcs: 10,
            sms_per_tpc: 3,
            partitions: 8,
            core_mhz: 602,
            shader_mhz: 1296,
            mem_mhz: 1107,
            memory_mb: 1024,
            crossbar_queue: 32,
            rop_delay: 127,
            warps: 32,
            registers: 16384,
            register_unit: 512,
            shared_delay: 16,
            texture_address_units: 8,
            ..Self::g80().with_capability(13)
        }
    }

    /// The Tesla C1060: the same chip as a compute board, with more and slower memory.
    pub fn tesla_c1060() -> Self {
        Self { mem_mhz: 800, memory_mb: 4096, graphics: false, ..Self::gt200() }
    }

    /// The GeForce GTX 480: 15 of the chip's 16 SMs. Each has a texture unit of its own, and so is a
    /// TPC here. Each 32-bit channel of its DRAM is a partition, with a slice of the L2.
    pub fn gf100() -> Self {
        Self {
            gpcs: 4,
            tpcs: 15,
            sms_per_tpc: 1,
            partitions: 12,
            core_mhz: 700,
            shader_mhz: 1401,
            mem_mhz: 924,
            memory_mb: 1536,
            dram: Dram::Gddr5,
            dram_latency: 92,
            rop_delay: 0,
            kernels: 16,
            l1_bytes: 16384,
            l1_shared_bytes: 32768,
            l1_replacement: Replacement::Lru,
            l1_delay: 49,
            l2_bytes: 65536,
            l2_replacement: Replacement::Lru,
            l2_delay: 112,
            constant_l3_bytes: 0,
            texture_l2_bytes: 0,
            cores_per_sm: 2,
            lanes: 16,
            sfus: 4,
            load_store_lanes: 16,
            fp64_lanes: 2,
            block_threads: 1024,
            warps: 48,
            registers: 32768,
            register_unit: 128,
            shared_bytes: 49152,
            shared_banks: 32,
            shared_delay: 29,
            load_sectors: 256,
            texture_address_units: 4,
            texture_filter_units: 4,
            texture_cache_sets: 16,
            texture_cache_ways: 24,
            ..Self::gt200().with_capability(20)
        }
    }

    /// The GeForce RTX 2080 Ti: 68 of the chip's 72 SMs, at their boost clock, with as much of its
    /// 11 GiB as addresses reach. Each of its DRAM chips is a partition.
    pub fn tu102() -> Self {
        Self {
            gpcs: 6,
            tpcs: 34,
            sms_per_tpc: 2,
            partitions: 11,
            core_mhz: 1545,
            shader_mhz: 1545,
            mem_mhz: 3500,
            memory_mb: 4096,
            dram: Dram::Gddr6,
            dram_latency: 537,
            partition_reads: 128,
            crossbar_queue: 8,
            l1_bytes: 32768,
            l1_write_policy: WritePolicy::Through,
            l1_delay: 12,
            l2_bytes: 524288,
            l2_ways: 16,
            l2_delay: 154,
            constant_l2_bytes: 32768,
            constant_l2_ways: 8,
            tlb_entries: 64,
            tlb_l2_entries: 256,
            cores_per_sm: 4,
            sub_cores: true,
            sfus: 16,
            load_store_lanes: 32,
            warps: 32,
            blocks: 16,
            registers: 65536,
            scoreboard_entries: 8,
            register_unit: 512,
            shared_bytes: 65536,
            shared_delay: 0,
            instruction_cache_bytes: 8192,
            instruction_cache_line: 128,
            rt_core: true,
            texture_address_units: 8,
            texture_filter_units: 8,
            texture_delay: 40,
            ..Self::gf100().with_capability(75)
        }
    }

    /// One TPC of Turing's, two partitions and a quick memory: for tests.
    pub fn mini_turing() -> Self {
        let mini = Self::mini();
        Self {
            gpcs: 1,
            tpcs: 1,
            partitions: 2,
            memory_mb: mini.memory_mb,
            dram_latency: mini.dram_latency,
            partition_reads: 64,
            kernels: 2,
            l1_delay: 8,
            l2_bytes: 262144,
            l2_delay: 0,
            constant_l2_delay: 0,
            tlb_entries: mini.tlb_entries,
            tlb_l2_entries: mini.tlb_l2_entries,
            tlb_l2_ways: mini.tlb_l2_ways,
            tlb_miss_delay: 0,
            texture_address_units: mini.texture_address_units,
            texture_filter_units: mini.texture_filter_units,
            texture_delay: mini.texture_delay,
            ..Self::tu102()
        }
    }

    /// One GPC with two of Fermi's SMs, two partitions, a small L2 and a quick memory: for tests.
    pub fn mini_fermi() -> Self {
        let mini = Self::mini();
        Self {
            gpcs: 1,
            tpcs: 2,
            partitions: 2,
            memory_mb: mini.memory_mb,
            dram_latency: mini.dram_latency,
            partition_reads: mini.partition_reads,
            crossbar_queue: mini.crossbar_queue,
            kernels: 2,
            l1_delay: 4,
            l2_bytes: 32768,
            l2_delay: 0,
            constant_l2_bytes: mini.constant_l2_bytes,
            constant_l2_ways: mini.constant_l2_ways,
            constant_l2_delay: 0,
            tlb_entries: mini.tlb_entries,
            tlb_l2_entries: mini.tlb_l2_entries,
            tlb_l2_ways: mini.tlb_l2_ways,
            tlb_miss_delay: 0,
            shared_delay: mini.shared_delay,
            texture_address_units: mini.texture_address_units,
            texture_filter_units: mini.texture_filter_units,
            texture_delay: mini.texture_delay,
            ..Self::gf100()
        }
    }

    /// One TPC and two partitions, with all of GT200's features, small caches and a quick memory: for tests.
    pub fn mini() -> Self {
        Self {
            tpcs: 1,
            partitions: 2,
            dram_latency: 20,
            partition_reads: 16,
            rop_delay: 0,
            atomic_sectors: 4,
            constant_l2_bytes: 1024,
            constant_l2_ways: 2,
            constant_l2_delay: 0,
            constant_l3_bytes: 1024,
            constant_l3_ways: 2,
            constant_l3_delay: 0,
            texture_l2_bytes: 2048,
            texture_l2_ways: 2,
            texture_l2_delay: 0,
            tlb_entries: 4,
            tlb_l2_entries: 4,
            tlb_l2_ways: 2,
            tlb_l2_delay: 0,
            tlb_miss_delay: 0,
            shared_delay: 2,
            ballot: true,
            texture_address_units: 2,
            texture_filter_units: 2,
            texture_delay: 12,
            ..Self::g80().with_capability(13)
        }
    }

    /// One SM of compute capability 1.0 and one partition, small enough for a Lattice ECP5-85F.
    pub fn fpga() -> Self {
        Self {
            tpcs: 1,
            sms_per_tpc: 1,
            partitions: 1,
            core_mhz: 25,
            shader_mhz: 50,
            mem_mhz: 25,
            memory_mb: 1,
            dram_latency: 2,
            dram_timing: false,
            partition_reads: 4,
            crossbar_queue: 2,
            rop_delay: 0,
            constant_l2_bytes: 0,
            constant_l3_bytes: 0,
            texture_l2_bytes: 0,
            paging: false,
            tlb_l2_entries: 0,
            warps: 8,
            blocks: 2,
            scoreboard_entries: 2,
            stack_depth: 32,
            register_banks: 4,
            shared_banks: 4,
            shared_delay: 0,
            load_sectors: 8,
            instruction_cache_bytes: 1024,
            instruction_cache_ways: 1,
            constant_cache_bytes: 256,
            constant_cache_ways: 1,
            textures: false,
            graphics: false,
            ..Self::g80()
        }
    }
}
