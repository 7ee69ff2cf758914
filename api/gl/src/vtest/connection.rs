//! The conversation with one Mesa screen. Messages are served strictly in turn, so by the time that
//! Mesa asks whether a resource is busy, it is not.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IoSlice, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::{Packet, TRANSFER_WORDS, Words, caps, kind};
use crate::gallium::{Message, Region, Template};
use crate::{Readback, Result, damaged};

/// Mesa's command buffers hold 66,560 words.
const MOST_MESSAGE_BYTES: usize = 1 << 20;

pub struct Connection {
    pub client: u32,
    pub socket: UnixStream,
    /// What has come and is not served yet.
    received: Vec<u8>,
    resources: HashMap<u32, (Template, File)>,
}

impl Connection {
    pub fn new(client: u32, socket: UnixStream) -> Self {
        Self { client, socket, received: vec![], resources: HashMap::new() }
    }

    /// Takes what the socket has for us. False once the client has hung up.
    pub fn receive(&mut self) -> bool {
        let mut chunk = [0; 1 << 15];
        let count = self.socket.read(&mut chunk).unwrap_or(0);
        self.received.extend(&chunk[..count]);
        count > 0
    }

    /// Answers the whole messages that have come, up to the first that the renderer must see.
    pub fn packet(&mut self) -> Result<Option<Packet>> {
        while let Some((kind, body)) = self.message()? {
            match kind {
                kind::NAME => {}
                kind::PING => self.answer([0, kind], &[], None)?,
                kind::WAIT => self.answer([1, kind], &0u32.to_le_bytes(), None)?,
                kind::VERSION => self.answer([1, kind], &2u32.to_le_bytes(), None)?,
                // These two are headed by their bytes plus one, and their version.
                kind::CAPS => self.answer([caps::BYTES as u32 + 1, 2], &caps::caps(), None)?,
                kind::OLD_CAPS => {
                    let header = [caps::OLD_BYTES as u32 + 1, 1];
                    self.answer(header, &caps::caps()[..caps::OLD_BYTES], None)?;
                }
                _ => return self.complete(Packet { client: self.client, kind, body }).map(Some),
            }
        }
        Ok(None)
    }

    /// Puts what was read back where Mesa looks for it.
    pub fn deliver(&self, Readback { region, bytes, .. }: &Readback) -> Result {
        let (template, file) = self.resource(region)?;
        let mut rest = &bytes[..];
        for (offset, length) in runs(template, region) {
            file.write_all_at(&rest[..length], offset)?;
            rest = &rest[length..];
        }
        Ok(())
    }

    fn message(&mut self) -> Result<Option<(u32, Vec<u8>)>> {
        let Ok([length, kind]) = Words(&self.received).take() else { return Ok(None) };
        let bytes = match kind {
            kind::NAME => length as usize,
            // Its length also counts the data, which is in the file.
            kind::UPLOAD => 4 * TRANSFER_WORDS,
            _ => 4 * length as usize,
        };
        if bytes > MOST_MESSAGE_BYTES {
            let limit = MOST_MESSAGE_BYTES;
            return Err(damaged(format!("a message has {bytes} bytes, and the limit is {limit}")));
        }
        let is_whole = self.received.len() >= 8 + bytes;
        Ok(is_whole.then(|| (kind, self.received.drain(..8 + bytes).skip(8).collect())))
    }

    /// Does the part of a message that concerns the shared files.
    fn complete(&mut self, mut packet: Packet) -> Result<Packet> {
        if packet.kind == kind::SUBMIT {
            return Ok(packet);
        }
        match packet.decode()? {
            Message::Create(handle, template) => {
                let file =
                    memfd_create("tesla-gl", MemfdFlags::CLOEXEC).map_err(io::Error::from)?;
                let (file, [.., bytes]) = (File::from(file), Words(&packet.body).take::<11>()?);
                file.set_len(bytes.into())?;
                if bytes > 0 {
                    self.answer([], &[0], Some(file.as_fd()))?;
                }
                self.resources.insert(handle, (template, file));
            }
            Message::Free(handle) => drop(self.resources.remove(&handle)),
            Message::Upload(region, _) => {
                let (template, file) = self.resource(&region)?;
                for (offset, length) in runs(template, &region) {
                    let start = packet.body.len();
                    packet.body.resize(start + length, 0);
                    file.read_exact_at(&mut packet.body[start..], offset)?;
                }
            }
            _ => {}
        }
        Ok(packet)
    }

    fn resource(&self, region: &Region) -> Result<&(Template, File)> {
        let missing = || damaged(format!("there is no resource {}", region.resource));
        let found = self.resources.get(&region.resource).ok_or_else(missing)?;
        found.0.check(region).map(|()| found)
    }

    /// Mesa waits for each answer, so there is always room for it. A client that has gone needs none.
    fn answer<const N: usize>(
        &self,
        header: [u32; N],
        body: &[u8],
        file: Option<BorrowedFd<'_>>,
    ) -> Result {
        use rustix::io::Errno;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if file.is_some() {
            control.push(SendAncillaryMessage::ScmRights(file.as_slice()));
        }
        let bytes = [header.map(u32::to_le_bytes).as_flattened(), body].concat();
        let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
        match sendmsg(&self.socket, &[IoSlice::new(&bytes)], &mut control, flags) {
            Ok(sent) if sent == bytes.len() => Ok(()),
            Err(Errno::PIPE | Errno::CONNRESET) => Ok(()),
            Ok(_) | Err(Errno::AGAIN) => Err(damaged("the client does not read its answers")),
            Err(error) => Err(io::Error::from(error).into()),
        }
    }
}

/// The offset and length of each stretch of a checked region in its resource's file, which holds
/// level after level with no padding.
fn runs(template: &Template, region: &Region) -> Vec<(u64, usize)> {
    let start: u64 = (0..region.level).map(|level| template.texels(level)).sum();
    let [width, height, _] = template.level_size(region.level).map(u64::from);
    let texel = template.format.bytes();
    let (length, mut runs) = (region.size[0] as usize * texel, Vec::<(u64, usize)>::new());
    for [x, y, z] in region.rows().map(|row| row.map(u64::from)) {
        let offset = (start + (z * height + y) * width + x) * texel as u64;
        match runs.last_mut() {
            Some((first, bytes)) if *first + *bytes as u64 == offset => *bytes += length,
            _ => runs.push((offset, length)),
        }
    }
    runs
}
