//! Where the root, the project and the imports are.

use std::io::ErrorKind;
use std::path::{
    Path, PathBuf, {self},
};

use crate::config::request::Request;
use crate::declare::Role;
use crate::paths::{resolve, spellings};
use crate::scan::{Folder, Found, Import, ImportKind, Survey};
use crate::{Code, Config, Diagnostic, LoadOptions, Place, config};

/// Where other products keep their files, after the name of the flag that imports each.
const FOREIGN_FOLDERS: [(&str, &str); 16] = [
    ("agents", ".claude/agents"),
    ("skills", ".claude/skills"),
    ("agents", ".agents/agents"),
    ("skills", ".agents/skills"),
    ("agents", ".github/agents"),
    ("skills", ".github/skills"),
    ("agents", ".opencode/agent"),
    ("agents", ".opencode/agents"),
    ("skills", ".opencode/skills"),
    ("agents", ".cursor/agents"),
    ("skills", ".cursor/skills"),
    ("agents", ".gemini/agents"),
    ("skills", ".gemini/skills"),
    ("agents", ".codex/agents"),
    ("skills", ".codex/skills"),
    ("plugins", ".claude/plugins"),
];

/// The usual folders of other products that `project` has, each after the name of the flag that imports it.
pub fn foreign_folders(project: &Path) -> Vec<(&'static str, &'static str)> {
    FOREIGN_FOLDERS.into_iter().filter(|(_, folder)| project.join(folder).is_dir()).collect()
}

#[derive(PartialEq)]
pub(super) struct Site {
    /// As it was given.
    pub root: PathBuf,
    /// Canonical.
    pub project: PathBuf,
    /// The root's absolute path, which may still be a link.
    pub location: PathBuf,
    /// The root's absolute path, with no link followed.
    pub named_root: PathBuf,
    pub is_rootless: bool,
    real_root: PathBuf,
    /// The folders of flags, as given, each with the key of the settings that does the same.
    flags: Vec<(PathBuf, &'static str)>,
}

impl Site {
    pub(super) fn locate(options: &LoadOptions) -> Self {
        let root = if options.root.as_os_str().is_empty() { PathBuf::from(".") } else { options.root.clone() };
        let [location, real_root] = spellings(&root);
        let project = project_folder(&root);
        let lists = [
            (&options.skills, "import.skills"),
            (&options.agents, "import.agents"),
            (&options.plugins, "import.plugins"),
        ];
        let flags =
            lists.iter().flat_map(|(folders, key)| folders.iter().map(|folder| (folder.clone(), *key))).collect();
        let through_link = path::absolute(&root).ok().filter(|root| root.ancestors().skip(1).any(Path::is_symlink));
        let named_root = through_link.unwrap_or_else(|| location.clone());
        Self { root, project, location, named_root, is_rootless: options.is_rootless, real_root, flags }
    }

    /// Refuses a root or a flag's folder that is not there, and a root that takes in the home folder.
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        if holds_home(&self.project) {
            let message = "the root is your home folder or one above it, and workers would read all of that";
            let help = "move the tree into a folder of its own, and name that with `--root`";
            return Err(Place::file(&self.root).error(Code::RootHoldsHome, message, help));
        }
        for (folder, _) in &self.flags {
            if let Err(error) = folder.read_dir() {
                return Err(Place::file(folder).error(
                    Code::MissingImport,
                    format!("this folder cannot be imported: {error}"),
                    "",
                ));
            }
        }
        let place = Place::file(&self.root);
        match self.root.read_dir() {
            _ if self.is_rootless => Ok(()),
            Ok(_) => Ok(()),
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(place.error(Code::Unreadable, format!("the root cannot be read as a folder: {error}"), ""))
            }
            Err(_) if !self.flags.is_empty() => Ok(()),
            Err(_) => Err(place.error(
                Code::MissingRoot,
                format!("there is no folder `{}`", self.root.display()),
                self.advice(),
            )),
        }
    }

    fn advice(&self) -> String {
        let flag = |&(flag, folder): &(&str, &str)| {
            let path = Some(self.beside_root(Path::new(folder))).filter(|path| path.is_dir())?.display().to_string();
            let is_plain = path.chars().all(|character| character.is_alphanumeric() || "-_./:\\".contains(character));
            Some(if is_plain {
                format!(" --{flag} {path}")
            } else {
                format!(" --{flag} '{}'", path.replace('\'', r"'\''"))
            })
        };
        let mut flags: String = FOREIGN_FOLDERS.iter().filter_map(flag).collect();
        if flags.is_empty() {
            flags =
                [("agents", ".agents"), ("skills", ".agents"), ("skills", ".claude")].iter().filter_map(flag).collect();
        }
        match self.tree_above() {
            _ if !flags.is_empty() => format!("to use the agents and skills that are here, run `workforce{flags} ls`"),
            Some(root) => format!("there is one further up: pass `--root {}`", root.display()),
            None => "run `workforce init` to make one, or name another with `--root`".to_owned(),
        }
    }

    /// The same root from a folder above, for someone who has gone down into the project or the tree.
    fn tree_above(&self) -> Option<PathBuf> {
        let levels = 1..self.above_root().ancestors().count();
        levels.map(|up| std::iter::repeat_n("..", up).collect::<PathBuf>().join(&self.root)).find(|root| is_tree(root))
    }

    fn above_root(&self) -> &Path {
        self.location.parent().unwrap_or(&self.location)
    }

    /// A path in the folder that holds the root. It opens from the current folder, and is as short as the root's.
    pub(super) fn beside_root(&self, path: &Path) -> PathBuf {
        self.root.file_name().and(self.root.parent()).unwrap_or(self.above_root()).join(path)
    }

    /// The same for a path in the project.
    pub(super) fn in_project(&self, path: &Path) -> PathBuf {
        if self.project == self.real_root { self.root.join(path) } else { self.beside_root(path) }
    }

    /// The root's folder, if it is there and may be read.
    pub(super) fn tree(&self, trusted: bool) -> Option<Folder> {
        let readable =
            !self.is_rootless && self.real_root.is_dir() && (trusted || self.real_root.starts_with(&self.project));
        readable.then(|| Folder { path: self.root.clone(), real: self.real_root.as_path().into(), depth: 0 })
    }

    /// The root, or else its config file, where it is a link out of the project.
    pub(super) fn outside_links(&self) -> impl Iterator<Item = Request> {
        let links =
            [self.root.clone(), self.root.join(config::FILE_NAME)].into_iter().map(|path| (spellings(&path), path));
        let outside = links.filter(|([_, real], _)| !real.starts_with(&self.project));
        outside.take(1).map(|([location, real], path)| Request::link(&path, &location, &real))
    }

    /// The folders that links may lead into without trust.
    pub(super) fn bounds(&self) -> Vec<PathBuf> {
        self.flags.iter().map(|(folder, _)| resolve(folder)).chain([self.project.clone()]).collect()
    }

    /// The root, the folders of flags, and a config file that is a link.
    pub(super) fn sources(&self) -> impl Iterator<Item = PathBuf> {
        let [config, real_config] = spellings(&self.root.join(config::FILE_NAME));
        let flags = self.flags.iter().flat_map(|(folder, _)| spellings(folder));
        [self.location.clone(), self.real_root.clone()]
            .into_iter()
            .chain(flags)
            .chain((config != real_config).then_some(real_config))
    }

    /// The paths whose change may mend a load that failed.
    pub(super) fn landmarks(&self) -> impl Iterator<Item = PathBuf> {
        self.sources().chain([self.real_root.join(config::FILE_NAME)]).chain(self.links_above())
    }

    /// The links on the way to the root, one of which a deploy may swap.
    fn links_above(&self) -> Vec<PathBuf> {
        let links = self.named_root.ancestors().skip(1).filter(|above| above.is_symlink());
        links.map(spellings).map(|[location, _]| location).collect()
    }

    /// The folders to import, and a warning for each of the config's that is not there.
    pub(super) fn imports(&self, config: &Config) -> (Vec<Import>, Vec<Diagnostic>) {
        let import = |path: PathBuf, key: &str, team: Option<&str>| {
            let real = resolve(&path);
            let kind = match key {
                "import.skills" => ImportKind::Skills,
                "import.agents" => ImportKind::Agents { origin: self.origin(&real).into() },
                _ => ImportKind::Plugins { origin: self.origin(&real).into() },
            };
            Import { folder: Folder { path, real: real.into(), depth: 0 }, kind, team: team.map(Into::into) }
        };
        let mut imports: Vec<_> = self.flags.iter().map(|(path, key)| import(path.clone(), key, None)).collect();
        let mut missing = Vec::new();
        for (key, setting) in config.imports() {
            let path = self.in_project(&setting.path);
            if path.is_dir() {
                imports.push(import(path, key, setting.team.as_deref()));
            } else {
                let name = setting.path.to_string_lossy();
                let help = format!("the path starts from the project, which is {}", self.project.display());
                let message = format!("there is no folder `{name}` to import");
                missing.push(config.places.item(key, &name).warning(Code::MissingImport, message, help));
            }
        }
        // A file goes to the first import that holds it. A team's come first, so that a wider import cannot open them.
        let order = |import: &Import| (import.team.is_none(), import.folder.real.clone(), import.kind.clone());
        imports.sort_by_key(order);
        imports.dedup_by(|one, other| order(one) == order(other) && one.team == other.team);
        (imports, missing)
    }

    /// Adds the files of shared instructions to `survey`. One that is missing gets a warning.
    pub(super) fn add_instructions(&self, config: &Config, survey: &mut Survey) {
        for file in &config.import_instructions {
            let path = self.in_project(file);
            let real = resolve(&path);
            // A project that nobody trusts yet must not have its `.env` sent to a model.
            let is_markdown = real.extension().is_some_and(|it| it.eq_ignore_ascii_case("md") || it == "mdc");
            if is_markdown && real.is_file() {
                survey.files.push(Found::new(path.into(), real, Role::Instructions, None));
            } else {
                let name = file.to_string_lossy();
                let place = config.places.item("import.instructions", &name);
                let message = format!("there is no Markdown file `{name}` to import");
                survey.diagnostics.push(place.warning(
                    Code::MissingImport,
                    message,
                    "the path starts from the project",
                ));
            }
        }
    }

    fn origin(&self, real: &Path) -> String {
        match real.strip_prefix(self.above_root()) {
            Ok(inner) if inner.as_os_str().is_empty() => "agents:.".to_owned(),
            Ok(inner) => format!("agents:{}", inner.to_string_lossy().replace(path::MAIN_SEPARATOR, "/")),
            Err(_) => format!("agents:{}", real.display()),
        }
    }
}

/// The canonical folder of the project whose tree is at `root`.
///
/// It is the folder that holds the root. Where that would take in the home folder, or lie above the top of the root's
/// git repository, it is the root itself.
pub fn project_folder(root: &Path) -> PathBuf {
    let [location, real] = spellings(root);
    // A root that is a link must not move the project to a repository that it points at.
    let is_repository = location == real && real.join(".git").exists();
    match location.parent() {
        Some(above) if !is_repository && !holds_home(above) => above.to_owned(),
        _ => real,
    }
}

/// Whether `folder` holds anything that the root of a tree does.
pub fn is_tree(folder: &Path) -> bool {
    ["org", "teams", config::FILE_NAME].iter().any(|part| folder.join(part).exists())
}

fn holds_home(folder: &Path) -> bool {
    dirs::home_dir().is_some_and(|home| home.is_absolute() && resolve(&home).starts_with(folder))
}
