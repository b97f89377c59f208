//! Changing a store: in place if the change is small, and else by filling the next generation.

use std::sync::{Arc, PoisonError};

use hil_storage::store::{Folder, Generation, Tree};
use hil_transform::Script;
use itertools::Itertools;

use super::{Current, Rows, Store, confirm, fill};
use crate::answers::Applied;
use crate::change::{Change, Edits};
use crate::compiled::Compiled;
use crate::layout::{REVISION, STATE, State};
use crate::rebuild::Rebuilt;
use crate::rules::Prepared;
use crate::snapshot::Snapshot;
use crate::succession::Version;
use crate::view::{View, places};
use crate::{ErrorKind, RecordId, Result, Trigger, verify};

/// A change of more records than this rewrites the store, as does one of a tenth of them unless they are few.
const MOST_IN_PLACE: usize = 10_000;
const FEW: usize = 1_000;

/// A generation that is complete, but not yet the current one.
struct Next {
    filled: (Tree, Generation),
    /// If the rules are new.
    compiled: Option<Compiled>,
}

impl Store {
    /// `work` makes its changes in the view, or else fills the next generation.
    fn write(
        &self,
        work: impl FnOnce(&mut View, &Folder) -> Result<(Applied, Option<Next>)> + Send,
    ) -> Result<Applied> {
        let mut folder = self.shared.folder.lock().unwrap_or_else(PoisonError::into_inner);
        let (borrowed, earlier) = (&*folder, self.current().compiled.clone());
        let outcome = self.read(|mut view| work(&mut view, borrowed).map(|done| (done, view.draft.into_changes())));
        let warnings = earlier.rules.take_warnings();
        let ((mut applied, next), changes) = outcome?;
        applied.warnings.extend(warnings);
        if applied.sources.is_none() && !applied.warnings.is_empty() {
            applied.sources = Some(earlier.rules.sources().clone());
        }
        let exclusive = || self.shared.current.write().unwrap_or_else(PoisonError::into_inner);
        match next {
            Some(Next { filled: (tree, generation), compiled }) => {
                let next =
                    Current { tree: folder.switch(generation, tree)?, compiled: compiled.map_or(earlier, Arc::new) };
                drop(std::mem::replace(&mut *exclusive(), next));
                // The change has been made, and what cannot go now goes at the next opening.
                let _ = folder.tidy();
            }
            None if changes.is_empty() => {}
            None => confirm(&self.job).and_then(|()| Ok(exclusive().tree.apply(&changes)?))?,
        }
        Ok(applied)
    }

    pub fn upsert(&self, source: &str, rows: Rows) -> Result<Applied> {
        self.write(|view, folder| {
            let source = view.compiled.source(source)?;
            let (rows, warnings) = self.conform(view, source, rows, true)?;
            let edits = Edits::new(view, source, rows.into_iter().map(|(key, row)| (key, Some(row))).collect())?;
            let (mut applied, next) = self.edit(view, folder, edits, Trigger::Upsert)?;
            applied.warnings.splice(..0, warnings);
            Ok((applied, next))
        })
    }

    pub fn delete(&self, source: &str, keys: Vec<String>) -> Result<Applied> {
        self.write(|view, folder| {
            let rows = keys.into_iter().unique().map(|key| (key, None)).collect();
            let edits = Edits::new(view, view.compiled.source(source)?, rows)?;
            self.edit(view, folder, edits, Trigger::Delete)
        })
    }

    fn edit(
        &self,
        view: &mut View,
        folder: &Folder,
        edits: Edits,
        trigger: Trigger,
    ) -> Result<(Applied, Option<Next>)> {
        let (job, compiled, counts) = (&self.job, view.compiled, edits.counts());
        if edits.len() == 0 {
            return Ok((counts, None));
        }
        let state = view.state()?;
        if (state.records, state.cursor) == (0, 0) {
            // Statistics of no records at all would only mislead.
            let survey =
                |empty: &Snapshot| Rebuilt::afresh(compiled, &edits.new, &empty.decisions, job, self.shared.packs);
            return self.renew(view, folder, trigger, survey);
        } else if edits.len() <= (state.records as usize / 10).clamp(FEW, MOST_IN_PLACE) {
            job.announce("resolving");
            return Ok((Applied { events: Change::new(view, &job.memory)?.edit(&edits, trigger)?, ..counts }, None));
        }
        job.announce("reading");
        let (snapshot, replaced) = (Snapshot::read(view, &job.memory)?, places(&edits.old));
        let kept = snapshot.records.iter().filter(|stored| !replaced.contains_key(&stored.number));
        let records = kept.cloned().chain(edits.new).collect();
        let write = |snapshot: &Snapshot, prepared: &Prepared| fill(folder, compiled, snapshot, prepared, job);
        let (filled, events) = snapshot.advance([compiled; 2], records, trigger, job, write)?;
        Ok((Applied { events, ..counts }, Some(Next { filled, compiled: None })))
    }

    /// `same` is `None` to take a decision back.
    pub fn decide(&self, records: [&RecordId; 2], same: Option<bool>) -> Result<Applied> {
        self.decide_all(&[records], same)
    }

    /// All of them or none.
    pub fn decide_all(&self, pairs: &[[&RecordId; 2]], same: Option<bool>) -> Result<Applied> {
        self.write(|view, _| {
            let decide = |&records| Change::new(view, &self.job.memory)?.decide(records, same);
            let events = pairs.iter().map(decide).flatten_ok().try_collect()?;
            Ok((Applied { events, ..Applied::default() }, None))
        })
    }

    /// Without a script, by the store's own rules. The handle's job has the script's params, inputs and entity.
    pub fn rebuild(&self, script: Option<&Script>) -> Result<Applied> {
        let (job, packs) = (&self.job, self.shared.packs);
        self.write(|view, folder| {
            self.renew(view, folder, Trigger::Rebuild, |snapshot| match script {
                Some(script) => Rebuilt::anew(view.compiled, snapshot, script, job.entity.as_deref(), job, packs),
                None => Rebuilt::afresh(view.compiled, &snapshot.records, &snapshot.decisions, job, packs),
            })
        })
    }

    /// Resolves a store of an earlier [`REVISION`] again, with the same statistics, if its rules now give other pairs.
    pub(super) fn catch_up(&self) -> Result<()> {
        if self.read(|view| view.state())?.revision >= REVISION {
            return Ok(());
        }
        let resolve = |view: &mut View, folder: &Folder| {
            if verify::first_difference(view, &self.job)?.is_none() {
                view.put((vec![STATE], serde_json::to_vec(&State { revision: REVISION, ..view.state()? })?));
                return Ok((Applied::default(), None));
            }
            let (compiled, snapshot) = (view.compiled, Snapshot::read(view, &self.job.memory)?);
            let write =
                |snapshot: &Snapshot, prepared: &Prepared| fill(folder, compiled, snapshot, prepared, &self.job);
            let records = snapshot.records.clone();
            let (filled, _) = snapshot.advance([compiled; 2], records, Trigger::Rebuild, &self.job, write)?;
            Ok((Applied::default(), Some(Next { filled, compiled: None })))
        };
        match self.write(resolve) {
            // A record that the rules now refuse must not keep its owner from mending or dumping the store.
            Err(error) if error.kind == ErrorKind::Input => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// Fills the next generation, with the statistics and the records that `survey` gives.
    fn renew(
        &self,
        view: &View,
        folder: &Folder,
        trigger: Trigger,
        survey: impl FnOnce(&Snapshot) -> Result<Rebuilt>,
    ) -> Result<(Applied, Option<Next>)> {
        let (job, earlier) = (&self.job, view.compiled);
        job.announce("reading");
        let snapshot = Snapshot::read(view, &job.memory)?;
        let Rebuilt { compiled, records, warnings, sources, .. } = survey(&snapshot)?;
        let counts = Version { compiled: &compiled, records: &records }
            .counts_since(Version { compiled: earlier, records: &snapshot.records });
        let write = |snapshot: &Snapshot, prepared: &Prepared| fill(folder, &compiled, snapshot, prepared, job);
        let advanced = snapshot.advance([earlier, &compiled], records, trigger, job, write);
        let (filled, events) = advanced.map_err(|error| error.within(compiled.rules.sources()))?;
        Ok((Applied { events, warnings, sources, ..counts }, Some(Next { filled, compiled: Some(compiled) })))
    }
}
