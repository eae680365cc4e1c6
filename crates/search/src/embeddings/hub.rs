//! Fetches a model's files into the Hugging Face hub's standard cache, which other programs share.

use std::path::PathBuf;

use hf_hub::HFClient;

use super::{bar, with_causes};
use crate::BoxError;

/// The folder that holds the `models--*` folders. The hub's Python client expands `~` and its Rust one does not.
fn cache() -> Option<PathBuf> {
    let path = |name| Some(PathBuf::from(shellexpand::tilde(&variable(name)?).into_owned()));
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
    let home = || path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
    path("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_offline() -> bool {
    variable("HF_HUB_OFFLINE").is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()))
}

/// The path of `file` of `model`. If the cache has it, nothing is connected to.
pub(crate) async fn fetch(model: &str, file: &str) -> Result<PathBuf, BoxError> {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if !model.splitn(2, '/').all(is_part) {
        return Err("a model of the hub is named `owner/name`".into());
    }
    let cache = cache().ok_or("there is no home folder to keep it in; set HF_HOME")?;
    let (owner, name) = model.split_once('/').unwrap_or(("", model));
    let repository = HFClient::builder().cache_dir(&cache).build()?.model(owner, name);
    if let Ok(cached) = repository.download_file().filename(file).local_files_only(true).send().await {
        return Ok(cached);
    }
    if is_offline() {
        return Err(format!("it is not in {}, and HF_HUB_OFFLINE is set", cache.display()).into());
    }
    let downloaded = repository.download_file().filename(file).progress(bar::Download::of(file)).send().await;
    downloaded.map_err(|error| format!("{file} cannot be downloaded: {}", with_causes(&error)).into())
}
