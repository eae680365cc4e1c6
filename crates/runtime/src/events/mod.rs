//! What runs tell those who follow them, and how word of it gets around.

mod event;
mod feed;

pub use self::event::{Event, EventKind};
pub(crate) use self::event::{Listener, Transient, event_of};
pub(crate) use self::feed::{Feed, Notification, Subscription};
