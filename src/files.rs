//! The files that a command is about to read and write, checked against each other before any is
//! touched.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tesla_isa::Config;
use tesla_support::failure::{Failure, Result};
use tesla_support::input::has_extension;
use tesla_support::output::{Identity, STANDARD};

/// What an output holds: its name, and the extensions that say so.
#[derive(Clone, Copy)]
pub struct Format(&'static str, &'static [&'static str]);

impl Format {
    pub const BUFFER: Self = Self("numbers as text or raw bytes", &["txt", "csv", "tsv", "bin"]);
    pub const CHECKPOINT: Self = Self("a checkpoint", &["checkpoint", "bin"]);
    pub const CSV: Self = Self("CSV", &["csv"]);
    pub const HTML: Self = Self("HTML", &["html", "htm"]);
    pub const IMAGE: Self = Self("a kernel image", &["tki", "bin"]);
    pub const JSON: Self = Self("JSON", &["json"]);
    pub const LOG: Self = Self("text in columns", &["txt", "tsv"]);
    pub const STREAM: Self = Self("a recorded stream", &["tgl", "bin"]);
    pub const SVG: Self = Self("SVG", &["svg"]);
    pub const TEXT: Self = Self("text", &["txt"]);
    pub const TRACE: Self = Self("VCD or FST", &["vcd", "fst"]);
    pub const XML: Self = Self("XML", &["xml"]);
}

/// Extensions that promise a format. Any other, such as `txt`, `out` or `log`, suits every output.
const PROMISING: &str = "\
    avif bmp emf eps gif ico jpeg jpg pdf png ps svg svgz tif tiff webp \
    doc docx htm html md odp ods odt ppt pptx rtf tex xls xlsx \
    arrow bin csv db h5 hdf5 ini json jsonl mat npy npz parquet pkl sqlite toml tsv xml yaml yml \
    7z bz2 gz lz4 tar tgz xz zip zst \
    evcd fsdb fst ghw gtkw lx2 lxt lxt2 saif sucl vcd vpd vzt wlf \
    a c checkpoint cpp cu cubin elf fatbin h hex o ptx py s sass so sv tki v vhd vhdl";

#[derive(Default)]
pub struct Files {
    inputs: Vec<PathBuf>,
    outputs: Vec<(PathBuf, Option<Format>)>,
}

impl Files {
    pub fn reads(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.inputs.extend(paths.into_iter().map(|path| path.as_ref().into()));
        self
    }

    /// Adds the values of `--gpu`, of which a preset is no file.
    pub fn reads_gpus<'a>(self, gpus: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        self.reads(gpus.into_iter().filter(|it| Config::preset(&it.to_string_lossy()).is_none()))
    }

    pub fn writes(mut self, path: Option<impl AsRef<Path>>, format: Format) -> Self {
        self.outputs.extend(path.map(|path| (path.as_ref().into(), Some(format))));
        self
    }

    /// For an option whose whole purpose is to print something.
    pub fn prints(mut self, prints: bool) -> Self {
        self.outputs.extend(prints.then(|| (STANDARD.into(), None)));
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.inputs.extend(other.inputs);
        self.outputs.extend(other.outputs);
        self
    }

    /// Refuses an output that is also an input or another output, however its name is spelt, or
    /// whose extension promises another format.
    pub fn check(&self) -> Result {
        let inputs = self.inputs.iter().filter(|path| path.is_file());
        // As an input, a file that is called `-` is a file.
        let inputs: HashMap<_, _> =
            inputs.filter_map(|it| Some((Identity::of(&Path::new(".").join(it))?, it))).collect();
        let mut outputs = HashMap::new();
        for (path, format) in &self.outputs {
            let (Some(identity), name) = (Identity::of(path), path.display()) else { continue };
            let cause = if let Some(input) = inputs.get(&identity) {
                format!("the output {name} would replace the input {}", input.display())
            } else if let Some(other) = outputs.insert(identity, path) {
                match other.as_os_str() {
                    _ if [other, path].contains(&&STANDARD.into()) => {
                        "two outputs are named - or go to standard output, which takes one".into()
                    }
                    same if same == path.as_os_str() => format!("two outputs are named {name}"),
                    other => format!("two outputs are named {name}, one as {}", other.display()),
                }
            } else if let Some(Format(what, own)) = format.filter(|it| misnames(path, *it)) {
                format!(
                    "cannot write {name}: this output is {what}, so end it in .{}",
                    own.join(" or .")
                )
            } else {
                continue;
            };
            return Err(Failure::usage(cause));
        }
        Ok(())
    }
}

fn misnames(path: &Path, Format(_, own): Format) -> bool {
    PROMISING.split(' ').any(|it| has_extension(path, it) && !own.contains(&it))
}

/// Reads the name of a folder to write.
pub fn folder() -> impl clap::builder::TypedValueParser<Value = PathBuf> {
    use clap::builder::{PathBufValueParser, TypedValueParser};
    PathBufValueParser::new().try_map(|path| match path.as_os_str() == STANDARD {
        true => Err("a folder cannot go to standard output"),
        false => Ok(path),
    })
}
