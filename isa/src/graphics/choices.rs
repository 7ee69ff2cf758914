//! The values that state registers and commands choose among.

use crate::choices::named;

/// Calls `$callback!` with each kind of choice in turn.
#[doc(hidden)]
#[macro_export]
macro_rules! graphics_choices {
    ($callback:ident) => {
        $callback! {
            /// How a draw's vertices make primitives. Vertices that make no whole one are left out.
            Topology {
                #[default] Points "points" "Each vertex.",
                Lines "lines" "Each pair.",
                LineLoop "line_loop" "Each vertex with the next, and the last with the first.",
                LineStrip "line_strip" "Each vertex with the next.",
                Triangles "triangles" "Each three.",
                TriangleStrip "triangle_strip" "Each vertex with the next two. Odd triangles swap their first two.",
                TriangleFan "triangle_fan" "The first vertex with each later pair of neighbours.",
            }
        }
        $callback! {
            /// The size of an index.
            IndexSize {
                #[default] None "none" "There are no indices: element `i` is vertex `i`.",
                Byte "8" "One byte.",
                Half "16" "Two bytes.",
                Word "32" "Four bytes.",
            }
        }
        $callback! {
            /// How a component of an attribute is stored.
            Component {
                #[default] Float "f32" "A float, which is passed on as it is.",
                U8 "u8" "An unsigned byte.",
                S8 "s8" "A signed byte.",
                U16 "u16" "Two bytes, unsigned.",
                S16 "s16" "Two bytes, signed.",
                U32 "u32" "Four bytes, unsigned.",
                S32 "s32" "Four bytes, signed.",
            }
        }
        $callback! {
            /// What is drawn of a triangle.
            PolygonMode {
                #[default] Fill "fill" "Its inside.",
                Line "line" "Its flagged edges.",
                Point "point" "The first corner of each flagged edge.",
            }
        }
        $callback! {
            /// What a plane holds.
            PlaneKind {
                #[default] Flat "flat" "The provoking vertex's output, with its bits unchanged and no slope.",
                Linear "linear" "An output, linear in the window.",
                Perspective "perspective" "An output over w.",
                InverseW "inverse_w" "1 / w.",
                X "x" "The x of the pixel's centre.",
                Y "y" "The y of the pixel's centre.",
                Z "z" "The depth from 0 to 1, with the polygon offset.",
                Facing "facing" "1 for points, lines and front faces, else -1.",
            }
        }
        $callback! {
            /// What takes an output's place in a point.
            Sprite {
                #[default] None "none" "Nothing.",
                S "s" "0 at the point's least x, and 1 at its greatest.",
                T "t" "The same in y.",
                InvertedT "inverted_t" "1 at its least y, and 0 at its greatest.",
                Zero "zero" "0.",
                One "one" "1.",
            }
        }
        $callback! {
            /// When a new value passes against the stored one. The codes are OpenGL's low bits.
            Test {
                #[default] Never "never" "Never.",
                Less "less" "If it is less.",
                Equal "equal" "If they are equal.",
                LessEqual "less_equal" "If it is less or equal.",
                Greater "greater" "If it is greater.",
                NotEqual "not_equal" "If they differ.",
                GreaterEqual "greater_equal" "If it is greater or equal.",
                Always "always" "Always.",
            }
        }
        $callback! {
            /// What becomes of a stencil value.
            StencilOp {
                #[default] Keep "keep" "It stays.",
                Zero "zero" "0.",
                Replace "replace" "The reference.",
                Increment "increment" "One more, up to 255.",
                Decrement "decrement" "One less, down to 0.",
                IncrementWrap "increment_wrap" "One more, modulo 256.",
                DecrementWrap "decrement_wrap" "One less, modulo 256.",
                Invert "invert" "Its bits are inverted.",
            }
        }
        $callback! {
            /// How the weighted source and destination are blended.
            BlendOp {
                #[default] Add "add" "Their sum.",
                Subtract "subtract" "The source less the destination.",
                ReverseSubtract "reverse_subtract" "The destination less the source.",
                Min "min" "The smaller, without weights.",
                Max "max" "The larger, without weights.",
            }
        }
        $callback! {
            /// A weight in a blend.
            BlendFactor {
                #[default] Zero "zero" "0.",
                One "one" "1.",
                Source "source" "The source's same channel.",
                InverseSource "inverse_source" "1 less that.",
                SourceAlpha "source_alpha" "The source's alpha.",
                InverseSourceAlpha "inverse_source_alpha" "1 less that.",
                Destination "destination" "The destination's same channel.",
                InverseDestination "inverse_destination" "1 less that.",
                DestinationAlpha "destination_alpha" "The destination's alpha.",
                InverseDestinationAlpha "inverse_destination_alpha" "1 less that.",
                Constant "constant" "The constant colour's same channel.",
                InverseConstant "inverse_constant" "1 less that.",
                ConstantAlpha "constant_alpha" "The constant colour's alpha.",
                InverseConstantAlpha "inverse_constant_alpha" "1 less that.",
                SaturatedAlpha "saturated_alpha" "The smaller of the source's alpha and 1 less the destination's; for alpha, 1.",
            }
        }
    };
}
graphics_choices!(named);

impl IndexSize {
    /// The size in bytes.
    pub const fn bytes(self) -> u32 {
        1 << self as u32 >> 1
    }
}

impl Component {
    /// The size in bytes.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::S8 => 1,
            Self::U16 | Self::S16 => 2,
            Self::Float | Self::U32 | Self::S32 => 4,
        }
    }

    /// Whether it is an integer with a sign.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32)
    }

    /// What a normalised integer is multiplied by: the float nearest to 1 over the greatest.
    pub const fn scale(self) -> f32 {
        let greatest = u32::MAX >> (32 - 8 * self.bytes() + self.is_signed() as u32);
        (1.0 / greatest as f64) as f32
    }
}
