//! Programs of Tesla's day let a warp's threads pass values through shared memory with neither
//! `volatile` nor a barrier: `sum[t] += sum[t + 16]; sum[t] += sum[t + 8];`. The nvcc of that day kept
//! each store. clang sees that the thread itself never reads the first, and drops it.

use super::habits::{without_comments, word};

/// Makes no code, but holds clang's loads and stores on their side of it.
const HOLD: &[u8] = b"__tesla_in_step()";
const THREAD: &[u8] = b"threadIdx.x";

/// The source with a hold before and after each statement that sets a thread's element of an array
/// from another thread's. Every line keeps its number.
pub fn hold_steps(source: &[u8]) -> Vec<u8> {
    let code = without_comments(source);
    let mut indices = vec![THREAD];
    let (mut held, mut at) = (vec![], 0);
    while at < code.len() {
        let (name, rest) = word(&code[at..]);
        if rest.strip_prefix(b"=").is_some_and(is_just_the_thread) && !indices.contains(&name) {
            indices.push(name);
        }
        if let Some(length) = step(&code[at..], &indices)
            && starts_a_statement(&code[..at])
        {
            held.extend([HOLD, b", ", &source[at..at + length], b", ", HOLD].concat());
            at += length;
        } else {
            let skipped = super::chevrons::skipped(&code[at..]).min(code.len() - at);
            let length = name.len().max(skipped);
            held.extend(&source[at..at + length]);
            at += length;
        }
    }
    held
}

/// What follows `start` in `text`, with any blanks on either side of it.
fn after<'a>(text: &'a [u8], start: &[u8]) -> Option<&'a [u8]> {
    Some(text.trim_ascii_start().strip_prefix(start)?.trim_ascii_start())
}

fn is_just_the_thread(value: &[u8]) -> bool {
    matches!(after(value, THREAD), Some([b';' | b',', ..]))
}

fn starts_a_statement(before: &[u8]) -> bool {
    let before = before.trim_ascii_end();
    matches!(before, [.., b';' | b'{' | b'}' | b')']) || before.ends_with(b"else")
}

/// The length, without its semicolon, of an assignment to `a[t]` that reads `a[t + ...]`.
fn step(text: &[u8], indices: &[&[u8]]) -> Option<usize> {
    let (array, rest) = word(text);
    let inside = after(rest, b"[").filter(|_| !array.is_empty())?;
    let (index, rest) =
        indices.iter().find_map(|it| Some((it, after(after(inside, it)?, b"]")?)))?;
    let is_assignment = matches!(rest, [b'=', next, ..] if *next != b'=')
        || matches!(rest, [b'+' | b'-' | b'*' | b'&' | b'|' | b'^', b'=', ..]);
    let length = text.iter().position(|it| b";{}\"'#".contains(it))?;
    let statement = &text[..length];
    let reads_another = |at: usize| {
        let rest = statement[at..].strip_prefix(array)?;
        b"+-^".contains(after(after(rest, b"[")?, index)?.first()?).then_some(())
    };
    let count = |mark| statement.iter().filter(|&&it| it == mark).count();
    let is_whole = text[length] == b';' && count(b'(') == count(b')');
    (is_assignment && is_whole && (1..length).find_map(reads_another).is_some()).then_some(length)
}

#[cfg(test)]
mod tests {
    use super::hold_steps;

    #[test]
    fn holds_the_steps_of_a_warp_and_nothing_else() {
        for (before, step) in [
            ("int t = threadIdx.x; if (t < 32) ", "s[t] += s[t + 32]"),
            ("{ ", "s [ threadIdx.x ] = m = max(m, /* ; */\n s[threadIdx.x ^ 1])"),
        ] {
            let held = format!("{before}__tesla_in_step(), {step}, __tesla_in_step(); else f();");
            assert_eq!(
                hold_steps(format!("{before}{step}; else f();").as_bytes()),
                held.as_bytes()
            );
        }
        for same in [
            "int t = threadIdx.x + 1; s[t] += s[t + 1];",
            "int t = threadIdx.x; s[t] += r[t + 1]; s[t] == s[t + 1]; s[t] = s[t] + 1;",
            "int t = threadIdx.x; x = s[t] += s[t + 1]; // ; s[t] += s[t + 1];",
            "int t = threadIdx.x; for (;; s[t] += s[t + 1]) f(); puts(\"; s[t] += s[t + 1];\");",
            "{ s[threadIdx.x] = s[threadIdx.x + \"",
        ] {
            assert_eq!(hold_steps(same.as_bytes()), same.as_bytes(), "{same}");
        }
    }
}
