//! A flow's own keys in a WORKER.md.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::schema::{Schema, schema_of};

#[derive(Clone)]
pub(crate) struct Keys {
    schema: Value,
    fits_type: fn(&Map<String, Value>) -> Result<(), String>,
}

/// What is wrong with a worker's keys, and the key that it is about, if one stands out.
pub(crate) struct KeyFault {
    pub(crate) key: Option<String>,
    pub(crate) why: String,
}

impl Keys {
    pub(super) fn of<T: DeserializeOwned + JsonSchema>() -> Self {
        let fits_type = |keys: &Map<String, Value>| T::deserialize(keys).map(drop).map_err(|error| error.to_string());
        Self { schema: schema_of::<T>(), fits_type }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.schema["properties"].as_object().into_iter().flat_map(Map::keys)
    }

    /// Picks this flow's keys out of `given`, in whatever spelling, and checks them.
    pub(crate) fn read(&self, given: &Map<String, Value>) -> Result<Map<String, Value>, KeyFault> {
        let plain = |key: &str| key.replace(['-', '_'], "").to_lowercase();
        let spelling = |name: &str| given.keys().find(|key| plain(key) == plain(name));
        let keys: Map<String, Value> =
            self.names().filter_map(|name| Some((name.clone(), given[spelling(name)?].clone()))).collect();
        Schema::new(self.schema.clone())
            .and_then(|schema| schema.check(&keys.clone().into()))
            .and_then(|()| (self.fits_type)(&keys))
            .map_err(|why| {
                let blamed = self.names().find(|name| why.starts_with(&format!("at /{name}")));
                KeyFault { key: blamed.and_then(|name| spelling(name)).cloned(), why }
            })?;
        Ok(keys)
    }
}
