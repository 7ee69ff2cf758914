//! A folder with an export that somebody has edited, or with modules that they wrote in its place.
//!
//! The export's modules are known in any other design by their fingerprints. There they get the names
//! that they have in the folder, so the user's text fits in as it is.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use tesla_support::input::{self, InputError, has_extension};

use super::ram::Wrapper;
use super::{File, Options, Prefix, Verilog, folder, module_names};
use crate::netlist::{ModuleId, Netlist};

/// The largest file that is read.
const MAX_BYTES: u64 = 64 << 20;
/// The extensions of files that are compiled, and of those that others include.
const SOURCES: [&str; 2] = ["v", "sv"];
const HEADERS: [&str; 2] = ["vh", "svh"];

/// What a folder has in the place of an export's modules.
pub struct UserVerilog {
    folder: PathBuf,
    prefix: Prefix,
    /// The export's design, and the fingerprint and name of each of its modules.
    netlist: Netlist,
    names: Vec<(u64, String)>,
    /// The export's own files, and then those of the folder that are not the same.
    exported: Vec<Source>,
    own: Vec<Source>,
    /// Each module that the latter define, and which of them does.
    defined: BTreeMap<String, usize>,
}

struct Source {
    file: File,
    /// The modules and packages that it defines, and all its identifiers.
    defines: Vec<String>,
    words: HashSet<String>,
}

/// A design in which some modules are the user's.
pub struct Substitution<'a> {
    /// The design as we write it, which has the names of everything.
    pub verilog: Verilog<'a>,
    /// The user's modules that are the top, or stand in one of ours.
    pub outermost: Vec<ModuleId>,
    /// The files to compile: ours,
    pub ours: Vec<File>,
    /// and the user's, of which packages come first.
    pub theirs: Vec<File>,
    /// The files that those may include.
    pub headers: Vec<File>,
}

impl UserVerilog {
    /// Reads the files in `folder`, which stand for the export of `netlist` with `prefix`.
    pub fn read(folder: &Path, netlist: Netlist, prefix: Prefix) -> Result<Self, InputError> {
        let export = Verilog::new(&netlist, &Options { prefix: prefix.clone(), probes: false });
        let names = netlist.module_ids().map(|id| export.module_name(id).to_owned());
        let names = netlist.fingerprints().into_iter().zip(names).collect();
        let exported = export.files.into_iter().filter(|file| file.name.ends_with(".v"));
        let exported: Vec<_> = exported.map(Source::new).collect();
        let (own, defined) = Default::default();
        let mut this =
            Self { folder: folder.into(), prefix, netlist, names, exported, own, defined };

        let mut has_ours = false;
        for file in read_files(folder)? {
            // The first line has the checksums.
            let body = |file: &File| file.text.split_once('\n').map(|it| it.1.replace('\r', ""));
            let original = this.exported.iter().find(|it| it.file.name == file.name);
            if original.is_some_and(|it| body(&it.file) == body(&file)) {
                has_ours = true;
            } else {
                this.add(Source::new(file))?;
            }
        }
        let is_missing = |it: &&Source| {
            this.own.iter().any(|own| own.file.name == it.file.name)
                && !this.defined.contains_key(&it.defines[0])
        };
        if let Some(Source { file, defines, .. }) = this.exported.iter().find(is_missing) {
            return Err(this.error(&file.name, format!("it no longer defines `{}`", defines[0])));
        }
        if !has_ours && this.replaced().next().is_none() {
            let top = this.names.last().map_or("", |it| &it.1);
            let cause = format!(
                "no .v or .sv file here defines `{top}` or any module within it, and it is no export"
            );
            return Err(InputError::new(folder.display(), cause));
        }
        Ok(this)
    }

    fn add(&mut self, source: Source) -> Result<(), InputError> {
        for name in source.defines.iter().filter(|_| !is_header(&source.file)) {
            let earlier = self.defined.insert(name.clone(), self.own.len());
            if let Some(other) = earlier.and_then(|index| self.own.get(index)) {
                let cause = format!("`{name}` is defined both here and in {}", other.file.name);
                return Err(self.error(&source.file.name, cause));
            }
        }
        self.own.push(source);
        Ok(())
    }

    fn error(&self, file: &str, cause: String) -> InputError {
        InputError::new(self.folder.join(file).display(), cause)
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The design of the export.
    pub fn netlist(&self) -> &Netlist {
        &self.netlist
    }

    /// The export's modules that the folder has in another form.
    pub fn replaced(&self) -> impl Iterator<Item = &str> {
        let names = self.exported.iter().map(|it| it.defines[0].as_str());
        names.filter(|&name| self.defined.contains_key(name))
    }

    /// The user's files that began in the export of another block, GPU or version.
    pub fn foreign_files(&self) -> impl Iterator<Item = &str> {
        let is_foreign = |file: &&File| {
            let original = self.exported.iter().find(|it| it.file.name == file.name);
            original.is_some_and(|it| folder::is_of_another_export(&file.text, &it.file))
        };
        self.own.iter().map(|it| &it.file).filter(is_foreign).map(|file| file.name.as_str())
    }

    /// The file in which the user defines a module.
    pub fn file_of(&self, module: &str) -> Option<PathBuf> {
        self.defined.get(module).map(|&index| self.folder.join(&self.own[index].file.name))
    }

    /// Those of the replaced modules that a design has. If nothing is replaced, every module of the
    /// export counts.
    pub fn found_in(&self, design: &Netlist) -> Vec<String> {
        let mut names: Vec<_> = self.names_in(design).into_iter().flatten().collect();
        if !names.is_empty() {
            names.extend(Wrapper::in_use(design).map(|it| it.name(&self.prefix)));
        }
        let is_untouched = self.replaced().next().is_none();
        names.retain(|name| is_untouched || self.defined.contains_key(name));
        names
    }

    /// For each of a design's modules, its name in the export, if that has it.
    fn names_in(&self, design: &Netlist) -> Vec<Option<String>> {
        let mut unused = self.names.clone();
        let take = |fingerprint| {
            let index = unused.iter().position(|it| it.0 == fingerprint)?;
            Some(unused.remove(index).1)
        };
        design.fingerprints().into_iter().map(take).collect()
    }

    /// A design with the user's modules in the place of ours. With `probes`, ours have those.
    pub fn substitute<'a>(&self, design: &'a Netlist, probes: bool) -> Substitution<'a> {
        let taken = self.names.iter().map(|it| it.1.clone()).chain(self.defined.keys().cloned());
        let others = module_names(design, &self.prefix, taken);
        let names = self.names_in(design).into_iter().zip(others).map(|it| it.0.unwrap_or(it.1));
        let has_probes = |name: &str| probes && !self.defined.contains_key(name);
        let verilog = Verilog::with_names(design, &self.prefix, names.collect(), has_probes);

        let (mut reached, mut outermost) = (HashSet::from([design.top_id()]), vec![]);
        for id in Vec::from_iter(design.module_ids()).into_iter().rev() {
            if reached.contains(&id) && self.defined.contains_key(verilog.module_name(id)) {
                outermost.push(id);
            } else if reached.contains(&id) {
                reached.extend(design[id].instances.iter().map(|instance| instance.module));
            }
        }
        let (headers, mut own): (Vec<_>, Vec<_>) =
            self.own.iter().partition(|it| is_header(&it.file));
        let written = verilog.files.iter().filter(|file| file.name.ends_with(".v"));
        let written: Vec<_> = written.cloned().map(Source::new).collect();
        let mut ours: Vec<_> = written.iter().chain(&self.exported).collect();
        let mut known: HashSet<_> = self.defined.keys().collect();
        ours.retain(|it| known.insert(&it.defines[0]));

        // A testbench or a bind file beside the modules must stay out of the build.
        let mut wanted = HashSet::from([verilog.top_name()]);
        wanted.extend(headers.iter().flat_map(|it| &it.words).map(String::as_str));
        let is_wanted = |it: &Source, wanted: &HashSet<&str>| {
            it.defines.is_empty() || it.defines.iter().any(|name| wanted.contains(name.as_str()))
        };
        let mut before = 0;
        while std::mem::replace(&mut before, wanted.len()) < wanted.len() {
            for source in ours.iter().rev().chain(&own) {
                if is_wanted(source, &wanted) {
                    wanted.extend(source.words.iter().map(String::as_str));
                }
            }
        }
        own.sort_by_key(|it| (!it.defines.is_empty(), !it.words.contains("endpackage")));
        let files = |sources: Vec<&Source>| {
            Vec::from_iter(
                sources.iter().filter(|it| is_wanted(it, &wanted)).map(|it| it.file.clone()),
            )
        };
        let (ours, theirs) = (files(ours), files(own));
        let headers = headers.iter().map(|it| it.file.clone()).collect();
        Substitution { verilog, outermost, ours, theirs, headers }
    }
}

fn is_header(file: &File) -> bool {
    HEADERS.iter().any(|extension| has_extension(Path::new(&file.name), extension))
}

/// The folder's Verilog, by name. An editor's hidden files are left out.
fn read_files(folder: &Path) -> Result<Vec<File>, InputError> {
    let failed =
        |error| InputError::new(folder.display(), format!("cannot read this folder: {error}"));
    let mut files = vec![];
    for entry in fs::read_dir(folder).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let is_verilog = SOURCES.iter().chain(&HEADERS).any(|it| has_extension(&path, it));
        if is_verilog && !name.starts_with('.') && path.is_file() {
            files.push(File { name, text: input::text(&input::read(&path, MAX_BYTES)?) });
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}

impl Source {
    fn new(file: File) -> Self {
        let words = identifiers(&file.text);
        let named = words.iter().filter(|it| !matches!(**it, "automatic" | "static"));
        let pairs = named.clone().zip(named.skip(1));
        let defined = pairs.filter(|it| matches!(*it.0, "module" | "package" | "interface"));
        let defines = defined.map(|it| (*it.1).to_owned()).collect();
        let words = HashSet::<_>::from_iter(words).into_iter().map(String::from).collect();
        Self { defines, words, file }
    }
}

/// Those that are in no comment and no string.
fn identifiers(mut text: &str) -> Vec<&str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    let mut found = vec![];
    while let Some(first) = text.chars().next() {
        let past =
            |start: usize, end: &str| text[start..].find(end).map(|at| start + at + end.len());
        let length = match first {
            '/' if text.starts_with("//") => past(2, "\n"),
            '/' if text.starts_with("/*") => past(2, "*/"),
            '"' => {
                let mut is_escaped = false;
                let ends = |c| {
                    let ends = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    ends
                };
                text[1..].find(ends).map(|at| at + 2)
            }
            _ if is_part(first) => {
                let length = text.find(|c| !is_part(c));
                found.push(&text[..length.unwrap_or(text.len())]);
                length
            }
            _ => Some(first.len_utf8()),
        };
        text = &text[length.unwrap_or(text.len())..];
    }
    found
}

#[test]
fn comments_and_strings_define_no_module() {
    let text =
        "// module a\n/* module b */ module automatic c; $display(\"\\\" module d\"); endmodule";
    assert_eq!(Source::new(File { name: "c.v".into(), text: text.into() }).defines, ["c"]);
}
