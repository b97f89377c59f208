//! Piggybank's `Over`: for each tuple of a bag, a function of the tuples around it.

use super::{Builtin, Context, Site, Typed, generic, signature};
use crate::{Field, Result, Summary, Type, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[generic(&["Over"], over_type, over).with_options(1).seeing_nulls()];

const OTHERS: &str =
    "row_number, first_value, last_value, lead, lag, rank, dense_rank, percent_rank, cume_dist and ntile";

/// `count`, or one such as `sum(int)`, with the type of its values.
fn summary(name: &str) -> Option<(Summary, Type, Type)> {
    let (summary, ty) = if name == "count" { (name, "bytearray") } else { name.strip_suffix(')')?.split_once('(')? };
    let summary = Summary::NAMES.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(summary))?.1;
    summary.types(&Type::simple(ty)?).map(|(operand, result)| (summary, operand, result))
}

fn over_type(site: &Site) -> Typed {
    let signatures = ["{}, chararray -> {}", "{}, chararray, int -> {}", "{}, chararray, int, int, any... -> {}"];
    let (types, _) = signature::choose(&signatures, site.arguments)?;
    let first = types[0].fields().first().cloned().unwrap_or_default();
    let ty = match &site.constants[1].text().to_lowercase()[..] {
        "" => return Err("its second argument must be the name of a function, in quotes".to_owned()),
        "row_number" | "rank" | "dense_rank" | "ntile" => Type::Int,
        "percent_rank" | "cume_dist" => Type::Double,
        "first_value" | "last_value" | "lead" | "lag" => {
            let is_alike = types
                .get(5)
                .is_none_or(|default| *default == first.ty || site.constants[5].is_null() && *default == Type::Bytes);
            if is_alike { first.ty } else { Type::Bytes }
        }
        name => {
            summary(name)
                .ok_or_else(|| {
                    format!("it has no function '{name}'; there are count, sum(int) and the like, {OTHERS}")
                })?
                .2
        }
    };
    // Pig believes the declared type, but gives what the function gives.
    let field = match site.options.first().map(|declared| declared.split_once(':').unwrap_or(("result", declared))) {
        None => Type::Bytes.into(),
        Some((_, "true")) => Field { name: first.name.map(|name| name + "_over"), ty },
        Some((name, _)) => Field::named(name, ty),
    };
    Ok((types, Type::bag([field]).into()))
}

fn over(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    if arguments[0].is_null() {
        return Ok(Value::Null);
    }
    let (tuples, name, extra) =
        (arguments[0].items(), arguments[1].text().to_lowercase(), arguments.get(4..).unwrap_or(&[]));
    let (count, before, after) =
        (tuples.len() as i64, arguments.get(2).map_or(-1, Value::long), arguments.get(3).map_or(0, Value::long));
    let start = |row: i64| if before == -1 { 0 } else { row - before };
    let end = |row: i64| if after == -1 { count } else { row + after + 1 };
    let at = |row: i64| tuples.get(row as usize).map(|tuple| tuple.item(0).clone());
    let shifted =
        |row: i64, sign: i64| at(row + sign * extra.first().map_or(1, Value::long)).or(extra.get(1).cloned()).into();
    let required = |what: &str| {
        extra.first().map(Value::long).ok_or_else(|| format!("'{name}' needs {what} as its fifth argument"))
    };
    let each = |of: &mut dyn FnMut(i64) -> Value| Ok(Value::singles((0..count).map(of)));
    match &name[..] {
        "row_number" => each(&mut |row| (row as i32 + 1).into()),
        "cume_dist" => each(&mut |row| ((row + 1) as f64 / count as f64).into()),
        "first_value" => each(&mut |row| at(start(row)).into()),
        "last_value" => each(&mut |row| at(end(row).min(count) - 1).into()),
        "lead" => each(&mut |row| shifted(row, 1)),
        "lag" => each(&mut |row| shifted(row, -1)),
        "ntile" => {
            let tiles = required("the number of tiles")?.clamp(0, count);
            each(&mut |row| ((row * tiles / count) as i32 + 1).into())
        }
        "rank" | "dense_rank" | "percent_rank" => {
            required("the position of the field that the bag is ordered by")?;
            let key = |row: i64| extra.iter().map(move |place| tuples[row as usize].item(place.long() as usize));
            let mut rank = 0;
            each(&mut |row| {
                if row == 0 || key(row).ne(key(row - 1)) {
                    rank = if name == "dense_rank" { rank + 1 } else { row + 1 };
                }
                if name == "percent_rank" {
                    ((rank - 1) as f64 / (count - 1) as f64).into()
                } else {
                    (rank as i32).into()
                }
            })
        }
        _ => {
            let (summary, operand, _) = summary(&name).ok_or_else(|| format!("it has no function '{name}'"))?;
            let values: Vec<_> = tuples.iter().map(|tuple| context.caster.cast(tuple.item(0), &operand)).collect();
            let (mut covered, mut total, mut seen) = (0..0, Value::Null, 0);
            each(&mut |row| {
                let [first, last] = [start(row), end(row)].map(|place| place.clamp(0, count) as usize);
                // A window that only grows carries its total on.
                if first != covered.start {
                    (covered, total, seen) = (first..first, Value::Null, 0);
                }
                for value in values[covered.end..last.max(covered.end)].iter().filter(|value| !value.is_null()) {
                    (total, seen) = (summary.step(std::mem::take(&mut total), value), seen + 1);
                }
                covered.end = last.max(covered.end);
                summary.finish(&total, seen)
            })
        }
    }
}
