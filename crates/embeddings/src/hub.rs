//! Fetches a model's files into the Hugging Face hub's standard cache, which other programs share.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Response};
use tempfile::NamedTempFile;
use workforce_search::BoxError;

use crate::{bar, with_causes};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// Where models come from, and where they are kept.
#[derive(Clone, Debug)]
pub struct Hub {
    /// Its address.
    pub endpoint: String,
    /// The folder that holds the `models--*` folders.
    pub cache: Option<PathBuf>,
    /// Whether only the cache may be used.
    pub offline: bool,
}

impl Hub {
    /// Follows `HF_ENDPOINT`, `HF_HUB_CACHE`, `HF_HOME` and `HF_HUB_OFFLINE`, as the hub's own clients do.
    pub fn from_environment() -> Self {
        let text = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let path = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let caches = || path("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        let home = || path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
        let is_on = |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        Self {
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            cache: path("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub"))),
            offline: text("HF_HUB_OFFLINE").is_some_and(is_on),
        }
    }

    /// A folder that holds `files` of `model`, all from one commit. If the cache has them, nothing is connected to.
    pub(crate) async fn fetch(&self, model: &str, files: [&str; 3]) -> Result<PathBuf, BoxError> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if !model.splitn(2, '/').all(is_part) {
            return Err("a model of the hub is named `owner/name`".into());
        }
        let cache = self.cache.as_ref().ok_or("there is no home folder to keep it in; set HF_HOME")?;
        let home = cache.join(format!("models--{}", model.replace('/', "--")));
        let (main, snapshots) = (home.join("refs/main"), home.join("snapshots"));
        let known = fs::read_to_string(&main).ok().and_then(|text| commit(&text));
        let whole = |folder: &PathBuf| files.iter().all(|file| folder.join(file).is_file());
        if let Some(folder) = known.as_ref().map(|commit| snapshots.join(commit)).filter(whole) {
            return Ok(folder);
        }
        if self.offline {
            return Err(format!("it is not in {}, and HF_HUB_OFFLINE is set", cache.display()).into());
        }

        let client = |redirects| {
            Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(LONGEST_SILENCE).redirect(redirects).build()
        };
        let url = |revision: &str, file: &str| {
            format!("{}/{model}/resolve/{revision}/{file}", self.endpoint.trim_end_matches('/'))
        };
        // The commit is named by the hub's own answer, and not by the store that it redirects to.
        let head = send(client(Policy::none())?.head(url("main", files[0])), files[0]).await?;
        let named = head.headers().get("x-repo-commit").and_then(|value| commit(value.to_str().ok()?));
        let revision = named.ok_or("the hub did not say which commit its files are from")?;
        let (folder, client) = (snapshots.join(&revision), client(Policy::default())?);
        for file in files {
            if !folder.join(file).is_file() {
                save(send(client.get(url(&revision, file)), file).await?, &folder, file).await?;
            }
        }
        let noted = fs::create_dir_all(home.join("refs")).and_then(|()| fs::write(&main, revision));
        noted.map_err(|fault| format!("{} cannot be written: {fault}", main.display()))?;
        Ok(folder)
    }
}

async fn send(request: RequestBuilder, file: &str) -> Result<Response, String> {
    let response = request.send().await.and_then(Response::error_for_status);
    response.map_err(|fault| format!("{file} cannot be downloaded: {}", with_causes(&fault.without_url())))
}

/// It becomes a folder's name, so nothing but a hash will do.
fn commit(text: &str) -> Option<String> {
    let text = text.trim();
    (text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| text.to_owned())
}

/// The file gets its name only once it is whole, so no process ever reads a part of one.
async fn save(mut response: Response, folder: &Path, file: &str) -> Result<(), String> {
    let unwritable = |fault: std::io::Error| format!("{} cannot be written: {fault}", folder.join(file).display());
    let cut_off =
        |fault: reqwest::Error| format!("the download of {file} was cut off: {}", with_causes(&fault.without_url()));
    let mut part = fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder)).map_err(unwritable)?;
    let bar = bar::download(file, response.content_length().unwrap_or_default());
    while let Some(chunk) = response.chunk().await.map_err(cut_off)? {
        part.write_all(&chunk).map_err(unwritable)?;
        bar.inc(chunk.len() as u64);
    }
    part.persist(folder.join(file)).map(drop).map_err(|fault| unwritable(fault.error))
}
