//! Random instructions for the load/store unit, and the launch that they belong to.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use tesla_hw::memory::link::SampleKind;
use tesla_hw::prelude::{Bits, Maybe, Reinterpret, ToBits};
use tesla_hw::sm::types::{Dispatch, Launch};
use tesla_hw::vocabulary::{Atomic, Caching, Geometry, Op, Shuffle, Space};
use tesla_isa::{CONSTANT_BANK_BYTES, Config};

use crate::oracle::memory::{Update, noise};
use crate::random::Random;

/// A word for each thread of a warp.
pub type Register = [u32; 32];

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Load(Space),
    Store(Space),
    Atomic(Space, Atomic),
    Texture(Geometry, SampleKind),
    Output,
    Fence,
    /// With the threads in a segment.
    Shuffle(Shuffle, usize),
    Match,
    /// An `ldmatrix`, which may transpose.
    Tiles(bool),
}

impl Kind {
    /// The same in another space, if it names one.
    pub fn within(self, space: Space) -> Self {
        match self {
            Self::Load(_) => Self::Load(space),
            Self::Store(_) => Self::Store(space),
            Self::Atomic(_, operation) => Self::Atomic(space, operation),
            other => other,
        }
    }
}

/// The spaces, in the order in which a generic access goes through them.
pub const SPACES: [Space; 4] = [Space::Global, Space::Shared, Space::Local, Space::Constant];

/// The generic address of a space's first byte.
fn window(space: Space) -> u32 {
    tesla_isa::Space::ALL[space as usize].window()
}

/// How an access comes by its space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// It names it.
    Named,
    /// Its addresses are generic, and aimed at it.
    Generic,
    /// Some of them are aimed at the other spaces.
    Mixed,
}

/// How a warp's addresses lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// All threads take part, this many words apart, from an aligned address.
    Stride(u32),
    /// In order, but for at most one thread, which is a bit off.
    NearlyInOrder,
    /// In a block of up to 512 bytes.
    Cluster,
    /// In two words that are side by side.
    Crowd,
    /// All threads take part, and each shares a word with the one whose number differs in these bits.
    Pairs(u32),
    /// Each one bit off the same address, or not at all.
    BitsOff,
    /// About the ends of the space, and some misaligned.
    Edges,
}

/// An instruction in outline. The seed gives the rest.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub kind: Kind,
    pub bytes: u32,
    pub pattern: Pattern,
    pub reach: Reach,
    pub caching: Caching,
    pub seed: u64,
}

impl Plan {
    /// An instruction that names its space, and no cache.
    pub fn new(kind: Kind, bytes: u32, pattern: Pattern, seed: u64) -> Self {
        Self { kind, bytes, pattern, reach: Reach::Named, caching: Caching::Global, seed }
    }

    /// Any instruction that the chip has.
    pub fn any(config: &Config) -> impl Strategy<Value = Self> + Clone + use<> {
        let mut forms = vec![(Kind::Fence, 1); 2];
        for bytes in [1, 2, 4, 4, 8, 16] {
            let spaces = [Space::Global, Space::Global, Space::Shared, Space::Local];
            forms.extend(spaces.map(|space| (Kind::Load(space), bytes)));
            forms.extend(spaces.map(|space| (Kind::Store(space), bytes)));
            forms.push((Kind::Load(Space::Constant), bytes));
        }
        let (all, wide) = (Update::operations(config), Update::wide_operations(config));
        let atomics = [
            (config.global_atomics, Space::Global, 4, &all[..]),
            (config.global_atomics && config.wide_atomics, Space::Global, 8, &wide[..]),
            (config.shared_atomics, Space::Shared, 4, &all[..]),
            (config.shared_atomics && config.wide_shared_atomics, Space::Shared, 8, &all[..3]),
        ];
        for (_, space, bytes, operations) in atomics.into_iter().filter(|it| it.0) {
            let operations = operations.iter().chain(&[Atomic::CompareAndSwap; 2]);
            forms.extend(operations.map(|&operation| (Kind::Atomic(space, operation), bytes)));
        }
        if config.textures {
            for geometry in [Geometry::Index, Geometry::One, Geometry::Two, Geometry::Three] {
                forms.extend(
                    [4, 8, 16].map(|bytes| (Kind::Texture(geometry, SampleKind::Fetch), bytes)),
                );
            }
        }
        if config.has_graphics() {
            for kind in [SampleKind::Derived, SampleKind::Biased, SampleKind::Explicit] {
                forms.extend([4, 16].map(|bytes| (Kind::Texture(Geometry::Two, kind), bytes)));
                forms.push((Kind::Texture(Geometry::Three, kind), 8));
            }
            forms.extend([4, 8, 16, 4, 8, 16].map(|bytes| (Kind::Output, bytes)));
        }
        forms.extend(Self::across_the_warp(config).into_iter().step_by(3));
        Self::of_forms(config, forms)
    }

    /// Mostly shuffles, matches, matrix loads and wide accesses to shared memory.
    pub fn on_the_banks(config: &Config) -> impl Strategy<Value = Self> + Clone + use<> {
        let mut forms = Self::across_the_warp(config);
        for bytes in [4, 8, 8, 16, 16] {
            forms.extend([Kind::Load, Kind::Store].map(|kind| (kind(Space::Shared), bytes)));
        }
        Self::of_forms(config, forms)
    }

    /// The chip's instructions whose threads get what others hold or name, with their bytes.
    fn across_the_warp(config: &Config) -> Vec<(Kind, u32)> {
        let mut forms = vec![];
        let modes = [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Butterfly];
        for mode in modes.into_iter().filter(|_| config.shuffles) {
            forms.extend([32, 32, 16, 8, 4, 2, 1].map(|size| (Kind::Shuffle(mode, size), 4)));
        }
        forms.extend([(Kind::Match, 4); 6].into_iter().filter(|_| config.warp_match));
        for transposed in [false, true, false, true].into_iter().filter(|_| config.matrix_loads) {
            forms.extend([4, 8, 16, 16].map(|bytes| (Kind::Tiles(transposed), bytes)));
        }
        forms
    }

    /// One of these kinds with its bytes, on any addresses.
    fn of_forms(
        config: &Config,
        forms: Vec<(Kind, u32)>,
    ) -> impl Strategy<Value = Self> + Clone + use<> {
        let pattern = prop_oneof![
            select(&[0, 1, 1, 2, 3, 16][..]).prop_map(Pattern::Stride),
            Just(Pattern::NearlyInOrder),
            Just(Pattern::Cluster),
            Just(Pattern::Crowd),
            Just(Pattern::BitsOff),
            Just(Pattern::Edges),
        ];
        let (named, generic) = ([Reach::Named; 4], [Reach::Generic, Reach::Mixed]);
        let mut reaches = named.to_vec();
        reaches.extend(generic.into_iter().filter(|_| config.generic_addresses));
        let caching = select(&[Caching::Global, Caching::All, Caching::Streaming][..]);
        (select(forms), pattern, select(reaches), caching, any::<u64>().no_shrink()).prop_map(
            |((kind, bytes), pattern, reach, caching, seed)| Self {
                // Only global memory adds doubles, so no generic address may ask for it.
                reach: if kind.within(Space::Local) == kind.within(Space::Global)
                    || (kind, bytes) == (Kind::Atomic(Space::Global, Atomic::FloatAdd), 8)
                {
                    Reach::Named
                } else {
                    reach
                },
                caching,
                ..Self::new(kind, bytes, pattern, seed)
            },
        )
    }

    /// A store of bytes or halves, many of which meet in one word; or a load that shows the outcome.
    pub fn narrow_store() -> impl Strategy<Value = Self> + Clone {
        let kinds = [Space::Global, Space::Global, Space::Shared].map(Kind::Store);
        let kinds = [&kinds[..], &[Kind::Load(Space::Shared)]].concat();
        (select(kinds), 1..=2_u32, any::<u64>().no_shrink())
            .prop_map(|(kind, bytes, seed)| Self::new(kind, bytes, Pattern::Crowd, seed))
    }

    /// Mostly cached loads, of few lines or of many in one set, among what makes lines leave.
    pub fn on_the_cache(config: &Config) -> impl Strategy<Value = Self> + Clone + use<> {
        let mut kinds = vec![Kind::Load(Space::Global); 14];
        kinds.extend([Kind::Load, Kind::Store, Kind::Load].map(|kind| kind(Space::Local)));
        kinds.extend([Space::Global, Space::Global, Space::Shared].map(Kind::Store));
        kinds.extend([Kind::Load(Space::Shared), Kind::Load(Space::Constant), Kind::Fence]);
        kinds.extend(config.global_atomics.then_some(Kind::Atomic(Space::Global, Atomic::Add)));
        let way = (config.l1_bytes / config.l1_ways / 4) as u32;
        let strides = [0, 1, 1, 1, 32, way / 8, way / 2, way].map(Pattern::Stride);
        let patterns = [&strides[..], &[Pattern::Cluster, Pattern::Cluster, Pattern::BitsOff]];
        let cachings = vec![Caching::All, Caching::All, Caching::All, Caching::Streaming];
        (select(kinds), select(patterns.concat()), select(cachings), any::<u64>().no_shrink())
            .prop_map(|(kind, pattern, caching, seed)| Self {
                caching,
                ..Self::new(kind, 4, pattern, seed)
            })
    }

    /// The space of its addresses.
    pub fn space(self) -> Space {
        match self.kind {
            Kind::Load(space) | Kind::Store(space) | Kind::Atomic(space, _) => space,
            Kind::Tiles(_) => Space::Shared,
            _ => Space::Global,
        }
    }

    /// The bytes at each address, which it must be a multiple of.
    pub fn span(self) -> u32 {
        match self.kind {
            Kind::Texture(..) => 32,
            Kind::Tiles(_) => 16,
            Kind::Shuffle(..) | Kind::Match => 1,
            _ => self.bytes,
        }
    }

    /// The registers that its result or its data to store fill.
    pub fn words(self) -> usize {
        self.bytes.div_ceil(4) as usize
    }

    /// The registers of its data operand.
    pub fn operands(self) -> usize {
        match self.kind {
            Kind::Atomic(_, Atomic::CompareAndSwap) => 2 * self.words(),
            Kind::Store(_) | Kind::Atomic(..) | Kind::Output => self.words(),
            Kind::Texture(Geometry::Three, _) => 4,
            Kind::Texture(_, SampleKind::Biased | SampleKind::Explicit) => 4,
            Kind::Texture(Geometry::Two, _) => 2,
            _ => 1,
        }
    }
}

/// An instruction with the values of its registers.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub plan: Plan,
    pub dispatch: Dispatch,
    pub a: Register,
    pub b: Vec<Register>,
}

impl Instruction {
    /// A thread's address, as the program sees it.
    pub fn address(&self, thread: usize) -> u32 {
        self.a[thread].wrapping_add(self.dispatch.value.to_u32())
    }

    /// The space that it is in, and the address within that.
    pub fn target(&self, thread: usize) -> (Space, u32) {
        let address = self.address(thread);
        if self.plan.reach == Reach::Named {
            return (self.plan.space(), address);
        }
        let within = SPACES.map(|space| (space, address.checked_sub(window(space))));
        let below = within.into_iter().filter_map(|(space, at)| Some((space, at?)));
        below.min_by_key(|&(_, at)| at).unwrap_or((Space::Global, address))
    }
}

/// Where an SM stands, and what it has been launched with.
#[derive(Clone, Debug)]
pub struct World {
    pub config: Config,
    pub index: u8,
    pub launch: Launch,
    /// Most accesses are near one of these, so that they meet.
    haunts: [u32; 3],
}

impl World {
    pub fn new(config: &Config, seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let mut launch: Launch = random.wire();
        // Half the time nearly all addresses are mapped, so that high bits can differ.
        let margin = *random.pick(&[1 << 12, 1 << 27]);
        let (below, above) = (16 * random.below(margin), 16 * (1 + random.below(margin - 64)));
        (launch.memory_base, launch.memory_limit) =
            (below.to_bits(), ((1 << 32) - above).to_bits());
        let shift = *random.pick(&[12, 13, 15, 16, 18, 19, 19, 19_usize]);
        let mut up_to = |most: usize| most - random.below(most - 127) * random.below(2);
        launch.local_base = launch.local_base & 0xffff_fe00;
        launch.local_shift = shift.to_bits();
        launch.local_bytes = up_to(1 << (shift - 5)).to_bits();
        launch.large_l1 &= config.l1_bytes > 0;
        launch.shared_bytes = up_to(config.shared_bytes_with(launch.large_l1)).to_bits();
        launch.drawing = config.has_graphics() && random.one_in(5);
        let haunts = [(); 3].map(|()| random.bits() as u32);
        Self { config: config.clone(), index: random.bits() as u8, launch, haunts }
    }

    /// The first address of a space, and the first past it.
    pub fn bounds(&self, space: Space) -> (u32, u32) {
        match space {
            Space::Global => (self.launch.memory_base.to_u32(), self.launch.memory_limit.to_u32()),
            Space::Shared if self.launch.drawing => (0, 0),
            Space::Shared => (0, self.launch.shared_bytes.to_u32()),
            Space::Local => (0, self.launch.local_bytes.to_u32()),
            Space::Constant => (0, 2 * CONSTANT_BANK_BYTES),
        }
    }

    fn addresses(&self, plan: Plan, random: &mut Random) -> Register {
        let ((low, high), span) = (self.bounds(plan.space()), plan.span());
        let anchor =
            if random.one_in(3) { random.bits() as u32 } else { *random.pick(&self.haunts) };
        let base = (low + 511 + anchor % (high - low).saturating_sub(1024).max(1)) & !511;
        let bits = (high.max(1).ilog2() as usize + 2).min(32);
        let (stray, spread) = (random.below(48), 1 << random.below(10));
        let skew = random.below(512) as u32;
        std::array::from_fn(|thread| {
            let (item, bit) = (thread as u32 * span, 1 << random.below(bits));
            let address = match plan.pattern {
                Pattern::Stride(stride) => base.wrapping_add(item * stride),
                Pattern::NearlyInOrder => (base + item) ^ (bit * u32::from(thread == stray)),
                Pattern::Cluster => base.wrapping_add(skew + random.below(spread) as u32),
                Pattern::Crowd => base + (skew & !7) + random.below(8) as u32,
                Pattern::Pairs(bits) => base + 4 * (thread as u32).min(thread as u32 ^ bits),
                Pattern::BitsOff if thread % 8 == 0 => base + skew,
                Pattern::BitsOff => (base + skew) ^ bit,
                Pattern::Edges => {
                    let (edge, far) = (*random.pick(&[low, high]), 1 << random.below(32));
                    let near =
                        [edge, edge.wrapping_sub(1), edge ^ far, edge.wrapping_sub(far), far];
                    *random.pick(&near)
                }
            };
            let misaligned = plan.pattern == Pattern::Edges && random.one_in(6);
            address & !(span - 1) | u32::from(misaligned) << random.below(5)
        })
    }

    fn generic_addresses(&self, plan: Plan, random: &mut Random) -> Register {
        let in_each = SPACES.map(|space| {
            let addresses = self.addresses(Plan { kind: plan.kind.within(space), ..plan }, random);
            addresses.map(|address| address.wrapping_add(window(space)))
        });
        let strays = *random.pick(&[2, 2, 16]);
        std::array::from_fn(|thread| {
            let strays = plan.reach == Reach::Mixed && random.one_in(strays);
            in_each[if strays { random.below(4) } else { plan.space() as usize }][thread]
        })
    }

    /// Fills a plan in. The fields that it does not use hold junk, as the decoder leaves them.
    pub fn instruction(&self, plan: Plan) -> Instruction {
        let random = &mut Random::new(plan.seed);
        let mut it: Dispatch = random.wire();
        let regular = matches!(plan.pattern, Pattern::Stride(_) | Pattern::Pairs(_));
        it.tag.warp = random.below(self.config.warps).to_bits();
        it.tag.entry = (1_usize << random.below(8)).to_bits();
        let shared_bytes = self.config.shared_bytes_with(self.launch.large_l1);
        let room = shared_bytes - self.launch.shared_bytes.index();
        it.resources.shared = (*random.pick(&self.haunts) as usize % (room / 16 + 1)).to_bits();
        let mask = it.mask.to_u32();
        let sparse = mask & random.bits() as u32 & random.bits() as u32;
        let masks =
            [!0, !0, !0, !sparse, mask, sparse, mask & 0xff00_00ff, mask << 16, mask >> 24, 0];
        it.mask = if regular { u32::MAX } else { *random.pick(&masks) }.to_bits();

        let mut register = |used: bool| Maybe {
            valid: used && (regular || !random.one_in(12)),
            data: random.below(509).to_bits(),
        };
        let fence = plan.kind == Kind::Fence;
        it.a = register(!fence && plan.kind != Kind::Output);
        it.b =
            register(!fence && !matches!(plan.kind, Kind::Load(_) | Kind::Match | Kind::Tiles(_)));
        it.d = register(!fence && !matches!(plan.kind, Kind::Store(_) | Kind::Output));
        it.b_extra = (plan.operands() - 1).to_bits();
        if !matches!(plan.kind, Kind::Shuffle(..) | Kind::Match) {
            it.modifiers.width = plan.bytes.ilog2().to_bits();
        }
        if matches!(plan.kind, Kind::Load(_) | Kind::Store(_) | Kind::Atomic(..)) {
            it.modifiers.generic = plan.reach != Reach::Named;
            it.modifiers.space = if it.modifiers.generic { Space::Global } else { plan.space() };
        }
        if matches!(plan.kind, Kind::Load(_)) {
            let may_choose = it.modifiers.space == Space::Global;
            it.modifiers.caching = if may_choose { plan.caching } else { Caching::Global };
        }
        match plan.kind {
            Kind::Load(_) => it.op = Op::Ld,
            Kind::Store(_) => it.op = Op::St,
            Kind::Atomic(_, operation) => (it.op, it.modifiers.atomic) = (Op::Atom, operation),
            Kind::Texture(geometry, kind) => {
                it.op = [Op::Tex, Op::Smp, Op::Smpb, Op::Smpl][kind as usize];
                it.modifiers.geometry = geometry;
            }
            Kind::Output => it.op = Op::Out,
            Kind::Fence => it.op = Op::Membar,
            Kind::Shuffle(mode, size) => {
                let segment: Bits<4> = (32 / size).ilog2().to_bits();
                (it.op, it.modifiers.space, it.modifiers.atomic) =
                    (Op::Shfl, mode.cast(), segment.cast());
            }
            Kind::Match => it.op = Op::Match,
            Kind::Tiles(transposed) => (it.op, it.modifiers.negate_a) = (Op::Ldm, transposed),
        }

        let addresses = if plan.reach == Reach::Named {
            self.addresses(plan, random)
        } else {
            self.generic_addresses(plan, random)
        };
        if plan.kind == Kind::Output {
            it.value = (random.below(512) / plan.words() * plan.words()).to_bits();
        } else if !it.a.valid {
            it.value = addresses[0].to_bits();
        }
        let a = addresses.map(|at| at.wrapping_sub(it.value.to_u32()) * u32::from(it.a.valid));
        let data = |_| std::array::from_fn(|_| random.bits() as u32 * u32::from(it.b.valid));
        Instruction { plan, dispatch: it, a, b: (0..plan.operands()).map(data).collect() }
    }

    /// Stores that put a fresh memory's noise in every row of shared memory that `later` may use.
    pub fn prologue(&self, later: &[Instruction]) -> Vec<Instruction> {
        let mut rows = BTreeSet::new();
        for it in later.iter().filter(|_| !self.launch.drawing) {
            let end = self.launch.shared_bytes.to_u32();
            let targets = (0..32).map(|thread| it.target(thread));
            let inside = targets.filter(|&(space, at)| space == Space::Shared && at < end);
            let base = 16 * it.dispatch.resources.shared.index();
            rows.extend(inside.map(|(_, at)| (base + at as usize) / 128));
        }
        let fill = |row: usize| {
            let (kind, pattern) = (Kind::Store(Space::Shared), Pattern::Stride(1));
            let mut it = self.instruction(Plan::new(kind, 4, pattern, row as u64));
            (it.dispatch.resources.shared, it.dispatch.value) = ((8 * row).to_bits(), 0.into());
            it.a = std::array::from_fn(|thread| 4 * thread as u32);
            it.b[0] = std::array::from_fn(|thread| noise((32 * row + thread) as u64));
            it
        };
        rows.into_iter().map(fill).collect()
    }
}
