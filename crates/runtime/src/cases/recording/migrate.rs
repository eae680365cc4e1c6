//! Reading a recording of version 1, which has each reply's worker but neither its case nor its position.
//!
//! The tasks of a worker are the cases' requests and the `delegate` calls that name it. Its replies are then arranged
//! into one run for each task. The cases' assertions play no part.

use std::collections::{BTreeMap, BTreeSet};

use workforce_core::catalog::RESOURCE_SCHEME;
use workforce_core::model::{Message, Request, ToolCall};
use workforce_core::reach::Reach;
use workforce_core::reach::routing::BestFit;
use workforce_core::text::MAX_TOOL_RESULT_BYTES;
use workforce_core::wording::Placement;
use workforce_models::OFFLINE;
use workforce_roster::Routing;

use super::arrange::{
    Piece, arrange, {self},
};
use super::format::UnorderedReply;
use crate::Workforce;

/// The replies of version 1, in order, for each run that their structure settles.
#[derive(Default)]
pub(super) struct Migration {
    /// By worker and task.
    runs: BTreeMap<(String, String), Vec<UnorderedReply>>,
    /// How many replies of a language model each worker has.
    reply_counts: BTreeMap<String, usize>,
    /// The workers that ran on `offline`, which costs nothing to ask again.
    offline_workers: BTreeSet<String>,
    used: BTreeSet<(String, String, usize)>,
}

/// A task that a worker was given, or may have been.
struct Task {
    text: String,
    /// Tasks with a lower number were done before those with a higher one.
    order: Option<u64>,
    /// A coordinator's routing is not recorded, so its delegates may not have had the task.
    is_certain: bool,
}

impl Migration {
    pub(super) async fn plan(team: &Workforce, top: &str, requests: &[&str], replies: &[UnorderedReply]) -> Self {
        let mut migration = Self::default();
        let mut by_worker: BTreeMap<&str, Vec<&UnorderedReply>> = BTreeMap::new();
        for reply in replies {
            if reply.model == OFFLINE {
                migration.offline_workers.insert(reply.worker.clone());
            } else {
                by_worker.entry(&reply.worker).or_default().push(reply);
                *migration.reply_counts.entry(reply.worker.clone()).or_default() += 1;
            }
        }
        let counters = Counters::new(by_worker.values().flatten().flat_map(|reply| &reply.message.calls));
        let tasks = tasks_by_worker(team, top, requests, replies, &counters).await;

        // A delegate's answer is part of its caller's next request, so each run that is settled may settle another.
        loop {
            let settled_before = migration.runs.len();
            for (worker, replies) in &by_worker {
                let tasks = tasks.get(*worker).map_or(&[][..], Vec::as_slice);
                let reach = team.host().world.reach(worker).await.ok();
                migration.settle(worker, reach.as_ref(), tasks, replies, &counters);
            }
            if migration.runs.len() == settled_before {
                return migration;
            }
        }
    }

    fn settle(
        &mut self,
        worker: &str,
        reach: Option<&Reach>,
        tasks: &[Task],
        replies: &[&UnorderedReply],
        counters: &Counters,
    ) {
        // A shortlist or an invoked skill adds an unknown amount to a request.
        let has_shortlist = reach.is_some_and(|reach| reach.skill_placement() == Some(Placement::Shortlist));
        let starts: Vec<_> = tasks
            .iter()
            .map(|task| arrange::Task {
                text: &task.text,
                is_whole_message: !has_shortlist && !task.text.starts_with('/'),
                order: task.order.filter(|_| counters.are_global),
                is_certain: task.is_certain,
            })
            .collect();
        let pieces: Vec<Piece> = replies.iter().map(|reply| self.piece(reply, reach, counters)).collect();
        for (task, run) in tasks.iter().zip(arrange(&starts, &pieces)) {
            if let Some(run) = run {
                let run = run.into_iter().map(|number| replies[number].clone()).collect();
                self.runs.entry((worker.to_owned(), task.text.clone())).or_insert(run);
            }
        }
    }

    fn piece(&self, reply: &UnorderedReply, reach: Option<&Reach>, counters: &Counters) -> Piece {
        let message = &reply.message;
        let schema = reach.and_then(|reach| reach.profile().output.as_ref());
        let call_texts: Vec<String> = message.calls.iter().map(|it| format!("{}{}", it.name, it.arguments)).collect();
        let result_sizes: Option<Vec<usize>> =
            message.calls.iter().map(|call| self.result_size(call, reach?)).collect();
        let own_sizes = call_texts.iter().chain([&message.text]).map(String::len);
        // The reasoning that went back to the provider is of an unknown size.
        let is_measurable = !message.calls.is_empty() && message.provider_data.is_none();
        let about_task = message.calls.iter().flat_map(|call| ["query", "task"].map(|it| call.arguments[it].as_str()));
        Piece {
            content: format!("{}{}", message.text, call_texts.concat()),
            words_on_task: about_task.flatten().collect::<Vec<_>>().join(" "),
            input_tokens: reply.usage.input_tokens,
            counter: message.calls.first().and_then(|call| counters.of(call)),
            is_final: message.calls.is_empty() && schema.is_none_or(|schema| schema.read(&message.text).is_ok()),
            growth: result_sizes.filter(|_| is_measurable).map(|results| own_sizes.chain(results).collect()),
        }
    }

    /// About how many bytes `call` returned, where today's files or a settled run tell.
    fn result_size(&self, call: &ToolCall, reach: &Reach) -> Option<usize> {
        let argument = |field: &str| call.arguments[field].as_str();
        match call.name.as_str() {
            "loadSkill" => reach.skill(argument("name")?).filter(|it| it.files.is_empty()).map(|it| it.body.len()),
            "readResource" if call.arguments["offset"].is_null() => {
                let resource = reach.resource(argument("uri")?.trim_start_matches(RESOURCE_SCHEME))?;
                Some(resource.body.len().min(MAX_TOOL_RESULT_BYTES))
            }
            "delegate" => {
                let run = self.runs.get(&(argument("worker")?.to_owned(), argument("task")?.to_owned()))?;
                Some(run.last()?.message.text.len())
            }
            _ => None,
        }
    }

    /// The reply at `position` of the run that asks `request`, and how many follow it. It is `None` for a worker that
    /// ran on `offline`. The error says why there is none.
    pub(super) fn reply(
        &mut self,
        request: &Request,
        position: usize,
    ) -> Result<Option<(UnorderedReply, usize)>, String> {
        let worker = &request.caller.worker;
        let Some(count) = self.reply_counts.get(worker) else {
            if self.offline_workers.contains(worker) || self.reply_counts.is_empty() {
                return Ok(None);
            }
            return Err(format!("it was made by release 0.1, and has no reply of `{worker}`"));
        };
        let task = request.messages.iter().find_map(|message| match message {
            Message::User(user) => Some(user.text.clone()),
            _ => None,
        });
        let task = task.unwrap_or_default();
        let Some(run) = self.runs.get(&(worker.clone(), task.clone())) else {
            return Err(format!(
                "it was made by release 0.1, which kept replies in no order, and nothing in the {count} replies of \
                 `{worker}` tells for sure which of them belong to this case; they are kept in the file"
            ));
        };
        let Some(reply) = run.get(position).cloned() else {
            return Err(format!("it was made by release 0.1, and `{worker}` is asked for a reply that it lacks"));
        };
        self.used.insert((worker.clone(), task, position));
        Ok(Some((reply, run.len() - position - 1)))
    }

    pub(super) fn has_unused_replies(&self) -> bool {
        self.used.len() < self.reply_counts.values().sum()
    }
}

async fn tasks_by_worker(
    team: &Workforce,
    top: &str,
    requests: &[&str],
    replies: &[UnorderedReply],
    counters: &Counters,
) -> BTreeMap<String, Vec<Task>> {
    let mut queue: Vec<(String, Task)> = Vec::new();
    for (order, request) in (0..).zip(requests) {
        queue.push((top.to_owned(), Task { text: (*request).to_owned(), order: Some(order), is_certain: true }));
    }
    for reply in replies {
        // The delegates of one reply run side by side, so they share a place in the order.
        let order = reply.message.calls.first().and_then(|call| counters.of(call));
        for call in reply.message.calls.iter().filter(|call| call.name == "delegate") {
            if let (Some(worker), Some(text)) = (call.arguments["worker"].as_str(), call.arguments["task"].as_str()) {
                queue.push((worker.to_owned(), Task { text: text.to_owned(), order, is_certain: true }));
            }
        }
    }
    queue.sort_by_key(|(_, task)| std::cmp::Reverse(task.order));

    let mut tasks: BTreeMap<String, Vec<Task>> = BTreeMap::new();
    while let Some((worker, mut task)) = queue.pop() {
        let known = tasks.entry(worker.clone()).or_default();
        if let Some(same) = known.iter_mut().find(|same| same.text == task.text) {
            same.is_certain |= task.is_certain;
            continue;
        }
        if let Ok(reach) = team.host().world.reach(&worker).await
            && !reach.profile().thinks()
        {
            for delegate in routes(&reach, &task.text).await {
                queue.push((delegate, Task { text: task.text.clone(), order: None, is_certain: false }));
            }
            // It asks its model only when ranking is unsure.
            task.is_certain = false;
        }
        known.push(task);
    }
    tasks
}

/// The delegates that a coordinator may have handed `task` to.
async fn routes(reach: &Reach, task: &str) -> Vec<String> {
    if reach.profile().routing == Some(Routing::BestFit)
        && let BestFit::Sure(worker) = reach.best_fit(task).await
    {
        return vec![worker];
    }
    reach.delegates().iter().map(|worker| worker.id().to_owned()).collect()
}

/// Some servers number their calls, as `call_7` or `functions.discover:0`. Most give random ids, which tell nothing.
struct Counters {
    are_used: bool,
    /// The count goes on from one run to the next.
    are_global: bool,
}

impl Counters {
    fn new<'a>(calls: impl Iterator<Item = &'a ToolCall>) -> Self {
        let ids: Option<Vec<(String, u64)>> = calls.map(split_id).collect();
        let ids = ids.unwrap_or_default();
        let prefixes: BTreeSet<&String> = ids.iter().map(|(prefix, _)| prefix).collect();
        let numbers: BTreeSet<u64> = ids.iter().map(|(_, number)| *number).collect();
        let are_used = prefixes.len() == 1;
        Self { are_used, are_global: are_used && numbers.len() == ids.len() }
    }

    fn of(&self, call: &ToolCall) -> Option<u64> {
        split_id(call).filter(|_| self.are_used).map(|(_, number)| number)
    }
}

/// The id of `call` without its tool's name, and the number at its end. A long number is random, and no count.
fn split_id(call: &ToolCall) -> Option<(String, u64)> {
    let prefix = call.id.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = call.id[prefix.len()..].parse().ok().filter(|number| *number < 10_000)?;
    Some((prefix.replace(&call.name, ""), number))
}
