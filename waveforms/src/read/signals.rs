//! A file's signals, from its declarations.

use std::collections::HashMap;

use super::value::printable;
use super::{MAX_DEPTH, MAX_WIDTH, too_wide};
use crate::SignalType;

/// What a variable's values look like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// With none it is an event.
    Bits(usize),
    Real,
    Text,
}

#[derive(Clone, Debug)]
pub struct Signal {
    /// The dotted path, from the outermost scope.
    pub name: String,
    /// Each state's name and code, if it is an enum.
    pub states: Vec<(String, u64)>,
    pub(super) form: Form,
    /// Its track and that track's width; for a vector that is declared in parts, each part's, the
    /// highest first.
    pub(super) parts: Vec<(usize, usize)>,
}

impl Signal {
    /// The number of bits; zero for what is not bits.
    pub fn width(&self) -> usize {
        if let Form::Bits(width) = self.form { width } else { 0 }
    }

    pub fn kind(&self) -> &'static str {
        match self.form {
            Form::Real => "real",
            Form::Text => "text",
            Form::Bits(0) => "event",
            _ if self.states.is_empty() => "bits",
            _ => "enum",
        }
    }

    pub fn signal_type(&self) -> SignalType {
        match self.form {
            Form::Real => SignalType::real(),
            Form::Text | Form::Bits(0) => SignalType::text(),
            Form::Bits(width) => SignalType::states(width, self.states.iter().cloned()),
        }
    }
}

/// Follows the declarations of either format.
#[derive(Default)]
pub(super) struct Declarations {
    pub signals: Vec<Signal>,
    /// Each open scope's path, and whether it is an array.
    scopes: Vec<(String, bool)>,
    tables: HashMap<u64, Vec<(String, u64)>>,
    /// The states of the next variable.
    states: Vec<(String, u64)>,
    /// The last variable's name without its range, and its lowest and highest bits.
    last_range: Option<(String, i64, i64)>,
}

impl Declarations {
    pub fn enter(&mut self, name: &str, is_array: bool) -> Result<(), String> {
        if self.scopes.len() == MAX_DEPTH {
            return Err(format!("scopes are nested more than {MAX_DEPTH} deep"));
        }
        self.scopes.push((self.path(name), is_array));
        self.last_range = None;
        Ok(())
    }

    pub fn leave(&mut self) -> Result<(), String> {
        self.last_range = None;
        self.scopes.pop().map(drop).ok_or("no scope is open".into())
    }

    /// Notes an enum's states, each a name and its binary code.
    pub fn table<'a>(&mut self, handle: u64, states: impl Iterator<Item = (&'a str, &'a str)>) {
        let state = |(name, code)| Some((printable(name), u64::from_str_radix(code, 2).ok()?));
        self.tables.insert(handle, states.filter_map(state).collect());
    }

    /// The next variable has this table's states.
    pub fn use_table(&mut self, handle: u64) {
        self.states = self.tables.get(&handle).cloned().unwrap_or_default();
    }

    /// Adds a variable, whose name may end in indices and a range. Neighbouring parts of a vector,
    /// which some simulators declare bit by bit, become one signal.
    pub fn variable(&mut self, name: &str, form: Form, track: usize) -> Result<(), String> {
        let width = if let Form::Bits(width) = form { width } else { 0 };
        let (whole, states) = (self.path(name), std::mem::take(&mut self.states));
        // An index that does not fit the width is an array's.
        let is_item = self.scopes.last().is_some_and(|scope| scope.1) && width == 1;
        let fits = |&(_, low, high): &(String, i64, i64)| match form {
            Form::Bits(_) => !is_item && high.abs_diff(low).checked_add(1) == Some(width as u64),
            Form::Real | Form::Text => low < high,
        };
        let range = range(&whole).filter(fits);
        let before = std::mem::replace(&mut self.last_range, range.clone().filter(|_| width > 0));
        if let (Some((base, low, high)), Some((earlier, lowest, highest)), Some(signal)) =
            (&mut self.last_range, before, self.signals.last_mut())
            && *base == earlier
            && (low.checked_sub(1) == Some(highest) || high.checked_add(1) == Some(lowest))
        {
            let place = if *low > highest { 0 } else { signal.parts.len() };
            signal.parts.insert(place, (track, width));
            (signal.name, signal.form) = (earlier, Form::Bits(signal.width() + width));
            (*low, *high) = (lowest.min(*low), highest.max(*high));
            return if signal.width() > MAX_WIDTH { Err(too_wide()) } else { Ok(()) };
        }
        let name = match range {
            Some((base, low, high)) if low == high => format!("{base}[{low}]"),
            Some((base, ..)) => base,
            None => whole,
        };
        self.signals.push(Signal { name, states, form, parts: vec![(track, width)] });
        Ok(())
    }

    /// The whole name of something in the open scope.
    fn path(&self, name: &str) -> String {
        let name = printable(name).replace(" [", "[");
        let Some((scope, is_array)) = self.scopes.last() else { return name };
        // Verilator names an array's items after the array again.
        let array = scope.rsplit('.').next().filter(|_| *is_array);
        let index = array.and_then(|it| name.strip_prefix(it)).filter(|it| it.starts_with('['));
        let name = index.unwrap_or(&name);
        format!("{scope}{}{name}", if name.starts_with('[') { "" } else { "." })
    }
}

/// Splits `data[7:4]` or `data[3]` into the name and its lowest and highest bits.
fn range(name: &str) -> Option<(String, i64, i64)> {
    let (base, range) = name.strip_suffix(']')?.rsplit_once('[')?;
    let (left, right) = range.split_once(':').unwrap_or((range, range));
    let (left, right): (i64, i64) = (left.trim().parse().ok()?, right.trim().parse().ok()?);
    Some((base.to_owned(), left.min(right), left.max(right)))
}
