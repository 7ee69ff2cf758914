//! What the load/store unit must do with an instruction: one thread at a time, on plain memories.

use std::collections::BTreeMap;

use tesla_hw::memory::batch::{Notice, NoticeKind};
use tesla_hw::memory::link::{Purpose, Request, SECTOR_BYTES, SampleKind, Sampling, Sector};
use tesla_hw::prelude::{BitsExt, Reinterpret, ToBits};
use tesla_hw::sm::lsu::LsuEvents;
use tesla_hw::sm::types::FaultRecord;
use tesla_hw::vocabulary::{Atomic, Fault, Geometry, Space};

use super::script::{Instruction, Kind, World};
use crate::oracle::memory::{PlainMemory, Update, enclose, noise, place};
use crate::oracle::traffic::{Thread, Transfer, bank_passes, rounds, transfers};
use crate::random::Random;

/// All that an instruction shows at the unit's ports. Each list is in order.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// With only their [`significant`] fields.
    pub requests: Vec<Request>,
    /// The words that it looks up in the constant cache.
    pub constants: Vec<u32>,
    pub events: Vec<LsuEvents>,
    pub fault_records: Vec<FaultRecord>,
    /// By register and thread.
    pub results: BTreeMap<(usize, usize), u32>,
}

/// A stand-in for the texture unit's answer, from a thread's descriptor and last coordinate.
pub fn texel(descriptor: u32, coordinate: u32, channel: usize) -> u32 {
    noise((u64::from(descriptor) + channel as u64) << 32 | u64::from(coordinate))
}

/// A request with zeros in all that its receiver ignores, and in its tag.
pub fn significant(request: Request) -> Request {
    let Request { write, purpose, address, extra_sectors, byte_mask, .. } = request;
    let mut plain = Request { write, purpose, address, extra_sectors, ..Request::default() };
    let mut bytes = byte_mask.to_u32();
    match purpose {
        Purpose::Atomic => plain.change = request.change,
        Purpose::Sample => plain.sampling = request.sampling,
        _ if !write => return plain,
        _ => {}
    }
    if plain.change.operation == Atomic::CompareAndSwap {
        bytes |= bytes.rotate_left(16);
    }
    let kept = |word: usize| [0, 1, 2, 3].map(|byte| 0xff * (bytes >> (4 * word + byte) & 1) as u8);
    let word = |word: usize| request.data[word] & u64::from(u32::from_le_bytes(kept(word)));
    Request { byte_mask, data: Sector::from_fn(word), ..plain }
}

/// The memories, as the instructions so far have left them.
pub struct Oracle<'a> {
    world: &'a World,
    pub memory: PlainMemory,
    shared: PlainMemory,
    effects: Effects,
}

impl<'a> Oracle<'a> {
    pub fn new(world: &'a World) -> Self {
        let (memory, shared) = Default::default();
        Self { world, memory, shared, effects: Effects::default() }
    }

    /// Performs an instruction. An atomic's operands are chosen here, where what they meet is known.
    pub fn perform(&mut self, it: &mut Instruction) -> Effects {
        let random = &mut Random::new(it.plan.seed);
        if it.plan.kind == Kind::Output {
            return Effects { requests: outputs(it), ..Effects::default() };
        }
        for half in [0, 2] {
            let threads = [half, half + 1].map(|quarter| self.admit(it, quarter)).concat();
            match it.plan.kind {
                Kind::Load(_) | Kind::Store(_) => {
                    self.transfer(it, &threads);
                    self.cost(it, &threads);
                }
                Kind::Atomic(_, operation) => self.update(it, operation, &threads, random),
                Kind::Texture(geometry, kind) => self.sample(it, geometry, kind, &threads),
                Kind::Fence | Kind::Output => {}
            }
        }
        std::mem::take(&mut self.effects)
    }

    /// The threads of a quarter of the warp whose addresses are good, with where those are.
    fn admit(&mut self, it: &Instruction, quarter: usize) -> Vec<Thread> {
        let (space, span) = (it.plan.space(), it.plan.span());
        let (low, high) = self.world.bounds(space);
        let active =
            |&thread: &usize| it.dispatch.mask.get_bit(thread) && it.plan.kind != Kind::Fence;
        let threads = (8 * quarter..8 * quarter + 8)
            .filter(active)
            .map(|thread| (thread, it.address(thread)));
        let (good, mut bad): (Vec<_>, Vec<_>) = threads.partition(|&(_, at)| {
            at % span == 0 && at >= low && u64::from(at) + u64::from(span) <= u64::from(high)
        });
        if it.plan.kind == Kind::Load(Space::Shared) {
            bad.retain(|&(_, at)| at % span != 0 || !(-65536..65536).contains(&(at as i32)));
        }
        if let Some(&(_, address)) = bad.first() {
            let fault = match space {
                _ if address % span != 0 => Fault::Misaligned,
                Space::Global => Fault::GlobalAddress,
                Space::Shared => Fault::SharedAddress,
                Space::Local => Fault::LocalAddress,
                Space::Constant => Fault::ConstantAddress,
            };
            let threads = bad.iter().map(|(thread, _)| 1 << thread).sum::<u32>().to_bits();
            let (resources, pc, address) =
                (it.dispatch.resources, it.dispatch.pc, address.to_bits());
            self.effects.fault_records.push(FaultRecord { fault, resources, threads, pc, address });
        }

        let World { config, index, launch, .. } = self.world;
        let slot = u32::from(*index) * config.warps as u32 + it.dispatch.tag.warp.to_u32();
        let local = launch.local_base.to_u32().wrapping_add(slot << launch.local_shift.index());
        let locate = |(thread, at): Thread| match space {
            Space::Shared => (thread, 16 * it.dispatch.resources.shared.to_u32() + at),
            Space::Local => (thread, local.wrapping_add(at / 4 * 128 + 4 * thread as u32 + at % 4)),
            _ => (thread, at),
        };
        good.into_iter().map(locate).collect()
    }

    fn result(&mut self, it: &Instruction, word: usize, thread: usize, value: u32) {
        if it.dispatch.d.valid {
            self.effects.results.insert((it.dispatch.d.data.index() + word, thread), value);
        }
    }

    /// Moves the data of a load or a store.
    fn transfer(&mut self, it: &Instruction, threads: &[Thread]) {
        let (space, bytes) = (it.plan.space(), it.plan.bytes.min(4));
        for word in 0..it.plan.words() {
            for (thread, at) in shifted(threads, space, word) {
                let memory =
                    if space == Space::Shared { &mut self.shared } else { &mut self.memory };
                let value = match it.plan.kind {
                    Kind::Store(_) => {
                        memory.store(at, bytes, it.b[word][thread].into());
                        continue;
                    }
                    Kind::Load(Space::Constant) => PlainMemory::default().load(at, bytes),
                    _ => memory.load(at, bytes),
                };
                let extended = match (it.dispatch.modifiers.signed, bytes) {
                    (true, 1) => value as i8 as u32,
                    (true, 2) => value as i16 as u32,
                    _ => value as u32,
                };
                self.result(it, word, thread, extended);
            }
        }
    }

    /// Lists the transactions, replays and lookups of a load or a store.
    fn cost(&mut self, it: &Instruction, threads: &[Thread]) {
        let (space, words) = (it.plan.space(), it.plan.words());
        let by_segment = self.world.config.segment_coalescing;
        match space {
            Space::Global => {
                for transfer in transfers(threads, it.plan.bytes, by_segment) {
                    self.send(it, &transfer, 0..words);
                }
            }
            Space::Local => {
                for first in transfers(threads, it.plan.bytes.min(4), by_segment) {
                    for word in 0..words {
                        let (address, threads) = (
                            first.address + 128 * word as u32,
                            shifted(&first.threads, space, word),
                        );
                        self.send(it, &Transfer { address, threads, ..first }, word..word + 1);
                    }
                }
            }
            Space::Shared => self.replays(it, threads),
            Space::Constant => {
                for pass in rounds(threads, |group, (_, at)| at / 4 == group[0].1 / 4) {
                    let quarters = pass.chunk_by(|a, b| a.0 / 8 == b.0 / 8).count();
                    let lookups =
                        (0..words).flat_map(|word| vec![pass[0].1 / 4 + word as u32; quarters]);
                    self.effects.constants.extend(lookups);
                }
            }
        }
    }

    fn replays(&mut self, it: &Instruction, threads: &[Thread]) {
        let banks = self.world.config.shared_banks as u32;
        let passes = bank_passes(threads, banks, matches!(it.plan.kind, Kind::Load(_))).len();
        let replay = LsuEvents { replay: true, ..LsuEvents::default() };
        self.effects.events.extend(vec![replay; passes.saturating_sub(1) * it.plan.words()]);
    }

    /// A load's transaction is one read. A store's is a write for each sector of each quarter-warp.
    fn send(&mut self, it: &Instruction, transfer: &Transfer, words: std::ops::Range<usize>) {
        let is = |kind| it.plan.kind == kind;
        self.effects.events.push(LsuEvents {
            global_load: is(Kind::Load(Space::Global)),
            global_store: is(Kind::Store(Space::Global)),
            local_load: is(Kind::Load(Space::Local)),
            local_store: is(Kind::Store(Space::Local)),
            ..LsuEvents::default()
        });
        if matches!(it.plan.kind, Kind::Load(_)) {
            let (address, extra_sectors) =
                ((transfer.address / 32).to_bits(), (transfer.bytes / 32 - 1).to_bits());
            return self.effects.requests.push(Request {
                address,
                extra_sectors,
                ..Request::default()
            });
        }
        for group in by_quarter_and_sector(&transfer.threads) {
            let address = (group[0].1 / 32).to_bits();
            let mut write = Request { write: true, address, ..Request::default() };
            for (thread, first) in group {
                for (at, word) in
                    words.clone().map(|word| (first + 4 * (word - words.start) as u32, word))
                {
                    let bytes = it.plan.bytes.min(4);
                    place(&mut write.data, at, bytes, it.b[word][thread].into());
                    write.byte_mask = write.byte_mask | ((1 << bytes) - 1) << (at % 32);
                }
            }
            self.effects.requests.push(write);
        }
    }

    fn update(
        &mut self,
        it: &mut Instruction,
        operation: Atomic,
        threads: &[Thread],
        random: &mut Random,
    ) {
        let (bytes, words, shared) =
            (it.plan.bytes, it.plan.words(), it.plan.space() == Space::Shared);
        let mut updates = BTreeMap::new();
        for &(thread, at) in threads {
            let memory = if shared { &mut self.shared } else { &mut self.memory };
            let mut update = Update::near(memory.load(at, bytes), operation, bytes, random);
            if !it.dispatch.b.valid {
                (update.operand, update.replacement) = (0, 0);
            }
            let old = memory.update(at, update);
            for (index, register) in it.b.iter_mut().enumerate() {
                let value = [update.operand, update.replacement][index / words];
                register[thread] = (value >> (index % words * 32)) as u32;
            }
            (0..words).for_each(|word| self.result(it, word, thread, (old >> (32 * word)) as u32));
            updates.insert(thread, update);
        }
        if shared {
            return self.replays(it, threads);
        }

        let reach = if operation == Atomic::CompareAndSwap { 16 } else { 32 };
        for group in rounds(threads, |group, (_, at)| {
            group.iter().all(|&(_, other)| other / reach == at / reach && other != at)
        }) {
            let mut request = Request::default();
            group.iter().for_each(|(thread, at)| enclose(&mut request, *at, updates[thread]));
            self.effects.requests.push(request);
            self.effects.events.push(LsuEvents { global_atomic: true, ..LsuEvents::default() });
        }
    }

    fn sample(
        &mut self,
        it: &Instruction,
        geometry: Geometry,
        kind: SampleKind,
        threads: &[Thread],
    ) {
        let has_level = matches!(kind, SampleKind::Biased | SampleKind::Explicit);
        let coordinates = &it.b[..(geometry as usize).max(1) + usize::from(has_level)];
        for group in by_quarter_and_sector(threads) {
            self.effects.events.push(LsuEvents { texture: true, ..LsuEvents::default() });
            for (axis, coordinate) in coordinates.iter().enumerate() {
                let mut request = Request {
                    purpose: Purpose::Sample,
                    sampling: Sampling { geometry, last: axis + 1 == coordinates.len(), kind },
                    address: (group[0].1 / SECTOR_BYTES as u32).to_bits(),
                    extra_sectors: (it.plan.words() - 1).to_bits(),
                    ..Request::default()
                };
                for &(thread, at) in &group {
                    request.data[thread % 8] = coordinate[thread].to_bits();
                    request.byte_mask = request.byte_mask | 0xf << (thread % 8 * 4);
                    for channel in 0..it.plan.words() {
                        self.result(it, channel, thread, texel(at, coordinate[thread], channel));
                    }
                }
                self.effects.requests.push(request);
            }
        }
    }
}

/// The requests of an `out`: one for each word of each quarter of the warp that has a thread.
fn outputs(it: &Instruction) -> Vec<Request> {
    let mut requests = vec![];
    for (beat, word) in (0..4).flat_map(|beat| (0..it.plan.words()).map(move |word| (beat, word))) {
        let notice = Notice {
            word: (it.dispatch.value.index() + word).to_bits(),
            beat: beat.to_bits(),
            slot: it.dispatch.tag.warp.resize(),
            kind: NoticeKind::Row,
        };
        let (purpose, address) = (Purpose::Output, notice.unpack());
        let mut request = Request { write: true, purpose, address, ..Request::default() };
        for lane in (0..8).filter(|lane| it.dispatch.mask.get_bit(8 * beat + lane)) {
            request.data[lane] = it.b[word][8 * beat + lane].to_bits();
            request.byte_mask = request.byte_mask | 0xf << (4 * lane);
        }
        requests.extend(Some(request).filter(|it| it.byte_mask.any()));
    }
    requests
}

/// The threads, with the addresses of a later word of theirs.
fn shifted(threads: &[Thread], space: Space, word: usize) -> Vec<Thread> {
    let pitch = if space == Space::Local { 128 } else { 4 };
    threads.iter().map(|&(thread, at)| (thread, at + pitch * word as u32)).collect()
}

fn by_quarter_and_sector(threads: &[Thread]) -> Vec<Vec<Thread>> {
    rounds(threads, |group, (thread, at)| {
        (thread / 8, at / 32) == (group[0].0 / 8, group[0].1 / 32)
    })
}
