//! A whole store as JSON Lines. The first line has the format's version, and the last a checksum of the others.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use hil_columns::Memory;
use hil_lang::Diagnostic;
use hil_learn::related::Resident;
use hil_runner::Job;
use hil_storage::Location;
use hil_transform::Packs;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::Xxh3;

use crate::compiled::read_model;
use crate::generation::{Entries, Next, introduce_contacts};
use crate::layout::{
    self, CONTACT_COLUMNS, CORRECTION, ERASURE, EVENT, Entry, IdState, RESIDENT, STATE, State, StoredRecord, key64,
};
use crate::present::{Present, by_places, push_record};
use crate::related::{ContactSchema, rehoused};
use crate::rules::{Model, Pair, Shape};
use crate::view::View;
use crate::{Correction, Decision, Error, Result};

/// Format 1 has an [`OffsetModel`](crate::rules::OffsetModel). Format 2 lacks the kinds of line from `ContactColumns` to `Erasure`.
const FORMAT: u64 = 3;

/// No dump's first line is longer.
const HEADER_BYTES: u64 = 4096;

#[derive(Serialize, Deserialize)]
struct Header {
    hil_dump: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line<'a> {
    #[serde(borrow)]
    Model(&'a RawValue),
    State(State),
    Record {
        source: Cow<'a, str>,
        key: Cow<'a, str>,
        entity_id: Option<u64>,
        row: &'a RawValue,
    },
    /// Its records are known by their places among those above, from 0.
    Pair(Pair),
    Decision(Decision),
    Retired {
        entity_id: u64,
        into: Option<u64>,
    },
    ContactColumns(ContactSchema),
    Household {
        entity_id: u64,
        household_id: u64,
    },
    Corrections {
        entity_id: u64,
        all: Vec<Correction>,
    },
    Erasure {
        sha256: String,
        made: &'a RawValue,
    },
    #[serde(borrow)]
    Event(&'a RawValue),
    End(String),
}

pub(crate) fn write(out: &mut impl Write, view: &View, memory: &Memory) -> Result<()> {
    let (model, state, mut sum) = (&view.compiled.model, view.state()?, Xxh3::new());
    let unwritable = |cause: io::Error| Error::of_file(cause.into());
    writeln!(out, "{}", serde_json::to_string(&Header { hil_dump: FORMAT })?).map_err(unwritable)?;
    let mut put = |line: Line| {
        memory.proceed()?;
        let text = serde_json::to_string(&line)?;
        sum.update(text.as_bytes());
        writeln!(out, "{text}").map_err(unwritable)
    };
    put(Line::Model(&serde_json::value::to_raw_value(model)?))?;
    put(Line::State(State { next_number: state.records as u32, ..state }))?;
    let places = view.for_each_record(memory, |StoredRecord { source, key, row, entity, .. }| {
        let (source, key) = (Cow::from(&model.sources()[source].name), Cow::from(&*key));
        put(Line::Record { source, key, entity_id: entity, row: serde_json::from_str(&row.text()?)? })
    })?;
    by_places(view.pairs()?, &places)?.into_iter().try_for_each(|pair| put(Line::Pair(pair)))?;
    view.decisions()?.into_iter().try_for_each(|decision| put(Line::Decision(decision)))?;
    view.retired()?.into_iter().try_for_each(|(entity_id, into)| put(Line::Retired { entity_id, into }))?;
    put(Line::ContactColumns(view.contact_schema()?))?;
    view.for_each(&[RESIDENT], |key, value| {
        let Resident { entity: entity_id, household, .. } = layout::read_resident(key, value)?;
        put(Line::Household { entity_id, household_id: household.unwrap_or_default() })
    })?;
    view.all_corrections()?.0.into_iter().try_for_each(|(entity_id, all)| put(Line::Corrections { entity_id, all }))?;
    view.for_each(&[ERASURE], |key, made| {
        put(Line::Erasure { sha256: hex::encode(&key[1..]), made: serde_json::from_slice(made)? })
    })?;
    view.for_each(&[EVENT], |_, event| put(Line::Event(serde_json::from_slice(event)?)))?;
    let end = serde_json::to_string(&Line::End(format!("{:016x}", sum.digest())))?;
    writeln!(out, "{end}").and_then(|()| out.flush()).map_err(unwritable)
}

/// A dump takes the place only of an earlier one, or of an empty file.
pub(crate) fn check_replaceable(path: &Path) -> Result<()> {
    let (location, mut head) = (Location::File(path.to_owned()), Vec::new());
    if path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
        let opened = hil_storage::open_text(&location).map_err(Error::of_file)?;
        // One that is cut off is still a dump.
        let _ = opened.take(HEADER_BYTES).read_to_end(&mut head);
        if !head.starts_with(br#"{"hil_dump""#) {
            let error = Diagnostic::error(format!("{location} is not a dump, and would be replaced"));
            return Err(error.hint("name another file, or remove that one").into());
        }
    }
    Ok(())
}

pub(crate) fn read(path: &Path, job: &Job, packs: Packs) -> Result<(Model, Dump)> {
    let location = Location::new(Path::new(""), path);
    let unreadable = |cause: io::Error| Error::of_file(hil_storage::Error::from(cause).in_file(&location));
    let refused = |what: &str, hint: &str| Error::from(Diagnostic::error(format!("{location}: {what}")).hint(hint));
    let opened = hil_storage::open_text(&location).map_err(|error| Error::of_file(error.in_file(&location)))?;
    let (mut input, mut first) = (BufReader::new(opened), Vec::new());
    input.by_ref().take(HEADER_BYTES).read_until(b'\n', &mut first).map_err(unreadable)?;
    match serde_json::from_slice(&first) {
        Ok(Header { hil_dump: 1..=FORMAT }) => {}
        Ok(Header { hil_dump: later @ 1.. }) => {
            let what = format!("this dump has format {later}, and this hil reads up to {FORMAT}");
            return Err(refused(&what, "use a later version of hil"));
        }
        _ => return Err(refused("this is not the dump of a store", "`hil store dump` writes one")),
    }

    let spoilt = |what: &str| spoilt(&location.to_string(), what);
    let (mut dump, mut sum, mut is_whole) = (Dump::new(location.to_string(), &job.memory), Xxh3::new(), false);
    for (text, number) in input.lines().zip(2_u64..) {
        job.memory.proceed()?;
        let text = text.map_err(unreadable)?;
        match serde_json::from_str(&text) {
            _ if hil_storage::is_blank(&text) => {}
            Ok(Line::End(own)) if own == format!("{:016x}", sum.digest()) => is_whole = true,
            Ok(Line::End(_)) => return Err(spoilt("the dump has been changed, and no longer fits its checksum")),
            line => {
                let added = line.ok().filter(|_| !is_whole).map(|line| dump.add(line, &job.memory)).transpose()?;
                added.flatten().ok_or_else(|| spoilt(&format!("line {number} is cut off or damaged")))?;
                sum.update(text.as_bytes());
            }
        }
    }
    let model = dump.model.take().filter(|_| is_whole).ok_or_else(|| spoilt("the dump is cut off"))?;
    Ok((read_model(model.get().as_bytes(), job, packs)?, dump))
}

fn spoilt(place: &str, what: &str) -> Error {
    Diagnostic::error(format!("{place}: {what}"))
        .hint("a dump must be as `hil store dump` wrote it; fetch it again")
        .into()
}

/// What the records need of the model, in any format.
#[derive(Deserialize)]
struct Sources {
    sources: Vec<Shape>,
}

pub(crate) struct Dump {
    /// What messages call it.
    place: String,
    /// It is read once the checksum is known to fit.
    model: Option<Box<RawValue>>,
    sources: Vec<Shape>,
    next: Next,
    /// The entries that [`Entries::add_past`] takes from a view, but for the events.
    past: Vec<Entry>,
}

impl Dump {
    fn new(place: String, memory: &Memory) -> Self {
        let next = Next { present: Present::default(), residents: Vec::new(), entries: Entries::new(memory) };
        Self { place, model: None, sources: Vec::new(), next, past: Vec::new() }
    }

    /// `None` for a line that does not belong.
    fn add(&mut self, line: Line, memory: &Memory) -> Result<Option<()>> {
        let Next { present, residents, entries } = &mut self.next;
        match line {
            Line::Model(model) if self.model.is_none() => {
                let Ok(Sources { sources }) = serde_json::from_str(model.get()) else { return Ok(None) };
                (self.sources, self.model) = (sources, Some(model.to_owned()));
            }
            Line::State(state) => self.past.push((vec![STATE], serde_json::to_vec(&state)?)),
            Line::Record { source, key, entity_id: entity, row } => {
                let source = self.sources.iter().position(|known| known.name == source);
                let Some((source, number)) = source.zip(u32::try_from(present.records.len()).ok()) else {
                    return Ok(None);
                };
                let stored =
                    StoredRecord { number, source, key: key.into(), row: row.get().into(), entity, line: None };
                push_record(&mut present.records, stored, memory)?;
            }
            Line::Pair(pair) => present.pairs.push(pair),
            Line::Decision(decision) => present.decisions.push(decision),
            Line::Retired { entity_id, into } => {
                self.past.push(into.map_or(IdState::Removed, IdState::Merged).entry(entity_id))
            }
            Line::ContactColumns(contacts) => self.past.push((vec![CONTACT_COLUMNS], serde_json::to_vec(&contacts)?)),
            Line::Household { entity_id: entity, household_id } => {
                residents.push(Resident { entity, address: None, household: Some(household_id), has_moved: false });
            }
            Line::Corrections { entity_id, all } => {
                self.past.push((key64(CORRECTION, entity_id), serde_json::to_vec(&all)?))
            }
            Line::Erasure { sha256, made } => {
                let Ok(digest) = hex::decode(sha256) else { return Ok(None) };
                self.past.push(([&[ERASURE], &digest[..]].concat(), made.get().into()));
            }
            Line::Event(event) if serde_json::from_str::<crate::Event>(event.get()).is_ok() => {
                entries.add_event(entries.events + 1, event.get().as_bytes())?;
            }
            Line::Model(_) | Line::Event(_) | Line::End(_) => return Ok(None),
        }
        Ok(Some(()))
    }

    /// The view is of an empty store, with the dump's rules.
    pub fn restore(self, view: &mut View, memory: &Memory) -> Result<Next> {
        let Self { place, mut next, past, .. } = self;
        past.into_iter().for_each(|entry| view.put(entry));
        let names = next.present.records.iter().map(|stored| view.compiled.name(stored));
        let disorder = (!names.tuple_windows().all(|(a, b)| a < b)).then_some("its records are out of order");
        if let Some(flaw) = next.present.flaw(view, next.entries.events)?.or(disorder) {
            return Err(spoilt(&place, &format!("the dump is damaged: {flaw}")));
        }
        if view.draft.get(&[CONTACT_COLUMNS])?.is_none() {
            next.residents = introduce_contacts(view, &next.present, memory)?;
        } else {
            let (homes, mut state) =
                (view.homes(next.present.members(), &view.all_corrections()?, memory)?, view.state()?);
            next.residents = rehoused(next.residents, &homes, &mut state);
            view.put_json(vec![STATE], &state)?;
        }
        Ok(next)
    }
}
