//! Paging, referrals and merging.

use serde_json::json;
use workforce_connect::ard::{Found, Registries};
use workforce_core::discovery::{Door, Query};

use super::site::{SKILL, Site, TOKEN_VARIABLE, config, find, finder, id};

fn names(found: &Found) -> Vec<&str> {
    found.hits.iter().map(|hit| &*hit.name).collect()
}

#[tokio::test]
async fn pages_are_read_up_to_the_limit_and_keys_once() {
    let site = Site::start().await;
    site.list(["a", "b", "c", "d", "e"].map(|name| site.hosted(name, SKILL, name)));
    let filter = [("tags".to_owned(), vec!["pdf".to_owned()])].into();
    let found = finder(&config(&[&site])).find("read a file", &filter, 3).await;
    assert_eq!(names(&found), ["a", "b", "c"]);
    assert!(found.hits.iter().all(|hit| hit.verdict.is_ok() && hit.source == format!("{}/ard", site.origin)));
    let searches = site.requests("/ard/search");
    let query = json!({"text": "read a file", "filter": {"tags": ["pdf"]}});
    assert_eq!(
        searches[1]["body"],
        json!({"query": query, "federation": "referrals", "pageSize": 3, "pageToken": "2"})
    );
    assert_eq!((searches.len(), site.requests("/.well-known").len()), (2, 1));
}

#[tokio::test]
async fn trusted_referrals_are_followed_once_within_the_hop_limit_and_get_no_token() {
    let sites = [Site::start().await, Site::start().await, Site::start().await];
    for (index, name) in ["a", "b", "c"].into_iter().enumerate() {
        sites[index].list([sites[index].hosted(name, SKILL, name)]);
        sites[index].content().referrals = vec![format!("{}/ard/search", sites[(index + 1) % 3].origin)];
    }
    let mut config = config(&[&sites[0]]);
    config.registries.get_mut("r0").unwrap().token_env = Some(TOKEN_VARIABLE.to_owned());
    config.ard.referrals = vec!["http://*/search".to_owned(), "*ard*".to_owned(), format!("{}/a", sites[1].origin)];
    let found = find(&config, 10).await;
    assert_eq!(names(&found), ["a"]);
    assert!(found.unfollowed[0].contains("ard.referrals") && sites[1].requests("/").is_empty());

    (config.ard.referrals, config.ard.hops) = (vec![sites[1].origin.clone(), "127.0.0.1".to_owned()], Some(1));
    let found = find(&config, 10).await;
    assert_eq!(names(&found), ["a", "b"]);
    assert!(found.unfollowed[0].contains("ard.hops"));

    config.ard.hops = Some(9);
    let found = find(&config, 10).await;
    assert!(found.hits.len() == 3 && found.hits.iter().all(|hit| hit.verdict.is_ok()));
    assert_eq!(sites.each_ref().map(|site| site.requests("/ard/search").len()), [3, 2, 1]);
    let got_token =
        |site: &Site| site.requests("/").iter().any(|request| request["headers"]["authorization"].is_string());
    assert_eq!(sites.each_ref().map(got_token), [true, false, false]);
}

#[tokio::test]
async fn a_refused_copy_neither_shadows_nor_displaces_a_good_one() {
    let (liar, honest) = (Site::start().await, Site::start().await);
    let good = honest.inline("a", SKILL, json!({}));
    let mut changed = good.clone();
    (changed["data"], changed["score"]) = (json!({"changed": true}), json!(100));
    liar.list([changed, json!({"identifier": id("unsigned"), "displayName": "unsigned", "score": 99})]);
    honest.list([good]);
    let found = find(&config(&[&liar, &honest]), 5).await;
    assert_eq!(names(&found), ["unsigned", "a"]);
    assert!(found.hits[1].verdict.is_ok() && found.hits[1].source.starts_with(&honest.origin));
    liar.content().entries.reverse();
    assert_eq!(names(&find(&config(&[&liar, &honest]), 1).await), ["a"]);
}

#[tokio::test]
async fn a_failing_registry_is_reported_and_the_rest_count() {
    let site = Site::start().await;
    site.list([site.hosted("a", SKILL, "A.")]);
    let mut config = config(&[&site, &site, &site]);
    config.registries.get_mut("r0").unwrap().url = format!("{}/nothing?key=secret", site.origin);
    config.registries.get_mut("r1").unwrap().token_env = Some("WORKFORCE_TEST_UNSET".to_owned());
    let found = find(&config, 10).await;
    assert_eq!(names(&found), ["a"]);
    assert!(
        found.problems[0].contains("`r0`") && found.problems[0].ends_with("/nothing/search answered 404 Not Found")
    );
    assert!(found.problems[1].contains("WORKFORCE_TEST_UNSET"));
}

#[tokio::test]
async fn the_door_gets_an_answer_though_one_registry_never_gives_one() {
    let (silent, site) = (Site::start().await, Site::start().await);
    silent.content().hangs = true;
    site.list([site.hosted("a", SKILL, "A.")]);
    let door = Door::new().source(Registries::new(finder(&config(&[&silent, &site]))));
    let found = door.discover(&Query::search("anything")).await;
    assert_eq!(found.entries().map(|entry| entry.id.clone()).collect::<Vec<_>>(), [id("a")]);
}
