//! Settings that are refused with no server.

use crate::nodes::{binary, office};

/// The address of a server of ours that hangs up on everyone.
fn hanging_up() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    address
}

#[test]
fn a_wrong_state_is_explained_without_its_password() {
    let (project, host) = (office(), hanging_up());
    for (state, says) in [
        (format!("postgres://me:hunter22@{host}/db"), "cannot be reached"),
        (format!("postgresql://me@{host}/db?password=hunter22"), "cannot be reached"),
        (format!("postgres://me:hun/hunter22@{host}/db"), "%2F"),
        (format!("postgres://me:1/hunter22@{host}/db"), "stray `@`"),
        (format!("postgres://me@{host}/db?sslmod=hunter22"), "none of application_name"),
        (format!("postgres://me:hunter22@{host}/db?schema=a;b"), "needs a `schema`"),
        (format!("postgres://me:hunter22@{host}/db?sslmode=sure"), "sure"),
        (format!("mysql://me:hunter22@{host}/db"), "`mysql://` state is not supported"),
        ("user=me password=hunter22".to_owned(), "a form that is not read"),
    ] {
        let by_flag = binary(&project).run(&["runs", "--state", &state]);
        let set = binary(&project).env("WORKFORCE_STATE", &state);
        for ran in [by_flag, set.run(&["run", "desk", "Go"])].map(|ran| ran.exits(1).says(says)) {
            assert!(!ran.to_string().contains("hunter22"), "{ran}");
        }
        assert!(!set.run(&["--help"]).exits(0).stdout.contains("hunter22"));
    }
}

#[test]
fn a_wrong_variable_of_libpq_is_named() {
    let (project, state) = (office(), format!("postgres://me:hunter22@{}/db", hanging_up()));
    for (variable, value, says) in [
        ("PGSSLMODE", "verify_full", "`PGSSLMODE=verify_full` is none of disable, allow"),
        ("PGSSLMODE", "verify-full", ".postgresql/root.crt for `sslrootcert` is not there"),
        ("PGSSLROOTCERT", "lost.pem", "lost.pem for `PGSSLROOTCERT` cannot be read"),
        ("PGSSLROOTCERT", "workforce.toml", "for `PGSSLROOTCERT`"),
        ("PGSSLCERT", "lost.pem", "lost.pem for `PGSSLCERT` cannot be read"),
        ("PGSSLCERT", "-----BEGIN PRIVATE KEY-----hunter22", "`PGSSLCERT` holds PEM text"),
        ("PGPORT", "54x2", "`PGPORT` must be a port's number"),
        ("PGCHANNELBINDING", "require", "`PGCHANNELBINDING=require` is not supported; unset it"),
    ] {
        let ran = binary(&project).env(variable, value).run(&["runs", "--state", &state]).exits(1).says(says);
        assert!(!ran.to_string().contains("hunter22"), "{ran}");
    }
}

#[test]
fn the_log_is_plain_text_with_and_without_temporal() {
    let project = office();
    let ran = binary(&project).env("WORKFORCE_LOG", "info").run(&["run", "desk", "Go"]).says("a run finished");
    assert!(!ran.stderr.contains('\x1b'), "{ran}");
}

#[test]
#[cfg(not(feature = "temporal"))]
fn a_binary_without_temporal_says_so() {
    let project = office();
    binary(&project).run(&["serve", "--temporal", &hanging_up()]).exits(1).says("built without the `temporal` feature");
    assert!(!project.state().exists());
}

#[test]
#[cfg(feature = "temporal")]
fn a_wrong_temporal_is_explained_without_its_key() {
    let (project, host) = (office(), hanging_up());
    let run = |variable: &str, arguments: &[&str]| {
        let ran = binary(&project).env(variable, "hunter22").run(&[&["run", "desk", "Go"], arguments].concat());
        assert!(variable != "TEMPORAL_API_KEY" || !ran.to_string().contains("hunter22"), "{ran}");
        ran.exits(1)
    };
    run("TEMPORAL_API_KEY", &["--temporal", &host]).says(&format!("Temporal at {host} cannot be reached"));
    run("TEMPORAL_API_KEY", &["--temporal", &format!("me:hunter22@{host}")]).says("must be HOST:PORT");
    run("TEMPORAL_API_KEY", &["--temporal", &host, "--state", "memory"]).says("cannot share a state in memory");
    run("TEMPORAL_TLS_SERVER_CA_CERT_PATH", &["--temporal", &host]).says("names hunter22, which cannot be read");
    run("TEMPORAL_TLS", &["--temporal", &format!("http://{host}")]).says("TEMPORAL_TLS contradicts");
    run("TEMPORAL_TLS_CLIENT_KEY_DATA", &["--temporal", &host]).says("set both TEMPORAL_TLS_CLIENT_CERT_PATH");
    run("WORKFORCE_MAX_STEPS", &["--temporal", &host]).says("must be a number above 0");
}
