//! Reads as much of LLVM's IR, as clang prints it, as is needed to follow pointers and branches.

use std::collections::{BTreeSet, HashMap, HashSet};

/// The functions that the runtime supplies. They leave shared memory alone.
const SUPPLIED: [&str; 2] = ["@vprintf", "@__assertfail"];

pub struct Module<'a> {
    pub functions: Vec<Function<'a>>,
    /// The lines that define variables.
    pub variables: Vec<&'a str>,
}

#[derive(Default)]
pub struct Function<'a> {
    pub name: &'a str,
    /// The line of its head, from 0.
    pub line: usize,
    pub is_kernel: bool,
    /// Another file can call it.
    pub is_exported: bool,
    /// Each with its type and attributes.
    pub parameters: Vec<&'a str>,
    pub blocks: Vec<Block<'a>>,
    /// The results of its `alloca`s.
    variables: HashSet<&'a str>,
}

#[derive(Default)]
pub struct Block<'a> {
    /// The last one ends it.
    pub instructions: Vec<Instruction<'a>>,
    pub successors: Vec<usize>,
}

pub struct Instruction<'a> {
    pub line: usize,
    pub result: Option<&'a str>,
    pub op: Op<'a>,
    /// Each with its type; those of a call are its arguments.
    pub operands: Vec<&'a str>,
}

#[derive(PartialEq, Eq)]
pub enum Op<'a> {
    Load {
        is_volatile: bool,
    },
    Store {
        is_volatile: bool,
    },
    Atomic,
    /// Of an intrinsic, or of a function that this file or the runtime has.
    Call(&'a str),
    /// A call through a pointer, or to another file.
    Unknown,
    Assembly(&'a str),
    Other(&'a str),
}

/// Each character outside quotes, with its place and the number of brackets around it.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    let (mut is_quoted, mut depth) = (false, 0);
    text.char_indices().filter_map(move |(at, it)| {
        is_quoted ^= it == '"';
        let is = |marks: &str| i32::from(!is_quoted && marks.contains(it));
        depth += is("([{<") - is(")]}>");
        (!is_quoted).then_some((at, it, depth - is("([{<")))
    })
}

/// The items of a list, which ends with the text or at a closing bracket.
fn items(text: &str) -> Vec<&str> {
    let end = unquoted(text).find(|it| it.2 < 0).map_or(text.len(), |it| it.0);
    let commas = unquoted(&text[..end]).filter(|it| (it.1, it.2) == (',', 0)).map(|it| it.0);
    let mut start = 0;
    let item = |end| text[std::mem::replace(&mut start, end + 1)..end].trim();
    commas.chain([end]).map(item).filter(|it| !it.is_empty()).collect()
}

/// Each name, with its `%` or `@`, and the text after it.
fn names_and_rests(text: &str) -> impl Iterator<Item = (&str, &str)> {
    unquoted(text).filter(|it| "%@".contains(it.1)).map(|(at, ..)| {
        let length = match text[at + 1..].strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|it| it + 2),
            None => text[at + 1..].find(|it: char| !it.is_alphanumeric() && !"-$._".contains(it)),
        };
        text[at..].split_at(length.map_or(text.len() - at, |it| it + 1))
    })
}

/// The values, functions and types that a text names.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    names_and_rests(text).map(|it| it.0)
}

/// The function that a head or a call names, and its parameters or arguments.
fn signature(text: &str) -> Option<(&str, Vec<&str>)> {
    names_and_rests(text).find_map(|(name, rest)| Some((name, items(rest.strip_prefix('(')?))))
}

impl<'a> Module<'a> {
    pub fn parse(ir: &'a str) -> Self {
        let starting = |start| ir.lines().filter(move |it| it.starts_with(start));
        let defined: HashSet<_> =
            starting("define").filter_map(|it| Some(signature(it)?.0)).collect();
        let annotated = starting("!").filter(|it| it.contains(r#"!"kernel""#));
        let kernels: HashSet<_> = annotated.flat_map(names).collect();
        let (mut functions, mut lines) = (Vec::new(), ir.lines().enumerate());
        while let Some((line, head)) = lines.find(|it| it.1.starts_with("define")) {
            let (name, parameters) = signature(head).unwrap_or_default();
            let has = |words: &[&str]| head.split(' ').any(|it| words.contains(&it));
            let is_kernel = kernels.contains(name) || has(&["ptx_kernel"]);
            let is_exported = !is_kernel && !has(&["internal", "private", "linkonce_odr"]);
            let mut function =
                Function { name, line, is_kernel, is_exported, parameters, ..Function::default() };
            function.read_body(lines.by_ref().take_while(|it| it.1 != "}"), &defined);
            functions.push(function);
        }
        Self {
            functions,
            variables: starting("@").filter(|it| !it.starts_with("@llvm.")).collect(),
        }
    }
}

impl<'a> Function<'a> {
    fn read_body(
        &mut self,
        lines: impl Iterator<Item = (usize, &'a str)>,
        defined: &HashSet<&str>,
    ) {
        let (mut labels, mut jumps) = (HashMap::new(), Vec::new());
        for (line, text) in lines.filter(|it| !it.1.is_empty()) {
            let is_label = !text.starts_with(' ');
            if is_label || self.blocks.is_empty() {
                self.blocks.push(Block::default());
            }
            let block = self.blocks.len() - 1;
            if is_label {
                labels.insert(text.split(':').next().unwrap_or_default(), block);
                continue;
            }
            let targets = text.split("label ").skip(1).filter_map(|it| names(it).next());
            jumps.extend(targets.map(|it| (block, &it[1..])));
            // A `switch` has a line for each case, and one that closes them.
            if !text.starts_with("   ") && !text.starts_with("  ]") {
                let it = Instruction::parse(line, text.trim(), defined);
                self.variables.extend(it.result.filter(|_| it.op == Op::Other("alloca")));
                self.blocks[block].instructions.push(it);
            }
        }
        for (block, label) in jumps {
            self.blocks[block].successors.extend(labels.get(label));
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<'a>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Whether an operand is the address of a local variable itself.
    pub fn is_variable(&self, operand: &str) -> bool {
        names(operand).any(|it| self.variables.contains(it))
    }
}

impl<'a> Instruction<'a> {
    pub fn reads_any(&self, values: &BTreeSet<&str>) -> bool {
        self.operands.iter().flat_map(|it| names(it)).any(|it| values.contains(it))
    }

    fn parse(line: usize, text: &'a str, defined: &HashSet<&str>) -> Self {
        let assigned = names_and_rests(text).next().filter(|_| text.starts_with('%'));
        let text = assigned.map_or(text, |it| it.1.trim_start_matches(" = "));
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        let is_volatile = rest.split(' ').take(2).any(|it| it == "volatile");
        let (op, operands) = match (word, signature(rest)) {
            ("call" | "tail" | "musttail" | "notail", None) => {
                let (text, arguments) = rest.rsplit_once("\"(").unwrap_or((rest, ""));
                (Op::Assembly(text), items(arguments))
            }
            ("call" | "tail" | "musttail" | "notail", Some((name, arguments))) => {
                let is_known = name.starts_with("@llvm.") || SUPPLIED.contains(&name);
                (
                    if is_known || defined.contains(name) { Op::Call(name) } else { Op::Unknown },
                    arguments,
                )
            }
            ("load", _) => (Op::Load { is_volatile }, items(rest)),
            ("store", _) => (Op::Store { is_volatile }, items(rest)),
            ("atomicrmw" | "cmpxchg", _) => (Op::Atomic, items(rest)),
            _ => (Op::Other(word), items(rest)),
        };
        Self { line, result: assigned.map(|it| it.0), op, operands }
    }
}
