//! What Mesa sends compiles, and nothing else does harm.

use tesla_compiler::Error;
use tesla_compiler::tgsi::{MAX_STATEMENTS, MAX_TGSI_BYTES, Program, Shader, Variant, compile};
use tesla_isa::{Compare, Config};

use super::scene::PASS;
use crate::bench::random;

/// The vertex and pixel shaders of some draws, as Mesa 22.3 sent them.
fn corpus() -> Vec<[&'static str; 2]> {
    let shaders: Vec<_> = include_str!("mesa.tgsi").split("\n\n").collect();
    shaders.as_chunks().0.into()
}

fn attempt([vertex, pixel]: [&str; 2], variant: &Variant) -> Result<Program, Error> {
    compile(&Shader::parse(vertex)?, &Shader::parse(pixel)?, variant, &Config::g80())
}

fn everything() -> Variant {
    Variant {
        alpha_test: Some(Compare::Greater),
        polygon_stipple: true,
        clip_planes: 0xff,
        clamp_vertex_colours: true,
        clamp_pixel_colours: true,
        flat_colours: true,
        two_sided: true,
        sprite_coordinates: !0,
        inverted_sprites: true,
        point_size: true,
        edge_flags: true,
    }
}

#[test]
fn what_mesa_sends_compiles() {
    assert!(corpus().len() > 3);
    for shaders in corpus() {
        for variant in [Variant::default(), everything()] {
            let program =
                attempt(shaders, &variant).unwrap_or_else(|it| panic!("{it}\n{shaders:?}"));
            assert!(program.linkage.is_valid());
        }
    }
}

#[test]
fn mistakes_name_their_line_and_cause() {
    let deep = "BGNLOOP\n".repeat(65);
    let long = "NOP\n".repeat(MAX_STATEMENTS + 1);
    let rows = [
        ("LIT TEMP[0], TEMP[0]", "TGSI:3: the opcode `LIT` is not supported"),
        ("MOV TEMP[2], TEMP[0]", "TGSI:3: `TEMP[2]` is not declared"),
        ("MOV TEMP[0], CONST[TEMP[0].x]", "TGSI:3: `CONST[0]` is not declared"),
        ("ADD TEMP[0], TEMP[0]", "TGSI:3: expected `,` before the end of the line"),
        ("MOV TEMP[0], TEMP[0].xy", "TGSI:3: a swizzle has one component or four"),
        ("MOV TEMP[0].q, TEMP[0]", "TGSI:3: `.q` is not up to four of x, y, z and w"),
        ("DCL IN[0]\nMOV IN[0], TEMP[0]", "TGSI:4: `IN` cannot be written"),
        (
            "DCL SAMP[0]\nTEX TEMP[0], TEMP[0], SAMP[0], 2D_MSAA",
            "TGSI:4: the texture target `2D_MSAA` is not supported",
        ),
        ("DCL CONST[1][0..3]", "TGSI:3: uniform buffers are not supported"),
        ("DCL CONST[0..2048]", "TGSI:3: a shader may have 2048 registers `CONST`"),
        ("DCL TEMP[0..99999]", "TGSI:3: 99999 is too large"),
        ("IMM[1] FLT32 {1}", "TGSI:3: the next immediate is `IMM[0]`"),
        ("BRK", "TGSI:3: `BRK` does not match the `IF` or `BGNLOOP` before it"),
        ("UIF TEMP[0]", "TGSI:4: `END` does not match the `IF` or `BGNLOOP` before it"),
        ("END", "TGSI:4: expected nothing after `END` at `END`"),
        ("NOP\0", "TGSI:3: the shader has no `END`"),
        (&deep, "TGSI:67: branches and loops may nest 64 deep"),
        (&long, "TGSI:32771: a shader may have 32768 instructions"),
    ];
    for (code, message) in rows {
        let error = Shader::parse(&format!("FRAG\nDCL TEMP[0..1]\n{code}\nEND")).unwrap_err();
        assert_eq!(error.to_string(), message);
    }
    let refusal = |text: &str| Shader::parse(text).unwrap_err().to_string();
    assert_eq!(refusal("GEOM"), "TGSI:1: the stage `GEOM` is not supported");
    assert_eq!(refusal("VERT\nKILL"), "TGSI:2: only a pixel shader may have `KILL`");
    assert_eq!(refusal(&" ".repeat(MAX_TGSI_BYTES + 1)), "a shader may have 4194304 bytes");
}

#[test]
fn what_the_chip_cannot_hold_is_refused() {
    let refusal = |shaders| attempt(shaders, &Variant::default()).unwrap_err().to_string();
    let vertex = "VERT\nDCL OUT[0..24], GENERIC[0]\nEND";
    let indexing = |file, declaration, times| {
        let reads =
            format!("ADD OUT[0], OUT[0], {file}[TEMP[0].x]\nMOV TEMP[0], OUT[0]\n").repeat(times);
        format!("FRAG\nDCL OUT[0], COLOR\nDCL TEMP[0]\nDCL {file}{declaration}\n{reads}END")
    };
    let inputs = indexing("IN", "[0..24], GENERIC[0], LINEAR", 3)
        .replace("ADD OUT[0], OUT[0], IN[TEMP[0].x]", "ADD OUT[0], IN[0], IN[TEMP[0].x]");
    assert_eq!(
        refusal([vertex, &inputs]),
        "the shaders need 100 words of a pixel's input; the chip has 96"
    );
    let array = indexing("TEMP", "[0..2000]", 1);
    assert!(refusal([PASS, &array]).ends_with("more than its 16384 bytes of local memory"));
    let endless = indexing("IN", "[0..79]", 2000);
    assert!(refusal([PASS, &endless]).ends_with("a shader may compute 524288 words"));
    assert_eq!(refusal([PASS, PASS]), "a draw needs a vertex and a pixel shader");
}

#[test]
fn no_damaged_shader_panics() {
    let odd = [
        "",
        "",
        "65535",
        "-1",
        "4294967296",
        "é",
        "\0",
        "|",
        "BRK\n",
        "CONT\n",
        "KILL\n",
        "BGNLOOP\nENDLOOP\n",
    ];
    let (corpus, mut random) = (corpus(), random());
    let mut below = |limit: usize| random() as usize % limit;
    let mut accepted = 0;
    for _ in 0..std::env::var("TESLA_CASES").map_or(400, |it| it.parse().unwrap()) {
        let (mut shaders, stage) = (corpus[below(corpus.len())], below(2));
        let ends: &[char] =
            if below(3) == 0 { &['\n'] } else { &[' ', '.', ',', '\n', '[', ']', '(', ')'] };
        let tokens: Vec<&str> = shaders[stage].split_inclusive(ends).collect();
        let mut damaged = tokens.clone();
        for _ in 0..1 + below(3) {
            let at = below(tokens.len());
            let mut others = tokens.iter().cycle().skip(below(tokens.len()));
            damaged[at] = match below(4) {
                0 => odd[below(odd.len())],
                // One that ends in the same way often leaves the text valid.
                _ => others.find(|it| it.chars().last() == tokens[at].chars().last()).unwrap(),
            };
        }
        let text = damaged.concat();
        shaders[stage] = &text;
        let variant = [Variant::default(), everything()][below(2)];
        let outcome = std::panic::catch_unwind(|| attempt(shaders, &variant));
        accepted += u32::from(outcome.unwrap_or_else(|_| panic!("this text:\n{text}")).is_ok());
    }
    assert!(accepted > 20, "few texts reached the back end: {accepted}");
}
