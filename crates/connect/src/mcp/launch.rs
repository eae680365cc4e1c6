//! From a server's settings to what is started or called, with its variables read.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use url::Url;
use workforce_roster::{McpServer, Transport};
use workforce_tools::launcher::{INHERITED_VARIABLES, Program};

use super::root_cause;
use super::secrets::Secrets;
use super::tokens::TokenFile;
use crate::net::is_loopback;

const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// Launchers such as `npx` may download a server first, and an older one is started twice.
const START_TIME: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;

/// An environment, by name.
pub(crate) type Variables = BTreeMap<String, String>;

/// This process's environment, less what is not Unicode, and with a `HOME` even under a service manager.
pub(crate) fn own_variables() -> Variables {
    let name = |name: String| if cfg!(windows) { name.to_uppercase() } else { name };
    let home = dirs::home_dir().map(|home| ("HOME".into(), home.into_os_string()));
    let all = home.into_iter().chain(std::env::vars_os());
    all.filter_map(|(key, value)| Some((name(key.into_string().ok()?), value.into_string().ok()?))).collect()
}

pub(crate) struct Launch {
    pub(crate) target: Target,
    pub(crate) secrets: Secrets,
    pub(crate) timeout: Duration,
    /// How long it has to start, and again to list its tools.
    pub(crate) start_time: Duration,
}

pub(crate) enum Target {
    Program(Program),
    Address(Address),
}

pub(crate) struct Address {
    pub(crate) url: Url,
    pub(crate) client: reqwest::Client,
    pub(crate) headers: HeaderMap,
    pub(crate) transport: Option<Transport>,
    /// Its OAuth tokens, if the operator has signed in to it.
    pub(crate) tokens: Option<TokenFile>,
}

impl Launch {
    pub(crate) fn of(server: &McpServer, project: &Path, variables: &Variables) -> Result<Self, String> {
        let mut expander = Expander { variables, secrets: Secrets::default() };
        let target = match (&server.command, &server.url) {
            (Some(command), None) => Target::Program(expander.program(command, server, project)?),
            (None, Some(url)) => {
                let url = parse_address(&expander.expand(url, "url")?)?;
                let headers = expander.table(&server.headers, "headers")?;
                let client = client_for(&url)?;
                let mut address = Address::new(url, client, server.transport, &headers, &mut expander.secrets)?;
                address.tokens =
                    TokenFile::existing(&address.url).filter(|_| !address.headers.contains_key("authorization"));
                Target::Address(address)
            }
            _ => return Err("it needs exactly one of `command`, `url` and `service`".to_owned()),
        };
        let timeout = server.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let start_time = timeout.unwrap_or_default().max(START_TIME);
        Ok(Self { target, secrets: expander.secrets, timeout: timeout.unwrap_or(DEFAULT_CALL_TIMEOUT), start_time })
    }

    /// Nothing is expanded here: the address may come from a stranger.
    pub(crate) fn at(
        url: &str,
        client: reqwest::Client,
        transport: Option<Transport>,
        headers: &BTreeMap<String, String>,
    ) -> Result<Self, String> {
        let mut secrets = Secrets::default();
        let address = Address::new(parse_address(url)?, client, transport, headers, &mut secrets)?;
        Ok(Self { target: Target::Address(address), secrets, timeout: DEFAULT_CALL_TIMEOUT, start_time: START_TIME })
    }
}

impl Address {
    fn new(
        url: Url,
        client: reqwest::Client,
        transport: Option<Transport>,
        given: &BTreeMap<String, String>,
        secrets: &mut Secrets,
    ) -> Result<Self, String> {
        if transport == Some(Transport::Stdio) {
            return Err("an address cannot be reached over stdio".to_owned());
        }
        secrets.add_address(&url);
        let mut headers = HeaderMap::new();
        for (name, text) in given {
            secrets.add_named(name, text);
            let name = HeaderName::try_from(name).map_err(|_| "a header's name is not valid in HTTP")?;
            let mut value = HeaderValue::try_from(text)
                .map_err(|_| format!("the value of the header `{name}` is not valid in HTTP"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self { url, client, headers, transport, tokens: None })
    }
}

fn parse_address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("its `url` is not an address: {error}"))?;
    if matches!(url.scheme(), "http" | "https") { Ok(url) } else { Err("its `url` must be http or https".to_owned()) }
}

/// A client that follows no redirect to another origin, where the headers do not belong.
fn client_for(url: &Url) -> Result<reqwest::Client, String> {
    let origin = url.origin();
    let builder = reqwest::Client::builder().redirect(Policy::custom(move |next| {
        if next.url().origin() == origin && next.previous().len() <= MAX_REDIRECTS {
            next.follow()
        } else {
            next.stop()
        }
    }));
    if is_loopback(url) { builder.no_proxy() } else { builder }.build().map_err(|error| root_cause(&error))
}

struct Expander<'a> {
    variables: &'a Variables,
    secrets: Secrets,
}

impl Expander<'_> {
    fn program(&mut self, command: &str, server: &McpServer, project: &Path) -> Result<Program, String> {
        let inherited = |name: &str| Some((name.to_owned(), self.variables.get(name)?.clone()));
        let mut env: Variables = INHERITED_VARIABLES.into_iter().filter_map(inherited).collect();
        env.extend(self.table(&server.env, "env")?);
        let args: Vec<_> = server.args.iter().map(|arg| self.expand(arg, "args")).collect::<Result<_, _>>()?;
        self.secrets.add_arguments(&args);
        let cwd = server.cwd.as_deref().unwrap_or(Path::new(".")).to_string_lossy();
        let folder = std::path::absolute(project.join(self.expand(&cwd, "cwd")?)).ok().filter(|folder| folder.is_dir());
        let folder = folder.ok_or_else(|| format!("its folder `{cwd}` does not exist"))?;
        let path = which::which_in(self.expand(command, "command")?, env.get("PATH"), &folder).map_err(|_| {
            // A whole command line in `command` is a common slip, and its arguments may be secret.
            match command.split_once(' ') {
                Some((first, _)) => format!("there is no program `{first} …`; arguments belong in `args`"),
                None => format!("the program `{command}` was not found, or is not executable"),
            }
        })?;
        let args = args.into_iter().map(Into::into).collect();
        let env = env.into_iter().map(|(name, value)| (name, value.into())).collect();
        Ok(Program { path, args, env, folder })
    }

    fn table(&mut self, table: &BTreeMap<String, String>, place: &str) -> Result<Variables, String> {
        let mut expanded = Variables::new();
        for (name, text) in table {
            let value = self.expand(text, &format!("{place}.{name}"))?;
            self.secrets.add_named(name, &value);
            expanded.insert(name.clone(), value);
        }
        Ok(expanded)
    }

    fn expand(&mut self, text: &str, place: &str) -> Result<String, String> {
        let lookup = |name: &str| {
            let value = self.variables.get(name)?;
            self.secrets.add_variable(name, value);
            Some(value.clone())
        };
        workforce_roster::expand_variables(text, lookup)
            .map_err(|name| format!("the variable `{name}`, which `{place}` uses, is not set"))
    }
}
