//! Copying a SQLite state into PostgreSQL: in one transaction, which commits only if every row reads back the same.

use std::path::Path;

use futures::TryStreamExt;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Postgres, QueryBuilder, SqliteConnection, query, query_scalar};
use workforce_core::run::Status;
use workforce_core::store::{JournalStore, RunFilter, Store, StoreResult, store_error};

use self::Kind::{Blob, Integer, Real, Text};
use crate::DatabaseUrl;
use crate::postgres::{Database, migrate};
use crate::sql::columns::Columns;
use crate::sqlite::SqliteStore;

const ROWS_AT_ONCE: usize = 1000;
const BYTES_AT_ONCE: usize = 16 << 20;

#[derive(Clone, Copy)]
enum Kind {
    Blob,
    Integer,
    Real,
    Text,
}

#[derive(PartialEq)]
enum Cell {
    Blob(Vec<u8>),
    Integer(Option<i64>),
    Real(f64),
    Text(Option<String>),
}

/// Each table and its key. A trigger makes `lifetimes`, which is therefore only compared.
const TABLES: [(&str, &str); 9] = [
    ("definitions", "digest"),
    ("inventory", "seq"),
    ("lifetimes", "kind, id"),
    ("runs", "number"),
    ("steps", "position"),
    ("attachments", "run, digest"),
    ("counters", "name"),
    ("items", "kind, id"),
    ("user_items", "user_id, kind, id"),
];

struct Table {
    name: &'static str,
    key: &'static str,
    columns: Vec<(String, Kind)>,
}

struct Copying<'a> {
    source: &'a SqliteStore,
    from: &'a mut SqliteConnection,
    target: &'a Database,
    to: &'a mut PgConnection,
}

/// Copies the state in the file `from` into the empty state `to`, and gives the number of rows in each table.
pub async fn copy(from: &Path, to: &DatabaseUrl) -> StoreResult<Vec<(&'static str, u64)>> {
    if !from.is_file() {
        return Err(store_error(format!("there is no state file {} to copy", from.display())));
    }
    let source = SqliteStore::open(from).await?;
    let copied = copy_from(&source, &Database::new(to)?).await;
    source.close().await;
    copied
}

async fn copy_from(source: &SqliteStore, target: &Database) -> StoreResult<Vec<(&'static str, u64)>> {
    let running = RunFilter { top_only: true, statuses: vec![Status::Running], ..RunFilter::default() };
    if let Some(run) = source.runs(&running).await?.iter().find(|run| !run.in_cluster) {
        return Err(store_error(format!("the run {} is being driven; stop every process of the state first", run.id)));
    }
    let fail = |error| target.explain(&error);
    let mut connection = target.connect().await?;
    migrate(target, &mut connection).await?;
    let mut to = connection.begin().await.map_err(fail)?;
    let lock = "LOCK workforce_format, inventory, runs, counters, items IN EXCLUSIVE MODE";
    query(lock).execute(&mut *to).await.map_err(fail)?;
    let used = "SELECT EXISTS (SELECT FROM inventory UNION ALL SELECT FROM runs UNION ALL SELECT FROM items)";
    if query_scalar(used).fetch_one(&mut *to).await.map_err(fail)? {
        return Err(target.refuse("is in use already; copy into a new database, or name a new schema with `?schema=`"));
    }
    let mut reader = source.reader().await?;
    let mut from = source.explained(reader.begin().await)?;
    let mut copying = Copying { source, from: &mut from, target, to: &mut to };
    let mut counts = Vec::new();
    for (name, key) in TABLES {
        let table = copying.describe(name, key).await?;
        if name != "lifetimes" {
            copying.write(&table).await?;
        }
        counts.push((name, copying.compare(&table).await?));
    }
    let sequences = "SELECT setval(pg_get_serial_sequence('runs', 'number'), (SELECT max(number) FROM runs)), \
                            setval(pg_get_serial_sequence('steps', 'position'), (SELECT max(position) FROM steps))";
    query(sequences).execute(&mut *to).await.map_err(fail)?;
    to.commit().await.map_err(fail)?;
    let _ = connection.close().await;
    Ok(counts)
}

impl Table {
    fn names(&self) -> String {
        self.columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
    }

    fn select(&self) -> AssertSqlSafe<String> {
        AssertSqlSafe(format!("SELECT {} FROM {} ORDER BY {}", self.names(), self.name, self.key))
    }

    fn cells(&self, row: &impl Columns) -> sqlx::Result<Vec<Cell>> {
        let cell = |(name, kind): &(String, Kind)| match kind {
            Integer => row.optional_integer(name).map(Cell::Integer),
            Blob => row.bytes(name).map(Cell::Blob),
            Real => row.real(name).map(Cell::Real),
            Text => row.optional_text(name).map(|text| Cell::Text(text.map(str::to_owned))),
        };
        self.columns.iter().map(cell).collect()
    }

    async fn insert(&self, rows: Vec<Vec<Cell>>, to: &mut PgConnection) -> sqlx::Result<()> {
        let mut sql = QueryBuilder::<Postgres>::new(format!("INSERT INTO {} ({}) ", self.name, self.names()));
        sql.push_values(rows, |mut values, row| {
            for cell in row {
                match cell {
                    Cell::Integer(number) => values.push_bind(number),
                    Cell::Blob(data) => values.push_bind(data),
                    Cell::Real(number) => values.push_bind(number),
                    Cell::Text(text) => values.push_bind(text),
                };
            }
        });
        sql.build().persistent(false).execute(to).await.map(drop)
    }
}

impl Copying<'_> {
    /// The columns are the file's own, so none can be forgotten. No process of the file owns a run in the copy.
    async fn describe(&mut self, name: &'static str, key: &'static str) -> StoreResult<Table> {
        let sql = "SELECT name, type FROM pragma_table_info(?) WHERE name != 'owner'";
        let found: Vec<(String, String)> =
            self.source.explained(sqlx::query_as(sql).bind(name).fetch_all(&mut *self.from).await)?;
        let kind = |declared: &str| match declared {
            "INTEGER" => Integer,
            "REAL" => Real,
            "BLOB" => Blob,
            _ => Text,
        };
        let columns: Vec<_> = found.into_iter().map(|(column, declared)| (column, kind(&declared))).collect();
        if columns.iter().all(|(column, _)| column.bytes().all(|c| c.is_ascii_lowercase() || c == b'_')) {
            Ok(Table { name, key, columns })
        } else {
            Err(store_error(format!("the table `{name}` has a column that is not Workforce's")))
        }
    }

    async fn write(&mut self, table: &Table) -> StoreResult<()> {
        let mut rows = query(table.select()).try_map(|row| table.cells(&row)).fetch(&mut *self.from);
        let mut batch = Vec::new();
        let mut bytes = 0;
        loop {
            let row = self.source.explained(rows.try_next().await)?;
            let is_last = row.is_none();
            let size = |cell: &Cell| match cell {
                Cell::Text(Some(text)) => text.len(),
                Cell::Blob(data) => data.len(),
                _ => 0,
            };
            bytes += row.iter().flatten().map(size).sum::<usize>();
            batch.extend(row);
            if !batch.is_empty() && (is_last || batch.len() == ROWS_AT_ONCE || bytes > BYTES_AT_ONCE) {
                bytes = 0;
                table.insert(std::mem::take(&mut batch), self.to).await.map_err(|error| self.target.explain(&error))?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    async fn compare(&mut self, table: &Table) -> StoreResult<u64> {
        let mut originals = query(table.select()).try_map(|row| table.cells(&row)).fetch(&mut *self.from);
        let mut copies = query(table.select()).try_map(|row| table.cells(&row)).fetch(&mut *self.to);
        let mut count = 0;
        loop {
            let original = self.source.explained(originals.try_next().await)?;
            if original != copies.try_next().await.map_err(|error| self.target.explain(&error))? {
                let place = format!("row {} of `{}`", count + 1, table.name);
                return Err(self
                    .target
                    .refuse(format_args!("reads back differently at {place}, so nothing was copied")));
            }
            if original.is_none() {
                return Ok(count);
            }
            count += 1;
        }
    }
}
