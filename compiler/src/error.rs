//! Why a module cannot be parsed or a kernel compiled.

use std::fmt;

use super::features::Feature;

/// A refusal, with the place that caused it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The user's source line where the PTX names one, else the line of PTX.
    pub place: Option<Place>,
    /// What is wrong.
    pub cause: Cause,
}

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

/// What is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The text is not valid PTX or TGSI.
    #[error("{0}")]
    Invalid(String),
    /// The code needs hardware that the configuration lacks.
    #[error("this GPU has no {feature} (`{instruction}`); {}", feature.remedy())]
    Missing {
        /// The hardware.
        feature: Feature,
        /// The PTX that needs it.
        instruction: String,
    },
    /// The code needs hardware that came after Turing.
    #[error("no GPU up to Turing had {feature} (`{instruction}`)")]
    AfterTuring {
        /// The hardware, in words.
        feature: &'static str,
        /// The PTX that needs it.
        instruction: String,
    },
    /// The code needs something that the silicon had, and that is not provided.
    #[error("{feature} are not supported (`{instruction}`)")]
    Unsupported {
        /// What it is, in words.
        feature: &'static str,
        /// The PTX that needs it.
        instruction: String,
    },
    /// A function or variable is used, but no text defines it.
    #[error("`{0}` is used in device code, but is not defined")]
    Undefined(String),
    /// Two texts that are linked together define a name, and neither weakly.
    #[error("`{name}` is defined twice in device code: in {} and in {}", files[0], files[1])]
    Duplicate {
        /// The function or variable.
        name: String,
        /// Where the definitions are.
        files: [String; 2],
    },
    /// The module has no kernel of this name.
    #[error("there is no kernel called `{0}`")]
    NoKernel(String),
    /// The input or the code made from it is past a limit.
    #[error("{0}")]
    Limit(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(Place { file, line }) => write!(f, "{file}:{line}: {}", self.cause),
            None => self.cause.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self { place: None, cause }
    }
}

impl Cause {
    pub(super) fn at(self, file: &str, line: u32) -> Error {
        Error { place: Some(Place { file: file.to_owned(), line }), cause: self }
    }
}

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;
