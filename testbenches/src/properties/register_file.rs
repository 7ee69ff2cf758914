//! The register file, against a plain memory.

use std::collections::{HashMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::*;
use tesla_hw::sm::pipe::Seats;
use tesla_hw::sm::register_file::RegisterFile;
use tesla_hw::sm::types::{Physical, Row, RowWrite};
use tesla_isa::{Config, Unit, WARP_SIZE};
use tesla_sim::engine::Bench;

use crate::harness::{Agent, Outcome, Output, Runner, Source, Stalls};

/// The writers, in order of priority. Both kinds of lanes rank alike.
const PRIORITIES: [&[Unit]; 6] = [
    &[Unit::Sp, Unit::Int],
    &[Unit::Fp64],
    &[Unit::Sfu],
    &[Unit::Tensor],
    &[Unit::Lsu],
    &[Unit::Ray],
];

type Read = Option<usize>;

/// A read port.
#[derive(Clone, Copy)]
struct Port {
    /// The copy of the banks that it reads.
    copy: usize,
    /// If it is reserved: the clock of each round of four in which it asks.
    phase: Option<usize>,
}

/// A row of SPs starts its reads a clock apart, and a second row two clocks later in a second copy.
/// With `sub_cores` each source has a copy, and each row of lanes a clock.
fn ports(config: &Config) -> Vec<Port> {
    let (mut ports, mut rows) = (vec![], 0);
    for seat in Seats::new(config).0.into_iter().filter(|seat| !seat.borrows()) {
        let is_reserved = [Unit::Sp, Unit::Int].contains(&seat.pipe().unit);
        ports.extend((0..seat.pipe().read_ports).map(|source| {
            let (copy, phase) =
                if config.sub_cores { (source, rows) } else { (seat.copy, 2 * rows + source) };
            Port { copy, phase: is_reserved.then_some(phase) }
        }));
        rows += usize::from(is_reserved);
    }
    ports
}

/// The write ports and their units, in order of priority.
fn writers(config: &Config) -> Vec<(usize, Unit)> {
    let mut writers =
        Vec::from_iter(Seats::new(config).0.iter().map(|it| it.pipe().unit).enumerate());
    writers.sort_by_key(|(_, unit)| PRIORITIES.iter().position(|rank| rank.contains(unit)));
    writers
}

#[derive(Clone, Debug)]
struct Traffic {
    registers: Vec<usize>,
    /// The clocks after each round of the reserved ports, beyond the least four.
    pauses: Vec<usize>,
    /// A reserved port makes one of its reads in each round, and knows no stalls.
    reads: Vec<(Vec<Read>, Stalls)>,
    writes: Vec<(Vec<RowWrite>, Stalls)>,
}

/// Accesses to a few registers, so that they meet: one, and all that differ from it in one bit.
fn traffic(config: &Config) -> impl Strategy<Value = Traffic> + use<> {
    let count = config.core_registers() / WARP_SIZE;
    let (readers, writers) = (ports(config).len(), writers(config).len());
    (0..count).prop_flat_map(move |first| {
        let others = (0..Physical::BITS).map(|bit| first ^ 1 << bit).filter(|&other| other < count);
        traffic_on(others.chain([first]).collect(), readers, writers)
    })
}

fn traffic_on(
    registers: Vec<usize>,
    readers: usize,
    writers: usize,
) -> impl Strategy<Value = Traffic> {
    use prop::collection::vec;
    let register = || prop::sample::select(registers.clone());
    let read = prop::option::weighted(0.9, register());
    let write = (register(), 0..4_usize, any::<u8>(), any::<[u32; 8]>()).prop_map(
        |(register, beat, lanes, words)| RowWrite {
            register: register.to_bits(),
            beat: beat.to_bits(),
            lanes: lanes.to_bits(),
            row: Row::from_fn(|lane| words[lane].to_bits()),
        },
    );
    (
        vec(prop_oneof![Just(0), 0..4_usize], 0..12),
        vec((vec(read, 0..12), Stalls::any()), readers),
        vec((vec(write, 0..32), Stalls::any()), writers),
    )
        .prop_map(move |(pauses, reads, writes)| Traffic {
            registers: registers.clone(),
            pauses,
            reads,
            writes,
        })
}

/// With any number of banks and under any conflicts, every read gives what a plain memory holds in
/// that clock. On a chip with doubles that includes the SFUs' write of a last row, and with `sub_cores`
/// all writes until the row comes out. A reserved port is never refused. Any other waits only while
/// another read starts in its bank, and each of its like goes first at most once. No bank takes two
/// reads or two writes at once, and a write waits only for a write with priority to its bank.
pub fn equals_a_plain_memory(runner: &Runner) -> Outcome {
    let banked = |mut config: Config, banks| {
        config.register_banks = banks;
        config
    };
    let (few, many) = (banked(Config::g80(), 4), banked(Config::gt200(), 16));
    let own = [Config::mini(), few, many, Config::mini_fermi(), Config::mini_turing()];
    runner.configs(own).try_for_each(|config| {
        runner.check(RegisterFile::new(&config), 32, traffic(&config), |bench, traffic| {
            Run::new(bench, &config, traffic).finish(bench)
        })
    })
}

/// A row on its way out of a port, with its register and beat.
type Due = Option<(Read, usize, Row)>;

struct Reader {
    port: Port,
    source: Source<Maybe<Physical>>,
    /// The reads to come, each with its clock, if the port is reserved.
    schedule: VecDeque<(usize, Read)>,
    row: Output<Maybe<Row>>,
    /// The reads of ports that are not reserved that have gone ahead of its own.
    overtaken: usize,
    /// The register and beat that it reads in the coming clocks.
    sweep: VecDeque<(Read, usize)>,
    /// The row of this clock, and that of the next.
    due: [Due; 2],
}

struct Run<'a> {
    config: &'a Config,
    readers: Vec<Reader>,
    writers: Vec<Source<RowWrite>>,
    memory: HashMap<(usize, usize), Row>,
}

impl<'a> Run<'a> {
    fn new(bench: &mut Bench, config: &'a Config, traffic: Traffic) -> Self {
        let mut memory = HashMap::new();
        for (register, beat) in traffic.registers.iter().flat_map(|&r| (0..4).map(move |b| (r, b)))
        {
            let row = Row::from_fn(|lane| {
                ((register << 8 | beat << 4 | lane) as u32).wrapping_mul(0x9e37_79b9).to_bits()
            });
            let (lanes, place) = (bits(255), register.to_bits());
            bench.poke("writes[0].valid", true);
            bench.poke(
                "writes[0].data",
                RowWrite { register: place, beat: beat.to_bits(), lanes, row },
            );
            bench.step();
            memory.insert((register, beat), row);
        }
        let reader = |(number, (port, (reads, stalls))): (usize, (Port, (Vec<Read>, Stalls)))| {
            let stalls = if port.phase.is_some() { Stalls::default() } else { stalls };
            let mut source = Source::new(bench, &format!("reads[{number}]"), stalls);
            let mut schedule = VecDeque::new();
            if let Some(mut clock) = port.phase {
                for (read, pause) in reads.into_iter().zip(&traffic.pauses) {
                    schedule.push_back((clock, read));
                    clock += 4 + pause;
                }
            } else {
                source.extend(reads.into_iter().map(request));
            }
            let row = Output::new(bench, &format!("rows[{number}]"));
            Reader {
                port,
                source,
                schedule,
                row,
                overtaken: 0,
                sweep: VecDeque::new(),
                due: [None; 2],
            }
        };
        let readers =
            ports(config).into_iter().zip(traffic.reads).enumerate().map(reader).collect();
        let writers = traffic.writes.into_iter().enumerate().map(|(port, (writes, stalls))| {
            let mut source = Source::new(bench, &format!("writes[{port}]"), stalls);
            source.extend(writes);
            source
        });
        Self { config, readers, writers: writers.collect(), memory }
    }

    fn finish(mut self, bench: &mut Bench) -> TestCaseResult {
        for clock in 0..600 {
            for reader in &mut self.readers {
                let read = reader.schedule.pop_front_if(|it| it.0 == clock);
                reader.source.extend(read.map(|it| request(it.1)));
                reader.source.drive(bench);
            }
            self.writers.iter_mut().for_each(|source| source.drive(bench));
            let conflict = self.check_reads(bench)? | self.check_writes(bench)?;
            prop_assert_eq!(bench.peek::<bool>("conflict"), conflict, "conflict");
            for (port, reader) in self.readers.iter_mut().enumerate() {
                let due = reader.due[0].map_or(Maybe::default(), |it| Maybe::new(true, it.2));
                prop_assert_eq!(reader.row.get(bench), due, "port {}", port);
                reader.due = [reader.due[1], None];
            }
            bench.step();
            let is_done = |it: &Reader| {
                it.source.waiting.is_empty() && it.schedule.is_empty() && it.due[0].is_none()
            };
            if self.readers.iter().all(is_done)
                && self.writers.iter().all(|it| it.waiting.is_empty())
            {
                return Ok(());
            }
        }
        Err(TestCaseError::fail("accesses were left waiting"))
    }

    /// Gives whether a read lost its bank.
    fn check_reads(&mut self, bench: &Bench) -> Result<bool, TestCaseError> {
        let banks = self.config.register_banks;
        // The banks that are read, each with whether by a reserved port, and those that are refused.
        let (mut read, mut refused) = (HashMap::new(), vec![]);
        for (port, reader) in self.readers.iter_mut().enumerate() {
            let copy = reader.port.copy;
            let bank = |register: usize, beat: usize| (copy, (4 * register + beat) % banks);
            let (asked, sent) = (reader.source.waiting.front().copied(), reader.source.sent);
            let asked = asked.filter(|_| bench.peek(&format!("reads[{port}].valid")));
            reader.source.sample(bench)?;
            match asked.map(|it| it.valid.then(|| it.data.index())) {
                Some(register) if reader.source.sent > sent => {
                    prop_assert!(reader.sweep.is_empty(), "port {} reads two registers", port);
                    reader.sweep.extend((0..4).map(|beat| (register, beat)));
                    reader.overtaken = 0;
                }
                Some(_) if reader.port.phase.is_some() => {
                    prop_assert!(false, "port {} is refused", port)
                }
                Some(register) if reader.sweep.is_empty() => {
                    refused.push((port, register.map(|register| bank(register, 0))));
                }
                _ => {}
            }
            let Some((register, beat)) = reader.sweep.pop_front() else { continue };
            if let Some(bank) = register.map(|register| bank(register, beat)) {
                let earlier = read.insert(bank, reader.port.phase.is_some());
                prop_assert!(earlier.is_none(), "two reads of bank {:?}", bank);
            }
            let row = register.map_or(Row::default(), |register| self.memory[&(register, beat)]);
            reader.due[1] = Some((register, beat, row));
        }
        for &(port, bank) in &refused {
            let by_reserved = bank.and_then(|bank| read.get(&bank));
            prop_assert!(by_reserved.is_some(), "port {} waits for nothing", port);
            let copy = self.readers[port].port.copy;
            let rivals = self
                .readers
                .iter()
                .filter(|it| it.port.copy == copy && it.port.phase.is_none())
                .count();
            self.readers[port].overtaken += usize::from(by_reserved == Some(&false));
            prop_assert!(self.readers[port].overtaken < rivals, "port {} waits too long", port);
        }
        Ok(!refused.is_empty())
    }

    /// Gives whether a write lost its bank.
    fn check_writes(&mut self, bench: &Bench) -> Result<bool, TestCaseError> {
        let (mut banks, mut lost) = (vec![], false);
        for (port, unit) in writers(self.config) {
            let offered: bool = bench.peek(&format!("writes[{port}].valid"));
            let (write, sent) =
                (self.writers[port].waiting.front().copied(), self.writers[port].sent);
            self.writers[port].sample(bench)?;
            let Some(write) = write.filter(|_| offered) else { continue };
            let bank =
                (4 * write.register.index() + write.beat.index()) % self.config.register_banks;
            let taken = self.writers[port].sent > sent;
            prop_assert_eq!(taken, !banks.contains(&bank), "the write of port {}", port);
            banks.push(bank);
            lost |= !taken;
            if taken {
                self.write(write, unit);
            }
        }
        Ok(lost)
    }

    /// Changes the memory, and the rows on their way out that get the write too.
    fn write(&mut self, write: RowWrite, unit: Unit) {
        let (register, beat) = (write.register.index(), write.beat.index());
        let is_forwarded = self.config.fp64 && unit == Unit::Sfu && beat == 3;
        let reach = if self.config.sub_cores { 2 } else { usize::from(is_forwarded) };
        let due = self.readers.iter_mut().flat_map(|it| it.due.iter_mut().rev().take(reach));
        let met = due.flatten().filter(|it| (it.0, it.1) == (Some(register), beat));
        for row in met.map(|it| &mut it.2).chain([self.memory.entry((register, beat)).or_default()])
        {
            for lane in (0..8).filter(|&lane| write.lanes.get_bit(lane)) {
                row[lane] = write.row[lane];
            }
        }
    }
}

fn request(read: Read) -> Maybe<Physical> {
    Maybe { valid: read.is_some(), data: read.unwrap_or(77).to_bits() }
}

crate::properties! {
    "register-file" {
        equals_a_plain_memory:
            "Under any bank conflicts it acts as a plain memory, with bounded waits.",
    }
}
