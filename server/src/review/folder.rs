//! Review on an output folder. Answers go to its `decisions.csv`, and take effect when they are applied.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use hil_lang::Diagnostic;
use hil_learn::{SavedJob, is_sealed};
use hil_master_data::{RecordId, Result};
use hil_runner::comparison::PairComparison;
use hil_runner::{Job, PreparedScript, Report, ResultFolder};
use hil_transform::{Packs, Script};
use hil_workbench::answers::{AnswerFile, DECISIONS, decide};
use hil_workbench::audit::update_report;
use hil_workbench::clusters::Clusters;
use hil_workbench::report;
use hil_workbench::sheet::{Sheet, file_of};
use itertools::Itertools;
use serde_json::{Value, json};

use super::teaching::Teaching;
use super::{Decision, ReviewBackend, ReviewTables, Signature, locked};

const TABLES: [&str; 5] = ["golden", "lineage", "links", "review", "questions"];

pub struct Folder {
    pub(super) path: PathBuf,
    job: Job,
    packs: Packs,
    /// With the version of the tables and the rules that it is for.
    teaching: Mutex<Option<(u128, Arc<Teaching>)>>,
    /// With the version of their files.
    tables: Mutex<Option<(u128, Arc<ReviewTables>)>>,
    applying: Mutex<()>,
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

fn version_of(files: impl Iterator<Item = PathBuf>) -> u128 {
    files.filter_map(|file| modified(&file)?.duration_since(UNIX_EPOCH).ok()).map(|age| age.as_nanos()).sum()
}

impl Folder {
    /// `None` if it has no table of clusters. `job` has the threads and the memory for running its rules.
    pub fn at(path: &Path, job: Job, packs: Packs) -> Option<Self> {
        file_of(path, "clusters")?;
        let (teaching, tables, applying) = Default::default();
        let folder = Self { path: path.to_owned(), job, packs, teaching, tables, applying };
        folder.teaching();
        Some(folder)
    }

    fn rules(&self) -> PathBuf {
        self.path.join(ResultFolder::RULES)
    }

    pub(super) fn teaching(&self) -> Arc<Teaching> {
        let version = version_of(file_of(&self.path, "clusters").into_iter().chain([self.rules()]));
        let mut known = locked(&self.teaching);
        known.take_if(|(known_version, _)| *known_version != version);
        known.get_or_insert_with(|| (version, Teaching::start(&self.path, &self.job, self.packs))).1.clone()
    }

    pub(super) fn has_rules(&self) -> bool {
        self.rules().is_file()
    }

    /// Whether the answers have changed since the tables were written.
    pub(super) fn is_behind(&self) -> bool {
        modified(&self.path.join(DECISIONS)) > file_of(&self.path, "clusters").and_then(|file| modified(&file))
    }

    /// Writes the folder again. Learned rules are learned again, and any others are run as they are. Returns which.
    pub(super) fn apply(&self) -> Result<bool> {
        let (_one_at_a_time, rules) = (locked(&self.applying), self.rules());
        let (text, path) = (Script::read_text(&rules)?, self.path.join(ResultFolder::REPORT));
        let saved = SavedJob::of_rules(&rules, &text);
        let is_learned = saved.is_some() && is_sealed(&text);
        match saved {
            Some(saved) if is_learned => {
                saved.request(&self.path, self.job.clone(), self.packs, report).run().map_err(|fault| fault.errors)?;
            }
            saved => {
                ResultFolder { path: &self.path, extension: "csv" }.check_report()?;
                let (notes, warnings) = saved.map(|saved| (saved.notes, saved.warnings)).unwrap_or_default();
                let report = Some(Report { path: Some(path.clone()), render: report, notes, warnings });
                let (script, job) =
                    (Script::parse(&rules.display().to_string(), &text, &self.path, self.packs), self.job.clone());
                let placed = |error: Diagnostic| match error.span.map(|span| script.sources().position(span)) {
                    Some((file, line)) => error.hint(format!("that is on line {line} of {file}")),
                    None => error,
                };
                PreparedScript::new(&script, &job)
                    .run(&job, report.as_ref())
                    .map_err(|errors| errors.into_iter().map(placed).collect_vec())?;
            }
        }
        update_report(&path, None).map(|_| is_learned)
    }
}

impl ReviewBackend for Folder {
    fn tables(&self) -> Result<Arc<ReviewTables>> {
        let mut known = locked(&self.tables);
        let version = version_of(TABLES.iter().chain(&["clusters"]).filter_map(|table| file_of(&self.path, table)));
        known.take_if(|(known_version, _)| *known_version != version);
        if let Some((_, tables)) = &*known {
            return Ok(tables.clone());
        }
        let [golden, lineage, links, review, questions] = TABLES.map(|table| Sheet::of_folder(&self.path, table));
        let tables =
            ReviewTables::new(Clusters::of_folder(&self.path)?, [golden?, lineage?, links?, review?, questions?])?;
        Ok(known.insert((version, tables.into())).1.clone())
    }

    fn decisions(&self) -> Result<Vec<Decision>> {
        let decided = AnswerFile::read(self.path.join(DECISIONS))?.answered().into_iter();
        Ok(decided.map(|(records, same)| Decision { records, same, at: None, author: Default::default() }).collect())
    }

    fn decide(&self, pairs: &[[RecordId; 2]], same: Option<bool>, _: Signature) -> Result<()> {
        let tables = self.tables()?;
        pairs.iter().flatten().filter(|_| same.is_some()).try_for_each(|record| tables.row(record).map(drop))?;
        if let Some([twice, _]) = pairs.iter().find(|[a, b]| a == b) {
            return Err(Diagnostic::error(format!("{twice} is named twice")).into());
        }
        decide(&self.path, &pairs.iter().map(|pair| (pair.clone(), same)).collect_vec())
    }

    fn entity(&self, tables: &ReviewTables, record: &RecordId) -> Result<(Value, Vec<RecordId>)> {
        let (row, ReviewTables { clusters, golden, lineage, .. }) = (tables.row(record)?, tables);
        let rows_in = |sheet: &Sheet| {
            let id = sheet.find(clusters.id_name());
            (
                id,
                (0..sheet.len())
                    .filter(|&other| id.is_some_and(|id| sheet.text(id, other) == clusters.id(row)))
                    .collect_vec(),
            )
        };
        let (id, rows) = rows_in(golden);
        let golden =
            rows.first().map(|&row| golden.cells((0..golden.names.len()).filter(|&column| Some(column) != id), row));
        let traced = ["column", "value", "function", "source", "key"];
        let columns = lineage.require(traced)?;
        let origin = |row: usize| {
            traced.iter().zip(columns).map(|(&name, column)| (name, lineage.text(column, row))).collect::<Value>()
        };
        let lineage: Value = rows_in(lineage).1.into_iter().map(origin).collect();
        let members: Value = tables.members(row).iter().map(|&row| tables.record(row)).collect();
        let entity = json!({"entity_id": clusters.id(row), "golden": golden, "members": members, "lineage": lineage, "history": []});
        Ok((entity, tables.members(row).iter().map(|&row| clusters.record(row)).collect()))
    }

    fn compare(&self, pair: [&RecordId; 2]) -> Result<PairComparison> {
        let teaching = self.teaching();
        let mut found =
            teaching.links().into_iter().flatten().flatten().filter_map(|link| link.compare(pair).transpose());
        Ok(found.next().transpose()?.unwrap_or_default())
    }

    fn summary(&self, tables: &ReviewTables) -> Result<Value> {
        Ok(json!({"kind": "folder", "records": tables.clusters.rows.len(), "entities": tables.clusters.members.len()}))
    }

    fn as_folder(&self) -> Option<&Folder> {
        Some(self)
    }
}
