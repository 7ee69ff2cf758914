//! What the user's Verilog needs beyond ours: a check of its ports, and messages that name its files.

use std::collections::BTreeMap;

use tesla_export::netlist::Netlist;
use tesla_export::verilog::{FAILURE, File, Substitution, UserVerilog};

use super::cache::Cache;
use super::cpp_name;
use super::toolchain::{Sources, Toolchain, USER_FOLDER};
use crate::{EngineError, Finding};

/// The faults of one module's ports that a message lists.
const MOST_FAULTS: usize = 10;

/// Fails if the user's modules in a design do not compile, or if one that must fit ours has other ports.
pub fn check_user_verilog(user: &UserVerilog, netlist: &Netlist) -> Result<(), EngineError> {
    let (toolchain, cache) = (Toolchain::find(1)?, Cache::open()?);
    let design = user.substitute(netlist, false);
    for &id in &design.outermost {
        let (module, name) = (&netlist[id], design.verilog.module_name(id));
        let header = toolchain.header(&cache, &sources(&design, name));
        let header = header.map_err(|error| blame(Some(user), error))?;
        let mut ports: BTreeMap<_, _> = header.lines().filter_map(declared_port).collect();
        let inputs =
            design.verilog.input_pins(id).iter().zip(&module.inputs).map(|it| (it, "input"));
        let outputs =
            design.verilog.output_pins(id).iter().zip(&module.outputs).map(|it| (it, "output"));
        let mut faults = vec![];
        for ((pin, &node), direction) in inputs.chain(outputs) {
            let width = module[node].width;
            faults.extend(match ports.remove(&*cpp_name(pin)) {
                None => Some(format!("it lacks the {direction} `{pin}`, of width {width}")),
                Some((found, _)) if found != direction => {
                    Some(format!("`{pin}` is an {found}, not an {direction}"))
                }
                Some((_, found)) if found != width => {
                    Some(format!("`{pin}` has width {found}, not {width}"))
                }
                Some(_) => None,
            });
        }
        let unknown = ports.iter().filter(|it| it.1.0 != "output");
        faults.extend(
            unknown.map(|(pin, (kind, _))| format!("nothing would drive its {kind} `{pin}`")),
        );
        if let (Some(file), 1..) = (user.file_of(name), faults.len()) {
            if faults.len() > MOST_FAULTS {
                let more = format!("and {} more", faults.len() - MOST_FAULTS);
                faults.splice(MOST_FAULTS.., [more]);
            }
            let (file, faults) = (file.display(), faults.join("\n  "));
            let message =
                format!("{file}: `{name}` must have the ports of the export:\n  {faults}");
            return Err(EngineError::UserVerilog(message));
        }
    }
    Ok(())
}

/// The name, direction and width in a line such as `VL_IN8(&clock,0,0);`.
fn declared_port(line: &str) -> Option<(&str, (&'static str, usize))> {
    let (kind, arguments) = line.trim().strip_prefix("VL_")?.split_once("(&")?;
    let kinds = [("INOUT", "inout"), ("IN", "input"), ("OUT", "output")];
    let (_, direction) = kinds.into_iter().find(|it| kind.starts_with(it.0))?;
    let mut arguments = arguments.split([',', ')']);
    let name = arguments.next()?;
    let mut bound = || arguments.next()?.parse::<isize>().ok();
    Some((name, (direction, bound()?.abs_diff(bound()?) + 1)))
}

/// A design's files, with one of its modules as the top.
pub(super) fn sources(design: &Substitution, top: &str) -> Sources {
    let theirs = |file: &File| (format!("{USER_FOLDER}{}", file.name), file.text.clone());
    let ours = design.ours.iter().map(|file| (file.name.clone(), file.text.clone()));
    Sources {
        top: top.into(),
        files: ours.chain(design.theirs.iter().map(theirs)).collect(),
        headers: design.headers.iter().map(theirs).collect(),
        has_user_verilog: true,
        ..Sources::default()
    }
}

/// An error of the build, with the user's files under their own names.
pub(super) fn blame(user: Option<&UserVerilog>, error: EngineError) -> EngineError {
    match (user, error) {
        (Some(user), EngineError::Verilator(text)) if text.contains(USER_FOLDER) => {
            EngineError::UserVerilog(unhide(user, &diagnostics(&text)))
        }
        (_, error) => error,
    }
}

/// Verilator's errors, each starting with its file and line.
fn diagnostics(failure: &str) -> String {
    let Some(first) = failure.find("%Error") else { return failure.into() };
    let lines = failure[first..].lines().filter(|line| !line.starts_with("%Error: Exiting due to"));
    let plain = lines.map(|line| match line.split_once(": ") {
        Some((kind, rest)) if kind.starts_with("%Error") => rest,
        _ => line,
    });
    Vec::from_iter(plain).join("\n")
}

/// The user's own words in a line such as `%Error: a.v:7: Assertion failed in TOP.a: too full`. An
/// `assert` without a message has none.
fn message(cause: &str) -> &str {
    let message = match cause.split_once("Assertion failed in ") {
        Some((_, rest)) => rest.split_once(": ").map_or("", |(_scope, message)| message),
        None => cause.rsplit(": ").next().unwrap_or_default(),
    };
    if message == "'assert' failed." { "" } else { message }
}

fn unhide(user: &UserVerilog, text: &str) -> String {
    text.replace(USER_FOLDER, &user.folder().join("").to_string_lossy())
}

/// The failure that a printed line tells of: a stop, whose `cause` may have come before it, or an
/// assertion in our style that is not where we put it.
pub(super) fn finding(user: &UserVerilog, line: &str, cause: Option<&str>) -> Option<Finding> {
    let (name, instance, file, number) = if let Some(place) = line.strip_prefix("STOPPED ") {
        let (number, file) = place.split_once(' ')?;
        let name = cause.map_or("it does not stop", message);
        (name, "", unhide(user, file), number)
    } else {
        let (scope, message) = line.strip_prefix(FAILURE)?.split_once(": ")?;
        let (name, place) = message.strip_suffix(')')?.rsplit_once(" (")?;
        let (file, number) = place.rsplit_once(':')?;
        (name, scope.splitn(3, '.').nth(2).unwrap_or_default(), file.to_owned(), number)
    };
    Some(Finding {
        name: name.into(),
        instance: instance.into(),
        domain: "",
        age: 0,
        file,
        line: number.parse().ok()?,
    })
}
