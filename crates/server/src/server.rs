//! The routes, put together.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::routing::get;
use axum::{Extension, Router, middleware};
use tokio::net::TcpListener;
use workforce_runtime::{Error, Result, Workforce};

use crate::access::{
    Access, Token, {self},
};
use crate::agentfield::{self};
use crate::metrics::{
    Metrics, {self},
};
use crate::published::Publisher;
use crate::runner::Runner;
use crate::shared::Shared;
use crate::{a2a, agentium, ard, health, listen, mcp, openai, token, v1};

/// How long runs may go on after the server is told to stop. Most supervisors kill at 30 seconds.
const DRAIN_TIME: Duration = Duration::from_secs(25);

/// A workforce over HTTP: its own API under `/v1`, and AgentField, Agentium cards, A2A, ARD, MCP and OpenAI's for outside callers.
#[derive(Clone)]
pub struct Server {
    team: Workforce,
    runner: Arc<Runner>,
    /// The operator's token, where one was chosen.
    token: Option<String>,
    caller_token: Option<String>,
    fires_schedules: bool,
}

impl Server {
    /// A server of `team`, with the tokens in `WORKFORCE_TOKEN` and `WORKFORCE_CALLER_TOKEN`, where those are set.
    ///
    /// It always has an [operator's token](Self::operator_token).
    pub fn new(team: &Workforce) -> Self {
        let token = workforce_core::environment::variable(token::OPERATOR_VARIABLE);
        let caller_token = workforce_core::environment::variable(token::CALLER_VARIABLE);
        Self { team: team.clone(), runner: Arc::new(Runner::new(team)), token, caller_token, fires_schedules: false }
    }

    /// Sets the operator's token, which opens every route.
    pub fn token(self, token: &str) -> Self {
        Self { token: token::given(token), ..self }
    }

    /// Sets the token that opens only the protocol routes, and so can never approve or hire.
    pub fn caller_token(self, token: &str) -> Self {
        Self { caller_token: token::given(token), ..self }
    }

    /// Fires the schedules as the server's own runs, which any server resumes. An app uses `Builder::triggers`.
    #[doc(hidden)]
    pub fn schedules(self, fires_schedules: bool) -> Self {
        Self { fires_schedules, ..self }
    }

    /// The operator's token: the one that was set, or else one that is made once and kept in the user's config folder.
    ///
    /// The console signs in with it at the address `/#token=` followed by the token.
    pub fn operator_token(&self) -> Result<String> {
        let host = self.team.host();
        match &self.token {
            Some(token) => Ok(token.clone()),
            None => token::kept_token(&host.world.snapshot().catalog.roster.root, host.world.state()),
        }
    }

    /// The routes, to merge or nest in an app of your own. This resumes the unfinished runs that a server accepted.
    ///
    /// Until a token is set, they answer only to a loopback `Host`, or to that of `url` under `[serve]`.
    ///
    /// ```
    /// # use workforce_server::Server;
    /// # async fn app(team: &workforce_runtime::Workforce) -> workforce_runtime::Result<axum::Router> {
    /// let routes = Server::new(team).token("a long random secret").router().await?;
    /// let app = axum::Router::new().nest("/team", routes);
    /// # Ok(app) }
    /// ```
    pub async fn router(&self) -> Result<Router> {
        self.routes(self.token.is_none() && self.caller_token.is_none()).await
    }

    /// Serves on `listener` until `stop` resolves, and then [drains](Self::drain).
    pub async fn serve(&self, listener: TcpListener, stop: impl Future<Output = ()>) -> Result<()> {
        let address =
            listener.local_addr().map_err(|error| Error::System(format!("the listener has no address: {error}")))?;
        if let Some(notices) = self.team.host().notices.as_ref().filter(|_| !address.ip().is_unspecified()) {
            notices.link_to(format!("http://{address}"));
        }
        let router = self.routes(address.ip().to_canonical().is_loopback()).await?;
        let connections = listen::accept(listener, router, stop).await;
        tokio::join!(self.drain(), connections.finish(self.runner.drained.cancelled()));
        Ok(())
    }

    /// Takes no more runs, and gives those under way 25 seconds. The rest are left for the next server to resume.
    ///
    /// In a cluster it waits only for this node's steps, and other nodes go on with the runs.
    pub async fn drain(&self) {
        self.runner.drain(DRAIN_TIME).await;
    }

    async fn routes(&self, is_local: bool) -> Result<Router> {
        let team = &self.team;
        let host = self.team.host();
        let token = self.operator_token()?;
        if self.caller_token.as_ref() == Some(&token) {
            return Err(Error::Invalid(format!(
                "the callers' token is the operator's, so any caller could approve; give {} a value of its own",
                token::CALLER_VARIABLE
            )));
        }
        if self.token.is_none() && host.scheduler.is_node() {
            tracing::warn!(
                "this node made its own token, which nodes on other machines do not know; give them all one {}",
                token::OPERATOR_VARIABLE
            );
        }
        let caller_token = self.caller_token.as_deref().map(Token::new);
        let publisher = Arc::new(Publisher::new(team));
        let shared = Arc::new(Shared {
            team: team.clone(),
            runner: self.runner.clone(),
            signer: ard::signer(&host.world.snapshot().catalog.roster.config)?,
            publisher,
            is_local,
            memo: Default::default(),
        });
        let access = Arc::new(Access { token: Token::new(&token), caller_token, issuer: Default::default(), is_local });
        let metrics = Metrics::of(host);
        shared.guard()?;
        host.world.clients.nodes.accept_callbacks();
        self.runner.recover().await?;
        if self.fires_schedules {
            self.runner.keep_time();
        }
        Ok(Router::new()
            .merge(health::routes())
            .route("/metrics", get(metrics::scrape).layer(Extension(metrics.clone())))
            .merge(v1::routes())
            .merge(crate::hooks::routes())
            .merge(crate::console::routes())
            .merge(agentfield::routes())
            .merge(agentium::routes())
            .merge(a2a::routes(&shared))
            .merge(ard::routes())
            .merge(openai::routes())
            .merge(mcp::routes(&shared))
            // `access` has read each body by now, within the limit.
            .layer(DefaultBodyLimit::disable())
            .layer(middleware::from_fn_with_state((shared.clone(), access), access::guard))
            .layer(middleware::from_fn_with_state(metrics, metrics::count))
            .with_state(shared))
    }
}
