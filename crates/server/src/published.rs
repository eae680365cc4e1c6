//! What outside callers may see and use. It belongs to one world, and goes with it, so it is never stale.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use workforce_core::catalog::Profile;
use workforce_core::reach::{Reach, RunContext};
use workforce_core::run::now;
use workforce_core::text::{one_line, suggest};
use workforce_roster::Config;
use workforce_runtime::{Result, Workforce};

use crate::memo::Memo;
use crate::problem::{ApiResult, Problem};

/// The version of a worker whose file gives none.
pub(crate) const DEFAULT_VERSION: &str = "1.0.0";

/// The publisher of a server that names none. Clients of ARD refuse a name with no dot in it.
pub(crate) const DEFAULT_DOMAIN: &str = "workforce.localhost";

pub(crate) struct Published {
    pub(crate) reach: Reach,
    /// When this server first saw it.
    pub(crate) since: Timestamp,
    /// What each protocol has made of it.
    pub(crate) memo: Memo,
}

impl Published {
    pub(crate) fn config(&self) -> &Config {
        &self.reach.world().catalog.roster.config
    }

    /// One that is not published gets the same answer as one that does not exist.
    pub(crate) fn worker(&self, id: &str) -> ApiResult<&Arc<Profile>> {
        self.reach.delegate(id).ok_or_else(|| {
            let others = suggest(id, self.reach.delegates().into_iter().map(|profile| profile.id()));
            Problem::not_found(format!("there is no worker `{}`: {others}", one_line(id, 200)))
        })
    }

    /// What a published worker itself can use.
    pub(crate) fn reach_of(&self, profile: &Arc<Profile>) -> Reach {
        Reach::new(self.reach.world().clone(), profile, RunContext::default())
    }
}

pub(crate) struct Publisher {
    team: Workforce,
    latest: Mutex<Option<Arc<Published>>>,
}

impl Publisher {
    pub(crate) fn new(team: &Workforce) -> Self {
        Self { team: team.clone(), latest: Mutex::new(None) }
    }

    pub(crate) async fn now(&self) -> Result<Arc<Published>> {
        let world = self.team.host().world.current().await?;
        let mut latest = self.latest.lock();
        let current = latest.take().filter(|latest| Arc::ptr_eq(latest.reach.world(), &world)).unwrap_or_else(|| {
            Arc::new(Published { reach: Reach::outside(world), since: now(), memo: Memo::default() })
        });
        Ok(latest.insert(current).clone())
    }
}

/// `id` as one segment of a path.
pub(crate) fn segment(id: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(id, RESERVED).to_string()
}
