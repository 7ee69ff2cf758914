//! The private socket, and all who connect to it.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tempfile::TempDir;

use super::connection::Connection;
use super::{Packet, kind, mesa};
use crate::{Readback, Result};

const REDIRECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/redirect.so"));

/// What a program's Mesa takes for its GPU.
pub struct Server {
    listener: UnixListener,
    socket: PathBuf,
    /// Only our user can enter it.
    _folder: TempDir,
    /// The library to preload. In memory it needs no folder that allows code, and no name with a
    /// blank, which `LD_PRELOAD` cannot hold.
    redirect: File,
    connections: Vec<Connection>,
    clients: u32,
}

impl Server {
    /// Opens the socket, in a temporary folder of its own.
    pub fn listen() -> Result<Self> {
        use std::os::unix::fs::PermissionsExt;
        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("tesla-gl").permissions(private).tempdir()?;
        let socket = std::path::absolute(folder.path().join("socket"))?;
        let listener = UnixListener::bind(&socket).map_err(|error| {
            io::Error::other(format!("{}: {error}; set TMPDIR to another folder", socket.display()))
        })?;
        let redirect = memfd_create("tesla-gl.so", MemfdFlags::CLOEXEC).map_err(io::Error::from)?;
        let mut redirect = File::from(redirect);
        redirect.write_all(REDIRECT)?;
        Ok(Self { listener, socket, _folder: folder, redirect, connections: vec![], clients: 0 })
    }

    /// Starts a program whose Mesa, and that of its children, will connect to this server.
    pub fn spawn(&self, program: &mut Command) -> io::Result<Child> {
        let redirect = format!("/proc/{}/fd/{}", std::process::id(), self.redirect.as_raw_fd());
        let child = mesa::direct(program, &self.socket, &redirect).spawn()?;
        // Each resource takes a descriptor. If the limit stays, running out of them is an error.
        let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        Ok(child)
    }

    /// Whether anyone has connected.
    pub fn was_used(&self) -> bool {
        self.clients > 0
    }

    /// The next packet of any client, or none if all have been silent for `patience`. What it reads
    /// back must be delivered before the next call, which tells Mesa that it is done.
    pub fn packet(&mut self, patience: Duration) -> Result<Option<Packet>> {
        loop {
            for connection in &mut self.connections {
                if let Some(packet) = connection.packet()? {
                    return Ok(Some(packet));
                }
            }
            match self.first_ready(patience)? {
                None => return Ok(None),
                Some(index) if index == self.connections.len() => {
                    self.connections.push(Connection::new(self.clients, self.listener.accept()?.0));
                    self.clients += 1;
                }
                Some(index) => {
                    // It goes to the back, so that a busy client cannot starve another.
                    let mut connection = self.connections.remove(index);
                    if !connection.receive() {
                        let client = connection.client;
                        return Ok(Some(Packet { client, kind: kind::CLOSE, body: vec![] }));
                    }
                    self.connections.push(connection);
                }
            }
        }
    }

    /// Hands over what a packet has read back.
    pub fn deliver(&self, packet: &Packet, readback: &Readback) -> Result {
        let mut senders = self.connections.iter().filter(|it| it.client == packet.client);
        senders.try_for_each(|connection| connection.deliver(readback))
    }

    /// Which socket has something to say. The listener counts as the last.
    fn first_ready(&self, patience: Duration) -> io::Result<Option<usize>> {
        let sockets = self.connections.iter().map(|it| it.socket.as_fd());
        let mut sockets: Vec<_> = (sockets.chain([self.listener.as_fd()]))
            .map(|socket| PollFd::from_borrowed_fd(socket, PollFlags::IN))
            .collect();
        match poll(&mut sockets, Timespec::try_from(patience).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {
                let is_ready = |index: &usize| !sockets[*index].revents().is_empty();
                Ok([self.connections.len()].into_iter().chain(0..sockets.len()).find(is_ready))
            }
            Err(error) => Err(error.into()),
        }
    }
}
