//! A tape that is ready to run: as machine code, or interpreted.

use memmap2::Mmap;

use super::codegen::generate;
#[cfg(test)]
use super::codegen::tests::qemu::Emulated;
use super::interpreter::Interpreter;
use super::pages;
use super::slots::Slots;
use super::tape::Tape;
use super::vector::{Vector, Vectors};
use crate::BackEnd;

pub enum Program {
    Interpreted(Interpreter),
    Native(Function),
    #[cfg(test)]
    Emulated(Emulated),
}

impl Program {
    /// The host must be able to run the back end.
    pub fn new(tape: &Tape, slots: &mut Slots, back_end: BackEnd) -> Self {
        let Some(code) = generate(back_end, tape, slots) else {
            return Self::Interpreted(Interpreter::new(tape, slots));
        };
        let slots = slots.vectors.len();
        #[cfg(test)]
        if back_end == BackEnd::Neon && !back_end.is_available() {
            return Self::Emulated(Emulated::new(&code, slots));
        }
        Self::Native(Function::new(&code, slots, 0))
    }

    pub fn run(&self, vectors: &mut Vectors) {
        match self {
            Self::Interpreted(interpreter) => interpreter.run(vectors),
            Self::Native(function) => function.call(vectors, &mut []),
            #[cfg(test)]
            Self::Emulated(emulated) => emulated.run(vectors),
        }
    }
}

/// Whether the host lets a process run code that it has made.
pub fn allows_code() -> bool {
    map(&[0]).is_ok()
}

fn map(code: &[u8]) -> std::io::Result<(Mmap, usize)> {
    let (mut pages, start) = pages::map(code.len())?;
    pages[start..][..code.len()].copy_from_slice(code);
    let pages = pages.make_exec()?;
    #[cfg(all(unix, target_arch = "aarch64"))]
    flush(&pages[start..][..code.len()]);
    Ok((pages, start))
}

/// The instruction cache of an AArch64 does not see what is stored. This reaches the caches of all cores.
#[cfg(all(unix, target_arch = "aarch64"))]
#[expect(unsafe_code, reason = "the standard library has no call for it")]
fn flush(code: &[u8]) {
    unsafe extern "C" {
        #[cfg(target_vendor = "apple")]
        fn sys_icache_invalidate(start: *const u8, length: usize);
        #[cfg(not(target_vendor = "apple"))]
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    // SAFETY: the range is mapped, and only caches change.
    unsafe {
        #[cfg(target_vendor = "apple")]
        sys_icache_invalidate(code.as_ptr(), code.len());
        #[cfg(not(target_vendor = "apple"))]
        __clear_cache(code.as_ptr(), code.as_ptr_range().end);
    }
}

/// Generated code that the host can run.
pub struct Function {
    pages: Mmap,
    /// Where in them it begins.
    start: usize,
    /// It touches no slot and no cell from these up.
    slots: usize,
    cells: usize,
}

impl Function {
    pub fn new(code: &[u8], slots: usize, cells: usize) -> Self {
        let bytes = (slots * size_of::<Vector>()).max(cells * size_of::<u16>());
        assert!(i32::try_from(bytes).is_ok(), "a partition is below 2 GB");
        let (pages, start) = map(code).expect("the host has memory for code");
        Self { pages, start, slots, cells }
    }

    #[expect(unsafe_code, reason = "generated code can only be called through a raw pointer")]
    #[inline(always)]
    pub fn call(&self, vectors: &mut Vectors, cells: &mut [u16]) {
        let (vectors, cells) = (&mut vectors[..self.slots], &mut cells[..self.cells]);
        // SAFETY: the code is from `codegen`, for a back end that this host can run. It keeps to the
        // calling convention. It addresses slots at fixed offsets, which a `Vectors` aligns, and cells by
        // addresses that it cuts to their memory's depth. All of those are in the two slices.
        unsafe {
            let code = self.pages[self.start..].as_ptr();
            let function: extern "C" fn(*mut Vector, *mut u16) = std::mem::transmute(code);
            function(vectors.as_mut_ptr(), cells.as_mut_ptr());
        }
    }
}
