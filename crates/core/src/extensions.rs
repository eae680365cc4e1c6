//! Values that pass through a layer which does not know their type.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// At most one value of each type, as in `http::Extensions`.
///
/// A request to a model and a call of a tool carry the worker's reach in this, since reach is built on both.
#[derive(Clone, Default)]
pub struct Extensions(Vec<Arc<dyn Any + Send + Sync>>);

impl Extensions {
    /// Extensions that hold `value` alone.
    pub fn of(value: impl Any + Send + Sync) -> Self {
        Self(vec![Arc::new(value)])
    }

    /// The value of the type `T`, if there is one.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find_map(|value| value.downcast_ref())
    }
}

impl fmt::Debug for Extensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extensions").finish_non_exhaustive()
    }
}
