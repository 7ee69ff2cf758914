//! The memory that a program has asked for. Pinned and managed memory lies in a file that the program
//! maps at the same addresses, so both sides have one view of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use rustix::fs::{FallocateFlags, MemfdFlags, fallocate, memfd_create};
use tesla_compiler::GENERIC_WINDOWS;
use tesla_sim::driver::Memory;

use super::protocol::Status;

/// What an allocation is for. The codes are those of `enum memory_kind` in shim/protocol.h.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    Managed,
    Pinned,
    /// Pinned for kernels to use. Where the aperture has no room, it takes device memory.
    Mapped,
}

impl Kind {
    pub fn from_code(code: u64) -> Result<Self, Status> {
        let all = [Self::Device, Self::Managed, Self::Pinned, Self::Mapped];
        all.get(code as usize).copied().ok_or(Status::InvalidValue)
    }

    /// What the sanitizer calls such an allocation.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Device => "allocation",
            Self::Managed => "managed allocation",
            Self::Pinned | Self::Mapped => "pinned allocation",
        }
    }

    fn is_the_hosts(self) -> bool {
        matches!(self, Self::Pinned | Self::Mapped)
    }
}

#[derive(Default)]
pub struct Allocations {
    /// Each one's kind and size, by its address. They are all that the program may free.
    live: BTreeMap<u32, (Kind, u32)>,
    file: Option<File>,
}

impl Allocations {
    pub fn allocate(&mut self, memory: &mut Memory, bytes: u64, kind: Kind) -> Result<u32, Status> {
        let pinned =
            kind.is_the_hosts().then(|| memory.allocate_in_aperture(bytes, GENERIC_WINDOWS));
        let in_heap = || (kind != Kind::Pinned).then(|| memory.allocate(bytes).ok())?;
        let address = pinned.flatten().or_else(in_heap).ok_or(Status::MemoryAllocation)?;
        if u64::from(address) + bytes > u64::from(GENERIC_WINDOWS)
            || (kind != Kind::Device && self.share(memory, address, bytes as u32).is_err())
        {
            memory.free(address).expect("it has just been allocated");
            return Err(Status::MemoryAllocation);
        }
        self.live.insert(address, (kind, bytes as u32));
        Ok(address)
    }

    /// Frees an allocation of the host's, or else one of the device's.
    pub fn free(&mut self, memory: &mut Memory, address: u32, hosts: bool) -> Result<(), Status> {
        let found = self.live.get(&address).filter(|(kind, _)| kind.is_the_hosts() == hosts);
        let &(kind, bytes) = found.ok_or(Status::InvalidValue)?;
        if kind != Kind::Device {
            // This only gives the host its pages back early.
            let _ = self.clear(address, bytes);
        }
        self.live.remove(&address);
        memory.free(address).or(Err(Status::InvalidValue))
    }

    pub fn free_all(&mut self, memory: &mut Memory) {
        for address in std::mem::take(&mut self.live).into_keys() {
            memory.free(address).expect("it is an allocation");
        }
    }

    /// The kind of the memory at an address. The program's variables are device memory.
    pub fn kind_at(&self, address: u32) -> Kind {
        match self.live.range(..=address).next_back() {
            Some((start, &(kind, bytes))) if address - start < bytes => kind,
            _ => Kind::Device,
        }
    }

    /// The file, if any memory has been shared.
    pub fn file(&self) -> Option<&File> {
        self.file.as_ref()
    }

    fn share(&mut self, memory: &mut Memory, address: u32, bytes: u32) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(memfd_create("tesla", MemfdFlags::CLOEXEC)?.into()),
        };
        memory.share(file, address..address + bytes)?;
        self.clear(address, bytes)
    }

    fn clear(&self, address: u32, bytes: u32) -> io::Result<()> {
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        Ok(self.file.iter().try_for_each(|it| fallocate(it, hole, address.into(), bytes.into()))?)
    }
}
