//! The Debug Adapter Protocol, by which an editor drives the debugger.

mod inspect;
mod wire;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{TryRecvError, channel};

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tesla_support::failure::{self, Failure};

use crate::breakpoints::{Breakpoint, Target};
use crate::commands::Console;
use crate::motion::Direction::{Backwards, Forwards};
use crate::motion::{Direction, Stop, Stride};
use crate::{Debugger, Result, Runner};
use inspect::Handles;
use wire::Wire;

struct Adapter {
    console: Console,
    wire: Wire,
    /// The adapter's own command line.
    words: Vec<OsString>,
    /// The number that the client gives to a file's first line, and to a line's first column.
    first_line: u32,
    first_column: u32,
    /// How far the program is to run once the client has set its breakpoints, after `launch`.
    start: Option<Stride>,
    is_configured: bool,
    is_over: bool,
    /// The client's breakpoints, each with the line that it has been told.
    told: HashMap<u32, Option<u32>>,
    handles: Handles,
    /// The events that are to follow the response.
    events: Vec<(&'static str, Json)>,
}

/// Serves one session on standard input and output. `launch` adds to the `words` for the runner.
pub fn serve(runner: Runner, words: Vec<OsString>) -> failure::Result {
    let wire = Wire::open().map_err(Failure::failed)?;
    let debugger = Debugger::new(runner, vec![]);
    let (attention, (sender, requests)) = (debugger.attention.clone(), channel());
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        loop {
            let message = wire::read(&mut input);
            let goes_on = matches!(message, Ok(Some(_))) & sender.send(message).is_ok();
            attention.store(true, SeqCst);
            if !goes_on {
                return;
            }
        }
    });
    let mut adapter = Adapter {
        console: Console::new(debugger),
        wire,
        words,
        first_line: 1,
        first_column: 1,
        start: None,
        is_configured: false,
        is_over: false,
        told: HashMap::new(),
        handles: Handles::default(),
        events: vec![],
    };
    while !adapter.is_over {
        let debugger = &mut adapter.console.debugger;
        debugger.attention.store(false, SeqCst);
        let message = match debugger.motion {
            Some(_) => requests.try_recv(),
            None => requests.recv().map_err(TryRecvError::from),
        };
        match message {
            Ok(Ok(Some(content))) => adapter.receive(&content),
            Err(TryRecvError::Empty) => {
                debugger.proceed().into_iter().for_each(|it| adapter.stop(&it))
            }
            Ok(Err(cause)) => {
                adapter.respond(&Json::Null, Err(cause));
                return Err(Failure::quiet(2));
            }
            _ => break,
        }
        adapter.send_events();
    }
    Ok(())
}

/// An argument that may be left out.
fn optional<T: DeserializeOwned>(arguments: &Json, name: &str) -> Result<Option<T>> {
    serde_json::from_value(arguments[name].clone()).map_err(|it| format!("in `{name}`: {it}"))
}

fn required<T: DeserializeOwned>(arguments: &Json, name: &str) -> Result<T> {
    optional(arguments, name)?.ok_or_else(|| format!("`{name}` is missing"))
}

impl Adapter {
    fn receive(&mut self, content: &[u8]) {
        let request = match serde_json::from_slice::<Json>(content) {
            Ok(request) => request,
            Err(error) => {
                return self.respond(&Json::Null, Err(format!("this is not JSON: {error}")));
            }
        };
        let outcome = match (
            request["type"].as_str(),
            request["seq"].as_u64(),
            request["command"].as_str(),
        ) {
            (Some("request"), Some(_), Some(command)) => {
                self.answer(command, &request["arguments"])
            }
            _ => Err("expected a request, with `seq`, `type` and `command`".into()),
        };
        self.respond(&request, outcome);
    }

    fn respond(&self, request: &Json, outcome: Result<Json>) {
        let mut response = json!({
            "type": "response",
            "request_seq": request["seq"].as_u64().unwrap_or(0),
            "command": request["command"].as_str().unwrap_or_default(),
            "success": outcome.is_ok(),
        });
        response["body"] = outcome.unwrap_or_else(|cause| {
            response["message"] = cause.into();
            json!({})
        });
        self.wire.send(response);
    }

    /// Those that wait, after the news of any breakpoint that a kernel has given its line.
    fn send_events(&mut self) {
        for it in &self.console.debugger.breakpoints.all {
            let line = it.site.as_ref().map(|site| site.line);
            if self
                .told
                .get_mut(&it.number)
                .is_some_and(|told| std::mem::replace(told, line) != line)
            {
                let body = json!({"reason": "changed", "breakpoint": self.describe(it)});
                self.wire.event("breakpoint", body);
            }
        }
        self.events.drain(..).for_each(|(event, body)| self.wire.event(event, body));
    }

    fn answer(&mut self, command: &str, arguments: &Json) -> Result<Json> {
        let debugger = &mut self.console.debugger;
        match command {
            "initialize" => return self.initialize(arguments),
            "launch" => self.launch(arguments)?,
            "setBreakpoints" | "setFunctionBreakpoints" => {
                return self.set_breakpoints(arguments, command == "setBreakpoints");
            }
            "setExceptionBreakpoints" => {}
            "configurationDone" => {
                self.is_configured = true;
                self.start_if_ready()?;
            }
            "continue" => {
                self.resume(arguments, Stride::Continue, Forwards)?;
                return Ok(json!({"allThreadsContinued": true}));
            }
            "next" => self.resume(arguments, Stride::Next, Forwards)?,
            "stepIn" => self.resume(arguments, Stride::Step, Forwards)?,
            "stepOut" => self.resume(arguments, Stride::Finish, Forwards)?,
            "stepBack" => self.resume(arguments, Stride::Next, Backwards)?,
            "reverseContinue" => self.resume(arguments, Stride::Continue, Backwards)?,
            "pause" if debugger.motion.is_none() => {}
            "pause" => {
                let stop = debugger.interrupt();
                self.stop(&stop);
            }
            "disconnect" => {
                debugger.kill();
                self.is_over = true;
            }
            "threads" => return Ok(self.threads()),
            "stackTrace" => return self.stack_trace(arguments),
            "scopes" => return self.scopes(arguments),
            "variables" => return self.variables(arguments),
            "evaluate" => return self.evaluate(arguments),
            "readMemory" => return self.read_memory(arguments),
            _ => return Err(format!("the request `{command:.40}` is not supported")),
        }
        Ok(json!({}))
    }

    fn initialize(&mut self, arguments: &Json) -> Result<Json> {
        if optional::<String>(arguments, "pathFormat")?.is_some_and(|it| it != "path") {
            return Err("`pathFormat` must be `path`".into());
        }
        self.first_line = optional(arguments, "linesStartAt1")?.unwrap_or(true).into();
        self.first_column = optional(arguments, "columnsStartAt1")?.unwrap_or(true).into();
        self.events.push(("initialized", json!({})));
        Ok(json!({
            "supportsConfigurationDoneRequest": true,
            "supportsConditionalBreakpoints": true,
            "supportsFunctionBreakpoints": true,
            "supportsEvaluateForHovers": true,
            "supportsReadMemoryRequest": true,
            "supportsStepBack": true,
            "supportsSteppingGranularity": true,
            "supportsValueFormattingOptions": true,
        }))
    }

    fn launch(&mut self, arguments: &Json) -> Result {
        let debugger = &mut self.console.debugger;
        if debugger.inferior.is_some() {
            return Err("a program has been launched already".into());
        }
        let list = |name| optional::<Vec<String>>(arguments, name).map(Option::unwrap_or_default);
        let (program, mut own) = (optional::<String>(arguments, "program")?, list("args")?);
        own.splice(..0, (!own.is_empty()).then(|| "--".into()));
        let added = program.into_iter().chain(list("options")?).chain(own).map(OsString::from);
        debugger.words = self.words.iter().cloned().chain(added).collect();
        let stops = optional(arguments, "stopOnEntry")? == Some(true);
        if let Some(folder) = optional::<String>(arguments, "cwd")? {
            std::env::set_current_dir(&folder)
                .map_err(|it| format!("cannot enter {folder}: {it}"))?;
        }
        debugger.load().map_err(|_| "the program cannot be started: the debug console says why")?;
        self.start = Some(if stops { Stride::Start } else { Stride::Continue });
        self.start_if_ready()
    }

    fn start_if_ready(&mut self) -> Result {
        let stride = self.start.take_if(|_| self.is_configured);
        stride.map_or(Ok(()), |stride| self.console.debugger.begin(stride, Forwards))
    }

    /// Replaces those of one file, or those on functions.
    fn set_breakpoints(&mut self, arguments: &Json, in_file: bool) -> Result<Json> {
        let file = in_file.then(|| required::<String>(&arguments["source"], "path")).transpose()?;
        let read = |it: &Json| {
            let target = match &file {
                Some(file) => {
                    let line = required::<u32>(it, "line")?.saturating_add(1 - self.first_line);
                    Target::Line(file.clone(), line)
                }
                None => Target::Function(required(it, "name")?),
            };
            Ok((target, optional::<String>(it, "condition")?.unwrap_or_default()))
        };
        let wanted = optional::<Vec<Json>>(arguments, "breakpoints")?.unwrap_or_default();
        let wanted = wanted.iter().map(read).collect::<Result<Vec<_>>>()?;

        self.console.debugger.breakpoints.all.retain(|it| {
            let is_replaced = match &it.target {
                Target::Line(other, _) => file.as_ref() == Some(other),
                _ => file.is_none(),
            };
            !is_replaced || self.told.remove(&it.number).is_none()
        });
        let mut answers = vec![];
        for (target, condition) in wanted {
            let Debugger { breakpoints, launch, .. } = &mut self.console.debugger;
            answers.push(match breakpoints.add(target, &condition, launch.as_ref()).map(drop) {
                Ok(()) => {
                    let new = self.console.debugger.breakpoints.all.last().expect("it was added");
                    self.told.insert(new.number, new.site.as_ref().map(|it| it.line));
                    self.describe(new)
                }
                Err(cause) => json!({"verified": false, "reason": "failed", "message": cause}),
            });
        }
        Ok(json!({"breakpoints": answers}))
    }

    fn describe(&self, it: &Breakpoint) -> Json {
        match &it.site {
            Some(site) => json!({
                "id": it.number,
                "verified": true,
                "source": inspect::source(&site.file),
                "line": (site.line + self.first_line).saturating_sub(1),
            }),
            None => json!({
                "id": it.number,
                "verified": false,
                "reason": "pending",
                "message": "No kernel with this code has been launched yet.",
            }),
        }
    }

    fn resume(&mut self, arguments: &Json, stride: Stride, direction: Direction) -> Result {
        let focus = self.focus_of(required(arguments, "threadId")?)?;
        let stride = match optional::<String>(arguments, "granularity")?.as_deref() {
            Some("instruction") if stride == Stride::Step => Stride::Instruction,
            Some("instruction") if stride == Stride::Next => Stride::NextInstruction,
            _ => stride,
        };
        let debugger = &mut self.console.debugger;
        debugger.set_focus(focus);
        debugger.begin(stride, direction)?;
        self.handles = Handles::default();
        Ok(())
    }

    fn stop(&mut self, stop: &Stop) {
        let mut body = json!({"threadId": self.id_of_focus(), "allThreadsStopped": true});
        let (reason, text) = match stop {
            Stop::Exited(status) => {
                self.wire.say(&self.console.report(stop, false));
                self.events.push(("exited", json!({"exitCode": status})));
                return self.events.push(("terminated", json!({})));
            }
            Stop::Hit(hit) => {
                body["hitBreakpointIds"] = json!([hit.number]);
                ("breakpoint", hit.remark.as_deref())
            }
            Stop::Failed(cause) => ("exception", Some(&**cause)),
            Stop::Interrupted => ("pause", None),
            Stop::Edge(text) => ("step", Some(*text)),
            Stop::Arrived | Stop::ThreadExited => ("step", None),
        };
        body["reason"] = reason.into();
        if let Some(text) = text {
            self.wire.say(text);
            body["text"] = text.into();
        }
        self.events.push(("stopped", body));
    }
}
