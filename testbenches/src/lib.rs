//! Properties, oracles and kernels that verify the GPU.
