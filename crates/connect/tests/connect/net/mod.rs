//! The address guard: as a pure function, with a resolver of our own, and against servers on loopback.

use std::net::IpAddr;
use std::sync::Arc;

use async_trait::async_trait;
use axum::Router;
use axum::http::HeaderMap;
use axum::response::Redirect;
use axum::routing::get;
use workforce_connect::net::{Guard, Resolver, configured_client, describe, read_body};
use workforce_roster::NetworkSettings;

/// Serves `router` on loopback, and gives its origin.
pub(crate) async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, router).await });
    origin
}

fn settings(allow: &[&str]) -> NetworkSettings {
    NetworkSettings { allow: allow.iter().map(|&item| item.to_owned()).collect(), ..NetworkSettings::default() }
}

fn guard(allow: &[&str]) -> Guard {
    Guard::new(&settings(allow), false).unwrap()
}

struct Fixed(&'static [&'static str]);

#[async_trait]
impl Resolver for Fixed {
    async fn addresses(&self, _: &str) -> std::io::Result<Vec<IpAddr>> {
        Ok(self.0.iter().map(|address| address.parse().unwrap()).collect())
    }
}

#[test]
fn only_https_and_public_addresses_pass_the_pure_check() {
    let guard = guard(&[]);
    for url in ["https://example.com/a?b", "https://example.com.:8443", "https://11.0.0.1", "https://[2600::1]"] {
        assert!(guard.check(url).is_ok(), "{url}");
    }
    let private = "localhost LOCALHOST. a.localhost intranet db.internal 127.0.0.1 127.1 2130706433 0x7f.1 0.0.0.0 \
        10.0.0.1 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255 [::1] [::] [fd00::1] \
        [fe80::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [2001:db8::1]";
    for host in private.split_whitespace() {
        assert!(guard.check(&format!("https://{host}/")).unwrap_err().contains("not public"), "{host}");
    }
    for url in ["http://example.com", "file:///secret", "https://me:secret@example.com/?secret", "secret"] {
        assert!(!guard.check(url).unwrap_err().contains("secret"), "{url}");
    }
}

#[test]
fn the_operator_allows_hosts_ports_and_ranges() {
    let guard = guard(&["10.1.0.0/16", "nodes.example.com:8001", "wiki.internal", "loopback"]);
    for url in ["10.1.2.3:9", "nodes.example.com:8001", "wiki.internal:81", "localhost:1", "[::1]"] {
        assert!(guard.check(&format!("http://{url}")).is_ok(), "{url}");
    }
    for url in ["https://10.2.0.1", "https://nodes.example.com:8002", "http://example.com"] {
        assert!(guard.check(url).is_err(), "{url}");
    }
    for wrong in ["10.0.0.0/33", "https://example.com", "*.example.com", ""] {
        assert!(Guard::new(&settings(&[wrong]), false).is_err(), "{wrong}");
    }
}

#[test]
fn a_mapped_domain_leads_to_its_origin_and_opens_no_other() {
    let resolve = [("acme.test".to_owned(), "http://127.0.0.1:81".to_owned())].into();
    let guard = Guard::new(&NetworkSettings { resolve, ..settings(&[]) }, false).unwrap();
    assert_eq!(guard.check("https://acme.test//a?b").unwrap().as_str(), "http://127.0.0.1:81//a?b");
    assert!(guard.check("http://127.0.0.1:82").is_err());
}

#[tokio::test]
async fn every_address_of_a_name_is_checked() {
    let vet =
        async |allow, addresses| guard(allow).with_resolver(Arc::new(Fixed(addresses))).vet("https://a.test").await;
    assert!(vet(&[], &["11.0.0.1"]).await.is_ok());
    assert!(vet(&[], &["11.0.0.1", "10.0.0.1"]).await.unwrap_err().contains("not public"));
    assert!(vet(&[], &["::ffff:127.0.0.1"]).await.is_err());
    assert!(vet(&[], &[]).await.is_err());
    assert!(vet(&["10.0.0.0/8"], &["10.0.0.1"]).await.is_ok());
}

#[tokio::test]
async fn the_client_checks_dns_when_it_connects() {
    let origin = serve(Router::new().route("/", get(async || "here"))).await;
    let url = format!("{}/?key=secret", origin.replace("127.0.0.1", "a.test"));
    let send =
        async |allow| guard(allow).with_resolver(Arc::new(Fixed(&["127.0.0.1"]))).client().get(&url).send().await;
    let refusal = describe(&send(&[]).await.unwrap_err());
    assert!(refusal.contains("not public") && !refusal.contains("secret"), "{refusal}");
    assert_eq!(send(&["a.test"]).await.unwrap().text().await.unwrap(), "here");
}

#[tokio::test]
async fn redirects_are_checked_and_carry_no_token_to_another_origin() {
    let tell = async |headers: HeaderMap| headers.contains_key("authorization").to_string();
    let other = serve(Router::new().route("/", get(tell))).await;
    let router = Router::new().route("/tell", get(tell)).route("/away", get(Redirect::to(&other)));
    let home =
        serve(router.route("/near", get(Redirect::to("/tell"))).route("/loop", get(Redirect::to("/loop")))).await;
    let token = |url: &url::Url| (url.origin().ascii_serialization() == home).then(|| "token".to_owned());
    let fetch = async |allow: &str, path: &str| guard(&[allow]).fetch(&format!("{home}{path}"), 100, token).await;

    assert_eq!(fetch("loopback", "/near").await.unwrap(), b"true");
    assert_eq!(fetch("loopback", "/away").await.unwrap(), b"false");
    assert!(fetch(home.trim_start_matches("http://"), "/away").await.unwrap_err().contains("not public"));
    assert!(fetch("loopback", "/loop").await.unwrap_err().contains("more than 5"));
    for client in [guard(&["loopback"]).client(), configured_client()] {
        assert!(client.get(format!("{home}/away")).send().await.unwrap().status().is_redirection());
    }
}

#[tokio::test]
async fn a_body_is_bounded_with_or_without_a_length() {
    let chunks = async || axum::body::Body::from_stream(futures::stream::iter([Ok::<_, String>("12345"), Ok("67890")]));
    let origin = serve(Router::new().route("/whole", get(async || "1234567890")).route("/chunks", get(chunks))).await;
    for path in ["whole", "chunks"] {
        let read = async |most| {
            read_body(configured_client().get(format!("{origin}/{path}")).send().await.unwrap(), most).await
        };
        assert_eq!(read(10).await.unwrap().len(), 10);
        assert!(read(9).await.unwrap_err().contains("limit of 9 bytes"));
    }
}
