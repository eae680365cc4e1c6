//! Following a run at the terminal: its steps, its answer, and the approvals that it asks for.

use std::io::{
    IsTerminal, {self},
};

use workforce::{Approval, EventKind, Outcome, Question, Run, Status, Workforce};
use workforce_models::OFFLINE;

use crate::approving::{Allowed, Said, describe, read_line};
use crate::args::Global;
use crate::failure::{Exit, Failure};
use crate::output::{
    DIM, ERROR, WARNING, safe, {self},
};
use crate::steps::Steps;

pub(crate) const OFFLINE_NOTE: &str = "`offline` is no language model: it routes by ranking and quotes the passage that fits best.\n\
    For a real one, pass --model openai/<model> or anthropic/<model>, or set `model` in workforce.toml.";

/// Resolves when the process is asked to stop.
pub(crate) fn stop_signal() -> impl Future<Output = ()> {
    // The handlers are set now, not at the first poll, so that no signal falls in between.
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::interrupt()).and_then(|interrupt| Ok((interrupt, signal(SignalKind::terminate())?)))
    };
    async {
        #[cfg(unix)]
        if let Ok((mut interrupt, mut terminate)) = signals {
            tokio::select! { _ = interrupt.recv() => return, _ = terminate.recv() => return }
        }
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

/// Waits for a line from a person or a pipe. A signal handler stays for good once a run has set it, so without this,
/// a signal that comes meanwhile would be ignored.
pub(crate) fn while_reading<T>(read: impl FnOnce() -> T) -> T {
    let stop = stop_signal();
    let leaving = tokio::spawn(async {
        stop.await;
        std::process::exit(Exit::Interrupted as i32)
    });
    let line = tokio::task::block_in_place(read);
    leaving.abort();
    line
}

pub(crate) struct Follower<'a> {
    global: &'a Global,
    team: &'a Workforce,
    /// Whether the top run's words go to stdout as they come.
    streams: bool,
    /// The words of the present reply that are already on stdout.
    streamed: String,
    is_mid_line: bool,
    told_of_offline: bool,
    /// Whether more outcomes will follow, so that JSON takes one line each.
    is_series: bool,
    /// The call that a person was just shown, and left waiting.
    put_off: Option<String>,
    allowed: Allowed,
}

impl<'a> Follower<'a> {
    pub(crate) fn new(global: &'a Global, team: &'a Workforce) -> Self {
        let streams = !global.json && io::stdout().is_terminal();
        let streamed = String::new();
        Self {
            global,
            team,
            streams,
            streamed,
            is_mid_line: false,
            told_of_offline: false,
            is_series: false,
            put_off: None,
            allowed: Allowed::default(),
        }
    }

    /// A follower of one run after another.
    pub(crate) fn of_series(global: &'a Global, team: &'a Workforce) -> Self {
        Self { is_series: true, ..Self::new(global, team) }
    }

    /// The same, for a run that calls no model.
    pub(crate) fn with_no_model(self) -> Self {
        Self { told_of_offline: true, ..self }
    }

    /// Follows `run` until it ends, is interrupted, or waits for someone who is not at the terminal.
    pub(crate) async fn follow(&mut self, mut run: Run) -> Result<Outcome, Failure> {
        let mut steps = Steps::default();
        loop {
            let outcome = self.watch(run, &mut steps).await?;
            let can_ask = !self.global.json && io::stdin().is_terminal() && io::stderr().is_terminal();
            if !can_ask || outcome.status != Status::Waiting {
                return Ok(outcome);
            }
            let continued = match (outcome.approvals.first(), outcome.questions.first()) {
                (Some(approval), _) => self.put_call_to_person(&outcome, approval).await?,
                (None, Some(question)) => self.put_question_to_person(question).await?,
                (None, None) => None,
            };
            let Some(continued) = continued else { return Ok(outcome) };
            run = continued;
        }
    }

    async fn put_call_to_person(&mut self, run: &Outcome, approval: &Approval) -> Result<Option<Run>, Failure> {
        Ok(match while_reading(|| self.allowed.decide(run, approval)) {
            Said::Yes => Some(self.team.approve(&approval.id).await?),
            Said::No(reason) => Some(self.team.deny(&approval.id, &reason).await?),
            Said::Later => {
                self.put_off = Some(approval.id.clone());
                None
            }
        })
    }

    async fn put_question_to_person(&mut self, question: &Question) -> Result<Option<Run>, Failure> {
        // In a chat, the next message is the answer.
        if self.is_series {
            return Ok(None);
        }
        output::progress(describe_question(question));
        let Some(answer) = while_reading(read_answer) else {
            self.put_off = Some(question.id.clone());
            return Ok(None);
        };
        Ok(Some(self.team.answer(&question.id, &answer).await?))
    }

    async fn watch(&mut self, mut run: Run, steps: &mut Steps) -> Result<Outcome, Failure> {
        let id = run.id().to_owned();
        let mut stop = std::pin::pin!(stop_signal());
        loop {
            let event = tokio::select! {
                event = run.next_event() => event,
                () = &mut stop => {
                    run.interrupt().await;
                    self.end_line();
                    return Ok(self.team.outcome(&id).await?);
                }
            };
            let Some(event) = event else { break };
            match &event.kind {
                EventKind::Started { models, .. } if models[..] == [OFFLINE] && !self.told_of_offline => {
                    self.told_of_offline = true;
                    output::progress(format_args!("{DIM}{OFFLINE_NOTE}{DIM:#}\n"));
                }
                EventKind::Ended { .. } => steps.total(&event.run, self.team.outcome(&event.run).await?.usage),
                EventKind::Text { text, .. } if self.streams && event.depth() == 0 => {
                    if self.streamed.is_empty() {
                        output::verbatim("\n");
                    }
                    output::verbatim(text);
                    self.streamed += text;
                    self.is_mid_line = true;
                }
                _ => {}
            }
            if let Some(line) = steps.line(&event) {
                self.end_line();
                output::progress(line);
                if !matches!(event.kind, EventKind::Ended { .. }) {
                    self.streamed.clear();
                }
            }
        }
        run.stopped().await.map_err(|error| {
            let resume = self.global.command(&format!("runs resume {id}"));
            Failure::said(format_args!("{error}\nThe run stopped at its last stored step. To go on: {resume}"))
        })
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            output::verbatim("\n\n");
        }
    }

    /// Prints what came of a run, and what to do next.
    pub(crate) fn conclude(&mut self, outcome: &Outcome) -> Exit {
        let command_for = |action: &str, id: &str| safe(&self.global.command(&format!("runs {action} {id}")));
        let command = |action: &str| command_for(action, &outcome.run);
        let streamed = std::mem::take(&mut self.streamed);
        if self.global.json && self.is_series {
            output::json_line(outcome);
        } else if self.global.json {
            output::json(outcome);
        } else if outcome.status == Status::Completed && streamed != outcome.text() {
            output::verbatim(&format!("{}\n", outcome.text()));
        }
        if let Some(outage) = outcome.outage.as_ref().filter(|_| !outcome.needs_person()) {
            output::progress(format_args!("{ERROR}error{ERROR:#}: {}", safe(outage)));
            output::progress(format_args!("Nothing is lost. When the provider is back: {}", command("resume")));
            return Exit::Failed;
        }
        match outcome.status {
            Status::Completed => {
                if outcome.truncated {
                    output::warn("the answer is cut short by the model's output limit; raise `max_tokens`");
                }
                Exit::Success
            }
            Status::Waiting => {
                let shown = self.put_off.take();
                for approval in &outcome.approvals {
                    if shown.as_ref() != Some(&approval.id) {
                        output::progress(describe(approval));
                    }
                    let allow = command_for("approve", &approval.id);
                    let refuse = command_for("deny", &approval.id);
                    output::progress(format_args!("To allow: {allow}\nTo refuse: {refuse}"));
                }
                if self.is_series
                    && let Some(question) = outcome.questions.first()
                {
                    if !self.global.json {
                        output::line(safe(&with_choices(question)));
                    }
                    return Exit::Success;
                }
                for question in &outcome.questions {
                    if shown.as_ref() != Some(&question.id) {
                        output::progress(describe_question(question));
                    }
                    output::progress(format_args!(
                        "To answer: {}",
                        command_for("answer", &format!("{} TEXT", question.id))
                    ));
                }
                if outcome.retry_at.is_some() {
                    output::progress(format_args!("To look whether it still waits: {}", command("resume")));
                }
                Exit::Waiting
            }
            Status::Running if self.global.cluster.is_on() => {
                output::progress(format_args!("The run goes on in the cluster. To follow it: {}", command("resume")));
                Exit::Interrupted
            }
            Status::Running | Status::Interrupted => {
                output::progress(format_args!("{WARNING}interrupted{WARNING:#}. To go on: {}", command("resume")));
                Exit::Interrupted
            }
            _ => {
                output::progress(format_args!("{ERROR}error{ERROR:#}: {}", safe(&outcome.to_string())));
                Exit::Failed
            }
        }
    }
}

fn with_choices(question: &Question) -> String {
    let choices: String = question.choices.iter().map(|choice| format!("\n  - {choice}")).collect();
    format!("{}{choices}", question.question)
}

pub(crate) fn describe_question(question: &Question) -> String {
    format!("{} asks {DIM}({}){DIM:#}: {}", safe(&question.worker), question.id, safe(&with_choices(question)))
}

/// The person's answer, or `None` to leave the question waiting.
fn read_answer() -> Option<String> {
    read_line("Your answer, or nothing to give it later: ").filter(|answer| !answer.trim().is_empty())
}
