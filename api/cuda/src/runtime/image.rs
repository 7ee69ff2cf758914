//! Linked PTX in a device's memory: its variables, and its kernels as they get compiled.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use tesla_compiler::symbols::demangle;
use tesla_compiler::{
    self as compiler, HostPointers, MIN_REGISTERS, Mirror, Module, Options, Symbols, UpperHalf,
};
use tesla_isa::{CONSTANT_BANK_BYTES, Caching, Config, Kernel, Space};
use tesla_sim::driver::{Launch, Memory};

use super::{Error, heap, log};

pub struct Image {
    pub module: Module,
    /// Each variable's address in its own space.
    addresses: Vec<u32>,
    /// The allocation that holds the constants, and their size. Each image has a whole bank to
    /// itself, so they are copied there for a launch.
    constants: (u32, u32),
    /// For each of the module's texts.
    max_registers: Vec<u32>,
    caching: Caching,
    /// Under the sanitizer, the number of texts that are not our libraries.
    sanitized_texts: Option<usize>,
    /// Whether a kernel has to look out for these pointers.
    needs_checks: HashMap<(usize, HostPointers), bool>,
    compiled: HashMap<Build, Rc<Kernel>>,
    /// The symbols of each of those, if they are wanted.
    pub symbols: Option<Vec<(Rc<Kernel>, Arc<Symbols>)>>,
}

/// What tells the builds of the kernels apart.
#[derive(PartialEq, Eq, Hash)]
struct Build {
    entry: usize,
    max_registers: u32,
    stack_bytes: u32,
    /// The mirrors that its checks know, if it has checks.
    checks: Option<Vec<Mirror>>,
}

impl Image {
    /// Finds a place for each variable, and gives it its first value.
    pub fn place(
        module: Module,
        max_registers: Vec<u32>,
        caching: Caching,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        let (mut addresses, mut constant_bytes) = (vec![], 0_u64);
        for variable in module.variables() {
            let (bytes, align) = (u64::from(variable.bytes), variable.align);
            addresses.push(if variable.space == Space::Constant {
                let offset = constant_bytes.next_multiple_of(align.into());
                constant_bytes = offset + bytes;
                if constant_bytes > u64::from(CONSTANT_BANK_BYTES) {
                    return Err(Error::Constants {
                        name: demangle(&variable.name),
                        end: constant_bytes,
                    });
                }
                CONSTANT_BANK_BYTES + offset as u32
            } else {
                let slack = u64::from(align.saturating_sub(Memory::ALIGNMENT));
                let address = memory.allocate(bytes + slack)?;
                memory.name(address, || format!("the variable `{}`", demangle(&variable.name)));
                address.next_multiple_of(align)
            });
        }
        let base = if constant_bytes > 0 { memory.allocate(constant_bytes)? } else { 0 };
        let constants = (base, constant_bytes as u32);
        let (needs_checks, compiled, symbols) = Default::default();
        let sanitized_texts = memory.shadow().map(|_| max_registers.len());
        let image = Self {
            module,
            addresses,
            constants,
            max_registers,
            caching,
            sanitized_texts,
            needs_checks,
            compiled,
            symbols,
        };
        image.initialise(memory)?;
        Ok(image)
    }

    pub fn initialise(&self, memory: &mut Memory) -> Result<(), Error> {
        for index in 0..self.addresses.len() {
            let (address, bytes) = self.extent(index);
            super::fill(memory, address, 0, bytes.into());
            memory.store(address, &self.module.initial_bytes(index, &self.addresses)?);
        }
        Ok(())
    }

    /// Where the host finds a variable, and its size.
    fn extent(&self, index: usize) -> (u32, u32) {
        let (variable, address) = (&self.module.variables()[index], self.addresses[index]);
        match variable.space {
            Space::Constant => (self.constants.0 + (address - CONSTANT_BANK_BYTES), variable.bytes),
            _ => (address, variable.bytes),
        }
    }

    /// The address and size of the variable that the text `source` knows as `name`.
    pub fn variable(&self, source: usize, name: &str) -> Option<(u32, u32)> {
        Some(self.extent(self.module.variable(source, name)?))
    }

    pub fn constant_bytes(&self) -> u32 {
        self.constants.1
    }

    /// The address of [`log::DESCRIPTOR`], if the image prints or asserts.
    pub fn log_descriptor(&self) -> Option<u32> {
        Some(self.extent(self.position(log::DESCRIPTOR)?).0)
    }

    /// The place among the variables of [`heap::DESCRIPTOR`] and its address, if the image has a heap.
    pub fn heap_descriptor(&self) -> Option<(usize, u32)> {
        self.position(heap::DESCRIPTOR).map(|index| (index, self.addresses[index]))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.module.variables().iter().position(|it| it.name == name)
    }

    pub fn select_constants(&self, memory: &mut Memory) {
        let mut bytes = vec![0; self.constants.1 as usize];
        memory.load(self.constants.0, &mut bytes);
        memory.write_constants(0, &bytes).expect("they were found to fit");
    }

    /// The kernel, with few enough registers for a block of `launch` to fit, if any number is.
    pub fn compile(
        &mut self,
        entry: usize,
        launch: &Launch,
        config: &Config,
        options: &Options,
    ) -> Result<Rc<Kernel>, compiler::Error> {
        let limit = self.max_registers[self.module.kernels()[entry].source];
        let roomy = self.compile_within(entry, limit, options)?;
        let fits =
            |&registers: &u32| config.occupancy(threads(launch), registers as usize, 0).is_ok();
        match (MIN_REGISTERS..=roomy.registers).rev().find(fits) {
            Some(limit) if limit < roomy.registers => self.compile_within(entry, limit, options),
            _ => Ok(roomy),
        }
    }

    fn compile_within(
        &mut self,
        entry: usize,
        max_registers: u32,
        options: &Options,
    ) -> Result<Rc<Kernel>, compiler::Error> {
        let placed = || Options { addresses: self.addresses.clone(), ..options.clone() };
        let is_checked = match self.needs_checks.entry((entry, options.host.clone())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.module.needs_checks(entry, &placed())?),
        };
        let checks = is_checked.then(|| options.host.mirrors.clone());
        let key = Build { entry, max_registers, stack_bytes: options.stack_bytes, checks };
        if let Some(kernel) = self.compiled.get(&key) {
            return Ok(kernel.clone());
        }
        let upper_half = if is_checked { UpperHalf::Checked } else { UpperHalf::Ignored };
        let (caching, sanitized_texts) = (self.caching, self.sanitized_texts);
        let options = Options { max_registers, upper_half, caching, sanitized_texts, ..placed() };
        let name = demangle(&self.module.kernels()[entry].name);
        let named = |mut kernel: Kernel| {
            for array in kernel.marks.iter_mut().flat_map(|marks| &mut marks.shared) {
                array.name = demangle(&array.name).rsplit("::").next().unwrap_or_default().into();
            }
            Rc::new(Kernel { name, ..kernel })
        };
        let kernel = match &mut self.symbols {
            None => named(self.module.compile_kernel(entry, &options)?),
            Some(all) => {
                let (kernel, symbols) = self.module.compile_with_symbols(entry, &options)?;
                let kernel = named(kernel);
                all.push((kernel.clone(), symbols.into()));
                kernel
            }
        };
        self.compiled.insert(key, kernel.clone());
        Ok(kernel)
    }
}

/// The threads in a block, however wrong its shape.
pub fn threads(launch: &Launch) -> usize {
    launch.block.iter().fold(1, |threads, &side| threads.saturating_mul(side as usize))
}
