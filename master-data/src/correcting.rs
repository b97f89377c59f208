//! Making corrections and taking them back, and where they go when entities change.

use hil_columns::Memory;
use hil_lang::Diagnostic;
use hil_lang::names::find_columns;
use itertools::Itertools;

use crate::corrections::{Corrections, typed};
use crate::events::{Author, now};
use crate::layout::{self, CORRECTION, STATE, key64};
use crate::view::View;
use crate::{Correction, Error, ErrorKind, Event, EventKind, Result, Trigger};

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

    /// Each follows the id that it was made on, and ends with that. The tree must have the new redirects already.
    pub fn move_corrections(&mut self, before: &Corrections, is_live: impl Fn(u64) -> bool) -> Result<Corrections> {
        let mut after = Corrections::default();
        for correction in before.0.values().flatten().sorted_by_key(|correction| correction.cursor) {
            let id = self.redirected(correction.entity_id, &is_live)?;
            if is_live(id) {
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
