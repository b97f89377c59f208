//! An entity with its members, its golden record, and where that's values came from.

use std::ops::Range;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use hil_engine::Rows;
use hil_engine::scan::{EntitySizes, Scan};
use hil_lang::ast::{self, Query, QueryBody};
use hil_lang::{Diagnostic, names};
use hil_runner::comparison::attributes;
use hil_runner::{Dataset, Job, PreparedScript, Session};
use hil_transform::RecordId;
use hil_transform::failure::{Result, all, fail};
use hil_transform::lower::fuse;
use hil_transform::plan::Report;
use hil_transform::relation::Relation;
use itertools::Itertools;
use serde::Serialize;

use super::question::{Found, inspect};
use super::records::{self, Cells, Record};

#[derive(Clone, Debug, Serialize)]
pub struct EntityTrace {
    /// The name of the entity or, without one, of the fused relation.
    pub entity: String,
    pub entity_id: String,
    /// How many records it has, of which `members` may have only the first. Without an entity it is not known, and
    /// `members` are those that gave a value.
    pub size: Option<usize>,
    pub members: Vec<Record>,
    pub golden: Option<Cells>,
    pub lineage: Vec<Origin>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Origin {
    pub column: String,
    pub value: String,
    pub function: String,
    #[serde(flatten)]
    pub record: RecordId,
}

pub(super) struct Resolved<'a> {
    pub session: &'a Session<'a>,
    pub syntax: &'a ast::Entity,
    /// In the order of their entities.
    pub records: Dataset,
    pub golden: Option<Dataset>,
    fusion: Option<&'a Query>,
}

/// The relations in `fuse from`, as one.
fn inputs(session: &Session, query: &Query) -> Result<Dataset> {
    let parts =
        if let QueryBody::Fuse(body) = &query.body { fuse::inputs(&session.compiler, body)? } else { Vec::new() };
    session.dataset(session.compiler.outer_union(&parts.iter().map(|part| &part.name).join(", "), &parts)?)
}

/// One row of each record that is there, without the id. Nested columns and those whose names start with `_` show
/// only if the golden record has them.
fn shown(relation: &Dataset, golden: Option<&Relation>, id_name: &str, wanted: &[RecordId]) -> Result<Vec<Record>> {
    let is_shown = |&column: &usize| {
        let field = &relation.fields[column];
        let is_used = golden.is_none_or(|golden| !names::find_columns(&field.name, golden.names()).is_empty());
        field.name != id_name && (is_used || !field.ty.is_nested() && !field.name.starts_with('_'))
    };
    let rows = records::rows_of(relation, wanted)?;
    let rows = wanted.iter().filter_map(|id| Some(rows.get(id)?[0])).collect_vec();
    records::read(relation, &relation.content().into_iter().filter(is_shown).collect_vec(), &rows)
}

fn lineage(session: &Session, query: &Query) -> Result<Option<Dataset>> {
    let QueryBody::Fuse(body) = &query.body else { return Ok(None) };
    session.dataset(fuse::lower(&session.compiler, "lineage", query, body, &[], Report::Lineage)?).map(Some)
}

fn origins(lineage: &Dataset, id: &str) -> Result<Vec<Origin>> {
    let (rows, width) = (records::rows_with(lineage, 0, id)?, lineage.fields.len());
    let origin = |row: Record| {
        let (column, value, function, source, key) =
            row.cells.into_iter().map(|(_, text)| text.unwrap_or_default()).collect_tuple()?;
        Some(Origin { column, value, function, record: RecordId::new(source, key) })
    };
    Ok(records::read(lineage, &(width - 5..width).collect_vec(), &rows)?.into_iter().filter_map(origin).collect())
}

/// The row of each id that has one.
fn golden_rows(golden: &Dataset, ids: &[String]) -> Result<Vec<Option<u32>>> {
    let ids = ids.iter().map(|id| RecordId::new(&golden.name, id)).collect_vec();
    let rows = records::rows_of(golden, &ids)?;
    Ok(ids.iter().map(|id| rows.get(id).map(|rows| rows[0])).collect())
}

fn golden_cells(golden: &Dataset, id_name: &str, ids: &[String]) -> Result<Vec<Option<Cells>>> {
    let rows = golden_rows(golden, ids)?;
    let columns = golden.content().into_iter().filter(|&column| golden.fields[column].name != id_name).collect_vec();
    let mut read = records::read(golden, &columns, &rows.iter().flatten().copied().collect_vec())?.into_iter();
    Ok(rows.into_iter().map(|row| row.and_then(|_| Some(read.next()?.cells))).collect())
}

impl<'a> Resolved<'a> {
    pub fn new(session: &'a Session<'a>, syntax: &'a ast::Entity) -> Result<Self> {
        Self::with(session, syntax, session.script.fusion_of(syntax))
    }

    pub fn with(session: &'a Session<'a>, syntax: &'a ast::Entity, fusion: Option<(&str, &'a Query)>) -> Result<Self> {
        let records = session.defined(&syntax.name.text)?;
        let golden = fusion.map(|(name, query)| session.fused(name, query)).transpose()?;
        Ok(Self { session, syntax, records, golden, fusion: fusion.map(|(_, query)| query) })
    }

    pub fn all(session: &'a Session<'a>) -> Result<Vec<Self>> {
        all(session.script.entities().map(|syntax| Self::new(session, syntax)))
    }

    /// `None` for a record that the entity does not cover.
    pub fn entities_of(&self, wanted: &[RecordId]) -> Result<Vec<Option<i64>>> {
        let rows = records::rows_of(&self.records, wanted)?;
        let firsts = wanted.iter().map(|id| Some(rows.get(id)?[0])).collect_vec();
        let ids = records::values(&self.records, &[0], &firsts.iter().flatten().copied().collect_vec())?;
        let mut ids = ids[0].as_primitive::<Int64Type>().iter();
        Ok(firsts.into_iter().map(|row| row.and_then(|_| ids.next()?)).collect())
    }

    /// The entity of a user's `source:key`.
    pub fn named(&self, text: &str) -> Result<i64> {
        let id = records::named(self.session, &[&self.records], text)?;
        Ok(self.entities_of(&[id])?[0].unwrap_or_default())
    }

    /// A batch has whole entities.
    fn rows(&self, entity: i64) -> Result<Range<u32>> {
        let mut start = 0;
        for chunk in self.records.rows.chunks(0) {
            let ids = chunk.load()?;
            let ids = ids.as_primitive::<Int64Type>().values();
            if ids.last() >= Some(&entity) {
                let after = |entity: i64| start + ids.partition_point(|&id| id <= entity) as u32;
                return Ok(after(entity - 1)..after(entity));
            }
            start += ids.len() as u32;
        }
        Ok(0..0)
    }

    pub fn sizes(&self) -> Result<EntitySizes> {
        let Dataset { rows, scanner, .. } = &self.records;
        let batches = scanner.scan(&Scan::EntitySizes, &rows.only([0]).beside(rows.identity()))?;
        Ok(batches.into_iter().fold(EntitySizes::default(), EntitySizes::merge))
    }

    pub fn members(&self, entity: i64) -> Result<Vec<RecordId>> {
        Ok(records::ids(&self.records, &self.rows(entity)?.collect_vec())?.into_iter().dedup().collect())
    }

    pub fn golden_row(&self, entity: i64) -> Result<Option<u32>> {
        self.golden.as_ref().map_or(Ok(None), |golden| Ok(golden_rows(golden, &[entity.to_string()])?[0]))
    }

    /// Records as fusion sees them, which is in the golden record's columns; failing that, as mapped or as linked.
    pub fn show(&self, wanted: &[RecordId]) -> Result<Vec<Record>> {
        let (golden, id_name) = (self.golden.as_deref(), &self.records.fields[0].name);
        let fused = self.fusion.map(|query| shown(&inputs(self.session, query)?, golden, id_name, wanted));
        match fused.transpose()? {
            Some(records) if records.len() == wanted.len() => Ok(records),
            _ => self.as_mapped(wanted)?.map_or_else(|| shown(&self.records, golden, id_name, wanted), Ok),
        }
    }

    /// `None` unless the rules keep each record's mapped values, as learned rules do.
    fn as_mapped(&self, wanted: &[RecordId]) -> Result<Option<Vec<Record>>> {
        let (Dataset { relation, rows, scanner }, found) = (&self.records, records::rows_of(&self.records, wanted)?);
        let (ids, firsts): (Vec<_>, Vec<_>) = wanted.iter().filter_map(|id| Some((id, found.get(id)?[0]))).unzip();
        let picked = Rows::of_arrays(rows.types.clone(), &scanner.pick(rows, &firsts)?);
        let record = |(id, row): (&RecordId, u32)| {
            let attributes = attributes(&relation.fields, &picked, row)?;
            Ok(Record { id: id.clone(), cells: attributes.into_iter().map(|own| (own.name, own.value)).collect() })
        };
        let records = all(ids.into_iter().zip(0..).map(record))?;
        Ok(Some(records).filter(|records| records.iter().all(|record| !record.cells.is_empty())))
    }

    /// Each with `most` members at most, and no lineage.
    pub fn stories(&self, entities: &[i64], most: usize) -> Result<Vec<EntityTrace>> {
        let members = all(entities.iter().map(|&entity| self.members(entity)))?;
        let mut records = self
            .show(&members.iter().flat_map(|records| records.iter().take(most)).cloned().collect_vec())?
            .into_iter();
        let ids = entities.iter().map(i64::to_string).collect_vec();
        let golden = self.golden.as_ref().map(|golden| golden_cells(golden, &self.records.fields[0].name, &ids));
        let mut golden = golden.transpose()?.into_iter().flatten();
        let story = |(entity_id, members): (String, Vec<RecordId>)| EntityTrace {
            entity: self.syntax.name.text.clone(),
            entity_id,
            size: Some(members.len()),
            members: records.by_ref().take(members.len().min(most)).collect(),
            golden: golden.next().flatten(),
            lineage: Vec::new(),
        };
        Ok(ids.into_iter().zip(members).map(story).collect())
    }

    fn story(&self, entity: i64) -> Result<EntityTrace> {
        let mut story = self.stories(&[entity], usize::MAX)?.remove(0);
        if let Some(lineage) = self.fusion.map(|query| lineage(self.session, query)).transpose()?.flatten() {
            story.lineage = origins(&lineage, &story.entity_id)?;
        }
        Ok(story)
    }
}

/// Where rules fuse by an id of the data's own, with no entity, the members are those that lineage names.
fn story_of_fusion(session: &Session, name: &str, query: &Query, record: &RecordId) -> Result<Option<EntityTrace>> {
    let Some(lineage) = lineage(session, query)?.filter(|lineage| lineage.fields.len() == 6) else { return Ok(None) };
    let rows = records::rows_with(&lineage, 5, &record.key)?;
    let found = records::read(&lineage, &[0, 4], &rows)?.into_iter().map(|row| row.cells);
    let Some(mut found) = { found }.find(|cells| cells[1].1.as_ref() == Some(&record.source)) else { return Ok(None) };
    let (id_name, Some(entity_id)) = found.swap_remove(0) else { return Ok(None) };
    let (golden, lineage) = (session.fused(name, query)?, origins(&lineage, &entity_id)?);
    let members = lineage.iter().map(|origin| origin.record.clone()).unique().collect_vec();
    Ok(Some(EntityTrace {
        entity: name.to_owned(),
        size: None,
        members: shown(&inputs(session, query)?, Some(&*golden), &id_name, &members)?,
        golden: golden_cells(&golden, &id_name, std::slice::from_ref(&entity_id))?.remove(0),
        entity_id,
        lineage,
    }))
}

/// The entities that a record is in.
pub fn explain_record(script: &PreparedScript, job: &Job, text: &str) -> Found<Vec<EntityTrace>> {
    inspect(script, job, |session| {
        let entities = Resolved::all(session)?;
        if !entities.is_empty() {
            let id = records::named(session, &entities.iter().map(|entity| &entity.records).collect_vec(), text)?;
            let story = |resolved: &Resolved| {
                resolved.entities_of(std::slice::from_ref(&id))?[0].map(|entity| resolved.story(entity)).transpose()
            };
            return Ok(all(entities.iter().map(story))?.into_iter().flatten().collect());
        }
        let fusions = script.fusions().collect_vec();
        if fusions.is_empty() {
            return fail(Diagnostic::error(
                "the rules have no `create entity` and no `fuse by`, so there is no golden record to explain",
            ));
        }
        let inputs = all(fusions.iter().map(|(_, query)| inputs(session, query)))?;
        let id = records::named(session, &inputs.iter().collect_vec(), text)?;
        let stories = all(fusions.into_iter().map(|(name, query)| story_of_fusion(session, name, query, &id)))?;
        Some(stories.into_iter().flatten().collect_vec()).filter(|stories| !stories.is_empty()).ok_or_else(|| {
            Diagnostic::error(format!("no golden record with an id of one column has a value from {id}")).into()
        })
    })
}
