//! Memory in pages of its own. The engine runs through more of it at each edge than the processor can
//! translate in small pages, so it asks for huge ones.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use super::vector::Vector;

/// The fewest bytes that are worth a huge page.
const LONG: usize = 64 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// Pages with room for some bytes, and where in them those begin.
pub fn map(bytes: usize) -> std::io::Result<(MmapMut, usize)> {
    let page = if bytes >= LONG { HUGE_PAGE } else { 1 };
    let pages = MmapMut::map_anon(bytes.next_multiple_of(page) + page - 1)?;
    // A host that refuses is only slower.
    #[cfg(target_os = "linux")]
    if page == HUGE_PAGE {
        _ = pages.advise(memmap2::Advice::HugePage);
    }
    let start = pages.as_ptr().addr().wrapping_neg() % page;
    Ok((pages, start))
}

/// A type that has no padding, and of which any bits are a value.
pub trait Plain: Copy {}
impl Plain for u16 {}
impl Plain for Vector {}

/// An array that begins a page.
pub struct Pages<T> {
    /// None if it is empty.
    pages: Option<MmapMut>,
    start: usize,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self { pages: None, start: 0, len: 0, element: PhantomData }
    }
}

impl<T: Plain> From<&[T]> for Pages<T> {
    fn from(elements: &[T]) -> Self {
        if elements.is_empty() {
            return Self::default();
        }
        let (pages, start) =
            map(size_of_val(elements)).expect("the host has memory for the design");
        let mut all = Self { pages: Some(pages), start, len: elements.len(), element: PhantomData };
        all.copy_from_slice(elements);
        all
    }
}

impl<T: Plain> Clone for Pages<T> {
    fn clone(&self) -> Self {
        self[..].into()
    }
}

#[expect(unsafe_code, reason = "pages are bytes")]
impl<T: Plain> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        let Some(pages) = &self.pages else { return &[] };
        // SAFETY: a page begins at `start`, and there is room for `len` plain elements from there on.
        unsafe { std::slice::from_raw_parts(pages.as_ptr().add(self.start).cast(), self.len) }
    }
}

#[expect(unsafe_code, reason = "as above")]
impl<T: Plain> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        let Some(pages) = &mut self.pages else { return &mut [] };
        // SAFETY: as above.
        unsafe {
            std::slice::from_raw_parts_mut(pages.as_mut_ptr().add(self.start).cast(), self.len)
        }
    }
}
