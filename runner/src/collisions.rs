//! Checking, before any work, that each output can be written and takes the place of nothing that it should not.

use std::path::{Path, PathBuf};

use arrow::datatypes::Schema;
use hil_lang::Diagnostic;
use hil_storage::{
    Location, Object, ReadSet, StagedFiles, Staging, WriteOptions, housekeeping, identity, is_same_file,
};
use hil_transform::failure::{Failure, Result, all, both, fail};

use crate::delivery::Destination;
use crate::session::Session;
use crate::targets::CompiledTarget;

/// What a run has to write so far.
#[derive(Default)]
struct Outputs {
    /// Of files and folders, in one spelling each.
    paths: Vec<PathBuf>,
    tables: Vec<String>,
    /// The files of the databases that are in one.
    databases: Vec<PathBuf>,
    rule_file: PathBuf,
}

fn refuse_input(what: impl std::fmt::Display) -> Result<()> {
    fail(
        Diagnostic::error(format!("{what} is an input, and would be replaced"))
            .hint("name another place for the output"),
    )
}

fn refuse_second(what: impl std::fmt::Display) -> Result<()> {
    fail(Diagnostic::error(format!("{what} is stored into twice")))
}

impl Outputs {
    fn has_path(&self, path: &Path) -> bool {
        let whole = identity(path);
        let overlaps =
            |known: &PathBuf| known.starts_with(&whole) || whole.starts_with(known) || is_same_file(known, path);
        self.paths.iter().chain(&self.databases).any(overlaps)
    }

    fn add_path(&mut self, path: &Path, protected: &ReadSet) -> Result<()> {
        // A device or a pipe takes any number of outputs.
        if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            return Ok(());
        } else if let Some(input) = protected.file_at(path) {
            return refuse_input(input.display());
        } else if self.rule_file.is_file() && is_same_file(&self.rule_file, path) {
            return fail(Diagnostic::error(format!("{} holds these rules, and would be replaced", path.display())));
        } else if self.has_path(path) {
            return refuse_second(path.display());
        }
        self.paths.push(identity(path));
        Ok(())
    }

    fn add(
        &mut self,
        location: &Location,
        name: &str,
        schema: &Schema,
        options: &WriteOptions,
        protected: &ReadSet,
    ) -> Result<()> {
        let file = location.file();
        let Some(table) = Staging::check(location, name, schema, options)? else {
            // Whole files go into a folder, whose others stay.
            let file = file.filter(|_| options.format != Some(hil_storage::Format::Files));
            return file.map_or(Ok(()), |path| self.add_path(&path, protected));
        };
        if protected.has_table(&table.identity)? {
            return refuse_input(table.shown);
        } else if table.replaces && self.tables.contains(&table.identity) {
            return refuse_second(table.shown);
        } else if let Some(file) = file.as_ref().filter(|file| self.paths.iter().any(|known| is_same_file(known, file)))
        {
            return refuse_second(file.display());
        }
        self.tables.push(table.identity);
        self.databases.extend(file.as_deref().map(identity));
        Ok(())
    }

    fn add_folder(&mut self, path: &Path, overwrites: bool, protected: &ReadSet) -> Result<()> {
        StagedFiles::check_upload(path)?;
        if overwrites {
            housekeeping::check_removable(path)?;
        } else if hil_storage::exists(path)? {
            let exists = Diagnostic::error(format!("the output folder {} already exists", path.display()));
            return fail(exists.hint(format!("remove it first, as `rmf {}` does in a Pig script", path.display())));
        }
        self.add_path(path, protected)
    }
}

/// A `store` may replace what its own rules load, but no other output may.
pub(super) fn check_paths(session: &Session, targets: &[CompiledTarget], report: Option<&Path>) -> Result<()> {
    let (job, sources, read) = (&session.workspace.job, session.workspace.sources.all(), session.workspace.read_set());
    let mut outputs =
        Outputs { rule_file: session.script.sources().name(session.script.root).into(), ..Outputs::default() };
    let stores = all(targets.iter().map(|target| {
        let protected = if target.span.is_some() { &job.protected } else { &read };
        match &target.destination {
            Destination::Store(location, _) if job.only_files && location.is_remote() => Ok(()),
            Destination::Folder(path, _) if job.only_files && Object::at(path).is_some() => Ok(()),
            Destination::Store(location, options) => {
                outputs.add(location, &target.name, &target.schema, options, protected)
            }
            Destination::Folder(path, overwrites) => outputs.add_folder(path, *overwrites, protected),
            Destination::Dump | Destination::Table => Ok(()),
        }
        .map_err(|failure: Failure| failure.at(target.span))
    }));
    let set_aside = all(sources.iter().filter_map(|source| source.bad_rows.as_ref()).map(|(path, rows)| {
        if identity(path).is_file() && read.file_at(path).is_some() {
            return fail(Diagnostic::error(format!("`bad_rows` would replace {}, which is an input", path.display())));
        }
        outputs.add(&Location::File(path.clone()), &rows.name, &rows.schema, &WriteOptions::default(), &read)
    }));
    if let Some(path) = report {
        if outputs.add_path(path, &read).is_err() {
            let path = path.display();
            return fail(Diagnostic::error(format!("the report would replace {path}, which the run reads or writes")));
        }
        StagedFiles::check_upload(path)?;
    }
    both(stores, set_aside).map(drop)
}
