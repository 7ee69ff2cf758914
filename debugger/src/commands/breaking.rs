//! The commands that set and change breakpoints.

use super::{Console, number};
use crate::breakpoints::{Breakpoint, Target, Watch};
use crate::source::{is_named, short};
use crate::{Debugger, Result};

/// Splits `WHAT if CONDITION`.
fn split_condition(text: &str) -> Result<(&str, &str)> {
    let is_word = |&(at, _): &(usize, &str)| {
        (at == 0 || text[..at].ends_with(char::is_whitespace))
            && text[at + 2..].chars().next().is_none_or(|it| it.is_whitespace() || it == '(')
    };
    match text.match_indices("if").find(is_word) {
        Some((at, _)) if text.len() == at + 2 => Err("a condition must follow `if`".into()),
        Some((at, _)) => Ok((text[..at].trim(), &text[at + 2..])),
        None => Ok((text, "")),
    }
}

impl Debugger {
    /// Reads `LINE`, `FILE:LINE`, `FUNCTION` or `*PC`. An empty text is the present line.
    pub(super) fn target(&self, text: &str) -> Result<Target> {
        let here = self.thread().ok().and_then(|thread| thread.sites().nth(self.level));
        let here = here.filter(|it| it.line != 0);
        let is_number = |it: &str| it.starts_with(|it: char| it.is_ascii_digit());
        let (file, line) = match text.rsplit_once(':').filter(|it| is_number(it.1.trim())) {
            Some((name, line)) => (self.file(name.trim()), number(line)?),
            None if text.is_empty() => {
                let here = here.ok_or("say where: LINE, FILE:LINE, FUNCTION or *PC")?;
                return Ok(Target::Line(here.file.clone(), here.line));
            }
            None if text.starts_with('*') => return Ok(Target::Pc(number(&text[1..])?)),
            None if is_number(text) => {
                (here.map_or(&self.sources.main_file, |it| &it.file).clone(), number(text)?)
            }
            None if text == "main" => {
                return Err("only kernels are debugged: `start` stops in the first".into());
            }
            None if text.contains(char::is_whitespace) && !text.contains('<') => {
                return Err(format!("`{text:.40}` is no LINE, FILE:LINE, FUNCTION or *PC"));
            }
            None => return Ok(Target::Function(text.into())),
        };
        match self.sources.lines(&file).map_or(u32::MAX, |it| it.len() as u32) {
            count if (1..=count).contains(&line) => Ok(Target::Line(file, line)),
            _ => Err(format!("{} has no line {line}", short(&file))),
        }
    }

    /// The path of a file that is known by the end of that.
    fn file(&self, name: &str) -> String {
        let known = self.launch.iter().flat_map(|it| &it.kernel.files);
        let mut known = known.chain([&self.sources.main_file]);
        known.find(|it| is_named(it, name)).map_or(name, |it| it).into()
    }
}

fn add(console: &mut Console, text: &str, is_temporary: bool) -> Result<String> {
    let (debugger, (place, condition)) = (&mut console.debugger, split_condition(text)?);
    let target = match (place, condition) {
        ("", condition) if !condition.is_empty() => Target::Anywhere,
        _ => debugger.target(place)?,
    };
    let new = debugger.breakpoints.add(target, condition, debugger.launch.as_ref())?;
    new.is_temporary = is_temporary;
    Ok(match &debugger.launch {
        Some(launch) if new.is_pending() => {
            format!(
                "{new}: `{}` has no such code, so it waits for a kernel that has",
                launch.kernel.name
            )
        }
        _ => describe(new),
    })
}

pub fn set(console: &mut Console, text: &str) -> Result<String> {
    add(console, text, false)
}

pub fn set_once(console: &mut Console, text: &str) -> Result<String> {
    add(console, text, true)
}

pub fn watch(console: &mut Console, text: &str) -> Result<String> {
    let (debugger, (text, condition)) = (&mut console.debugger, split_condition(text)?);
    let watch = Watch::new(&debugger.thread()?, debugger.level, text)?;
    Ok(debugger.breakpoints.add(Target::Memory(watch), condition, None)?.to_string())
}

pub fn condition(console: &mut Console, text: &str) -> Result<String> {
    let (which, condition) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let breakpoint = console.debugger.breakpoints.get(which)?;
    breakpoint.set_condition(condition).map(|()| describe(breakpoint))
}

pub fn ignore(console: &mut Console, text: &str) -> Result<String> {
    let (which, count) = text.split_once(char::is_whitespace).ok_or("usage: ignore N COUNT")?;
    let breakpoint = console.debugger.breakpoints.get(which)?;
    breakpoint.ignored = number(count)?.into();
    Ok(describe(breakpoint))
}

/// The numbers in a text, or without any those of all breakpoints.
fn chosen(console: &mut Console, text: &str) -> Result<Vec<u32>> {
    let breakpoints = &mut console.debugger.breakpoints;
    match text {
        "" => Ok(breakpoints.all.iter().map(|it| it.number).collect()),
        _ => text.split_whitespace().map(|it| Ok(breakpoints.get(it)?.number)).collect(),
    }
}

pub fn delete(console: &mut Console, text: &str) -> Result<String> {
    let numbers = chosen(console, text)?;
    console.debugger.breakpoints.all.retain(|it| !numbers.contains(&it.number));
    Ok(String::new())
}

fn switch(console: &mut Console, text: &str, is_enabled: bool) -> Result<String> {
    let numbers = chosen(console, text)?;
    let all = console.debugger.breakpoints.all.iter_mut();
    all.filter(|it| numbers.contains(&it.number)).for_each(|it| it.is_enabled = is_enabled);
    Ok(String::new())
}

pub fn disable(console: &mut Console, text: &str) -> Result<String> {
    switch(console, text, false)
}

pub fn enable(console: &mut Console, text: &str) -> Result<String> {
    switch(console, text, true)
}

pub fn list(console: &mut Console, _: &str) -> Result<String> {
    let row = |it: &Breakpoint| match (it.is_pending(), it.hits) {
        (true, _) => format!("{}, pending", describe(it)),
        (_, hits) => format!("{}, hits: {hits}", describe(it)),
    };
    let rows: Vec<_> = console.debugger.breakpoints.all.iter().map(row).collect();
    Ok(if rows.is_empty() { "There are no breakpoints.".into() } else { rows.join("\n") })
}

fn describe(it: &Breakpoint) -> String {
    let mut text = it.to_string();
    if let (Target::Line(_, line), Some(site)) = (&it.target, &it.site)
        && site.line != *line
    {
        text += &format!(", moved to line {}", site.line);
    }
    if it.ignored > 0 {
        text += &format!(", hits to ignore: {}", it.ignored);
    }
    text + if it.is_enabled { "" } else { ", disabled" }
}
