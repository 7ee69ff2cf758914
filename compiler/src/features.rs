//! Recognises the code that needs hardware which a chip lacks.

use std::fmt;

use tesla_isa::{Config, Modifiers, Op, Space, Width};

use super::error::Cause;
use super::ptx::{DEMOTE, Instruction};

/// Hardware that a configuration may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// `atom` and `red` on global memory.
    Atomics,
    /// The same on 64 bits.
    WideAtomics,
    /// The same on shared memory.
    SharedAtomics,
    /// `vote.any`, `vote.all` and `vote.uni`.
    Votes,
    /// `vote.ballot` and `activemask`.
    Ballots,
    /// Arithmetic on `.f64`.
    Doubles,
    /// `tex` and `txq`.
    Textures,
}

/// Each feature, with its field of [`Config`] and its name in a message.
const FEATURES: [(Feature, &str, &str); 7] = [
    (Feature::Atomics, "global_atomics", "atomics"),
    (Feature::WideAtomics, "wide_atomics", "64-bit atomics"),
    (Feature::SharedAtomics, "shared_atomics", "atomics on shared memory"),
    (Feature::Votes, "votes", "warp votes"),
    (Feature::Ballots, "ballot", "warp ballots or active mask"),
    (Feature::Doubles, "fp64", "double-precision arithmetic"),
    (Feature::Textures, "textures", "textures"),
];

impl Feature {
    /// The field of [`Config`] that turns it on.
    pub fn key(self) -> &'static str {
        FEATURES[self as usize].1
    }

    /// How to get a chip that has it.
    pub(super) fn remedy(self) -> String {
        match self {
            Self::Ballots => {
                format!("no Tesla had them, but `--set {}=true` adds them", self.key())
            }
            _ => format!("use `--gpu gt200` or `--set {}=true`", self.key()),
        }
    }

    /// What the chip lacks for one of its instructions.
    pub(super) fn lacked(config: &Config, it: &tesla_isa::Instruction) -> Option<Self> {
        let key = config.lacks(it)?;
        FEATURES.iter().find(|it| it.1 == key).map(|it| it.0)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FEATURES[*self as usize].2)
    }
}

/// What a refusal calls the one kind of atomic that nothing can stand in for.
pub const WIDE_SHARED_ATOMICS: &str = "64-bit atomics on shared memory";

/// Why the chip cannot run the instruction, if it cannot. Without a chip: why no Tesla can.
pub fn refusal(it: &Instruction, config: Option<&Config>) -> Option<Cause> {
    let instruction = || it.opcode.clone();
    if let Some(feature) = after_tesla(it) {
        return Some(Cause::AfterTesla { feature, instruction: instruction() });
    }
    let machine = tesla_isa::Instruction::new;
    let own = match it.name() {
        "atom" | "red" => {
            let space = if is_shared(it) { Space::Shared } else { Space::Global };
            let width = if is_wide(it) { Width::Double } else { Width::Word };
            let modifiers = Modifiers { space, width, ..Modifiers::default() };
            tesla_isa::Instruction { modifiers, ..machine(Op::Atom) }
        }
        "vote" if !it.has("ballot") => machine(Op::Vany),
        "vote" | "activemask" => machine(Op::Ballot),
        "tex" | "txq" => machine(Op::Tex),
        _ => machine(Op::Nop),
    };
    // Copying a double is no arithmetic.
    let copies = matches!(it.name(), "ld" | "ldu" | "st" | "mov" | "selp");
    let doubles =
        (it.has("f64") && !copies && !converts_on_any_chip(it)).then(|| machine(Op::Dfma));
    let feature = [own].iter().chain(&doubles).find_map(|it| Feature::lacked(config?, it))?;
    Some(Cause::Missing { feature, instruction: instruction() })
}

/// Whether it makes a double of a float, as `printf` does, or a float of a double for
/// `map_f64_to_f32`.
pub fn converts_on_any_chip(it: &Instruction) -> bool {
    it.name() == "cvt" && (it.opcode.ends_with(".f64.f32") || it.has(DEMOTE))
}

fn is_shared(it: &Instruction) -> bool {
    it.suffixes().any(|suffix| suffix.starts_with("shared"))
}

fn is_wide(it: &Instruction) -> bool {
    it.types().any(|ty| ty.bits == 64)
}

fn after_tesla(it: &Instruction) -> Option<&'static str> {
    let any = |suffixes: &[&str]| suffixes.iter().any(|suffix| it.has(suffix));
    Some(match it.name() {
        "shfl" => "warp shuffles",
        "match" | "redux" | "elect" => "warp matches and reductions",
        "atom" | "red" if is_shared(it) && is_wide(it) => WIDE_SHARED_ATOMICS,
        "bar" | "barrier" if any(&["red", "arrive", "cluster"]) => "counting or split barriers",
        "mbarrier" | "cp" => "asynchronous copies and barriers",
        "wmma" | "mma" | "wgmma" | "ldmatrix" | "stmatrix" | "movmatrix" => "tensor cores",
        "suld" | "sust" | "sured" | "suq" => "surfaces",
        "tld4" => "texture gathers",
        "tex" if any(&["a1d", "a2d", "cube", "acube", "2dms", "a2dms"]) => {
            "layered or cube textures"
        }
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
