//! Blocks as a chip has them: each cell with its own payload, depth and domains.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use tesla_hw::catalog;
use tesla_hw::reflect::{Part, members};
use tesla_isa::Config;

use crate::block::{Block, Place, distinct, places};
use crate::harness::Runner;

/// A block, with its `depth` if it has one.
type Instance = (Box<dyn Part>, usize);

/// Those of `mini`.
pub(crate) fn instances(name: &'static str) -> impl Iterator<Item = Instance> {
    instances_in(Config::mini(), name)
}

/// Those of the runner's chip, or else of `mini`.
pub(super) fn cells(runner: &Runner, name: &'static str) -> impl Iterator<Item = Instance> {
    instances_in(runner.config.clone().unwrap_or_else(Config::mini), name)
}

/// One of each distinct block of this name in a chip.
///
/// # Panics
/// If there is none, so that no property passes for want of a design.
pub(crate) fn instances_in(config: Config, name: &'static str) -> impl Iterator<Item = Instance> {
    type Found = Vec<(Block, usize)>;
    static KNOWN: Mutex<BTreeMap<(String, &str), Found>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let found = known.entry((config.to_toml(), name)).or_insert_with(|| {
        let chip = catalog::gpu(&config);
        let with_depth = |place: &Place| {
            let depth = members(place.part).find(|member| member.name == "depth");
            (
                Block::at(place, &config),
                depth.map_or(0, |constant| constant.part.value()[0] as usize),
            )
        };
        let places = places(&*chip, "");
        distinct(places.iter().filter(|it| it.info.name == name))
            .into_iter()
            .map(with_depth)
            .collect()
    });
    assert!(!found.is_empty(), "the chip has no `{name}`");
    found.clone().into_iter().map(|(block, depth)| (block.build(), depth))
}
