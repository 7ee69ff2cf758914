//! What every trace format offers.

use std::path::Path;

use tesla_isa::output::OutputError;

use crate::vcd_writer::VcdWriter;

/// One line of a waveform.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// The dotted path from the top. All steps but the last become scopes.
    pub name: String,
    /// The number of bits: at least 1.
    pub width: usize,
}

/// A trace being streamed to disk. It appears under its name only when it is finished.
pub trait TraceWriter {
    /// Records the value, in little-endian words, that the variable of this index has from `time`
    /// on. Time is in picoseconds and never goes back.
    fn change(&mut self, time: u64, variable: usize, words: &[u64]) -> Result<(), OutputError>;

    /// Ends the trace at `time` and puts the file in its place.
    fn finish(self: Box<Self>, time: u64) -> Result<(), OutputError>;
}

/// Starts a VCD trace of the design `top`. Variables of one scope must be next to each other.
///
/// A file at `path` will be replaced only if it is a trace that this function began.
pub fn create(
    path: &Path,
    top: &str,
    variables: &[Variable],
) -> Result<Box<dyn TraceWriter>, OutputError> {
    Ok(Box::new(VcdWriter::create(path, top, variables)?))
}
