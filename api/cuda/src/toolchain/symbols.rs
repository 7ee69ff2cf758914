//! Shows a file's device code to the system's linker, which takes from an archive only the members
//! that something needs.
//!
//! The object gets a weak symbol for each name that its PTX offers, and an undefined one for each
//! that it needs. No relocation uses those, so one that stays undefined is no error until a kernel
//! that needs it is launched. The device code itself is linked when the program starts.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use tesla_compiler::{Interface, Source};

use super::{Error, Job, about, run};
use crate::runtime::{RELOCATABLE_NOTE, SOURCE_NOTE, texts};

/// What tesla/symbols.h includes.
const FILE: &str = "tesla_symbols.s";
/// Keeps the names apart from those of host code.
const PREFIX: &str = "__device__.";
/// What no file has to define.
const BUILT_IN: [&str; 3] = ["vprintf", "__assertfail", "__cxa_pure_virtual"];

/// A file's PTX, ready for the compilation of its host code.
pub(super) struct Embedding {
    interface: Interface,
    /// What makes clang embed it.
    pub options: Vec<OsString>,
}

impl Embedding {
    pub fn new(job: &Job, source: &Path, ptx: &[u8], scratch: &Path) -> Result<Self, Error> {
        let (name, text) =
            (format!("the PTX of {}", source.display()), String::from_utf8_lossy(ptx));
        let [first, others @ ..] = &texts::chips();
        let interface_for = |chip| {
            let source = Source { name: &name, text: &texts::choose(&text, chip), headers: None };
            Interface::of(source).map_err(|error| Error::Usage(error.to_string()))
        };
        let mut interface = interface_for(first)?;
        for chip in others {
            let theirs = interface_for(chip)?;
            interface.exports.extend(theirs.exports);
            interface.imports.extend(theirs.imports);
        }
        interface.imports.retain(|it| !interface.exports.contains_key(it));
        let mut notes = format!("\n{SOURCE_NOTE} {}\n", source.display()).replace('\r', "");
        if job.relocatable {
            notes += RELOCATABLE_NOTE;
        }

        let (embedded, symbols) = (scratch.join("embedded.ptx"), scratch.join(FILE));
        // What is embedded has no length, so it needs an end.
        let text = [ptx, notes.as_bytes(), b"\n\0"].concat();
        fs::write(&embedded, text).map_err(about("write", &embedded))?;
        fs::write(&symbols, assembly(&interface)).map_err(about("write", &symbols))?;
        let words =
            ["-include", "tesla/symbols.h", "-Xclang", "-fcuda-include-gpubinary", "-Xclang"];
        let mut options = words.map(OsString::from).to_vec();
        options.extend([embedded.into(), "-isystem".into(), scratch.into()]);
        Ok(Self { interface, options })
    }

    /// Lets the host code of other files name the variables, whose stand-ins clang keeps to itself.
    pub fn export_variables(&self, object: &Path) -> Result<(), Error> {
        let variables = self.interface.exports.iter().filter(|(_, it)| it.is_variable);
        // The host has tables of virtual functions of its own.
        let names = variables.map(|(name, _)| name).filter(|name| !name.starts_with("_ZT"));
        for action in ["globalize", "weaken"] {
            let options: Vec<_> =
                names.clone().map(|name| format!("--{action}-symbol={name}")).collect();
            if !options.is_empty() {
                let purpose = || format!("export the variables of {}", object.display());
                run(Command::new("objcopy").args(options).arg(object), purpose)?;
            }
        }
        Ok(())
    }
}

fn assembly(interface: &Interface) -> String {
    let offer = |name| format!(".weak \"{PREFIX}{name}\"\n\"{PREFIX}{name}\": .byte 0\n");
    let need = |name| format!(".globl \"{PREFIX}{name}\"\n");
    let needed = interface.imports.iter().filter(|it| !BUILT_IN.contains(&it.as_str()));
    interface.exports.keys().map(offer).chain(needed.map(need)).collect()
}
