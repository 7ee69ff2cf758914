//! Runs one kernel of a PTX file.

use std::path::Path;

use tesla_cuda::runtime::{KernelId, Program};
use tesla_isa::Config;
use tesla_support::console;
use tesla_support::failure::{Failure, Result};
use tesla_support::input::hint;

use super::kernel::KernelOptions;
use super::texture;
use crate::kernel_file;
use crate::serve::DeviceOptions;

#[derive(clap::Args)]
pub struct PtxOptions {
    /// Which of a PTX file's kernels to run
    #[arg(long = "kernel", value_name = "NAME")]
    name: Option<String>,
    /// Bind a texture reference of a PTX file, as in t=f32x8:range or t,4x2,linear=f32x8:range
    #[arg(long = "texture", value_name = "NAME[,SETTING...]=DATA")]
    textures: Vec<String>,
}

impl PtxOptions {
    /// Whether any of these options was given.
    pub fn are_used(&self) -> bool {
        self.name.is_some() || !self.textures.is_empty()
    }

    pub fn run(
        &self,
        file: &Path,
        options: &KernelOptions,
        config: &Config,
        device: &DeviceOptions,
    ) -> Result {
        let mut program = device.program(config);
        let mut memory = device.simulation.empty_memory(config)?;
        program
            .load(&mut memory, &[(&file.display().to_string(), &kernel_file::read_ptx(file)?)])?;
        for text in &self.textures {
            let bad = |cause| Failure::usage(format!("--texture {text:.80}: {cause}"));
            texture::bind(text, &program, &mut memory).map_err(bad)?;
        }
        let id = choose(&program, self.name.as_deref())
            .map_err(|why| Failure::usage(format!("{}: {why}", file.display())))?;
        let shape = options.shape();
        let kernel = program.prepare(id, &shape, &mut memory)?;
        options.run(&kernel, memory, config, device, |memory| {
            if device.is_killed() {
                return Ok(());
            }
            let printed = program.collect(id, &kernel, &shape, memory);
            console::print(|out| out.write_all(&printed.output))?;
            printed.warnings.iter().for_each(|it| console::note(format_args!("warning: {it}")));
            if printed.assertions.is_empty() {
                Ok(())
            } else {
                Err(Failure::failed(printed.assertions.join("\n")))
            }
        })
    }
}

/// The only kernel, or the only one that is called `name` in C++ or in the PTX.
fn choose(program: &Program, name: Option<&str>) -> std::result::Result<KernelId, String> {
    let all = program.kernels(0);
    let is_named = |(id, written): &&(KernelId, String)| {
        name.is_none_or(|name| name == written || name == program.entry(*id).name)
    };
    let names = || all.iter().map(|(_, written)| written.as_str());
    match (&all.iter().filter(is_named).collect::<Vec<_>>()[..], name) {
        ([(id, _)], _) => Ok(*id),
        ([], None) => Err("it has no kernel".into()),
        ([], Some(name)) => Err(format!("no kernel is called `{name}`{}", hint(name, names()))),
        (_, None) => Err(format!(
            "choose a kernel with --kernel: {}",
            names().collect::<Vec<_>>().join(", ")
        )),
        (overloads, Some(name)) => {
            let mangled: Vec<_> =
                overloads.iter().map(|(id, _)| &*program.entry(*id).name).collect();
            Err(format!("several kernels are called `{name}`: choose among {}", mangled.join(", ")))
        }
    }
}
