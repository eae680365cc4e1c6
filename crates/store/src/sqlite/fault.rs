//! SQLite's errors, in words that say what to do.

use std::path::Path;

use workforce_core::store::{StoreError, store_error};

const BUSY: i32 = 5;
const LOCKED: i32 = 6;
const READ_ONLY: i32 = 8;
const IO_ERROR: i32 = 10;
const CORRUPT: i32 = 11;
const FULL: i32 = 13;
const CANNOT_OPEN: i32 = 14;
const NOT_A_DATABASE: i32 = 26;

fn primary_code(error: &sqlx::Error) -> Option<i32> {
    Some(error.as_database_error()?.code()?.parse::<i32>().ok()? & 0xff)
}

pub(super) fn is_busy(error: &sqlx::Error) -> bool {
    matches!(primary_code(error), Some(BUSY | LOCKED))
}

pub(super) fn explain(path: &Path, error: &sqlx::Error) -> StoreError {
    let cause = error.as_database_error().map_or_else(|| error.to_string(), |error| error.message().to_owned());
    let undecodable = matches!(error, sqlx::Error::Decode(_) | sqlx::Error::ColumnDecode { .. });
    let (what, advice) = match primary_code(error).or(undecodable.then_some(CORRUPT)) {
        Some(CORRUPT | NOT_A_DATABASE) => {
            ("is damaged, or is no Workforce state", "; restore it from a backup, or move it aside to start afresh")
        }
        Some(FULL | IO_ERROR) => (
            "cannot be written",
            "; the disk may be full. What was stored is safe: make room, and resume any run that stopped",
        ),
        Some(BUSY | LOCKED) => ("is locked by another program", "; close that program and try again"),
        Some(READ_ONLY | CANNOT_OPEN) => ("cannot be opened for writing", "; check its permissions and its folder's"),
        _ => ("cannot be used", ""),
    };
    store_error(format!("the state {} {what}: {cause}{advice}", path.display()))
}
