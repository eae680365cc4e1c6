//! `workforce schema`.

use clap::{Args, ValueEnum};
use serde_json::Map;
use workforce_roster::{SchemaKind, schema};

use crate::failure::Exit;
use crate::output;

#[derive(Args)]
pub(crate) struct Options {
    /// The file to describe. Without it, one object holds them all, by these names
    kind: Option<Kind>,
}

#[derive(ValueEnum, Clone, Copy)]
enum Kind {
    Worker,
    Team,
    Skill,
    Resource,
    Config,
    Cases,
}

impl Kind {
    fn schema(self) -> serde_json::Value {
        schema(match self {
            Self::Worker => SchemaKind::Worker,
            Self::Team => SchemaKind::Team,
            Self::Skill => SchemaKind::Skill,
            Self::Resource => SchemaKind::Resource,
            Self::Config => SchemaKind::Config,
            Self::Cases => SchemaKind::Cases,
        })
    }
}

pub(super) fn run(options: Options) -> Exit {
    let named = |kind: &Kind| Some((kind.to_possible_value()?.get_name().to_owned(), kind.schema()));
    let all = || Kind::value_variants().iter().filter_map(named).collect::<Map<_, _>>().into();
    output::json(&options.kind.map_or_else(all, Kind::schema));
    Exit::Success
}
