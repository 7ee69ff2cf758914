//! What each call of a host program does to the device.

mod launch;
mod shared;
mod streams;

use std::collections::HashSet;

use tesla_compiler::{HOST_UPPER_HALVES, HostPointers, Mirror};
use tesla_isa::config::MAX_LOCAL_BYTES;
use tesla_sim::driver::sanitizer::Shadow;
use tesla_sim::driver::{Device, Launch};

use super::allocations::{Allocations, Kind};
use super::protocol::{Call, Reply, Request, Status, VERSION};
use super::texture::{self, Layout};
use super::{CHUNK_BYTES, Ending, Error, KernelId, Notice, Program, chunks, fill, properties};
use shared::Preferences;
use streams::Streams;

/// The peak rate of the 16 lanes of PCI Express 1 that joined a G80 to its host.
const HOST_BYTES_PER_MICROSECOND: u64 = 4000;

/// Why a call gets no ordinary reply.
enum Stop {
    /// The program gets an error, and goes on.
    Refused(Status),
    Interrupted,
    Fatal(Error),
}

impl From<Status> for Stop {
    fn from(status: Status) -> Self {
        Self::Refused(status)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

pub struct Session<'a> {
    device: &'a mut Device,
    program: Program,
    notify: &'a mut dyn FnMut(Notice),
    said: HashSet<Notice>,
    /// Texts wait for the next other call, so that those which come together can be linked.
    unlinked: Vec<String>,
    kernels: Vec<KernelId>,
    preferences: Preferences,
    streams: Streams,
    allocations: Allocations,
    /// What the program has said of its next launch.
    pointers: HostPointers,
    /// The program has sent the device something that looks like one of the host's addresses.
    was_sent_pointers: bool,
    /// A kernel may have stored the host's address of a mirror.
    has_exposed_mirrors: bool,
    unfetched_refusals: u64,
    output: Vec<u8>,
    picoseconds: u64,
    /// The fault that every call on the device reports, until a reset.
    sticky: Status,
    ending: Ending,
}

impl<'a> Session<'a> {
    pub fn new(
        device: &'a mut Device,
        program: Program,
        notify: &'a mut dyn FnMut(Notice),
    ) -> Self {
        device.memory_mut().host_program();
        Self {
            device,
            program,
            notify,
            said: HashSet::new(),
            unlinked: vec![],
            kernels: vec![],
            preferences: Preferences::default(),
            streams: Streams::default(),
            allocations: Allocations::default(),
            pointers: HostPointers::default(),
            was_sent_pointers: false,
            has_exposed_mirrors: false,
            unfetched_refusals: 0,
            output: vec![],
            picoseconds: 0,
            sticky: Status::Success,
            ending: Ending::Clean,
        }
    }

    /// The reply, or none if the run was interrupted.
    pub fn answer(&mut self, request: Request) -> Result<Option<Reply>, Error> {
        let call = request.call.ok_or_else(|| Error::Protocol("it made an unknown call".into()))?;
        if call != Call::Load && !self.unlinked.is_empty() {
            let texts = std::mem::take(&mut self.unlinked);
            let texts: Vec<_> =
                texts.iter().map(|ptx| ("the program's PTX", ptx.as_str())).collect();
            self.program.load(self.device.memory_mut(), &texts)?;
        }
        match self.perform(call, request.arguments, request.data) {
            Ok(reply) => Ok(Some(reply)),
            Err(Stop::Refused(status)) => Ok(Some(status.into())),
            Err(Stop::Interrupted) => Ok(None),
            Err(Stop::Fatal(error)) => Err(error),
        }
    }

    /// Whether the program could see a queued launch run without making a call.
    pub fn may_be_watched(&self) -> bool {
        self.streams.queued() > 0 && self.allocations.file().is_some()
    }

    /// Runs the queued launches. False if that was interrupted.
    pub fn run_unasked(&mut self) -> Result<bool, Error> {
        match self.run_queued() {
            Err(Stop::Fatal(error)) => Err(error),
            outcome => Ok(outcome.is_ok()),
        }
    }

    pub fn end(self) -> Ending {
        if !self.output.is_empty() {
            (self.notify)(Notice::Output(self.output));
        }
        if self.ending == Ending::Clean && self.unfetched_refusals > 0 {
            let text = "a launch was refused, and the program never fetched that error";
            (self.notify)(Notice::Error(text.into()));
            return Ending::Refused;
        }
        self.ending
    }

    fn perform(&mut self, call: Call, arguments: [u64; 8], data: Vec<u8>) -> Result<Reply, Stop> {
        let [a, b, c, d, ..] = arguments;
        let text = || String::from_utf8_lossy(&data);
        if self.streams.holds_back(call, arguments) {
            self.run_queued()?;
        }
        Ok(match call {
            Call::Hello if a == VERSION => Reply::default(),
            Call::Hello => Err(Error::Protocol(format!("protocol {a}, and ours is {VERSION}")))?,
            Call::Load => {
                self.unlinked.push(text().into_owned());
                Reply::of(&[(self.program.texts() + self.unlinked.len() - 1) as u64])
            }
            Call::Synchronize => Reply::spoilt(self.sticky).with(std::mem::take(&mut self.output)),
            Call::Reset => self.reset()?,
            Call::Unfetched => {
                self.unfetched_refusals = a;
                Reply::default()
            }
            Call::Stream => {
                self.streams.enter(a);
                Reply::default()
            }

            _ if self.sticky != Status::Success => Reply::spoilt(self.sticky),
            Call::Function => self.find_kernel(a as usize, &text())?,
            Call::Variable => {
                let found = self.program.variable(a as usize, &text());
                let (address, bytes) = found.ok_or(Status::InvalidSymbol)?;
                Reply::of(&[address.into(), bytes.into()])
            }
            Call::Time => Reply::of(&[self.picoseconds]),
            Call::Record => Reply::of(&[self.streams.record(self.picoseconds)]),
            Call::Await => {
                self.streams.wait_for(a);
                Reply::default()
            }
            Call::Elapsed => {
                let times = self.streams.time_of(a).zip(self.streams.time_of(b));
                let (start, end) = times.ok_or(Status::InvalidValue)?;
                Reply::of(&[end.wrapping_sub(start)])
            }
            Call::CacheConfig => self.cache_config(a.checked_sub(1), (b != 0).then_some(c))?,
            Call::Describe => {
                let (memory, name) = (self.device.memory(), properties::name(self.device.config()));
                Reply::of(&[memory.end().into(), memory.free_bytes()]).with(name.into_bytes())
            }
            Call::Attribute => {
                // A program must not count on kernels beside each other where they run in turn.
                let mut config = self.device.config().clone();
                config.kernels = self.device.most_together();
                Reply::of(&[properties::field(&config, &text())])
            }
            Call::Resources => self.resources(a)?,
            Call::KernelAttributes => {
                self.kernel_attributes(a, (b != 0).then_some((c, d as i64)))?
            }
            Call::Occupancy => {
                let block = Launch::linear(1, narrow(b), &[]);
                self.occupancy(a, &Launch { dynamic_shared_bytes: narrow(c), ..block })?
            }
            Call::Limit => self.limit(a, (b != 0).then_some(c))?,
            Call::Allocate if a == 0 => Reply::default(),
            Call::Allocate => {
                let kind = Kind::from_code(b)?;
                let memory = self.device.memory_mut();
                let address = self.allocations.allocate(memory, a, kind)?;
                match c {
                    0 => memory
                        .shadow_mut()
                        .into_iter()
                        .for_each(|it| it.claim(address, kind.noun())),
                    _ => memory.name(address, || "the device's copy of host memory".into()),
                }
                Reply::of(&[address.into()])
            }
            Call::Free => {
                let freed = self.allocations.free(self.device.memory_mut(), narrow(a), b != 0);
                freed.inspect_err(|_| self.tell_sanitizer(|it| it.refused_free(narrow(a))))?;
                Reply::default()
            }
            Call::File => {
                let file = self.allocations.file().and_then(|it| it.try_clone().ok());
                Reply::default().with_file(file.ok_or(Status::MemoryAllocation)?)
            }
            Call::Check => {
                let address = self.range(a, b);
                // With one byte, the program may only be asking what a pointer is.
                if address.is_err() && b > 1 {
                    self.tell_sanitizer(|it| it.refused_copy(narrow(a), b));
                }
                Reply::of(&[self.allocations.kind_at(address?) as u64])
            }
            Call::Write => {
                let address = self.range(a, data.len() as u64)?;
                self.device.memory_mut().store(address, &data);
                self.was_sent_pointers = self.was_sent_pointers || has_upper_half(&data);
                self.spend(if b != 0 { data.len() as u64 } else { 0 }, HOST_BYTES_PER_MICROSECOND)
            }
            Call::Read => {
                let mut bytes = vec![0; c.min(CHUNK_BYTES) as usize];
                self.device.memory().load(self.range(a, c)?, &mut bytes);
                self.tell_sanitizer(|it| it.copied_to_host(narrow(a), bytes.len() as u32));
                self.spend(if b != 0 { c } else { 0 }, HOST_BYTES_PER_MICROSECOND).with(bytes)
            }
            Call::Fill => {
                let address = self.range(a, c)?;
                fill(self.device.memory_mut(), address, b as u8, c);
                self.spend(c, properties::bytes_per_microsecond(self.device.config()))
            }
            Call::Copy => self.copy(self.range(a, c)?, self.range(b, c)?, c),
            Call::Texture => {
                let [address, base, size @ .., pitch, _, _] = arguments.map(narrow);
                self.describe_texture(address, Layout { base, size, pitch }, &data)?
            }
            Call::Pointers => {
                self.pointers =
                    read_pointers(a != 0, b as usize, &data).ok_or(Status::InvalidValue)?;
                Reply::default()
            }
            Call::Launch => {
                let [_, grid @ .., x, y, z, dynamic_shared_bytes] = arguments.map(narrow);
                let (block, large_l1) = ([x, y, z], false);
                let mut launch =
                    Launch { grid, block, dynamic_shared_bytes, large_l1, parameters: data };
                self.check_opt_in(a, &launch)?;
                launch.large_l1 = self.wants_large_l1(a, &launch)?;
                self.submit(self.kernel(a)?, launch)?
            }
        })
    }

    /// The address of a range that lies within one allocation.
    fn range(&self, address: u64, bytes: u64) -> Result<u32, Status> {
        let address = narrow(address);
        self.device.memory().check(address, bytes).map(|()| address).or(Err(Status::InvalidValue))
    }

    fn tell_sanitizer(&mut self, tell: impl FnOnce(&mut Shadow)) {
        self.device.memory_mut().shadow_mut().map(tell);
    }

    /// Lets the time pass that `amount` takes at a rate.
    fn spend(&mut self, amount: u64, per_microsecond: u64) -> Reply {
        self.picoseconds += (u128::from(amount) * 1_000_000 / u128::from(per_microsecond)) as u64;
        Reply::default()
    }

    fn copy(&mut self, to: u32, from: u32, bytes: u64) -> Reply {
        let memory = self.device.memory_mut();
        let mut pieces: Vec<_> = chunks(bytes).collect();
        if to > from {
            pieces.reverse();
        }
        for (offset, length) in pieces {
            memory.copy(to + offset, from + offset, length);
        }
        self.spend(2 * bytes, properties::bytes_per_microsecond(self.device.config()))
    }

    fn describe_texture(
        &mut self,
        address: u32,
        layout: Layout,
        settings: &[u8],
    ) -> Result<Reply, Status> {
        let described = texture::describe(self.device.memory(), address, layout, settings);
        // Programs seldom look at what a binding returns, and the code alone says little.
        let descriptor = described.map_err(|(status, cause)| {
            self.say(Notice::Warning(format!("a texture or an array is refused: {cause}")));
            status
        })?;
        if address != 0 {
            let bytes = descriptor.to_words().map(u32::to_le_bytes);
            let written = self.device.memory_mut().write(address, bytes.as_flattened());
            written.or(Err(Status::InvalidValue))?;
        }
        Ok(Reply::default())
    }

    fn find_kernel(&mut self, text: usize, name: &str) -> Result<Reply, Status> {
        let mut ids = self.program.kernels(text).into_iter().map(|(id, _)| id);
        let id = ids.find(|&id| self.program.entry(id).name == name);
        let id = id.ok_or(Status::InvalidDeviceFunction)?;
        let layout = self.program.entry(id).parameters.iter().flat_map(|it| [it.offset, it.bytes]);
        self.kernels.push(id);
        Ok(Reply::of(&[self.kernels.len() as u64 - 1])
            .with(layout.flat_map(u32::to_ne_bytes).collect()))
    }

    fn kernel(&self, number: u64) -> Result<KernelId, Status> {
        self.kernels.get(number as usize).copied().ok_or(Status::InvalidDeviceFunction)
    }

    fn resources(&mut self, number: u64) -> Result<Reply, Stop> {
        let (id, config) = (self.kernel(number)?, self.device.config());
        let kernel = self.program.compile(id, &Launch::default())?;
        let limit = properties::field(config, "maxThreadsPerBlock") as u32;
        let threads = self.program.entry(id).max_threads.unwrap_or(limit).min(limit);
        let constants = self.program.constant_bytes(id);
        Ok(Reply::of(
            &[kernel.registers, kernel.shared_bytes, kernel.local_bytes, constants, threads]
                .map(u64::from),
        ))
    }

    fn limit(&mut self, which: u64, value: Option<u64>) -> Result<Reply, Stop> {
        const STACK_SIZE: u64 = 0;
        const PRINTF_FIFO_SIZE: u64 = 1;
        const MALLOC_HEAP_SIZE: u64 = 2;
        match (which, value) {
            (MALLOC_HEAP_SIZE, _) => {
                return Ok(Reply::of(&[self.program.heap.limit(self.device.memory(), value)?]));
            }
            (STACK_SIZE, None) => return Ok(Reply::of(&[self.program.options.stack_bytes.into()])),
            (STACK_SIZE, Some(bytes)) if bytes > MAX_LOCAL_BYTES as u64 => {
                Err(Status::InvalidValue)?
            }
            (STACK_SIZE, Some(bytes)) => {
                self.program.options.stack_bytes = narrow(bytes).next_multiple_of(16)
            }
            (PRINTF_FIFO_SIZE, None) => return Ok(Reply::of(&[self.program.log_slot_bytes])),
            (PRINTF_FIFO_SIZE, Some(bytes)) => {
                self.program.resize_log(self.device.memory_mut(), bytes)?
            }
            _ => Err(Status::UnsupportedLimit)?,
        }
        Ok(Reply::default())
    }

    fn reset(&mut self) -> Result<Reply, Error> {
        self.tell_sanitizer(Shadow::abandon);
        let memory = self.device.memory_mut();
        self.allocations.free_all(memory);
        self.program.reset(memory)?;
        self.preferences = Preferences::default();
        self.sticky = Status::Success;
        Ok(Reply::default())
    }

    fn say(&mut self, notice: Notice) {
        if self.said.insert(notice.clone()) {
            (self.notify)(notice);
        }
    }
}

/// A value in 32 bits. One that is too large stays too large for anything.
fn narrow(value: u64) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

/// Whether any word could be the upper half of one of the host's addresses.
fn has_upper_half(bytes: &[u8]) -> bool {
    bytes.as_chunks().0.iter().any(|&word| HOST_UPPER_HALVES.contains(&u32::from_le_bytes(word)))
}

/// The data of [`Call::Pointers`].
fn read_pointers(exposed: bool, count: usize, data: &[u8]) -> Option<HostPointers> {
    let words: Vec<_> = data.as_chunks().0.iter().map(|&it| u64::from_ne_bytes(it)).collect();
    let (offsets, mirrors) = words.split_at_checked(count)?;
    let mirror = |&[host, device, bytes]: &[u64; 3]| Mirror {
        host,
        device: narrow(device),
        bytes: narrow(bytes),
    };
    Some(HostPointers {
        arguments: offsets.iter().map(|&offset| narrow(offset + 4) & !3).collect(),
        mirrors: mirrors.as_chunks().0.iter().map(mirror).collect(),
        exposed,
        in_memory: false,
    })
}
