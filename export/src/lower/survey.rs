//! Sorts a design's blocks into classes of equal ones, so that each is lowered once.

use std::collections::HashMap;
use std::sync::Arc;

use rust_hdl::prelude::ast::Verilog;
use tesla_hdl::reflect::{BlockInfo, Direction, Kind, Member, Part, Role, Shape};

use crate::{Fault, Faults, Rule};

/// Blocks of one type with equal constants, list lengths and sub-blocks.
pub(super) struct Class {
    pub info: BlockInfo,
    pub fields: Vec<Field>,
    pub code: Verilog,
}

pub(super) struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub item: Item,
}

pub(super) enum Item {
    /// With the default of its type.
    Signal(Direction, Arc<Shape>, Vec<u64>),
    Constant(Shape, Vec<u64>),
    List(Vec<Item>),
    Interface(Vec<Field>),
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
    known: HashMap<(&'static str, Role, Traits), usize>,
}

/// All that can differ between two blocks of one type.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Traits {
    lengths_and_constants: Vec<u64>,
    children: Vec<usize>,
    code: String,
}

fn members(part: &dyn Part) -> impl Iterator<Item = Member<'_>> {
    (0..).map_while(|index| part.member(index))
}

impl Survey {
    fn classify(&mut self, block: &dyn Part, info: BlockInfo) -> usize {
        let mut traits = Traits::default();
        self.gather(block, &mut traits);
        // A field that is not hardware can still bound a loop.
        if info.has_hidden_fields {
            traits.code = format!("{:?}", block.hdl());
        }
        let key = (info.full_name, info.role.clone(), traits);
        if let Some(&class) = self.known.get(&key) {
            return class;
        }
        let fields = describe_fields(block, &mut key.2.children.iter());
        self.classes.push(Class { info, fields, code: block.hdl() });
        self.known.insert(key, self.classes.len() - 1);
        self.classes.len() - 1
    }

    fn gather(&mut self, part: &dyn Part, traits: &mut Traits) {
        let mut length = 0;
        for Member { part, .. } in members(part) {
            length += 1;
            if part.is_signal() {
                continue;
            }
            match part.kind() {
                Kind::Block(info) => traits.children.push(self.classify(part, info)),
                Kind::List | Kind::Interface => self.gather(part, traits),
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
        .map(|m| Field { name: m.name, doc: m.doc, item: describe(m.part, children) })
        .collect()
}

fn describe(part: &dyn Part, children: &mut Children) -> Item {
    match part.kind() {
        Kind::Signal(direction, shape) => {
            Item::Signal(direction, Arc::new(shape), part.default_value())
        }
        Kind::Constant(shape) => Item::Constant(shape, part.value()),
        Kind::List => Item::List(members(part).map(|m| describe(m.part, children)).collect()),
        Kind::Interface => Item::Interface(describe_fields(part, children)),
        Kind::Block(_) => Item::Block(*children.next().expect("gathered in the same order")),
    }
}
