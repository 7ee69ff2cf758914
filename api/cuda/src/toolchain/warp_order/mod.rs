//! Keeps the order in which a warp accesses shared memory, through clang's optimiser.
//!
//! On a chip whose warps run in lock step, threads may pass values with no barrier:
//! `sum[t] += sum[t + 16]; sum[t] += sum[t + 8];`. LLVM reasons about one thread. It would keep the
//! first sum in a register, and copy or skip the places where a warp's paths merge. So its IR gets
//! *pins* before it is optimised: statements that make no code, which no access may cross, and which
//! may be neither copied nor merged. Accesses that a barrier divides need none.

pub(super) mod llvm;
mod pins;
mod pointers;

use std::collections::HashMap;

use llvm::{Function, Instruction, Module, Op};
use pins::{Effects, Pin};
use pointers::SharedPointers;

use tesla_compiler::TURN_PRAGMA;

/// The unoptimised IR, with its pins. `is_library` says that other files may call its functions.
pub fn keep(ir: &str, is_library: bool) -> String {
    let module = Module::parse(ir);
    let shared = SharedPointers::new(&module, is_library);
    let mut calls = HashMap::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        // A function tends to follow its callers.
        for function in module.functions.iter().rev() {
            let all = function.instructions().map(|it| effects(function, it, &shared, &calls));
            let all = all.collect::<Effects>() - Effects::BARRIER;
            changed |= calls.insert(function.name, all) != Some(all);
        }
    }

    let heights = heights(&module);
    let mut lines: Vec<String> = ir.lines().map(str::to_owned).collect();
    for function in &module.functions {
        // `__restrict__` speaks of one thread's pointers, and would let accesses cross a pin.
        for parameter in function.parameters.iter().filter(|it| shared.may_be(function, it)) {
            let plain = parameter.replace(" noalias ", " ");
            lines[function.line] = lines[function.line].replace(parameter, &plain);
        }
        // Another file's copy of an inline function may never see shared memory, and so lack pins.
        if !function.is_kernel && calls[function.name].intersects(Effects::SHARED) {
            lines[function.line] = lines[function.line].replacen(" linkonce_odr ", " internal ", 1);
        }
        for (line, pin) in pins::place(function, |it| effects(function, it, &shared, &calls)) {
            let text = match pin {
                Pin::Plain => String::new(),
                Pin::Turn { depth } => {
                    let level = u16::from_be_bytes([heights[function.name], !depth]);
                    format!(r".pragma \22{TURN_PRAGMA}{level}\22;")
                }
            };
            let call = format!(r#"call void asm sideeffect "{text}", "~{{memory}}"()"#);
            lines[line].insert_str(0, &format!("  {call} convergent nomerge nounwind\n"));
        }
    }
    lines.join("\n")
}

/// For each function, the length of the longest chain of calls that it starts.
fn heights<'a>(module: &Module<'a>) -> HashMap<&'a str, u8> {
    let callee = |it: &Instruction<'a>| if let Op::Call(name) = it.op { Some(name) } else { None };
    let callers = module.functions.iter().rev();
    let callers: Vec<_> =
        callers.map(|it| (it.name, Vec::from_iter(it.instructions().filter_map(callee)))).collect();
    let (mut heights, mut changed) = (HashMap::<_, u8>::new(), true);
    while std::mem::take(&mut changed) {
        for (name, callees) in &callers {
            let below = callees.iter().filter_map(|it| heights.get(it)).max();
            let height = below.map_or(0, |it| it.saturating_add(1));
            changed |= heights.insert(*name, height) != Some(height);
        }
    }
    heights
}

/// What an instruction does that other threads could notice. `calls` has that of each function.
fn effects(
    function: &Function,
    it: &Instruction,
    shared: &SharedPointers,
    calls: &HashMap<&str, Effects>,
) -> Effects {
    let when = |condition, effects| if condition { effects } else { Effects::empty() };
    let access = |pointer: &str, is_volatile: bool, kinds: Effects| {
        when(shared.may_be(function, pointer), kinds & Effects::SHARED)
            | when(is_volatile && !function.is_variable(pointer), kinds & Effects::VOLATILE)
    };
    let atomic = |pointer| Effects::ATOMIC | access(pointer, false, Effects::all());
    match (&it.op, &it.operands[..]) {
        (Op::Load { is_volatile }, [_, from, ..]) => access(from, *is_volatile, Effects::LOAD),
        (Op::Store { is_volatile }, [_, to, ..]) => access(to, *is_volatile, Effects::STORE),
        (Op::Atomic, [pointer, ..]) => atomic(pointer),
        (Op::Call(name), operands) if name.starts_with("@llvm.") => {
            let is = |kinds: &[&str]| kinds.iter().any(|it| name["@llvm.".len()..].starts_with(it));
            match operands {
                [to, from, .., flag] if is(&["memcpy", "memmove", "memset"]) => {
                    let is_volatile = flag.ends_with("true");
                    access(to, is_volatile, Effects::STORE)
                        | access(from, is_volatile, Effects::LOAD)
                }
                [pointer, ..] if is(&["nvvm.atomic"]) => atomic(pointer),
                _ if is(&["nvvm.barrier"]) => Effects::BARRIER,
                _ => when(
                    is(&[
                        "nvvm.bar.",
                        "nvvm.vote",
                        "nvvm.shfl",
                        "nvvm.match",
                        "nvvm.activemask",
                        "nvvm.membar",
                    ]),
                    Effects::MEET,
                ),
            }
        }
        (Op::Call(name), _) => calls.get(name).copied().unwrap_or_default(),
        (Op::Assembly(text), _) => {
            let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
            when(
                has(&["bar.", "barrier.", "vote.", "shfl.", "match.", "activemask"]),
                Effects::MEET,
            ) | when(has(&[".shared", ".volatile"]), Effects::LOAD | Effects::STORE)
        }
        (Op::Unknown, _) => Effects::all() - Effects::BARRIER,
        _ => Effects::empty(),
    }
}
