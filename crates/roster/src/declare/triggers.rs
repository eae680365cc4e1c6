//! A worker's `triggers`.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::keys::trigger as keys;
use crate::reader::{Field, Reader, Strangers};
use crate::syntax::{Kind, Node};
use crate::{Code, Schedule, Severity, Trigger, nearest};

const EXAMPLE: &str = "write `- {name: digest, schedule: \"0 8 * * 1-5\", task: \"Write the digest.\"}`";
const MAX_NAME_BYTES: usize = 64;

pub(super) fn read(reader: &mut Reader, field: Option<Field<'_>>) -> Vec<Trigger> {
    let Some(field) = field else { return Vec::new() };
    let Kind::List(items) = &field.node().kind else {
        return reader.invalid(field, "a list", EXAMPLE).unwrap_or_default();
    };
    let mut triggers: Vec<Trigger> = Vec::new();
    for item in items {
        let Some(trigger) = trigger(reader, item) else { continue };
        if triggers.iter().any(|other| other.name == trigger.name) {
            refuse::<()>(reader, item, &format!("two triggers are called `{}`", trigger.name), "rename one");
        }
        triggers.push(trigger);
    }
    triggers
}

fn refuse<T>(reader: &mut Reader, node: &Node, message: &str, help: &str) -> Option<T> {
    reader.report(Severity::Error, Code::InvalidValue, &node.span, message.to_owned(), help);
    None
}

fn trigger(reader: &mut Reader, item: &Node) -> Option<Trigger> {
    let table = reader.table(item.entries(), keys::KEYS, Strangers::Refuse, &[]);
    let is_name = |name: &String| {
        name.len() <= MAX_NAME_BYTES && name.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '_'))
    };
    let Some(name) = reader.text(table.get(keys::NAME)).filter(is_name) else {
        return refuse(reader, item, "a trigger needs a `name` of up to 64 letters, digits, `-` or `_`", EXAMPLE);
    };
    let Some(task) = reader.prose(table.get(keys::TASK)) else {
        return refuse(reader, item, &format!("the trigger `{name}` has no `task`"), EXAMPLE);
    };
    let mut trigger = Trigger { name, task, schedule: None, timezone: None, when: None };
    let is_webhook = reader.flag(table.get(keys::WEBHOOK)).unwrap_or(false);
    match (table.get(keys::SCHEDULE), table.get(keys::TIMEZONE), table.get(keys::WHEN)) {
        (Some(schedule), zone, None) if !is_webhook => {
            trigger.schedule = Some(expression(reader, schedule)?);
            trigger.timezone = zone.and_then(|zone| timezone(reader, zone));
        }
        (None, None, when) if is_webhook => trigger.when = when.and_then(|when| reader.condition(when)),
        _ => {
            let message = format!("the trigger `{}` must be either a schedule or a webhook", trigger.name);
            let help = "give it `schedule`, and perhaps `timezone`; or `webhook: true`, and perhaps `when`";
            return refuse(reader, item, &message, help);
        }
    }
    Some(trigger)
}

fn expression(reader: &mut Reader, field: Field<'_>) -> Option<String> {
    let text = reader.text(Some(field)).unwrap_or_default();
    let why = match Schedule::new(&text, TimeZone::UTC) {
        Ok(schedule) if schedule.after(Timestamp::UNIX_EPOCH).is_some() => return Some(text),
        Ok(_) => "no day matches it".to_owned(),
        Err(why) => why,
    };
    let help = "write minute (0-59), hour (0-23), day (1-31), month (1-12) and weekday (0-7) in quotes: \
        `\"0 8 * * 1-5\"` is 08:00 from Monday to Friday";
    refuse(reader, field.node(), &format!("`schedule` is not a cron expression that can fire: {why}"), help)
}

fn timezone(reader: &mut Reader, field: Field<'_>) -> Option<String> {
    let name = reader.text(Some(field))?;
    if TimeZone::get(&name).is_ok() {
        return Some(name);
    }
    let known: Vec<String> = jiff::tz::db().available().map(|name| name.to_string()).collect();
    let help = match nearest(&name, known.iter().map(String::as_str), 1).first() {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "write an IANA name, such as `Europe/Berlin`".to_owned(),
    };
    refuse(reader, field.node(), &format!("there is no time zone `{name}`"), &help)
}
