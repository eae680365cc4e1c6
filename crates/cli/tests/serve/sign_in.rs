//! Sign-in by JWT, with the tokens of a real issuer.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use workforce_tests::{Project, peers};

use crate::support::*;

pub(crate) struct Issuer {
    pub(crate) url: String,
    process: Child,
    tokens: Lines<BufReader<ChildStdout>>,
}

impl Issuer {
    pub(crate) fn start() -> Self {
        let mut node = Command::new(peers().join("node/bin/node"));
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/peers/issuer.cjs"));
        node.env("NODE_PATH", peers().join("node_modules"));
        let mut process = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut tokens = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { url: tokens.next().unwrap().unwrap(), process, tokens }
    }

    /// A token of the user `ann` for our audience, but for what `claims` say.
    pub(crate) fn token(&mut self, algorithm: &str, claims: &Value) -> String {
        let mut all = json!({"sub": "ann", "aud": "workforce"});
        all.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());
        writeln!(self.process.stdin.as_ref().unwrap(), "{}", json!({"algorithm": algorithm, "claims": all})).unwrap();
        self.tokens.next().unwrap().unwrap()
    }
}

impl Drop for Issuer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn trusting(issuer: &str) -> Project {
    let project = shop();
    let approvers = "approvers = { claim = 'realm.roles', value = 'manager' }";
    project.write("workforce.toml", &format!("[serve.auth]\nissuer = '{issuer}'\naudience = 'workforce'\n{approvers}"));
    project
}

#[tokio::test]
#[ignore = "needs .ci/install-peers"]
async fn peer_issuers_tokens_are_checked_and_its_new_keys_are_taken_up() {
    let mut issuer = Issuer::start();
    let project = trusting(&issuer.url);
    let (site, ..) = serve(&project).await;
    let ask = async |token: &str| {
        site.with_token(Some(token)).post("/v1/runs?wait=true", json!({"worker": "desk", "task": "Hi"})).await
    };
    for algorithm in ["RS256", "ES256", "PS384", "EdDSA"] {
        assert_eq!(ask(&issuer.token(algorithm, &json!({}))).await.is(200)["user"], "ann", "{algorithm}");
    }
    for (claims, cause) in [
        (json!({"exp": 1_000_000}), "expired"),
        (json!({"nbf": 99_000_000_000_u64}), "not valid yet"),
        (json!({"aud": "another"}), "another audience"),
        (json!({"iss": "https://login.example.com"}), "another issuer"),
        (json!({"sub": ""}), "user"),
        (json!({"exp": null}), "exp"),
    ] {
        let refusal = ask(&issuer.token("RS256", &claims)).await.is(401).to_string();
        assert!(refusal.contains(cause), "{claims}: {refusal}");
    }

    let (good, other) = (issuer.token("RS256", &json!({})), issuer.token("RS256", &json!({"sub": "bob"})));
    let (good, other): (Vec<_>, Vec<_>) = (good.split('.').collect(), other.split('.').collect());
    let header = |algorithm: &str| BASE64_URL_SAFE_NO_PAD.encode(json!({"alg": algorithm, "kid": "RS256"}).to_string());
    for parts in [[&header("none"), good[1], ""], [&header("HS256"), good[1], good[2]], [good[0], other[1], good[2]]] {
        ask(&parts.join(".")).await.is(401);
    }
    ask(&Issuer::start().token("RS256", &json!({"iss": issuer.url}))).await.is(401);

    let manager = issuer.token("RS256", &json!({"sub": "maria", "realm": {"roles": ["manager"]}}));
    ask(&manager).await.is(403);
    assert_eq!(site.with_token(Some(&manager)).get("/v1/runs").await.is(200), json!([]));
}

#[tokio::test]
#[ignore = "needs .ci/install-peers"]
async fn peer_issuer_that_is_down_signs_nobody_in() {
    let mut issuer = Issuer::start();
    let project = trusting(&issuer.url);
    let token = issuer.token("RS256", &json!({}));
    drop(issuer);
    let (site, ..) = serve(&project).await;
    site.with_token(Some(&token)).get("/v1/runs").await.is(503);
}
