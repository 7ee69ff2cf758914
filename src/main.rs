//! The `tesla` command.

fn main() {}
