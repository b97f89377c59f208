//! One row as the text of a JSON array, which is how a store keeps a record.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, FieldRef, Fields};
use hil_columns::{batch_len, load_all};
use itertools::Itertools;

use super::shape::{Shape, days, micros};
use super::value::Value;
use crate::grid::{find_column, is_null};
use crate::render::push_json;
use crate::{Error, Nulls, Result, Table};

pub fn encode(columns: &[ArrayRef], row: usize) -> String {
    let mut text = String::from("[");
    for (place, column) in columns.iter().enumerate() {
        text.push_str(if place == 0 { "" } else { "," });
        push_json(column, row, &mut text);
    }
    text + "]"
}

pub fn decode<'a>(rows: impl Iterator<Item = &'a str>, fields: &Fields) -> Result<Vec<ArrayRef>> {
    let cells = |row| match Value::of_json(row, usize::MAX)? {
        Value::List(cells) if cells.len() == fields.len() => Ok(cells),
        _ => Err(Error::new("a row does not have the columns of its source")),
    };
    let rows: Vec<Vec<Value>> = rows.map(cells).try_collect()?;
    let column = |(place, field): (usize, &FieldRef)| {
        shape_of(field.data_type()).build(&rows.iter().map(|row| &row[place]).collect_vec(), &[])
    };
    fields.iter().enumerate().map(column).collect()
}

/// A table's rows with the columns and types of `fields`, and the names of those that it, or any of its records, lacks. Nothing may be lost.
pub fn conform(table: &Table, fields: &Fields, nulls: &Nulls) -> Result<(Vec<Vec<ArrayRef>>, Vec<String>)> {
    let names = fields.iter().map(|field| field.name().clone()).collect_vec();
    let mut origins: Vec<Option<usize>> = vec![None; fields.len()];
    for (column, own) in table.schema.fields().iter().enumerate() {
        let unknown = || {
            Error::new(format!("the source has no column `{}`", own.name()))
                .hint(format!("its columns are `{}`", names.join("`, `")))
        };
        let found = find_column(own.name(), &names).ok_or_else(unknown)?;
        let free = (found..names.len()).find(|&place| names[place] == names[found] && origins[place].is_none());
        origins[free.ok_or_else(|| Error::new(format!("the column `{}` is given twice", names[found])))?] =
            Some(column);
    }
    let (nulls, mut batches, mut before) = (nulls.for_columns(&names)?, Vec::new(), 0);
    for batch in &table.batches {
        let (columns, rows) = (load_all(batch)?, batch_len(batch));
        let column = |((field, origin), nulls): ((&FieldRef, &Option<usize>), &Vec<String>)| match origin {
            Some(origin) => converted(&crate::import(&columns[*origin], nulls)?, field, before),
            None => Ok(arrow::array::new_null_array(field.data_type(), rows)),
        };
        batches.push(fields.iter().zip(&origins).zip(&nulls).map(column).try_collect()?);
        before += rows;
    }
    let is_lacking = |origin: &Option<usize>| {
        origin.is_none_or(|own| table.partial_columns.contains(table.schema.field(own).name()))
    };
    Ok((
        batches,
        names.into_iter().zip(origins).filter(|(_, origin)| is_lacking(origin)).map(|(name, _)| name).collect(),
    ))
}

fn converted(values: &ArrayRef, field: &FieldRef, rows_before: usize) -> Result<ArrayRef> {
    if values.data_type() == field.data_type() {
        return Ok(values.clone());
    }
    let shape = shape_of(field.data_type());
    let json = |row: usize| {
        let mut json = String::new();
        push_json(values, row, &mut json);
        // Delimited text has lists and records as JSON.
        match Value::of_text(&json) {
            Some(Value::Text(text))
                if field.data_type().is_nested() && text.starts_with(['[', '{']) && Value::of_text(&text).is_some() =>
            {
                text
            }
            _ => json,
        }
    };
    let texts = (0..values.len()).map(json).collect_vec();
    let cells = texts.iter().map(|text| Value::of_json(text, usize::MAX).map(|cell| unwrapped(cell, &shape)));
    let cells: Vec<Value> = cells.try_collect()?;
    if let Some(row) = cells.iter().position(|cell| !fits(cell, &shape)) {
        let error = Error::new(format!("`{}` holds {}, and cannot take {}", field.name(), kind(&shape), texts[row]));
        return Err(error.at(format!("row {}", rows_before + row + 1)));
    }
    shape.build(&cells.iter().collect_vec(), &[])
}

/// In XML, an element that repeats in one record is a list in all. Where no list is wanted, one of one is its element.
fn unwrapped<'a>(value: Value<'a>, shape: &Shape) -> Value<'a> {
    match (value, shape) {
        (Value::List(elements), Shape::List(shape)) => {
            Value::List(elements.into_iter().map(|element| unwrapped(element, shape)).collect())
        }
        (Value::List(mut elements), _) if elements.len() <= 1 => {
            unwrapped(elements.pop().unwrap_or(Value::Null), shape)
        }
        (Value::Record(fields), Shape::Record(shapes)) => {
            let field = |(name, value): (String, Value<'a>)| {
                let value = unwrapped(value, shapes.get(&name).unwrap_or(&Shape::Unknown));
                (name, value)
            };
            Value::Record(fields.into_iter().map(field).collect())
        }
        (value, _) => value,
    }
}

fn shape_of(data_type: &DataType) -> Shape {
    match data_type {
        DataType::Boolean => Shape::Bool,
        DataType::Int64 => Shape::Int { long: true },
        DataType::Float64 => Shape::Number,
        DataType::Date32 => Shape::Date,
        DataType::Timestamp(..) => Shape::Time,
        DataType::List(element) => Shape::List(Box::new(shape_of(element.data_type()))),
        DataType::Struct(fields) => {
            Shape::Record(fields.iter().map(|field| (field.name().clone(), shape_of(field.data_type()))).collect())
        }
        _ => Shape::Text,
    }
}

fn kind(shape: &Shape) -> String {
    match shape {
        Shape::Bool => "true or false".to_owned(),
        Shape::Int { .. } => "integers".to_owned(),
        Shape::Number => "numbers".to_owned(),
        Shape::Date => "dates such as 2024-02-29".to_owned(),
        Shape::Time => "times such as 2024-02-29T18:30:00".to_owned(),
        Shape::List(element) => format!("lists of {}", kind(element)),
        Shape::Record(_) => format!("records of `{}`", shape.names().join("`, `")),
        Shape::Unknown | Shape::Text => "text".to_owned(),
    }
}

fn fits(value: &Value, shape: &Shape) -> bool {
    let text = match (value, shape) {
        (Value::List(_) | Value::Record(_), Shape::Text) => return false,
        (Value::Null, _) | (_, Shape::Text | Shape::Unknown) | (Value::Bool(_), Shape::Bool) => return true,
        (Value::List(elements), Shape::List(shape)) => return elements.iter().all(|element| fits(element, shape)),
        (_, Shape::List(shape)) => return fits(value, shape),
        (Value::Record(fields), Shape::Record(shapes)) => {
            let fits_its_own = |(name, value): &(String, Value)| {
                shapes.get(name).map_or(matches!(value, Value::Null), |shape| fits(value, shape))
            };
            return fields.iter().all(fits_its_own);
        }
        (Value::Text(text), _) => text.as_str(),
        (Value::Number(digits), _) => digits,
        _ => return false,
    };
    is_null(text, &[])
        || match shape {
            Shape::Bool => text.parse::<bool>().is_ok(),
            // `007` would come back as another text.
            Shape::Int { .. } => text.parse::<i64>().is_ok_and(|int| int.to_string() == text),
            Shape::Number => super::shape::fits_a_double(text),
            Shape::Date => days(text).is_some(),
            Shape::Time => micros(text).is_some(),
            _ => false,
        }
}
