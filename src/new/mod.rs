//! `tesla new`

mod starter;

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use tesla_support::failure::{Failure, Result};
use tesla_support::output::{Output, OutputError};
use tesla_support::{console, input::hint};

use starter::{Files, Kind, Starter};

/// Write a lab's or an example's files
#[derive(clap::Args)]
pub struct Command {
    /// The lab or example. Without it, all are listed
    name: Option<String>,
    /// Where the files go [default: a folder with the lab's or example's name]
    #[arg(value_parser = crate::files::folder())]
    folder: Option<PathBuf>,
}

impl Command {
    pub fn run(self) -> Result {
        let Some(name) = self.name else { return console::say(list()) };
        let starter = find(&name)?;
        let folder = self.folder.unwrap_or_else(|| starter.stem().into());
        let files = starter.files();
        write(&folder, &files)?;
        let names = Vec::from_iter(files.into_keys()).join(", ");
        console::say(format_args!("Wrote to {}: {names}", folder.display()))
    }
}

fn list() -> String {
    let of = |kind| Starter::all().filter(move |it| it.kind == kind);
    let mut text = String::from("Labs:\n");
    for lab in of(Kind::Lab) {
        text += &format!("  {:14}{}\n", lab.name(), lab.title());
    }
    for (kind, heading) in [(Kind::Cuda, "CUDA examples"), (Kind::Assembly, "Assembly examples")] {
        text += &format!("\n{heading}:\n");
        let mut names = Vec::from_iter(of(kind).map(|it| format!("  {:22}", it.name())));
        names.sort();
        for row in names.chunks(3) {
            text = text + row.concat().trim_end() + "\n";
        }
    }
    text + "\n`tesla new NAME [FOLDER]` writes one."
}

/// An example's extension may be left out. The CUDA example then comes before one in assembly.
fn find(name: &str) -> Result<Starter> {
    Starter::all().find(|it| [it.name(), it.stem()].contains(&name)).ok_or_else(|| {
        let hint = hint(name, Starter::all().flat_map(|it| [it.name(), it.stem()]));
        let hint = if hint.is_empty() { "; `tesla new` lists them".into() } else { hint };
        Failure::usage(format!("there is no lab or example `{name}`{hint}"))
    })
}

/// Writes the files that the folder lacks: all of them, or none.
fn write(folder: &Path, files: &Files) -> Result {
    let mut missing = vec![];
    for (name, text) in files {
        let path = folder.join(name);
        let holds_text = |size| {
            size == text.len() as u64 && fs::read(&path).is_ok_and(|it| it == text.as_bytes())
        };
        match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => missing.push((path, &**text)),
            Err(error) => return Err(OutputError::Io(path, error).into()),
            Ok(found) if holds_text(found.len()) => {}
            Ok(_) => {
                return Err(Failure::usage(format!(
                    "{} exists and has other contents: move it away or name another folder",
                    path.display()
                )));
            }
        }
    }
    let new_folders = Vec::from_iter(folder.ancestors().take_while(|it| !it.exists()));
    let written = create(folder, &missing);
    if written.is_err() {
        // Only an empty folder can be removed this way.
        new_folders.into_iter().for_each(|it| _ = fs::remove_dir(it));
    }
    Ok(written?)
}

/// No file appears until all are written.
fn create(folder: &Path, files: &[(PathBuf, &str)]) -> std::result::Result<(), OutputError> {
    fs::create_dir_all(folder).map_err(|error| OutputError::Io(folder.into(), error))?;
    let mut outputs = vec![];
    for (path, text) in files {
        let mut output = Output::create(path, text.as_bytes())?;
        let written = output.write_all(text.as_bytes()).and_then(|()| output.flush());
        written.map_err(|error| OutputError::Io(path.clone(), error))?;
        outputs.push(output);
    }
    outputs.into_iter().try_for_each(Output::finish)
}
