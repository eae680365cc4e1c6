//! The built-in tools, which let a team in Markdown alone do work.

mod files;
mod project;
mod search;
mod shell;

use std::sync::Arc;

use workforce_core::{Flows, FunctionTool, GrantedTool, Handler, Tool, staffing_tools, tool};
use workforce_roster::Roster;

use self::project::Project;
use self::shell::Shell;
use crate::app::App;

/// A tool whose `work` blocks on the project's files.
fn file_tool<A>(
    name: &str,
    project: &Arc<Project>,
    work: fn(&project::Opened, A) -> Result<String, String>,
) -> FunctionTool
where
    A: serde::de::DeserializeOwned + schemars::JsonSchema + Send + 'static,
{
    let project = project.clone();
    let call = move |arguments: A| {
        let project = project.clone();
        async move {
            let done = tokio::task::spawn_blocking(move || work(&project.open()?, arguments)).await;
            done.map_err(|fault| fault.to_string())?
        }
    };
    tool(call).name(name)
}

/// The built-in tools that the app, or else `workforce.toml`, grants. An app's own tool of the same name wins.
pub(crate) fn built_in(app: &App, flows: &Flows, roster: &Roster) -> Vec<Arc<GrantedTool>> {
    let settings = &roster.config.tools;
    let project = Arc::new(Project::new(roster, app.state.file()));
    let is_taken = |name: &str| app.tools.iter().any(|tool| tool.spec.name == name) || flows.have_tool(name);
    let mut names: Vec<&String> =
        app.grant.as_ref().unwrap_or(&settings.grant).iter().filter(|name| !is_taken(name)).collect();
    names.sort_unstable();
    names.dedup();

    let mut granted = Vec::new();
    for name in names {
        // An app that names its own grants takes no word from the file on what may run unattended.
        let unattended = app.unattended.contains(name) || (app.grant.is_none() && settings.unattended.contains(name));
        let attended = |tool: FunctionTool| if unattended { tool } else { tool.needs_approval() };
        let tool = match name.as_str() {
            "readFile" => file_tool(name, &project, files::read).read_only(),
            "listFiles" => file_tool(name, &project, search::list).read_only(),
            "searchFiles" => file_tool(name, &project, search::search).read_only(),
            "writeFile" => attended(file_tool(name, &project, files::write).idempotent()),
            "editFile" => attended(file_tool(name, &project, files::edit)),
            "shell" => {
                let shell = Arc::new(Shell::new(&roster.project, settings));
                attended(tool(move |arguments| shell.clone().run(arguments)).name(name))
            }
            _ => {
                granted.extend(staffing_tools().into_iter().filter(|tool| tool.spec.name == *name).map(Arc::new));
                continue;
            }
        };
        granted.push(Arc::new(GrantedTool::built_in(tool.spec(), Handler::Tool(Arc::new(tool)))));
    }
    granted
}
