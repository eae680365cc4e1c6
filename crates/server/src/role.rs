//! Who a request comes from.

use serde_json::Value;
use workforce_core::caller::Principal;
use workforce_core::run::RunRecord;

/// What the sender of a request may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// It has no valid token. On a public route, it may do what a caller may.
    #[default]
    Anonymous,
    /// It has the token that outside callers share.
    Caller,
    /// It is signed in, and has runs of its own.
    User,
    /// It is signed in, and decides the calls that wait.
    Approver,
    Operator,
}

/// Who sent a request. The guard puts it among the request's extensions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Visitor {
    pub(crate) role: Role,
    /// A user's or an approver's id.
    pub(crate) name: Option<String>,
    context: Value,
}

impl Visitor {
    pub(crate) fn of(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    /// Whom the runs that it starts are for.
    pub(crate) fn principal(&self) -> Principal {
        Principal { user: self.name.clone(), context: self.context.clone() }
    }

    /// The name that its conversations and keys are kept under.
    pub(crate) fn owner(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// Whether it may see `run`. Any other gets the answer of one that does not exist.
    pub(crate) fn owns(&self, run: &RunRecord) -> bool {
        self.role == Role::Operator || run.setup.principal.user == self.name
    }
}

/// A person whom the app's own middleware has signed in. Put it among a request's extensions, before the
/// [routes](crate::Server::router) get it. It wins over any token that the request has.
///
/// ```
/// use axum::{extract::Request, middleware::Next, response::Response};
/// # use workforce_server::SignedIn;
/// # fn customer_of(_: &Request) -> Option<String> { None }
///
/// async fn sign_in(mut request: Request, next: Next) -> Response {
///     if let Some(customer) = customer_of(&request) {
///         request.extensions_mut().insert(SignedIn::user(customer));
///     }
///     next.run(request).await
/// }
/// ```
#[derive(Clone, Debug)]
pub struct SignedIn(pub(crate) Visitor);

impl SignedIn {
    /// A user, who can run the published workers and see their own runs.
    pub fn user(id: impl Into<String>) -> Self {
        Self(Visitor { role: Role::User, name: Some(id.into()), context: Value::Null })
    }

    /// An approver, who sees and decides the calls that wait, and nothing else.
    pub fn approver(id: impl Into<String>) -> Self {
        Self(Visitor { role: Role::Approver, ..Self::user(id).0 })
    }

    /// Attaches `context` to the runs that this request starts.
    #[must_use]
    pub fn context(self, context: impl Into<Value>) -> Self {
        Self(Visitor { context: context.into(), ..self.0 })
    }
}
