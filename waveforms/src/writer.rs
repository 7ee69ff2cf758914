//! What every trace format offers.

use std::path::Path;

use tesla_support::output::OutputError;

use crate::fst_writer::FstWriter;
use crate::vcd_writer::VcdWriter;

/// One line of a waveform.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// The dotted path from the top. All steps but the last become scopes.
    pub name: String,
    /// The number of bits; 0 for a variable that holds text, such as the name of a state.
    pub width: usize,
}

/// A trace being streamed to disk. It appears under its name only when it is finished.
pub trait TraceWriter {
    /// Records the value, in little-endian words, that the variable of this index has from `time`
    /// on. Time is in picoseconds and never goes back.
    fn change(&mut self, time: u64, variable: usize, words: &[u64]) -> Result<(), OutputError>;

    /// The same for a variable that holds text, which must have no white space.
    fn text(&mut self, time: u64, variable: usize, text: &str) -> Result<(), OutputError>;

    /// About how large the file is so far.
    fn bytes(&self) -> u64;

    /// Ends the trace at `time` and puts the file in its place.
    fn finish(self: Box<Self>, time: u64) -> Result<(), OutputError>;
}

/// Starts a trace of the design `top`: FST if `path` ends in `.fst`, else VCD. Variables of one scope
/// must be next to each other.
///
/// A file at `path` will be replaced only if it is a trace that this function began.
pub fn create(
    path: &Path,
    top: &str,
    variables: &[Variable],
) -> Result<Box<dyn TraceWriter>, OutputError> {
    Ok(if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fst")) {
        Box::new(FstWriter::create(path, top, variables)?)
    } else {
        Box::new(VcdWriter::create(path, top, variables)?)
    })
}

/// The file's version text, by which we know our own traces. There is no date, so that equal runs
/// give equal bytes.
pub(crate) const MARK: &str = "tesla-rtl trace 1";

/// One step of a walk through the hierarchy.
pub(crate) enum Declaration<'a> {
    Enter(&'a str),
    Leave,
    /// A variable's own name, and its width.
    Variable(&'a str, usize),
}

/// The scopes and variables that a trace's header declares.
pub(crate) fn declarations<'a>(top: &'a str, variables: &'a [Variable]) -> Vec<Declaration<'a>> {
    let mut steps = vec![Declaration::Enter(top)];
    let mut open: Vec<&str> = vec![];
    for Variable { name, width } in variables {
        let mut scopes: Vec<&str> = name.split('.').collect();
        let own_name = scopes.pop().unwrap_or(name);
        let shared = open.iter().zip(&scopes).take_while(|(a, b)| a == b).count();
        steps.extend(open[shared..].iter().map(|_| Declaration::Leave));
        steps.extend(scopes[shared..].iter().map(|scope| Declaration::Enter(scope)));
        steps.push(Declaration::Variable(own_name, *width));
        open = scopes;
    }
    steps.extend((0..=open.len()).map(|_| Declaration::Leave));
    steps
}
