//! A table's text, taken apart into settings, rows and cells.

use std::path::Path;

use tesla_hw::reflect::Part;
use tesla_isa::Config;
use tesla_sim::engine::Clock;
use tesla_support::input::{InputError, hint};

use super::{Located, MARK, VERSION};
use crate::block::Block;
use crate::harness::Property;

const SETTINGS: [(&str, &str); 7] = [
    ("block", "NAME"),
    ("gpu", "PRESET"),
    ("set", "KEY=VALUE"),
    ("design", "PROPERTY NUMBER"),
    ("clock", "DOMAIN PERIOD [PHASE]"),
    ("scramble", "SEED"),
    ("prelude", ""),
];

/// A table of inputs and expected outputs, not yet checked against a block.
#[derive(Debug, Default)]
pub struct Stimulus<'a> {
    file: &'a str,
    text: &'a str,
    pub(super) version: u32,
    block: Option<&'a str>,
    gpu: Option<&'a str>,
    changes: Vec<&'a str>,
    design: Option<(&'a str, usize)>,
    pub(super) clocks: Vec<(&'a str, Clock)>,
    /// The seed of the block's power-up contents.
    pub(super) scramble: Option<u64>,
    /// No assertion counts until the rows have reset the block.
    pub(super) has_prelude: bool,
    pub(super) lines: Vec<Line<'a>>,
}

/// A row, or with no cells any other line.
#[derive(Debug)]
pub(super) struct Line<'a> {
    /// Without what they have in brackets.
    pub cells: Vec<&'a str>,
    /// What follows the cells.
    pub rest: &'a str,
}

impl<'a> Stimulus<'a> {
    /// The largest file that is read.
    pub const MAX_BYTES: u64 = 16 << 20;

    /// Reads `text`. Errors say that it came from `file`.
    pub fn parse(file: &'a str, text: &'a str) -> Result<Self, InputError> {
        let mut stimulus = Self { file, text, ..Self::default() };
        for line in text.lines().map(str::trim) {
            let (code, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
            let mut parsed = Line { cells: vec![], rest: line };
            let read = match code.trim_end().strip_prefix('|') {
                _ if code.is_empty() => Ok(()),
                _ if stimulus.version == 0 => version(code).map(|number| stimulus.version = number),
                Some(row) if is_rule(row) => continue,
                Some(row) => cells(row).map(|cells| parsed = Line { cells, rest: comment }),
                None => stimulus.setting(code.trim_end()),
            };
            read.map_err(|fault| stimulus.error(fault))?;
            stimulus.lines.push(parsed);
        }
        if stimulus.lines.iter().filter(|line| !line.cells.is_empty()).count() < 2 {
            return Err(InputError::new(file, "it has no rows; `--example` prints a table"));
        }
        Ok(stimulus)
    }

    fn setting(&mut self, line: &'a str) -> Result<(), Located<'a>> {
        let words: Vec<_> = line.split_whitespace().collect();
        let (key, rest) = (words[0].to_lowercase(), line[words[0].len()..].trim_start());
        let Some((_, form)) = SETTINGS.iter().find(|setting| setting.0 == key) else {
            let help = hint(&key, SETTINGS.map(|setting| setting.0));
            return Err((line, format!("`{key}` is no setting, and a row starts with `|`{help}")));
        };
        let malformed = || (line, format!("expected `{}`", format!("{key} {form}").trim_end()));
        let number = |word: &str| word.parse::<u64>().map_err(|_| malformed());
        let is_new = match (&*key, &words[1..]) {
            ("block", [name]) => self.block.replace(name).is_none(),
            ("gpu", [_, ..]) => self.gpu.replace(rest).is_none(),
            ("set", [_, ..]) => {
                self.changes.push(rest);
                true
            }
            ("design", [name, nth]) => self.design.replace((name, number(nth)? as usize)).is_none(),
            ("clock", [domain, period, phase @ ..]) if phase.len() < 2 => {
                let phase = phase.first().map_or(Ok(0), |phase| number(phase))?;
                self.clocks
                    .push((domain, Clock::new(&domain.to_lowercase(), number(period)?, phase)));
                true
            }
            ("scramble", [seed]) => self.scramble.replace(number(seed)?).is_none(),
            ("prelude", []) => !std::mem::replace(&mut self.has_prelude, true),
            _ => return Err(malformed()),
        };
        is_new.then_some(()).ok_or_else(|| (line, format!("`{key}` is given twice")))
    }

    /// The block to run, which must be the table's own if it names one. `gpu` replaces the table's
    /// GPU, and `changes` follow its own.
    pub fn build(
        &self,
        block: &str,
        gpu: Option<&Path>,
        changes: &[String],
    ) -> Result<Box<dyn Part>, InputError> {
        if let Some(own) = self.block.filter(|own| !own.eq_ignore_ascii_case(block)) {
            return Err(self.error((own, format!("this table is for `{own}`, not `{block}`"))));
        }
        let Some((name, nth)) = self.design else {
            return Ok(Block::find(block, &self.config(gpu, changes)?)?.build());
        };
        if gpu.is_some() || !changes.is_empty() {
            let message = "a property built this block, so `--gpu` and `--set` do not apply";
            return Err(self.error((name, message.into())));
        }
        let config = self.gpu.map(|_| self.config(None, &[])).transpose()?;
        let property = Property::all().into_iter().find(|it| it.name() == name);
        let missing = || self.error((name, format!("no property `{name}` has a design {nth}")));
        property.and_then(|property| property.design(nth, config)).ok_or_else(missing)
    }

    /// Whether its block is one that a property builds.
    pub fn has_design(&self) -> bool {
        self.design.is_some()
    }

    /// The GPU of [`Self::build`].
    pub fn config(&self, gpu: Option<&Path>, changes: &[String]) -> Result<Config, InputError> {
        let own = match self.gpu.unwrap_or(Config::PRESETS[0]) {
            name if Config::PRESETS.iter().any(|it| it.eq_ignore_ascii_case(name)) => name.into(),
            file => Path::new(self.file).with_file_name(file),
        };
        let own_changes = self.changes.iter().map(|&change| change.to_owned());
        let all: Vec<_> = own_changes.chain(changes.iter().cloned()).collect();
        Config::load(gpu.unwrap_or(&own), &all).map_err(|error| {
            let blamed = self.changes.iter().find(|&&change| error.file.contains(change));
            match blamed.or(self.gpu.as_ref().filter(|_| gpu.is_none() && all.is_empty())) {
                Some(line) if error.line <= 1 => self.error((line, error.message)),
                _ => error,
            }
        })
    }

    /// An error at `part`, which is a slice of the text.
    pub(super) fn error(&self, (part, message): Located) -> InputError {
        let offset = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        InputError::at(self.file, self.text, offset.min(self.text.len()), message)
    }
}

fn version(line: &str) -> Result<u32, Located<'_>> {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [mark, version] if mark.eq_ignore_ascii_case(MARK) => (version.parse().ok())
            .filter(|number| (1..=VERSION).contains(number))
            .ok_or_else(|| (version, format!("this program reads versions 1 to {VERSION}"))),
        _ => Err((line, format!("a table starts with the line `{MARK} {VERSION}`"))),
    }
}

/// Whether a row is Markdown's line under a header.
fn is_rule(row: &str) -> bool {
    row.contains("--") && row.chars().all(|c| "-:| \t".contains(c))
}

fn cells(row: &str) -> Result<Vec<&str>, Located<'_>> {
    // Assembly has bars of its own, around an absolute value.
    let mut quoted = false;
    let is_bar = |c| {
        quoted ^= c == '`';
        c == '|' && !quoted
    };
    let cells: Vec<_> = row.strip_suffix('|').unwrap_or(row).split(is_bar).collect();
    if quoted {
        return Err((&row[row.rfind('`').unwrap_or(0)..], "this quote is not closed".into()));
    }
    Ok(cells.into_iter().map(without_seen).collect())
}

fn without_seen(cell: &str) -> &str {
    let cell = cell.trim();
    cell.rfind('(').filter(|_| cell.ends_with(')')).map_or(cell, |at| cell[..at].trim_end())
}
