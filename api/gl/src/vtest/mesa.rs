//! How a program is made to use Mesa's `virpipe` driver, and why it may not have.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where Mesa tells the vendor-neutral EGL of itself.
const EGL_VENDOR: &str = "/usr/share/glvnd/egl_vendor.d/50_mesa.json";

/// Sets a program's environment.
pub(super) fn direct<'a>(
    program: &'a mut Command,
    socket: &Path,
    redirect: &str,
) -> &'a mut Command {
    let mut preload = env::var_os("LD_PRELOAD").unwrap_or_default();
    preload.push(format!(" {redirect}"));
    if Path::new(EGL_VENDOR).exists() {
        program.env("__EGL_VENDOR_LIBRARY_FILENAMES", EGL_VENDOR);
    }
    program
        .env("__GLX_VENDOR_LIBRARY_NAME", "mesa")
        .env_remove("MESA_LOADER_DRIVER_OVERRIDE")
        .env("LIBGL_ALWAYS_SOFTWARE", "1")
        .env("GALLIUM_DRIVER", "virpipe")
        .env("VTEST_SOCKET_NAME", socket)
        .env("LD_PRELOAD", preload)
}

/// The likeliest reason that a program never connected, and what to do about it.
pub fn why_nobody_came(has_failed: bool) -> &'static str {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    if !driver_folders().iter().any(|folder| folder.join("swrast_dri.so").exists()) {
        "Mesa's drivers were not found. Install them; on Debian or Ubuntu, \
         `apt install libgl1-mesa-dri libglx-mesa0 libegl-mesa0`"
    } else if has_failed && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY") {
        "there is no display. If the program needs a window, run `xvfb-run tesla gl -- PROGRAM`"
    } else {
        "it used no OpenGL, or drew with another driver. It must use a Mesa that has the virgl \
         driver, and keep the GALLIUM_DRIVER, LD_PRELOAD and VTEST_SOCKET_NAME that it is given"
    }
}

/// Where Mesa's loader looks.
fn driver_folders() -> Vec<PathBuf> {
    let multiarch = format!("/usr/lib/{}-linux-gnu/dri", env::consts::ARCH);
    let usual = format!("{multiarch}:/usr/lib64/dri:/usr/lib/dri:/usr/local/lib/dri");
    env::split_paths(&env::var_os("LIBGL_DRIVERS_PATH").unwrap_or(usual.into())).collect()
}
