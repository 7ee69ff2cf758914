//! Decides which of a program's texts are linked together.
//!
//! A text is a world of its own, as with nvcc, unless it shares something with another. Each world
//! has a whole bank of constants.

use std::collections::HashMap;

use petgraph::unionfind::UnionFind;
use tesla_compiler::{Cause, Error, Export, Interface, Source};
use tesla_isa::CONSTANT_BANK_BYTES;

use super::{RELOCATABLE_NOTE, SOURCE_NOTE, note};
use tesla_compiler::symbols::demangle;

/// The texts of each world, by their places in `texts`, which has each one's name and PTX.
pub fn worlds(texts: &[(&str, &str)]) -> Result<Vec<Vec<usize>>, Error> {
    if texts.len() == 1 {
        return Ok(vec![vec![0]]);
    }
    let parse = |&(name, text)| Interface::of(Source { name, text, headers: None });
    let interfaces = texts.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    let is_relocatable = |&text: &usize| note(texts[text].1, RELOCATABLE_NOTE).is_some();
    let all = 0..texts.len();

    let mut definers: HashMap<&str, Vec<(usize, Export)>> = HashMap::new();
    for (text, interface) in interfaces.iter().enumerate() {
        for (name, &export) in &interface.exports {
            definers.entry(name).or_default().push((text, export));
        }
    }
    let mut worlds = UnionFind::new(texts.len());
    for (text, interface) in interfaces.iter().enumerate() {
        for &(definer, _) in interface.imports.iter().flat_map(|it| definers.get(&**it)).flatten() {
            worlds.union(text, definer);
        }
    }

    // These have one variable of a template, or may pass each other pointers to functions.
    let mut related = vec![];
    for (text, interface) in interfaces.iter().enumerate() {
        for (name, export) in &interface.exports {
            for &(other, theirs) in definers[&**name].iter().take_while(|it| it.0 < text) {
                let meet = worlds.equiv(text, other) || [text, other].iter().all(is_relocatable);
                if meet && !export.is_weak && !theirs.is_weak {
                    let file = |at: usize| note(texts[at].1, SOURCE_NOTE).unwrap_or(texts[at].0);
                    let files = [other, text].map(|it| file(it).to_owned());
                    return Err(Cause::Duplicate { name: demangle(name), files }.into());
                } else if export.is_variable && export.is_weak && theirs.is_weak {
                    related.push([other, text]);
                }
            }
        }
    }
    let relocatable: Vec<_> = all.clone().filter(is_relocatable).collect();
    related.extend(relocatable.iter().map(|&it| [relocatable[0], it]));
    for [a, b] in related {
        let both = all.clone().filter(|&it| worlds.equiv(it, a) || worlds.equiv(it, b));
        if both.map(|it| interfaces[it].constant_bytes).sum::<u64>()
            <= u64::from(CONSTANT_BANK_BYTES)
        {
            worlds.union(a, b);
        }
    }

    let world = |text| all.clone().filter(|&it| worlds.equiv(it, text)).collect::<Vec<_>>();
    Ok(all
        .clone()
        .map(world)
        .enumerate()
        .filter(|(text, it)| it[0] == *text)
        .map(|it| it.1)
        .collect())
}
