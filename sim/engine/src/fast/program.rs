//! A tape that is ready to run: as native code where the host has AVX2, else interpreted.

use memmap2::{Mmap, MmapMut};

use super::codegen::generate;
use super::interpreter::Interpreter;
use super::slots::Slots;
use super::tape::Tape;
use super::vector::Vector;

const LONG_CODE: usize = 64 << 10;
const HUGE_PAGE: usize = 2 << 20;

pub enum Program {
    Interpreted(Interpreter),
    Native {
        pages: Mmap,
        /// Where in them the code begins.
        start: usize,
        /// The code touches no slot from this one up.
        slots: usize,
    },
}

/// Whether this host can run the code that [`generate`] makes.
pub fn host_has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return cfg!(unix) && std::is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Program {
    /// Falls back on the interpreter if the host cannot run, or does not allow, generated code.
    pub fn new(tape: &Tape, slots: &mut Slots, native: bool) -> Self {
        if native && host_has_avx2() {
            let code = generate(tape, slots);
            let slots = slots.vectors.len();
            if let (Ok((pages, start)), Ok(_)) =
                (map(&code), i32::try_from(slots * size_of::<Vector>()))
            {
                return Self::Native { pages, start, slots };
            }
        }
        Self::Interpreted(Interpreter::new(tape, slots))
    }

    pub fn run(&self, vectors: &mut [Vector]) {
        match self {
            Self::Interpreted(interpreter) => interpreter.run(vectors),
            Self::Native { pages, start, slots } => call(&pages[*start..], &mut vectors[..*slots]),
        }
    }
}

/// Long code runs straight through more pages than the TLB holds, so it asks for huge ones.
fn map(code: &[u8]) -> std::io::Result<(Mmap, usize)> {
    let page = if code.len() >= LONG_CODE { HUGE_PAGE } else { 1 };
    let mut pages = MmapMut::map_anon(code.len().next_multiple_of(page) + page - 1)?;
    // A host that refuses is only slower.
    #[cfg(target_os = "linux")]
    if page == HUGE_PAGE {
        _ = pages.advise(memmap2::Advice::HugePage);
    }
    let start = pages.as_ptr().addr().wrapping_neg() % page;
    pages[start..][..code.len()].copy_from_slice(code);
    Ok((pages.make_exec()?, start))
}

#[expect(unsafe_code, reason = "generated code can only be called through a raw pointer")]
fn call(code: &[u8], vectors: &mut [Vector]) {
    // SAFETY: `Program::new` mapped what `generate` made, on a System V host with AVX2. That is one
    // function that only jumps forwards, restores the registers that the caller keeps, and addresses
    // nothing but aligned slots at fixed offsets from its argument, all of which are in `vectors`.
    unsafe {
        let function: extern "C" fn(*mut Vector) = std::mem::transmute(code.as_ptr());
        function(vectors.as_mut_ptr());
    }
}
