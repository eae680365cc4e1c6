//! Skills as MCP prompts, and resources as MCP resources, for clients that show those to a person.

use rmcp::ErrorData;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, PaginatedRequestParams, Prompt, PromptArgument, PromptMessage,
    ReadResourceResult, Resource, ResourceContents, Role,
};
use serde_json::json;
use workforce_core::catalog::RESOURCE_SCHEME;
use workforce_core::discovery::skill_purpose;
use workforce_core::reach::Reach;

const PAGE_SIZE: usize = 200;

/// The page of `all` that `request` asks for, and the next one's cursor.
fn page<T>(
    all: impl Iterator<Item = T>,
    request: Option<PaginatedRequestParams>,
) -> Result<(Vec<T>, Option<String>), ErrorData> {
    let offset = request.and_then(|request| request.cursor).map_or(Ok(0), |cursor| cursor.parse::<usize>());
    let offset = offset.map_err(|_| ErrorData::invalid_params("that cursor was not given out here", None))?;
    let mut rest = all.skip(offset);
    let page = rest.by_ref().take(PAGE_SIZE).collect();
    Ok((page, rest.next().map(|_| (offset + PAGE_SIZE).to_string())))
}

pub(super) fn prompts(
    reach: &Reach,
    request: Option<PaginatedRequestParams>,
) -> Result<(Vec<Prompt>, Option<String>), ErrorData> {
    let prompts = reach.skills().map(|skill| {
        let input = PromptArgument::new("input")
            .with_description(skill.argument_hint.as_deref().unwrap_or("What to apply it to"));
        Prompt::new(&*skill.name, Some(skill_purpose(skill)), Some(vec![input.with_required(false)]))
    });
    page(prompts, request)
}

pub(super) fn prompt(reach: &Reach, request: &GetPromptRequestParams) -> Result<GetPromptResult, ErrorData> {
    let input = request.arguments.as_ref().and_then(|arguments| arguments.get("input"));
    let body = reach
        .call_load_skill(&json!({"name": request.name, "input": input}), &[])
        .map_err(|why| ErrorData::invalid_params(why, None))?;
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, body)]))
}

pub(super) fn resources(
    reach: &Reach,
    request: Option<PaginatedRequestParams>,
) -> Result<(Vec<Resource>, Option<String>), ErrorData> {
    let resources = reach.resources().map(|resource| {
        let uri = format!(
            "{RESOURCE_SCHEME}{}",
            resource.id.split('/').map(crate::published::segment).collect::<Vec<_>>().join("/")
        );
        Resource::new(uri, &*resource.id).with_description(&resource.description).with_mime_type("text/markdown")
    });
    page(resources, request)
}

pub(super) async fn resource(reach: &Reach, uri: &str) -> Result<ReadResourceResult, ErrorData> {
    let plain = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
    // A resource goes whole, since this method has no way to read on.
    let text = match plain.strip_prefix(RESOURCE_SCHEME).and_then(|id| reach.resource(id)) {
        Some(resource) => Ok(resource.body.to_string()),
        None => read_text(reach, &json!({"uri": plain})).await,
    };
    let text = text.map_err(|why| ErrorData::resource_not_found(why, Some(json!({"uri": uri}))))?;
    Ok(ReadResourceResult::new(vec![ResourceContents::text(text, uri)]))
}

/// What `readResource` answers. An outside caller gets only text.
pub(super) async fn read_text(reach: &Reach, arguments: &serde_json::Value) -> Result<String, String> {
    let context = workforce_core::tool::ToolContext::default();
    let text = workforce_runtime::world::read_resource(reach, arguments, &context).await?;
    if context.take_attached().is_empty() { Ok(text) } else { Err(format!("{text} Only text is served here.")) }
}
