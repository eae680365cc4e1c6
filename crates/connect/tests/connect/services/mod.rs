//! Service discovery.

mod engine;
#[cfg(unix)]
mod opting;
#[cfg(target_os = "linux")]
mod sources;

use std::path::PathBuf;

use tempfile::TempDir;
use workforce_connect::services::Places;

use crate::mcp::pairs;

/// A home folder, a project and a `bin` folder, all empty.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(machine.path("project")).unwrap();
        machine
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(file)
    }

    fn write(&self, file: &str, text: impl ToString) {
        std::fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        std::fs::write(self.path(file), text.to_string()).unwrap();
    }

    fn places(&self) -> Places {
        let (home, bin) = (self.path("home"), self.path("bin"));
        Places::with_variables(
            self.path("project"),
            pairs(&[("HOME", home.to_str().unwrap()), ("PATH", bin.to_str().unwrap())]),
        )
    }
}
