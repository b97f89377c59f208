//! Changing a store: in place if the change is small, and else by filling the next generation.

use hil_lang::Diagnostic;
use hil_runner::Job;
use hil_transform::Script;
use itertools::Itertools;

use super::commit::Commit;
use super::{Rows, Store};
use crate::answers::Applied;
use crate::change::Change;
use crate::edits::Edits;
use crate::erasure::Erasure;
use crate::generation::{Entries, advance, introduce_contacts};
use crate::layout::{CONTACT_COLUMNS, REVISION, STATE, State};
use crate::present::Present;
use crate::rebuild::Rebuilt;
use crate::succession::{Cause, Version};
use crate::view::{View, places};
use crate::{Error, ErrorKind, Event, Receipt, RecordId, Result, Trigger, verify};

/// A change of more records than this rewrites the store, as does one of a tenth of them unless they are few.
const MOST_IN_PLACE: usize = 10_000;
const FEW: usize = 1_000;

/// What an upsert does with the records of its source that it is not given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Keep,
    /// Unless they are more than a fifth.
    Delete,
    DeleteAny,
}

fn in_place(events: Vec<Event>) -> (Applied, Commit) {
    (Applied { events, ..Applied::default() }, Commit::InPlace)
}

impl Store {
    pub fn upsert(&self, source: &str, rows: Rows, missing: Missing) -> Result<Applied> {
        // A pipe or a database may be slow, so the rows are read before the turn to write is taken.
        let (snapshot, compiled) = self.snapshot()?;
        let conform = || self.conform(&View::new(&compiled, &snapshot), compiled.source(source)?, rows, true);
        let (conformed, warnings) = match rows {
            Rows::File(_) => super::Pool::new(&self.job)?.run(conform),
            Rows::Table(..) | Rows::Csv(..) => self.shared.writers.run(conform),
        }?;
        let fields = compiled.model.sources()[compiled.source(source)?].fields();
        drop(snapshot);
        self.write(|view, author, job| {
            let source = view.compiled.source(source)?;
            if view.compiled.model.sources()[source].fields() != fields {
                let error = Diagnostic::error("the source was given other columns while these records were read");
                return Err(Error::new(ErrorKind::Conflict, error.hint("try again")));
            }
            let mut edits = Edits::upserting(view, source, &conformed)?;
            if missing != Missing::Keep {
                edits.keep_only(view, source, &conformed, missing == Missing::DeleteAny)?;
            }
            drop(conformed);
            edits.counts.warnings.splice(..0, warnings);
            edit(view, edits, &Cause::new(Trigger::Upsert, author), job)
        })
    }

    pub fn delete(&self, source: &str, keys: Vec<String>) -> Result<Applied> {
        self.write(|view, author, job| {
            let edits = Edits::deleting(view, view.compiled.source(source)?, keys)?;
            edit(view, edits, &Cause::new(Trigger::Delete, author), job)
        })
    }

    /// All of them or none. `same` is `None` to take decisions back. A record that is being `parted` from the others has the
    /// last claim to their id.
    pub fn decide(&self, pairs: &[[&RecordId; 2]], same: Option<bool>, parted: Option<&RecordId>) -> Result<Applied> {
        self.write(|view, author, job| {
            let trigger = same.map_or(Trigger::Undo, |same| if same { Trigger::Same } else { Trigger::Different });
            let cause = Cause { parted: parted.cloned(), ..Cause::new(trigger, author) };
            self.refuse_replaced(view, pairs.iter().flatten().copied().filter(|_| same.is_some()))?;
            Change::new(view, &job.memory)?.decide(pairs, same, cause).map(in_place)
        })
    }

    /// Decides that a record is different from each of the others in its entity.
    pub fn split(&self, record: &RecordId) -> Result<Applied> {
        self.write(|view, author, job| {
            let (id, members) = view.members(view.member(record)?.1)?;
            let others =
                members.iter().map(|stored| view.compiled.id(stored)).filter(|other| other != record).collect_vec();
            if others.is_empty() {
                return Err(Diagnostic::error(format!("{record} is the only record of the entity {id}")).into());
            }
            self.refuse_replaced(view, others.iter().chain([record]))?;
            let cause = Cause { parted: Some(record.clone()), ..Cause::new(Trigger::Different, author) };
            let pairs = others.iter().map(|other| [record, other]).collect_vec();
            Change::new(view, &job.memory)?.decide(&pairs, Some(false), cause).map(in_place)
        })
    }

    fn refuse_replaced<'a>(&self, view: &View, records: impl Iterator<Item = &'a RecordId>) -> Result<()> {
        let Some(cursor) = self.seen_at else { return Ok(()) };
        let by_entity: Vec<_> =
            records.unique().map(|record| view.member(record).map(|(_, id)| (id, record))).try_collect()?;
        for (id, records) in by_entity.into_iter().into_group_map() {
            let is_replacement =
                |event: &Event| event.cursor > cursor && matches!(event.trigger, Trigger::Upsert | Trigger::Rebuild);
            let mut touched = view.history(id)?.into_iter().filter(is_replacement).flat_map(|event| event.records);
            if let Some(record) = touched.find(|record| records.contains(&record)) {
                let error = Diagnostic::error(format!("{record} has changed since it was shown"))
                    .hint("look at it again, and then decide");
                return Err(Error::new(ErrorKind::Conflict, error));
            }
        }
        Ok(())
    }

    pub fn set(&self, id: u64, values: &[(String, String)]) -> Result<Applied> {
        self.write(|view, author, job| view.set(id, values, author, &job.memory).map(in_place))
    }

    pub fn unset(&self, id: u64, columns: &[String]) -> Result<Applied> {
        self.write(|view, author, job| view.unset(id, columns, author, &job.memory).map(in_place))
    }

    pub fn erase(&self, id: u64) -> Result<(Receipt, Applied)> {
        let mut given = None;
        let applied = self.write(|view, author, job| {
            let Erasure { receipt, applied, scrubber, model } = view.erase(id, author, &job.memory)?;
            given = Some(Receipt { dry_run: self.is_dry_run, ..receipt });
            Ok((applied, Commit::Scrub(scrubber, model)))
        })?;
        Ok((given.expect("an erasure that succeeds has a receipt"), applied))
    }

    pub fn lift(&self, records: &[RecordId]) -> Result<Applied> {
        self.write(|view, author, _| view.lift(records, author).map(in_place))
    }

    /// Without a script, by the store's own rules. The handle's job has the script's params, inputs and entity.
    pub fn rebuild(&self, script: Option<&Script>) -> Result<Applied> {
        self.write(|view, author, job| {
            job.announce("reading");
            let present = Present::read(view, &job.memory)?;
            let rebuilt = match script {
                Some(script) => Rebuilt::anew(
                    view.compiled,
                    &present,
                    script,
                    job.entity.as_deref(),
                    |record| view.is_erased(record),
                    job,
                ),
                None => Rebuilt::afresh(view.compiled, &present.records, &present.decisions, job),
            }?;
            renew(view, present, rebuilt, &Cause::new(Trigger::Rebuild, author), job)
        })
    }

    /// Brings a store of an earlier format, or of an earlier [`REVISION`], up to date.
    pub(super) fn catch_up(&self) -> Result<()> {
        if self.snapshot()?.0.model.is_outdated {
            self.write(|view, _, job| upgrade(view, job))?;
        }
        if self.peek(|view| view.state())?.revision >= REVISION {
            return Ok(());
        }
        // It is resolved again, with the same statistics, if its rules now give other pairs.
        let caught_up = self.write(|view, author, job| {
            if verify::first_difference(view, job)?.is_none() {
                view.put_json(vec![STATE], &State { revision: REVISION, ..view.state()? })?;
                return Ok(in_place(Vec::new()));
            }
            let present = Present::read(view, &job.memory)?;
            let records = present.records.clone();
            let (next, _) = advance(view, present, view.compiled, records, &Cause::new(Trigger::Rebuild, author), job)?;
            Ok((Applied::default(), Commit::Rewrite(next.into(), None)))
        });
        match caught_up {
            // A record that the rules now refuse must not keep its owner from mending or dumping the store.
            Err(error) if error.kind == ErrorKind::Input => Ok(()),
            outcome => outcome.map(drop),
        }
    }
}

fn upgrade(view: &mut View, job: &Job) -> Result<(Applied, Commit)> {
    let mut entries = Entries::new(&job.memory);
    if view.draft.get(&[CONTACT_COLUMNS])?.is_none() {
        let present = Present::read(view, &job.memory)?;
        entries.add_residents(&introduce_contacts(view, &present, &job.memory)?)?;
        let (contacts, compiled) = (view.contact_schema()?, view.compiled);
        entries.add_keys(&present.records, &job.memory, |records| contacts.keys(compiled, records))?;
    }
    Ok((Applied::default(), Commit::Upgrade(entries)))
}

fn edit(view: &mut View, edits: Edits, cause: &Cause, job: &Job) -> Result<(Applied, Commit)> {
    let state = view.state()?;
    if edits.len() == 0 {
        return Ok((edits.counts, Commit::InPlace));
    } else if (state.records, state.cursor) == (0, 0) {
        // Statistics of no records at all would only mislead.
        let empty = Present::read(view, &job.memory)?;
        let rebuilt = Rebuilt::afresh(view.compiled, &edits.new, &empty.decisions, job)?;
        let (mut applied, commit) = renew(view, empty, rebuilt, cause, job)?;
        applied.warnings.splice(..0, edits.counts.warnings);
        return Ok((applied, commit));
    } else if edits.len() <= (state.records as usize / 10).clamp(FEW, MOST_IN_PLACE) {
        job.announce("resolving");
        let events = Change::new(view, &job.memory)?.edit(&edits, cause)?;
        return Ok((Applied { events, ..edits.counts }, Commit::InPlace));
    }
    job.announce("reading");
    let (present, replaced) = (Present::read(view, &job.memory)?, places(&edits.old));
    let kept = present.records.iter().filter(|stored| !replaced.contains_key(&stored.number));
    let records = kept.cloned().chain(edits.new).collect();
    let (next, events) = advance(view, present, view.compiled, records, cause, job)?;
    Ok((Applied { events, ..edits.counts }, Commit::Rewrite(next.into(), None)))
}

/// The next generation, with new statistics.
fn renew(view: &mut View, present: Present, rebuilt: Rebuilt, cause: &Cause, job: &Job) -> Result<(Applied, Commit)> {
    let Rebuilt { compiled, records, warnings, sources, skipped, .. } = rebuilt;
    let counts = Version { compiled: &compiled, records: &records }
        .counts_since(Version { compiled: view.compiled, records: &present.records });
    let advanced = advance(view, present, &compiled, records, cause, job);
    let (next, events) = advanced.map_err(|error| error.within(compiled.rules.sources()))?;
    let mut applied = Applied { events, warnings, sources, ..counts };
    applied.skip(&skipped);
    Ok((applied, Commit::Rewrite(next.into(), Some(compiled.into()))))
}
