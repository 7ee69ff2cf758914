//! The ways to name a design's signals, which are the same in a file and on a running engine.

use tesla_support::input::offer;

use crate::pattern::{Pattern, Suggestions};

/// Signals' dotted names, each from the outermost scope. A signal is known by its index.
///
/// ```
/// use tesla_waveforms::Names;
///
/// let names = Names::new(["top.clk", "top.a.valid", "top.b.valid"].map(String::from).into());
/// assert_eq!((names.find("a.valid"), names.find("valid")), (Some(1), None));
/// assert_eq!(names.pick("valid"), Ok(vec![1, 2]));
/// ```
pub struct Names {
    names: Vec<String>,
    top: String,
}

/// The longest path, with its final dot, that all the names start with.
pub(crate) fn shared_scope<'a>(names: impl IntoIterator<Item = &'a str>) -> &'a str {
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
    /// These names, in this order.
    pub fn new(names: Vec<String>) -> Self {
        Self { top: shared_scope(names.iter().map(String::as_str)).to_owned(), names }
    }

    /// Every name.
    pub fn all(&self) -> &[String] {
        &self.names
    }

    /// The scopes that hold every signal, with a final dot.
    pub(crate) fn top(&self) -> &str {
        &self.top
    }

    fn matching(&self, among: &dyn Fn(usize) -> bool, test: impl Fn(&str) -> bool) -> Vec<usize> {
        (0..self.names.len()).filter(|&index| among(index) && test(&self.names[index])).collect()
    }

    fn ending_in(&self, name: &str, among: &dyn Fn(usize) -> bool) -> Vec<usize> {
        self.matching(among, |full| {
            full.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('.'))
        })
    }

    /// The signal of this name. Its outer scopes may be left out, as far as they hold everything
    /// or as long as only one signal is left.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.find_among(name, &|_| true)
    }

    /// The same, as if there were only some of the signals.
    pub fn find_among(&self, name: &str, among: &dyn Fn(usize) -> bool) -> Option<usize> {
        let found = self.ending_in(name, among);
        let length = |index: &usize| self.names[*index].len();
        let outermost = found.iter().copied().min_by_key(length)?;
        (found.len() == 1 || length(&outermost) <= self.top.len() + name.len()).then_some(outermost)
    }

    /// Why [`Self::find`] finds nothing.
    pub fn explain(&self, name: &str) -> String {
        let quoted = |found: &[usize]| {
            let names = found.iter().take(3).map(|&index| format!("`{}`", self.names[index]));
            names.collect::<Vec<_>>().join(", ")
        };
        let (found, within) = (self.ending_in(name, &|_| true), self.picked(name, &|_| true));
        if !found.is_empty() {
            format!("{} signals are called `{name}`, such as {}", found.len(), quoted(&found))
        } else if !within.is_empty() {
            format!("`{name}` is not one signal: it stands for {}", quoted(&within))
        } else {
            format!("no signal is called `{name}`{}", offer(&self.nearest(name)))
        }
    }

    /// What a [`Pattern`] picks from the top on, or else what it picks at any depth.
    pub fn picked(&self, text: &str, among: &dyn Fn(usize) -> bool) -> Vec<usize> {
        let starts = self.top.match_indices('.').map(|(dot, _)| dot + 1);
        let starts: Vec<usize> = [0].into_iter().chain(starts).collect();
        let (pattern, anywhere) = (Pattern::new(text), Pattern::new(&format!("*.{}", text.trim())));
        let picked =
            self.matching(among, |name| starts.iter().any(|&at| pattern.picks(&name[at..])));
        if picked.is_empty() { self.matching(among, |name| anywhere.picks(name)) } else { picked }
    }

    /// What a pattern picks: at least one signal.
    pub fn pick(&self, pattern: &str) -> Result<Vec<usize>, String> {
        let picked = Some(self.picked(pattern, &|_| true)).filter(|picked| !picked.is_empty());
        picked.ok_or_else(|| {
            format!("no signal matches `{pattern}`{}", offer(&self.nearest(pattern)))
        })
    }

    /// What any pattern picks, in order. With no pattern, everything.
    pub(crate) fn pick_all(&self, patterns: &[String]) -> Result<Vec<usize>, String> {
        let mut wanted = vec![patterns.is_empty(); self.names.len()];
        for pattern in patterns {
            self.pick(pattern)?.into_iter().for_each(|index| wanted[index] = true);
        }
        Ok((0..wanted.len()).filter(|&index| wanted[index]).collect())
    }

    /// Patterns like this one that would pick something.
    pub fn nearest(&self, text: &str) -> Vec<String> {
        let mut names = Suggestions::default();
        self.names.iter().for_each(|name| names.add(&name[self.top.len()..]));
        names.nearest(&Pattern::new(text.strip_prefix(&self.top).unwrap_or(text)))
    }
}
