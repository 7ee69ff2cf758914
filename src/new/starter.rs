//! The labs and the examples, and the files that each needs, changed to lie in one folder.

use std::collections::BTreeMap;

/// Each file's path in the repository, and its text.
const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// Texts by file name.
pub type Files = BTreeMap<&'static str, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Lab,
    Cuda,
    Assembly,
}

/// A lab or an example.
pub struct Starter {
    pub kind: Kind,
    /// A lab's page, or an example's main file.
    file: File,
}

impl Starter {
    /// The labs in the order of their index, and then the examples.
    pub fn all() -> impl Iterator<Item = Self> {
        let index = File::at("docs/labs/index.md").expect("the labs have an index");
        let rows = index.text.lines().filter(|line| line.starts_with("| ["));
        let labs = rows.filter_map(move |row| index.follow(between(row, "](", ")").next()?));
        let examples = |kind, extension| {
            let is_one = move |it: &File| it.is_example() && it.path.ends_with(extension);
            File::all().filter(is_one).map(move |file| Self { kind, file })
        };
        labs.map(|file| Self { kind: Kind::Lab, file })
            .chain(examples(Kind::Cuda, ".cu"))
            .chain(examples(Kind::Assembly, ".s"))
    }

    pub fn name(&self) -> &'static str {
        self.file.name().trim_end_matches(".md")
    }

    /// The name without an extension.
    pub fn stem(&self) -> &'static str {
        self.file.stem()
    }

    /// A lab's heading.
    pub fn title(&self) -> &'static str {
        between(self.file.text, "# ", "\n").next().unwrap_or_default()
    }

    /// The file itself, all that it links to or includes, and the rest of a folder that is its own.
    pub fn files(&self) -> Files {
        let mut files = Files::new();
        self.file.add_to(&mut files);
        if self.file.folder().ends_with(&format!("/{}", self.stem())) {
            let others = File::all().filter(|it| it.folder() == self.file.folder());
            others.for_each(|it| it.add_to(&mut files));
        }
        files
    }
}

#[derive(Clone, Copy)]
struct File {
    path: &'static str,
    text: &'static str,
}

impl File {
    fn all() -> impl Iterator<Item = Self> {
        EMBEDDED.iter().map(|&(path, text)| Self { path, text })
    }

    fn at(path: &str) -> Option<Self> {
        Self::all().find(|it| it.path == path)
    }

    fn folder(self) -> &'static str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    fn name(self) -> &'static str {
        self.path.rsplit_once('/').map_or(self.path, |(_, name)| name)
    }

    fn stem(self) -> &'static str {
        self.name().split_once('.').map_or(self.name(), |(stem, _)| stem)
    }

    fn is_page(self) -> bool {
        self.path.ends_with(".md")
    }

    fn is_example(self) -> bool {
        ["examples/asm/", "examples/cuda/"].iter().any(|it| self.path.starts_with(it))
    }

    /// The file that a relative path leads to from this one.
    fn follow(self, path: &str) -> Option<Self> {
        let mut parts = Vec::from_iter(self.folder().split('/'));
        for part in path.split('/') {
            if part == ".." { _ = parts.pop() } else { parts.push(part) }
        }
        Self::at(&parts.join("/"))
    }

    fn add_to(self, files: &mut Files) {
        let name = if self.is_page() { "README.md" } else { self.name() };
        if files.contains_key(name) {
            return;
        }
        let (open, close) = if self.is_page() { ("](", ")") } else { ("#include \"", "\"") };
        let (mut text, mut needed) = (self.text.to_owned(), vec![]);
        for path in between(self.text, open, close) {
            let old = format!("{open}{path}{close}");
            match self.follow(path).filter(|it| !it.is_page()) {
                Some(file) => {
                    text = text.replace(&old, &format!("{open}{}{close}", file.name()));
                    needed.push(file);
                }
                None if self.is_page() => unlink(&mut text, &old),
                None => {}
            }
        }
        // An assembly example's comment has the command that runs it.
        files.insert(name, text.replace(self.path, name));
        needed.into_iter().for_each(|it| it.add_to(files));
    }
}

fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

/// Leaves only the words of the first link that has this `end`: the rest of the manual is not written.
fn unlink(page: &mut String, end: &str) {
    let Some(at) = page.find(end) else { return };
    page.replace_range(at..at + end.len(), "");
    if let Some(start) = page[..at].rfind('[') {
        page.remove(start);
    }
}
