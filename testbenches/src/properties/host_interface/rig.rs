//! A host on the interface's port, and stand-ins for the SMs on its bus.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::Reading;
use tesla_hw::memory::link::{CommandKind, Report, ReportKind};
use tesla_hw::memory::packet::{Dispatch, ReportPacket};
use tesla_hw::prelude::*;
use tesla_sim::engine::Bench;

use crate::harness::{Clocks, Sink, Stalls, Timeline};

/// What a stand-in's register holds: noise, so that sums overflow a word.
pub fn sm_register(sm: usize, index: usize) -> u64 {
    cache_counter(256 * sm + index) >> 8
}

/// What the stand-ins for the caches add up to: 40 bits of noise.
pub fn cache_counter(index: usize) -> u64 {
    (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24
}

/// The clocks that the host lets pass before a write's address, its data, and taking a response.
pub type Pauses = [usize; 3];

pub struct Rig<'a> {
    pub bench: &'a mut Bench,
    /// The commands that went out, but for reads.
    pub commands: Vec<Dispatch>,
    /// The reports that wait for the bus.
    pub reports: VecDeque<ReportPacket>,
    /// Shader edges so far.
    pub shader_cycles: u64,
    /// Core clocks so far in which `start` was high.
    pub starts: usize,
    sms: usize,
    time: Timeline,
    sink: Sink<Dispatch>,
}

impl<'a> Rig<'a> {
    pub fn new(
        bench: &'a mut Bench,
        sms: usize,
        clocks: &Clocks,
        stalls: Stalls,
    ) -> Result<Self, TestCaseError> {
        let sink = Sink::new(bench, "commands", stalls).in_domain(bench.domain("core")?);
        let (time, reports) = (clocks.start(bench, 20_000), VecDeque::new());
        Ok(Self { bench, commands: vec![], reports, shader_cycles: 0, starts: 0, sms, time, sink })
    }

    /// Runs through the next core edge.
    pub fn clock(&mut self) -> TestCaseResult {
        let (core, shader) = (self.bench.domain("core")?, self.bench.domain("shader")?);
        loop {
            let rising = self.time.schedule.peek().domains;
            self.shader_cycles += u64::from(rising.intersects(shader));
            self.time.step(self.bench, &mut [&mut self.sink])?;
            if rising.intersects(core) {
                break;
            }
        }
        self.starts += usize::from(self.bench.peek::<bool>("start"));
        let mut reading: Maybe<Reading> = self.bench.peek("reading");
        reading.data.sum = reading.data.sum + cache_counter(reading.data.counter.index());
        self.bench.poke("relayed", reading);
        let report = self.reports.pop_front();
        self.bench
            .poke("report", Maybe { valid: report.is_some(), data: report.unwrap_or_default() });
        let sent = self.sink.received.pop();
        self.bench
            .poke("dispatch", Maybe { valid: sent.is_some(), data: sent.unwrap_or_default() });
        match sent {
            Some(read) if read.command.kind == CommandKind::Read => {
                for sm in (0..self.sms).filter(|&sm| read.broadcast || read.sm.index() == sm) {
                    let value = sm_register(sm, read.command.index.index()).to_bits();
                    let message = Report { kind: ReportKind::Value, value };
                    self.reports.push_back(ReportPacket { sm: sm.to_bits(), message });
                }
            }
            other => self.commands.extend(other),
        }
        Ok(())
    }

    /// What is read; none if that is refused.
    pub fn read(&mut self, address: u32, pauses: Pauses) -> Result<Option<u32>, TestCaseError> {
        self.bench.poke_u64("axil.araddr", address.into());
        self.offer(&[("ar", pauses[0])])?;
        self.response("r", pauses[2])
    }

    /// Whether the write is accepted.
    pub fn write(
        &mut self,
        (address, value, strobes): (u32, u32, u8),
        pauses: Pauses,
    ) -> Result<bool, TestCaseError> {
        self.bench.poke_u64("axil.awaddr", address.into());
        self.bench.poke_u64("axil.wdata", value.into());
        self.bench.poke_u64("axil.wstrb", strobes.into());
        self.offer(&[("aw", pauses[0]), ("w", pauses[1])])?;
        Ok(self.response("b", pauses[2])?.is_some())
    }

    /// Makes each channel valid after its pause, until it is taken.
    fn offer(&mut self, channels: &[(&str, usize)]) -> TestCaseResult {
        let mut open = channels.to_vec();
        while !open.is_empty() {
            let mut taken = vec![];
            for (channel, pause) in &mut open {
                self.bench.poke(&format!("axil.{channel}valid"), *pause == 0);
                if *pause == 0 && self.bench.peek(&format!("axil.{channel}ready")) {
                    taken.push(*channel);
                }
                *pause = pause.saturating_sub(1);
            }
            let early = self.bench.peek("axil.rvalid") || self.bench.peek("axil.bvalid");
            prop_assert!(!early, "a response came before its request was taken");
            self.clock()?;
            open.retain(|(channel, _)| !taken.contains(channel));
            taken
                .iter()
                .for_each(|channel| self.bench.poke(&format!("axil.{channel}valid"), false));
        }
        Ok(())
    }

    fn response(&mut self, channel: &str, pause: usize) -> Result<Option<u32>, TestCaseError> {
        let pins = [format!("{channel}valid"), format!("{channel}resp"), "rdata".into()];
        let look =
            |bench: &Bench| pins.each_ref().map(|pin| bench.peek_u64(&format!("axil.{pin}")));
        while look(self.bench)[0] == 0 {
            self.clock()?;
        }
        let offer @ [_, response, data] = look(self.bench);
        for clock in 0..=pause {
            prop_assert_eq!(look(self.bench), offer, "a stalled response changed");
            self.bench.poke(&format!("axil.{channel}ready"), clock == pause);
            self.clock()?;
        }
        self.bench.poke(&format!("axil.{channel}ready"), false);
        prop_assert!(response == 0 || response == 2, "a response is neither OKAY nor SLVERR");
        Ok((response == 0).then_some(data as u32))
    }
}
