//! The workforce as an MCP server, in both eras of the protocol. Its tools are those of an outside caller's reach.

mod offers;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use axum::routing::get;
use axum::{Json, Router};
use rmcp::model::ProgressNotificationParam;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, Implementation, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, MetaObject, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use workforce_core::model::ToolCall;
use workforce_core::reach::Reach;
use workforce_core::run::Status;
use workforce_core::tool::{Handler, ToolSpec};
use workforce_core::wording;
use workforce_runtime::{Error, Outcome, Result, Task, Workforce};

use crate::access::Base;
use crate::published::DEFAULT_DOMAIN;
use crate::role::Visitor;
use crate::runner::Runner;
use crate::shared::{Shared, State};

const INSTRUCTIONS: &str = "A team of workers, with skills and resources. Call discover with what you need, \
    then delegate to a worker, load a skill or read a resource.";

/// A reload can change any answer at any moment, so none may be cached.
macro_rules! uncached {
    ($result:expr) => {{
        let mut result = $result;
        (result.ttl_ms, result.cache_scope) = (Some(0), Some(CacheScope::Private));
        result
    }};
}

#[derive(Clone)]
struct Team {
    team: Workforce,
    runner: Arc<Runner>,
    /// Runs that came over HTTP are a server's to resume. Those from stdio go with their client.
    channel: Option<&'static str>,
}

pub(crate) fn routes(shared: &Arc<Shared>) -> Router<Arc<Shared>> {
    let team = Team { team: shared.team.clone(), runner: shared.runner.clone(), channel: Some("mcp") };
    // `access` checks Host and Origin for every route. With no sessions, any node can answer any request.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts().with_legacy_session_mode(false);
    let config = config.with_cancellation_token(shared.runner.drained.child_token());
    let service =
        StreamableHttpService::new(move || Ok(team.clone()), Arc::new(NeverSessionManager::default()), config);
    let card = async |shared: State, Base(base): Base| {
        Json(server_card(
            shared.host().world.snapshot().catalog.roster.config.serve.domain.as_deref().unwrap_or(DEFAULT_DOMAIN),
            &base,
        ))
    };
    Router::new().route_service("/mcp", service).route("/mcp/server-card", get(card))
}

pub(crate) fn server_card(domain: &str, base: &str) -> Value {
    json!({
        "$schema": "https://static.modelcontextprotocol.io/schemas/v2/server-card.schema.json",
        "name": format!("{}/workforce", domain.rsplit('.').collect::<Vec<_>>().join(".")),
        "version": env!("CARGO_PKG_VERSION"),
        "description": "A team of workers to discover and delegate to, with skills and resources.",
        "remotes": [{"type": "streamable-http", "url": format!("{base}/mcp")}],
    })
}

/// Serves `team` to the MCP client on stdin and stdout, until that closes stdin.
pub async fn serve_mcp_on_stdio(team: &Workforce) -> Result<()> {
    let runner = Arc::new(Runner::new(team));
    let served =
        Team { team: team.clone(), runner: runner.clone(), channel: None }.serve(rmcp::transport::stdio()).await;
    let ended = match served {
        Ok(service) => service.waiting().await.map(drop).map_err(|error| error.to_string()),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.to_string()),
    };
    runner.drain(Duration::ZERO).await;
    ended.map_err(|why| Error::System(format!("the MCP client did not follow the protocol: {why}")))
}

fn internal(error: impl std::fmt::Display) -> ErrorData {
    tracing::error!("an MCP request failed: {error}");
    ErrorData::internal_error(crate::problem::CAUSE_WITHHELD, None)
}

fn tool(spec: ToolSpec) -> Tool {
    let Value::Object(schema) = spec.parameters else {
        return Tool::new(spec.name, spec.description, serde_json::Map::new());
    };
    Tool::new(spec.name, spec.description, schema).with_annotations(ToolAnnotations::new().read_only(spec.read_only))
}

fn tool_result(answer: Result<String, String>) -> CallToolResult {
    match answer {
        Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
        Err(why) => CallToolResult::error(vec![ContentBlock::text(why)]),
    }
}

/// The result of `delegate`. A model reads the text, and a program reads `_meta`.
fn delegate_result(outcome: &Outcome) -> CallToolResult {
    let answer = match (outcome.status, outcome.failure) {
        (Status::Completed, _) if outcome.truncated => Ok(wording::delegate_cut_short(&outcome.text())),
        (Status::Completed, _) => Ok(outcome.text().into_owned()),
        (Status::Waiting, _) if outcome.approvals.is_empty() => {
            Err(format!("{outcome}\nFind that out, and delegate the whole task again with the answer in it."))
        }
        (Status::Waiting, _) => {
            let commands: Vec<_> =
                outcome.approvals.iter().map(|call| format!("workforce runs approve {}", call.id)).collect();
            Err(format!("{outcome}, which only the operator can give: {}", commands.join("; ")))
        }
        (_, Some(failure)) => Err(wording::delegate_failed(failure, &outcome.to_string())),
        _ => Err(outcome.to_string()),
    };
    let mut meta = MetaObject::default();
    meta.insert("run".to_owned(), json!(outcome.run));
    meta.insert("failure".to_owned(), json!(outcome.failure));
    meta.insert("truncated".to_owned(), json!(outcome.truncated));
    tool_result(answer).with_meta(Some(meta))
}

/// Tells a client that asked for progress that the run goes on, since clients give up on a silent call.
async fn report_progress(context: &RequestContext<RoleServer>) -> Infallible {
    const INTERVAL: Duration = Duration::from_secs(10);
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    let mut seconds = 0.0;
    loop {
        let progress = ProgressNotificationParam::new(token.clone(), seconds).with_message("The worker is at work.");
        let _ = context.peer.notify_progress(progress).await;
        tokio::time::sleep(INTERVAL).await;
        seconds += INTERVAL.as_secs_f64();
    }
}

impl Team {
    async fn reach(&self) -> Result<Reach, ErrorData> {
        self.team.host().world.current().await.map(Reach::outside).map_err(internal)
    }

    async fn delegate(
        &self,
        reach: &Reach,
        arguments: &Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<Outcome, String> {
        // A client on stdio has no request, and is whoever started the process.
        let visitor = context.extensions.get::<Parts>().and_then(|request| request.extensions.get::<Visitor>());
        let principal = visitor.map(Visitor::principal).unwrap_or_default();
        let (worker, task) = reach.call_delegate(arguments)?;
        let task = Task::new(worker.id(), task).principal(principal).channel(self.channel).by_program();
        let started = self.runner.drive(self.team.start(task)).await.map_err(|problem| problem.message)?;
        let id = started.id.clone();
        let working = async {
            tokio::select! { outcome = started.outcome(None) => outcome, never = report_progress(context) => match never {} }
        };
        let outcome = match context.ct.run_until_cancelled(working).await {
            Some(outcome) => outcome,
            None if self.runner.drained.is_cancelled() => self.team.outcome(&id).await,
            None => self.team.cancel(&id).await,
        };
        outcome.map_err(|error| internal(error).message.into_owned())
    }
}

impl ServerHandler for Team {
    fn get_info(&self) -> ServerConfig {
        let identity = Implementation::new("workforce", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools().build())
            .with_server_info(identity)
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(uncached!(ListToolsResult::with_all_items(self.reach().await?.tool_specs().into_iter().map(tool).collect())))
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let (prompts, next_cursor) = offers::prompts(&self.reach().await?, request)?;
        Ok(uncached!(ListPromptsResult { next_cursor, ..ListPromptsResult::with_all_items(prompts) }))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        Ok(offers::prompt(&self.reach().await?, &request)?.into())
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let (resources, next_cursor) = offers::resources(&self.reach().await?, request)?;
        Ok(uncached!(ListResourcesResult { next_cursor, ..ListResourcesResult::with_all_items(resources) }))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(uncached!(ListResourceTemplatesResult::default()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Ok(uncached!(offers::resource(&self.reach().await?, &request.uri).await?).into())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let reach = self.reach().await?;
        let call = ToolCall::new("", request.name, request.arguments.unwrap_or_default().into());
        let answer = match reach.accept(&call) {
            Err(why) if !reach.offers(&call.name) => {
                return Err(ErrorData::invalid_params(why, None));
            }
            Err(why) => Err(why),
            Ok(accepted) => match (&accepted.tool.handler, &accepted.arguments) {
                (Handler::Discover, arguments) => reach.call_discover(arguments).await,
                (Handler::LoadSkill, arguments) => reach.call_load_skill(arguments, &[]),
                (Handler::ReadResource, arguments) => offers::read_text(&reach, arguments).await,
                (_, arguments) => match self.delegate(&reach, arguments, &context).await {
                    Ok(outcome) => return Ok(delegate_result(&outcome).into()),
                    Err(why) => Err(why),
                },
            },
        };
        Ok(tool_result(answer).into())
    }
}
