//! What the load/store unit must do with an instruction: one thread at a time, on plain memories.

use std::collections::BTreeMap;
use std::ops::Range;

use tesla_hw::memory::batch::{Notice, NoticeKind};
use tesla_hw::memory::link::{Purpose, Request, SECTOR_BYTES, SampleKind, Sampling, Sector};
use tesla_hw::prelude::{BitsExt, Reinterpret, ToBits};
use tesla_hw::sm::lsu::LsuEvents;
use tesla_hw::sm::types::FaultRecord;
use tesla_hw::vocabulary::{Atomic, Caching, Fault, Geometry, Space};

use super::cache::Tags;
use super::exchange::{fragment, source};
use super::script::{Instruction, Kind, SPACES, World};
use crate::oracle::memory::{PlainMemory, Update, enclose, noise, place};
use crate::oracle::traffic::{
    Broadcast, Thread, Transfer, bank_passes, rounds, subwarp_size, transfers,
};
use crate::random::Random;

/// All that an instruction shows at the unit's ports. Each list is in order.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// With only their [`significant`] fields.
    pub requests: Vec<Request>,
    /// The words that it looks up in the constant cache.
    pub constants: Vec<u32>,
    /// All but those of the L1 cache.
    pub events: Vec<LsuEvents>,
    pub l1_hits: usize,
    pub l1_misses: usize,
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
    /// If loads are cached.
    l1: Option<Tags>,
    effects: Effects,
}

impl<'a> Oracle<'a> {
    pub fn new(world: &'a World) -> Self {
        let (memory, shared) = Default::default();
        let World { config, launch, .. } = world;
        let caches = config.l1_bytes > 0 && !launch.drawing;
        let l1 = caches.then(|| Tags::new(config, launch.large_l1));
        Self { world, memory, shared, l1, effects: Effects::default() }
    }

    /// Performs an instruction. An atomic's operands are chosen here, where what they meet is known.
    pub fn perform(&mut self, it: &mut Instruction) -> Effects {
        let random = &mut Random::new(it.plan.seed);
        if it.plan.kind == Kind::Output {
            return Effects { requests: outputs(it), ..Effects::default() };
        }
        if matches!(it.plan.kind, Kind::Shuffle(..) | Kind::Match) {
            self.exchange(it);
            return std::mem::take(&mut self.effects);
        }
        let (whole, size) = (it.plan.kind, subwarp_size(&self.world.config));
        let lanes = self.world.config.load_store_lanes;
        for first in (0..32).step_by(size) {
            let clocks = (first..first + size).step_by(lanes);
            let good: Vec<_> = clocks.flat_map(|from| self.admit(it, from..from + lanes)).collect();
            for space in SPACES {
                let there = good.iter().filter(|(its, _)| *its == space);
                let threads = Vec::from_iter(there.map(|&(_, thread)| thread));
                it.plan.kind = whole.within(space);
                match it.plan.kind {
                    Kind::Load(_) | Kind::Store(_) => {
                        self.transfer(it, &threads);
                        self.cost(it, &threads);
                    }
                    Kind::Atomic(_, operation) => self.update(it, operation, &threads, random),
                    Kind::Texture(geometry, kind) => self.sample(it, geometry, kind, &threads),
                    Kind::Fence => self.l1.iter_mut().for_each(Tags::clear),
                    Kind::Tiles(transposed) if space == Space::Shared => {
                        self.load_tiles(it, transposed, &threads);
                    }
                    _ => {}
                }
            }
            it.plan.kind = whole;
        }
        std::mem::take(&mut self.effects)
    }

    /// What is wrong with a thread's address, if anything is.
    fn fault(&self, it: &Instruction, thread: usize) -> Option<Fault> {
        let ((space, at), span) = (it.target(thread), it.plan.span());
        let (low, high) = self.world.bounds(space);
        let forbidden = matches!(
            it.plan.kind.within(space),
            Kind::Store(Space::Constant) | Kind::Atomic(Space::Local | Space::Constant, _)
        );
        let inside = at >= low && u64::from(at) + u64::from(span) <= u64::from(high);
        Some(match space {
            _ if at % span != 0 => Fault::Misaligned,
            _ if inside && !forbidden => return None,
            Space::Global => Fault::GlobalAddress,
            Space::Shared => Fault::SharedAddress,
            Space::Local => Fault::LocalAddress,
            Space::Constant => Fault::ConstantAddress,
        })
    }

    /// Those of one clock's threads whose addresses are good, with where those are. The first quarter
    /// of the warp that has a bad one is reported.
    fn admit(&mut self, it: &Instruction, threads: Range<usize>) -> Vec<(Space, Thread)> {
        let givers = match it.plan.kind {
            Kind::Fence => 0,
            Kind::Tiles(_) => 8 * it.plan.words(),
            _ => 32,
        };
        let active = |&thread: &usize| it.dispatch.mask.get_bit(thread) && thread < givers;
        let (mut good, mut bad) = (vec![], vec![]);
        for thread in threads.filter(active) {
            let is_near = (-65536..65536).contains(&(it.target(thread).1 as i32));
            match self.fault(it, thread) {
                None => good.push(thread),
                Some(Fault::SharedAddress) if is_near && matches!(it.plan.kind, Kind::Load(_)) => {}
                Some(fault) => bad.push((thread, fault)),
            }
        }
        if let Some(&(first, fault)) = bad.first() {
            let quarter = bad.iter().filter(|(thread, _)| thread / 8 == first / 8);
            let threads = quarter.map(|(thread, _)| 1 << thread).sum::<u32>().to_bits();
            let (resources, pc, address) =
                (it.dispatch.resources, it.dispatch.pc, it.address(first).to_bits());
            self.effects.fault_records.push(FaultRecord { fault, resources, threads, pc, address });
        }

        let World { config, index, launch, .. } = self.world;
        let slot = u32::from(*index) * config.warps as u32 + it.dispatch.tag.warp.to_u32();
        let local = launch.local_base.to_u32().wrapping_add(slot << launch.local_shift.index());
        let locate = |thread: usize| {
            let (space, at) = it.target(thread);
            let place = match space {
                Space::Shared => 16 * it.dispatch.resources.shared.to_u32() + at,
                Space::Local => local.wrapping_add(at / 4 * 128 + 4 * thread as u32 + at % 4),
                _ => at,
            };
            (space, (thread, place))
        };
        good.into_iter().map(locate).collect()
    }

    fn result(&mut self, it: &Instruction, word: usize, thread: usize, value: u32) {
        if it.dispatch.d.valid {
            self.effects.results.insert((it.dispatch.d.data.index() + word, thread), value);
        }
    }

    /// A shuffle or a match.
    fn exchange(&mut self, it: &Instruction) {
        let members = Vec::from_iter((0..32).filter(|&thread| it.dispatch.mask.get_bit(thread)));
        for &thread in &members {
            let own = it.address(thread);
            let value = if let Kind::Shuffle(mode, segment) = it.plan.kind {
                let other = source(mode, segment, thread, own).filter(|it| members.contains(it));
                it.b[0][other.unwrap_or(thread)]
            } else {
                members.iter().filter(|&&other| it.address(other) == own).map(|it| 1 << it).sum()
            };
            self.result(it, 0, thread, value);
        }
    }

    /// An `ldmatrix`, of whose rows these have good addresses.
    fn load_tiles(&mut self, it: &Instruction, transposed: bool, rows: &[Thread]) {
        for tile in 0..it.plan.words() {
            for thread in (0..32).filter(|&thread| it.dispatch.mask.get_bit(thread)) {
                let [low, high] = fragment(thread, transposed).map(|(row, column)| {
                    let given = rows.iter().find(|(giver, _)| *giver == 8 * tile + row);
                    given.map_or(0, |&(_, at)| self.shared.load(at + 2 * column as u32, 2) as u32)
                });
                self.result(it, tile, thread, high << 16 | low);
            }
        }
        self.replays(it, rows);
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
        let config = &self.world.config;
        match space {
            Space::Global => {
                for transfer in transfers(threads, it.plan.bytes, config) {
                    self.send(it, &transfer, 0..words);
                }
            }
            Space::Local => {
                for first in transfers(threads, it.plan.bytes.min(4), config) {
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
                    let lanes = config.load_store_lanes;
                    let clocks = pass.chunk_by(|a, b| a.0 / lanes == b.0 / lanes).count();
                    let lookups =
                        (0..words).flat_map(|word| vec![pass[0].1 / 4 + word as u32; clocks]);
                    self.effects.constants.extend(lookups);
                }
            }
        }
    }

    fn replays(&mut self, it: &Instruction, threads: &[Thread]) {
        let config = &self.world.config;
        let is_atomic = matches!(it.plan.kind, Kind::Atomic(..));
        let has_phases = config.load_store_lanes == 32 && !is_atomic;
        let (broadcast, rounds) = match it.plan.kind {
            _ if is_atomic => (Broadcast::Never, 1),
            _ if has_phases => (Broadcast::AnyWord, 1),
            _ if config.warp_coalescing => (Broadcast::AnyWord, it.plan.words()),
            Kind::Load(_) => (Broadcast::FirstWord, it.plan.words()),
            _ => (Broadcast::Never, it.plan.words()),
        };
        // A phase has as many threads as want 128 bytes.
        let size = if has_phases { 128 / it.plan.span() as usize } else { 32 };
        for phase in threads.chunk_by(|a, b| a.0 / size == b.0 / size) {
            let passes = bank_passes(phase, config.shared_banks as u32, broadcast).len();
            let replay = LsuEvents { replay: true, ..LsuEvents::default() };
            self.effects.events.extend(vec![replay; (passes - 1) * rounds]);
        }
    }

    /// A load's transaction is one read, or if it is cached one for each line that it misses.
    /// A store's is a write for each sector of each quarter-warp.
    fn send(&mut self, it: &Instruction, transfer: &Transfer, words: Range<usize>) {
        let is = |kind| it.plan.kind == kind;
        self.effects.events.push(LsuEvents {
            global_load: is(Kind::Load(Space::Global)),
            global_store: is(Kind::Store(Space::Global)),
            local_load: is(Kind::Load(Space::Local)),
            local_store: is(Kind::Store(Space::Local)),
            ..LsuEvents::default()
        });
        let groups = by_quarter_and_sector(&transfer.threads);
        if matches!(it.plan.kind, Kind::Load(_)) {
            let (caching, line) = (it.dispatch.modifiers.caching, self.world.config.l1_line as u32);
            let is_cached = it.plan.space() == Space::Local || caching != Caching::Global;
            let Some(tags) = self.l1.as_mut().filter(|_| is_cached) else {
                return self.effects.requests.push(read(transfer.address, transfer.bytes));
            };
            for (turn, at) in groups.iter().map(|group| group[0].1).enumerate() {
                if tags.load(at, caching == Caching::Streaming) {
                    self.effects.l1_hits += usize::from(turn == 0);
                } else {
                    self.effects.l1_misses += 1;
                    self.effects.requests.push(read(at / line * line, line));
                }
            }
            return;
        }
        for group in groups {
            self.l1.iter_mut().for_each(|tags| tags.store(group[0].1));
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
            let old = memory.update_flushing(at, update, !shared);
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
            self.l1.iter_mut().for_each(|tags| tags.evict(group[0].1));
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

fn read(address: u32, bytes: u32) -> Request {
    let (address, extra_sectors) = ((address / 32).to_bits(), (bytes / 32 - 1).to_bits());
    Request { address, extra_sectors, ..Request::default() }
}

/// Whether a request is a plain read of memory.
pub fn is_read(request: &Request) -> bool {
    request.purpose == Purpose::Data && !request.write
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
