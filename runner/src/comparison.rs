//! Two records as a link compares them, for a person who is to judge the pair.

use arrow::array::{ArrayRef, AsArray};
use hil_columns::pick;
use hil_engine::rows::Rows;
use hil_lang::names::loose;
use hil_storage::render::as_texts;
use hil_transform::failure::Result;
use hil_transform::types::{Field, Type};
use serde::Serialize;

/// Where learned rules keep a record in the golden record's columns.
const MAPPED: &str = "mapped";

#[derive(Clone, Debug, Default, Serialize)]
pub struct PairComparison {
    /// Of each record. Empty unless the rules keep a `mapped` record.
    pub attributes: [Vec<Attribute>; 2],
    pub weights: Vec<ComparisonWeight>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Attribute {
    pub name: String,
    /// A placeholder is missing.
    pub value: Option<String>,
    /// As it is compared, if it is.
    pub clean: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ComparisonWeight {
    pub comparison: String,
    /// `None` if a value is missing.
    pub level: Option<String>,
    pub bits: f64,
}

pub fn texts(values: &ArrayRef) -> Vec<Option<String>> {
    as_texts(values).as_string_view().iter().map(|text| text.map(str::to_owned)).collect()
}

/// Of one row of a link's side, which has these `fields`.
pub fn attributes(fields: &[Field], rows: &Rows, row: u32) -> Result<Vec<Attribute>> {
    let value = |column: usize| Result::Ok(pick(&rows.chunks(column), &[vec![row]])?.remove(0));
    let mapped = fields.iter().enumerate().find_map(|(column, field)| match &field.ty {
        Type::Record(own) if field.name == MAPPED => Some((column, own)),
        _ => None,
    });
    let Some((column, own)) = mapped else { return Ok(Vec::new()) };
    let record = value(column)?;
    // The first is the row as it was written.
    let attributes = own.iter().zip(record.as_struct().columns()).skip(1).map(|(attribute, values)| {
        let cleaned = fields.iter().position(|field| loose(&field.name) == loose(&attribute.name));
        let clean = cleaned.map(value).transpose()?.and_then(|clean| texts(&clean).pop()?);
        Ok(Attribute { name: attribute.name.clone(), value: texts(values).pop().flatten(), clean })
    });
    attributes.collect()
}
