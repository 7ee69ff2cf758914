//! A kernel as a file. The manual gives the layout.

use crate::config::{MAX_LOCAL_BYTES, MAX_SHARED_BYTES};
use crate::{
    Kernel, MAX_INSTRUCTIONS, MAX_LITERALS, PARAMETER_BYTES, Parameter, Register, SourceLine,
};

const VERSION: u32 = 1;

/// Why bytes are no kernel image.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    /// They do not start as one does.
    #[error("this is no kernel image: `tesla asm` makes one")]
    NotAnImage,
    /// They are in a format that came after this release.
    #[error("this kernel image has format version {0}, but this release reads only {VERSION}")]
    Version(u32),
    /// They were cut short or changed.
    #[error("this kernel image is damaged: {0}")]
    Damaged(&'static str),
}

type Result<T> = std::result::Result<T, ImageError>;

impl Kernel {
    /// The first bytes of every image.
    pub const IMAGE_MAGIC: &[u8] = b"\x7fTESLAK\n";

    /// The kernel's image.
    pub fn to_image(&self) -> Vec<u8> {
        let mut image = Writer(Self::IMAGE_MAGIC.to_vec());
        image.words([VERSION, self.registers, self.shared_bytes, self.local_bytes]);
        image.text(&self.name);
        image.list(&self.code, |image, &word| image.words([word as u32, (word >> 32) as u32]));
        image.list(&self.parameters, |image, parameter| {
            image.text(&parameter.name);
            image.words([parameter.offset, parameter.bytes]);
        });
        image.list(&self.literals, |image, &word| image.words([word]));
        image.list(&self.files, |image, file| image.text(file));
        image.list(&self.lines, |image, at| image.words([at.file, at.line]));
        image.words([crc32fast::hash(&image.0)]);
        image.0
    }

    /// The kernel in an image.
    pub fn from_image(image: &[u8]) -> Result<Self> {
        let mut reader =
            Reader(image.strip_prefix(Self::IMAGE_MAGIC).ok_or(ImageError::NotAnImage)?);
        match reader.word()? {
            VERSION => {}
            version => return Err(ImageError::Version(version)),
        }
        let (body, checksum) = image.split_at(image.len() - 4);
        check(checksum == crc32fast::hash(body).to_le_bytes(), "its checksum is wrong")?;
        let kernel = Self {
            registers: reader.word()?,
            shared_bytes: reader.word()?,
            local_bytes: reader.word()?,
            name: reader.text()?,
            code: reader.list(|it| Ok(u64::from(it.word()?) | u64::from(it.word()?) << 32))?,
            parameters: reader.list(|it| {
                Ok(Parameter { name: it.text()?, offset: it.word()?, bytes: it.word()? })
            })?,
            literals: reader.list(Reader::word)?,
            files: reader.list(Reader::text)?,
            lines: reader.list(|it| Ok(SourceLine { file: it.word()?, line: it.word()? }))?,
            marks: None,
        };
        check(reader.0 == checksum, "its length is wrong")?;
        kernel.check_limits().map(|()| kernel)
    }

    fn check_limits(&self) -> Result<()> {
        let Self { code, parameters, files, lines, .. } = self;
        let in_bank = |it: &Parameter| it.offset.saturating_add(it.bytes) <= PARAMETER_BYTES;
        check((1..=MAX_INSTRUCTIONS).contains(&code.len()), "it has no code, or too much")?;
        check(self.registers <= Register::ZERO.0.into(), "it has too many registers")?;
        check(self.shared_bytes as usize <= MAX_SHARED_BYTES, "it has too much shared memory")?;
        check(self.local_bytes as usize <= MAX_LOCAL_BYTES, "it has too much local memory")?;
        check(self.literals.len() <= MAX_LITERALS, "it has too many literals")?;
        check(parameters.iter().all(in_bank), "a parameter lies outside the parameters' space")?;
        check(
            (lines.is_empty() || lines.len() == code.len())
                && lines
                    .iter()
                    .all(|at| (at.file as usize) < files.len() || *at == Default::default()),
            "its line table does not match its code and files",
        )
    }
}

fn check(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(ImageError::Damaged(otherwise)) }
}

struct Writer(Vec<u8>);

impl Writer {
    fn words<const N: usize>(&mut self, words: [u32; N]) {
        self.0.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.words([items.len() as u32]);
        items.iter().for_each(|item| write(self, item));
    }

    fn text(&mut self, text: &str) {
        self.list(text.as_bytes(), |image, &byte| image.0.push(byte));
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) =
            self.0.split_first_chunk().ok_or(ImageError::Damaged("it ends early"))?;
        self.0 = rest;
        Ok(*bytes)
    }

    fn word(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.word()?).map(|_| read(self)).collect()
    }

    fn text(&mut self) -> Result<String> {
        let bytes = self.list(|reader| reader.bytes().map(u8::from_le_bytes))?;
        String::from_utf8(bytes).map_err(|_| ImageError::Damaged("a name is not UTF-8"))
    }
}
