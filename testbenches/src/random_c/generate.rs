//! Writes a random kernel in C, free of undefined behaviour.
//!
//! Expressions have no effects, what may overflow is unsigned, shift counts are masked, and divisions
//! are guarded. Every backward jump burns fuel, and every call takes from a depth.

use crate::random::Random;

const TYPES: [(&str, u32); 8] = [
    ("u8", 8),
    ("s8", 8),
    ("u16", 16),
    ("s16", 16),
    ("u32", 32),
    ("s32", 32),
    ("u64", 64),
    ("s64", 64),
];
const PARAMETERS: &str = "u64 x, u32 y, Cell *p, Cell *q, int depth";
const FLAGS: usize = 9;

/// A number that is often small, or next to a power of two.
pub fn number(random: &mut Random) -> u64 {
    match random.below(4) {
        0 => (random.bits() % 20).wrapping_sub(4),
        1 => (1_u64 << random.below(64)).wrapping_sub(random.bits() % 3),
        2 => random.bits() >> random.below(64),
        _ => random.bits(),
    }
}

/// The functions and the kernel `kernel_SEED`, to follow the prelude.
pub fn kernel(seed: u64) -> String {
    let mut random = Random::new(seed);
    let mut text = format!("namespace seed_{seed} {{\n");
    let functions = 2 + random.below(2);
    let linkage = *random.pick(&["", "CALLED "]);
    text += &format!("DEVICE {linkage}Record turn(Record r, s16 by) {{\n");
    text += "r.a += r.e; r.b ^= by; r.c ^= r.d[by & 1]; r.d[2] += r.b; r.e = r.c; return r; }\n";
    for index in 0..functions {
        let mut writer =
            Writer { random: &mut random, index, variables: 0, labels: 0, placed: 0, budget: 0 };
        text += &writer.function();
    }
    text + &format!("KERNEL(kernel_{seed}, f{}, f{})\n}}\n", functions - 1, functions - 2)
}

/// Writes one function.
struct Writer<'a> {
    random: &'a mut Random,
    index: usize,
    variables: usize,
    labels: usize,
    /// The labels that stand in the text so far.
    placed: usize,
    /// How many more statements to write.
    budget: usize,
}

impl Writer<'_> {
    fn function(&mut self) -> String {
        let linkage = self.pick(&["", "", "CALLED "]);
        let mut text = format!("DEVICE {linkage}u64 f{}({PARAMETERS}) {{\n", self.index);
        text += "int fuel = 12, i0 = 0, i1 = 0, i2 = 0; Cell own; fill(&own, x); Cell *r = &own;\n";
        let most = self.pick(&[3, 6, 14]);
        self.variables = 2 + self.random.below(most);
        self.labels = self.pick(&[0, 0, 1, 3]);
        self.budget = 4 + self.random.below(16);
        for index in 0..self.variables {
            let (ty, shift) = (self.pick(&TYPES).0, self.random.below(40));
            text += &format!("{ty} v{index} = (x >> {shift}) + y * {index};\n");
        }
        for index in 0..FLAGS {
            text += &format!("bool b{index} = x >> {} & 1; ", 3 * index);
        }
        while self.budget > 0 {
            text += &self.statement(0, false);
        }
        text.extend((self.placed..self.labels).map(|label| format!("l{label}:;\n")));
        text.extend((0..self.variables).map(|index| format!("x = mix(x, v{index}); ")));
        text + "return x ^ digest(&own); }\n"
    }

    fn block(&mut self, depth: u32, in_loop: bool) -> String {
        let count = 1 + self.random.below(3);
        let statements: String = (0..count).map(|_| self.statement(depth + 1, in_loop)).collect();
        format!("{{\n{statements}}}\n")
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> String {
        self.budget = self.budget.saturating_sub(1);
        let mut label = String::new();
        if self.placed < self.labels && self.random.one_in(4) {
            label = format!("l{}:;", self.placed);
            self.placed += 1;
        }
        let nests = depth < 3 && self.budget > 0;
        let (test, value) = (self.condition(1), self.expression(2));
        let statement = match self.random.below(24) {
            0 | 1 if nests => format!("if ({test}) {}", self.block(depth, in_loop)),
            2 | 3 if nests => {
                format!(
                    "if ({test}) {} else {}",
                    self.block(depth, in_loop),
                    self.block(depth, in_loop)
                )
            }
            4 | 5 if nests => {
                let head = format!("i{depth} = 0; i{depth} < ({value} & 3) + 1; i{depth}++");
                format!("for ({head}) {}", self.block(depth, true))
            }
            6 if nests => format!("while ({test} && fuel-- > 0) {}", self.block(depth, true)),
            7 if nests => format!("do {} while ({test} && fuel-- > 0);", self.block(depth, true)),
            8 if nests => {
                let mut cases = String::new();
                for case in ["case 0", "case 3", "default", "case 4", "case 6"] {
                    let end = self.pick(&["", "break;", "break;"]);
                    cases += &format!("{case}: {} {end}\n", self.statement(depth + 1, in_loop));
                }
                format!("switch ({value} & 7) {{\n{cases}}}")
            }
            9 | 10 if in_loop => {
                format!("if ({test}) {};", self.pick(&["break", "continue"]))
            }
            11 | 12 if self.labels > 0 => {
                format!("if ({test} && fuel-- > 0) goto l{};", self.random.below(self.labels))
            }
            13 => format!("if (({value} & 7) == 5) return {};", self.expression(1)),
            14 => self.call(&test, &value),
            15 => format!("r = {test} ? {} : {};", self.pointer(), self.pointer()),
            16 => {
                let (to, from) = (self.pointer(), self.pointer());
                let change = format!("t.y = t.z; t.w += {value};");
                format!("{{ Quad t = {from}->quad[y & 1]; {change} {to}->quad[{test}] = t; }}")
            }
            17 => {
                let (to, from) = (self.variable(), self.variable());
                let record =
                    format!("{{s8(x), u16({from}), s64({value}), {{y, 7, u32({to})}}, 9}}");
                let all = "t.a + t.b + u64(t.c) + t.d[0] + t.d[2] + t.e";
                format!("{{ Record t = turn({record}, {from}); {to} = {all}; }}")
            }
            18 => format!("b{} = {test};", self.random.below(FLAGS)),
            19 | 20 => format!("{} = {value};", self.element(1)),
            21 if depth > 0 => format!("if ((({value} ^ y) & 15) == 5) END_THREAD()"),
            _ => {
                let operator = self.pick(&["=", "+=", "^=", "-="]);
                format!("{} {operator} u64({});", self.variable(), self.expression(3))
            }
        };
        format!("{label}{statement}\n")
    }

    /// A call to an earlier function, to this one, or to either through a pointer.
    fn call(&mut self, test: &str, value: &str) -> String {
        let (first, second) =
            (self.random.below(self.index + 1), self.random.below(self.index + 1));
        let callee = match self.random.below(3) {
            0 => format!("({test} ? f{first} : f{second})"),
            _ => format!("f{first}"),
        };
        let (to, p, q) = (self.variable(), self.pointer(), self.pointer());
        let call = format!("u64 t = {callee}({value}, y + 1, {p}, {q}, depth - 1);");
        format!("if (depth > 1 && (fuel -= 5) > 0) {{ {call} {to} += t; }}")
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        *self.random.pick(items)
    }

    fn variable(&mut self) -> String {
        format!("v{}", self.random.below(self.variables))
    }

    fn pointer(&mut self) -> &'static str {
        self.pick(&["p", "q", "r", "(&own)"])
    }

    fn element(&mut self, depth: u32) -> String {
        let (ty, bits) = self.pick(&TYPES);
        format!("{}->as_{ty}[{} & {}]", self.pointer(), self.expression(depth), 256 / bits - 1)
    }

    fn condition(&mut self, depth: u32) -> String {
        match self.random.below(8) {
            0 | 1 if depth > 0 => {
                let operator = self.pick(&["&&", "||", "&", "|", "^"]);
                format!("({} {operator} {})", self.condition(depth - 1), self.condition(depth - 1))
            }
            2 => format!("{}b{}", self.pick(&["", "!"]), self.random.below(FLAGS)),
            3 => format!("(({} & {}) == 0)", self.expression(depth), 1 << self.random.below(8)),
            _ => {
                let (ty, a, b) =
                    (self.pick(&TYPES).0, self.expression(depth), self.expression(depth));
                let operator = self.pick(&["<", "<=", ">", ">=", "<", ">", "==", "!="]);
                format!("({ty}({a}) {operator} {ty}({b}))")
            }
        }
    }

    fn expression(&mut self, depth: u32) -> String {
        let (ty, bits) = self.pick(&TYPES);
        if depth == 0 || self.random.one_in(6) {
            return match self.random.below(12) {
                0 | 1 => format!("{ty}({:#x}ull)", number(self.random)),
                2 => self.pick(&["x", "y", "i0", "i1"]).to_owned(),
                3 => format!("TABLE[{} & 7]", self.variable()),
                _ => self.variable(),
            };
        }
        let (a, b) = (self.expression(depth - 1), self.expression(depth - 1));
        let suffix = if bits == 64 { "ll" } else { "" };
        let size = bits.max(32);
        match self.random.below(22) {
            20 | 21 => {
                let (x, y) = (format!("real({a})"), format!("double({ty}({b}))"));
                let value = match self.random.below(4) {
                    0 => format!("__builtin_fma({x}, {y}, -1.5)"),
                    1 => format!("__builtin_sqrt({x}) - __builtin_floor({y} / 7)"),
                    _ => format!("{x} {} {y}", self.pick(&["+", "-", "*", "/", "<"])),
                };
                format!("{}({value})", self.pick(&["bits", "whole"]))
            }
            0 => format!("{ty}(u{size}({a}) << ({b} & {}))", bits - 1),
            1 | 2 => format!("{ty}({ty}({a}) >> ({b} & {}))", bits - 1),
            3 => format!("{}<{ty}>({a}, {b})", self.pick(&["quotient", "remainder"])),
            4 => format!("{}<{ty}>({a}, {b})", self.pick(&["least", "most"])),
            5 => format!("({} ? {a} : {b})", self.condition(depth - 1)),
            6 => format!("{ty}({}u{size}({a}))", self.pick(&["-", "~", "!"])),
            7 | 8 => self.element(depth - 1),
            9 => match self.random.below(6) {
                0 => format!("__builtin_popcount{suffix}({a})"),
                1 => format!("__builtin_clz{suffix}({a} | 1)"),
                2 => format!("__builtin_ctz{suffix}({a} | 1 << 30)"),
                3 => format!("__builtin_bitreverse{bits}({a})"),
                4 => format!("__builtin_bswap{size}({a})"),
                _ => format!("__builtin_rotateleft32({a}, {b})"),
            },
            10 => {
                let wide = if bits == 64 { "u128" } else { "u64" };
                format!("{ty}({wide}({ty}({a})) * {wide}({ty}({b})) >> {bits})")
            }
            11 => {
                format!("({a} >> {} & {})", self.random.below(31), (1 << self.random.below(20)) - 1)
            }
            _ => {
                let operator = self.pick(&["+", "-", "*", "*", "&", "|", "^"]);
                format!("{ty}(u{size}({a}) {operator} u{size}({b}))")
            }
        }
    }
}
