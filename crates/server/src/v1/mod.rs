//! Our own API. It is the operator's, but for the routes that are opened to users or to approvers.

mod catalog;
mod changes;
mod conversations;
mod decisions;
mod events;
mod explain;
mod library;
mod operation;
mod problems;
mod reports;
mod runs;
mod services;
mod team;
mod triggers;
mod users;
mod views;

use std::sync::Arc;

use axum::Router;
use axum::http::Method;
use serde_json::Value;
use workforce_core::discovery::Discovered;
use workforce_core::inventory::{Hire, InventoryEvent};
use workforce_core::memory::Memory;
use workforce_core::reach::WorkerVersion;
use workforce_core::store::Erased;
use workforce_runtime::insight::{Diff, Gaps, UsageRow};
use workforce_runtime::{Event, Outcome, TriggerStatus};

use self::operation::{Api, Operation};
use crate::role::Role;
use crate::shared::Shared;

pub(crate) fn routes() -> Router<Arc<Shared>> {
    let mut api = Api::new();
    api.route(Method::GET, "/v1/status", catalog::status, "What is loaded")
        .gives::<catalog::Overview>(200, "The counts");
    api.route(Method::GET, "/v1/problems", problems::all, "What `check` finds in the files")
        .gives::<Vec<Value>>(200, "The diagnostics");
    api.route(Method::POST, "/v1/discover", catalog::discover, "Ask the door, as the operator or as a worker")
        .takes::<catalog::Asking>()
        .gives::<Discovered>(200, "The tool's answer");

    api.route(Method::GET, "/v1/workers", catalog::workers, "List the workers")
        .gives::<Vec<catalog::Worker>>(200, "In order of id");
    api.route(Method::POST, "/v1/workers", catalog::hire, "Hire a worker")
        .takes::<Hire>()
        .gives::<catalog::Worker>(201, "The hire");
    api.route(Method::GET, "/v1/workers/{id}", catalog::worker, "Read a worker, with its prompt and reach")
        .gives::<catalog::Detailed>(200, "The worker");
    api.route(Method::DELETE, "/v1/workers/{id}", catalog::fire, "Fire a hire")
        .gives::<catalog::Fired>(200, "Who went");
    api.route(Method::GET, "/v1/inventory", catalog::inventory, "Read the inventory")
        .query::<catalog::Paging>()
        .gives::<Vec<InventoryEvent>>(200, "The earliest first");
    api.route(Method::GET, "/v1/inventory/workers/{id}", catalog::worker_at, "Read a worker as it was")
        .query::<catalog::At>()
        .gives::<WorkerVersion>(200, "What it was told and could use");
    api.route(Method::GET, "/v1/definitions/{digest}", catalog::definition, "Read the definition behind a digest")
        .gives::<Value>(200, "The definition");

    api.route(
        Method::GET,
        "/v1/runs/{id}/prompts",
        runs::prompts,
        "Read the system prompts that a run's model was sent",
    )
    .gives::<Vec<String>>(200, "In order. There are several if the run's reach changed");
    api.route(Method::GET, "/v1/events", events::of_workforce, "Stream what happens")
        .query::<events::Previewing>()
        .streams::<Value>("`status`, `inventory` and `run` events");
    api.route(Method::DELETE, "/v1/users/{id}", users::forget, "Erase all of a user")
        .gives::<Erased>(200, "The counts");

    api.route(Method::GET, "/v1/library", library::list, "List the skills and the resources")
        .query::<library::Paging>()
        .gives::<library::Page>(200, "A page");
    api.route(Method::GET, "/v1/library/item", library::read, "Read a skill or a resource")
        .query::<library::Named>()
        .gives::<library::Whole>(200, "Its text, and who can use it");
    api.route(Method::GET, "/v1/usage", reports::usage, "Add up tokens and cost")
        .query::<reports::UsageQuery>()
        .gives::<Vec<UsageRow>>(200, "In order of key");
    api.route(Method::GET, "/v1/gaps", reports::gaps, "Find what is asked in vain, and what is never used")
        .query::<reports::GapsQuery>()
        .gives::<Gaps>(200, "The gaps");
    api.route(Method::GET, "/v1/diff", reports::diff, "Compare the files with a git revision")
        .query::<reports::Against>()
        .gives::<Diff>(200, "Who gains and loses what");
    api.route(Method::POST, "/v1/library/uses", library::uses, "Count the uses of skills and resources")
        .takes::<library::Counted>()
        .gives::<library::Uses>(200, "The counts");
    add_explaining_routes(&mut api);
    add_trigger_routes(&mut api);
    api.open_to = &[Role::User, Role::Approver];
    api.route(Method::GET, "/v1/runs", runs::list, "List runs")
        .query::<runs::ListQuery>()
        .gives::<Vec<Outcome>>(200, "The latest top runs first, each followed by the runs under it");
    api.route(Method::GET, "/v1/runs/{id}", runs::read, "Read a run, or wait for it")
        .query::<runs::Waiting>()
        .gives::<Outcome>(200, "The run");
    add_approver_routes(&mut api);
    add_user_routes(&mut api);
    api.finish()
}

fn add_explaining_routes(api: &mut Api) {
    api.route(Method::GET, "/v1/team", team::page, "Search the workers, with the health of remote ones")
        .query::<team::Search>()
        .gives::<team::TeamPage>(200, "A page");
    api.route(Method::GET, "/v1/workers/{id}/neighbours", team::neighbours, "Read a worker's callers and delegates")
        .gives::<team::Neighbours>(200, "By team");
    api.route(
        Method::GET,
        "/v1/workers/{id}/explain",
        explain::reach,
        "Explain what is in and out of a worker's reach",
    )
    .query::<explain::Narrowing>()
    .gives::<explain::Explained>(200, "By rule");
    api.route(Method::POST, "/v1/workers/{id}/preview", explain::preview, "See what a request would send to a model")
        .takes::<explain::Draft>()
        .gives::<Value>(200, "As `workforce prompt --json` prints it");
    api.route(Method::POST, "/v1/discover/explain", explain::ranking, "Ask the door, and see which words match")
        .takes::<catalog::Asking>()
        .gives::<explain::Ranked>(200, "The tool's answer, in full detail");
    api.route(Method::GET, "/v1/problems/page", problems::page, "Search what `check` finds")
        .query::<problems::Narrowing>()
        .gives::<problems::Page>(200, "A page");
    api.route(Method::GET, "/v1/changes", changes::latest, "Read the workers' events, from the latest")
        .query::<changes::Before>()
        .gives::<Vec<InventoryEvent>>(200, "Up to 50");
    api.route(Method::GET, "/v1/changes/{seq}", changes::change, "Read what an event changed")
        .gives::<changes::Change>(200, "The definition on both sides");
    api.route(Method::GET, "/v1/services", services::list, "List the MCP servers, and start none")
        .gives::<Value>(200, "`in_use`, `services` and `problems`");
    api.route(Method::POST, "/v1/services/check", services::check, "Contact the MCP servers that are in use")
        .gives::<Value>(200, "As the list");
    api.route(Method::GET, "/v1/conversations", conversations::list, "Search the conversations")
        .query::<conversations::Search>()
        .gives::<conversations::Page>(200, "A page");
    api.route(Method::GET, "/v1/runs/{id}/sent/{position}", conversations::sent, "Read what led to a model's reply")
        .gives::<conversations::Sent>(200, "The system prompt and the messages");
}

fn add_trigger_routes(api: &mut Api) {
    api.route(Method::GET, "/v1/triggers", triggers::list, "List the triggers")
        .gives::<Vec<TriggerStatus>>(200, "By worker");
    api.route(Method::POST, "/v1/triggers/{worker}/{name}/fire", triggers::fire, "Start a trigger now")
        .takes::<triggers::Fire>()
        .gives::<Outcome>(202, "Its run");
    api.route(Method::POST, "/v1/triggers/{worker}/{name}/pause", triggers::pause, "Keep a trigger from firing")
        .gives::<Vec<TriggerStatus>>(200, "Every trigger");
    api.route(Method::POST, "/v1/triggers/{worker}/{name}/resume", triggers::resume, "Let it fire again").gives::<Vec<
        TriggerStatus,
    >>(
        200,
        "Every trigger",
    );
}

const DECISION_KEY: &str = "The same decision with the same key decides nothing more, and gives the run again";

/// Says that a route starts or continues a run.
fn driven(operation: Operation<'_>) {
    operation
        .query::<runs::Waiting>()
        .gives::<Outcome>(200, "It is over, or waits for a person")
        .gives::<Outcome>(202, "It is under way");
}

fn add_approver_routes(api: &mut Api) {
    api.open_to = &[Role::Approver];
    api.route(Method::GET, "/v1/runs/{id}/decision", decisions::decision, "Read who decided a call, by its id")
        .gives::<decisions::Decided>(200, "The decision");
    driven(
        api.route(Method::POST, "/v1/runs/{id}/approve", decisions::approve, "Approve a waiting call, by its id")
            .header("Idempotency-Key", DECISION_KEY),
    );
    driven(
        api.route(Method::POST, "/v1/runs/{id}/deny", decisions::deny, "Deny a waiting call, by its id")
            .takes::<decisions::Denial>()
            .header("Idempotency-Key", DECISION_KEY),
    );
}

fn add_user_routes(api: &mut Api) {
    api.open_to = &[Role::User];
    driven(
        api.route(Method::POST, "/v1/runs", runs::start, "Start a run")
            .takes::<runs::Start>()
            .header("Idempotency-Key", "The same task with the same key gives the first run again"),
    );
    driven(
        api.route(Method::POST, "/v1/runs/{id}/answer", decisions::answer, "Answer a question, by its id")
            .takes::<decisions::AnswerBody>()
            .header("Idempotency-Key", DECISION_KEY),
    );
    driven(api.route(Method::POST, "/v1/runs/{id}/resume", runs::resume, "Resume an interrupted run"));
    api.route(Method::POST, "/v1/runs/{id}/cancel", runs::cancel, "Cancel a run and the runs under it")
        .gives::<Outcome>(200, "The run");
    api.route(Method::GET, "/v1/runs/{id}/events", events::of_run, "Stream a run's events")
        .query::<events::Following>()
        .streams::<Event>("Until nobody drives the run");
    api.route(Method::GET, "/v1/memories", users::memories, "List a user's memories")
        .query::<users::Whose>()
        .gives::<Vec<Memory>>(200, "The earliest first");
    api.route(Method::DELETE, "/v1/memories/{id}", users::delete_memory, "Delete a memory")
        .query::<users::Whose>()
        .gives::<Vec<Memory>>(200, "Those that are left");
}
