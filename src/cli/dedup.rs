//! `hil dedup` and `hil link`.

use std::path::PathBuf;
use std::time::Instant;

use hil::{Dedup, Outcome, StepKind};
use hil_runner::ResultFolder;
use serde_json::{Value, json};

use crate::cli::fuse::resolution;
use crate::cli::progress::Progress;
use crate::cli::reading::Reading;
use crate::cli::report::{self, count, say};
use crate::cli::{Common, Fault, values};

/// The stages of learning and the steps of the rules, for the progress bar.
const STEPS: u64 = 15;

/// A longer list of columns is cut short.
const COLUMNS_SHOWN: usize = 30;

#[derive(clap::Args)]
pub struct Within {
    /// The files; each is a source, named after its stem
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Across {
    /// The first file
    a: PathBuf,
    /// The second file; its columns may differ
    b: PathBuf,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub(super) struct Options {
    /// The folder for the rule file and the tables
    #[arg(short, long, value_name = "DIR", default_value = "hil-out")]
    pub output: PathBuf,
    /// The column that identifies a record [default: a unique one named like an id, else the row number]
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// What the records are about: people, organisations, places, products, publications or records [default: by their columns]
    #[arg(long = "type", value_name = "TYPE")]
    entity_type: Option<String>,
    /// Do not compare this column; may be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// What a column holds, such as phone or family-name; may be repeated
    #[arg(long, value_name = "COLUMN=KIND", value_parser = column_and_kind)]
    kind: Vec<(String, String)>,
    /// The chance of a match from which two records are linked [default: 0.5, until answers move it]
    #[arg(long, value_name = "P", value_parser = values::decimal)]
    threshold: Option<f64>,
    /// How to settle a golden column, such as `city=vote,longest`; `*` sets all the others; may be repeated
    #[arg(long, value_name = "COLUMN=FUNCTION", value_parser = resolution)]
    resolve: Vec<(String, String)>,
    /// Take golden values from this source wherever it has a valid one; may be repeated, best first
    #[arg(long, value_name = "SOURCE")]
    prefer: Vec<String>,
    /// Keep the entity ids of the earlier run that wrote this folder
    #[arg(long, value_name = "DIR")]
    ids_from: Option<PathBuf>,
    /// Also write related.csv, of entities that share an address, phone or e-mail or may match, and households.csv
    #[arg(long)]
    related: bool,
    /// The format of the tables; `parquet/` makes each a folder of parts
    #[arg(long, value_name = "FORMAT", default_value = "csv", value_parser = ["csv", "xlsx", "parquet", "parquet/"])]
    output_format: String,
    /// Store the golden records there too
    #[arg(long, value_name = "URL")]
    golden: Option<PathBuf>,
    /// Replace rules.hil even if it has been edited
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    reading: Reading,
}

fn column_and_kind(text: &str) -> Result<(String, String), &'static str> {
    let (column, kind) = text.rsplit_once('=').ok_or("expected COLUMN=KIND, as in mobile=phone")?;
    Ok((column.to_owned(), kind.to_owned()))
}

pub fn within(Within { files, options }: Within, common: &Common) -> Result<(), Fault> {
    resolve(Dedup::files(files), &options, common)
}

pub fn across(Across { a, b, options }: Across, common: &Common) -> Result<(), Fault> {
    resolve(Dedup::link(a, b), &options, common)
}

fn resolve(dedup: Dedup, options: &Options, common: &Common) -> Result<(), Fault> {
    let started = Instant::now();
    let outcome = run(dedup, options, common)?;
    let (records, entities, doubtful) = counts(&outcome);
    let summary = Summary {
        counts: vec![("records", records), ("entities", entities), ("review", doubtful)],
        headline: format!(
            "{}, {}, {}",
            count(records, "record", "records"),
            count(entities, "entity", "entities"),
            count(doubtful, "doubtful pair", "doubtful pairs")
        ),
        tables: vec![
            format!(
                "{} has one row for each entity, and {} each record's entity",
                options.table("golden"),
                options.table("clusters")
            ),
            format!("{} has every phone, e-mail, address, name and id of each entity", options.table("values")),
        ],
    };
    summary.tell(&outcome, options, common, started);
    Ok(())
}

impl Options {
    pub fn table(&self, name: &str) -> String {
        self.output.join(format!("{name}.{}", self.output_format)).display().to_string()
    }
}

/// What a command says of its own result.
pub(super) struct Summary {
    /// For `--json`.
    pub counts: Vec<(&'static str, usize)>,
    pub headline: String,
    /// A line on each of its main tables.
    pub tables: Vec<String>,
}

pub(super) fn run(dedup: Dedup, options: &Options, common: &Common) -> Result<Outcome, Fault> {
    let dedup = dedup
        .folder(&options.output)
        .output_format(&options.output_format)
        .force(options.force)
        .related(options.related);
    let dedup = dedup.escape_formulas(!common.no_escape_formulas);
    let dedup = options.reading.options().fold(dedup, |dedup, (name, value)| dedup.read_option(name, value));
    let dedup = options.key.iter().fold(dedup, Dedup::key);
    let dedup = options.entity_type.iter().fold(dedup, Dedup::entity_type);
    let dedup = options.threshold.into_iter().fold(dedup, Dedup::threshold);
    let dedup = options.ignore.iter().fold(dedup, Dedup::ignore);
    let dedup = options.kind.iter().fold(dedup, |dedup, (column, kind)| dedup.kind(column, kind));
    let dedup = options.resolve.iter().fold(dedup, |dedup, (column, functions)| dedup.resolve(column, functions));
    let dedup = options.prefer.iter().fold(dedup, Dedup::prefer);
    let dedup = options.ids_from.iter().fold(dedup, Dedup::ids_from);
    let dedup = options.golden.iter().fold(dedup, Dedup::golden);
    let dedup = common.threads.into_iter().fold(dedup, Dedup::threads);
    let dedup = common.memory.into_iter().fold(dedup, |dedup, size| dedup.memory(size.0));
    let dedup = common.cluster().into_iter().fold(dedup, Dedup::cluster);
    let progress = Progress::start(common, Some(STEPS));
    let outcome = dedup.on_progress(progress.on_done()).on_activity(progress.on_activity()).run();
    drop(progress);
    let outcome = outcome?;

    for table in outcome.dumps() {
        table.write(std::io::stdout().lock())?;
    }
    Ok(outcome)
}

impl Summary {
    pub fn tell(&self, outcome: &Outcome, options: &Options, common: &Common, started: Instant) {
        if common.json {
            let column = |column: &hil::ColumnUse| json!({"name": column.name, "compared": column.is_compared, "description": column.description, "survives": column.survives});
            let mut summary = report::outcome_json(outcome, outcome.warnings(), common, started);
            self.counts.iter().for_each(|(name, count)| summary[name] = json!(count));
            (summary["type"], summary["threshold"]) = (json!(outcome.entity_type()), json!(outcome.threshold()));
            summary["columns"] = outcome.columns().iter().map(column).collect::<Value>();
            return say(summary);
        }
        outcome.warnings().iter().for_each(|warning| say(format_args!("{warning}\n")));
        if !common.quiet {
            summarise(self, outcome, options, started);
        }
    }
}

/// The records, the entities and the doubtful pairs.
fn counts(outcome: &Outcome) -> (usize, usize, usize) {
    let entities = outcome.steps().iter().find_map(|step| match step.kind {
        StepKind::Entity { entities, .. } => Some((step.rows, entities)),
        _ => None,
    });
    let (records, entities) = entities.unwrap_or_default();
    (records, entities, outcome.table("review").map_or(0, hil::Table::row_count))
}

fn summarise(summary: &Summary, outcome: &Outcome, options: &Options, started: Instant) {
    let (folder, table) = (&options.output, |name| options.table(name));
    say(format_args!("{} ({:.1} s)", summary.headline, started.elapsed().as_secs_f64()));
    let entity_type = outcome.entity_type().unwrap_or_default();
    say(format_args!("  {:9} {entity_type}, linked from a score of {}", "type", outcome.threshold().unwrap_or(0.5)));
    for (title, is_compared) in [("compared", true), ("ignored", false)] {
        let columns = outcome.columns().iter().filter(|column| column.is_compared == is_compared);
        // A control character in a name must not drive the terminal.
        let mut names: Vec<String> = columns
            .map(|column| format!("{} ({})", column.name.replace(char::is_control, " "), column.description))
            .collect();
        if names.len() > COLUMNS_SHOWN {
            let more = names.split_off(COLUMNS_SHOWN).len();
            names.push(format!("and {more} more"));
        }
        if !names.is_empty() {
            say(format_args!("  {title:9} {}", names.join(", ")));
        }
    }
    report::opt_outs(outcome);
    report::executors(outcome);
    say(format_args!("\nnext:\n  {}", summary.tables.join("\n  ")));
    say(format_args!("  {} shows what was found; open it in a browser", folder.join("report.html").display()));
    if outcome.table("review").is_some_and(|review| review.row_count() > 0) {
        say(format_args!("  {} has the doubtful pairs", table("review")));
    }
    if outcome.table("questions").is_some_and(|questions| questions.row_count() > 0) {
        let (questions, folder) = (table("questions"), folder.display());
        let asking = if cfg!(feature = "server") { format!("; `hil serve {folder}` asks them") } else { String::new() };
        say(format_args!("  {questions} has the pairs that would teach it most{asking}"));
        say(format_args!("  `hil audit {folder} --size 200` draws a sample to measure the result by"));
    }
    let [rules, report] =
        [ResultFolder::RULES, ResultFolder::REPORT].map(|name| folder.join(name).display().to_string());
    say(format_args!("  {rules} says how and why; change it, and `hil run {rules} --report {report}`"));
}
