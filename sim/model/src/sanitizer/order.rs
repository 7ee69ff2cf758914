//! Happens-before: which accesses come before which on any chip, however its warps are scheduled.
//!
//! Time counts the launch's instructions. An access is before a later one of the same thread; of the
//! same warp, if the two threads have met in between; and of the same block, if a barrier has opened
//! in between. That takes a few comparisons. What a thread learns through an atomic, a flag or a
//! counted barrier is a graph of [`Node`]s, which is searched only when those rules fail.

use rustc_hash::FxHashMap;
use tesla_isa::{BARRIERS, WARP_SIZE};

use super::history::Record;
use crate::lanes;

const WARP: u32 = WARP_SIZE as u32;

/// A number in [`Graph::nodes`]. The first node says nothing.
type NodeId = u32;

/// Knowledge of what is past: its own, and that of its parents.
#[derive(Clone, Copy, Default)]
struct Node {
    /// When it was made. It knows of nothing later.
    time: u64,
    parents: [NodeId; 2],
    /// It knows what the threads in `lanes`, of so many warps from a first thread on, did before `until`.
    /// If that is 0, it knows of their volatile accesses up to its own time.
    first: u32,
    warps: u32,
    lanes: u32,
    until: u64,
    /// The last search that came by.
    visited: u64,
}

/// An address through which threads signal: the first thread of its block if it is in shared memory,
/// and the address.
pub type Flag = (Option<u32>, u32);

/// The order within a block.
pub struct BlockOrder {
    /// The number in the launch of its first thread.
    pub first: u32,
    pub warps: Vec<WarpOrder>,
    /// When it started, or its barrier last opened.
    pub barrier: u64,
    has_passed_barrier: bool,
    /// When any of its threads last made a fence.
    fenced: u64,
    /// What has been brought to each counted barrier.
    arrivals: [NodeId; BARRIERS as usize],
}

#[derive(Clone, Default)]
pub struct WarpOrder {
    /// The threads that have met, and when, oldest first. Those that a later one makes needless are gone.
    meetings: Vec<(u32, u64)>,
    /// Before this time, what its threads wrote may be published.
    fenced: u64,
    /// What each thread has learnt, and the flag's node that it last took in.
    heard: [NodeId; WARP_SIZE],
    acquired: [NodeId; WARP_SIZE],
    has_heard: bool,
    /// Some thread has learnt something since the last meeting.
    has_acquired: bool,
    /// What each thread's next release says of its own block, once that has been worked out.
    published: [Option<NodeId>; WARP_SIZE],
}

impl WarpOrder {
    /// Whether `lane` has met, directly or through others, with `other` since `time`.
    #[inline(always)]
    fn has_met(&self, lane: u32, other: u32, time: u64) -> bool {
        let mut known = 1 << lane;
        for &(lanes, _) in self.meetings.iter().rev().take_while(|it| it.1 > time) {
            known |= if lanes & known != 0 { lanes } else { 0 };
        }
        known >> other & 1 == 1
    }
}

impl BlockOrder {
    pub fn new(first: u32, warps: u32, now: u64) -> Self {
        let (warps, arrivals) = (vec![WarpOrder::default(); warps as usize], [0; _]);
        Self { first, warps, barrier: now, has_passed_barrier: false, fenced: 0, arrivals }
    }

    /// How far what `other` did at `time` is from being before what `thread` does now, by the rules
    /// within a block: 0 if it is before; else 1 in the same warp, 2 in the same block, and 3.
    #[inline(always)]
    pub fn distance(&self, thread: u32, other: u32, time: u64) -> u32 {
        if other.wrapping_sub(self.first) >= WARP * self.warps.len() as u32 {
            3
        } else if time < self.barrier {
            0
        } else if other / WARP != thread / WARP {
            2
        } else {
            let warp = &self.warps[(thread.wrapping_sub(self.first) / WARP) as usize];
            (!warp.has_met(thread % WARP, other % WARP, time)).into()
        }
    }

    /// A warp makes a fence, so that its next release covers what came before.
    pub fn fence(&mut self, rank: usize, now: u64) {
        let warp = &mut self.warps[rank];
        (self.fenced, warp.fenced, warp.published) = (now, now, [None; _]);
    }

    /// Whether a release by this warp would say anything.
    pub fn has_news(&self, rank: usize) -> bool {
        self.fenced > 0 || self.warps[rank].has_heard
    }
}

/// The order between warps that signal to each other.
pub struct Graph {
    pub now: u64,
    nodes: Vec<Node>,
    flags: FxHashMap<Flag, NodeId>,
    /// The time up to which a node is known to cover the block of a warp, by the node and the warp.
    covered: FxHashMap<(NodeId, u32), u64>,
    searches: u64,
}

impl Graph {
    pub fn new() -> Self {
        let (flags, covered) = Default::default();
        Self { now: 1, nodes: vec![Node::default()], flags, covered, searches: 0 }
    }

    pub fn has_flags(&self) -> bool {
        !self.flags.is_empty()
    }

    /// Whether an access is before what `thread` does now. If both `are_volatile`, no fence is needed.
    #[inline]
    pub fn is_before(
        &mut self,
        block: &BlockOrder,
        thread: u32,
        earlier: Record,
        are_volatile: bool,
    ) -> bool {
        let (other, time) = (earlier.thread, earlier.time());
        let heard = block.warps[(thread.wrapping_sub(block.first) / WARP) as usize].heard
            [(thread % WARP) as usize];
        block.distance(thread, other, time) == 0
            || (heard != 0 && self.search(heard, other, time, are_volatile))
    }

    fn search(&mut self, start: NodeId, thread: u32, time: u64, are_volatile: bool) -> bool {
        if self.covered.get(&(start, thread / WARP)).is_some_and(|&until| time < until) {
            return true;
        }
        self.searches += 1;
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            let node = &mut self.nodes[id as usize];
            if node.time < time
                || std::mem::replace(&mut node.visited, self.searches) == self.searches
            {
                continue;
            }
            let is_among = thread.wrapping_sub(node.first) / WARP < node.warps
                && node.lanes >> (thread % WARP) & 1 == 1;
            if is_among && (time < node.until || (are_volatile && node.until == 0)) {
                if node.lanes == u32::MAX && node.until > 0 {
                    self.covered.insert((start, thread / WARP), node.until);
                }
                return true;
            }
            pending.extend(node.parents);
        }
        false
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(Node { time: self.now, ..node });
        self.nodes.len() as NodeId - 1
    }

    /// What either knows.
    fn join(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let last = self.nodes.len() - 1;
        match (a.min(b), a.max(b)) {
            (older, newer)
                if older == 0
                    || older == newer
                    || self.nodes[newer as usize].parents.contains(&older) =>
            {
                newer
            }
            // The lanes of a warp mostly ask the same.
            (older, newer) if self.nodes[last].parents == [older, newer] => last as NodeId,
            (older, newer) => self.add(Node { parents: [older, newer], ..Node::default() }),
        }
    }

    /// What some threads of a warp have learnt, together with `more`.
    fn pool(&mut self, warp: &WarpOrder, lanes: u32, more: NodeId) -> NodeId {
        let (mut all, mut last) = (more, 0);
        for heard in lanes::of(if warp.has_heard { lanes } else { 0 }).map(|lane| warp.heard[lane])
        {
            if std::mem::replace(&mut last, heard) != heard {
                all = self.join(all, heard);
            }
        }
        all
    }

    /// These threads of a warp are together.
    #[inline(always)]
    pub fn meet(&mut self, warp: &mut WarpOrder, lanes: u32) {
        match warp.meetings.last_mut() {
            Some(last) if last.0 == lanes && !warp.has_acquired => last.1 = self.now,
            _ => self.meet_anew(warp, lanes),
        }
    }

    fn meet_anew(&mut self, warp: &mut WarpOrder, lanes: u32) {
        // An earlier meeting of some of these is needless, unless one in between passed its news on.
        let mut since = 0;
        for index in (0..warp.meetings.len()).rev() {
            match warp.meetings[index].0 {
                earlier if earlier & (!lanes | since) == 0 => _ = warp.meetings.remove(index),
                _ if lanes & !since == 0 => break,
                earlier => since |= earlier,
            }
        }
        warp.meetings.push((lanes, self.now));
        warp.has_acquired = false;
        if warp.has_heard {
            let all = self.pool(warp, lanes, 0);
            warp.heard = lanes::select(lanes, &[all; _], &warp.heard);
        }
    }

    /// The barrier of the whole block opens.
    pub fn open(&mut self, block: &mut BlockOrder) {
        self.now += 1;
        (block.barrier, block.has_passed_barrier) = (self.now, true);
        let all = block.warps.iter().fold(0, |all, warp| self.pool(warp, u32::MAX, all));
        for warp in &mut block.warps {
            (warp.heard, warp.has_heard, warp.published) = ([all; _], all != 0, [None; _]);
            warp.meetings.clear();
        }
    }

    /// A warp comes to a barrier that counts warps.
    pub fn arrive(&mut self, block: &mut BlockOrder, rank: usize, number: u32) {
        let known = self.pool(&block.warps[rank], u32::MAX, block.arrivals[number as usize]);
        let own = Node {
            first: block.first + rank as u32 * WARP,
            warps: 1,
            lanes: u32::MAX,
            ..Node::default()
        };
        block.arrivals[number as usize] =
            self.add(Node { parents: [known, 0], until: self.now, ..own });
    }

    /// Such a barrier lets some warps go.
    pub fn open_counted(&mut self, block: &mut BlockOrder, number: u32, waiters: u32) {
        let brought = std::mem::take(&mut block.arrivals[number as usize]);
        for rank in lanes::of(waiters) {
            (block.warps[rank].heard, block.warps[rank].has_heard) = ([brought; _], true);
        }
    }

    /// A thread reads a flag, and so learns what its writers knew.
    pub fn acquire(&mut self, warp: &mut WarpOrder, lane: usize, flag: Flag) {
        if let Some(&node) = self.flags.get(&flag).filter(|&&it| it != warp.acquired[lane]) {
            (warp.heard[lane], warp.acquired[lane]) = (self.join(warp.heard[lane], node), node);
            (warp.has_heard, warp.has_acquired) = (true, true);
        }
    }

    /// A thread changes a flag. Whoever reads that learns of this change, of all that the thread has
    /// learnt through flags, and of what it knew of its own block at the last fence.
    pub fn release(&mut self, block: &mut BlockOrder, rank: usize, lane: usize, flag: Flag) {
        let warp = &block.warps[rank];
        let published = warp.published[lane].unwrap_or_else(|| self.publish(block, rank, lane));
        let known = self.join(published, warp.heard[lane]);
        let earlier = self.flags.get(&flag).copied().unwrap_or(0);
        let own = Node {
            first: block.first + rank as u32 * WARP,
            warps: 1,
            lanes: 1 << lane,
            ..Node::default()
        };
        let node = self.add(Node { parents: [earlier, known], ..own });
        self.flags.insert(flag, node);
        block.warps[rank].published[lane] = Some(published);
    }

    fn publish(&mut self, block: &BlockOrder, rank: usize, lane: usize) -> NodeId {
        let (warp, mut newest) = (&block.warps[rank], 0);
        let mut cover = |first, warps, lanes, until| {
            if until > 0 {
                newest = self.add(Node {
                    parents: [newest, 0],
                    first,
                    warps,
                    lanes,
                    until,
                    ..Node::default()
                });
            }
        };
        let barrier = if block.has_passed_barrier { block.barrier } else { 0 };
        cover(block.first, block.warps.len() as u32, u32::MAX, barrier.min(block.fenced));
        let (first, mut known) = (block.first + rank as u32 * WARP, 1 << lane);
        cover(first, 1, known, warp.fenced);
        for &(lanes, time) in warp.meetings.iter().rev() {
            if lanes & known != 0 && lanes & !known != 0 {
                known |= lanes;
                cover(first, 1, known, time.min(warp.fenced));
            }
        }
        newest
    }
}
