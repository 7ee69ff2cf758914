/* Goes into the object of each .cu file, for the linker and the runtime. */
#pragma once

/* clang registers a file's PTX only if the file has a kernel or a variable. */
__attribute__((used)) static __device__ char __tesla_file;

/* The names of its device code, from toolchain/symbols.rs. */
__asm__(".pushsection .rodata\n.include \"tesla_symbols.s\"\n.popsection");

/* All files register before any constructor of the program's, which may need their device code.
 * clang's own call of this comes later, and the runtime ignores it. */
__asm__(".pushsection .init_array.00100, \"aw\"\n.balign 8\n.quad __cuda_module_ctor\n.popsection");
