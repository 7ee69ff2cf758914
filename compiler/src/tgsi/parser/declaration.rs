//! Properties, declarations and immediates.

use std::ops::Range;

use super::cursor::{Cursor, Parsed, unknown};
use super::{FILES, Parser};
use crate::tgsi::shader::{File, Interpolation, Port, Semantic, Stage};
use crate::tgsi::{MAX_CONSTANTS, SAMPLERS};

const MAX_PORTS: u32 = 80;
const MAX_TEMPORARIES: u32 = 4096;
const MAX_ADDRESSES: u32 = 4;

const SEMANTICS: [(&str, Semantic); 12] = [
    ("POSITION", Semantic::Position),
    ("COLOR", Semantic::Colour),
    ("BCOLOR", Semantic::BackColour),
    ("FOG", Semantic::Fog),
    ("PSIZE", Semantic::PointSize),
    ("GENERIC", Semantic::Generic),
    ("FACE", Semantic::Face),
    ("EDGEFLAG", Semantic::EdgeFlag),
    ("CLIPDIST", Semantic::ClipDistance),
    ("CLIPVERTEX", Semantic::ClipVertex),
    ("TEXCOORD", Semantic::TextureCoordinate),
    ("PCOORD", Semantic::PointCoordinate),
];

const INTERPOLATIONS: [(&str, Interpolation); 4] = [
    ("CONSTANT", Interpolation::Flat),
    ("LINEAR", Interpolation::Linear),
    ("PERSPECTIVE", Interpolation::Perspective),
    ("COLOR", Interpolation::Colour),
];

/// What a declaration may say that changes nothing. With one sample, a pixel's centroid is its centre.
const IDLE: [&str; 3] = ["LOCAL", "INVARIANT", "CENTROID"];

impl Parser {
    /// Mesa turns the window's origin over with a constant, and the other properties are hints.
    pub(super) fn property(&mut self, line: &mut Cursor) -> Parsed {
        if line.word("a property")? == "FS_COORD_PIXEL_CENTER" {
            let centres = [("HALF_INTEGER", false), ("INTEGER", true)];
            self.shader.integer_centres = line.choice("pixel centre", &centres)?;
        } else {
            line.word("the property's value")?;
        }
        Ok(())
    }

    pub(super) fn declaration(&mut self, line: &mut Cursor) -> Parsed {
        // Each instruction that samples says again what a view is.
        if line.take("SVIEW") {
            line.run(|_| true);
            return Ok(());
        }
        let file = line.choice("register file", &FILES)?;
        let mut range = bounds(line)?;
        if file == File::Constant && line.at("[") {
            if range != (0..1) {
                return Err("uniform buffers are not supported".into());
            }
            range = bounds(line)?;
        }
        line.components()?;
        let mut port = Port::default();
        while line.take(",") {
            if line.take("ARRAY") {
                let Some(array) = line.enclosed("(", ")")? else { return line.expected("`(`") };
                self.arrays.insert((file, array), range.clone());
            } else if IDLE.iter().any(|it| line.take(it)) {
            } else if file == File::SystemValue {
                line.choice("system value", &[("INSTANCEID", ())])?;
            } else if port.semantic == Semantic::None {
                port.semantic = line.choice("semantic", &SEMANTICS)?;
                port.index = line.enclosed("[", "]")?.unwrap_or(0);
            } else {
                port.interpolation = line.choice("interpolation", &INTERPOLATIONS)?;
            }
        }
        self.declare(file, range, port)
    }

    fn declare(&mut self, file: File, range: Range<u32>, port: Port) -> Parsed {
        let limit = match file {
            File::Input | File::Output => MAX_PORTS,
            File::Temporary => MAX_TEMPORARIES,
            File::Address => MAX_ADDRESSES,
            File::SystemValue => 1,
            File::Constant => MAX_CONSTANTS,
            File::Sampler => SAMPLERS as u32,
            File::Immediate => return Err("an immediate takes no `DCL`".into()),
        };
        if range.end > limit {
            return Err(format!("a shader may have {limit} registers `{}`", file.name()));
        }
        let (size, shader) = (self.size(file).max(range.end), &mut self.shader);
        let is_target = (shader.stage, file) == (Stage::Pixel, File::Output);
        if is_target && !matches!(port.semantic, Semantic::Colour | Semantic::Position) {
            return Err("a pixel shader's output is `COLOR` or `POSITION`".into());
        }
        let add = |ports: &mut Vec<Port>| {
            ports.resize(size as usize, Port::default());
            for (number, index) in range.clone().zip(port.index..) {
                ports[number as usize] = Port { index, ..port };
            }
        };
        match file {
            File::Input => add(&mut shader.inputs),
            File::Output => add(&mut shader.outputs),
            File::Temporary => shader.temporaries = size,
            File::Address => shader.addresses = size,
            File::SystemValue => shader.system_values = size,
            File::Constant => shader.constants = size,
            File::Sampler => range.for_each(|unit| shader.samplers |= 1 << unit),
            File::Immediate => {}
        }
        Ok(())
    }

    pub(super) fn immediate(&mut self, line: &mut Cursor) -> Parsed {
        let next = self.size(File::Immediate);
        if line.enclosed("[", "]")? != Some(next) {
            return Err(format!("the next immediate is `IMM[{next}]`"));
        }
        let is_float =
            line.choice("type", &[("FLT32", true), ("UINT32", false), ("INT32", false)])?;
        line.expect("{")?;
        let mut words = [0; 4];
        for word in &mut words {
            let text = line.run(|it| it.is_ascii_alphanumeric() || "+-.".contains(it));
            let bits = match text.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16).ok(),
                None if is_float => text.parse().ok().map(f32::to_bits),
                None => text.parse().ok().or(text.parse().ok().map(i32::cast_unsigned)),
            };
            *word = bits.ok_or_else(|| unknown("number", text))?;
            if !line.take(",") {
                break;
            }
        }
        self.shader.immediates.push(words);
        line.expect("}")
    }
}

/// `[first]` or `[first..last]`.
fn bounds(line: &mut Cursor) -> Parsed<Range<u32>> {
    line.expect("[")?;
    let first = line.number()?;
    let last = if line.take("..") { line.number()? } else { first };
    line.expect("]")?;
    if first <= last { Ok(first..last + 1) } else { Err(format!("{first}..{last} is empty")) }
}
