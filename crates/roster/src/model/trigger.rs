//! What starts a worker when nobody asks: a time, or a webhook.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::Condition;

const MAX_EXPRESSION_BYTES: usize = 200;

/// An item of a worker's `triggers`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    /// Its name among the worker's triggers.
    pub name: String,
    /// What the worker is asked.
    pub task: String,
    /// Its cron expression. One that has none is a webhook.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
    /// The time zone of its schedule. The default is UTC, so that every node agrees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
    /// Which deliveries of its webhook start a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Condition>,
}

impl Trigger {
    /// Its times, unless it is a webhook.
    pub fn times(&self) -> Option<Schedule> {
        let zone = self.timezone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get);
        Schedule::new(self.schedule.as_deref()?, zone.ok()?).ok()
    }
}

/// A cron expression in a time zone.
///
/// A time of day that a change of the clock skips comes at the end of the gap, and one that it repeats comes once.
#[derive(Clone, Debug)]
pub struct Schedule {
    cron: Cron,
    zone: TimeZone,
}

impl Schedule {
    /// Reads `expression`, or says what is wrong with it.
    pub fn new(expression: &str, zone: TimeZone) -> Result<Self, String> {
        if expression.len() > MAX_EXPRESSION_BYTES {
            return Err(format!("it is over the limit of {MAX_EXPRESSION_BYTES} bytes"));
        }
        let parser = CronParser::builder().year(Year::Disallowed).fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let cron = parser.parse(expression).map_err(|error| error.to_string().trim_end_matches('.').to_owned())?;
        Ok(Self { cron, zone })
    }

    /// Its first time after `time`.
    pub fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let whole = Timestamp::from_second(time.as_second()).ok()?;
        let next = self.cron.find_next_occurrence(&whole.to_zoned_datetime(self.zone.clone()), false);
        next.ok().map(|next| next.timestamp())
    }

    /// Its last time up to `time`.
    pub fn latest(&self, time: Timestamp) -> Option<Timestamp> {
        let whole = Timestamp::from_second(time.as_second()).ok()?;
        let latest = self.cron.find_previous_occurrence(&whole.to_zoned_datetime(self.zone.clone()), true);
        latest.ok().map(|latest| latest.timestamp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_changes_of_the_clock_are_right() {
        for (expression, from, wanted) in [
            ("30 2 * * *", "2027-03-27T12:00Z", ["2027-03-28T01:00Z", "2027-03-29T00:30Z", "2027-03-30T00:30Z"]),
            ("30 2 * * *", "2027-10-30T12:00Z", ["2027-10-31T00:30Z", "2027-11-01T01:30Z", "2027-11-02T01:30Z"]),
            ("30 2,9 * * *", "2027-10-30T12:00Z", ["2027-10-31T00:30Z", "2027-10-31T08:30Z", "2027-11-01T01:30Z"]),
            ("0 * * * *", "2027-10-30T23:00Z", ["2027-10-31T00:00Z", "2027-10-31T01:00Z", "2027-10-31T02:00Z"]),
            ("0 8 * * 1-5", "2027-03-25T07:00Z", ["2027-03-26T07:00Z", "2027-03-29T06:00Z", "2027-03-30T06:00Z"]),
        ] {
            let schedule = Schedule::new(expression, TimeZone::get("Europe/Berlin").unwrap()).unwrap();
            let mut time: Timestamp = from.parse().unwrap();
            for wanted in wanted {
                time = schedule.after(time).unwrap();
                assert_eq!(time, wanted.parse::<Timestamp>().unwrap(), "{expression}");
                assert_eq!(schedule.latest(time), Some(time), "{expression}");
            }
        }
    }
}
