//! The tests of the compiler and the runtime, as one program.

mod compiler;
