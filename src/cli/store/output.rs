//! What a store's commands print: events to standard output, and the summary to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Instant;

use hil::store::{Applied, Event, EventKind, Joined, Status, Trigger};
use serde_json::json;

use crate::cli::report::{count, messages_json, say};
use crate::cli::{Common, Fault};

/// A longer list in a line is cut short.
const SHOWN: usize = 5;

pub fn events(applied: &Applied, common: &Common) -> Result<(), Fault> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let text = |event| if common.json { serde_json::to_string(event) } else { Ok(line(event)) };
    Ok(applied.events.iter().try_for_each(|event| writeln!(out, "{}", text(event)?)).and_then(|()| out.flush())?)
}

pub fn summary(applied: &Applied, status: &Status, is_dry_run: bool, common: &Common, started: Instant) {
    let Applied { added, replaced, unchanged, deleted, skipped, events, warnings, .. } = applied;
    if common.json {
        let Status { records, entities, cursor, .. } = status;
        say(json!({
            "added": added, "replaced": replaced, "unchanged": unchanged, "deleted": deleted, "skipped": skipped,
            "events": events.len(), "dry_run": is_dry_run, "records": records, "entities": entities, "cursor": cursor,
            "warnings": messages_json(warnings), "seconds": started.elapsed().as_secs_f64(),
        }));
        return;
    }
    warnings.iter().for_each(|warning| say(format_args!("{warning}\n")));
    let counts = [
        (added, "added"),
        (replaced, "replaced"),
        (unchanged, "unchanged"),
        (deleted, "deleted"),
        (skipped, "skipped"),
    ];
    let (counts, would) =
        (counts.into_iter().filter(|(number, _)| **number > 0), if is_dry_run { "would be " } else { "" });
    let counts: Vec<_> =
        counts.map(|(&number, what)| format!("{} {would}{what}", count(number, "record", "records"))).collect();
    let counts = if counts.is_empty() { String::new() } else { counts.join(", ") + "; " };
    let what =
        if is_dry_run { format!("dry run: {counts}the store still has") } else { format!("{counts}the store has") };
    self::status(&what, status, common, started);
}

pub fn status(what: &str, status: &Status, common: &Common, started: Instant) {
    let (Status { records, entities, cursor, .. }, seconds) = (status, started.elapsed().as_secs_f64());
    if common.json {
        say(json!({"records": records, "entities": entities, "cursor": cursor, "warnings": [], "seconds": seconds}));
    } else if !common.quiet {
        let (records, entities) =
            (count(*records as usize, "record", "records"), count(*entities as usize, "entity", "entities"));
        say(format_args!("{what} {records} in {entities} ({seconds:.1} s)"));
    }
}

fn list<T: Display>(items: impl ExactSizeIterator<Item = T>) -> String {
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} and {more} more") } else { shown }
}

/// Such as `changed 12 gains crm:7 (by_email with crm:3); new values of city, phone`.
fn line(event: &Event) -> String {
    let joined = |Joined { record, with, rule, .. }: &Joined| match with {
        Some(with) => format!("{record} ({} with {with})", rule.as_deref().unwrap_or("decision")),
        None => record.to_string(),
    };
    let is_merged = event.kind == EventKind::Merged;
    let is_only_touched = event.joined.is_empty() && event.left.is_empty();
    let cause = match event.trigger {
        Trigger::Same | Trigger::Different => "after a decision on",
        Trigger::Undo => "after undoing the decision on",
        _ => "after a change to",
    };
    let parts = [
        (cause, if is_only_touched { list(event.records.iter()) } else { String::new() }),
        ("into", list(event.into.iter().take(if is_merged { 1 } else { usize::MAX }))),
        ("gains", list(event.joined.iter().map(joined))),
        ("from", list(event.from.iter())),
        ("loses", if is_merged { String::new() } else { list(event.left.iter()) }),
        ("new values of", list(event.columns.iter())),
    ];
    let parts = parts.into_iter().filter(|(_, items)| !items.is_empty());
    let parts: Vec<_> = parts.map(|(label, items)| format!(" {label} {items}")).collect();
    let kind = json!(event.kind);
    // A control character in a key must not drive the terminal.
    format!("{} {}{}", kind.as_str().unwrap_or_default(), event.entity_id, parts.join(";"))
        .replace(char::is_control, " ")
}
