//! The texture/processor cluster.

mod bridge;
mod controller;

pub use controller::SmController;

use bridge::SmBridge;
