//! Random kernels whose threads pass values through memory, and what they compute under any order
//! of their threads. Nothing here knows of happens-before.

use std::collections::HashMap;
use std::ops::Range;

use tesla_testbenches::random::Random;

/// Each array's declaration, and the bits of its elements. The last is a block's part of global memory.
const ARRAYS: [(&str, u32); 5] =
    [("unsigned", 32), ("unsigned", 32), ("unsigned short", 16), ("unsigned char", 8), ("", 32)];
const GLOBAL: usize = 4;

/// The element that a thread uses.
#[derive(Clone, Copy)]
enum Index {
    /// `t ^ k`, which stays in the warp.
    Xor(u32),
    /// `(t * a + b) % threads`. Only with an `a` that is prime to that does each thread get its own.
    Linear(u32, u32),
    Halved,
}

#[derive(Clone, Copy)]
enum Guard {
    Always,
    Below(u32),
    Bit(u32),
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Read,
    Write,
    Add,
}

#[derive(Clone, Copy)]
struct Access {
    verb: Verb,
    array: usize,
    index: Index,
    guard: Guard,
}

impl Access {
    fn element(self, t: u32, threads: u32) -> Option<(usize, u32)> {
        let takes_part = match self.guard {
            Guard::Always => true,
            Guard::Below(end) => t < end,
            Guard::Bit(bit) => t & bit != 0,
        };
        let index = match self.index {
            Index::Xor(k) => t ^ k,
            Index::Linear(a, b) => (t * a + b) % threads,
            Index::Halved => t / 2,
        };
        takes_part.then_some((self.array, index))
    }

    fn source(self, threads: u32) -> String {
        let guard = match self.guard {
            Guard::Always => String::new(),
            Guard::Below(end) => format!("if (t < {end}) "),
            Guard::Bit(bit) => format!("if (t & {bit}) "),
        };
        let place = match self.index {
            Index::Xor(k) => format!("a{}[t ^ {k}]", self.array),
            Index::Linear(a, b) => format!("a{}[(t * {a} + {b}) % {threads}]", self.array),
            Index::Halved => format!("a{}[t / 2]", self.array),
        };
        match self.verb {
            Verb::Read => format!("{guard}x = x * 31 + {place};"),
            Verb::Write => format!("{guard}{place} = x; x = x * 5 + 3;"),
            Verb::Add => format!("{guard}atomicAdd(&{place}, x);"),
        }
    }
}

#[derive(Clone, Copy)]
enum Statement {
    Access(Access),
    WarpBarrier,
    Barrier,
    Nothing,
}

#[derive(Clone)]
pub struct Kernel {
    pub threads: u32,
    statements: Vec<Statement>,
    /// These run twice.
    repeated: Range<usize>,
    is_in_lock_step: bool,
}

impl Kernel {
    /// One with no race. It has a barrier only before an access that another thread's is in the way
    /// of, and at the end of its loop.
    pub fn random(random: &mut Random, is_in_lock_step: bool) -> Self {
        let threads = 32 * (2 + random.below(3) as u32);
        let own = |verb| {
            (0..ARRAYS.len()).map(move |array| Access {
                verb,
                array,
                index: Index::Xor(0),
                guard: Guard::Always,
            })
        };
        let middle =
            Vec::from_iter((0..4 + random.below(10)).map(|_| random_access(random, threads)));
        let turn = ARRAYS.len() + random.below(middle.len());
        let turn = turn..turn + random.below(4);

        let (mut statements, mut repeated) = (Vec::new(), 0..0);
        // Who has used each element since the last barrier, and whether its warp has met since.
        let mut users = HashMap::<_, Vec<(u32, Verb, bool)>>::new();
        for (position, access) in own(Verb::Write).chain(middle).chain(own(Verb::Read)).enumerate()
        {
            if position == turn.end && !turn.is_empty() {
                statements.push(Statement::Barrier);
                repeated.end = statements.len();
                users.clear();
            }
            let uses = || (0..threads).filter_map(|t| Some((t, access.element(t, threads)?)));
            let (mut across_warps, mut in_warp) = (false, false);
            for (t, element) in uses() {
                for &(other, verb, has_met) in users.get(&element).into_iter().flatten() {
                    let conflicts = other != t && (verb != access.verb || verb == Verb::Write);
                    across_warps |= conflicts && other / 32 != t / 32;
                    in_warp |=
                        conflicts && !has_met && (!is_in_lock_step || access.array == GLOBAL);
                }
            }
            if across_warps {
                statements.push(Statement::Barrier);
                users.clear();
            } else if in_warp {
                statements.push(Statement::WarpBarrier);
                users.values_mut().flatten().for_each(|user| user.2 = true);
            }
            if position == turn.start && !turn.is_empty() {
                repeated.start = statements.len();
            }
            uses().for_each(|(t, element)| {
                users.entry(element).or_default().push((t, access.verb, false))
            });
            statements.push(Statement::Access(access));
        }
        Self { threads, statements, repeated, is_in_lock_step }
    }

    /// The same without one of its barriers, if it has any that the chip needs.
    pub fn weakened(&self, random: &mut Random) -> Option<Self> {
        let is_needed = |&at: &usize| match self.statements[at] {
            Statement::WarpBarrier => !self.is_in_lock_step,
            other => matches!(other, Statement::Barrier),
        };
        let barriers = Vec::from_iter((0..self.statements.len()).filter(is_needed));
        let mut weakened = self.clone();
        weakened.statements[*barriers.get(random.below(barriers.len().max(1)))?] =
            Statement::Nothing;
        Some(weakened)
    }

    pub fn source(&self, name: &str) -> String {
        let threads = self.threads;
        let mut text =
            format!("__global__ void {name}(unsigned *out, unsigned *global, int turns) {{\n");
        for (array, (element, _)) in ARRAYS[..GLOBAL].iter().enumerate() {
            text += &format!("  __shared__ {element} a{array}[{threads}];\n");
        }
        text += &format!(
            "  unsigned t = threadIdx.x, x = t * 77 + 1, *a{GLOBAL} = global + blockIdx.x * {threads};\n"
        );
        for (at, statement) in self.statements.iter().enumerate() {
            if at == self.repeated.start && !self.repeated.is_empty() {
                text += "  for (int turn = 0; turn < turns; turn++) {\n";
            }
            text += &match statement {
                Statement::Access(access) => format!("  {}\n", access.source(threads)),
                Statement::WarpBarrier => "  __syncwarp();\n".into(),
                Statement::Barrier => "  __syncthreads();\n".into(),
                Statement::Nothing => "  // A barrier is missing here.\n".into(),
            };
            if at + 1 == self.repeated.end {
                text += "  }\n";
            }
        }
        text + &format!("  out[blockIdx.x * {threads} + t] = x;\n}}\n")
    }

    /// A checksum of a block's results if its warps, and a warp's threads, run as far as they can in
    /// an order that `rank` gives.
    pub fn result(&self, rank: impl Fn(u32) -> u32) -> u32 {
        let (before, after) =
            (&self.statements[..self.repeated.end], &self.statements[self.repeated.start..]);
        let all = [before, after].concat();
        let mut x = Vec::from_iter((0..self.threads).map(|t| t * 77 + 1));
        let mut memory = HashMap::new();
        let mut run = |statement: &Statement, t: u32| {
            let Statement::Access(access) = statement else { return };
            let x = &mut x[t as usize];
            if let Some(element) = access.element(t, self.threads) {
                let cell: &mut u32 = memory.entry(element).or_default();
                match access.verb {
                    Verb::Read => *x = x.wrapping_mul(31).wrapping_add(*cell),
                    Verb::Write => *cell = *x & u32::MAX >> (32 - ARRAYS[access.array].1),
                    Verb::Add => *cell = cell.wrapping_add(*x),
                }
            }
            if access.verb == Verb::Write {
                *x = x.wrapping_mul(5).wrapping_add(3);
            }
        };
        let in_order = |count| {
            let mut all = Vec::from_iter(0..count);
            all.sort_by_key(|&it| rank(it));
            all
        };
        let (warps, lanes) = (in_order(self.threads / 32), in_order(32));
        for phase in all.split(|it| matches!(it, Statement::Barrier)) {
            for warp in &warps {
                let stretches = phase.split_inclusive(|it| {
                    self.is_in_lock_step || matches!(it, Statement::WarpBarrier)
                });
                for stretch in stretches {
                    lanes
                        .iter()
                        .for_each(|lane| stretch.iter().for_each(|it| run(it, 32 * warp + lane)));
                }
            }
        }
        x.iter().fold(0, |sum, &x| sum.wrapping_mul(33).wrapping_add(x))
    }
}

fn random_access(random: &mut Random, threads: u32) -> Access {
    let verb = *random.pick(&[Verb::Read, Verb::Read, Verb::Write, Verb::Write, Verb::Add]);
    let array =
        if verb == Verb::Add { *random.pick(&[0, 1, GLOBAL]) } else { random.below(ARRAYS.len()) };
    let offset = random.below(threads as usize) as u32;
    let index = match random.below(if verb == Verb::Write { 3 } else { 5 }) {
        0 => Index::Xor(offset % 32),
        1 => Index::Linear(1, *random.pick(&[0, 1, 32, offset])),
        2 => Index::Linear(*random.pick(&[5, 7, threads - 1]), offset),
        3 => Index::Linear(*random.pick(&[0, 2, 16]), offset),
        _ => Index::Halved,
    };
    let guard = match random.below(5) {
        0 => Guard::Below(1 + random.below(threads as usize) as u32),
        1 => Guard::Bit(1 << random.below(6)),
        _ => Guard::Always,
    };
    Access { verb, array, index, guard }
}
