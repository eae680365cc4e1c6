//! The file tools: `readFile`, `writeFile` and `editFile` here, and the two that search.

mod access;
mod denials;
mod lines;
mod search;
mod versions;
mod walk;

use std::io::Read as _;
use std::io::{
    Write, {self},
};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use cap_std::fs::Dir;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use workforce_core::model::{Attachment, MAX_ATTACHMENT_BYTES};
use workforce_core::reach::Reach;
use workforce_core::run::RunId;
use workforce_core::text::REDACTED;
use workforce_core::tool::{BoxError, FunctionTool, Review, Tool, ToolContext, ToolSpec, Wait, tool};
use workforce_core::wording;
use workforce_roster::Skill;

use self::access::{Access, Place, Purpose};
use self::versions::{Writer, version_of, version_of_text};
use crate::project::Project;

/// The largest file that the tools read.
const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;
/// The largest file whose text is kept for the person who approves its replacement.
const MAX_SHOWN_BYTES: usize = 256 * 1024;

/// Read a text file, an image or a PDF of the project.
#[derive(Deserialize, JsonSchema)]
struct Read {
    /// From the project's folder.
    path: String,
    /// The line to start at, from 1.
    #[serde(default)]
    offset: usize,
    /// How many lines to read.
    limit: Option<usize>,
    /// The byte to start at within a very long line.
    #[serde(default)]
    column: usize,
}

/// Create a file of the project, or replace all that it holds.
#[derive(Deserialize, JsonSchema)]
struct Replace {
    /// From the project's folder.
    path: String,
    content: String,
}

/// Replace text in a file of the project.
#[derive(Deserialize, JsonSchema)]
struct Edit {
    /// From the project's folder.
    path: String,
    /// The exact text to replace. It must stand once in the file, unless `all` is set.
    old: String,
    new: String,
    /// Replace it wherever it stands.
    #[serde(default)]
    all: bool,
}

pub(crate) fn tool_named(name: &str, project: &Arc<Project>) -> Option<Arc<dyn Tool>> {
    let writing = |tool| Arc::new(WritingTool { tool, project: project.clone() });
    Some(match name {
        "readFile" => Arc::new(file_tool(name, project, read).read_only()),
        "listFiles" => Arc::new(file_tool(name, project, search::list).read_only()),
        "searchFiles" => Arc::new(file_tool(name, project, search::search).read_only()),
        "writeFile" => writing(file_tool(name, project, write).idempotent()),
        "editFile" => writing(file_tool(name, project, edit)),
        _ => return None,
    })
}

/// A tool whose `work` blocks on the project's files.
fn file_tool<A>(
    name: &str,
    project: &Arc<Project>,
    work: fn(&Access, A, &ToolContext) -> Result<String, String>,
) -> FunctionTool
where
    A: DeserializeOwned + JsonSchema + Send + 'static,
{
    let project = project.clone();
    let call = move |arguments: A, context: ToolContext| {
        let project = project.clone();
        async move {
            let done = tokio::task::spawn_blocking(move || {
                work(&Access::new(project, context.extensions.get::<Reach>())?, arguments, &context)
            })
            .await;
            done.map_err(|error| error.to_string())?
        }
    };
    tool(call).name(name)
}

/// A tool that changes the file at its argument `path`.
struct WritingTool {
    tool: FunctionTool,
    project: Arc<Project>,
}

#[async_trait]
impl Tool for WritingTool {
    fn spec(&self) -> ToolSpec {
        self.tool.spec()
    }

    async fn review(&self, arguments: &Value) -> Review {
        let project = self.project.clone();
        let path = arguments["path"].as_str().unwrap_or_default().to_owned();
        let look = tokio::task::spawn_blocking(move || {
            let access = Access::new(project, None).ok()?;
            let place = access.locate(&path, Purpose::Write).ok()?;
            let text = text_of(&place.dir, &place.path);
            let version = version_of(&place, &text);
            let shown = match text {
                Ok(text) => (text.len() <= MAX_SHOWN_BYTES).then_some(text),
                Err(error) => (error.kind() == io::ErrorKind::NotFound).then(String::new),
            };
            Some(([(access.display(&place.absolute()), version)].into(), shown))
        });
        let (file_versions, shown) = look.await.ok().flatten().unwrap_or_default();
        let replaces = shown.filter(|_| arguments["content"].is_string());
        Review { wait: Wait::UnlessUnattended, file_versions, replaces, ..Review::default() }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        self.tool.call(arguments, context).await
    }
}

fn bytes_of(dir: &Dir, path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe or a device could block for ever.
    let file = dir.metadata(path)?;
    if !file.is_file() {
        return Err(io::Error::other("it is not a file; listFiles lists a folder"));
    }
    if file.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 16 MiB"));
    }
    dir.read(path)
}

fn text_of(dir: &Dir, path: &Path) -> io::Result<String> {
    let text = String::from_utf8(bytes_of(dir, path)?).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| io::Error::other("it is not UTF-8 text"))
}

/// Writes beside the file and renames, so that a crash or a full disk never leaves half of it.
fn store(Place { dir, path, .. }: &Place, content: &str) -> io::Result<()> {
    let existing = dir.metadata(path).ok();
    if existing.as_ref().is_some_and(|file| !file.is_file() || file.permissions().readonly()) {
        return Err(io::Error::other("it is read-only, or not a file"));
    }
    path.parent().map_or(Ok(()), |folder| dir.create_dir_all(folder))?;
    let draft = path.with_file_name(format!(".{}.tmp", RunId::random()));
    let mut file = dir.create(&draft)?;
    let written = existing.map_or(Ok(()), |existing| file.set_permissions(existing.permissions()));
    let written = written.and_then(|()| file.write_all(content.as_bytes())).and_then(|()| file.sync_all());
    written.and_then(|()| dir.rename(&draft, dir, path)).inspect_err(|_| drop(dir.remove_file(&draft)))
}

fn read(access: &Access, Read { path, offset, limit, column }: Read, context: &ToolContext) -> Result<String, String> {
    if let Some((skill, file)) = context.extensions.get::<Reach>().and_then(|reach| access.bundled(&path, reach)) {
        return read_bundled(skill, &file, context, |text| lines::page(text, offset, column, limit));
    }
    let place = access.locate(&path, Purpose::Read)?;
    let text = text_of(&place.dir, &place.path);
    // A read that fails counts too: it is how a run learns that a file is gone.
    context.files.record(&access.display(&place.absolute()), &version_of(&place, &text));
    if place.dir.is_file(&place.path)
        && let Ok(file) = place.dir.open(&place.path)
        && let Some(attached) = attach(&path, file, context)
    {
        return attached;
    }
    lines::page(&text.map_err(|fault| format!("{path}: {fault}"))?, offset, column, limit)
}

/// Reads one of a skill's files. An image or a PDF is attached, and text is given to `page`.
pub fn read_bundled(
    skill: &Skill,
    path: &str,
    context: &ToolContext,
    page: impl FnOnce(&str) -> Result<String, String>,
) -> Result<String, String> {
    let real = skill.locate(path)?;
    let file = real.is_file().then(|| std::fs::File::open(real).ok()).flatten();
    file.and_then(|file| attach(path, file, context)).unwrap_or_else(|| page(&skill.read_file(path)?))
}

/// Adds `file` to the call's result, if it is an image or a PDF.
fn attach(path: &str, mut file: impl io::Read, context: &ToolContext) -> Option<Result<String, String>> {
    const HEADER_BYTES: u64 = 32;
    let mut data = Vec::new();
    file.by_ref().take(HEADER_BYTES).read_to_end(&mut data).ok()?;
    if !Attachment::recognises(&data) {
        return None;
    }
    file.take(MAX_ATTACHMENT_BYTES as u64).read_to_end(&mut data).ok()?;
    Some(Attachment::new(path, data).map_err(|error| error.to_string()).map(|attachment| {
        let said = format!("{path} is {}.", attachment.media_type);
        context.attach(attachment);
        said
    }))
}

fn write(access: &Access, Replace { path, content }: Replace, context: &ToolContext) -> Result<String, String> {
    let place = access.locate(&path, Purpose::Write)?;
    let writer = Writer::wait_for_turn(context, access.display(&place.absolute()));
    let text = text_of(&place.dir, &place.path);
    let before = version_of(&place, &text);
    let after = version_of_text(&content);
    // A call that is made again after a crash may find its own work.
    if before != after {
        writer.check(&before)?;
        // The content may come from another run, which was the one to read the file.
        let gains_mark = |text: &str| content.matches(REDACTED).count() > text.matches(REDACTED).count();
        if text.is_ok_and(|text| gains_mark(&text) && (access.project.holds_secret)(&text)) {
            return Err(wording::REDACTED_ARGUMENT.to_owned());
        }
        store(&place, &content).map_err(|fault| format!("{path}: {fault}"))?;
    }
    writer.wrote(before, after);
    Ok(format!("Wrote {} bytes to {path}.", content.len()))
}

fn edit(access: &Access, edit: Edit, context: &ToolContext) -> Result<String, String> {
    let Edit { path, old, new, all } = edit;
    if old.is_empty() {
        return Err("`old` is empty; writeFile replaces a whole file".to_owned());
    }
    let place = access.locate(&path, Purpose::Write)?;
    let writer = Writer::wait_for_turn(context, access.display(&place.absolute()));
    let text = text_of(&place.dir, &place.path).map_err(|error| format!("{path}: {error}"))?;
    let before = version_of_text(&text);
    writer.check(&before)?;
    let (edited, count) = lines::replace(&text, &old, &new);
    match count {
        0 => Err(format!("{path} does not hold that text; read it, and copy the text exactly")),
        count if count > 1 && !all => {
            Err(format!("{path} holds that text {count} times; give more of it, or set `all`"))
        }
        count => {
            store(&place, &edited).map_err(|error| format!("{path}: {error}"))?;
            writer.wrote(before, version_of_text(&edited));
            Ok(format!("Replaced {count} in {path}."))
        }
    }
}
