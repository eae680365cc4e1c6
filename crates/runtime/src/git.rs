//! Asking git about a folder. A repository may be a stranger's, so no program that its settings name is run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use tokio::io::AsyncReadExt;
use workforce_tools::launcher::{INHERITED_VARIABLES, Program};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Whether `folder` is in a repository.
pub(crate) fn is_in_repository(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|real| real.ancestors().any(|above| above.join(".git").exists()))
}

/// The files that git tracks in `folder` and that match `pathspec`.
pub(crate) async fn tracked_files(folder: &Path, pathspec: &str) -> io::Result<Vec<String>> {
    run(folder, ["ls-files", "-z", "--", pathspec].map(Into::into).into(), &[]).await
}

/// The commit that is checked out in `folder`, and whether any of `paths` differs from it.
pub(crate) async fn head(folder: &Path, paths: &[&Path]) -> Option<(String, bool)> {
    if !is_in_repository(folder) {
        return None;
    }
    let filters = filters(folder).await;
    let status = "--literal-pathspecs status -z --porcelain=v2 --branch --no-ahead-behind --no-renames \
        --untracked-files=normal --ignore-submodules=dirty --";
    let args = status.split_whitespace().map(Into::into).chain(paths.iter().map(Into::into));
    let lines = run(folder, args.collect(), &filters).await.ok()?;
    let commit = lines.iter().find_map(|line| line.strip_prefix("# branch.oid ")).filter(|id| *id != "(initial)")?;
    Some((commit.to_owned(), lines.iter().any(|line| !line.starts_with('#'))))
}

/// The settings of filters, which comparing or writing a file would run. Git fails if there is none.
async fn filters(folder: &Path) -> Vec<String> {
    let list = ["config", "-z", "--name-only", "--get-regexp", "^filter[.]"];
    run(folder, list.map(Into::into).into(), &[]).await.unwrap_or_default()
}

/// Writes the files of `revision` below `scratch`, and changes nothing in the repository that holds `folder`. Gives
/// the top of that repository, and the folder that stands for it.
pub(crate) async fn check_out(folder: &Path, revision: &str, scratch: &Path) -> Result<(PathBuf, PathBuf), String> {
    let line = async |args: &[&str]| {
        let printed = run(folder, args.iter().map(Into::into).collect(), &[]).await.ok()?;
        Some(printed.concat().trim_end_matches('\n').to_owned())
    };
    let outside = || format!("`{}` is in no git repository; `--at` compares with the inventory", folder.display());
    let top = PathBuf::from(line(&["rev-parse", "--show-toplevel"]).await.ok_or_else(outside)?);
    let tree = line(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{tree}}")]).await;
    let tree = tree.ok_or_else(|| format!("git knows no revision `{revision}`; in a shallow clone, fetch it first"))?;

    let files = scratch.join("files");
    let mut prefix = OsString::from("--prefix=");
    prefix.push(files.join(""));
    let filters = filters(folder).await;
    let on_every_core = ["-c", "checkout.workers=0", "checkout-index", "--all"].map(OsString::from);
    for args in [vec!["read-tree".into(), tree.into()], [&on_every_core[..], &[prefix]].concat()] {
        let written = run_with(&top, args, &filters, Some(&scratch.join("index"))).await;
        written.map_err(|error| format!("the files of `{revision}` cannot be read: {error}"))?;
    }
    // The top of a repository bounds a project.
    std::fs::create_dir_all(files.join(".git")).map_err(|error| error.to_string())?;
    Ok((top, files))
}

/// The items that git prints, with the settings `blanked` made empty.
async fn run(folder: &Path, args: Vec<OsString>, blanked: &[String]) -> io::Result<Vec<String>> {
    run_with(folder, args, blanked, None).await
}

/// The same, on another `index` than the repository's.
async fn run_with(
    folder: &Path,
    args: Vec<OsString>,
    blanked: &[String],
    index: Option<&Path>,
) -> io::Result<Vec<String>> {
    let inherited = INHERITED_VARIABLES.iter().filter_map(|name| Some(((*name).to_owned(), env::var_os(name)?)));
    let mut env: BTreeMap<String, OsString> = inherited.collect();
    env.extend(index.map(|index| ("GIT_INDEX_FILE".into(), index.into())));
    env.insert("GIT_OPTIONAL_LOCKS".into(), "0".into());
    env.insert("GIT_NO_LAZY_FETCH".into(), "1".into());
    env.insert("GIT_CONFIG_COUNT".into(), blanked.len().to_string().into());
    for (number, key) in blanked.iter().enumerate() {
        env.insert(format!("GIT_CONFIG_KEY_{number}"), key.into());
        env.insert(format!("GIT_CONFIG_VALUE_{number}"), OsString::new());
    }
    let args = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false"]
        .map(Into::into)
        .into_iter()
        .chain(args)
        .collect();
    let (mut process, mut pipes) = Program { path: "git".into(), args, env, folder: folder.to_owned() }.start()?;
    let mut output = Vec::new();
    tokio::time::timeout(TIMEOUT, pipes.stdout.read_to_end(&mut output)).await??;
    if !process.wait().await?.success() {
        return Err(io::Error::other("git failed"));
    }
    Ok(String::from_utf8_lossy(&output).split_terminator('\0').map(str::to_owned).collect())
}
