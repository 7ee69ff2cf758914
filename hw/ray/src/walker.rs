//! Each ray's way through its tree.

use tesla_hdl::prelude::*;
use tesla_isa::ray::{CHILDREN, NO_TRIANGLE, RECORD_BYTES, STACK_LEVELS};
use tesla_vocabulary::Fault;

use crate::order::{Rank, rank, reaches};
use crate::records::{Answer, Bounds, Child, Children, Hit, OFFSET_BITS, RayTag, Reached};
use crate::records::{Resident, SLOT_BITS, Slot, Visits};

const LEVEL_BITS: usize = STACK_LEVELS.ilog2() as usize;
const STACK_BITS: usize = SLOT_BITS + LEVEL_BITS;

/// A ray that is new to the walker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Start {
    /// The address of its first node, unless it can hit nothing.
    pub root: Maybe<Word>,
    /// The least t that counts,
    pub t_min: Rank,
    /// and the greatest, as a float.
    pub t_max: Word,
    /// The first hit will do.
    pub any_hit: bool,
    /// Its sender's name for it.
    pub tag: RayTag,
}

/// How far a ray has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Progress {
    /// The nearest hit so far. Before any, its t is the greatest that counts.
    best: Hit,
    t_min: Rank,
    any_hit: bool,
    tag: RayTag,
    /// The entries on its stack.
    depth: Bits<{ LEVEL_BITS + 1 }>,
    visits: Visits,
}

/// What a ray brings to its turn. With no children, it takes those on top of its stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Turn {
    slot: Slot,
    children: Children,
    /// The low bits of a root's address.
    misalignment: Bits<OFFSET_BITS>,
}

/// Keeps each ray's best hit and its stack, and says what it visits next. One ray a clock; latency 4.
///
/// An entry of the stack holds the children of one node that still wait, nearest first. A child is
/// dropped when the ray would enter its box only after its best hit.
#[derive(LogicBlock, Part)]
pub struct Walker {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// What no ray may go beyond.
    pub bounds: Signal<In, Bounds>,
    /// New rays.
    pub starts: Signal<In, Maybe<Resident<Start>>>,
    /// Rays that come from a node, and have their turn at once.
    pub children: Signal<In, Maybe<Resident<Children>>>,
    /// Rays that come from a triangle.
    pub candidates: Signal<In, Maybe<Resident<Maybe<Hit>>>>,
    /// The record that each goes to next,
    pub visits: Sender<Resident<Child>>,
    /// or its end.
    pub answers: Sender<Resident<Answer>>,

    // The rays that wait for a turn, by priority.
    tested: Fifo<Shader, Resident<Maybe<Hit>>>,
    /// Those that have dropped all their children, and have more on their stacks.
    retreating: Fifo<Shader, Slot>,
    starting: Fifo<Shader, Resident<Start>>,

    progress: Ram<Shader, Progress, SLOT_BITS>,
    stacks: Ram<Shader, Array<Maybe<Reached>, { CHILDREN - 1 }>, STACK_BITS>,

    // The second clock's turn, and what it has besides.
    chosen: Delay<Shader, Turn>,
    candidate: Delay<Shader, Hit>,
    start: Delay<Shader, Start>,
    // The third's.
    judged: Delay<Shader, Turn>,
    current: Reg<Shader, Progress>,
    popped: Reg<Shader, bool>,

    onward: Fifo<Shader, Resident<Child>>,
    ended: Fifo<Shader, Resident<Answer>>,
}

impl Walker {
    /// A walker for this many rays.
    pub fn new(slots: usize) -> Self {
        Self {
            tested: Fifo::new(slots),
            retreating: Fifo::new(slots),
            starting: Fifo::new(slots),
            progress: Ram::new(slots),
            stacks: Ram::new(slots * STACK_LEVELS),
            onward: Fifo::new(slots),
            ended: Fifo::new(slots),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl Walker {
    /// The first clock: picks a ray, and reads its progress.
    fn choose(&mut self) {
        let (starts, candidates) = (self.starts.val(), self.candidates.val());
        self.starting.push.offer(starts.valid, starts.data);
        self.tested.push.offer(candidates.valid, candidates.data);

        let (opened, tested) = (self.children.val(), self.tested.pop.offered());
        let (retreating, starting) = (self.retreating.pop.offered(), self.starting.pop.offered());
        self.tested.pop.accept(!opened.valid);
        self.retreating.pop.accept(!opened.valid && !tested.valid);
        let resumes = opened.valid || tested.valid || retreating.valid;
        self.starting.pop.accept(!resumes);

        let turn = if opened.valid {
            Turn { slot: opened.data.slot, children: opened.data.item, ..Turn::default() }
        } else if tested.valid {
            Turn { slot: tested.data.slot, ..Turn::default() }
        } else if retreating.valid {
            Turn { slot: retreating.data, ..Turn::default() }
        } else {
            first_turn(starting.data)
        };
        self.chosen.set(Maybe::new(resumes || starting.valid, turn));
        self.candidate.set(tested.data.item.when(self.tested.pop.fire()));
        self.start.set(self.starting.pop.taken().map(|it| it.item));
        self.progress.read(resumes, turn.slot);
    }

    /// The second: takes a hit that is better, and reads the top of the stack.
    fn judge(&mut self) {
        let (turn, candidate, start) = (self.chosen.q(), self.candidate.q(), self.start.q());
        let mut progress = if start.valid { begin(start.data) } else { self.progress.data() };
        if candidate.valid && improves(candidate.data, progress) {
            progress.best = candidate.data;
            if progress.any_hit {
                progress.depth = 0.into();
            }
        }
        let pops = turn.valid && !turn.data.children[0].valid && progress.depth.any();
        if pops {
            progress.depth = progress.depth - 1;
        }
        self.stacks.read(pops, stack_entry(turn.data.slot, progress));
        self.judged.set(turn);
        if turn.valid {
            self.current.set(progress);
            self.popped.set(pops);
        }
    }

    /// The third: sends the ray to its nearest child, and pushes the others.
    fn advance(&mut self) {
        let Maybe { valid, data: Turn { slot, children, misalignment } } = self.judged.q();
        let (progress, bounds) = (self.current.q(), self.bounds.val());
        let top = self.stacks.data();
        let waiting = Array([top[0], top[1], top[2], Maybe::default()]);
        let all = if self.popped.q() { waiting } else { children };
        let left = all.map(|it| it.when(reaches(it.data.entry, rank(progress.best.t))));
        let (next, pushes) = (left[0], left[1].valid);

        let address: Word = concat(next.data.child.record, misalignment);
        let fault = if !next.valid {
            Fault::None
        } else if misalignment.any() {
            Fault::Misaligned
        } else if address < bounds.base || (address | (RECORD_BYTES as u64 - 1)) >= bounds.limit {
            Fault::GlobalAddress
        } else if progress.visits == bounds.visits
            || (pushes && progress.depth == STACK_LEVELS as u64)
        {
            Fault::BadTree
        } else {
            Fault::None
        };
        let faults = fault != Fault::None;
        let goes_on = valid && next.valid && !faults;
        let retreats = valid && !next.valid && progress.depth.any();

        let others = Array([left[1], left[2], left[3]]);
        self.stacks.write(goes_on && pushes, stack_entry(slot, progress), others);
        let (depth, visits) = (progress.depth + pushes, progress.visits + next.valid);
        self.progress.write(valid, slot, Progress { depth, visits, ..progress });

        self.onward.push.offer(goes_on, Resident { slot, item: next.data.child });
        self.retreating.push.offer(retreats, slot);
        let address = if faults { address } else { 0.into() };
        let answer = Answer { hit: progress.best, tag: progress.tag, fault, address };
        self.ended.push.offer(valid && !goes_on && !retreats, Resident { slot, item: answer });
    }
}

impl Logic for Walker {
    #[hdl_gen]
    fn update(&mut self) {
        self.choose();
        self.judge();
        self.advance();
        connect(&mut self.onward.pop, &mut self.visits);
        connect(&mut self.ended.pop, &mut self.answers);
        let has_room = (!self.starts.val().valid || self.starting.push.ready.val())
            && (!self.candidates.val().valid || self.tested.push.ready.val())
            && (!self.retreating.push.valid.val() || self.retreating.push.ready.val())
            && (!self.onward.push.valid.val() || self.onward.push.ready.val())
            && (!self.ended.push.valid.val() || self.ended.push.ready.val());
        assert!(has_room, "every queue has room for all the rays");
    }
}

/// A root is a child that every ray reaches.
#[hdl_fn]
fn first_turn(start: Resident<Start>) -> Turn {
    let root = start.item.root;
    let child = Child { record: root.data.get_bits(OFFSET_BITS), is_triangle: false };
    let mut children = Children::default();
    children[0] = Maybe::new(root.valid, Reached { child, entry: 0.into() });
    Turn { slot: start.slot, children, misalignment: root.data.resize() }
}

#[hdl_fn]
fn begin(start: Start) -> Progress {
    let Start { t_min, t_max, any_hit, tag, .. } = start;
    let best = Hit { t: t_max, triangle: NO_TRIANGLE.to_bits(), ..Hit::default() };
    Progress { best, t_min, any_hit, tag, ..Progress::default() }
}

/// Of two hits with one t, the lower triangle wins, so the order of the visits does not matter.
#[hdl_fn]
fn improves(hit: Hit, progress: Progress) -> bool {
    let (t, best) = (rank(hit.t), rank(progress.best.t));
    t >= progress.t_min && (t < best || (t == best && hit.triangle < progress.best.triangle))
}

/// The first free entry of a ray's stack.
#[hdl_fn]
fn stack_entry(slot: Slot, progress: Progress) -> Bits<STACK_BITS> {
    concat(slot, progress.depth.resize::<LEVEL_BITS>())
}
