//! The console's files. They hold no data, so they answer with no token; the pages read `/v1`.

mod markdown;

use std::sync::Arc;

use axum::Router;
use axum::extract::OriginalUri;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::shared::Shared;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";
const MARKUP: &AsciiSet = &CONTROLS.add(b'"').add(b'\'').add(b'<').add(b'>').add(b'&').add(b'\\');

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { &[$((concat!("/console/", $name), include_str!(concat!("static/", $name)))),*] };
}

/// Each file's path and text.
const FILES: &[(&str, &str)] = embedded![
    "api.js",
    "app.js",
    "base.css",
    "cards.js",
    "chart.js",
    "composer.js",
    "diff.js",
    "dom.js",
    "graph.js",
    "icon.svg",
    "markdown.js",
    "pages.css",
    "pages/chat.js",
    "pages/discover.js",
    "pages/inbox.js",
    "pages/insights.js",
    "pages/inventory.js",
    "pages/library.js",
    "pages/problems.js",
    "pages/runs.js",
    "pages/services.js",
    "pages/team.js",
    "pages/triggers.js",
    "pages/worker.js",
    "previews.js",
    "run.js",
    "timeline.js",
    "view.js",
];

/// Whether `path` is one of the console's files.
pub(crate) fn is_file(path: &str) -> bool {
    path == "/" || FILES.iter().any(|(own, _)| *own == path)
}

fn file<T: IntoResponse>(kind: &'static str, text: T) -> impl IntoResponse + use<T> {
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, text)
}

/// Nested at `/team`, the page's address has no final slash, so its links must start with `team/`.
async fn index(OriginalUri(uri): OriginalUri) -> impl IntoResponse {
    let folder = match uri.path().rsplit('/').next().unwrap_or_default() {
        "" => "\"./console/".to_owned(),
        last => format!("\"./{}/console/", utf8_percent_encode(last, MARKUP)),
    };
    file("text/html; charset=utf-8", include_str!("static/index.html").replace("\"./console/", &folder))
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    let routes = Router::new().route("/", get(index)).route("/console/api/markdown", post(markdown::tokens));
    FILES.iter().fold(routes, |router, &(path, text)| {
        let kind = match path.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        router.route(path, get(move || async move { file(kind, text).into_response() }))
    })
}
