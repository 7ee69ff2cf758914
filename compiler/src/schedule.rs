//! Orders each block's instructions to hide latencies, within a budget of registers.
//!
//! The program's own order is the fallback. A later instruction goes ahead of it only if the
//! registers in use stay within the budget at every instruction that it passes.

use std::collections::HashMap;

use tesla_isa::{Config, Predicate, Space};

use super::ir::{Access, Block, Class, Function, Instruction, Kind, Liveness, Value};

/// How far ahead the scheduler looks.
const WINDOW: usize = 48;
/// The register counts above which fewer warps fit on G80 or GT200. Up to the next, more cost nothing.
const OCCUPANCY_STEPS: [i32; 7] = [10, 16, 20, 24, 32, 42, 64];
/// The same on TU102. The last leaves the allocator room to align wide operands.
const SUB_CORE_STEPS: [i32; 5] = [64, 72, 80, 96, 120];

/// A number of live words and of live predicates.
type Pressure = [i32; 2];

#[derive(Clone, Default)]
struct Node {
    /// The instructions that must follow, each with the clocks that it must wait.
    successors: Vec<(usize, u32)>,
    waiting_for: usize,
    /// When its operands are there.
    ready: u32,
    /// The longest path from it to the block's end.
    height: u32,
    /// The values that it reads last and that no later block needs.
    reads: Vec<Value>,
    /// The most that is live before or after it.
    peak: Pressure,
}

/// Gives the number of registers that the budget still has room for, all through the function.
/// With up to `free` registers, the most warps fit.
pub fn schedule(function: &mut Function, free: u32, max_registers: u32, config: &Config) -> usize {
    let live = Liveness::of(function);
    let mut unread = vec![0; function.classes.len()];
    let mut graphs = Vec::new();
    for (block, leaving) in function.blocks.iter().zip(&live.leaving) {
        let mut nodes = dependences(function, block, config);
        measure(&mut nodes, block, leaving, &function.classes, &mut unread);
        graphs.push(nodes);
    }
    let needed = graphs.iter().flatten().map(|node| node.peak[0]).max().unwrap_or(0);
    let steps = if config.sub_cores { &SUB_CORE_STEPS[..] } else { &OCCUPANCY_STEPS };
    let step = steps.iter().copied().find(|&it| it >= needed.max(free as i32)).unwrap_or(needed);
    // One spare register makes up for an allocation that is not perfect.
    let words = needed.max(step - 1).min(max_registers as i32 - 1);
    let budget = [words, i32::from(Predicate::TRUE.0) - 1];
    let mut used = 0;
    for ((block, nodes), leaving) in function.blocks.iter_mut().zip(graphs).zip(&live.leaving) {
        let order = order(nodes, block, &function.classes, budget, &mut unread, config);
        let mut instructions: Vec<_> = block.instructions.drain(..).map(Some).collect();
        block.instructions.extend(order.into_iter().filter_map(|index| instructions[index].take()));
        let mut nodes = vec![Node::default(); block.instructions.len()];
        measure(&mut nodes, block, leaving, &function.classes, &mut unread);
        used = nodes.iter().map(|node| node.peak[0]).fold(used, i32::max);
    }
    usize::try_from(words - used).unwrap_or(0)
}

fn dependences(function: &Function, block: &Block, config: &Config) -> Vec<Node> {
    // A value that will take a parameter's place waits for that parameter's readers, so that the
    // two can share a register.
    let mut replaces = HashMap::new();
    for edge in &block.edges {
        let pairs = edge.arguments.iter().zip(&function.blocks[edge.target].parameters);
        replaces.extend(pairs.filter_map(|(argument, old)| Some((argument.value()?, *old))));
    }
    let mut nodes = vec![Node::default(); block.instructions.len()];
    let (mut writers, mut readers) = (HashMap::new(), HashMap::<Value, Vec<usize>>::new());
    let mut fence = None;
    // For each space, the last store and the loads since.
    let mut accesses: [(Option<usize>, Vec<usize>); 4] = Default::default();
    let (mut last_volatile, issue_interval) = (None, config.issue_interval() as u32);
    for (index, it) in block.instructions.iter().enumerate() {
        let mut after: Vec<usize> = fence.into_iter().collect();
        if it.is_fence() {
            after.extend(fence.replace(index).map_or(0, |fence| fence + 1)..index);
        }
        // What a kernel stores, its own texture fetches need not see.
        if let Some(Access { volatile, .. }) =
            it.kind.access().filter(|_| !matches!(it.kind, Kind::Texture(_)))
        {
            after.extend(volatile.then(|| last_volatile.replace(index)).flatten());
            let may_reach = |space: &&Space| it.modifiers.generic || **space == it.modifiers.space;
            for &space in Space::ALL.iter().filter(may_reach) {
                let (store, loads) = &mut accesses[space as usize];
                after.extend(*store);
                if it.has_effect() {
                    after.append(loads);
                    *store = Some(index);
                } else {
                    loads.push(index);
                }
            }
        }
        for old in it.results.iter().filter_map(|result| replaces.get(result)) {
            after.extend(readers.remove(old).unwrap_or_default());
        }
        let data = it.reads().filter_map(|value| writers.get(&value).copied());
        let data = data.map(|writer: usize| (writer, block.instructions[writer].latency(config)));
        for (earlier, wait) in data.chain(after.into_iter().map(|it| (it, issue_interval))) {
            nodes[earlier].successors.push((index, wait));
            nodes[index].waiting_for += 1;
        }
        it.reads().for_each(|value| readers.entry(value).or_default().push(index));
        writers.extend(it.results.iter().map(|&result| (result, index)));
    }
    for (index, it) in block.instructions.iter().enumerate().rev() {
        let paths = nodes[index].successors.iter().map(|&(next, wait)| nodes[next].height + wait);
        nodes[index].height = paths.max().unwrap_or(0).max(it.latency(config));
    }
    nodes
}

/// Fills in `reads` and `peak`. `marks` is all zero before and after.
fn measure(
    nodes: &mut [Node],
    block: &Block,
    leaving: &[Value],
    classes: &[Class],
    marks: &mut [u32],
) {
    const LIVE: u32 = 1;
    const LEAVING: u32 = 2;
    let mut live = [0; 2];
    let at_end = || leaving.iter().copied().chain(block.final_reads());
    for value in at_end() {
        let new = std::mem::replace(&mut marks[value.index()], LEAVING) == 0;
        live[classes[value.index()] as usize] += i32::from(new);
    }
    for (node, it) in nodes.iter_mut().zip(&block.instructions).rev() {
        let mut after = live;
        for result in &it.results {
            match std::mem::take(&mut marks[result.index()]) {
                0 => after[classes[result.index()] as usize] += 1,
                _ => live[classes[result.index()] as usize] -= 1,
            }
        }
        for value in it.reads() {
            if marks[value.index()] == 0 {
                marks[value.index()] = LIVE;
                live[classes[value.index()] as usize] += 1;
            }
            if marks[value.index()] == LIVE && !node.reads.contains(&value) {
                node.reads.push(value);
            }
        }
        node.peak = [0, 1].map(|class| live[class].max(after[class]));
    }
    let read = block.instructions.iter().flat_map(Instruction::reads);
    at_end().chain(read).for_each(|value| marks[value.index()] = 0);
}

/// The new order. `unread` is all zero before and after.
fn order(
    mut nodes: Vec<Node>,
    block: &Block,
    classes: &[Class],
    budget: Pressure,
    unread: &mut [u32],
    config: &Config,
) -> Vec<usize> {
    nodes.iter().flat_map(|node| &node.reads).for_each(|value| unread[value.index()] += 1);
    let mut upcoming = 0..nodes.len();
    let mut window: Vec<usize> = upcoming.by_ref().take(WINDOW).collect();
    let (mut order, mut now) = (Vec::new(), 0);
    // For each instruction its pipe, and for each pipe when it can take the next.
    let pipes: Vec<_> = block.instructions.iter().map(|it| it.unit(config) as usize).collect();
    let mut free_at = vec![0; pipes.iter().max().map_or(0, |last| last + 1)];
    loop {
        let growth = |index: usize| {
            let mut growth = [0; 2];
            let last_reads = nodes[index].reads.iter().filter(|it| unread[it.index()] == 1);
            last_reads.for_each(|value| growth[classes[value.index()] as usize] -= 1);
            let results = &block.instructions[index].results;
            results.iter().for_each(|value| growth[classes[value.index()] as usize] += 1);
            growth
        };
        let mut passed = [0; 2];
        let candidates = window.iter().enumerate().filter_map(|(place, &index)| {
            let (node, before) = (&nodes[index], passed);
            passed = [0, 1].map(|class| before[class].max(node.peak[class]));
            let growth = (node.waiting_for == 0).then(|| growth(index))?;
            let fits =
                |class: usize| growth[class] <= 0 || before[class] + growth[class] <= budget[class];
            let urgency =
                (node.ready.max(now).max(free_at[pipes[index]]), std::cmp::Reverse(node.height));
            (place == 0 || (fits(0) && fits(1))).then_some((urgency, place, growth))
        });
        let Some(((start, _), place, growth)) = candidates.min() else { return order };

        let index = window.remove(place);
        for &passed in &window[..place] {
            nodes[passed].peak = [0, 1].map(|class| nodes[passed].peak[class] + growth[class]);
        }
        window.extend(upcoming.next());
        let node = std::mem::take(&mut nodes[index]);
        node.reads.iter().for_each(|value| unread[value.index()] -= 1);
        for (next, wait) in node.successors {
            nodes[next].waiting_for -= 1;
            nodes[next].ready = nodes[next].ready.max(start + wait);
        }
        now = start + config.issue_interval() as u32;
        free_at[pipes[index]] = start + block.instructions[index].interval(config);
        order.push(index);
    }
}
