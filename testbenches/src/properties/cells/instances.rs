//! Blocks as `mini` has them: each cell with its own payload, depth and domains.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use tesla_export::netlist::Netlist;
use tesla_hw::catalog;
use tesla_hw::reflect::{Kind, Logic, Member, Part, members};
use tesla_isa::Config;

/// One block of a chip, which stands for that block alone. The chip is built when it is first needed.
pub(crate) struct Instance {
    chip: OnceCell<Box<dyn Part>>,
    /// The index of the member at each level.
    way: Vec<usize>,
}

/// One of each distinct block of this name, with its `depth` if it has one.
///
/// # Panics
/// If there is none, so that no property passes for want of a design.
pub(crate) fn instances(name: &'static str) -> impl Iterator<Item = (Instance, usize)> {
    static KNOWN: Mutex<BTreeMap<&str, Vec<Found>>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let found = known.entry(name).or_insert_with(|| {
        let mut found = vec![];
        search(&*chip(), name, &mut vec![], &mut found);
        found
    });
    assert!(!found.is_empty(), "`mini` has no `{name}`");
    let instance = |Found { way, depth, .. }| (Instance { chip: OnceCell::new(), way }, depth);
    found.clone().into_iter().map(instance)
}

#[derive(Clone)]
struct Found {
    fingerprint: Option<u64>,
    way: Vec<usize>,
    depth: usize,
}

fn chip() -> Box<dyn Part> {
    catalog::gpu(&Config::mini())
}

fn search(part: &dyn Part, name: &str, way: &mut Vec<usize>, found: &mut Vec<Found>) {
    if matches!(part.kind(), Kind::Block(info) if info.name == name) {
        // A block that does not lower is kept, for its property to report.
        let fingerprint = Netlist::lower(part).ok().and_then(|it| it.fingerprints().pop());
        if found.iter().all(|other| other.fingerprint != fingerprint) {
            let depth = members(part).find(|member| member.name == "depth");
            let depth = depth.map_or(0, |constant| constant.part.value()[0] as usize);
            found.push(Found { fingerprint, way: way.clone(), depth });
        }
    }
    for (index, member) in members(part).enumerate().filter(|(_, it)| it.part.port().is_none()) {
        way.push(index);
        search(member.part, name, way, found);
        way.pop();
    }
}

impl Instance {
    fn block(&self) -> &dyn Part {
        let chip = &**self.chip.get_or_init(chip);
        self.way.iter().fold(chip, |part, &index| part.member(index).expect("it was found").part)
    }

    fn block_mut(&mut self) -> &mut dyn Part {
        self.block();
        let chip = &mut **self.chip.get_mut().expect("it has been built");
        self.way.iter().fold(chip, |part, &index| part.member_mut(index).expect("it was found"))
    }
}

impl Part for Instance {
    fn blank() -> Self {
        Self { chip: OnceCell::new(), way: vec![] }
    }
    fn kind(&self) -> Kind {
        self.block().kind()
    }
    fn logic(&self) -> Option<&dyn Logic> {
        self.block().logic()
    }
    fn evaluate(&mut self) {
        self.block_mut().evaluate();
    }
    fn member(&self, index: usize) -> Option<Member<'_>> {
        self.block().member(index)
    }
    fn member_mut(&mut self, index: usize) -> Option<&mut dyn Part> {
        self.block_mut().member_mut(index)
    }
}
