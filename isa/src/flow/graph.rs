//! Graph algorithms for control flow. None recurses, and none is worse than n log n.

/// A directed graph, as each node's successors.
pub(super) type Graph = [Vec<usize>];

/// Stands for no node.
pub(super) const NONE: usize = usize::MAX;

/// The graph with every edge turned round.
pub(super) fn reverse(graph: &Graph) -> Vec<Vec<usize>> {
    let mut reversed = vec![vec![]; graph.len()];
    for (from, successors) in graph.iter().enumerate() {
        successors.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// A depth-first search.
pub(super) struct Search {
    /// The nodes reached, in the order of first visit.
    pub preorder: Vec<usize>,
    /// The same, in the order of last visit.
    pub postorder: Vec<usize>,
    /// Each node's place in `preorder`, or `NONE`.
    pub number: Vec<usize>,
    /// The node that each was reached from, or `NONE`.
    pub parent: Vec<usize>,
}

impl Search {
    pub fn new(graph: &Graph, roots: impl IntoIterator<Item = usize>) -> Self {
        let (mut preorder, mut postorder) = (vec![], vec![]);
        let (mut number, mut parent) = (vec![NONE; graph.len()], vec![NONE; graph.len()]);
        let mut stack = vec![];
        for root in roots {
            if number[root] == NONE {
                number[root] = preorder.len();
                preorder.push(root);
                stack.push((root, graph[root].iter()));
            }
            while let Some((node, successors)) = stack.last_mut() {
                match successors.find(|&&next| number[next] == NONE) {
                    Some(&next) => {
                        (number[next], parent[next]) = (preorder.len(), *node);
                        preorder.push(next);
                        stack.push((next, graph[next].iter()));
                    }
                    None => postorder.extend(stack.pop().map(|(node, _)| node)),
                }
            }
        }
        Self { preorder, postorder, number, parent }
    }

    pub fn reached(&self, node: usize) -> bool {
        self.number[node] != NONE
    }
}

/// For each node, the first node of its strongly connected component that a search from `roots`, in
/// their order, meets: a loop's header. By Kosaraju's algorithm.
pub(super) fn headers(graph: &Graph, roots: &[usize]) -> Vec<usize> {
    let forward = Search::new(graph, roots.iter().copied().chain(0..graph.len()));
    let backward = Search::new(&reverse(graph), forward.postorder.into_iter().rev());
    let mut header = vec![NONE; graph.len()];
    for node in backward.preorder {
        let parent = backward.parent[node];
        header[node] = if parent == NONE { node } else { header[parent] };
    }
    header
}

/// For each node, whether it is the header of a component that no edge leaves.
pub(super) fn dead_ends(graph: &Graph, header: &[usize]) -> Vec<bool> {
    let mut dead_end: Vec<_> = (0..graph.len()).map(|node| header[node] == node).collect();
    for (from, successors) in graph.iter().enumerate() {
        dead_end[header[from]] &= successors.iter().all(|&to| header[to] == header[from]);
    }
    dead_end
}

/// A dominator tree.
pub(super) struct Dominators {
    /// A search of the tree, whose `parent` is each node's immediate dominator.
    pub tree: Search,
    /// The nodes that each dominates, itself included.
    pub size: Vec<usize>,
    /// Each node's distance from the root.
    pub depth: Vec<usize>,
}

impl Dominators {
    pub fn new(graph: &Graph, root: usize) -> Self {
        let mut children = vec![vec![]; graph.len()];
        immediate_dominators(graph, root).for_each(|(node, parent)| children[parent].push(node));
        let tree = Search::new(&children, [root]);
        let (mut size, mut depth) = (vec![1; graph.len()], vec![0; graph.len()]);
        for &node in &tree.preorder[1..] {
            depth[node] = depth[tree.parent[node]] + 1;
        }
        for &node in tree.preorder[1..].iter().rev() {
            size[tree.parent[node]] += size[node];
        }
        Self { tree, size, depth }
    }

    /// Whether every path to `node` passes `dominator`.
    pub fn dominates(&self, dominator: usize, node: usize) -> bool {
        self.tree.number[node].wrapping_sub(self.tree.number[dominator]) < self.size[dominator]
    }

    /// The nearest node that dominates both.
    pub fn common(&self, mut first: usize, second: usize) -> usize {
        while !self.dominates(first, second) {
            first = self.tree.parent[first];
        }
        first
    }
}

/// Each reachable node but the root, with its immediate dominator. By Lengauer and Tarjan's
/// algorithm, on preorder numbers.
fn immediate_dominators(graph: &Graph, root: usize) -> impl Iterator<Item = (usize, usize)> {
    let (search, predecessors) = (Search::new(graph, [root]), reverse(graph));
    let count = search.preorder.len();
    let mut forest = Forest {
        ancestor: vec![NONE; count],
        best: (0..count).collect(),
        semi: (0..count).collect(),
    };
    let (mut dominator, mut waiting) = (vec![0; count], vec![vec![]; count]);
    for w in (1..count).rev() {
        let node = search.preorder[w];
        for &from in predecessors[node].iter().filter(|&&from| search.reached(from)) {
            let best = forest.evaluate(search.number[from]);
            forest.semi[w] = forest.semi[w].min(forest.semi[best]);
        }
        let parent = search.number[search.parent[node]];
        waiting[forest.semi[w]].push(w);
        forest.ancestor[w] = parent;
        for v in std::mem::take(&mut waiting[parent]) {
            let best = forest.evaluate(v);
            dominator[v] = if forest.semi[best] < forest.semi[v] { best } else { parent };
        }
    }
    for w in 1..count {
        if dominator[w] != forest.semi[w] {
            dominator[w] = dominator[dominator[w]];
        }
    }
    (1..count).map(move |w| (search.preorder[w], search.preorder[dominator[w]]))
}

/// The part of the search tree that has been processed, with its paths compressed.
struct Forest {
    ancestor: Vec<usize>,
    best: Vec<usize>,
    semi: Vec<usize>,
}

impl Forest {
    /// The node with the lowest semidominator on the path up from `start`.
    fn evaluate(&mut self, start: usize) -> usize {
        let (mut path, mut v) = (vec![], start);
        while self.ancestor[v] != NONE && self.ancestor[self.ancestor[v]] != NONE {
            path.push(v);
            v = self.ancestor[v];
        }
        for v in path.into_iter().rev() {
            let above = self.ancestor[v];
            if self.semi[self.best[above]] < self.semi[self.best[v]] {
                self.best[v] = self.best[above];
            }
            self.ancestor[v] = self.ancestor[above];
        }
        self.best[start]
    }
}
