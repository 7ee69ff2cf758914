//! Lines of Verilog.

const COLUMNS: usize = 100;

/// Text under construction, at some depth of indentation.
#[derive(Default)]
pub(super) struct Text {
    pub written: String,
    pub depth: usize,
}

impl Text {
    /// One statement, wrapped at spaces. A `\n` in it marks a better place to wrap, if it must.
    pub fn line(&mut self, statement: &str) {
        let indent = 2 * self.depth;
        let flat = statement.replace('\n', " ");
        let fits = indent + flat.len() <= COLUMNS;
        for (index, part) in if fits { &flat } else { statement }.split('\n').enumerate() {
            let (mut margin, mut rest) = (indent + 4 * index.min(1), part);
            while !rest.is_empty() {
                let room = COLUMNS.saturating_sub(margin).max(COLUMNS / 2);
                let spaces = || rest.match_indices(' ').map(|(at, _)| at);
                let cut = spaces().take_while(|&at| at <= room).last().or_else(|| spaces().next());
                let (head, tail) =
                    rest.split_at(cut.filter(|_| rest.len() > room).unwrap_or(rest.len()));
                self.written += &format!("{:margin$}{head}\n", "");
                (margin, rest) = (indent + 6, tail.trim_start());
            }
        }
    }

    /// One statement that has a string in it.
    pub fn unbroken(&mut self, statement: &str) {
        self.written += &format!("{:1$}{statement}\n", "", 2 * self.depth);
    }

    /// A line for the preprocessor.
    pub fn directive(&mut self, line: &str) {
        self.written += line;
        self.written.push('\n');
    }

    /// A blank line, unless one is there.
    pub fn gap(&mut self) {
        if !self.written.is_empty() && !self.written.ends_with("\n\n") {
            self.written.push('\n');
        }
    }

    /// A doc comment, which must not turn into code or a tool's directive.
    pub fn comment(&mut self, doc: &str) {
        const TOOLS: [&str; 7] =
            ["verilator", "synopsys", "synthesis", "pragma", "cadence", "ambit", "altera"];
        for line in doc.lines() {
            let line = line.replace(char::is_control, " ");
            let start = line.trim_start().to_lowercase();
            let guard = if TOOLS.iter().any(|tool| start.starts_with(tool)) { "- " } else { "" };
            let comment = format!("{:1$}// {guard}{line}", "", 2 * self.depth);
            self.written += comment.trim_end_matches([' ', '\\']);
            self.written.push('\n');
        }
    }
}

/// A file outside the workspace has an absolute path, which would differ between machines.
pub(super) fn source_path(file: &str) -> String {
    let path = file.replace('\\', "/");
    match path.rsplit_once('/') {
        Some((_, name)) if path.starts_with('/') || path.contains(":/") => name.to_owned(),
        _ => path,
    }
}

/// `[7:0] ` for eight bits, and nothing for one.
pub(super) fn range(width: usize) -> String {
    if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) }
}

/// `[15:8]`, or `[3]` for one bit.
pub(super) fn select(low: usize, width: usize) -> String {
    if width == 1 { format!("[{low}]") } else { format!("[{}:{low}]", low + width - 1) }
}

/// A sized number: decimal if it is small.
pub(super) fn number(words: &[u64], width: usize) -> String {
    let used = &words[..words.iter().rposition(|&word| word != 0).map_or(1, |top| top + 1)];
    match used {
        [bit] if width == 1 => format!("1'b{bit}"),
        [small @ ..=99] => format!("{width}'d{small}"),
        _ => {
            let digits: String = used.iter().rev().map(|word| format!("{word:016x}")).collect();
            format!("{width}'h{}", digits.trim_start_matches('0'))
        }
    }
}
