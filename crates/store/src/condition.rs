//! What a look at a state finds, before it is opened.

/// What opening a state would do to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    /// It would be created.
    Absent,
    /// It would be migrated.
    Older,
    /// It would be used as it is.
    Current,
}

impl Condition {
    /// Of a state that has had `applied` of the `known` migrations.
    #[cfg(any(feature = "postgres", feature = "sqlite"))]
    pub(crate) fn of(applied: usize, known: usize) -> Self {
        match applied {
            0 => Self::Absent,
            _ if applied < known => Self::Older,
            _ => Self::Current,
        }
    }
}
