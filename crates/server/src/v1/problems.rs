//! What `check` finds in the files.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_roster::{Diagnostic, Severity, render};
use workforce_runtime::Error;

use crate::problem::ApiResult;
use crate::shared::{Shared, State};

const PAGE: usize = 50;

/// A diagnostic as `check --json` prints it.
#[derive(Serialize)]
pub(super) struct Rendered {
    #[serde(flatten)]
    diagnostic: Diagnostic,
    /// As `check` prints it, with its source line.
    rendered: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Narrowing {
    /// Only those with this code.
    code: Option<String>,
    /// Only those whose path or message holds this text.
    query: Option<String>,
    /// How many to skip.
    offset: Option<usize>,
}

/// A page of problems, and the counts of all.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ProblemPage")]
pub(super) struct Page {
    errors: usize,
    warnings: usize,
    /// How many have each code.
    codes: BTreeMap<&'static str, usize>,
    /// Whether the last save could not be taken up at all, so that the version before it still runs.
    stuck: bool,
    /// How many match.
    total: usize,
    /// Up to 50: the errors first, and the tree's own before those of imports.
    #[schemars(with = "Vec<Value>")]
    problems: Vec<Rendered>,
}

pub(super) fn is_of_untrusted_server(diagnostic: &Diagnostic) -> bool {
    diagnostic.code() == "needs-trust" && diagnostic.message().contains("mcp.")
}

pub(super) fn with_help(diagnostic: &Diagnostic) -> String {
    [diagnostic.message()].into_iter().chain(diagnostic.help()).collect::<Vec<_>>().join("; ")
}

fn rendered(diagnostic: Diagnostic) -> Rendered {
    Rendered { rendered: render(&diagnostic, false), diagnostic }
}

/// Finding and rendering problems both read files.
async fn with_problems<T: Send + 'static>(
    shared: &Shared,
    show: impl FnOnce(Vec<Diagnostic>) -> T + Send + 'static,
) -> ApiResult<Json<T>> {
    let world = shared.host().world.clone();
    let shown = tokio::task::spawn_blocking(move || show(world.problems()));
    Ok(Json(shown.await.map_err(|error| Error::System(error.to_string()))?))
}

pub(super) async fn all(shared: State) -> ApiResult<Json<Vec<Rendered>>> {
    with_problems(&shared, |found| found.into_iter().map(rendered).collect()).await
}

pub(super) async fn page(shared: State, Query(narrowing): Query<Narrowing>) -> ApiResult<Json<Page>> {
    let Narrowing { code, query, offset } = narrowing;
    let text = query.unwrap_or_default().trim().to_lowercase();
    let stuck = shared.host().world.is_stuck();
    let root = shared.host().world.snapshot().catalog.roster.root.clone();
    let show = move |mut found: Vec<Diagnostic>| {
        let errors = found.iter().filter(|it| it.severity() == Severity::Error).count();
        let warnings = found.len() - errors;
        let mut codes = BTreeMap::new();
        found.iter().for_each(|it| *codes.entry(it.code()).or_default() += 1);

        found.retain(|it| code.as_ref().is_none_or(|code| it.code() == code));
        found.retain(|it| format!("{} {}", it.path().display(), it.message()).to_lowercase().contains(&text));
        found.sort_by_key(|it| (it.severity() != Severity::Error, !it.path().starts_with(&root)));
        let total = found.len();
        let problems = found.into_iter().skip(offset.unwrap_or_default()).take(PAGE).map(rendered).collect();
        Page { errors, warnings, codes, stuck, total, problems }
    };
    with_problems(&shared, show).await
}
