//! `[search]`.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;

use crate::config::fields::SECTION;
use crate::keys::Keys;
use crate::reader::{Field, Reader};

const SEARCH: Keys = Keys { settings: &["embeddings"], ..SECTION };

/// How entries are ranked.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
pub struct SearchSettings {
    /// What ranks by meaning: `local`, `off`, `hf:owner/name`, a folder such as `./model`, or `provider/model`. All but
    /// `local`, `off` and a folder in the project need trust.
    #[schemars(with = "Option<String>")]
    pub embeddings: Option<Embeddings>,
}

/// Where vectors come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Embeddings {
    /// Nowhere: ranking is by words.
    Off,
    /// The default model, in process.
    Local,
    /// This model of the Hugging Face hub, in process.
    Hub(String),
    /// The model in this folder, in process.
    Folder(PathBuf),
    /// This `provider/model`.
    Provider(String),
}

impl Embeddings {
    /// The forms that [`parse`](Self::parse) takes.
    pub const FORMS: &str = "`local`, `off`, `hf:owner/name`, a folder such as `./model`, or `provider/model`";

    /// Tells the forms apart by their spelling alone, so that no file can change what a setting means.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        Some(match (text, text.strip_prefix("hf:"), text.split_once('/')) {
            ("off", ..) => Self::Off,
            ("local", ..) => Self::Local,
            (_, Some(name), _) => Self::Hub(Some(name).filter(|name| !name.is_empty())?.to_owned()),
            _ if text.starts_with('.') || Path::new(text).has_root() => Self::Folder(text.into()),
            (.., Some((provider, model))) if !model.is_empty() && !provider.contains(':') => {
                Self::Provider(text.to_owned())
            }
            _ => return None,
        })
    }
}

pub(super) fn read(reader: &mut Reader, field: Option<Field<'_>>) -> SearchSettings {
    let table = reader.section(field, SEARCH);
    let parse = |field: Field<'_>| {
        field.node().scalar().and_then(Embeddings::parse).or_else(|| reader.invalid(field, Embeddings::FORMS, ""))
    };
    SearchSettings { embeddings: table.get("embeddings").and_then(parse) }
}
