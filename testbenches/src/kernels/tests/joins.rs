//! Whatever the control flow before it, a warp's live threads reach a barrier together.

use proptest::prelude::*;
use tesla_isa::Config;
use tesla_sim::driver::Launch;

use super::{kernel, model, run};
use crate::harness::Runner;

/// Code whose conditions differ from thread to thread.
#[derive(Clone, Debug)]
enum Code {
    Work,
    Both(Box<[Code; 2]>),
    IfElse(Box<[Code; 2]>),
    /// `if (a || b)`
    IfEither(Box<Code>),
    Loop(Box<Code>),
    /// A loop of two parts that can be entered at either.
    Irreducible(Box<[Code; 2]>),
    Call(Box<Code>),
    Break,
    Continue,
    GuardedExit,
    /// Some threads jump to one of the places where the function ends.
    Leave(&'static str),
    /// Some threads do work of their own, and end.
    LeaveAfter(Box<Code>),
}

fn code() -> impl Strategy<Value = Code> {
    let leaf = prop_oneof![
        3 => Just(Code::Work),
        2 => prop::sample::select(vec![Code::Break, Code::Continue, Code::GuardedExit]),
        2 => prop::sample::select(vec!["end", "tail", "other"]).prop_map(Code::Leave),
    ];
    leaf.prop_recursive(4, 16, 2, |inner| {
        let (one, two) =
            (inner.clone().prop_map(Box::new), [inner.clone(), inner].prop_map(Box::new));
        prop_oneof![
            two.clone().prop_map(Code::Both),
            two.clone().prop_map(Code::IfElse),
            two.prop_map(Code::Irreducible),
            one.clone().prop_map(Code::IfEither),
            one.clone().prop_map(Code::Loop),
            one.clone().prop_map(Code::Call),
            one.prop_map(Code::LeaveAfter),
        ]
    })
}

/// Where jumps go from the code being written.
#[derive(Clone, Copy)]
struct Scope {
    function: usize,
    /// The labels for `break` and `continue`.
    in_loop: Option<[usize; 2]>,
}

/// Writes basic blocks that each end in a jump, so that they can be laid out in any order.
#[derive(Default)]
struct Writer {
    blocks: Vec<String>,
}

impl Writer {
    fn block(&mut self, text: impl Into<String>) -> usize {
        self.blocks.push(text.into());
        self.blocks.len() - 1
    }

    /// Sets `p0` in `eighths` of the threads, from each one's own random numbers.
    fn toss(eighths: u32) -> String {
        format!(
            "imad24 r1, r1, 69069, r0 \n and r2, r1, 0xe00000 \n isetp.lt p0, r2, {eighths} * 0x200000"
        )
    }

    fn branch(&mut self, eighths: u32, taken: impl ToString, other: usize) -> usize {
        let (toss, taken) = (Self::toss(eighths), taken.to_string());
        // Either way round, so that either path runs first.
        self.block(match self.blocks.len() % 2 {
            0 => format!("{toss} \n @p0 bra B{taken} \n bra B{other}"),
            _ => format!("{toss} \n @!p0 bra B{other} \n bra B{taken}"),
        })
    }

    /// The ends of a function: a shared `ret`, shared work before it, and shared work elsewhere.
    fn function(&mut self) -> Scope {
        let id = self.blocks.len();
        self.block(format!(
            "B{id}tail: iadd r3, r3, 1 \n B{id}end: ret \n B{id}other: mov r3, 0 \n ret"
        ));
        Scope { function: id, in_loop: None }
    }

    /// Writes `code`, to be followed by the block `next`, and gives its first block.
    fn write(&mut self, code: &Code, next: usize, scope: Scope) -> usize {
        match (code, scope.in_loop) {
            (Code::Break, Some([end, _])) => self.branch(2, end, next),
            (Code::Continue, Some([_, again])) => self.branch(2, again, next),
            (Code::Work | Code::Break | Code::Continue, _) => {
                self.block(format!("iadd r3, r3, 1 \n bra B{next}"))
            }
            (Code::GuardedExit, _) => {
                self.block(format!("{} \n @p0 exit \n bra B{next}", Self::toss(1)))
            }
            (Code::Leave(place), _) => self.branch(1, format!("{}{place}", scope.function), next),
            (Code::LeaveAfter(work), _) => {
                let end = self.block("iadd r3, r3, 1 \n ret");
                let work = self.write(work, end, Scope { in_loop: None, ..scope });
                self.branch(1, work, next)
            }
            (Code::Both(parts), _) => {
                parts.iter().fold(next, |next, it| self.write(it, next, scope))
            }
            (Code::IfElse(arms), _) => {
                let [taken, other] = arms.each_ref().map(|arm| self.write(arm, next, scope));
                self.branch(4, taken, other)
            }
            (Code::IfEither(body), _) => {
                let body = self.write(body, next, scope);
                let second = self.branch(3, body, next);
                self.branch(3, body, second)
            }
            (Code::Loop(body), _) => {
                let latch = self.block("");
                let body = self.write(body, latch, Scope { in_loop: Some([next, latch]), ..scope });
                self.blocks[latch] = format!("bra B{}", self.branch(4, body, next));
                body
            }
            (Code::Irreducible(parts), _) => {
                let latch = self.block("");
                let second = self.write(&parts[1], latch, scope);
                let first = self.write(&parts[0], second, scope);
                self.blocks[latch] = format!("bra B{}", self.branch(4, first, next));
                self.branch(4, first, second)
            }
            (Code::Call(body), _) => {
                let scope = self.function();
                let body = self.write(body, scope.function, scope);
                self.block(format!("call B{body} \n bra B{next}"))
            }
        }
    }
}

/// Each piece of code is followed by a barrier, where each thread records the time. The pieces from
/// `loop_from` on run twice.
fn program(pieces: &[Code], loop_from: usize, layout: u64) -> String {
    let mut writer = Writer::default();
    let scope = writer.function();
    let latch = writer.block("");
    let (mut next, mut again) = (latch, 0);
    for (index, piece) in pieces.iter().enumerate().rev() {
        let record = "s2r r2, clock \n st [r4], r2 \n iadd r4, r4, 128";
        let barrier = writer.block(format!("bar \n {record} \n bra B{next}"));
        let first = writer.write(piece, barrier, scope);
        next = writer.block(format!("nop \n bra B{first}"));
        again = if index == loop_from { next } else { again };
    }
    writer.blocks[latch] =
        format!("iadd r5, r5, 1 \n isetp.lt p0, r5, 2 \n @p0 bra B{again} \n bra B0");
    let mut blocks: Vec<_> = writer.blocks.iter().enumerate().collect();
    blocks.sort_by_key(|&(id, _)| (id as u64).wrapping_mul(layout));
    let blocks: String = blocks.iter().map(|(id, text)| format!("B{id}: {text}\n")).collect();
    format!(
        ".param times \n s2r r0, tid.x \n shl r4, r0, 2 \n iadd r4, r4, times \n mov r5, 0
         imul24 r0, r0, 0x5bd1e \n or r0, r0, 1 \n mov r1, r0 \n bra B{next} \n{blocks}"
    )
}

#[test]
fn live_threads_reach_each_barrier_together() {
    Runner::test(|runner| {
        let device = std::cell::RefCell::new(model(&Config::mini()));
        let cases = (prop::collection::vec(code(), 1..4), 0..5usize, any::<u64>());
        runner.for_all(1500, cases, |(pieces, loop_from, layout)| {
            let (source, launch) =
                (program(&pieces, loop_from, layout), Launch::linear(1, 32, &[]));
            let times = run(&mut device.borrow_mut(), &kernel(&source), launch, &[0; 6 * 32])?;
            for times in times.chunks(32) {
                let mut distinct: Vec<_> = times.iter().filter(|&&time| time != 0).collect();
                distinct.dedup();
                prop_assert!(distinct.len() <= 1, "{times:?} from\n{source}");
            }
            Ok(())
        })
    });
}
