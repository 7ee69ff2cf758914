//! Questions about a VCD or FST file, from any tool. Each answer can be text or JSON.
//!
//! ```no_run
//! use tesla_waveforms::query::{Answer, Waveform, Window};
//!
//! let mut trace = Waveform::open("trace.fst".as_ref())?;
//! let found = trace.find("sms[1].activity.issue.valid", &Window::default(), &[], 10)?;
//! println!("{}", found.to_text());
//! # Ok::<(), tesla_waveforms::query::WaveError>(())
//! ```

mod diff;
mod find;
mod list;
pub(crate) mod show;
mod window;

use std::io::{self, Write};

use serde_json::{Value as Json, json};
use tesla_support::failure::Failure;

pub use crate::read::Waveform;
pub use diff::Comparison;
pub use find::Matches;
pub use list::Listing;
pub use show::Diagram;
pub use window::{Time, Window};

pub(crate) type Result<T, E = WaveError> = std::result::Result<T, E>;

/// Why a file cannot be read, or a question about it is wrong.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct WaveError(String);

impl WaveError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl From<WaveError> for Failure {
    fn from(error: WaveError) -> Self {
        Self::usage(error)
    }
}

/// The answer to a question.
pub trait Answer {
    /// Lines for a person, without a final line end.
    fn to_text(&self) -> String;

    /// One object, whose times are in the file's units.
    fn to_json(&self) -> String;

    /// Writes [`Self::to_text`]. A long answer is written as it is found, and never held whole.
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.to_text().as_bytes())
    }

    /// The same for [`Self::to_json`].
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.to_json().as_bytes())
    }
}

/// Goes up when a key changes its meaning or goes away.
const JSON_VERSION: u32 = 1;

/// What every answer in JSON says about a file.
fn about(waveform: &Waveform) -> Json {
    json!({
        "file": waveform.file,
        "timescale": waveform.timescale.name(),
        "start": waveform.start(),
        "end": waveform.end(),
        "warning": waveform.warning(),
    })
}

fn document(question: &str, mut answer: Json) -> String {
    answer["format"] = format!("tesla-wave-{question}").into();
    answer["version"] = JSON_VERSION.into();
    format!("{answer:#}")
}

/// Lines of cells, in columns.
fn table(rows: &[Vec<String>]) -> String {
    let mut columns = Columns::default();
    rows.iter().for_each(|row| columns.fit(row));
    rows.iter().map(|row| columns.line(row)).collect::<Vec<_>>().join("\n")
}

/// The widths of a table's columns.
#[derive(Default)]
struct Columns(Vec<usize>);

impl Columns {
    /// One very long cell should not push all the others apart.
    const WIDEST: usize = 200;

    fn fit(&mut self, row: &[String]) {
        self.0.resize(self.0.len().max(row.len()), 0);
        for (width, cell) in self.0.iter_mut().zip(row) {
            *width = cell.chars().count().clamp(*width, Self::WIDEST);
        }
    }

    fn line(&self, row: &[String]) -> String {
        let cells = row.iter().zip(&self.0).map(|(cell, &width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
