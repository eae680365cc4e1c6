//! What makes two records the same service.
//!
//! It is what is run and what it is pointed at. Versions, switches, the environment and credentials are left out, so a
//! change to them is an update. Only the program's or the host's name is readable in an id.

use serde_json::json;
use url::Url;
use workforce_roster::{McpServer, digest, names_secret};

const HASH_LENGTH: usize = 8;
const LONGEST_SLUG: usize = 40;
/// Programs that fetch a package and run it: the command, the word that follows it, and the kind of package.
const LAUNCHERS: [(&str, Option<&str>, &str); 8] = [
    ("npx", None, "npm"),
    ("bunx", None, "npm"),
    ("pnpm", Some("dlx"), "npm"),
    ("yarn", Some("dlx"), "npm"),
    ("uvx", None, "pypi"),
    ("pipx", Some("run"), "pypi"),
    ("docker", Some("run"), "image"),
    ("podman", Some("run"), "image"),
];
/// Launchers' options whose value is the next argument, and says how to run the package rather than on what.
const LAUNCHER_OPTIONS: &str = "--from --with --python --package --spec --index --index-url --registry --name \
                                --network --platform --pull --user -u -p -w --workdir --entrypoint --env-file";
/// Launchers' options whose value says what the server works on.
const MOUNT_OPTIONS: [&str; 3] = ["-v", "--volume", "--mount"];

pub(super) struct Identity {
    pub(super) id: String,
    /// The program, package or origin, which holds no secret.
    pub(super) endpoint: String,
}

pub(super) fn identify(server: &McpServer) -> Identity {
    let (endpoint, key) = match &server.command {
        Some(command) => program(command, &server.args),
        None => {
            let text = server.url.as_deref().unwrap_or_default();
            let origin = Url::parse(text).ok().filter(Url::has_host).map(|url| url.origin().ascii_serialization());
            (origin.unwrap_or_else(|| "url".to_owned()), vec!["url".to_owned(), address(text)])
        }
    };
    let hash = digest(&json!(key));
    Identity { id: format!("{}-{}", slug(&endpoint), &hash[hash.len() - HASH_LENGTH..]), endpoint }
}

fn program<'a>(mut command: &'a str, mut args: &'a [String]) -> (String, Vec<String>) {
    while let [switch, inner, rest @ ..] = args
        && program_name(command) == "cmd"
        && switch.eq_ignore_ascii_case("/c")
    {
        (command, args) = (inner, rest);
    }
    let name = program_name(command);
    let launcher = LAUNCHERS.iter().find(|(launcher, word, _)| {
        *launcher == name && word.is_none_or(|word| args.first().is_some_and(|first| first == word))
    });
    if let Some((_, word, kind)) = launcher
        && let Some((package, mounts, rest)) = package(&args[usize::from(word.is_some())..])
    {
        let package = unversioned(package);
        // A package may be given as an address with a password, and an unknown option's value may pass for one.
        let is_name =
            |text: &&str| text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "@/._-".contains(c));
        let shown = [package.as_str()].into_iter().chain(package.rsplit('/').next()).find(is_name);
        let endpoint = format!("{name} {}", shown.unwrap_or(kind));
        return (endpoint, [vec![(*kind).to_owned(), package], mounts, operands(rest)].concat());
    }
    // A server's own name means the same wherever it is installed. That of `python` or `start.sh` does not.
    let key = if name.contains("mcp") || name == "codegraph" { &name } else { command };
    let key = [vec![key.to_owned()], operands(args)].concat();
    (name, key)
}

fn program_name(command: &str) -> String {
    // A whole command line may have been put here, with its secrets.
    let path = command.split(" -").next().unwrap_or(command);
    let file = path.rsplit(['/', '\\']).next().filter(|_| !path.contains("://")).unwrap_or(path);
    let name = file.split([' ', '=']).next().unwrap_or(file).to_lowercase();
    [".exe", ".cmd"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(&name).to_owned()
}

/// The package among a launcher's arguments, what is mounted for it, and its own arguments.
fn package(mut args: &[String]) -> Option<(&str, Vec<String>, &[String])> {
    let mut mounts = Vec::new();
    loop {
        let (first, rest) = args.split_first()?;
        if !first.starts_with('-') {
            return Some((first, mounts, rest));
        }
        let is_mount = MOUNT_OPTIONS.contains(&first.as_str());
        mounts.extend(rest.first().filter(|_| is_mount).cloned());
        let has_value = is_mount || LAUNCHER_OPTIONS.split_whitespace().any(|option| option == first);
        args = rest.get(usize::from(has_value || (!first.contains('=') && is_credential(first)))..)?;
    }
}

fn unversioned(package: &str) -> String {
    if package.contains("://") {
        return address(package);
    }
    let name = package.rfind('/').map_or(0, |slash| slash + 1);
    let version = package[name..].find(['@', ':', '=', '<', '>', '~', '[']).filter(|at| *at > 0);
    package[..version.map_or(package.len(), |at| name + at)].to_owned()
}

/// The arguments that are neither an option's name nor a credential.
fn operands(args: &[String]) -> Vec<String> {
    let mut operands = Vec::new();
    let mut credential_follows = false;
    for arg in args {
        let is_option = arg.starts_with('-');
        let value = match arg.split_once('=').filter(|(name, _)| !name.contains([' ', '/'])) {
            Some((name, _)) if is_credential(name) => None,
            Some((_, value)) if is_option => Some(value),
            _ => Some(arg.as_str()).filter(|_| !is_option && !credential_follows),
        };
        operands.extend(value.map(|value| if value.contains("://") { address(value) } else { value.to_owned() }));
        credential_follows = is_option && !arg.contains('=') && is_credential(arg);
    }
    operands
}

/// Variables and headers count too, since they are how secrets are usually passed.
fn is_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    matches!(name.as_str(), "-e" | "--env") || name.contains("header") || names_secret(&name)
}

/// The scheme, the host in lower case, a port that is not the default, and the path.
fn address(text: &str) -> String {
    let Ok(mut url) = Url::parse(text) else { return unparsed_address(text) };
    // These fail only for an address that can have no user.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url.as_str().trim_end_matches('/').to_owned()
}

/// The same for what is no address until its variables are filled in, such as `https://host:${PORT}/`.
fn unparsed_address(text: &str) -> String {
    let text = text.split(['?', '#']).next().unwrap_or(text);
    let Some((scheme, rest)) = text.split_once("://") else { return text.to_owned() };
    let host = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host..])
}

fn slug(endpoint: &str) -> String {
    let name = endpoint.rsplit([' ', '/']).next().unwrap_or(endpoint);
    let name = name.split(':').next().unwrap_or(name);
    let slug: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(LONGEST_SLUG).collect();
    Some(slug.trim_matches('-')).filter(|slug| !slug.is_empty()).unwrap_or("server").to_owned()
}
