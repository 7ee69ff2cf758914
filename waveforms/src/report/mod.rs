//! The report: one HTML page, which needs no network, on where a run's cycles went.

mod analysis;
mod state;
mod timeline;

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use tesla_isa::{Config, Instruction, Kernel};
use tesla_support::input;
use tesla_support::output::{Output, OutputError};

pub use analysis::{Analysis, Cell, Change, Point, Position, Roofline, Row, Table};
pub use state::{State, StateNames};
pub use timeline::{Slot, Timeline};

const MARK: &str = "tesla-rtl report 1";
/// A larger source file is not shown.
const SOURCE_BYTES: u64 = 8 << 20;

/// What was seen of a run.
#[derive(Serialize)]
pub struct Report {
    /// The GPU.
    pub config: Config,
    /// The kernels, each once.
    pub kernels: Vec<Listing>,
    /// The launches, in order.
    pub launches: Vec<LaunchSummary>,
    /// The pictures that they drew.
    pub frames: Vec<Picture>,
    /// What each warp slot did when.
    pub timeline: Timeline,
    /// For each SM, the launches that it was given, each with the cycle from which it had it.
    pub tenancies: Vec<Vec<(u64, usize)>>,
    /// The instructions that each scheduler issued, by SM.
    pub issues: Vec<u64>,
    /// The traffic between each TPC and each partition, by TPC.
    pub links: Vec<Vec<Link>>,
    /// For each partition, the core clocks in which a request waited in front of it.
    pub partition_waits: Vec<u64>,
}

/// A kernel, with what each of its instructions cost over all its launches.
#[derive(Serialize)]
pub struct Listing {
    name: String,
    /// Each instruction in assembly.
    code: Vec<String>,
    /// Each one's place in the source, as `file:line`, and that line's text.
    places: Vec<Option<(String, String)>>,
    /// Each one's costs.
    pub costs: Vec<Costs>,
}

/// What one instruction cost.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Costs {
    /// The warps that issued it.
    pub executions: u64,
    /// The threads that took part.
    pub threads: u64,
    /// The issue slots in which a warp waited to issue it, by [`State`].
    pub stalls: [u64; State::COUNT],
    /// The warps that it split.
    pub divergent: u64,
    /// Its extra passes over shared memory.
    pub replays: u64,
    /// Its memory transactions.
    pub transactions: u64,
    /// Those of them that perfect coalescing would have saved, if it loads or stores in global memory.
    pub excess: u64,
}

/// The sums of one launch.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LaunchSummary {
    /// An index into [`Report::kernels`].
    pub kernel: usize,
    /// Its grid.
    pub grid: [u32; 3],
    /// Its block.
    pub block: [u32; 3],
    /// Whether it ran to its end.
    pub completed: bool,
    /// The shader cycle, from power-up, in which it began.
    pub start: u64,
    /// It began together with the launch before it. The first of such a group has the DRAM bytes of all.
    pub joins: bool,
    /// Its shader cycles.
    pub cycles: u64,
    /// Its instructions.
    pub warp_instructions: u64,
    /// What the chip has no counter for.
    pub profile: Profile,
    /// How it used the tensor cores,
    pub tensors: TensorUse,
    /// and the RT cores.
    pub rays: RayUse,
    /// How it used each cache, in the same order for every launch.
    pub caches: Vec<CacheUse>,
    /// What only a command buffer has.
    pub drawing: Option<Drawing>,
}

/// What is counted of a launch by watching the chip's signals. An add or a multiply is one operation
/// for each thread that takes part, and a multiply-add two. `stats.json` holds it too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// Operations on floats.
    pub single_flops: u64,
    /// Those on doubles.
    pub double_flops: u64,
    /// Those on halves, outside the tensor cores. Both halves of a pair count.
    pub half_flops: u64,
    /// Those of the tensor cores, with sums in halves.
    pub tensor_half_flops: u64,
    /// The same, with sums in floats.
    pub tensor_single_flops: u64,
    /// The bytes that went to or from DRAM.
    pub dram_bytes: u64,
    /// The sum of [`Costs::excess`].
    pub excess_transactions: u64,
}

/// The work of a chip's tensor cores.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TensorUse {
    /// The warp instructions that they took.
    pub instructions: u64,
    /// The sum over the cores of the clocks in which theirs worked.
    pub clocks: u64,
}

/// The work of its RT cores, each of which can test a node or a triangle in a clock.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct RayUse {
    /// The rays that they traced,
    pub rays: u64,
    /// the nodes that they tested those against,
    pub nodes: u64,
    /// and the triangles.
    pub triangles: u64,
}

/// Where a command buffer's time went.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Drawing {
    /// For each SM, the cycles in which it held a warp of vertices, and those with one of pixels.
    pub sm_cycles: Vec<[u64; 2]>,
    /// Each unit's name, and its work as a share of its peak.
    pub units: Vec<(&'static str, f64)>,
}

/// A frame.
#[derive(Serialize)]
pub struct Picture {
    /// Which frame of the run it is, from 1.
    number: u64,
    /// The launches of the report when it was complete.
    launches: usize,
    png: String,
}

impl Picture {
    /// The most that a report shows: those at the start of the run.
    pub const MOST: usize = 16;

    /// The frame in a PNG file, which was drawn after so many of the report's launches.
    pub fn new(number: u64, launches: usize, png: &[u8]) -> Self {
        Self { number, launches, png: BASE64_STANDARD.encode(png) }
    }
}

/// The lookups in a cache, a TLB or the DRAM's open rows.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CacheUse {
    /// Which it is.
    pub name: &'static str,
    /// Those that hit.
    pub hits: u64,
    /// Those that missed.
    pub misses: u64,
}

/// The sectors that one TPC and one partition exchanged.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Link {
    /// Those read.
    pub read: u64,
    /// Those written.
    pub written: u64,
}

impl Listing {
    /// A kernel's listing with no costs yet. `source` gives a source file's text by its name.
    pub fn new(kernel: &Kernel, source: &dyn Fn(&str) -> Option<String>) -> Self {
        let texts: Vec<_> =
            kernel.files.iter().map(|file| source(file).unwrap_or_default()).collect();
        let lines: Vec<Vec<&str>> = texts.iter().map(|text| text.lines().collect()).collect();
        let place = |pc: usize| {
            let (file, line) = kernel.source(pc as u32)?;
            let text = lines[kernel.lines[pc].file as usize].get(line as usize - 1);
            let name = Path::new(file).file_name().unwrap_or_default().display();
            Some((
                format!("{name}:{line}"),
                text.map_or("", |text| text.trim()).chars().take(200).collect(),
            ))
        };
        let text = |&word: &u64| {
            Instruction::decode(word).map_or(format!("{word:#x}"), |it| it.to_string())
        };
        Self {
            name: kernel.name.clone(),
            code: kernel.code.iter().map(text).collect(),
            places: (0..kernel.code.len()).map(place).collect(),
            costs: vec![Costs::default(); kernel.code.len()],
        }
    }

    /// An instruction's place in the source, or else its address.
    pub fn place(&self, pc: usize) -> String {
        self.places[pc].as_ref().map_or(format!("pc {pc}"), |(place, _)| place.clone())
    }

    /// The text of a source file on disk, if it is a plain file of a sensible size.
    pub fn read_source(name: &str) -> Option<String> {
        // Opening a pipe would wait for its writer.
        let path = Some(Path::new(name)).filter(|path| path.is_file())?;
        Some(input::text(&input::read(path, SOURCE_BYTES).ok()?))
    }
}

impl Report {
    /// Opens the file for a report, so that a bad path is found before the run.
    pub fn create_file(path: &Path) -> Result<Output, OutputError> {
        Output::create(path, MARK.as_bytes())
    }

    /// The page. Its script puts the data into it only as text.
    pub fn to_html(&self, analysis: &Analysis) -> String {
        #[derive(Serialize)]
        struct Data<'a> {
            #[serde(flatten)]
            report: &'a Report,
            analysis: &'a Analysis,
            states: &'a [StateNames],
        }
        let data = Data { report: self, analysis, states: &State::NAMES };
        let data = serde_json::to_string(&data).expect("a report has only plain data");
        format!(
            "<!DOCTYPE html>\n<!-- {MARK} -->\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
             style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n\
             <style>\n{}</style>\n{}<script id=\"data\" type=\"application/json\">{}</script>\n\
             <script>\n{}{}{}{}</script>\n</html>\n",
            include_str!("page.css"),
            include_str!("page.html"),
            // Inside a script, only `<` can begin something that ends it.
            data.replace('<', "\\u003c"),
            include_str!("tables.js"),
            include_str!("roofline.js"),
            include_str!("frames.js"),
            include_str!("timeline.js"),
        )
    }
}
