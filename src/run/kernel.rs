//! Runs one kernel, on a grid and arguments from the command line.

use std::io::Write;
use std::path::Path;

use tesla_isa::{CONSTANT_BANK_BYTES, Config, Kernel, Parameter};
use tesla_sim::buffer::{Buffer, Data, MARK};
use tesla_sim::driver::{Launch, Memory};
use tesla_support::console;
use tesla_support::failure::{Failure, Result};
use tesla_support::input::has_extension;
use tesla_support::input::hint;
use tesla_support::output::{Output, OutputError};

use crate::files::{Files, Format};
use crate::serve::DeviceOptions;
use crate::session;

#[derive(clap::Args)]
#[command(next_help_heading = "Launch of a single kernel")]
pub struct KernelOptions {
    /// Blocks in the grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_shape, default_value = "1")]
    grid: [u32; 3],
    /// Threads in a block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_shape, default_value = "32")]
    block: [u32; 3],
    /// Shared memory for each block, on top of the kernel's own
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u32,
    /// Give the L1 cache a part of shared memory, on a GPU that can
    #[arg(long)]
    large_l1: bool,
    /// The value of the parameter NAME, or of the next one that has none
    #[arg(short, long, value_name = "[NAME=]DATA")]
    arg: Vec<String>,
    /// Put numbers in constant bank 1, at this byte or after the last ones
    #[arg(long = "const", value_name = "[OFFSET=]DATA")]
    constants: Vec<String>,
    /// Print a buffer after the run; its parameter's place from 0 also names it
    #[arg(long, value_name = "NAME")]
    pub print: Vec<String>,
    /// Save a buffer after the run, as text, or as raw bytes if FILE ends in .bin
    #[arg(long, value_name = "NAME=FILE")]
    save: Vec<String>,
}

/// Sizes in x, y and z, from `16,16` or `16x16`.
pub fn parse_shape(text: &str) -> std::result::Result<[u32; 3], String> {
    parse_coordinates(text, 1, "size")
}

/// Up to three numbers of some kind. Those that are left out are `missing`.
pub fn parse_coordinates(
    text: &str,
    missing: u32,
    kind: &str,
) -> std::result::Result<[u32; 3], String> {
    let mut shape = [missing; 3];
    for (axis, size) in text.split([',', 'x', 'X']).enumerate() {
        *shape.get_mut(axis).ok_or("there are at most three dimensions")? =
            size.trim().parse().map_err(|_| format!("`{size}` is no {kind}"))?;
    }
    Ok(shape)
}

impl KernelOptions {
    /// Whether any of these options was given.
    pub fn are_used(&self) -> bool {
        let lists = [&self.arg, &self.constants, &self.print, &self.save];
        lists.iter().any(|it| !it.is_empty()) || self.shape() != Launch::linear(1, 32, &[])
    }

    /// The files of numbers that are read and saved.
    pub fn files(&self) -> Files {
        let data = self.arg.iter().chain(&self.constants);
        let files = Files::default().reads(data.filter_map(|it| Data::file(split_name(it).1)));
        let saved = self.save.iter().map(|text| text.split_once('=').map(|(_, path)| path));
        saved.fold(files, |files, path| files.writes(path, Format::BUFFER))
    }

    /// The launch, without its parameters.
    pub fn shape(&self) -> Launch {
        let (grid, block, dynamic_shared_bytes) = (self.grid, self.block, self.shared);
        Launch { grid, block, dynamic_shared_bytes, large_l1: self.large_l1, parameters: vec![] }
    }

    /// Adds the arguments to `memory`, and runs the kernel. `after` gets the memory that it left,
    /// however it ended.
    pub fn run(
        &self,
        kernel: &Kernel,
        mut memory: Memory,
        config: &Config,
        device: &DeviceOptions,
        after: impl FnOnce(&mut Memory) -> Result,
    ) -> Result {
        self.load_constants(&mut memory)?;
        let (parameters, buffers) = self.load_arguments(kernel, &mut memory)?;
        let printed: Result<Vec<_>> = self.print.iter().map(|name| find(&buffers, name)).collect();
        let saved: Result<Vec<_>> =
            self.save.iter().map(|text| Saved::open(&buffers, text)).collect();
        let (printed, saved) = (printed?, saved?);
        // With nothing asked for, show a little of whatever the kernel changes.
        let watched = buffers.iter().filter(|_| printed.is_empty() && saved.is_empty());
        let watched: Vec<_> = watched.map(|buffer| (buffer, buffer.fingerprint(&memory))).collect();

        let launch = Launch { parameters, ..self.shape() };
        launch.blocks_per_sm(kernel, config)?;
        let mut session = device.start(config)?;
        *session.device.memory_mut() = memory;
        let outcome = session.device.launch(kernel, &launch).map_err(Failure::from);
        let outcome = session.finish(outcome);
        after(session.device.memory_mut())?;
        console::note(session::summary(config, &outcome?));

        let memory = session.device.memory();
        saved.into_iter().try_for_each(|it| it.write(memory)).map_err(Failure::failed)?;
        console::print(|out| printed.iter().try_for_each(|it| it.write_text(memory, out)))?;
        let mut changed = watched.iter().filter(|(it, before)| it.fingerprint(memory) != *before);
        changed.try_for_each(|(buffer, _)| console::say(buffer.preview(memory)))
    }

    fn load_constants(&self, memory: &mut Memory) -> Result {
        let mut end: u64 = 0;
        for text in &self.constants {
            let bad = |cause| Failure::usage(format!("--const {text:.80}: {cause}"));
            let (offset, data) = split_name(text);
            let data = Data::parse(data).map_err(bad)?;
            let start = match offset.map(str::parse::<u32>) {
                None => end.next_multiple_of(data.element.bytes as u64),
                Some(offset) => offset.map_err(|_| bad("the offset is no number".into()))?.into(),
            };
            end = start + data.bytes();
            if end > u64::from(CONSTANT_BANK_BYTES) {
                return Err(bad(format!(
                    "it ends at byte {end}, past the bank's {CONSTANT_BANK_BYTES}"
                )));
            }
            memory
                .write_constants(start as u32, &bytes_of(&data).map_err(bad)?)
                .map_err(Failure::usage)?;
        }
        Ok(())
    }

    /// The contents of the parameters, and the buffers that they point at.
    fn load_arguments(
        &self,
        kernel: &Kernel,
        memory: &mut Memory,
    ) -> Result<(Vec<u8>, Vec<Buffer>)> {
        let (mut bank, mut buffers) = (vec![], vec![]);
        for (position, text) in self.match_arguments(kernel)?.into_iter().enumerate() {
            let bad = |cause| Failure::usage(format!("--arg {text:.80}: {cause}"));
            let Parameter { name, offset, bytes } = &kernel.parameters[position];
            let data = Data::parse(split_name(text).1).map_err(bad)?;
            let value = match (data.is_scalar, *bytes) {
                (true, _) if data.bytes() == u64::from(*bytes) => bytes_of(&data).map_err(bad)?,
                (true, _) => {
                    return Err(bad(format!("`{name}` takes {bytes} bytes, not {}", data.bytes())));
                }
                (false, 4 | 8) => {
                    let buffer = Buffer::new(name, position, &data, memory).map_err(bad)?;
                    let address = u64::from(buffer.address).to_le_bytes();
                    buffers.push(buffer);
                    address[..*bytes as usize].to_vec()
                }
                _ => return Err(bad(format!("`{name}` takes {bytes} bytes, so it is no address"))),
            };
            let place = *offset as usize..(offset + bytes) as usize;
            bank.resize(place.end.max(bank.len()), 0);
            bank[place].copy_from_slice(&value);
        }
        Ok((bank, buffers))
    }

    /// The argument of each parameter.
    fn match_arguments(&self, kernel: &Kernel) -> Result<Vec<&str>> {
        let names: Vec<_> = kernel.parameters.iter().map(|parameter| &*parameter.name).collect();
        let bad = |cause: String| {
            let takes = if names.is_empty() { "no parameters".into() } else { names.join(", ") };
            Failure::usage(format!("{cause}\n  `{}` takes {takes}", kernel.name))
        };
        let mut matched = vec![None; names.len()];
        let (named, unnamed): (Vec<_>, _) =
            self.arg.iter().partition(|it| split_name(it).0.is_some());
        for text in named.into_iter().chain(unnamed) {
            let position = match split_name(text).0 {
                Some(name) => names.iter().position(|&it| it == name).ok_or_else(|| {
                    bad(format!("no parameter is called `{name}`{}", hint(name, &names)))
                })?,
                None => matched
                    .iter()
                    .position(Option::is_none)
                    .ok_or_else(|| bad(format!("--arg {text:.80} is one argument too many")))?,
            };
            if matched[position].replace(text.as_str()).is_some() {
                return Err(bad(format!("`{}` is given twice", names[position])));
            }
        }
        let missing =
            |name| bad(format!("`{name}` has no value: add --arg {name}=DATA (see --help)"));
        matched
            .into_iter()
            .zip(&names)
            .map(|(text, name)| text.ok_or_else(|| missing(name)))
            .collect()
    }
}

/// Splits `NAME=DATA`. An `=` after a colon belongs to the data.
fn split_name(text: &str) -> (Option<&str>, &str) {
    let split = text.split_once('=').filter(|(name, _)| !name.contains(':'));
    split.map_or((None, text), |(name, data)| (Some(name), data))
}

fn bytes_of(data: &Data) -> std::result::Result<Vec<u8>, String> {
    let mut bytes = vec![];
    data.generate(|_, piece| bytes.extend(piece))?;
    bytes.resize(data.bytes() as usize, 0);
    Ok(bytes)
}

fn find<'a>(buffers: &'a [Buffer], name: &str) -> Result<&'a Buffer> {
    buffers.iter().find(|it| it.name == name || name.parse() == Ok(it.position)).ok_or_else(|| {
        let hint = hint(name, buffers.iter().map(|buffer| &buffer.name));
        Failure::usage(format!("no buffer is called `{name}`{hint}"))
    })
}

/// A buffer, and the file that is waiting for it.
struct Saved<'a> {
    buffer: &'a Buffer,
    path: &'a Path,
    output: Output,
}

impl<'a> Saved<'a> {
    fn open(buffers: &'a [Buffer], text: &'a str) -> Result<Self> {
        let split = text.split_once('=').filter(|(_, path)| !path.is_empty());
        let (name, path) =
            split.ok_or_else(|| Failure::usage(format!("--save {text}: expected NAME=FILE")))?;
        let (buffer, path) = (find(buffers, name)?, Path::new(path));
        let output = Output::create(path, MARK.as_bytes()).map_err(|error| match error {
            OutputError::NotOurs(_) if has_extension(path, "bin") => Failure::usage(format!(
                "{} exists, and raw bytes do not show whose they are: remove it first",
                path.display()
            )),
            _ => error.into(),
        })?;
        Ok(Self { buffer, path, output })
    }

    fn write(mut self, memory: &Memory) -> std::result::Result<(), OutputError> {
        let write =
            if has_extension(self.path, "bin") { Buffer::write_raw } else { Buffer::write_text };
        let out: &mut dyn Write = &mut self.output;
        write(self.buffer, memory, out)
            .map_err(|error| OutputError::Io(self.path.into(), error))?;
        self.output.finish()
    }
}
