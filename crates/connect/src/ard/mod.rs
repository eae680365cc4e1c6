//! Agentic Resource Discovery: its documents, the registry client, and verification.
