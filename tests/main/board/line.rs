//! Pseudo-terminals whose other end is the test.

use std::fs::File;
use std::io::{Read, Write};
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

/// The byte before and after each frame.
const FLAG: u8 = 0x7e;

pub fn open(port: &str) -> File {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(port, flags, Mode::empty()).unwrap().into()
}

pub struct Line {
    /// What `tesla` opens.
    pub port: String,
    ours: File,
    /// Keeps our end from being hung up on before `tesla` comes.
    _theirs: File,
}

impl Line {
    /// A line on which nothing answers.
    pub fn silent() -> Self {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        let port = ptsname(&ours, vec![]).unwrap().into_string().unwrap();
        let theirs = open(&port);
        let mut settings = tcgetattr(&theirs).unwrap();
        settings.make_raw();
        tcsetattr(&theirs, OptionalActions::Now, &settings).unwrap();
        Self { port, ours: ours.into(), _theirs: theirs }
    }

    /// A line on which each frame is answered with what `answer` makes of it.
    pub fn answering(answer: impl Change) -> Self {
        let line = Self::silent();
        relay(&line.ours, &line.ours, answer);
        line
    }

    /// A line to the board at `port`, on which each frame is changed on its way.
    pub fn to(port: &str, requests: impl Change, replies: impl Change) -> Self {
        let (line, board) = (Self::silent(), open(port));
        relay(&line.ours, &board, requests);
        relay(&board, &line.ours, replies);
        line
    }
}

/// Changes the bytes of a frame, flags and all.
pub trait Change: FnMut(&mut Vec<u8>) + Send + 'static {}
impl<F: FnMut(&mut Vec<u8>) + Send + 'static> Change for F {}

/// Passes frames on until either side has gone.
fn relay(from: &File, to: &File, mut change: impl Change) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        let (mut frame, mut bytes) = (vec![], [0; 4096]);
        while let Ok(count @ 1..) = from.read(&mut bytes) {
            for &byte in &bytes[..count] {
                frame.push(byte);
                if byte == FLAG && frame.len() > 1 {
                    change(&mut frame);
                    if to.write_all(&std::mem::take(&mut frame)).is_err() {
                        return;
                    }
                }
            }
        }
    });
}
