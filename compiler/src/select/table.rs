//! The PTX instructions that compile: their operands, types and other suffixes.

use super::half::is_on_halves;
use super::{Selected, Selector, invalid};
use crate::ptx::{DEMOTE, Instruction, Kind, Type};

const INTEGERS: &str = "u16 u32 u64 s16 s32 s64";
const NUMBERS: &str = "u16 u32 u64 s16 s32 s64 f32";
const LOGICAL: &str = "pred b16 b32 b64";
const SHIFTED: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64";
const COMPARED: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";
const MOVED: &str = "pred b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";
const STORED: &str = "b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64";
const CONVERTED: &str = "u8 u16 u32 u64 s8 s16 s32 s64 f16 f32 f64";
const WIDE: &str = "u32 u64 s32 s64";
const HALVES: &str = "f16 f16x2";
const SET: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f16 f16x2 f32 f64";

const ROUNDINGS: &str = "rn rz rm rp";
const FLOAT: &str = "rn rz rm rp ftz sat";
const COMPARISONS: &str =
    "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz";
const SPACES: &str = "to global shared local const param";
const ACCESSES: &str = "global shared local const param v2 v4 volatile weak relaxed acquire release \
                        cta gpu sys nc ca cg cs lu cv wb wt L1 L2";
const ATOMICS: &str = "global shared add min max inc dec exch cas and or xor relaxed acquire release \
                       acq_rel cta gpu sys L2";
const MATRICES: &str = "sync aligned m16n8k8 m8n8k16 row col satfinite";
const SURFACES: &str = "b 1d 2d 3d a1d a2d v2 v4 trap clamp zero ca cg cs cv wb wt";

impl Selector<'_, '_> {
    /// Selects any instruction but a call, leaving its guard to the caller.
    pub(super) fn instruction(&mut self, it: &Instruction) -> Selected {
        let (half, float, double) = (is_on_halves(it), it.has("f32"), it.has("f64"));
        let count = it.operands.len();
        let optional = |least: usize| count.clamp(least, least + 1);
        let combined = 3 + usize::from(it.has("and") || it.has("or") || it.has("xor"));
        type Handler<S> = fn(&mut S, &Instruction, Type) -> Selected;
        let (operands, types, suffixes, handler): (_, _, _, Handler<Self>) = match it.name() {
            "add" | "sub" | "mul" | "div" if double => {
                (3, "f64", ROUNDINGS, Self::double_arithmetic)
            }
            "mad" | "fma" if double => (4, "f64", ROUNDINGS, Self::double_arithmetic),
            "min" | "max" | "copysign" if double => (3, "f64", "", Self::double_arithmetic),
            "abs" | "neg" if double => (2, "f64", "", Self::double_arithmetic),
            "rcp" | "sqrt" | "rsqrt" if double => {
                (2, "f64", "rn rz rm rp ftz approx", Self::double_arithmetic)
            }

            "add" | "sub" | "mul" if half => (3, HALVES, "rn ftz sat", Self::half_arithmetic),
            "fma" if half => (4, HALVES, "rn ftz sat", Self::half_arithmetic),
            "abs" | "neg" if half => (2, HALVES, "ftz", Self::half_arithmetic),

            "add" | "sub" | "mul" if float => (3, "f32", FLOAT, Self::float_arithmetic),
            "mad" | "fma" if float => (4, "f32", FLOAT, Self::float_multiply_add),
            "div" if float => (3, "f32", "rn rz rm rp ftz approx full", Self::float_function),
            "min" | "max" if float => (3, "f32", "ftz NaN", Self::float_extreme),
            "abs" | "neg" if float => (2, "f32", "ftz", Self::float_sign),
            "copysign" => (3, "f32", "", Self::float_sign),
            "rcp" | "sqrt" => (2, "f32", "rn rz rm rp ftz approx", Self::float_function),
            "rsqrt" | "sin" | "cos" | "lg2" | "ex2" => {
                (2, "f32", "ftz approx", Self::float_function)
            }
            "testp" => {
                (2, "f32 f64", "finite infinite number notanumber normal subnormal", Self::classify)
            }

            "add" | "sub" => (3, NUMBERS, "sat cc", Self::add),
            "addc" | "subc" => (3, WIDE, "cc", Self::add),
            "mul" => (3, NUMBERS, "lo hi wide", Self::multiply),
            "mad" => (4, NUMBERS, "lo hi wide sat cc", Self::multiply),
            "madc" => (4, WIDE, "lo hi cc", Self::multiply),
            "mul24" => (3, "u32 s32", "lo hi", Self::multiply_24),
            "mad24" => (4, "u32 s32", "lo hi sat", Self::multiply_24),
            "sad" => (4, INTEGERS, "", Self::absolute_difference),
            "div" | "rem" => (3, NUMBERS, "", Self::divide),
            "abs" | "neg" => (2, "s16 s32 s64 f32", "", Self::negate),
            "min" | "max" => (3, NUMBERS, "", Self::extreme),

            "dp4a" => (4, "u32 s32", "", Self::dot_product),
            "dp2a" => (4, "u32 s32", "lo hi", Self::dot_product),
            "mma" => (4, "f16 f32 s8 u8 s32", MATRICES, Self::multiply_matrices),
            "ldmatrix" => {
                (2, "b16", "sync aligned m8n8 x1 x2 x4 trans shared", Self::load_matrices)
            }
            "trace" => (3, "", "any", Self::trace),

            "and" | "or" | "xor" => (3, LOGICAL, "", Self::logic),
            "not" => (2, LOGICAL, "", Self::logic),
            "cnot" => (2, "b16 b32 b64", "", Self::logic),
            "lop3" => (5, "b32", "", Self::look_up),
            "shl" | "shr" => (3, SHIFTED, "", Self::shift),
            "shf" => (4, "b32", "l r clamp wrap", Self::funnel_shift),
            "popc" | "clz" | "brev" => (2, "b32 b64", "", Self::scan_bits),
            "bfind" => (2, WIDE, "shiftamt", Self::scan_bits),
            "bfe" => (4, WIDE, "", Self::extract_field),
            "bfi" => (5, "b32 b64", "", Self::insert_field),
            "bmsk" => (3, "b32", "clamp wrap", Self::mask),
            "szext" => (3, "u32 s32", "clamp wrap", Self::mask),
            "prmt" => (4, "b32", "f4e b4e rc8 ecl ecr rc16", Self::permute),

            "setp" | "set" => (combined, SET, COMPARISONS, Self::set),
            "selp" => (4, &MOVED["pred ".len()..], "", Self::choose),
            "slct" => (4, COMPARED, "ftz", Self::choose),
            "cvt" if it.has(DEMOTE) => (2, "f32 f64", DEMOTE, Self::convert),
            "cvt" => (2, CONVERTED, "rn rz rm rp rni rzi rmi rpi ftz sat", Self::convert),

            "mov" => (2, MOVED, "v2 v4", Self::copy),
            "ld" | "ldu" => (2, STORED, ACCESSES, Self::load),
            "st" => (2, STORED, ACCESSES, Self::store),
            "atom" | "red" => {
                let operands = 2 + usize::from(it.name() == "atom") + usize::from(it.has("cas"));
                (operands, "b32 b64 u32 u64 s32 s64 f32 f64", ATOMICS, Self::atomic)
            }
            "cvta" => (2, "u32 u64", SPACES, Self::convert_address),
            "isspacep" => (2, "", SPACES, Self::test_space),

            "tex" => {
                let operands = 2 + usize::from(it.has("level")) + 2 * usize::from(it.has("grad"));
                (operands, "u32 s32 f32", "1d 2d 3d a1d a2d v4 base level grad", Self::fetch)
            }
            "txq" | "suq" => (2, "b32", "width height depth array_size", Self::query_texture),
            "suld" | "sust" => (2, "b8 b16 b32 b64", SURFACES, Self::surface),

            "vote" => {
                let operands = 2 + usize::from(it.has("sync"));
                (operands, "pred b32", "sync any all uni ballot", Self::vote)
            }
            "shfl" => {
                let operands = 4 + usize::from(it.has("sync"));
                (operands, "b32", "sync idx up down bfly", Self::shuffle)
            }
            "match" => (3, "b32 b64", "sync any all", Self::match_values),
            "activemask" => (1, "b32", "", Self::active_mask),

            "bra" => (1, "", "uni", Self::branch),
            "brx" => (2, "", "idx uni", Self::branch_indexed),
            "ret" | "exit" | "trap" | "brkpt" => (0, "", "uni", Self::leave),
            "bar" | "barrier" if it.has("red") => {
                (optional(3), "u32 pred", "cta red aligned popc and or", Self::barrier)
            }
            "bar" | "barrier" if it.has("arrive") => (2, "", "cta arrive aligned", Self::barrier),
            "bar" | "barrier" if it.has("warp") => (1, "", "warp sync", Self::barrier),
            "bar" | "barrier" => (optional(1), "", "cta sync aligned", Self::barrier),
            "membar" | "fence" => (0, "", "cta gl gpu sys sc acq_rel", Self::memory_barrier),
            "prefetch" | "prefetchu" => (1, "", "global local L1 L2", |_, _, _| Ok(())),
            "nanosleep" => (1, "u32", "", Self::sleep),
            "sanitize" if it.has("free") => (1, "", "free", Self::heap_event),
            "sanitize" => (2, "", "allocate", Self::heap_event),
            "pmevent" => (1, "", "mask", |_, _, _| Ok(())),
            _ => return invalid("this is no instruction that the compiler knows"),
        };
        let listed = |list: &str, suffix| list.split(' ').any(|it| it == suffix);
        for suffix in it.suffixes() {
            // What follows `::` is a finer hint for the caches.
            let stem = suffix.split("::").next().unwrap_or_default();
            if !listed(types, suffix) && !listed(suffixes, stem) {
                return invalid(format!("it does not take the suffix `.{suffix:.60}`"));
            }
        }
        let wanted = match it.name() {
            "cvt" | "set" | "slct" | "tex" | "dp2a" | "dp4a" => 2,
            "mma" => 4,
            _ => usize::from(!types.is_empty()),
        };
        if it.types().count() != wanted {
            return invalid(format!("it takes {wanted} of these types: {types}"));
        }
        if count != operands {
            return invalid(format!("it takes {operands} operands, not {count}"));
        }
        handler(self, it, it.types().next().unwrap_or(Type { kind: Kind::Bits, bits: 32 }))
    }
}
