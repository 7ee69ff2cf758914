//! The commands of one submission, in turn.

use std::mem;
use std::rc::Rc;

use tesla_compiler::tgsi::{self, MAX_TGSI_BYTES, Program, Shader, Variant};
use tesla_sim::driver::Device;

use super::batch::Batch;
use super::{Client, Readback, Shaders, no_such};
use crate::gallium::{Command, Object, Query, Region};
use crate::{Result, damaged};

/// The object of this kind that a handle names.
macro_rules! object {
    ($objects:expr, $kind:ident, $handle:expr) => {
        match $objects.get_mut(&$handle) {
            Some(Object::$kind(object)) => Ok(object),
            _ => Err(no_such(&stringify!($kind).to_lowercase(), $handle)),
        }
    };
}

/// A copy of it, or none for the handle 0.
macro_rules! optional {
    ($objects:expr, $kind:ident, $handle:expr) => {
        ($handle != 0).then(|| object!($objects, $kind, $handle).cloned()).transpose()
    };
}

pub struct Submission<'a> {
    pub device: &'a mut Device,
    pub client: &'a mut Client,
    pub batch: Batch,
    readbacks: Vec<Readback>,
}

impl<'a> Submission<'a> {
    pub fn new(device: &'a mut Device, client: &'a mut Client) -> Self {
        Self { device, client, batch: Batch::default(), readbacks: vec![] }
    }

    pub fn run(mut self, commands: Vec<Command>) -> Result<Vec<Readback>> {
        commands.into_iter().try_for_each(|command| self.obey(command))?;
        self.flush()?;
        Ok(self.readbacks)
    }

    /// Runs what has been gathered, and credits its pixels to the queries that are counting.
    pub fn flush(&mut self) -> Result {
        let Client { objects, context, .. } = self.client;
        let passed = mem::take(&mut self.batch).run(self.device, !context.queries.is_empty())?;
        for &handle in &context.queries {
            object!(objects, Query, handle)?.passed += u64::from(passed);
        }
        Ok(())
    }

    /// Does so if a query is counting.
    pub fn settle_queries(&mut self) -> Result {
        if self.client.context.queries.is_empty() { Ok(()) } else { self.flush() }
    }

    /// Compiles two shaders for this state, unless that has been done.
    pub fn program(&mut self, shaders: Shaders, variant: Variant) -> Result<Rc<Program>> {
        let Client { objects, programs, .. } = self.client;
        if let Some(program) = programs.get(&(shaders, variant)) {
            return Ok(program.clone());
        }
        let mut parse = |stage: usize| -> Result<_> {
            Ok(Shader::parse(match shaders {
                Shaders::Handles(handles) => object!(objects, Shader, handles[stage])?,
                Shaders::Texts(texts) => texts[stage],
            })?)
        };
        let program =
            Rc::new(tgsi::compile(&parse(0)?, &parse(1)?, &variant, self.device.config())?);
        programs.insert((shaders, variant), program.clone());
        Ok(program)
    }

    fn obey(&mut self, command: Command) -> Result {
        let Client { objects, context, resources, .. } = self.client;
        match command {
            Command::Create(handle, object) => {
                if handle == 0 || objects.insert(handle, object).is_some() {
                    return Err(damaged(format!(
                        "a new object has the handle {handle}, which is taken"
                    )));
                }
            }
            Command::ContinueShader(handle, more) => {
                let text = object!(objects, Shader, handle)?;
                // The compiler refuses a text that has grown past its limit.
                if text.len() <= MAX_TGSI_BYTES {
                    text.push_str(&more);
                }
            }
            Command::Destroy(handle) => self.destroy(handle)?,
            Command::UseContext(number) => self.use_context(number)?,
            Command::DestroyContext(number) => {
                self.use_context(0)?;
                self.client.other_contexts.remove(&number);
            }
            Command::Bind(0) => {}
            Command::Bind(handle) => match objects.get(&handle) {
                Some(Object::Blend(blend)) => context.blend = *blend,
                Some(Object::Rasteriser(rasteriser)) => context.rasteriser = *rasteriser,
                Some(Object::Tests(tests)) => context.tests = *tests,
                Some(Object::Elements(elements)) => context.elements.clone_from(elements),
                _ => return Err(no_such("state object", handle)),
            },
            Command::BindShader { stage, handle } => context.shaders[stage] = handle,
            Command::BindViews { stage, first, handles } => {
                for (view, handle) in context.views[stage].iter_mut().skip(first).zip(handles) {
                    *view = optional!(objects, View, handle)?;
                }
            }
            Command::BindSamplers { stage, first, handles } => {
                for (sampler, handle) in context.samplers[stage].iter_mut().skip(first).zip(handles)
                {
                    *sampler = optional!(objects, Sampler, handle)?.unwrap_or_default();
                }
            }
            Command::Framebuffer { colour, depth } => {
                context.colour = optional!(objects, Surface, colour)?;
                context.depth = optional!(objects, Surface, depth)?;
            }
            Command::Constants { stage, words } => context.constants[stage] = words,
            Command::VertexBuffers(buffers) => context.vertex_buffers = buffers,
            Command::IndexBuffer(buffer) => context.index_buffer = buffer,
            Command::Viewport(viewport) => context.viewport = viewport,
            Command::Scissor(scissor) => context.scissor = scissor,
            Command::StencilReferences(references) => context.stencil_references = references,
            Command::BlendColour(colour) => context.blend_colour = colour,
            Command::ClipPlanes(planes) => context.parameters.clip_planes = planes,
            Command::Stipple(pattern) => context.parameters.stipple = pattern,
            Command::Clear(clear) => self.clear(&clear)?,
            Command::Draw(draw) => self.draw(&draw)?,
            Command::Blit(blit) => self.blit(blit)?,
            Command::Copy { from, to } => {
                self.flush()?;
                let (resources, memory) = (&mut self.client.resources, self.device.memory_mut());
                resources.write(memory, &to, &resources.read(memory, &from)?)?;
                resources.get_mut(to.resource)?.is_fresh = true;
            }
            Command::BeginQuery(handle) => {
                self.flush()?;
                object!(self.client.objects, Query, handle)?.passed = 0;
                self.client.context.queries.insert(handle);
            }
            Command::EndQuery(handle) => self.end_query(handle)?,
            Command::ReportQuery(handle) => {
                let query @ Query { resource, offset, .. } = *object!(objects, Query, handle)?;
                let (result, memory) = (query.result(), self.device.memory_mut());
                let region = Region::of_buffer(resource, offset, result.len() as u32);
                resources.write(memory, &region, &result)?;
                self.readbacks.push(Readback::of(resources, memory, region)?);
            }
        }
        Ok(())
    }

    fn end_query(&mut self, handle: u32) -> Result {
        if self.client.context.queries.contains(&handle) {
            self.flush()?;
            self.client.context.queries.remove(&handle);
        }
        Ok(())
    }

    fn destroy(&mut self, handle: u32) -> Result {
        self.end_query(handle)?;
        if let Some(Object::Shader(_)) = self.client.objects.remove(&handle) {
            let uses =
                |shaders| matches!(shaders, Shaders::Handles(both) if both.contains(&handle));
            self.client.programs.retain(|(shaders, _), _| !uses(*shaders));
        }
        Ok(())
    }

    /// Each context's commands come in submissions of their own, which start with this.
    fn use_context(&mut self, number: u32) -> Result {
        if number != self.client.context_number {
            self.flush()?;
            let Client { context, context_number, other_contexts, .. } = self.client;
            let former = mem::replace(context, other_contexts.remove(&number).unwrap_or_default());
            other_contexts.insert(mem::replace(context_number, number), former);
        }
        Ok(())
    }
}
