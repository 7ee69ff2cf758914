//! Finds where each value is live, and joins those that can share a register.

use std::cmp::Reverse;

use super::Limits;
use super::copies::groups;
use super::ranges::Ranges;
use crate::ir::{Callee, Class, Function, Instruction, Kind, Liveness, Operand, Value};

/// Each instruction has three positions: it reads, what it calls runs, and it writes.
const POSITIONS: u32 = 3;
/// How much more often code in a loop is taken to run.
const LOOP_WEIGHT: f32 = 6.0;
/// The most instructions with which a value is computed again rather than loaded.
const MAX_RECIPE: usize = 4;
/// What each of them costs, against a load.
const RECOMPUTE_WEIGHT: f32 = 0.1;

/// Values that share a register.
#[derive(Clone, Default)]
pub struct Web {
    pub values: Vec<Value>,
    pub ranges: Ranges,
}

/// One web, or those for consecutive registers.
#[derive(Default)]
pub struct Bundle {
    pub lanes: Vec<Web>,
    /// Uses for each position that it covers. Infinite if spilling it would gain nothing.
    pub weight: f32,
    pub start: u32,
    /// The register in which a call passes its first lane.
    pub hint: Option<usize>,
}

pub struct Webs {
    pub bundles: Vec<Bundle>,
    /// The position of each call.
    pub calls: Vec<(u32, Callee)>,
    /// The position at which each block begins.
    pub blocks: Vec<u32>,
    pub facts: Vec<Facts>,
}

/// What is known of one value.
#[derive(Clone, Default)]
pub struct Facts {
    /// It lives for an instruction or two, and is never spilled.
    pub pinned: bool,
    /// Instructions that compute it from nothing, each from the result of the one before, if a few do.
    pub recipe: Vec<Instruction>,
    definitions: u32,
    uses: f32,
    hint: Option<usize>,
    bundle: usize,
    lane: usize,
}

impl Webs {
    pub fn new(function: &Function, class: Class, pinned: &[Value], limits: &Limits) -> Self {
        let facts = vec![Facts::default(); function.classes.len()];
        let mut webs = Self { bundles: Vec::new(), calls: Vec::new(), blocks: Vec::new(), facts };
        pinned.iter().for_each(|value| webs.facts[value.index()].pinned = true);
        let mut copies = webs.count_uses(function, limits);
        webs.find_recipes(function);
        let mut ranges = webs.live_ranges(function, class);
        let mut wide: Vec<_> =
            function.instructions().filter(|_| class == Class::Word).flat_map(groups).collect();
        wide.sort_by_key(|group| Reverse(group.len()));
        let single = (0..function.classes.len() as u32).map(|index| vec![Value(index)]);
        for values in wide.into_iter().chain(single) {
            if ranges[values[0].index()].count() == 0 {
                continue;
            }
            let mut bundle = Bundle::default();
            for (lane, value) in values.into_iter().enumerate() {
                let facts = &mut webs.facts[value.index()];
                (facts.bundle, facts.lane) = (webs.bundles.len(), lane);
                let ranges = std::mem::take(&mut ranges[value.index()]);
                bundle.lanes.push(Web { values: vec![value], ranges });
            }
            webs.bundles.push(bundle);
        }
        copies.retain(|(_, to, _)| function.classes[to.index()] == class);
        copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        copies.into_iter().for_each(|(_, to, from)| webs.join(to, from));
        webs.bundles.retain(|bundle| !bundle.lanes.is_empty());
        webs.weigh();
        webs
    }

    /// Fills in the facts, and gives each copy with its frequency.
    fn count_uses(&mut self, function: &Function, limits: &Limits) -> Vec<(f32, Value, Value)> {
        let mut copies = Vec::new();
        for (block, depth) in function.blocks.iter().zip(function.loop_depths()) {
            let frequency = LOOP_WEIGHT.powi(depth.min(8));
            block.final_reads().for_each(|value| self.facts[value.index()].uses += frequency);
            for it in &block.instructions {
                for value in it.reads().chain(it.results.iter().copied()) {
                    self.facts[value.index()].uses += frequency;
                }
                it.results.iter().for_each(|result| self.facts[result.index()].definitions += 1);
                // A sum is best kept where it is, or a loop's accumulators would wander.
                if let Some(Operand::Value(sum)) = it.accumulator() {
                    copies.push((frequency, it.results[0], sum));
                }
                match (it.kind, &it.sources[..]) {
                    (Kind::Copy, &[Operand::Value(from)]) => {
                        copies.push((frequency, it.results[0], from))
                    }
                    (Kind::Arguments | Kind::Call(_) | Kind::Return, sources) => {
                        let results = it.results.iter().map(|&it| Some(it)).enumerate();
                        for (place, value) in
                            sources.iter().map(|it| it.value()).enumerate().chain(results)
                        {
                            if let Some(value) = value {
                                self.facts[value.index()].hint =
                                    Some(limits.first as usize + place);
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
        copies
    }

    fn find_recipes(&mut self, function: &Function) {
        for it in function.instructions().filter(|it| it.is_pure()) {
            let mut reads = it.reads();
            let before = match (reads.next(), reads.next()) {
                (None, _) => &[][..],
                (Some(only), None) if function.classes[only.index()] == Class::Word => {
                    match &self.facts[only.index()].recipe[..] {
                        [] => continue,
                        recipe => recipe,
                    }
                }
                _ => continue,
            };
            if let [result] = it.results[..]
                && self.facts[result.index()].definitions == 1
                && before.len() < MAX_RECIPE
            {
                self.facts[result.index()].recipe = before.iter().chain([it]).cloned().collect();
            }
        }
    }

    fn live_ranges(&mut self, function: &Function, class: Class) -> Vec<Ranges> {
        let live = Liveness::of(function);
        let mut ranges = vec![Ranges::default(); function.classes.len()];
        // Walking backward, where the range that is open ends.
        let mut ends = vec![None; function.classes.len()];
        let wanted = |value: &Value| function.classes[value.index()] == class;
        let mut end = 0;
        for (index, block) in function.blocks.iter().enumerate() {
            let start = end;
            self.blocks.push(start);
            end += POSITIONS * (block.instructions.len() as u32 + 1);
            for value in
                live.leaving[index].iter().copied().chain(block.final_reads()).filter(wanted)
            {
                ends[value.index()] = Some(end);
            }
            for (offset, it) in block.instructions.iter().enumerate().rev() {
                let position = start + POSITIONS * offset as u32;
                for result in it.results.iter().copied().filter(wanted) {
                    let end = ends[result.index()].take().unwrap_or(position + POSITIONS);
                    ranges[result.index()].insert(position + 2, end, 0);
                }
                if let Kind::Call(callee) = it.kind {
                    self.calls.push((position + 1, callee));
                }
                for value in it.reads().filter(wanted) {
                    ends[value.index()].get_or_insert(position + 1);
                }
            }
            for value in &live.entering[index] {
                if let Some(end) = ends[value.index()].take() {
                    ranges[value.index()].insert(start, end, 0);
                }
            }
        }
        ranges
    }

    /// Merges the bundles of two values, if their lanes line up and are never live together.
    fn join(&mut self, a: Value, b: Value) {
        let size = |value: &Value| {
            let lanes = &self.bundles[self.facts[value.index()].bundle].lanes;
            (lanes.len(), lanes.iter().map(|lane| lane.ranges.count()).sum::<usize>())
        };
        let (small, large) = if size(&a) < size(&b) { (a, b) } else { (b, a) };
        let (small, large) = (&self.facts[small.index()], &self.facts[large.index()]);
        let (from, to) = (small.bundle, large.bundle);
        let width = self.bundles[from].lanes.len();
        let Some(shift) = large.lane.checked_sub(small.lane).filter(|shift| shift % width == 0)
        else {
            return;
        };
        let mut pairs = self.bundles[to].lanes[shift..].iter().zip(&self.bundles[from].lanes);
        if from == to || pairs.any(|(a, b)| a.ranges.overlaps(&b.ranges)) {
            return;
        }
        for (lane, web) in (shift..).zip(std::mem::take(&mut self.bundles[from].lanes)) {
            for value in &web.values {
                let facts = &mut self.facts[value.index()];
                (facts.bundle, facts.lane) = (to, lane);
            }
            self.bundles[to].lanes[lane].ranges.extend(&web.ranges, 0);
            self.bundles[to].lanes[lane].values.extend(web.values);
        }
    }

    fn weigh(&mut self) {
        for bundle in &mut self.bundles {
            let ranges = || bundle.lanes.iter().flat_map(|lane| lane.ranges.iter());
            let values = bundle.lanes.iter().flat_map(|lane| &lane.values);
            let facts = values.map(|value| &self.facts[value.index()]);
            let cost = |it: &Facts| match it.recipe.len() {
                0 => it.uses,
                steps => it.uses * steps as f32 * RECOMPUTE_WEIGHT,
            };
            let length: u32 = ranges().map(|(start, end)| end - start).sum();
            bundle.weight = match facts.clone().all(|it| it.pinned) {
                true => f32::INFINITY,
                false => facts.clone().map(cost).sum::<f32>() / length as f32,
            };
            bundle.hint = facts.clone().find_map(|it| it.hint?.checked_sub(it.lane));
            bundle.start = ranges().map(|(start, _)| start).min().unwrap_or(0);
        }
    }
}
