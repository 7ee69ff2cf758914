//! Sorts a design's blocks into classes of equal ones, so that each is lowered once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tesla_hdl::describe::{Address, Body, Description, Source, Step};
use tesla_hdl::reflect::{BlockInfo, Direction, Kind, Member, Part, Role, Shape, members};

use crate::{Fault, Faults, Rule};

/// Blocks of one type with equal constants, list lengths and sub-blocks.
pub(super) struct Class {
    pub info: BlockInfo,
    pub fields: Vec<Field>,
    pub code: Result<Code, (Source, String)>,
}

/// What a block's `update` does.
pub(super) struct Code {
    pub steps: Vec<(Step, Source)>,
    pub body: Body,
    /// The member indices that lead to each signal that it may touch.
    pub routes: FxHashMap<Address, Vec<usize>>,
}

impl Code {
    /// A block's own Rust runs here, and may panic: on an index past a list's end, say.
    fn of(block: &dyn Part) -> Result<Self, (Source, String)> {
        let out = Description::default();
        let describe = || block.logic().iter().for_each(|logic| logic.describe(&out));
        if let Err(panic) = catch_unwind(AssertUnwindSafe(describe)) {
            let text = panic.downcast_ref::<String>().map(|text| &text[..]);
            let text = text.or(panic.downcast_ref().copied()).unwrap_or_default();
            return Err((out.source(), format!("panics: {text}")));
        }
        let ((steps, body), mut routes) = (out.finish(), FxHashMap::default());
        find_routes(block, &mut vec![], true, &mut routes);
        Ok(Self { steps, body, routes })
    }
}

fn find_routes(
    part: &dyn Part,
    route: &mut Vec<usize>,
    is_own: bool,
    found: &mut FxHashMap<Address, Vec<usize>>,
) {
    for (index, Member { part, .. }) in members(part).enumerate() {
        route.push(index);
        match part.port().map(|port| port.direction()).ok_or_else(|| part.kind()) {
            Ok(Direction::Local) | Err(Kind::Block(_)) if !is_own => {}
            Ok(_) | Err(Kind::Constant(_) | Kind::Signal(..)) => {
                _ = found.insert(Address::of(part), route.clone())
            }
            Err(Kind::Block(_)) => find_routes(part, route, false, found),
            Err(_) => find_routes(part, route, is_own, found),
        }
        route.pop();
    }
}

pub(super) struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub is_arbitrated: bool,
    pub item: Item,
}

pub(super) enum Item {
    Signal(Direction, Arc<Shape>),
    Constant(Shape, Vec<u64>),
    List(Vec<Item>),
    /// With its struct's name.
    Interface(&'static str, Vec<Field>),
    /// An index into the classes.
    Block(usize),
}

/// The classes, each after those of its sub-blocks.
pub(super) fn survey(top: &dyn Part) -> Result<Vec<Class>, Faults> {
    let Kind::Block(info) = top.kind() else {
        return Err(Faults(vec![Fault {
            rule: Rule::Construct,
            block: "?",
            file: "?",
            line: None,
            signal: "the top".into(),
            cause: "is a signal, a list or an interface; only a block can be lowered".into(),
        }]));
    };
    let mut survey = Survey::default();
    survey.classify(top, info);
    Ok(survey.classes)
}

#[derive(Default)]
struct Survey {
    classes: Vec<Class>,
    known: FxHashMap<(&'static str, Role, Traits), usize>,
}

/// All that can differ between two blocks of one type.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Traits {
    lengths_and_constants: Vec<u64>,
    children: Vec<usize>,
    hidden: String,
}

impl Survey {
    fn classify(&mut self, block: &dyn Part, info: BlockInfo) -> usize {
        let mut traits = Traits::default();
        self.gather(block, &mut traits);
        // A cell's role says all about it.
        if matches!(info.role, Role::Module | Role::Inline | Role::Crossing) {
            traits.hidden = format!("{:?}", block.hidden_fields());
        }
        let key = (info.full_name, info.role.clone(), traits);
        if let Some(&class) = self.known.get(&key) {
            return class;
        }
        let fields = describe_fields(block, &mut key.2.children.iter());
        self.classes.push(Class { info, fields, code: Code::of(block) });
        self.known.insert(key, self.classes.len() - 1);
        self.classes.len() - 1
    }

    fn gather(&mut self, part: &dyn Part, traits: &mut Traits) {
        let mut length = 0;
        for Member { part, .. } in members(part) {
            length += 1;
            if part.port().is_some() {
                continue;
            }
            match part.kind() {
                Kind::Block(info) => traits.children.push(self.classify(part, info)),
                Kind::List | Kind::Interface(_) => self.gather(part, traits),
                Kind::Constant(_) => traits.lengths_and_constants.extend(part.value()),
                Kind::Signal(..) => {}
            }
        }
        traits.lengths_and_constants.push(length);
    }
}

type Children<'a> = std::slice::Iter<'a, usize>;

fn describe_fields(part: &dyn Part, children: &mut Children) -> Vec<Field> {
    members(part)
        .map(|m| Field {
            name: m.name,
            doc: m.doc,
            is_arbitrated: m.is_arbitrated,
            item: describe(m.part, children),
        })
        .collect()
}

fn describe(part: &dyn Part, children: &mut Children) -> Item {
    match part.kind() {
        Kind::Signal(direction, shape) => Item::Signal(direction, Arc::new(shape)),
        Kind::Constant(shape) => Item::Constant(shape, part.value()),
        Kind::List => Item::List(members(part).map(|m| describe(m.part, children)).collect()),
        Kind::Interface(name) => Item::Interface(name, describe_fields(part, children)),
        Kind::Block(_) => Item::Block(*children.next().expect("gathered in the same order")),
    }
}
