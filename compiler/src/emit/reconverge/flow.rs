//! A function's control flow, with the nodes and edges that reconvergence adds.

use tesla_isa::Op;

use crate::emit::{Piece, predicate};
use crate::graph;
use crate::ir::Meeting;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// The piece with the same index.
    Code,
    /// Only leads on.
    Jump,
    /// Threads that have noted one of these numbers take the first edge, and the rest the second.
    Test(Vec<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Forward,
    /// To the next turn of a loop.
    Back,
    /// No thread takes it. It says where threads may get to by way of later turns.
    Later,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub to: usize,
    pub way: Way,
    /// Its threads run to their end at once, and nobody waits for them.
    pub escapes: bool,
    /// The number of their destination, if its threads must note that.
    pub notes: Option<u32>,
}

impl Edge {
    pub fn new(to: usize, way: Way) -> Self {
        Self { to, way, escapes: false, notes: None }
    }
}

pub struct Node {
    pub role: Role,
    /// Those that threads take come first, in the order of a piece's targets.
    pub edges: Vec<Edge>,
    pub meeting: Meeting,
    /// What threads on their way here may have noted. If it is only one number, it is the node's own.
    pub numbers: Vec<u32>,
    /// The piece in front of which it is laid out.
    pub before: usize,
    /// Each turn of a loop starts here.
    pub is_top: bool,
    /// Threads can leave the function here.
    pub may_end: bool,
    /// As that of a piece.
    pub is_uniform: bool,
}

/// The first node is the entry.
pub struct Flow {
    pub nodes: Vec<Node>,
}

/// An edge, as its source and its place among that node's edges.
pub type EdgeId = (usize, usize);

impl Flow {
    pub fn new(pieces: &[Piece]) -> Self {
        let mut flow = Self { nodes: Vec::new() };
        for (index, (piece, entrances)) in
            pieces.iter().zip(predicate::entrances(pieces)).enumerate()
        {
            flow.add(Role::Code, Vec::new(), index);
            if entrances > 0 {
                let node = &mut flow.nodes[index];
                node.edges.extend(piece.targets.iter().map(|&to| Edge::new(to, Way::Forward)));
                (node.meeting, node.is_uniform) = (piece.meeting, piece.is_uniform);
                node.may_end = piece.targets.is_empty()
                    || piece.lines.iter().any(|it| matches!(it.instruction.op, Op::Exit | Op::Ret));
            }
        }
        flow
    }

    pub fn add(&mut self, role: Role, edges: Vec<Edge>, before: usize) -> usize {
        let (index, meeting) = (self.nodes.len(), Meeting::None);
        let numbers = vec![index as u32];
        self.nodes.push(Node {
            role,
            edges,
            meeting,
            numbers,
            before,
            is_top: false,
            may_end: false,
            is_uniform: false,
        });
        index
    }

    pub fn edge(&mut self, (from, place): EdgeId) -> &mut Edge {
        &mut self.nodes[from].edges[place]
    }

    /// Every edge of these nodes.
    pub fn edges_of(
        &self,
        nodes: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = (EdgeId, Edge)> {
        nodes.into_iter().flat_map(|from| {
            self.nodes[from].edges.iter().enumerate().map(move |(place, &it)| ((from, place), it))
        })
    }

    /// The source and the target of every edge but those of one kind.
    pub fn edges_but(&self, way: Way) -> impl Iterator<Item = (usize, usize)> {
        let edges = self.edges_of(0..self.nodes.len()).filter(move |(_, it)| it.way != way);
        edges.map(|((from, _), it)| (from, it.to))
    }

    /// Where threads go from a node.
    pub fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.nodes[node].edges.iter().filter(|it| it.way != Way::Later).map(|it| it.to)
    }

    pub fn predecessors_but(&self, way: Way) -> Vec<Vec<usize>> {
        graph::predecessors(self.nodes.len(), self.edges_but(way))
    }

    pub fn dominators_but(&self, way: Way) -> Vec<Option<usize>> {
        graph::dominators(self.nodes.len(), self.edges_but(way), 0)
    }

    /// The nodes for which a test holds.
    pub fn those(&self, test: impl Fn(&Node) -> bool) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&it| test(&self.nodes[it])).collect()
    }

    /// For each node, whether its threads may yet come to a meeting of at least this rank.
    pub fn ahead(&self, least: Meeting) -> Vec<bool> {
        let (predecessors, meetings) =
            (self.predecessors_but(Way::Later), self.those(|it| it.meeting >= least));
        graph::reached(self.nodes.len(), meetings, |it| predecessors[it].iter().copied())
    }

    pub fn loops(&self, among: &[usize]) -> Vec<Vec<usize>> {
        graph::loops(among, |it| self.successors(it))
    }

    /// The one node to which these edges lead, if need be by way of a funnel.
    pub fn one_way_in(&mut self, edges: &[EdgeId]) -> usize {
        let first = self.edge(edges[0]).to;
        if edges.iter().all(|&it| self.edge(it).to == first) {
            first
        } else {
            self.funnel(edges, first)
        }
    }

    /// Leads the edges to one new node, from which tests send each thread where it was going, to
    /// `first` before any other place but an end with no barrier on its way. They must have several targets. Gives the new node.
    pub fn funnel(&mut self, edges: &[EdgeId], first: usize) -> usize {
        let mut targets: Vec<_> = edges.iter().map(|&it| self.edge(it).to).collect();
        let barrier_ahead = self.ahead(Meeting::Call);
        targets.sort_unstable_by_key(|&to| {
            (barrier_ahead[to], to != first, self.nodes[to].before, to)
        });
        targets.dedup();
        let mut head = targets.pop().expect("there are edges");
        for target in targets.into_iter().rev() {
            let Node { numbers, before, .. } = &self.nodes[target];
            let all = [&numbers[..], &self.nodes[head].numbers].concat();
            let edges = [target, head].map(|to| Edge::new(to, Way::Forward));
            head = self.add(Role::Test(numbers.clone()), edges.into(), *before);
            self.nodes[head].numbers = all;
        }
        for &(from, place) in edges {
            let Edge { to, way, .. } = *self.edge((from, place));
            // What goes to a test has been noted already.
            if let [number] = self.nodes[to].numbers[..]
                && way == Way::Forward
                && self.nodes[from].role != Role::Test(vec![number])
            {
                self.edge((from, place)).notes = Some(number);
            }
            self.edge((from, place)).to = head;
        }
        head
    }
}
