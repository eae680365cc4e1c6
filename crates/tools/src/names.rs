//! The names that are protected in any folder, in any case.

use std::ffi::OsStr;
use std::path::Path;

/// What configures or records a workforce. Most of these are where editors keep agents, hooks and MCP servers.
pub(crate) const SETTINGS_NAMES: [&str; 17] = [
    ".git",
    ".workforce",
    "workforce.toml",
    ".claude",
    ".claude.json",
    ".agents",
    ".codex",
    ".cursor",
    ".gemini",
    ".opencode",
    ".ares",
    ".mcp.json",
    "mcp.json",
    "mcp-config.json",
    "mcp_config.json",
    "claude_desktop_config.json",
    ".envrc",
];

/// Why a path is protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protection {
    /// It holds declarations, configuration or state.
    Settings,
    /// It has a usual name of keys or credentials.
    Credentials,
}

fn normalised(name: &OsStr) -> String {
    // Windows passes over dots and spaces at the end of a name.
    name.to_string_lossy().trim_end_matches(['.', ' ']).to_lowercase()
}

/// Why the last name of `path` is protected, if it is.
pub(crate) fn protection_of_name(path: &Path) -> Option<Protection> {
    let name = normalised(path.file_name()?);
    if SETTINGS_NAMES.contains(&name.as_str()) {
        return Some(Protection::Settings);
    }
    let is_in = |folder: &str| path.parent().and_then(Path::file_name).is_some_and(|name| normalised(name) == folder);
    let is_credential = match name.as_str() {
        ".ssh" | ".aws" | ".azure" | ".gnupg" | ".kube" => true,
        ".npmrc" | ".netrc" | "_netrc" | ".pypirc" | ".git-credentials" | ".pgpass" | ".my.cnf" | ".htpasswd" => true,
        ".dockercfg" | ".vault-token" | ".s3cfg" | ".boto" | ".terraformrc" | ".dev.vars" => true,
        "id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519" | "kubeconfig" => true,
        ".env.example" | ".env.sample" | ".env.template" => false,
        "config.json" => is_in(".docker"),
        "credentials" => is_in(".cargo") || is_in(".gem"),
        "gh" | "gcloud" => is_in(".config"),
        name => name.starts_with(".env.") || has_credential_extension(name),
    };
    is_credential.then_some(Protection::Credentials)
}

fn has_credential_extension(name: &str) -> bool {
    match name.rsplit_once('.') {
        Some((_, "env" | "key" | "pem" | "p12" | "pfx" | "jks" | "keystore" | "ppk" | "kdbx" | "tfstate")) => true,
        Some((stem, "json")) if stem.starts_with("client_secret") || stem.starts_with("service-account") => true,
        Some(("credentials" | "secrets", "json" | "toml" | "yaml" | "yml")) => true,
        _ => false,
    }
}

/// Why any name on `path` is protected, if one is.
pub(crate) fn protection_of_path(path: &Path) -> Option<Protection> {
    path.ancestors().find_map(protection_of_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_known_by_their_usual_names_and_source_code_is_not() {
        let credentials = [".ENV", "a/.env.local", "prod.env", ".aws/config", "tls/a.KEY", ".docker/config.json"];
        for path in credentials {
            assert_eq!(protection_of_path(Path::new(path)), Some(Protection::Credentials), "{path}");
        }
        let ordinary = [".env.example", "src/credentials/mod.rs", "secrets.rs", "config.json", "id_rsa.pub", "key"];
        for path in ordinary {
            assert_eq!(protection_of_path(Path::new(path)), None, "{path}");
        }
    }
}
