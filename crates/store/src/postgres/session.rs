//! The settings of each session. They are set by a statement, since PgBouncer refuses or drops startup options.

use sqlx::postgres::PgPoolOptions;
use sqlx::{PgConnection, query};

const SESSION_SETTINGS: [(&str, &str); 6] = [
    ("default_transaction_isolation", "read committed"),
    ("client_min_messages", "error"),
    // These free the locks of a process that froze while it migrated, or of a machine that is gone.
    ("idle_in_transaction_session_timeout", "60s"),
    ("tcp_keepalives_idle", "10"),
    ("tcp_keepalives_interval", "5"),
    ("tcp_keepalives_count", "3"),
];

/// Points a new connection at `schema`.
pub(super) async fn prepare(connection: &mut PgConnection, schema: &str) -> sqlx::Result<()> {
    let search_path = format!("\"{schema}\"");
    let settings = SESSION_SETTINGS.into_iter().chain([("search_path", search_path.as_str())]);
    let (names, values): (Vec<&str>, Vec<&str>) = settings.unzip();
    let sql = "SELECT set_config(name, value, false) FROM unnest($1::text[], $2::text[]) AS setting (name, value)";
    query(sql).bind(names).bind(values).execute(connection).await.map(drop)
}

/// A pool whose connections are all prepared.
pub(super) fn pool_options(schema: &str) -> PgPoolOptions {
    let schema = schema.to_owned();
    PgPoolOptions::new().after_connect(move |connection, _| {
        let schema = schema.clone();
        Box::pin(async move { prepare(connection, &schema).await })
    })
}
