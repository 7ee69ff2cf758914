//! What the compiler refuses, and that no text makes it panic.

use tesla_compiler::{Cause, Error, Feature, Module, Options, Source};
use tesla_isa::Config;

use super::bench::{HEADER, kernel, random};

fn attempt(text: &str) -> Result<(), Error> {
    attempt_on(Config::mini(), text)
}

fn attempt_on(config: Config, text: &str) -> Result<(), Error> {
    let module = Module::link(&[Source { name: "a.ptx", text, headers: Some("/our/include") }])?;
    module.check()?;
    let options = Options {
        addresses: vec![0x1_0000; module.variables().len()],
        config,
        ..Options::default()
    };
    module.kernels().iter().try_for_each(|it| module.compile(&it.name, &options).map(drop))
}

/// The error for a kernel whose body starts on line 8.
fn refusal(body: &str) -> Error {
    attempt(&format!("{HEADER}{}", kernel(8, body))).expect_err(body)
}

#[test]
fn what_a_chip_lacks_is_refused_with_the_way_to_get_it() {
    let generic = ".shared .b32 cell; cvta.shared.u64 w0, cell; red.add.u32 [w0], 1;";
    for (step, body, wanted) in [
        (0, "atom.global.add.u32 t0, [own], 1;", Feature::Atomics),
        (0, "atom.global.add.f32 t0, [own], t1;", Feature::Atomics),
        (1, "atom.global.exch.b64 w0, [own], 1;", Feature::WideAtomics),
        (1, "red.shared.max.s32 [t0], t1;", Feature::SharedAtomics),
        (1, generic, Feature::SharedAtomics),
        (1, "vote.sync.any.pred p0, p1, -1;", Feature::Votes),
        (2, "add.f64 w0, w0, w1;", Feature::Doubles),
        (2, "cvt.rn.f32.f64 t0, w1;", Feature::Doubles),
        (2, "red.global.add.f64 [own], w1;", Feature::Doubles),
        (3, "vote.ballot.b32 t0, p0;", Feature::Ballots),
        (3, "activemask.b32 t0;", Feature::Ballots),
        (3, "atom.shared.add.u64 w0, [t0], w1;", Feature::WideSharedAtomics),
        (3, generic.replace("32", "64").as_str(), Feature::WideSharedAtomics),
        (3, "bar.red.popc.u32 t0, 0, p0;", Feature::NamedBarriers),
        (3, "bar.sync 1, 64;", Feature::NamedBarriers),
        (3, "bar.arrive 1, 64;", Feature::NamedBarriers),
        (3, "suld.b.1d.b32.trap {t0}, [own, {t1}];", Feature::Surfaces),
        (3, "tex.a1d.v4.u32.f32 {t0, t1, t2, t3}, [own, {t4, t5}];", Feature::LayeredTextures),
    ] {
        let text = format!("{HEADER}{}", kernel(8, body));
        let chip = |step: usize| Config::gt200().with_capability(Config::CAPABILITIES[step]);
        let error = attempt_on(chip(step), &text).expect_err(body);
        assert!(
            matches!(error.cause, Cause::Missing { feature, .. } if feature == wanted),
            "{error}"
        );
        let (message, setting) = (error.to_string(), format!("`--set {}=", wanted.key()));
        assert!(message.starts_with("a.ptx:8: ") && message.contains(&setting), "{message}");
        let preset = if step < 3 { "`--gpu gt200`" } else { "`--gpu gf100`" };
        assert!(message.contains(preset), "{message}");
        attempt_on(chip(step + 1), &text).unwrap();
    }
}

#[test]
fn a_chip_without_textures_refuses_a_fetch() {
    let mut config = Config::mini();
    config.textures = false;
    let body = "tex.2d.v4.f32.f32 {t0, t1, t2, t3}, [own, {t4, t5}];";
    let error = attempt_on(config, &format!("{HEADER}{}", kernel(8, body))).unwrap_err();
    assert!(error.to_string().contains("`--set textures=true`"), "{error}");
}

#[test]
fn what_turing_has_is_refused_on_fermi() {
    let ray = "trace.any {t0, t1, t2, t3}, [own], {t0, t1, t2, t3, t4, t5, t6, t7};";
    let bytes = "mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {t0, t1}, {t2}, {5}, {0, 0};";
    for (body, key) in [
        ("shfl.sync.down.b32 t0|p0, t1, 1, 31, -1;", "shuffles"),
        ("match.any.sync.b32 t0, t1, -1;", "warp_match"),
        ("add.f16x2 t0, t1, t2;", "halves"),
        ("dp2a.lo.u32.s32 t0, t1, t2, t3;", "dot_products"),
        (bytes, "tensor_cores"),
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {t0}, [t1];", "matrix_loads"),
        (ray, "rt_core"),
    ] {
        let text = format!("{HEADER}{}", kernel(8, &format!("{body} st.global.b32 [own], t0;")));
        let message = attempt_on(Config::mini_fermi(), &text).expect_err(body).to_string();
        let remedy = format!("use `--gpu tu102` or `--set {key}=true`");
        assert!(message.starts_with("a.ptx:8: ") && message.ends_with(&remedy), "{message}");
        attempt_on(Config::mini_turing(), &text).unwrap();
    }
}

#[test]
fn what_no_chip_can_run_and_mistakes_in_turings_instructions_are_explained() {
    let product =
        "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {t0, t1}, {t2, t3}, {t4}, {t0, t1};";
    for (body, cause) in [
        ("redux.sync.add.u32 t0, t1, -1;", "no GPU up to Turing had"),
        (&product.replace("k8", "k16"), "no GPU up to Turing had"),
        (&product.replace("m16n8k8", "m8n8k4"), "are not supported"),
        ("mov.u64 w0, %globaltimer;", "are not supported"),
        ("call test, (own);", "are not supported"),
        ("vadd.u32.u32.u32 t0, t1, t2;", "video instructions are not supported"),
        (&product.replace("row.col", "col.row"), "it takes `.row.col`"),
        (&product.replace("col.f16", "col.f32"), "multiplies `.f16` into"),
        (&product.replace("{t2, t3}", "{t2}"), "it moves 2 values"),
        ("ldmatrix.sync.aligned.m8n8.b16 {t0}, [own];", "one of `.x1`"),
        ("shfl.b32 t0, t1, 1, 31;", "one of `.idx`"),
        ("match.any.sync.b32 t0|p0, t1, -1;", "only `.all` gives a predicate"),
        ("dp2a.u32.u32 t0, t1, t2, t3;", "`.lo` or `.hi`"),
        ("trace {t0, t1, t2, t3}, [own], {t0};", "it moves 8 values"),
        ("mov.u32 t0, %elsewhere;", "is not declared"),
    ] {
        let text = format!("{HEADER}{}", kernel(8, body));
        let message = attempt_on(Config::mini_turing(), &text).expect_err(body).to_string();
        assert!(message.starts_with("a.ptx:8: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn mistakes_in_fermis_instructions_are_explained() {
    for (body, cause) in [
        ("bar.sync 16;", "a barrier is from 0 to 15"),
        ("bar.sync 1, 48;", "whole warps"),
        ("bar.arrive 1, 0;", "whole warps"),
        ("bar.arrive 1;", "it takes 2 operands"),
        ("bar.red.popc.pred p0, 0, p1;", "`.popc.u32`"),
        ("mov.u32 t0, %barcount;", "is not declared"),
        ("suld.b.2d.b32.trap {t0}, [own, {t1}];", "it takes 2 coordinates"),
        ("sust.b.1d.b32 [own, {t1}], {t0};", "one of `.trap`"),
        ("sust.b.1d.b32.zero [own], {t0};", "[handle, {coordinates}]"),
    ] {
        let text = format!("{HEADER}{}", kernel(8, body));
        let message = attempt_on(Config::mini_fermi(), &text).expect_err(body).to_string();
        assert!(message.starts_with("a.ptx:8: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn the_users_own_line_is_blamed() {
    let files = ".file 1 \"mine.cu\"\n.file 2 \"/our/include/atomics.h\"\n";
    let atomic = "atom.global.add.u32 t0, [own], 1;";
    let helper = format!(".func helper() {{ .reg .b32 t0, own; .loc 2 5 0\n {atomic} }}");
    for (before, body) in [
        ("", format!(".loc 1 12 3\n {atomic}")),
        ("", format!(".loc 1 12 3\n mov.b32 t0, 0; .loc 2 5 0\n {atomic}")),
        ("", format!(".loc 2 5 0, function_name name, inlined_at 1 12 3\n {atomic}")),
        (&helper, ".loc 1 12 3\n call helper;".to_owned()),
    ] {
        let text = format!("{HEADER}{before}{}{files}", kernel(8, &body));
        let error = attempt_on(Config::g80(), &text).unwrap_err();
        assert!(error.to_string().starts_with("mine.cu:12: "), "{error}");
    }
}

#[test]
fn code_that_no_kernel_reaches_may_use_anything() {
    let unused = ".visible .func unused(.reg .f64 x) { add.f64 x, x, x; call missing; }";
    attempt_on(Config::g80(), &format!("{HEADER}{unused}{}", kernel(8, ""))).unwrap();
}

#[test]
fn mistakes_are_located_and_explained() {
    for (body, cause) in [
        ("call missing;", "`missing` is used in device code, but is not defined"),
        ("add.u32 t0, t1;", "it takes 3 operands, not 2"),
        ("add.u32 t0, t1, %r9;", "`%r9` is not declared"),
        ("add.fast.u32 t0, t1, t2;", "it does not take the suffix `.fast`"),
        ("add t0, t1, t2;", "it takes 1 of these types"),
        ("frobnicate.u32 t0;", "no instruction that the compiler knows"),
        ("add.u32 p0, t1, t2;", "should not be a predicate"),
        ("add.u32 t0 t1, t2;", "expected `,` or `;`, found `t1`"),
        ("mov.u32 t0, 0x;", "no valid number"),
        ("mov.u32 t0, 1 / 0;", "`/` has no value"),
        ("ld.global.v4.u32 {t0, t1}, [own];", "it moves 4 values"),
        ("st.param.u32 [data], t0;", "read-only"),
        ("atom.inc.f32 t0, [own], t1;", "an operation that suits its type"),
        ("vote.pred p0, p1;", "it takes one of `.any`"),
        ("here: here:", "defined twice"),
        ("/* open", "never closed"),
    ] {
        let message = refusal(body).to_string();
        assert!(message.starts_with("a.ptx:8: ") && message.contains(cause), "{message}");
    }
    assert!(attempt("").unwrap_err().to_string().contains("`.version`"));
}

#[test]
fn limits_are_stated() {
    for body in [
        "{".repeat(100_000),
        format!("mov.u32 t0, {}1;", "-(".repeat(100_000)),
        format!("ld.u32 t0, {};", "[".repeat(100_000)),
        ".local .b8 big[16385];".to_owned(),
        ".global .b64 huge[65536][65536];".to_owned(),
        ".shared .b8 big[1000000]; st.shared.b8 [big], t0;".to_owned(),
    ] {
        let error = refusal(&body);
        assert!(matches!(error.cause, Cause::Limit(_)) && error.place.is_some(), "{error}");
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn calls_may_nest_without_limit_and_inlining_stays_bounded() {
    let link = |level: u32| {
        format!(".func f{level}(.reg .b32 x) {{ call f{0}, (x); call f{0}, (x); }}\n", level + 1)
    };
    let chain: String = (0..2000).map(link).collect();
    let last = ".func f2000(.reg .b32 x) { st.global.b32 [x], x; }";
    attempt(&format!("{HEADER}{chain}{last}{}", kernel(8, "call f0, (id);"))).unwrap();
}

/// Exchanges, drops and repeats the tokens of a valid text. `TESLA_CASES` sets how often.
#[test]
fn no_damaged_text_panics() {
    let valid = include_str!("sample.ptx");
    attempt(valid).unwrap();
    let tokens: Vec<&str> =
        valid.split_inclusive([' ', '.', ',', ';', '\n', '[', ']', '(', ')']).collect();
    let odd = [
        "0",
        "-1",
        "4294967296",
        "0x7fffffffffffffff",
        "_",
        "{}",
        "()",
        "é",
        "\0",
        "\"",
        "f64 ",
        "b8 ",
    ];
    let mut random = random();
    let mut below = |limit: usize| random() as usize % limit;
    let mut accepted = 0;
    for _ in 0..std::env::var("TESLA_CASES").map_or(2000, |it| it.parse().unwrap()) {
        let mut damaged = tokens.clone();
        for _ in 0..1 + below(2) {
            let at = below(tokens.len());
            let mut others = tokens.iter().cycle().skip(below(tokens.len()));
            damaged[at] = match below(8) {
                0 => "",
                1 => odd[below(odd.len())],
                // One that ends in the same way often leaves the text valid.
                _ => others.find(|it| it.chars().last() == tokens[at].chars().last()).unwrap(),
            };
        }
        let text = damaged.concat();
        let outcome = std::panic::catch_unwind(|| attempt(&text));
        match outcome.unwrap_or_else(|_| panic!("this text:\n{text}")) {
            Ok(()) => accepted += 1,
            Err(error) => assert!(error.place.is_some(), "{error}"),
        }
    }
    assert!(accepted > 20, "few texts reached the back end: {accepted}");
}
