//! Signal names. They come from the blocks themselves, so they are the same on every engine.

use std::fmt::Write;

use tesla_hdl::describe::lets;
use tesla_hdl::reflect::{Direction, Kind, Part, Shape, members};
use tesla_support::input::distance;

use super::EngineError;

/// A whole port or local signal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignalInfo {
    /// The dotted name from the top down, such as `sms[1].issue`.
    pub name: String,
    /// Who drives it, as its own block sees it.
    pub direction: Direction,
    /// The layout of its bits.
    pub shape: Shape,
}

/// Where a whole signal is in the design.
pub(super) struct Place {
    pub name: String,
    /// The index of each member on the way from the top. A block's `let`s count on from its fields.
    pub members: Vec<usize>,
    pub direction: Direction,
    pub shape: Shape,
    /// It is an input or output of the top.
    pub is_port: bool,
}

/// Some or all of a signal's bits.
pub(super) struct Field {
    pub offset: usize,
    pub shape: Shape,
}

pub(super) fn block_name(block: &dyn Part) -> &'static str {
    match block.kind() {
        Kind::Block(info) => info.name,
        _ => "top",
    }
}

/// Appends a field's name, or for an empty one the index of a list's item.
pub(super) fn push_step(path: &mut String, name: &str, index: usize) {
    // Writing to a string cannot fail.
    let _ = match (name, path.is_empty()) {
        ("", _) => write!(path, "[{index}]"),
        (_, true) => write!(path, "{name}"),
        (_, false) => write!(path, ".{name}"),
    };
}

pub(super) fn ports(top: &dyn Part) -> Vec<SignalInfo> {
    let mut ports = vec![];
    walk(top, false, &mut |signal| ports.push(signal));
    ports.retain(|port| port.direction != Direction::Local);
    ports
}

/// Visits the signals of `top`, and if `deep` those of all blocks below it.
pub(super) fn walk(top: &dyn Part, deep: bool, visit: &mut dyn FnMut(SignalInfo)) {
    fn below(part: &dyn Part, path: &mut String, deep: bool, visit: &mut dyn FnMut(SignalInfo)) {
        let length = path.len();
        for (index, member) in members(part).enumerate() {
            push_step(path, member.name, index);
            match member.part.kind() {
                Kind::Signal(direction, shape) => {
                    visit(SignalInfo { name: path.clone(), direction, shape });
                }
                Kind::Block(_) if !deep => {}
                _ => below(member.part, path, deep, visit),
            }
            path.truncate(length);
        }
        for &(name, shape) in if deep { lets(part) } else { &[] } {
            push_step(path, name, 0);
            visit(SignalInfo {
                name: path.clone(),
                direction: Direction::Local,
                shape: shape.clone(),
            });
            path.truncate(length);
        }
    }
    below(top, &mut String::new(), deep, visit);
}

/// Resolves a dotted name to a signal and the bits within it.
pub(super) fn find(top: &dyn Part, name: &str) -> Result<(Place, Field), EngineError> {
    let mut steps = name.split_inclusive(']').flat_map(split_index).flat_map(|s| s.split('.'));
    let mut steps = steps.by_ref().filter(|step| !step.is_empty());
    let (mut part, mut path, mut indices, mut nested) = (top, String::new(), vec![], false);
    let (direction, shape) = loop {
        match part.kind() {
            Kind::Signal(direction, shape) => break (direction, shape),
            Kind::Block(_) => nested = !indices.is_empty(),
            _ => {}
        }
        let (mut names, step): (Vec<_>, _) =
            (members(part).map(|it| it.name).collect(), steps.next());
        let fields = names.len();
        let lets = if step.is_some_and(|step| names.contains(&step)) { &[] } else { lets(part) };
        names.extend(lets.iter().map(|it| it.0));
        let index = choose(name, &mut path, step, names)?;
        indices.push(index);
        match part.member(index) {
            Some(member) => part = member.part,
            None => break (Direction::Local, lets[index - fields].1.clone()),
        }
    };
    let is_port = !nested && direction != Direction::Local;
    let mut field = Field { offset: 0, shape: shape.clone() };
    let place = Place { name: path.clone(), members: indices, direction, shape, is_port };
    for step in steps {
        let mut parts = field.shape.parts();
        let is_array = matches!(field.shape, Shape::Array { .. });
        let names = parts.iter().map(|part| if is_array { "" } else { &*part.0 }).collect();
        let index = choose(name, &mut path, Some(step), names)?;
        let (_, offset, shape) = parts.swap_remove(index);
        field = Field { offset: field.offset + offset, shape };
    }
    Ok((place, field))
}

/// Splits `a.b[3]` into `a.b` and `[3]`.
fn split_index(text: &str) -> [&str; 2] {
    text.split_at(text.find('[').unwrap_or(text.len())).into()
}

/// Finds `step` among `choices` (empty for items of a list), and appends it to `path`.
fn choose(
    name: &str,
    path: &mut String,
    step: Option<&str>,
    choices: Vec<&str>,
) -> Result<usize, EngineError> {
    let index = step.and_then(|step| match step.strip_prefix('[') {
        Some(index) => {
            index.strip_suffix(']')?.parse().ok().filter(|&i: &usize| choices.get(i) == Some(&""))
        }
        None => choices.iter().position(|&choice| choice == step),
    });
    if let Some(index) = index {
        push_step(path, choices[index], index);
        return Ok(index);
    }
    let extended = |(index, choice): (usize, &&str)| {
        let mut path = path.clone();
        push_step(&mut path, choice, index);
        path
    };
    let mut nearest: Vec<String> = choices.iter().enumerate().map(extended).collect();
    let wanted = format!("{path}.{}", step.unwrap_or_default());
    nearest.sort_by_cached_key(|candidate| distance(candidate, &wanted));
    nearest.truncate(3);
    if nearest.is_empty() {
        nearest.push(path.clone());
    }
    Err(EngineError::NoSuchSignal { name: name.to_owned(), nearest })
}
