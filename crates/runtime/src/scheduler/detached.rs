//! The background delegates that this process drives for one run.

use std::collections::HashSet;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use parking_lot::Mutex;
use tokio::sync::Notify;
use workforce_core::run::RunId;

use crate::events::Subscription;
use crate::step::Due;
use crate::{Error, Result};

pub(super) struct Detached {
    to_drive: UnboundedSender<RunId>,
    driven: Mutex<HashSet<RunId>>,
    one_stopped: Notify,
    /// What interrupted one of them, and so interrupts their run.
    fault: Mutex<Option<Error>>,
}

impl Detached {
    /// None yet, and the stream of those to drive.
    pub(super) fn new() -> (Self, UnboundedReceiver<RunId>) {
        let (to_drive, receiver) = unbounded();
        (Self { to_drive, driven: Mutex::default(), one_stopped: Notify::new(), fault: Mutex::default() }, receiver)
    }

    /// Has the delegates that `due` names driven, and gives what is due besides.
    pub(super) fn take_from(&self, due: Due) -> Due {
        let Due::Alongside { delegates, then } = due else { return due };
        for delegate in delegates {
            if self.driven.lock().insert(delegate.clone()) {
                let _ = self.to_drive.unbounded_send(delegate);
            }
        }
        *then
    }

    pub(super) fn stopped(&self, delegate: &RunId, fault: Option<Error>) {
        // One that was interrupted stays among the driven, so that it is not started again.
        match fault {
            Some(fault) => *self.fault.lock() = Some(fault),
            None => drop(self.driven.lock().remove(delegate)),
        }
        self.one_stopped.notify_one();
    }

    pub(super) fn check(&self) -> Result<()> {
        self.fault.lock().take().map_or(Ok(()), Err)
    }

    /// Ends the stream.
    pub(super) fn close(&self) {
        self.to_drive.close_channel();
    }

    /// Returns when one of them stops, or when a wait may have ended elsewhere in or under `run`.
    pub(super) async fn listen(&self, run: &RunId, subscription: &mut Subscription) {
        let is_driven = |other: &RunId| other.ancestors().any(|above| self.driven.lock().contains(&above));
        tokio::select! {
            () = self.one_stopped.notified() => {}
            () = subscription.step(|other, _| other.is_within(run) && !is_driven(other)) => {}
        }
        subscription.skip();
    }
}
