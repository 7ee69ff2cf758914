//! Where the bytes of a page are kept.

use std::fs::File;
use std::io;

use memmap2::{MmapMut, MmapOptions};

pub(super) const PAGE_BYTES: usize = 1 << 16;

type Bytes = [u8; PAGE_BYTES];

pub(super) enum Page {
    /// All zeros, at no cost.
    Blank,
    Own(Box<Bytes>),
    /// Part of a file that a host program maps too. It may change any byte at any time, so a store
    /// must touch no byte but its own.
    Shared(Box<MmapMut>),
}

impl Page {
    #[inline(always)]
    pub fn bytes(&self) -> Option<&Bytes> {
        match self {
            Self::Own(bytes) => Some(bytes),
            Self::Shared(map) => map.first_chunk(),
            Self::Blank => None,
        }
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self) -> &mut Bytes {
        #[cold]
        fn zeros() -> Page {
            Page::Own(vec![0; PAGE_BYTES].try_into().expect("it has that length"))
        }
        if let Self::Blank = self {
            *self = zeros();
        }
        match self {
            Self::Own(bytes) => bytes,
            Self::Shared(map) => map.first_chunk_mut().expect("a whole page is mapped"),
            Self::Blank => unreachable!("it has just been filled"),
        }
    }

    /// Moves the page to `offset` in `file`, unless it is there. The file must hold zeros there.
    #[expect(unsafe_code, reason = "another process writes to the mapping, as it is meant to")]
    pub fn share(&mut self, file: &File, offset: u64) -> io::Result<()> {
        if !matches!(self, Self::Shared(_)) {
            // SAFETY: the file never shrinks, and any bytes are valid contents.
            let mut map =
                unsafe { MmapOptions::new().offset(offset).len(PAGE_BYTES).map_mut(file)? };
            self.bytes().into_iter().for_each(|bytes| map.copy_from_slice(bytes));
            *self = Self::Shared(map.into());
        }
        Ok(())
    }
}

/// A copy is of the present contents, and is shared with nobody.
impl Clone for Page {
    fn clone(&self) -> Self {
        self.bytes().map_or(Self::Blank, |bytes| Self::Own(Box::new(*bytes)))
    }
}
