//! The signals of a file, and the ways to name them.

use tesla_isa::input::offer;
use wellen::{Hierarchy, SignalEncoding, SignalRef, Var};

use super::value::printable;
use crate::{Pattern, SignalType, Suggestions};

#[derive(Clone, Debug)]
pub struct Signal {
    /// The dotted path, from the outermost scope.
    pub name: String,
    /// Each state's name and code, if it is an enum.
    pub states: Vec<(String, u64)>,
    pub(super) id: SignalRef,
    encoding: SignalEncoding,
}

impl Signal {
    fn new(variable: &Var, hierarchy: &Hierarchy) -> Self {
        // wellen takes an index for a scope of its own, or for a number of a bit.
        let mut name = printable(&variable.full_name(hierarchy)).replace(".[", "[");
        if let Some(index) = variable.index().filter(|index| index.width() == 1) {
            name += &format!("[{}]", index.lsb());
        }
        let states = variable.enum_type(hierarchy).map_or(vec![], |(_, states)| states);
        let state = |(code, name)| Some((printable(name), u64::from_str_radix(code, 2).ok()?));
        let states = states.into_iter().filter_map(state).collect();
        let (id, encoding) = (variable.signal_ref(), variable.signal_encoding(hierarchy));
        Self { name, states, id, encoding }
    }

    /// The number of bits; zero for what is not bits.
    pub fn width(&self) -> usize {
        self.encoding.length().unwrap_or(0) as usize
    }

    pub fn kind(&self) -> &'static str {
        match self.encoding {
            SignalEncoding::Real => "real",
            SignalEncoding::String => "text",
            _ if self.width() == 0 => "event",
            _ if self.states.is_empty() => "bits",
            _ => "enum",
        }
    }

    pub fn signal_type(&self) -> SignalType {
        match self.encoding {
            SignalEncoding::Real => SignalType::real(),
            _ if self.width() == 0 => SignalType::text(),
            _ => SignalType::states(self.width(), self.states.iter().cloned()),
        }
    }
}

pub struct Names {
    pub signals: Vec<Signal>,
    /// The scopes that hold every signal, with a final dot.
    pub top: String,
}

/// The longest path, with its final dot, that all the names start with.
pub fn shared_scope<'a>(names: impl IntoIterator<Item = &'a str>) -> &'a str {
    let holder = |name: &'a str| &name[..name.rfind('.').map_or(0, |dot| dot + 1)];
    let shared = names.into_iter().map(holder).reduce(|mut scope, name| {
        while !name.starts_with(scope) {
            scope = holder(&scope[..scope.len() - 1]);
        }
        scope
    });
    shared.unwrap_or("")
}

impl Names {
    pub(super) fn new(hierarchy: &Hierarchy) -> Self {
        let signal = |variable| Signal::new(&hierarchy[variable], hierarchy);
        let signals: Vec<_> = hierarchy.all_vars().map(signal).collect();
        let top = shared_scope(signals.iter().map(|signal| signal.name.as_str())).to_owned();
        Self { signals, top }
    }

    fn matching(&self, test: impl Fn(&str) -> bool) -> Vec<usize> {
        (0..self.signals.len()).filter(|&index| test(&self.signals[index].name)).collect()
    }

    fn ending_in(&self, name: &str) -> Vec<usize> {
        self.matching(|full| {
            full.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('.'))
        })
    }

    /// The signal of this name. Its outer scopes may be left out, as far as they hold everything
    /// or as long as only one signal is left.
    pub fn find(&self, name: &str) -> Option<usize> {
        let found = self.ending_in(name);
        let length = |index: &usize| self.signals[*index].name.len();
        let outermost = found.iter().copied().min_by_key(length)?;
        (found.len() == 1 || length(&outermost) <= self.top.len() + name.len()).then_some(outermost)
    }

    /// Why [`Self::find`] finds nothing.
    pub fn explain(&self, name: &str) -> String {
        let quoted = |found: &[usize]| {
            let names =
                found.iter().take(3).map(|&index| format!("`{}`", self.signals[index].name));
            names.collect::<Vec<_>>().join(", ")
        };
        let (found, within) = (self.ending_in(name), self.picked(name));
        if !found.is_empty() {
            format!("{} signals are called `{name}`, such as {}", found.len(), quoted(&found))
        } else if !within.is_empty() {
            format!("`{name}` is not one signal: it stands for {}", quoted(&within))
        } else {
            format!("no signal is called `{name}`{}", self.nearest(name))
        }
    }

    /// What a pattern picks from the top on, or else what it picks anywhere.
    fn picked(&self, text: &str) -> Vec<usize> {
        let starts = self.top.match_indices('.').map(|(dot, _)| dot + 1);
        let starts: Vec<usize> = [0].into_iter().chain(starts).collect();
        let (pattern, anywhere) = (Pattern::new(text), Pattern::new(&format!("*.{}", text.trim())));
        let picked = self.matching(|name| starts.iter().any(|&at| pattern.picks(&name[at..])));
        if picked.is_empty() { self.matching(|name| anywhere.picks(name)) } else { picked }
    }

    /// What a pattern picks: at least one signal.
    pub fn pick(&self, pattern: &str) -> Result<Vec<usize>, String> {
        let picked = Some(self.picked(pattern)).filter(|picked| !picked.is_empty());
        picked.ok_or_else(|| format!("no signal matches `{pattern}`{}", self.nearest(pattern)))
    }

    /// What any pattern picks, in the file's order. With no pattern, everything.
    pub fn pick_all(&self, patterns: &[String]) -> Result<Vec<usize>, String> {
        let mut wanted = vec![patterns.is_empty(); self.signals.len()];
        for pattern in patterns {
            self.pick(pattern)?.into_iter().for_each(|index| wanted[index] = true);
        }
        Ok((0..wanted.len()).filter(|&index| wanted[index]).collect())
    }

    fn nearest(&self, text: &str) -> String {
        let (mut names, top) = (Suggestions::default(), self.top.len());
        self.signals.iter().for_each(|signal| names.add(&signal.name[top..]));
        offer(&names.nearest(&Pattern::new(text.strip_prefix(&self.top).unwrap_or(text))))
    }
}
