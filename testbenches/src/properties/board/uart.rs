//! The serial line, at 3 Mbaud.

use proptest::prelude::*;
use tesla_board::{UartReceiver, UartTransmitter};
use tesla_hw::prelude::*;

use crate::harness::{Outcome, Runner, Source, Stalls, cycle};

/// The slowest clock that a board may have, the usual one, and one with a whole number for a bit.
const CLOCKS_MHZ: [usize; 3] = [16, 25, 60];

/// The levels that carry a byte.
fn levels(byte: u8) -> [bool; 10] {
    std::array::from_fn(|bit| bit == 9 || bit > 0 && byte >> (bit - 1) & 1 == 1)
}

/// What happens on the line.
#[derive(Clone, Copy, Debug)]
enum Event {
    Byte(u8),
    /// A byte whose stop bit is low for most of its time.
    Broken(u8),
    /// A dip of a tenth of a bit.
    Spike,
    /// So many tenths of a bit of nothing.
    Rest(usize),
}

impl Event {
    /// The level in each tenth of a bit.
    fn tenths(self) -> Vec<bool> {
        let spread = |byte| levels(byte).map(|level| [level; 10]).concat();
        match self {
            Self::Byte(byte) => spread(byte),
            Self::Broken(byte) => [&spread(byte)[..90], &[false; 8], &[true; 20]].concat(),
            Self::Spike => [&[false][..], &[true; 10]].concat(),
            Self::Rest(tenths) => vec![true; tenths],
        }
    }
}

/// The receiver gives every whole byte and nothing else, from a sender that is up to 1% off.
pub fn receives_whole_bytes(runner: &Runner) -> Outcome {
    let event = prop_oneof![
        6 => any::<u8>().prop_map(Event::Byte),
        1 => any::<u8>().prop_map(Event::Broken),
        1 => Just(Event::Spike),
        2 => (1..30_usize).prop_map(Event::Rest),
    ];
    CLOCKS_MHZ.into_iter().try_for_each(|mhz| {
        let cases = (prop::collection::vec(event.clone(), 0..16), 990..=1010_usize);
        runner.check(UartReceiver::new(mhz), 24, cases, |bench, (events, per_mille)| {
            let line: Vec<_> = events.iter().flat_map(|event| event.tenths()).collect();
            let tenth = |clock: usize| clock * 30 * per_mille / (1000 * mhz);
            let mut received = vec![];
            for clock in (0..).take_while(|&clock| tenth(clock) < line.len() + 20) {
                bench.poke("line", line.get(tenth(clock)).copied().unwrap_or(true));
                let byte: Maybe<Bits<8>> = bench.peek("byte");
                received.extend(byte.valid.then(|| byte.data.to_u8()));
                bench.step();
            }
            let whole = |&event| if let Event::Byte(byte) = event { Some(byte) } else { None };
            prop_assert_eq!(received, events.iter().filter_map(whole).collect::<Vec<_>>());
            Ok(())
        })
    })
}

/// The transmitter's line has the right level in every clock that lies wholly within a bit's time,
/// and rests high.
pub fn transmits_on_time(runner: &Runner) -> Outcome {
    CLOCKS_MHZ.into_iter().try_for_each(|mhz| {
        let cases = (prop::collection::vec(any::<u8>(), 0..8), Stalls::any());
        runner.check(UartTransmitter::new(mhz), 16, cases, |bench, (bytes, stalls)| {
            let mut source = Source::new(bench, "bytes", stalls);
            source.extend(bytes.iter().map(|&byte| byte.to_bits::<8>()));
            let mut line = vec![];
            for _ in 0..(bytes.len() + 1) * (4 * mhz + Stalls::LONGEST) {
                line.push(bench.peek::<bool>("line"));
                cycle(bench, &mut [&mut source])?;
            }
            let mut rest = &line[..];
            for byte in bytes {
                rest = &rest[rest.iter().take_while(|&&level| level).count()..];
                for (bit, level) in levels(byte).into_iter().enumerate() {
                    let clocks = rest.get((bit * mhz).div_ceil(3)..(bit + 1) * mhz / 3);
                    let is_right = clocks.is_some_and(|it| it.iter().all(|&it| it == level));
                    prop_assert!(is_right, "bit {} of {:#x} is {:?}", bit, byte, clocks);
                }
                rest = &rest[10 * mhz / 3..];
            }
            prop_assert!(rest.iter().all(|&level| level), "the line does not rest");
            Ok(())
        })
    })
}

crate::properties! {
    "uart" {
        receives_whole_bytes: "It gives each whole byte and nothing else, from a sender 1% off.",
        transmits_on_time: "Each bit is on the line for its time, to within a clock.",
    }
}
