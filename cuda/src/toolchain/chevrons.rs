//! Editors that format C++ write `kernel << <grid, block >> > ()`. nvcc takes that; clang does not.

/// The source with such chevrons closed up, if it has any. Every byte keeps its line.
pub fn close_up(source: &[u8]) -> Option<Vec<u8>> {
    let mut text = source.to_vec();
    let (mut at, mut in_launch) = (0, false);
    while at < text.len() {
        let wanted = if in_launch { b'>' } else { b'<' };
        let is_operator = || text[..at].trim_ascii_end().ends_with(b"operator");
        match triple(&text[at..], wanted) {
            Some(length) if !is_operator() && (!in_launch || opens_call(&text[at + length..])) => {
                text[at..at + length].sort_by_key(|&byte| byte != wanted);
                (at, in_launch) = (at + length, !in_launch);
            }
            _ => {
                in_launch &= text[at] != b';';
                at += skipped(&text[at..]);
            }
        }
    }
    (text != source).then_some(text)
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

fn opens_call(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"(")
}

/// The length of the string or character at the start of `text`, which ends with its line at the
/// latest; else 1.
pub fn skipped(text: &[u8]) -> usize {
    let quote @ (b'"' | b'\'') = text[0] else { return 1 };
    let mut at = 1;
    while text.get(at).is_some_and(|&byte| byte != quote && byte != b'\n') {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

#[cfg(test)]
mod tests {
    use super::close_up;

    #[test]
    fn closes_up_launches_and_nothing_else() {
        let closed = close_up(b"k<A<B> > << <f<int>(n), b >> > (x);").unwrap();
        assert_eq!(closed, b"k<A<B> > <<< f<int>(n), b >>>  (x);");
        for same in [
            "k<<<1, 1>>>(); vector<vector<vector<int> > >(3);",
            "friend ostream &operator<< <T>(ostream &, A<A<A<T> > > (x));",
            "puts(\"<< <1 >> > ()\");",
        ] {
            assert_eq!(close_up(same.as_bytes()), None, "{same}");
        }
    }
}
