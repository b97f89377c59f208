//! `hil store`.

mod arguments;
mod output;

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

pub use arguments::Command;
use arguments::{Answer, Change, Folder, Reference, Rules, Target};
use hil::store::{Applied, StoreOptions};
use hil::{Dedup, Job, Script, Source, Store};
use serde::Serialize;
use serde::ser::Serializer;

use crate::cli::progress::Progress;
use crate::cli::{Common, Fault, report};

/// The change feed is read so many events at a time.
const PAGE: usize = 10_000;

pub fn run(command: Command, common: &Common) -> Result<(), Fault> {
    let (started, progress) = (Instant::now(), Progress::start(common, None));
    let options = common.threads.into_iter().fold(StoreOptions::new(), StoreOptions::threads);
    let options = common.memory.into_iter().fold(options, |options, size| options.memory(size.0));
    let open =
        |store: &Folder| options.clone().open(&store.dir).map(|opened| opened.with_activity(progress.on_activity()));
    let open_for = |store: &Folder, Change { by, reason, dry_run }: &Change| {
        let store = by.iter().fold(open(store)?.dry_run(*dry_run), |store, by| store.by(by));
        hil::Result::Ok(reason.iter().fold(store, |store, reason| store.reason(reason)))
    };
    let changed = |store: &Store, applied: Applied, is_dry_run: bool| {
        progress.end();
        let printed = output::events(&applied, common);
        output::summary(&applied, &store.status()?, is_dry_run, common, started);
        printed
    };
    let print = |text: serde_json::Result<String>| {
        progress.end();
        Ok(writeln!(io::stdout(), "{}", text.map_err(io::Error::from)?)?)
    };
    let done = |what: &str, status| {
        progress.end();
        output::status(what, &status, common, started);
        Ok(())
    };
    match command {
        Command::Init { dir, script, rules, reference } if is_table(&script, &reference) => {
            if rules.entity.is_some() || !rules.params.is_empty() || !rules.inputs.is_empty() {
                return Err(Fault::Other(format!(
                    "{} is read as a table, and `--entity`, `-p` and `--input` are for a rule file",
                    script.display()
                )));
            }
            let learner = reference.key.iter().fold(Dedup::reference(Source::file(script)), Dedup::key);
            let learner =
                reference.reading.options().fold(learner, |learner, (name, value)| learner.read_option(name, value));
            let learner =
                common.threads.into_iter().fold(learner, Dedup::threads).escape_formulas(!common.no_escape_formulas);
            let learner = common.memory.into_iter().fold(learner, |learner, size| learner.memory(size.0));
            let (store, applied) = learner.on_activity(progress.on_activity()).create_store(dir)?;
            changed(&store, applied, false)
        }
        Command::Init { dir, script, rules, .. } => {
            let script = Script::from_file(script)?;
            let (store, applied) = Store::create(dir, job(&script, rules, common).on_activity(progress.on_activity()))?;
            changed(&store, applied, false)
        }
        Command::Upsert { target: Target { store, source }, file, snapshot, force, change, reading } => {
            let store = open_for(&store, &change)?.escape_formulas(!common.no_escape_formulas);
            let store = if snapshot { store.snapshot(force) } else { store };
            let options: Vec<_> = reading.options().collect();
            changed(&store, store.upsert_file_with(&source, file, &options)?, change.dry_run)
        }
        Command::Delete { target: Target { store, source }, keys, change } => {
            let store = open_for(&store, &change)?;
            changed(&store, store.delete(&source, keys)?, change.dry_run)
        }
        Command::Decide { store, answer, a, b, change } => {
            let store = open_for(&store, &change)?;
            let (a, b) = (store.parse_record(&a)?, store.parse_record(&b)?);
            let applied = match answer {
                Answer::Same => store.decide(&a, &b, true),
                Answer::Different => store.decide(&a, &b, false),
                Answer::Undo => store.undo(&a, &b),
            };
            changed(&store, applied?, change.dry_run)
        }
        Command::Split { store, record, change } => {
            let store = open_for(&store, &change)?;
            changed(&store, store.split(&store.parse_record(&record)?)?, change.dry_run)
        }
        Command::Set { store, id, values, change } => {
            let store = open_for(&store, &change)?;
            changed(&store, store.set(store.parse_id(&id)?, values)?, change.dry_run)
        }
        Command::Unset { store, id, columns, change } => {
            let store = open_for(&store, &change)?;
            changed(&store, store.unset(store.parse_id(&id)?, columns)?, change.dry_run)
        }
        Command::Erase { store, id, change } => {
            let store = open_for(&store, &change)?;
            let (receipt, applied) = store.erase(store.id_to_erase(&id)?)?;
            print(serde_json::to_string_pretty(&receipt))?;
            output::summary(&applied, &store.status()?, change.dry_run, common, started);
            Ok(())
        }
        Command::Lift { store, records, change } => {
            let store = open_for(&store, &change)?;
            let records = records.iter().map(|record| store.parse_record(record)).collect::<Result<Vec<_>, _>>()?;
            changed(&store, store.lift(&records)?, change.dry_run)
        }
        Command::Rebuild { store, script, rules, change } => {
            let (script, store) = (script.map(Script::from_file).transpose()?, open_for(&store, &change)?);
            let applied = match &script {
                Some(script) => store.rebuild_with(job(script, rules, common).on_activity(progress.on_activity())),
                None => store.rebuild(),
            };
            changed(&store, applied?, change.dry_run)
        }
        Command::Get { store, id } => {
            let store = open(&store)?;
            print(serde_json::to_string_pretty(&store.get(store.parse_id(&id)?)?))
        }
        Command::Search { target: Target { store, source }, values } => {
            let found = open(&store)?.search(&source, &Values(values))?;
            print(serde_json::to_string_pretty(&found.matches))?;
            found.warnings.iter().for_each(report::say);
            Ok(())
        }
        Command::Status(store) => print(serde_json::to_string_pretty(&open(&store)?.status()?)),
        Command::Changes { store, after, limit } => {
            let store = open(&store)?;
            progress.end();
            feed(&store, after, limit.unwrap_or(usize::MAX))
        }
        Command::Export { store, output, output_format, related } => {
            let outcome = open(&store)?
                .related(related)
                .escape_formulas(!common.no_escape_formulas)
                .export(output, &output_format)?;
            progress.end();
            report::outcome(&outcome, common, started)
        }
        Command::Dump { store, file } => done("dumped", open(&store)?.dump_with_status(&file)?),
        Command::Restore { file, dir } => {
            done("restored", options.clone().on_activity(progress.on_activity()).restore(file, dir)?.status()?)
        }
        Command::Verify(store) => done("verified", open(&store)?.verify()?),
    }
}

fn job<'a>(script: &'a Script, Rules { entity, params, inputs }: Rules, common: &Common) -> Job<'a> {
    let job = params.into_iter().fold(common.job(script), |job, (name, value)| job.param(name, value));
    let job = inputs.into_iter().fold(job, |job, (name, path)| job.input_path(name, path));
    entity.into_iter().fold(job, Job::entity)
}

/// By its name, or by an option that only a table takes.
fn is_table(file: &Path, options: &Reference) -> bool {
    let is_database = matches!(hil_storage::Location::new(Path::new(""), file), hil_storage::Location::Url(_));
    let has_option = options.key.is_some() || options.reading.options().next().is_some();
    file.extension().is_none_or(|extension| extension != "hil")
        && (is_database || has_option || !matches!(hil_storage::Format::of(file), Ok(None)))
}

fn feed(store: &Store, mut after: u64, mut limit: usize) -> Result<(), Fault> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    loop {
        let events = store.changes(after, limit.min(PAGE))?;
        let Some(last) = events.last() else { return Ok(out.flush()?) };
        (after, limit) = (last.cursor, limit - events.len());
        events.iter().try_for_each(|event| writeln!(out, "{}", serde_json::to_string(event)?))?;
    }
}

/// Unlike a map, it keeps a column that is given twice, for the store to refuse.
struct Values(Vec<(String, String)>);

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(column, value)| (column, value)))
    }
}
