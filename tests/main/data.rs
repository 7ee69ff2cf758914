//! Arguments and buffers on the command line.

use crate::sandbox::{Ran, Sandbox};

fn run(sandbox: &Sandbox, options: &str) -> Ran {
    sandbox.write("k.s", ".param buffer\nexit").run(&format!("run k.s --engine model {options}"))
}

/// The numbers of a buffer that the kernel leaves alone.
fn numbers(sandbox: &Sandbox, data: &str) -> String {
    let printed = run(sandbox, &format!("--arg {data} --print 0")).succeeds();
    printed.lines().skip(1).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_fill_gives_its_numbers() {
    let cases = [
        ("u8x3", "0 0 0"),
        ("F32x0", ""),
        ("buffer=i16x3:range=1,-2", "1 -1 -3"),
        ("f64x3:range=0.5", "0.5 1.5 2.5"),
        ("f32:list=1e-3,-inf,nan,-0", "0.001 -inf NaN -0.0"),
        ("i64x3:list=-9223372036854775808,0x10", "-9223372036854775808 16 -9223372036854775808"),
        // SplitMix64's published first outputs for this seed.
        ("u64x2:random=1234567", "6457827717110365317 3203168211198807973"),
        ("i8x4:random=7,-3,-3", "-3 -3 -3 -3"),
    ];
    let sandbox = Sandbox::new();
    for (data, wanted) in cases {
        assert_eq!(numbers(&sandbox, data), wanted, "{data}");
    }
    assert!(
        numbers(&sandbox, "u32x40000:range").split(' ').eq((0..40000).map(|it| it.to_string()))
    );
}

#[test]
fn saved_buffers_read_back() {
    let sandbox = Sandbox::new();
    let wanted = numbers(&sandbox, "f32x50:random=3,-1e9,1e9");
    for file in ["b.txt", "b.txt", "b.bin"] {
        run(&sandbox, &format!("-a f32x50:random=3,-1e9,1e9 --save buffer={file}")).succeeds();
        assert_eq!(numbers(&sandbox, &format!("f32:file={file}")), wanted);
    }
    sandbox.write("b.csv", "\u{feff}# title\r\n1, 2\r\n\r\n,,\r\n3\t4 # note\r\n");
    assert_eq!(numbers(&sandbox, "u8x4:file=b.csv"), "1 2 3 4");
}

#[test]
fn scalars_and_constants_reach_the_kernel() {
    let source = ".param pair, 8\n.param out, 8
        mov r0, pair\nmov r1, pair[4]\nmov r2, c1[4]\nmov r3, c1[64]\nmov r4, out\nst.128 [r4], r0\nexit";
    let options = "-a i32x4 -a pair=i32:-1,2 --const u8:9 --const u32:3 --const 60=u32x2:range=3";
    let sandbox = Sandbox::new();
    let ran = sandbox.write("k.s", source).run(&format!("run k.s --engine model {options}"));
    assert_eq!(ran.succeeds(), "out = -1 2 3 4\n");
}

#[test]
fn bad_data_is_refused() {
    let cases = [
        ("", "`buffer` has no value"),
        ("-a u32:1 -a u32:2", "one argument too many"),
        ("-a bufer=u32:1", "did you mean `buffer`?"),
        ("-a buffer=u32:1 -a buffer=u32:1", "given twice"),
        ("-a 1000", "`1000` is no type"),
        ("-a u32", "give a value"),
        ("-a u16:1", "takes 4 bytes, not 2"),
        ("-a u32:-1", "-1 is outside u32"),
        ("-a u32:1.5", "`1.5` is no u32"),
        ("-a f32:1e39", "too large for f32"),
        ("-a f64:list=1e999", "too large for f64"),
        ("-a f32:range", "give a count"),
        ("-a f32x9:randon", "did you mean `random`?"),
        ("-a u8x300:range", "256 is outside u8"),
        ("-a u8x1:list=1,2", "has 2 numbers, but the count is 1"),
        ("-a u8x1:random=1,5,4", "LOW is above HIGH"),
        ("-a f64x4000000000:random", "out of device memory"),
        ("-a u8:file=words.txt", "words.txt:2:3: `two` is no u8"),
        ("-a u8:file=gap.txt", "gap.txt:1:3: a number is missing"),
        ("-a u8:file=short.csv", "short.csv:1:3: a number is missing"),
        ("-a u8:file=sheet.csv", "sheet.csv:2:1: `#DIV/0!` is no u8"),
        ("-a u8:file=empty.txt", "empty.txt: it holds no numbers"),
        ("-a u32:file=odd.bin", "3 bytes are no whole number of u32"),
        ("-a u8x1 --save buffer=odd.bin", "remove it first"),
        ("-a u32:1 --print buffer", "no buffer is called `buffer`"),
        ("-a u32:1 --const 65534=u32:1", "past the bank's 65536"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("words.txt", "0\n1 two").write("gap.txt", "1,,2").write("odd.bin", "abc");
    sandbox.write("short.csv", "1,\n2,").write("sheet.csv", "1\n#DIV/0!").write("empty.txt", "");
    for (options, cause) in cases {
        run(&sandbox, options).fails(2, &[cause]);
    }
}

#[test]
fn commas_that_could_be_inside_numbers_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("n.txt", "1,5\n2,25\n3,75\n");
    let said = ["n.txt:1:1", "three numbers or six", "`1,5` as `1.5`", "`1, 5`", "f32x6"];
    run(&sandbox, "-a f32:file=n.txt").fails(2, &said);
    assert_eq!(numbers(&sandbox, "f32x6:file=n.txt"), "1.0 5.0 2.0 25.0 3.0 75.0");
    assert_eq!(numbers(&sandbox, "u8:file=n.txt"), "1 5 2 25 3 75");
    for (element, text, plain) in [
        ("f32x2", "7\r\n-0,5 # a, b\r\n", "-0.5"),
        ("f64", "1,5e-3\t2,5\n", "1.5e-3"),
        ("f32", "1.234,5\n12,5", "1234.5"),
        ("f32", "1,234.5\n12.5", "1234.5"),
        ("u32", "1,000,000\n250", "1000000"),
    ] {
        sandbox.write("n.txt", text);
        run(&sandbox, &format!("-a {element}:file=n.txt")).fails(2, &["ambiguous", plain]);
    }
    for text in ["1,2,3,4", "1, 2\n3, 4", "1.0,2\n3,4", "1,2.0\n3,4"] {
        sandbox.write("n.txt", text);
        assert_eq!(numbers(&sandbox, "f32:file=n.txt"), "1.0 2.0 3.0 4.0");
    }
}
