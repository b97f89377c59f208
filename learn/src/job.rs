//! The stages of one job, from reading the files to running the rules.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use hil_lang::names::{find_columns, unused};
use hil_lang::{Diagnostic, Sources, quote};
use hil_transform::{Finished, Input, Job, Output, Packs, Progress, Script};
use itertools::Itertools;

use crate::account::{ColumnUse, blanks, columns, doubts};
use crate::features::Features;
use crate::folder::{DECISIONS, Folder, RULES, sealed};
use crate::guesses::settle_readings;
use crate::plan::{Plan, Source};
use crate::profile::{Kind, Lexicon, Table, as_texts};
use crate::reading::with_flag;
use crate::{choices, defaults, schema, write};

/// Past this many records, searching for neighbours costs too much where keys can do the work.
const NEIGHBOURS_UP_TO: usize = 200_000;

#[derive(Clone, Debug)]
pub struct Request {
    pub files: Vec<PathBuf>,
    /// Whether only pairs across the two files count.
    pub across: bool,
    pub key: Option<String>,
    /// The options of `load`.
    pub options: Vec<(String, String)>,
    pub folder: PathBuf,
    pub extension: String,
    pub golden: Option<PathBuf>,
    pub force: bool,
    pub threads: Option<NonZeroUsize>,
    pub progress: Option<Progress>,
    pub packs: Packs,
}

pub struct Done {
    pub finished: Finished,
    pub sources: Sources,
    pub columns: Vec<ColumnUse>,
}

pub struct Fault {
    pub errors: Vec<Diagnostic>,
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self { errors: vec![error] }
    }
}

struct Inputs {
    sources: Vec<Source>,
    /// The rows of each.
    read: Vec<Output>,
    /// The sources that decisions name.
    decided: Vec<String>,
}

/// Each file's stem, made unique.
pub fn source_names(files: &[PathBuf]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for file in files {
        let stem =
            file.file_prefix().filter(|_| file != Path::new("-")).map_or("input".into(), |stem| stem.to_string_lossy());
        names.push(unused(&stem, |name| names.iter().any(|known| known == name)));
    }
    names
}

impl Request {
    pub fn run(&self) -> Result<Done, Fault> {
        let threads = self.threads.map_or(0, NonZeroUsize::get);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|cause| Diagnostic::error(format!("cannot start threads: {cause}")))?;
        let mut folder = Folder::open(&self.folder, self.force)?;
        let mut warnings = Vec::new();

        let Inputs { sources, read, decided } = self.read(&mut folder)?;
        self.tell("reading");
        let mut plan = pool.install(|| self.profile(sources, &read))?;
        drop(read);
        warnings.extend(blanks(&plan));
        settle_readings(&mut plan, &mut warnings);
        for (source, table) in plan.sources.iter_mut().zip(&mut plan.tables) {
            // Decisions are about the input as it was when they were made.
            let earlier = folder.earlier_checksum(&source.name).filter(|_| decided.contains(&source.name));
            if let Some(checksum) = earlier.or(table.checksum.clone()) {
                source.options.push(("checksum".to_owned(), checksum));
                source.remarks.push(
                    "The keys are row numbers, so decisions are refused once the checksum no longer fits.".to_owned(),
                );
            }
            table.columns.iter_mut().for_each(|column| column.chunks.clear());
        }
        if plan.features.can_identify() {
            self.tell("profiling");
            let clean = |plan: &Plan| {
                self.run_draft(
                    &write::cleaning(plan),
                    Job { tables: vec![plan.relation("Surveyed")], ..Job::default() },
                )
            };
            let mut cleaned = clean(&plan)?;
            if choices::drop_incidental(&mut plan, &cleaned.tables[0]) {
                cleaned = clean(&plan)?;
            }
            pool.install(|| choices::choose(&mut plan, &cleaned.tables[0]));
            drop(cleaned);
            self.tell("choosing keys");
            plan.learned = if plan.rows() < defaults::FEW_RECORDS {
                Some(defaults::weights(&plan))
            } else {
                let job = Job { tables: vec![plan.relation("Same")], only_learn: true, ..Job::default() };
                let learnt = self.run_draft(&write::learning(&plan, !decided.is_empty()), job)?;
                learnt.lessons.into_iter().next().map(|lesson| lesson.learned)
            };
            warnings.extend(doubts(&plan));
            self.tell("learning weights");
        } else if plan.rows() > 1 {
            let what = if self.across { "the two files share no column that" } else { "no column" };
            let warning =
                Diagnostic::warning(format!("{what} can tell one thing from another, so no records are linked"));
            warnings.push(
                warning
                    .hint("names, addresses, codes and free text can; categories, amounts, ids and timestamps cannot"),
            );
        }

        let golden = self.golden.as_deref().map(|path| folder.path_to(path)).transpose()?;
        let rules = sealed(&write::rules(&plan, &self.extension, golden.as_deref()));
        let staged = folder.write(RULES, &rules)?;
        let script = Script::parse(&self.folder.join(RULES).to_string_lossy(), &rules, &self.folder, self.packs);
        let mut finished = self.run_script(&script, Job { progress: self.progress.clone(), ..Job::default() })?;
        folder.keep(staged)?;
        finished.warnings.splice(..0, warnings);
        Ok(Done { finished, sources: script.sources().clone(), columns: columns(&plan) })
    }

    fn tell(&self, stage: &str) {
        if let Some(Progress(tell)) = &self.progress {
            tell(stage);
        }
    }

    fn run_draft(&self, rules: &str, job: Job) -> Result<Finished, Fault> {
        self.run_script(&Script::parse(RULES, rules, &self.folder, self.packs), job)
    }

    /// After a failure there is no rule file for the errors to point into.
    fn run_script(&self, script: &Script, job: Job) -> Result<Finished, Fault> {
        let unplaced = |errors: Vec<Diagnostic>| {
            errors.into_iter().map(|error| with_flag(Diagnostic { span: None, ..error })).collect()
        };
        script.run(&Job { threads: self.threads, ..job }).map_err(|errors| Fault { errors: unplaced(errors) })
    }

    fn read(&self, folder: &mut Folder) -> Result<Inputs, Fault> {
        let names = source_names(&self.files);
        let decisions = unused("decisions", |name| names.iter().any(|known| known == name));
        let (mut sources, mut job) =
            (Vec::new(), Job { tables: [&names[..], std::slice::from_ref(&decisions)].concat(), ..Job::default() });
        let mut options = self.options.clone();
        for (_, path) in options.iter_mut().filter(|(option, _)| option == "bad_rows") {
            *path = folder.path_to(Path::new(path))?;
        }
        for (name, file) in names.into_iter().zip(&self.files) {
            folder.refuse_own(file, &self.extension, self.golden.as_deref())?;
            let file = &folder.lasting(file, &name)?;
            // Read by the path as it was given, so that messages have that one.
            job.inputs.push((name.clone(), Input::Path(file.clone())));
            sources.push(Source { name, path: folder.path_to(file)?, options: options.clone(), remarks: Vec::new() });
        }
        let loads: String = sources.iter().map(|source| write::load(source, None)).collect();
        let mut read =
            self.run_draft(&format!("{loads}load {decisions} from {};", quote::text(DECISIONS)), job)?.tables;
        let decided = read.pop().into_iter().flat_map(|decisions| {
            let columns = ["left_source", "right_source"]
                .map(|name| find_columns(name, decisions.schema.fields().iter().map(|field| field.name().as_str())));
            let chunks =
                columns.concat().into_iter().flat_map(|column| as_texts(&decisions.batches, column)).collect_vec();
            crate::profile::texts(&chunks).flatten().unique().map(str::to_owned).collect_vec()
        });
        Ok(Inputs { sources, read, decided: decided.collect() })
    }

    fn profile(&self, sources: Vec<Source>, read: &[Output]) -> Result<Plan, Diagnostic> {
        let names = || read.iter().flat_map(|read| read.schema.fields()).map(|field| field.name().as_str());
        if let Some(key) = self.key.as_ref().filter(|key| find_columns(key, names()).is_empty()) {
            return Err(Diagnostic::error(format!("there is no column `{key}` to be the key")).suggest(key, names()));
        }
        let lexicon = Lexicon::new(self.packs);
        let table = |(read, file): (&Output, &PathBuf)| {
            Table::new(read, &file.to_string_lossy(), self.key.as_deref(), &lexicon)
        };
        let tables: Vec<Table> = read.iter().zip(&self.files).map(table).try_collect()?;
        let attributes = schema::unite(&tables);
        let features = Features::new(&attributes, &tables, self.across);
        let (keys, comparisons, checks) = Default::default();
        let mut plan = Plan {
            sources,
            tables,
            across: self.across,
            attributes,
            features,
            origin: None,
            neighbours: None,
            common_name: None,
            keys,
            comparisons,
            checks,
            learned: None,
        };
        let rows = plan.rows();
        let is_exact =
            |kind| !matches!(kind, Kind::Text | Kind::LongText | Kind::Category | Kind::Amount | Kind::Organisation);
        if plan.features.can_identify()
            && (rows <= NEIGHBOURS_UP_TO
                || plan.features.list.iter().filter(|feature| is_exact(feature.kind)).count() < 3)
        {
            plan.neighbours = Some((100_000 / rows.max(1)).clamp(10, 50));
        }
        Ok(plan)
    }
}
