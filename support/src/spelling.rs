//! The names to offer for one that is misspelt.

use std::cmp::Reverse;

/// Only so many characters of a name are compared, which bounds the time that it takes.
const COMPARED: usize = 200;

fn plain(name: &str) -> String {
    name.chars().take(COMPARED).flat_map(char::to_lowercase).collect()
}

/// How many slips of the hand lie between two names. Letter case is none.
pub fn distance(name: &str, other: &str) -> usize {
    strsim::osa_distance(&plain(name), &plain(other))
}

/// The end of a message that offers `names`, if there are any.
pub fn offer(names: &[String]) -> String {
    match names {
        [] => String::new(),
        [only] => format!("; did you mean `{only}`?"),
        [others @ .., last] => format!("; did you mean `{}` or `{last}`?", others.join("`, `")),
    }
}

/// The end of a message that offers the nearest of `names`, if one is near `name` or has it as a
/// word.
pub fn hint<S: AsRef<str>>(name: &str, names: impl IntoIterator<Item = S>) -> String {
    let name = plain(name);
    let near = names.into_iter().filter_map(|other| {
        let other = other.as_ref();
        let distance = distance(&name, other);
        // People get the start of a name right more often than its end.
        let same_start = name.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
        let has_word = name.len() > 2 && other.split(['-', '_']).any(|word| word == name);
        (distance <= name.len().div_ceil(3) || has_word)
            .then(|| (distance, Reverse(same_start), other.to_owned()))
    });
    offer(near.min().map(|(.., other)| other).as_slice())
}
