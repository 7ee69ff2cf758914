use tesla_waveforms::{Expression, Sample, SignalType};

fn lookup(name: &str) -> Option<(SignalType, Sample<'static>)> {
    Some(match name {
        "valid" => (SignalType::bits(1), Sample::Words(&[1])),
        "sms[1].mask" => (SignalType::bits(8), Sample::Words(&[0xf6])),
        "row[2]" => (SignalType::bits(4), Sample::Words(&[9])),
        "wide" => (SignalType::bits(130), Sample::Words(&[5, 0, 2])),
        "op" => (SignalType::states(2, [("Load", 0), ("Store", 2)]), Sample::Words(&[2])),
        "word" => (SignalType::bits(32), Sample::Words(&[0xbfc0_0000])),
        "half known" => (SignalType::bits(4), Sample::Digits("xz10")),
        "unset" => (SignalType::bits(1), Sample::Unknown),
        "state" => (SignalType::text(), Sample::Text("Idle")),
        "volts" => (SignalType::real(), Sample::Real(0.25)),
        _ => return None,
    })
}

fn holds(text: &str) -> Result<bool, String> {
    let parsed = Expression::parse(text, |name| Some(lookup(name)?.0));
    let mut expression = parsed.map_err(|error| error.to_string())?;
    let names = expression.signals().to_vec();
    Ok(expression.holds(|signal| lookup(&names[signal]).unwrap().1))
}

#[test]
fn operators_compute_what_the_manual_says() {
    for text in [
        "valid && true",
        "1 + 2 * 3 == 7 && (1 + 2) * 3 == 9 && 10 - 3 - 2 == 5 && 7 / 2 == 3 && 7 % 4 == 3",
        "sms[1].mask & 6 == 6 && 1 | 6 ^ 3 == 5 && 1 << 2 + 1 == 8",
        "sms[1].mask[7:4] == 0xF && sms[1].mask[1] && !sms[1].mask[0]",
        "row[2] == 9 && row[2][3] && (row[2] + 8)[3:0] == 1",
        "~valid == 0 && ~sms[1].mask == 0b1001 && sms[1].mask & ~6 == 8'hf0",
        "sms[1].mask + 10 == 256 && 0 - valid < 0 && 0x1e-3 == 27 && 1_000 == 0o1750",
        "wide == (1 << 129) + 5 && wide[129] && wide >> 128 == 2",
        "op == Store && Op::Load != op && op == \"store\" && op == 2",
        "state == Idle && state != \"Busy\"",
        "ones(sms[1].mask) == 6 && signed(sms[1].mask) == -10 && signed(row[2][2:0]) == 1",
        "float(word) == -1.5 && volts * 4 == 1 && volts > 1e-3 && volts <= 0.25",
        "`half known`[1:0] == 2",
        "unset || valid",
        "!(unset && 0)",
    ] {
        assert_eq!(holds(text), Ok(true), "{text}");
        assert_eq!(holds(&format!("!({text})")), Ok(false), "{text}");
    }
}

#[test]
fn the_unknown_is_neither_true_nor_false() {
    for text in ["unset", "unset && valid", "`half known` == 2", "1 / 0", "1 << 9999999999"] {
        assert_eq!(holds(text), Ok(false), "{text}");
        assert_eq!(holds(&format!("!({text})")), Ok(false), "{text}");
    }
}

#[test]
fn edges_compare_with_the_evaluation_before() {
    for (text, expected) in [("rose(a)", "00010"), ("fell(a)", "01000"), ("changed(a)", "01011")] {
        let mut expression = Expression::parse(text, |_| Some(SignalType::bits(2))).unwrap();
        let found = [1, 0, 0, 2, 3].map(|value| {
            let words = [value];
            u8::from(expression.holds(|_| Sample::Words(&words))).to_string()
        });
        assert_eq!(found.concat(), expected, "{text}");
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    assert_eq!(
        holds("valid && vaild").unwrap_err(),
        "column 10: no signal is called `vaild`\n  valid && vaild\n           ^^^^^"
    );
    for (text, expected) in [
        ("", "column 1: expected a signal"),
        ("op = 1", "column 4: write `==`"),
        ("op == Stor", "column 7: `Stor` is not one of the states: Load, Store"),
        ("a == b", "column 1: no signal is called `a`"),
        ("(valid", "column 7: expected `)`"),
        ("valid valid", "column 7: an operator is missing"),
        ("1 < 2 < 3", "column 7: comparisons do not chain"),
        ("row[2][4]", "the highest bit is 3"),
        ("row[2][0:1]", "the higher bit comes first"),
        ("2'd4", "is not a number"),
        ("state == 1", "this is text"),
        ("volts & 1", "a whole number"),
        ("float(op)", "32 or 64 bits"),
        ("sin(1)", "the functions are"),
        ("é ≠ 1", "column 3: '≠' has no meaning"),
        (&"(".repeat(4000), "nested more than 64"),
        (&"!".repeat(4000), "nested more than 64"),
        (&"1+".repeat(4000), "at most 4096 bytes"),
    ] {
        let error = holds(text).unwrap_err();
        assert!(error.contains(expected), "{text}: {error}");
    }
    assert_eq!(holds(&("1+".repeat(2000) + "0 == 2000")), Ok(true));
}

#[test]
fn every_short_string_of_tokens_gets_an_answer() {
    let pieces =
        ["op", "state", "wide", "1", "[", "]", ":", "(", ")", "==", "-", "`", "é", "'", "."];
    let mut accepted = 0;
    for number in 0..pieces.len().pow(4) {
        let piece = |place| pieces[number / pieces.len().pow(place) % pieces.len()];
        accepted += usize::from(holds(&(0..4).map(piece).collect::<String>()).is_ok());
    }
    assert!(accepted > 20, "{accepted}");
}
