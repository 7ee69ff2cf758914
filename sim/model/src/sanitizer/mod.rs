//! The sanitizer: it looks at each instruction before the model executes it, and finds the bugs
//! that a run's results may hide.
//!
//! | Module | Finds or knows |
//! |---|---|
//! | `access` | accesses out of bounds, and reads of what was never written |
//! | `races` | two accesses that `order` does not relate, among those that `history` keeps |
//! | `attendance` | barriers and `_sync` functions that some threads miss |
//! | `shadow` | the allocations, the host's mistakes with them, and the findings of all launches |

mod access;
mod attendance;
mod bits;
mod finding;
mod history;
mod order;
mod races;
mod report;
mod shadow;

use rustc_hash::FxHashMap;
use tesla_isa::host::LaunchValues;
use tesla_isa::marks::{Event, Intent, Mark, Marks, SharedArray, Strength};
use tesla_isa::{Barrier, Config, Instruction, Kernel, Op, Space, Unit, WARP_SIZE};

use crate::lanes::{self, Lanes};
use crate::memory::Memory;
use crate::warp::{Stop, Surroundings, Warp};
use access::Frames;
use attendance::{Attendance, Flow};
use bits::Bits;
use history::History;
use order::{BlockOrder, Graph};
use races::{Conflict, intent};
use report::{Report, Site};
use shadow::Region;

pub use finding::{Finding, Party, Problem};
pub use shadow::Shadow;

/// What is known of one launch.
pub(crate) struct Sanitizer {
    code: Vec<Option<Instruction>>,
    marks: Vec<Option<Mark>>,
    /// How many instructions from each on are of no interest: they only compute in registers.
    plain: Vec<u32>,
    /// The shared arrays, by address.
    shared: Vec<Region>,
    is_in_lock_step: bool,
    /// Some load waits for another thread's store.
    has_polls: bool,
    graph: Graph,
    global: History,
    /// Those of the access under way.
    conflicts: Vec<Conflict>,
    flow: Option<Flow>,
    /// Whether an access follows a meeting, by their pcs.
    past: FxHashMap<(u32, u32), bool>,
    report: Report,
}

/// What is known of one block.
pub(crate) struct BlockState {
    order: BlockOrder,
    warps: Vec<WarpState>,
    /// These two are of its shared memory.
    written: Bits,
    history: History,
}

impl BlockState {
    fn site(&self, rank: usize, lane: usize, pc: u32) -> Site {
        Site { thread: self.order.first + (rank * WARP_SIZE + lane) as u32, pc }
    }
}

struct WarpState {
    attendance: Attendance,
    frames: Frames,
    /// When each thread last stored at an address the same value as a thread that it races with.
    agreed: FxHashMap<(Space, u32), [u64; WARP_SIZE]>,
}

/// The marks of a kernel that has no source: each access is the program's, and only atomics synchronise.
fn plain_marks(code: &[Option<Instruction>], shared_bytes: u32) -> Marks {
    let mark = |it: Instruction| {
        let strength = if it.op == Op::Atom { Strength::Synchronising } else { Strength::Plain };
        let element = it.modifiers.width.bytes().min(4) as u8;
        let intent = Intent { strength, element, is_test_and_set: false };
        matches!(it.op, Op::Ld | Op::St | Op::Atom | Op::Ldm).then_some(Mark::Access(intent))
    };
    let all = SharedArray { name: String::new(), address: 0, bytes: Some(shared_bytes) };
    Marks { code: code.iter().map(|it| it.and_then(mark)).collect(), shared: vec![all] }
}

impl Sanitizer {
    pub fn new(config: &Config, kernel: &Kernel, launch: LaunchValues) -> Self {
        let code = Vec::from_iter(kernel.code.iter().map(|&word| Instruction::decode(word).ok()));
        let Marks { code: marks, shared } =
            kernel.marks.clone().unwrap_or_else(|| plain_marks(&code, launch.shared_bytes));
        let region = |SharedArray { name, address, bytes }| {
            let name = match (name.is_empty(), bytes) {
                (true, _) => "the block's shared memory".into(),
                (_, Some(_)) => format!("the shared array `{name}`"),
                (_, None) => format!("the dynamic shared array `{name}`"),
            };
            Region::new(name, address, bytes.unwrap_or(launch.shared_bytes - kernel.shared_bytes))
        };
        let polls = |(it, mark): (&Option<Instruction>, &Option<Mark>)| {
            let synchronises =
                intent(*mark).is_some_and(|it| it.strength == Strength::Synchronising);
            synchronises && it.is_some_and(|it| it.op == Op::Ld)
        };
        let mut plain = vec![0; code.len() + 1];
        for (pc, (it, mark)) in code.iter().zip(&marks).enumerate().rev() {
            let computes = it.is_some_and(|it| {
                matches!(it.op.row().unit, Unit::Sp | Unit::SpOrSfu | Unit::Sfu | Unit::Multiply)
            });
            plain[pc] = if computes && mark.is_none() { plain[pc + 1] + 1 } else { 0 };
        }
        Self {
            plain,
            has_polls: code.iter().zip(&marks).any(polls),
            code,
            marks,
            shared: shared.into_iter().map(region).collect(),
            is_in_lock_step: !config.independent_threads,
            graph: Graph::new(),
            global: History::default(),
            conflicts: Vec::new(),
            flow: None,
            past: FxHashMap::default(),
            report: Report::new(kernel, launch),
        }
    }

    /// The shared memory that a block needs, with the gaps between its arrays.
    pub fn shared_bytes(&self) -> u32 {
        self.shared.last().map_or(0, |it| it.start + it.bytes)
    }

    pub fn start_block(&mut self, [x, y, z]: [u32; 3]) -> BlockState {
        let Report { launch, kernel, .. } = &self.report;
        let (threads, stride) = (self.report.threads_per_block(), self.report.stride());
        let index = z
            .wrapping_mul(launch.grid_y)
            .wrapping_add(y)
            .wrapping_mul(launch.grid_x)
            .wrapping_add(x);
        let warp = |first: u32| {
            let mut frames = Frames::new(launch.local_bytes);
            // Without marks, all of local memory is one frame.
            for lane in (0..WARP_SIZE).filter(|_| kernel.marks.is_none() && launch.local_bytes > 0)
            {
                frames.enter(lane, 0, launch.local_bytes);
            }
            let attendance = Attendance::new(!u32::MAX.unbounded_shl(threads - first));
            WarpState { attendance, frames, agreed: FxHashMap::default() }
        };
        BlockState {
            order: BlockOrder::new(
                index.wrapping_mul(stride),
                stride / WARP_SIZE as u32,
                self.graph.now,
            ),
            warps: (0..stride).step_by(WARP_SIZE).map(warp).collect(),
            written: Bits::new(self.shared_bytes().into()),
            history: History::default(),
        }
    }

    /// Checks and executes at least one of a warp's next instructions and at `most` so many, and gives
    /// their number. A thread whose access is out of bounds leaves that out, and goes on.
    #[inline]
    pub fn step(
        &mut self,
        block: &mut BlockState,
        warp: &mut Warp,
        most: u32,
        around: &mut Surroundings,
    ) -> Result<u32, Stop> {
        let (rank, path, program) = (warp.place.rank as usize, warp.control.path, around.program);
        let live = block.warps[rank].attendance.live;
        self.graph.now += 1;
        if self.is_in_lock_step {
            self.graph.meet(&mut block.order.warps[rank], path.active);
        }
        // Up to their join point the same threads run.
        let plain = self.plain.get(path.pc as usize).map_or(0, |&it| it);
        let count = plain.min(most).min(path.join.wrapping_sub(path.pc)).max(1);
        if count > 1 {
            self.graph.now += u64::from(count - 1);
            if self.is_in_lock_step {
                self.graph.meet(&mut block.order.warps[rank], path.active);
            }
        }
        let mut barred = 0;
        if let Some(Some(it)) = program.code.get(path.pc as usize)
            && let mask @ 1.. = path.active & warp.registers.test(it.guard)
        {
            match (it.op, self.marks[path.pc as usize]) {
                (_, Some(Mark::Access(intent))) => {
                    barred = self.check_access(block, warp, (it, mask), Some(intent), around)
                }
                (Op::St, _) => _ = self.check_access(block, warp, (it, mask), None, around),
                (_, Some(Mark::Event(event, operands))) => {
                    let operands = operands.map(|it| warp.registers.read(it));
                    self.note(
                        block,
                        rank,
                        (event, operands),
                        (path.pc, mask),
                        around.memory.watched_mut(),
                    );
                }
                (Op::Bar | Op::BarSync | Op::BarArrive, _) => {
                    self.reach_barrier(block, rank, mask, it, path.pc)
                }
                (Op::WarpSync, _) if self.report.kernel.marks.is_none() => {
                    self.reach_sync(block, rank, mask, &[u32::MAX; _], path.pc)
                }
                (Op::Membar, _) => block.order.fence(rank, self.graph.now),
                _ => {}
            }
            // The threads of a matrix operation wait for each other, before it and in it.
            if matches!(it.op, Op::Hmma | Op::Fmma | Op::Imma | Op::Ldm) {
                self.graph.now += 1;
                self.graph.meet(&mut block.order.warps[rank], mask);
            }
        }
        warp.run(count, barred, around)?;
        let left = warp.control.path.active | warp.control.elsewhere();
        if left != live {
            self.leave(block, rank, left);
        }
        Ok(count)
    }

    fn note(
        &mut self,
        block: &mut BlockState,
        rank: usize,
        (event, [first, second]): (Event, [&Lanes; 2]),
        (pc, mask): (u32, u32),
        memory: &mut Memory,
    ) {
        let Some(shadow) = memory.shadow_mut() else { return };
        if event == Event::Sync {
            return self.reach_sync(block, rank, mask, first, pc);
        }
        for lane in lanes::of(mask) {
            let (address, bytes) = (first[lane], second[lane]);
            match event {
                Event::Frame => block.warps[rank].frames.enter(lane, address, bytes),
                Event::Allocate => {
                    shadow.allocate(address, bytes);
                    shadow.claim_as(
                        address,
                        format!("an allocation that kernel `{}` made", self.report.kernel.name),
                    );
                    self.global.forget(address, bytes);
                }
                _ if shadow.free(address) => {}
                _ => {
                    let site = block.site(rank, lane, pc);
                    let (title, place) = shadow.bad_free(address);
                    self.report.add(Problem::BadFree, false, &[(site, "frees")], |_| {
                        (title.into(), vec![place])
                    });
                }
            }
        }
    }

    /// A barrier opens for the warps of a mask.
    pub fn open(&mut self, block: &mut BlockState, barrier: Barrier, waiters: u32) {
        if barrier.warps == 0 {
            self.take_attendance(block);
            self.graph.open(&mut block.order);
        } else {
            self.graph.open_counted(&mut block.order, barrier.number, waiters);
        }
    }

    pub fn finish(self, memory: &mut Memory) {
        if let Some(shadow) = memory.shadow_mut() {
            self.report.findings.into_iter().for_each(|it| shadow.add(it));
        }
    }
}
