//! The run that is debugged. It waits after each message until the debugger wants the next.

use std::cell::Cell;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use tesla_compiler::Symbols;
use tesla_model::record::Record;
use tesla_sim::driver::{Beginning, LaunchError, Observer};
use tesla_support::failure::{Failure, Result};

use crate::launch::{Ending, Launch};

/// How soon a wait heeds the user.
pub const PATIENCE: Duration = Duration::from_millis(20);
/// What a main thread has, which is where a run without the debugger is.
const STACK_BYTES: usize = 8 << 20;

/// Does the run that a command line describes, with a device that it has [attached](Link::attach).
pub type Runner = fn(&[OsString], Link) -> Result;

pub enum Message {
    /// All is built, and nothing has run. This is the program's first file.
    Ready(PathBuf),
    Began(Box<Launch>),
    Records(Vec<Record>),
    Ended(Ending),
    Exited(u8),
}

/// The run's end of its connection to the debugger.
#[derive(Clone)]
pub struct Link(Rc<Ends>);

struct Ends {
    messages: Sender<Message>,
    permits: Receiver<()>,
    is_killed: Arc<AtomicBool>,
    /// Those of the next launch.
    symbols: Cell<Option<Arc<Symbols>>>,
}

impl Link {
    /// A flag that is set when the debugger ends the run.
    pub fn interrupt(&self) -> Arc<AtomicBool> {
        self.0.is_killed.clone()
    }

    /// Has the debugger follow a device, and waits until the user starts the program.
    pub fn attach(&self, device: &mut tesla_sim::driver::Device, main_file: PathBuf) -> Result {
        device.observe(Box::new(self.clone()))?;
        self.tell(Message::Ready(main_file)).continue_value().ok_or(Failure::quiet(1))
    }

    /// Gives the symbols of the kernel that is launched next.
    pub fn set_symbols(&self, symbols: Arc<Symbols>) {
        self.0.symbols.set(Some(symbols));
    }

    fn tell(&self, message: Message) -> ControlFlow<()> {
        match self.0.messages.send(message).is_ok() && self.0.permits.recv().is_ok() {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    }
}

impl Observer for Link {
    fn begin(&mut self, launch: &Beginning) {
        // If the debugger has gone, the first records will find that out.
        let _ = self.tell(Message::Began(Launch::new(launch, self.0.symbols.take()).into()));
    }

    fn records(&mut self, records: Vec<Record>) -> ControlFlow<()> {
        self.tell(Message::Records(records))
    }

    fn end(&mut self, error: Option<&LaunchError>) -> ControlFlow<()> {
        self.tell(Message::Ended(error.map_or(Ending::Done, Ending::of)))
    }
}

/// The debugger's end. To drop it is to end the run, and to wait for its outputs.
pub struct Inferior {
    messages: Receiver<Message>,
    permits: Option<Sender<()>>,
    is_waiting: bool,
    is_killed: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Inferior {
    /// Takes a run as far as [`Message::Ready`], or gives the exit status with which it fails.
    pub fn load(runner: Runner, words: Vec<OsString>) -> std::result::Result<(Self, PathBuf), u8> {
        let ((sender, messages), (permits, receiver)) = (channel(), channel());
        let is_killed = Arc::new(AtomicBool::new(false));
        let flag = is_killed.clone();
        let run = move || {
            let (messages, is_killed, symbols) = (sender.clone(), flag.clone(), Cell::new(None));
            let link = Link(Ends { messages, permits: receiver, is_killed, symbols }.into());
            let outcome = runner(&words, link);
            if !flag.load(Relaxed) {
                let code = outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS);
                let status = (0..=u8::MAX).find(|&it| ExitCode::from(it) == code);
                _ = sender.send(Message::Exited(status.unwrap_or(1)));
            }
        };
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run);
        let thread = thread.map_err(|error| _ = Failure::failed(error).report()).or(Err(1))?;
        let (permits, thread) = (Some(permits), Some(thread));
        let inferior = Self { messages, permits, is_waiting: true, is_killed, thread };
        match inferior.messages.recv() {
            Ok(Message::Ready(main_file)) => Ok((inferior, main_file)),
            Ok(Message::Exited(status)) => Err(status),
            _ => Err(1),
        }
    }

    /// Lets it run, and gives its next message if that comes soon.
    pub fn receive(&mut self) -> Option<Message> {
        if let (true, Some(permits)) = (self.is_waiting, &self.permits) {
            _ = permits.send(());
        }
        let message = match self.messages.recv_timeout(PATIENCE) {
            Err(RecvTimeoutError::Disconnected) => Some(Message::Exited(1)),
            outcome => outcome.ok(),
        };
        self.is_waiting = message.is_some();
        message
    }
}

impl Drop for Inferior {
    fn drop(&mut self) {
        self.is_killed.store(true, Relaxed);
        self.permits = None;
        // A panic there has printed its own message.
        _ = self.thread.take().map(JoinHandle::join);
    }
}
