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
    /// `atom` and `red` on 64 bits of shared memory.
    WideSharedAtomics,
    /// Barriers that count, or that wait for part of a block.
    NamedBarriers,
    /// `suld`, `sust` and `suq`.
    Surfaces,
    /// `tex.a1d` and `tex.a2d`.
    LayeredTextures,
    /// `malloc` and `free`, which the runtime supplies.
    Heap,
    /// `shfl`.
    Shuffles,
    /// `match`.
    Matches,
    /// Arithmetic on `.f16` and `.f16x2`.
    Halves,
    /// `dp4a` and `dp2a`.
    DotProducts,
    /// `mma`.
    TensorCores,
    /// `ldmatrix`.
    MatrixLoads,
    /// `trace`.
    Rays,
}

/// What stands for a field where a feature is software, and so has none.
const CAPABILITY: &str = "compute_capability";

/// Each feature, with its field of [`Config`], the first preset that has it, and its name in a message.
const FEATURES: [(Feature, &str, &str, &str); 19] = [
    (Feature::Atomics, "global_atomics", "gt200", "atomics"),
    (Feature::WideAtomics, "wide_atomics", "gt200", "64-bit atomics"),
    (Feature::SharedAtomics, "shared_atomics", "gt200", "atomics on shared memory"),
    (Feature::Votes, "votes", "gt200", "warp votes"),
    (Feature::Ballots, "ballot", "gf100", "warp ballots or active mask"),
    (Feature::Doubles, "fp64", "gt200", "double-precision arithmetic"),
    (Feature::Textures, "textures", "gt200", "textures"),
    (Feature::WideSharedAtomics, "wide_shared_atomics", "gf100", "64-bit atomics on shared memory"),
    (Feature::NamedBarriers, "named_barriers", "gf100", "named or counting barriers"),
    (Feature::Surfaces, CAPABILITY, "gf100", "surfaces"),
    (Feature::LayeredTextures, CAPABILITY, "gf100", "layered textures"),
    (Feature::Heap, CAPABILITY, "gf100", "heap for kernels"),
    (Feature::Shuffles, "shuffles", "tu102", "warp shuffles"),
    (Feature::Matches, "warp_match", "tu102", "warp matches"),
    (Feature::Halves, "halves", "tu102", "half-precision arithmetic"),
    (Feature::DotProducts, "dot_products", "tu102", "dot-product instructions"),
    (Feature::TensorCores, "tensor_cores", "tu102", "tensor cores"),
    (Feature::MatrixLoads, "matrix_loads", "tu102", "loads of matrices"),
    (Feature::Rays, "rt_core", "tu102", "RT cores"),
];

impl Feature {
    /// The key of `--set` that turns it on.
    pub fn key(self) -> &'static str {
        FEATURES[self as usize].1
    }

    /// Whether a chip is given the features that are software: surfaces, layers and the heap.
    pub fn has_software(config: &Config) -> bool {
        config.capability() >= 20
    }

    /// How to get a chip that has it.
    pub(super) fn remedy(self) -> String {
        let (_, key, preset, _) = FEATURES[self as usize];
        let value = if key == CAPABILITY { "2.0" } else { "true" };
        format!("use `--gpu {preset}` or `--set {key}={value}`")
    }

    /// What the chip lacks for one of its instructions.
    pub(super) fn lacked(config: &Config, it: &tesla_isa::Instruction) -> Option<Self> {
        let key = config.lacks(it)?;
        FEATURES.iter().find(|it| it.1 == key).map(|it| it.0)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FEATURES[*self as usize].3)
    }
}

/// Why the chip cannot run the instruction, if it cannot. Without a chip: why none can.
pub fn refusal(it: &Instruction, config: Option<&Config>) -> Option<Cause> {
    let instruction = || it.opcode.clone();
    if let Some(feature) = after_turing(it) {
        return Some(Cause::AfterTuring { feature, instruction: instruction() });
    }
    if let Some(feature) = left_out(it) {
        return Some(Cause::Unsupported { feature, instruction: instruction() });
    }
    let (config, machine) = (config?, tesla_isa::Instruction::new);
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
        "bar" | "barrier" if it.operands.len() > 1 => machine(Op::BarSync),
        "shfl" => machine(Op::Shfl),
        "match" => machine(Op::Match),
        "dp4a" | "dp2a" => machine(Op::Dp4a),
        "mma" => machine(Op::Hmma),
        "ldmatrix" => machine(Op::Ldm),
        "trace" => machine(Op::Trace),
        _ if is_half_arithmetic(it) => machine(Op::Hfma2),
        _ => machine(Op::Nop),
    };
    let software = match it.name() {
        "suld" | "sust" | "suq" => Some(Feature::Surfaces),
        "tex" if it.has("a1d") || it.has("a2d") => Some(Feature::LayeredTextures),
        _ => None,
    };
    // Copying a double is no arithmetic.
    let copies = matches!(it.name(), "ld" | "ldu" | "st" | "mov" | "selp");
    let doubles =
        (it.has("f64") && !copies && !converts_on_any_chip(it)).then(|| machine(Op::Dfma));
    let hardware = [own].iter().chain(&doubles).find_map(|it| Feature::lacked(config, it));
    let feature = software.filter(|_| !Feature::has_software(config)).or(hardware)?;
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

/// Whether it computes with halves. Any chip can convert them.
fn is_half_arithmetic(it: &Instruction) -> bool {
    it.name() != "cvt" && (it.has("f16") || it.has("f16x2"))
}

fn after_turing(it: &Instruction) -> Option<&'static str> {
    let any = |suffixes: &[&str]| suffixes.iter().any(|suffix| it.has(suffix));
    Some(match it.name() {
        "redux" | "elect" => "instructions for a warp's reductions",
        "bar" | "barrier" if it.has("cluster") => "clusters of blocks",
        "mbarrier" | "cp" => "asynchronous copies and barriers",
        "wgmma" | "stmatrix" => "this tensor instruction",
        "mma" if any(&["m16n8k4", "m16n8k16", "m16n8k32", "m16n8k64", "f64"]) => {
            "this shape of matrix"
        }
        "min" | "max" if is_half_arithmetic(it) => "a minimum or a maximum of halves",
        _ if any(&["bf16", "bf16x2", "tf32"]) => "this format of float",
        _ => return None,
    })
}

/// What the silicon had, and this compiler does not translate.
fn left_out(it: &Instruction) -> Option<&'static str> {
    let any = |suffixes: &[&str]| suffixes.iter().any(|suffix| it.has(suffix));
    Some(match it.name() {
        "sured" => "atomics on surfaces",
        "sust" if it.has("p") => "formatted stores to surfaces",
        "tld4" => "texture gathers",
        "tex" if any(&["cube", "acube", "2dms", "a2dms"]) => "cube and multisample textures",
        "alloca" | "stacksave" | "stackrestore" => "stack frames of variable size",
        "wmma" | "movmatrix" => "tensor instructions other than `mma` and `ldmatrix`",
        "mma" if !any(&["m16n8k8", "m8n8k16"]) => "shapes other than `.m16n8k8` and `.m8n8k16`",
        "atom" | "red" | "ex2" | "tex" if is_half_arithmetic(it) => {
            "instructions of this kind on halves"
        }
        "tanh" => "instructions for the hyperbolic tangent",
        name if is_video(name) => "video instructions",
        _ => return None,
    })
}

fn is_video(name: &str) -> bool {
    let stem = name.trim_end_matches(['2', '4']);
    ["vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vmad", "vset", "vavrg"]
        .contains(&stem)
}
