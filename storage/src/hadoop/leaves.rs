//! Changing the plain values of an array, or their types, however deeply they are nested.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, make_array};
use arrow::datatypes::{DataType, FieldRef};
use hil_columns::Loaded;
use itertools::Itertools;

use crate::{Result, Typed};

/// `to` is the type of the result. `change` gets each array that holds no others, with its part of that type.
pub fn map(
    values: &ArrayRef,
    to: &DataType,
    change: &mut dyn FnMut(ArrayRef, &DataType) -> Loaded<ArrayRef>,
) -> Loaded<ArrayRef> {
    let inner = match to {
        DataType::List(field)
        | DataType::LargeList(field)
        | DataType::FixedSizeList(field, _)
        | DataType::Map(field, _) => vec![field],
        DataType::Struct(fields) => fields.iter().collect(),
        DataType::Union(choices, _) => choices.iter().map(|(_, field)| field).collect(),
        _ => return change(values.clone(), to),
    };
    let data = values.to_data();
    let children = data.child_data().iter().zip(inner);
    let children = children.map(|(child, field)| map(&make_array(child.clone()), field.data_type(), change));
    let children = children.map_ok(|child| child.to_data()).try_collect()?;
    data.into_builder().data_type(to.clone()).child_data(children).build().map(make_array)
}

/// As [`map`] for every column, where the types stay as they are.
pub fn map_rows(rows: Typed, mut change: impl FnMut(ArrayRef, &DataType) -> Loaded<ArrayRef> + 'static) -> Typed {
    let mut changed = move |batch: RecordBatch| -> Result<RecordBatch> {
        let columns = batch.columns().iter().map(|values| map(values, values.data_type(), &mut change));
        Ok(RecordBatch::try_new(batch.schema(), columns.try_collect()?)?)
    };
    Typed::new(rows.schema.clone(), rows.map(move |batch| changed(batch?)))
}

/// With what `change` makes of each type that holds no others.
pub fn retyped(field: &FieldRef, change: &dyn Fn(&DataType) -> DataType) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(element) => DataType::List(retyped(element, change)),
        DataType::LargeList(element) => DataType::LargeList(retyped(element, change)),
        DataType::FixedSizeList(element, size) => DataType::FixedSizeList(retyped(element, change), *size),
        DataType::Map(pair, is_sorted) => DataType::Map(retyped(pair, change), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| retyped(field, change)).collect()),
        DataType::Union(choices, mode) => {
            DataType::Union(choices.iter().map(|(id, field)| (id, retyped(field, change))).collect(), *mode)
        }
        plain => change(plain),
    };
    Arc::new((**field).clone().with_data_type(data_type))
}
