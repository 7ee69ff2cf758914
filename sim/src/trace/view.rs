//! The sets of signals that have names.

use std::fmt;
use std::str::FromStr;

/// A named set of the chip's signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it shows.
    pub about: &'static str,
    /// Those that start with a dot are inside every SM.
    patterns: &'static [&'static str],
}

impl View {
    /// What picks its signals. A chip need not have something for each.
    pub fn patterns(&self) -> impl Iterator<Item = String> {
        // With `sub_cores` an SM has an `activity` for each core.
        let of_sub_cores =
            |pattern: &str| Some(format!(".activities[?]{}", pattern.strip_prefix(".activity")?));
        let patterns =
            self.patterns.iter().flat_map(move |it| [Some(it.to_string()), of_sub_cores(it)]);
        patterns.flatten().map(|pattern| {
            if pattern.starts_with('.') { format!("tpcs[*].sms[?]{pattern}") } else { pattern }
        })
    }

    /// Every view. The first is the default.
    pub const ALL: &[Self] = &[
        Self {
            name: "activity",
            about: "the launch, what each SM issues and retires, and the memory ports' traffic",
            patterns: &[
                "rst_n",
                "irq",
                "distributor.progress",
                "distributor.allocator.owners[*].q",
                "command_bus.dispatch",
                "command_bus.report",
                ".activity",
                "m[*].axi.*valid",
                "m[*].axi.*addr",
            ],
        },
        Self {
            name: "scheduler",
            about: "what each warp waits for, its scoreboard, and fetch, issue, branches and barriers",
            patterns: &[
                ".activity",
                ".cores[?].scheduler.fetch",
                ".cores[?].scheduler.diverged",
                ".cores[?].scheduler.units.free",
                ".cores[?].scheduler.warps.eligible",
                ".cores[?].scheduler.warps.slots[*].state.wait",
                ".cores[?].scheduler.warps.slots[*].busy.q",
                ".cores[?].scheduler.warps.slots[*].blocking",
                ".cores[?].scheduler.warps.buffered[*].state.wait",
                ".cores[?].scheduler.warps.buffered[*].head.pc",
                ".cores[?].scheduler.warps.buffered[*].hazards.busy.q",
                ".cores[?].scheduler.warps.buffered[*].hazards.blocking",
                ".cores[?].scheduler.branch.resolved",
                ".cores[?].scheduler.branch.after",
                ".barriers.cores[?].arrival",
                ".barriers.cores[?].held",
            ],
        },
        Self {
            name: "paths",
            about: "each branch's outcome, and with independent threads where each thread is",
            patterns: &[
                ".activity.issue",
                ".cores[?].scheduler.branch.resolved",
                ".cores[?].scheduler.branch.after",
                ".cores[?].scheduler.branch.table.standing",
                ".cores[?].scheduler.branch.table.selector.selection",
                ".cores[?].scheduler.branch.table.threads[*].row",
            ],
        },
        Self {
            name: "sp",
            about: "the operands and result of each SP, or of each FP32 and INT32 lane",
            patterns: &[
                ".activity.issue",
                ".cores[?].sp_arrays[?].sps[?].operation.valid",
                ".cores[?].sp_arrays[?].sps[?].operation.data.op",
                ".cores[?].sp_arrays[?].sps[?].operation.data.?",
                ".cores[?].sp_arrays[?].sps[?].result",
                ".cores[?].sp_arrays[?].multipliers[?].operation",
                ".cores[?].sp_arrays[?].multipliers[?].result",
                ".cores[?].*32_lanes[?].operation.valid",
                ".cores[?].*32_lanes[?].operation.data.op",
                ".cores[?].*32_lanes[?].operation.data.?",
                ".cores[?].*32_lanes[?].result",
                ".cores[?].*_arrays[?].port.retire",
            ],
        },
        Self {
            name: "sfu",
            about: "each SFU's operands and results",
            patterns: &[
                ".activity.issue",
                ".*sfu_array.sfus[?].operation.valid",
                ".*sfu_array.sfus[?].operation.data.op",
                ".*sfu_array.sfus[?].operation.data.?",
                ".*sfu_array.sfus[?].result",
                ".*sfu_array.port.retire",
            ],
        },
        Self {
            name: "fp64",
            about: "the double-precision lanes' operands and results",
            patterns: &[
                ".activity.issue",
                ".*fp64.*lanes[?].operation.valid",
                ".*fp64.*lanes[?].operation.data.op",
                ".*fp64.*lanes[?].operation.data.?",
                ".*fp64.*lanes[?].result",
                ".*fp64.port.retire",
            ],
        },
        Self {
            name: "tensor",
            about: "the tensor cores' operands and results",
            patterns: &[
                ".activity.issue",
                ".cores[?].tensor.busy",
                ".cores[?].tensor.cores[?].operation.valid",
                ".cores[?].tensor.cores[?].operation.data.mode",
                ".cores[?].tensor.cores[?].operation.data.a",
                ".cores[?].tensor.cores[?].operation.data.c",
                ".cores[?].tensor.cores[0].operation.data.b",
                ".cores[?].tensor.cores[?].result",
                ".cores[?].tensor.port.retire",
            ],
        },
        Self {
            name: "rays",
            about: "each RT core's rays, the records that they visit, and their hits",
            patterns: &[
                ".activity.issue",
                ".ray_pipe.rt_core.rays",
                ".ray_pipe.rt_core.occupied.q",
                ".ray_pipe.rt_core.events",
                ".ray_pipe.rt_core.fetches.request",
                ".ray_pipe.rt_core.fetches.answer.valid",
                ".ray_pipe.rt_core.fetches.answer.data.tag",
                ".ray_pipe.rt_core.hits",
                ".ray_pipe.port.retire",
            ],
        },
        Self {
            name: "register-file",
            about: "the register file's ports and conflicts",
            patterns: &[
                ".activity.issue",
                ".cores[?].register_file.reads",
                ".cores[?].register_file.rows",
                ".cores[?].register_file.writes",
                ".cores[?].register_file.conflict",
            ],
        },
        Self {
            name: "memory",
            about: "the load/store unit's passes, the caches' misses, and requests on their way to DRAM",
            patterns: &[
                ".activity.issue",
                ".front_ends[?].filling",
                ".lsu.events",
                ".lsu.ports[?].retire",
                ".lsu.splitter.passes.valid",
                ".lsu.splitter.passes.ready",
                ".lsu.splitter.passes.data.access.space",
                ".lsu.splitter.passes.data.threads",
                ".lsu.splitter.passes.data.leader",
                ".requests.valid",
                ".requests.ready",
                ".requests.data.write",
                ".requests.data.address",
                ".requests.data.extra_sectors",
                ".responses.valid",
                "m[*].axi.*valid",
                "m[*].axi.*ready",
                "m[*].axi.*addr",
            ],
        },
        Self {
            name: "l1",
            about: "each SM's data cache: its lookups, hits, misses and fills",
            patterns: &[
                ".activity.issue",
                ".lsu.l1.directory.lookup",
                ".lsu.l1.directory.set",
                ".lsu.l1.directory.way",
                ".lsu.l1.hit",
                ".lsu.l1.miss",
                ".lsu.l1.misses.busy",
                ".lsu.l1.fills.valid",
                ".lsu.fetches.request",
                ".lsu.fetches.answer.valid",
                ".lsu.fetches.answer.data.tag",
            ],
        },
        Self {
            name: "caches",
            about: "the lookups, waiting reads and fills of the read-only caches in the TPCs and partitions",
            patterns: &[
                "*.caches.caches[?].current.pop.valid",
                "*.caches.caches[?].read.address",
                "*.caches.caches[?].meter.hits",
                "*.caches.caches[?].meter.misses",
                "*.caches.caches[?].mshrs.entries[?].q",
                "*.caches.caches[?].fetched.valid",
                "*.caches.caches[?].responses.valid",
            ],
        },
        Self {
            name: "l2",
            about: "each L2 slice's requests, hits and misses, its reads and write-backs, and its flush",
            patterns: &[
                "partitions[*].l2.requests.valid",
                "partitions[*].l2.requests.ready",
                "partitions[*].l2.requests.data.message.purpose",
                "partitions[*].l2.requests.data.message.write",
                "partitions[*].l2.requests.data.message.address",
                "partitions[*].l2.controller.directory.hit",
                "partitions[*].l2.misses",
                "partitions[*].l2.waits",
                "partitions[*].l2.to_memory.valid",
                "partitions[*].l2.to_memory.data.message.write",
                "partitions[*].l2.responses.valid",
                "partitions[*].l2.cleaning",
            ],
        },
        Self {
            name: "paging",
            about: "each TLB's virtual and physical addresses, its walks and its fault",
            patterns: &[
                "tpcs[*].tlb.requests.valid",
                "tpcs[*].tlb.requests.ready",
                "tpcs[*].tlb.requests.data.message.address",
                "tpcs[*].tlb.walker.wanted",
                "tpcs[*].tlb.walker.found.valid",
                "tpcs[*].tlb.to_memory.valid",
                "tpcs[*].tlb.to_memory.data.client",
                "tpcs[*].tlb.to_memory.data.message.address",
                "tpcs[*].tlb.faults.valid",
            ],
        },
        Self {
            name: "texture",
            about: "each texture unit's samples, lookups, reads and results",
            patterns: &[
                ".activity.issue",
                "tpcs[*].texture.samples[?].valid",
                "tpcs[*].texture.samples[?].ready",
                "tpcs[*].texture.events",
                "tpcs[*].texture.reads.valid",
                "tpcs[*].texture.reads.data.address",
                "tpcs[*].texture.fills.valid",
                "tpcs[*].texture.results[?].valid",
            ],
        },
        Self {
            name: "atomics",
            about: "the requests that reach each atomic unit or L2 slice, and its reads and writes",
            patterns: &[
                ".activity.issue",
                "partitions[*].atomics.requests.valid",
                "partitions[*].atomics.requests.ready",
                "partitions[*].atomics.requests.data.message.purpose",
                "partitions[*].atomics.requests.data.message.address",
                "partitions[*].atomics.to_memory.valid",
                "partitions[*].atomics.to_memory.data.client",
                "partitions[*].atomics.to_memory.data.message.write",
                "partitions[*].atomics.responses.valid",
                "partitions[*].l2.requests.valid",
                "partitions[*].l2.requests.ready",
                "partitions[*].l2.requests.data.message.purpose",
                "partitions[*].l2.requests.data.message.address",
                "partitions[*].l2.to_memory.valid",
                "partitions[*].l2.to_memory.data.message.write",
                "partitions[*].l2.responses.valid",
            ],
        },
        Self {
            name: "graphics",
            about: "the commands, and what each graphics unit does in every clock",
            patterns: &[
                "front.processor.phase.q",
                "front.processor.header.q.kind",
                "front.state",
                "front.activity",
                "front.tpcs[*].activity",
                "front.tpcs[*].passed",
                "front.tpcs[*].idle",
                "front.rops[*].activity",
            ],
        },
        Self {
            name: "vertices",
            about: "indices, batches, attributes and outputs, from the input assembler to set-up",
            patterns: &[
                "front.launcher.pop",
                "front.assembler.indices.elements",
                "front.assembler.vertices",
                "front.assembler.primitives",
                "front.distributor.dealt_to.q",
                "front.distributor.collected_from.q",
                "front.distributor.outputs",
                "front.tpcs[*].vertices.valid",
                "front.tpcs[*].vertices.ready",
                "front.activity.primitives",
            ],
        },
        Self {
            name: "pixels",
            about: "the rasterisers' work for each TPC, and the requests that reach each ROP",
            patterns: &[
                "front.activity.primitives",
                "front.primitive_pipeline.engines[*].busy",
                "front.tpcs[*].pixels.valid",
                "front.tpcs[*].pixels.ready",
                "front.tpcs[*].pixels.data.kind",
                "front.tpcs[*].activity",
                "partitions[*].raster.rop.requests.valid",
                "partitions[*].raster.rop.requests.ready",
                "partitions[*].raster.rop.requests.data.message.purpose",
                "partitions[*].raster.rop.requests.data.message.address",
                "partitions[*].raster.rop.activity",
            ],
        },
        Self {
            name: "crossbar",
            about: "every port's handshake, sender and address",
            patterns: &[
                "crossbar.from_*.valid",
                "crossbar.from_*.ready",
                "crossbar.from_*.data.sm",
                "crossbar.from_tpcs*.address",
                "crossbar.from_tpcs*.write",
                "crossbar.requests.inputs[*].valid",
                "crossbar.requests.inputs[*].ready",
                "crossbar.requests.inputs[*].data.port",
                "crossbar.to_*.valid",
                "crossbar.to_*.ready",
                "crossbar.to_*.data.sm",
            ],
        },
        Self {
            name: "crossings",
            about: "the resets, and both ends and the pointers of the FIFOs between clock domains",
            patterns: &[
                "rst_n",
                "core_clock.reset",
                "shader_clock.reset",
                "mem_clock.reset",
                "tpcs[*].controller.bridges[?].*_queue.p*.valid",
                "tpcs[*].controller.bridges[?].*_queue.p*.ready",
                "tpcs[*].controller.bridges[?].*_queue.*_seen.?",
                "partitions[*].*bound.p*.valid",
                "partitions[*].*bound.p*.ready",
                "partitions[*].*bound.*_seen.?",
            ],
        },
        Self { name: "all", about: "every signal: very many", patterns: &["*"] },
    ];
}

impl fmt::Display for View {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

impl FromStr for View {
    type Err = String;
    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|view| view.name.eq_ignore_ascii_case(name.trim()));
        let names = || Self::ALL.iter().map(|view| view.name).collect::<Vec<_>>().join(", ");
        found.copied().ok_or_else(|| format!("the views are {}", names()))
    }
}
