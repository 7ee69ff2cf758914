//! `-G`: keeps clang's optimiser away from the user's functions and variables.
//!
//! Each variable then lives in memory, where DWARF can name it. The functions of our headers and of
//! the system's are optimised as ever, and lose their lines, so that a debugger steps over them.

use std::collections::HashMap;
use std::fs;

use tesla_compiler::symbols::{Type, demangle};
use tesla_compiler::{SHARED_PRAGMA, is_library};

use super::CACHE_FOLDER;
use super::warp_order::llvm::{Function, Module, names};

const MEMCPY: &str = "@llvm.memcpy.p0.p0.i64";
/// Added to the number of a group of attributes, for its unoptimised twin.
const TWIN: u32 = 1_000_000;

/// The IR's metadata, by names such as `!12`.
struct Metadata<'a>(HashMap<&'a str, &'a str>);

impl<'a> Metadata<'a> {
    fn new(ir: &'a str) -> Self {
        Self(
            ir.lines()
                .filter(|it| it.starts_with('!'))
                .filter_map(|it| it.split_once(" = "))
                .collect(),
        )
    }

    /// The node that a text names after `key`.
    fn after(&self, text: &str, key: &str) -> Option<&'a str> {
        self.0.get(text.split_once(key)?.1.split([',', ' ', ')']).next()?).copied()
    }

    /// Whether the user has written the function that starts with this line.
    fn is_users(&self, head: &str) -> bool {
        let file = self.after(head, " !dbg ").and_then(|it| self.after(it, " file: "));
        file.and_then(users_path).is_some() && !head.contains(" available_externally ")
    }
}

/// The path in a `DIFile`, unless it is a library's.
fn users_path(node: &str) -> Option<&str> {
    let path = node.strip_prefix("!DIFile(filename: \"")?.split('"').next()?;
    (!is_library(node, Some(CACHE_FOLDER))).then_some(path)
}

/// The unoptimised IR, changed so that the user's part of it stays so.
pub fn keep_variables(ir: &str) -> String {
    let (module, metadata) = (Module::parse(ir), Metadata::new(ir));
    let mut lines: Vec<String> = ir.lines().map(without_imports).collect();
    for function in &module.functions {
        let length = lines[function.line..].iter().position(|it| it == "}").unwrap_or(1);
        let own = &mut lines[function.line..][..length];
        if metadata.is_users(&own[0]) {
            forbid_optimising(&mut own[0]);
            copy_structures(function, own);
        } else {
            own.iter_mut().for_each(forget_line);
        }
    }
    for (group, attributes) in
        ir.lines().filter_map(|it| it.strip_prefix("attributes #")?.split_once(" = {"))
    {
        let attributes = attributes
            .replace(" alwaysinline ", " ")
            .replace(" minsize ", " ")
            .replace(" optsize ", " ");
        let twin = group.parse().unwrap_or(0) + TWIN;
        lines.push(format!("attributes #{twin} = {{ noinline optnone{attributes}"));
    }
    if !ir.contains(&format!("declare void {MEMCPY}(")) {
        lines.push(format!("declare void {MEMCPY}(ptr, ptr, i64, i1)"));
    }
    lines.extend(mark_as_used(&module, ir));
    lines.join("\n")
}

/// Drops the thousand `using` declarations of the standard library, which would be most of the DWARF.
fn without_imports(line: &str) -> String {
    match line.split_once(", imports: !").filter(|it| it.0.contains("!DICompileUnit(")) {
        Some((before, after)) => before.to_owned() + after.trim_start_matches(char::is_numeric),
        None => line.to_owned(),
    }
}

fn forbid_optimising(head: &mut String) {
    if let Some((before, after)) = head.rsplit_once(" #")
        && let Some((group, rest)) = after.split_once(' ')
        && let Ok(group) = group.parse::<u32>()
    {
        *head = format!("{before} #{} {rest}", group + TWIN);
    }
}

/// Gives each structure that is passed by value a place among the local variables.
fn copy_structures(function: &Function, lines: &mut [String]) {
    let mut copies = String::new();
    for (index, parameter) in function.parameters.iter().enumerate() {
        let Some((ty, rest)) =
            parameter.split_once("byval(").and_then(|it| it.1.rsplit_once(") align "))
        else {
            continue;
        };
        let (Some(name), Some(align)) = (names(rest).last(), rest.split(' ').next()) else {
            continue;
        };
        let copy = format!("%copy.{index}");
        lines[1..].iter_mut().for_each(|line| *line = renamed(line, name, &copy));
        let bytes = format!("ptrtoint (ptr getelementptr ({ty}, ptr null, i32 1) to i64)");
        copies += &format!(
            "  {copy} = alloca {ty}, align {align}\n  call void {MEMCPY}(ptr align {align} {copy}, \
             ptr align {align} {name}, i64 {bytes}, i1 false)\n"
        );
    }
    if let Some(first) = lines.iter_mut().find(|it| it.starts_with(' ')) {
        first.insert_str(0, &copies);
    }
}

fn renamed(line: &str, old: &str, new: &str) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for name in names(line).filter(|&it| it == old) {
        let at = name.as_ptr().addr() - line.as_ptr().addr();
        text.extend([&line[done..at], new]);
        done = at + old.len();
    }
    text + &line[done..]
}

/// Code without lines takes that of the call, when it is inlined.
fn forget_line(line: &mut String) {
    if line.trim_start().starts_with("#dbg_") || line.contains("call void @llvm.dbg.") {
        line.clear();
    } else if let Some((before, after)) = line.rsplit_once(" !dbg !") {
        *line =
            before.trim_end_matches(',').to_owned() + after.trim_start_matches(char::is_numeric);
    }
}

/// Keeps LLVM from splitting, narrowing or dropping a variable that has DWARF.
fn mark_as_used(module: &Module, ir: &str) -> Option<String> {
    let entry = |line: &&str| {
        let (name, space) = (names(line).next()?, line.split_once(" addrspace(")?.1.get(..1)?);
        let is_private = line.contains(" = internal ") && line.contains(" !dbg ");
        is_private.then(|| format!("ptr addrspacecast (ptr addrspace({space}) {name} to ptr)"))
    };
    let all: Vec<_> = module.variables.iter().filter_map(entry).collect();
    // clang itself uses one of these.
    let list = ["@llvm.used", "@llvm.compiler.used"].into_iter().find(|it| !ir.contains(it))?;
    let (count, all) = (all.len(), all.join(", "));
    (count > 0).then(|| {
        format!("{list} = appending global [{count} x ptr] [{all}], section \"llvm.metadata\"")
    })
}

/// A [`SHARED_PRAGMA`] for each `extern __shared__` array whose type is certain.
pub fn shared_types(ir: &str) -> String {
    let pragma = |line: &str| {
        let (name, rest) = line.strip_prefix('@')?.split_once(" = external ")?;
        let element = rest.split_once("addrspace(3) global [0 x ")?.1.split_once("],")?.0;
        let ty = match element {
            "float" | "double" => element.to_owned(),
            "i8" | "i16" | "i32" | "i64" => declared_integer(ir, name, element)?.to_string(),
            _ => element.strip_prefix("%struct.")?.to_owned(),
        };
        Some(format!("\n.pragma \"{SHARED_PRAGMA}{name} {ty}\";\n"))
    };
    ir.lines().filter_map(pragma).collect()
}

/// LLVM's integers have no sign, so that is read from the array's declarations, if they agree.
fn declared_integer(ir: &str, name: &str, element: &str) -> Option<Type> {
    let name = demangle(name);
    let name = name.rsplit("::").next()?;
    let files = Metadata::new(ir).0.into_values().filter_map(users_path);
    let texts: Vec<_> = files.filter_map(|it| fs::read(it).ok()).collect();
    let mut types = Vec::new();
    for statement in texts.iter().flat_map(|it| it.split(|byte| b";{\n".contains(byte))) {
        let statement = String::from_utf8_lossy(statement);
        let mut words: Vec<_> = statement.split('[').next()?.split_whitespace().collect();
        if words.pop() == Some(name) && words.contains(&"__shared__") && words.contains(&"extern") {
            words.retain(|it| !matches!(*it, "extern" | "__shared__" | "volatile"));
            types.push(Type::built_in(&words)?);
        }
    }
    types.dedup();
    let [ty] = <[_; 1]>::try_from(types).ok()?;
    (matches!(ty, Type::Integer { .. }) && element == format!("i{}", 8 * ty.bytes())).then_some(ty)
}

/// Whether PTX does more with doubles than copy them, and widen floats for `printf`.
pub fn needs_doubles(ptx: &[u8]) -> bool {
    let is_harmless = |word: &str| {
        [".", "ld.", "st.", "mov.", "selp.", "cvt.f64.f32", "cvt.ftz.f64.f32"]
            .iter()
            .any(|it| word.starts_with(it))
    };
    String::from_utf8_lossy(ptx)
        .split_whitespace()
        .any(|it| it.contains(".f64") && !is_harmless(it))
}
