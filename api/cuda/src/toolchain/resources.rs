//! `-Xptxas -v`: what each kernel needs of the chip, in the words of NVIDIA's `ptxas`.

use std::cell::Cell;
use std::io::{self, Write};
use std::rc::Rc;

use tesla_compiler::{Module, Spills};
use tesla_isa::{Config, Space};
use tesla_sim::driver::{Launch, Memory};

use super::Job;
use crate::runtime::{Error, Program, texts};

const INFO: &str = "ptxas info    :";

impl Job {
    /// Tells of the kernels in `ptx`, if that was asked for. The build goes on whatever it finds,
    /// since the program may never launch a kernel that some chip cannot run.
    pub(super) fn tell_resources(&self, name: &str, ptx: &[u8]) {
        for chip in self.reported_chips().iter().filter(|_| self.tells_resources) {
            let text = resources(chip, name, &String::from_utf8_lossy(ptx));
            let text = text.unwrap_or_else(|error| format!("{INFO} {error}\n"));
            _ = io::stderr().write_all(text.as_bytes());
        }
    }

    /// The program's chip, or one for each architecture that was named, or one of each generation.
    fn reported_chips(&self) -> Vec<Config> {
        if let Some(chip) = &self.chip {
            return vec![chip.clone()];
        }
        let mut named = self.architectures.clone();
        named.sort_unstable();
        let nearest = |architecture| match architecture {
            ..12 => Config::g80(),
            12..20 => Config::gt200(),
            20..70 => Config::gf100(),
            _ => Config::tu102(),
        };
        let mut chips: Vec<_> = named.into_iter().map(nearest).collect();
        chips.dedup();
        if chips.is_empty() { texts::chips().into() } else { chips }
    }
}

fn resources(chip: &Config, name: &str, ptx: &str) -> Result<String, Error> {
    let (mut program, mut memory) = (Program::new(chip, false), Memory::new(chip));
    let spills = Rc::new(Cell::new(Spills::default()));
    let latest = spills.clone();
    program.share_symbols(move |symbols| latest.set(symbols.spills()));
    program.load(&mut memory, &[(name, ptx)])?;
    let module = Module::parse(name, &texts::choose(ptx, chip))?;
    let bytes_in = |space| {
        let variables = module.variables().iter().filter(|it| it.space == space);
        variables.map(|it| u64::from(it.bytes)).sum::<u64>()
    };
    let part = |bytes, of| if bytes > 0 { format!(", {bytes} bytes {of}") } else { String::new() };
    let constants = part(bytes_in(Space::Constant), "cmem[1]");
    let mut text = format!("{INFO} {} bytes gmem{constants}\n", bytes_in(Space::Global));
    for (id, _) in program.kernels(0) {
        let (name, capability) = (program.entry(id).name.clone(), chip.capability());
        text += &format!("{INFO} Compiling entry function '{name}' for 'sm_{capability}'\n");
        let threads = program.entry(id).max_threads.unwrap_or(1);
        let launch = Launch { block: [threads, 1, 1], ..Launch::default() };
        let kernel = match program.prepare(id, &launch, &mut memory) {
            Ok(kernel) => kernel,
            Err(error) => {
                text += &format!("{INFO} Its resources are not known: {error}\n");
                continue;
            }
        };
        let Spills { stored, loaded } = spills.get();
        let parameters = kernel.parameters.last().map_or(0, |it| it.offset + it.bytes);
        text += &format!(
            "{INFO} Function properties for {name}\n    \
             {} bytes stack frame, {stored} bytes spill stores, {loaded} bytes spill loads\n\
             {INFO} Used {} registers{}{}\n",
            kernel.local_bytes,
            kernel.registers,
            part(kernel.shared_bytes.into(), "smem"),
            part(u64::from(parameters) + 4 * kernel.literals.len() as u64, "cmem[0]"),
        );
    }
    Ok(text)
}
