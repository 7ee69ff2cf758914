//! Habits of old programs, which nvcc let pass and clang refuses. Only a file in which clang has
//! found an error is mended.

/// The source without them. Every line keeps its number, and every literal its bytes.
pub fn mend(source: &[u8]) -> Vec<u8> {
    let (mut source, code) = (source.to_vec(), code_only(source));
    close_up_chevrons(&mut source, &code);
    let lines: Vec<_> = code.split_inclusive(|byte| b"\r\n".contains(byte)).collect();
    let (mut mended, mut rest) = (Vec::new(), &mut source[..]);
    for (number, line) in lines.iter().enumerate() {
        let text = rest.split_off_mut(..line.len()).expect("both are as long");
        let is_code = |line: &&[u8]| !line.is_empty();
        let before = lines[..number].iter().rev().map(|it| it.trim_ascii()).filter(is_code);
        let mut after = lines[number + 1..].iter().map(|it| it.trim_ascii());
        if is_untyped_main(line.trim_ascii(), before) {
            mended.extend(b"int ");
        } else if is_unroll(line.trim_ascii()) && after.find(is_code).is_some_and(is_no_loop) {
            // The directive becomes one that means nothing.
            text[find(line, b"unroll").expect("it is on the line")] = b'_';
        } else if find(line, b"__global__").is_some() {
            drop_other_qualifiers(text, line);
        }
        mended.extend(&*text);
    }
    mended
}

fn find(text: &[u8], part: &[u8]) -> Option<usize> {
    text.windows(part.len()).position(|it| it == part)
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The name that `text` starts with, and what follows it after any blanks.
fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let length = text.iter().take_while(|it| is_letter(it)).count();
    (&text[..length], text[length..].trim_ascii_start())
}

/// `main()` without a type. The lines before it come nearest first.
fn is_untyped_main<'a>(line: &[u8], mut before: impl Iterator<Item = &'a [u8]>) -> bool {
    matches!(word(line), (b"main", [b'(', ..]))
        && !line.ends_with(b";")
        && before.find(|it| it[0] != b'#').is_none_or(|it| matches!(it, [.., b';' | b'}']))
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

/// `__global__ __device__ void kernel()` is a kernel.
fn drop_other_qualifiers(text: &mut [u8], line: &[u8]) {
    let mut start = 0;
    for words in line.split(|it| !is_letter(it) && !it.is_ascii_whitespace()) {
        for other in [&b"__device__"[..], b"__host__"] {
            if let Some(at) = find(words, b"__global__").and(find(words, other)) {
                text[start + at..][..other.len()].fill(b' ');
            }
        }
        start += words.len() + 1;
    }
}

/// Editors that format C++ write `kernel << <grid, block >> > ()`.
fn close_up_chevrons(source: &mut [u8], code: &[u8]) {
    let (mut at, mut in_launch) = (0, false);
    while at < code.len() {
        let wanted = if in_launch { b'>' } else { b'<' };
        let is_operator = || code[..at].trim_ascii_end().ends_with(b"operator");
        let opens_call = |end: usize| code[end..].trim_ascii_start().starts_with(b"(");
        match triple(&code[at..], wanted).map(|length| at + length) {
            Some(end) if !is_operator() && (!in_launch || opens_call(end)) => {
                source[at..end].copy_from_slice(&code[at..end]);
                source[at..end].sort_by_key(|&byte| byte != wanted);
                (at, in_launch) = (end, !in_launch);
            }
            _ => (at, in_launch) = (at + 1, in_launch && code[at] != b';'),
        }
    }
}

/// The length of three `mark`s at the start of `text`, with the blanks among them.
fn triple(text: &[u8], mark: u8) -> Option<usize> {
    let is_blank = |at: usize, byte: u8| at > 0 && matches!(byte, b' ' | b'\t');
    let mut others = text.iter().enumerate().filter(|&(at, &byte)| !is_blank(at, byte));
    let mut next = || others.next().filter(|&(_, &byte)| byte == mark);
    next()?;
    next()?;
    Some(next()?.0 + 1)
}

/// The source with blanks in place of its comments, and quotes all through its literals.
fn code_only(source: &[u8]) -> Vec<u8> {
    let (mut code, mut at) = (source.to_vec(), 0);
    while at < source.len() {
        let (length, filler) = token(&source[at..]);
        let bytes = code[at..].iter_mut().take(length).filter(|it| !b"\r\n".contains(it));
        bytes.for_each(|byte| *byte = filler.unwrap_or(*byte));
        at += length;
    }
    code
}

/// The length of the token that starts `text`, and what to fill it with if it is not code.
fn token(text: &[u8]) -> (usize, Option<u8>) {
    let through = |from: usize, end: &[u8]| {
        find(&text[from..], end).map_or(text.len(), |it| from + it + end.len())
    };
    // A backslash takes the next character with it, and a line's end is one character.
    let until = |ends: &[u8]| {
        let mut at = 1;
        while text.get(at).is_some_and(|it| !ends.contains(it)) {
            at +=
                1 + usize::from(text[at] == b'\\') + usize::from(text[at..].starts_with(b"\\\r\n"));
        }
        at + 1
    };
    let name = word(text).0;
    match (name, &text[name.len()..]) {
        (b"", [b'/', b'/', ..]) => (until(b"\r\n"), Some(b' ')),
        (b"", [b'/', b'*', ..]) => (through(2, b"*/"), Some(b' ')),
        (b"", &[quote @ (b'"' | b'\''), ..]) => (until(&[quote, b'\r', b'\n']), Some(b'"')),
        (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", [b'"', rest @ ..]) => {
            let delimiter = rest.split(|&it| it == b'(').next().unwrap_or_default();
            (through(name.len(), &[b")", delimiter, b"\""].concat()), Some(b'"'))
        }
        // Apostrophes may divide a number's digits.
        ([b'0'..=b'9', ..], _) => {
            (text.iter().take_while(|it| is_letter(it) || **it == b'\'').count(), None)
        }
        _ => (name.len().max(1), None),
    }
}

#[cfg(test)]
mod tests {
    use super::mend;

    #[test]
    fn mends_old_habits() {
        for (old, new) in [
            ("main() {}", "int main() {}"),
            (
                "f() {} // x\r\n#define A\r\nmain (void)",
                "f() {} // x\r\n#define A\r\nint main (void)",
            ),
            ("int n = 1'000; // x\rmain()", "int n = 1'000; // x\rint main()"),
            ("#pragma unroll 4\n// for\nif (a)", "#pragma _nroll 4\n// for\nif (a)"),
            (" # pragma unroll\nint i = 0;", " # pragma _nroll\nint i = 0;"),
            ("k<A<B> > << <f<int>(n), b >> > (x);", "k<A<B> > <<< f<int>(n), b >>>  (x);"),
            (
                "f(); __device__ static __global__ void k()",
                "f();            static __global__ void k()",
            ),
        ] {
            assert_eq!(String::from_utf8(mend(old.as_bytes())).unwrap(), new);
        }
    }

    #[test]
    fn leaves_the_rest() {
        for same in [
            "a;\nmain();",
            "int /* ; */\nmain() {}",
            "a;\n/*\nmain() */ \"/*\" '",
            "a; // \\\r\nmain() {}",
            "s = R\"x(\")\";\nmain() {\nk<< <1, 1>> >();\n#pragma unroll\nif )x\";",
            "#pragma unroll\n/* a\nb c */ for (;;)",
            "#pragma unroll\nEACH(i) a;",
            "#pragma unroll\n#endif\nwhile (a)",
            "k<<<1, 1>>>(); vector<vector<vector<int> > >(3);",
            "friend ostream &operator<< <T>(ostream &, A<A<A<T> > > (x));",
            "puts(\"\\\" << <1 >> > () __global__ __device__\"); R\"",
            "__device__ int f(); __global__ void k();",
        ] {
            assert_eq!(mend(same.as_bytes()), same.as_bytes(), "{same}");
        }
    }
}
