//! Prints a workflow's history as the replay test reads it. It takes Temporal's URL and the run's id.

use std::io::Write;

use temporalio_client::{Client, ClientOptions, ConnectionOptions};
use workforce_temporal::RunWorkflow;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (url, run) = std::env::args().nth(1).zip(std::env::args().nth(2)).ok_or("give http://HOST:PORT and a run")?;
    let connection = ConnectionOptions::new(url::Url::parse(&url)?).build();
    let client = Client::connect(connection, ClientOptions::new("default").build()).await?;
    let history = client.get_workflow_handle::<RunWorkflow>(run).fetch_history(Default::default());
    Ok(std::io::stdout().write_all(&history.to_json().await?)?)
}
