//! A scene that needs no Mesa: a lit torus and its shadow on a mip-mapped floor. Its shaders are in
//! assembly, and its commands are built here.

mod shapes;

use tesla_isa::graphics::sampler::{LevelFilter, Sampler, Swizzle};
use tesla_isa::graphics::{
    Attribute, Blend, BlendFactor, Clear, Commands, Depth, Draw, IndexSize, Linkage, PlaneKind,
    Program, Route, Scissor, State, Stencil, StencilOp, Targets, Test, Topology, Viewport, surface,
};
use tesla_isa::{Instruction, Kernel, Op, assemble};
use tesla_sim::driver::{Device, LaunchStats, Memory};

use crate::{Frame, Result};
use shapes::{Matrix, Mesh, Vector, Vertex, camera, chequers, product, shadow, unit};

const SKY: [u8; 4] = [150, 190, 230, 255];
const EYE: Vector = [0.0, 2.3, 5.2];
/// The way to the light.
const LIGHT: Vector = [-0.45, 0.8, 0.45];
const TEXTURE_SIDE: usize = 64;

/// Draws the scene with one command buffer, at a width and a height.
pub fn draw_scene(device: &mut Device, size: [u32; 2]) -> Result<(Frame, LaunchStats)> {
    let ([width, height], memory) = (size, device.memory_mut());
    let mut state = pipeline(memory, size)?;
    let Targets { colour_base, depth_base, colour_pitch: pitch, .. } = state.targets;
    let mut commands = Commands::default();
    for (base, value) in [(colour_base, u32::from_le_bytes(SKY)), (depth_base, surface::MAX_DEPTH)]
    {
        commands.clear(Clear { base, pitch, from: [0; 2], to: size, value, mask: u32::MAX });
    }

    let view = camera(EYE, 0.24, width as f32 / height as f32);
    let tiles = texture(memory, [[235, 235, 225, 255], [60, 70, 85, 255]])?;
    let paint = texture(memory, [[118, 185, 0, 255], [40, 90, 10, 255]])?;
    let floor = bind(memory, &mut state, &Mesh::floor())?;
    state.program.constant_base = constants(memory, view, tiles, 0.0)?;
    commands.draw(&state, floor);

    // Its triangles have about as many pixels at any size.
    let cells = [width * 5 / 42, height / 14].map(|it| it.max(3));
    let torus = bind(memory, &mut state, &Mesh::torus(cells))?;
    commands.draw(&darken(memory, &state, product(view, shadow(LIGHT)), paint)?, torus);
    state.program.constant_base = constants(memory, view, paint, 0.7)?;
    commands.draw(&state, torus);

    let stats = device.run_commands(&commands)?;
    let places = (0..height).flat_map(|y| (0..width).map(move |x| surface::offset(pitch, x, y)));
    let words = places.map(|offset| device.memory().load_word(colour_base + offset).to_le_bytes());
    let pixels = words.map(|[red, green, blue, _]| [red, green, blue]).collect();
    Ok((Frame { width, height, pixels }, stats))
}

/// The state that all draws share: the shaders, the planes between them, and the surfaces.
fn pipeline(memory: &mut Memory, size: [u32; 2]) -> Result<State> {
    let Kernel { code, registers, .. } =
        assemble("shaders.s", include_str!("shaders.s")).expect("a test draws the scene");
    let is_exit = |&word: &u64| Instruction::decode(word).is_ok_and(|it| it.op == Op::Exit);
    let pixel_entry = code.iter().take_while(|word| !is_exit(word)).count() as u32 + 1;
    let code_base =
        upload(memory, code.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]))?;

    let ([width, height], mut state) = (size, State::default());
    state.program =
        Program { code_base, code_length: code.len() as u32, registers, ..Program::default() };
    state.linkage =
        Linkage { pixel_entry, attributes: 3, outputs: 9, planes: 6, ..Linkage::default() };
    state.routes[0].kind = PlaneKind::InverseW;
    for (route, word) in state.routes[1..6].iter_mut().zip(4..) {
        *route =
            Route { kind: PlaneKind::Perspective, front_word: word, back_word: word, ..*route };
    }

    // Row 0 is the top, which turns the triangles over.
    let (x, y) = (width as f32 / 2.0, height as f32 / 2.0);
    state.viewport =
        Viewport { scale_x: x, scale_y: -y, scale_z: 0.5, offset_x: x, offset_y: y, offset_z: 0.5 };
    state.scissor = Scissor { left: 0, top: 0, right: width, bottom: height };
    state.raster.cull_back = true;

    let (bytes, pitch) = (surface::bytes(width, height).into(), surface::pitch(width));
    let (colour_base, depth_base) = (memory.allocate(bytes)?, memory.allocate(bytes)?);
    state.targets = Targets {
        has_colour: true,
        colour_base,
        colour_pitch: pitch,
        has_depth: true,
        depth_base,
        depth_pitch: pitch,
    };
    state.depth = Depth { test: Test::Less, write: true };
    state.stencils = [Stencil { test: Test::Always, ..Stencil::default() }; 2];
    state.blend.channels = 0xf;
    Ok(state)
}

/// The state in which a mesh dims what is behind it. The stencil lets that happen once to each pixel.
fn darken(memory: &mut Memory, state: &State, matrix: Matrix, sampler: u32) -> Result<State> {
    let mut state = state.clone();
    state.program.constant_base = constants(memory, matrix, sampler, 0.0)?;
    state.depth = Depth { test: Test::Always, write: false };
    let once = Stencil {
        test: Test::Equal,
        test_mask: 0xff,
        write_mask: 0xff,
        on_pass: StencilOp::Increment,
        ..Stencil::default()
    };
    state.stencils = [once; 2];
    state.blend = Blend {
        blends: true,
        colour_destination: BlendFactor::ConstantAlpha,
        alpha: 30_000,
        ..state.blend
    };
    Ok(state)
}

/// Uploads a mesh, points the state at it, and gives its draw.
fn bind(memory: &mut Memory, state: &mut State, mesh: &Mesh) -> Result<Draw> {
    let first = upload(memory, mesh.vertices.as_flattened().iter().map(|it| it.to_bits()))?;
    let (stride, vertices) = (size_of::<Vertex>() as u32, mesh.vertices.len() as u32);
    for (attribute, (offset, last_component)) in
        state.attributes.iter_mut().zip([(0, 2), (12, 2), (24, 1)])
    {
        *attribute =
            Attribute { base: first + offset, stride, vertices, last_component, ..*attribute };
    }
    state.assembly.index_base = upload(memory, mesh.indices.iter().copied())?;
    state.assembly.index_size = IndexSize::Word;
    Ok(Draw { topology: Topology::Triangles, count: mesh.indices.len() as u32, ..Draw::default() })
}

/// Uploads a draw's constants, in the order that the shaders expect.
fn constants(memory: &mut Memory, matrix: Matrix, sampler: u32, highlight: f32) -> Result<u32> {
    let (light, eye) = (unit(LIGHT), unit(EYE));
    let halfway = unit([0, 1, 2].map(|axis| light[axis] + eye[axis]));
    let floats = matrix.as_flattened().iter().chain(&light).chain(&halfway);
    upload(memory, floats.map(|it| it.to_bits()).chain([sampler, highlight.to_bits()]))
}

/// Uploads a texture with all its levels, and gives its sampler's address.
fn texture(memory: &mut Memory, colours: [[u8; 4]; 2]) -> Result<u32> {
    let (levels, last) = (chequers(TEXTURE_SIDE, colours), TEXTURE_SIDE as u32 - 1);
    let mut sampler = Sampler {
        last: [last, last, 0],
        last_level: levels.len() as u32 - 1,
        swizzle: [Swizzle::Red, Swizzle::Green, Swizzle::Blue, Swizzle::Alpha],
        normalised: true,
        magnify_linear: true,
        minify_linear: true,
        level_filter: LevelFilter::Linear,
        greatest: i16::MAX,
        ..Sampler::default()
    };
    for (rows, base) in levels.iter().zip(&mut sampler.levels) {
        let side = rows.len() as u32;
        *base = memory.allocate(surface::bytes(side, side).into())?;
        for (texel, index) in rows.iter().flatten().zip(0..) {
            memory.store(
                *base + surface::offset(surface::pitch(side), index % side, index / side),
                texel,
            );
        }
    }
    upload(memory, sampler.to_words())
}

fn upload(memory: &mut Memory, words: impl IntoIterator<Item = u32>) -> Result<u32> {
    let bytes: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let address = memory.allocate(bytes.len() as u64)?;
    memory.store(address, &bytes);
    Ok(address)
}
