//! What kernels print and assert.
//!
//! G80 has no atomics to share a buffer with, so each warp slot of the chip has its own part of the
//! log: a header, and a row of records of one size. log.ptx writes them.
//!
//! | | Bytes |
//! |---|---|
//! | header | a flag for each lane (32), records offered (4), unused (4), block (4), its barriers (4) |
//! | record | block (4), thread (2), kind (2), barriers passed (4), text (4), arguments |
//!
//! Where a warp's threads run apart, they cannot pass flags or share a count. There an atomic deals out
//! the records, and the header goes on with a block and its barriers for each lane.
//!
//! In a grid with depth, the barriers passed are multiplied by that depth, and the block's z is added.
//! The kind is 1 for an assertion, and otherwise the upper half of the format's address.

use std::borrow::Cow;

use tesla_compiler::HostPointers;
use tesla_isa::{Config, Kernel, WARP_SIZE};
use tesla_sim::driver::{Launch, Memory, MemoryError};

use super::format::{self, Strings};

/// The functions that write the log.
const LIBRARY: &str = include_str!("log.ptx");
/// The library's variable that says where the log is.
pub const DESCRIPTOR: &str = "__tesla_log";
/// A slot's room for records, unless the program asks for another.
pub const DEFAULT_SLOT_BYTES: u64 = 256 << 10;

/// Times its z, this is part of the word that tells a block from the others that use a slot.
const Z_FACTOR: u32 = 0x9e37_79b1;
const HEADER_BYTES: u32 = 64;
/// What it has more with `independent_threads`.
const LANES_BYTES: u32 = 8 * WARP_SIZE as u32;
const COUNT_OFFSET: u32 = 32;
const HEAD_BYTES: u32 = 16;
/// CUDA's `printf` takes up to 32 arguments.
const MOST_ARGUMENT_BYTES: u32 = 32 * 8;
/// The kind of an assertion's record.
const ASSERTION: u32 = 1;
/// An assertion's file, line and function.
const ASSERTION_BYTES: u32 = 16;

/// [`LIBRARY`] for a chip, without the lines that its `#if` and `#else` give to the other kind.
pub fn library(config: &Config) -> String {
    let mut is_kept = true;
    let keep = |line: &'static str| {
        is_kept = match line.trim_end() {
            "#if independent_threads" => config.independent_threads,
            "#else" => !is_kept,
            "#endif" => true,
            _ => return if is_kept { line } else { "\n" },
        };
        "\n"
    };
    LIBRARY.split_inclusive('\n').map(keep).collect()
}

/// A [`library`] with its descriptor among the constants, of which each launch has its own copy.
pub fn with_constant_descriptor(library: &str) -> String {
    let fit = |line: &str| match line.contains(DESCRIPTOR) {
        true => line.replace(".global", ".const"),
        false => line.into(),
    };
    library.split_inclusive('\n').map(fit).collect()
}

/// Whether this PTX may call `printf`.
pub fn prints(ptx: &str) -> bool {
    ptx.contains("vprintf")
}

/// Whether this PTX needs [`LIBRARY`].
pub fn is_used_by(ptx: &str) -> bool {
    prints(ptx) || ptx.contains("__assertfail")
}

/// Fits PTX to [`LIBRARY`]. Kernels that do not print keep their timing, and every line its number.
pub fn adapt(ptx: &str) -> Cow<'_, str> {
    if !prints(ptx) {
        return ptx.into();
    }
    count_barriers(&String::from_iter(functions(ptx).map(count_arguments))).into()
}

/// Compilers close a function, and nothing within one, at the start of a line.
fn functions(ptx: &str) -> impl Iterator<Item = &str> {
    ptx.split_inclusive("\n}")
}

/// Makes a function that looks at what `printf` returns call the one that counts its arguments,
/// which takes a pass over the format.
fn count_arguments(function: &str) -> Cow<'_, str> {
    let words = || function.split(|it: char| it.is_whitespace() || ",;(){}[]".contains(it));
    let is_ignored = |after_call: &str| {
        let next = after_call.split(';').nth(1).and_then(|it| it.split_once("ld.param"));
        let register = next.and_then(|(_, load)| load.split(',').next()?.split_whitespace().nth(1));
        register.is_some_and(|register| words().filter(|&it| it == register).count() == 1)
    };
    match function.split("vprintf,").skip(1).all(is_ignored) {
        true => function.into(),
        false => function.replace("vprintf,", "__tesla_counting_vprintf,").into(),
    }
}

/// Makes the code that prints count its barriers, so that what a block prints before one comes out
/// ahead of what it prints after.
fn count_barriers(ptx: &str) -> String {
    let calls_printf = |it: &str| it.contains("vprintf,");
    let in_callee = functions(ptx).any(|it| calls_printf(it) && !it.contains(".entry"));
    let mut counted = String::with_capacity(ptx.len());
    for function in functions(ptx) {
        let wanted = in_callee || calls_printf(function);
        for line in function.split_inclusive('\n') {
            let is_barrier = ["bar.sync", "barrier.sync", "bar.red", "barrier.red"]
                .map(|it| line.trim_start().starts_with(it));
            match wanted && is_barrier.contains(&true) {
                true => counted += &line.replacen(';', "; call __tesla_passed_barrier, ();", 1),
                false => counted += line,
            }
        }
    }
    counted
}

/// What a launch left in the log.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Printed {
    /// The text of its `printf` calls: by block, then barrier, warp, call and lane.
    pub output: Vec<u8>,
    /// A line for each thread whose `assert` failed.
    pub assertions: Vec<String>,
    /// What could not be printed.
    pub warnings: Vec<String>,
}

/// The log's place in device memory.
pub struct Log {
    address: u32,
    slots: u32,
    warps: u32,
    header_bytes: u32,
    slot_bytes: u32,
}

struct Record {
    block: [u32; 3],
    thread: u32,
    kind: u32,
    barriers: u32,
    address: u32,
}

impl Log {
    /// Sets aside `slot_bytes` for each slot, or what a share of the free memory allows, but room
    /// at least for a record from every lane. Memory is sparse, so that costs only addresses.
    pub fn new(config: &Config, memory: &mut Memory, slot_bytes: u64) -> Result<Self, MemoryError> {
        let slots = (config.sms() * config.warps) as u64;
        let least = WARP_SIZE as u64 * u64::from(HEAD_BYTES + MOST_ARGUMENT_BYTES);
        let slot_bytes = slot_bytes.min(memory.free_bytes() / 2 / slots).max(least) / 16 * 16;
        let header_bytes = HEADER_BYTES + if config.independent_threads { LANES_BYTES } else { 0 };
        let address = memory.allocate(slots * (u64::from(header_bytes) + slot_bytes))?;
        Ok(Self {
            address,
            slots: slots as u32,
            warps: config.warps as u32,
            header_bytes,
            slot_bytes: slot_bytes as u32,
        })
    }

    pub fn free(self, memory: &mut Memory) {
        memory.free(self.address).expect("the log is an allocation");
    }

    fn records(&self) -> u32 {
        self.address + self.slots * self.header_bytes
    }

    /// The size of a record, and how many a slot holds.
    fn shape(&self, kernel: &Kernel) -> (u32, u32) {
        let arguments = kernel.local_bytes.clamp(ASSERTION_BYTES, MOST_ARGUMENT_BYTES);
        let size = HEAD_BYTES + arguments.next_multiple_of(16);
        (size, self.slot_bytes / size)
    }

    /// Empties the log, and describes it to `kernel` in the variable at `descriptor`.
    pub fn open(&self, memory: &mut Memory, descriptor: u32, kernel: &Kernel) {
        memory.store(self.address, &vec![0; (self.slots * self.header_bytes) as usize]);
        let (size, room) = self.shape(kernel);
        let words = [
            self.address,
            self.warps,
            size,
            room,
            self.records(),
            self.slot_bytes,
            kernel.local_bytes,
        ];
        memory.store(descriptor, words.map(u32::to_le_bytes).as_flattened());
    }

    /// Reads what `kernel` wrote, in `launch`, and wipes it.
    pub fn drain(
        &self,
        memory: &mut Memory,
        host: &HostPointers,
        kernel: &Kernel,
        launch: &Launch,
    ) -> Printed {
        let (size, room) = self.shape(kernel);
        let (mut records, mut lost) = (vec![], 0_u64);
        for slot in 0..self.slots {
            let offered = memory.load_word(self.address + slot * self.header_bytes + COUNT_OFFSET);
            lost += u64::from(offered.saturating_sub(room));
            let first = self.records() + slot * self.slot_bytes;
            let addresses = (0..offered.min(room)).map(|index| first + index * size);
            records.extend(
                addresses
                    .filter_map(|address| Record::read(memory, address, launch.grid[2].max(1))),
            );
        }
        // The sort is stable, and a warp's records are in order already.
        records.sort_by_key(|it| {
            (it.block[2], it.block[1], it.block[0], it.barriers, it.thread / WARP_SIZE as u32)
        });

        let mut printed = Printed::default();
        let mut bytes = vec![0; size as usize];
        for record in records {
            memory.load(record.address, &mut bytes);
            record.render(
                Strings { memory, host },
                &bytes[HEAD_BYTES as usize..],
                launch.block,
                &mut printed,
            );
            memory.store(record.address, &vec![0; size as usize]);
        }
        if lost > 0 {
            printed.warnings.push(format!(
                "{lost} of the printf calls of `{}` were lost: a warp slot keeps {room} a launch, in \
                 {} bytes. Raise that with cudaDeviceSetLimit(cudaLimitPrintfFifoSize, ..); all slots \
                 together get at most half of the free memory",
                kernel.name, self.slot_bytes
            ));
        }
        printed
    }
}

impl Record {
    /// None if the launch was stopped before the record was whole.
    fn read(memory: &Memory, address: u32, depth: u32) -> Option<Self> {
        let [block, thread, barriers, text] =
            [0, 4, 8, 12].map(|at| memory.load_word(address + at));
        let (z, barriers) = (barriers % depth, barriers / depth);
        let block = block.wrapping_sub(z.wrapping_mul(Z_FACTOR));
        (text != 0).then_some(Self {
            block: [block & 0xffff, block >> 16, z],
            thread: thread & 0xffff,
            kind: thread >> 16,
            barriers,
            address,
        })
    }

    fn render(&self, strings: Strings, arguments: &[u8], block: [u32; 3], printed: &mut Printed) {
        let word = |at| strings.memory.load_word(self.address + at);
        if self.kind != ASSERTION {
            let format = u64::from(self.kind) << 32 | u64::from(word(12));
            if let Err(problem) = format::printf(strings, format, arguments, &mut printed.output) {
                printed.warnings.push(format!("a kernel's printf is cut short: {problem}"));
            }
            return;
        }
        let text = |at| strings.at(word(at).into()).unwrap_or_default();
        let [condition, file, function] =
            [12, 16, 24].map(|at| String::from_utf8_lossy(&text(at)).into_owned());
        let ([bx, by, bz], line) = (self.block, word(20));
        let (x, rest) = (self.thread % block[0], self.thread / block[0]);
        let (y, z) = (rest % block[1], rest / block[1]);
        printed.assertions.push(format!(
            "{file}:{line}: {function}: block: [{bx},{by},{bz}], thread: [{x},{y},{z}] Assertion `{condition}` failed."
        ));
    }
}
