//! Functions of tuples, bags and maps.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{Builtin, Context, Site, Typed, builtin, generic, signature, texts};
use crate::{Field, Result, Type, Value};

/// Each doubles the rows of a cube.
const MAX_DIMENSIONS: usize = 16;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["ARITY"], &["any... -> int"], |_, arguments| Ok((arguments.len() as i32).into())).seeing_nulls(),
    builtin(
        &["SIZE", "StringSize", "TupleSize", "BagSize", "MapSize", "ConstantSize"],
        &["any -> long"],
        |_, arguments| {
            let size = match &arguments[0] {
                Value::Text(text) => texts::units(text),
                Value::Bytes(bytes) => bytes.len(),
                Value::Map(entries) => entries.len(),
                Value::Tuple(items) | Value::Bag(items) => items.len(),
                _ => 1,
            };
            Ok((size as i64).into())
        },
    ),
    builtin(&["IsEmpty"], &["{} -> boolean", "[] -> boolean"], |_, arguments| {
        Ok((entries(&arguments[0]).next().is_none() && arguments[0].items().is_empty()).into())
    }),
    builtin(&["Assert"], &["boolean -> boolean", "boolean, any -> boolean"], |_, arguments| match arguments {
        [Value::Boolean(true), ..] => Ok(true.into()),
        _ => Err(format!(
            "assertion violated{}",
            arguments.get(1).map(|message| format!(": {message}")).unwrap_or_default()
        )),
    })
    .seeing_nulls(),
    generic(&["TOBAG"], bag_type, |_, arguments| {
        let as_tuple =
            |value: &Value| if let Value::Tuple(_) = value { value.clone() } else { Value::Tuple(vec![value.clone()]) };
        Ok(Value::Bag(arguments.iter().map(as_tuple).collect()))
    })
    .seeing_nulls(),
    generic(&["TOMAP"], map_type, to_map).seeing_nulls(),
    builtin(&["KEYSET"], &["[] -> {(chararray)}"], |_, arguments| {
        Ok(Value::singles(entries(&arguments[0]).map(|(key, _)| key)))
    }),
    generic(&["VALUELIST"], values_type, |_, arguments| {
        Ok(Value::singles(entries(&arguments[0]).map(|(_, value)| value.clone())))
    }),
    generic(&["VALUESET"], values_type, |_, arguments| {
        Ok(Value::singles(distinct(entries(&arguments[0]).map(|(_, value)| value)).cloned()))
    }),
    builtin(&["INVERSEMAP"], &["[] -> []"], |_, arguments| {
        let keys = entries(&arguments[0]).map(|(key, value)| (value.to_string(), key)).into_group_map();
        Ok(Value::Map(keys.into_iter().map(|(value, keys)| (value, Value::singles(keys))).collect()))
    }),
    builtin(&["BagToString"], &["{} -> chararray", "{}, chararray -> chararray"], |_, arguments| {
        let separator = arguments.get(1).map_or("_", Value::text);
        let texts = arguments[0].items().iter().flat_map(Value::items).map(Value::spelt_out);
        Ok(texts.skip_while(String::is_empty).join(separator).into())
    }),
    builtin(&["BagToTuple"], &["{} -> ()"], |_, arguments| {
        Ok(Value::Tuple(arguments[0].items().iter().flat_map(Value::items).cloned().collect()))
    }),
    generic(
        &["Distinct"],
        |site| like_argument("{} -> {}", 0, site).map(|(types, bag)| (types, bag.ty.into())),
        |_, arguments| Ok(Value::Bag(distinct(arguments[0].items()).cloned().collect())),
    ),
    generic(
        &["DIFF"],
        |site| loose(&["any, any -> {}"], site),
        |_, arguments| {
            Ok(match arguments {
                [a @ Value::Bag(_), b] => Value::Bag([without(a, b), without(b, a)].concat()),
                [a, b] if a.order(b).is_ne() => Value::singles([a.clone(), b.clone()]),
                _ => Value::Bag(Vec::new()),
            })
        },
    )
    .seeing_nulls(),
    generic(
        &["SUBTRACT"],
        |site| loose(&["{}, {} -> {}"], site),
        |_, arguments| Ok(Value::Bag(without(&arguments[0], &arguments[1]))),
    )
    .seeing_nulls(),
    generic(&["TOP"], |site| like_argument("int, int, {} -> {}", 2, site), top).with_options(1),
    generic(&["Stitch"], stitched_type, |_, bags| {
        let joined = |place| Value::Tuple(bags.iter().flat_map(|bag| bag.item(place).items()).cloned().collect());
        Ok(Value::Bag((0..bags[0].items().len()).map(joined).collect()))
    }),
    generic(&["CubeDimensions"], dimensions_type, |context, arguments| {
        let count = arguments.len();
        Ok(dimensions(context, arguments, 1 << count, |row, place| row >> (count - 1 - place) & 1 == 0))
    })
    .seeing_nulls()
    .with_options(1),
    generic(&["RollupDimensions"], dimensions_type, |context, arguments| {
        Ok(dimensions(context, arguments, arguments.len() + 1, |row, place| row + place < arguments.len()))
    })
    .seeing_nulls()
    .with_options(1),
    generic(
        &["COV"],
        |site| loose(&["{}, {}... -> {}"], site),
        |context, bags| Ok(by_pairs(context, bags, |[count, x, y, xy, ..]| (count * xy - x * y) / (count * count))),
    )
    .with_options(usize::MAX),
    generic(
        &["COR"],
        |site| loose(&["{}, {}... -> {}"], site),
        |context, bags| {
            Ok(by_pairs(context, bags, |[count, x, y, xy, xx, yy]| {
                (count * xy - x * y) / ((count * xx - x * x) * (count * yy - y * y)).sqrt()
            }))
        },
    )
    .with_options(usize::MAX),
];

/// What Pig describes as `{}`.
pub(super) fn loose_bag() -> Field {
    Type::Bag(Box::new(Field::named("", Type::Tuple(Vec::new())))).into()
}

fn loose(signatures: &[&str], site: &Site) -> Typed {
    Ok((signature::choose(signatures, site.arguments)?.0, loose_bag()))
}

fn like_argument(signature: &str, place: usize, site: &Site) -> Typed {
    let (types, _) = signature::choose(&[signature], site.arguments)?;
    let result = Field { name: site.arguments[place].name.clone(), ty: types[place].clone() };
    Ok((types, result))
}

fn types_of(site: &Site) -> Vec<Type> {
    site.arguments.iter().map(|argument| argument.ty.clone()).collect()
}

/// The type of them all, if they have one.
fn common<'a>(mut types: impl Iterator<Item = &'a Type>) -> Option<&'a Type> {
    types.next().filter(|first| types.all(|ty| ty.is_like(first)))
}

fn bag_type(site: &Site) -> Typed {
    let types = types_of(site);
    let result = match common(types.iter()) {
        Some(Type::Tuple(fields)) => Type::bag(fields.clone()),
        Some(ty) => Type::bag([ty.clone().into()]),
        None if types.iter().any(|ty| matches!(ty, Type::Tuple(_))) || types.is_empty() => Type::bag([]),
        None => Type::bag([Type::Bytes.into()]),
    };
    Ok((types, result.into()))
}

fn map_type(site: &Site) -> Typed {
    let types = types_of(site);
    let values = match &types[..] {
        [bag] => bag.fields().get(1).map(|field| &field.ty),
        _ if types.len() % 2 == 1 => return Err("it takes keys and values in pairs, or one bag of them".to_owned()),
        _ => common(types.iter().skip(1).step_by(2)),
    };
    let result = Type::map(values.cloned().unwrap_or_default());
    Ok((types, result.into()))
}

fn to_map(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    let pairs: Vec<&[Value]> = match arguments {
        [Value::Bag(tuples)] => tuples.iter().map(Value::items).collect(),
        [_] => return Ok(Value::Null),
        _ => arguments.chunks(2).collect(),
    };
    let entry = |pair: &[Value]| match pair {
        [key @ (Value::Text(_) | Value::Bytes(_) | Value::Null), value] => Ok((key.spelt_out(), value.clone())),
        [key, _] => Err(format!("the key {key} is not a chararray")),
        _ => Err(format!("{} is not a key and a value", Value::Tuple(pair.to_vec()))),
    };
    pairs.into_iter().map(entry).collect::<Result<BTreeMap<_, _>>>().map(Value::Map)
}

fn values_type(site: &Site) -> Typed {
    let (types, _) = signature::choose(&["[] -> {}"], site.arguments)?;
    let values = if let Type::Map(values) = &types[0] { (**values).clone() } else { Type::Bytes };
    Ok((types, Type::bag([values.into()]).into()))
}

fn entries(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let entries = if let Value::Map(entries) = map { Some(entries) } else { None };
    entries.into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn distinct<'a>(values: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = &'a Value> {
    values.into_iter().unique_by(|value| value.key().packed())
}

fn without(bag: &Value, other: &Value) -> Vec<Value> {
    let unwanted: HashSet<_> = other.items().iter().map(|tuple| tuple.key().packed()).collect();
    distinct(bag.items()).filter(|tuple| !unwanted.contains(&tuple.key().packed())).cloned().collect()
}

fn top(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let (place, mut tuples) = (arguments[1].long() as usize, arguments[2].items().iter().collect_vec());
    if tuples.iter().any(|tuple| place >= tuple.items().len()) {
        return Err(format!("the tuples of the bag have no field ${}", arguments[1]));
    }
    let ascends = context.option(0).is_some_and(|order| order.eq_ignore_ascii_case("asc"));
    tuples
        .sort_by(|a, b| if ascends { a.item(place).order(b.item(place)) } else { b.item(place).order(a.item(place)) });
    Ok(Value::Bag(tuples.into_iter().take(arguments[0].long().max(0) as usize).cloned().collect()))
}

fn stitched_type(site: &Site) -> Typed {
    let (types, _) = signature::choose(&["{}, {}... -> {}"], site.arguments)?;
    let is_known = types.iter().all(|bag| !bag.fields().is_empty());
    let fields = types.iter().flat_map(Type::fields).filter(|_| is_known).cloned().collect_vec();
    Ok((types, Field::named("stitched", Type::bag(fields))))
}

/// A marker is a text, so with one, only a text keeps its type.
fn dimensions_type(site: &Site) -> Typed {
    if !(1..=MAX_DIMENSIONS).contains(&site.arguments.len()) {
        return Err(format!("it takes from 1 to {MAX_DIMENSIONS} dimensions"));
    }
    let marked =
        |field: &Field| Field { ty: if field.ty == Type::Text { Type::Text } else { Type::Bytes }, ..field.clone() };
    Ok((types_of(site), Field::named("dimensions", Type::bag(site.arguments.iter().map(marked).collect_vec()))))
}

/// `count` tuples, in which the dimensions that are not kept are null, or the marker that is its option.
fn dimensions(context: &Context, values: &[Value], count: usize, is_kept: impl Fn(usize, usize) -> bool) -> Value {
    let value = |row, (place, value): (usize, &Value)| match value {
        _ if !is_kept(row, place) => context.option(0).into(),
        Value::Null => "unknown".into(),
        _ => value.clone(),
    };
    Value::Bag(
        (0..count)
            .map(|row| Value::Tuple(values.iter().enumerate().map(|numbered| value(row, numbered)).collect()))
            .collect(),
    )
}

/// For each two bags, their names and `measure` of the count and of the sums of x, y, xy, xx and yy.
fn by_pairs(context: &mut Context, bags: &[Value], measure: fn([f64; 6]) -> f64) -> Value {
    let mut numbers = |bag: &Value| {
        let number =
            |tuple: &Value| Some(context.caster.cast(tuple.item(0), &Type::Double)).filter(|number| !number.is_null());
        bag.items().iter().map(number).map(|number| Some(number?.double())).collect::<Option<Vec<_>>>()
    };
    let Some(columns) = bags.iter().map(&mut numbers).collect::<Option<Vec<_>>>() else { return Value::Null };
    let name = |place: usize| Value::from(context.option(place).map_or_else(|| format!("var{place}"), str::to_owned));
    let of_pair = |(a, b): (usize, usize)| {
        let terms = columns[a].iter().zip(&columns[b]).map(|(&x, &y)| [1.0, x, y, x * y, x * x, y * y]);
        let sums = terms.fold([0.0; 6], |sums, terms| std::array::from_fn(|place| sums[place] + terms[place]));
        Value::Tuple(vec![name(a), name(b), measure(sums).into()])
    };
    Value::Bag((0..bags.len()).tuple_combinations().map(of_pair).collect())
}
