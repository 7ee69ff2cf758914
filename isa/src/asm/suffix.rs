//! The modifiers that follow a mnemonic, as in `isetp.lt.s`.

use tesla_support::input::hint;

use super::token::{Result, Token};
use crate::{
    Atomic, Caching, Combine, Compare, Geometry, Instruction, Modifier, Modifiers, Op, Rounding,
    Segment, Shuffle, Space, Width,
};

impl Modifier {
    /// The suffixes that choose its values, by code. None for one that is written on an operand.
    pub fn suffixes(self) -> Vec<&'static str> {
        match self {
            Self::Signed => vec!["u", "s"],
            Self::SignedA => vec!["ua", "sa"],
            Self::SignedB => vec!["ub", "sb"],
            Self::Transpose => vec!["", "trans"],
            Self::AnyHit => vec!["", "any"],
            Self::Saturate => vec!["", "sat"],
            Self::High => vec!["lo", "hi"],
            Self::Rounding => Rounding::ALL.iter().map(|it| it.name()).collect(),
            Self::Denormals => vec!["", "denorm"],
            Self::Generic => vec!["", "generic"],
            Self::Caching => Caching::ALL.iter().map(|it| it.name()).collect(),
            Self::Compare => Compare::ALL.iter().map(|it| it.name()).collect(),
            Self::Combine => Combine::ALL.iter().map(|it| it.name()).collect(),
            Self::Space => Space::ALL.iter().map(|it| it.name()).collect(),
            Self::Width => Width::ALL.iter().map(|it| it.name()).collect(),
            Self::Atomic => Atomic::ALL.iter().map(|it| it.name()).collect(),
            Self::Geometry => Geometry::ALL.iter().map(|it| it.name()).collect(),
            Self::Shuffle => Shuffle::ALL.iter().map(|it| it.name()).collect(),
            Self::Segment => Segment::ALL.iter().map(|it| it.name()).collect(),
            _ => vec![],
        }
    }

    fn set(self, modifiers: &mut Modifiers, code: usize) {
        match self {
            Self::Signed => modifiers.signed = code == 1,
            Self::SignedA => modifiers.signed_a = code == 1,
            Self::SignedB => modifiers.signed_b = code == 1,
            Self::Transpose => modifiers.transpose = code == 1,
            Self::AnyHit => modifiers.any_hit = code == 1,
            Self::Saturate => modifiers.saturate = code == 1,
            Self::High => modifiers.high = code == 1,
            Self::Denormals => modifiers.denormals = code == 1,
            Self::Generic => modifiers.generic = code == 1,
            Self::Caching => modifiers.caching = Caching::ALL[code],
            Self::Rounding => modifiers.rounding = Rounding::ALL[code],
            Self::Compare => modifiers.compare = Compare::ALL[code],
            Self::Combine => modifiers.combine = Combine::ALL[code],
            Self::Space => modifiers.space = Space::ALL[code],
            Self::Width => modifiers.width = Width::ALL[code],
            Self::Atomic => modifiers.atomic = Atomic::ALL[code],
            Self::Geometry => modifiers.geometry = Geometry::ALL[code],
            Self::Shuffle => modifiers.shuffle = Shuffle::ALL[code],
            Self::Segment => modifiers.segment = Segment::ALL[code],
            _ => {}
        }
    }

    /// The suffix that chooses its value in `modifiers`.
    fn suffix(self, modifiers: Modifiers) -> Option<&'static str> {
        let chooses = |code| {
            let mut changed = modifiers;
            self.set(&mut changed, code);
            changed == modifiers
        };
        self.suffixes().into_iter().enumerate().find(|&(code, _)| chooses(code)).map(|it| it.1)
    }
}

/// The mnemonic with its suffixes. Defaults are left out, except where a reader would wonder.
pub(super) fn mnemonic(instruction: &Instruction) -> String {
    let (row, modifiers) = (instruction.op.row(), instruction.modifiers);
    let sized = row.modifiers.contains(&Modifier::Width);
    let mut text = row.mnemonic.to_owned();
    let mut signed = false;
    for &modifier in row.modifiers {
        let Some(suffix) = modifier.suffix(modifiers) else { continue };
        let shown = match modifier {
            Modifier::Space => !modifiers.generic || modifiers.space != Space::Global,
            Modifier::Compare | Modifier::Atomic | Modifier::Geometry => true,
            Modifier::SignedA | Modifier::SignedB | Modifier::Shuffle => true,
            Modifier::Signed if !sized || modifiers.width.bytes() < 4 => true,
            Modifier::Width if signed => true,
            _ => Some(suffix) != modifier.suffix(Modifiers::default()),
        };
        if shown {
            text += if signed && modifier == Modifier::Width { "" } else { "." };
            text += suffix;
            signed = modifier == Modifier::Signed;
        }
    }
    text
}

/// The operation and modifiers that a word such as `ld.shared.s16` names.
pub(super) fn parse(token: Token) -> Result<Instruction> {
    let text = token.text.to_ascii_lowercase();
    let mut parts = text.split('.');
    let name = parts.next().unwrap_or_default();
    let Some(&op) = Op::ALL.iter().find(|op| op.row().mnemonic == name) else {
        let hint = hint(name, Op::ALL.iter().map(|op| op.row().mnemonic));
        return token.fail(format!("unknown instruction `{}`{hint}", &token.text[..name.len()]));
    };
    let allowed = op.row().modifiers;
    let (mut instruction, mut seen) = (Instruction::new(op), vec![]);
    let mut place = Token { at: token.at + name.len(), ..token };
    for part in parts {
        // As in PTX, `s16` gives both the signedness and the width.
        let (sign, width) = part.split_at(usize::from(part.starts_with(['s', 'u'])));
        let pieces = match Width::ALL.iter().any(|it| it.name() == width) {
            true if sign.is_empty() => vec![width],
            true if width == "32" && !allowed.contains(&Modifier::Width) => vec![sign],
            true => vec![sign, width],
            false => vec![part],
        };
        for piece in pieces {
            let code =
                |it: Modifier| it.suffixes().iter().position(|&s| s == piece && !s.is_empty());
            let Some((modifier, code)) = allowed.iter().find_map(|&it| Some((it, code(it)?)))
            else {
                return place
                    .fail(format!("`{name}` has no modifier `.{part}`; {}", takes(allowed)));
            };
            if seen.contains(&modifier) {
                return place.fail(format!("`.{part}` repeats or contradicts an earlier modifier"));
            }
            seen.push(modifier);
            modifier.set(&mut instruction.modifiers, code);
        }
        place.at += part.len() + 1;
    }
    if allowed.contains(&Modifier::Compare) && !seen.contains(&Modifier::Compare) {
        return token.fail(format!("`{name}` needs a comparison; {}", takes(&[Modifier::Compare])));
    }
    Ok(instruction)
}

fn takes(modifiers: &[Modifier]) -> String {
    let suffixes = modifiers.iter().flat_map(|it| it.suffixes()).filter(|it| !it.is_empty());
    let list: String = suffixes.map(|suffix| format!(" .{suffix}")).collect();
    format!("it takes{}", if list.is_empty() { " none" } else { &list })
}
