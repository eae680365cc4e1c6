//! Load and reload times: `cargo bench -p workforce-roster`.

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use gray_matter::Matter;
use gray_matter::engine::YAML;
use workforce_roster::{LoadOptions, Loader, broken_links, watch};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let shared = env::var_os("WORKFORCE_SHARED").map_or_else(|| PathBuf::from("../../../shared"), PathBuf::from);
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("workforce");
    if shared.join("corpus/skills").is_dir() {
        let options =
            LoadOptions { root: root.clone(), skills: vec![shared.join("corpus/skills")], ..LoadOptions::default() };
        report("corpus skills, load and check links", 21, || {
            black_box(broken_links(&Loader::new(options.clone()).load()?.roster));
            Ok(())
        })?;
    }
    let options = LoadOptions { root: root.clone(), ..LoadOptions::default() };
    let mut written = 0;
    for count in [1_000, 10_000, 100_000] {
        (written..count).try_for_each(|index| write_skill(&root, index, "first"))?;
        written = count;
        report(&format!("{count} skills, load"), 3, || {
            assert_eq!(Loader::new(options.clone()).load()?.roster.skills.len(), count);
            Ok(())
        })?;
        if count == 10_000 {
            baseline(&root, count)?;
            reload(&root, Loader::new(options.clone()))?;
        }
    }
    tables(&folder.path().join("tables"))?;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .filter_map(|line| line.strip_prefix("VmHWM:"))
        .for_each(|peak| println!("peak memory: {}", peak.trim()));
    Ok(())
}

fn tables(root: &Path) -> Outcome {
    let row = "A-1042;Kettle, steel;\"Holds 1.7 litres; has a filter\";39,90\r\n";
    let megabyte = format!("Price list\r\nItem;Name;Notes;Price\r\n{}", row.repeat(1_000_000 / row.len()));
    let folder = root.join("org/resources");
    fs::create_dir_all(&folder)?;
    for count in [10, 100] {
        (0..count).try_for_each(|index| fs::write(folder.join(format!("{index}.csv")), &megabyte))?;
        report(&format!("{count} MB of tables, load"), 3, || {
            let options = LoadOptions { root: root.to_owned(), ..LoadOptions::default() };
            assert_eq!(Loader::new(options).load()?.roster.resources.len(), count);
            Ok(())
        })?;
    }
    Ok(())
}

fn skill_path(root: &Path, index: usize) -> PathBuf {
    root.join(format!("org/skills/skill-{index}/SKILL.md"))
}

fn write_skill(root: &Path, index: usize, version: &str) -> Outcome {
    let path = skill_path(root, index);
    fs::create_dir_all(path.with_file_name(""))?;
    let header = format!(
        "name: skill-{index}\ndescription: Handles task {index}. Use it when a request is about that task.\ntags: [a, b]"
    );
    Ok(fs::write(
        path,
        format!("---\n{header}\n---\n{version}\n{}", "One more step of the instructions.\n".repeat(12)),
    )?)
}

/// Reading and parsing alone, on one thread, with no walk and no checks.
fn baseline(root: &Path, count: usize) -> Outcome {
    let texts = || (0..count).map(|index| fs::read_to_string(skill_path(root, index)));
    let matter = Matter::<YAML>::new();
    report(&format!("{count} skills, gray_matter"), 3, || {
        texts().try_for_each(|text| {
            black_box(matter.parse::<serde_json::Value>(&text?)?);
            Ok(())
        })
    })?;
    report(&format!("{count} skills, serde_yaml"), 3, || {
        texts().try_for_each(|text| {
            black_box(serde_yaml::from_str::<serde_json::Value>(text?.split("\n---").next().unwrap_or_default())?);
            Ok(())
        })
    })
}

fn reload(root: &Path, mut loader: Loader) -> Outcome {
    // The loader rereads a file that is younger than this, whatever its times say.
    thread::sleep(Duration::from_millis(2100));
    loader.load()?;
    report("10000 skills, one poll with no change", 9, || Ok(loader.load().map(drop)?))?;
    let (sender, loads) = mpsc::channel();
    let _watcher = watch(loader, None, move |load| drop(sender.send(load)))?;
    let mut saves = 0;
    report("10000 skills, save to on_load", 41, || {
        saves += 1;
        write_skill(root, saves, "edited")?;
        Ok(loads.recv()?.map(drop)?)
    })
}

fn report(name: &str, runs: usize, mut run: impl FnMut() -> Outcome) -> Outcome {
    let mut times = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        run()?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{name}: median {:.1?}, least {:.1?}", times[runs / 2], times[0]);
    Ok(())
}
