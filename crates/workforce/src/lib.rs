//! Teams of LLM workers, declared in Markdown.
//!
//! A [`Workforce`] loads a folder of WORKER.md and SKILL.md files, reconciles it with an append-only inventory, and
//! runs its workers. They find each other, their skills and their resources through one `discover` tool.
//!
//! ```
//! use workforce::Workforce;
//!
//! # #[tokio::main] async fn main() -> workforce::Result<()> {
//! let team = Workforce::builder("workforce").state("memory").model("offline").open().await?;
//! let answer = team.run("front-desk", "How long does a refund take?").await?;
//! assert!(answer.text().contains("business days"));
//! # Ok(()) }
//! ```
//!
//! The app grants and files narrow. A [`Flow`] says what its workers may have, and a [`tool`] is an async function:
//!
//! ```
//! use workforce::{Discovery, Flow, Resources, Skills, Workforce, tool};
//!
//! /// Look up an order by its number.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Order {
//!     number: u32,
//! }
//!
//! async fn lookup_order(order: Order) -> Result<String, std::io::Error> {
//!     Ok(format!("Order {} left the warehouse today.", order.number))
//! }
//!
//! # #[tokio::main] async fn main() -> workforce::Result<()> {
//! let team = Workforce::builder("workforce")
//!     .state("memory")
//!     .tool(tool(lookup_order).read_only())
//!     .flow(
//!         "agent",
//!         Flow::agent()
//!             .uses(Skills::new().allowed(["take-complaint"]).catalog_context(false))
//!             .uses(Discovery::new().source(Resources::new())),
//!     )
//!     .open()
//!     .await?;
//! assert!(!team.prompt("front-desk").await?.system.contains("take-complaint"));
//! # Ok(()) }
//! ```
//!
//! | feature | on by default | gives |
//! |---|---|---|
//! | `providers` | yes | OpenAI, Anthropic, Gemini, Ollama and OpenRouter models |
//! | `sqlite` | yes | state in a file; without it, state is in memory |
//! | `connect` | no | MCP servers' tools, remote workers, ARD registries and service discovery |
//! | `embeddings` | no | ranking by meaning with a model in process or a provider's; an [`Embedder`] of your own needs no feature |
//! | `server` | no | the HTTP routes as an axum router, and `connect` |

/// For implementing [`Tool`], [`Source`], [`Embedder`] and [`model::Model`].
pub use async_trait::async_trait;
pub use workforce_core::{
    BoxError, Budget, Caller, Capability, Delegation, Detail, Discovered, Discovery, Domain, Door, Entry, Flow,
    FunctionTool, Hire, IntoTool, InventoryChange, InventoryEvent, Listing, Parts, Query, Resources, SetupError,
    Skills, Source, Status, StoreError, Tool, ToolContext, ToolFunction, ToolSpec, Usage, tool,
};
pub use workforce_roster::{CatalogContext, Diagnostic, Severity};
pub use workforce_runtime::{
    Approval, Builder, Error, Event, EventKind, IntoModelChoice, Outcome, Prompt, Result, Run, Task, Workforce,
};
pub use workforce_search::Embedder;

#[cfg(feature = "server")]
pub use workforce_server::Server;

/// The workforce as AgentField sees it: its filters, and a call that fails over.
#[cfg(feature = "server")]
pub mod agentfield {
    pub use workforce_core::Health;
    pub use workforce_server::agentfield::{Agent, Capabilities, Directory, Filter, Function, Pagination};
}

/// Searching ARD registries, verifying what they list, and using it. [`Builder::finder`] is the way in.
#[cfg(feature = "connect")]
pub mod ard {
    pub use workforce_connect::ard::{
        Check, Connected, Finder, Found, Hit, Kind, Refused, Registries, RegistryError, Verified,
    };
}

/// Finding the MCP servers that editors and tools already know.
#[cfg(feature = "connect")]
pub mod services {
    pub use workforce_connect::services::{
        BuiltInSource, Checkup, Confidence, EventHandler, Findings, HealthChecker, McpHealthChecker, Places, Problem,
        Provider, Record, Report, Service, ServiceDiscovery, ServiceError, ServiceEvent, ServiceEventKind,
        ServiceStore,
    };
    pub use workforce_core::Health;
}

/// Writing a model of your own, and testing an app with a scripted one.
pub mod model {
    pub use workforce_core::{
        AssistantMessage, Message, Model, ModelError, OnProgress, Progress, Purpose, Reply, Request, ToolCall,
        ToolResult, UserMessage,
    };
    pub use workforce_models::Scripted;
}
