//! Results that a case gives its tools, so that a test pays no refund.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use workforce_core::text::suggest;
use workforce_core::tool::{BoxError, Handler, Review, Tool, ToolContext, ToolSpec};
use workforce_roster::Case;

use crate::{Builder, Workforce};

/// The results of the case that is running.
#[derive(Clone, Default)]
pub(super) struct Canned(Arc<Mutex<BTreeMap<String, String>>>);

struct CannedTool {
    real: Arc<dyn Tool>,
    result: String,
}

impl Canned {
    /// `builder`, with these results in front of its tools and of any recording.
    pub(super) fn attach(&self, mut builder: Builder) -> Builder {
        let (results, inner) = (self.0.clone(), builder.intercept_tools.take());
        builder.intercept_tools = Some(Box::new(move |real| {
            let real = inner.as_ref().map_or_else(|| real.clone(), |inner| inner(real.clone()));
            let result = results.lock().get(&real.spec().name).cloned();
            match result {
                Some(result) => Arc::new(CannedTool { real, result }),
                None => real,
            }
        }));
        builder
    }

    /// Takes up the results of `case`. With a misspelt name the real tool would run, so that is refused.
    pub(super) async fn load(&self, team: &Workforce, case: &Case) -> Result<(), String> {
        let world = &team.host().world;
        let mut held: Vec<String> = Vec::new();
        let missing = |held: &[String]| case.results.keys().find(|name| !held.contains(name));
        for profile in world.snapshot().catalog.profiles() {
            if missing(&held).is_some()
                && let Ok(reach) = world.reach(profile.id()).await
            {
                let tools = reach.held_tools().into_iter().filter(|tool| matches!(tool.handler, Handler::Tool(_)));
                held.extend(tools.map(|tool| tool.spec.name.clone()));
            }
        }
        if let Some(name) = missing(&held) {
            let help = suggest(name, held.iter().map(String::as_str));
            return Err(format!("`results` names `{name}`, which no worker holds: {help}"));
        }
        self.0.lock().clone_from(&case.results);
        Ok(())
    }
}

#[async_trait]
impl Tool for CannedTool {
    fn spec(&self) -> ToolSpec {
        self.real.spec()
    }

    async fn review(&self, arguments: &Value) -> Review {
        self.real.review(arguments).await
    }

    async fn call(&self, _: Value, _: &ToolContext) -> Result<String, BoxError> {
        Ok(self.result.clone())
    }
}
