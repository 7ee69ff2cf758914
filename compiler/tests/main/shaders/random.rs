//! Random shaders with branches, loops, indices and discards, against an interpreter of their trees.

use std::array::from_fn;
use std::fmt::{self, Display, Formatter};

use super::scene::{BLANK, Function, Vector};
use crate::bench::random;

/// The arrays: a file, its first register, its length, and its number. Temporaries 1 and 2 are scratch,
/// and 3 counts the turns of loops. The second array is long enough to be in memory.
const ARRAYS: [(&str, usize, usize, usize); 5] =
    [("TEMP", 4, 4, 1), ("TEMP", 8, 14, 2), ("IN", 0, 3, 0), ("CONST", 0, 5, 0), ("IMM", 2, 1, 0)];
const IMMEDIATE: Vector = [0, 1, 3, !0];
/// The most turns of all loops together.
const TURNS: u32 = 12;

/// Code from `A`, `B` and `C` to `D`, and its meaning. `S` and `T` are scratch.
type Operation = (&'static str, fn(u32, u32, u32) -> u32);
const OPERATIONS: &[Operation] = &[
    ("MOV D, A", |a, _, _| a),
    ("UADD D, A, -B", |a, b, _| a.wrapping_sub(b)),
    ("UMAD D, A, B, C", |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
    ("XOR D, A, B", |a, b, _| a ^ b),
    ("UMAX S, B, IMM[2].y; UDIV D, A, S", |a, b, _| a / b.max(1)),
    ("ISLT S, A, B; UCMP D, S, B, C", |a, b, c| if (a as i32) < b as i32 { b } else { c }),
    ("USLT S, A, B; USGE T, B, C; NOT T, T; OR D, S, T", |a, b, c| {
        u32::from(a < b || b < c).wrapping_neg()
    }),
    ("USLT S, A, B; USNE T, A, C; XOR S, S, T; AND D, S, C", |a, b, c| {
        if (a < b) != (a != c) { c } else { 0 }
    }),
    ("USGE S, A, B; USLT T, A, C; AND S, S, T; NOT D, S", |a, b, c| {
        u32::from(a < b || a >= c).wrapping_neg()
    }),
    (
        "AND S, A, IMM[1].x; U2F S, S; AND T, B, IMM[1].x; U2F T, T; MUL S, S, -T; ADD S, T, -S; F2U D, |S|",
        |a, b, _| (a & 255) * (b & 255) + (b & 255),
    ),
    ("USLT S, A, B; AND S, S, IMM[3].y; FSLT D, -S, IMM[2].x", |a, b, _| {
        u32::from(a < b).wrapping_neg()
    }),
    // A point's quad is the same all over. Only pixel shaders have this last one.
    ("U2F S, A; DDX S, S; F2I S, S; UADD D, S, B", |_, b, _| b),
];

/// An element of an array. With an index, it is that much past the low two bits of a word of `TEMP[4]`.
#[derive(Clone, Copy)]
struct Register {
    array: usize,
    element: usize,
    index: Option<usize>,
}

#[derive(Clone, Copy)]
struct Source(Register, [usize; 4]);

enum Statement {
    Assign(Operation, Register, usize, [Source; 3]),
    /// If the first is below the second.
    If([Source; 2], Vec<Self>, Vec<Self>),
    Loop(Vec<Self>),
    Break,
    Continue,
    Kill,
}

struct Generator<R> {
    random: R,
    in_vertices: bool,
}

impl<R: FnMut() -> u64> Generator<R> {
    fn below(&mut self, limit: usize) -> usize {
        (self.random)() as usize % limit
    }

    fn register(&mut self, arrays: usize) -> Register {
        let array = self.below(arrays + 2).saturating_sub(2);
        let can_index = ARRAYS[array].3 != 0 || ARRAYS[array].0 == "CONST";
        let index = (can_index && self.below(5) == 0).then(|| self.below(4));
        Register { array, element: self.below(ARRAYS[array].2), index }
    }

    fn source(&mut self) -> Source {
        Source(self.register(ARRAYS.len()), from_fn(|_| self.below(4)))
    }

    fn block(&mut self, depth: usize, in_loop: bool) -> Vec<Statement> {
        let length = if depth == 0 { 8 } else { self.below(4) };
        let statement = |_| match self.below(12) {
            0..3 if depth < 3 => {
                let sources = from_fn(|_| self.source());
                Statement::If(
                    sources,
                    self.block(depth + 1, in_loop),
                    self.block(depth + 1, in_loop),
                )
            }
            3 if depth < 3 => Statement::Loop(self.block(depth + 1, true)),
            4 if in_loop => Statement::Break,
            5 if in_loop => Statement::Continue,
            6 if depth > 1 && !self.in_vertices => Statement::Kill,
            _ => {
                let operation =
                    OPERATIONS[self.below(OPERATIONS.len() - usize::from(self.in_vertices))];
                Statement::Assign(
                    operation,
                    self.register(2),
                    1 + self.below(15),
                    from_fn(|_| self.source()),
                )
            }
        };
        (0..length).map(statement).collect()
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (file, first, _, array) = ARRAYS[self.array];
        match self.index.map(|it| &"xyzw"[it..=it]) {
            Some(index) => write!(f, "{file}[ADDR[0].{index}+{}]({array})", first + self.element),
            None => write!(f, "{file}[{}]", first + self.element),
        }
    }
}

fn letters(components: impl IntoIterator<Item = usize>) -> String {
    components.into_iter().map(|it| &"xyzw"[it..=it]).collect()
}

impl Display for Source {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.0, letters(self.1))
    }
}

fn text(block: &[Statement]) -> String {
    const INDEX: &str = "AND ADDR[0], TEMP[4], IMM[2].z";
    let statement = |it: &Statement| match it {
        Statement::Assign((code, _), to, mask, [a, b, c]) => {
            let to = format!("{to}.{}", letters((0..4).filter(|it| mask >> it & 1 == 1)));
            let word = |word: &str| match word.trim_matches([',', ';', '-', '|', ' ']) {
                "A" => word.replace('A', &a.to_string()),
                "B" => word.replace('B', &b.to_string()),
                "C" => word.replace('C', &c.to_string()),
                "D" => word.replace('D', &to),
                "S" => word.replace('S', "TEMP[1]"),
                "T" => word.replace('T', "TEMP[2]"),
                _ => word.into(),
            };
            format!(
                "{INDEX}\n{}\n",
                code.split_inclusive(' ').map(word).collect::<String>().replace(';', "\n")
            )
        }
        Statement::If([a, b], yes, no) => {
            format!(
                "{INDEX}\nUSLT TEMP[1].x, {a}, {b}\nUIF TEMP[1].x\n{}ELSE\n{}ENDIF\n",
                text(yes),
                text(no)
            )
        }
        Statement::Loop(body) => format!(
            "BGNLOOP\nUADD TEMP[3], TEMP[3], IMM[2].y\nUSLT TEMP[1], IMM[3].x, TEMP[3]\nUIF TEMP[1].x\nBRK\nENDIF\n{}ENDLOOP\n",
            text(body)
        ),
        Statement::Break => "BRK\n".into(),
        Statement::Continue => "CONT\n".into(),
        Statement::Kill => "KILL\n".into(),
    };
    block.iter().map(statement).collect()
}

struct Machine {
    arrays: [Vec<Vector>; 5],
    turns: u32,
}

enum Leave {
    Loop,
    Turn,
    Shader,
}

impl Machine {
    fn register(&mut self, Register { array, element, index }: Register) -> &mut Vector {
        let element = element + index.map_or(0, |it| self.arrays[0][0][it] as usize & 3);
        &mut self.arrays[array][element.min(ARRAYS[array].2 - 1)]
    }

    fn read(&mut self, Source(register, swizzle): Source) -> Vector {
        swizzle.map(|it| self.register(register)[it])
    }

    fn run(&mut self, block: &[Statement]) -> Result<(), Leave> {
        for statement in block {
            match statement {
                Statement::Assign((_, meaning), to, mask, sources) => {
                    let ([a, b, c], to) = (sources.map(|it| self.read(it)), self.register(*to));
                    (0..4)
                        .filter(|it| mask >> it & 1 == 1)
                        .for_each(|at| to[at] = meaning(a[at], b[at], c[at]));
                }
                Statement::If([a, b], yes, no) => {
                    let holds = self.read(*a)[0] < self.read(*b)[0];
                    self.run(if holds { yes } else { no })?;
                }
                Statement::Loop(body) => loop {
                    self.turns += 1;
                    match if self.turns > TURNS { Err(Leave::Loop) } else { self.run(body) } {
                        Err(Leave::Loop) => break,
                        Err(Leave::Shader) => return Err(Leave::Shader),
                        Ok(()) | Err(Leave::Turn) => {}
                    }
                },
                Statement::Break => return Err(Leave::Loop),
                Statement::Continue => return Err(Leave::Turn),
                Statement::Kill => return Err(Leave::Shader),
            }
        }
        Ok(())
    }
}

#[test]
fn random_shaders_equal_their_interpretation() {
    let head = format!(
        "DCL TEMP[4..7], ARRAY(1)\nDCL TEMP[8..21], ARRAY(2)\nDCL CONST[0..4]\nDCL ADDR[0]
        IMM[2] INT32 {{0, 1, 3, -1}}\nIMM[3] UINT32 {{{TURNS}, 0x3f800000}}
        MOV TEMP[4], IN[0]\nMOV TEMP[5], IN[1]\nMOV TEMP[9], IN[2]\n"
    );
    // The result is a hash of every temporary.
    let hash: String =
        (4..22).map(|it| format!("UMAD TEMP[0], TEMP[0], IMM[2].z, TEMP[{it}]\n")).collect();
    let tail = hash + "XOR TEMP[0].xy, TEMP[0], TEMP[0].zwzw\nUADD TEMP[0].x, TEMP[0].x, TEMP[0].y";
    let (mut generator, mut discarded) = (Generator { random: random(), in_vertices: false }, 0);
    for case in 0..std::env::var("TESLA_CASES").map_or(30, |it| it.parse().unwrap()) {
        generator.in_vertices = case % 3 == 0;
        let tree = generator.block(0, false);
        let mut vector =
            || -> Vector { from_fn(|_| (generator.random)() as u32 >> generator.below(32)) };
        let constants: [Vector; 5] = from_fn(|_| vector());
        let inputs: [[Vector; 3]; 40] = from_fn(|_| from_fn(|_| vector()));
        let text = &format!("{head}{}{tail}", text(&tree));
        let drawn = Function { text, in_vertices: generator.in_vertices, constants: &constants }
            .run(&inputs);
        for (input, drawn) in inputs.into_iter().zip(drawn) {
            let mut arrays = [
                vec![[0; 4]; 4],
                vec![[0; 4]; 14],
                input.into(),
                constants.into(),
                vec![IMMEDIATE],
            ];
            [arrays[0][0], arrays[0][1], arrays[1][1]] = input;
            let mut machine = Machine { arrays, turns: 0 };
            let expected = machine.run(&tree).map_or(BLANK, |()| {
                let temporaries = || machine.arrays[..2].iter().flatten();
                let [x, y, z, w] = from_fn(|at| {
                    temporaries().fold(0, |hash: u32, it| hash.wrapping_mul(3).wrapping_add(it[at]))
                });
                (x ^ z).wrapping_add(y ^ w)
            });
            assert_eq!(drawn, expected, "case {case} on {input:?}:\n{text}");
            discarded += u32::from(expected == BLANK);
        }
    }
    assert!(discarded > 0);
}
