//! A run's steps, as activities.
//!
//! Temporal tries each again until it succeeds. That repeats no tool that is not idempotent: the journal has its call
//! as started, so the next try tells the model that it was interrupted.
#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use workforce_core::run::RunId;
use workforce_runtime::scheduler::{Due, Stepper, Work};
use workforce_runtime::{Error, Result};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// Which step to take.
#[derive(Clone, Serialize, Deserialize)]
pub struct StepRequest {
    pub run: RunId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub last_try: bool,
}

#[derive(Clone)]
pub struct Steps {
    pub stepper: Stepper,
    /// Steps run where the app's tools and connections live.
    pub app: tokio::runtime::Handle,
    /// Cancelled when this process can wait for its steps no longer.
    pub dropping: CancellationToken,
}

#[activities]
impl Steps {
    #[activity(name = "model_call")]
    pub async fn model_call(
        self: Arc<Self>,
        context: ActivityContext,
        request: StepRequest,
    ) -> Result<Due, ActivityError> {
        self.take(&context, |stepper| async move { stepper.step(&request.run, Work::Advance, request.last_try).await })
            .await
    }

    #[activity(name = "tool_call")]
    pub async fn tool_call(
        self: Arc<Self>,
        context: ActivityContext,
        request: StepRequest,
    ) -> Result<Due, ActivityError> {
        self.take(&context, |stepper| async move {
            stepper.step(&request.run, Work::Call(request.call.unwrap_or_default()), request.last_try).await
        })
        .await
    }

    #[activity(name = "look")]
    pub async fn look(self: Arc<Self>, context: ActivityContext, run: RunId) -> Result<Due, ActivityError> {
        self.take(&context, |stepper| async move { stepper.look(&run).await }).await
    }

    #[activity(name = "cancel")]
    pub async fn cancel(self: Arc<Self>, context: ActivityContext, run: RunId) -> Result<(), ActivityError> {
        self.take(&context, |stepper| async move { stepper.cancel(&run).await }).await
    }
}

impl Steps {
    /// A step goes on when Temporal has given it up, since its result may still be the first to be stored. It stops
    /// when the journal has its run as over, which is where a cancellation ends up.
    async fn take<T, F>(&self, context: &ActivityContext, step: impl FnOnce(Stepper) -> F) -> Result<T, ActivityError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let step = AbortOnDropHandle::new(self.app.spawn(step(self.stepper.clone())));
        let beating = async {
            loop {
                tokio::time::sleep(HEARTBEAT_INTERVAL).await;
                let _ = context.record_heartbeat(()).await;
            }
        };
        let taken = tokio::select! {
            taken = step => taken.unwrap_or_else(|error| Err(Error::System(error.to_string()))),
            () = self.dropping.cancelled() => Err(Error::System("its node is stopping".to_owned())),
            never = beating => never,
        };
        Ok(taken.inspect_err(|error| match error {
            Error::Conflict(_) => tracing::debug!("a step was overtaken: {error}"),
            _ => tracing::warn!("a step is left to be tried again: {error}"),
        })?)
    }
}
