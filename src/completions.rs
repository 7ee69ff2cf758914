//! `tesla completions`

use clap::CommandFactory;
use clap_complete::Shell;
use tesla_support::console;
use tesla_support::failure::Result;

/// Print a script with which a shell completes subcommands and options
#[derive(clap::Args)]
#[command(after_help = "In bash, add this line to ~/.bashrc: eval \"$(tesla completions bash)\"")]
pub struct Command {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Command {
    pub fn run(self) -> Result {
        // The generator panics if it cannot write.
        let mut script = vec![];
        clap_complete::generate(self.shell, &mut crate::Command::command(), "tesla", &mut script);
        console::print(|out| out.write_all(&script))
    }
}
