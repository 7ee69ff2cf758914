//! From the text of an expression to its tree.

use tesla_compiler::symbols::Type;

use super::{Error, Result, Value, fail};

/// The longest text, in tokens. That bounds the depth of the tree too.
const MAX_TOKENS: usize = 256;
const MAX_NESTING: usize = 32;
/// The binary operators, from those that bind least. gdb puts `@` below the arithmetic ones.
const LEVELS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];
const OTHER_MARKS: [&str; 13] =
    ["->", "++", "--", ".", "(", ")", "[", "]", "!", "~", "?", ":", "="];
const QUALIFIERS: [&str; 6] = ["const", "volatile", "struct", "class", "union", "enum"];

#[derive(Clone, Debug)]
pub enum Node {
    Literal(Value),
    Name(String),
    Unary(&'static str, Box<Node>),
    Binary(&'static str, Box<[Node; 2]>),
    Choice(Box<[Node; 3]>),
    Member(Box<Node>, String),
    Cast(TypeName, Box<Node>),
    SizeOf(TypeName),
}

/// A type as it is written: its words, and how many stars follow.
#[derive(Clone, Debug)]
pub struct TypeName(pub Vec<String>, pub usize);

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Literal(&'a str),
    Mark(&'static str),
}

pub fn parse(text: &str) -> Result<Node> {
    let tokens = tokens(text)?;
    let mut parser = Parser { rest: &tokens, depth: 0 };
    let node = parser.choice()?;
    match parser.rest {
        [] => Ok(node),
        [Token::Mark("=" | "++" | "--"), ..] => {
            fail("an expression cannot change a variable; `==` compares")
        }
        [Token::Mark("("), ..] => fail("an expression cannot call a function"),
        _ => Err(parser.expected("an operator")),
    }
}

fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    let in_name = |it: char| it.is_alphanumeric() || "_$".contains(it);
    while let Some(first) = rest.chars().next() {
        let run = |from: usize, also: &str| {
            let length = rest[from..].find(|it| !in_name(it) && !also.contains(it));
            length.map_or(rest.len(), |it| from + it)
        };
        let token =
            if rest.strip_prefix('.').unwrap_or(rest).starts_with(|it: char| it.is_ascii_digit()) {
                let end = run(0, ".");
                let has_exponent =
                    rest[..end].ends_with(['e', 'E']) && !rest[..end].contains(['x', 'X']);
                let is_signed = has_exponent && rest[end..].starts_with(['+', '-']);
                Token::Literal(&rest[..if is_signed { run(end + 1, "") } else { end }])
            } else if first == '\'' {
                let close = rest.char_indices().skip(2).find(|it| it.1 == '\'');
                Token::Literal(close.map_or(rest, |it| &rest[..=it.0]))
            } else if in_name(first) || rest.starts_with("::") {
                let mut end = run(0, "");
                while rest[end..].starts_with("::") {
                    end = run(end + 2, "");
                }
                Token::Name(&rest[..end])
            } else {
                let marks = LEVELS.into_iter().flatten().chain(&OTHER_MARKS);
                match marks.filter(|&it| rest.starts_with(it)).max_by_key(|it| it.len()) {
                    Some(mark) => Token::Mark(mark),
                    None => {
                        return fail(format!(
                            "`{}` has no meaning in an expression",
                            first.escape_debug()
                        ));
                    }
                }
            };
        rest = rest[token.text().len()..].trim_start();
        tokens.push(token);
        if tokens.len() > MAX_TOKENS {
            return fail(format!("an expression may have {MAX_TOKENS} names, numbers and signs"));
        }
    }
    Ok(tokens)
}

impl Token<'_> {
    fn text(&self) -> &str {
        let (Self::Name(text) | Self::Literal(text) | Self::Mark(text)) = self;
        text
    }
}

fn literal(text: &str) -> Option<Value> {
    if let Some(quoted) = text.strip_prefix('\'') {
        let byte = match quoted.as_bytes() {
            br"\n'" => b'\n',
            br"\t'" => b'\t',
            br"\0'" => 0,
            br"\\'" => b'\\',
            &[byte, b'\''] if byte != b'\\' => byte,
            _ => return None,
        };
        return Some(Value::of_bits(Type::Integer { bytes: 1, signed: true }, byte.into()));
    }
    let text = text.to_ascii_lowercase();
    if !text.starts_with("0x") && text.contains(['.', 'e']) {
        return Some(match text.strip_suffix('f') {
            Some(digits) => {
                Value::of_bits(Type::Float(4), digits.parse::<f32>().ok()?.to_bits().into())
            }
            None => Value::of_bits(Type::Float(8), text.parse::<f64>().ok()?.to_bits()),
        });
    }
    let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    // The first type that holds it, of those that C allows.
    let fits = |&(bytes, signed): &(u32, bool)| {
        let is_allowed = match signed {
            true => !suffix.contains('u'),
            false => suffix.contains('u') || radix != 10 || bytes == 8,
        };
        let bits = 8 * bytes - u32::from(signed);
        is_allowed && (bytes == 8 || !suffix.contains('l')) && u128::from(value) >> bits == 0
    };
    let (bytes, signed) = [(4, true), (4, false), (8, true), (8, false)].into_iter().find(fits)?;
    Some(Value::of_bits(Type::Integer { bytes, signed }, value))
}

struct Parser<'a> {
    rest: &'a [Token<'a>],
    depth: usize,
}

impl Parser<'_> {
    fn expected(&self, what: &str) -> Error {
        Error(match self.rest.first() {
            Some(token) => format!("expected {what}, found `{:.40}`", token.text()),
            None => format!("expected {what}, but the expression ends"),
        })
    }

    fn eat(&mut self, marks: &[&str]) -> Option<&'static str> {
        let [Token::Mark(mark), rest @ ..] = self.rest else { return None };
        marks.contains(mark).then(|| self.rest = rest).map(|()| *mark)
    }

    fn expect(&mut self, mark: &str) -> Result<()> {
        self.eat(&[mark]).map(drop).ok_or_else(|| self.expected(&format!("`{mark}`")))
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Result<Node>) -> Result<Node> {
        if self.depth == MAX_NESTING {
            return fail(format!("brackets and operators may nest {MAX_NESTING} deep"));
        }
        self.depth += 1;
        inner(self).inspect(|_| self.depth -= 1)
    }

    fn choice(&mut self) -> Result<Node> {
        let condition = self.binary(0)?;
        if self.eat(&["?"]).is_none() {
            return Ok(condition);
        }
        let then = self.nested(Self::choice)?;
        self.expect(":")?;
        Ok(Node::Choice([condition, then, self.nested(Self::choice)?].into()))
    }

    /// Operands with operators between them that bind at least as tightly as `lowest`.
    fn binary(&mut self, lowest: usize) -> Result<Node> {
        let mut left = self.unary()?;
        while let Some((level, mark)) =
            (lowest..LEVELS.len()).find_map(|it| Some((it, self.eat(LEVELS[it])?)))
        {
            left = Node::Binary(mark, [left, self.binary(level + 1)?].into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Node> {
        if let Some(mark) = self.eat(&["-", "+", "!", "~", "*", "&"]) {
            return Ok(Node::Unary(mark, self.nested(Self::unary)?.into()));
        }
        if let [Token::Name("sizeof"), rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(match self.type_name() {
                Some(ty) => Node::SizeOf(ty),
                None => Node::Unary("sizeof", self.nested(Self::unary)?.into()),
            });
        }
        if let Some(ty) = self.type_name() {
            return Ok(Node::Cast(ty, self.nested(Self::unary)?.into()));
        }
        let mut node = self.primary()?;
        while let Some(mark) = self.eat(&["[", ".", "->"]) {
            node = match (mark, self.rest) {
                ("[", _) => {
                    let index = self.nested(Self::choice)?;
                    self.expect("]")?;
                    Node::Binary("[", [node, index].into())
                }
                (_, [Token::Name(name), rest @ ..]) => {
                    self.rest = rest;
                    Node::Member(node.into(), (*name).to_owned())
                }
                _ => return Err(self.expected("the name of a member")),
            };
        }
        Ok(node)
    }

    /// A type in brackets. A lone name is one only if it is built in, or if an operand follows.
    fn type_name(&mut self) -> Option<TypeName> {
        let inside = self.rest.strip_prefix(&[Token::Mark("(")])?;
        let (inside, after) =
            inside.split_at(inside.iter().position(|&it| it == Token::Mark(")"))?);
        let (mut words, mut stars) = (Vec::new(), 0);
        for token in inside {
            match *token {
                Token::Name(word) if QUALIFIERS.contains(&word) => {}
                Token::Name(word) if stars == 0 => words.push(word),
                Token::Mark("*") => stars += 1,
                _ => return None,
            }
        }
        let has_operand =
            matches!(after.get(1), Some(Token::Name(_) | Token::Literal(_) | Token::Mark("(")));
        let is_type = inside.len() > 1 || has_operand || Type::built_in(&words).is_some();
        (is_type && !words.is_empty()).then(|| {
            self.rest = &after[1..];
            TypeName(words.into_iter().map(str::to_owned).collect(), stars)
        })
    }

    fn primary(&mut self) -> Result<Node> {
        let node = match self.rest.first() {
            Some(Token::Name("true")) => Node::Literal(Value::of_bool(true)),
            Some(Token::Name("false")) => Node::Literal(Value::of_bool(false)),
            Some(Token::Name("nullptr" | "NULL")) => {
                Node::Literal(Value::of_bits(Type::Void.pointer(), 0))
            }
            Some(Token::Name(name)) => Node::Name((*name).to_owned()),
            Some(Token::Literal(text)) => match literal(text) {
                Some(value) => Node::Literal(value),
                None => return fail(format!("`{text:.40}` is no valid number or character")),
            },
            _ => {
                self.eat(&["("]).ok_or_else(|| self.expected("a name or a number"))?;
                let inner = self.nested(Self::choice)?;
                return self.expect(")").map(|()| inner);
            }
        };
        self.rest = &self.rest[1..];
        Ok(node)
    }
}
