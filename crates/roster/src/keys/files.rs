//! Each key of the Markdown files, defined once: its name, its part in checking, its type and its description.
//!
//! The loader reads a key by its constant, `check` knows it from `KEYS`, and editors get `Schema`. The types give the
//! documented spelling of each value, and the loader accepts more.
#![expect(dead_code, reason = "the types are only described, and never built")]

use schemars::JsonSchema;
use serde_json::{Map, Value};

use super::{Keys, NONE};
use crate::routing::Routing;

const HIDE_FROM_MODELS: &str = "write `disable-model-invocation: true` to hide this from models";
const CALLERS_OF_CONTENT: (&[&str], &str) =
    (&[worker::CALLERS], "move the file into the folder of the team or the worker that may have it");
const UNINDENT: &str = "it belongs at the top level";

/// Makes a module for one table of keys. [`Keys`] says what the groups mean.
macro_rules! table {
    (
        $(#[$doc:meta])* $module:ident, $title:literal,
        labels { $($(#[$label_doc:meta])* $label:ident = $label_key:literal: $label_type:ty,)* }
        settings { $($(#[$setting_doc:meta])* $setting:ident = $setting_key:literal: $setting_type:ty,)* }
        restrictions { $($(#[$limit_doc:meta])* $limit:ident = $limit_key:literal: $limit_type:ty,)* }
        misplaced $misplaced:expr
    ) => {
        pub(crate) mod $module {
            use super::*;

            $(pub(crate) const $label: &str = $label_key;)*
            $(pub(crate) const $setting: &str = $setting_key;)*
            $(pub(crate) const $limit: &str = $limit_key;)*
            pub(crate) const RESTRICTIONS: &[&str] = &[$($limit),*];
            pub(crate) const KEYS: Keys = Keys {
                labels: &[$($label),*],
                settings: &[$($setting),*],
                restrictions: RESTRICTIONS,
                misplaced: &$misplaced,
            };

            $(#[$doc])*
            #[derive(JsonSchema)]
            #[schemars(title = $title, inline)]
            #[allow(non_snake_case, reason = "each field has the name of its key's constant")]
            pub(crate) struct Schema {
                $($(#[$label_doc])* #[serde(rename = $label_key)] $label: Option<$label_type>,)*
                $($(#[$setting_doc])* #[serde(rename = $setting_key)] $setting: Option<$setting_type>,)*
                $($(#[$limit_doc])* #[serde(rename = $limit_key)] $limit: Option<$limit_type>,)*
            }
        }
    };
}

table! {
    /// The front matter of a worker. The body is its instructions.
    worker, "WORKER.md",
    labels {
        /// A label. The id comes from the path.
        NAME = "name": String,
        /// The line that others choose this worker on.
        DESCRIPTION = "description": String,
        /// A label.
        VERSION = "version": Label,
        /// Labels for ranking and filtering.
        TAGS = "tags": List,
        /// Requests that it should get. They feed ranking and cards.
        EXAMPLES = "examples": List,
    }
    settings {
        /// `agent`, `coordinator`, or a flow that the app registered.
        FLOW = "flow": String,
        /// `provider/model`, an alias, `inherit`, or a list to fall back through.
        MODEL = "model": List,
        /// The JSON Schema of its task.
        INPUT = "input": Map<String, Value>,
        /// The JSON Schema of its answer.
        OUTPUT = "output": Map<String, Value>,
        /// Renders the body with minijinja.
        TEMPLATE = "template": bool,
        /// How a coordinator chooses among its delegates.
        ROUTING = "routing": Routing,
        /// The worker that gets what fits no other delegate of a coordinator.
        FALLBACK = "fallback": String,
        /// How much of its skills, workers and resources it is shown before it asks.
        #[schemars(extend("enum" = [true, false, "auto"]))]
        CATALOG_CONTEXT = "catalogContext": Value,
        /// Settings for its model's calls. They win over those of the alias and of the provider.
        MODEL_SETTINGS = "modelSettings": model_settings::Schema,
        /// The ids that it had before. Their hires, conversations, runs and callers follow it.
        RENAMED_FROM = "renamedFrom": List,
        /// Lets it start delegates that work while it goes on.
        BACKGROUND = "background": bool,
        /// The schedules and webhooks that start it.
        TRIGGERS = "triggers": Vec<trigger::Schema>,
    }
    restrictions {
        /// The granted tools that it uses, with `*` patterns. None by default.
        TOOLS = "tools": List,
        /// Tools to take away from `tools`.
        DISALLOWED_TOOLS = "disallowedTools": List,
        /// Tools that wait for a person, always or by their arguments.
        APPROVE = "approve": Approvals,
        /// The workers that it may hand work to, with `*` patterns, or `all`.
        DELEGATES = "delegates": List,
        /// The only workers that may see and call it, with `*` patterns.
        CALLERS = "callers": List,
        /// The domains that it sees. `[]` removes the `discover` tool.
        DISCOVER = "discover": List,
        /// The resources that it may read, with `*` patterns.
        RESOURCES = "resources": List,
        /// Its skills. A bare list means `active`.
        SKILLS = "skills": Skills,
        /// People and programs may run it, and no worker may.
        DISABLE_MODEL_INVOCATION = "disable-model-invocation": bool,
        /// Ceilings on each of its runs. They can only lower the app's.
        LIMITS = "limits": limits::Schema,
        /// Claude Code's name for `limits.steps`.
        MAX_TURNS = "maxTurns": u32,
    }
    misplaced [
        (skills::RESTRICTIONS, "indent it under `skills:`"),
        (limits::RESTRICTIONS, "indent it under `limits:`"),
        (&["allowedSkills"], "write `allowed:` under `skills:`"),
        (resource::RESTRICTIONS, HIDE_FROM_MODELS),
    ]
}

table! {
    /// What starts a worker when nobody asks.
    trigger, "Trigger",
    labels {}
    settings {
        /// Its name among the worker's triggers.
        NAME = "name": String,
        /// What the worker is asked.
        TASK = "task": String,
        /// A cron expression, such as `0 8 * * 1-5`.
        SCHEDULE = "schedule": String,
        /// The schedule's time zone, such as `Europe/Berlin`. UTC by default.
        TIMEZONE = "timezone": String,
        /// Starts it on a signed `POST /hooks/<worker>/<name>`.
        WEBHOOK = "webhook": bool,
    }
    restrictions {
        /// A minijinja expression over a delivery's body. Where it is false, no run starts.
        WHEN = "when": String,
    }
    misplaced []
}

table! {
    /// A worker's skills.
    skills, "Skills",
    labels {}
    settings {
        /// The skills that are always in its prompt.
        ACTIVE = "active": List,
        /// Whether its prompt lists the skills.
        #[schemars(extend("enum" = [true, false, "auto"]))]
        CATALOG_CONTEXT = "catalogContext": Value,
    }
    restrictions {
        /// The skills that it may load, with `*` patterns.
        ALLOWED = "allowed": List,
        /// Whether it has `loadSkill`.
        DYNAMIC_ACTIVATION = "dynamicActivation": bool,
    }
    misplaced [(worker::RESTRICTIONS, UNINDENT), (&["allow", "only"], "write `allowed`")]
}

table! {
    /// Settings for a model's calls.
    model_settings, "ModelSettings",
    labels {}
    settings {
        /// How much the model's choice of words varies. 0 is the least.
        TEMPERATURE = "temperature": f64,
        /// The most tokens that one reply may have.
        MAX_TOKENS = "max_tokens": u32,
        /// How much the model reasons before it answers.
        #[schemars(extend("enum" = ["none", "low", "medium", "high"]))]
        EFFORT = "effort": String,
    }
    restrictions {}
    misplaced [(worker::RESTRICTIONS, UNINDENT)]
}

table! {
    /// Ceilings on a run.
    limits, "Limits",
    labels {}
    settings {}
    restrictions {
        /// Model calls.
        STEPS = "steps": u32,
        /// Tokens, in and out.
        TOKENS = "tokens": u64,
        /// Money, in the currency of the configured prices.
        COST = "cost": f64,
        /// Time on the clock.
        SECONDS = "seconds": f64,
    }
    misplaced [
        (worker::RESTRICTIONS, UNINDENT),
        (
            &["maxSteps", "maxTokens", "maxCost", "maxSeconds", "turns", "time", "timeout", "minutes", "budget"],
            "the limits are `steps`, `tokens`, `cost` and `seconds`",
        ),
    ]
}

table! {
    /// The front matter of a team. The body precedes each of its workers' own.
    team, "TEAM.md",
    labels {
        /// A label. The id is the folder's name.
        NAME = "name": String,
        /// What the team does.
        DESCRIPTION = "description": String,
    }
    settings {
        /// Renders the body with minijinja, once for each worker.
        TEMPLATE = "template": bool,
    }
    restrictions {
        /// The only workers that may see and call its workers, with `*` patterns.
        CALLERS = "callers": List,
    }
    misplaced [(worker::RESTRICTIONS, "a team does not pass keys on: put it in each WORKER.md")]
}

table! {
    /// The front matter of a skill, in the Agent Skills format.
    skill, "SKILL.md",
    labels {
        /// A label. The id is the folder's name.
        NAME = "name": String,
        /// What it does and when to load it.
        DESCRIPTION = "description": String,
        /// More on when to load it.
        WHEN_TO_USE = "when_to_use": String,
        /// What `$ARGUMENTS` should hold.
        ARGUMENT_HINT = "argument-hint": List,
        /// Names for the words of its input, which the body uses as `$name`.
        ARGUMENTS = "arguments": List,
        /// Labels for ranking and filtering.
        TAGS = "tags": List,
        /// Requests that it suits.
        EXAMPLES = "examples": List,
    }
    settings {}
    restrictions {
        /// Hides it from every model. A person can still start a message with `/name`.
        DISABLE_MODEL_INVOCATION = "disable-model-invocation": bool,
        /// With `false`, a person cannot invoke it with `/name`.
        USER_INVOCABLE = "user-invocable": bool,
        /// Tools that a worker loses for the rest of the turn in which it has the skill.
        DISALLOWED_TOOLS = "disallowed-tools": List,
        /// Only an inline skill can be loaded.
        #[schemars(extend("enum" = ["inline", "fork"]))]
        CONTEXT = "context": String,
    }
    misplaced [(resource::RESTRICTIONS, HIDE_FROM_MODELS), CALLERS_OF_CONTENT]
}

table! {
    /// The front matter of a resource.
    resource, "Resource",
    labels {
        /// What it holds. Its first heading or paragraph by default.
        DESCRIPTION = "description": String,
        /// Labels for ranking and filtering.
        TAGS = "tags": List,
    }
    settings {}
    restrictions {
        /// `false` hides it from every model.
        LLM_READABLE = "llmReadable": bool,
    }
    misplaced [
        (&[skill::DISABLE_MODEL_INVOCATION], "write `llmReadable: false` to hide a resource from models"),
        CALLERS_OF_CONTENT,
    ]
}

/// `org/TEAM.md` only instructs.
pub(crate) const ORG: Keys = Keys { restrictions: &[], ..team::KEYS };

/// Other products use words such as `input` and `template` for their own ends, so an import does not have those.
pub(crate) const IMPORTED_AGENT: Keys = Keys {
    labels: &[worker::NAME, worker::DESCRIPTION, worker::VERSION, worker::TAGS, worker::EXAMPLES, worker::MODEL],
    settings: &[worker::CATALOG_CONTEXT, worker::MODEL_SETTINGS, worker::RENAMED_FROM],
    restrictions: worker::RESTRICTIONS,
    ..NONE
};

/// A list, or one string with commas between the items.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(crate) enum List {
    Items(Vec<String>),
    Joined(String),
}

/// A text or a number, which is read as it is spelt.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(crate) enum Label {
    Text(String),
    Number(f64),
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Skills {
    Active(List),
    Settings(skills::Schema),
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Approvals {
    Joined(String),
    Items(Vec<Approval>),
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Approval {
    Tool(String),
    Rule {
        /// The tool.
        tool: String,
        /// A minijinja expression over the call's arguments, such as `amount > 100`.
        when: String,
    },
}
