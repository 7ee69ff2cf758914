//! The requests that look at a stopped launch. To the client, each warp is a thread.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use tesla_isa::Space;
use tesla_model::Place;

use super::{Adapter, optional, required};
use crate::Result;
use crate::commands::{Action, Command, number, paths, registers};
use crate::launch::Launch;
use crate::motion::Stop;
use crate::source::short;
use crate::thread::{Focus, ThreadView, triple};
use crate::values::{Format, Named, Thread, Value};

/// Stands for the host, and for a thread in focus that is not on the chip.
const ELSEWHERE: u32 = 1;
const MOST_CHILDREN: usize = 1000;
const MOST_READ_BYTES: u32 = 1 << 20;

/// What the numbers that the client has been given stand for, until the program moves.
#[derive(Default)]
pub struct Handles {
    frames: Vec<(Focus, usize)>,
    /// Each with the number of its frame.
    containers: Vec<(usize, Container)>,
}

#[derive(Clone)]
enum Container {
    Locals,
    Globals,
    Coordinates,
    Registers,
    Divergence,
    Value(Value),
}

impl Handles {
    fn frame(&self, id: usize) -> Result<(Focus, usize)> {
        self.frames.get(id.wrapping_sub(1)).copied().ok_or(format!("there is no frame {id}"))
    }

    fn add_frame(&mut self, focus: Focus, level: usize) -> usize {
        self.frames.push((focus, level));
        self.frames.len()
    }

    fn add(&mut self, frame: usize, container: Container) -> usize {
        self.containers.push((frame, container));
        self.containers.len()
    }

    /// What the protocol says of any value, whose text goes under `key`.
    fn describe(
        &mut self,
        thread: &ThreadView,
        id: usize,
        value: &Value,
        format: Format,
        key: &str,
    ) -> Json {
        let level = self.frames[id - 1].1;
        let (frame, ty) = (thread.frame(level), value.ty());
        let count = frame.child_count(value);
        let reference = if count > 0 { self.add(id, Container::Value(value.clone())) } else { 0 };
        let mut json = json!({"type": ty.to_string(), "variablesReference": reference});
        json[key] = frame.display(value, format).into();
        let is_array = matches!(ty, tesla_compiler::symbols::Type::Array(..));
        if is_array {
            json["indexedVariables"] = count.into();
        }
        // Shared and local memory differ from thread to thread, so a reference names its frame.
        if let (1.., Ok(address)) = (count, thread.address(level, value)) {
            let is_own = address >= Space::Local.window();
            let frame = if is_own { format!("@{id}") } else { String::new() };
            json["memoryReference"] = format!("{address:#010x}{frame}").into();
        }
        json
    }
}

pub fn source(file: &str) -> Json {
    let path = std::path::absolute(file).unwrap_or(file.into());
    json!({"name": short(file), "path": path.to_string_lossy()})
}

fn id_of(launch: &Launch, place: Place) -> u32 {
    ELSEWHERE + 1 + place.sm * launch.config.warps as u32 + place.slot
}

fn format(arguments: &Json) -> Result<Format> {
    let is_hex = optional(&arguments["format"], "hex")? == Some(true);
    Ok(if is_hex { Format::Hex } else { Format::Natural })
}

impl Adapter {
    pub(super) fn id_of_focus(&self) -> u32 {
        let thread = self.console.debugger.thread();
        thread.and_then(|it| Ok(id_of(it.launch, it.live_warp()?.place))).unwrap_or(ELSEWHERE)
    }

    /// The thread that stands for a warp: the one in focus, or else its first that runs.
    pub(super) fn focus_of(&self, id: u32) -> Result<Focus> {
        let debugger = &self.console.debugger;
        if debugger.motion.is_some() {
            return Err("notStopped".into());
        } else if id == ELSEWHERE || id == self.id_of_focus() {
            return Ok(debugger.focus);
        }
        let launch = debugger.launch()?;
        let warp = launch.live_warps().find(|it| id_of(launch, it.place) == id);
        let warp = warp.ok_or(format!("there is no thread {id}"))?;
        Ok(Focus::first(warp.place, warp.control.path.active))
    }

    pub(super) fn threads(&self) -> Json {
        let (debugger, own) = (&self.console.debugger, self.id_of_focus());
        let stopped = debugger.thread().ok().filter(|_| debugger.motion.is_none());
        let Some(thread) = stopped else {
            return json!({"threads": [{"id": ELSEWHERE, "name": "the program"}]});
        };
        let mut threads = vec![];
        if own == ELSEWHERE {
            threads.push(
                json!({"id": own, "name": format!("{} ({})", thread.name(), thread.state())}),
            );
        }
        for warp in thread.launch.live_warps() {
            let (id, place) = (id_of(thread.launch, warp.place), warp.place);
            let first = Focus::first(place, warp.control.path.active);
            let lane = if id == own { thread.focus.lane } else { first.lane };
            let name = ThreadView::at(thread.launch, place, lane).name();
            threads.push(json!({"id": id, "name": format!("{name}: warp {}", place.rank)}));
        }
        json!({"threads": threads})
    }

    pub(super) fn stack_trace(&mut self, arguments: &Json) -> Result<Json> {
        let focus = self.focus_of(required(arguments, "threadId")?)?;
        let Some(launch) = &self.console.debugger.launch else {
            return Ok(json!({"stackFrames": [], "totalFrames": 0}));
        };
        let (thread, mut frames) = (ThreadView::new(launch, focus), vec![]);
        for (level, site) in thread.sites().enumerate() {
            let id = self.handles.add_frame(focus, level);
            let frame =
                frames.push_mut(json!({"id": id, "name": site.function, "line": 0, "column": 0}));
            if site.line != 0 {
                frame["source"] = source(&site.file);
                frame["line"] = (site.line - 1 + self.first_line).into();
                frame["column"] = self.first_column.into();
            }
        }
        if frames.is_empty() {
            let (id, name) = (self.handles.add_frame(focus, 0), format!("({})", thread.state()));
            frames.push(json!({"id": id, "name": name, "line": 0, "column": 0}));
        }
        let (total, start) = (frames.len(), optional(arguments, "startFrame")?.unwrap_or(0));
        let levels = optional(arguments, "levels")?.filter(|&it| it > 0).unwrap_or(total);
        let frames: Vec<_> = frames.into_iter().skip(start).take(levels).collect();
        Ok(json!({"stackFrames": frames, "totalFrames": total}))
    }

    pub(super) fn scopes(&mut self, arguments: &Json) -> Result<Json> {
        let frame = required(arguments, "frameId")?;
        self.handles.frame(frame)?;
        let scopes = [
            ("Locals", Container::Locals),
            ("Globals", Container::Globals),
            ("Thread", Container::Coordinates),
            ("Registers", Container::Registers),
            ("Divergence", Container::Divergence),
        ];
        let scopes = scopes.map(|(name, container)| {
            let reference = self.handles.add(frame, container);
            json!({"name": name, "variablesReference": reference, "expensive": false})
        });
        Ok(json!({"scopes": scopes}))
    }

    pub(super) fn variables(&mut self, arguments: &Json) -> Result<Json> {
        let reference: usize = required(arguments, "variablesReference")?;
        let found = self.handles.containers.get(reference.wrapping_sub(1)).cloned();
        let (id, container) = found.ok_or(format!("there are no variables {reference}"))?;
        let ((focus, level), launch) = (self.handles.frame(id)?, self.console.debugger.launch()?);
        let thread = ThreadView::new(launch, focus);
        let plain = |rows: Vec<(String, String)>| {
            let row =
                |(name, value)| json!({"name": name, "value": value, "variablesReference": 0});
            Ok(json!({"variables": rows.into_iter().map(row).collect::<Vec<_>>()}))
        };
        let frame = thread.frame(level);
        let named = match container {
            Container::Locals => [frame.parameters(), frame.locals()].concat(),
            Container::Globals => frame.globals(),
            Container::Value(value) => {
                let start: usize = optional(arguments, "start")?.unwrap_or(0);
                let count = optional(arguments, "count")?.filter(|&it| it > 0);
                let end = start.saturating_add(count.unwrap_or(usize::MAX).min(MOST_CHILDREN));
                let is_array = matches!(value.ty(), tesla_compiler::symbols::Type::Array(..));
                let other = if is_array { "named" } else { "indexed" };
                let total =
                    if arguments["filter"] == other { 0 } else { frame.child_count(&value) };
                frame.children(&value, start.min(total)..end.min(total))
            }
            Container::Coordinates => {
                let it = thread.coordinates();
                let names = ["threadIdx", "blockIdx", "blockDim", "gridDim"].map(String::from);
                let values = [it.thread, it.block, it.block_size, it.grid_size].map(triple);
                return plain(names.into_iter().zip(values).collect());
            }
            Container::Registers => return plain(registers(&thread).unwrap_or_default()),
            Container::Divergence => {
                let rows = thread.live_warp().map_or(vec![], |warp| paths(launch, warp));
                let row = |(index, [mask, pc, line, state]): (usize, [String; 4])| {
                    (index.to_string(), format!("{mask} {state}: pc {pc}, {line}"))
                };
                return plain(rows.into_iter().enumerate().map(row).collect());
            }
        };
        let format = format(arguments)?;
        let describe = |Named { name, value }| {
            let mut json = self.handles.describe(&thread, id, &value, format, "value");
            json["name"] = Json::String(name);
            json
        };
        Ok(json!({"variables": named.into_iter().map(describe).collect::<Vec<_>>()}))
    }

    /// In the debug console, what is no expression may be a command that does not move.
    pub(super) fn evaluate(&mut self, arguments: &Json) -> Result<Json> {
        let (text, format) = (required::<String>(arguments, "expression")?, format(arguments)?);
        let own = self.focus_of(ELSEWHERE)?;
        let id = optional(arguments, "frameId")?.unwrap_or_else(|| self.handles.add_frame(own, 0));
        let (focus, level) = self.handles.frame(id)?;
        let evaluated = self.console.debugger.launch().and_then(|launch| {
            let thread = ThreadView::new(launch, focus);
            let value = thread.evaluate(level, &text)?;
            Ok(self.handles.describe(&thread, id, &value, format, "result"))
        });
        let is_console = arguments["context"] == "repl" && evaluated.is_err();
        let Some((command, rest)) = Command::parse(&text).ok().filter(|_| is_console) else {
            return evaluated;
        };
        let Action::Ask(ask) = command.action else {
            return evaluated
                .map_err(|it| format!("{it}\nTo move, use the editor's own commands."));
        };
        (self.console.debugger.focus, self.console.debugger.level) = (focus, level);
        let result = ask(&mut self.console, rest)?;
        if self.console.debugger.focus != focus {
            // That is how every client learns to look again.
            self.stop(&Stop::Arrived);
        }
        Ok(json!({"result": result, "variablesReference": 0}))
    }

    pub(super) fn read_memory(&mut self, arguments: &Json) -> Result<Json> {
        let reference: String = required(arguments, "memoryReference")?;
        let (address, focus) = match reference.split_once('@') {
            Some((address, id)) => (address, self.handles.frame(number(id)? as usize)?.0),
            None => (&*reference, self.focus_of(ELSEWHERE)?),
        };
        let offset: i64 = optional(arguments, "offset")?.unwrap_or(0);
        let start = u32::try_from(offset.saturating_add(number(address)?.into()));
        let start = start.or(Err("the offset leads outside the 32 bits of an address"))?;
        let count = required::<u32>(arguments, "count")?.min(MOST_READ_BYTES);
        let thread = ThreadView::new(self.console.debugger.launch()?, focus);
        let byte = |at| thread.read(Space::Global, start.checked_add(at)?, 1);
        let data: Vec<_> = (0..count).map_while(byte).flatten().collect();
        Ok(json!({
            "address": format!("{start:#010x}"),
            "data": BASE64_STANDARD.encode(&data),
            "unreadableBytes": count as usize - data.len(),
        }))
    }
}
