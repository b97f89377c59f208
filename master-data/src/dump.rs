//! A whole store as JSON Lines. The first line has the format's version, and the last a checksum of the others.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use hil_columns::Memory;
use hil_lang::Diagnostic;
use hil_runner::Job;
use hil_storage::Location;
use hil_transform::Packs;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::Xxh3;

use crate::compiled::read_model;
use crate::layout::{IdState, State, StoredRecord};
use crate::rules::{Model, Pair, Shape};
use crate::snapshot::{Snapshot, with_id};
use crate::{Decision, Error, Result};

/// Format 1 has an [`OffsetModel`](crate::rules::OffsetModel).
const FORMAT: u64 = 2;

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
    Decision(Cow<'a, Decision>),
    Retired {
        entity_id: u64,
        into: Option<u64>,
    },
    #[serde(borrow)]
    Event(&'a RawValue),
    End(String),
}

pub(crate) fn write(out: &mut impl Write, model: &Model, snapshot: &Snapshot, memory: &Memory) -> io::Result<()> {
    let (Snapshot { state, records, pairs, decisions, retired, events, .. }, mut sum) = (snapshot, Xxh3::new());
    writeln!(out, "{}", serde_json::to_string(&Header { hil_dump: FORMAT })?)?;
    let mut put = |line: Line| {
        memory.proceed()?;
        let text = serde_json::to_string(&line)?;
        sum.update(text.as_bytes());
        writeln!(out, "{text}")
    };
    put(Line::Model(&serde_json::value::to_raw_value(model)?))?;
    put(Line::State(State { next_number: records.len() as u32, ..state.clone() }))?;
    for StoredRecord { source, key, row, entity, .. } in records {
        let (source, key) = (Cow::from(&model.sources()[*source].name), Cow::from(&**key));
        put(Line::Record { source, key, entity_id: *entity, row: serde_json::from_str(row)? })?;
    }
    pairs.iter().try_for_each(|pair| put(Line::Pair(*pair)))?;
    decisions.iter().try_for_each(|decision| put(Line::Decision(Cow::Borrowed(decision))))?;
    for (&entity_id, fate) in retired {
        put(Line::Retired { entity_id, into: if let IdState::Merged(into) = fate { Some(*into) } else { None } })?;
    }
    events.iter().try_for_each(|(_, event)| put(Line::Event(serde_json::from_str(event)?)))?;
    writeln!(out, "{}", serde_json::to_string(&Line::End(format!("{:016x}", sum.digest())))?)?;
    out.flush()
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

pub(crate) fn read(path: &Path, job: &Job, packs: Packs) -> Result<(Model, Snapshot)> {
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

    let spoilt = |what: &str| refused(what, "a dump must be as `hil store dump` wrote it; fetch it again");
    let (mut dump, mut sum, mut is_whole) = (Dump::default(), Xxh3::new(), false);
    for (text, number) in input.lines().zip(2_u64..) {
        job.memory.proceed()?;
        let text = text.map_err(unreadable)?;
        match serde_json::from_str(&text) {
            _ if hil_storage::is_blank(&text) => {}
            Ok(Line::End(own)) if own == format!("{:016x}", sum.digest()) => is_whole = true,
            Ok(Line::End(_)) => return Err(spoilt("the dump has been changed, and no longer fits its checksum")),
            line => {
                let added = line.ok().filter(|_| !is_whole).and_then(|line| dump.add(line));
                added.ok_or_else(|| spoilt(&format!("line {number} is cut off or damaged")))?;
                sum.update(text.as_bytes());
            }
        }
    }
    let Dump { model, snapshot, .. } = dump;
    let model = model.filter(|_| is_whole).ok_or_else(|| spoilt("the dump is cut off"))?;
    let model = read_model(model.get().as_bytes(), job, packs)?;
    let names = snapshot.records.iter().map(|stored| (&model.sources()[stored.source].name, &stored.key));
    let disorder = (!names.tuple_windows().all(|(a, b)| a < b)).then_some("its records are out of order");
    match snapshot.flaw().or(disorder) {
        Some(flaw) => Err(spoilt(&format!("the dump is damaged: {flaw}"))),
        None => Ok((model, snapshot)),
    }
}

/// What the records need of the model, in any format.
#[derive(Deserialize)]
struct Sources {
    sources: Vec<Shape>,
}

#[derive(Default)]
struct Dump {
    /// It is read once the checksum is known to fit.
    model: Option<Box<RawValue>>,
    sources: Vec<Shape>,
    snapshot: Snapshot,
}

impl Dump {
    fn add(&mut self, line: Line) -> Option<()> {
        let Snapshot { state, records, pairs, decisions, retired, events, .. } = &mut self.snapshot;
        match line {
            Line::Model(model) if self.model.is_none() => {
                self.sources = serde_json::from_str::<Sources>(model.get()).ok()?.sources;
                self.model = Some(model.to_owned());
            }
            Line::State(own) => *state = own,
            Line::Record { source, key, entity_id: entity, row } => {
                let source = self.sources.iter().position(|known| known.name == source)?;
                let number = u32::try_from(records.len()).ok()?;
                records.push(StoredRecord {
                    number,
                    source,
                    key: key.into(),
                    row: row.get().into(),
                    entity,
                    line: None,
                });
            }
            Line::Pair(pair) => pairs.push(pair),
            Line::Decision(decision) => decisions.push(decision.into_owned()),
            Line::Retired { entity_id, into } => {
                drop(retired.insert(entity_id, into.map_or(IdState::Removed, IdState::Merged)))
            }
            Line::Event(event) => events.push(with_id(event.get().into()).ok()?),
            Line::Model(_) | Line::End(_) => return None,
        }
        Some(())
    }
}
