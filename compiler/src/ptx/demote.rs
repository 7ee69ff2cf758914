//! `.target map_f64_to_f32`: arithmetic on doubles is done on floats.
//!
//! A register that is used as a double gets a twin with the nearest float. Arithmetic works on the
//! twins, and memory and calls get doubles, so the host's doubles mean what they say. Whatever
//! writes one of the two also writes the other, and the optimiser drops what nothing reads.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Function, Instruction, Kind, Operand, Statement, Type};

/// The suffix of a `cvt` from double to float that any chip can do.
pub const DEMOTE: &str = "map_f64_to_f32";

const DOUBLE: Type = Type { kind: Kind::Float, bits: 64 };

pub fn demote_doubles(function: &mut Function) {
    let doubles = function.instructions().flat_map(|it| &it.operands[demoted_operands(it)]);
    let doubles: Vec<_> = doubles.flat_map(registers).collect();
    let mut twins = BTreeMap::new();
    for index in doubles {
        if function.registers[index].bits == 64 {
            twins
                .entry(index)
                .or_insert_with(|| function.add_register(Type { bits: 32, ..DOUBLE }));
        }
    }
    let twin = |operand: &Operand| match operand {
        Operand::Register(index) => twins.get(index).map(|&it| Operand::Register(it)),
        _ => None,
    };
    let narrowings = |written: &[Operand], line, source| {
        let written = written.iter().flat_map(registers).map(Operand::Register);
        let pairs = written.filter_map(|it| Some(vec![twin(&it)?, it]));
        let opcode = format!("cvt.{DEMOTE}.f32.f64");
        let convert =
            |operands| Instruction { guard: None, opcode: opcode.clone(), operands, line, source };
        pairs.map(convert).map(Statement::Instruction).collect::<Vec<_>>()
    };

    let mut body = narrowings(&function.parameters, function.line, None);
    for statement in std::mem::take(&mut function.body) {
        let Statement::Instruction(it) = statement else {
            body.push(statement);
            continue;
        };
        let demoted = demoted_operands(&it);
        let (written, line, source) = (it.operands.first().cloned(), it.line, it.source);
        if !demoted.is_empty() {
            let mut single =
                Instruction { opcode: it.opcode.replace(".f64", ".f32"), ..it.clone() };
            for operand in &mut single.operands[demoted.clone()] {
                *operand = twin(operand).unwrap_or(operand.clone());
            }
            body.push(Statement::Instruction(single));
        }
        if demoted.is_empty() || matches!(it.name(), "mov" | "selp" | "slct") && writes_double(&it)
        {
            // A copy keeps all of a double's bits.
            body.push(Statement::Instruction(it));
        } else if demoted.start == 0
            && let Some(single) = twin(&it.operands[0])
        {
            let operands = vec![it.operands[0].clone(), single];
            let opcode = "cvt.f64.f32".to_owned();
            body.push(Statement::Instruction(Instruction { opcode, operands, ..it }));
        }
        if !demoted.contains(&0) {
            body.extend(narrowings(written.as_slice(), line, source));
        }
    }
    function.body = body;
}

fn writes_double(it: &Instruction) -> bool {
    it.types().next() == Some(DOUBLE)
}

/// The operands that become floats, where they have 64 bits.
fn demoted_operands(it: &Instruction) -> Range<usize> {
    let has_vectors = it.operands.iter().any(|it| matches!(it, Operand::Vector(_)));
    let is_access = matches!(it.name(), "ld" | "ldu" | "st" | "atom" | "red");
    match it.operands.len() {
        count if count == 0 || !it.has("f64") || has_vectors || is_access => 0..0,
        count if it.name() == "cvt" => {
            let reads_double = it.types().last() == Some(DOUBLE);
            usize::from(!writes_double(it))..if reads_double { count } else { 1 }
        }
        count => 0..count,
    }
}

fn registers(operand: &Operand) -> Vec<usize> {
    match operand {
        Operand::Register(index) => vec![*index],
        Operand::Vector(items) | Operand::List(items) => items.iter().flat_map(registers).collect(),
        _ => Vec::new(),
    }
}
