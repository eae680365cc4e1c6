//! From records to a service, and from two states of a service to what happened.

use std::cmp::Reverse;

use super::{Record, Service, ServiceEventKind};

/// The service that `records` describe, with what `before` had learned. There is none with no record.
pub(super) fn merge(mut records: Vec<Record>, before: Option<&Service>) -> Option<Service> {
    records.sort_by_key(|record| Reverse(record.confidence));
    let mut records = records.into_iter().map(|record| Record { definition: None, ..record });
    let own_tags = before.map(|before| before.own_tags.clone()).unwrap_or_default();
    let mut service = Service { best: records.next()?, others: records.collect(), own_tags, checkup: None };
    service.checkup =
        before.filter(|before| before.digests() == service.digests()).and_then(|before| before.checkup.clone());
    Some(service)
}

/// Being seen again, or checked again with the same outcome, is no change.
pub(super) fn changes(before: Option<&Service>, after: Option<&Service>) -> Vec<ServiceEventKind> {
    match (before, after) {
        (None, None) => Vec::new(),
        (None, Some(_)) => vec![ServiceEventKind::Added],
        (Some(_), None) => vec![ServiceEventKind::Removed],
        (Some(before), Some(after)) => {
            let timeless = |service: &Service| -> Vec<Record> {
                service
                    .records()
                    .map(|record| Record { last_seen: jiff::Timestamp::UNIX_EPOCH, ..record.clone() })
                    .collect()
            };
            let is_updated = timeless(before) != timeless(after) || before.tags() != after.tags();
            let flipped = (before.health() != after.health()).then_some(ServiceEventKind::HealthChanged);
            is_updated.then_some(ServiceEventKind::Updated).into_iter().chain(flipped).collect()
        }
    }
}
