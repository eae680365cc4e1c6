//! The routes, put together.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::routing::get;
use axum::{Router, middleware};
use tokio::net::TcpListener;
use workforce_connect::ard::Signer;
use workforce_connect::net::Guard;
use workforce_runtime::inside::{self, Engine, Follower};
use workforce_runtime::{Error, Result, Workforce};

use crate::access::{self, Access, Token};
use crate::agentfield::{self, Directory, Executions};
use crate::metrics::{self, Metrics};
use crate::published::{Published, Publisher};
use crate::runner::Runner;
use crate::{a2a, agentium, ard, health, listen, mcp, v1};

/// How long runs may go on after the server is told to stop. Most supervisors kill at 30 seconds.
const DRAIN_TIME: Duration = Duration::from_secs(25);

/// A workforce over HTTP: its own API under `/v1`, and AgentField, Agentium cards, A2A, ARD and MCP for outside callers.
#[derive(Clone)]
pub struct Server {
    team: Workforce,
    runner: Arc<Runner>,
    token: Option<Token>,
    caller_token: Option<Token>,
}

/// What every route has.
pub(crate) struct Shared {
    pub(crate) team: Workforce,
    pub(crate) runner: Arc<Runner>,
    pub(crate) access: Access,
    pub(crate) directory: Directory,
    pub(crate) executions: Executions,
    pub(crate) signer: Option<Signer>,
    pub(crate) metrics: Arc<Metrics>,
    publisher: Arc<Publisher>,
}

pub(crate) type State = axum::extract::State<Arc<Shared>>;

impl Shared {
    pub(crate) fn engine(&self) -> &Arc<Engine> {
        inside::engine(&self.team)
    }

    /// A place in the feed of runs, whose streams end when the server has drained.
    pub(crate) fn follower(&self) -> Follower {
        Follower::new(self.engine(), self.runner.drained.clone())
    }

    /// What outside callers may see and use now.
    pub(crate) async fn published(&self) -> Result<Arc<Published>> {
        self.publisher.now().await
    }

    /// The guard on every address that a caller supplies.
    pub(crate) fn guard(&self) -> Result<Guard> {
        Guard::new(&self.engine().edition().catalog.roster.config.network, self.access.is_local).map_err(Error::Invalid)
    }
}

impl Server {
    /// A server of `team`, with the tokens in `WORKFORCE_TOKEN` and `WORKFORCE_CALLER_TOKEN`, where those are set.
    pub fn new(team: &Workforce) -> Self {
        let from_environment = |name| Token::new(&std::env::var(name).unwrap_or_default());
        let (token, caller_token) = (from_environment("WORKFORCE_TOKEN"), from_environment("WORKFORCE_CALLER_TOKEN"));
        Self { team: team.clone(), runner: Arc::new(Runner::new(team)), token, caller_token }
    }

    /// Sets the operator's token, which opens every route.
    pub fn token(self, token: &str) -> Self {
        Self { token: Token::new(token), ..self }
    }

    /// Sets the token that opens only the protocol routes, and so can never approve or hire.
    pub fn caller_token(self, token: &str) -> Self {
        Self { caller_token: Token::new(token), ..self }
    }

    fn has_token(&self) -> bool {
        self.token.is_some() || self.caller_token.is_some()
    }

    /// The routes, to merge or nest in an app of your own. This resumes the unfinished runs that a server accepted.
    ///
    /// With no token they answer only to a loopback `Host`, so listen on loopback or put your own guard in front.
    ///
    /// ```
    /// # use workforce_server::Server;
    /// # async fn app(team: &workforce_runtime::Workforce) -> workforce_runtime::Result<axum::Router> {
    /// let routes = Server::new(team).token("a long random secret").router().await?;
    /// let app = axum::Router::new().nest("/team", routes);
    /// # Ok(app) }
    /// ```
    pub async fn router(&self) -> Result<Router> {
        self.routes(!self.has_token()).await
    }

    /// Serves on `listener` until `stop` resolves, and then [drains](Self::drain).
    ///
    /// It refuses an address that other machines can reach, unless a token is set.
    pub async fn serve(&self, listener: TcpListener, stop: impl Future<Output = ()>) -> Result<()> {
        let address =
            listener.local_addr().map_err(|fault| Error::System(format!("the listener has no address: {fault}")))?;
        check_address(self, address)?;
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
        let (team, engine) = (&self.team, inside::engine(&self.team));
        let publisher = Arc::new(Publisher::new(team));
        let shared = Arc::new(Shared {
            team: team.clone(),
            runner: self.runner.clone(),
            access: Access { token: self.token.clone(), caller_token: self.caller_token.clone(), is_local },
            directory: Directory::sharing(team, publisher.clone()),
            executions: Executions::default(),
            signer: ard::signer(&engine.edition().catalog.roster.config)?,
            metrics: Metrics::of(engine),
            publisher,
        });
        shared.guard()?;
        engine.outside.nodes.accept_callbacks();
        self.runner.resume_accepted().await?;
        Ok(Router::new()
            .merge(health::routes())
            .route("/metrics", get(metrics::scrape))
            .merge(v1::routes())
            .merge(crate::console::routes())
            .merge(agentfield::routes())
            .merge(agentium::routes())
            .merge(a2a::routes(&shared))
            .merge(ard::routes())
            .merge(mcp::routes(&shared))
            // `access` has read each body by now, within the limit.
            .layer(DefaultBodyLimit::disable())
            .layer(middleware::from_fn_with_state(shared.clone(), access::guard))
            .layer(middleware::from_fn_with_state(shared.clone(), metrics::count))
            .with_state(shared))
    }
}

/// Refuses an address that others can reach, unless a token is set.
pub fn check_address(server: &Server, address: std::net::SocketAddr) -> Result<()> {
    match address.ip().to_canonical().is_loopback() || server.has_token() {
        true => Ok(()),
        false => Err(Error::Invalid(format!(
            "{address} can be reached from other machines, so it needs a token; set WORKFORCE_TOKEN, or listen on 127.0.0.1"
        ))),
    }
}
