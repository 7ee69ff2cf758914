//! Makes a kernel's [`Symbols`], once it is known where everything lies.

use std::collections::HashMap;

use gimli::{Operation, constants as dw};
use tesla_isa::{SourceLine, Space};

use super::describe::Describer;
use super::dwarf::{Entry, Tree};
use super::names::{self, demangle};
use super::{Frame, Location, Origin, Symbols, Type, Variable};
use crate::module::Symbol;
use crate::ptx::Linkage;
use crate::select::Context;

struct Gatherer<'a> {
    context: &'a Context<'a>,
    symbols: Symbols,
    /// For each text.
    trees: &'a [Option<Tree<'a>>],
    describers: Vec<Describer<'a>>,
    /// The entry of each function that has been met, and the line of PTX of its first statement.
    functions: HashMap<usize, (Option<Entry<'a>>, u32)>,
    /// For each site that has been met, its place in [`Symbols::sites`].
    sites: HashMap<usize, Option<usize>>,
    different: HashMap<Key, usize>,
}

/// What tells one list of frames from another.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    caller: Option<usize>,
    function: usize,
    line: (u32, u32),
    scopes: Vec<usize>,
    in_prologue: bool,
}

pub fn gather(context: &Context, source: usize) -> Symbols {
    let module = context.module;
    let trees: Vec<_> = module.debug.iter().map(|it| Tree::read(it.as_ref()?)).collect();
    let frames = || context.frames.values().chain([&context.fixed]);
    let symbols = Symbols {
        has_locals: trees[source].is_some(),
        host: context.options.host.clone(),
        spills: frames().fold(Default::default(), |sum: super::Spills, it| sum + it.spills),
        ..Symbols::default()
    };
    let describers = trees.iter().map(|_| Describer::default()).collect();
    let (functions, sites, different) = Default::default();
    let mut it =
        Gatherer { context, symbols, trees: &trees, describers, functions, sites, different };
    // The kernel's own text comes last, so that its names hide those of the others.
    for text in (0..trees.len()).filter(|&it| it != source).chain([source]) {
        it.globals(text);
    }
    it.undescribed_globals(source);
    it.instructions();
    it.symbols
}

impl<'a> Gatherer<'a> {
    fn instructions(&mut self) {
        let (module, sites) = (self.context.module, &self.context.sites);
        let mut started = None;
        for traced in &sites.traced {
            let site = traced.site.and_then(|it| self.site(it));
            let line = traced.site.map(|it| sites.all[it].blamed);
            if traced.starts_line {
                started = line;
            }
            // Code that only brings a warp together borrows a line, which it should not seem to run.
            let is_statement = traced.site.filter(|_| site.is_some()).is_some_and(|it| {
                let mut chain = std::iter::successors(Some(&sites.all[it]), |it| {
                    it.caller.map(|caller| &sites.all[caller])
                });
                chain.find(|it| it.source.is_some()).is_some_and(|it| {
                    let debug = module.debug_of(it.function);
                    debug.is_none_or(|debug| debug.is_statement(it.ptx_line) && started == line)
                })
            });
            let stack_bytes = traced.stack_bytes;
            self.symbols.instructions.push(Origin { site, is_statement, stack_bytes });
        }
    }

    /// The place in [`Symbols::sites`] of a site's frames, if it has any.
    fn site(&mut self, index: usize) -> Option<usize> {
        if let Some(&known) = self.sites.get(&index) {
            return known;
        }
        let site = self.context.sites.all[index];
        let caller = site.caller.and_then(|it| self.site(it));
        let place = site.source.map(|at| self.frames(caller, site.function, site.ptx_line, at));
        *self.sites.entry(index).or_insert(place.or(caller))
    }

    fn frames(
        &mut self,
        caller: Option<usize>,
        function: usize,
        ptx_line: u32,
        at: SourceLine,
    ) -> usize {
        let (entry, first_statement) = self.function(function);
        let inner = |scope: &Entry<'a>| {
            let covers = |it: &Entry| it.lines().is_some_and(|it| it.contains(&ptx_line.into()));
            scope.children().filter(|it| it.tag() == dw::DW_TAG_lexical_block).find(covers)
        };
        let scopes: Vec<_> = std::iter::successors(entry, inner).collect();
        let (line, in_prologue) = ((at.file, at.line), ptx_line < first_statement);
        let indices = scopes.iter().map(|it| it.index).collect();
        let key = Key { caller, function, line, scopes: indices, in_prologue };
        if let Some(&known) = self.different.get(&key) {
            return known;
        }

        let module = self.context.module;
        let (source, ptx) = &module.functions[function];
        let mut variables =
            if entry.is_none() && ptx.is_kernel { self.arguments(&ptx.name) } else { Vec::new() };
        for scope in scopes {
            let line = |it: &Entry| match it.tag() {
                dw::DW_TAG_variable => it.number(dw::DW_AT_decl_line).unwrap_or(0),
                _ => 0,
            };
            let mut declared: Vec<_> =
                scope.children().filter(|it| line(it) <= at.line.into()).collect();
            declared.sort_by_key(line);
            variables
                .extend(declared.iter().flat_map(|&it| self.variable(*source, Some(function), it)));
        }
        for it in variables.iter_mut().filter(|it| it.is_parameter && in_prologue) {
            it.location = Location::NotYetStored;
        }
        let (name, file) = (demangle(&ptx.name), module.files[at.file as usize].clone());
        let mut frames = vec![Frame { function: name, file, line: at.line, variables }];
        frames.extend(caller.into_iter().flat_map(|it| self.symbols.sites[it].clone()));
        self.symbols.sites.push(frames);
        *self.different.entry(key).or_insert(self.symbols.sites.len() - 1)
    }

    fn function(&mut self, index: usize) -> (Option<Entry<'a>>, u32) {
        let (module, trees) = (self.context.module, self.trees);
        *self.functions.entry(index).or_insert_with(|| {
            let (source, function) = &module.functions[index];
            let (Some(tree), Some(debug)) = (&trees[*source], module.debug_of(index)) else {
                return (None, 0);
            };
            let mut lines = function.instructions().map(|it| it.line);
            let first = lines.find(|&it| debug.is_statement(it)).unwrap_or(u32::MAX);
            let covers = |it: &Entry| it.lines().is_some_and(|it| it.contains(&first.into()));
            (tree.entries().filter(|it| it.tag() == dw::DW_TAG_subprogram).find(covers), first)
        })
    }

    /// A kernel's parameters as the launch gave them, by their numbers.
    fn arguments(&self, kernel: &str) -> Vec<Variable> {
        let (all, types) = (self.context.parameters, names::parameter_types(kernel));
        let argument = |(index, it): (usize, &tesla_isa::Parameter)| {
            let ty = types.get(index).cloned().flatten();
            let ty = ty.filter(|ty| types.len() == all.len() && ty.bytes() == it.bytes);
            Variable {
                name: format!("param_{index}"),
                ty: ty.unwrap_or(Type::Unknown(it.bytes)),
                location: Location::Memory(Space::Constant, it.offset),
                is_parameter: true,
            }
        };
        all.iter().enumerate().map(argument).collect()
    }

    fn variable(
        &mut self,
        source: usize,
        function: Option<usize>,
        entry: Entry<'a>,
    ) -> Option<Variable> {
        let is_parameter = match entry.tag() {
            dw::DW_TAG_formal_parameter => true,
            dw::DW_TAG_variable | dw::DW_TAG_template_value_parameter => false,
            _ => return None,
        };
        let name = entry.name().filter(|it| !it.starts_with("__"))?;
        let ty = self.describers[source].describe(entry.ty(), &mut self.symbols);
        let constant = entry.number(dw::DW_AT_const_value).map(Location::Constant);
        let location = self.location(source, function, entry).or(constant);
        Some(Variable {
            name,
            ty,
            location: location.unwrap_or(Location::OptimisedOut),
            is_parameter,
        })
    }

    fn location(&self, source: usize, function: Option<usize>, entry: Entry) -> Option<Location> {
        let steps = entry.steps(dw::DW_AT_location)?;
        let [Operation::Address { address }, rest @ ..] = &steps[..] else { return None };
        let name = self.context.module.debug[source].as_ref()?.name(*address)?;
        let step = |location, step: &Operation<_>| match (location, step) {
            (Location::Memory(space, at), &Operation::PlusConstant { value }) => {
                Some(Location::Memory(space, at.wrapping_add(value as u32)))
            }
            (Location::Stack(at), &Operation::PlusConstant { value }) => {
                Some(Location::Stack(at.wrapping_add(value as u32)))
            }
            (Location::Indirect(_), _) => None,
            (location, Operation::Deref { size: 8, space: false, .. }) => {
                Some(Location::Indirect(location.into()))
            }
            _ => None,
        };
        rest.iter().try_fold(self.named(source, function, name)?, step)
    }

    /// Where a variable of the PTX is.
    fn named(&self, source: usize, function: Option<usize>, mut name: &'a str) -> Option<Location> {
        let Context { module, variables, frames, .. } = self.context;
        if let Some(index) = function {
            let function = &module.functions[index].1;
            if let Some(own) = function.variables.iter().position(|it| it.name == name) {
                let offset = *variables.get(&(index, own))?;
                return Some(match frames.contains_key(&index) {
                    true => Location::Stack(offset),
                    false => Location::Memory(Space::Local, offset),
                });
            }
        }
        if module.symbol(source, name).is_none() {
            // What is declared within a function has a suffix.
            let is_it = |it: &&str| {
                it.split('#').next() == Some(name) && module.symbol(source, it).is_some()
            };
            name = module.shared.iter().map(|it| &*it.name).find(is_it)?;
        }
        self.place(module.symbol(source, name)?)
    }

    fn place(&self, symbol: Symbol) -> Option<Location> {
        let Context { module, options, plan, .. } = self.context;
        let (space, address) = match symbol {
            Symbol::Variable(it) => (module.variables()[it].space, options.addresses.get(it)?),
            Symbol::Shared(it) => (Space::Shared, plan.shared_addresses.get(&it)?),
            Symbol::Local(_) | Symbol::Function(_) => return None,
        };
        Some(Location::Memory(space, *address))
    }

    /// Adds the variables that a text's DWARF has outside any function.
    fn globals(&mut self, source: usize) {
        let (Some(tree), Some(debug)) = (&self.trees[source], &self.context.module.debug[source])
        else {
            return;
        };
        let is_users = |it: &Entry| {
            it.number(dw::DW_AT_decl_file).is_some_and(|it| debug.user_files.contains(&it))
        };
        for entry in tree.entries().filter(is_users) {
            if matches!(
                entry.tag(),
                dw::DW_TAG_enumeration_type | dw::DW_TAG_structure_type | dw::DW_TAG_typedef
            ) {
                self.describers[source].describe(Some(entry), &mut self.symbols);
            }
        }
        let mut scopes: Vec<_> = tree.entries().take(1).map(|it| (it, String::new())).collect();
        while let Some((scope, prefix)) = scopes.pop() {
            for entry in scope.children() {
                if entry.tag() == dw::DW_TAG_namespace {
                    let own = entry.name().map(|it| it + "::").unwrap_or_default();
                    scopes.push((entry, format!("{prefix}{own}")));
                } else if is_users(&entry)
                    && let Some(it) = self.variable(source, None, entry)
                {
                    self.symbols
                        .globals
                        .push(Variable { name: format!("{prefix}{}", it.name), ..it });
                }
            }
        }
    }

    /// Adds the variables of texts without DWARF, and `extern __shared__` arrays, of which it has nothing.
    fn undescribed_globals(&mut self, kernels_text: usize) {
        let module = self.context.module;
        let mut all = Vec::new();
        for (index, it) in module.variables().iter().enumerate() {
            if self.trees[it.source].is_none() {
                all.push((&it.name, Symbol::Variable(index), Type::Unknown(it.bytes)));
            }
        }
        for (index, it) in module.shared.iter().enumerate() {
            if it.linkage == Linkage::External {
                let array = self.element(&it.name).map(|it| Type::Array(it.into(), None));
                all.push((&it.name, Symbol::Shared(index), array.unwrap_or(Type::Unknown(0))));
            } else if self.trees[kernels_text].is_none() {
                all.push((&it.name, Symbol::Shared(index), Type::Unknown(it.bytes)));
            }
        }
        for (name, symbol, ty) in all {
            if let (Some(name), Some(location)) = (names::of_variable(name), self.place(symbol)) {
                self.symbols.globals.push(Variable { name, ty, location, is_parameter: false });
            }
        }
    }

    /// The type of the elements of an `extern __shared__` array.
    fn element(&mut self, array: &str) -> Option<Type> {
        let mut texts = self.context.module.debug.iter().enumerate();
        let (source, name) =
            texts.find_map(|(at, it)| Some((at, it.as_ref()?.shared_types.get(array)?)))?;
        Type::built_in(&name.split(' ').collect::<Vec<_>>()).or_else(|| {
            let is_it = |it: &Entry| {
                it.tag() == dw::DW_TAG_structure_type && it.name().as_ref() == Some(name)
            };
            let entry = self.trees[source].as_ref()?.entries().find(is_it)?;
            Some(self.describers[source].describe(Some(entry), &mut self.symbols))
        })
    }
}
