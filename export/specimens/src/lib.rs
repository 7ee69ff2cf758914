//! Small designs on which the export and the engines are tested.

mod cells;
#[expect(missing_docs, reason = "a specimen's ports mean nothing")]
pub mod dialect;
#[expect(missing_docs, reason = "a specimen's ports mean nothing")]
pub mod values;

pub use cells::CELLS;
