//! Reads a VCD file, in one pass.
//!
//! The crates that read this format give up at the first value that the standard does not allow,
//! and several simulators write such values.

mod changes;
mod words;

use std::fs::File;
use std::rc::Rc;

use tesla_support::input;

use super::signals::Declarations;
use super::{Contents, Form, MAX_WIDTH, Source, Timescale};
use changes::{Changes, Variable};
use words::Words;

/// The most words that are kept of a command: enough for a large enum's states and codes.
const MAX_WORDS: usize = 1 << 18;

pub fn is_start(head: &[u8]) -> bool {
    input::text(head).trim_start().starts_with('$')
}

pub(super) fn read(file: File) -> Result<Contents, String> {
    let (mut words, mut header) = (Words::new(input::stream(file)), Header::default());
    header.read(&mut words).map_err(|cause| words.locate(&cause))?;
    let Header { declarations, timescale, mut changes } = header;
    let mut signals = declarations.signals;
    let damage = changes.read(&mut words).err().map(|cause| words.locate(&cause));
    for signal in &mut signals {
        if let [(track, width)] = &mut signal.parts[..]
            && changes.variables[*track].form() == Form::Text
        {
            (signal.form, *width) = (Form::Text, 0);
        }
    }
    let oddities = changes.oddities();
    let source = Source::Vcd(changes.variables.into_iter().map(|it| Rc::new(it.track)).collect());
    Ok(Contents { signals, timescale, times: changes.times, source, oddities, damage })
}

#[derive(Default)]
struct Header {
    declarations: Declarations,
    timescale: Timescale,
    changes: Changes,
}

impl Header {
    fn read(&mut self, words: &mut Words) -> Result<(), String> {
        loop {
            words.expect("its definitions")?;
            if !words.word.starts_with(b"$") {
                return Err(words.unexpected("not a command"));
            }
            let command = std::mem::take(&mut words.word);
            let arguments = arguments(words, command == b"$var")?;
            let texts: Vec<_> = arguments.iter().map(|it| String::from_utf8_lossy(it)).collect();
            let texts: Vec<&str> = texts.iter().map(|text| &**text).collect();
            match (&command[..], &texts[..]) {
                (b"$enddefinitions", _) => return Ok(()),
                (b"$timescale", _) => self.timescale = Timescale::parse(&texts.concat()),
                (b"$scope", [kind, name @ ..]) => {
                    self.declarations.enter(&name.join(" "), *kind == "sv_array")?;
                }
                (b"$scope", []) => return Err("`$scope` needs a type and a name".into()),
                (b"$upscope", _) => self.declarations.leave()?,
                (b"$var", [kind, width, _, name @ ..]) if !name.is_empty() => {
                    self.variable(form(kind, width)?, &arguments[2], &name.join(" "))?;
                }
                (b"$var", _) => {
                    return Err("`$var` needs a type, a width, a code and a name".into());
                }
                (b"$attrbegin", ["misc", "07", table @ ..]) => _ = self.enumeration(table),
                _ => {}
            }
        }
    }

    fn variable(&mut self, form: Form, code: &[u8], name: &str) -> Result<(), String> {
        let Changes { codes, variables, .. } = &mut self.changes;
        let track = *codes.entry(code.to_owned()).or_insert_with(|| {
            variables.push(Variable::new(form));
            variables.len() - 1
        });
        if variables[track].declared != form {
            return Err("this code is that of an unlike signal".into());
        }
        self.declarations.variable(name, form, track)
    }

    /// GTKWave's extension: a table of states and then their codes, or a use of one. One that
    /// cannot be read costs only those names.
    fn enumeration(&mut self, table: &[&str]) -> Option<()> {
        match table {
            [_, handle] => self.declarations.use_table(handle.parse().ok()?),
            [_, _, states @ .., handle] => {
                let (names, codes) = states.split_at(states.len() / 2);
                let states = names.iter().copied().zip(codes.iter().copied());
                self.declarations.table(handle.parse().ok()?, states);
            }
            _ => {}
        }
        Some(())
    }
}

/// The words up to a command's `$end`, which may be joined to the last unless that could be a name.
fn arguments(words: &mut Words, has_names: bool) -> Result<Vec<Vec<u8>>, String> {
    let mut arguments = vec![];
    loop {
        words.expect("its definitions")?;
        match words.word.strip_suffix(b"$end") {
            Some([]) => return Ok(arguments),
            Some(last) if !has_names => return Ok([arguments, vec![last.to_owned()]].concat()),
            _ if arguments.len() < MAX_WORDS => arguments.push(words.word.clone()),
            _ => {}
        }
    }
}

fn form(kind: &str, width: &str) -> Result<Form, String> {
    Ok(match (kind, width.parse()) {
        ("string", _) => Form::Text,
        ("real" | "realtime" | "shortreal" | "real_parameter", _) => Form::Real,
        ("event", _) => Form::Bits(0),
        (_, Ok(width @ ..=MAX_WIDTH)) => Form::Bits(width),
        _ => return Err(format!("a width is a number up to {MAX_WIDTH}")),
    })
}
