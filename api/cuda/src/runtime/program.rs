//! A program's device code, loaded on a device.

use std::rc::Rc;
use std::sync::Arc;

use tesla_compiler::symbols::demangle;
use tesla_compiler::{
    Cause, Entry, Feature, GRID_ID, MIN_REGISTERS, Module, Options, Source, Symbols,
};
use tesla_isa::{CONSTANT_BANK_BYTES, Caching, Config, Kernel, Space};
use tesla_sim::driver::{Launch, LaunchError, Memory};

use super::heap::{self, Heap};
use super::image::{Image, threads};
use super::log::{self, Log, Printed};
use super::{CACHING_NOTE, Error, MAX_REGISTERS_NOTE, link, note, texts};
use crate::toolchain::CACHE_FOLDER;

/// One of a [`Program`]'s kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelId {
    image: usize,
    entry: usize,
}

/// PTX texts with their variables in a device's memory. A kernel is compiled when it is first
/// needed, so one that the GPU cannot run does no harm until then.
pub struct Program {
    config: Config,
    images: Vec<Image>,
    /// For each text, its image and its place among that image's sources.
    texts: Vec<(usize, usize)>,
    pub(super) log: Option<Log>,
    pub(super) heap: Heap,
    prints: bool,
    /// How many kernels have been prepared.
    launches: u32,
    pub(super) log_slot_bytes: u64,
    pub(super) options: Options,
    tell_symbols: Option<Box<dyn Fn(Arc<Symbols>)>>,
}

impl Program {
    /// A program with no code yet. With `exact_fma` every multiply-add is fused, on any chip.
    pub fn new(config: &Config, exact_fma: bool) -> Self {
        let options = Options { exact_fma, config: config.clone(), ..Options::default() };
        let log_slot_bytes = log::DEFAULT_SLOT_BYTES;
        Self {
            config: config.clone(),
            images: vec![],
            texts: vec![],
            log: None,
            heap: Heap::new(config),
            prints: false,
            launches: 0,
            log_slot_bytes,
            options,
            tell_symbols: None,
        }
    }

    /// Has [`Self::prepare`] give each kernel's symbols to `tell`. Call it before any code is loaded.
    pub fn share_symbols(&mut self, tell: impl Fn(Arc<Symbols>) + 'static) {
        self.tell_symbols = Some(Box::new(tell));
    }

    /// Adds texts, each as its name and its PTX. They are numbered from 0, over all calls. Those of one
    /// call may use each other's functions and variables.
    pub fn load(&mut self, memory: &mut Memory, texts: &[(&str, &str)]) -> Result<(), Error> {
        let chosen: Vec<_> = texts.iter().map(|it| texts::choose(it.1, &self.config)).collect();
        let texts: Vec<_> = texts.iter().zip(&chosen).map(|(it, ptx)| (it.0, &**ptx)).collect();
        let prints = texts.iter().any(|(_, ptx)| log::prints(ptx));
        let logs = texts.iter().any(|(_, ptx)| log::is_used_by(ptx));
        // The log goes below the program's memory, so that it catches no store past the end of that.
        if (logs && self.log.is_none()) || (prints && !self.prints) {
            self.prints |= prints;
            self.place_log(memory)?;
        }
        let first = self.texts.len();
        self.texts.resize(first + texts.len(), (0, 0));
        for world in link::worlds(&texts)? {
            let limit = |&text: &usize| {
                let noted = note(texts[text].1, MAX_REGISTERS_NOTE).and_then(|it| it.parse().ok());
                self.options.max_registers.min(noted.unwrap_or(u32::MAX)).max(MIN_REGISTERS)
            };
            let limits = world.iter().map(limit).collect();
            let own: Vec<_> = world.iter().map(|&it| texts[it]).collect();
            // Code that is linked together is compiled together, so the most cautious text decides.
            let is_noted = |way: &Caching| {
                own.iter().any(|(_, ptx)| note(ptx, CACHING_NOTE) == Some(way.name()))
            };
            let caching = [Caching::Global, Caching::Streaming].into_iter().find(is_noted);
            let caching = caching.unwrap_or(self.options.caching);
            let mut image = Image::place(self.link(&own)?, limits, caching, memory)?;
            image.symbols = self.tell_symbols.is_some().then(Vec::new);
            self.images.push(image);
            for (source, text) in world.into_iter().enumerate() {
                self.texts[first + text] = (self.images.len() - 1, source);
            }
        }
        Ok(())
    }

    /// The kernels that a text can launch, each with its name as written in C++.
    pub fn kernels(&self, text: usize) -> Vec<(KernelId, String)> {
        let Some(&(image, source)) = self.texts.get(text) else { return vec![] };
        let entries = self.images[image].module.kernels().iter().enumerate();
        let own = entries.filter(|(_, it)| it.source == source);
        own.map(|(entry, it)| (KernelId { image, entry }, demangle(&it.name))).collect()
    }

    /// What the PTX says about a kernel.
    pub fn entry(&self, id: KernelId) -> &Entry {
        &self.images[id.image].module.kernels()[id.entry]
    }

    /// The address and size of a text's `__device__` or `__constant__` variable.
    pub fn variable(&self, text: usize, name: &str) -> Option<(u32, u32)> {
        let &(image, source) = self.texts.get(text)?;
        self.images[image].variable(source, name)
    }

    /// The kernel's code, with as many registers as it wants or as a block of `launch` can have.
    pub fn compile(&mut self, id: KernelId, launch: &Launch) -> Result<Rc<Kernel>, Error> {
        let kernel = self.images[id.image].compile(id.entry, launch, &self.config, &self.options);
        kernel.map_err(|mut error| {
            if let Cause::Undefined(name) = &mut error.cause {
                let is_of_the_heap = heap::FUNCTIONS.contains(&name.as_str());
                *name = demangle(name);
                if is_of_the_heap {
                    let instruction = std::mem::take(name);
                    error.cause = Cause::Missing { feature: Feature::Heap, instruction };
                }
            }
            error.into()
        })
    }

    /// Compiles a kernel for `launch`, and makes its constants, its log and the heap ready.
    pub fn prepare(
        &mut self,
        id: KernelId,
        launch: &Launch,
        memory: &mut Memory,
    ) -> Result<Rc<Kernel>, Error> {
        let (kernel, threads) = (self.compile(id, launch)?, threads(launch));
        if let Some(bound) = self.entry(id).max_threads.filter(|&it| threads > it as usize) {
            let cause =
                format!("a block has {threads} threads, and its __launch_bounds__ allow {bound}");
            return Err(LaunchError::Shape { kernel: kernel.name.clone(), cause }.into());
        }
        self.launches = self.launches.wrapping_add(1);
        if let Some((address, _)) = self.images[id.image].variable(self.entry(id).source, GRID_ID) {
            memory.store(address, &self.launches.to_le_bytes());
        }
        if let Some((log, descriptor)) = self.log_of(id) {
            log.open(memory, descriptor, &kernel);
        }
        let image = &self.images[id.image];
        if let Some((variable, descriptor)) = image.heap_descriptor()
            && (self.heap.is_placed() || image.module.uses(id.entry, variable)?)
        {
            self.heap.open(memory, descriptor)?;
        }
        image.select_constants(memory);
        let symbols = image.symbols.iter().flatten().find(|it| Rc::ptr_eq(&it.0, &kernel));
        if let (Some(tell), Some((_, symbols))) = (&self.tell_symbols, symbols) {
            tell(symbols.clone());
        }
        Ok(kernel)
    }

    /// What a prepared kernel has printed, whether or not it ran to its end.
    pub fn collect(
        &self,
        id: KernelId,
        kernel: &Kernel,
        launch: &Launch,
        memory: &mut Memory,
    ) -> Printed {
        // A `%s` may name a constant.
        self.images[id.image].select_constants(memory);
        let printed =
            self.log_of(id).map(|(log, _)| log.drain(memory, &self.options.host, kernel, launch));
        printed.unwrap_or_default()
    }

    fn log_of(&self, id: KernelId) -> Option<(&Log, u32)> {
        self.log.as_ref().zip(self.images[id.image].log_descriptor())
    }

    pub(super) fn texts(&self) -> usize {
        self.texts.len()
    }

    pub(super) fn constant_bytes(&self, id: KernelId) -> u32 {
        self.images[id.image].constant_bytes()
    }

    /// Whether [`Self::prepare`] writes to global memory what holds for one launch only.
    pub(super) fn must_run_alone(&self, id: KernelId) -> bool {
        let variables = self.images[id.image].module.variables().iter();
        let mut global = variables.filter(|it| it.space == Space::Global);
        global.any(|it| it.name == GRID_ID || it.name == log::DESCRIPTOR)
    }

    /// Gives every variable its first value again, and empties the heap.
    pub(super) fn reset(&mut self, memory: &mut Memory) -> Result<(), Error> {
        self.heap.free(memory);
        self.images.iter().try_for_each(|image| image.initialise(memory))
    }

    pub(super) fn resize_log(&mut self, memory: &mut Memory, slot_bytes: u64) -> Result<(), Error> {
        self.log_slot_bytes = slot_bytes;
        if self.prints { self.place_log(memory) } else { Ok(()) }
    }

    fn place_log(&mut self, memory: &mut Memory) -> Result<(), Error> {
        if let Some(old) = self.log.take() {
            old.free(memory);
        }
        self.log = Some(self.new_log(memory)?);
        Ok(())
    }

    /// A log of the size that the program needs.
    pub(super) fn new_log(&self, memory: &mut Memory) -> Result<Log, Error> {
        let slot_bytes = if self.prints { self.log_slot_bytes } else { 0 };
        Ok(Log::new(&self.config, memory, slot_bytes)?)
    }

    /// Links texts with the libraries that they use. Launches that run at once each have their own
    /// constants, so on a chip that has such, the log is described there if there is room.
    fn link(&self, texts: &[(&str, &str)]) -> Result<Module, Error> {
        let mut texts: Vec<_> = texts.iter().map(|&(name, ptx)| (name, log::adapt(ptx))).collect();
        if texts.iter().any(|(_, ptx)| self.heap.is_used_by(ptx)) {
            texts.push(("malloc and free", heap::LIBRARY.into()));
        }
        let logs = texts.iter().any(|(_, ptx)| log::is_used_by(ptx));
        let link_with = |library: &str| {
            let all = texts.iter().map(|(name, text)| (*name, &**text));
            let all = all.chain(logs.then_some(("printf and assert", library)));
            let source = |(name, text)| Source { name, text, headers: Some(CACHE_FOLDER) };
            Module::link(&all.map(source).collect::<Vec<_>>())
        };
        let library = log::library(&self.config);
        if logs && self.config.kernels > 1 {
            let module = link_with(&log::with_constant_descriptor(&library))?;
            let constants = module.variables().iter().filter(|it| it.space == Space::Constant);
            let bytes: u64 = constants.map(|it| u64::from(it.bytes) + u64::from(it.align)).sum();
            if bytes <= u64::from(CONSTANT_BANK_BYTES) {
                return Ok(module);
            }
        }
        Ok(link_with(&library)?)
    }
}
