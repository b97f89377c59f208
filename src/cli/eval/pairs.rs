//! A truth that is labelled pairs.

use std::io::Write;

use foldhash::HashMap;
use hil_matcher::evaluation::Accuracy;
use hil_model::UnionFind;
use hil_transform::read_truth;
use serde_json::json;

use super::file::{File, Place};
use crate::cli::report::{count, say};
use crate::cli::{Common, Fault};

/// Two records as the clusters name them, and whether they are the same.
pub type Labelled = ([String; 2], bool);

/// `None` if the file is not one of pairs. Without a column `same`, all are matches; with one, a blank is no label.
pub fn read(truth: &File, is_qualified: bool) -> Result<Option<Vec<Labelled>>, Fault> {
    if !truth.has("left_key") || !truth.has("right_key") {
        return Ok(None);
    }
    let names = |side: &str| {
        let keys = truth.column(&[&format!("{side}_key")])?;
        if !is_qualified {
            return Ok(keys);
        }
        let sources = truth.column(&[&format!("{side}_source")])?;
        Ok::<_, Fault>(sources.iter().zip(keys).map(|(source, key)| format!("{source}:{key}")).collect())
    };
    let (lefts, rights) = (names("left")?, names("right")?);
    let answers =
        if truth.has("same") { truth.cells_of(&["same"])? } else { vec![Some("yes".to_owned()); lefts.len()] };
    let mut labelled = HashMap::default();
    let mut pairs = Vec::new();
    for (((a, b), answer), row) in lefts.into_iter().zip(rights).zip(answers).zip(1..) {
        let Some(answer) = answer else { continue };
        let same = read_truth(&answer);
        let same =
            same.ok_or_else(|| truth.fault(format_args!("row {row} has '{answer}' under `same`, and not yes or no")))?;
        let pair = if a <= b { [a, b] } else { [b, a] };
        match labelled.insert(pair.clone(), same) {
            None => pairs.push((pair, same)),
            Some(earlier) if earlier == same => {}
            Some(_) => {
                return Err(
                    truth.fault(format_args!("row {row} contradicts an earlier one on {} and {}", pair[0], pair[1]))
                );
            }
        }
    }
    if pairs.is_empty() { Err(truth.fault("no pair has an answer under `same`")) } else { Ok(Some(pairs)) }
}

/// The records of a list of matches, each with the entity that those give it.
pub fn as_entities(matches: &[Labelled]) -> (Vec<String>, Vec<String>) {
    let (mut numbers, mut names) = (HashMap::default(), Vec::new());
    let mut groups = UnionFind::new(2 * matches.len());
    for (pair, _) in matches {
        let [a, b] = pair.each_ref().map(|name| {
            *numbers.entry(name).or_insert_with(|| {
                names.push(name.clone());
                names.len() as u32 - 1
            })
        });
        groups.join(a, b);
    }
    let entities = (0..names.len() as u32).map(|record| groups.root(record).to_string()).collect();
    (names, entities)
}

pub fn score(pairs: &[Labelled], found: &HashMap<String, Place>, common: &Common) -> Result<(), Fault> {
    let entities = |pair: &[String; 2]| pair.each_ref().map(|name| found.get(name).map(|member| member.entity));
    let missing = pairs.iter().filter(|(pair, _)| entities(pair).contains(&None)).count();
    if missing == pairs.len() {
        return Err(Fault::Other("no labelled pair has both its records in the clusters".to_owned()));
    } else if missing > 0 {
        say(format_args!(
            "warning: {} a record that is not in the clusters, and so not merged",
            count(missing, "pair has", "pairs have")
        ));
    }
    let tally = |is_merged: bool, is_same: bool| {
        let is_it = |(pair, same): &&Labelled| {
            *same == is_same && matches!(entities(pair), [Some(a), Some(b)] if a == b) == is_merged
        };
        pairs.iter().filter(is_it).count()
    };
    let (right, false_merges, misses) = (tally(true, true), tally(true, false), tally(false, true));
    let share = |wrong: usize| (right + wrong > 0).then(|| right as f64 / (right + wrong) as f64);
    let (precision, recall) = (share(false_merges), share(misses));
    let f1 = (right + false_merges + misses > 0)
        .then(|| Accuracy { precision: precision.unwrap_or(0.0), recall: recall.unwrap_or(0.0) }.f1());
    let mut out = std::io::stdout().lock();
    if common.json {
        let pairwise = json!({"precision": precision, "recall": recall, "f1": f1});
        return Ok(writeln!(
            out,
            "{}",
            json!({"pairs": pairs.len(), "pairwise": pairwise, "false_merges": false_merges, "misses": misses})
        )?);
    }
    let [precision, recall, f1] =
        [precision, recall, f1].map(|measure| measure.map_or("-".to_owned(), |score| format!("{score:.4}")));
    writeln!(out, "{:8}  precision  recall      F1\npairwise  {precision:>9}  {recall:>6}  {f1:>6}", "")?;
    if !common.quiet {
        say(format_args!(
            "{}, with {} and {}; unless they are a random sample, `hil audit` is the better guide to the whole result",
            count(pairs.len(), "labelled pair", "labelled pairs"),
            count(false_merges, "false merge", "false merges"),
            count(misses, "miss", "misses"),
        ));
    }
    Ok(())
}
