//! The protocol's messages on standard input and output, and the program's output as events.

use std::fs::File;
use std::io::{self, BufRead, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::event::{PollFd, PollFlags, poll};
use serde_json::{Value as Json, json};

use crate::Result;

const MOST_HEADER_BYTES: u64 = 1 << 10;
const MOST_CONTENT_BYTES: u64 = 1 << 24;

/// The content of the next message, or none at the end. After an error no message can be found.
pub fn read(input: &mut impl BufRead) -> Result<Option<Vec<u8>>> {
    let (mut length, mut has_begun) = (None, false);
    loop {
        let mut line = vec![];
        let read = input.take(MOST_HEADER_BYTES).read_until(b'\n', &mut line);
        read.map_err(|it| it.to_string())?;
        let line = String::from_utf8_lossy(&line);
        match (line.trim(), line.split_once(':')) {
            _ if line.is_empty() && !has_begun => return Ok(None),
            _ if !line.ends_with('\n') => return Err("a header does not end".into()),
            ("", _) if has_begun => break,
            ("", _) => continue,
            (_, Some((name, value))) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse::<u64>().ok().filter(|&it| it <= MOST_CONTENT_BYTES);
            }
            (_, Some(_)) => {}
            (line, None) => return Err(format!("`{line:.40}` is no header")),
        }
        has_begun = true;
    }
    let missing = || format!("a message has no Content-Length of at most {MOST_CONTENT_BYTES}");
    let mut content = vec![0; length.ok_or_else(missing)? as usize];
    input.read_exact(&mut content).or(Err("the input ends within a message"))?;
    Ok(Some(content))
}

/// Our way to the client.
#[derive(Clone)]
pub struct Wire(Arc<Mutex<Ends>>);

struct Ends {
    client: File,
    sent: u64,
    streams: Vec<Stream>,
}

/// Standard output or standard error.
struct Stream {
    category: &'static str,
    pipe: PipeReader,
    /// The start of a character whose end has yet to come.
    unsent: Vec<u8>,
}

impl Wire {
    /// Takes standard output for the protocol. From now on, whatever this process or a child of it
    /// prints, to either stream, becomes an `output` event.
    pub fn open() -> io::Result<Self> {
        let client = io::stdout().as_fd().try_clone_to_owned()?.into();
        let wire = Self(Arc::new(Mutex::new(Ends { client, sent: 0, streams: vec![] })));
        let [(output, to_output), (errors, to_errors)] = [io::pipe()?, io::pipe()?];
        rustix::stdio::dup2_stdout(to_output)?;
        rustix::stdio::dup2_stderr(to_errors)?;
        for (category, pipe) in [("stdout", output), ("stderr", errors)] {
            rustix::io::ioctl_fionbio(&pipe, true)?;
            let (watched, forwarder) = (pipe.try_clone()?, wire.clone());
            wire.ends().streams.push(Stream { category, pipe, unsent: vec![] });
            std::thread::spawn(move || {
                loop {
                    _ = poll(&mut [PollFd::new(&watched, PollFlags::IN)], None);
                    forwarder.ends().forward();
                }
            });
        }
        Ok(wire)
    }

    /// Sends a message, after all that has been printed so far.
    pub fn send(&self, message: Json) {
        let mut ends = self.ends();
        ends.forward();
        ends.send(message);
    }

    pub fn event(&self, event: &str, body: Json) {
        self.send(json!({"type": "event", "event": event, "body": body}));
    }

    /// Says something in the debugger's own name.
    pub fn say(&self, text: &str) {
        self.event("output", json!({"category": "console", "output": format!("{text}\n")}));
    }

    fn ends(&self) -> MutexGuard<'_, Ends> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ends {
    fn send(&mut self, mut message: Json) {
        self.sent += 1;
        message["seq"] = self.sent.into();
        let content = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{content}", content.len());
        // A client that has gone also ends our input, which ends the session.
        _ = self.client.write_all(framed.as_bytes());
    }

    fn forward(&mut self) {
        /// All that a pipe holds.
        const PIPE_BYTES: u64 = 1 << 16;
        for index in 0..self.streams.len() {
            let Stream { category, pipe, unsent } = &mut self.streams[index];
            // It fails as soon as the pipe is empty, and keeps what it has read.
            _ = pipe.take(PIPE_BYTES).read_to_end(unsent);
            let last = unsent.utf8_chunks().last().map_or(&[][..], |it| it.invalid());
            let is_cut = str::from_utf8(last).is_err_and(|it| it.error_len().is_none());
            let whole = unsent.len() - if is_cut { last.len() } else { 0 };
            let text = String::from_utf8_lossy(unsent.drain(..whole).as_slice()).into_owned();
            if !text.is_empty() {
                let body = json!({"category": *category, "output": text});
                self.send(json!({"type": "event", "event": "output", "body": body}));
            }
        }
    }
}
