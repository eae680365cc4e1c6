//! A run: its id, the steps of its journal, and what is folded from them.

mod compaction;
mod id;
mod journal;
mod meter;
mod record;
pub mod screening;
mod status;
mod transcript;
mod turn;
#[cfg(test)]
mod turn_tests;

pub use self::compaction::{Compaction, DEFAULT_CONTEXT_TOKENS, estimate_request, needs_compaction};
pub use self::id::{CallId, RunId};
pub use self::journal::{
    Background, CallNote, Ending, ModelCall, Reask, Record, Step, StoredPrompt, file_versions, now,
};
pub use self::meter::{LimitReached, Meter};
pub use self::record::{RunRecord, RunSetup};
pub use self::status::Status;
pub use self::transcript::{give_calls_ids, transcript};
pub use self::turn::{Blocked, CallState, Decided, Next, OpenCall, Turn, WaitFor};
