//! A publisher's keys are fetched from the domain that its identity is judged by, and only that domain speaks for it.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/connect/src/ard/identity.rs"]
mod identity;
#[allow(dead_code)]
#[path = "../../crates/connect/src/net/address.rs"]
mod net;

use libfuzzer_sys::fuzz_target;
use url::Url;
use workforce_fuzz::quote;

use crate::identity::{Identity, publisher};

fuzz_target!(|text: &str| {
    if let Ok(domain) = publisher(&format!("urn:air:{text}")) {
        // ARD's `publisher` filter reads the same segment.
        assert!(text.split(':').next().unwrap().eq_ignore_ascii_case(&domain));
        assert_eq!(Url::parse(&format!("https://{domain}/")).unwrap().domain(), Some(&*domain));
    }
    for name in ["", "did:web:", "https://", "spiffe://"].map(|start| format!("{start}{text}")) {
        let Ok(identity) = Identity::parse(&name) else { continue };
        let labels: Vec<&str> = identity.domain.split('.').collect();
        assert_eq!(identity.is_bound_to("a.io"), labels.ends_with(&["a", "io"]), "{name}");
        assert_eq!(identity.is_bound_to("github.io"), labels == ["github", "io"], "{name}");
        let Some(url) = identity.document else { continue };
        let url = Url::parse(url.as_str()).unwrap();
        assert_eq!(url.domain(), Some(&*identity.domain), "{name}");
        assert!(url.scheme() == "https" || labels.ends_with(&["localhost"]), "{name}");
        assert!(!name.starts_with("did:web:") || url.path().ends_with("/did.json"), "{name}");
    }
});
