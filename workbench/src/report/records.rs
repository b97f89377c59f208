//! Records in the report, with their conflicts marked.

use itertools::Itertools;
use maud::{Markup, html};

use super::{MOST_COLUMNS, omitted, shown};
use crate::inspect::{Cells, EntityOverview, LinkOverview, Record};
use crate::text::{count, score};

fn value<'a>(cells: &'a Cells, name: &str) -> Option<&'a str> {
    cells.iter().find(|(column, _)| column == name)?.1.as_deref()
}

fn folded(value: &str) -> String {
    value.split_whitespace().flat_map(str::chars).flat_map(char::to_lowercase).collect()
}

/// A value is marked if the records disagree on its column, by more than case and spaces, and it is not the golden one.
fn table(golden: Option<&Cells>, records: &[Record], order: &[&str]) -> Markup {
    // A column that holds the keys says no more than the header does.
    let own =
        |record: &Record, name: &str| value(&record.cells, name).filter(|text| *text != record.id.key).map(folded);
    let names = golden.into_iter().chain(records.iter().map(|record| &record.cells)).flatten().map(|(name, _)| name);
    let is_filled = |name: &&String| {
        let is_mapped = records.iter().any(|record| record.cells.iter().any(|(known, _)| known == *name));
        records.iter().any(|record| own(record, name).is_some())
            || !is_mapped && golden.is_some_and(|golden| value(golden, name).is_some())
    };
    let names = names
        .unique()
        .filter(is_filled)
        .sorted_by_key(|name| order.iter().position(|other| other == name))
        .collect_vec();
    html! {
        div.scroll tabindex="0" { table.records {
            thead { tr {
                td {}
                @if golden.is_some() { th.golden { "Golden record" } }
                @for record in records { th { (shown(&record.id.to_string())) } }
            } }
            tbody { @for name in names.iter().take(MOST_COLUMNS) { tr {
                @let chosen = golden.and_then(|golden| value(golden, name));
                @let is_disputed = !records.iter().filter_map(|record| own(record, name)).all_equal();
                th scope="row" { (shown(name)) }
                @if golden.is_some() { td.golden { bdi { (shown(chosen.unwrap_or_default())) } } }
                @for record in records { td { bdi {
                    @match value(&record.cells, name) {
                        Some(text) if is_disputed && Some(folded(text)) != chosen.map(folded) => mark { (shown(text)) },
                        text => (shown(text.unwrap_or_default())),
                    }
                } } }
            } } }
        } }
        (omitted(names.len(), MOST_COLUMNS, "columns"))
    }
}

pub(super) fn samples(entity: &EntityOverview, order: &[&str]) -> Markup {
    html! {
        @if !entity.samples.is_empty() {
            p { "The largest entity, and some others. Where the records disagree, a value that is not the golden one is " mark { "marked" } "." }
        }
        @for story in &entity.samples {
            h4 { "Entity " (story.entity_id) " " small { (count(story.size.unwrap_or_default(), "record", "records")) } }
            (table(story.golden.as_ref(), &story.members, order))
            (omitted(story.size.unwrap_or_default(), story.members.len(), "records"))
        }
    }
}

pub(super) fn doubts(link: &LinkOverview, order: &[&str]) -> Markup {
    html! {
        @if link.open > 0 { p {
            @if link.doubts.len() < link.open { "These are the closest calls of " (count(link.open, "doubtful pair", "doubtful pairs")) ". " }
            code { "hil serve" } " on the output folder lets you decide them, and " code { "hil explain" } " gives the reasons."
        } }
        div.two-up { @for doubt in &link.doubts { div {
            h4 {
                @if let Some(own) = doubt.score { "Score " (score(own)) " " } @else { "Pair " }
                @if let Some(rule) = &doubt.rule { small { "the rule " code { (shown(rule)) } " holds, but a check or a tie keeps them apart" } }
            }
            (table(None, &doubt.records, order))
        } } }
    }
}
