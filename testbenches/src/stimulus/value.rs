//! The text of a cell, to and from bits.

use num_bigint::{BigInt, BigUint, Sign};
use tesla_export::netlist::leaves;
use tesla_hw::reflect::Shape;
use tesla_support::input::hint;

use super::migrate::Renames;
use super::{Located, Words, assembly};

/// For each leaf of a signal, its bits, unless the cell leaves it out.
pub(super) type Value = Vec<Option<Words>>;

/// Longer numbers fit no signal.
const LONGEST_NUMBER: usize = 4096;

/// Reads the cells of one column.
#[derive(Default)]
pub(super) struct Reader {
    pub renames: Renames,
    /// A number was written as a float, so the column's others are best shown so.
    pub saw_float: bool,
}

impl Reader {
    pub fn read<'a>(&mut self, shape: &Shape, text: &'a str) -> Result<Value, Located<'a>> {
        let text = text.trim();
        let refuse = |message: String| Err((text, message));
        let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        if text.is_empty() || text == "_" {
            return Ok(vec![None; leaves(shape).len()]);
        }
        if let Some(source) = inside('`', '`') {
            return assembly::value(shape, source).or_else(refuse);
        }
        match (shape, inside('{', '}'), inside('[', ']')) {
            (Shape::Struct { .. }, Some(fields), _) => self.structure(shape, fields),
            (Shape::Array { item, len }, _, Some(items)) => {
                let mut items = split(items);
                if let Some(extra) = items.get(*len) {
                    return Err((extra, format!("the list has only {len} items")));
                }
                items.resize(*len, "");
                let values = items.into_iter().map(|text| self.read(item, text));
                Ok(values.collect::<Result<Vec<_>, _>>()?.concat())
            }
            (Shape::Struct { .. } | Shape::Array { .. }, ..) if text == "0" => {
                Ok(scatter(shape, &[]))
            }
            (Shape::Struct { fields, .. }, ..) => {
                let names: Vec<_> = fields.iter().map(|field| field.name).collect();
                refuse(format!("expected `{{field: value}}`, of the fields {}", names.join(", ")))
            }
            (Shape::Array { len, .. }, ..) => {
                refuse(format!("expected a list `[a, b]` of up to {len} items"))
            }
            (Shape::Enum { name, variants, .. }, ..) => {
                let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
                let has = |name: &str| variants.iter().any(|it| plain(it.0) == plain(name));
                let wanted = plain(&self.renames.path(&plain(text), has));
                let code = text.parse().ok();
                let found = variants.iter().find(|it| plain(it.0) == wanted || Some(it.1) == code);
                if let Some(&(_, code)) = found {
                    return Ok(vec![Some(vec![code])]);
                }
                let names: Vec<_> = variants.iter().map(|it| it.0.to_lowercase()).collect();
                let help = match hint(text, &names) {
                    help if help.is_empty() => format!(": choose {}", names.join(", ")),
                    help => help,
                };
                refuse(format!("`{text}` is no `{name}`{help}"))
            }
            _ => self.number(shape.width(), text).map(|words| vec![Some(words)]).or_else(refuse),
        }
    }

    fn structure<'a>(&mut self, shape: &Shape, text: &'a str) -> Result<Value, Located<'a>> {
        let parts = shape.parts();
        let mut given = vec![None; parts.len()];
        for item in split(text).into_iter().filter(|item| !item.is_empty()) {
            let (name, text) =
                item.split_once(':').ok_or((item, "expected `field: value`".into()))?;
            let name = name.trim();
            let find = |name: &str| parts.iter().position(|part| part.0 == name);
            let Some(index) =
                find(&self.renames.path(&name.to_lowercase(), |it| find(it).is_some()))
            else {
                let help = hint(name, parts.iter().map(|part| &part.0));
                return Err((name, format!("there is no field `{name}`{help}")));
            };
            if given[index].replace(text).is_some() {
                return Err((name, format!("the field `{name}` is given twice")));
            }
        }
        let values = parts.iter().zip(given).map(|(part, it)| self.read(&part.2, it.unwrap_or("")));
        Ok(values.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn number(&mut self, width: usize, text: &str) -> Result<Words, String> {
        let plain = text.replace('_', "").to_lowercase();
        let unsigned = plain.strip_prefix(['-', '+']).unwrap_or(&plain);
        let (digits, radix) = match unsigned.split_at_checked(2) {
            Some(("0x", digits)) => (digits, 16),
            Some(("0b", digits)) => (digits, 2),
            _ if plain == "true" => ("1", 10),
            _ if plain == "false" => ("0", 10),
            _ => (unsigned, 10),
        };
        let too_large = || format!("`{text}` does not fit in {width} bit{}", plural(width));
        if digits.len() > LONGEST_NUMBER {
            return Err(too_large());
        }
        if let Some(magnitude) = BigUint::parse_bytes(digits.as_bytes(), radix) {
            let sign = if plain.starts_with('-') { Sign::Minus } else { Sign::Plus };
            let (number, end) =
                (BigInt::from_biguint(sign, magnitude), BigInt::from(1_u8) << width);
            if number >= end || -(&number << 1_u8) > end {
                return Err(too_large());
            }
            let mut words = BigInt::to_u64_digits(&((number + &end) % end)).1;
            words.resize(width.div_ceil(64), 0);
            return Ok(words);
        }
        let bits = match (width, plain.parse::<f32>(), plain.parse::<f64>()) {
            (32, Ok(single), _) => single.to_bits().into(),
            (64, _, Ok(double)) => double.to_bits(),
            (_, Ok(_), _) => return Err(format!("a float needs 32 or 64 bits, not {width}")),
            _ => return Err(format!("`{text}` is no number, such as 12, -1, 0x1f, 0b101 or 1.5")),
        };
        self.saw_float = true;
        Ok(vec![bits])
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// Splits at the commas that no bracket or quote encloses.
fn split(text: &str) -> Vec<&str> {
    let (mut depth, mut quoted) = (0, false);
    let is_separator = |c| {
        quoted ^= c == '`';
        depth += i64::from(matches!(c, '{' | '[')) - i64::from(matches!(c, '}' | ']'));
        c == ',' && depth == 0 && !quoted
    };
    text.split(is_separator).map(str::trim).collect()
}

/// Every leaf of a signal whose bits are `words`.
pub(super) fn scatter(shape: &Shape, words: &[u64]) -> Value {
    let leaf = |leaf: tesla_export::netlist::Leaf| {
        let width = leaf.shape.width();
        let word =
            |at: usize| tesla_hw::reflect::load_bits(words, leaf.offset + at, (width - at).min(64));
        Some((0..width).step_by(64).map(word).collect())
    };
    leaves(shape).into_iter().map(leaf).collect()
}

/// The text that [`Reader::read`] takes back to `value`; empty if that leaves out all.
pub(super) fn show(shape: &Shape, value: &[Option<Words>], as_float: bool) -> String {
    if value.iter().all(Option::is_none) {
        return String::new();
    }
    let mut rest = value;
    let parts = shape.parts().into_iter().map(|(name, _, shape)| {
        let own = rest.split_off(..leaves(&shape).len()).unwrap_or_default();
        (name, show(&shape, own, as_float))
    });
    match shape {
        Shape::Struct { .. } | Shape::Clock(_) => {
            let shown = parts.filter(|part| !part.1.is_empty());
            let fields: Vec<_> = shown.map(|(name, text)| format!("{name}: {text}")).collect();
            format!("{{{}}}", fields.join(", "))
        }
        Shape::Array { .. } => {
            let items = parts.map(|(_, text)| if text.is_empty() { "_".into() } else { text });
            format!("[{}]", items.collect::<Vec<_>>().join(", ").trim_end_matches(", _"))
        }
        _ => match (value[0].as_deref().unwrap_or_default(), shape.width()) {
            (&[bits], 32) if as_float => format!("{:?}", f32::from_bits(bits as u32)),
            (&[bits], 64) if as_float => format!("{:?}", f64::from_bits(bits)),
            (words, _) => show_leaf(shape, words),
        },
    }
}

/// A whole value as a cell would have it.
pub(crate) fn show_words(shape: &Shape, words: &[u64]) -> String {
    show(shape, &scatter(shape, words), false)
}

/// An enum by name, a small number in decimal, and any other in hexadecimal.
fn show_leaf(shape: &Shape, words: &[u64]) -> String {
    let number =
        words.iter().rev().fold(BigUint::ZERO, |high, &word| high << 64_u8 | BigUint::from(word));
    let named = match shape {
        Shape::Enum { variants, .. } => variants.iter().find(|it| words == [it.1]),
        _ => None,
    };
    match named {
        Some((name, _)) => name.to_lowercase(),
        None if number.bits() <= 8 => number.to_string(),
        None => format!("{number:#x}"),
    }
}
