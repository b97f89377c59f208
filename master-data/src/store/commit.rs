//! Taking the turn to write, and making a change last.

use std::sync::Arc;

use hil_runner::Job;
use hil_storage::Provisional;
use hil_storage::store::{ModelFile, Removal, Sink, Writer};

use super::Store;
use crate::answers::Applied;
use crate::compiled::Compiled;
use crate::events::Author;
use crate::generation::{Entries, Next};
use crate::rules::Model;
use crate::scrubbing::Scrubber;
use crate::view::View;
use crate::{Error, Result};

/// How a change is to be written.
pub(super) enum Commit {
    /// What the view has.
    InPlace,
    /// With the rules, if they are new.
    Rewrite(Box<Next>, Option<Box<Compiled>>),
    /// As the view has it, and with these entries too.
    Upgrade(Entries),
    /// As the view has it, with the model if that is new.
    Scrub(Scrubber, Option<Model>),
}

/// The last chance to stop.
fn confirm(job: &Job) -> hil_storage::Result<()> {
    Provisional::default().keep(|| Ok(job.memory.proceed()?))
}

fn model_file(model: &Model) -> Result<Arc<ModelFile>> {
    Ok(ModelFile::new(serde_json::to_vec(model)?).into())
}

/// Writes a generation. Gives the checksum of its model.
pub(super) fn fill(writer: &mut dyn Writer, view: &View, compiled: &Compiled, next: Next, job: &Job) -> Result<u64> {
    job.announce("writing");
    write_entries(writer, &compiled.model, next.into_entries(view, compiled, &job.memory)?, job)
}

fn write_entries(writer: &mut dyn Writer, model: &Model, entries: Entries, job: &Job) -> Result<u64> {
    let (model, mut sorted) = (model_file(model)?, Some(entries.sorter.sorted()?));
    writer.replace(model.clone(), Removal::AfterReaders, &mut |sink| {
        // They are dropped before the new tree is opened.
        for mut sorted in sorted.take().into_iter() {
            while let Some((key, value)) = sorted.next_entry()? {
                job.memory.proceed()?;
                sink(key, value)?;
            }
        }
        confirm(job)
    })?;
    Ok(model.checksum)
}

/// A copy has nothing of what was ever removed or replaced, unlike the files that it is made from.
fn copy_scrubbed(view: &View, scrubber: &Scrubber, sink: &mut Sink, job: &Job) -> Result<()> {
    view.for_each(&[], |key, value| {
        job.memory.proceed()?;
        Ok(sink(key, scrubber.scrubbed(key, value)?.as_deref().unwrap_or(value))?)
    })
}

impl Store {
    /// `work` gets the store as it is once the turn has come, and makes its changes in the view.
    pub(super) fn write(
        &self,
        work: impl FnOnce(&mut View, &Author, &Job) -> Result<(Applied, Commit)> + Send,
    ) -> Result<Applied> {
        let (author, job) = (self.author.checked()?, &self.job_of_call());
        let mut writer = self.shared.handle.writer()?;
        let (snapshot, earlier) = self.snapshot()?;
        let outcome = self.shared.writers.run(|| {
            let mut view = View::new(&earlier, &snapshot);
            let (applied, commit) = work(&mut view, &author, job)?;
            if !self.is_dry_run {
                self.commit(&mut *writer, view, commit, job)?;
            }
            Ok(applied)
        });
        let warnings = earlier.rules.take_warnings();
        let mut applied = outcome.map_err(|error: Error| error.within(earlier.rules.sources()))?;
        applied.warnings.extend(warnings);
        if applied.sources.is_none() && !applied.warnings.is_empty() {
            applied.sources = Some(earlier.rules.sources().clone());
        }
        Ok(applied)
    }

    fn commit(&self, writer: &mut dyn Writer, view: View, commit: Commit, job: &Job) -> Result<()> {
        match commit {
            Commit::InPlace => {
                let changes = view.draft.into_changes();
                if !changes.is_empty() {
                    confirm(job).and_then(|()| writer.apply(&changes))?;
                }
            }
            Commit::Rewrite(next, None) => drop(fill(writer, &view, view.compiled, *next, job)?),
            Commit::Rewrite(next, Some(compiled)) => {
                let filled = fill(writer, &view, &compiled, *next, job);
                self.remember((filled.map_err(|error| error.within(compiled.rules.sources()))?, *compiled));
            }
            Commit::Upgrade(mut entries) => {
                view.for_each(&[], |key, value| Ok(entries.sorter.push(key, value)?))?;
                write_entries(writer, &view.compiled.model, entries, job)?;
            }
            Commit::Scrub(scrubber, model) => {
                job.announce("writing");
                let mut failure = None;
                let replaced = writer.replace(
                    model_file(model.as_ref().unwrap_or(&view.compiled.model))?,
                    Removal::AtOnce,
                    &mut |sink| {
                        failure = copy_scrubbed(&view, &scrubber, sink, job).err();
                        if failure.is_some() {
                            Err(hil_storage::Error::new("the copy is not whole"))
                        } else {
                            confirm(job)
                        }
                    },
                );
                failure.map_or(replaced.map_err(Error::from), Err)?;
            }
        }
        Ok(())
    }
}
