//! A draw: its program, and the state registers.

use tesla_compiler::tgsi::{Parameters, Program, Variant};
use tesla_isa::Compare;
use tesla_isa::graphics::{
    self, Blend, BlendFactor, PolygonMode, Raster, Scissor, State, Targets, Test, Topology,
    Viewport,
};

use super::Shaders;
use super::context::Context;
use super::submission::Submission;
use super::target::{Target, intersection, is_empty, quantise};
use crate::gallium::{Draw, Format, Rasteriser};
use crate::{Result, unsupported};

/// The chip has no instances, so each is a draw of its own.
const MOST_INSTANCES: u32 = 1 << 16;

impl Submission<'_> {
    pub fn draw(&mut self, draw: &Draw) -> Result {
        let context = &self.client.context;
        if context.rasteriser.discards_all {
            return Ok(());
        }
        if draw.instances > MOST_INSTANCES {
            return Err(unsupported(format!("more than {MOST_INSTANCES} instances at once")));
        }
        let shapes = shapes(draw.topology, &context.rasteriser.raster);
        if let Some(shape) = (0..3).find(|&shape| shapes[shape] && context.rasteriser.smooth[shape])
        {
            return Err(unsupported(format!(
                "antialiased {}",
                ["points", "lines", "polygons"][shape]
            )));
        }
        let program =
            self.program(Shaders::Handles(context.shaders), variant(context, draw.topology))?;
        (0..draw.instances).try_for_each(|instance| self.draw_instance(draw, &program, instance))
    }

    fn draw_instance(&mut self, draw: &Draw, program: &Program, instance: u32) -> Result {
        if self.batch.is_full(self.device.memory()) {
            self.flush()?;
        }
        let textures = self.textures(program)?;
        let [colour, depth] = self.framebuffer()?;
        let context = &self.client.context;
        let mut state = fixed_functions(context, colour, depth);
        if is_empty(state.scissor) {
            return Ok(());
        }
        state.targets.has_colour &= program.writes_colour;
        let alpha_reference = context.tests.alpha_reference;
        let parameters = Parameters { alpha_reference, textures, instance, ..context.parameters };
        let constants =
            program.constants(context.constants.each_ref().map(Vec::as_slice), &parameters);
        self.load(&mut state, program, constants)?;
        for (attribute, &element) in state.attributes.iter_mut().zip(&program.elements) {
            *attribute = self.attribute(element, draw, instance)?;
        }
        let [first, count] = if draw.is_indexed {
            self.indices(&mut state.assembly, draw)?
        } else {
            [draw.first, draw.count]
        };
        let Draw { topology, bias, .. } = *draw;
        self.batch.commands.draw(&state, graphics::Draw { topology, first, count, bias });
        Ok(())
    }

    /// Puts a program and its constants in memory, and sets the registers that follow from it.
    pub fn load(&mut self, state: &mut State, program: &Program, constants: Vec<u32>) -> Result {
        let Program {
            kernel,
            linkage,
            routes,
            clip_word,
            clip_distances,
            size_word,
            edge_word,
            ..
        } = program;
        // With a word to spare, since an SM may fetch the one after the last.
        let code =
            kernel.code.iter().chain([&0]).flat_map(|&word| [word as u32, (word >> 32) as u32]);
        let memory = self.device.memory_mut();
        state.program = graphics::Program {
            code_base: self.batch.place(memory, code.collect())?,
            code_length: kernel.code.len() as u32,
            constant_base: self.batch.place(memory, constants)?,
            registers: kernel.registers,
            local_bytes: kernel.local_bytes,
        };
        state.linkage = *linkage;
        state.routes[..routes.len()].copy_from_slice(routes);
        let [clip_word, clip_distances, size_word, edge_word] =
            [clip_word, clip_distances, size_word, edge_word].map(|it| *it);
        state.raster = Raster { clip_word, clip_distances, size_word, edge_word, ..state.raster };
        Ok(())
    }
}

/// Whether a draw may give points, lines and filled polygons.
fn shapes(topology: Topology, raster: &Raster) -> [bool; 3] {
    let faces = [(raster.front_mode, raster.cull_front), (raster.back_mode, raster.cull_back)];
    match topology {
        Topology::Points => [true, false, false],
        Topology::Lines | Topology::LineLoop | Topology::LineStrip => [false, true, false],
        _ => [PolygonMode::Point, PolygonMode::Line, PolygonMode::Fill]
            .map(|it| faces.contains(&(it, false))),
    }
}

fn variant(context: &Context, topology: Topology) -> Variant {
    let (rasteriser @ Rasteriser { raster, .. }, alpha) =
        (&context.rasteriser, context.tests.alpha);
    let [points, lines, polygons] = shapes(topology, raster);
    let has_edges = topology as u32 >= Topology::Triangles as u32;
    Variant {
        // The codes of the two agree up to that of `Always`.
        alpha_test: (alpha != Test::Always).then(|| Compare::ALL[alpha as usize]),
        polygon_stipple: rasteriser.polygon_stipple && polygons,
        clip_planes: rasteriser.clip_planes,
        clamp_vertex_colours: rasteriser.clamp_vertex_colours,
        clamp_pixel_colours: rasteriser.clamp_pixel_colours,
        flat_colours: rasteriser.flat,
        two_sided: rasteriser.two_sided,
        sprite_coordinates: if points { rasteriser.sprite_coordinates } else { 0 },
        inverted_sprites: points && rasteriser.sprite_is_inverted,
        point_size: points && rasteriser.size_per_vertex,
        edge_flags: has_edges && (points || lines),
    }
}

/// The registers that depend on neither the shaders nor the vertices.
fn fixed_functions(context: &Context, colour: Option<Target>, depth: Option<Target>) -> State {
    let Context { viewport, rasteriser, tests, .. } = *context;
    let bounds = colour.iter().chain(&depth).map(|target| target.bounds);
    let scissor = rasteriser.scissor.then_some(context.scissor);
    let mut state = State {
        viewport,
        // The clipper lets triangles reach into its guard band.
        scissor: intersection(bounds.chain(scissor).chain([pixels_of(&viewport)])),
        raster: rasteriser.raster,
        depth: tests.depth,
        stencils: tests.stencils,
        ..State::default()
    };
    state.assembly.first_provokes = rasteriser.first_provokes;
    state.stencils[0].reference = context.stencil_references[0];
    state.stencils[1].reference = context.stencil_references[usize::from(tests.two_sided)];
    if let Some(Target { base: colour_base, pitch: colour_pitch, format, .. }) = colour {
        state.blend = blend(context, format);
        let has_colour = state.blend.channels != 0;
        state.targets = Targets { has_colour, colour_base, colour_pitch, ..state.targets };
    }
    if let Some(Target { base: depth_base, pitch: depth_pitch, .. }) = depth {
        state.targets =
            Targets { has_depth: !tests.are_off(), depth_base, depth_pitch, ..state.targets };
    }
    state
}

fn pixels_of(viewport: &Viewport) -> Scissor {
    let ends = |offset: f32, scale: f32| {
        [-0.5, 0.5].map(|side| (offset + 2.0 * side * scale.abs()).round() as u32)
    };
    let [left, right] = ends(viewport.offset_x, viewport.scale_x);
    let [top, bottom] = ends(viewport.offset_y, viewport.scale_y);
    Scissor { left, top, right, bottom }
}

fn blend(context: &Context, format: Format) -> Blend {
    let [red, green, blue, alpha] = context.blend_colour.map(|it| quantise(it, u16::MAX.into()));
    let mut blend = Blend { red, green, blue, alpha, srgb: format.is_srgb(), ..context.blend };
    if format.is_opaque() {
        // The stored alpha counts as 1.
        for factor in [&mut blend.colour_source, &mut blend.colour_destination] {
            *factor = match *factor {
                BlendFactor::DestinationAlpha => BlendFactor::One,
                BlendFactor::InverseDestinationAlpha | BlendFactor::SaturatedAlpha => {
                    BlendFactor::Zero
                }
                other => other,
            };
        }
    }
    blend
}
