//! `hil lookup`.

use std::path::PathBuf;
use std::time::Instant;

use arrow::array::AsArray;
use hil::{Source, Table};
use hil_workbench::text::number;

use crate::cli::dedup::{self, Options, Summary};
use crate::cli::report::count;
use crate::cli::{Common, Fault, values};

#[derive(clap::Args)]
pub struct Arguments {
    /// The rows to look up
    file: PathBuf,
    /// The list to look in; its columns may differ
    reference: PathBuf,
    /// Also write each row's best N candidates
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    top: Option<usize>,
    /// Pick the threshold at which this share of the matches is expected to be right, such as 0.95
    #[arg(long, value_name = "P", conflicts_with = "threshold", value_parser = values::decimal)]
    precision: Option<f64>,
    #[command(flatten)]
    options: Options,
}

pub fn run(Arguments { file, reference, top, precision, options }: Arguments, common: &Common) -> Result<(), Fault> {
    let started = Instant::now();
    let lookup = top.into_iter().fold(hil::lookup(Source::file(file), Source::file(reference)), hil::Dedup::top);
    let outcome = dedup::run(precision.into_iter().fold(lookup, hil::Dedup::precision), &options, common)?;
    let [matched, ambiguous, none] = outcome.table("matches").map_or(Ok([0; 3]), statuses)?;
    let (rows, review) = (matched + ambiguous + none, outcome.table("review").map_or(0, Table::row_count));
    let candidates = top.map(|_| format!("{} has each row's best candidates", options.table("candidates")));
    let summary = Summary {
        counts: vec![
            ("rows", rows),
            ("matched", matched),
            ("ambiguous", ambiguous),
            ("none", none),
            ("review", review),
        ],
        headline: format!(
            "{}: {} matched, {} ambiguous, {} with no match",
            count(rows, "row", "rows"),
            number(matched as u64),
            number(ambiguous as u64),
            number(none as u64)
        ),
        tables: [format!("{} has your rows, each with its match", options.table("matches"))]
            .into_iter()
            .chain(candidates)
            .collect(),
    };
    summary.tell(&outcome, &options, common, started);
    Ok(())
}

/// How many rows are matched, ambiguous, and neither.
fn statuses(matches: &Table) -> Result<[usize; 3], Fault> {
    let (output, mut counts) = (&matches.output, [0; 3]);
    let Ok(column) = output.schema.index_of("match_status") else { return Ok(counts) };
    for batch in &output.batches {
        let statuses = batch[column].load().map_err(|cause| Fault::Other(cause.to_string()))?;
        for status in statuses.as_string_view().iter().flatten() {
            counts[["matched", "ambiguous"].iter().position(|&known| known == status).unwrap_or(2)] += 1;
        }
    }
    Ok(counts)
}
