//! Which of a worker's triggers the settings turn on.

use workforce_roster::{Code, Config, Diagnostic, Trigger, Worker};

/// Why the settings leave `trigger` off, and the line that would turn it on.
pub fn why_off(worker: &str, trigger: &Trigger, config: &Config) -> Option<(&'static str, String)> {
    let id = format!("{worker}/{}", trigger.name);
    if !config.triggers.allow.matches(worker) {
        return Some(("its worker is not allowed triggers", format!("allow = [\"{worker}\"]")));
    }
    let lacks_secret = trigger.schedule.is_none() && !config.triggers.secrets.contains_key(&id);
    lacks_secret.then(|| ("it has no secret", format!("secrets = {{ \"{id}\" = \"HOOK_SECRET\" }}")))
}

pub(super) fn check<'a>(worker: &'a Worker, config: &'a Config) -> impl Iterator<Item = Diagnostic> + 'a {
    worker.triggers.iter().filter_map(move |trigger| {
        let (why, line) = why_off(&worker.id, trigger, config)?;
        let message = format!("the trigger `{}` is off, since {why}", trigger.name);
        let help = format!("write `{line}` under [triggers] in workforce.toml, and run `workforce trust`");
        Some(worker.places.item("triggers", &trigger.name).warning(Code::TriggerOff, message, help))
    })
}
