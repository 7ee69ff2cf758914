//! The messages between a host program and us. shim/protocol.h is the other half.

use std::fs::File;
use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

/// Goes up with any change to a call, but for a new one.
pub const VERSION: u64 = 2;
/// The most data in a request: more than any PTX that the compiler takes.
const MOST_BYTES: u64 = 1 << 28;

macro_rules! calls {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What is asked, by code. Each says: arguments; data → values; data.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Call {
            $($(#[$doc])* $name,)*
        }

        impl Call {
            const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

calls! {
    /// version →
    Hello,
    /// ; PTX → text
    Load,
    /// text; name → kernel; each parameter's offset and size, in 32 bits
    Function,
    /// text; name → address, size
    Variable,
    /// size, kind → address
    Allocate,
    /// address, whether it is pinned →
    Free,
    /// address, size → kind
    Check,
    /// address, whether it takes time; bytes →
    Write,
    /// address, whether it takes time, size → ; bytes
    Read,
    /// address, byte, size →
    Fill,
    /// to, from, size →
    Copy,
    /// kernel, grid x y z, block x y z, shared bytes; parameters → whether it ran to its end or waits, its fault
    Launch,
    /// → ; what kernels have printed since the last time
    Synchronize,
    /// → simulated picoseconds
    Time,
    /// → all memory, free memory; the device's name
    Describe,
    /// ; a field of `cudaDeviceProp` → its value
    Attribute,
    /// kernel → registers, shared, local and constant bytes, most threads
    Resources,
    /// kernel, threads, shared bytes → blocks
    Occupancy,
    /// `cudaLimit`, whether to set it, value → value
    Limit,
    /// →
    Reset,
    /// descriptor (0 only checks), first texel, width, height, depth, pitch; format and modes →
    Texture,
    /// → ; and then one byte that carries the file of pinned and managed memory
    File,
    /// For the next launch: whether a mirror is exposed, how many of the host's addresses the
    /// arguments hold; their offsets, then each mirror's host address, twin and size, in 64 bits →
    Pointers,
    /// refused launches whose error the program has not fetched →
    Unfetched,
    /// the stream of the calls that follow, 0 for the default one →
    Stream,
    /// → an event, which takes the time at which the stream's work so far ends
    Record,
    /// the event that the stream's later work waits for →
    Await,
    /// two events → simulated picoseconds from the first to the second
    Elapsed,
    /// 0 for the device or else one more than a kernel, whether to set it, `cudaFuncCache` → the same
    CacheConfig,
    /// kernel, whether to set one, `cudaFuncAttribute`, value → most dynamic shared bytes, carve-out
    KernelAttributes,
}

impl Call {
    /// Whether it has to wait for the launches that are queued before it in its stream.
    pub fn is_ordered(self) -> bool {
        use Call::*;
        let only_asks = matches!(
            self,
            Function | Variable | Time | Describe | Attribute | Resources | Occupancy
        );
        let only_tells = matches!(
            self,
            Hello | Load | Pointers | Unfetched | Stream | CacheConfig | KernelAttributes
        );
        !only_asks && !only_tells && !matches!(self, Allocate | File | Record | Await | Elapsed)
    }
}

/// The values of `cudaError_t` that we give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Success = 0,
    InvalidValue = 1,
    MemoryAllocation = 2,
    InvalidConfiguration = 9,
    InvalidSymbol = 13,
    InvalidChannelDescriptor = 20,
    InvalidFilterSetting = 26,
    InvalidNormSetting = 27,
    InvalidDeviceFunction = 98,
    UnsupportedLimit = 215,
    IllegalAddress = 700,
    LaunchOutOfResources = 701,
    LaunchTimeout = 702,
    Assert = 710,
    HardwareStackError = 714,
    IllegalInstruction = 715,
    MisalignedAddress = 716,
    InvalidPc = 718,
    LaunchFailure = 719,
    NotSupported = 801,
}

pub struct Request {
    /// None if it is not one of ours.
    pub call: Option<Call>,
    pub arguments: [u64; 8],
    pub data: Vec<u8>,
}

#[derive(Default)]
pub struct Reply {
    pub status: Status,
    values: [u64; 6],
    data: Vec<u8>,
    file: Option<File>,
}

impl Request {
    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        let mut head = [[0; 8]; 10];
        from.read_exact(head.as_flattened_mut())?;
        let [call, bytes, arguments @ ..] = head.map(u64::from_ne_bytes);
        let call = Call::ALL.get(call as usize).copied().filter(|_| bytes <= MOST_BYTES);
        let mut data = vec![0; if call.is_some() { bytes as usize } else { 0 }];
        from.read_exact(&mut data)?;
        Ok(Self { call, arguments, data })
    }
}

impl Reply {
    pub fn of(values: &[u64]) -> Self {
        let mut reply = Self::default();
        reply.values[..values.len()].copy_from_slice(values);
        reply
    }

    /// The answer of a device that this has spoilt. The first value tells it from a refusal.
    pub fn spoilt(status: Status) -> Self {
        Self { status, ..Self::of(&[status as u64]) }
    }

    pub fn with(self, data: Vec<u8>) -> Self {
        Self { data, ..self }
    }

    pub fn with_file(self, file: File) -> Self {
        Self { file: Some(file), ..self }
    }

    pub fn write(&self, mut to: &UnixStream) -> io::Result<()> {
        let head = [self.status as u64, self.data.len() as u64].into_iter().chain(self.values);
        to.write_all(&head.flat_map(u64::to_ne_bytes).collect::<Vec<_>>())?;
        to.write_all(&self.data)?;
        let Some(file) = &self.file else { return Ok(()) };
        let (files, mut room) =
            ([file.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut control = SendAncillaryBuffer::new(&mut room);
        control.push(SendAncillaryMessage::ScmRights(&files));
        sendmsg(to, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }
}

impl From<Status> for Reply {
    fn from(status: Status) -> Self {
        Self { status, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shim_has_the_same_codes() {
        let header = include_str!("../../shim/protocol.h");
        assert!(header.contains(&format!("#define PROTOCOL_VERSION {VERSION}\n")));
        assert_eq!(header.matches("    CALL_").count(), Call::ALL.len());
        for (code, call) in Call::ALL.iter().enumerate() {
            let line = format!("CALL_{call:?} = {code},").to_uppercase();
            assert!(header.contains(&line), "{line}");
        }
    }
}
