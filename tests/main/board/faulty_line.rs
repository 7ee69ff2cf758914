//! Whatever the line does, a run gives the right result or a clear error.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::time::Duration;

use rustix::fs::{FlockOperation, flock};

use super::line::{Change, Line, open};
use super::{Board, LAUNCH, SLOW, assert_works, folder, run_on};

type Damage = fn(&mut Vec<u8>);
type Target = fn(&[u8]) -> bool;

const LOSE_A_BYTE: Damage = |frame| _ = frame.remove(frame.len() / 2);
const FLIP_A_BIT: Damage = |frame| *frame.iter_mut().nth_back(10).unwrap() ^= 4;
const LOSE_THE_END: Damage = |frame| _ = frame.pop();

/// A frame that has the kernel's data, going either way.
fn has_data(frame: &[u8]) -> bool {
    frame.len() > 800
}

/// A write to the chip's `control`, or its reply. The first of a run starts the kernel.
fn is_control(frame: &[u8]) -> bool {
    frame.windows(7).any(|bytes| bytes == [2, 1, 0, 8, 0, 0, 0x80])
}

/// Does each damage to the first frame that is its target, and counts.
fn once(plan: &[(Target, Damage)], done: &Arc<AtomicUsize>) -> impl Change + use<> {
    let (mut plan, done) = (plan.to_vec(), done.clone());
    move |frame: &mut Vec<u8>| {
        if let Some(index) = plan.iter().position(|(is_target, _)| is_target(frame)) {
            plan.remove(index).1(frame);
            done.fetch_add(1, Relaxed);
        }
    }
}

fn assert_survives(requests: &[(Target, Damage)], replies: &[(Target, Damage)]) {
    let (sandbox, done) = (folder(), Arc::default());
    let board = Board::start(&sandbox);
    let line = Line::to(&board.port, once(requests, &done), once(replies, &done));
    assert_works(&line.port, &sandbox);
    assert_eq!(done.load(Relaxed), requests.len() + replies.len());
}

#[test]
fn a_damaged_request_is_sent_again() {
    let plan: [(Target, _); _] =
        [(has_data, LOSE_A_BYTE), (has_data, FLIP_A_BIT), (is_control, LOSE_THE_END)];
    assert_survives(&plan, &[]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_damaged_reply_is_asked_for_again_and_the_kernel_runs_once() {
    let plan: [(Target, _); _] =
        [(has_data, LOSE_A_BYTE), (has_data, FLIP_A_BIT), (is_control, FLIP_A_BIT)];
    assert_survives(&[], &plan);
}

#[test]
fn a_reply_that_comes_twice_is_taken_once() {
    let twice: Damage = |frame| frame.extend_from_within(..);
    assert_survives(&[], &[(has_data, twice), (is_control, twice)]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_line_that_stays_bad_gives_an_error_and_the_next_run_works() {
    let sandbox = folder();
    let (board, is_bad) = (Board::start(&sandbox), Arc::new(AtomicBool::new(true)));
    let line = Line::to(&board.port, |_: &mut _| {}, {
        let is_bad = is_bad.clone();
        move |frame: &mut Vec<u8>| {
            if has_data(frame) && is_bad.load(Relaxed) {
                FLIP_A_BIT(frame);
            }
        }
    });
    run_on(&line.port, &sandbox, LAUNCH).fails(1, &[&line.port, "5 times", "no intact reply"]);
    is_bad.store(false, Relaxed);
    assert_works(&line.port, &sandbox);
}

#[test]
fn noise_and_half_a_frame_do_no_harm() {
    let noise: Damage = |frame| {
        let noise = (0..300_u32).map(|index| (index.wrapping_mul(0x9e37_79b9) >> 24) as u8);
        frame.splice(..0, noise.chain([0x7e, 1, 2, 0x7d]));
    };
    assert_survives(&[(has_data, noise)], &[(has_data, noise)]);
}

#[test]
fn a_run_that_is_killed_leaves_the_board_usable() {
    let sandbox = folder();
    let (board, (tell, told)) = (Board::start(&sandbox), channel());
    let watch = move |frame: &mut Vec<u8>| _ = is_control(frame) && tell.send(()).is_ok();
    let line = Line::to(&board.port, |_: &mut _| {}, watch);
    let arguments = format!("run spin.s --watchdog 0 --device {} {SLOW}", line.port);
    let mut run = sandbox.write("spin.s", "spin: bra spin").command(&arguments).spawn().unwrap();
    let started = told.recv_timeout(Duration::from_secs(60));
    run.kill().and_then(|()| run.wait()).unwrap();
    started.expect("the kernel starts");
    assert_works(&line.port, &sandbox);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_board_that_goes_away_gives_an_error() {
    let sandbox = folder();
    let board = Board::start(&sandbox);
    // The program ends the board's process, as if it pulled the cable.
    let program = "#include <signal.h>
                   #include <stdio.h>
                   __global__ void nothing() {}
                   int main() {
                       kill(BOARD, SIGKILL);
                       nothing<<<1, 1>>>(), cudaDeviceSynchronize(), puts(\"PASS\");
                   }";
    let arguments = format!("pull.cu -DBOARD={}", board.process.id());
    run_on(&board.port, sandbox.write("pull.cu", program), &arguments)
        .fails(1, &["the link through", &board.port]);
}

#[test]
fn a_silent_port_gives_an_error() {
    let line = Line::silent();
    run_on(&line.port, &folder(), LAUNCH).fails(2, &[&line.port, "nothing came back", "bitstream"]);
}

#[test]
fn another_kind_of_device_gives_an_error() {
    let modem = Line::answering(|frame: &mut Vec<u8>| *frame = b"ERROR\r\n".into());
    run_on(&modem.port, &folder(), LAUNCH).fails(2, &["21 bytes came back", "the board's port"]);
    let echo = Line::answering(|_: &mut _| {});
    run_on(&echo.port, &folder(), LAUNCH).fails(2, &["does not fit", "the board's port"]);
}

#[test]
fn another_version_of_the_protocol_gives_an_error() {
    let greeting = [0x0002_0101, 0xc000_0000, 0x5453_4c42, 2, 0].map(u32::to_le_bytes).concat();
    let sum = crc32fast::hash(&greeting).to_le_bytes();
    let reply = [&[0x7e], &greeting[..], &sum, &[0x7e]].concat();
    let line = Line::answering(move |frame: &mut Vec<u8>| frame.clone_from(&reply));
    run_on(&line.port, &folder(), LAUNCH).fails(2, &["speaks version 2", "build its bitstream"]);
}

#[test]
fn what_is_no_free_port_is_refused() {
    let (sandbox, line) = (folder(), Line::silent());
    run_on("none", &sandbox, LAUNCH).fails(2, &["cannot use none: No such file"]);
    run_on("k.s", &sandbox, LAUNCH).fails(2, &["cannot use k.s: it is no serial port"]);
    assert_eq!(sandbox.read("k.s"), super::KERNEL);
    let other = open(&line.port);
    flock(&other, FlockOperation::LockExclusive).unwrap();
    run_on(&line.port, &sandbox, LAUNCH).fails(2, &["another program is using it"]);
}
