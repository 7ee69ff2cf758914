//! A block of a GPU by its name: one of the catalog's, or any other in the chip.

use std::cell::OnceCell;

use tesla_export::netlist::Netlist;
use tesla_hw::catalog::{self, BLOCKS, Entry};
use tesla_hw::reflect::{BlockInfo, Kind, Logic, Member, Part, Role, members};
use tesla_isa::Config;
use tesla_support::input::{InputError, hint};

/// Lists whose items are all alike, and large. A search looks only at the first, unless told otherwise.
const ALIKE: [&str; 4] = ["tpcs", "sms", "cores", "partitions"];
/// The most blocks that a message lists.
const MOST_LISTED: usize = 12;

/// A block that can be built again and again.
#[derive(Clone)]
pub struct Block {
    /// A name by which [`Self::find`] finds it.
    pub name: String,
    /// Its GPU.
    pub config: Config,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Catalog(&'static Entry),
    /// The index of the member at each level of the chip.
    Chip(Vec<usize>),
}

/// A block within another.
pub(crate) struct Place<'a> {
    /// As in the names of signals; empty for the outer block itself.
    pub path: String,
    way: Vec<usize>,
    pub info: BlockInfo,
    pub part: &'a dyn Part,
}

impl Block {
    /// The catalog's block of this name. Or else the chip's whose type has this name, or whose path
    /// ends in it. Letter case does not count.
    pub fn find(name: &str, config: &Config) -> Result<Self, InputError> {
        let name = name.to_lowercase();
        if let Some(entry) = catalog::find(&name.replace('_', "-")) {
            return Ok(Self::of(entry, config));
        }
        let chip = catalog::gpu(config);
        let all = places(&*chip, &name);
        let is_typed = |it: &&Place| letters(it.info.name) == letters(&name);
        let end = format!(".{}", name.replace('-', "_"));
        let is_there = |it: &&Place| {
            [it.path.clone(), without_indices(&it.path)]
                .iter()
                .any(|path| format!(".{path}").ends_with(&end))
        };
        let by_type = all.iter().any(|it| is_typed(&it));
        let found =
            distinct(all.iter().filter(|it| if by_type { is_typed(it) } else { is_there(it) }));
        let cause = match &found[..] {
            [only] => return Ok(Self::at(only, config)),
            [] => {
                let catalog: Vec<_> = BLOCKS.iter().map(|entry| entry.name).collect();
                let types = all.iter().map(|it| with_dashes(it.info.name));
                let help = hint(&name, types.chain(catalog.iter().map(|&it| it.into())));
                format!(
                    "there is no such block: choose {}, or any other in the chip by its type or its path{help}",
                    catalog.join(", ")
                )
            }
            many => {
                let paths: Vec<_> =
                    many.iter().take(MOST_LISTED).map(|it| it.path.as_str()).collect();
                format!(
                    "the chip has {} different ones, so give a path, such as {}",
                    many.len(),
                    paths.join(", ")
                )
            }
        };
        Err(InputError::new(name, cause))
    }

    /// One of the catalog.
    pub fn of(entry: &'static Entry, config: &Config) -> Self {
        Self { name: entry.name.into(), config: config.clone(), source: Source::Catalog(entry) }
    }

    pub(crate) fn at(place: &Place, config: &Config) -> Self {
        Self {
            name: place.path.clone(),
            config: config.clone(),
            source: Source::Chip(place.way.clone()),
        }
    }

    /// Whether it is the whole GPU.
    pub fn is_chip(&self) -> bool {
        self.name == BLOCKS[0].name
    }

    /// The block itself.
    pub fn build(&self) -> Box<dyn Part> {
        match &self.source {
            Source::Catalog(entry) => entry.build(&self.config),
            Source::Chip(way) => Box::new(Instance {
                config: self.config.clone(),
                chip: OnceCell::new(),
                way: way.clone(),
            }),
        }
    }

    /// The name of the smallest block of the catalog that is this one or holds it, and so that of the
    /// properties that test it.
    pub fn home(&self) -> &'static str {
        match self.source {
            Source::Catalog(entry) => entry.name,
            Source::Chip(_) => {
                let own = self.build();
                smallest(&self.config, |outer| find_within(outer, &*own).is_some())
            }
        }
    }
}

/// The name of the smallest block of the catalog that passes a test, or else that of the chip.
pub fn smallest(config: &Config, passes: impl Fn(&dyn Part) -> bool) -> &'static str {
    let mut blocks: Vec<_> =
        BLOCKS[1..].iter().map(|entry| (entry.name, entry.build(config))).collect();
    blocks.sort_by_cached_key(|it| places(&*it.1, "").len());
    blocks.iter().find(|it| passes(&*it.1)).map_or(BLOCKS[0].name, |it| it.0)
}

/// The path of the first block in `outer` that is the same design as `inner`.
pub(crate) fn find_within(outer: &dyn Part, inner: &dyn Part) -> Option<String> {
    let Kind::Block(info) = inner.kind() else { return None };
    let wanted = OnceCell::new();
    let is_same = |it: &Place| {
        it.info.full_name == info.full_name
            && fingerprint(it.part) == *wanted.get_or_init(|| fingerprint(inner))
    };
    places(outer, "").into_iter().find(is_same).map(|it| it.path)
}

fn fingerprint(part: &dyn Part) -> Option<u64> {
    Netlist::lower(part).ok()?.fingerprints().pop()
}

/// The first of each design among some blocks. One that does not lower is kept, for its user to report.
pub(crate) fn distinct<'p, 'a>(places: impl Iterator<Item = &'p Place<'a>>) -> Vec<&'p Place<'a>> {
    let mut seen = std::collections::HashSet::new();
    places.filter(|it| seen.insert(fingerprint(it.part))).collect()
}

/// A block and all within it but registers and memories, outermost first. `path` may lead into a later
/// item of a list that is [`ALIKE`].
pub(crate) fn places<'a>(top: &'a dyn Part, path: &str) -> Vec<Place<'a>> {
    let (mut found, mut pending) = (vec![], vec![(String::new(), vec![], top)]);
    while let Some((own, way, part)) = pending.pop() {
        let (first, field) = (pending.len(), own.rsplit('.').next().unwrap_or_default());
        for (index, member) in members(part).enumerate().filter(|it| it.1.part.port().is_none()) {
            let inner = match member.name {
                "" if index > 0
                    && ALIKE.contains(&field)
                    && !path.contains(&format!("{field}[{index}]")) =>
                {
                    continue;
                }
                "" => format!("{own}[{index}]"),
                name if own.is_empty() => name.to_owned(),
                name => format!("{own}.{name}"),
            };
            pending.push((inner, [&way[..], &[index]].concat(), member.part));
        }
        pending[first..].reverse();
        if let Kind::Block(
            info @ BlockInfo { role: Role::Module | Role::Inline | Role::Crossing, .. },
        ) = part.kind()
        {
            found.push(Place { path: own, way, info, part });
        }
    }
    found
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], "")
}

/// `WarpSlot` as `warp-slot`.
fn with_dashes(name: &str) -> String {
    let spelt = name
        .char_indices()
        .map(|(at, c)| if at > 0 && c.is_uppercase() { format!("-{c}") } else { c.into() });
    spelt.collect::<String>().to_lowercase()
}

fn without_indices(path: &str) -> String {
    path.split(['[', ']']).step_by(2).collect()
}

/// One block of a chip, which stands for that block alone. The chip is built when it is first needed.
struct Instance {
    config: Config,
    chip: OnceCell<Box<dyn Part>>,
    way: Vec<usize>,
}

impl Instance {
    fn block(&self) -> &dyn Part {
        let chip = &**self.chip.get_or_init(|| catalog::gpu(&self.config));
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
        Self { config: Config::mini(), chip: OnceCell::new(), way: vec![] }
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
