//! The commands about blocks, warps, registers and signals.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use tesla_isa::Predicate;
use tesla_model::control::Cause;
use tesla_model::record::Resident;
use tesla_sim::trace::Plan;
use tesla_support::input::has_extension;

use super::{Console, number, table};
use crate::Result;
use crate::launch::Launch;
use crate::source::short;
use crate::thread::{Focus, LANES, ThreadView, triple};
use crate::values::Thread;

/// The instructions on each side of the pc that `disassemble` shows.
const NEARBY: u32 = 8;

/// Reads `X`, `X,Y` or `X,Y,Z`, which must lie within `size`.
fn coordinates(what: &str, text: &str, size: [u32; 3]) -> Result<[u32; 3]> {
    let mut found = [0; 3];
    for (axis, part) in text.split(',').enumerate() {
        *found.get_mut(axis).ok_or("there are at most three dimensions")? = number(part)?;
    }
    match found.iter().zip(size).all(|(&index, size)| index < size) {
        true => Ok(found),
        false => {
            let last = triple(size.map(|it| it - 1));
            Err(format!("there is no {what} {}: the last is {last}", triple(found)))
        }
    }
}

pub fn focus(console: &mut Console, text: &str) -> Result<String> {
    let (launch, mut focus) = (console.debugger.launch()?, console.debugger.focus);
    let size @ [width, height, depth] = launch.block_size();
    let text = text.replace(['(', ')'], " ");
    let text = text.split(',').map(str::trim).collect::<Vec<_>>().join(",");
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        match (word, words.next()) {
            ("block", Some(text)) => focus.block = coordinates(word, text, launch.grid_size())?,
            ("thread", Some(text)) => {
                focus = launch.thread_at(focus.block, coordinates(word, text, size)?)
            }
            ("warp", Some(text)) => (focus.rank, focus.lane) = (number(text)?, 0),
            ("lane", Some(text)) => focus.lane = number(text)?,
            ("block" | "thread" | "warp" | "lane" | "kernel", None) => {}
            _ => return Err("usage: cuda [block X,Y,Z] [thread X,Y,Z] [warp N] [lane N]".into()),
        }
    }
    let (threads, Focus { rank, lane, .. }) = (width * height * depth, focus);
    if lane >= LANES || rank.saturating_mul(LANES).saturating_add(lane) >= threads {
        return Err(format!("a block of {threads} threads has no lane {lane} in warp {rank}"));
    }
    console.debugger.set_focus(focus);
    Ok(console.introduce())
}

/// A thread's registers and predicates, each with its name and its value as text.
pub fn registers(thread: &ThreadView) -> Result<Vec<(String, String)>> {
    let warp = thread.live_warp()?;
    let words = (0..).map_while(|index| Some((index, thread.register(index)?)));
    let words = words.map(|(index, word)| {
        let float = Some(f32::from_bits(word)).filter(|it| it.is_normal());
        let float = float.map_or(String::new(), |it| format!("  {it:?}"));
        (format!("r{index}"), format!("{word:#010x}  {}{float}", word as i32))
    });
    let predicates = (0..Predicate::TRUE.0).map(|index| {
        let threads = warp.predicate(Predicate(index));
        (
            format!("p{index}"),
            format!("{}  (warp: {threads:#010x})", thread.focus.is_among(threads)),
        )
    });
    Ok([("pc".into(), thread.pc().to_string())]
        .into_iter()
        .chain(words)
        .chain(predicates)
        .collect())
}

pub fn show_registers(console: &mut Console, text: &str) -> Result<String> {
    let all = registers(&console.debugger.thread()?)?;
    let find = |name: &str| {
        let found = all.iter().find(|it| it.0.eq_ignore_ascii_case(name.trim_start_matches('$')));
        found.ok_or_else(|| format!("the kernel has no register `{name}`"))
    };
    let chosen = text.split_whitespace().map(find).collect::<Result<Vec<_>>>()?;
    let chosen = if chosen.is_empty() { all.iter().collect() } else { chosen };
    Ok(chosen
        .iter()
        .map(|(name, value)| format!("{name:<4} {value}"))
        .collect::<Vec<_>>()
        .join("\n"))
}

fn line(launch: &Launch, pc: u32) -> String {
    let site = launch.lines.sites(pc).first().filter(|it| it.line != 0);
    site.map_or("-".into(), |it| format!("{}:{}", short(&it.file), it.line))
}

/// The mask, the pc, the line and the state of the threads that run, and then of those that wait.
pub fn paths(launch: &Launch, warp: &Resident) -> Vec<[String; 4]> {
    let row = |threads: u32, pc: u32, state: &str| {
        [format!("{threads:#010x}"), pc.to_string(), line(launch, pc), state.into()]
    };
    let path = warp.control.path;
    let running = match warp.at_barrier {
        true => row(path.active, path.pc - 1, "wait at the barrier"),
        false => row(path.active, path.pc, "run"),
    };
    let waiting = warp.control.waiting().into_iter().map(|it| match it.cause {
        Cause::Turn => row(it.threads, it.pc, "wait for their turn"),
        Cause::Join => row(it.threads, it.pc, "join here"),
        Cause::Return => row(it.threads, it.pc, "return here"),
        Cause::Barrier => row(it.threads, it.pc - 1, "wait here for the rest of the warp"),
    });
    std::iter::once(running).chain(waiting).collect()
}

pub fn divergence(console: &mut Console, _: &str) -> Result<String> {
    let thread = console.debugger.thread()?;
    let rows = paths(thread.launch, thread.live_warp()?);
    Ok(table(["mask", "pc", "line", "the threads"], rows.into_iter()))
}

fn mark(is_chosen: bool) -> String {
    if is_chosen { "*" } else { "" }.into()
}

fn whereabouts(thread: &ThreadView) -> [String; 3] {
    let pc = if thread.is_live() { thread.pc().to_string() } else { "-".into() };
    let site = thread.sites().next().filter(|it| it.line != 0);
    let line = site.map_or("-".into(), |it| format!("{}:{}", short(&it.file), it.line));
    [pc, line, thread.state().into()]
}

/// Neighbours that are in the same place share a row.
pub fn lanes(console: &mut Console, _: &str) -> Result<String> {
    let own = console.debugger.thread()?;
    let thread = |lane| ThreadView::new(own.launch, Focus { lane, ..own.focus });
    let threads: Vec<_> = (0..own.lanes()).map(thread).collect();
    let row = |run: &[ThreadView]| {
        let range = |name: fn(&ThreadView) -> String| match run {
            [first, .., last] => format!("{}-{}", name(first), name(last)),
            _ => name(&run[0]),
        };
        let [pc, line, state] = whereabouts(&run[0]);
        let lanes = range(|it| it.focus.lane.to_string());
        let threads = range(|it| triple(it.coordinates().thread));
        [mark(run.iter().any(|it| it.focus == own.focus)), lanes, threads, pc, line, state]
    };
    let rows = threads.chunk_by(|a, b| whereabouts(a) == whereabouts(b)).map(row);
    Ok(table(["", "lanes", "threads", "pc", "line", "state"], rows))
}

pub fn warps(console: &mut Console, _: &str) -> Result<String> {
    let (launch, own) = (console.debugger.launch()?, console.debugger.focus);
    let row = |rank| {
        let first = ThreadView::new(launch, Focus { rank, lane: 0, ..own });
        let mask = first.warp.map_or(0, |it| it.control.path.active);
        let lane = mask.trailing_zeros() % LANES;
        let [pc, line, state] = whereabouts(&ThreadView::new(launch, Focus { rank, lane, ..own }));
        let first = triple(first.coordinates().thread);
        [mark(rank == own.rank), rank.to_string(), first, format!("{mask:#010x}"), pc, line, state]
    };
    let count = launch.block_size().iter().product::<u32>().div_ceil(LANES);
    Ok(table(["", "warp", "first thread", "mask", "pc", "line", "state"], (0..count).map(row)))
}

pub fn blocks(console: &mut Console, _: &str) -> Result<String> {
    let mut blocks = BTreeMap::<_, [u32; 2]>::new();
    for warp in console.debugger.launch()?.live_warps() {
        let [x, y, z] = warp.place.block;
        let [live, waiting] = blocks.entry(([z, y, x], warp.place.sm)).or_default();
        (*live, *waiting) = (*live + 1, *waiting + u32::from(warp.at_barrier));
    }
    let rows = blocks.into_iter().map(|(([z, y, x], sm), [live, waiting])| {
        let [sm, live, waiting] = [sm, live, waiting].map(|it| it.to_string());
        [mark([x, y, z] == console.debugger.focus.block), triple([x, y, z]), sm, live, waiting]
    });
    Ok(table(["", "block", "SM", "live warps", "at a barrier"], rows))
}

pub fn kernel(console: &mut Console, _: &str) -> Result<String> {
    let launch @ Launch { number, kernel, replay, .. } = console.debugger.launch()?;
    let [grid, block] = [launch.grid_size(), launch.block_size()].map(triple);
    let cycle = replay.cycle().map_or(String::new(), |it| format!(", in cycle {it}"));
    Ok(format!(
        "Launch {number}: {}<<<{grid}, {block}>>>, after {} warp instructions{cycle}",
        kernel.name,
        replay.position()
    ))
}

pub fn disassemble(console: &mut Console, text: &str) -> Result<String> {
    let thread = console.debugger.thread()?;
    let (launch, pc) = (thread.launch, thread.live_warp().map(|it| it.control.path.pc));
    let (first, last) = match (text, text.split_once(',')) {
        ("", _) => pc.clone().map(|pc| (pc.saturating_sub(NEARBY), pc + NEARBY))?,
        (_, Some((first, last))) => (number(first)?, number(last)?),
        _ => return Err("usage: disassemble [FIRST,LAST]".into()),
    };
    let count = launch.kernel.code.len() as u32;
    if first > last || first >= count {
        return Err(format!("there are no such instructions: the kernel has {count}, from 0"));
    }
    let rows = (first..count.min(last.saturating_add(1))).map(|at| {
        let arrow = if pc == Ok(at) { "=>" } else { "" };
        [arrow.into(), at.to_string(), launch.instruction(at), line(launch, at)]
    });
    Ok(table(["", "pc", "instruction", "line"], rows))
}

/// Simulates the launch again, so that it can be any cycle, and costs nothing until it is asked for.
pub fn waveform(Console { debugger, .. }: &mut Console, text: &str) -> Result<String> {
    let (thread, words) = (debugger.thread()?, shlex::split(text).ok_or("a quote is not closed")?);
    let launch = thread.launch;
    let rerun = launch.rerun.as_ref().ok_or("only `--engine fast` has waveforms to write here")?;
    let cycle = launch.replay.cycle().ok_or("no instruction has issued yet")?;
    let [file, rest @ ..] = &words[..] else { return Err("name a file".into()) };
    let path = Path::new(file);
    if !has_extension(path, "vcd") && !has_extension(path, "fst") {
        return Err(format!("cannot write {file}: end it in .vcd or .fst"));
    }
    let (mut plan, mut span) = (Plan::default(), Plan::DEFAULT_HISTORY);
    plan.sm = thread.warp.map(|it| it.place.sm as usize);
    for word in rest {
        match word.starts_with(|it: char| it.is_ascii_digit()) {
            true => span = number(word)?.into(),
            false => plan.views.push(word.parse()?),
        }
    }
    let cycles = cycle.saturating_sub(span)..cycle + span + 1;
    let remarks = rerun.trace(path, plan, cycles, debugger.attention.clone());
    let remarks = remarks.map_err(|it| it.to_string())?;
    let done = match debugger.attention.load(Relaxed) {
        true => format!("Interrupted: {file} has only the cycles that were reached."),
        false => format!("Wrote {file}. The stop is in cycle {cycle}."),
    };
    Ok(remarks.iter().fold(done, |text, remark| format!("{text}\n{remark}")))
}
