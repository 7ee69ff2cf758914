//! Questions about a trace whose answers can be read off its text.

use serde_json::json;
use tesla_waveforms::BarChart;
use tesla_waveforms::query::{Answer, Time, Window};

use crate::traces::{BUS, assert_refused, compare, json, open, spans, window, words};

#[test]
fn patterns_may_leave_out_outer_scopes() {
    let trace = open(BUS);
    let listed = |patterns| trace.list(&words(patterns)).unwrap().to_text();
    assert_eq!(listed("").lines().count(), 6);
    assert_eq!(
        listed("top.ports[0].data"),
        "top.ports[0].data.op    text\ntop.ports[0].data.word  32"
    );
    assert_eq!(listed("data"), listed("*.word o?"));
    assert_eq!(listed("ports[*].valid"), "top.ports[0].valid  1\ntop.ports[1].valid  1");
    assert_eq!(listed("lanes"), "top.ports[1].lanes[2]  4");
    assert_refused(trace.list(&words("data.wrod")), "did you mean `ports[*].data.word`");
}

#[test]
fn find_gives_each_stretch_once() {
    let (trace, all) = (&mut open(BUS), &Window::default());
    assert_eq!(spans(trace, "ports[0].valid", all), [[150, 250], [350, 550]]);
    assert_eq!(spans(trace, "ports[0].valid && op == Store && word != 5", all), [[350, 450]]);
    assert_eq!(spans(trace, "float(word) == 1.5", all), [[150, 450]]);
    assert_eq!(spans(trace, "!ports[0].valid", all), [[0, 150], [250, 350], [550, 650]]);
    assert_eq!(spans(trace, "lanes[2][0] && !(lanes[2] == 15)", all), [[0; 2]; 0]);
    assert_eq!(spans(trace, "lanes[2][0]", all), [[0, 650]]);
    assert_eq!(spans(trace, "rose(clk) && ports[0].valid", all), [[150; 2], [350; 2], [450; 2]]);
    assert_eq!(spans(trace, "changed(op)", &window("1c", "3c")), [[150; 2]]);
    // It is high and low again at one time.
    assert_eq!(spans(trace, "ports[1].valid", all), [[0; 2]; 0]);

    let found = trace.find("ports[0].valid", all, &words("op word:float"), 1).unwrap();
    assert_eq!(
        found.to_text(),
        "from  to    cycle  cycles  valid  data.op  data.word\n\
         15ns  25ns  1      1       1      Load     1.5\n\
         2 matches, lasting 3 cycles of top.clk; --limit shows more than the first 1"
    );
    assert_eq!(json(&found)["matches"][0]["values"]["top.ports[0].data.op"], "Load");
}

#[test]
fn mistakes_in_an_expression_are_explained() {
    let mut trace = open(BUS);
    let mut find = |text| trace.find(text, &Window::default(), &[], 1);
    assert_refused(
        find("wodr > 1"),
        "no signal is called `wodr`; did you mean `ports[*].data.word`",
    );
    assert_refused(find("valid"), "2 signals are called `valid`");
    assert_refused(find("ports[0].data"), "is not one signal");
    let hints = find("op == Laod || op == Store").unwrap().hints().to_vec();
    assert_eq!(
        hints,
        ["`op` is never `Laod` in this trace; its values include: Load, None, Store"]
    );
}

#[test]
fn a_time_means_the_same_in_every_unit() {
    let trace = &mut open(BUS);
    for (from, to) in [("150", "450"), ("15ns", "0.045us"), ("1c", "4 cycles"), ("15000ps", "+3c")]
    {
        assert_eq!(spans(trace, "1", &window(from, to)), [[150, 450]], "{from} {to}");
    }
    assert_eq!(spans(trace, "1", &window("5c", "999c")), [[550, 650]]);
    let mut find = |window: Window| trace.find("1", &window, &[], 1);
    assert_refused(find(window("6c", "")), "6c is after the trace's end, 65ns (cycle 5)");
    assert_refused(find(window("2c", "1c")), "1c is not after the window's start");
    let mut by_valid = window("1c", "");
    by_valid.clock = Some("ports[0].valid".into());
    assert_eq!(json(&find(by_valid.clone()).unwrap())["matches"][0]["from"], 350);
    by_valid.clock = Some("word".into());
    assert_refused(find(by_valid), "is not one bit");

    let bare = &mut open(BUS.replace("clk", "tick").replace("$timescale 100ps $end", ""));
    assert_refused(bare.find("1", &window("1c", ""), &[], 1), "--clock");
    assert_refused(bare.find("1", &window("1ns", ""), &[], 1), "no unit of time");
    for text in ["", "ns", "-1", "1.5", "1.5c", "1 year", "1..2ns", &"9".repeat(50)] {
        assert!(text.parse::<Time>().is_err(), "{text}");
    }
}

#[test]
fn a_diagram_shows_the_window() {
    let mut trace = open(BUS);
    let diagram = trace.show(&words("clk ports[0] word:float"), &window("0c", ""), None).unwrap();
    let values = &json(&diagram)["signals"][3]["changes"];
    assert_eq!(values[1], json!({ "time": 150, "cycle": 1, "value": "1.5" }));
    assert_eq!(
        diagram.with_columns(50).to_text(),
        "top.ports[0]: 5ns to 65ns, cycles of clk\n\
         cycle      0     1     2     3     4     5\n\
         clk        ▔▔▔╲▁▁╱▔▔╲▁▁╱▔▔╲▁▁╱▔▔╲▁▁╱▔▔╲▁▁╱▔▔╲▁▁\n\
         valid      ▁▁▁▁▁▁╱▔▔▔▔▔╲▁▁▁▁▁╱▔▔▔▔▔▔▔▔▔▔▔╲▁▁▁▁▁\n\
         data.op    ═None═╳Load═══════╳Store════════════\n\
         data.word  ═x════╳1.5══════════════╳7e-45══════"
    );
    let around = json(&trace.show(&[], &window("", "+3c"), Some("op == Store")).unwrap());
    assert_eq!([&around["from"], &around["match"], &around["to"]], [150, 350, 450]);
    assert_refused(trace.show(&[], &Window::default(), Some("word == 6")), "never holds");
}

#[test]
fn a_picture_of_many_changes_stays_small() {
    let head = "$var wire 1 ! a $end $enddefinitions $end\n".to_owned();
    let changes: String = (0..20_000).map(|time| format!("#{time}\n{}!\n", time % 2)).collect();
    let diagram = open(head + &changes).show(&[], &window("", "20000"), None).unwrap();
    assert!(diagram.to_svg().len() < 5000 && diagram.to_text().contains("▒▒▒▒"));
}

#[test]
fn a_files_text_stays_text() {
    let mut trace = open(BUS.replace("sLoad", "s<b>&\x1b").replace(" op ", " <op> "));
    let diagram = trace.show(&[], &Window::default(), None).unwrap();
    let mut chart = BarChart::new("<b>");
    chart.group("<b>", [("<b>&\x1b", Ok(0.0)), ("<op>", Err("<b>"))]);
    for svg in [diagram.to_svg(), chart.to_svg()] {
        assert!(svg.contains("&lt;b&gt;&amp;") && svg.contains("&lt;op&gt;"), "{svg}");
        assert!(["<b>", "<op>", "\x1b", "NaN"].iter().all(|it| !svg.contains(it)), "{svg}");
    }
    assert!(!diagram.to_text().contains('\x1b'));
}

#[test]
fn a_charts_bars_are_to_scale() {
    let mut chart = BarChart::new("cycles");
    chart.group("k", [("a", Ok(2000.0)), ("b", Ok(500.0))]);
    let svg = chart.to_svg();
    for part in ["h440.0v", "h110.0v", ">2,000<", ">500 (0.25×)<"] {
        assert!(svg.contains(part), "no {part} in {svg}");
    }
}

#[test]
fn diff_gives_the_first_divergence() {
    let changed =
        BUS.replace("b101 $", "b110 $").replace("sStore", "sLoad").replace("b1111 %", "b0 %");
    let comparison = compare(open(BUS), open(&changed));
    let signals = json!([
        { "name": "top.ports[0].data.op", "values": ["Store", "Load"] },
        { "name": "top.ports[1].lanes[2]", "values": ["15", "0"] },
    ]);
    assert_eq!(
        json(&comparison)["divergence"],
        json!({ "time": 350, "cycle": 3, "signals": signals })
    );
    assert!(!comparison.is_equal());
    assert!(
        comparison.to_text().starts_with("First difference at 35ns (cycle 3), in 2 of 6 signals")
    );

    let within = |patterns, window| {
        let comparison = open(BUS).diff(&mut open(&changed), &words(patterns), &window, false);
        json(&comparison.unwrap())["divergence"]["time"].as_u64()
    };
    assert_eq!(within("word", window("", "")), Some(450));
    assert_eq!(within("word", window("", "450")), None);
    assert_eq!(within("word", window("460", "")), Some(460));
}

#[test]
fn diff_looks_past_units_and_outer_scopes_but_not_past_what_is_missing() {
    let finer = BUS
        .lines()
        .map(|it| if it.starts_with('#') { format!("{it}00\n") } else { format!("{it}\n") });
    let finer = finer.collect::<String>().replace("100ps", "1ps");
    let wrapped = finer.replace("$scope module top", "$scope module TOP $end $scope module chip");
    assert!(compare(open(BUS), open(&wrapped)).is_equal());
    assert!(!compare(open(BUS), open(wrapped.replace("#15000", "#15001"))).is_equal());

    let renamed = BUS.replace(" word ", " value ");
    let unmatched = json!([["top.ports[0].data.word"], ["top.ports[0].data.value"]]);
    let comparison = json(&compare(open(BUS), open(&renamed)));
    assert_eq!((&comparison["equal"], &comparison["unmatched"]), (&json!(false), &unmatched));
    assert!(open(BUS).diff(&mut open(renamed), &[], &Window::default(), true).unwrap().is_equal());

    let shorter = json(&compare(open(BUS), open(BUS.split("#450").next().unwrap())));
    assert_eq!(shorter["ends_early"], json!({ "trace": 1, "time": 400 }));
    assert_eq!(shorter["equal"], false);
}
