//! The sandbox: bubblewrap, given a file system that holds only what a worker may reach.
//!
//! `layout` decides what a command sees, `mounts` turns that into arguments, and `sentinel` covers what no mount can.

mod git;
mod layout;
mod listings;
mod mounts;
mod scratch;
mod sentinel;
mod skills;
mod toolchain;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use tokio::sync::OnceCell;
use workforce_core::reach::Reach;
use workforce_core::text::one_line;
use workforce_core::tool::ToolContext;

use self::layout::Layout;
use self::listings::Listings;
use self::mounts::Mounts;
use self::scratch::Scratch;
pub use self::scratch::remove_scratch;
use self::sentinel::Sentinel;
use self::skills::SkillFolders;
use crate::launcher::Program;
use crate::project::{Project, real_or_same};

const PROBE_TIME: Duration = Duration::from_secs(30);
/// No capabilities and no further user namespace, so that no mount can be undone. No terminal, so that nothing can be
/// typed into the user's.
const ISOLATION: [&str; 7] =
    ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--new-session", "--die-with-parent"];

/// Whether commands are confined.
pub(crate) enum Confinement<'a> {
    Enforced,
    /// The settings say that they need not be.
    Disabled,
    /// They cannot be, for this reason.
    Unavailable(&'a str),
}

pub(crate) struct Sandbox {
    project: Arc<Project>,
    /// Whether commands may use the network.
    network: bool,
    skills: SkillFolders,
    listings: Listings,
    /// A bubblewrap that has been seen to work, or why there is none.
    bubblewrap: OnceCell<Result<PathBuf, String>>,
}

/// A program that runs another in the sandbox. Keep this until that has ended.
pub(crate) struct Confined {
    pub(crate) program: Program,
    sentinel: Sentinel,
    _support: TempDir,
}

impl Confined {
    /// Undoes the changes to protected paths that no mount could prevent, and says so if there were any.
    pub(crate) fn undo_forbidden_changes(&mut self) -> Option<String> {
        self.sentinel.restore()
    }
}

impl Sandbox {
    pub(crate) fn new(project: Arc<Project>, network: bool) -> Self {
        Self {
            project,
            network,
            skills: SkillFolders::default(),
            listings: Listings::default(),
            bubblewrap: OnceCell::new(),
        }
    }

    pub(crate) async fn confinement(&self) -> Confinement<'_> {
        if !self.project.roster.config.tools.sandbox.enabled {
            return Confinement::Disabled;
        }
        match self.bubblewrap.get_or_init(|| self.probe()).await {
            Ok(_) => Confinement::Enforced,
            Err(why) => Confinement::Unavailable(why),
        }
    }

    /// Finds bubblewrap, and has it run an empty command.
    async fn probe(&self) -> Result<PathBuf, String> {
        if !cfg!(target_os = "linux") {
            return Err("the sandbox needs Linux".to_owned());
        }
        // A command could leave a program of that name in a folder that it can write.
        let writable = layout::writable_paths(&self.project);
        let is_safe = |program: &PathBuf| {
            let places = [program.clone(), real_or_same(program)];
            program.is_absolute() && !writable.iter().any(|folder| places.iter().any(|place| place.starts_with(folder)))
        };
        let found = which::which_all_global("bwrap").into_iter().flatten().find(is_safe);
        let bubblewrap = found.ok_or("the sandbox needs bubblewrap 0.8 or later, and no `bwrap` is on PATH")?;

        let empty = Program {
            path: "/bin/sh".into(),
            args: vec!["-c".into(), ":".into()],
            folder: "/".into(),
            ..Program::default()
        };
        let program = self.wrap(bubblewrap.clone(), &layout::system(), empty);
        let trial = async {
            let (mut process, mut pipes) = program.start()?;
            let mut said = Vec::new();
            pipes.stdout.read_to_end(&mut said).await?;
            io::Result::Ok((process.wait().await?, said))
        };
        let why = match tokio::time::timeout(PROBE_TIME, trial).await {
            Ok(Ok((status, _))) if status.success() => return Ok(bubblewrap),
            Ok(Ok((status, said))) => format!("{}, {status}", one_line(&String::from_utf8_lossy(&said), 300)),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("it did not end within {PROBE_TIME:?}"),
        };
        Err(format!("the sandbox needs bubblewrap 0.8 or later with user namespaces, and it fails here ({why})"))
    }

    /// Lays the sandbox out for one command. This blocks on the project's files.
    pub(crate) fn confine(&self, mut program: Program, context: &ToolContext) -> io::Result<Confined> {
        let Some(Ok(bubblewrap)) = self.bubblewrap.get() else {
            return Err(io::Error::other("bubblewrap has not been found"));
        };
        let scratch = Scratch::of_run(&context.run)?;
        let support = scratch.support_folder()?;
        let mut layout = Layout::new(&self.project, &self.listings, &scratch, &program.env)?;
        if let Some(reach) = context.extensions.get::<Reach>() {
            self.skills.show(reach, &self.project, &mut layout);
        }
        git::prepare(&mut layout, support.path(), &mut program.env)?;
        scratch.clear_mount_points(&layout.mounts)?;

        program.env.insert("TMPDIR".to_owned(), scratch::MOUNT_POINT.into());
        if !self.network {
            program.env.insert("CARGO_NET_OFFLINE".to_owned(), "true".into());
        }
        let program = self.wrap(bubblewrap.clone(), &layout.mounts, program);
        Ok(Confined { program, sentinel: layout.sentinel, _support: support })
    }

    fn wrap(&self, bubblewrap: PathBuf, mounts: &Mounts, inner: Program) -> Program {
        // Bubblewrap dies with the thread that started it, and ours come and go, so a shell stays as its parent.
        let mut args: Vec<OsString> = vec!["-c".into(), r#""$@" 2>&1; exit"#.into(), "sh".into(), bubblewrap.into()];
        args.extend(ISOLATION.map(OsString::from));
        if self.network {
            args.push("--share-net".into());
        }
        args.extend(mounts.arguments());
        args.extend(["--chdir".into(), inner.folder.clone().into(), "--".into(), inner.path.into()]);
        args.extend(inner.args);
        Program { path: "/bin/sh".into(), args, env: inner.env, folder: inner.folder }
    }
}

/// The output of a failed command, with the settings that would help if the sandbox may be the cause.
pub(crate) fn explain_failure(output: String) -> String {
    let signs = [
        "read-only file system",
        "permission denied",
        "no such file",
        "resource busy",
        "unreachable",
        "connection refused",
        "could not resolve",
        "name resolution",
        "to connect",
        "offline",
    ];
    let lower = output.to_lowercase();
    if !signs.iter().any(|sign| lower.contains(sign)) {
        return output;
    }
    format!(
        "{output}\n[This ran in a sandbox, which can write only the project and /tmp, and hides the home folder, \
         credentials and the team's files. A person can widen it under [tools.sandbox] in workforce.toml, with \
         `read = [\"PATH\"]`, `write = [\"PATH\"]` or `network = true`.]"
    )
}
