//! What a mangled name tells, which is all that is known without DWARF.

use cpp_demangle::{DemangleOptions, Symbol};

use super::Type;

fn demangled(name: &str, options: DemangleOptions) -> Option<String> {
    let symbol = Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?;
    symbol.demangle_with_options(&options.no_return_type()).ok()
}

/// A C++ name as it was written, with its template arguments but without its parameters.
pub fn demangle(name: &str) -> String {
    demangled(name, DemangleOptions::new().no_params()).unwrap_or_else(|| name.to_owned())
}

/// The source's name for a variable of the PTX, unless a compiler or a library has made it.
pub fn of_variable(name: &str) -> Option<String> {
    let name = demangle(name.split('#').next()?);
    // A function's own variable is named after the function's parameters too.
    let name = match (name.find('('), name.rfind(")::")) {
        (Some(open @ 1..), Some(close)) => format!("{}{}", name.get(..open)?, &name[close + 1..]),
        _ => name.replace("(anonymous namespace)::", ""),
    };
    let is_built_in = matches!(&*name, "threadIdx" | "blockIdx" | "blockDim" | "gridDim");
    let is_made =
        name.starts_with("__") || name.starts_with("_Z") || name.contains(['$', '%', '{']);
    (!is_built_in && !is_made).then_some(name)
}

/// The type of each of a function's parameters that is built in, or is a pointer.
pub fn parameter_types(function: &str) -> Vec<Option<Type>> {
    let signature = demangled(function, DemangleOptions::new()).unwrap_or_default();
    let list = signature.strip_prefix(&demangle(function)).and_then(|it| it.strip_prefix('('));
    let Some(list) = list.and_then(|it| it.strip_suffix(')')) else { return Vec::new() };
    let mut depth = 0;
    let divides = |it| {
        depth += i32::from(matches!(it, '(' | '<')) - i32::from(matches!(it, ')' | '>'));
        it == ',' && depth == 0
    };
    list.split(divides).map(spelled).collect()
}

fn spelled(text: &str) -> Option<Type> {
    let (base, stars) = text.split_at(text.find('*').unwrap_or(text.len()));
    if text.contains(['(', '<', '&']) {
        return None;
    }
    let words = base.split_whitespace().filter(|it| !matches!(*it, "const" | "volatile"));
    let base = Type::built_in(&words.collect::<Vec<_>>());
    let base = base.or((!stars.is_empty()).then_some(Type::Void))?;
    Some(stars.matches('*').fold(base, |ty, _| ty.pointer()))
}
