//! Time and memory, of this process and of others.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use workforce_tests::{Binary, Project};

pub(crate) fn binary(project: &Project) -> Binary {
    Binary::new(env!("CARGO_BIN_EXE_workforce"), project)
}

/// This program again, with room for thousands of connections.
pub(crate) fn myself(arguments: &[&str]) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"ulimit -n "$(ulimit -Hn)"; exec "$0" "$@""#])
        .arg(std::env::current_exe().unwrap())
        .args(arguments);
    command
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Runtime::new().unwrap().block_on(work)
}

pub(crate) fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub(crate) fn millis_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}

/// The CPU time of this process so far, user and system, in milliseconds.
pub(crate) fn cpu_millis() -> f64 {
    cpu_millis_at(11)
}

/// The CPU time of a whole process, user and system, in milliseconds.
pub(crate) fn process_cpu_millis(command: &mut Command) -> f64 {
    let of_ended_children = || cpu_millis_at(13);
    let before = of_ended_children();
    assert!(command.status().unwrap().success(), "{command:?} failed");
    of_ended_children() - before
}

/// The sum of two fields of `/proc/self/stat`, counted from the state. Linux gives them in hundredths of a second.
fn cpu_millis_at(field: usize) -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields.skip(field).take(2).map(|ticks| ticks.parse::<f64>().unwrap() * 10.0).sum()
}

/// The most memory that a process has held, in MiB.
pub(crate) fn peak_mib(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

fn quiet(command: &mut Command) -> Child {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// The median wall time of a whole process, in milliseconds, after one run that warms the caches.
pub(crate) fn wall_millis(command: &mut Command, times: usize) -> f64 {
    let mut once = || {
        let start = Instant::now();
        assert!(quiet(command).wait().unwrap().success(), "{command:?} failed");
        millis_since(start)
    };
    once();
    median((0..times).map(|_| once()))
}

/// The peak memory of a whole process, as last seen before it ended.
pub(crate) fn process_peak_mib(command: &mut Command) -> f64 {
    let (mut child, mut peak) = (quiet(command), 0.0);
    while child.try_wait().unwrap().is_none() {
        peak = peak_mib(child.id()).unwrap_or(peak);
        std::thread::sleep(Duration::from_micros(200));
    }
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    peak
}

/// The number that a process prints.
pub(crate) fn figure(command: &mut Command) -> f64 {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8_lossy(&output.stdout).trim().parse().unwrap()
}

/// A server, and the first line that it printed. It is killed when this is dropped.
pub(crate) struct Running(Child, pub(crate) String);

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, first)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
