//! Reach, capabilities, discovery, prompts and the turn of a Workforce.

mod caller;
mod model;
mod tool;

pub use caller::Caller;
pub use model::*;
pub use tool::ToolSpec;
