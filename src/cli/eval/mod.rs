//! `hil eval`.

mod file;
mod pairs;

use std::io::Write;
use std::path::{Path, PathBuf};

use file::File;
use hil_matcher::evaluation::{Accuracy, evaluate};
use hil_runner::{PreparedScript, ResultFolder};
use hil_transform::RecordId;
use hil_workbench::mistakes::{Labelled, Mistakes};
use serde_json::json;

use crate::cli::report::{count, say};
use crate::cli::rules::{self, Bindings};
use crate::cli::{Common, Fault, values};

#[derive(clap::Args)]
pub struct Arguments {
    /// A table with `entity_id`, and `_key` or else `id`
    clusters: PathBuf,
    /// A table with `id` and `entity`, where an id may be `source:key`; or one with `left_key`, `right_key` and `same`
    truth: PathBuf,
    /// The rules that made CLUSTERS, to say which stage each mistake is due to [default: rules.hil beside it]
    #[arg(long, value_name = "SCRIPT")]
    rules: Option<PathBuf>,
    /// List so many of the worst false merges and misses on standard output [default: 5, in the summary]
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    examples: Option<usize>,
    #[command(flatten)]
    bindings: Bindings,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<(), Fault> {
    let script = hil::Script::parse("")?;
    let job = common.job(&script).input_path("clusters", &arguments.clusters).input_path("truth", &arguments.truth);
    let outcome = job.collect("clusters").collect("truth").run()?;
    outcome.warnings().iter().for_each(say);
    let clusters = File::new(&outcome, "clusters", &arguments.clusters)?;
    let truth = File::new(&outcome, "truth", &arguments.truth)?;

    let labelled = pairs::read(&truth, clusters.has("_source") && clusters.has("_key") && truth.has("left_source"))?;
    let (ids, entities) = match &labelled {
        Some(pairs) => pairs::as_entities(pairs),
        // The clusters of another run can serve as the truth.
        None => (
            clusters.qualified_keys().and(truth.qualified_keys()).map_or_else(|| truth.column(&["id", "_key"]), Ok)?,
            truth.column(&["entity", "entity_id"])?,
        ),
    };
    let true_entities = truth.entities(ids, entities)?;
    let qualified = clusters.qualified_keys().filter(|keys| keys.iter().any(|key| true_entities.contains_key(key)));
    let keys = qualified.map_or_else(|| clusters.column(&["_key", "id"]), Ok)?;
    let found = clusters.entities(keys, clusters.column(&["entity_id"])?)?;
    // Matches alone can show no false merge, so they are taken for whole entities.
    match labelled {
        Some(pairs) if pairs.iter().any(|(_, same)| !same) => return pairs::score(&pairs, &found, common),
        Some(_) => say(
            "warning: no pair has a no under `same`, so all are taken for matches, and for all that their records have",
        ),
        None => {}
    }
    let missing = true_entities.keys().filter(|id| !found.contains_key(*id)).count();
    if missing == true_entities.len() {
        return Err(Fault::Other(format!(
            "no id in {} is a key in {}",
            arguments.truth.display(),
            arguments.clusters.display()
        )));
    }
    if missing > 0 {
        say(format_args!(
            "warning: {} of the truth not in the clusters; each counts as an entity of its own",
            count(missing, "record", "records")
        ));
    }
    // In the order of the files, so that the examples do not depend on a hash.
    let mut labelled: Vec<_> = true_entities.iter().map(|(id, member)| (member.row, id, member.entity)).collect();
    labelled.sort_unstable();
    let records = labelled.into_iter().zip(found.len()..).map(|((_, name, truth), alone)| Labelled {
        name,
        found: found.get(name).map_or(alone, |member| member.entity),
        truth,
    });
    let records: Vec<_> = records.collect();
    let unlabelled: Vec<_> =
        found.iter().filter(|(id, _)| !true_entities.contains_key(*id)).map(|(_, member)| member.entity).collect();
    let scores = evaluate(&records.iter().map(|record| (record.found, record.truth)).collect::<Vec<_>>(), &unlabelled);
    if !unlabelled.is_empty() {
        let effect = match scores.labelled_precision {
            among if among > scores.pairwise.precision => {
                format!("a merge with one counts as wrong, but is not listed; without those, precision is {among:.4}")
            }
            _ => "none is merged with a record that is".to_owned(),
        };
        say(format_args!(
            "warning: {} of the clusters not in the truth; {effect}",
            count(unlabelled.len(), "record", "records")
        ));
    }
    let examples = Some(arguments.examples.unwrap_or(if common.quiet { 0 } else { 5 })).filter(|&most| most > 0);
    let row = |place: usize| found.get(records[place].name).map(|member| member.row);
    let mistakes = examples.map(|most| {
        let mut mistakes = Mistakes::new(&records);
        blame(&mut mistakes, arguments, common, |place| row(place).and_then(|row| clusters.record(row)))?;
        mistakes.keep_worst(most, &records, |place| {
            row(place).map_or("not in the clusters".to_owned(), |row| clusters.gist(row))
        });
        Ok::<_, Fault>(mistakes)
    });
    let mistakes = mistakes.transpose()?;
    let mut out = std::io::stdout().lock();
    if common.json {
        let of = |accuracy: Accuracy| json!({"precision": accuracy.precision, "recall": accuracy.recall, "f1": accuracy.f1()});
        let mut summary = json!({
            "records": records.len(), "entities": scores.found_entities, "true_entities": scores.true_entities,
            "pairwise": of(scores.pairwise), "b_cubed": of(scores.b_cubed), "mistakes": mistakes,
        });
        if !unlabelled.is_empty() {
            summary["labelled_precision"] = json!(scores.labelled_precision);
        }
        return Ok(writeln!(out, "{summary}")?);
    }
    writeln!(out, "{:8}  precision  recall      F1", "")?;
    for (name, accuracy) in [("pairwise", scores.pairwise), ("B-cubed", scores.b_cubed)] {
        writeln!(out, "{name:8}  {:9.4}  {:6.4}  {:6.4}", accuracy.precision, accuracy.recall, accuracy.f1())?;
    }
    match mistakes {
        Some(mistakes) if arguments.examples.is_some() => write!(out, "{mistakes}")?,
        Some(mistakes) => say(mistakes),
        None => {}
    }
    if !common.quiet {
        let (records, entities) =
            (count(records.len(), "record", "records"), count(scores.found_entities, "entity", "entities"));
        say(format_args!(
            "{records} in {entities}; the truth has {}",
            count(scores.true_entities, "entity", "entities")
        ));
    }
    Ok(())
}

/// Rules that were not asked for are used only if they can do no harm and are older than the clusters. Their faults
/// are no reason to fail.
fn blame(
    mistakes: &mut Mistakes,
    arguments: &Arguments,
    common: &Common,
    record: impl Fn(usize) -> Option<RecordId>,
) -> Result<(), Fault> {
    let beside = Some(arguments.clusters.with_file_name(ResultFolder::RULES)).filter(|path| path.is_file());
    let pairs = mistakes.pairs(|place| record(place).unwrap_or(RecordId::new("", "")));
    let Some(path) = arguments.rules.clone().or(beside).filter(|_| !pairs.is_empty()) else { return Ok(()) };
    let (job, is_asked) = (arguments.bindings.job(common), arguments.rules.is_some());
    let changed = |file: &Path| file.metadata().and_then(|metadata| metadata.modified()).ok();
    let fates = rules::parse(&path).and_then(|parsed| {
        if pairs.iter().flatten().all(|record| record.key.is_empty()) {
            return Err(Fault::Other(format!("{} needs `_source` and `_key` for that", arguments.clusters.display())));
        } else if !is_asked && (parsed.has_pig() || changed(&path) > changed(&arguments.clusters)) {
            return Err(Fault::Told);
        }
        let script = PreparedScript::new(&parsed, &job);
        rules::answered(hil_workbench::inspect::fates(&script, &job, &pairs), &script)
    });
    match fates {
        Ok((fates, _)) => mistakes.blame(fates),
        Err(fault) if is_asked => return Err(fault),
        Err(_) if common.json => {}
        Err(_) => say(format_args!(
            "warning: the causes of the mistakes are left out; `--rules {}` insists on them",
            path.display()
        )),
    }
    Ok(())
}
