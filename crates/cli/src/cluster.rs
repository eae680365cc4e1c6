//! The flags that put runs on Temporal.

use clap::Args;
use workforce::Builder;

use crate::failure::Failure;

#[derive(Args, Clone)]
#[group(id = "cluster")]
pub(crate) struct Options {
    /// Drive runs on the Temporal server at HOST:PORT. Start it with https:// for TLS
    #[arg(long, global = true, value_name = "ADDRESS", env = "WORKFORCE_TEMPORAL")]
    temporal: Option<String>,
    /// Temporal's namespace [default: default]
    #[arg(long, global = true, value_name = "NAME", env = "TEMPORAL_NAMESPACE")]
    temporal_namespace: Option<String>,
    /// The task queue that the nodes of one state share [default: workforce]
    #[arg(long, global = true, value_name = "NAME", env = "TEMPORAL_TASK_QUEUE")]
    temporal_task_queue: Option<String>,
}

/// What a process is to the cluster.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// It takes steps of any run.
    Node,
    /// It soon ends, so it takes steps only where no node does.
    Command,
}

impl Options {
    pub(crate) fn is_on(&self) -> bool {
        self.temporal.as_ref().is_some_and(|address| !address.is_empty())
    }

    pub(crate) fn check(&self) -> Result<(), Failure> {
        if self.is_on() && !cfg!(feature = "temporal") {
            return Err(Failure::said(
                "this binary was built without the `temporal` feature, so it cannot use --temporal; \
                 install it again with `--features temporal`",
            ));
        }
        Ok(())
    }

    /// The flags that lead another command to the same cluster.
    pub(crate) fn flags(&self) -> impl Iterator<Item = (&'static str, String)> {
        let flags = [
            ("temporal", &self.temporal),
            ("temporal-namespace", &self.temporal_namespace),
            ("temporal-task-queue", &self.temporal_task_queue),
        ];
        flags.into_iter().filter(|_| self.is_on()).filter_map(|(flag, value)| Some((flag, value.clone()?)))
    }

    #[cfg(not(feature = "temporal"))]
    pub(crate) fn join(&self, builder: Builder, _: Role) -> Result<Builder, Failure> {
        self.check().map(|()| builder)
    }

    #[cfg(feature = "temporal")]
    pub(crate) fn join(&self, builder: Builder, role: Role) -> Result<Builder, Failure> {
        use workforce::Temporal;

        let Some(address) = self.temporal.as_ref().filter(|_| self.is_on()) else { return Ok(builder) };
        let mut temporal = Temporal::from_environment(address)?;
        if let Some(namespace) = &self.temporal_namespace {
            temporal = temporal.namespace(namespace);
        }
        if let Some(queue) = &self.temporal_task_queue {
            temporal = temporal.task_queue(queue);
        }
        Ok(builder.cluster(if role == Role::Command { temporal.stand_in() } else { temporal }))
    }
}
