//! A whole kernel, in assembly.

use std::collections::{HashMap, HashSet};

use super::directive::next_offset;
use super::display::{number, text};
use super::token::is_name;
use super::value::is_reserved;
use crate::flow::falls_through;
use crate::{
    Combine, Condition, Instruction, Kernel, Modifier, NO_JOIN, Operand, PARAMETER_BYTES, Slot,
    SourceLine,
};

/// Writes the kernel as assembly, from which [`crate::assemble`] makes the same kernel again.
/// A word that the assembler would refuse as an instruction appears as `.word`.
pub fn disassemble(kernel: &Kernel) -> String {
    let mut lines = vec!["// Disassembled by tesla-rtl".to_owned()];
    let names = header(kernel, &mut lines);
    let code: Vec<_> = (0..kernel.code.len()).map(|pc| writable(kernel, pc)).collect();
    let labels: HashSet<_> = code.iter().flatten().flat_map(labels_of).collect();
    let mut location = SourceLine::default();
    for (pc, (instruction, &word)) in code.iter().zip(&kernel.code).enumerate() {
        if labels.contains(&(pc as u32)) {
            lines.push(format!("L{pc}:"));
        }
        let (statement, note) = match instruction {
            Some(it) => (text(it, &|address| names.get(&address).cloned()), literal(kernel, it)),
            None => {
                let meaning = Instruction::decode(word).map(|it| it.to_string());
                (format!(".word {word:#018x}"), Some(meaning.unwrap_or_else(|e| e.to_string())))
            }
        };
        if let Some(&here) = kernel.lines.get(pc).filter(|&&here| here != location) {
            lines.push(format!(".loc {}, {}", here.file, here.line));
            location = here;
        }
        let note = note.map_or(String::new(), |note| format!("  {note}"));
        lines.push(format!("    {statement:<39} // {pc:4}  {word:016x}{note}"));
    }
    lines.join("\n") + "\n"
}

/// Writes the directives, and returns the names that they give to words of constant memory.
fn header(kernel: &Kernel, lines: &mut Vec<String>) -> HashMap<u32, String> {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let name = &kernel.name;
    lines.push(format!(".kernel {}", if is_name(name) { name.clone() } else { quoted(name) }));
    lines.push(format!(".registers {}", kernel.registers));
    for (space, bytes) in [("shared", kernel.shared_bytes), ("local", kernel.local_bytes)] {
        lines.extend((bytes > 0).then(|| format!(".{space} {bytes}")));
    }
    let (mut names, mut taken) = (HashMap::new(), HashSet::new());
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let (name, offset, bytes) = (&parameter.name, parameter.offset, parameter.bytes);
        let usable = is_name(name) && !is_reserved(name) && taken.insert(name);
        let place = match offset == next_offset(&kernel.parameters[..index], bytes) {
            true if bytes == 4 => String::new(),
            true => format!(", {bytes}"),
            false => format!(", {bytes}, {offset}"),
        };
        lines.push(format!(".param {}{place}", if usable { name.clone() } else { quoted(name) }));
        for byte in (0..bytes).step_by(4).filter(|_| usable) {
            let word = if byte == 0 { name.clone() } else { format!("{name}[{byte}]") };
            names.insert(offset + byte, word);
        }
    }
    for words in kernel.literals.chunks(8) {
        let words: Vec<_> = words.iter().map(|word| format!("{word:#010x}")).collect();
        lines.push(format!(".literal {}", words.join(", ")));
    }
    lines.extend(kernel.files.iter().map(|file| format!(".file {}", quoted(file))));
    lines.extend(kernel.lines.is_empty().then(|| ".nolines".into()));
    lines.push(String::new());
    names
}

/// The instruction at `pc`, if the assembler would accept it there.
fn writable(kernel: &Kernel, pc: usize) -> Option<Instruction> {
    let it = Instruction::decode(kernel.code[pc]).ok()?;
    let ignores_ps = it.op.row().modifiers.contains(&Modifier::Combine)
        && it.modifiers.combine == Combine::Alone
        && it.ps != Condition::ALWAYS;
    let refused = ignores_ps
        || it.registers() > kernel.registers
        || labels_of(&it).any(|label| label as usize >= kernel.code.len())
        || pc + 1 == kernel.code.len() && falls_through(&it);
    (!refused).then_some(it)
}

fn labels_of(it: &Instruction) -> impl Iterator<Item = u32> + use<> {
    let target = it.op.has(Slot::Target).then_some(it.target);
    target.into_iter().chain((it.join != NO_JOIN).then_some(it.join))
}

/// The value of the literal that the instruction reads.
fn literal(kernel: &Kernel, it: &Instruction) -> Option<String> {
    let Operand::Constant(address) = it.b else { return None };
    let bits = kernel.literals.get(address.checked_sub(PARAMETER_BYTES)? as usize / 4)?;
    Some(number(*bits, it.op.row().immediate))
}
