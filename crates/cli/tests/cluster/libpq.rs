//! Reaching PostgreSQL as libpq does, with `psql` as the judge.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use url::Url;
use workforce_tests::{Binary, Project, Ran, Servers};

use crate::nodes::{binary, office};

const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
/// `workforce` may connect either way, and each other user in one.
const ACCESS: &str = "\
host      all workforce  127.0.0.1/32 scram-sha-256
hostssl   all tls_only   127.0.0.1/32 password
hostnossl all clear_only 127.0.0.1/32 password
hostssl   all client     127.0.0.1/32 cert
";

/// A PostgreSQL of the test's own. Its certificate is from `ca.pem`, for 127.0.0.1 and db.test.
struct Database {
    servers: Servers,
    project: Project,
}

impl Database {
    async fn start() -> Self {
        let database = Self { servers: Servers::own(Some("postgres")), project: office() };
        for user in ["tls_only", "clear_only", "client"] {
            database.sql(&format!("CREATE USER {user} PASSWORD '{}'", database.servers.password())).await;
        }
        database.sql(&format!("ALTER SYSTEM SET ssl_ca_file = '{}'", database.file("ca.pem"))).await;
        fs::write(database.file("postgres/data/pg_hba.conf"), ACCESS).unwrap();
        database.certify("wrong", &[]);
        database.restart().await;
        database
    }

    async fn sql(&self, statement: &str) {
        self.servers.sql("public", statement).await.unwrap();
    }

    async fn restart(&self) {
        self.servers.crash("postgres").await;
        self.servers.revive("postgres").await;
    }

    fn file(&self, name: &str) -> String {
        self.servers.file(name).display().to_string()
    }

    /// Makes `NAME.pem` and `NAME.key`: a self-signed authority, unless `arguments` say otherwise.
    fn certify(&self, name: &str, arguments: &[&str]) {
        let mut openssl = Command::new(self.file("bin/openssl"));
        openssl.current_dir(self.file("")).args(["req", "-x509", "-nodes", "-subj", &format!("/CN={name}")]);
        openssl.args(["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]).args(arguments);
        openssl.args(["-addext", "subjectAltName=IP:127.0.0.1"]);
        openssl.args(["-keyout", &format!("{name}.key"), "-out", &format!("{name}.pem")]);
        Ran::from(openssl.output().unwrap()).exits(0);
    }

    /// Has the server show these certificates, its own first.
    async fn show(&self, chain: &[&str]) {
        let read = |name: String| fs::read_to_string(self.file(&name)).unwrap();
        let certificates: String = chain.iter().map(|name| read(format!("{name}.pem"))).collect();
        fs::write(self.file("postgres/server.pem"), certificates).unwrap();
        fs::write(self.file("postgres/server.key"), read(format!("{}.key", chain[0]))).unwrap();
        self.restart().await;
    }

    fn client(&self) -> Binary {
        binary(&self.project).env("PGPASSWORD", self.servers.password())
    }

    /// `@/` in `query` stands for the folder of the certificates.
    fn url(&self, user: &str, query: &str) -> String {
        let port = Url::parse(&self.servers.state("unused")).unwrap().port().unwrap();
        format!("postgres://{user}@127.0.0.1:{port}/postgres?{}", query.replace("@/", &self.file("")))
    }

    /// Asserts that we connect if and only if `psql` does, and says whether both did.
    #[track_caller]
    fn agree(&self, client: &Binary, user: &str, query: &str) -> bool {
        let url = self.url(user, query);
        let psql: Ran = client.program(self.file("bin/psql")).args(["-Xwc", "SELECT 1", &url]).output().unwrap().into();
        let ours = client.run(&["runs", "--state", &url]);
        let connects = psql.code == Some(0);
        assert_eq!(ours.code, Some(i32::from(!connects)), "{url} {client:?}\npsql: {psql}\nours: {ours}");
        connects
    }

    /// Tries each mode with the right, a wrong and no authority, and counts the connections.
    fn agree_on_each_mode(&self, user: &str) -> usize {
        let authorities = ["&sslrootcert=@/ca.pem", "&sslrootcert=@/wrong.pem", "", "&sslrootcert=system"];
        let queries = MODES.iter().flat_map(|mode| authorities.map(|authority| format!("sslmode={mode}{authority}")));
        queries.filter(|query| self.agree(&self.client(), user, query)).count()
    }
}

#[tokio::test]
#[ignore = "needs servers"]
async fn each_mode_with_each_authority_connects_only_where_psql_does() {
    let database = Database::start().await;
    assert_eq!(database.agree_on_each_mode("workforce"), 13);
    assert_eq!(database.agree_on_each_mode("tls_only"), 8);
    assert_eq!(database.agree_on_each_mode("clear_only"), 9);

    let with_no_rights = database.url("tls_only", "sslmode=require");
    database.client().run(&["doctor", "--state", &with_no_rights]).exits(1).prints("let the user create the schema");

    // The pool and the listener go the way that the first connection found.
    for (user, query) in [("tls_only", "sslmode=allow&sslrootcert=@/ca.pem"), ("clear_only", "sslmode=prefer")] {
        database.sql(&format!("CREATE SCHEMA {user} AUTHORIZATION {user}")).await;
        let state = database.url(user, &format!("{query}&schema={user}"));
        database.client().run(&["run", "clerk", "Go", "--model", "offline", "--state", &state]).exits(0);
    }

    database.sql("ALTER SYSTEM SET ssl = off").await;
    database.restart().await;
    assert_eq!(database.agree_on_each_mode("workforce"), 9);
    let elsewhere = database.url("workforce", "host=db.test&hostaddr=127.0.0.1");
    database.client().run(&["runs", "--state", &elsewhere]).exits(1).says("`sslmode=disable` connects in the clear");
}

#[tokio::test]
#[ignore = "needs servers"]
async fn variables_names_and_default_files_mean_what_they_do_to_psql() {
    let database = Database::start().await;
    let (right, wrong) = (database.file("ca.pem"), database.file("wrong.pem"));
    let other_name = "host=other.test&hostaddr=127.0.0.1&sslrootcert=@/ca.pem";
    type Variables<'a> = &'a [(&'a str, &'a str)];
    let cases: &[(Variables<'_>, &str, bool)] = &[
        (&[("PGSSLMODE", "require"), ("PGSSLROOTCERT", &right)], "", true),
        (&[("PGSSLMODE", "require"), ("PGSSLROOTCERT", &wrong)], "", false),
        (&[("PGSSLMODE", "disable"), ("PGSSLROOTCERT", &wrong)], "sslmode=verify-ca&sslrootcert=@/ca.pem", true),
        (&[("PGSSLMODE", "requir")], "", false),
        (&[("PGSSLMODE", "REQUIRE")], "", false),
        (&[("PGSSLMODE", "")], "", false),
        (&[("PGSSLMODE", "verify-ca")], other_name, true),
        (&[("PGSSLMODE", "verify-full")], other_name, false),
        (&[("PGCHANNELBINDING", "require")], "", false),
        (&[("PGREQUIREAUTH", "scram-sha-256")], "", false),
        // SSL_CERT_FILE stands in for the system's authorities, which count only when they are named.
        (&[("SSL_CERT_FILE", &right), ("PGSSLROOTCERT", "system")], "", true),
        (&[("SSL_CERT_FILE", &right)], "sslmode=verify-full", false),
        (&[("SSL_CERT_FILE", &right)], "sslmode=verify-full&sslrootcert=@/wrong.pem", false),
        (&[("SSL_CERT_FILE", &right)], "sslmode=verify-ca&sslrootcert=@/wrong.pem", false),
    ];
    for (variables, query, connects) in cases {
        let client = variables.iter().fold(database.client(), |client, (name, value)| client.env(name, *value));
        assert_eq!(database.agree(&client, "tls_only", query), *connects, "{variables:?} {query}");
    }

    let at_home = database.client().env("HOME", database.file("home"));
    fs::create_dir_all(database.file("home/.postgresql")).unwrap();
    let put = |from: &str, to: &str| fs::copy(database.file(from), database.file(&format!("home/.postgresql/{to}")));
    assert!(!database.agree(&at_home, "client", "sslmode=require"));
    put("client.pem", "postgresql.crt").unwrap();
    put("client.key", "postgresql.key").unwrap();
    assert!(database.agree(&at_home, "client", "sslmode=require"));
    put("wrong.pem", "root.crt").unwrap();
    assert!(!database.agree(&at_home, "client", "sslmode=require"));
    put("ca.pem", "root.crt").unwrap();
    assert!(database.agree(&at_home, "client", "sslmode=verify-full"));
    fs::set_permissions(database.file("client.key"), PermissionsExt::from_mode(0o644)).unwrap();
    assert!(!database.agree(&at_home, "client", "sslcert=@/client.pem&sslkey=@/client.key"));
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_chain_ends_where_it_does_for_psql() {
    let database = Database::start().await;
    let trusts = |name: &str| {
        database.agree(&database.client(), "tls_only", &format!("sslmode=verify-full&sslrootcert=@/{name}.pem"))
    };
    let issue = |name: &str, by: &str, constraint: &str| {
        database.certify(name, &["-CA", &format!("{by}.pem"), "-CAkey", &format!("{by}.key"), "-addext", constraint]);
    };
    database.show(&["wrong"]).await;
    assert!(trusts("wrong") && !trusts("ca"));

    issue("middle", "ca", "basicConstraints=critical,CA:TRUE");
    issue("leaf", "middle", "basicConstraints=CA:FALSE");
    database.show(&["leaf", "middle"]).await;
    assert!(trusts("ca") && !trusts("middle") && !trusts("leaf"));

    database.certify("expired", &["-not_before", "20200101000000Z", "-not_after", "20210101000000Z"]);
    issue("orphan", "expired", "basicConstraints=CA:FALSE");
    for shown in ["expired", "orphan"] {
        database.show(&[shown]).await;
        assert!(!trusts("expired"), "{shown}");
    }
}

#[test]
#[ignore = "needs servers"]
fn with_no_mode_a_server_on_another_machine_is_verified() {
    let database = Database { servers: Servers::shared(), project: office() };
    let run = |client: Binary, query: &str| {
        client.run(&[
            "runs",
            "--state",
            &database.url("workforce", &format!("schema=unused&hostaddr=127.0.0.1&{query}")),
        ])
    };
    run(database.client(), "host=localhost").exits(0);
    run(database.client(), "host=db.test").exits(1).says("UnknownIssuer").says("`sslrootcert=FILE`");
    run(database.client().env("SSL_CERT_FILE", database.file("ca.pem")), "host=db.test").exits(0);
    run(database.client(), "host=db.test&sslrootcert=@/ca.pem").exits(0);
    run(database.client(), "host=other.test&sslrootcert=@/ca.pem").exits(1).says("`sslmode=verify-ca");
    run(database.client(), "host=db.test&sslmode=require").exits(0);
}
