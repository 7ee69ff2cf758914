//! Writes a random kernel whose threads work together, free of races.
//!
//! At each point some threads are known to be together: the block, a warp, a group of eight or one
//! thread. A condition that differs within that team makes the team smaller for the code that it
//! guards. Threads exchange values only within their team. A jump out to a larger team's code is
//! never taken, which no compiler can know, but any thread may end at any time.

use crate::random::Random;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Team {
    Own,
    Group,
    Warp,
    Block,
}
use Team::{Block, Group, Own, Warp};

impl Team {
    /// The field of the prelude's `Thread` that is the same all through it.
    fn state(self) -> &'static str {
        ["own", "group", "warp", "block"][self as usize]
    }

    /// The name of its lanes' mask, and its size.
    fn lanes(self) -> (&'static str, usize) {
        [("0", 1), ("GROUP", 8), ("WARP", 32), ("WARP", 64)][self as usize]
    }
}

/// What a kernel may rely on, besides barriers and what a whole warp does together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Promise {
    Nothing,
    /// The order of the source, which only our own way of running clang keeps.
    LockStep,
    /// That the threads of a mask wait for each other, wherever in the code each of them is.
    Masks,
}

/// The kernel `kernel_SEED`, to follow `warps.h`.
pub fn kernel(seed: u64, promise: Promise) -> String {
    let random = &mut Random::new(seed);
    let mut writer =
        Writer { random, promise, jumps: vec![], functions: vec![], labels: 0, budget: 0 };
    let mut text = format!("namespace seed_{seed} {{\n");
    for index in 0..writer.pick(&[0, 0, 1, 2]) {
        let team = writer.pick(&[Own, Group, Warp, Block]);
        let inlining = writer.pick(&["", "", "__attribute__((noinline))"]);
        let body = writer.body(team, "return;", 5);
        text += &format!(
            "DEVICE {inlining} void f{index}(Thread &z, u32 *s, u32 *last) {{\n{body}}}\n"
        );
        writer.functions.push(team);
    }
    let body = writer.body(Block, "END", 16);
    let end = writer.pick(&["END", "END", "END_IN_A_LOOP"]);
    text + &format!("KERNEL(kernel_{seed}) {{\nSTART\n{body}{end}\n}}\n}}\n")
}

struct Writer<'a> {
    random: &'a mut Random,
    promise: Promise,
    /// Each statement that leaves the present code, and the team at its target. The first one leaves
    /// the function.
    jumps: Vec<(String, Team)>,
    /// The team that must call each function.
    functions: Vec<Team>,
    labels: usize,
    /// How many more statements to write.
    budget: usize,
}

impl Writer<'_> {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        *self.random.pick(items)
    }

    fn body(&mut self, team: Team, leave: &str, most: usize) -> String {
        (self.jumps, self.budget) = (vec![(leave.into(), team)], 2 + self.random.below(most));
        let mut text = String::new();
        while self.budget > 0 {
            text += &self.statement(team, 0);
        }
        text + &self.exchange(team)
    }

    /// A block, from which these `jumps` lead to code of its own team.
    fn block(&mut self, team: Team, depth: u32, jumps: &[&str]) -> String {
        let outer = self.jumps.clone();
        self.jumps.retain(|it| !jumps.contains(&it.0.as_str()));
        self.jumps.extend(jumps.iter().map(|&it| (it.into(), team)));
        let count = 1 + self.random.below(3);
        let statements: String = (0..count).map(|_| self.statement(team, depth + 1)).collect();
        self.jumps = outer;
        // A variable's end gives every way out of its block some code in common.
        match self.random.one_in(4) {
            true => format!("{{ u32 kept = z.v >> 5;\n{statements}MIX(kept); }}\n"),
            false => format!("{{\n{statements}}}\n"),
        }
    }

    fn condition(&mut self, team: Team) -> String {
        let (state, size) = (team.state(), team.lanes().1);
        match self.random.below(9) {
            0 => format!(
                "({} {} {})",
                self.condition(team),
                self.pick(&["&&", "||"]),
                self.condition(team)
            ),
            1 => format!("{}z.{state}.flag", self.pick(&["", "!"])),
            2 | 3 if team < Block => {
                format!("z.t < {}", size << self.random.below(6 - size.ilog2() as usize))
            }
            4 if team == Own => format!("z.t == {}", self.pick(&[0, 7, 31, 33])),
            _ => format!("COIN({state}) < {}", 2 + self.random.below(5)),
        }
    }

    fn statement(&mut self, team: Team, depth: u32) -> String {
        self.budget = self.budget.saturating_sub(1);
        let part = self.pick(&[Own, Own, Group, Warp, Block, Block, Block]).min(team);
        let (test, state) = (self.condition(part), part.state());
        let again = format!("{test} && z.{state}.fuel-- > 0");
        let (label, turns) = (self.labels, ["break;", "continue;"]);
        self.labels += 1;
        match if depth < 3 && self.budget > 0 {
            self.random.below(26)
        } else {
            13 + self.random.below(13)
        } {
            0 | 1 => format!("if ({test}) {}", self.block(part, depth, &[])),
            2 => format!(
                "if ({test}) {} else {}",
                self.block(part, depth, &[]),
                self.block(part, depth, &[])
            ),
            3..=5 => {
                let end = self.pick(&["2", "turn_count", "turn_count"]);
                let start = format!("int i = 0, turn_count = COIN({state}) % 4");
                format!("for ({start}; i < {end}; i++) {}", self.block(part, depth, &turns))
            }
            6 => format!("while ({again}) {}", self.block(part, depth, &turns)),
            7 => format!("do {} while ({again});\n", self.block(part, depth, &turns)),
            8 => {
                let case = |case| {
                    let end = self.pick(&["", "break;", "break;"]);
                    format!("{case}: {} {end}\n", self.block(part, depth + 1, &["break;"]))
                };
                let cases = ["case 0", "default", "case 3"].map(case).concat();
                format!("switch (COIN({state}) / 2) {{\n{cases}}}\n")
            }
            9 => format!("{} l{label}:;\n", self.block(team, depth, &[&format!("goto l{label};")])),
            10 => {
                let back = format!("if (z.{}.fuel-- > 0) goto l{label};", team.state());
                format!("l{label}: {}", self.block(team, depth, &[&back]))
            }
            11 => {
                let [first, second] = [(); 2].map(|()| self.block(part, depth, &turns));
                let into = format!("if ({}) goto l{label};", self.condition(part));
                format!("{into} do {{ {first} l{label}: {second} }} while ({again});\n")
            }
            // Each thread goes round as often as it likes, and yet all come to the exchange.
            12 => {
                let dawdle = "if (COIN(own) < 4 && z.own.fuel-- > 0) { MIX(1); continue; }";
                let outer = self.jumps.clone();
                self.jumps.retain(|it| it.0 != "continue;");
                let exchange = self.exchange_by(part, false);
                let rest = self.block(part, depth, &["break;"]);
                self.jumps = outer;
                format!("for (;;) {{ {dawdle}\n{exchange}{rest} if (!({again})) break; }}\n")
            }
            13..=17 => self.jump(team),
            18 if self.jumps[0].0 == "END" => {
                // Plain clang can hide a `return` behind a flag, and such a store may then come late.
                let word = self.pick(&["", "last[z.t] = z.v;"]);
                let word = if self.promise == Promise::LockStep { word } else { "" };
                format!("if ({test} && COIN(own) == 0) {{ {word} END }}\n")
            }
            19 => match self.functions.iter().rposition(|&it| it <= team) {
                Some(index) => format!("f{index}(z, s, last);\n"),
                None => format!("MIX({label});\n"),
            },
            21 if self.promise == Promise::Masks => format!("if ({test}) SLEEP;\n"),
            20 => format!("z.{state}.flag = {}; MIX({label});\n", self.pick(&["true", "false"])),
            _ => self.exchange(team),
        }
    }

    fn jump(&mut self, team: Team) -> String {
        let (jump, target) = self.random.pick(&self.jumps).clone();
        let test = match target == team && self.random.one_in(2) {
            true => self.condition(team),
            false => format!("{} && NEVER", self.condition(Own)),
        };
        let work = self.pick(&["", "", "MIX(3);"]);
        match self.random.below(4) {
            0 if target == team => format!("if ({test}) {{ {} {jump} }}\n", self.exchange(team)),
            1 => {
                let search = "for (u32 j = 0; j < z.t % 4; j++) { if (NEVER) { ok = false; break; } MIX(j); }";
                format!("{{ bool ok = true; {search} if (!ok) {{ {jump} }} }}\n")
            }
            _ => format!("if ({test}) {{ {work} {jump} }}\n"),
        }
    }

    /// Code in which threads of the team pass values to each other.
    fn exchange(&mut self, team: Team) -> String {
        self.exchange_by(team, self.promise == Promise::LockStep)
    }

    /// The same, where only with `steps` may they do so with nothing to make them wait.
    fn exchange_by(&mut self, team: Team, steps: bool) -> String {
        let team = self.pick(&[Group, Warp, Warp, Block, Block]).min(team);
        let (mask, size) = team.lanes();
        if team == Own || team == Group && self.promise == Promise::Nothing {
            return "MIX(z.t);\n".into();
        }
        if self.promise == Promise::Masks && team < Block && !self.random.one_in(4) {
            return self.exchange_from_two_places(team);
        }
        let other = format!("z.t ^ {}", 1 + self.random.below(size - 1));
        let (sync, array, last) = match (team, self.random.below(if steps { 9 } else { 4 })) {
            (Block, _) => ("__syncthreads();".into(), "s", true),
            (_, 0) => return format!("MIX(__ballot_sync({mask}, z.v & 4));\n"),
            (_, 1) => return format!("MIX(!!__any_sync({mask}, z.v % 16 == 0));\n"),
            (_, 2 | 3) => (format!("__syncwarp({mask});"), "s", team == Warp),
            (Warp, 4) => return "MIX(!!__any(z.v % 32 == 0));\n".into(),
            (_, 5) => (format!("STEP({mask});"), "((volatile u32 *)s)", false),
            _ => (format!("STEP({mask});"), "s", false),
        };
        let last = if last { format!(" + last[{other}]") } else { String::new() };
        let [write, read] = [(); 2].map(|()| match self.random.one_in(3) {
            true => format!("if ({}) ", self.condition(Own)),
            false => String::new(),
        });
        format!("{write}{array}[z.t] = z.v; {sync} {read}MIX({array}[{other}]{last}); {sync}\n")
    }

    /// One operation on the team's mask, to which its threads may come on either side of a branch.
    fn exchange_from_two_places(&mut self, team: Team) -> String {
        let ((mask, size), kind) = (team.lanes(), self.random.below(6));
        let [first, second] = [(); 2].map(|()| {
            let n = 1 + self.random.below(size - 1);
            match kind {
                0 | 1 => format!("MIX(SHUFFLE({mask}, z.v + {n}, {n}));"),
                2 => format!("MIX(SHUFFLE({mask}, z.v, (z.v >> {n}) % {size}));"),
                3 => format!("MIX(MATCH({mask}, (z.v >> {n}) % 3));"),
                4 => format!("MIX(__ballot_sync({mask}, z.v >> {n} & 1));"),
                _ => {
                    let sync = format!("__syncwarp({mask});");
                    format!("s[z.t] = z.v; {sync} MIX(s[z.t ^ {n}]); {sync}")
                }
            }
        });
        match self.random.one_in(3) {
            true => {
                format!("if ({}) {{ {first} }} else {{ MIX(5); {second} }}\n", self.condition(Own))
            }
            false => first + "\n",
        }
    }
}
