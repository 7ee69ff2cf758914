//! A block's assertions, from its own signals and the verdict of its `update`.

use tesla_hdl::reflect::{Direction, Kind, Member, Part, Role, Shape, members};
use tesla_hdl::witness::Violation;

use super::{Route, follow};
use crate::names::push_step;
use crate::{ClockPins, Domains, Finding};

/// Watches a block at the edges of one of its clocks.
pub struct Monitor {
    pub domain: Domains,
    domain_name: &'static str,
    /// The clock's index among the block's members.
    clock: usize,
    streams: Vec<Stream>,
    was_reset: bool,
    /// The block's `assert!`s are on its first clock.
    hears_verdict: bool,
    /// The block has run since the last edge. If not, all its ports are as they were.
    pub has_run: bool,
}

struct Stream {
    name: String,
    route: Route,
    /// The payload that was refused at the last edge.
    refused: Option<Vec<u64>>,
}

impl Monitor {
    /// In a crossing cell, a stream has the clock that is declared before it. Any other block with
    /// several clocks only passes its sub-blocks' streams on.
    pub fn all(block: &dyn Part, pins: &ClockPins) -> Vec<Self> {
        let monitor = |(clock, member): (usize, Member)| match member.part.kind() {
            Kind::Signal(Direction::In | Direction::Local, Shape::Clock(name)) => Some(Self {
                domain: pins.domain(name).unwrap_or_default(),
                domain_name: name,
                clock,
                streams: vec![],
                was_reset: false,
                hears_verdict: false,
                has_run: true,
            }),
            _ => None,
        };
        let mut all: Vec<Self> = members(block).enumerate().filter_map(monitor).collect();
        let is_crossing = matches!(block.kind(), Kind::Block(info) if info.role == Role::Crossing);
        let Some(first) = all.first_mut() else { return all };
        first.hears_verdict = true;
        if all.len() > 1 && !is_crossing {
            all.truncate(1);
            return all;
        }
        let mut streams = vec![];
        find_streams(block, "", &[], &mut streams);
        for stream in streams {
            let owner = all.iter().rposition(|it| it.clock < stream.route[0]).unwrap_or(0);
            all[owner].streams.push(stream);
        }
        all
    }

    /// The first assertion that fails at this edge.
    pub fn edge(
        &mut self,
        block: &mut dyn Part,
        path: &str,
        verdict: Option<Violation>,
    ) -> Option<Finding> {
        let verdict = verdict.filter(|_| self.hears_verdict);
        if !std::mem::take(&mut self.has_run) && verdict.is_none() {
            return None;
        }
        if follow(block, &[self.clock]).value()[0] & 2 != 0 {
            self.was_reset = true;
            self.streams.iter_mut().for_each(|stream| stream.refused = None);
            return None;
        }
        let mut broken = None;
        for stream in &mut self.streams {
            if !stream.holds(block) {
                broken = broken.or(Some(&stream.name));
            }
        }
        let (name, file, line) = match (verdict, broken.map(|name| (name, block.kind()))) {
            (Some((name, at)), _) => (name.to_owned(), at.file(), at.line()),
            (None, Some((name, Kind::Block(info)))) => {
                (format!("a stalled offer on `{name}` holds still"), info.file, info.line)
            }
            _ => return None,
        };
        let (instance, domain) = (path.to_owned(), self.domain_name);
        self.was_reset.then_some(Finding {
            name,
            instance,
            domain,
            age: 0,
            file: file.into(),
            line,
        })
    }
}

impl Stream {
    /// Takes in an edge, and tells whether what was refused at the last is still on offer.
    fn holds(&mut self, block: &mut dyn Part) -> bool {
        let sender = follow(block, &self.route);
        let mut port = |index: usize| follow(sender, &[index]).value();
        let (valid, before) = (port(0)[0] == 1, self.refused.take());
        if valid && port(2)[0] == 0 {
            self.refused = Some(port(1));
        }
        before.is_none_or(|data| valid && data == port(1))
    }
}

fn find_streams(part: &dyn Part, name: &str, route: &[usize], found: &mut Vec<Stream>) {
    for (index, member) in members(part).enumerate() {
        if member.is_arbitrated || member.part.port().is_some() {
            continue;
        }
        let (mut name, route) = (name.to_owned(), [route, &[index]].concat());
        push_step(&mut name, member.name, index);
        match member.part.kind() {
            Kind::Interface("Sender") => found.push(Stream { name, route, refused: None }),
            Kind::Interface(_) | Kind::List => find_streams(member.part, &name, &route, found),
            _ => {}
        }
    }
}
