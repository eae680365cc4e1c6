//! The peers, installed or built on first use.

use std::fs;
use std::path::Path;
use std::process::Command;

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/compare");

/// A command that runs `peer.py` with `arguments`, with telemetry off.
pub(crate) fn peer(arguments: &[&str]) -> Command {
    let (home, requirements) =
        (Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers"), Path::new(HERE).join("requirements.txt"));
    if fs::read(home.join("installed")).ok() != fs::read(&requirements).ok() {
        assert!(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&home).status().unwrap().success());
        assert!(
            Command::new(home.join("bin/pip"))
                .args(["install", "-q", "-r"])
                .arg(&requirements)
                .status()
                .unwrap()
                .success()
        );
        fs::copy(&requirements, home.join("installed")).unwrap();
    }
    let mut command = Command::new(home.join("bin/python"));
    command.arg(Path::new(HERE).join("peer.py")).args(arguments);
    command.envs([
        ("OPENAI_AGENTS_DISABLE_TRACING", "1"),
        ("OTEL_SDK_DISABLED", "true"),
        ("PYDANTIC_AI_NO_BANNER", "1"),
    ]);
    command
}

/// A command that makes `runs` runs with rig.
pub(crate) fn rig(runs: u32) -> Command {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rig");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--release", "--locked", "--quiet", "--target-dir"]).arg(&target);
    assert!(build.current_dir(Path::new(HERE).join("rig")).status().unwrap().success());
    let mut command = Command::new(target.join("release/rig-peer"));
    command.arg(runs.to_string());
    command
}
