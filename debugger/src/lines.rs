//! Which lines and functions a kernel's instructions belong to.

use std::collections::{BTreeSet, HashSet};

use tesla_compiler::Symbols;
use tesla_isa::{Instruction, Kernel, Op};

use crate::source;

/// A line of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: String,
    pub file: String,
    pub line: u32,
}

pub struct Lines {
    /// For each instruction, its line, and then those of the calls that were inlined around it.
    sites: Vec<Vec<Site>>,
    /// Whether a step may end there.
    is_statement: Vec<bool>,
    /// The instructions that calls go to.
    entries: BTreeSet<u32>,
    is_assembly: bool,
    /// The lines are those of the symbols, and not just the kernel's own.
    pub has_frames: bool,
}

impl Lines {
    pub fn new(kernel: &Kernel, symbols: Option<&Symbols>) -> Self {
        let pcs = || 0..kernel.code.len() as u32;
        let framed = symbols.filter(|symbols| pcs().any(|pc| !symbols.frames(pc).is_empty()));
        let site = |function: &str, file: &str, line| Site {
            function: function.into(),
            file: file.into(),
            line,
        };
        let describe = |pc| match framed {
            Some(symbols) => {
                let frames = symbols.frames(pc).iter();
                let sites = frames.map(|it| site(&it.function, &it.file, it.line)).collect();
                (sites, symbols.is_statement(pc))
            }
            None => {
                let (file, line) = kernel.source(pc).unwrap_or_default();
                (vec![site(&kernel.name, file, line)], line != 0 || kernel.lines.is_empty())
            }
        };
        let (sites, is_statement) = pcs().map(describe).unzip();
        let code = kernel.code.iter().filter_map(|&word| Instruction::decode(word).ok());
        let entries = code.filter(|it| it.op == Op::Call).map(|it| it.target).collect();
        let (is_assembly, has_frames) = (symbols.is_none(), framed.is_some());
        Self { sites, is_statement, entries, is_assembly, has_frames }
    }

    pub fn sites(&self, pc: u32) -> &[Site] {
        self.sites.get(pc as usize).map_or(&[], |it| it)
    }

    pub fn is_statement(&self, pc: u32) -> bool {
        self.is_statement.get(pc as usize) == Some(&true)
    }

    /// Where the code of each line begins, each time that it does.
    pub fn line_starts(&self) -> impl Iterator<Item = (u32, &Site)> {
        let mut before: &[Site] = &[];
        self.statements().flat_map(move |(pc, sites)| {
            let earlier = std::mem::replace(&mut before, sites);
            let new = (0..sites.len()).filter(move |&level| !earlier.ends_with(&sites[level..]));
            new.map(move |level| (pc, &sites[level]))
        })
    }

    /// The first line from `line` on that has code in the same function, and its starts.
    pub fn find_line(&self, file: &str, line: u32) -> Option<(Site, Vec<u32>)> {
        let all = || self.sites.iter().flatten().filter(|it| it.line != 0);
        let mut files: HashSet<&str> = all().map(|it| &*it.file).collect();
        files.retain(|it| source::is_named(it, file));
        let begun = all().filter(|it| self.is_assembly || it.line <= line);
        let begun: HashSet<_> = begun.map(|it| (&it.function, &it.file)).collect();
        let starts = || {
            self.line_starts().filter(|(_, it)| {
                files.contains(&*it.file) && begun.contains(&(&it.function, &it.file))
            })
        };
        let (_, site) = starts().filter(|it| it.1.line >= line).min_by_key(|it| it.1.line)?;
        Some((site.clone(), starts().filter(|it| it.1.line == site.line).map(|it| it.0).collect()))
    }

    /// The first statement of each copy of a function.
    pub fn find_function(&self, name: &str) -> Option<(Site, Vec<u32>)> {
        let (mut copies, mut first, mut pcs) = (HashSet::new(), None, vec![]);
        for (pc, sites) in self.statements() {
            let Some(level) = sites.iter().position(|it| is_called(&it.function, name)) else {
                continue;
            };
            let entry = self.entries.range(..=pc).next_back().filter(|_| self.has_frames);
            if copies.insert((entry, &sites[level + 1..])) {
                first.get_or_insert(&sites[level]);
                pcs.push(pc);
            }
        }
        Some((first?.clone(), pcs))
    }

    fn statements(&self) -> impl Iterator<Item = (u32, &[Site])> {
        (0..).zip(&self.sites).filter(|it| self.is_statement(it.0)).map(|(pc, it)| (pc, &it[..]))
    }
}

/// Whether `name` is a function's, with or without its namespaces and template arguments.
pub fn is_called(function: &str, name: &str) -> bool {
    let bare = function.split('<').next().unwrap_or(function);
    let ends =
        |it: &str| it.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with("::"));
    ends(function) || ends(bare)
}
