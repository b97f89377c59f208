//! Writing to PostgreSQL.

use std::io::Write;

use arrow::array::ArrayRef;
use hil_columns::batch_len;
use hil_locations::loaded;
use itertools::Itertools;
use postgres::Client;

use super::{before, cells, identity};
use crate::database::originals::Originals;
use crate::database::sql::{self, Column, Connection, Existing, INCOMING, Incoming, quoted};
use crate::database::unchanged::{changed_json, given_row};
use crate::database::{Fit, Site};
use crate::{Error, Mode, Result};

/// The server cuts a longer name short without a word.
const MAX_NAME_BYTES: usize = 63;

/// Of a domain, the type is the one that it rests on in the end. A key's `INCLUDE` columns are not in `conkey`.
const COLUMNS: &str = "
    SELECT attrelid::regclass::text, relkind <> 'p' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = attrelid),
        attname::text,
        (WITH RECURSIVE types(id) AS (
            SELECT atttypid UNION ALL SELECT typbasetype FROM pg_type, types WHERE oid = id AND typtype = 'd'
        ) SELECT lower(format_type(id, NULL)) FROM pg_type, types WHERE oid = id AND typtype <> 'd'),
        atthasdef OR attidentity <> '' OR NOT attnotnull,
        EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND attnum = ANY (conkey)),
        coalesce(to_jsonb(a) ->> 'attgenerated', '') <> '', attidentity = 'a'
    FROM pg_attribute AS a JOIN pg_class AS c ON c.oid = attrelid
    WHERE attrelid = coalesce(to_regclass($1), to_regclass($2)) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

/// Those that number a table's columns, as an identity or in a default, and that this user may set.
const SEQUENCES: &str = "
    SELECT attname::text, seqrelid::regclass::text, seqincrement > 0, seqmin, seqmax
    FROM pg_attribute JOIN pg_sequence ON seqrelid IN (
        SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid
            AND refobjid = attrelid AND refobjsubid = attnum AND deptype = 'i'
        UNION ALL
        SELECT refobjid FROM pg_attrdef AS d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
        WHERE refclassid = 'pg_class'::regclass AND adrelid = attrelid AND adnum = attnum)
    WHERE attrelid = $1::text::regclass AND (atthasdef OR attidentity <> '')
        AND has_sequence_privilege(seqrelid, 'SELECT') AND has_sequence_privilege(seqrelid, 'UPDATE')";

/// `schema.table` as SQL.
fn qualified(table: &str) -> String {
    table.splitn(2, '.').map(quoted).join(".")
}

/// The names that a table is looked for by: its exact one and then, as SQL has a name without quotes, in lower case.
pub(super) fn spellings(table: &str) -> [String; 2] {
    [qualified(table), qualified(&table.to_lowercase())]
}

impl Connection for Client {
    type Before = Option<Originals>;

    const OVERRIDING: &'static str = "OVERRIDING SYSTEM VALUE";

    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.batch_execute(sql)?)
    }

    fn has_rows(&mut self, query: &str) -> Result<bool> {
        Ok(self.query_one(&format!("SELECT EXISTS ({query})"), &[])?.try_get(0)?)
    }

    fn find(&mut self, table: &str) -> Result<Option<Existing>> {
        self.new_name(table, &[])?;
        let [exact, lower] = spellings(table);
        let rows = self.query(COLUMNS, &[&exact, &lower])?;
        let Some(first) = rows.first() else { return Ok(None) };
        let column = |row: &postgres::Row| {
            Ok::<_, Error>(Column {
                name: row.try_get(2)?,
                type_name: row.try_get(3)?,
                is_optional: row.try_get(4)?,
                is_in_key: row.try_get(5)?,
                is_generated: row.try_get(6)?,
                is_fixed: row.try_get(7)?,
            })
        };
        let columns = rows.iter().map(column).try_collect()?;
        Ok(Some(Existing { name: first.try_get(0)?, is_inherited: first.try_get(1)?, columns }))
    }

    fn new_name(&self, table: &str, columns: &[String]) -> Result<String> {
        match table.splitn(2, '.').chain(columns.iter().map(String::as_str)).find(|name| name.len() > MAX_NAME_BYTES) {
            Some(name) => {
                Err(Error::new(format!("the name `{name}` is longer than PostgreSQL's {MAX_NAME_BYTES} bytes")))
            }
            None => Ok(qualified(table)),
        }
    }

    fn prepare_write(&mut self, table: &Existing, rows: &Incoming, mode: Mode) -> Result<Self::Before> {
        if mode == Mode::Append {
            return Ok(None);
        }
        // A foreign table cannot be locked.
        let is_local = "SELECT relkind <> 'f' FROM pg_class WHERE oid = $1::text::regclass";
        if self.query_one(is_local, &[&table.name])?.try_get::<_, bool>(0)? {
            self.batch_execute(&format!("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", table.only()))?;
        }
        before::originals(self, table, rows, mode)
    }

    /// `DELETE` would cascade to the tables that refer to it.
    fn clear(&mut self, table: &Existing) -> Result<()> {
        Ok(self.batch_execute(&format!("TRUNCATE {}", table.only()))?)
    }

    fn insert(&mut self, table: &str, rows: &Incoming, originals: &mut Self::Before) -> Result<()> {
        let mut out =
            self.copy_in(&format!("COPY {table} ({}) FROM STDIN (FORMAT csv)", sql::listed(&rows.columns)))?;
        let mut numbers = 1_u64..;
        for batch in &rows.batches {
            let values = loaded(batch)?;
            for (row, number) in (0..batch_len(batch)).zip(&mut numbers) {
                let line = line(&rows.columns, &values, row, originals);
                let written = out.write_all(line.map_err(|error| error.at(format!("row {number}")))?.as_bytes());
                written.map_err(|cause| cause.downcast::<postgres::Error>().map_or_else(Error::from, Error::from))?;
            }
        }
        Ok(out.finish().map(drop)?)
    }

    fn check_upsert(&mut self, table: &Existing, rows: &Incoming) -> Result<()> {
        let (same, only) = (rows.same_key(), table.only());
        if table.is_inherited {
            // Loading a table gives the rows of those that inherit from it too. They are neither changed nor copied.
            let is_inherited = format!("NOT EXISTS (SELECT FROM {only} AS t WHERE {same}) AND EXISTS");
            let stored = format!("SELECT FROM {} AS t WHERE {same}", table.name);
            let is_equal = format!("{} = {}", row_text("t", rows), row_text("i", rows));
            self.batch_execute(&format!("DELETE FROM {INCOMING} AS i WHERE {is_inherited} ({stored} AND {is_equal})"))?;
            if self.has_rows(&format!("SELECT FROM {INCOMING} AS i WHERE {is_inherited} ({stored})"))? {
                return Err(Error::new(format!("a row would change in a table that inherits from {}", table.name))
                    .hint("store such rows into their own table"));
            }
        }
        for column in rows.columns.iter().filter(|column| column.is_fixed) {
            let name = quoted(&column.name);
            if self.has_rows(&format!(
                "SELECT FROM {INCOMING} AS i JOIN {only} AS t ON {same} WHERE t.{name} <> i.{name}"
            ))? {
                return Err(Error::new(format!("the identity column `{}` of a row would change", column.name))
                    .hint("leave the column out, or make it the `key:`"));
            }
        }
        Ok(())
    }

    fn finish_write(&mut self, table: &Existing, rows: &Incoming, mode: Mode) -> Result<()> {
        if table.is_inherited && mode == Mode::Replace {
            // The rows that were loaded from inheriting tables are still there, and would show twice.
            let (only, ours, theirs) = (table.only(), row_text("i", rows), row_text("t", rows));
            self.batch_execute(&format!(
                "DELETE FROM {only} AS i \
                WHERE EXISTS (SELECT FROM {} AS t WHERE t.tableoid <> i.tableoid AND {theirs} = {ours})",
                table.name
            ))?;
        }
        advance_sequences(self, table, rows)
    }

    fn act_for(&mut self, site: &Site, table: &str) -> Result<Fit> {
        site.session.as_ref().map_or(Ok(Fit::Able), |session| identity::act_for(self, session, table))
    }
}

/// The SQL for a row as one text, since not every type can be compared.
fn row_text(alias: &str, rows: &Incoming) -> String {
    format!("ROW({})::text", rows.columns.iter().map(|column| format!("{alias}.{}", quoted(&column.name))).join(", "))
}

/// One row, as CSV.
fn line(columns: &[Column], values: &[ArrayRef], row: usize, originals: &mut Option<Originals>) -> Result<String> {
    let given = if originals.is_some() { given_row(values, row) } else { Vec::new() };
    let source = originals.as_mut().map(|originals| originals.source_of(&given)).transpose()?.flatten();
    let mut texts = Vec::with_capacity(columns.len());
    for (place, (column, values)) in columns.iter().zip(values).enumerate() {
        let old = source.as_ref().and_then(|source| source.get(&column.name));
        let kept = originals.as_ref().zip(old).and_then(|(originals, old)| {
            let stored = originals.value(place, old);
            if originals.is_unchanged(place, &stored, &given[place]) {
                Some(before::literal(old).to_owned())
            } else if matches!(column.type_name.as_str(), "json" | "jsonb") {
                changed_json(&stored, values, row, originals.shape(place))
            } else {
                None
            }
        });
        texts.push(match kept {
            Some(text) => quoted(&text),
            None => cells::cell(column, values, row)?,
        });
    }
    Ok(texts.join(",") + "\n")
}

/// Past the ids that are stored, or the next row to take its id from one would collide. None is ever moved back.
fn advance_sequences(client: &mut Client, table: &Existing, rows: &Incoming) -> Result<()> {
    for found in client.query(SEQUENCES, &[&table.name])? {
        let (name, sequence, ascends): (String, String, bool) =
            (found.try_get(0)?, found.try_get(1)?, found.try_get(2)?);
        let (least, most): (i64, i64) = (found.try_get(3)?, found.try_get(4)?);
        let is_numbered = |column: &Column| {
            column.name == name && matches!(column.type_name.as_str(), "smallint" | "integer" | "bigint" | "numeric")
        };
        let may_read = "SELECT has_column_privilege($1::text, $2::text, 'SELECT')";
        if !rows.columns.iter().any(is_numbered)
            || !client.query_one(may_read, &[&table.name, &name])?.try_get::<_, bool>(0)?
        {
            continue;
        }
        let (column, (last, reaches)) = (quoted(&name), if ascends { ("max", ">=") } else { ("min", "<=") });
        let query = format!(
            "SELECT setval($1::text::regclass, id::bigint) FROM {sequence}, \
            (SELECT {last}({column}) AS id FROM {} WHERE {column} BETWEEN {least} AND {most}) AS stored \
            WHERE id {reaches} last_value",
            table.name
        );
        client.query(&query, &[&sequence])?;
    }
    Ok(())
}
