//! Reads a tree of Markdown declarations into a roster and diagnostics.
