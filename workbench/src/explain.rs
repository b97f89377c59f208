//! Explanations in words, for a terminal.

use hil_lang::names::loose;
use hil_lang::quote;
use itertools::Itertools;

use crate::inspect::{
    Blocking, EntityRelation, EntityTrace, Explanation, KeyOutcome, Obstacle, Outcome, PairOutcome, PairTrace, Record,
    Term, Tie,
};
use crate::text::{WIDE, aligned, clipped, contrasted, count, number, score};

const CELL_WIDTH: usize = 40;
const WATERFALL_WIDTH: usize = 30;

/// A longer list of records is cut short.
const MOST_LISTED: usize = 20;

fn cell(value: Option<&String>) -> String {
    value.map_or("-".to_owned(), |value| clipped(value, CELL_WIDTH))
}

fn quoted(value: &str) -> String {
    quote::text(&clipped(value, CELL_WIDTH))
}

/// The answer first, and then the evidence.
pub fn pair(explanation: &Explanation) -> String {
    let [a, b] = [0, 1].map(|end| &explanation.records[end].id);
    let mut parts = explanation.entities.iter().map(|entity| bond(explanation, entity)).collect_vec();
    if explanation.entities.is_empty() {
        let is_linked = explanation.links.iter().any(|trace| trace.fate == PairOutcome::Linked);
        parts.push(format!("{a} and {b} are {}linked.\n", if is_linked { "" } else { "not " }));
    }
    let compared = explanation.links.iter().flat_map(|link| &link.weights).map(|weight| loose(&weight.comparison));
    parts.push(side_by_side(&explanation.records, &compared.collect_vec()));
    parts.extend(explanation.links.iter().map(pair_trace));
    if explanation.links.is_empty() {
        parts.push(format!("No link compares a record of `{}` with one of `{}`.\n", a.source, b.source));
    }
    parts.join("\n").replace(|character: char| character.is_control() && character != '\n', " ")
}

/// In a wide table, the `compared` columns come first.
fn side_by_side(records: &[Record], compared: &[String]) -> String {
    let cells = records.iter().flat_map(|record| &record.cells);
    let names = cells.clone().filter(|(name, _)| cells.clone().any(|(other, value)| other == name && value.is_some()));
    let row = |name: &String| {
        let values = records
            .iter()
            .map(|record| record.cells.iter().find(|(other, _)| other == name).and_then(|cell| cell.1.as_ref()));
        let mark = if values.clone().flatten().all_equal() { "" } else { "≠" };
        let mut shown = contrasted(&values.clone().flatten().map(String::as_str).collect_vec(), CELL_WIDTH).into_iter();
        let cells = values.map(|value| value.and_then(|_| shown.next()).unwrap_or_else(|| cell(None)));
        [clipped(name, CELL_WIDTH), mark.to_owned()].into_iter().chain(cells).collect()
    };
    let header = [String::new(), String::new()].into_iter().chain(records.iter().map(|record| record.id.to_string()));
    let mut names = names.map(|(name, _)| name).unique().collect_vec();
    if names.len() > WIDE {
        names.sort_by_key(|name| !compared.contains(&loose(name)));
    }
    aligned(2, [header.collect()].into_iter().chain(names.into_iter().map(row)))
}

fn tie(Tie { records: [a, b], link, rule, score: own }: &Tie) -> Vec<String> {
    let cause = match link.as_ref().zip(rule.as_ref()) {
        Some((link, rule)) => {
            format!(
                "`{link}` by rule `{rule}`{}",
                own.iter().map(|&chance| format!(", score {}", score(chance))).join("")
            )
        }
        None => "a decision".to_owned(),
    };
    vec![format!("{a} – {b}"), cause]
}

fn bond(
    explanation: &Explanation,
    EntityRelation { entity, entity_ids: [x, y], ties, obstacle }: &EntityRelation,
) -> String {
    let ([a, b], links) = ([0, 1].map(|end| &explanation.records[end].id), aligned(2, ties.iter().map(tie)));
    if x == y {
        let how = if ties.len() > 1 { "through other records" } else { "directly" };
        return format!("{a} and {b} are one entity: {x} of `{entity}`. They are joined {how}:\n{links}");
    }
    let reason = match obstacle {
        None => {
            let furthest = explanation.links.iter().max_by_key(|trace| trace.fate);
            let own = furthest
                .filter(|trace| trace.fate != PairOutcome::Linked)
                .map(|trace| format!("{}, and no", capital(fate(trace))));
            format!("{} link of `{entity}` joins their entities.\n", own.unwrap_or("No".to_owned()))
        }
        Some(Obstacle::Decision { records: [a, b] }) => format!("A decision says that {a} and {b} are different.\n"),
        Some(Obstacle::OnePerSource { records: [a, b] }) => {
            format!("`one per source` keeps them apart, since {a} and {b} would be in one entity.\n")
        }
        Some(Obstacle::Check { link, records: [a, b], check }) => {
            format!(
                "A check of `{link}` keeps them apart, since {a} and {b} fail it:\n{}",
                outcomes(2, std::slice::from_ref(check))
            )
        }
        Some(Obstacle::CheckWithinSide) => {
            "A check keeps them apart: it fails for two of their records that are on one side of the link.\n".to_owned()
        }
        Some(Obstacle::Consensus { share, least }) => format!(
            "Of the pairs across the two entities, a share of {} meets a rule, and `cluster by consensus` needs {least}.\n",
            score(*share)
        ),
        Some(Obstacle::Abstention) => {
            "One of the two fits a third entity about as well, which conflicts with the other. So it joins neither.\n"
                .to_owned()
        }
        Some(Obstacle::Average { mean, least }) if mean < least => {
            format!(
                "The mean score across the two entities is {}, and `cluster by average` needs {least}.\n",
                score(*mean)
            )
        }
        Some(Obstacle::Average { least, .. }) => format!(
            "When their link was tried, the two groups were not yet whole, and the mean score across them was under the {least} of `cluster by average`.\n"
        ),
    };
    let refused = if ties.is_empty() { String::new() } else { format!("So this link is refused:\n{links}") };
    format!("{a} and {b} are different entities: {x} and {y} of `{entity}`.\n{reason}{refused}")
}

fn capital(text: &str) -> String {
    text[..1].to_uppercase() + &text[1..]
}

fn fate(trace: &PairTrace) -> &'static str {
    match trace.fate {
        PairOutcome::LostToCardinality if trace.best.is_some() => {
            "a rival or a decision keeps `best` from linking them"
        }
        PairOutcome::NoSharedBlock => "they share no block",
        PairOutcome::NoRuleHolds => "no rule holds for them",
        PairOutcome::FailsCheck => "they fail a check",
        PairOutcome::LostToCardinality => "`cardinality` drops their link for a better or an equal one",
        PairOutcome::Linked => "they are linked",
    }
}

fn pair_trace(trace: &PairTrace) -> String {
    let sides = trace.sides.iter().map(|(alias, record)| format!("{alias} = {record}")).join(" and ");
    let mut text = format!("Link `{}`, with {sides}: {}.\n", trace.link, fate(trace));
    if !trace.keys.is_empty() {
        text += &format!("\n  Keys\n{}", aligned(4, trace.keys.iter().map(key)));
    }
    if trace.fate == PairOutcome::NoSharedBlock {
        text += "\n  So the run did not compare them. If it had:\n";
    }
    text += &match (trace.prior, trace.score) {
        (Some(prior), Some(own)) => format!("\n  Weights, in bits\n{}", waterfall(trace, prior, own)),
        (_, Some(own)) => format!("\n  The score is {}.\n", score(own)),
        _ => String::new(),
    };
    for (title, all) in [("Rules", &trace.rules), ("Checks", &trace.checks)] {
        text.extend((!all.is_empty()).then(|| format!("\n  {title}\n{}", outcomes(4, all))));
    }
    if let Some(listed @ [first, ..]) = trace.best.as_deref() {
        let rows = listed.iter().map(|own| vec![own.rank.to_string(), own.record.to_string(), score(own.score)]);
        text += &format!(
            "\n  The best candidates of {}, with their scores against each other. Its status is `{}`.\n{}",
            trace.sides[0].1,
            first.status,
            aligned(4, rows)
        );
    }
    text
}

fn key(KeyOutcome { key, values, brings_together }: &KeyOutcome) -> Vec<String> {
    let list = |values: &[String]| match values {
        [] => "none".to_owned(),
        _ => values
            .iter()
            .take(3)
            .map(|value| quoted(value))
            .chain((values.len() > 3).then(|| "…".to_owned()))
            .join(", "),
    };
    let (outcome, detail) = match values {
        None => (
            if *brings_together { "shared" } else { "no" },
            if *brings_together { "neighbours" } else { "not neighbours" }.to_owned(),
        ),
        Some([left, right]) => match left.iter().filter(|value| right.contains(value)).cloned().collect_vec() {
            shared if shared.is_empty() && *brings_together => ("shared", "the other way round".to_owned()),
            shared if shared.is_empty() => ("no", format!("{} and {}", list(left), list(right))),
            shared if *brings_together => ("shared", list(&shared)),
            shared => ("skipped", format!("the block of {} is over the `max`", list(&shared))),
        },
    };
    vec![outcome.to_owned(), clipped(key, 60), detail]
}

fn outcomes(indent: usize, outcomes: &[Outcome]) -> String {
    let outcome = |Outcome { name, condition, truth, is_turned, terms }: &Outcome| {
        let verdict = match (name, truth) {
            (Some(_), Some(true)) => "holds",
            (None, Some(true) | None) => "passes",
            (_, Some(false)) => "fails",
            (Some(_), None) => "null",
        };
        let name = name.iter().map(|name| format!("{name}: ")).join("");
        let turned = if *is_turned { ", with the records the other way round" } else { "" };
        let term = |term: &Term| {
            let value = match &term.value {
                Some(value)
                    if !term.is_text
                        && let Ok(own) = value.parse()
                        && value.len() > 12
                        && value.contains('.') =>
                {
                    Some(score(own))
                }
                value => value.as_ref().map(|value| clipped(value, 2 * CELL_WIDTH)),
            };
            vec![Term { value, ..term.clone() }.to_string()]
        };
        let terms = terms.iter().filter(|term| term.text != *condition).map(term);
        format!("{:indent$}{verdict:6}  {name}{condition}{turned}\n{}", "", aligned(indent + 10, terms))
    };
    outcomes.iter().map(outcome).collect()
}

/// Each bar starts where the one before it ended.
fn waterfall(trace: &PairTrace, prior: f64, chance: f64) -> String {
    let steps = [prior].into_iter().chain(trace.weights.iter().map(|weight| weight.bits));
    let totals =
        [0.0].into_iter().chain(steps.scan(0.0, |total, bits| Some(*total + bits).inspect(|next| *total = *next)));
    let totals = totals.collect_vec();
    let (low, high) = totals.iter().fold((0.0_f64, 0.0_f64), |(low, high), &total| (low.min(total), high.max(total)));
    let place = |bits: f64| ((bits - low) / (high - low).max(1.0) * WATERFALL_WIDTH as f64).round() as usize;
    let bar = |from: f64, to: f64| {
        let (start, end) = (place(from.min(to)), place(from.max(to)));
        let filled = start..end.max(start + usize::from((to - from).abs() >= 0.05));
        let mark = |at: usize| match at {
            _ if filled.contains(&at) => {
                if to > from {
                    '+'
                } else {
                    '-'
                }
            }
            _ if at == place(0.0) => '|',
            _ => ' ',
        };
        (0..=WATERFALL_WIDTH).map(mark).collect::<String>()
    };
    let labels = trace.weights.iter().map(|weight| {
        let mut shown =
            contrasted(&weight.values.iter().flatten().map(String::as_str).collect_vec(), CELL_WIDTH).into_iter();
        let values = weight.values.iter().map(|value| value.as_ref().and_then(|_| shown.next()));
        let values =
            values.map(|value| value.map_or("none".to_owned(), |value| quote::text(&value))).dedup().join(" and ");
        let level = clipped(weight.level.as_deref().unwrap_or("missing"), 60);
        (weight.comparison.as_str(), if weight.values == [None, None] { level } else { format!("{level}: {values}") })
    });
    let labels =
        [("prior", String::new())].into_iter().chain(labels).chain([("total", format!("score {}", score(chance)))]);
    let spans = totals.iter().copied().tuple_windows().chain([(0.0, totals[totals.len() - 1])]);
    let row = |((name, detail), (from, to)): ((&str, String), (f64, f64))| {
        vec![clipped(name, CELL_WIDTH), format!("{:+6.1}", to - from), bar(from, to), detail]
    };
    aligned(4, labels.zip(spans).map(row))
}

/// Where each golden value came from, and what it beat.
pub fn story(story: &EntityTrace) -> String {
    let listed = |names: Vec<String>| {
        let rest = (names.len() > MOST_LISTED).then(|| format!("and {} more", names.len() - MOST_LISTED));
        names.into_iter().take(MOST_LISTED).chain(rest).join(", ")
    };
    let members = listed(story.members.iter().map(|member| member.id.to_string()).collect());
    let size = story.size.map_or("values from".to_owned(), |size| count(size, "record", "records") + ":");
    let title = aligned(0, [vec![format!("Entity {} of `{}` has {size} {members}.", story.entity_id, story.entity)]]);
    let Some(golden) = &story.golden else {
        return format!(
            "{title}The rules give it no golden record.\n\n{}",
            side_by_side(&story.members[..story.members.len().min(4)], &[])
        );
    };
    let mut rows = Vec::new();
    for (column, value) in golden {
        let origins = story.lineage.iter().filter(|origin| origin.column == *column).collect_vec();
        let from = listed(origins.iter().map(|origin| origin.record.to_string()).unique().collect());
        let cause = origins.first().map(|origin| format!("by {}, from {from}", origin.function));
        rows.push(vec![clipped(column, CELL_WIDTH), cell(value.as_ref()), cause.unwrap_or_default()]);
        let others = story.members.iter().filter(|member| origins.iter().all(|origin| origin.record != member.id));
        let others = others.filter_map(|member| {
            let (_, own) = member.cells.iter().find(|(name, cell)| name == column && cell != value)?;
            Some((own.as_ref()?, member.id.to_string()))
        });
        for (other, records) in others.into_group_map().into_iter().sorted().take(MOST_LISTED) {
            rows.push(vec![
                String::new(),
                format!(
                    "not {}",
                    contrasted(&[other, value.as_ref().unwrap_or(other)].map(String::as_str), CELL_WIDTH)[0]
                ),
                format!("of {}", listed(records)),
            ]);
        }
    }
    format!("{title}\n{}", aligned(2, rows))
}

/// The pairs of each key, and its largest blocks.
pub fn blocking(blocking: &Blocking) -> String {
    let (pairs, all) = (number(blocking.pairs.min(blocking.possible_pairs)), number(blocking.possible_pairs));
    let title = format!(
        "Link `{}`: {}, at most {pairs} of {all} pairs to score",
        blocking.link,
        count(blocking.records, "record", "records")
    );
    if blocking.keys.is_empty() {
        return format!("{title}; with no `block by`, its blocks are derived from its rules\n");
    }
    let width = blocking.keys.iter().map(|key| number(key.pairs).len()).fold("blocks".len(), usize::max);
    let rows = blocking.keys.iter().map(|key| {
        let largest = key
            .largest
            .iter()
            .take(3)
            .map(|block| format!("{} ({})", quoted(&block.value), number(block.records as u64)));
        let skipped = (key.skipped > 0).then(|| format!("{} skipped", number(key.skipped as u64)));
        let blocks = key.blocks.map_or("-".to_owned(), number);
        vec![
            clipped(&key.key, 60),
            format!("{:>width$}", number(key.pairs)),
            format!("{blocks:>width$}"),
            largest.chain(skipped).join(", "),
        ]
    });
    let header = vec![
        "key".to_owned(),
        format!("{:>width$}", "pairs"),
        format!("{:>width$}", "blocks"),
        "largest blocks (records)".to_owned(),
    ];
    format!("{title}\n{}", aligned(2, [header].into_iter().chain(rows)))
}
