//! Two habits of old programs, at which nvcc only warns and clang stops: `main` without a type, and
//! `#pragma unroll` before what is no loop.

/// The source without them. Every line keeps its number.
pub fn mend(source: &[u8]) -> Vec<u8> {
    let code = without_comments(source);
    let lines: Vec<_> = code.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect();
    let mut mended = vec![];
    for (number, text) in source.split_inclusive(|&byte| byte == b'\n').enumerate() {
        let is_code = |line: &&&[u8]| !line.is_empty();
        let calls = |name| matches!(word(lines[number]), (it, [b'(', ..]) if it == name);
        if calls(b"main") && text.starts_with(b"main") && !lines[number].ends_with(b";") {
            let mut before = lines[..number].iter().rev().filter(is_code);
            let last = before.find(|it| !it.starts_with(b"#"));
            if last.is_none_or(|it| it.ends_with(b";") || it.ends_with(b"}")) {
                mended.extend(b"int ");
            }
        } else if is_unroll(lines[number])
            && lines[number + 1..].iter().find(is_code).is_some_and(|it| is_no_loop(it))
        {
            // The directive becomes one that means nothing, and a comment after it stays whole.
            let at = text.windows(6).position(|it| it == b"unroll").expect("it is on the line");
            mended.extend([&text[..at], b"no_", &text[at..]].concat());
            continue;
        }
        mended.extend(text);
    }
    mended
}

/// The name that `text` starts with, and what follows it after any blanks.
pub fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let length = text.iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
    (&text[..length], text[length..].trim_ascii_start())
}

fn is_unroll(line: &[u8]) -> bool {
    let directive = line.strip_prefix(b"#").map(|it| word(it.trim_ascii_start()));
    matches!(directive, Some((b"pragma", rest)) if word(rest).0 == b"unroll")
}

/// Whether a statement is certainly no loop. A directive or a macro might be one.
fn is_no_loop(line: &[u8]) -> bool {
    match word(line) {
        (b"for" | b"while" | b"do", _) => false,
        (b"if" | b"switch" | b"__syncthreads", _) | (b"", [b'{' | b'}', ..]) => true,
        (b"", _) | (_, [] | [b'(' | b'{', ..]) => false,
        _ => true,
    }
}

/// The source with blanks in place of its comments.
pub fn without_comments(source: &[u8]) -> Vec<u8> {
    let (mut code, mut at) = (source.to_vec(), 0);
    while at < source.len() {
        let rest = &source[at..];
        let through = |end: &[u8]| {
            let found = rest[2..].windows(end.len()).position(|it| it == end);
            found.map_or(rest.len(), |it| it + 2 + end.len())
        };
        let (length, is_code) = match rest {
            [b'/', b'/', ..] => (through(b"\n"), false),
            [b'/', b'*', ..] => (through(b"*/"), false),
            _ => (super::chevrons::skipped(rest).min(rest.len()), true),
        };
        if !is_code {
            code[at..at + length].iter_mut().filter(|it| **it != b'\n').for_each(|it| *it = b' ');
        }
        at += length;
    }
    code
}

#[cfg(test)]
mod tests {
    use super::mend;

    #[test]
    fn mends_old_habits_and_nothing_else() {
        for (old, new) in [
            ("main() {}", "int main() {}"),
            (
                "f() {} // x\r\n#define A\r\nmain (void)",
                "f() {} // x\r\n#define A\r\nint main (void)",
            ),
            ("#pragma unroll 4\n// for\nif (a)", "#pragma no_unroll 4\n// for\nif (a)"),
            (" # pragma unroll\nint i = 0;", " # pragma no_unroll\nint i = 0;"),
        ] {
            assert_eq!(mend(old.as_bytes()), new.as_bytes(), "{old}");
        }
        for same in [
            "a;\nmain();",
            "int /* ; */\nmain() {}",
            "a;\n/*\nmain() */ \"/*\" '",
            "#pragma unroll\n/* a\nb c */ for (;;)",
            "#pragma unroll\nEACH(i) a;",
            "#pragma unroll\n#endif\nwhile (a)",
        ] {
            assert_eq!(mend(same.as_bytes()), same.as_bytes(), "{same}");
        }
    }
}
