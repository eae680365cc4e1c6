//! Accepting connections, with the timeouts and the limit that `axum::serve` lacks.

use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::Layer;

use crate::connections::Pool;

/// How long a client may take to send a request's head, and so how long an idle connection is kept.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// How long a client may take no byte of an answer that is waiting for it.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long answers may take to go out once the last run is over.
const FLUSH_TIME: Duration = Duration::from_secs(2);

/// The connections that are still open after the listener has closed.
pub(crate) struct Connections {
    tasks: TaskTracker,
    cut: CancellationToken,
}

pub(crate) async fn accept(listener: TcpListener, router: Router, stop: impl Future<Output = ()>) -> Connections {
    let tasks = TaskTracker::new();
    let closing = CancellationToken::new();
    let cut = CancellationToken::new();
    let pool = Pool::new();
    let mut stop = std::pin::pin!(stop);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        let Ok((stream, _)) = accepted else {
            // Most likely the process is out of files, which passes as connections close.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(WRITE_TIMEOUT));
        let close = cut.child_token();
        let service = TowerToHyperService::new(Extension(pool.admit(close.clone())).layer(router.clone()));
        let closing = closing.clone();
        tasks.spawn(close.run_until_cancelled_owned(async move {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
            let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(Box::pin(stream)), service));
            if closing.run_until_cancelled(&mut connection).await.is_none() {
                connection.as_mut().graceful_shutdown();
                // A client that breaks off is no fault of the server's.
                let _ = connection.await;
            }
        }));
        // A connection that had to make room lets go of its file only once its task has run.
        tokio::task::yield_now().await;
    }
    closing.cancel();
    tasks.close();
    Connections { tasks, cut }
}

impl Connections {
    /// Waits for them to finish their requests, until shortly after `drained`.
    pub(crate) async fn finish(self, drained: impl Future<Output = ()>) {
        drained.await;
        let _ = tokio::time::timeout(FLUSH_TIME, self.tasks.wait()).await;
        self.cut.cancel();
    }
}
