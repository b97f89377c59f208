//! The stages of one job, from reading the files to running the rules.

use std::path::{Path, PathBuf};

use arrow::array::AsArray;
use hil_columns::batch_len;
use hil_lang::names::{find_columns, unused};
use hil_lang::{Diagnostic, Sources, ast};
use hil_model::Learned;
use hil_runner::{
    FileCache, Finished, Input, Job, Output, PreparedScript, Progress, Render, Report, Session, Stored, Workspace,
    has_checksum,
};
use hil_storage::{Escaping, Location, ReadSet, Staging, WriteOptions};
use hil_transform::failure::{Failure, all};
use hil_transform::types::{Field, Type};
use hil_transform::{PAIR_COLUMNS, Packs, RecordId, Script, from_storage, read_truth};
use itertools::Itertools;

use crate::account::{ColumnUse, blanks, columns, doubts, notes, unpaired_opt_outs, wrapped_rows};
use crate::cells::Cells;
use crate::corrections::Corrections;
use crate::design::{Design, Source};
use crate::earlier_ids::{self, EARLIER_IDS};
use crate::entity_type::EntityType;
use crate::evidence::Evidence;
use crate::fault::Fault;
use crate::features::Features;
use crate::folder::{DECISIONS, Folder, REPORT, RULES, path_from, sealed};
use crate::given::{Answer, Given, Rows};
use crate::guesses::settle_readings;
use crate::pack::TypePack;
use crate::preferences::Preferences;
use crate::profile::{Kind, Lexicon, Table};
use crate::reading::with_flags;
use crate::saved::{PATH_OPTIONS, SavedJob, answer_hash, without_password};
use crate::task::Task;
use crate::{choices, lookup, related, schema, write};

#[derive(Clone, Debug)]
pub struct Request {
    /// Their names differ.
    pub sources: Vec<Given>,
    pub task: Task,
    pub key: Option<String>,
    pub corrections: Corrections,
    /// The decisions, if there is no folder to have them.
    pub answers: Vec<Answer>,
    /// The options of `load`.
    pub options: Vec<(String, String)>,
    pub folder: Option<PathBuf>,
    pub extension: String,
    pub golden: Option<PathBuf>,
    /// The folder of an earlier run, whose entity ids are kept.
    pub ids_from: Option<PathBuf>,
    /// Whether there are the tables `related` and, for people, `households`.
    pub related: bool,
    pub force: bool,
    /// Whether there is a report even with no folder.
    pub report: bool,
    /// Has the threads, the memory and the listeners for every stage.
    pub job: Job,
    pub packs: Packs,
    pub render: Render,
}

pub struct Done {
    pub finished: Finished,
    pub sources: Sources,
    pub entity_type: &'static str,
    pub threshold: f64,
    pub columns: Vec<ColumnUse>,
    pub rules: String,
}

struct Inputs {
    sources: Vec<Source>,
    /// The rows of each.
    read: Vec<Output>,
    /// Those of the folder.
    decided: Vec<Answer>,
    read_set: ReadSet,
}

/// All that is known before the rules are written.
struct Studied {
    design: Design,
    workspace: Workspace,
    folder: Option<Folder>,
    decided: Vec<Answer>,
    warnings: Vec<Diagnostic>,
}

impl Request {
    pub fn run(self) -> Result<Done, Fault> {
        self.job.thread_pool()?.install(move || {
            let mut request = self;
            let studied = request.run_stages()?;
            request.finish(studied)
        })
    }

    /// Learns the rules, and does not run them. The job has their inputs.
    pub fn into_rules(self) -> Result<(Script, Job), Fault> {
        self.job.thread_pool()?.install(move || {
            let mut request = Self { folder: None, ..self };
            let rules = write::rules(&request.run_stages()?.design, None, None, request.job.escaping);
            Ok((Script::parse(RULES, &rules, Path::new(""), request.packs), request.job))
        })
    }

    fn run_stages(&mut self) -> Result<Studied, Fault> {
        self.corrections.validate()?;
        self.task.lookup().into_iter().try_for_each(|lookup| lookup.validate(self.corrections.threshold))?;
        // The files are read once, though the options of their `load` are settled only after profiling.
        self.job.files = Some(FileCache::default());
        // Tables that an earlier run was asked for would go out of date.
        self.related |= self.folder.as_deref().and_then(SavedJob::of_folder).is_some_and(|job| job.has_related);
        let related: &[&str] = if self.related { &["related", "households"] } else { &[] };
        let mut folder = self
            .folder
            .as_ref()
            .map(|path| Folder::open(path, &[&self.tables(), related].concat(), &self.extension, self.force))
            .transpose()?;
        folder.iter().zip(&self.golden).try_for_each(|(folder, golden)| folder.refuse_own(golden))?;
        // Ids that others rely on must not be lost for want of an option.
        let keeps_ids = |folder: &PathBuf| {
            SavedJob::of_folder(folder).is_some_and(|job| job.keeps_ids) && earlier_ids::files(folder).is_ok()
        };
        self.ids_from = self.ids_from.take().or_else(|| self.folder.clone().filter(keeps_ids));
        let mut warnings = Vec::new();
        self.job.connect().map_err(|errors| Fault { errors })?;

        let Inputs { sources, read, decided, read_set } = self.stage("reading", || self.read(folder.as_mut()))?;
        self.job.protected = read_set;
        let held = self.sources.iter().zip(&read).filter(|(source, _)| matches!(source.rows, Rows::Table(_)));
        self.job.inputs = held.map(|(_, table)| (table.name.clone(), Input::Table(table.clone()))).collect();
        warnings.extend(read.iter().filter_map(wrapped_rows));
        let mut design = self.stage("profiling", || {
            let mut design = self.profile(sources, &read)?;
            warnings.extend(blanks(&design));
            warnings.extend(unpaired_opt_outs(&design));
            warnings.extend(crate::totals::warnings(&design));
            settle_readings(&mut design, &*self.job.backend(&Default::default()), &mut warnings)
                .map_err(|failure| unplaced(failure.0))?;
            Ok(design)
        })?;
        for ((source, table), read) in design.sources.iter_mut().zip(&design.tables).zip(&read) {
            // Decisions are about the input as it was when they were made.
            let is_decided = decided.iter().flat_map(|(records, _)| records).any(|record| record.source == source.name);
            let earlier =
                folder.as_ref().filter(|_| is_decided).and_then(|folder| folder.earlier_checksum(&source.name));
            let cells = (0..read.schema.fields().len())
                .map(|column| read.batches.iter().map(|batch| batch[column].clone()).collect());
            let is_kept = earlier.as_ref().map(|earlier| has_checksum(&cells.collect_vec(), earlier)).transpose()?;
            let earlier = earlier.filter(|_| is_kept == Some(false) || table.checksum.is_none());
            if let Some(checksum) = earlier.or(table.checksum.clone()) {
                source.options.push(("checksum".to_owned(), checksum));
                source.remarks.push(
                    "The keys are row numbers, so decisions are refused once these rows change. Rows may be added after them.".to_owned(),
                );
            }
        }
        if let Some(earlier) = &self.ids_from {
            let ids = earlier_ids::table(&self.read_earlier(earlier)?, &design, &read, &mut warnings)?;
            let path = folder.as_mut().map_or_else(
                || Given::table(ids.clone()).path(),
                |folder| folder.copy_of(&ids, EARLIER_IDS, &self.sources),
            );
            if decided.is_empty() && self.answers.is_empty() {
                warnings.extend(self.decisions_left_in(earlier)?);
            }
            design.earlier_ids = Some(path_from(folder.as_ref(), &path)?);
            self.job.inputs.push((ids.name.clone(), Input::Table(ids)));
        }
        let workspace = Workspace::new(&Job { tables: write::result_relations(&design), ..self.job.clone() });
        if self.task.lookup().is_some() && design.tables[0].rows == 0 {
            warnings.push(Diagnostic::warning(format!("{} has no rows to look up", self.sources[0].label())));
        } else if design.features.can_identify() {
            self.stage("choosing keys", || self.choose(&mut design, &workspace))?;
            design.learned = self.stage("learning weights", || self.learn(&design, !decided.is_empty(), &workspace))?;
            warnings.extend(doubts(&design));
            if let Some(precision) = self.task.lookup().and_then(|lookup| lookup.precision) {
                design.threshold = Some(lookup::LEAST_THRESHOLD);
                let threshold = || self.threshold_for(precision, &design, !decided.is_empty(), &workspace);
                design.threshold = Some(self.stage("choosing the threshold", threshold)?);
            }
        } else if self.task.has_reference() {
            return Err(lookup::nothing_shared(&design).into());
        } else if design.rows() > 1 {
            let what = if self.task.is_across() { "the two files share no column that" } else { "no column" };
            let warning =
                Diagnostic::warning(format!("{what} can tell one thing from another, so no records are linked"));
            warnings.push(
                warning
                    .hint("names, addresses, codes and free text can; categories, amounts, ids and timestamps cannot"),
            );
        }

        Ok(Studied { design, workspace, folder, decided, warnings })
    }

    /// Writes the rules, and runs them.
    fn finish(&self, Studied { design, workspace, folder, decided, warnings }: Studied) -> Result<Done, Fault> {
        let (design, tables) = (&design, self.tables());
        let golden = self.golden.as_deref().map(|path| path_from(folder.as_ref(), path)).transpose()?;
        let rules =
            write::rules(design, folder.is_some().then_some(&self.extension), golden.as_deref(), self.job.escaping);
        let paths = design.sources.iter().map(|source| &source.path).chain(&golden);
        let shown = sealed(&write::without_passwords(&rules, paths));
        let script = Script::parse(&self.base().join(RULES).to_string_lossy(), &rules, self.base(), self.packs);
        let columns = columns(design);
        let notes = notes(design, &columns);
        let stage = |folder: &Folder| {
            let saved = SavedJob {
                sources: design
                    .sources
                    .iter()
                    .map(|source| (source.name.clone(), without_password(&source.path)))
                    .collect(),
                across: self.task.is_across(),
                lookup: self.task.lookup(),
                key: self.key.clone(),
                corrections: self.corrections.clone(),
                options: self.options_from(Some(folder))?,
                extension: self.extension.clone(),
                keeps_ids: self.ids_from.is_some(),
                has_related: self.related,
                golden: golden.as_deref().map(without_password),
                escapes_formulas: self.job.escaping != Escaping::None,
                ignored: columns
                    .iter()
                    .filter(|column| !column.is_compared)
                    .map(|column| column.name.clone())
                    .collect(),
                untaught: design.learned.as_ref().map(|learned| learned.untaught.clone()),
                notes: notes.clone(),
                warnings: warnings.clone(),
                answers: decided.iter().map(|(records, same)| answer_hash(records.each_ref(), *same)).collect(),
            };
            folder.stage(&shown, &saved, self.job.protected.access())
        };
        let mut staged = folder.as_ref().map(stage).transpose()?;
        let report = (self.report || folder.is_some()).then(|| Report {
            path: folder.as_ref().map(|folder| folder.path.join(REPORT)),
            render: self.render,
            notes,
            warnings: warnings.clone(),
        });
        let earlier_households = self.earlier_households()?;
        let mut finished =
            PreparedScript::new(&script, &self.job).run_in(workspace, report.as_ref()).map_err(unplaced)?;
        finished.warnings = warnings.into_iter().chain(finished.warnings.into_iter().map(with_flags)).collect();
        finished.tables.iter_mut().zip(&tables).for_each(|(table, &name)| name.clone_into(&mut table.name));
        if self.related {
            self.add_related(&mut finished, design, earlier_households.as_ref(), staged.as_mut())?;
        }
        match folder.zip(staged) {
            Some((folder, staged)) => folder.keep(staged, &tables, &self.sources)?,
            None => drop(finished.dumps.drain(..tables.len())),
        }
        Ok(Done {
            finished,
            sources: script.sources().clone(),
            entity_type: design.entity_type.name(),
            threshold: design.threshold(),
            columns,
            rules: shown,
        })
    }

    fn earlier_households(&self) -> Result<Option<Output>, Fault> {
        let file = self
            .ids_from
            .as_deref()
            .filter(|_| self.related)
            .and_then(|folder| earlier_ids::latest(folder, "households"));
        file.map(|file| self.read_table(&file)).transpose()
    }

    /// They are made from the run's own tables, and so are not in its rules.
    fn add_related(
        &self,
        finished: &mut Finished,
        design: &Design,
        earlier_households: Option<&Output>,
        staging: Option<&mut Staging>,
    ) -> Result<(), Fault> {
        let table = |name: &str| finished.tables.iter().find(|table| table.name == name);
        let Some((clusters, review)) = table("clusters").zip(table("review")) else { return Ok(()) };
        let tables = self.stage("relating", || {
            let golden = table("golden").filter(|_| design.entity_type == EntityType::People);
            let households =
                golden.map(|golden| related::households_of(golden, earlier_households, self.packs, &self.job));
            [related::related_table(clusters, review, self.packs, &self.job)]
                .into_iter()
                .chain(households)
                .collect::<Result<Vec<_>, _>>()
        })?;
        if let Some(staging) = staging {
            let options = WriteOptions { escaping: self.job.escaping, ..WriteOptions::default() };
            for Output { name, schema, batches, .. } in &tables {
                let path = self.base().join(format!("{name}.{}", self.extension));
                let staged = staging.stage(&Location::File(path.clone()), name, schema, batches, &options);
                staged.map_err(|error| from_storage(&error, Diagnostic::error))?;
                finished.stored.push(Stored {
                    name: name.clone(),
                    path,
                    rows: batches.iter().map(|batch| batch_len(batch)).sum(),
                });
            }
        }
        finished.tables.extend(tables);
        Ok(())
    }

    /// A look-up makes golden records only if an option is about them.
    fn is_fused(&self) -> bool {
        let Corrections { resolutions, preferred, .. } = &self.corrections;
        !self.task.has_reference() || self.golden.is_some() || !resolutions.is_empty() || !preferred.is_empty()
    }

    fn tables(&self) -> Vec<&'static str> {
        write::results(self.task, self.is_fused()).into_iter().map(|(name, ..)| name).collect()
    }

    /// Where the paths in the rules start.
    fn base(&self) -> &Path {
        self.folder.as_deref().unwrap_or(Path::new(""))
    }

    fn stage<T>(&self, name: &str, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        self.job.announce(name);
        work().inspect(|_| self.job.progress.iter().for_each(|Progress(tell)| tell(name)))
    }

    fn choose(&self, design: &mut Design, workspace: &Workspace) -> Result<(), Fault> {
        let clean = |design: &Design| {
            self.ask(workspace, write::cleaning(design), |session| cleaned(session, &design.relation("Clean")))
        };
        let (mut cleaned, scanner) = (clean(design)?, self.job.scanner());
        if choices::drop_incidental(design, &cleaned, &scanner)? {
            cleaned = clean(design)?;
        }
        Ok(choices::choose(design, &cleaned, &scanner)?)
    }

    fn learn(&self, design: &Design, has_decisions: bool, workspace: &Workspace) -> Result<Option<Learned>, Fault> {
        let learned = self.ask(workspace, write::learning(design, has_decisions), |session| {
            let link = session.compiler.link(&crate::syntax::name(&design.relation("Same")))?;
            link.weights.iter().try_for_each(|(weights, _)| session.executor.statistic(weights).map(drop))?;
            Ok(session.executor.lessons.take().pop().map(|lesson| lesson.learned))
        })?;
        Ok(learned.map(|learned| lookup::with_starting_weights(learned, design)))
    }

    fn threshold_for(
        &self,
        precision: f64,
        design: &Design,
        has_decisions: bool,
        workspace: &Workspace,
    ) -> Result<f64, Fault> {
        self.ask(workspace, write::learning(design, has_decisions), |session| {
            let step = session.link(&crate::syntax::name(&design.relation("Same")))?;
            Ok(lookup::threshold_for(precision, &step.matched().linked.ranked, step.matched().program.rules.len()))
        })
    }

    /// Asks something of the rules as far as they are written. Their steps are part of a stage, and go unannounced.
    fn ask<T>(
        &self,
        workspace: &Workspace,
        rules: ast::Script,
        question: impl FnOnce(&Session) -> Result<T, Failure>,
    ) -> Result<T, Fault> {
        let script = Script::of_tree(rules, self.base(), self.packs);
        if !script.errors.is_empty() {
            return Err(unplaced(script.errors));
        }
        let script = PreparedScript::new(&script, &workspace.job);
        let session = script.session(workspace);
        let answer = workspace.quietly(|| session.with_errors(question(&session)));
        // The finished rules give their own warnings.
        session.executor.diagnostics.take();
        answer.map_err(|failure| unplaced(failure.into()))
    }

    /// The options of `load`, with their paths as the rules have them.
    fn options_from(&self, folder: Option<&Folder>) -> Result<Vec<(String, String)>, Diagnostic> {
        let mut options = self.options.clone();
        for (_, path) in options.iter_mut().filter(|(option, _)| PATH_OPTIONS.contains(&option.as_str())) {
            *path = path_from(folder, Path::new(path))?;
        }
        Ok(options)
    }

    fn read(&self, mut folder: Option<&mut Folder>) -> Result<Inputs, Fault> {
        let mut options = self.options_from(folder.as_deref())?;
        if self.job.escaping == Escaping::None {
            options.push(("escape_formulas".to_owned(), "false".to_owned()));
        }
        let (mut sources, mut job, mut names) = (Vec::new(), self.job.clone(), Vec::new());
        for given in &self.sources {
            let (path, input) = match (&mut folder, &given.rows) {
                (Some(folder), Rows::File(file)) => {
                    let file = folder.lasting(file, &given.name)?;
                    // Read by the path as it was given, so that messages have that one.
                    (file.clone(), Input::Path(file))
                }
                (Some(folder), Rows::Table(table)) => {
                    (folder.copy_of(table, &given.name, &self.sources), given.input())
                }
                (None, _) => (given.path(), given.input()),
            };
            let (name, path) = (given.name.clone(), path_from(folder.as_deref(), &path)?);
            job.inputs.push((name.clone(), input));
            names.push(name.clone());
            sources.push(Source { name, path, options: given.options(&options), remarks: Vec::new() });
        }
        if sources.is_empty() {
            return Err(Diagnostic::error("there is nothing to look for duplicates in").into());
        }
        let decisions = unused("decisions", |name| names.iter().any(|known| known == name));
        let decisions = folder.is_some().then_some(decisions);
        let loads = write::reading(&sources, decisions.as_deref());
        names.extend(decisions);
        let workspace = Workspace::new(&job);
        let mut read =
            self.ask(&workspace, loads, |session| all(names.iter().map(|name| Ok(session.defined(name)?.output()))))?;
        let decided = read.pop_if(|_| folder.is_some()).as_ref().map(answers_in).transpose()?.unwrap_or_default();
        Ok(Inputs { sources, read, decided, read_set: workspace.read_set() })
    }

    /// It may be in the folder that this job writes, so it does not count among its inputs.
    fn read_table(&self, file: &Path) -> Result<Output, Fault> {
        let source =
            Source { name: EARLIER_IDS.to_owned(), path: String::new(), options: Vec::new(), remarks: Vec::new() };
        let job =
            Job { inputs: vec![(source.name.clone(), Input::Path(file.to_owned()))], files: None, ..self.job.clone() };
        let loads = write::reading(&[source], None);
        self.ask(&Workspace::new(&job), loads, |session| Ok(session.defined(EARLIER_IDS)?.output()))
    }

    fn read_earlier(&self, folder: &Path) -> Result<Vec<(PathBuf, Output)>, Fault> {
        earlier_ids::files(folder)?.into_iter().map(|file| self.read_table(&file).map(|table| (file, table))).collect()
    }

    /// Decisions name records as their own run did, so another run cannot just take them over.
    fn decisions_left_in(&self, folder: &Path) -> Result<Option<Diagnostic>, Fault> {
        let file = folder.join(DECISIONS);
        if !hil_storage::exists(&file).unwrap_or(false) || answers_in(&self.read_table(&file)?)?.is_empty() {
            return Ok(None);
        }
        let warning =
            Diagnostic::warning(format!("only the ids are taken from {}, and not its decisions", folder.display()));
        Ok(Some(warning.hint("to keep both, write into that folder, or into a copy of it")))
    }

    fn profile(&self, sources: Vec<Source>, read: &[Output]) -> Result<Design, Fault> {
        let names = || read.iter().flat_map(|read| read.schema.fields()).map(|field| field.name().as_str());
        if let Some(key) = self.key.as_ref().filter(|key| find_columns(key, names()).is_empty()) {
            return Err(Diagnostic::error(format!("there is no column `{key}` to be the key"))
                .suggest(key, names())
                .into());
        }
        let lexicon = Lexicon::new(self.packs);
        let table = |(source, read): (&Given, &Output)| {
            Table::new(read, &source.label(), self.key.as_deref(), &lexicon, &self.job)
        };
        let mut tables: Vec<Table> = self.sources.iter().zip(read).map(table).try_collect()?;
        if let Some((source, table)) = self.sources.last().zip(tables.last_mut()).filter(|_| self.task.has_reference())
        {
            lookup::check_reference(table, &source.label(), self.task, &self.job)?;
        }
        schema::find_full_names(&mut tables);
        self.corrections.correct_columns(&mut tables)?;
        let mut attributes = schema::unite(&tables);
        schema::set_aside_unique_codes(&mut attributes, &tables);
        self.corrections.correct_attributes(&mut attributes, &tables)?;
        if self.task.lookup().is_some() {
            lookup::pair_lone_texts(&mut attributes, &tables);
        }
        let entity_type =
            self.corrections.entity_type()?.unwrap_or_else(|| EntityType::detect(&attributes, &tables, &lexicon));
        entity_type.refine_kinds(&mut attributes, &tables);
        let sole_text = match self.task {
            Task::Reference => lookup::name_to_ask_by(&mut attributes, &tables),
            _ => lookup::sole_text(&attributes, &tables),
        };
        let sole_text = sole_text.filter(|&place| {
            // Learned weights take a shared postcode for a shared address, so `link` needs the written ones too.
            self.task.has_reference() || self.task == Task::Link && attributes[place].kind == Kind::Street
        });
        let entity_type = match sole_text.map(|place| &mut attributes[place].kind) {
            Some(Kind::Street) => EntityType::Places,
            Some(kind) => {
                *kind = Kind::Name;
                entity_type
            }
            None => entity_type,
        };
        let pack = TypePack::new(self.packs, entity_type, sole_text.is_some());
        let features = Features::new(&pack, &attributes, &tables, self.task.is_across());
        let neighbours = match choices::neighbours(&features, tables.iter().map(|table| table.rows).sum()) {
            neighbours if self.task.has_reference() => lookup::neighbours(neighbours, self.task),
            neighbours => neighbours,
        };

        let preferences = Preferences::new(
            &self.corrections.preferred,
            &self.corrections.resolutions,
            &self.sources,
            &attributes,
            &tables,
        )?;
        Ok(Design {
            sources,
            tables,
            task: self.task,
            sole_text,
            is_fused: self.is_fused(),
            attributes,
            entity_type,
            pack,
            features,
            origin: None,
            neighbours,
            common_name: None,
            evidence: Evidence::default(),
            threshold: self.corrections.threshold,
            answers: self.answers.clone(),
            learned: None,
            preferences,
            earlier_ids: None,
        })
    }
}

/// After a failure there is no rule file for the errors to point into.
fn unplaced(errors: Vec<Diagnostic>) -> Fault {
    Fault { errors: errors.into_iter().map(|error| with_flags(Diagnostic { span: None, ..error })).collect() }
}

/// The columns of a relation, and then the source and the key of each record.
fn cleaned(session: &Session, name: &str) -> Result<Output, Failure> {
    let clean = session.defined(name)?;
    let fields = clean.content().into_iter().map(|column| clean.fields[column].clone());
    let fields = fields.chain(["_source", "_key"].map(|name| Field::new(name, Type::text())));
    let rows = clean.rows.only(clean.content()).beside(clean.rows.identity());
    Ok(hil_runner::Dataset::standalone(name, fields.collect(), rows.batches).output())
}

/// The rows of a table of decisions that have an answer. One that lacks a column is refused by the rules.
fn answers_in(decisions: &Output) -> Result<Vec<Answer>, Fault> {
    let names = || decisions.schema.fields().iter().map(|field| field.name().as_str());
    let mut columns = Vec::new();
    for column in PAIR_COLUMNS.into_iter().filter_map(|name| find_columns(name, names()).first().copied()) {
        let mut texts = Vec::new();
        for chunk in Cells::of(decisions, column).chunks {
            texts.extend(chunk.load()?.as_string_view().iter().map(|text| text.unwrap_or_default().to_owned()));
        }
        columns.push(texts);
    }
    let [left_source, left_key, right_source, right_key, same] = &columns[..] else { return Ok(Vec::new()) };
    let records = |row: usize| {
        [(left_source, left_key), (right_source, right_key)].map(|(source, key)| RecordId::new(&source[row], &key[row]))
    };
    Ok(same.iter().enumerate().filter_map(|(row, same)| Some((records(row), read_truth(same)?))).collect())
}
