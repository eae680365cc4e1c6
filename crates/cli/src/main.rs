//! The `workforce` command.

fn main() {}
