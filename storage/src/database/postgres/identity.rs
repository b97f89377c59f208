//! Which database and which tables a URL means, by what the server says.

use itertools::Itertools;
use postgres::Client;

use super::connect::connect;
use super::open;
use super::read::query_of;
use super::write::spellings;
use crate::database::sql::Rows;
use crate::database::{Fit, Site};
use crate::{Result, Url};

/// A standby has its primary's, and a copy that was restored or promoted has another timeline.
const CLUSTER: &str =
    "SELECT system_identifier || '/' || timeline_id FROM pg_control_system(), pg_control_checkpoint()";

const MAY_ASK_CLUSTER: &str =
    "SELECT coalesce(has_function_privilege(to_regprocedure('pg_control_system()'), 'EXECUTE')
    AND has_function_privilege(to_regprocedure('pg_control_checkpoint()'), 'EXECUTE'), false)";

/// No two running servers have the same, even if one was copied from the other.
const STARTED: &str = "SELECT extract(epoch FROM pg_postmaster_start_time())::text";

/// What the transaction has locked, which is all that it has planned to read; their parts; and what they are
/// partitions of.
const LOCKED: &str = "
    WITH RECURSIVE locked(id) AS (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'),
    parts(id) AS (SELECT id FROM locked UNION SELECT inhrelid FROM pg_inherits, parts WHERE inhparent = id),
    wholes(id) AS (
        SELECT id FROM locked
        UNION SELECT inhparent FROM pg_inherits, wholes, pg_class WHERE inhrelid = id AND oid = id AND relispartition)
    SELECT nspname::text, relname::text FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
    WHERE c.oid IN (SELECT id FROM parts UNION SELECT id FROM wholes) AND relkind IN ('r', 'p', 'v', 'm', 'f')
        AND nspname NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2";

/// The table of a name or, for a view of one table, that table, since rows go through to it.
const WRITTEN: &str = "
    WITH RECURSIVE under(id, depth) AS (
        SELECT coalesce(to_regclass($1), to_regclass($2))::oid, 0
        UNION ALL
        SELECT next.id, depth + 1 FROM under, LATERAL (
            SELECT min(refobjid) AS id FROM pg_rewrite AS r JOIN pg_class AS v ON v.oid = ev_class AND relkind = 'v'
            JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass
            WHERE ev_class = under.id AND refobjid <> ev_class HAVING count(DISTINCT refobjid) = 1) AS next
        WHERE depth < 32)
    SELECT nspname::text, relname::text FROM under JOIN pg_class AS c ON c.oid = id
    JOIN pg_namespace AS n ON n.oid = relnamespace ORDER BY depth DESC LIMIT 1";

const SESSION: &str = "SELECT current_user::text,
    array_to_string(ARRAY(SELECT quote_ident(name) FROM unnest(current_schemas(false)) AS name), ', ')";

/// Takes on a user, if this one may, and a search path. Gives whether it has become that user.
const SWITCH: &str = "SELECT pg_has_role(session_user, $1::text::name, 'MEMBER'), set_config('search_path', $2, true),
    set_config('role',
        CASE WHEN pg_has_role(session_user, $1::text::name, 'MEMBER') THEN $1::text ELSE 'none' END, true)";

/// Whether the transaction has locked a table, and whether its user may do to it all that a store does.
const RIGHTS: &str = "
    SELECT EXISTS (SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND relation = c.oid),
        has_table_privilege(c.oid, 'SELECT') AND has_table_privilege(c.oid, 'INSERT')
        AND has_table_privilege(c.oid, 'UPDATE') AND has_table_privilege(c.oid, 'TRUNCATE')
    FROM pg_class AS c WHERE c.oid = coalesce(to_regclass($1), to_regclass($2))";

/// What two URLs of one database may differ in.
#[derive(Clone)]
pub(in crate::database) struct Session {
    user: String,
    search_path: String,
}

fn text(client: &mut Client, query: &str) -> Result<String> {
    Ok(client.query_one(query, &[])?.try_get::<_, Option<String>>(0)?.unwrap_or_default())
}

pub(in crate::database) fn site(url: &Url) -> Result<Site> {
    let mut client = connect(url)?;
    let (started, name) = (text(&mut client, STARTED)?, text(&mut client, "SELECT current_database()::text")?);
    let row = client.query_one(SESSION, &[])?;
    let session = Session { user: row.try_get(0)?, search_path: row.try_get(1)? };
    Ok(Site { database: format!("postgres {started} {name:?}"), session: Some(session) })
}

/// Makes an open transaction read names, and own new tables, as another session would.
pub(super) fn act_for(client: &mut Client, session: &Session, table: &str) -> Result<Fit> {
    let is_user: bool = client.query_one(SWITCH, &[&session.user, &session.search_path])?.try_get(0)?;
    // To look in a schema that is not ours would be an error, which ends the transaction.
    client.batch_execute("SAVEPOINT hil_rights")?;
    let [exact, lower] = spellings(table);
    let rights = client.query_opt(RIGHTS, &[&exact, &lower]).ok().flatten();
    client.batch_execute("ROLLBACK TO hil_rights; RELEASE hil_rights")?;
    let (is_locked, is_allowed): (bool, bool) = match rights {
        Some(row) => (row.try_get(0)?, row.try_get(1)?),
        None => (false, false),
    };
    Ok(if is_locked {
        Fit::Required
    } else if is_user || is_allowed {
        Fit::Able
    } else {
        Fit::Unable
    })
}

pub(in crate::database) fn tables_read(url: &Url, rows: Rows) -> Result<Vec<String>> {
    let mut client = open(url, "READ ONLY")?;
    let query = format!("SELECT * FROM ({}\n) AS q", query_of(&mut client, rows)?);
    let mut calls_function = false;
    for line in client.query(&format!("EXPLAIN {query}"), &[])? {
        let line: &str = line.try_get(0)?;
        calls_function |= line.contains("Function Scan") || line.contains("ProjectSet");
    }
    if calls_function {
        // Which tables a function reads shows only when it runs.
        client.query(&format!("EXPLAIN ANALYZE {query}"), &[])?;
    }
    let mut tables: Vec<(String, String)> = Vec::new();
    for row in client.query(LOCKED, &[])? {
        tables.push((row.try_get(0)?, row.try_get(1)?));
    }
    identities(&mut client, &tables)
}

pub(in crate::database) fn table_written(url: &Url, table: &str) -> Result<String> {
    let mut client = connect(url)?;
    let [exact, lower] = spellings(table);
    let found: (String, String) = match (client.query_opt(WRITTEN, &[&exact, &lower])?, table.split_once('.')) {
        (Some(row), _) => (row.try_get(0)?, row.try_get(1)?),
        (None, Some((schema, name))) => (schema.to_owned(), name.to_owned()),
        (None, None) => (text(&mut client, "SELECT current_schema()::text")?, table.to_owned()),
    };
    Ok(identities(&mut client, &[found])?.concat())
}

/// Of tables by schema and name. Case counts only where it tells two apart: once `people` is made, `People` means it.
fn identities(client: &mut Client, tables: &[(String, String)]) -> Result<Vec<String>> {
    let may_ask: bool = client.query_one(MAY_ASK_CLUSTER, &[])?.try_get(0)?;
    let cluster = text(client, if may_ask { CLUSTER } else { STARTED })?;
    let database = text(client, "SELECT current_database()::text")?;
    let schemas = tables.iter().map(|(schema, _)| schema.as_str()).unique().collect_vec();
    let query = "SELECT nspname::text, relname::text FROM pg_class JOIN pg_namespace AS n ON n.oid = relnamespace \
        WHERE nspname::text = ANY ($1) AND relkind IN ('r', 'p', 'v', 'm', 'f')";
    let mut known = Vec::new();
    for row in client.query(query, &[&schemas])? {
        let (schema, name): (String, String) = (row.try_get(0)?, row.try_get(1)?);
        known.push(((schema, name.to_lowercase()), name));
    }
    let known = known.into_iter().into_group_map();
    let identity = |(schema, name): &(String, String)| {
        let alike = known.get(&(schema.clone(), name.to_lowercase()));
        if alike.is_some_and(|names| names.iter().any(|other| other != name)) {
            format!("postgres {cluster} {database:?} {schema:?} exactly {name:?}")
        } else {
            format!("postgres {cluster} {database:?} {schema:?} {:?}", name.to_lowercase())
        }
    };
    Ok(tables.iter().map(identity).collect())
}
