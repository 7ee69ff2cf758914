//! Texts linked into a module.

mod interface;
mod reach;

use std::collections::HashMap;

use tesla_isa::{PARAMETER_BYTES, Parameter, SourceLine, Space};

use super::error::{Cause, Error, Result};
use super::ptx::{self, Declaration, Function, Linkage, Operand, StateSpace};

pub use interface::{Export, Interface};

/// A PTX text.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// What errors call it.
    pub name: &'a str,
    /// The PTX.
    pub text: &'a str,
    /// Part of the path of our own headers. Code from them is blamed on the user's nearest line.
    pub headers: Option<&'a str>,
}

/// A kernel as the host sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its name in the PTX.
    pub name: String,
    /// Which of the linked texts defines it. Each has its own kernel of a name.
    pub source: usize,
    /// Its parameters, laid out as in constant bank 0.
    pub parameters: Vec<Parameter>,
    /// The most threads in a block, if the kernel states launch bounds.
    pub max_threads: Option<u32>,
}

/// A `__device__` or `__constant__` variable, for which the host finds a place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name in the PTX.
    pub name: String,
    /// Which of the linked texts defines it. Two texts may each have a private one of a name.
    pub source: usize,
    /// [`Space::Global`] or [`Space::Constant`].
    pub space: Space,
    /// Its size.
    pub bytes: u32,
    /// What its address must be a multiple of.
    pub align: u32,
}

/// What a name outside any function stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Symbol {
    Function(usize),
    Variable(usize),
    Shared(usize),
    Local(usize),
}

/// One or more PTX texts, parsed and linked.
#[derive(Debug, Default)]
pub struct Module {
    entries: Vec<Entry>,
    entry_functions: Vec<usize>,
    variables: Vec<Variable>,
    declarations: Vec<Declaration>,
    /// Each with the index of its text.
    pub(super) functions: Vec<(usize, Function)>,
    pub(super) shared: Vec<Declaration>,
    /// The local variables that are declared outside any function.
    pub(super) locals: Vec<Declaration>,
    /// Keyed by the text to which the name is private, if it is.
    symbols: HashMap<(Option<usize>, String), Symbol>,
    /// Each text's name and source files, one text after another.
    pub(super) files: Vec<String>,
    first_file: Vec<u32>,
    /// For each text, if it was compiled with `-G`.
    pub(super) debug: Vec<Option<ptx::DebugInfo>>,
}

impl Module {
    /// Parses one text, which errors call `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Self::link(&[Source { name, text, headers: None }])
    }

    /// Parses several texts, which may use each other's `.visible` and `.weak` names. A text's own
    /// `.visible` definition hides any other. A name that none defines is an error only when a
    /// kernel needs it.
    pub fn link(sources: &[Source]) -> Result<Self> {
        let units = sources.iter().map(|&source| ptx::parse(source)).collect::<Result<Vec<_>>>()?;
        let mut module = Self::default();
        let (mut variables, mut functions, mut aliases) = (Vec::new(), Vec::new(), Vec::new());
        for (source, unit) in units.into_iter().enumerate() {
            module.first_file.push(module.files.len() as u32);
            module.files.extend(unit.files);
            module.debug.push(unit.debug);
            variables.extend(unit.variables.into_iter().map(|it| (source, it)));
            functions.extend(unit.functions.into_iter().map(|it| (source, it)));
            aliases.extend(unit.aliases.into_iter().map(|it| (source, it)));
        }
        // Weak definitions come last, as they give way to any other.
        variables.sort_by_key(|(_, it)| it.linkage == Linkage::Weak);
        functions.sort_by_key(|(_, it)| it.linkage == Linkage::Weak && !it.is_kernel);
        for (source, variable) in variables {
            module.add_variable(source, variable)?;
        }
        for (source, function) in functions {
            module.add_function(source, function)?;
        }
        for (source, (alias, name)) in aliases {
            if let Some(symbol) = module.symbol(source, &name) {
                module.symbols.insert((Some(source), alias), symbol);
            }
        }
        Ok(module)
    }

    /// The kernels.
    pub fn kernels(&self) -> &[Entry] {
        &self.entries
    }

    /// The variables in global and constant memory.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The first bytes of `variables()[index]`; the rest are zero. `addresses` is as in
    /// [`super::Options::addresses`].
    pub fn initial_bytes(&self, index: usize, addresses: &[u32]) -> Result<Vec<u8>> {
        let (source, declaration) = (self.variables[index].source, &self.declarations[index]);
        let mut data = declaration.data.clone();
        for it in &declaration.relocations {
            let address = match self.symbol(source, &it.symbol) {
                Some(Symbol::Function(function)) => function_address(function),
                Some(Symbol::Variable(other)) => {
                    let base = if it.generic { self.variables[other].space.window() } else { 0 };
                    base.wrapping_add(self.address(other, addresses)?)
                }
                // A table of virtual functions may name one that nothing calls.
                None if it.symbol == "__cxa_pure_virtual" => 0,
                _ => {
                    let cause = Cause::Undefined(it.symbol.clone());
                    return Err(self.error(cause, self.ptx_line(source, declaration.line)));
                }
            };
            let value = u64::from(address).wrapping_add_signed(it.offset) >> (8 * it.skip);
            data[it.at..][..it.bytes].copy_from_slice(&value.to_le_bytes()[..it.bytes]);
        }
        Ok(data)
    }

    /// The place in [`Self::variables`] of what the text `source` knows as `name`.
    pub fn variable(&self, source: usize, name: &str) -> Option<usize> {
        let Symbol::Variable(index) = self.symbol(source, name)? else { return None };
        Some(index)
    }

    /// The place in [`Self::kernels`] of the first one of this name.
    pub(super) fn find_kernel(&self, name: &str) -> Result<usize> {
        let index = self.entries.iter().position(|entry| entry.name == name);
        Ok(index.ok_or_else(|| Cause::NoKernel(name.to_owned()))?)
    }

    /// A kernel, and its place among the functions.
    pub(super) fn entry(&self, kernel: usize) -> (&Entry, usize) {
        (&self.entries[kernel], self.entry_functions[kernel])
    }

    pub(super) fn address(&self, variable: usize, addresses: &[u32]) -> Result<u32> {
        let missing = || format!("`{}` was given no address", self.variables[variable].name);
        Ok(*addresses.get(variable).ok_or_else(|| Cause::Invalid(missing()))?)
    }

    pub(super) fn symbol(&self, source: usize, name: &str) -> Option<Symbol> {
        let find = |scope| self.symbols.get(&(scope, name.to_owned())).copied();
        find(Some(source)).or_else(|| find(None))
    }

    /// What the text of a function holds for a debugger.
    pub(super) fn debug_of(&self, function: usize) -> Option<&ptx::DebugInfo> {
        self.debug[self.functions[function].0].as_ref()
    }

    pub(super) fn ptx_line(&self, source: usize, line: u32) -> SourceLine {
        SourceLine { file: self.first_file[source], line }
    }

    /// The user's source line of an instruction, as an index into `files`.
    pub(super) fn user_line(&self, source: usize, it: &ptx::Instruction) -> Option<SourceLine> {
        it.source.map(|at| SourceLine { file: self.first_file[source] + at.file, ..at })
    }

    pub(super) fn error(&self, cause: Cause, at: SourceLine) -> Error {
        cause.at(&self.files[at.file as usize], at.line)
    }

    /// Enters a name. False if it is weak and taken already.
    fn define(&mut self, at: (usize, u32), name: &str, how: Linkage, it: Symbol) -> Result<bool> {
        let (source, line) = at;
        let mut enter = |scope| *self.symbols.entry((scope, name.to_owned())).or_insert(it) == it;
        if how == Linkage::Visible {
            enter(None);
        }
        if enter((how != Linkage::Weak).then_some(source)) {
            return Ok(true);
        }
        let twice = Cause::Invalid(format!("`{name}` is defined twice"));
        match how {
            Linkage::Weak | Linkage::External => Ok(false),
            _ => Err(self.error(twice, self.ptx_line(source, line))),
        }
    }

    fn add_variable(&mut self, source: usize, it: Declaration) -> Result<()> {
        let at = (source, it.line);
        let space = match it.space {
            StateSpace::Global => Space::Global,
            StateSpace::Constant => Space::Constant,
            StateSpace::Local => {
                if self.define(at, &it.name, it.linkage, Symbol::Local(self.locals.len()))? {
                    self.locals.push(it);
                }
                return Ok(());
            }
            _ => {
                if self.define(at, &it.name, it.linkage, Symbol::Shared(self.shared.len()))? {
                    self.shared.push(it);
                }
                return Ok(());
            }
        };
        let symbol = Symbol::Variable(self.variables.len());
        if it.linkage != Linkage::External && self.define(at, &it.name, it.linkage, symbol)? {
            let (name, bytes, align) = (it.name.clone(), it.bytes, it.align);
            self.variables.push(Variable { name, source, space, bytes, align });
            self.declarations.push(it);
        }
        Ok(())
    }

    fn add_function(&mut self, source: usize, it: Function) -> Result<()> {
        let index = self.functions.len();
        let linkage = if it.is_kernel { Linkage::Visible } else { it.linkage };
        if !self.define((source, it.line), &it.name, linkage, Symbol::Function(index))? {
            return Ok(());
        }
        if it.is_kernel {
            let mut parameters = Vec::new();
            let mut end = 0_u32;
            for parameter in &it.parameters {
                let Operand::Variable(index, _) = *parameter else { continue };
                let variable = &it.variables[index];
                let offset = end.next_multiple_of(variable.align);
                end = offset.saturating_add(variable.bytes);
                if end > PARAMETER_BYTES {
                    let limit = format!("a kernel's parameters may fill {PARAMETER_BYTES} bytes");
                    return Err(self.error(Cause::Limit(limit), self.ptx_line(source, it.line)));
                }
                let (name, bytes) = (variable.name.clone(), variable.bytes);
                parameters.push(Parameter { name, offset, bytes });
            }
            let (name, max_threads) = (it.name.clone(), it.max_threads);
            self.entries.push(Entry { name, source, parameters, max_threads });
            self.entry_functions.push(index);
        }
        self.functions.push((source, it));
        Ok(())
    }
}

/// The value of a pointer to a function: never zero, and even, as C++ member pointers require.
pub(super) fn function_address(function: usize) -> u32 {
    (function as u32 + 1) * 8
}
