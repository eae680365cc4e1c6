//! The one guard for addresses that a caller or a registry supplies.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use ipnet::IpNet;
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, dns, header};
use url::{Host, Url};
use workforce_roster::NetworkSettings;

use super::address::{host_of, is_loopback_name, is_public, is_public_name, parse_range};
use super::http::{build, describe, read_body, redacted};

const MAX_REDIRECTS: usize = 5;
const FETCH_TIMEOUT: Duration = Duration::from_secs(20);

/// Looks names up.
#[async_trait]
pub trait Resolver: Send + Sync {
    /// Every address of `name`.
    async fn addresses(&self, name: &str) -> std::io::Result<Vec<IpAddr>>;
}

struct SystemResolver;

#[async_trait]
impl Resolver for SystemResolver {
    async fn addresses(&self, name: &str) -> std::io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect())
    }
}

/// Lets through only addresses that are https and public, after DNS and after each redirect, and those that the
/// operator allows.
#[derive(Clone)]
pub struct Guard {
    rules: Arc<Rules>,
    client: Arc<OnceLock<Client>>,
}

#[derive(Clone)]
struct Rules {
    loopback: bool,
    ranges: Vec<IpNet>,
    /// With no port, a host is allowed on all of them.
    hosts: Vec<(Host, Option<u16>)>,
    origins: BTreeMap<String, Url>,
    resolver: Arc<dyn Resolver>,
}

impl Guard {
    /// A guard with the operator's exceptions. It fails on one that it cannot read.
    pub fn new(settings: &NetworkSettings, allow_loopback: bool) -> Result<Guard, String> {
        let mut rules = Rules {
            loopback: allow_loopback,
            ranges: Vec::new(),
            hosts: Vec::new(),
            origins: BTreeMap::new(),
            resolver: Arc::new(SystemResolver),
        };
        for (index, allowed) in settings.allow.iter().enumerate() {
            if allowed == "loopback" {
                rules.loopback = true;
            } else if let Some(range) = parse_range(allowed) {
                rules.ranges.push(range);
            } else {
                rules.hosts.push(host_and_port(allowed).ok_or_else(|| {
                    format!("item {} of `network.allow` is not a host, host:port, CIDR range or `loopback`", index + 1)
                })?);
            }
        }
        for (domain, origin) in &settings.resolve {
            let wrong = || format!("`network.resolve` for `{domain}` is not an origin, such as http://127.0.0.1:8080");
            let origin = Url::parse(origin).ok().filter(is_bare_origin).ok_or_else(wrong)?;
            rules.hosts.push((host_of(&origin).ok_or_else(wrong)?, origin.port_or_known_default()));
            rules.origins.insert(domain.trim_end_matches('.').to_ascii_lowercase(), origin);
        }
        Ok(Guard::of(rules))
    }

    fn of(rules: Rules) -> Guard {
        Guard { rules: Arc::new(rules), client: Arc::default() }
    }

    /// The same guard, looking names up with `resolver`.
    pub fn with_resolver(&self, resolver: Arc<dyn Resolver>) -> Guard {
        Guard::of(Rules { resolver, ..Rules::clone(&self.rules) })
    }

    /// Checks the scheme, and the host as it is written, with no I/O. Send the request to the address that this
    /// returns: it differs from `url` when `network.resolve` maps the domain.
    pub fn check(&self, url: &str) -> Result<Url, String> {
        self.rules.check(url)
    }

    /// As [`Guard::check`], and then checks every address of the name. This refuses early; the client checks again
    /// when it connects, since the answer of DNS can change.
    pub async fn vet(&self, url: &str) -> Result<Url, String> {
        let url = self.check(url)?;
        if let Some(name) = url.domain() {
            self.rules.addresses(name).await?;
        }
        Ok(url)
    }

    /// A client for addresses that passed [`Guard::check`]. It connects only to addresses that it has checked, and
    /// uses no proxy. It follows redirects only within an origin, so no header or body is carried to another.
    pub fn client(&self) -> Client {
        let make = || {
            build(|builder| {
                let rules = self.rules.clone();
                let redirects = Policy::custom(move |attempt| rules.redirect(attempt));
                builder.no_proxy().dns_resolver(CheckedDns(self.rules.clone())).redirect(redirects)
            })
        };
        self.client.get_or_init(make).clone()
    }

    /// Gets a document of at most `most` bytes, following checked redirects to other origins too. `token_for` is
    /// asked at each origin for the bearer token that belongs there.
    pub async fn fetch(
        &self,
        url: &str,
        most: usize,
        token_for: impl Fn(&Url) -> Option<String>,
    ) -> Result<Vec<u8>, String> {
        let mut url = self.check(url)?;
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.client().get(url.clone()).timeout(FETCH_TIMEOUT);
            if let Some(token) = token_for(&url) {
                request = request.bearer_auth(token);
            }
            let response = request.send().await.map_err(|error| describe(&error))?;
            let status = response.status();
            if status.is_success() {
                return read_body(response, most).await;
            }
            let location = response.headers().get(header::LOCATION).filter(|_| status.is_redirection());
            let next = location.and_then(|location| response.url().join(location.to_str().ok()?).ok());
            url = self.check(next.ok_or_else(|| format!("{} answered {status}", redacted(&url)))?.as_str())?;
        }
        Err(format!("more than {MAX_REDIRECTS} redirects led to {}", redacted(&url)))
    }
}

impl Rules {
    fn check(&self, text: &str) -> Result<Url, String> {
        let mut url = Url::parse(text).map_err(|error| format!("the address is not a URL: {error}"))?;
        let shown = redacted(&url);
        let refuse = |why: &str| format!("the address {shown} is refused: {why}");
        if !matches!(url.scheme(), "http" | "https") {
            return Err(refuse("it is not https"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse("it holds a user name or a password"));
        }
        if let Some(origin) = url.domain().and_then(|name| self.origins.get(name.trim_end_matches('.'))) {
            let mut mapped = origin.clone();
            mapped.set_path(url.path());
            mapped.set_query(url.query());
            url = mapped;
        }
        let host = host_of(&url).ok_or_else(|| refuse("it has no host"))?;
        let ports = || self.hosts.iter().filter(|(listed, _)| *listed == host).map(|(_, port)| *port);
        let (allowed, public) = match &host {
            // DNS sees no port, and lets a listed name lead anywhere, so that name's other ports are closed here.
            Host::Domain(name) => {
                (self.loopback && is_loopback_name(name), is_public_name(name) && ports().next().is_none())
            }
            Host::Ipv4(address) => (self.allows((*address).into()), is_public((*address).into())),
            Host::Ipv6(address) => (self.allows((*address).into()), is_public((*address).into())),
        };
        if allowed || ports().any(|port| port.is_none() || port == url.port_or_known_default()) {
            Ok(url)
        } else if !public {
            Err(refuse("it is not public, and `network.allow` does not list it"))
        } else if url.scheme() != "https" {
            Err(refuse("it is not https, and `network.allow` does not list it"))
        } else {
            Ok(url)
        }
    }

    fn allows(&self, address: IpAddr) -> bool {
        self.loopback && address.is_loopback() || self.ranges.iter().any(|range| range.contains(&address))
    }

    async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, String> {
        let bare = name.trim_end_matches('.');
        // These names are let through over http because they mean this machine, so DNS has no say in it.
        let addresses = if is_loopback_name(bare) {
            vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        } else {
            self.resolver.addresses(name).await.map_err(|error| format!("cannot look up {name}: {error}"))?
        };
        let listed = self.hosts.iter().any(|(host, _)| matches!(host, Host::Domain(listed) if listed == bare));
        let open =
            |address: &IpAddr| listed || self.allows(address.to_canonical()) || is_public(address.to_canonical());
        if addresses.is_empty() {
            Err(format!("{name} has no address"))
        } else if addresses.iter().all(open) {
            Ok(addresses)
        } else {
            Err(format!("{name} is refused: it leads to an address that is not public, nor in `network.allow`"))
        }
    }

    fn redirect(&self, attempt: Attempt) -> Action {
        let same_origin = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        match self.check(attempt.url().as_str()) {
            Err(why) => attempt.error(format!("it was redirected, and {why}")),
            Ok(_) if attempt.previous().len() > MAX_REDIRECTS => {
                attempt.error(format!("it was redirected more than {MAX_REDIRECTS} times"))
            }
            Ok(_) if same_origin => attempt.follow(),
            Ok(_) => attempt.stop(),
        }
    }
}

struct CheckedDns(Arc<Rules>);

impl dns::Resolve for CheckedDns {
    fn resolve(&self, name: dns::Name) -> dns::Resolving {
        let rules = self.0.clone();
        Box::pin(async move {
            let addresses = rules.addresses(name.as_str()).await?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as dns::Addrs)
        })
    }
}

fn is_bare_origin(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && url.as_str() == format!("{}/", url.origin().ascii_serialization())
}

fn host_and_port(text: &str) -> Option<(Host, Option<u16>)> {
    let url = Url::parse(&format!("http://{text}")).ok().filter(|url| is_bare_origin(url) && !text.contains('*'))?;
    let has_port = text.contains(':') && !text.ends_with(']');
    Some((host_of(&url)?, url.port_or_known_default().filter(|_| has_port)))
}
