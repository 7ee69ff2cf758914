//! The instruction set, kernel image, configuration and host registers of the GPU.
