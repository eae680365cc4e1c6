//! Who a request comes from.

/// Who sent a request, by its token. The guard puts it among the request's extensions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It has no valid token. On a public route, it may do what a caller may.
    Anonymous,
    Caller,
    Operator,
}
