//! Loads again when files change. Events are only hints on where to look: the loader compares content.

mod events;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{
    Receiver, RecvTimeoutError, Sender, {self},
};
use std::time::{Duration, Instant};
use std::{io, thread};

use self::events::{Events, Hints};
use crate::{Declarations, LoadError, Loaded, Loader};

/// How long events must pause before a load. One save sends several.
const QUIET: Duration = Duration::from_millis(15);
/// The same once a declaration has vanished, since an editor or a checkout may be about to put it back.
const QUIET_AFTER_REMOVAL: Duration = Duration::from_millis(150);
/// The longest that events which never pause can put a load off.
const LONGEST_DELAY: Duration = Duration::from_secs(2);
/// How often to look when the system refuses to send events.
const FALLBACK_POLL: Duration = Duration::from_secs(1);

enum Message {
    Event(notify::Result<notify::Event>),
    /// There is a [`Replacement`] to take up.
    Wake,
    Stop,
}

/// New declarations from code, and what to call once the load with them has been reported.
type Replacement = (Declarations, Box<dyn FnOnce() + Send>);

/// Keeps a tree watched. Dropping it stops its thread, without waiting for a load that is under way.
#[must_use = "watching stops when this is dropped"]
pub struct Watcher {
    wake: Sender<Message>,
    replacements: Sender<Replacement>,
    stopped: Arc<AtomicBool>,
}

impl Watcher {
    /// Loads again with `declarations` in place of those from code, and then calls `done`.
    pub fn declare(&self, declarations: Declarations, done: impl FnOnce() + Send + 'static) {
        self.replacements.send((declarations, Box::new(done))).ok();
        self.wake.send(Message::Wake).ok();
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Release);
        self.wake.send(Message::Stop).ok();
    }
}

/// Calls `on_load`, on a thread of its own, each time that a load gives something other than the one before.
///
/// A change since the loader's last load counts too. With `poll`, it looks at that interval and uses no events, which
/// suits network mounts. It also polls where the system refuses to watch.
///
/// # Errors
///
/// If the thread cannot be started.
pub fn watch(
    loader: Loader,
    poll: Option<Duration>,
    on_load: impl FnMut(Result<Loaded, LoadError>) + Send + 'static,
) -> io::Result<Watcher> {
    let (wake, messages) = mpsc::channel();
    let (replace, replacements) = mpsc::channel();
    let watcher = Watcher { wake: wake.clone(), replacements: replace, stopped: Arc::default() };
    let reported = loader.last.clone();
    let mut session = Session { loader, messages, replacements, stopped: watcher.stopped.clone(), reported, on_load };
    thread::Builder::new().name("roster-watch".into()).spawn(move || {
        if poll.is_none()
            && let Ok(events) = Events::new(wake)
        {
            session.follow(events);
        }
        session.poll(poll.unwrap_or(FALLBACK_POLL).max(Duration::from_millis(1)));
    })?;
    Ok(watcher)
}

struct Session<F> {
    loader: Loader,
    messages: Receiver<Message>,
    replacements: Receiver<Replacement>,
    stopped: Arc<AtomicBool>,
    reported: Option<Result<Loaded, LoadError>>,
    on_load: F,
}

impl<F: FnMut(Result<Loaded, LoadError>)> Session<F> {
    fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Acquire)
    }

    /// Returns when it is stopped, or when the system refuses a watch.
    fn follow(&mut self, mut events: Events) -> Option<()> {
        events.cover(&mut self.loader).ok()?;
        loop {
            let mut result = self.loader.refresh();
            // A folder may have changed between its listing and its watch, so each new one is listed again.
            while !self.is_stopped() && events.cover(&mut self.loader).ok()? {
                result = self.loader.refresh();
            }
            self.report(result);
            self.take_replacements();
            let hints = self.next_burst()?;
            events.invalidate(&hints, &mut self.loader);
        }
    }

    /// Sleeps until something happens, and then until it pauses.
    fn next_burst(&mut self) -> Option<Hints> {
        let mut hints = Hints::default();
        while hints.is_empty() {
            self.note(self.messages.recv().ok()?, &mut hints)?;
            if hints.is_empty() {
                self.take_replacements();
            }
        }
        let started = Instant::now();
        for quiet in [QUIET, QUIET_AFTER_REMOVAL] {
            let mut last = Instant::now();
            while let Some(wait) = (last + quiet).min(started + LONGEST_DELAY).checked_duration_since(Instant::now()) {
                let Ok(message) = self.messages.recv_timeout(wait) else { break };
                if self.note(message, &mut hints)? {
                    last = Instant::now();
                }
            }
            if !hints.show_a_removal(&self.loader) {
                break;
            }
        }
        Some(hints)
    }

    /// Whether the message is about our files. `None` means stop.
    fn note(&self, message: Message, hints: &mut Hints) -> Option<bool> {
        match message {
            Message::Event(event) => Some(hints.add(event, &self.loader)),
            Message::Wake => Some(false),
            Message::Stop => None,
        }
    }

    fn poll(&mut self, interval: Duration) {
        while !self.is_stopped() {
            let result = self.loader.load();
            self.report(result);
            let started = Instant::now();
            // Events from before a fallback may still be queued.
            while let Some(wait) = interval.checked_sub(started.elapsed()).filter(|_| !self.is_stopped()) {
                self.take_replacements();
                if matches!(self.messages.recv_timeout(wait), Err(RecvTimeoutError::Disconnected)) {
                    return;
                }
            }
        }
    }

    /// No folder is listed again for these, so they take up no save that would otherwise go unseen.
    fn take_replacements(&mut self) {
        while let Ok((declarations, done)) = self.replacements.try_recv() {
            self.loader.options.code = Some(declarations);
            let result = self.loader.refresh();
            self.report(result);
            done();
        }
    }

    fn report(&mut self, result: Result<Loaded, LoadError>) {
        let is_same = match (&self.reported, &result) {
            (Some(Ok(old)), Ok(new)) => old.diagnostics == new.diagnostics && old.roster.is_same(&new.roster),
            (Some(Err(old)), Err(new)) => old == new,
            _ => false,
        };
        if !is_same && !self.is_stopped() {
            (self.on_load)(result.clone());
            self.reported = Some(result);
        }
    }
}
