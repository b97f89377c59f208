//! The report on a run: one page with no script and no outside resource. `maud` escapes all that goes into it.

mod charts;
mod links;
mod records;

use hil_lang::Diagnostic;
use hil_runner::{Report, Session};
use hil_transform::failure::Result;
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::inspect::{ColumnProfile, EntityOverview, LinkOverview, Overview, SourceProfile, overview};
use crate::text::{WIDE, clipped, count, distinctive_first, number};

/// These keep the page small, whatever the data.
const MOST_SOURCES: usize = 20;
const MOST_COLUMNS: usize = 60;
const MOST_CHARACTERS: usize = 120;

pub(crate) const UNCHECKED: &str = "This result is unchecked: nobody has measured how many of its merges are right, or how many it missed. `hil audit` does that, on a sample of pairs.";

const ACCURACY: &str = r#"<p id="accuracy">"#;

/// A report with other words on its accuracy. `None` if it has none, or is not one of ours.
pub(crate) fn with_accuracy(report: &str, words: &str) -> Option<String> {
    let (before, rest) = report.split_once(ACCURACY).filter(|(before, _)| before.contains("<title>hil report"))?;
    Some(format!("{before}{ACCURACY}{}</p>{}", prose(words).0, rest.split_once("</p>")?.1))
}

/// Of the columns of wide sources, the telling ones first. Empty if they are narrow.
fn column_order(overview: &Overview) -> Vec<&str> {
    let mut columns = overview.sources.iter().flat_map(|source| &source.columns).collect_vec();
    distinctive_first(&mut columns, |column| (column.filled, column.distinct));
    if columns.len() > WIDE { columns.into_iter().map(|column| column.name.as_str()).collect() } else { Vec::new() }
}

pub fn report(
    session: &Session,
    report: &Report,
    outputs: Vec<(String, usize)>,
    warnings: &[Diagnostic],
) -> Result<String> {
    overview(session, report, outputs, warnings).map(|overview| page(&overview))
}

fn page(overview: &Overview) -> String {
    let order = column_order(overview);
    let any = |holds: fn(&LinkOverview) -> bool| overview.links.iter().any(holds);
    let of_links = |part: &dyn Fn(&LinkOverview) -> Markup| {
        html! { @for link in &overview.links { (titled(overview.links.len(), &link.blocking.link, part(link))) } }
    };
    let of_entities = |part: &dyn Fn(&EntityOverview) -> Markup| {
        html! { @for entity in &overview.entities { (titled(overview.entities.len(), &entity.name, part(entity))) } }
    };
    let has_samples = overview.entities.iter().any(|entity| !entity.samples.is_empty());
    let sections = [
        ("columns", "Columns", (!overview.sources.is_empty()).then(|| sources(overview))),
        ("blocking", "Blocking", any(|_| true).then(|| of_links(&links::blocking))),
        (
            "weights",
            if any(|link| link.prior.is_some()) { "Weights" } else { "Rules" },
            any(|_| true).then(|| of_links(&links::evidence)),
        ),
        ("scores", "Scores", any(|link| !link.scores.is_empty()).then(|| of_links(&links::scores))),
        ("sizes", "Entity sizes", (!overview.entities.is_empty()).then(|| of_entities(&sizes))),
        ("entities", "Sample entities", has_samples.then(|| of_entities(&|entity| records::samples(entity, &order)))),
        (
            "doubts",
            "Doubtful pairs",
            any(|link| link.open > 0).then(|| of_links(&|link| records::doubts(link, &order))),
        ),
    ];
    let sections = sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect_vec();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "hil report: " (headline(overview)) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { (answer(overview)) }
                nav { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
                main { @for (id, title, body) in &sections { section id=(id) { h2 { (title) } (body) } } }
            }
        }
    };
    page.into_string()
}

/// Only one of several needs its name.
fn titled(among: usize, name: &str, body: Markup) -> Markup {
    html! { @if among > 1 && !body.0.is_empty() { h3 { (name) } } (body) }
}

fn shown(text: &str) -> String {
    clipped(text, MOST_CHARACTERS)
}

fn percent(part: f64, whole: f64) -> String {
    match 100.0 * part / whole.max(1.0) {
        share if share > 0.0 && share < 0.1 => "under 0.1%".to_owned(),
        share if share > 99.0 && share < 100.0 => "over 99%".to_owned(),
        share if share > 0.0 && share < 10.0 => format!("{share:.1}%"),
        share => format!("{share:.0}%"),
    }
}

/// The records, the entities, and the entities of several records.
fn totals(entity: &EntityOverview) -> (usize, usize, usize) {
    let entities = entity.sizes.values().sum::<usize>();
    let records = entity.sizes.iter().map(|(size, count)| size * count).sum();
    (records, entities, entities - entity.sizes.get(&1).unwrap_or(&0))
}

fn link_count(overview: &Overview) -> usize {
    overview.links.iter().flat_map(|link| &link.rules).map(|(.., links)| links).sum()
}

fn looked_up(overview: &Overview) -> Option<[usize; 3]> {
    overview.links.iter().find_map(|link| link.looked_up)
}

fn headline(overview: &Overview) -> String {
    let read = count(overview.sources.iter().map(|source| source.rows).sum(), "record", "records");
    if let Some([rows, matched, _]) = looked_up(overview) {
        return format!("{} of {} matched", number(matched as u64), count(rows, "row is", "rows are"));
    }
    match overview.entities.first().map(totals) {
        Some((records, _, 0)) => format!("No duplicates were found in {}", count(records, "record", "records")),
        Some((records, entities, _)) => {
            format!("{} describe {}", count(records, "record", "records"), count(entities, "entity", "entities"))
        }
        None if !overview.links.is_empty() => format!("{} among {read}", count(link_count(overview), "link", "links")),
        None => format!("The run made {}", count(overview.outputs.len(), "table", "tables")),
    }
}

fn answer(overview: &Overview) -> Markup {
    let doubtful: usize = overview.links.iter().map(|link| link.open).sum();
    let sources = overview.sources.iter().take(MOST_SOURCES).map(|source| shown(&source.name)).join(", ");
    html! {
        p.eyebrow { "hil report · " (overview.rules) @if !sources.is_empty() { " · " (sources) } }
        h1 { (headline(overview)) }
        @if !overview.entities.is_empty() { p id="accuracy" { (prose(UNCHECKED)) } }
        p.lead {
            @if let Some([rows, matched, ambiguous]) = looked_up(overview) {
                (count(ambiguous, "row fits", "rows fit")) " several candidates, and "
                (count(rows - matched - ambiguous, "has", "have")) " no match. "
            } @else if let Some(entity) = overview.entities.first() && let (records, entities, several @ 1..) = totals(entity) {
                (count(records - entities, "record repeats", "records repeat")) " another, which is "
                (percent((records - entities) as f64, records as f64)) " of all. "
                (count(several, "entity has", "entities have")) " more than one record, and the largest has "
                (number(*entity.sizes.keys().next_back().unwrap_or(&0) as u64)) ". "
            }
            @if doubtful > 0 {
                a href="#doubts" { (count(doubtful, "doubtful pair", "doubtful pairs")) }
                @if doubtful == 1 { " is" } @else { " are" } " left for a person to decide."
            } @else if !overview.links.is_empty() {
                "No pair is left for review."
            }
        }
        @if overview.links.is_empty() {
            ul { @for (name, rows) in &overview.outputs { li { code { (shown(name)) } ": " (count(*rows, "row", "rows")) } } }
        }
        @for warning in overview.warnings.iter().take(MOST_COLUMNS) {
            p.warning { strong { "Warning: " } (prose(&warning.message)) @for hint in &warning.hints { span { (prose(hint)) } } }
        }
    }
}

/// A message, with what it has in backticks as code.
fn prose(text: &str) -> Markup {
    html! { @for (place, part) in clipped(text, 1000).split('`').enumerate() { @if place % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn sources(overview: &Overview) -> Markup {
    html! {
        @for source in overview.sources.iter().take(MOST_SOURCES) {
            h3 {
                (shown(&source.name)) " "
                small {
                    (count(source.rows, "record", "records"))
                    @if source.sampled < source.rows { ", counted in a sample of " (number(source.sampled as u64)) }
                }
            }
            div.scroll tabindex="0" { table {
                thead { tr {
                    th { "Column" }
                    @if !overview.notes.is_empty() { th { "Use" } }
                    th colspan="2" { "Filled" } th.number { "Distinct" } th { "Commonest values" }
                } }
                tbody { @for own in telling_columns(source).into_iter().take(MOST_COLUMNS) { (column(overview, source, own)) } }
            } }
            (omitted(source.columns.len(), MOST_COLUMNS, "columns"))
        }
        (omitted(overview.sources.len(), MOST_SOURCES, "sources"))
    }
}

fn telling_columns(source: &SourceProfile) -> Vec<&ColumnProfile> {
    let mut columns = source.columns.iter().collect_vec();
    distinctive_first(&mut columns, |column| (column.filled, column.distinct));
    columns
}

fn omitted(all: usize, most: usize, what: &str) -> Markup {
    html! { @if all > most { p.note { "These are the first " (most) " of " (number(all as u64)) " " (what) "." } } }
}

fn column(overview: &Overview, source: &SourceProfile, column: &ColumnProfile) -> Markup {
    let note = overview.notes.iter().find(|note| note.source == source.name && note.column == column.name);
    let repeated = column.commonest.iter().filter(|(_, count)| *count > 1).collect_vec();
    html! { tr {
        th scope="row" { (shown(&column.name)) }
        @if !overview.notes.is_empty() { td.quiet { @if let Some(note) = note { (note.text) } } }
        td.number { (percent(column.filled as f64, source.sampled as f64)) }
        td.gauge { (charts::gauge(column.filled as f64 / source.sampled.max(1) as f64)) }
        td.number { (number(column.distinct as u64)) }
        td.wide {
            @for (value, count) in &repeated { (tally(value, *count)) }
            @if repeated.is_empty() && column.filled > 0 { span.quiet { "none repeats" } }
        }
    } }
}

fn tally(value: &str, count: usize) -> Markup {
    html! { span.tally { bdi { (clipped(value, 40)) } " " small { "×" (number(count as u64)) } } " " }
}

fn sizes(entity: &EntityOverview) -> Markup {
    const BAND_STARTS: [usize; 11] = [1, 2, 3, 4, 5, 6, 11, 21, 101, 1001, usize::MAX];
    let largest = entity.sizes.keys().next_back().copied().unwrap_or(0);
    let bands = BAND_STARTS.into_iter().tuple_windows().filter(|&(start, _)| start <= largest).map(|(start, end)| {
        let last = (end - 1).min(largest);
        let label = if last == start {
            number(start as u64)
        } else {
            format!("{}–{}", number(start as u64), number(last as u64))
        };
        (label, entity.sizes.range(start..end).map(|(_, count)| count).sum::<usize>())
    });
    let bands = bands.collect_vec();
    let most = bands.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1);
    html! {
        p { "An entity that is far larger than the rest is often several, held together by a value that they share." }
        table.narrow {
            thead { tr { th { "Records" } th.number { "Entities" } td {} } }
            tbody { @for (label, count) in &bands { tr {
                th scope="row" { (label) } td.number { (number(*count as u64)) } td.bar { (charts::bar(*count as f64 / most as f64)) }
            } } }
        }
    }
}
