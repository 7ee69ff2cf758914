//! From shaded vertices to pixels, bit for bit. Every input has a result.
//!
//! Floats are added and multiplied as by `fadd` and `fmul`, and `1 / x` is rounded likewise. A denormal
//! counts as 0, and so does a word past a vertex's outputs. `>>` rounds down. `fixed(x, p, n)` is
//! `|x| * 2^p`, rounded with halves up and at most `2^n`, with the sign of `x`; there NaN is infinite.
//!
//! # Clipping
//!
//! The clip planes are, in order, near, far, `x = -4w`, `x = 4w`, `y = -4w`, `y = 4w` and the clip
//! distances. A vertex's distance `d` from one is `w + z`, `w - z`, `4w + x` and so on. It is outside if
//! the exact distance is negative.
//!
//! A primitive is dropped if a coordinate or a clip distance is not below [`HUGE`] in size, or if all its
//! vertices are outside one clip plane or one side of `-w <= x, y <= w`. Nothing is clipped at those sides,
//! so the scissor must lie within the viewport.
//!
//! A vertex also has two *weights*: its shares of the primitive's second and third vertex. Each plane
//! in turn makes a new list of vertices. A vertex stays if it is inside, and a cut follows it if just one of
//! it and the next is. The list of a triangle is a ring, and keeps at most [`MAX_POLYGON`] vertices.
//!
//! With `t = d_in * (1 / (d_in - d_out))`, or 1 if that is greater or NaN, the cut has `(out - in) * t + in`
//! for each coordinate, clip distance and weight. Then the plane's own coordinate is made `±w` or `±4w`.
//! Edges along the plane are flagged. A ring is drawn as a fan about its first vertex, whose inner edges are
//! not flagged. Whatever is left with a `w` that is not positive is dropped.
//!
//! Outputs are thus cut in clip space, even those of a linear plane.
//!
//! # The window
//!
//! A coordinate becomes `x * (1 / w) * scale + offset`. Then x and y are `fixed(.., 8, 23)`. The depth `z`
//! is `fixed(.., 32, 32)` and a weight is `fixed(.., 30, 30)`, both at least 0.
//!
//! # Corners and boxes
//!
//! Everything is drawn from three *corners* and a box of pixels.
//!
//! | Of a | The corners are | The box has the centres |
//! |---|---|---|
//! | triangle | its vertices | within their bounds |
//! | line | its start and its end less `h`, and its start plus `h`, on the minor axis | from its start up to but not at its end on the major axis, and within `h` of its bounds on the other |
//! | point | its vertex plus (`-h`, `-h`), (`h`, `-h`) and (`-h`, `h`) | within `h`, but not at the least x, nor at the least y, or with `bottom_edges` the greatest |
//!
//! A line's major axis is x unless it is longer in y, and its `h` is 128 times `fixed(width, 0, 10)`.
//! A point's is `fixed(size, 7, 17)`. Both are at least 128. Corner `i` of a clipped triangle has the size of
//! vertex `i`. The origin is the box's first pixel, made at least 0 and rounded down to even coordinates.
//!
//! The edge function `E_i` is the exact area of the parallelogram that a pixel's centre spans with the two
//! corners other than `i`, positive on the side of corner `i`. The three add up to `area`. A pixel of the box
//! and the scissor is covered if a triangle's three functions, or a line's `E_2` and `E_0 + E_1`, are
//! positive. A 0 will do if the function grows with x, or is level and grows with y; with `bottom_edges`,
//! falls.
//!
//! A triangle with no area faces as a negative one does, and is not filled. One that is drawn as lines
//! starts the stipple pattern again at its first. The pattern moves on with each pixel along the major axis
//! of the box, and each run of drawn pixels is a primitive of its own, with the line's origin.
//!
//! # Planes
//!
//! Given an integer `v_i` at each corner, the plane is `(v_0 E_0 + v_1 E_1 + v_2 E_2) / area`. For each of
//! its `c`, `a` and `b` the sum is exact. The sum's size and the area are cut to their leading 32 bits, `n`
//! and `m`, and so is the product of `n` and `(2^63 - 1) / m`, rounded down. A float is rounded from those
//! bits. So a level plane is exact.
//!
//! Three floats are *aligned* thus: with `E` the greatest exponent field, 255 included, each significand
//! `<< 7` is shifted right by `E - e` and given its sign. With `o` the aligned outputs of the primitive's
//! vertices and `s` and `t` a corner's weights, `v = o_0 + (s * (o_1 - o_0) + t * (o_2 - o_0) >> 30)`. A
//! sprite's 1 is `2^30`. In perspective, `v` becomes `v * q >> 30`, where `q` is the corner's among the
//! aligned `1 / w`. The plane of `1 / w` is that of 1 in perspective. Those of x, y and z take the
//! corners' own, and z the polygon offset too.
//!
//! For the depth plane a corner has `Z = z - (z >> 24)`, in 256ths of a step, and `v_i = Z_i - Z_0`. The
//! sizes of `c`, `a` and `b` are rounded to the plane's unit, halves up. Then `c` gains `Z_0` and the
//! polygon offset. That is `fixed(slope * factor + units, 8, 32)`, where the slope is the greater size of the
//! triangle's `a` and `b` as floats, in steps, or 0 if it has no area.

/// The bits after the point of a window coordinate.
pub const SUBPIXEL_BITS: u32 = 8;
/// The guard band reaches this many times as far from the viewport's centre as the viewport does.
pub const GUARD_BAND: f32 = 4.0;
/// The least size that a coordinate or a clip distance must not have: 2^121. Below it no cut overflows.
pub const HUGE: f32 = f32::from_bits(248 << 23);
/// The clip planes before those of the clip distances.
pub const FIXED_CLIP_PLANES: usize = 6;
/// The most vertices of a clipped triangle. Only rounding could make more than 17.
pub const MAX_POLYGON: usize = 31;
/// The greatest width of a line and side of a point, in pixels. The least is 1.
pub const MAX_WIDTH: u32 = 1024;
