//! Which threads of a half-warp are served together, in the words of the CUDA programming guide.

/// A thread that takes part: its place in the warp, and its address.
pub type Thread = (usize, u32);

/// A memory transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// Its first byte.
    pub address: u32,
    /// Its size.
    pub bytes: u32,
    /// The threads that it serves.
    pub threads: Vec<Thread>,
}

/// Serves threads in rounds. `joins(group, thread)` says whether a waiting thread may join the group
/// that the lowest has begun.
pub fn rounds(threads: &[Thread], joins: impl Fn(&[Thread], Thread) -> bool) -> Vec<Vec<Thread>> {
    let mut groups: Vec<Vec<Thread>> = vec![];
    for &thread in threads {
        match groups.iter_mut().find(|group| joins(group, thread)) {
            Some(group) => group.push(thread),
            None => groups.push(vec![thread]),
        }
    }
    groups
}

/// The transactions of a half-warp whose words have `bytes`, by the rule of compute capability 1.2
/// if `by_segment`, else of 1.0.
pub fn transfers(threads: &[Thread], bytes: u32, by_segment: bool) -> Vec<Transfer> {
    let segments = |size: u32| {
        let groups = rounds(threads, |group, (_, address)| address / size == group[0].1 / size);
        groups.into_iter().map(move |threads| around(threads, size))
    };
    if by_segment {
        let size = match bytes {
            1 => 32,
            2 => 64,
            _ => 128,
        };
        return segments(size).map(shrink).collect();
    }
    let span = 16 * bytes;
    let in_sequence = |&(thread, address): &Thread| {
        address == threads[0].1 / span * span + thread as u32 % 16 * bytes
    };
    if bytes >= 4 && threads.iter().all(in_sequence) {
        segments(span.min(128)).collect()
    } else {
        threads.iter().map(|&thread| around(vec![thread], 32)).collect()
    }
}

fn around(threads: Vec<Thread>, bytes: u32) -> Transfer {
    Transfer { address: threads[0].1 / bytes * bytes, bytes, threads }
}

fn shrink(whole: Transfer) -> Transfer {
    let half = around(whole.threads.clone(), whole.bytes / 2);
    let suffices = half.threads.iter().all(|(_, at)| at.wrapping_sub(half.address) < half.bytes);
    if whole.bytes > 32 && suffices { shrink(half) } else { whole }
}

/// The passes over shared memory: a thread for each bank, and if `broadcast`, all that read the
/// first one's word.
pub fn bank_passes(threads: &[Thread], banks: u32, broadcast: bool) -> Vec<Vec<Thread>> {
    rounds(threads, |group, (_, address)| {
        let word = address / 4;
        (broadcast && word == group[0].1 / 4)
            || group.iter().all(|(_, other)| other / 4 % banks != word % banks)
    })
}
