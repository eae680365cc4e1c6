//! Keeping a slow client away from the store.

use futures::{Stream, StreamExt, stream};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

/// Drives `source` on a task of its own, one item ahead of its reader. Every stream that reads the store needs this.
///
/// A response's body is not polled while its client's socket is full. If it stopped in the middle of a read, it would
/// keep the store's connection, or its place in the queue for that, from everyone else. The task stops only between
/// items. So `source` must do one thing at a time: merge streams after this, and never before.
pub(crate) fn spawned<S>(source: S) -> impl Stream<Item = S::Item> + Send + use<S>
where
    S: Stream + Send + 'static,
    S::Item: Send + 'static,
{
    let (sender, receiver) = mpsc::channel(1);
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        let mut source = std::pin::pin!(source);
        while let Some(item) = source.next().await {
            if sender.send(item).await.is_err() {
                break;
            }
        }
    }));
    stream::unfold((receiver, task), async |(mut receiver, task)| {
        let item = receiver.recv().await?;
        Some((item, (receiver, task)))
    })
}
