//! Tools.

mod spec;
pub use spec::ToolSpec;
