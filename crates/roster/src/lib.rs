//! Reads a tree of Markdown declarations into a roster and diagnostics.
//!
//! This crate is internal. Apps use the `workforce` crate.
//!
//! A load passes through four layers: `scan` finds the files, `syntax` parses them, `declare` makes a value of each,
//! and `load` puts those together. `convert` turns tables and PDFs into Markdown.
//! [`watch()`] loads again when something is saved. Nothing here knows of flows,
//! grants, the network or a database.
//!
//! ```no_run
//! use workforce_roster::{LoadOptions, Loader, render};
//!
//! let loaded = Loader::new(LoadOptions { root: "workforce".into(), ..LoadOptions::default() }).load()?;
//! for problem in &loaded.diagnostics {
//!     eprintln!("{}", render(problem, false));
//! }
//! println!("{} workers", loaded.roster.workers.len());
//! # Ok::<(), workforce_roster::LoadError>(())
//! ```

mod cases;
mod command_rules;
mod condition;
mod config;
mod convert;
mod declarations;
mod declare;
mod diagnostic;
mod fix;
mod keys;
pub mod limits;
mod links;
mod load;
mod model;
mod paths;
mod places;
mod reader;
mod roster;
mod routing;
mod scan;
mod schema;
mod summary;
mod syntax;
mod trust;
mod uris;
mod watch;

pub use cases::{Action, Case, read_cases};
pub use command_rules::{command_pattern, rules_cover, rules_for};
pub use condition::Condition;
pub use config::template;
pub use config::variables::expand_variables;
pub use config::{
    ArdSettings, AuthSettings, Claim, Config, CustomTool, Embeddings, Format, ImportSetting, McpServer,
    NetworkSettings, NodeSettings, NoticeKind, Notify, OpenApi, Price, Protocol, Provider, Registry, Remote,
    SandboxSettings, SearchSettings, ServeSettings, ToolSettings, Transport, TriggerSettings, UserLimits,
    describe_mcp_server, host_of, is_profile_name, names_secret,
};
pub use convert::{cache_folder, pdf_text};
pub use declarations::Declarations;
pub use declare::dialects::{WEB_SEARCH, foreign_tool};
pub use diagnostic::{Code, Diagnostic, Place, Severity, nearest, render};
pub use fix::{apply_fixes, is_fixable, write_atomically};
pub use links::broken_links;
pub use load::{LoadError, LoadOptions, Loaded, Loader, foreign_folders, is_tree, project_folder};
pub use model::{
    ApprovalRule, CatalogContext, Effort, Guards, Limits, ModelSettings, PLUGIN_ROOT, Patterns, Plugin, Resource,
    Schedule, Scope, Skill, SkillSettings, Team, Trigger, Worker, WorkerId, digest, digest_of_bytes, pattern_matches,
};
pub use schema::{SchemaKind, schema};
pub use syntax::encoding::{NotText, decode};
pub use syntax::fence::split_front_matter;
pub use trust::{Trust, user_folder};
pub use uris::{RESOURCE_SCHEME, SKILL_SCHEME, dead_uris};
pub use watch::{Watcher, watch};

pub use crate::places::Places;
pub use crate::roster::Roster;
pub use crate::routing::Routing;
