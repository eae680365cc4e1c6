//! Finding the MCP servers that editors and tools already know.
