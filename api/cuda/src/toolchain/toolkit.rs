//! Our headers and runtime library, unpacked from the binary into the user's cache.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::options::joined;
use super::{CACHE_FOLDER, Error, about, clang, run};

/// The path and text of each file in include/, samples/ and shim/.
pub const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// Headers of NVIDIA's toolkit whose contents are all in our `cuda_runtime.h`.
const ALIASES: &str = "builtin_types channel_descriptor common_functions cuda_device_runtime_api \
    cuda_profiler_api cuda_texture_types device_atomic_functions device_functions \
    device_launch_parameters device_types driver_functions math_functions sm_11_atomic_functions \
    sm_12_atomic_functions sm_13_double_functions sm_20_atomic_functions texture_fetch_functions \
    device_double_functions host_config sm_20_intrinsics sm_30_intrinsics sm_32_atomic_functions \
    sm_32_intrinsics sm_35_atomic_functions sm_35_intrinsics sm_60_atomic_functions sm_61_intrinsics \
    texture_indirect_functions surface_functions surface_indirect_functions cuda_surface_types";
/// Libraries that Makefiles name out of habit. They are empty.
const EMPTY_LIBRARIES: &str = "cuda cudadevrt cufft nvToolsExt shrutil_x86_64";
/// Other names of libcudart.a, which has the SDK's utilities too.
const SAME_LIBRARIES: &str = "cudart_static cutil cutilD cutil_x86_64 cutil_x86_64D";

/// A folder laid out like NVIDIA's toolkit, with `bin/nvcc`, `include` and `lib64`, and the clang
/// that it was built with.
#[derive(Clone, Debug)]
pub struct Toolkit {
    pub(super) clang: PathBuf,
    home: PathBuf,
}

impl Toolkit {
    /// Finds clang and the folder, which is made if this is its first use. `tesla` is the command
    /// that its `nvcc` and the programs that are linked with it will start.
    pub fn open(tesla: &Path) -> Result<Self, Error> {
        let clang = clang::find()?;
        let metadata = fs::metadata(&clang).map_err(about("read", &clang))?;
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), FILES, ALIASES, tesla).hash(&mut hasher);
        (EMPTY_LIBRARIES, SAME_LIBRARIES).hash(&mut hasher);
        (&clang, metadata.mtime(), metadata.size()).hash(&mut hasher);
        let home = cache()?.join(format!("{CACHE_FOLDER}{:016x}", hasher.finish()));
        let toolkit = Self { clang, home };
        if !toolkit.is_whole() {
            clang::check(&toolkit.clang)?;
            toolkit.install(tesla)?;
        }
        Ok(toolkit)
    }

    /// The folder: what a Makefile calls `CUDA_PATH`.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// What lets a linker find our libraries.
    pub(super) fn library_option(&self) -> OsString {
        joined("-L", self.home.join("lib64"))
    }

    /// A cleaner of old files may have taken some.
    fn is_whole(&self) -> bool {
        let mut files =
            FILES.iter().map(|(path, _)| *path).chain(["bin/nvcc", "lib64/libcudart.a"]);
        files.all(|path| self.home.join(path).is_file())
    }

    /// Builds the folder beside its place and moves it there, so that nobody sees a part of it.
    fn install(&self, tesla: &Path) -> Result<(), Error> {
        let parent = self.home.parent().expect("it is within the cache");
        let draft = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent));
        let unwritable = |error| {
            let parent = parent.display();
            Error::Usage(format!(
                "cannot write in {parent}: {error}; set TESLA_CACHE to another folder"
            ))
        };
        let draft = draft.map_err(unwritable)?;
        let folder = draft.path().join("new");
        unpack(&folder, tesla).map_err(unwritable)?;
        self.build_library(&folder)?;
        let mut moved = fs::rename(&folder, &self.home);
        if moved.is_err() && !self.is_whole() {
            moved = fs::rename(&self.home, draft.path().join("old"))
                .and(fs::rename(&folder, &self.home));
        }
        // It is no failure if another process got there first.
        if self.is_whole() { Ok(()) } else { moved.map_err(about("write", &self.home)) }
    }

    fn build_library(&self, folder: &Path) -> Result<(), Error> {
        let sources = |prefix| {
            let paths = FILES.iter().map(|(path, _)| *path);
            paths.filter(move |it: &&str| it.starts_with(prefix) && it.ends_with(".c"))
        };
        let purpose = || "build the CUDA runtime library".to_owned();
        let clang = std::path::absolute(&self.clang).map_err(about("find", &self.clang))?;
        let compiler = || {
            let mut command = Command::new(&clang);
            command.current_dir(folder).args([
                "-x",
                "c",
                "-std=gnu11",
                "-O1",
                "-fPIC",
                "-Iinclude",
            ]);
            command
        };
        // The runtime is one member, so that a program and its shared libraries never mix two copies.
        for (prefix, more) in [("shim/", &["shim/command.c"][..]), ("samples/", &[])] {
            let object = format!("{prefix}{}.o", prefix.trim_end_matches('/'));
            let whole = ["-r", "-nostdlib", "-o", &object];
            run(compiler().args(sources(prefix)).args(more).args(whole), purpose)?;
            let archive = ["rcs", "lib64/libcudart.a", &object];
            run(Command::new("ar").current_dir(folder).args(archive), purpose)?;
        }
        Ok(())
    }
}

fn unpack(folder: &Path, tesla: &Path) -> std::io::Result<()> {
    let write = |path: &str, contents: &[u8]| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().expect("it is within the folder"))?;
        fs::write(path, contents)
    };
    FILES.iter().try_for_each(|(path, text)| write(path, text.as_bytes()))?;
    for alias in ALIASES.split(' ') {
        write(&format!("include/{alias}.h"), b"#include \"cuda_runtime.h\"\n")?;
    }
    write("include/nvtx3/nvToolsExt.h", b"#include \"../nvToolsExt.h\"\n")?;
    for library in EMPTY_LIBRARIES.split(' ') {
        write(&format!("lib64/lib{library}.a"), b"!<arch>\n")?;
    }
    for library in SAME_LIBRARIES.split(' ') {
        std::os::unix::fs::symlink("libcudart.a", folder.join(format!("lib64/lib{library}.a")))?;
    }
    std::os::unix::fs::symlink("lib64", folder.join("lib"))?;

    let path = tesla.as_os_str().as_bytes();
    let escaped: String = path.iter().map(|byte| format!("\\{byte:03o}")).collect();
    write("shim/command.c", format!("const char tesla_command[] = \"{escaped}\";\n").as_bytes())?;
    let quoted = path.split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&br"'\''"[..]);
    write("bin/nvcc", &[b"#!/bin/sh\nexec '", &quoted[..], b"' cc \"$@\"\n"].concat())?;
    fs::set_permissions(folder.join("bin/nvcc"), fs::Permissions::from_mode(0o755))
}

fn cache() -> Result<PathBuf, Error> {
    let missing = "there is no home folder for the CUDA headers: set TESLA_CACHE to a folder";
    let root = tesla_support::output::cache_folder().ok_or_else(|| Error::Usage(missing.into()))?;
    std::path::absolute(&root).map_err(about("find", &root))
}
