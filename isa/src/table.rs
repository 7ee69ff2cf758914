//! The instruction table. The codec, the assembler, the hardware decoder and the manual follow it.

/// Calls `$callback!` with one row for each instruction:
/// `Name = opcode, "mnemonic", Unit, Immediate, [Slot, ..], [Modifier, ..], "meaning";`
#[doc(hidden)]
#[macro_export]
macro_rules! instruction_table {
    ($callback:ident) => { $callback! {
        Nop = 1, "nop", Control, Integer, [], [], "Does nothing.";
        Bra = 2, "bra", Control, Integer, [Target, Join], [],
            "Branches. If the warp splits, the taken path runs first, and both meet at the join point.";
        Call = 3, "call", Control, Integer, [Target], [],
            "Calls a function. The warp is whole again at the next instruction.";
        Ret = 4, "ret", Control, Integer, [], [],
            "Returns from a function. Outside any function it ends the thread.";
        Exit = 5, "exit", Control, Integer, [], [], "Ends the thread.";
        Bar = 6, "bar", Control, Integer, [], [],
            "Waits until every unfinished warp of the block has reached a barrier.";
        Trap = 7, "trap", Control, Integer, [], [], "Stops the launch with a fault.";
        BarSync = 8, "barsync", Control, Integer, [Barrier, Ps], [],
            "Waits until that many threads have reached the barrier, and counts those in which ps holds.";
        BarArrive = 9, "bararrive", Control, Integer, [Barrier], [], "Reaches the barrier, and goes on.";
        Yield = 10, "yield", Control, Integer, [], [], "Ends the turn, so that the warp's other threads run.";
        WarpSync = 11, "warpsync", Control, Integer, [], [],
            "Waits until every thread of the warp that has not exited has reached a `warpsync`.";

        Mov = 16, "mov", Sp, Integer, [D, B], [], "d = b";
        Movi = 17, "movi", Sp, Integer, [D, Long], [], "d = a 32-bit immediate";
        S2r = 18, "s2r", Sp, Integer, [D, Special], [], "d = a special register";
        Sel = 19, "sel", Sp, Integer, [D, A, B, Ps], [], "d = ps ? a : b";
        Vany = 20, "vany", Sp, Integer, [Pd, Ps], [], "pd = ps holds in any thread that takes part";
        Vall = 21, "vall", Sp, Integer, [Pd, Ps], [], "pd = ps holds in all threads that take part";
        Ballot = 22, "ballot", Sp, Integer, [D, Ps], [],
            "d = a bit for each thread that takes part and in which ps holds";
        Dp4a = 23, "dp4a", Sp, Integer, [D, A, B, C], [SignedA, SignedB],
            "d = the sum of the products of a's and b's four bytes, + c";
        Dp2a = 24, "dp2a", Sp, Integer, [D, A, B, C], [SignedA, SignedB, High],
            "d = the same for a's two halves and b's low or high two bytes";
        Popc = 25, "popc", Sp, Integer, [D, A], [], "d = the number of set bits in a";
        Clz = 26, "clz", Sp, Integer, [D, A], [], "d = the number of a's leading zeros";
        Brev = 27, "brev", Sp, Integer, [D, A], [], "d = a's bits in reverse order";
        Prmt = 28, "prmt", Sp, Integer, [D, A, B, C], [],
            "d = the bytes that b's four low nibbles pick: 0 to 3 are a's, 4 to 7 are c's, and 8 more gives a byte's sign";

        Fadd = 32, "fadd", Sp, Float, [D, A, B],
            [NegateA, AbsoluteA, NegateB, AbsoluteB, Rounding, Saturate, Denormals], "d = a + b";
        Fmul = 33, "fmul", SpOrSfu, Float, [D, A, B],
            [NegateA, AbsoluteA, NegateB, AbsoluteB, Rounding, Saturate, Denormals], "d = a * b";
        Fmad = 34, "fmad", Sp, Float, [D, A, B, C],
            [NegateA, AbsoluteA, NegateB, AbsoluteB, NegateC, Saturate],
            "d = a * b + c, with the product truncated to 24 bits unless c is zero; with `ieee_floats` it is `ffma`";
        Fmin = 35, "fmin", Sp, Float, [D, A, B], [NegateA, AbsoluteA, NegateB, AbsoluteB, Denormals],
            "d = the smaller of a and b; a number wins over NaN, and -0 is below +0";
        Fmax = 36, "fmax", Sp, Float, [D, A, B], [NegateA, AbsoluteA, NegateB, AbsoluteB, Denormals],
            "d = the larger of a and b; a number wins over NaN, and -0 is below +0";
        Fsetp = 37, "fsetp", Sp, Float, [Pd, A, B, Ps],
            [Compare, Combine, NegateA, AbsoluteA, NegateB, AbsoluteB],
            "pd = a compared with b as floats, optionally combined with ps";
        F2i = 38, "f2i", Sp, Float, [D, A], [Signed, Rounding, NegateA, AbsoluteA, Denormals],
            "d = a rounded to an integer, saturating; NaN gives 0";
        I2f = 39, "i2f", Sp, Integer, [D, A], [Signed, Rounding], "d = the integer a as a float";
        Frnd = 40, "frnd", Sp, Float, [D, A], [Rounding, NegateA, AbsoluteA, Denormals],
            "d = a rounded to a whole number, as a float";
        RrSin = 41, "rrsin", Sp, Float, [D, A], [NegateA, AbsoluteA],
            "d = a, in radians, reduced for `sin` and `cos`";
        RrEx2 = 42, "rrex2", Sp, Float, [D, A], [NegateA, AbsoluteA], "d = a reduced for `ex2`";
        Ddx = 43, "ddx", Sp, Float, [D, A], [], "d = the right pixel's a - the left one's, in the thread's row of its quad";
        Ddy = 44, "ddy", Sp, Float, [D, A], [], "d = the lower pixel's a - the upper one's, in the thread's column of its quad";
        Ffma = 45, "ffma", Sp, Float, [D, A, B, C],
            [NegateA, AbsoluteA, NegateB, AbsoluteB, NegateC, Rounding, Saturate, Denormals],
            "d = a * b + c, rounded once";
        Fcmp = 46, "fcmp", Sp, Float, [Pd, A, B, Ps],
            [Compare, Combine, NegateA, AbsoluteA, NegateB, AbsoluteB],
            "The same as `fsetp`, but a denormal is not zero.";

        Iadd = 48, "iadd", Sp, Integer, [D, A, B], [NegateA, NegateB], "d = a + b";
        Iaddc = 49, "iaddc", Sp, Integer, [D, Pd, A, B, Ps], [InvertA, InvertB],
            "d = a + b + ps; pd = the carry out";
        Imul24 = 50, "imul24", Sp, Integer, [D, A, B], [Signed, High],
            "d = the product of the low 24 bits of a and b";
        Imad24 = 51, "imad24", Sp, Integer, [D, A, B, C], [Signed, High], "d = the same product + c";
        Imad16 = 52, "imad16", Sp, Integer, [D, A, B, C], [HalfA, HalfB],
            "d = an unsigned half of a * an unsigned half of b + c";
        Imin = 53, "imin", Sp, Integer, [D, A, B], [Signed], "d = the smaller of a and b";
        Imax = 54, "imax", Sp, Integer, [D, A, B], [Signed], "d = the larger of a and b";
        Isetp = 55, "isetp", Sp, Integer, [Pd, A, B, Ps], [Compare, Signed, Combine],
            "pd = a compared with b as integers, optionally combined with ps";
        And = 56, "and", Sp, Integer, [D, A, B], [InvertA, InvertB], "d = a and b, bit by bit";
        Or = 57, "or", Sp, Integer, [D, A, B], [InvertA, InvertB], "d = a or b, bit by bit";
        Xor = 58, "xor", Sp, Integer, [D, A, B], [InvertA, InvertB], "d = a xor b, bit by bit";
        Shl = 59, "shl", Sp, Integer, [D, A, B], [], "d = a << b; 32 or more shifts everything out";
        Shr = 60, "shr", Sp, Integer, [D, A, B], [Signed],
            "d = a >> b; 32 or more shifts everything out";
        Ext = 61, "ext", Sp, Integer, [D, A], [Signed, Width],
            "d = the low 8 or 16 bits of a, extended; any wider size copies a";
        Imad = 63, "imad", Multiply, Integer, [D, A, B, C], [Signed, High],
            "d = the low or the high word of a * b, + c";

        Rcp = 64, "rcp", Sfu, Float, [D, A], [NegateA, AbsoluteA], "d = 1 / a";
        Rsqrt = 65, "rsqrt", Sfu, Float, [D, A], [NegateA, AbsoluteA], "d = 1 / sqrt(a)";
        Lg2 = 66, "lg2", Sfu, Float, [D, A], [NegateA, AbsoluteA], "d = log2(a)";
        Ex2 = 67, "ex2", Sfu, Float, [D, A], [], "d = 2 to the power of what `rrex2` reduced to a";
        Sin = 68, "sin", Sfu, Float, [D, A], [], "d = the sine of what `rrsin` reduced to a";
        Cos = 69, "cos", Sfu, Float, [D, A], [], "d = the cosine of what `rrsin` reduced to a";
        Lda = 72, "lda", Sfu, Integer, [D, Word], [], "d = a word of the record of the thread's vertex or primitive";
        Ipa = 73, "ipa", Sfu, Integer, [D, Word, A], [], "d = the plane at that word, at the thread's pixel, * a";

        Hadd2 = 74, "hadd2", Sp, Integer, [D, A, B], [NegateA, AbsoluteA, NegateB, AbsoluteB, Saturate],
            "d = a + b, for each of a pair of halves";
        Hmul2 = 75, "hmul2", Sp, Integer, [D, A, B], [NegateA, AbsoluteA, NegateB, AbsoluteB, Saturate],
            "d = a * b, for each of a pair of halves";
        Hfma2 = 76, "hfma2", Sp, Integer, [D, A, B, C],
            [NegateA, AbsoluteA, NegateB, AbsoluteB, NegateC, Saturate],
            "d = a * b + c, rounded once, for each of a pair of halves";
        H2f = 77, "h2f", Sp, Integer, [D, A], [HalfA], "d = one of a's halves, as a float";
        F2h = 78, "f2h", Sp, Float, [D, A], [Rounding, NegateA, AbsoluteA],
            "d = a rounded to a half, below 16 zeros";

        Ld = 80, "ld", Lsu, Integer, [D, Address], [Space, Generic, Caching, Signed, Width],
            "Loads d, or an aligned pair or four from d up. Bytes and halves are extended.";
        St = 81, "st", Lsu, Integer, [Address, Data], [Space, Generic, Width],
            "Stores a register, its low byte or half, or an aligned pair or four.";
        Membar = 82, "membar", Lsu, Integer, [], [],
            "Holds later accesses back until earlier stores have reached memory.";
        Atom = 83, "atom", Lsu, Integer, [D, Address, C], [Space, Generic, Atomic, Width],
            "d = what is at the address, which is changed with c in the same indivisible step";
        Tex = 84, "tex", Lsu, Integer, [D, Address, C], [Geometry, Width],
            "d and up = the first 1, 2 or 4 channels at coordinates c and up, of the texture whose descriptor is at the address";
        Smp = 85, "smp", Lsu, Integer, [D, Address, C], [Geometry, Width],
            "As `tex`, for a texture with levels, whose sampler is at the address. The quad's derivatives choose the level.";
        Smpb = 86, "smpb", Lsu, Integer, [D, Address, C], [Geometry, Width],
            "As `smp`, with a bias to the level after the coordinates.";
        Smpl = 87, "smpl", Lsu, Integer, [D, Address, C], [Geometry, Width],
            "As `smp`, with the level itself after the coordinates.";
        Out = 88, "out", Lsu, Integer, [Word, Data], [Width],
            "Writes 1, 2 or 4 words of the output of the thread's vertex or pixel.";
        Shfl = 89, "shfl", Lsu, Integer, [D, Address, C], [Shuffle, Segment],
            "d = the c of the thread that the address's low 5 bits name; our own if that is out of reach or takes no part";
        Match = 90, "match", Lsu, Integer, [D, A], [], "d = a bit for each thread that takes part and has the same a";
        Ldm = 91, "ldmatrix", Lsu, Integer, [D, Address], [Transpose, Width],
            "Loads 1, 2 or 4 matrices of 8 x 8 halves from shared memory. Each thread's address is that of a row.";

        Dadd = 96, "dadd", Fp64, Double, [D, A, B],
            [PairD, PairSources, NegateA, AbsoluteA, NegateB, AbsoluteB, Rounding], "d = a + b";
        Dmul = 97, "dmul", Fp64, Double, [D, A, B],
            [PairD, PairSources, NegateA, AbsoluteA, NegateB, AbsoluteB, Rounding], "d = a * b";
        Dfma = 98, "dfma", Fp64, Double, [D, A, B, C],
            [PairD, PairSources, NegateA, AbsoluteA, NegateB, AbsoluteB, NegateC, Rounding],
            "d = a * b + c, rounded once";
        Dmin = 99, "dmin", Fp64, Double, [D, A, B],
            [PairD, PairSources, NegateA, AbsoluteA, NegateB, AbsoluteB], "d = the smaller of a and b; a number wins over NaN, and -0 is below +0";
        Dmax = 100, "dmax", Fp64, Double, [D, A, B],
            [PairD, PairSources, NegateA, AbsoluteA, NegateB, AbsoluteB], "d = the larger of a and b; a number wins over NaN, and -0 is below +0";
        Dset = 101, "dset", Fp64, Double, [D, A, B],
            [PairSources, Compare, NegateA, AbsoluteA, NegateB, AbsoluteB],
            "d = all ones if a compared with b holds, else 0";
        Drnd = 102, "drnd", Fp64, Double, [D, A], [PairD, PairSources, Rounding, NegateA, AbsoluteA],
            "d = a rounded to a whole number, as a double";
        D2f = 103, "d2f", Fp64, Double, [D, A], [PairSources, Rounding, NegateA, AbsoluteA],
            "d = a rounded to a float, which may be denormal";
        F2d = 104, "f2d", Fp64, Double, [D, A], [PairD, NegateA, AbsoluteA],
            "d = the float a, which may be denormal, as a double";
        D2i = 105, "d2i", Fp64, Double, [D, A], [PairSources, Signed, Rounding, NegateA, AbsoluteA],
            "d = a rounded to a 32-bit integer, saturating; NaN gives 0x80000000";
        I2d = 106, "i2d", Fp64, Double, [D, A], [PairD, Signed], "d = the 32-bit integer a as a double";

        Hmma = 112, "hmma", Tensor, Integer, [D, A, B, C], [],
            "d = a * b + c on the warp's matrices: 16 x 8 halves times 8 x 8, into halves. d, a and c are pairs.";
        Fmma = 113, "fmma", Tensor, Integer, [D, A, B, C], [], "As `hmma`, into floats. d and c are fours.";
        Imma = 114, "imma", Tensor, Integer, [D, A, B, C], [SignedA, SignedB, Saturate],
            "As `hmma`, for 8 x 16 bytes times 16 x 8, into integers. d and c are pairs.";

        Trace = 120, "trace", Ray, Integer, [D, A, B, C], [AnyHit],
            "d = the nearest hit, in the tree at a, of the ray from b along c. d, b and c are fours.";
    } };
}

/// The unit that executes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// The warp scheduler's branch unit.
    Control,
    /// The streaming processors.
    Sp,
    /// The SPs, or while they are busy, the SFUs' multipliers.
    SpOrSfu,
    /// The special function units.
    Sfu,
    /// The load/store unit.
    Lsu,
    /// The double-precision unit.
    Fp64,
    /// The SPs, at half their rate.
    Multiply,
    /// The INT32 lanes. No row names them: see [`crate::Config::unit_of`].
    Int,
    /// The tensor cores.
    Tensor,
    /// The RT core.
    Ray,
}

/// How a 20-bit immediate becomes 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    /// By extending its sign.
    Integer,
    /// As the top bits of a float.
    Float,
    /// As the top bits of a double's high word. The low word is zero, as it is beside a constant.
    Double,
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The register `d`, written.
    D,
    /// The register `d`, read.
    Data,
    /// The register `a`.
    A,
    /// A register, an immediate or a constant, in `b`.
    B,
    /// The register `c`.
    C,
    /// The predicate `pd`, written.
    Pd,
    /// The condition `ps`.
    Ps,
    /// Any 32-bit immediate, in `b`.
    Long,
    /// A special register.
    Special,
    /// The register `a` plus `offset`, in bytes.
    Address,
    /// The word `offset` of a shader's record or output.
    Word,
    /// A barrier's number plus the threads that it waits for, in `offset`.
    Barrier,
    /// The instruction `target`.
    Target,
    /// The instruction `join`.
    Join,
}

/// A variation that an instruction allows. Each sets the like-named one of [`crate::Modifiers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    /// `-a`
    NegateA,
    /// `-b`
    NegateB,
    /// `-c`
    NegateC,
    /// `~a`, held in `negate_a`.
    InvertA,
    /// `~b`, held in `negate_b`.
    InvertB,
    /// `a.lo` or `a.hi`, held in `negate_a`.
    HalfA,
    /// `b.lo` or `b.hi`, held in `negate_b`.
    HalfB,
    /// `|a|`
    AbsoluteA,
    /// `|b|`
    AbsoluteB,
    /// Signed or unsigned integers.
    Signed,
    /// The same for the parts of `a` alone.
    SignedA,
    /// And for those of `b`.
    SignedB,
    /// Any of the four roundings.
    Rounding,
    /// Denormal floats are kept, not flushed to zero.
    Denormals,
    /// Clamping to [0, 1], where NaN and -0 give +0; for `imma`, to the range of a signed word.
    Saturate,
    /// The high part of the product; for `dp2a`, the high bytes of `b`.
    High,
    /// The comparison.
    Compare,
    /// How the comparison meets `ps`.
    Combine,
    /// The address space.
    Space,
    /// Each thread's address chooses the space.
    Generic,
    /// Which caches a global load uses.
    Caching,
    /// The size of the data.
    Width,
    /// The change that an atomic makes.
    Atomic,
    /// A texture's coordinates.
    Geometry,
    /// How a shuffle finds its source.
    Shuffle,
    /// The groups of threads within which it does.
    Segment,
    /// Each matrix is transposed.
    Transpose,
    /// Any hit will do.
    AnyHit,
    /// `d` is always an aligned pair, low word first. It takes no bits.
    PairD,
    /// The same for `a`, `b` and `c`.
    PairSources,
}

/// All that the table says about one operation.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The name in assembly.
    pub mnemonic: &'static str,
    /// Where it executes.
    pub unit: Unit,
    /// What an immediate in `b` means.
    pub immediate: Immediate,
    /// The operands, in assembly order.
    pub slots: &'static [Slot],
    /// The variations.
    pub modifiers: &'static [Modifier],
    /// What it does.
    pub meaning: &'static str,
}

macro_rules! define {
    ($($name:ident = $code:literal, $mnemonic:literal, $unit:ident, $immediate:ident,
        [$($slot:ident),*], [$($modifier:ident),*], $meaning:literal;)*) => {
        /// An operation, with its opcode as the discriminant. Opcode 0 is illegal.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $(#[doc = concat!("`", $mnemonic, "`")] $name = $code,)*
        }

        impl Op {
            /// Every operation, by opcode.
            pub const ALL: &[Op] = &[$(Op::$name),*];

            /// The operation that has this opcode.
            pub const fn from_code(code: u64) -> Option<Op> {
                match code {
                    $($code => Some(Op::$name),)*
                    _ => None,
                }
            }

            /// Its row of the table.
            pub const fn row(self) -> Row {
                match self {
                    $(Op::$name => Row {
                        mnemonic: $mnemonic,
                        unit: Unit::$unit,
                        immediate: Immediate::$immediate,
                        slots: &[$(Slot::$slot),*],
                        modifiers: &[$(Modifier::$modifier),*],
                        meaning: $meaning,
                    },)*
                }
            }
        }
    };
}
instruction_table!(define);

impl Op {
    /// Whether it has this operand.
    pub fn has(self, slot: Slot) -> bool {
        self.row().slots.contains(&slot)
    }

    /// Whether it reaches a barrier.
    pub fn is_barrier(self) -> bool {
        self == Self::Bar || self.has(Slot::Barrier)
    }

    /// Whether it is `smp`, `smpb` or `smpl`.
    pub fn samples(self) -> bool {
        matches!(self, Self::Smp | Self::Smpb | Self::Smpl)
    }

    /// Whether it works on pairs of halves.
    pub fn is_half_pair(self) -> bool {
        matches!(self, Self::Hadd2 | Self::Hmul2 | Self::Hfma2)
    }

    /// Whether it is an SP's operation that gives floats or halves from a multiply-add.
    pub fn is_fp32(self) -> bool {
        use Op::*;
        matches!(self, Fadd | Fmul | Fmad | Ffma | Frnd | I2f | Ddx | Ddy | H2f | F2h)
            || self.is_half_pair()
    }

    /// Whether its `b` can be neither an immediate nor a constant.
    pub fn reads_only_registers(self) -> bool {
        matches!(self.row().unit, Unit::Tensor | Unit::Ray)
    }

    /// Whether it is legal only in a draw.
    pub fn needs_draw(self) -> bool {
        self.has(Slot::Word)
    }

    /// Whether it is legal in a draw, or else in a kernel.
    pub fn is_legal_in(self, draw: bool) -> bool {
        if draw { self != Self::Trace } else { !self.needs_draw() }
    }
}

impl Immediate {
    /// The 32 bits that an immediate field stands for.
    pub const fn expand(self, field: u32) -> u32 {
        match self {
            Self::Integer => (((field << 12) as i32) >> 12) as u32,
            Self::Float | Self::Double => field << 12,
        }
    }

    /// The immediate field that stands for `value`, if there is one.
    pub fn compress(self, value: u32) -> Option<u32> {
        let field = match self {
            Self::Integer => value & 0xf_ffff,
            Self::Float | Self::Double => value >> 12,
        };
        (self.expand(field) == value).then_some(field)
    }
}
