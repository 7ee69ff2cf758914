//! Patterns that pick signals by their dotted names.

use std::collections::BTreeSet;

use tesla_support::input::distance;

use crate::read::Radix;

/// A glob in which `*` stands for any text, dots included, and `?` for one character.
///
/// Brackets stand for themselves. A pattern that matches a block, a list or a struct picks all that
/// is in it.
///
/// ```
/// use tesla_waveforms::Pattern;
///
/// assert!(Pattern::new("sms[*].issue").picks("sms[3].issue.data.pc"));
/// assert!(Pattern::new("*.valid").picks("sms[3].issue.valid"));
/// assert!(Pattern::new("sms").picks("sms[3].issue.valid"));
/// assert!(!Pattern::new("sms[?].issue").picks("sms[3].issued"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    /// Its last word. Few names have that, and a search for it is quick.
    word: String,
}

impl Pattern {
    /// The pattern that `text` spells. Any text is one. An item may be spelt `a.[0]`, as Surfer
    /// has it, and a radix such as `:hex` makes no difference to what is picked.
    pub fn new(text: &str) -> Self {
        let text = Radix::split(text.trim()).0.replace(".[", "[");
        let word = text.rsplit(['*', '?']).find(|it| it.len() > 2).unwrap_or_default().to_owned();
        Self { text, word }
    }

    /// The pattern as text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it matches `name`, or something that holds it.
    pub fn picks(&self, name: &str) -> bool {
        if !name.contains(&self.word) {
            return false;
        }
        let (pattern, name) = (self.text.as_bytes(), name.as_bytes());
        let (mut at, mut read) = (0, 0);
        // Where to go on if the last star has to take one more character.
        let mut retry = None;
        loop {
            match (pattern.get(at), name.get(read)) {
                (None, None | Some(b'.' | b'[')) => return true,
                (Some(b'*'), _) => {
                    at += 1;
                    retry = Some((at, read + 1));
                }
                (Some(&wanted), Some(&found)) if wanted == found || wanted == b'?' => {
                    (at, read) = (at + 1, read + 1);
                }
                _ => match retry {
                    Some((after_star, next)) if next <= name.len() => {
                        (at, read) = (after_star, next);
                        retry = Some((at, read + 1));
                    }
                    _ => return false,
                },
            }
        }
    }
}

/// Collects a design's names, to offer those that are near a pattern that picked nothing.
#[derive(Default)]
pub(crate) struct Suggestions(BTreeSet<String>);

impl Suggestions {
    /// Adds a name and all that holds it. Items of a list count as one.
    pub fn add(&mut self, name: &str) {
        let general = any_index(name);
        let mut rest = general.as_str();
        while !self.0.contains(rest) {
            self.0.insert(rest.to_owned());
            rest = rest.rsplit_once('.').map_or(rest, |(holder, _)| holder);
        }
    }

    /// Up to three names, the nearest first.
    pub fn nearest(&self, pattern: &Pattern) -> Vec<String> {
        let wanted = any_index(&pattern.text);
        let wanted = wanted.trim_matches(['*', '.']);
        let steps = wanted.split('.').count();
        let mut names: Vec<&String> = self.0.iter().collect();
        names.sort_by_cached_key(|name| {
            // The pattern may leave out the start of the path.
            let start = name.rmatch_indices('.').nth(steps - 1).map_or(0, |(dot, _)| dot + 1);
            (distance(name, wanted).min(distance(&name[start..], wanted)), name.len())
        });
        names.into_iter().take(3).cloned().collect()
    }
}

/// Turns `sms[3].x` into `sms[*].x`.
fn any_index(name: &str) -> String {
    let mut pieces = name.split('[');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + "[*" + &piece[piece.find(']').unwrap_or(0)..])
}
