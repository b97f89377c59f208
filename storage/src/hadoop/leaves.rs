//! Changing the plain values of an array, however deeply they are nested.

use arrow::array::{Array, ArrayRef, make_array};
use arrow::datatypes::DataType;
use itertools::Itertools;

use crate::held::Loaded;

/// `to` is the type of the result. `change` gets each array that holds no others, with its part of that type.
pub fn map(
    values: &ArrayRef,
    to: &DataType,
    change: &mut dyn FnMut(ArrayRef, &DataType) -> Loaded<ArrayRef>,
) -> Loaded<ArrayRef> {
    let inner = match to {
        DataType::List(field) | DataType::Map(field, _) => vec![field],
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
