//! Prints ranking quality and speed: `cargo bench -p workforce-search`.
//!
//! Quality needs labelled sets in `retrieval/`, under `$WORKFORCE_SHARED` or under `shared` beside the repository.

mod quality;
mod speed;

use std::error::Error;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    let beside_repository = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    let sets = std::env::var_os("WORKFORCE_SHARED").map_or_else(beside_repository, PathBuf::from).join("retrieval");
    if sets.is_dir() {
        quality::report(&sets)?;
    } else {
        println!("quality: skipped, as there is no {}", sets.display());
    }
    speed::report();
    Ok(())
}
