//! Teams of LLM workers, declared in Markdown.
//!
//! A [`Workforce`] loads a folder of WORKER.md and SKILL.md files, reconciles it with an append-only inventory, and
//! runs its workers. They find each other, their skills and their resources through one `discover` tool.
//!
//! ```
//! use workforce::Workforce;
//!
//! # #[tokio::main] async fn main() -> workforce::Result<()> {
//! # let root = std::fs::canonicalize("workforce").unwrap();
//! let team = Workforce::builder(root).state("memory").model("offline").open().await?;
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
//! # let root = std::fs::canonicalize("workforce").unwrap();
//! let team = Workforce::builder(root)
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
//! | `connect` | no | MCP servers' tools, tools over HTTP, remote workers, ARD registries and service discovery |
//! | `embeddings` | no | ranking by meaning with a model in process or a provider's; an [`Embedder`] of your own needs no feature |
//! | `server` | no | the HTTP routes as an axum router, and `connect` |
//! | `postgres` | no | state in PostgreSQL, which several machines can share |
//! | `temporal` | no | runs as Temporal workflows, through [`Builder::cluster`] |

/// For implementing [`Tool`], [`Source`], [`Hook`], [`Embedder`] and [`model::Model`].
pub use async_trait::async_trait;
pub use workforce_core::budget::Budget;
pub use workforce_core::caller::Caller;
pub use workforce_core::discovery::{Detail, Discovered, Door, Entry, Listing, Query, Source};
pub use workforce_core::error::SetupError;
pub use workforce_core::failure::Failure;
pub use workforce_core::flow::{Capability, Delegation, Discovery, Domain, Flow, Parts, Resources, Skills};
pub use workforce_core::hook::{Hook, Verdict};
pub use workforce_core::inventory::{Hire, InventoryChange, InventoryEvent, InventoryKind};
pub use workforce_core::memory::Memory;
pub use workforce_core::model::{Attachment, AttachmentError, Usage};
pub use workforce_core::reach::{TextVersion, WorkerVersion};
pub use workforce_core::run::Status;
pub use workforce_core::store::{Erased, Moment, StoreError};
pub use workforce_core::tool::{BoxError, FunctionTool, IntoTool, Tool, ToolContext, ToolFunction, ToolSpec, tool};
pub use workforce_roster::{CatalogContext, Declarations, Diagnostic, Effort, Severity};
pub use workforce_runtime::{
    Approval, Builder, CaseReport, CaseResult, Cases, Cluster, Error, Event, EventKind, Firing, FiringOutcome,
    IntoModelChoice, Outcome, Prompt, Question, Result, Run, Task, TriggerStatus, Workforce,
};
pub use workforce_search::Embedder;
#[cfg(feature = "server")]
pub use workforce_server::{Server, SignedIn};
#[cfg(feature = "temporal")]
pub use workforce_temporal::Temporal;

/// The workforce as AgentField sees it: its filters, and a call that fails over.
///
/// ```
/// use workforce::Workforce;
/// use workforce::agentfield::{Directory, Filter};
///
/// # #[tokio::main] async fn main() -> workforce::Result<()> {
/// # let root = std::fs::canonicalize("workforce").unwrap();
/// let team = Workforce::builder(root).state("memory").open().await?;
/// let found = Directory::new(&team).discover(&Filter::new().agent("billing").reasoner("ref*")).await?;
/// assert_eq!(&*found.capabilities[0].reasoners[0].invocation_target, "billing:refunds");
/// # Ok(()) }
/// ```
#[cfg(feature = "server")]
pub mod agentfield {
    pub use workforce_core::remote::Health;
    pub use workforce_server::agentfield::{Agent, Capabilities, Directory, Filter, Function, Pagination};
}

/// Searching ARD registries, verifying what they list, and using it. [`Builder::finder`] is the way in.
///
/// ```
/// # async fn search() -> workforce::Result<()> {
/// let finder = workforce::Workforce::builder("workforce").trust().finder()?;
/// for hit in finder.find("book a flight", &Default::default(), 5).await.hits {
///     match hit.verdict {
///         Ok(verified) => println!("{} is signed by {}", hit.id, verified.identity()),
///         Err(refused) => println!("{} is refused: {refused}", hit.id),
///     }
/// }
/// # Ok(()) }
/// ```
#[cfg(feature = "connect")]
pub mod ard {
    pub use workforce_connect::ard::{
        Check, Connected, Finder, Found, Hit, Kind, Refused, Registries, RegistryError, Verified,
    };
}

/// Finding the MCP servers that editors and tools already know.
///
/// ```
/// use workforce::services::{Record, ServiceDiscovery, ServiceError};
///
/// # #[tokio::main] async fn main() -> Result<(), ServiceError> {
/// // `ServiceDiscovery::standard` reads the editors' settings too.
/// let discovery = ServiceDiscovery::default();
/// let service = discovery.register(Record::program("git", "uvx", ["mcp-server-git"])).await?;
/// assert_eq!(discovery.get(service.id()).await?.sources(), ["register"]);
/// # Ok(()) }
/// ```
#[cfg(feature = "connect")]
pub mod services {
    pub use workforce_connect::services::{
        BuiltInSource, Checkup, Confidence, EventHandler, Findings, HealthChecker, McpHealthChecker, Places, Problem,
        Provider, Record, Report, Service, ServiceDiscovery, ServiceError, ServiceEvent, ServiceEventKind,
        ServiceStore,
    };
    pub use workforce_core::remote::Health;
}

/// Writing a model of your own, and testing an app with a scripted one.
///
/// ```
/// use workforce::model::{Model, ModelError, OnProgress, Reply, Request};
/// use workforce::{Workforce, async_trait};
///
/// struct Counter;
///
/// #[async_trait]
/// impl Model for Counter {
///     fn name(&self) -> &str {
///         "counter"
///     }
///
///     async fn reply(&self, request: &Request, _: OnProgress<'_>) -> Result<Reply, ModelError> {
///         Ok(Reply::text(format!("{} has read {} message.", request.caller.worker, request.messages.len())))
///     }
/// }
///
/// # #[tokio::main] async fn main() -> workforce::Result<()> {
/// # let root = std::fs::canonicalize("workforce").unwrap();
/// let team = Workforce::builder(root).state("memory").model(Counter).open().await?;
/// assert_eq!(team.run("front-desk", "Hello").await?.text(), "front-desk has read 1 message.");
/// # Ok(()) }
/// ```
pub mod model {
    pub use workforce_core::model::{
        AssistantMessage, Message, Model, ModelError, OnProgress, Progress, Purpose, Reply, Request, ToolCall,
        ToolResult, UserMessage,
    };
    pub use workforce_models::Scripted;
    pub use workforce_roster::ModelSettings;
}
