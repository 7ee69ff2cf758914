//! Serial ports and pseudo-terminals, as files that never block for longer than they are told.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FlockOperation, Mode, OFlags, fcntl_setfl, flock};
use rustix::io::Errno;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{self, ControlModes, InputModes, OptionalActions, QueueSelector};
use tesla_isa::host::serial::MEGABAUD;

/// One end of a line.
pub struct Port(OwnedFd);

impl Port {
    /// Opens a serial port for this process alone, sets it up for the board, and empties it.
    pub fn open(path: &Path) -> io::Result<Self> {
        let port = Self::terminal(path)?;
        flock(&port.0, FlockOperation::NonBlockingLockExclusive).map_err(|errno| match errno {
            Errno::WOULDBLOCK => io::Error::other("another program is using it"),
            _ => errno.into(),
        })?;
        port.configure()?;
        termios::tcflush(&port.0, QueueSelector::IOFlush)?;
        Ok(port)
    }

    /// A new pseudo-terminal: our end, the other end's path, and that end itself. While that is open,
    /// hosts may come and go without hanging ours up.
    pub fn pseudo_terminal() -> io::Result<(Self, PathBuf, Self)> {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        grantpt(&ours)?;
        unlockpt(&ours)?;
        fcntl_setfl(&ours, OFlags::NONBLOCK)?;
        let path = PathBuf::from(OsString::from_vec(ptsname(&ours, vec![])?.into_bytes()));
        let theirs = Self::terminal(&path)?;
        theirs.configure()?;
        Ok((Self(ours), path, theirs))
    }

    fn terminal(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = rustix::fs::open(path, flags, Mode::empty())?;
        if termios::isatty(&file) {
            Ok(Self(file))
        } else {
            Err(io::Error::other("it is no serial port"))
        }
    }

    /// Plain bytes at the board's speed, with one stop bit and no flow control.
    fn configure(&self) -> io::Result<()> {
        let mut settings = termios::tcgetattr(&self.0)?;
        settings.make_raw();
        settings.control_modes |= ControlModes::CLOCAL | ControlModes::CREAD;
        settings.control_modes -= ControlModes::CSTOPB | ControlModes::CRTSCTS;
        settings.input_modes -= InputModes::IXOFF;
        settings.set_speed(MEGABAUD as u32 * 1_000_000)?;
        Ok(termios::tcsetattr(&self.0, OptionalActions::Now, &settings)?)
    }

    /// Sends as much as the line takes by the deadline.
    pub fn send(&self, mut bytes: &[u8], deadline: Instant) -> io::Result<()> {
        while !bytes.is_empty() && self.wait(PollFlags::OUT, Some(deadline))? {
            match rustix::io::write(&self.0, bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(Errno::AGAIN | Errno::INTR) if Instant::now() < deadline => {}
                Err(Errno::AGAIN | Errno::INTR) => break,
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(())
    }

    /// The bytes that have come, as soon as there are some; perhaps none, and none at the deadline.
    pub fn receive(&self, deadline: Option<Instant>) -> io::Result<Vec<u8>> {
        if !self.wait(PollFlags::IN, deadline)? {
            return Ok(vec![]);
        }
        let mut bytes = [0; 4096];
        match rustix::io::read(&self.0, &mut bytes) {
            Ok(0) | Err(Errno::IO) => Err(io::Error::other("the other end has gone")),
            Ok(count) => Ok(bytes[..count].to_vec()),
            Err(Errno::AGAIN | Errno::INTR) => Ok(vec![]),
            Err(errno) => Err(errno.into()),
        }
    }

    /// Whether the port became ready, or broke, by the deadline.
    fn wait(&self, event: PollFlags, deadline: Option<Instant>) -> io::Result<bool> {
        loop {
            let left = deadline.map(|it| it.saturating_duration_since(Instant::now()));
            let left = left.map(Timespec::try_from).transpose().map_err(io::Error::other)?;
            match poll(&mut [PollFd::new(&self.0, event)], left.as_ref()) {
                Err(Errno::INTR) => {}
                ready => return Ok(ready? > 0),
            }
        }
    }
}
