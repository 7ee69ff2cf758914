//! Compiles device code for a program that may meet any chip.
//!
//! Tesla and Fermi each get a text. Turing's would be Fermi's again unless the source can tell the
//! two apart, so only then is clang run a third time.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Error;
use super::cuda::{Unit, decoded};
use super::target::Target;
use crate::runtime::texts;

const MACRO: &str = "__CUDA_ARCH__";

impl Unit<'_> {
    /// A file with the text of each generation. Code for one chip may use what another lacks, which
    /// is no reason to refuse the rest: a text that does not compile gets another's `__CUDA_ARCH__`.
    pub(super) fn ptx_for_every_chip(&mut self) -> Result<Vec<u8>, Error> {
        let job = self.build.job;
        let [mut tesla, mut fermi, turing] = texts::chips().map(|chip| Target::new(job, chip));
        // clang appends to it.
        _ = fs::remove_file(self.header_list());
        if let Some(complaints) = self.try_mending(|unit| unit.front_end(&tesla))? {
            let mut later = tesla.clone();
            later.architecture = turing.architecture;
            match self.attempt(&mut self.front_end(&later))? {
                None => self.fall_back(&mut tesla, "Tesla", later.architecture, &complaints),
                Some(_) => self.insist(&mut self.front_end(&tesla))?,
            }
        }
        let mut texts = vec![self.back_end(&tesla)?];

        if let Some(complaints) = self.attempt(&mut self.front_end(&fermi))? {
            self.fall_back(&mut fermi, "Fermi", tesla.architecture, &complaints);
            self.insist(&mut self.front_end(&fermi))?;
        }
        texts.push(self.back_end(&fermi)?);

        if turing.architecture != fermi.architecture && self.tells_turing_from_fermi() {
            match self.attempt(&mut self.front_end(&turing))? {
                None => texts.push(self.back_end(&turing)?),
                Some(complaints) => {
                    self.fall_back(&mut { turing }, "Turing", fermi.architecture, &complaints)
                }
            }
        }
        Ok(texts::join(&texts))
    }

    /// Gives a target another `__CUDA_ARCH__`, with a warning.
    fn fall_back(&self, target: &mut Target, name: &str, architecture: u32, complaints: &[u8]) {
        let failed = std::mem::replace(&mut target.architecture, architecture);
        if !self.build.job.common.iter().any(|it| it == "-w") {
            let complaints = String::from_utf8_lossy(complaints);
            _ = writeln!(
                io::stderr(),
                "warning: {} does not compile with {MACRO} {failed}0, so on {name} that is {architecture}0: {}",
                self.source.display(),
                complaints.lines().find(|it| it.contains("error:")).unwrap_or_default()
            );
        }
    }

    /// Whether the source that was just compiled may read the macro's value, or has a `_Float16`,
    /// for which only the later target has instructions.
    fn tells_turing_from_fermi(&self) -> bool {
        let text = |path: &Path| {
            fs::read(path).map(|it| String::from_utf8_lossy(&decoded(&it)).into_owned())
        };
        let (Ok(list), Ok(ir)) = (fs::read(self.header_list()), text(&self.ir())) else {
            return true;
        };
        let headers = list.split(|&byte| byte == b'\n').filter(|it| !it.is_empty());
        let mut files = headers.map(|it| Path::new(OsStr::from_bytes(it))).collect::<Vec<_>>();
        files.push(self.source);
        files.sort_unstable();
        files.dedup();
        ir.contains(" half %")
            || self.build.job.common.iter().any(|it| reads_the_value(&it.to_string_lossy()))
            || files.into_iter().any(|file| text(file).ok().is_none_or(|it| reads_the_value(&it)))
    }
}

/// Whether a text names the macro other than to ask if it is defined.
fn reads_the_value(text: &str) -> bool {
    text.match_indices(MACRO).any(|(at, _)| {
        let before = text[..at].trim_end_matches([' ', '\t', '(']);
        !["ifdef", "ifndef", "defined"].iter().any(|word| before.ends_with(word))
    })
}

#[cfg(test)]
mod tests {
    use super::reads_the_value;

    #[test]
    fn asking_whether_the_macro_is_defined_does_not_read_it() {
        assert!(!reads_the_value("#ifdef __CUDA_ARCH__\n#if !defined( __CUDA_ARCH__ )\n"));
        assert!(reads_the_value("#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700\n"));
        assert!(reads_the_value("// It is defined\n__CUDA_ARCH__"));
    }
}
