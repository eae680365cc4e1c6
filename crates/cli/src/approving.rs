//! Asking a person at the terminal about a call, and keeping the rules that they allow.

use rustyline::DefaultEditor;
use rustyline::config::{Behavior, Config};
use workforce::{Approval, Outcome};
use workforce_core::tool::names::SHELL;
use workforce_roster::{rules_cover, rules_for};

use crate::output::{self, BOLD, DIM, WARNING, safe};

/// What a person says of a call.
pub(crate) enum Said {
    Yes,
    No(String),
    Later,
}

/// The rules that a person has allowed. They end with the conversation, or with this process.
#[derive(Default)]
pub(crate) struct Allowed {
    conversation: String,
    rules: Vec<String>,
}

impl Allowed {
    /// What the rules say of the first call that `run` waits on, or else what the person does.
    pub(crate) fn decide(&mut self, run: &Outcome, call: &Approval) -> Said {
        let conversation = run.conversation.as_ref().unwrap_or(&run.run);
        if self.conversation != *conversation {
            *self = Self { conversation: conversation.clone(), rules: Vec::new() };
        }
        let line = call.arguments["command"].as_str().filter(|_| call.tool == SHELL);
        let rules = line.map_or_else(|| Some(vec![call.tool.clone()]), rules_for);
        // A warning is about this very call, so somebody must read it.
        let Some(rules) = rules.filter(|_| call.warning.is_none()) else { return self.ask(call, Vec::new()) };
        let is_allowed = match line {
            Some(line) => rules_cover(self.rules.iter().map(String::as_str), line),
            None => self.rules.contains(&call.tool),
        };
        if is_allowed { Said::Yes } else { self.ask(call, rules) }
    }

    /// Asks about `call`, and offers to allow `rules` too, if there are any.
    fn ask(&mut self, call: &Approval, rules: Vec<String>) -> Said {
        output::progress(describe(call));
        let always = match &rules[..] {
            [] => String::new(),
            rules => format!("[a]lways {} in this conversation, ", safe(&rules.join(" and "))),
        };
        let prompt = format!("Allow it? [y]es, {always}[n]o and an optional reason, or [l]ater: ");
        while let Some(answer) = read_line(&prompt) {
            let (word, reason) = answer.trim().split_once([' ', ',']).unwrap_or((answer.trim(), ""));
            match word.to_lowercase().as_str() {
                "y" | "yes" if reason.is_empty() => return Said::Yes,
                "a" | "always" if reason.is_empty() && !rules.is_empty() => {
                    self.rules.extend(rules);
                    return Said::Yes;
                }
                "n" | "no" => return Said::No(reason.trim().to_owned()),
                "l" | "later" => break,
                _ => {}
            }
        }
        Said::Later
    }
}

/// A line from the terminal, unless the person ends the input.
pub(crate) fn read_line(prompt: &str) -> Option<String> {
    DefaultEditor::with_config(Config::builder().behavior(Behavior::PreferTerm).build()).ok()?.readline(prompt).ok()
}

/// A waiting call in full: nobody should approve what they were not shown.
pub(crate) fn describe(approval: &Approval) -> String {
    let field = |(name, value): (&String, &serde_json::Value)| {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        format!("\n  {}: {}", name.replace('\n', " "), value.replace('\n', "\n    "))
    };
    let fields: String = approval.arguments.as_object().into_iter().flatten().map(field).collect();
    let warning = approval.warning.as_ref().map(|warning| format!("\n{WARNING}warning{WARNING:#}: {}", safe(warning)));
    let warning = warning.unwrap_or_default();
    format!(
        "{} wants to call {BOLD}{}{BOLD:#} {DIM}({}){DIM:#}{}{warning}",
        safe(&approval.worker),
        approval.tool,
        approval.id,
        safe(&fields)
    )
}
