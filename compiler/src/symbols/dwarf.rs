//! The entries of a text's DWARF, as a tree.

use std::collections::HashMap;
use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwTag, EndianSlice, LittleEndian, Operation, constants as dw};

use crate::MAX_NESTING;
use crate::ptx::DebugInfo;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// A text has one compilation unit, whose entry is the first.
pub struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    by_offset: HashMap<usize, usize>,
    encoding: gimli::Encoding,
}

struct Node<'a> {
    tag: DwTag,
    attributes: Vec<gimli::Attribute<Bytes<'a>>>,
    children: Vec<usize>,
}

/// A function, a scope, a variable, a type or the like.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    tree: &'a Tree<'a>,
    pub index: usize,
}

impl<'a> Tree<'a> {
    /// `None` if there is no DWARF, or it is damaged.
    pub fn read(debug: &'a DebugInfo) -> Option<Self> {
        let abbreviations = gimli::DebugAbbrev::new(debug.section("debug_abbrev"), LittleEndian);
        let unit = gimli::DebugInfo::new(debug.section("debug_info"), LittleEndian).units().next();
        let unit = unit.ok()??;
        let abbreviations = unit.abbreviations(&abbreviations).ok()?;
        let mut tree = Self { nodes: vec![], by_offset: HashMap::new(), encoding: unit.encoding() };
        let (mut cursor, mut path) = (unit.entries(&abbreviations), Vec::<usize>::new());
        while let Some((descent, entry)) = cursor.next_dfs().ok()? {
            let index = tree.nodes.len();
            path.truncate(path.len().saturating_add_signed(descent - 1));
            if let Some(&parent) = path.last() {
                tree.nodes[parent].children.push(index);
            }
            path.push(index);
            if path.len() > 4 * MAX_NESTING {
                return None;
            }
            let mut attributes = entry.attrs();
            let attributes = std::iter::from_fn(|| attributes.next().ok()?).collect();
            tree.by_offset.insert(entry.offset().0, index);
            tree.nodes.push(Node { tag: entry.tag(), attributes, children: Vec::new() });
        }
        (!tree.nodes.is_empty()).then_some(tree)
    }

    /// The unit's entry first, and every entry before its children.
    pub fn entries(&'a self) -> impl Iterator<Item = Entry<'a>> {
        (0..self.nodes.len()).map(|index| Entry { tree: self, index })
    }
}

impl<'a> Entry<'a> {
    pub fn tag(self) -> DwTag {
        self.tree.nodes[self.index].tag
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        self.tree.nodes[self.index].children.iter().map(move |&index| Self { index, ..self })
    }

    fn own(self, name: DwAt) -> Option<AttributeValue<Bytes<'a>>> {
        let mut all = self.tree.nodes[self.index].attributes.iter();
        all.find(|it| it.name() == name).map(gimli::Attribute::raw_value)
    }

    fn follow(self, value: AttributeValue<Bytes<'a>>) -> Option<Self> {
        let offset = match value {
            AttributeValue::UnitRef(offset) => offset.0,
            AttributeValue::DebugInfoRef(offset) => offset.0,
            _ => return None,
        };
        Some(Self { index: *self.tree.by_offset.get(&offset)?, ..self })
    }

    /// Its own attribute, or that of the declaration which it completes.
    fn get(self, name: DwAt) -> Option<AttributeValue<Bytes<'a>>> {
        let origin = || self.own(dw::DW_AT_specification).or(self.own(dw::DW_AT_abstract_origin));
        self.own(name).or_else(|| self.follow(origin()?)?.own(name))
    }

    pub fn has(self, name: DwAt) -> bool {
        self.own(name).is_some()
    }

    pub fn name(self) -> Option<String> {
        let AttributeValue::String(text) = self.get(dw::DW_AT_name)? else { return None };
        Some(text.to_string_lossy().into_owned())
    }

    pub fn ty(self) -> Option<Self> {
        self.follow(self.get(dw::DW_AT_type)?)
    }

    /// A negative number is in two's complement.
    pub fn number(self, name: DwAt) -> Option<u64> {
        match self.get(name)? {
            AttributeValue::Sdata(value) => Some(value as u64),
            value => value.udata_value(),
        }
    }

    /// The lines of PTX that a function or a scope covers.
    pub fn lines(self) -> Option<Range<u64>> {
        match (self.own(dw::DW_AT_low_pc)?, self.own(dw::DW_AT_high_pc)?) {
            (AttributeValue::Addr(start), AttributeValue::Addr(end)) => Some(start..end),
            _ => None,
        }
    }

    /// The steps of an expression that holds wherever the entry is in scope.
    pub fn steps(self, name: DwAt) -> Option<Vec<Operation<Bytes<'a>>>> {
        let mut steps = self.own(name)?.exprloc_value()?.operations(self.tree.encoding);
        std::iter::from_fn(|| steps.next().transpose()).collect::<Result<_, _>>().ok()
    }
}
