//! Keeping clients from using up the process's files, which the store, the models and the operator need too.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::role::Role;

/// The most connections, however many files the process may open.
const MOST_CONNECTIONS: usize = 16_384;

/// The open connections.
pub(crate) struct Pool {
    limit: usize,
    open: Mutex<Open>,
}

/// By the best token that they have shown. Each group is in the order of arrival, with what closes each connection.
#[derive(Default)]
struct Open {
    accepted: u64,
    anonymous: BTreeMap<u64, CancellationToken>,
    callers: BTreeMap<u64, CancellationToken>,
    operators: BTreeMap<u64, CancellationToken>,
}

/// One connection's place in the pool, until it is dropped.
pub(crate) struct Slot {
    pool: Arc<Pool>,
    number: u64,
}

#[cfg(unix)]
fn file_limit() -> Option<usize> {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current?.try_into().ok()
}

#[cfg(not(unix))]
fn file_limit() -> Option<usize> {
    None
}

impl Pool {
    pub(crate) fn new() -> Arc<Self> {
        let limit = file_limit().map_or(MOST_CONNECTIONS, |files| (files / 2).min(MOST_CONNECTIONS));
        Arc::new(Self { limit, open: Mutex::default() })
    }

    /// Adds a connection, which `close` ends. Past the limit, that ends another one.
    pub(crate) fn admit(self: &Arc<Self>, close: CancellationToken) -> Arc<Slot> {
        let open = &mut *self.open.lock();
        open.accepted += 1;
        open.anonymous.insert(open.accepted, close);
        if open.anonymous.len() + open.callers.len() + open.operators.len() > self.limit {
            // Each group keeps a share, so that a new connection has the time to show its token.
            let crowded =
                [&mut open.anonymous, &mut open.callers].into_iter().find(|group| group.len() > self.limit / 4);
            if let Some((_, oldest)) = crowded.and_then(BTreeMap::pop_first) {
                oldest.cancel();
            }
        }
        Arc::new(Slot { pool: self.clone(), number: open.accepted })
    }
}

impl Slot {
    /// Notes that a request on this connection came from `role`.
    pub(crate) fn identify(&self, role: Role) {
        let Open { anonymous, callers, operators, .. } = &mut *self.pool.open.lock();
        let group = match role {
            Role::Anonymous => return,
            Role::Caller | Role::User | Role::Approver => &mut *callers,
            Role::Operator => {
                operators.extend(callers.remove_entry(&self.number));
                operators
            }
        };
        group.extend(anonymous.remove_entry(&self.number));
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Open { anonymous, callers, operators, .. } = &mut *self.pool.open.lock();
        for group in [anonymous, callers, operators] {
            group.remove(&self.number);
        }
    }
}
