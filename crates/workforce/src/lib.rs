//! Teams of LLM workers, declared in Markdown.
