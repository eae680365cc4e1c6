//! Embeds the example team, which `workforce init` writes.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn files(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
            true => {}
            false if path.is_dir() => files(&path, found)?,
            false => found.push(path),
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let here = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    // `template` is a link, so that a packaged crate holds the files. A checkout without links has only the original.
    let team = Some(here.join("template")).filter(|link| link.is_dir()).unwrap_or_else(|| here.join("../../workforce"));
    println!("cargo::rerun-if-changed={}", team.display());
    let mut found = Vec::new();
    files(&team, &mut found)?;
    found.sort();
    let mut list = String::from("&[");
    for path in &found {
        list += &format!("({:?}, include_str!({path:?})),", path.strip_prefix(&team)?);
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("template.rs"), list + "]")?)
}
