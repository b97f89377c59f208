//! The output folder: paths from it, and the files in it that must not be lost.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use hil_lang::Diagnostic;
use hil_lang::ast::{ExprKind, StatementKind, Store};
use hil_lang::names::unused;
use hil_runner::{Output, ResultFolder, Writer};
use hil_storage::{Access, Location, Object, Provisional, ReadOptions, ReadSet, Staging, WriteOptions, identity};
use hil_transform::{PAIR_COLUMNS, Script};
use xxhash_rust::xxh3::xxh3_64;

use crate::given::{Given, Rows};
use crate::saved::SavedJob;

pub(crate) const RULES: &str = ResultFolder::RULES;
pub(crate) const REPORT: &str = ResultFolder::REPORT;
pub(crate) const DECISIONS: &str = "decisions.csv";

/// A look-up writes these only if it is asked to.
const OPTIONAL_TABLES: [&str; 4] = ["candidates", "golden", "lineage", "values"];

const SEAL: &str = ResultFolder::SEAL;

pub(crate) struct Folder {
    pub path: PathBuf,
    /// Of the tables.
    extension: String,
    /// The rule file that is there already.
    earlier: Option<String>,
    /// Whether an earlier run wrote it.
    is_own: bool,
    /// What was made for this run, and goes again if it fails.
    made: Provisional,
    /// The sources that came as tables, and the files that the rules load them from.
    copies: Vec<(PathBuf, Output)>,
}

fn fault(path: &Path, cause: impl Into<hil_storage::Error>) -> Diagnostic {
    let cause = hil_storage::Error { file: Some(path.display().to_string()), ..cause.into() };
    hil_transform::from_storage(&cause, Diagnostic::error)
}

/// Line ends do not count, since version control may change them.
fn seal(rules: &str) -> String {
    format!("{SEAL}{:016x}", xxh3_64(rules.replace('\r', "").as_bytes()))
}

pub(crate) fn sealed(rules: &str) -> String {
    let rules = format!("{rules}\n");
    format!("{rules}{}\n", seal(&rules))
}

/// Whether the rules are as they were learned.
pub fn is_sealed(rules: &str) -> bool {
    rules.rfind(SEAL).is_some_and(|end| rules[end..].trim_end() == seal(&rules[..end]))
}

impl Folder {
    /// Makes the folder and an empty file of decisions, where they are missing. `extension` is that of the `tables`.
    pub fn open(path: &Path, tables: &[&str], extension: &str, force: bool) -> Result<Self, Diagnostic> {
        let rules = path.join(RULES);
        let exists = |file: &Path| hil_storage::exists(file).map_err(|cause| fault(path, cause));
        let earlier = exists(&rules)?.then(|| Script::read_text(&rules)).transpose()?;
        let results = ResultFolder { path, extension };
        // `--force` vouches for a rule file that has lost the marks of a learned one.
        let is_own = results.writer()? == Some(Writer::Learner) || force && earlier.is_some();
        if !force && !earlier.as_deref().is_none_or(is_sealed) {
            return Err(Diagnostic::error(format!("{} has been edited, and would be replaced", rules.display()))
                .hint(format!("`hil run {}` runs it as it is", rules.display()))
                .hint("`--force` replaces it, and `-o` names another folder"));
        }
        // One would leave tables of the other beside rules that no longer give them.
        let looked_up =
            earlier.as_ref().filter(|_| is_own).and_then(|_| SavedJob::of_folder(path)).map(|job| job.lookup.is_some());
        if let Some(looked_up) = looked_up.filter(|&looked_up| looked_up != tables.contains(&"matches")) {
            let command = if looked_up { "`hil lookup`" } else { "`hil dedup` or `hil link`" };
            let error =
                Diagnostic::error(format!("{} has the results of {command}, which would be lost", path.display()));
            return Err(error.hint("`-o` names another folder"));
        }
        // An export has no report, so one of ours shows the folder of a run whose rules were deleted.
        results.check_report()?;
        let is_own = is_own || earlier.is_none() && exists(&path.join(REPORT))? && exists(&path.join(DECISIONS))?;
        results.check_tables(tables, is_own, "entity_id")?;
        if !is_own && exists(&path.join(REPORT))? {
            return Err(ResultFolder::foreign(&path.join(REPORT)));
        }
        let mut folder = Self {
            path: path.to_owned(),
            extension: extension.to_owned(),
            earlier,
            is_own,
            made: Provisional::default(),
            copies: Vec::new(),
        };
        folder.made.add_folders(path).map_err(|cause| fault(path, cause))?;
        if !exists(&path.join(DECISIONS))? {
            folder.create(DECISIONS, &mut format!("{}\n", PAIR_COLUMNS.join(",")).as_bytes(), Access::default())?;
        }
        Ok(folder)
    }

    fn create(&mut self, name: &str, bytes: &mut dyn Read, access: Access) -> Result<PathBuf, Diagnostic> {
        let path = self.path.join(name);
        self.check_replaceable(&path)?;
        self.made.add_file(&path, bytes, access).map_err(|cause| fault(&path, cause))?;
        Ok(path)
    }

    fn check_replaceable(&self, path: &Path) -> Result<(), Diagnostic> {
        let is_foreign = !self.is_own && hil_storage::exists(path).map_err(|cause| fault(path, cause))?;
        if is_foreign { Err(ResultFolder::foreign(path)) } else { Ok(()) }
    }

    /// The rule file, the copies that it loads, and the saved job. The decisions will name records, so they are limited too.
    pub fn stage(&self, rules: &str, job: &SavedJob, access: Access) -> Result<Staging, Diagnostic> {
        let decisions = self.path.join(DECISIONS);
        if Object::at(&decisions).is_none() {
            access.restrict(&decisions).map_err(|cause| fault(&decisions, cause))?;
        }
        let (mut staging, path) = (Staging::new(access), self.path.join(RULES));
        staging.stage_text(&path, rules).map_err(|cause| fault(&path, cause))?;
        let path = self.path.join(SavedJob::FILE);
        let written = staging.stage_with(&path, |out| Ok(serde_json::to_writer(out, job)?));
        written.map_err(|cause| fault(&path, cause))?;
        for (path, Output { name, schema, batches, .. }) in &self.copies {
            self.check_replaceable(path)?;
            let staged = staging.stage(&Location::File(path.clone()), name, schema, batches, &WriteOptions::default());
            staged.map_err(|cause| fault(path, cause))?;
        }
        Ok(staging)
    }

    /// The file that a table will be kept in, which is none of the `sources`.
    pub fn copy_of(&mut self, table: &Output, name: &str, sources: &[Given]) -> PathBuf {
        let path = |stem: &str| copy_path(&self.path, stem);
        let is_taken = |stem: &str| {
            let is_read =
                |source: &Given| matches!(&source.rows, Rows::File(file) if identity(file) == identity(&path(stem)));
            sources.iter().any(is_read) || self.copies.iter().any(|(copy, _)| *copy == path(stem))
        };
        let path = path(&unused(&as_file_name(name), is_taken));
        self.copies.push((path.clone(), table.clone()));
        path
    }

    /// A path that can be read again: `input` itself or, of a pipe, a copy in the folder.
    pub fn lasting(&mut self, input: &Path, source: &str) -> Result<PathBuf, Diagnostic> {
        let mut stream: Box<dyn Read> = match input.metadata() {
            _ if input == Path::new("-") => Box::new(std::io::stdin()),
            Ok(file) if !file.is_file() && !file.is_dir() => {
                Box::new(File::open(input).map_err(|cause| fault(input, cause))?)
            }
            _ => return Ok(input.to_owned()),
        };
        let mut read = ReadSet::default();
        read.add(&[Location::new(Path::new(""), input)], &ReadOptions::default());
        self.create(&format!("{}.piped", as_file_name(source)), &mut stream, read.access())
    }

    /// The run has succeeded, and has written `tables`. The others of an earlier run would contradict them, and go.
    pub fn keep(self, mut staging: Staging, tables: &[&str], inputs: &[Given]) -> Result<(), Diagnostic> {
        let rules = self.path.join(RULES);
        if self.earlier.is_some() && Script::read_text(&rules).is_ok_and(|now| self.earlier != Some(now)) {
            let error = Diagnostic::error(format!("{} was edited during the run, and is kept", rules.display()));
            return Err(error.hint(format!("`hil run {}` writes the tables that it gives", rules.display())));
        }
        staging.adopt(self.made);
        staging.commit().map_err(|cause| fault(&self.path.join(RULES), cause))?;
        let (earlier, _) = hil_lang::parse(
            hil_lang::FileId::default(),
            self.earlier.as_deref().filter(|rules| is_sealed(rules)).unwrap_or_default(),
        );
        let was_stored = |file: &str| {
            let is_it = |store: &Store| matches!(&store.path.kind, ExprKind::Text(path) if path == file);
            earlier
                .statements
                .iter()
                .any(|statement| matches!(&statement.kind, StatementKind::Store(store) if is_it(store)))
        };
        let files = OPTIONAL_TABLES
            .iter()
            .filter(|name| !tables.contains(name))
            .map(|name| format!("{name}.{}", self.extension));
        let outdated = files.filter(|file| was_stored(file)).map(|file| self.path.join(file));
        for path in outdated.filter(|path| {
            !inputs.iter().any(|input| matches!(&input.rows, Rows::File(file) if identity(file) == identity(path)))
        }) {
            if hil_storage::exists(&path).map_err(|cause| fault(&path, cause))? {
                hil_storage::housekeeping::remove(&path, self.extension.ends_with('/'))
                    .map_err(|cause| fault(&path, cause))?;
            }
        }
        Ok(())
    }

    /// The checksum that the earlier rules have for a source.
    pub fn earlier_checksum(&self, source: &str) -> Option<String> {
        let (script, _) = hil_lang::parse(hil_lang::FileId::default(), self.earlier.as_ref()?);
        let options = script.statements.into_iter().find_map(|statement| match statement.kind {
            StatementKind::Load(load) if load.name.text == source => Some(load.options),
            _ => None,
        });
        match options?.into_iter().find(|option| option.name.text == "checksum")?.value.kind {
            ExprKind::Text(checksum) => Some(checksum),
            _ => None,
        }
    }

    /// How the rules reach `target`: by a relative path, unless they are in S3 or the two share nothing but the root.
    fn path_to(&self, target: &Path) -> Result<String, Diagnostic> {
        let text = as_text(target)?;
        match Location::new(Path::new(""), target) {
            Location::File(_) => {}
            Location::Url(url) if let Some(file) = url.file() => {
                return Ok(url.with_file(&self.path_to(&file)?).to_string());
            }
            _ => return Ok(text.to_owned()),
        }
        let (from, to) = (identity(&self.path), identity(target));
        let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
        let is_near = Object::at(&from).is_none()
            && from.components().take(shared).any(|part| matches!(part, Component::Normal(_)));
        let up = from.components().skip(shared).map(|_| Component::ParentDir);
        let path: PathBuf = if is_near { up.chain(to.components().skip(shared)).collect() } else { to };
        Ok(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    }

    /// `--golden` must not name one of its own files.
    pub fn refuse_own(&self, golden: &Path) -> Result<(), Diagnostic> {
        if hil_storage::is_same_file(golden, &self.path.join(RULES)) {
            return Err(Diagnostic::error(format!("{} is stored into twice", golden.display())));
        }
        Ok(())
    }
}

/// As [`Folder::path_to`]. Rules that are in no folder start at the working directory.
pub(crate) fn path_from(folder: Option<&Folder>, target: &Path) -> Result<String, Diagnostic> {
    folder.map_or_else(|| as_text(target).map(str::to_owned), |folder| folder.path_to(target))
}

pub(crate) fn copy_path(folder: &Path, stem: &str) -> PathBuf {
    folder.join(format!("{stem}.input.parquet"))
}

/// A source may have any name, and that must not lead out of the folder.
fn as_file_name(source: &str) -> String {
    source.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

fn as_text(path: &Path) -> Result<&str, Diagnostic> {
    path.to_str().ok_or_else(|| Diagnostic::error(format!("{}: the name is not UTF-8", path.display())))
}
