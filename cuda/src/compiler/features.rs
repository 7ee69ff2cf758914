//! Recognises the PTX that needs hardware which G80 lacks.

use super::error::{Cause, Feature};
use super::ptx::Instruction;

/// Why the chip cannot run the instruction, if it cannot.
pub fn refusal(it: &Instruction) -> Option<Cause> {
    let instruction = it.opcode.clone();
    if let Some(feature) = after_tesla(it) {
        return Some(Cause::AfterTesla { feature, instruction });
    }
    let feature = match it.name() {
        "atom" | "red" => Feature::Atomics,
        "vote" => Feature::Votes,
        "tex" | "txq" => Feature::Textures,
        // Copying a double is no arithmetic, and `printf` widens every float that it is given.
        "ld" | "ldu" | "st" | "mov" | "selp" => return None,
        "cvt" if it.opcode.ends_with(".f64.f32") => return None,
        _ if it.has("f64") => Feature::Doubles,
        _ => return None,
    };
    Some(Cause::Missing { feature, instruction })
}

fn after_tesla(it: &Instruction) -> Option<&'static str> {
    let any = |suffixes: &[&str]| suffixes.iter().any(|suffix| it.has(suffix));
    Some(match it.name() {
        "shfl" => "warp shuffles",
        "vote" if it.has("ballot") => "warp ballots",
        "activemask" => "a readable active mask",
        "match" | "redux" | "elect" => "warp matches and reductions",
        "atom" | "red" if it.has("add") && any(&["f32", "f64"]) => "floating-point atomic addition",
        "bar" | "barrier" if any(&["red", "arrive", "cluster"]) => "counting or split barriers",
        "mbarrier" | "cp" => "asynchronous copies and barriers",
        "wmma" | "mma" | "wgmma" | "ldmatrix" | "stmatrix" | "movmatrix" => "tensor cores",
        "suld" | "sust" | "sured" | "suq" => "surfaces",
        "tld4" => "texture gathers",
        "dp2a" | "dp4a" => "dot-product instructions",
        "tanh" => "a hyperbolic tangent instruction",
        "nanosleep" => "a sleep instruction",
        "alloca" | "stacksave" | "stackrestore" => "stack frames of variable size",
        name if is_video(name) => "video instructions",
        _ if any(&["bf16", "bf16x2", "tf32", "f16x2"]) => "half-precision arithmetic",
        name if name != "cvt" && it.has("f16") => "half-precision arithmetic",
        _ => return None,
    })
}

fn is_video(name: &str) -> bool {
    let stem = name.trim_end_matches(['2', '4']);
    ["vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vmad", "vset", "vavrg"]
        .contains(&stem)
}
