//! Where join points go. The testbenches check on random programs that barriers find warps whole.

use proptest::prelude::*;
use tesla_isa::{Condition, Instruction, NO_JOIN, Op, Predicate, place_joins};

use crate::{decode, for_all, kernel};

/// Each conditional branch is written with the join point that it should get.
#[track_caller]
fn check(source: &str) {
    let wanted = decode(&kernel(&source.replace('/', "\n").replace("work", "mov r0, 1")));
    let mut found: Vec<_> = wanted.iter().map(|&it| Instruction { join: 0, ..it }).collect();
    place_joins(&mut found);
    for (pc, (found, wanted)) in found.iter().zip(&wanted).enumerate() {
        assert!(wanted.op != Op::Bra || found == wanted, "{pc} is `{found}`, not `{wanted}`");
    }
}

#[test]
fn structured_code_joins_at_its_post_dominators() {
    check("@p0 bra else, end / work / bra end / else: work / end: work / exit");
    check("top: work / @p0 bra out, out / @p1 bra top, out / out: work / exit");
    check("bra head / latch: work / head: @p0 bra latch, out / out: bar / exit");
    check("@p0 bra skip, skip / bar / skip: work / exit");
    check("@p0 bra other, none / work / exit / other: work / exit");
}

#[test]
fn an_early_exit_does_not_move_a_join() {
    check("@p0 bra y, y / @p1 exit / work / y: work / exit");
    check("@p0 bra y, y / @p1 bra end, x / x: work / y: work / end: exit");
    check("@p0 bra y, y / @p1 bra x, x / work / ret / x: work / y: work / ret");
    check("@p0 bra y, y / @p1 bra out, a / a: @p2 bra out, y / y: work / exit / out: work / exit");
    check("@p0 bra y, y / @p1 bra out, x / x: work / y: bar / out: work / exit");
    check("@p0 bra y, y / @p1 bra out, y / y: call f / out: work / exit / f: bar / ret");
    check(
        "@p0 bra else, y / @p1 bra fail, a / a: bra y / else: @p2 bra fail, y / y: work / exit
         fail: work / trap",
    );
}

#[test]
fn a_loop_joins_at_its_main_exit() {
    check("top: @p0 bra end, x / x: @p1 bra top, out / out: bar / end: exit");
    check("top: @p0 bra early, x / x: @p1 bra top, z / z: work / work / exit / early: work / exit");
    check("top: bar / @p0 bra a, z / @p1 bra top, z / bra z / a: work / z: work / exit");
    check("top: @p0 bra y, y / @p1 bra z, y / y: bar / @p2 bra top, z / z: work / exit");
}

#[test]
fn functions_are_apart() {
    check("call f / work / exit / f: @p0 bra y, y / @p1 bra r, x / x: work / y: bar / r: ret");
    check("@p0 bra y, y / call f / y: work / exit / f: @p1 bra b, none / ret / b: ret");
    check("exit / dead: @p0 bra dead, none / exit");
}

#[test]
fn endless_and_irreducible_loops_have_joins() {
    check("top: @p0 bra else, y / work / bra y / else: work / y: bar / bra top");
    check("top: bar / @p0 bra top, top / work / bra top");
    check("top: @p0 bra y, y / @p1 bra end, y / y: bar / bra top / end: exit");
    check("@p0 bra b, b / a: work / b: work / @p1 bra a, out / out: bar / exit");
}

fn branch(target: usize) -> Instruction {
    let guard = Condition { predicate: Predicate(0), negated: false };
    Instruction { guard, target: target as u32, ..Instruction::new(Op::Bra) }
}

/// With a barrier before the only exit, no path is left out, so the definition can be the oracle.
#[test]
fn any_graph_joins_at_its_post_dominators() {
    const SIZE: usize = 14;
    for_all(2000, prop::collection::vec(0..=SIZE, SIZE), |targets| {
        let mut code: Vec<_> = targets.iter().map(|&target| branch(target)).collect();
        code.extend([Op::Bar, Op::Exit].map(Instruction::new));
        place_joins(&mut code);
        let mut post = [u32::MAX; SIZE + 1];
        post[SIZE] = 1 << SIZE;
        for pc in (0..SIZE * SIZE).map(|turn| turn % SIZE) {
            post[pc] = 1 << pc | post[pc + 1] & post[targets[pc]];
        }
        for pc in 0..SIZE {
            let nearest = (0..=SIZE).find(|&other| post[other] == post[pc] & !(1 << pc));
            let wanted = nearest.filter(|_| targets[pc] != pc + 1).map_or(NO_JOIN, |it| it as u32);
            prop_assert_eq!(code[pc].join, wanted, "at {}", pc);
        }
        Ok(())
    });
}

/// These shapes overflow the stack of a recursive search, and take a quadratic one for ever.
#[test]
fn huge_kernels_get_their_joins() {
    const SIZE: usize = 100_000;
    type Target = fn(usize) -> usize;
    let shapes: [(Target, usize); 3] = [
        (|pc| if pc < SIZE / 2 { SIZE - pc } else { pc + 1 }, SIZE),
        (|pc| if pc < SIZE / 2 { pc + 2 } else { SIZE - 1 - pc }, SIZE / 2 + 1),
        (|_| SIZE, SIZE),
    ];
    for (target, first_join) in shapes {
        let mut code: Vec<_> = (0..SIZE).map(target).map(branch).collect();
        code.extend([Op::Bar, Op::Exit].map(Instruction::new));
        place_joins(&mut code);
        assert_eq!(code[0].join as usize, first_join);
    }
}
