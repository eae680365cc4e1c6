//! Reach, capabilities, discovery, prompts and the turn of a Workforce.
