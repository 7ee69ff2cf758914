//! The state tracker: from Gallium's state to the chip's command buffers.
//!
//! The host lays out resources, converts formats and copies. All that shades, tests or blends a pixel
//! runs on the chip, clears and blits included. A submission becomes one command buffer, unless the
//! host has to see a result before its end.

mod batch;
mod blit;
mod context;
mod draw;
mod readback;
mod resource;
mod submission;
mod target;
mod textures;
mod vertices;

use std::collections::HashMap;
use std::rc::Rc;

use tesla_compiler::tgsi::{Program, Variant};
use tesla_isa::Config;
use tesla_sim::driver::Device;

use crate::gallium::{Message, Object};
use crate::{Packet, Result, damaged, unsupported};
use context::Context;
pub use readback::Readback;
use resource::Resources;
use submission::Submission;

/// Draws the packets of any number of clients on one device.
pub struct Renderer {
    clients: HashMap<u32, Client>,
}

/// All that one Mesa screen has made. Its OpenGL contexts share the handles.
#[derive(Default)]
struct Client {
    resources: Resources,
    objects: HashMap<u32, Object>,
    programs: HashMap<(Shaders, Variant), Rc<Program>>,
    /// The current context and its number, and the others.
    context: Context,
    context_number: u32,
    other_contexts: HashMap<u32, Context>,
}

/// A vertex and a pixel shader.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shaders {
    Handles([u32; 2]),
    /// Our own, by their texts.
    Texts([&'static str; 2]),
}

impl Renderer {
    /// A renderer for a GPU that has the graphics pipeline.
    pub fn new(config: &Config) -> Result<Self> {
        match config.lacks_for_graphics() {
            None => Ok(Self { clients: HashMap::new() }),
            Some(lack) => Err(unsupported(format!("without {lack}: choose another --gpu"))),
        }
    }

    /// Does what a packet says, to its end. Every call must be given the same device.
    pub fn draw(&mut self, device: &mut Device, packet: &Packet) -> Result<Vec<Readback>> {
        let (client, memory) =
            (self.clients.entry(packet.client).or_default(), device.memory_mut());
        match packet.decode()? {
            Message::Create(handle, template) => {
                client.resources.create(memory, handle, template)?
            }
            Message::Free(handle) => client.resources.free(memory, handle)?,
            Message::Upload(region, bytes) => client.resources.write(memory, &region, bytes)?,
            Message::Download(region) => {
                return Ok(vec![Readback::of(&mut client.resources, memory, region)?]);
            }
            Message::Submit(commands) => return Submission::new(device, client).run(commands),
            Message::Close => {
                client.resources.free_all(memory)?;
                self.clients.remove(&packet.client);
            }
        }
        Ok(vec![])
    }
}

fn no_such(what: &str, handle: u32) -> crate::Error {
    damaged(format!("there is no {what} {handle}"))
}
