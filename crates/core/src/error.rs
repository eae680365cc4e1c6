//! The error of an app that is put together wrongly.

/// A flow or tool that the app put together wrongly.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message} [{code}]")]
pub struct SetupError {
    code: &'static str,
    message: String,
}

impl SetupError {
    pub(crate) fn new(code: &'static str, message: String) -> Self {
        Self { code, message }
    }

    /// The stable name of the fault, such as `skills-unreachable`.
    pub fn code(&self) -> &str {
        self.code
    }
}
