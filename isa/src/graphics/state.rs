//! The state registers. The command builder, the model, the hardware and the manual follow this table.

use super::choices::*;
use super::{MAX_ATTRIBUTES, MAX_PLANES};

/// Calls `$callback!` with each group of state registers in turn:
/// `Group at first { offset name: type "meaning", .. }`. A register keeps the low bits that its type
/// needs, and a code that a choice lacks counts as its first. `Real` is a float.
#[doc(hidden)]
#[macro_export]
macro_rules! state_table {
    ($callback:ident) => {
        $callback! {
            /// The two shaders of a draw, which are one image.
            Program at 0x000 {
                0 code_base: Bits<32> "The address of the first instruction; a multiple of 256.",
                1 code_length: Bits<20> "The number of instructions.",
                2 constant_base: Bits<32> "The address of both constant banks; a multiple of 256.",
                3 registers: Bits<7> "Registers for each thread of either shader.",
                4 local_bytes: Bits<15> "Local memory for each thread.",
            }
        }
        $callback! {
            /// What the shaders take and give.
            Linkage at 0x010 {
                0 vertex_entry: Bits<20> "The vertex shader's first instruction.",
                1 pixel_entry: Bits<20> "The pixel shader's.",
                2 attributes: Bits<5> "The attributes of a vertex: at most 16.",
                3 outputs: Bits<8> "The words that the vertex shader gives: 4 to 128.",
                4 planes: Bits<7> "The planes of a primitive: at most 96.",
                5 gives_depth: bool "The pixel shader gives the depth.",
                6 discards: bool "It says whether the pixel is discarded.",
            }
        }
        $callback! {
            /// How vertices are found.
            Assembly at 0x020 {
                0 index_base: Bits<32> "The address of index 0, whose low bits count as 0 to align it.",
                1 index_size: IndexSize "The size of an index.",
                2 first_provokes: bool "Flat values are those of a primitive's first vertex, not its last. In a fan that is the one after the hub.",
            }
        }
        $callback! {
            /// From clip space to the window: each coordinate over w, times its scale, plus its offset.
            Viewport at 0x030 {
                0 scale_x: Real "In pixels.",
                1 scale_y: Real "In pixels.",
                2 scale_z: Real "Depth runs from 0 to 1.",
                3 offset_x: Real "In pixels. Pixel 0 has its centre at 0.5.",
                4 offset_y: Real "The same.",
                5 offset_z: Real "Depth runs from 0 to 1.",
            }
        }
        $callback! {
            /// Which pixels may be drawn.
            Scissor at 0x038 {
                0 left: Bits<14> "The least x.",
                1 top: Bits<14> "The least y.",
                2 right: Bits<14> "The first x past them: at most 8,192, and the surfaces' width.",
                3 bottom: Bits<14> "The first y past them.",
            }
        }
        $callback! {
            /// How primitives are clipped, culled and set up. An output's word of 0 means that there is none.
            Raster at 0x040 {
                0 clip_word: Bits<7> "The output that is the first clip distance. A point is kept where none is negative.",
                1 clip_distances: Bits<4> "Their number: at most 8.",
                2 size_word: Bits<7> "The output that is a point's size.",
                3 edge_word: Bits<7> "The output that, unless its bits are 0, flags the edge that starts at the vertex.",
                4 front_is_positive: bool "A front face has `(x1 - x0) * (y2 - y0) > (x2 - x0) * (y1 - y0)` in the window.",
                5 cull_front: bool "Front faces are not drawn.",
                6 cull_back: bool "Back faces are not drawn.",
                7 front_mode: PolygonMode "What is drawn of a front face.",
                8 back_mode: PolygonMode "What is drawn of a back face.",
                9 bottom_edges: bool "A centre on a level edge is inside if the edge has the triangle's greatest y, not its least.",
                10 offset_fill: bool "Filled triangles get the polygon offset.",
                11 offset_line: bool "Those drawn as lines do.",
                12 offset_point: bool "Those drawn as points do.",
                13 offset_units: Real "The offset, in steps of the depth buffer,",
                14 offset_factor: Real "plus this times the triangle's greater depth slope.",
                15 point_size: Real "The side of a point, unless an output gives it.",
                16 line_width: Real "The width of a line.",
                17 stipple: bool "Lines are stippled.",
                18 stipple_pattern: Bits<16> "A bit for each step along a line, lowest first: 1 to draw.",
                19 stipple_repeat: Bits<8> "The pixels in a step, less one.",
            }
        }
        $callback! {
            /// Where a draw's pixels go. A base is a multiple of 256, and a pitch counts pieces.
            Targets at 0x060 {
                0 has_colour: bool "Colours go to the ROPs.",
                1 colour_base: Bits<32> "The colour surface.",
                2 colour_pitch: Bits<10> "Its pitch.",
                3 has_depth: bool "Pixels must pass the stencil test and the depth test.",
                4 depth_base: Bits<32> "The surface of depth and stencil.",
                5 depth_pitch: Bits<10> "Its pitch.",
            }
        }
        $callback! {
            /// The depth test.
            Depth at 0x068 {
                0 test: Test "When a pixel's depth passes.",
                1 write: bool "The depth of a pixel that passes both tests is stored.",
            }
        }
        $callback! {
            /// The stencil test: element 0 for front faces, and element 1 for back faces.
            Stencil at 0x070 {
                0 test: Test "When the reference passes.",
                1 reference: Bits<8> "The reference.",
                2 test_mask: Bits<8> "The bits that are compared.",
                3 write_mask: Bits<8> "The bits that can change.",
                4 on_fail: StencilOp "If this test fails.",
                5 on_depth_fail: StencilOp "If only the depth test fails.",
                6 on_pass: StencilOp "If both pass.",
            }
        }
        $callback! {
            /// How a colour meets the stored one.
            Blend at 0x080 {
                0 channels: Bits<4> "The channels that are written: red in the lowest bit.",
                1 srgb: bool "The surface's red, green and blue are in sRGB.",
                2 blends: bool "The colour is blended.",
                3 colour_op: BlendOp "For red, green and blue.",
                4 colour_source: BlendFactor "The new colour's weight.",
                5 colour_destination: BlendFactor "The stored one's.",
                6 alpha_op: BlendOp "For alpha.",
                7 alpha_source: BlendFactor "The new alpha's weight.",
                8 alpha_destination: BlendFactor "The stored one's.",
                9 red: Bits<16> "The constant colour, where 65,535 is 1.",
                10 green: Bits<16> "The same.",
                11 blue: Bits<16> "The same.",
                12 alpha: Bits<16> "The same.",
                13 logic: bool "The result then goes through a logic operation with the stored bytes.",
                14 logic_op: Bits<4> "Its truth table: bit `2 * new + stored`.",
            }
        }
        $callback! {
            /// An attribute of every vertex: 16 elements. It gives the shader four words.
            ///
            /// An integer becomes the nearest float. Components that are not stored are 0, 0, 0 and 1.
            Attribute at 0x100 {
                0 base: Bits<32> "The address of vertex 0's. The low bits of a vertex's address count as 0, to align a component.",
                1 stride: Bits<16> "The bytes from one vertex's to the next.",
                2 vertices: Bits<32> "The vertices that the buffer has. The stored components of any other read as 0.",
                3 last_component: Bits<2> "The components that are stored, less one.",
                4 component: Component "How.",
                5 normalised: bool "An integer's float is multiplied by `Component::scale`. The most negative integer counts as one more.",
            }
        }
        $callback! {
            /// Where a plane comes from: 96 elements.
            Route at 0x200 {
                0 kind: PlaneKind "What it holds.",
                1 front_word: Bits<7> "The output, for points, lines and front faces.",
                2 back_word: Bits<7> "The output for back faces.",
                3 sprite: Sprite "What takes its place in a point, if the plane is linear or in perspective.",
            }
        }
    };
}

/// The registers from one element of a group to the next.
pub const ELEMENT_STRIDE: u32 = 8;
/// The first index past the state registers.
pub const STATE_REGISTERS: u32 = Route::FIRST + ELEMENT_STRIDE * MAX_PLANES as u32;

/// What a register can hold.
trait Value: Copy {
    fn to_word(self) -> u32;
    fn from_word(word: u32) -> Self;
}

macro_rules! values {
    ($($type:ty: $to:expr, $from:expr;)*) => {$(
        impl Value for $type {
            fn to_word(self) -> u32 {
                $to(self)
            }

            fn from_word(word: u32) -> Self {
                $from(word)
            }
        }
    )*};
}
values! {
    u32: |it| it, |word| word;
    f32: f32::to_bits, f32::from_bits;
    bool: u32::from, |word: u32| word & 1 == 1;
}

macro_rules! choice {
    ($(#[$doc:meta])* $type:ident $variants:tt) => {
        values! {
            $type: |it| it as u32, |word: u32| {
                let code = word as usize % $type::ALL.len().next_power_of_two();
                $type::ALL.get(code).copied().unwrap_or_default()
            };
        }
    };
}
crate::graphics_choices!(choice);

macro_rules! software {
    (Bits) => {
        u32
    };
    (Real) => {
        f32
    };
    ($type:ident) => {
        $type
    };
}

macro_rules! group {
    ($(#[$doc:meta])* $group:ident at $first:literal {
        $($offset:literal $name:ident: $type:ident $(<$bits:literal>)? $meaning:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $group {
            $(#[doc = $meaning] pub $name: software!($type),)*
        }

        impl $group {
            /// The index of its first register.
            pub const FIRST: u32 = $first;

            fn registers(&self, element: usize) -> impl Iterator<Item = (u32, u32)> + use<> {
                let first = $first + ELEMENT_STRIDE * element as u32;
                [$((first + $offset, self.$name.to_word())),*].into_iter()
            }

            fn write(&mut self, element: usize, index: u32, word: u32) {
                match index.wrapping_sub($first + ELEMENT_STRIDE * element as u32) {
                    $($offset => self.$name = Value::from_word(word $(& u32::MAX >> (32 - $bits))?),)*
                    _ => {}
                }
            }
        }
    };
}
state_table!(group);

macro_rules! state {
    ($($single:ident: $one:ident,)* ; $($list:ident: [$many:ident; $most:expr],)*) => {
        /// Every state register. At the start of a command buffer their values are not defined.
        #[derive(Clone, Debug, PartialEq)]
        pub struct State {
            $(#[doc = concat!("See [`", stringify!($one), "`].")] pub $single: $one,)*
            $(#[doc = concat!("See [`", stringify!($many), "`].")] pub $list: [$many; $most],)*
        }

        impl Default for State {
            fn default() -> Self {
                Self { $($single: $one::default(),)* $($list: [$many::default(); _],)* }
            }
        }

        impl State {
            /// Writes a register. An index that names none is ignored.
            pub fn write(&mut self, index: u32, word: u32) {
                $(self.$single.write(0, index, word);)*
                $(let element = (index.wrapping_sub($many::FIRST) / ELEMENT_STRIDE) as usize;
                if let Some(item) = self.$list.get_mut(element) {
                    item.write(element, index, word);
                })*
            }

            /// The index and the value of each register that a draw uses, in order.
            pub(super) fn registers(&self) -> Vec<(u32, u32)> {
                let mut all = vec![];
                $(all.extend(self.$single.registers(0));)*
                let counts = [2, self.linkage.attributes, self.linkage.planes];
                let mut counts = counts.into_iter().map(|count| count as usize);
                $(let used = self.$list.iter().take(counts.next().unwrap_or(0)).enumerate();
                all.extend(used.flat_map(|(element, item)| item.registers(element)));)*
                all.sort_unstable();
                all
            }
        }
    };
}
state! {
    program: Program,
    linkage: Linkage,
    assembly: Assembly,
    viewport: Viewport,
    scissor: Scissor,
    raster: Raster,
    targets: Targets,
    depth: Depth,
    blend: Blend,
    ;
    stencils: [Stencil; 2],
    attributes: [Attribute; MAX_ATTRIBUTES],
    routes: [Route; MAX_PLANES],
}
