//! Instructions as the value of a cell.

use tesla_export::netlist::leaves;
use tesla_hw::reflect::{Shape, Wire};
use tesla_hw::sm::front::Decoder;
use tesla_hw::sm::types::Decoded;
use tesla_hw::vocabulary::{Modifiers, Op};
use tesla_isa::{Config, Instruction, assemble};
use tesla_sim::engine::{Bench, EngineKind};

use super::value::{Value, scatter};

/// What `source`, which has `;` between instructions, gives a signal: a decoded instruction, the
/// operation and modifiers of a struct that has those, or else the instructions' words.
pub(super) fn value(shape: &Shape, source: &str) -> Result<Value, String> {
    // A kernel has to end, but a fragment of one need not.
    let kernel = assemble("", &format!("{}\nexit", source.replace(';', "\n")));
    let mut code = kernel.map_err(|error| error.message)?.code;
    code.pop();
    let parts = shape.parts();
    let takes_operation = parts.iter().any(|part| part.2 == Op::shape());
    match code[..] {
        [word] if *shape == Decoded::shape() => Ok(scatter(shape, &decode(word).to_words())),
        [word] if takes_operation => {
            let op = Op::from(Instruction::decode(word).map_err(|error| error.to_string())?.op);
            let field = |shape: &Shape| match shape {
                _ if *shape == Op::shape() => scatter(shape, &op.to_words()),
                _ if *shape == Modifiers::shape() => {
                    scatter(shape, &Modifiers::of(word).to_words())
                }
                _ => vec![None; leaves(shape).len()],
            };
            Ok(parts.iter().flat_map(|part| field(&part.2)).collect())
        }
        _ if takes_operation => Err("expected one instruction".into()),
        _ if 64 * code.len() <= shape.width() => Ok(scatter(shape, &code)),
        _ => {
            Err(format!("the code takes {} bits, and there are {}", 64 * code.len(), shape.width()))
        }
    }
}

/// The hardware's own decoder says what the scheduler would get.
fn decode(word: u64) -> Decoded {
    let mut bench = Bench::on(EngineKind::RustHdl, Decoder::new(&Config::mini()));
    bench.poke_u64("registers", 127);
    bench.poke("word.valid", true);
    bench.poke_u64("word.data", word);
    bench.step();
    bench.peek("decoded")
}
