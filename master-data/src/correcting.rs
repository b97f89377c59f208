//! Making corrections and taking them back, and where they go when entities change.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use foldhash::HashSet;
use hil_columns::Memory;
use hil_lang::Diagnostic;
use hil_lang::names::find_columns;
use itertools::Itertools;

use crate::corrections::{Corrections, typed};
use crate::events::{Author, now};
use crate::layout::{self, CORRECTION, STATE, key64};
use crate::view::View;
use crate::{Correction, Error, ErrorKind, Event, EventKind, RecordId, Result, Trigger};

/// Those of more entities than this are found by reading all that there are.
const MOST_LOOKED_UP: usize = 100;

impl View<'_> {
    pub fn all_corrections(&self) -> Result<Corrections> {
        let all = self.all(&[CORRECTION], |key, value| Ok((layout::last64(key)?, serde_json::from_slice(value)?)))?;
        Ok(Corrections(all.into_iter().collect()))
    }

    /// They may include those of other entities.
    pub fn corrections(&self, ids: impl ExactSizeIterator<Item = u64>) -> Result<Corrections> {
        if ids.len() > MOST_LOOKED_UP {
            return self.all_corrections();
        }
        let own = ids.map(|id| Ok(self.json(&key64(CORRECTION, id))?.map(|own| (id, own))));
        own.flatten_ok().collect::<Result<_>>().map(Corrections)
    }

    fn put_corrections(&mut self, id: u64, corrections: &[Correction]) -> Result<()> {
        self.draft.remove(key64(CORRECTION, id));
        if corrections.is_empty() { Ok(()) } else { self.put_json(key64(CORRECTION, id), &corrections) }
    }

    /// The records that an entity had after the event at `cursor`.
    fn members_at(&self, id: u64, cursor: u64) -> Result<HashSet<RecordId>> {
        let mut members = HashSet::default();
        for event in self.own_events(id)?.into_iter().take_while(|event| event.cursor <= cursor) {
            members.extend(event.joined.into_iter().map(|joined| joined.record));
            event.left.iter().for_each(|record| _ = members.remove(record));
        }
        Ok(members)
    }

    /// Each follows most of the records that it was made on; failing that the id that it was made on, and then its entity's.
    ///
    /// `heirs` has the records of each corrected entity that are left, with their new ids. The tree must have the new
    /// redirects already.
    pub fn move_corrections(
        &mut self,
        before: &Corrections,
        heirs: &HashMap<u64, Vec<(RecordId, u64)>>,
        is_live: impl Fn(u64) -> bool,
    ) -> Result<Corrections> {
        let mut after = Corrections::default();
        let all = before.0.iter().flat_map(|(&holder, own)| own.iter().map(move |correction| (holder, correction)));
        for (holder, correction) in all.sorted_by_key(|(_, correction)| correction.cursor) {
            let Some(records) = heirs.get(&holder) else { continue };
            let (mut votes, heir) = (
                records.iter().map(|&(_, id)| (id, 0)).collect::<BTreeMap<_, _>>(),
                self.redirected(holder, &is_live)?,
            );
            if votes.len() > 1 {
                let made_on = self.members_at(correction.entity_id, correction.cursor)?;
                records
                    .iter()
                    .filter(|(record, _)| made_on.contains(record))
                    .for_each(|(_, id)| *votes.entry(*id).or_default() += 1);
            }
            let claim = |&(id, votes): &(u64, usize)| (votes, id == correction.entity_id, id == heir, Reverse(id));
            if let Some((id, _)) = votes.into_iter().max_by_key(claim) {
                after.0.entry(id).or_default().push(correction.clone());
            }
        }
        for &id in before.0.keys().chain(after.0.keys()).filter(|id| before.0.get(id) != after.0.get(id)) {
            self.put_corrections(id, after.0.get(&id).map_or(&[], Vec::as_slice))?;
        }
        Ok(after)
    }

    /// The golden column that a steward means.
    fn correctable(&self, name: &str) -> Result<usize> {
        let (rules, fields) = (&self.compiled.rules, self.compiled.rules.golden_schema().fields());
        let names = || fields.iter().map(|field| field.name().as_str());
        match find_columns(name, names()).first() {
            Some(&place) if fields[place].name() == rules.id_name() => {
                Err(Diagnostic::error("an entity's id cannot be corrected")
                    .hint("a decision merges or splits entities")
                    .into())
            }
            Some(&place) => Ok(place),
            None => {
                let error = Diagnostic::error(format!("the golden record has no column `{name}`"));
                Err(error.hint(format!("its columns are `{}`", names().join("`, `"))).into())
            }
        }
    }

    /// An empty text leaves its column empty.
    pub fn set(
        &mut self,
        id: u64,
        values: &[(String, String)],
        author: &Author,
        memory: &Memory,
    ) -> Result<Vec<Event>> {
        let (id, cursor, fields) =
            (self.members(id)?.0, self.state()?.cursor + 1, self.compiled.rules.golden_schema().fields());
        let (mut own, mut columns): (Vec<Correction>, _) =
            (self.json(&key64(CORRECTION, id))?.unwrap_or_default(), Vec::new());
        for (name, value) in values {
            let (field, value) =
                (&fields[self.correctable(name)?], Some(value.clone()).filter(|text| !hil_storage::is_blank(text)));
            let (column, Author { by, reason }) = (field.name().clone(), author.clone());
            if columns.contains(&column) {
                return Err(Diagnostic::error(format!("the column `{column}` is given twice")).into());
            }
            typed(value.as_deref(), field)?;
            // One that came with a merged entity stays, in case that is parted again.
            own.retain(|earlier| (earlier.entity_id, &earlier.column) != (id, &column));
            own.push(Correction { entity_id: id, column: column.clone(), value, cursor, at: now(), by, reason });
            columns.push(column);
        }
        self.correct(&own, Event { columns, ..Event::new(id, EventKind::Changed, Trigger::Set, author) }, memory)
    }

    pub fn unset(&mut self, id: u64, names: &[String], author: &Author, memory: &Memory) -> Result<Vec<Event>> {
        let (id, mut columns) = (self.members(id)?.0, Vec::new());
        let mut own: Vec<Correction> = self.json(&key64(CORRECTION, id))?.unwrap_or_default();
        for name in names {
            // The rules may have dropped the column since.
            let found = find_columns(name, own.iter().map(|correction| correction.column.as_str()));
            let missing = || Diagnostic::error(format!("the entity {id} has no correction of `{name}`"));
            columns.push(
                found
                    .first()
                    .map(|&place| own[place].column.clone())
                    .ok_or_else(|| Error::new(ErrorKind::NotFound, missing()))?,
            );
        }
        own.retain(|correction| !columns.contains(&correction.column));
        let columns = columns.into_iter().unique().collect();
        self.correct(&own, Event { columns, ..Event::new(id, EventKind::Changed, Trigger::Unset, author) }, memory)
    }

    fn correct(&mut self, corrections: &[Correction], event: Event, memory: &Memory) -> Result<Vec<Event>> {
        if event.columns.is_empty() {
            return Err(Diagnostic::error("no column is named").into());
        }
        let (mut state, (id, records)) = (self.state()?, self.members(event.entity_id)?);
        state.cursor += 1;
        let event = Event { cursor: state.cursor, at: now(), ..event };
        self.put_corrections(id, corrections)?;
        self.put_event(&event)?;
        let corrections = Corrections([(id, corrections.to_vec())].into());
        let homes = self.homes(records.iter().map(|stored| (id, stored)), &corrections, memory)?;
        self.rehouse(&homes, &[], &mut state)?;
        self.put_json(vec![STATE], &state).map(|()| vec![event])
    }
}
