//! What Mesa asks for, in the terms of its driver interface, Gallium. Where the chip has a type for
//! the same thing, that is used. Resources and objects are named by handles, and 0 names none.

mod objects;
mod resource;

use tesla_isa::graphics::{IndexSize, Scissor, Topology, Viewport};

pub use objects::*;
pub use resource::*;

/// What a client asks for.
pub enum Message<'a> {
    Create(u32, Template),
    Free(u32),
    Upload(Region, &'a [u8]),
    Download(Region),
    Submit(Vec<Command>),
    /// The client has gone.
    Close,
}

/// A step of a submission. A stage is 0 for vertices and 1 for pixels.
pub enum Command {
    Create(u32, Object),
    /// More of a long shader's text.
    ContinueShader(u32, String),
    Destroy(u32),
    /// Makes this context the current one. It is new at first.
    UseContext(u32),
    DestroyContext(u32),
    /// Binds a blend, depth-stencil, rasteriser or vertex-elements object.
    Bind(u32),
    BindShader {
        stage: usize,
        handle: u32,
    },
    BindViews {
        stage: usize,
        first: usize,
        handles: Vec<u32>,
    },
    BindSamplers {
        stage: usize,
        first: usize,
        handles: Vec<u32>,
    },
    Framebuffer {
        colour: u32,
        depth: u32,
    },
    Constants {
        stage: usize,
        words: Vec<u32>,
    },
    VertexBuffers(Vec<VertexBuffer>),
    IndexBuffer(IndexBuffer),
    Viewport(Viewport),
    Scissor(Scissor),
    StencilReferences([u32; 2]),
    BlendColour([f32; 4]),
    ClipPlanes([[f32; 4]; 8]),
    Stipple([u32; 32]),
    Clear(Clear),
    Draw(Draw),
    Blit(Blit),
    /// Copies texels as they are, to a region of the same size.
    Copy {
        from: Region,
        to: Region,
    },
    BeginQuery(u32),
    EndQuery(u32),
    /// Puts a query's result in its resource.
    ReportQuery(u32),
}

#[derive(Clone, Copy, Default)]
pub struct VertexBuffer {
    pub resource: u32,
    pub offset: u32,
    pub stride: u32,
}

#[derive(Clone, Copy, Default)]
pub struct IndexBuffer {
    pub resource: u32,
    pub offset: u32,
    pub size: IndexSize,
}

/// The values that the whole framebuffer is to have.
pub struct Clear {
    pub colour: Option<[f32; 4]>,
    pub depth: Option<f64>,
    pub stencil: Option<u8>,
}

pub struct Draw {
    pub topology: Topology,
    pub is_indexed: bool,
    /// The first vertex. An indexed draw starts at the index buffer's offset.
    pub first: u32,
    pub count: u32,
    pub bias: u32,
    /// No vertex after this one is used.
    pub last_vertex: u32,
    pub instances: u32,
}

/// A copy that may scale, mirror and convert.
pub struct Blit {
    pub from: BlitSide,
    pub to: BlitSide,
    /// Red to alpha, from the lowest bit.
    pub channels: u32,
    pub depth: bool,
    pub stencil: bool,
    pub is_linear: bool,
    pub scissor: Option<Scissor>,
}

/// A box that may reach outside its level. A negative size mirrors it.
pub struct BlitSide {
    pub resource: u32,
    pub level: u32,
    pub format: Format,
    pub origin: [i32; 3],
    pub size: [i32; 3],
}
