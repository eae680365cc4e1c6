//! The HTTP routes and the MCP server of a Workforce.
