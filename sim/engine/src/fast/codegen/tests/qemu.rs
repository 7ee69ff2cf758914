//! Runs AArch64 code on another host, for tests: as a process under `qemu-aarch64`, which reads the
//! slots, calls the code and writes them back, again and again.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use tempfile::TempPath;

use super::super::aarch64::{LOADS, STP_D, pair};
use crate::fast::vector::Vector;

/// The addresses of the file, of the stack's end, and of its start, where a message lies.
const FILE: u64 = 0x40_0000;
const STACK: u64 = 0x1000_0000;
const MESSAGE: u64 = 0x1001_0000;
/// A message begins with so many bytes for the registers that the code must keep. The slots follow.
const KEPT: usize = 160;
/// `stp` of two general registers.
const STP_X: u32 = 0xa900_0000;

pub struct Emulated {
    process: Mutex<Child>,
    slots: usize,
    _file: TempPath,
}

impl Emulated {
    /// The code touches no slot from `slots` up.
    pub fn new(code: &[u8], slots: usize) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        fs::write(&file, executable(code, KEPT + slots * size_of::<Vector>())).unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o700)).unwrap();
        let mut command = Command::new("qemu-aarch64");
        // The oldest processor that it has, so that no later instruction slips in.
        command.args(["-cpu", "cortex-a53"]).arg(&file);
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let process = process.expect("this test needs qemu-aarch64: `apt install qemu-user`");
        Self { process: process.into(), slots, _file: file }
    }

    pub fn run(&self, vectors: &mut [Vector]) {
        let (vectors, kept) = (&mut vectors[..self.slots], Vec::from_iter(1..=KEPT as u8));
        let mut message = kept.clone();
        vectors.iter().for_each(|it| message.extend(it.0.map(u16::to_le_bytes).as_flattened()));
        let Child { stdin, stdout, .. } = &mut *self.process.lock().unwrap();
        stdin.as_mut().unwrap().write_all(&message).expect("the process starts");
        stdout.as_mut().unwrap().read_exact(&mut message).expect("the code returns");
        assert_eq!(message[..KEPT], kept, "the code keeps the caller's registers");
        let lanes = vectors.iter_mut().flat_map(|it| &mut it.0);
        lanes
            .zip(message[KEPT..].as_chunks().0)
            .for_each(|(it, &new)| *it = u16::from_le_bytes(new));
    }
}

impl Drop for Emulated {
    /// Waiting closes its input, at which it ends.
    fn drop(&mut self) {
        _ = self.process.get_mut().map(Child::wait);
    }
}

/// What comes before the code, for messages of so many bytes.
fn caller(length: u32) -> Vec<u32> {
    // `x18` to `x29`, and `d8` to `d15`.
    let kept = |loads: u32| {
        let pairs = (9..15).map(|it| (STP_X, 2 * it)).chain((4..8).map(|it| (STP_D, 2 * it)));
        pairs.zip(0..).map(move |((store, first), at)| pair(store | loads, first, 31, 2 * at))
    };
    let mut words = vec![
        0xd2a2_0020, // mov x0, MESSAGE
        0x9100_001f, // mov sp, x0
        0xd280_0003, // again: mov x3, #0
        0xd280_07e8, // mov x8, #63 (read)
        0x9400_001b, // bl transfer
    ];
    words.extend(kept(LOADS));
    words.extend([
        0x9102_83e0, // add x0, sp, KEPT
        0x9400_001c, // bl code
    ]);
    words.extend(kept(0));
    words.extend([
        0xd280_0023, // mov x3, #1
        0xd280_0808, // mov x8, #64 (write)
        0x9400_0002, // bl transfer
        0x17ff_ffe4, // b again
        0x9100_03e1, // transfer: mov x1, sp
        0x1800_0162, // ldr w2, length
        0xaa03_03e0, // more: mov x0, x3
        0xd400_0001, // svc #0
        0xf100_001f, // cmp x0, #0
        0x5400_00ad, // b.le end
        0x8b00_0021, // add x1, x1, x0
        0xeb00_0042, // subs x2, x2, x0
        0x54ff_ff41, // b.ne more
        0xd65f_03c0, // ret
        0xd280_0ba8, // end: mov x8, #93 (exit)
        0xd400_0001, // svc #0
        length,
    ]);
    words
}

/// An ELF file with two segments: itself, and zeros for the stack and the message.
fn executable(code: &[u8], length: usize) -> Vec<u8> {
    const HEADERS: u64 = 64 + 2 * 56;
    let caller: Vec<u8> = caller(length as u32).into_iter().flat_map(u32::to_le_bytes).collect();
    let size = HEADERS + (caller.len() + code.len()) as u64;
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    // An executable for AArch64, its entry, and the place of the segments' headers.
    file.extend([2u16, 183, 1, 0].map(u16::to_le_bytes).as_flattened());
    file.extend([FILE + HEADERS, 64, 0].map(u64::to_le_bytes).as_flattened());
    file.extend([0u16, 0, 64, 56, 2, 0, 0, 0].map(u16::to_le_bytes).as_flattened());
    let (runs, writes) = (0b101, 0b110);
    for (flags, address, in_file, in_memory) in
        [(runs, FILE, size, size), (writes, STACK, 0, MESSAGE - STACK + length as u64)]
    {
        let header = [flags << 32 | 1, 0, address, address, in_file, in_memory, 0x1000];
        file.extend(header.map(u64::to_le_bytes).as_flattened());
    }
    [&file, &caller, code].concat()
}
