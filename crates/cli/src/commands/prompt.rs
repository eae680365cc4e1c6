//! `workforce prompt`.

use crate::args::{Global, OnBehalf};
use crate::failure::{Done, Exit};
use crate::output::{
    BOLD, DIM, NAME, safe, {self},
};

pub(super) async fn run(global: &Global, worker: &str, task: Option<&str>, on_behalf: &OnBehalf) -> Done {
    let team = global.builder().wait_for_vectors().open_copy(on_behalf.user.as_deref()).await?;
    global.mention(&team.diagnostics());
    let prompt = team.prompt_for(&on_behalf.task(worker, task.unwrap_or_default())).await?;
    team.host().world.take_notices().iter().for_each(output::warn);
    team.close().await;
    if global.json {
        output::json(&prompt);
        return Ok(Exit::Success);
    }
    output::line(format_args!(
        "{BOLD}System{BOLD:#}\n{}\n\n{BOLD}Tools{BOLD:#} ({})",
        safe(&prompt.system),
        prompt.tools.len()
    ));
    for tool in &prompt.tools {
        let is_required =
            |name: &str| tool.parameters["required"].as_array().is_some_and(|required| required.contains(&name.into()));
        let names = tool.parameters["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
        let names: Vec<String> =
            names.map(|name| format!("{name}{}", if is_required(name) { "" } else { "?" })).collect();
        output::line(format_args!(
            "  {NAME}{}{NAME:#} {{{}}}\n      {}",
            tool.name,
            safe(&names.join(", ")),
            safe(&tool.description)
        ));
    }
    if let Some(message) = &prompt.message {
        output::line(format_args!("\n{BOLD}Message{BOLD:#}\n{}", safe(message)));
    }
    output::line(format_args!("\n{DIM}About {} tokens at each step.{DIM:#}", prompt.tokens));
    Ok(Exit::Success)
}
