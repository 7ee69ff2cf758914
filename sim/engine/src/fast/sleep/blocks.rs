//! Chooses the blocks that can sleep: each branch of the hierarchy that has enough state.

use super::super::circuit::Circuit;
use super::super::partitioner::Sink;
use super::super::placement::Placement;

/// For each tile, the blocks that it is in, the outermost first. Only the last has state of its own.
#[derive(Default)]
pub struct Blocks(Vec<Vec<usize>>);

impl Blocks {
    /// The block of the logic that finds the resets.
    pub const RESETS: usize = usize::MAX;

    /// A block holds at least `least` limbs of the sinks' state, or what is left of a larger one.
    /// Twin tiles are in the same blocks.
    pub fn new(circuit: &Circuit, placement: &Placement, sinks: &[Sink], least: usize) -> Self {
        let count = placement.tiles.len();
        let parent = |tile: usize| placement.tiles[tile].parents.first().map(|it| it.0.tile);
        let mut sizes = vec![0; count];
        sinks.iter().for_each(|it| sizes[it.site(circuit).tile] += it.size(circuit).1.max(1));
        for tile in (0..count).rev() {
            parent(tile).into_iter().for_each(|parent| sizes[parent] += sizes[tile]);
        }
        let (mut paths, mut is_divided) = (Vec::<Vec<usize>>::new(), vec![false; count]);
        for tile in 0..count {
            let mut path = parent(tile).map_or(vec![], |parent| paths[parent].clone());
            let elder = placement.tiles[tile].elder;
            if elder != tile && parent(elder) != parent(tile) {
                path.clone_from(&paths[elder]);
            } else if sizes[tile] >= least && path.last().is_none_or(|&it| sizes[it] > sizes[tile])
            {
                path.last().into_iter().for_each(|&outer| is_divided[outer] = true);
                path.push(elder);
            }
            paths.push(path);
        }
        for path in &mut paths {
            path.extend(path.last().filter(|&&last| is_divided[last]).map(|last| count + last));
        }
        Self(paths)
    }

    pub fn around(&self, tile: usize) -> &[usize] {
        self.0.get(tile).map_or(&[], |path| path)
    }
}
