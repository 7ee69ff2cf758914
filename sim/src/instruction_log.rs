//! Writes the instructions that kernels execute as text, one a line.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use tesla_isa::{Kernel, WARP_SIZE};
use tesla_model::record::{Record, Step};
use tesla_model::{Place, Stop};
use tesla_support::console;
use tesla_support::failure::{Failure, Result};
use tesla_support::output::{Output, OutputError};

use crate::driver::{Beginning, LaunchError, Location, Observer};

const MARK: &str = "# tesla instruction log";
const VERSION: u32 = 1;
const COLUMNS: &str = "cycle\tsm\tblock\twarp\tpc\tsource\tmask\tinstruction\tvalues";

/// Whose instructions are logged. Each part that is given must match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// A block's x, y and z.
    pub block: Option<[u32; 3]>,
    /// A warp's rank in its block.
    pub warp: Option<u32>,
    /// A thread's x, y and z in its block.
    pub thread: Option<[u32; 3]>,
}

/// A log that is being written.
pub struct InstructionLog {
    file: Output,
    path: PathBuf,
    filter: Filter,
    /// The bytes that may still be written, or none once they have run out.
    room: Option<u64>,
    /// The first failure to write.
    written: io::Result<()>,
    has_rows: bool,
    /// The columns `source` and `instruction` for each instruction of the running kernel.
    listing: Vec<[String; 2]>,
    block_size: [u32; 3],
}

impl InstructionLog {
    /// Starts a log that ends before it has `limit` bytes, but for one last line that says so.
    pub fn create(path: &Path, filter: Filter, limit: u64) -> Result<Self> {
        let mut log = Self {
            file: Output::create(path, MARK.as_bytes())?,
            path: path.into(),
            filter,
            room: Some(u64::MAX),
            written: Ok(()),
            has_rows: false,
            listing: vec![],
            block_size: [1; 3],
        };
        let heading = format!("{MARK}, version {VERSION}\n{COLUMNS}\n");
        log.write(&heading);
        log.room = Some(limit.saturating_sub(heading.len() as u64));
        Ok(log)
    }

    fn write(&mut self, text: &str) {
        let (Some(room), Ok(())) = (self.room, &self.written) else { return };
        self.room = room.checked_sub(text.len() as u64);
        let text = if self.room.is_some() { text } else { "# the log reached its size limit\n" };
        self.written = self.file.write_all(text.as_bytes());
    }

    /// The lanes of a warp that pass the filter.
    fn lanes(&self, place: Place) -> u32 {
        let Filter { block, warp, thread } = self.filter;
        if block.is_some_and(|it| it != place.block) || warp.is_some_and(|it| it != place.rank) {
            return 0;
        }
        let Some([x, y, z]) = thread else { return u32::MAX };
        let [width, height, depth] = self.block_size;
        if x >= width || y >= height || z >= depth {
            return 0;
        }
        let (index, size) = (x + width * (y + height * z), WARP_SIZE as u32);
        u32::from(index / size == place.rank) << (index % size)
    }

    fn row(&self, step: &Step, lanes: u32) -> String {
        let Step { place: Place { sm, block: [x, y, z], rank, .. }, pc, mask, .. } = *step;
        let cycle = step.cycle.map_or("-".into(), |it| it.to_string());
        let [source, instruction] = &self.listing[pc as usize];
        let mut row = format!(
            "{cycle}\t{sm}\t{x},{y},{z}\t{rank}\t{pc}\t{source}\t{mask:#010x}\t{instruction}\t"
        );
        let lanes = mask & lanes;
        if let Some(access) = &step.access {
            list(&mut row, "address", &access.addresses, lanes);
            access.data.iter().for_each(|(name, words)| list(&mut row, name, words, lanes));
        }
        step.results.iter().for_each(|(name, words)| list(&mut row, name, words, lanes));
        if let Some((name, threads)) = step.predicate {
            list(&mut row, name, &std::array::from_fn(|lane| threads >> lane & 1), lanes);
        }
        row.truncate(row.trim_end_matches(' ').len());
        row + "\n"
    }
}

/// Adds a value for each of `lanes`, or one if they are all the same.
fn list(row: &mut String, name: impl std::fmt::Display, words: &[u32; WARP_SIZE], lanes: u32) {
    let values = || (0..WARP_SIZE).filter(|lane| lanes >> lane & 1 == 1).map(|lane| words[lane]);
    let Some(first) = values().next() else { return };
    // Writing to a string cannot fail.
    let _ = write!(row, "{name}={first:#x}");
    if values().any(|it| it != first) {
        values().skip(1).for_each(|it| _ = write!(row, ",{it:#x}"));
    }
    row.push(' ');
}

/// Keeps a name from breaking a line or a column.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn listing(kernel: &Kernel) -> Vec<[String; 2]> {
    let columns = |pc| {
        let Location { instruction, source, .. } = Location::of(kernel, pc);
        let source = source.map_or("-".into(), |(file, line)| format!("{}:{line}", plain(&file)));
        [source, instruction.unwrap_or_default()]
    };
    (0..kernel.code.len() as u32).map(columns).collect()
}

impl Observer for InstructionLog {
    fn begin(&mut self, Beginning { number, kernel, values: it, .. }: &Beginning) {
        (self.listing, self.block_size) = (listing(kernel), [it.block_x, it.block_y, it.block_z]);
        let ([x, y, z], name) = (self.block_size, plain(&kernel.name));
        let grid = format!("{},{},{}", it.grid_x, it.grid_y, it.grid_z);
        self.write(&format!("# launch {number}, grid {grid}, block {x},{y},{z}: {name}\n"));
    }

    fn records(&mut self, records: Vec<Record>) -> ControlFlow<()> {
        for record in &records {
            match record {
                _ if self.room.is_none() => break,
                Record::Step(step) if self.lanes(step.place) & step.active != 0 => {
                    self.write(&self.row(step, self.lanes(step.place)));
                    self.has_rows = true;
                }
                Record::Fault(Place { block: [x, y, z], rank, .. }, Stop { lane, .. }) => self
                    .write(&format!(
                        "# the next instruction of block {x},{y},{z}, warp {rank} faults in lane {lane}\n"
                    )),
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn end(&mut self, error: Option<&LaunchError>) -> ControlFlow<()> {
        if let Some(error) = error.map(LaunchError::to_string) {
            self.write(&format!("# failed: {}\n", plain(error.lines().next().unwrap_or_default())));
        }
        ControlFlow::Continue(())
    }

    fn finish(self: Box<Self>) -> Result {
        let Self { file, path, filter, room, written, has_rows, .. } = *self;
        written.map_err(|error| Failure::failed(OutputError::Io(path, error)))?;
        if room.is_none() {
            console::note("the log reached its size limit: filter it, or raise --log-limit");
        } else if !has_rows && filter != Filter::default() {
            console::note("the log is empty: no launch had the block, warp or thread to log");
        }
        file.finish().map_err(Failure::failed)
    }
}
