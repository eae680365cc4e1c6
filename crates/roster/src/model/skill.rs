use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use super::digest::{digest_of_bytes, file_text};
use crate::syntax::encoding::{ReadError, read_text};
use crate::{Guards, Places, Plugin, Scope, nearest};

/// A skill in the Agent Skills format.
#[derive(Clone, Debug)]
pub struct Skill {
    /// The name of its folder, which is what a model asks for.
    pub name: Arc<str>,
    /// The name at org level, and otherwise `teams/<t>/<name>` or `[teams/<t>/]workers/<w>/<name>`.
    pub id: Arc<str>,
    /// Whom it is for.
    pub scope: Scope,
    /// Its SKILL.md, as a path that opens from the current folder.
    pub path: Arc<Path>,
    /// The canonical folder that `files` are in.
    pub folder: Arc<Path>,
    /// What it does and when to load it.
    pub description: String,
    /// More on when to load it.
    pub when_to_use: Option<String>,
    /// What `$ARGUMENTS` should hold.
    pub argument_hint: Option<String>,
    /// The names that its body has for the words of its input.
    pub arguments: Vec<String>,
    /// Those of our tools that its `allowed-tools` names. That grants none of them.
    pub needed_tools: Vec<&'static str>,
    /// Whether it was written for another product.
    pub imported: bool,
    /// The plugin that it is from. Its name is then `<plugin>:<skill>`.
    pub plugin: Option<Arc<Plugin>>,
    /// Labels for ranking and filtering.
    pub tags: Vec<String>,
    /// Requests that it suits.
    pub examples: Vec<String>,
    /// The instructions.
    pub body: Arc<str>,
    /// Whether it is absent from everything that a model sees.
    pub disable_model_invocation: bool,
    /// Whether a person may invoke it with `/name`.
    pub user_invocable: bool,
    /// What binds a worker while the skill is loaded.
    pub guards: Guards,
    /// The folder's other files: relative, with `/`, sorted.
    pub files: Vec<String>,
    /// The keys of other products, as they were spelt.
    pub extra: Map<String, Value>,
    /// Where each key stands in the file.
    pub places: Places,
    pub(crate) digest: OnceLock<String>,
}

impl Skill {
    /// A skill with this id, which has no file and sets nothing else.
    pub fn named(id: &str, scope: Scope) -> Self {
        Self {
            name: id.rsplit('/').next().unwrap_or(id).into(),
            id: id.into(),
            scope,
            path: Path::new("").into(),
            folder: Path::new("").into(),
            description: String::new(),
            when_to_use: None,
            argument_hint: None,
            arguments: Vec::new(),
            needed_tools: Vec::new(),
            imported: false,
            plugin: None,
            tags: Vec::new(),
            examples: Vec::new(),
            body: "".into(),
            disable_model_invocation: false,
            user_invocable: true,
            guards: Guards::default(),
            files: Vec::new(),
            extra: Map::new(),
            places: Places::default(),
            digest: OnceLock::new(),
        }
    }

    /// Its name, and for a plugin's, that name without the plugin's.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let bare = self.plugin.as_ref().and(self.name.split_once(':')).map(|(_, bare)| bare);
        std::iter::once(&*self.name).chain(bare)
    }

    /// Whether `name` is one of its [`names`](Self::names).
    pub fn is_called(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// Its SKILL.md.
    pub fn text(&self) -> String {
        file_text(self.places.text(), &self.body)
    }

    /// The digest of its [`text`](Self::text).
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| digest_of_bytes(self.text().as_bytes()))
    }

    /// The text of one of [`files`](Self::files).
    ///
    /// # Errors
    ///
    /// A message for the model, if the file is not listed, is too large or binary, or now links to an unlisted one.
    pub fn read_file(&self, path: &str) -> Result<String, String> {
        read_text(&self.locate(path)?).map_err(|error| format!("`{path}` of the skill `{}` {error}", self.name))
    }

    /// Where one of its files really is, unless it is not listed or links to one that is not.
    pub fn locate(&self, path: &str) -> Result<std::path::PathBuf, String> {
        let name = &self.name;
        if !self.files.iter().any(|file| file == path) {
            let close = nearest(path, self.files.iter().map(String::as_str), 3).join(", ");
            let hint = if close.is_empty() { close } else { format!("; the nearest: {close}") };
            return Err(format!("the skill `{name}` has no file `{path}`{hint}"));
        }
        let failure = |error: ReadError| format!("`{path}` of the skill `{name}` {error}");
        let real = self.folder.join(path).canonicalize().map_err(|error| failure(error.into()))?;
        if !real.strip_prefix(&self.folder).is_ok_and(|inner| self.files.iter().any(|file| Path::new(file) == inner)) {
            return Err(format!("`{path}` links out of the files of the skill `{name}`, and is refused"));
        }
        Ok(real)
    }
}
