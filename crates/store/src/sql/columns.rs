//! Values, to and from columns.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sqlx::{ColumnIndex, Decode, Row, Type};

fn undecodable(error: impl Into<sqlx::error::BoxDynError>) -> sqlx::Error {
    sqlx::Error::Decode(error.into())
}

pub(crate) fn to_json(value: &impl Serialize) -> sqlx::Result<String> {
    serde_json::to_string(value).map_err(|error| sqlx::Error::Encode(Box::new(error)))
}

pub(crate) fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// A row of either database.
pub(crate) trait Columns {
    fn optional_text(&self, column: &str) -> sqlx::Result<Option<&str>>;
    fn optional_integer(&self, column: &str) -> sqlx::Result<Option<i64>>;
    fn real(&self, column: &str) -> sqlx::Result<f64>;
    #[cfg(all(feature = "sqlite", feature = "postgres"))]
    fn bytes(&self, column: &str) -> sqlx::Result<Vec<u8>>;

    fn text(&self, column: &str) -> sqlx::Result<&str> {
        self.optional_text(column)?.ok_or_else(|| undecodable(format!("`{column}` is null")))
    }

    fn integer<T: TryFrom<i64>>(&self, column: &str) -> sqlx::Result<T> {
        let number = self.optional_integer(column)?.and_then(|number| number.try_into().ok());
        number.ok_or_else(|| undecodable(format!("`{column}` is out of range")))
    }

    fn flag(&self, column: &str) -> sqlx::Result<bool> {
        Ok(self.integer::<i64>(column)? != 0)
    }

    fn json<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T> {
        serde_json::from_str(self.text(column)?).map_err(undecodable)
    }

    fn optional_json<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<Option<T>> {
        self.optional_text(column)?.map(serde_json::from_str).transpose().map_err(undecodable)
    }

    /// An enum that is stored by its name.
    fn named<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T> {
        serde_json::from_value(Value::from(self.text(column)?)).map_err(undecodable)
    }

    fn time(&self, column: &str) -> sqlx::Result<Timestamp> {
        Timestamp::from_millisecond(self.integer(column)?).map_err(undecodable)
    }
}

impl<R: Row> Columns for R
where
    for<'a> &'a str: ColumnIndex<R> + Decode<'a, R::Database> + Type<R::Database>,
    for<'a> i64: Decode<'a, R::Database> + Type<R::Database>,
    for<'a> Vec<u8>: Decode<'a, R::Database> + Type<R::Database>,
    for<'a> f64: Decode<'a, R::Database> + Type<R::Database>,
{
    fn optional_text(&self, column: &str) -> sqlx::Result<Option<&str>> {
        self.try_get(column)
    }

    fn optional_integer(&self, column: &str) -> sqlx::Result<Option<i64>> {
        self.try_get(column)
    }

    #[cfg(all(feature = "sqlite", feature = "postgres"))]
    fn bytes(&self, column: &str) -> sqlx::Result<Vec<u8>> {
        self.try_get(column)
    }

    fn real(&self, column: &str) -> sqlx::Result<f64> {
        self.try_get(column)
    }
}
