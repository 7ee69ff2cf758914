//! Tables mean what the manual says, and a wrong one is told where.

use tesla_hw::catalog::BLOCKS;
use tesla_hw::prelude::*;
use tesla_hw::reflect::Shape;
use tesla_sim::engine::{Engine, EngineKind};

use super::value::Reader;
use super::{Played, Stimulus, example, show_words};

fn run(block: &str, text: &str) -> Result<Played, String> {
    let stimulus = Stimulus::parse("t", text).map_err(|error| error.to_string())?;
    let block = stimulus.build(block, None, &[]).map_err(|error| error.to_string())?;
    let mut engine = Engine::new(EngineKind::Fast, block).unwrap();
    let script = stimulus.bind(&engine).map_err(|error| error.to_string())?;
    Ok(script.play(&mut engine, None).unwrap())
}

#[test]
fn every_block_has_an_example_that_checks_itself() {
    for entry in BLOCKS {
        let text = example(entry.name).unwrap_or_else(|| panic!("no example of {}", entry.name));
        let played =
            run(entry.name, text).unwrap_or_else(|error| panic!("{}: {error}", entry.name));
        assert!(played.wrong == 0 && played.checked >= 5, "{}", played.table);
        let again = run(entry.name, &played.table).unwrap();
        assert_eq!(again.table, played.table, "what is printed is a table too");
    }
}

#[test]
fn numbers_are_read_in_every_form() {
    let read = |width, text| {
        Reader::default().read(&Shape::Bits(width), text).map(|it| it[0].clone().unwrap())
    };
    let good: [(_, _, &[u64]); 9] = [
        (8, "255", &[255]),
        (8, "-128", &[128]),
        (8, "0B1_01", &[5]),
        (1, "TRUE", &[1]),
        (32, "0x1E3", &[0x1e3]),
        (32, "1e3", &[0x447a_0000]),
        (32, "-0.0", &[1 << 31]),
        (64, "inf", &[0x7ff << 52]),
        (70, "-1", &[u64::MAX, 63]),
    ];
    for (width, text, words) in good {
        assert_eq!(read(width, text).unwrap(), words, "{text}");
    }
    for (width, text) in [(8, "256"), (8, "-129"), (8, "1.5"), (32, "1,5"), (32, "0x"), (32, "--1")]
    {
        assert!(read(width, text).is_err(), "{text}");
    }
}

#[test]
fn any_payload_reads_back_as_it_is_shown() {
    type Payload = tesla_hw::memory::link::Request;
    let shape = Payload::shape();
    crate::harness::Runner::test(|runner| {
        runner.for_all(50, crate::harness::payload::<Payload>(), |payload| {
            let text = show_words(&shape, &payload.to_words());
            let value = Reader::default().read(&shape, &text).unwrap();
            proptest::prop_assert_eq!(value, super::value::scatter(&shape, &payload.to_words()));
            Ok(())
        })
    });
}

#[test]
fn only_the_named_clocks_rise() {
    let table = "tesla-stimulus 2
        | step     | push.valid | .data | pop.valid | .data |
        | core     | 1          | 7     | 0         |       |
        | 9 core   | 0          |       | 0         |       |
        | 9 shader |            |       |           |       |
        | 0        |            |       | 1         | 7     |";
    let played = run("crossing-fifo", table).unwrap();
    assert_eq!((played.wrong, played.checked, played.edges), (0, 4, 19));
}

#[test]
fn a_mismatch_is_found_in_any_step_of_its_row() {
    let table =
        "tesla-stimulus 2\n|step|operation.valid|result.valid|\n|9|1|0|\n|wait 3||0|\n|||0|";
    let played = run("sp", table).unwrap();
    let said: Vec<_> =
        played.mismatches.iter().map(|it| (it.line, it.column, &*it.message)).collect();
    let wanted = [
        (3, 6, "at edge 6, `result.valid` is 1, not 0"),
        (4, 10, "at edge 12, `result.valid` is still 1, not 0"),
    ];
    assert_eq!(said, wanted);
}

#[test]
fn a_wrong_table_is_told_where() {
    let cases = [
        ("blok sp", "t:2:1", "did you mean `block`"),
        ("block sfu", "t:2:7", "is for `sfu`"),
        ("gpu g81", "t:2:5", "no preset"),
        ("set warps=99", "t:2:5", "warps"),
        ("design sp/none 0", "t:2:8", "no property"),
        ("clock core 5", "t:2:7", "no clock of this block"),
        ("clock shader 0", "t:2:7", "period"),
        ("| 1 |", "t:2:3", "expected a header"),
        ("| step | operation.valld |", "t:2:10", "`operation.valid`"),
        ("| step | clock |", "t:2:10", "is a clock"),
        ("| step | result | result |", "t:2:19", "a name of its own"),
        ("| step | result.valid |\n| | 1 | 1 |", "t:3:9", "has 3 cells"),
        ("| step |\n| -1 |", "t:3:3", "no count"),
        ("| step |\n| 99999999999 |", "t:3:3", "at most"),
        ("| step | operation.data.op |\n| | rsqr |", "t:3:5", "did you mean `rsqrt`"),
        ("| step | operation.data |\n| | {a: 1, x: 2} |", "t:3:12", "no field `x`"),
        ("| step | operation.data |\n| | `fadd r1` |", "t:3:5", ""),
        ("| step | operation.data |\n| | `fadd |", "t:3:5", "not closed"),
    ];
    for (lines, place, cause) in cases {
        let error = run("sp", &format!("tesla-stimulus 2\n{lines}\n| step |\n| 1 |")).unwrap_err();
        assert!(error.starts_with(&format!("{place}: ")) && error.contains(cause), "{error}");
    }
    assert!(run("sp", "tesla-stimulus 3").unwrap_err().contains("versions 1 to 2"));
}

#[test]
fn old_names_are_read_in_a_table_of_version_1_and_in_no_other() {
    let table = "| step | commands.data.order | .index | reports.data |
                 |      | read                | 0      | {news: block_done} |";
    run("sm", &format!("tesla-stimulus 1\ngpu mini\n{table}")).unwrap();
    let error = run("sm", &format!("tesla-stimulus 2\ngpu mini\n{table}")).unwrap_err();
    assert!(error.contains("no signal `commands.data.order`"), "{error}");
    assert!(run("sp", "").unwrap_err().contains("no rows"));
}
