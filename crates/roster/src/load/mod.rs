//! One load: settings, then a walk, then the files that changed, then the roster.

mod assemble;
mod claude_settings;
mod files;
mod pins;
mod site;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use self::assemble::Assembler;
use self::claude_settings::ClaudeSettings;
use self::files::Files;
use self::site::Site;
pub use self::site::{foreign_folders, is_tree, project_folder};
use crate::config::ConfigFile;
use crate::config::request::Request;
use crate::declare::FlowKeys;
use crate::limits::MAX_TREE_BYTES;
use crate::paths::{resolve, spellings};
use crate::scan::{Disk, Survey, Walk};
use crate::syntax::encoding::{ReadError, read_text};
use crate::syntax::encoding::{read_known, text_of};
use crate::trust::{self};
use crate::{Code, Config, Declarations, Diagnostic, Place, Roster, Trust, cache_folder, config, diagnostic};

/// What to load.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The root of the tree.
    pub root: PathBuf,
    /// Whether there is no tree, so that `root` only names the place of the project.
    pub is_rootless: bool,
    /// What the app declares in code.
    pub code: Option<Declarations>,
    /// Folders of skills to import. They need no trust, nor do links that stay inside them.
    pub skills: Vec<PathBuf>,
    /// Folders of agent files to import, likewise.
    pub agents: Vec<PathBuf>,
    /// Folders of plugins to import, likewise.
    pub plugins: Vec<PathBuf>,
    /// The table under `[profile]` that lies over the other settings.
    pub profile: Option<String>,
    /// Trusts the project, whatever is on record.
    pub trust: bool,
    /// Values for templates, which win over those of `workforce.toml`.
    pub variables: Map<String, Value>,
    /// Every flow that exists, with the keys of its own that a worker may set.
    pub flow_keys: FlowKeys,
}

/// A roster, and the problems in the files that it came from.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// What could be loaded. A load that changes nothing gives the same `Arc` again.
    pub roster: Arc<Roster>,
    /// Sorted by path and line.
    pub diagnostics: Vec<Diagnostic>,
}

/// Why there is no roster at all: a missing or unreadable root or import, a broken config, or a tree over its limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    /// At least one is an error.
    pub diagnostics: Vec<Diagnostic>,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, error) in self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).enumerate() {
            write!(f, "{}{error}", if index == 0 { "" } else { "\n" })?;
            error.help().map_or(Ok(()), |help| write!(f, " ({})", diagnostic::printable(help)))?;
        }
        Ok(())
    }
}

impl std::error::Error for LoadError {}

impl From<Diagnostic> for LoadError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic] }
    }
}

/// Loads a tree, and loads it again for the price of what changed.
pub struct Loader {
    pub(crate) options: LoadOptions,
    user_folder: Option<PathBuf>,
    pub(crate) disk: Disk,
    files: Files,
    assembler: Assembler,
    claude_settings: ClaudeSettings,
    /// The paths outside the listed folders that the last load depended on, whether or not they exist.
    pub(crate) landmarks: BTreeSet<PathBuf>,
    pub(crate) last: Option<Result<Loaded, LoadError>>,
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader").field("root", &self.options.root).finish_non_exhaustive()
    }
}

impl Loader {
    /// A loader that has read nothing yet.
    pub fn new(options: LoadOptions) -> Self {
        Self {
            options,
            user_folder: trust::user_folder(),
            disk: Disk::default(),
            files: Files::new(cache_folder()),
            assembler: Assembler::default(),
            claude_settings: ClaudeSettings::default(),
            landmarks: BTreeSet::new(),
            last: None,
        }
    }

    /// Keeps records of trust and the text of PDFs below `folder`, and not in the user's own folders.
    #[must_use]
    pub fn with_user_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.files = Files::new(Some(folder.join("cache")));
        self.user_folder = Some(folder);
        self
    }

    /// Reads the tree and the imports.
    ///
    /// A later call rereads only the files that changed, and gives the same `Arc`s for the rest. A file that no longer
    /// parses keeps its last good version, unless the edit also touches a restriction.
    ///
    /// # Errors
    ///
    /// Only when there can be no roster. A fault in a declaration is a diagnostic.
    pub fn load(&mut self) -> Result<Loaded, LoadError> {
        self.disk.forget_all();
        self.refresh()
    }

    /// Refuses a profile that `workforce.toml` lacks, and reads no other file. A file that cannot be read refuses none.
    pub fn check_profile(options: &LoadOptions) -> Result<(), LoadError> {
        let Some(name) = options.profile.as_deref() else { return Ok(()) };
        match read_config(&Site::locate(options)) {
            Ok((file, _)) if file.base.path.exists() => Ok(file.settings(Some(name)).map(drop)?),
            _ => Ok(()),
        }
    }

    /// Loads with the listings that `disk` still holds.
    pub(crate) fn refresh(&mut self) -> Result<Loaded, LoadError> {
        let mut site = Site::locate(&self.options);
        let mut result = self.read(&site);
        // A link that is swapped during a load would give one release's files another's project, and no trust.
        while let Some(moved) = Some(Site::locate(&self.options)).filter(|now| *now != site) {
            site = moved;
            self.disk.forget_all();
            result = self.read(&site);
        }
        if result.is_err() {
            // The walk did not put back what the hints took out, and later hints rely on that.
            self.disk.forget_all();
        }
        self.last = Some(result.clone());
        result
    }

    fn read(&mut self, site: &Site) -> Result<Loaded, LoadError> {
        self.landmarks.extend(site.landmarks());
        site.check()?;
        let (file, mut diagnostics) = read_config(site)?;
        let written = file.settings(self.options.profile.as_deref())?;
        let (config, trust, mut survey) = self.survey(site, &file, &mut diagnostics)?;
        diagnostics.extend(pins::check(&config, &site.project, &mut survey));
        site.add_instructions(&config, &mut survey);

        let imports = written.imports().flat_map(|(_, import)| spellings(&site.project.join(&import.path)));
        let sources = site.sources().chain(imports).chain(survey.link_targets.iter().cloned());
        let declaration_paths: BTreeSet<PathBuf> = sources.collect();
        self.landmarks =
            site.landmarks().chain(declaration_paths.iter().chain(&survey.missing_targets).cloned()).collect();
        self.landmarks.extend(config.import_instructions.iter().flat_map(|file| spellings(&site.project.join(file))));
        let specs = config.openapi.values().map(|api| api.spec_paths(&site.project, &self.options.root));
        let specs: Vec<PathBuf> = specs.flatten().collect();
        self.landmarks.extend(specs.iter().flat_map(|file| spellings(file)));
        self.landmarks.extend(trust.files().filter(|_| !trust.settings.is_empty()).map(resolve));

        let previous = self.last.as_ref().and_then(|last| last.as_ref().ok()).map(|last| &last.roster);
        let same_config = previous.filter(|old| old.config.places.text() == config.places.text() && old.trust == trust);
        let api_documents = api_documents(&config, &site.project, &self.options.root);
        let mut variables = config.variables.clone();
        variables.extend(self.options.variables.clone());
        let mut roster = Roster {
            root: self.options.root.clone(),
            project: site.project.clone(),
            config: same_config.map_or_else(|| Arc::new(config), |old| old.config.clone()),
            trust,
            plugins: survey.plugins.clone(),
            api_documents,
            declaration_paths: declaration_paths.into_iter().collect(),
            ..Roster::default()
        };
        let files = self.files.read(&survey.files, &self.options.flow_keys).map_err(|too_large| {
            let message = format!(
                "the tree and its imports hold {} MiB, which is over the limit of {} MiB",
                too_large.bytes >> 20,
                MAX_TREE_BYTES >> 20
            );
            Place::file(&self.options.root).error(Code::OverLimit, message, "a file counts once for each link to it")
        })?;
        diagnostics.extend(self.assembler.fill(&mut roster, survey, files, &variables));
        let settings = self.claude_settings.apply(&mut roster, &site.in_project(Path::new("")), &mut diagnostics);
        self.landmarks.extend(settings.iter().flat_map(|file| spellings(file)));
        diagnostic::sort(&mut diagnostics);
        let roster = previous.filter(|old| old.is_same(&roster)).cloned().unwrap_or_else(|| Arc::new(roster));
        Ok(Loaded { roster, diagnostics })
    }

    /// Walks as far as is safe to learn what needs trust, and further if that has it.
    fn survey(
        &mut self,
        site: &Site,
        file: &ConfigFile,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<(Config, Trust, Survey), LoadError> {
        let profile = self.options.profile.as_deref();
        let code = self.options.code.as_ref();
        let written = file.settings(profile)?;
        let mut safe_file = file.clone();
        let mut requests: Vec<Request> = site.outside_links().collect();
        let config_is_outside = !requests.is_empty();
        requests.extend(safe_file.withhold(&site.project));
        let mut safe = safe_file.settings(profile)?.clone();
        if config_is_outside {
            // Its restrictions cannot count either, so nothing is granted.
            safe = Config { path: written.path.clone(), ..Config::default() };
            safe.tools.grant.clear();
            safe.serve.publish = Some(Vec::new());
        }
        self.disk.start_round();
        let (mut imports, mut missing) = site.imports(&safe);
        let bounds = site.bounds();
        let mut survey = Walk::run(&mut self.disk, site.tree(false).as_ref(), code, &imports, Some(&bounds))?;
        let reaches_further = config_is_outside || !survey.requests.is_empty() || safe.imports().ne(written.imports());
        if config_is_outside || safe_file.all().all(|other| other.imports().eq(safe.imports())) {
            requests.append(&mut survey.requests);
        } else {
            // One trust covers every profile, so it takes in the links in the imports of each.
            let of_all: Vec<_> = safe_file.all().flat_map(|config| site.imports(config).0).collect();
            let mut links =
                Walk::run(&mut self.disk, site.tree(false).as_ref(), code, &of_all, Some(&bounds))?.requests;
            links.sort_by(|one, other| one.summary.cmp(&other.summary));
            links.dedup_by(|one, other| one.value == other.value);
            requests.append(&mut links);
        }
        let roots = [site.location.as_path(), &site.named_root];
        let mut trust = Trust::decide(&roots, &file.base, &requests, self.user_folder.as_deref());
        trust.trusted |= self.options.trust;
        if !trust.trusted {
            let help = "if you trust this project, run `workforce trust`, or pass `--trust`";
            diagnostics.extend(requests.into_iter().map(|Request { place, summary, .. }| {
                place.warning(Code::NeedsTrust, format!("off until the project is trusted: {summary}"), help)
            }));
        } else if reaches_further {
            (imports, missing) = site.imports(written);
            survey = Walk::run(&mut self.disk, site.tree(true).as_ref(), code, &imports, None)?;
        }
        self.disk.end_round();
        diagnostics.append(&mut missing);
        Ok((if trust.trusted { written.clone() } else { safe }, trust, survey))
    }
}

fn read_config(site: &Site) -> Result<(ConfigFile, Vec<Diagnostic>), LoadError> {
    let path = site.root.join(config::FILE_NAME);
    if site.is_rootless {
        return Ok(Default::default());
    }
    match read_text(&path) {
        Ok(text) => ConfigFile::read(&path, &text).map_err(|diagnostics| LoadError { diagnostics }),
        Err(ReadError::Io(error)) if error.kind() == std::io::ErrorKind::NotFound && !path.is_symlink() => {
            let beside = site.beside_root(Path::new(config::FILE_NAME));
            let warning = beside.is_file().then(|| {
                let help = format!("it belongs at {}", path.display());
                Place::file(beside).warning(Code::MisplacedFile, "this file is beside the root, and is not read", help)
            });
            let base = Config { path, ..Config::default() };
            Ok((ConfigFile { base, ..ConfigFile::default() }, warning.into_iter().collect()))
        }
        Err(error) => Err(error.at(&path).into()),
    }
}

/// The document of each API in `config`, or why it cannot be read.
fn api_documents(config: &crate::Config, project: &Path, root: &Path) -> crate::roster::ApiDocuments {
    let read = |api: &crate::OpenApi| {
        let [in_project, in_root] = api.spec_paths(project, root);
        let path = if in_project.exists() { in_project } else { in_root };
        let metadata = std::fs::metadata(&path).map_err(|error| format!("cannot be read: {error}"))?;
        let bytes = read_known(&path, &metadata, crate::limits::MAX_API_BYTES);
        bytes.and_then(|bytes| text_of(&bytes)).map(Arc::from).map_err(|error| error.to_string())
    };
    config.openapi.iter().map(|(name, api)| (name.clone(), read(api))).collect()
}
