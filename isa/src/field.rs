//! Where each field lies in an instruction's 64 bits. Fields that no operation uses together overlap.

/// A range of bits of an instruction word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name, which the hardware decoder's signal shares.
    pub name: &'static str,
    /// What it holds.
    pub doc: &'static str,
    /// The lowest bit.
    pub offset: usize,
    /// The number of bits.
    pub width: usize,
}

impl Field {
    /// The field's value in `word`.
    pub const fn get(self, word: u64) -> u64 {
        (word & self.mask()) >> self.offset
    }

    /// A word with the field's bits set.
    pub const fn mask(self) -> u64 {
        ((1 << self.width) - 1) << self.offset
    }
}

macro_rules! fields {
    ($($constant:ident $name:literal $offset:literal $width:literal $doc:literal;)*) => {
        $(#[doc = $doc]
        pub const $constant: Field =
            Field { name: $name, doc: $doc, offset: $offset, width: $width };)*

        /// Every field.
        pub const ALL: &[Field] = &[$($constant),*];
    };
}

fields! {
    OP            "op"             0  7 "The operation.";
    GUARD         "guard"          7  3 "The predicate that says which threads take part.";
    NEGATE_GUARD  "negate_guard"  10  1 "Invert the guard.";
    D             "d"             11  7 "The destination register, or the data of a store.";
    NEGATE_A      "negate_a"      18  1 "Negate A; invert it for logic; its high half for `imad16`.";
    NEGATE_B      "negate_b"      19  1 "As `negate_a`, for B.";
    SIGNED_A      "signed_a"      18  1 "The bytes or halves of A are signed.";
    SIGNED_B      "signed_b"      19  1 "The bytes of B are signed.";
    TRANSPOSE     "transpose"     18  1 "Transpose the matrices that are loaded.";
    ANY_HIT       "any_hit"       18  1 "A ray stops at the first hit that is found.";
    SEGMENT       "segment"       18  3 "A shuffle's segments have 32 threads, halved this many times.";
    ABSOLUTE_A    "absolute_a"    20  1 "Clear A's sign, before negating.";
    ABSOLUTE_B    "absolute_b"    21  1 "Clear B's sign, before negating.";
    ATOMIC        "atomic"        18  4 "The change that an atomic makes.";
    CACHING       "caching"       18  2 "A global load: 0 passes the L1 by, 1 uses it, 2 streams through it.";
    SIGNED        "signed"        21  1 "Integers are signed.";
    ROUNDING      "rounding"      22  2 "0 to nearest even, 1 toward zero, 2 down, 3 up.";
    COMBINE       "combine"       22  2 "How a comparison meets PS: 0 not at all, 1 and, 2 or, 3 xor.";
    SPACE         "space"         22  2 "0 global, 1 shared, 2 local, 3 constant.";
    GEOMETRY      "geometry"      22  2 "A texture's coordinates: 0 an index, or else that many floats.";
    SHUFFLE       "shuffle"       22  2 "A shuffle's source: 0 by index, 1 up, 2 down, 3 butterfly.";
    NEGATE_C      "negate_c"      24  1 "Negate C.";
    HIGH          "high"          24  1 "Take the high word of a product, or bits 47 to 16 of a 24-bit one.";
    SATURATE      "saturate"      25  1 "Clamp the result to [0, 1].";
    DENORMALS     "denormals"     26  1 "Keep denormal floats.";
    GENERIC       "generic"       27  1 "Each thread's address chooses the space.";
    COMPARE       "compare"       24  4 "The outcomes that count: less, equal, greater, unordered.";
    WIDTH         "width"         24  3 "The base-2 logarithm of a size in bytes.";
    B_KIND        "b_kind"        28  2 "B is: 0 a register, 1 an immediate, 2 a constant.";
    A             "a"             30  7 "The first source register, or an address.";
    C             "c"             37  7 "The third source register.";
    PD            "pd"            37  3 "The destination predicate.";
    PS            "ps"            40  3 "The source predicate.";
    NEGATE_PS     "negate_ps"     43  1 "Invert the source predicate.";
    B             "b"             44  7 "The second source register.";
    IMMEDIATE     "immediate"     44 20 "An immediate, an address offset, a barrier or a special register.";
    CONSTANT      "constant"      44 17 "A constant's byte address, with the bank as its top bit.";
    LONG          "long"          32 32 "A 32-bit immediate.";
    JOIN          "join"          24 20 "Where the paths of a branch meet again.";
    TARGET        "target"        44 20 "The instruction that a branch or call goes to.";
}
