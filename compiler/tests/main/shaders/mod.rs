//! Shaders, drawn on the model.

mod opcodes;
mod random;
mod reader;
mod scene;
mod textures;
mod variants;
