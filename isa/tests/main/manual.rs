//! The manual's tables come from the code's. `TESLA_BLESS=1 cargo test -p tesla-isa` rewrites them.

use std::fs;

use tesla_isa::{
    Atomic, Caching, Compare, Config, Geometry, Modifier, Op, Rounding, Segment, Shuffle, Space,
    Special, Unit, Width, field,
};

fn table(heading: &str, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let rule = "|---".repeat(heading.split('|').count());
    format!("| {heading} |\n{rule}|\n") + &rows.into_iter().map(line).collect::<String>()
}

/// Checks the text between `<!-- NAME -->` and `<!-- end -->`.
fn check(page: &str, sections: &[(&str, String)]) {
    let path = format!("{}/../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let stored = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let mut current = stored.clone();
    for (name, text) in sections {
        let marker = format!("<!-- {name} -->\n");
        let start = current.find(&marker).expect(&marker) + marker.len();
        let length = current[start..].find("<!-- end -->").expect(name);
        current.replace_range(start..start + length, text);
    }
    if std::env::var_os("TESLA_BLESS").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert!(
            current == stored,
            "docs/{page} is stale: run `TESLA_BLESS=1 cargo test -p tesla-isa`"
        );
    }
}

fn modifier(modifier: Modifier) -> String {
    use Modifier as M;
    let suffixes = modifier.suffixes().into_iter().filter(|suffix| !suffix.is_empty());
    let text = match modifier {
        M::NegateA => "-a",
        M::NegateB => "-b",
        M::NegateC => "-c",
        M::InvertA => "~a",
        M::InvertB => "~b",
        M::HalfA => "a.hi",
        M::HalfB => "b.hi",
        M::AbsoluteA => "|a|",
        M::AbsoluteB => "|b|",
        M::PairD => return "pair `d`".into(),
        M::PairSources => return "pair sources".into(),
        M::Rounding
        | M::Compare
        | M::Space
        | M::Caching
        | M::Width
        | M::Atomic
        | M::Geometry
        | M::Shuffle
        | M::Segment => {
            return format!("*{modifier:?}*").to_lowercase();
        }
        _ => &format!(".{}", suffixes.collect::<Vec<_>>().join("/")),
    };
    format!("`{text}`")
}

#[test]
fn the_instruction_set_page_is_current() {
    let instruction = |&op: &Op| {
        let row = op.row();
        let operands: Vec<_> = row.slots.iter().map(|slot| slot.syntax()).collect();
        let modifiers: Vec<_> = row.modifiers.iter().copied().map(modifier).collect();
        vec![
            format!("`{}`", format!("{} {}", row.mnemonic, operands.join(", ")).trim()),
            modifiers.join(" "),
            match row.unit {
                Unit::Control => "branch".into(),
                Unit::SpOrSfu => "SP or SFU".into(),
                Unit::Multiply => "SP, at half rate".into(),
                Unit::Tensor => "tensor".into(),
                Unit::Ray => "RT".into(),
                unit => format!("{unit:?}").to_uppercase(),
            },
            (op as u8).to_string(),
            row.meaning.replace('*', "\\*"),
        ]
    };
    macro_rules! suffixes {
        ($($type:ident),*) => {
            [$($type::ALL.iter().map(|it| vec![
                format!("*{}*", stringify!($type).to_lowercase()),
                format!("`.{}`", it.name()),
                it.meaning().into(),
            ]).collect::<Vec<_>>()),*].concat()
        };
    }
    let special = |it: &Special| {
        vec![format!("`{}`", it.name()), (*it as u8).to_string(), it.meaning().into()]
    };
    let field = |it: &field::Field| {
        let high =
            if it.width > 1 { format!("{}:", it.offset + it.width - 1) } else { String::new() };
        vec![format!("`{}`", it.name), format!("{high}{}", it.offset), it.doc.into()]
    };
    let instructions = Op::ALL.iter().map(instruction);
    check(
        "isa.md",
        &[
            ("instructions", table("Form | Modifiers | Unit | Opcode | Meaning", instructions)),
            (
                "suffixes",
                table(
                    "Kind | Suffix | Meaning",
                    suffixes!(
                        Rounding, Compare, Space, Caching, Width, Atomic, Geometry, Shuffle,
                        Segment
                    ),
                ),
            ),
            ("specials", table("Name | Code | Meaning", Special::ALL.iter().map(special))),
            ("fields", table("Field | Bits | Holds", field::ALL.iter().map(field))),
        ],
    );
}

#[test]
fn the_configuration_page_is_current() {
    let presets: Vec<_> =
        Config::PRESETS.iter().map(|name| serde_json::json!(Config::preset(name))).collect();
    let rows = Config::FIELDS.iter().map(|field| {
        let values = presets.iter().map(|preset| preset[field.key].to_string().replace('"', ""));
        let about = [format!("`{}`", field.key), field.doc.into(), field.range.to_string()];
        about.into_iter().chain(values).collect()
    });
    let heading = format!("Key | Meaning | Allowed | `{}`", Config::PRESETS.join("` | `"));
    check("configuration.md", &[("fields", table(&heading, rows))]);
}

#[test]
fn the_graphics_commands_page_is_current() {
    use tesla_isa::graphics::CommandKind;
    use tesla_isa::host::{GraphicsCounter, HostRegister};
    let (mut registers, mut choices) = (vec![], vec![]);
    macro_rules! group {
        ($(#[doc = $doc:literal])* $group:ident at $first:literal {
            $($offset:literal $name:ident: $type:ident $(<$bits:literal>)? $meaning:literal,)*
        }) => {
            let title = format!("**{}**", stringify!($group));
            registers.push(vec![String::new(), title, String::new(), concat!($($doc),*).trim().into()]);
            $(let kind = match stringify!($type) {
                "Real" => "float".into(),
                "bool" => "1 bit".into(),
                "Bits" => concat!($($bits,)? " bits").into(),
                choice => format!("*{choice}*"),
            };
            let index = format!("`{:#05x}`", $first + $offset);
            registers.push(vec![index, format!("`{}`", stringify!($name)), kind, $meaning.into()]);)*
        };
    }
    macro_rules! choice {
        ($(#[$doc:meta])* $type:ident $variants:tt) => {
            choices.extend(tesla_isa::graphics::$type::ALL.iter().map(|&it| {
                let (kind, code) = (format!("*{}*", stringify!($type)), (it as u8).to_string());
                vec![kind, code, format!("`{}`", it.name()), it.meaning().into()]
            }));
        };
    }
    tesla_isa::state_table!(group);
    tesla_isa::graphics_choices!(choice);
    let command = |&it: &CommandKind| {
        vec![(it as u8).to_string(), format!("`{}`", it.name()), it.meaning().into()]
    };
    let counter = |&it: &GraphicsCounter| {
        let address = format!("`{:#05x}`", HostRegister::Graphics(it).address());
        vec![address, format!("`{}`", it.name()), it.meaning().into()]
    };
    check(
        "graphics-commands.md",
        &[
            ("commands", table("Kind | Name | Does", CommandKind::ALL.iter().map(command))),
            ("registers", table("Index | Name | Holds | Meaning", registers)),
            ("choices", table("Choice | Code | Name | Meaning", choices)),
            (
                "counters",
                table("Register | Key | Counts", GraphicsCounter::ALL.iter().map(counter)),
            ),
        ],
    );
}
