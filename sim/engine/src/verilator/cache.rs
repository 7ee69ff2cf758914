//! Files that are slow to make, kept under a hash of all that they are made from.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use crate::EngineError;

/// The folder's name carries the version of its layout.
const FOLDER: &str = "verilator-1";

pub struct Cache(PathBuf);

impl Cache {
    /// The cache in `TESLA_CACHE`, or else in the user's cache folder.
    pub fn open() -> Result<Self, EngineError> {
        let root = tesla_support::output::cache_folder();
        let message = "there is no home folder for Verilator's builds: set TESLA_CACHE to a folder";
        Self::at(&root.ok_or_else(|| EngineError::Verilator(message.into()))?)
    }

    fn at(root: &Path) -> Result<Self, EngineError> {
        let folder = root.join(FOLDER);
        let made = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
        made.map(Self).map_err(|error| unwritable(&folder, &error))
    }

    /// The file for `key`. If it is not there, `make` gets an empty folder and names a file in it.
    ///
    /// One process builds while others wait for it, and the file appears whole or not at all.
    pub fn get(
        &self,
        key: &impl Hash,
        extension: &str,
        make: impl FnOnce(&Path) -> Result<&'static str, EngineError>,
    ) -> Result<PathBuf, EngineError> {
        let half = |salt: u8| {
            let mut hasher = DefaultHasher::new();
            (salt, extension, key).hash(&mut hasher);
            hasher.finish()
        };
        let file = self.0.join(format!("{:016x}{:016x}.{extension}", half(0), half(1)));
        if file.exists() {
            return Ok(file);
        }
        let failed = |error| unwritable(&self.0, &error);
        // The system releases the lock when its holder ends, however that happens.
        let lock = File::create(file.with_extension("lock")).map_err(failed)?;
        lock.lock().map_err(failed)?;
        if !file.exists() {
            // The compilers of a killed build may still be running, so its folder is not reused.
            let builds = file.with_extension("build");
            let _ = fs::remove_dir_all(&builds);
            fs::create_dir_all(&builds).map_err(failed)?;
            let folder = tempfile::tempdir_in(&builds).map_err(failed)?;
            let made = folder.path().join(make(folder.path())?);
            File::open(&made).and_then(|made| made.sync_all()).map_err(failed)?;
            fs::rename(made, &file).map_err(failed)?;
            let _ = fs::remove_dir_all(&builds);
        }
        Ok(file)
    }
}

pub fn unwritable(path: &Path, error: &io::Error) -> EngineError {
    let path = path.display();
    EngineError::Verilator(format!(
        "cannot write in {path}: {error}; set TESLA_CACHE to another folder"
    ))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn a_file_is_made_once_and_only_whole() {
        let root = tempfile::tempdir().unwrap();
        let (cache, builds) = (Cache::at(root.path()).unwrap(), AtomicUsize::new(0));
        let broken = cache.get(&"key", "txt", |folder| {
            fs::write(folder.join("out"), "half").unwrap();
            Err(EngineError::Verilator("interrupted".into()))
        });
        assert!(broken.is_err());
        let get = |key: &str| {
            let file = cache.get(&key, "txt", |folder| {
                builds.fetch_add(1, Ordering::Relaxed);
                std::thread::sleep(std::time::Duration::from_millis(20));
                fs::write(folder.join("out"), key).unwrap();
                Ok("out")
            });
            assert_eq!(fs::read_to_string(file.unwrap()).unwrap(), key);
        };
        std::thread::scope(|scope| {
            for key in ["key", "key", "other", "key"] {
                scope.spawn(move || get(key));
            }
        });
        assert_eq!(builds.into_inner(), 2);
    }
}
